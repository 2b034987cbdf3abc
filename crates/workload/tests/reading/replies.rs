//! Saved `nodes` replies, and a snapshot of a cluster.

use niddy_records::Resource;
use niddy_workload::{Ask, Encoding, Nodes, Snapshot};
use serde_json::{Value, json};

fn node(port: u16, state: &str, free_vcores: i32) -> Value {
    json!({"id": format!("h:{port}"), "nodeHostName": "h", "rack": "/r", "state": state,
           "usedMemoryMB": 6144, "availMemoryMB": 2048,
           "usedVirtualCores": 6, "availableVirtualCores": free_vcores})
}

fn nodes(reply: &Value) -> Nodes {
    Nodes::parse("nodes.json", reply.to_string().as_bytes()).unwrap()
}

#[test]
fn a_node_is_its_used_and_its_free_part_and_only_running_ones_count() {
    let list =
        [node(1, "LOST", 0), node(1, "RUNNING", -2), node(2, "RUNNING", 2), json!({"id": "e"})];
    let read = nodes(&json!({"nodes": {"node": list}}));
    let sizes =
        Vec::from_iter(read.list.iter().map(|node| (node.name.as_str(), node.size.clone())));
    assert_eq!(sizes, [("h", Resource::new(8192, 4)), ("h:2", Resource::new(8192, 8))]);
    assert_eq!(
        read.assumptions,
        ["nodes.json: skipped 1 node that is LOST", "nodes.json: skipped 1 node that is empty"]
    );
}

#[test]
fn a_node_keeps_its_label_and_its_further_types() {
    let types = json!({"resourceInformation": [{"name": "yarn.io/gpu", "value": 4}]});
    let total = json!({"memory": 4096, "vCores": 2, "resourceInformations": types});
    let read = nodes(
        &json!({"node": {"nodeHostName": "g", "nodeLabels": ["gpu"], "totalResource": total}}),
    );
    assert_eq!(read.list[0].size, Resource::new(4096, 2).with("yarn.io/gpu", 4));
    assert_eq!(read.list[0].label_name(), Some("gpu"));
}

#[test]
fn a_reply_without_a_running_node_is_an_empty_cluster() {
    let read = nodes(&json!({"nodes": null}));
    assert_eq!(
        (read.list.len(), &*read.assumptions[0]),
        (0, "nodes.json: it holds no node that can run anything")
    );
}

#[test]
fn a_snapshot_has_the_asks_for_any_node_in_both_of_hadoops_forms() {
    let requests = json!([
        {"resourceName": "*", "numContainers": 3, "priority": 20, "relaxLocality": true, "capability": {"memory": 2048, "vCores": 1}},
        {"resourceName": "h", "numContainers": 3, "priority": 20, "capability": {"memory": 2048, "vCores": 1}},
        {"resourceName": "*", "numContainers": 1, "priority": {"priority": 10}, "capability": {"memory": 512, "virtualCores": 2}},
    ]);
    let app = json!({"id": "a", "queue": "q", "user": "u", "state": "ACCEPTED", "allocatedMB": -1,
                     "resourceRequests": requests, "diagnostics": "AM Resource Request = <memory:3072, vCores:2>; "});
    let reply = |value: Value| ("reply".to_owned(), value.to_string().into_bytes());
    let (apps, nodes) = (
        reply(json!({"apps": {"app": [app]}})),
        reply(json!({"nodes": {"node": [node(1, "RUNNING", 0)]}})),
    );
    let snapshot = Snapshot::parse(&apps, &nodes, None, Encoding::default()).unwrap();
    let ask = |count, priority, size| Ask { size, count, priority, ..Ask::default() };
    assert_eq!(
        snapshot.apps[0].asks,
        [ask(3, 20, Resource::new(2048, 1)), ask(1, 10, Resource::new(512, 2))]
    );
    assert_eq!(snapshot.apps[0].master, Some(Resource::new(3072, 2)));
    assert_eq!(snapshot.used[snapshot.addresses["h:1"]], Resource::new(6144, 6));

    let swapped = Snapshot::parse(&nodes, &apps, None, Encoding::default()).unwrap_err();
    assert_eq!(swapped.message(), "this is not a reply of /ws/v1/cluster/nodes");
}
