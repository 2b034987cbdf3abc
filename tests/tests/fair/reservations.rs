//! Holding a node until a large container fits.

use insta::assert_snapshot;
use niddy_rm_core::NodeRegistration;
use niddy_rm_core::fair::FairConfig;
use niddy_tests::{App, Story, app, gb, tasks};

use crate::{queue, queues, wanting};

fn two_queues() -> FairConfig {
    queues([queue("a"), queue("b")])
}

/// Nodes of 4 GB, filled by an application in `a` that always wants more.
fn full_nodes(config: FairConfig, count: usize) -> Story {
    let mut story = Story::new(config);
    story.nodes(count, gb(4)).submit(wanting("small", "a", 100)).run(2);
    story
}

fn large(count: u32) -> App {
    app("large", "b").unmanaged().with(tasks(count, gb(2)))
}

#[test]
fn a_reserved_node_grants_nothing_else_until_the_container_fits() {
    let mut story = full_nodes(two_queues(), 1);
    story.submit(large(1)).run(2).release("small", 1).run(2).release("small", 1);
    assert_snapshot!(story.run(2), @"
    0s small joins root.a
    1s small starts 4 x 1G on n0
    1s small waits: cluster-full
    2s large joins root.b
    2s large waits: cluster-full
    3s large reserves 1 x 2G on n0
    4s small drops 1 x 1G on n0
    4s small waits: no-node-fits
    6s small drops 1 x 1G on n0
    6s large starts 1 x 2G on n0
    6s small waits: cluster-full
    ");
}

#[test]
fn an_ask_below_the_threshold_reserves_nothing() {
    let mut story = full_nodes(two_queues().with_reservation_threshold(3.0), 1);
    story.submit(large(1)).run(2).release("small", 1).run(2).release("small", 1);
    assert_snapshot!(story.run(2), @"
    0s small joins root.a
    1s small starts 4 x 1G on n0
    1s small waits: cluster-full
    2s large joins root.b
    2s large waits: cluster-full
    4s small drops 1 x 1G on n0
    4s small starts 1 x 1G on n0
    6s small drops 1 x 1G on n0
    6s small starts 1 x 1G on n0
    ");
}

#[test]
fn an_application_that_has_its_share_reserves_nothing() {
    let mut story = Story::new(two_queues());
    story.nodes(1, gb(4)).submit(wanting("small", "a", 2)).submit(large(2));
    assert_snapshot!(story.run(4), @"
    0s small joins root.a
    0s large joins root.b
    1s small starts 2 x 1G on n0
    1s large starts 1 x 2G on n0
    1s large waits: cluster-full
    ");
}

#[test]
fn an_application_reserves_only_a_fraction_of_the_nodes() {
    let mut story = full_nodes(two_queues().with_reservable_nodes(0.5), 4);
    assert_snapshot!(story.submit(large(4)).run(3), @"
    0s small joins root.a
    1s small starts 16 x 1G on n0(4) n1(4) n2(4) n3(4)
    1s small waits: cluster-full
    2s large joins root.b
    2s large waits: cluster-full
    3s large reserves 2 x 2G on n0 n1
    ");
}

#[test]
fn an_ask_for_a_rack_reserves_that_fraction_of_the_rack() {
    let mut story = Story::new(two_queues().with_reservable_nodes(0.5));
    for (name, rack) in [("a0", "/a"), ("a1", "/a"), ("b0", "/b"), ("b1", "/b")] {
        story.node(NodeRegistration::new(name, gb(2)).with_rack(rack));
    }
    story.submit(wanting("small", "a", 8)).run(2);
    story.submit(app("large", "b").unmanaged().with(tasks(4, gb(2)).on(&["/a", "/b"])));
    assert_snapshot!(story.run(3), @"
    0s small joins root.a
    1s small starts 8 x 1G on a0(2) a1(2) b0(2) b1(2)
    2s large joins root.b
    2s large waits: cluster-full
    3s large reserves 2 x 2G on a0 b0
    ");
}

#[test]
fn a_reservation_goes_once_its_ask_does() {
    let mut story = full_nodes(two_queues(), 1);
    story.submit(large(1)).run(2).release("small", 1).run(1).cancel("large");
    assert_snapshot!(story.run(2), @"
    0s small joins root.a
    1s small starts 4 x 1G on n0
    1s small waits: cluster-full
    2s large joins root.b
    2s large waits: cluster-full
    3s large reserves 1 x 2G on n0
    4s small drops 1 x 1G on n0
    4s small waits: no-node-fits
    5s large withdraws its asks
    5s large unreserves 1 x 2G on n0
    5s large finishes
    5s small starts 1 x 1G on n0
    5s small waits: cluster-full
    ");
}

#[test]
fn a_lost_nodes_reservation_moves_to_another() {
    let mut story = full_nodes(two_queues(), 2);
    assert_snapshot!(story.submit(large(1)).run(2).lose_node("n0").run(2), @"
    0s small joins root.a
    1s small starts 8 x 1G on n0(4) n1(4)
    1s small waits: cluster-full
    2s large joins root.b
    2s large waits: cluster-full
    3s large reserves 1 x 2G on n0
    4s n0    is lost
    4s small drops 4 x 1G on n0
    4s large unreserves 1 x 2G on n0
    4s large reserves 1 x 2G on n1
    ");
}
