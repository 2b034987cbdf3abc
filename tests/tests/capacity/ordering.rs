//! Which queue, and which application in it, is offered a node first.

use niddy_rm_core::capacity::{AppOrder, CapacityQueue, QueueOrder};
use niddy_rm_core::{Config, Settings};

use crate::{elastic, on, queues, wanting};

#[test]
fn the_least_used_queue_goes_first_and_the_larger_wins_a_tie() {
    let config = queues([
        elastic("none", 0.0).with_max_apps(1),
        elastic("small", 25.0),
        elastic("large", 75.0),
    ]);
    let mut story = on(1, 8, config.with_max_off_switch_grants_per_heartbeat(1)).detailed();
    story
        .submit(wanting("none", "none", 1))
        .submit(wanting("small", "small", 2))
        .submit(wanting("large", "large", 4));
    insta::assert_snapshot!(story.run(9), @"
    0s none  joins root.none
    0s small joins root.small
    0s large joins root.large
    0s large starts 1 x 1G on n0
    1s small starts 1 x 1G on n0
    2s large starts 1 x 1G on n0
    3s large starts 1 x 1G on n0
    4s large starts 1 x 1G on n0
    5s small starts 1 x 1G on n0
    6s none  starts 1 x 1G on n0
    ");
}

#[test]
fn priority_orders_queues_on_the_same_side_of_their_guarantee() {
    let root = CapacityQueue::new("root").with_queue_order(QueueOrder::Priority);
    let root =
        root.with_queue(elastic("low", 50.0)).with_queue(elastic("high", 25.0).with_priority(1));
    let config = queues([]).with_root(root.with_queue(elastic("idle", 25.0)));
    let mut story = on(1, 8, config.with_max_off_switch_grants_per_heartbeat(1)).detailed();
    story.submit(wanting("low", "low", 8)).submit(wanting("high", "high", 8));
    insta::assert_snapshot!(story.run(10), @"
    0s low  joins root.low
    0s high joins root.high
    0s high starts 1 x 1G on n0
    1s high starts 1 x 1G on n0
    2s low  starts 1 x 1G on n0
    3s low  starts 1 x 1G on n0
    4s low  starts 1 x 1G on n0
    5s low  starts 1 x 1G on n0
    6s high starts 1 x 1G on n0
    7s high starts 1 x 1G on n0
    7s low  waits: cluster-full
    7s high waits: cluster-full
    ");
}

#[test]
fn fifo_serves_the_highest_priority_and_then_the_oldest() {
    let settings = Settings::default().with_max_priority(9);
    let mut story = on(1, 6, Config::new(queues([elastic("a", 100.0)])).with_settings(settings));
    story
        .submit(wanting("old", "a", 3))
        .submit(wanting("young", "a", 3))
        .submit(wanting("raised", "a", 2));
    insta::assert_snapshot!(story.set_priority("raised", 5).run(3), @"
    0s old    joins root.a
    0s young  joins root.a
    0s raised joins root.a
    0s raised asks for priority 5
    0s raised starts 2 x 1G on n0
    0s old    starts 3 x 1G on n0
    0s young  starts 1 x 1G on n0
    0s young  waits: cluster-full
    ");
}

#[test]
fn the_fair_order_evens_out_use_or_favours_demand() {
    let mut text = String::new();
    for size_based in [false, true] {
        let a =
            elastic("a", 100.0).with_app_order(AppOrder::Fair).with_size_based_weight(size_based);
        let mut story = on(1, 60, queues([a]));
        story.submit(wanting("modest", "a", 40)).submit(wanting("huge", "a", 40_000)).run(3);
        text += &format!("size-based weight: {size_based}\n{story}");
    }
    insta::assert_snapshot!(text, @"
    size-based weight: false
    0s modest joins root.a
    0s huge   joins root.a
    0s modest starts 30 x 1G on n0
    0s huge   starts 30 x 1G on n0
    0s modest waits: cluster-full
    0s huge   waits: cluster-full
    size-based weight: true
    0s modest joins root.a
    0s huge   joins root.a
    0s modest starts 23 x 1G on n0
    0s huge   starts 37 x 1G on n0
    0s modest waits: cluster-full
    0s huge   waits: cluster-full
    ");
}

#[test]
fn applications_from_before_a_restart_can_go_first() {
    let config = queues([elastic("a", 100.0).with_app_order(AppOrder::RecoveredFirst)]);
    let mut story =
        on(1, 2, Config::new(config).with_settings(Settings::default().with_max_priority(9)));
    story.submit(wanting("old", "a", 4)).run(3).restart();
    story
        .submit(wanting("urgent", "a", 4).submitted(|it| it.with_priority(9)))
        .run(11)
        .nodes(1, niddy_tests::gb(3));
    insta::assert_snapshot!(story.run(2).show_queues(), @"
    0s  old    joins root.a
    0s  old    starts 2 x 1G on n0
    0s  old    waits: cluster-full
    3s  core   restarts
    3s  urgent joins root.a
    3s  urgent waits: cluster-full
    14s n1     joins
    14s old    starts 2 x 1G on n1
    14s urgent starts 1 x 1G on n1
    16s a      uses 5G: guarantee 5G, maximum 5G
    ");
}
