//! Weights, minimums and the three policies.

use insta::assert_snapshot;
use niddy_rm_core::fair::{FairConfig, SchedulingPolicy};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, Settings};
use niddy_tests::{Story, app, gb, size, tasks};

use crate::{queue, queues, wanting};

#[test]
fn busy_queues_share_by_weight() {
    let mut story = Story::new(queues([queue("etl").with_weight(3.0), queue("adhoc")]));
    story.nodes(1, gb(8));
    story.submit(wanting("load", "etl", 8)).submit(wanting("query", "adhoc", 8));
    assert_snapshot!(story.run(3).show_queues(), @"
    0s load  joins root.etl
    0s query joins root.adhoc
    1s query starts 2 x 1G on n0
    1s load  starts 6 x 1G on n0
    1s load  waits: cluster-full
    1s query waits: cluster-full
    3s etl   uses 6G: guarantee 6G, maximum 8G, share 6G
    3s adhoc uses 2G: guarantee 2G, maximum 8G, share 2G
    ");
}

#[test]
fn an_idle_queue_keeps_its_steady_share_and_lends_it() {
    let mut story = Story::new(queues([queue("etl").with_weight(3.0), queue("adhoc")]));
    story.nodes(1, gb(8)).submit(wanting("query", "adhoc", 8));
    assert_snapshot!(story.run(3).show_queues(), @"
    0s query joins root.adhoc
    1s query starts 8 x 1G on n0
    3s etl   uses 0G: guarantee 6G, maximum 8G, share 0G
    3s adhoc uses 8G: guarantee 2G, maximum 8G, share 8G
    ");
}

#[test]
fn freed_space_goes_to_the_queue_that_is_furthest_behind() {
    let mut story = Story::new(queues([queue("a"), queue("b")]));
    story.nodes(1, gb(4)).submit(wanting("early", "a", 8)).run(2);
    story.submit(wanting("late", "b", 8)).run(2).release("early", 3);
    assert_snapshot!(story.run(2).show_queues(), @"
    0s early joins root.a
    1s early starts 4 x 1G on n0
    1s early waits: cluster-full
    2s late  joins root.b
    2s late  waits: cluster-full
    4s early drops 3 x 1G on n0
    4s late  starts 2 x 1G on n0
    4s early starts 1 x 1G on n0
    6s a     uses 2G: guarantee 2G, maximum 4G, share 2G
    6s b     uses 2G: guarantee 2G, maximum 4G, share 2G
    ");
}

#[test]
fn a_share_is_divided_again_at_each_level() {
    let eng = queue("eng").with_queue(queue("ci")).with_queue(queue("dev").with_weight(2.0));
    let mut story = Story::new(queues([eng, queue("ops")]));
    story.nodes(1, gb(12)).submit(wanting("tests", "eng.ci", 12));
    story.submit(wanting("build", "eng.dev", 12)).submit(wanting("backup", "ops", 12));
    assert_snapshot!(story.run(3).show_queues(), @"
    0s tests   joins root.eng.ci
    0s build   joins root.eng.dev
    0s backup  joins root.ops
    1s tests   starts 2 x 1G on n0
    1s backup  starts 6 x 1G on n0
    1s build   starts 4 x 1G on n0
    1s tests   waits: cluster-full
    1s build   waits: cluster-full
    1s backup  waits: cluster-full
    3s eng.ci  uses 2G: guarantee 2G, maximum 12G, share 2G
    3s eng.dev uses 4G: guarantee 4G, maximum 12G, share 4G
    3s ops     uses 6G: guarantee 6G, maximum 12G, share 6G
    ");
}

#[test]
fn a_minimum_is_served_before_any_weight() {
    let small = queue("small").with_min_resources(size(6, 0));
    let mut story = Story::new(queues([queue("heavy").with_weight(100.0), small]));
    story.nodes(1, gb(8)).submit(wanting("bulk", "heavy", 8)).submit(wanting("urgent", "small", 8));
    assert_snapshot!(story.run(3).show_queues(), @"
    0s bulk   joins root.heavy
    0s urgent joins root.small
    1s urgent starts 6 x 1G on n0
    1s bulk   starts 2 x 1G on n0
    1s bulk   waits: cluster-full
    1s urgent waits: cluster-full
    3s heavy  uses 2G: guarantee 2G, maximum 8G, share 2G
    3s small  uses 6G: guarantee 6G, maximum 8G, share 6G
    ");
}

#[test]
fn a_queue_of_weight_zero_gets_only_what_nobody_wants() {
    let mut story = Story::new(queues([queue("a-spare").with_weight(0.0), queue("main")]));
    story
        .nodes(1, gb(8))
        .submit(wanting("filler", "a-spare", 8))
        .submit(wanting("real", "main", 5));
    assert_snapshot!(story.run(3).show_queues(), @"
    0s filler  joins root.a-spare
    0s real    joins root.main
    1s real    starts 5 x 1G on n0
    1s filler  starts 3 x 1G on n0
    1s filler  waits: cluster-full
    3s a-spare uses 3G: guarantee 0G, maximum 8G, share 0G
    3s main    uses 5G: guarantee 8G, maximum 8G, share 8G
    ");
}

/// Each ends with two thirds of the type that it needs most.
#[test]
fn drf_evens_out_each_applications_dominant_type() {
    let mut story = Story::new(queues([queue("q")]).with_default_policy(SchedulingPolicy::Drf));
    story.nodes(1, size(18, 18));
    story.submit(app("memory", "q").unmanaged().with(tasks(9, size(2, 1))));
    story.submit(app("cores", "q").unmanaged().with(tasks(9, size(1, 3))));
    assert_snapshot!(story.run(3), @"
    0s memory joins root.q
    0s cores  joins root.q
    1s memory starts 6 x 2G on n0
    1s cores  starts 4 x 1G:3 on n0
    1s memory waits: cluster-full
    1s cores  waits: cluster-full
    ");
}

#[test]
fn fair_looks_only_at_memory() {
    let mut story = Story::new(queues([queue("q")]));
    story.nodes(1, size(18, 18));
    story.submit(app("memory", "q").unmanaged().with(tasks(9, size(2, 1))));
    story.submit(app("cores", "q").unmanaged().with(tasks(9, size(1, 3))));
    assert_snapshot!(story.run(3), @"
    0s memory joins root.q
    0s cores  joins root.q
    1s memory starts 3 x 2G on n0
    1s cores  starts 5 x 1G:3 on n0
    1s memory reserves 1 x 2G on n0
    1s memory waits: cluster-full
    1s cores  waits: cluster-full
    ");
}

#[test]
fn drf_shares_further_types_too() {
    let fair = queues([queue("vision").with_weight(3.0), queue("speech")]);
    let config = Config::new(fair.with_default_policy(SchedulingPolicy::Drf));
    let mut story = Story::new(config.with_settings(Settings::default().with_resource_type("gpu")));
    story.nodes(1, size(64, 64).with("gpu", 8));
    let training = || tasks(8, gb(1).with("gpu", 1));
    story.submit(app("images", "vision").unmanaged().with(training()));
    story.submit(app("voices", "speech").unmanaged().with(training()));
    assert_snapshot!(story.run(3), @"
    0s images joins root.vision
    0s voices joins root.speech
    1s voices starts 2 x 1G gpu=1 on n0
    1s images starts 6 x 1G gpu=1 on n0
    1s images waits: cluster-full
    1s voices waits: cluster-full
    ");
}

#[test]
fn fifo_serves_the_oldest_application_in_full() {
    let mut story = Story::new(queues([queue("q").with_policy(SchedulingPolicy::Fifo)]));
    story.submit(wanting("first", "q", 6)).submit(wanting("second", "q", 6));
    assert_snapshot!(story.nodes(1, gb(8)).run(3), @"
    0s first  joins root.q
    0s second joins root.q
    1s first  starts 6 x 1G on n0
    1s second starts 2 x 1G on n0
    1s second waits: cluster-full
    ");
}

/// The weights are log₂(1 + 2²⁰) ≈ 20 and log₂(1 + 2¹⁵) ≈ 15.
#[test]
fn size_based_weight_favours_the_larger_demand() {
    let mut story = Story::new(queues([queue("q")]).with_size_based_weight(true));
    story.nodes(1, gb(35)).submit(wanting("large", "q", 1024)).submit(wanting("small", "q", 32));
    assert_snapshot!(story.run(3), @"
    0s large joins root.q
    0s small joins root.q
    1s large starts 20 x 1G on n0
    1s small starts 15 x 1G on n0
    1s large waits: cluster-full
    1s small waits: cluster-full
    ");
}

#[test]
fn new_demand_counts_only_from_the_next_update() {
    let config = queues([queue("q")]).with_update_interval(std::time::Duration::from_secs(5));
    let mut story = Story::new(config);
    story.nodes(1, gb(8)).submit(wanting("job", "q", 2));
    assert_snapshot!(story.run(7), @"
    0s job joins root.q
    5s job starts 2 x 1G on n0
    ");
}

#[test]
fn sizes_are_rounded_up_to_the_increment() {
    let mut story = Story::new(FairConfig::new().with_increment(Resource::new(512, 2)));
    story
        .nodes(1, gb(8))
        .submit(app("job", "q").unmanaged().with(tasks(1, Resource::new(1100, 1))));
    assert_snapshot!(story.run(3), @"
    0s job joins root.q
    1s job starts 1 x 1536M:2 on n0
    ");
}

#[test]
fn headroom_is_what_the_queue_lacks_of_its_share_on_nodes_that_the_master_accepts() {
    let mut story = Story::new(queues([queue("a").with_weight(3.0), queue("b")]));
    story.nodes(2, gb(8)).submit(wanting("job", "a", 2)).submit(wanting("other", "b", 1)).run(3);
    story.show_headroom("job").blacklist("job", &["n1"]).show_headroom("job");
    assert_snapshot!(story, @"
    0s job   joins root.a
    0s other joins root.b
    1s job   starts 2 x 1G on n0
    1s other starts 1 x 1G on n0
    3s job   has headroom 10G:13
    3s job   blacklists n1
    3s job   has headroom 5G:5
    ");
}

#[test]
fn an_application_reports_its_use_as_a_part_of_its_queues_share() {
    let mut story = Story::new(queues([queue("a"), queue("b")]));
    story.nodes(1, gb(8)).submit(wanting("job", "a", 2)).submit(wanting("other", "b", 1)).run(3);
    let report = story.core().application(story.id("job")).unwrap();
    assert_eq!((report.queue_usage_percent, report.cluster_usage_percent), (50.0, 25.0));
}
