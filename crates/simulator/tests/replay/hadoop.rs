//! Contended workloads whose grants equal those of Hadoop 3.5.0.
//!
//! Each folder of `tests/recorded` holds jobs, nodes and a config for each policy. `POLICY.grants`
//! is what Hadoop's own scheduler granted under the same rules of simulated time: the time, job,
//! node and size of each container.

use std::fs;
use std::path::Path;

use niddy_config::Sources;
use niddy_simulator::{Ending, EventKind};
use niddy_workload::{Nodes, Workload};

use crate::harness::{Scenario, load};

#[track_caller]
fn check(case: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded").join(case);
    for policy in ["fair", "capacity"] {
        let scenario = Scenario {
            name: format!("{case} under {policy}"),
            config: load(&Sources::new().with_path(folder.join(policy))),
            nodes: Nodes::parse("nodes.json", &fs::read(folder.join("nodes.json")).unwrap())
                .unwrap(),
            workload: Workload::read(&folder.join("jobs.json")).unwrap(),
        };
        let (report, recorder) = scenario.run();
        let ours = recorder.lines_of(EventKind::Allocate);
        let recorded = fs::read_to_string(folder.join(format!("{policy}.grants"))).unwrap();
        for (number, hadoops) in recorded.lines().enumerate() {
            assert_eq!(ours.get(number), Some(&hadoops), "{}, grant {}", scenario.name, number + 1);
        }
        assert_eq!((ours.len(), report.ending), (recorded.lines().count(), Ending::Complete));
        let longest_wait_ms = report.queues[0].figures.task_wait_max_ms;
        assert!(longest_wait_ms > Some(25_000), "{} is not contended", scenario.name);
    }
}

#[test]
fn two_unequal_queues_share_as_in_hadoop() {
    check("two-queues");
}

#[test]
fn large_asks_reserve_nodes_as_in_hadoop() {
    check("reservations");
}

#[test]
fn master_user_and_queue_limits_bind_as_in_hadoop() {
    check("limits");
}

#[test]
fn a_deep_tree_with_many_grants_per_heartbeat_is_served_as_in_hadoop() {
    check("deep-tree");
}

#[test]
fn unequal_nodes_are_shared_by_dominant_resource_as_in_hadoop() {
    check("dominant-resource");
}
