//! `niddy explain --snapshot`. `cargo xtask interop` asks Hadoop's own ResourceManager.

use serde_json::json;

use super::*;

fn size(gigabytes: u32, vcores: u32) -> Value {
    json!({"memory": gigabytes * 1024, "vCores": vcores})
}

/// Two nodes of 8 GB. `running` holds a master of 2 GB and three tasks, and `stuck` wants a master.
fn cluster(scheduler: Value) -> Desk {
    let node = |host: &str, used: u32| {
        json!({"id": format!("{host}:8041"), "nodeHostName": host, "state": "RUNNING",
               "totalResource": size(8, 8), "usedResource": size(used, 2)})
    };
    let apps = json!({"apps": {"app": [
        {"id": "stuck", "queue": "root.etl", "user": "bo", "state": "ACCEPTED", "startedTime": 2,
         "diagnostics": "Queue's AM resource limit exceeded. AM Resource Request = <memory:2048, vCores:1>;"},
        {"id": "running", "queue": "root.etl", "user": "ann", "state": "RUNNING", "startedTime": 1,
         "runningContainers": 4, "allocatedMB": 5120, "allocatedVCores": 4, "masterNodeId": "n1:8041",
         "resourceInfo": {"resourceUsagesByPartition": [{"amUsed": size(2, 1)}]}},
    ]}});
    Desk::with(&[
        ("saved/apps.json", &apps.to_string()),
        (
            "saved/nodes.json",
            &json!({"nodes": {"node": [node("n1", 3), node("n2", 2)]}}).to_string(),
        ),
        ("saved/scheduler.json", &json!({"scheduler": {"schedulerInfo": scheduler}}).to_string()),
        ("capacity.xml", CAPACITY),
    ])
}

fn capacity_cluster() -> Desk {
    let leaf = |name: &str, capacity: u32| {
        json!({"queueName": name, "capacity": capacity, "maxCapacity": 100, "userLimit": 100,
               "userLimitFactor": 1, "configuredMaxAMResourceLimit": 0.1})
    };
    cluster(
        json!({"type": "capacityScheduler", "queues": {"queue": [leaf("etl", 75), leaf("adhoc", 25)]}}),
    )
}

#[test]
fn capacitys_queues_come_from_the_reply_or_from_the_files() {
    let desk = capacity_cluster();
    for (config, key) in [
        ("", "root.etl.maximum-am-resource-percent"),
        ("capacity.xml", "maximum-am-resource-percent"),
    ] {
        let answer = desk.run(&format!("explain stuck {config} --snapshot saved --json")).json();
        let key = format!("yarn.scheduler.capacity.{key}");
        assert_eq!(answer["reason"], "master-limit");
        // A fifth of 16 GB is rounded up to the 4 GB of two masters.
        assert_eq!(answer["remedy"], json!({"key": key, "value": "0.2"}));
        assert_eq!(answer["holders"][0]["used"], json!({"memory_mb": 5120, "vcores": 4}));
        assert!(answer["diagnostics"].as_str().unwrap().contains("AM resource limit"));
    }
    assert_eq!(
        desk.run("explain --snapshot saved --json").json()["waiting"][0]["apps"],
        json!(["stuck"])
    );
}

#[test]
fn fairs_master_share_is_worked_out_from_the_reply() {
    let leaf = json!({"queueName": "root.etl", "clusterResources": size(16, 16), "maxResources": size(16, 16),
        "steadyFairResources": size(16, 0), "fairResources": size(16, 0), "amMaxResources": {"memory": 2458}});
    let desk = cluster(
        json!({"type": "fairScheduler", "rootQueue": {"queueName": "root", "childQueues": {"queue": [leaf]}}}),
    );
    let answer = desk.run("explain stuck --snapshot saved --json").json();
    assert_eq!(answer["setting"]["value"], "0.15");
    assert_eq!(answer["remedy"], json!({"key": "root.etl.maxAMShare", "value": "0.25"}));

    let other = desk.run("explain stuck capacity.xml --snapshot saved");
    assert!(other.status == 1 && other.stderr.contains("runs the fair scheduler"), "{other}");
}

#[test]
fn a_missing_reply_or_application_is_named() {
    let desk = capacity_cluster();
    assert!(
        desk.run("explain other --snapshot saved").stderr.contains(r#"no application "other""#)
    );
    fs::remove_file(desk.0.path().join("saved/nodes.json")).unwrap();
    let run = desk.run("explain --snapshot saved");
    assert!(run.status == 1 && run.stderr.contains("has no nodes.json"), "{run}");
}
