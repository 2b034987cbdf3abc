//! Heartbeats, delay scheduling, reservations, multi-node placement and asynchronous passes.

use std::time::Duration;

use niddy_rm_core::NodeRegistration;
use niddy_rm_core::capacity::{Capacity, CapacityConfig};
use niddy_tests::{App, Story, Tasks, app, gb, tasks};

use crate::{elastic, on, queues, wanting};

fn one_queue() -> CapacityConfig {
    queues([elastic("a", 100.0)])
}

fn job(name: &str, tasks: Tasks) -> App {
    app(name, "a").unmanaged().with(tasks)
}

#[test]
fn a_heartbeat_grants_one_container_off_switch_and_a_few_on_a_named_node() {
    let config = one_queue()
        .with_max_off_switch_grants_per_heartbeat(1)
        .with_max_grants_per_heartbeat(Some(3));
    let mut story = on(1, 16, config).detailed();
    story
        .submit(job("local", tasks(5, gb(1)).on(&["n0", "/rack0"])))
        .submit(wanting("anywhere", "a", 2));
    insta::assert_snapshot!(story.run(5), @"
    0s local    joins root.a
    0s anywhere joins root.a
    0s local    starts 3 x 1G on n0
    1s local    starts 2 x 1G on n0
    1s anywhere starts 1 x 1G on n0
    2s anywhere starts 1 x 1G on n0
    ");
}

/// The node `wanted` is full. `near` is in its rack, and `far` is not.
fn with_the_wanted_node_full(config: CapacityConfig, near: i64) -> Story {
    let mut story = Story::new(config);
    for (name, rack, size) in [("wanted", "/r1", 1), ("near", "/r1", near), ("far", "/r2", 8)] {
        story.node(NodeRegistration::new(name, gb(size)).with_rack(rack));
    }
    story.submit(job("hog", tasks(1, gb(1)).on(&["wanted", "/r1"]))).run(2);
    story
}

#[test]
fn an_ask_waits_for_its_node_and_then_for_its_rack() {
    let mut story =
        with_the_wanted_node_full(one_queue().with_node_delay(2).with_rack_delay(Some(1)), 1);
    story.submit(job("picky", tasks(2, gb(1)).on(&["wanted", "/r1"]))).run(8);
    insta::assert_snapshot!(story, @"
    0s hog   joins root.a
    0s hog   starts 1 x 1G on wanted
    2s picky joins root.a
    3s picky starts 1 x 1G on near
    3s picky waits: locality
    6s picky starts 1 x 1G on far
    ");
}

#[test]
fn a_strict_ask_takes_no_other_node_and_a_blacklisted_one_is_passed_over() {
    let mut story = with_the_wanted_node_full(one_queue().with_node_delay(0), 8);
    story.submit(job("strict", tasks(1, gb(1)).on(&["wanted", "/r1"]).only()));
    story
        .submit(app("shy", "a").unmanaged())
        .run(2)
        .blacklist("shy", &["/r1"])
        .ask("shy", tasks(1, gb(1)));
    insta::assert_snapshot!(story.run(6), @"
    0s hog    joins root.a
    0s hog    starts 1 x 1G on wanted
    2s strict joins root.a
    2s shy    joins root.a
    2s strict waits: locality
    4s shy    blacklists /r1
    4s shy    starts 1 x 1G on far
    ");
}

#[test]
fn a_reserved_node_is_held_until_the_container_fits() {
    let mut story =
        on(1, 4, queues([elastic("a", 50.0), elastic("b", 50.0)]).with_continued_looking(false));
    story.nodes(1, gb(2)).submit(job("short", tasks(2, gb(1)).lasting(6))).run(2);
    story.submit(app("large", "b").unmanaged().with(tasks(1, gb(3)))).run(2).show_queues().run(6);
    insta::assert_snapshot!(story, @"
    0s short joins root.a
    0s short starts 2 x 1G on n0
    2s large joins root.b
    2s large reserves 1 x 3G on n0
    2s large waits: no-node-fits
    4s a     uses 2G: guarantee 3G, maximum 6G
    4s b     uses 3G: guarantee 3G, maximum 6G
    7s short completes 2 x 1G on n0
    7s large starts 1 x 3G on n0
    8s short finishes
    ");
}

#[test]
fn a_reservation_is_traded_for_a_node_with_room_only_while_looking_continues() {
    let mut text = String::new();
    for continues in [true, false] {
        let mut story = on(1, 8, one_queue().with_continued_looking(continues));
        story
            .nodes(1, gb(7))
            .submit(wanting("hog", "a", 2))
            .run(2)
            .submit(job("large", tasks(1, gb(8))));
        story.run(3).nodes(1, gb(8)).run(3);
        text += &format!("continued looking: {continues}\n{story}");
    }
    insta::assert_snapshot!(text, @"
    continued looking: true
    0s hog   joins root.a
    0s hog   starts 2 x 1G on n0
    2s large joins root.a
    2s large reserves 1 x 8G on n0
    2s large waits: no-node-fits
    5s n2    joins
    5s large unreserves 1 x 8G on n0
    5s large starts 1 x 8G on n2
    continued looking: false
    0s hog   joins root.a
    0s hog   starts 2 x 1G on n0
    2s large joins root.a
    2s large reserves 1 x 8G on n0
    2s large waits: no-node-fits
    5s n2    joins
    ");
}

#[test]
fn a_starving_ask_holds_more_nodes_and_drops_them_when_withdrawn() {
    let mut story = on(2, 4, one_queue().with_max_off_switch_grants_per_heartbeat(1));
    story
        .nodes(4, gb(2))
        .submit(wanting("hog", "a", 2))
        .run(2)
        .submit(job("large", tasks(1, gb(4))));
    insta::assert_snapshot!(story.run(6).cancel("large").run(2), @"
    0s   hog   joins root.a
    0s   hog   starts 2 x 1G on n0 n1
    2s   large joins root.a
    2-4s large reserves 2 x 4G on n0 n1
    2s   large waits: no-node-fits
    8s   large withdraws its asks
    8s   large unreserves 2 x 4G on n0 n1
    8s   large finishes
    ");
}

#[test]
fn a_blocked_leafs_headroom_is_kept_from_its_sibling() {
    let first = elastic("a", 75.0).with_maximum(Capacity::Percent(75.0));
    let mut story = on(1, 8, queues([first, elastic("b", 25.0)]));
    story.submit(job("too-large", tasks(1, gb(7)))).submit(wanting("small", "b", 8));
    insta::assert_snapshot!(story.run(3).why("too-large").kill("too-large").run(2), @r"
    0s too-large joins root.a
    0s small     joins root.b
    0s small     starts 2 x 1G on n0
    0s too-large waits: queue-maximum (root.a.maximum-capacity)
    0s small     waits: queue-maximum (root.a.maximum-capacity)
    3s too-large is told: in root.a, the queue has reached its maximum: ask <7 GB>, used <0 GB>, limit <6 GB> (yarn.scheduler.capacity.root.a.maximum-capacity = 75)
    3s too-large is killed
    3s small     starts 6 x 1G on n0
    ");
}

#[test]
fn multi_node_placement_picks_the_least_used_node() {
    let mut text = String::new();
    let sorting = |seconds| one_queue().with_node_sorting_interval(Duration::from_secs(seconds));
    for (how, config) in [
        ("always", sorting(0)),
        ("each second", sorting(1)),
        ("never", one_queue().with_node_sorting(false)),
    ] {
        let mut story = on(3, 4, config.with_multi_node_placement(true));
        story.submit(wanting("job", "a", 6)).run(3);
        text += &format!("sorted {how}\n{story}");
    }
    insta::assert_snapshot!(text, @"
    sorted always
    0s job joins root.a
    0s job starts 6 x 1G on n0(2) n1(2) n2(2)
    sorted each second
    0s job joins root.a
    0s job starts 6 x 1G on n0(4) n1(2)
    sorted never
    0s job joins root.a
    0s job starts 4 x 1G on n0
    0s job reserves 1 x 1G on n0
    ");
}

#[test]
fn multi_node_placement_reserves_the_last_node_and_serves_it_in_any_heartbeat() {
    let config =
        one_queue().with_multi_node_placement(true).with_node_sorting_interval(Duration::ZERO);
    let mut story = on(2, 8, config.with_reserved_nodes_skipped(true));
    story
        .submit(job("short", tasks(2, gb(1)).lasting(4)))
        .run(2)
        .submit(job("large", tasks(1, gb(8))));
    insta::assert_snapshot!(story.run(7), @"
    0s short joins root.a
    0s short starts 2 x 1G on n0 n1
    2s large joins root.a
    2s large reserves 1 x 8G on n1
    2s large waits: no-node-fits
    5s short completes 2 x 1G on n0 n1
    5s large unreserves 1 x 8G on n1
    5s large starts 1 x 8G on n0
    6s short finishes
    ");
}

#[test]
fn asynchronous_passes_spread_work_without_a_limit_per_heartbeat() {
    let mut text = String::new();
    let passes = CapacityConfig::new()
        .with_queue(elastic("a", 100.0))
        .with_asynchronous_interval(Some(Duration::from_millis(5)));
    for (how, config) in [
        ("node by node", passes.clone()),
        (
            "multi-node",
            passes.with_multi_node_placement(true).with_node_sorting_interval(Duration::ZERO),
        ),
    ] {
        let mut story = on(3, 8, config.with_asynchronous_passes(2));
        story.submit(wanting("job", "a", 12)).run(4);
        text += &format!("{how}\n{story}");
    }
    insta::assert_snapshot!(text, @"
    node by node
    0s job joins root.a
    0s job starts 12 x 1G on n0(4) n1(4) n2(4)
    multi-node
    0s job joins root.a
    0s job starts 12 x 1G on n0(4) n1(4) n2(4)
    ");
}

#[test]
fn asynchronous_passes_renew_reservations_by_the_clock() {
    let mut story = on(2, 4, one_queue().with_asynchronous_interval(Some(Duration::from_secs(1))));
    story.nodes(4, gb(2)).submit(job("short", tasks(2, gb(1)).lasting(10))).run(3);
    story.submit(job("large", tasks(1, gb(4)))).run(6).lose_node("n5").run(8);
    insta::assert_snapshot!(story, @"
    0s   short joins root.a
    1s   short starts 2 x 1G on n0 n1
    3s   large joins root.a
    3s   large waits: no-node-fits
    4-6s large reserves 2 x 4G on n0 n1
    9s   n5    is lost
    11s  short completes 2 x 1G on n0 n1
    12s  large starts 1 x 4G on n0
    12s  large unreserves 1 x 4G on n1
    12s  short finishes
    ");
}
