//! How much one offer of a node grants, and when nodes are offered.

use std::time::Duration;

use insta::assert_snapshot;
use niddy_rm_core::fair::{FairConfig, GrantsPerOffer};
use niddy_tests::{Story, app, gb, tasks};

use crate::{queue, queues, wanting};

fn eight_tasks_on_one_node(config: FairConfig) -> Story {
    let mut story = Story::new(config).detailed();
    story.nodes(1, gb(8)).submit(wanting("job", "q", 8)).run(4);
    story
}

#[test]
fn by_default_a_heartbeat_grants_one_container() {
    assert_snapshot!(eight_tasks_on_one_node(FairConfig::new()), @"
    0s job joins root.q
    1s job starts 1 x 1G on n0
    2s job starts 1 x 1G on n0
    3s job starts 1 x 1G on n0
    ");
}

#[test]
fn a_heartbeat_can_grant_until_it_has_passed_half_of_what_was_free() {
    let config = FairConfig::new().with_grants_per_offer(GrantsPerOffer::HalfOfFree);
    assert_snapshot!(eight_tasks_on_one_node(config), @"
    0s job joins root.q
    1s job starts 5 x 1G on n0
    2s job starts 2 x 1G on n0
    3s job starts 1 x 1G on n0
    ");
}

#[test]
fn a_heartbeat_can_grant_a_fixed_number() {
    let config = FairConfig::new().with_grants_per_offer(GrantsPerOffer::UpTo(3));
    assert_snapshot!(eight_tasks_on_one_node(config), @"
    0s job joins root.q
    1s job starts 3 x 1G on n0
    2s job starts 3 x 1G on n0
    3s job starts 2 x 1G on n0
    ");
}

#[test]
fn continuous_scheduling_grants_between_heartbeats() {
    let config = FairConfig::new().with_continuous_scheduling(Duration::from_millis(250));
    assert_snapshot!(eight_tasks_on_one_node(config), @"
    0s job joins root.q
    0s job starts 2 x 1G on n0
    1s job starts 5 x 1G on n0
    2s job starts 1 x 1G on n0
    ");
}

#[test]
fn an_ask_that_does_not_fit_now_hides_the_applications_later_asks() {
    let mut story = Story::new(queues([queue("q")]).with_reservable_nodes(0.0));
    story.nodes(1, gb(4)).submit(wanting("other", "q", 2)).run(2);
    story.submit(
        app("job", "q").unmanaged().with(tasks(1, gb(3))).with(tasks(1, gb(1)).priority(2)),
    );
    story.run(4);
    assert_eq!(story.core().next_offer(0..1), None, "more offers would come to nothing too");
    assert_snapshot!(story.release("other", 2).run(2), @"
    0s other joins root.q
    1s other starts 2 x 1G on n0
    2s job   joins root.q
    2s job   waits: cluster-full
    6s other drops 2 x 1G on n0
    6s other finishes
    6s job   starts 1 x 3G on n0
    6s job   starts 1 x 1G on n0
    ");
}

#[test]
fn an_ask_that_no_node_could_hold_is_passed_over() {
    let mut story = Story::new(queues([queue("q")]));
    story.nodes(1, gb(4));
    story.submit(
        app("job", "q").unmanaged().with(tasks(1, gb(6))).with(tasks(1, gb(1)).priority(2)),
    );
    assert_snapshot!(story.run(3).why("job"), @"
    0s job joins root.q
    1s job starts 1 x 1G on n0
    1s job waits: no-node-fits
    3s job is told: no node is large enough for the container: ask <6 GB, 1 vcore>, largest node <4 GB, 4 vcores>
    ");
}

#[test]
fn a_settled_cluster_needs_neither_offers_nor_ticks() {
    let mut story = Story::new(queues([queue("q")]));
    story.nodes(2, gb(2)).submit(wanting("job", "q", 5)).run(3);
    assert_eq!((story.core().next_offer(0..2), story.core().next_deadline()), (None, None));
    story.nodes(1, gb(2));
    assert!(story.core().next_offer(0..3).is_some() && story.core().next_deadline().is_some());
}
