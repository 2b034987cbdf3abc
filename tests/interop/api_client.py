"""Reads a cluster with yarn-api-client while one application runs and another waits."""

import sys

from yarn_api_client import ResourceManager

manager, app = ResourceManager([sys.argv[1]]), sys.argv[2]
assert manager.cluster_information().data["clusterInfo"]["state"] == "STARTED"
metrics = manager.cluster_metrics().data["clusterMetrics"]
assert (metrics["appsRunning"], metrics["appsPending"], metrics["totalMB"]) == (1, 1, 4096)
assert manager.cluster_scheduler().data["scheduler"]["schedulerInfo"]["type"].endswith("Scheduler")
[node] = manager.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]
assert manager.cluster_node(node["id"]).data["node"]["numContainers"] == 3
[running] = manager.cluster_applications(states=["RUNNING"]).data["apps"]["app"]
assert running["id"] == manager.cluster_application(app).data["app"]["id"] == app
assert manager.cluster_application_state(app).data == {"state": "RUNNING"}
assert manager.cluster_get_application_queue(app).data == {"queue": "root.default"}
assert manager.cluster_get_application_priority(app).data == {"priority": 0}
[attempt] = manager.cluster_application_attempts(app).data["appAttempts"]["appAttempt"]
containers = manager.cluster_application_attempt_containers(app, attempt["appAttemptId"])
assert len(containers.data["container"]) == 3
statistics = manager.cluster_application_statistics(states=["ACCEPTED"]).data["appStatInfo"]
assert statistics["statItem"] == [{"state": "ACCEPTED", "type": "*", "count": 1}]
