//! Where the `mended` rules part from Hadoop's.

use insta::assert_snapshot;
use niddy_rm_core::capacity::{CapacityQueue, QueueOrder, ResourceCalculator};
use niddy_rm_core::preemption::PreemptionConfig;
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Event, NodeHeartbeat, Rules};
use niddy_tests::{Story, app, gb, size, tasks};

use super::{filled_under, halves, queue, queues};
use crate::{BOTH, brisk, losses, marked, seconds, under, used, wanting};

#[test]
fn a_warning_is_withdrawn_in_the_first_round_that_does_not_need_it() {
    let still_marked = BOTH.map(|rules| {
        let mut story = filled_under(rules, halves(), brisk());
        story.submit(wanting("query", "adhoc", 2)).run(3);
        assert_eq!(marked(&story, "nightly"), 2);
        marked(story.cancel("query").run(2), "nightly")
    });
    assert_eq!(still_marked, [2, 0]);
}

#[test]
fn lazy_preemption_leaves_no_container_condemned_for_whoever_comes_next() {
    let lost_at_once = BOTH.map(|rules| {
        let mut story = filled_under(rules, halves(), brisk().with_lazy(true));
        let elsewhere = tasks(2, gb(1)).on(&["n9", "/rack9"]).only();
        story.submit(app("query", "adhoc").unmanaged().with(elsewhere)).run(20);
        let lost = losses(story.kill("query").submit(wanting("report", "adhoc", 1)).run(4), "");
        assert_eq!((losses(story.run(20), ""), used(&story, "adhoc")), (1, gb(1)));
        lost
    });
    assert_eq!(lost_at_once, [1, 0]);
}

#[test]
fn balancing_kills_at_its_defaults() {
    let held = BOTH.map(|rules| {
        let config = queues([queue("etl", 25.0), queue("adhoc", 25.0), queue("idle", 50.0)]);
        let preemption = PreemptionConfig::default().with_max_per_round(1.0).with_balance(true);
        let mut story = filled_under(rules, config, preemption);
        used(story.submit(wanting("query", "adhoc", 8)).run(900), "adhoc").memory_mb() / 1024
    });
    assert_eq!(held, [2, 4], "its guarantee is 2 GB, and half of the cluster is 4 GB");
}

#[test]
fn the_freed_space_is_the_claimants_and_is_handed_out_when_the_node_has_freed_it() {
    let mut story = filled_under(Rules::Mended, halves(), brisk());
    story.submit(wanting("query", "adhoc", 1)).run(6).send("core", Event::Tick);
    // The node's first report does not have the victim's end yet.
    story.send("n1", NodeHeartbeat::new("n1".into())).tell("n1", "has reported nothing");
    assert_eq!(used(&story, "adhoc"), gb(1));
    assert!(story.core().nodes().iter().all(|node| node.used == node.total));
    assert_snapshot!(story.run(2), @"
    0s  nightly joins root.etl
    0s  nightly starts 8 x 1G on n0(4) n1(4)
    10s query   joins root.adhoc
    10s query   waits: cluster-full
    11s nightly is warned of 1 x 1G on n1 for root.adhoc (guarantee)
    16s nightly loses 1 x 1G on n1 for root.adhoc (guarantee)
    16s n1      has reported nothing
    16s query   starts 1 x 1G on n1
    16s nightly waits: cluster-full
    ");
}

#[test]
fn a_claimant_whose_node_is_lost_before_the_space_is_free_asks_again() {
    let mut story = filled_under(Rules::Mended, halves(), brisk());
    story.submit(app("query", "adhoc")).run(5).send("core", Event::Tick);
    assert_snapshot!(story.lose_node("n1").run(10), @"
    0s  nightly joins root.etl
    0s  nightly starts 8 x 1G on n0(4) n1(4)
    10s query   joins root.adhoc
    10s nightly is warned of 1 x 1G on n1 for root.adhoc (guarantee)
    10s query   waits: cluster-full
    15s nightly loses 1 x 1G on n1 for root.adhoc (guarantee)
    15s n1      is lost
    15s nightly drops 3 x 1G on n1
    15s query   starts its master on n1
    15s query   drops its master on n1
    15s nightly waits: cluster-full
    16s nightly is warned of 1 x 1G on n0 for root.adhoc (guarantee)
    21s nightly loses 1 x 1G on n0 for root.adhoc (guarantee)
    21s query   starts its master on n0
    ");
}

/// A queue of higher priority asks for more than its guarantee, which the other then wants back.
#[test]
fn an_application_that_has_lost_takes_no_victim_until_something_changes() {
    let stories = BOTH.map(|rules| {
        let root = CapacityQueue::new("root").with_queue_order(QueueOrder::Priority);
        let root =
            root.with_queue(queue("etl", 90.0)).with_queue(queue("adhoc", 10.0).with_priority(1));
        let preemption = brisk().with_queue_priority(true).with_reservation_delay(seconds(0));
        let mut story = Story::new(under(rules, queues([]).with_root(root), preemption));
        story
            .nodes(3, gb(4))
            .submit(app("nightly", "etl").unmanaged().with(tasks(3, gb(3))))
            .run(10);
        story.submit(app("model", "adhoc").unmanaged().with(tasks(1, gb(3)))).run(2);
        story.ask("nightly", tasks(1, gb(3))).run(600);
        story
    });
    let [hadoop, mut mended] = stories;
    assert!(losses(&hadoop, "") > 30, "{hadoop}");
    assert_eq!([losses(&mended, "nightly"), losses(&mended, "model")], [1, 0]);
    mended.submit(app("idle", "etl").unmanaged()).run(600);
    assert_eq!([losses(&mended, "nightly"), losses(&mended, "model")], [1, 1]);
}

#[test]
fn kills_end_where_three_queues_want_different_resources_of_one_node() {
    let shape = |gigabytes, vcores, gpus| size(gigabytes, vcores).with("gpu", gpus);
    let wanting =
        |name, count, size: Resource| app(name, name).unmanaged().with(tasks(count, size));
    let config = queues([queue("q0", 33.4), queue("q1", 33.3), queue("q2", 33.3)]);
    let config = config.with_calculator(ResourceCalculator::Dominant);
    let config = under(Rules::Mended, config, brisk().with_dead_zone(0.0));
    let mut story = Story::new(config.with_resource_type("gpu"));
    story.submit(wanting("q1", 12, shape(8, 4, 1)));
    story.submit(wanting("q2", 2, shape(2, 4, 0)).with(tasks(1, shape(1, 1, 2))));
    story.submit(wanting("q0", 2, shape(2, 4, 2))).nodes(1, shape(32, 16, 8)).run(60);
    assert_eq!(losses(&story, ""), losses(story.run(600), ""), "{story}");
}

#[test]
fn idle_vcores_do_not_let_a_queue_keep_the_memory_that_it_borrowed() {
    let wanting = |name, count| app(name, name).unmanaged().with(tasks(count, size(4, 1)));
    let config = queues([queue("etl", 30.0), queue("reports", 30.0), queue("adhoc", 40.0)]);
    let config = config.with_calculator(ResourceCalculator::Dominant);
    let mut story = Story::new(under(Rules::Mended, config, brisk().with_dead_zone(0.0)));
    story.nodes(9, size(32, 16)).submit(wanting("etl", 36)).submit(wanting("reports", 21)).run(60);
    story.submit(wanting("adhoc", 70)).run(120);
    // 28 containers fit in its guarantee of 115.2 GB, and 15 did in what was free.
    assert_eq!((used(&story, "adhoc"), losses(&story, "")), (size(112, 28), 13), "{story}");
}

#[test]
fn nobody_is_warned_while_nodes_rejoin_after_a_restart() {
    let warned = BOTH.map(|rules| {
        let mut story = filled_under(rules, halves(), brisk());
        let warned = marked(story.submit(wanting("query", "adhoc", 2)).restart().run(4), "nightly");
        assert_eq!(used(story.run(30), "adhoc"), size(2, 2), "{story}");
        warned
    });
    assert_eq!(warned, [2, 0]);
}

#[test]
fn a_refresh_to_the_mended_rules_spares_what_was_condemned() {
    let lazy = || brisk().with_lazy(true);
    let mut story = filled_under(Rules::Hadoop, halves(), lazy());
    let elsewhere = tasks(2, gb(1)).on(&["n9", "/rack9"]).only();
    story.submit(app("query", "adhoc").unmanaged().with(elsewhere)).run(20);
    story.reconfigure(under(Rules::Mended, halves(), lazy()));
    assert_eq!((story.core().rules(), marked(&story, "nightly")), (Rules::Mended, 0));
    assert_eq!(losses(story.submit(wanting("report", "adhoc", 1)).run(4), ""), 0);
    assert_eq!(losses(story.run(4), ""), 1);
}
