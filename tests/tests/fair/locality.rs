//! Asks that prefer certain nodes.

use std::time::Duration;

use insta::assert_snapshot;
use niddy_rm_core::NodeRegistration;
use niddy_rm_core::fair::FairConfig;
use niddy_tests::{Story, Tasks, app, gb, tasks};

use crate::queue;

/// The node `far` in `/r0` heartbeats first, then `near` and `home` in `/r1`. Each holds one task.
fn three_nodes(config: FairConfig, wanted: Tasks) -> Story {
    let mut story = Story::new(config.with_queue(queue("q"))).detailed();
    for (name, rack) in [("far", "/r0"), ("near", "/r1"), ("home", "/r1")] {
        story.node(NodeRegistration::new(name, gb(1)).with_rack(rack));
    }
    story.submit(app("job", "q").unmanaged().with(wanted));
    story
}

fn at_home(count: u32) -> Tasks {
    tasks(count, gb(1)).on(&["home", "/r1"])
}

#[test]
fn by_default_the_first_node_is_taken() {
    assert_snapshot!(three_nodes(FairConfig::new(), at_home(1)).run(3), @"
    0s job joins root.q
    1s job starts 1 x 1G on far
    ");
}

/// Each level lasts until more than three offers have been counted.
#[test]
fn with_thresholds_an_ask_waits_for_its_node_then_its_rack() {
    let config = FairConfig::new().with_locality_thresholds(1.0, 1.0);
    assert_snapshot!(three_nodes(config, at_home(3)).run(6), @"
    0s job joins root.q
    1s job starts 1 x 1G on home
    2s job starts 1 x 1G on near
    2s job waits: locality
    4s job starts 1 x 1G on far
    ");
}

#[test]
fn an_ask_for_any_node_never_waits() {
    let config = FairConfig::new().with_locality_thresholds(1.0, 1.0);
    assert_snapshot!(three_nodes(config, tasks(3, gb(1))).run(3), @"
    0s job joins root.q
    1s job starts 3 x 1G on far home near
    ");
}

#[test]
fn with_continuous_scheduling_it_waits_by_time() {
    let config = FairConfig::new()
        .with_continuous_scheduling(Duration::from_millis(500))
        .with_locality_delays(Duration::from_secs(3), Duration::from_secs(5));
    assert_snapshot!(three_nodes(config, at_home(3)).run(12), @"
    0s job joins root.q
    1s job starts 1 x 1G on home
    4s job starts 1 x 1G on near
    4s job waits: locality
    9s job starts 1 x 1G on far
    ");
}

#[test]
fn a_strict_ask_takes_no_other_node() {
    let mut story = three_nodes(FairConfig::new(), at_home(2).only());
    assert_snapshot!(story.run(5), @"
    0s job joins root.q
    1s job starts 1 x 1G on home
    1s job waits: locality
    ");
    assert_eq!(story.core().next_offer(0..3), None);
}

#[test]
fn a_strict_ask_for_a_rack_takes_any_node_in_it() {
    let in_rack = tasks(3, gb(1)).on(&["/r1"]).only();
    assert_snapshot!(three_nodes(FairConfig::new(), in_rack).run(5), @"
    0s job joins root.q
    1s job starts 2 x 1G on home near
    1s job waits: locality
    ");
}

#[test]
fn a_blacklist_keeps_containers_off_nodes_and_racks() {
    let mut story = three_nodes(FairConfig::new(), tasks(3, gb(1)));
    story.run(1).blacklist("job", &["/r0", "near"]);
    assert_snapshot!(story.run(3), @"
    0s job joins root.q
    1s job blacklists /r0 near
    1s job starts 1 x 1G on home
    1s job waits: locality
    ");
}
