//! Faults that operators have reported, most of them against Hadoop itself.

use niddy_rm_core::capacity::{
    Capacity, CapacityConfig, CapacityQueue, ResourceCalculator, capacities,
};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, NodeRegistration, Settings};
use niddy_tests::{Story, app, gb, size, tasks};

use crate::{elastic, on, queue, queues, wanting};

#[test]
fn spark_56715_the_second_master_waits_on_a_small_cluster() {
    let mut story = on(1, 8, CapacityConfig::new().with_queue(queue("default", 100.0)));
    story
        .submit(app("first", "default").master(gb(2)))
        .submit(app("second", "default").master(gb(2)));
    story.run(3).why("second");
    insta::assert_snapshot!(story, @"
    0s first  joins root.default
    0s second joins root.default
    0s first  starts its master on n0
    0s second waits: master-limit (maximum-am-resource-percent)
    3s second is told: in root.default, masters have used up their share: ask <2 GB>, used <2 GB>, limit <1 GB> (yarn.scheduler.capacity.maximum-am-resource-percent = 0.1)
    ");
}

#[test]
fn oryx_359_an_app_waits_for_the_first_node() {
    let mut story = Story::new(queues([queue("default", 100.0)]));
    story.submit(app("early", "default")).run(2).nodes(1, gb(8)).run(2);
    insta::assert_snapshot!(story, @"
    0s early joins root.default
    0s early waits: no-live-nodes
    2s n0    joins
    2s early starts its master on n0
    ");
}

#[test]
fn one_user_stops_just_past_the_guarantee_until_the_factor_is_raised() {
    let config = |a: CapacityQueue| queues([a, queue("b", 80.0)]);
    let mut story = on(1, 100, config(queue("a", 20.0)));
    story.submit(wanting("job", "a", 100)).run(3).why("job");
    story.reconfigure(config(queue("a", 20.0).with_user_limit_factor(5.0))).run(2).show_queues();
    insta::assert_snapshot!(story, @"
    0s job    joins root.a
    0s job    starts 21 x 1G on n0
    0s job    waits: user-limit (root.a.user-limit-factor)
    3s job    is told: in root.a, the user has reached their limit: ask <1 GB>, used <21 GB>, limit <20 GB> (yarn.scheduler.capacity.root.a.user-limit-factor = 1)
    3s config is reloaded
    3s job    starts 79 x 1G on n0
    5s a      uses 100G: guarantee 20G, maximum 100G
    5s b      uses 0G: guarantee 80G, maximum 100G
    ");
}

#[test]
fn spark_6050_only_the_dominant_calculator_counts_vcores() {
    let granted = |calculator| {
        let mut story = Story::new(queues([queue("default", 100.0)]).with_calculator(calculator));
        story
            .nodes(1, size(32, 9))
            .submit(app("job", "default").unmanaged().with(tasks(6, size(4, 4))));
        let queue = story.run(3).core().queues_on("").remove(1);
        (queue.used.memory_mb() - queue.reserved.memory_mb()) / 4096
    };
    assert_eq!(granted(ResourceCalculator::Memory), 6);
    assert_eq!(granted(ResourceCalculator::Dominant), 2);
}

#[test]
fn thirds_need_two_decimals_and_a_maximum_below_the_capacity_loads() {
    let problems = |config: CapacityConfig| config.problems(&Settings::default());
    let thirds = |percent| queues(["a", "b", "c"].map(|name| queue(name, percent)));
    insta::assert_snapshot!(problems(thirds(33.3))[0], @r#"yarn.scheduler.capacity.root.c.capacity is "33.3": the children of root add up to 99.9, not 100 (a 33.3, b 33.3, c 33.3)"#);
    assert_eq!(problems(thirds(33.33)), []);
    let capped = queue("a", 60.0).with_maximum(Capacity::Percent(40.0));
    assert_eq!(problems(queues([capped, queue("b", 40.0)])), []);
}

#[test]
fn yarn_11641_amounts_of_zero_are_still_amounts() {
    let child = CapacityQueue::new("child").with_capacity(Resource::ZERO);
    let parent = CapacityQueue::new("parent").with_capacity(size(2, 2)).with_queue(child);
    let reports = capacities(&queues([parent]), "", &size(8, 8)).unwrap();
    assert_eq!([&reports[1].guaranteed, &reports[2].guaranteed], [&size(2, 2), &Resource::ZERO]);
}

#[test]
fn yarn_6082_a_queue_of_no_capacity_reports_finite_usage() {
    let config =
        queues([queue("default", 100.0), queue("a1", 0.0)]).with_max_apps_per_queue(Some(20));
    let mut story = Story::new(config);
    let usage = |story: &Story| {
        let report = story.core().application(story.id("job")).unwrap();
        (report.used.memory_mb(), report.queue_usage_percent, report.cluster_usage_percent)
    };
    story.submit(app("job", "a1"));
    assert_eq!(usage(&story), (0, 0.0, 0.0));
    story.nodes(1, gb(200)).run(2);
    assert_eq!(usage(&story), (1024, 0.0, 0.5));
}

#[test]
fn yarn_11964_headroom_is_not_negative_after_a_node_leaves() {
    let capped = elastic("a", 50.0).with_maximum(Capacity::Percent(50.0));
    let mut story = on(2, 8, queues([capped, queue("b", 50.0)]));
    story.submit(wanting("job", "a", 8)).run(3).lose_node("n1").show_headroom("job").show_queues();
    insta::assert_snapshot!(story, @"
    0s job joins root.a
    0s job starts 8 x 1G on n0
    3s n1  is lost
    3s job has headroom 0G
    3s a   uses 8G: guarantee 4G, maximum 4G
    3s b   uses 0G: guarantee 4G, maximum 8G
    ");
}

#[test]
fn yarn_11965_counters_return_to_zero_after_a_label_is_removed() {
    let a = elastic("a", 100.0).with_capacity_on("x", Capacity::Percent(100.0));
    let mut story =
        on(1, 8, Config::new(queues([a])).with_settings(Settings::default().with_label("x", true)));
    story.node(NodeRegistration::new("labelled", gb(8)).with_label("x"));
    story.submit(app("job", "a").unmanaged().with(tasks(1, gb(2)).label("x").lasting(5)));
    story.run(3).show_queues().show_queues_on("x").relabel("labelled", "");
    story.show_queues().show_queues_on("x").run(7).show_queues().show_queues_on("x");
    insta::assert_snapshot!(story, @r#"
    0s  job      joins root.a
    0s  job      starts 1 x 2G on labelled
    3s  a        uses 0G: guarantee 8G, maximum 8G
    3s  a        uses 2G: guarantee 8G, maximum 8G
    3s  labelled is labelled ""
    3s  a        uses 2G: guarantee 16G, maximum 16G
    3s  a        uses 0G: guarantee 0G, maximum 0G
    6s  job      completes 1 x 2G on labelled
    7s  job      finishes
    10s a        uses 0G: guarantee 16G, maximum 16G
    10s a        uses 0G: guarantee 0G, maximum 0G
    "#);
}
