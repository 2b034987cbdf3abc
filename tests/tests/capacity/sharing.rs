//! Guarantees, maximums and user limits.

use niddy_rm_core::capacity::{Capacity, CapacityQueue, ResourceCalculator, Share};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, Settings};
use niddy_tests::{Story, app, gb, size, tasks};

use crate::{elastic, on, queue, queues, wanting};

#[test]
fn busy_queues_get_their_percentages() {
    let teams =
        queue("teams", 75.0).with_queue(elastic("etl", 66.67)).with_queue(elastic("ml", 33.33));
    let mut story = on(1, 16, queues([teams, elastic("adhoc", 25.0)]));
    for name in ["etl", "ml", "adhoc"] {
        story.submit(wanting(name, name, 16));
    }
    story.run(3);
    insta::assert_snapshot!(story, @"
    0s etl   joins root.teams.etl
    0s ml    joins root.teams.ml
    0s adhoc joins root.adhoc
    0s etl   starts 8 x 1G on n0
    0s adhoc starts 4 x 1G on n0
    0s ml    starts 4 x 1G on n0
    0s etl   waits: cluster-full
    0s ml    waits: cluster-full
    0s adhoc waits: cluster-full
    ");
}

#[test]
fn a_queue_borrows_up_to_its_parents_maximum() {
    let teams = queue("teams", 25.0)
        .with_maximum(Capacity::Percent(50.0))
        .with_queue(elastic("etl", 100.0));
    let mut story = on(1, 16, queues([teams, queue("idle", 75.0)]));
    story.submit(wanting("job", "etl", 16)).run(3).why("job").show_headroom("job");
    insta::assert_snapshot!(story, @"
    0s job joins root.teams.etl
    0s job starts 8 x 1G on n0
    0s job waits: queue-maximum (root.teams.maximum-capacity)
    3s job is told: in root.teams, the queue has reached its maximum: ask <1 GB>, used <8 GB>, limit <8 GB> (yarn.scheduler.capacity.root.teams.maximum-capacity = 50)
    3s job has headroom 0G
    ");
}

#[test]
fn weights_divide_the_parent() {
    let weighted = |name, weight| CapacityQueue::new(name).with_capacity(Capacity::Weight(weight));
    let mut story = on(1, 16, queues([weighted("a", 3.0), weighted("b", 1.0), weighted("c", 0.0)]));
    insta::assert_snapshot!(story.show_queues(), @"
    0s a uses 0G: guarantee 12G, maximum 16G
    0s b uses 0G: guarantee 4G, maximum 16G
    0s c uses 0G: guarantee 0G, maximum 16G
    ");
}

#[test]
fn amounts_shrink_together_until_the_cluster_is_large_enough() {
    let a = CapacityQueue::new("a").with_capacity(size(12, 12)).with_maximum(size(14, 14));
    let mut story = on(1, 8, queues([a, CapacityQueue::new("b").with_capacity(size(4, 4))]));
    story.show_queues().run(1).nodes(2, gb(8)).show_queues();
    insta::assert_snapshot!(story, @"
    0s a  uses 0G: guarantee 6G, maximum 8G
    0s b  uses 0G: guarantee 2G, maximum 8G
    1s n1 joins
    1s n2 joins
    1s a  uses 0G: guarantee 12G, maximum 14G
    1s b  uses 0G: guarantee 4G, maximum 24G
    ");
}

#[test]
fn mixed_capacities_serve_amounts_then_percentages_then_weights() {
    let memory = |share| Capacity::PerType(vec![(Resource::MEMORY.into(), share)]);
    let of = |name, capacity| CapacityQueue::new(name).with_capacity(capacity);
    let config = queues([
        of("light", Capacity::Weight(1.0)).with_maximum(Capacity::Percent(50.0)),
        of("heavy", Capacity::Weight(3.0)),
        of("half", Capacity::Percent(50.0)),
        of("fixed", memory(Share::Amount(4096))).with_maximum(memory(Share::Amount(6144))),
    ]);
    let mut story = on(1, 20, config.with_mixed_capacities(true));
    insta::assert_snapshot!(story.show_queues(), @"
    0s light uses 0G: guarantee 2G, maximum 10G
    0s heavy uses 0G: guarantee 6G, maximum 20G
    0s half  uses 0G: guarantee 8G, maximum 20G
    0s fixed uses 0G: guarantee 4G, maximum 6G
    ");
}

#[test]
fn the_dominant_calculator_shares_gpus() {
    let config = queues([elastic("a", 75.0), elastic("b", 25.0)])
        .with_calculator(ResourceCalculator::Dominant);
    let settings = Settings::default().with_resource_type("yarn.io/gpu");
    let mut story = Story::new(Config::new(config).with_settings(settings));
    story.nodes(1, size(64, 64).with("yarn.io/gpu", 8));
    for name in ["a", "b"] {
        story.submit(app(name, name).unmanaged().with(tasks(8, gb(1).with("yarn.io/gpu", 1))));
    }
    insta::assert_snapshot!(story.run(3), @"
    0s a joins root.a
    0s b joins root.b
    0s a starts 6 x 1G gpu=1 on n0
    0s b starts 2 x 1G gpu=1 on n0
    0s a waits: cluster-full
    0s b waits: cluster-full
    ");
}

#[test]
fn users_are_served_in_turn_unless_each_has_a_minimum() {
    let mut text = String::new();
    for percent in [100.0, 50.0] {
        let mut story = on(1, 12, queues([queue("a", 100.0).with_user_minimum_percent(percent)]));
        story
            .submit(wanting("ann", "a", 12))
            .submit(wanting("bob", "a", 12).user("bob"))
            .run(3)
            .why("ann");
        text += &format!("at {percent}%\n{story}");
    }
    insta::assert_snapshot!(text, @"
    at 100%
    0s ann joins root.a
    0s bob joins root.a
    0s ann starts 12 x 1G on n0
    0s bob waits: cluster-full
    3s ann is held by nothing
    at 50%
    0s ann joins root.a
    0s bob joins root.a
    0s ann starts 7 x 1G on n0
    0s bob starts 5 x 1G on n0
    0s ann waits: cluster-full
    0s bob waits: cluster-full
    3s ann is told: the cluster is full: ask <1 GB>, free <0 GB>
    ");
}

#[test]
fn a_users_weight_multiplies_their_limit() {
    let a = queue("a", 25.0).with_user_minimum_percent(50.0).with_user_weight("bob", 2.0);
    let root = CapacityQueue::new("root").with_user_weight("ann", 0.5);
    let mut story =
        on(1, 32, queues([]).with_root(root.with_queue(a).with_queue(queue("b", 75.0))));
    story.submit(wanting("ann", "a", 32)).run(3).why("ann");
    story.submit(wanting("bob", "a", 32).user("bob")).run(3);
    insta::assert_snapshot!(story, @r"
    0s ann joins root.a
    0s ann starts 5 x 1G on n0
    0s ann waits: user-limit (root.user-settings.ann.weight)
    3s ann is told: in root.a, the user has reached their limit: ask <1 GB>, used <5 GB>, limit <4 GB> (yarn.scheduler.capacity.root.user-settings.ann.weight = 0.5)
    3s bob joins root.a
    3s bob starts 17 x 1G on n0
    3s bob waits: user-limit (root.a.user-limit-factor)
    ");
}

#[test]
fn headroom_is_the_least_that_the_user_and_the_queue_have_left() {
    let mut story = on(1, 16, queues([queue("a", 50.0), elastic("b", 50.0)]));
    story.submit(wanting("small", "a", 3)).run(3).show_headroom("small");
    story.submit(wanting("large", "b", 11)).run(3).show_headroom("small");
    insta::assert_snapshot!(story, @"
    0s small joins root.a
    0s small starts 3 x 1G on n0
    3s small has headroom 5G
    3s large joins root.b
    3s large starts 11 x 1G on n0
    6s small has headroom 2G:2
    ");
}

#[test]
fn usage_is_reported_against_the_guarantee_and_the_cluster() {
    let mut story = on(1, 16, queues([elastic("a", 25.0), queue("b", 75.0)]));
    story.submit(wanting("job", "a", 6)).run(3);
    let report = story.core().application(story.id("job")).unwrap();
    assert_eq!((report.queue_usage_percent, report.cluster_usage_percent), (150.0, 37.5));
}
