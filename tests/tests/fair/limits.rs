//! Maximums, running-app limits and the limit on masters.

use insta::assert_snapshot;
use niddy_rm_core::fair::{ResourceLimit, SchedulingPolicy};
use niddy_tests::{Story, app, gb, size, tasks};

use crate::{memory, queue, queues, wanting};

#[test]
fn a_parents_maximum_binds_all_its_children() {
    let eng =
        queue("eng").with_max_resources(memory(4)).with_queue(queue("a")).with_queue(queue("b"));
    let mut story = Story::new(queues([eng]));
    story.nodes(1, gb(8)).submit(wanting("one", "eng.a", 4)).submit(wanting("two", "eng.b", 4));
    assert_snapshot!(story.run(3).why("one"), @"
    0s one joins root.eng.a
    0s two joins root.eng.b
    1s one starts 2 x 1G on n0
    1s two starts 2 x 1G on n0
    1s one waits: queue-maximum (root.eng.maxResources)
    1s two waits: queue-maximum (root.eng.maxResources)
    3s one is told: in root.eng, the queue has reached its maximum: ask <1 GB, 1 vcore>, used <4 GB, 4 vcores>, limit <4 GB, 1000 vcores> (root.eng.maxResources = memory-mb=4096, vcores=1000)
    ");
}

#[test]
fn a_maximum_in_percent_follows_the_cluster() {
    let mut story =
        Story::new(queues([queue("q").with_max_resources(ResourceLimit::fraction(0.25))]));
    story.nodes(1, gb(8)).submit(wanting("job", "q", 8)).run(3).nodes(1, gb(8));
    assert_snapshot!(story.run(2).why("job"), @"
    0s job joins root.q
    1s job starts 2 x 1G on n0
    1s job waits: queue-maximum (root.q.maxResources)
    3s n1  joins
    3s job starts 2 x 1G on n0
    5s job is told: in root.q, the queue has reached its maximum: ask <1 GB, 1 vcore>, used <4 GB, 4 vcores>, limit <4 GB, 4 vcores> (root.q.maxResources = 25%)
    ");
}

#[test]
fn a_minimum_raises_a_smaller_maximum() {
    let q = queue("q").with_min_resources(size(3, 3)).with_max_resources(size(1, 1));
    let mut story = Story::new(queues([q]));
    story.nodes(1, gb(8)).submit(wanting("job", "q", 8));
    assert_snapshot!(story.run(3).show_queues(), @"
    0s job joins root.q
    1s job starts 3 x 1G on n0
    1s job waits: queue-maximum (root.q.maxResources)
    3s q   uses 3G: guarantee 3G, maximum 3G, share 3G
    ");
}

#[test]
fn a_queue_whose_maximum_is_zero_refuses_work() {
    let mut story =
        Story::new(queues([queue("closed").with_max_resources(ResourceLimit::nothing())]));
    story.nodes(1, gb(8)).submit(app("job", "closed"));
    assert_snapshot!(story, @"0s job is refused: in root.closed, the queue may have none of a resource type that the container needs: ask <1 GB, 1 vcore>, used <0 GB, 0 vcores>, limit <0 GB, 0 vcores> (root.closed.maxResources = 0%)");
}

#[test]
fn children_inherit_the_largest_container() {
    let small = queue("small").with_max_container(memory(2)).with_queue(queue("q"));
    let mut story = Story::new(queues([small]));
    story.nodes(1, gb(8)).submit(app("large", "small.q").master(gb(3)));
    story.submit(app("modest", "small.q").master(gb(2)));
    assert_snapshot!(story.run(1), @"
    0s large  is refused: in root.small.q, the container is larger than allowed: ask <3 GB, 1 vcore>, limit <2 GB, 4 vcores> (root.small.maxContainerAllocation = 2048)
    0s modest joins root.small.q
    0s modest starts its master on n0
    ");
}

#[test]
fn applications_over_a_queues_limit_wait_their_turn() {
    let batch =
        queue("batch").with_max_running_apps(1).with_queue(queue("a")).with_queue(queue("b"));
    let mut story = Story::new(queues([batch]));
    story.nodes(1, gb(8)).submit(app("first", "batch.a")).submit(app("second", "batch.b")).run(1);
    story.submit(app("third", "batch.a")).why("second").kill("first").run(2).kill("second");
    assert_snapshot!(story.run(2), @"
    0s first  joins root.batch.a
    0s second joins root.batch.b
    0s first  starts its master on n0
    0s second waits: max-running-apps (root.batch.maxRunningApps)
    1s third  joins root.batch.a
    1s second is told: in root.batch, too many applications are running: running 1, limit 1 (root.batch.maxRunningApps = 1)
    1s first  drops its master on n0
    1s first  is killed
    1s second starts its master on n0
    1s third  waits: max-running-apps (root.batch.maxRunningApps)
    3s second drops its master on n0
    3s second is killed
    3s third  starts its master on n0
    ");
}

#[test]
fn a_users_limit_holds_over_all_queues() {
    let config =
        queues([]).with_default_user_max_running_apps(1).with_user_max_running_apps("bo", 2);
    let mut story = Story::new(config);
    story.nodes(1, gb(32)).submit(app("ann1", "a")).submit(app("ann2", "b"));
    for name in ["bo1", "bo2", "bo3"] {
        story.submit(app(name, "a").user("bo"));
    }
    story.run(1).why("ann2").why("bo3").kill("bo3").kill("ann1");
    assert_snapshot!(story.run(1), @r#"
    0s ann1 joins root.a
    0s ann2 joins root.b
    0s bo1  joins root.a
    0s bo2  joins root.a
    0s bo3  joins root.a
    0s ann1 starts its master on n0
    0s bo1  starts its master on n0
    0s bo2  starts its master on n0
    0s ann2 waits: max-running-apps (userMaxAppsDefault)
    0s bo3  waits: max-running-apps (user.bo.maxRunningApps)
    1s ann2 is told: "ann" runs as many applications as they may: running 1, limit 1 (userMaxAppsDefault = 1)
    1s bo3  is told: "bo" runs as many applications as they may: running 2, limit 2 (user.bo.maxRunningApps = 2)
    1s bo3  is killed
    1s ann1 drops its master on n0
    1s ann1 is killed
    1s ann2 starts its master on n0
    "#);
}

#[test]
fn the_default_running_limit_also_binds_the_root() {
    let mut story = Story::new(queues([queue("a"), queue("b")]).with_default_max_running_apps(1));
    story.nodes(1, gb(8)).submit(app("one", "a")).submit(app("two", "b"));
    assert_snapshot!(story.run(1).why("two"), @"
    0s one joins root.a
    0s two joins root.b
    0s one starts its master on n0
    0s two waits: max-running-apps (queueMaxAppsDefault)
    1s two is told: in root, too many applications are running: running 1, limit 1 (queueMaxAppsDefault = 1)
    ");
}

#[test]
fn masters_get_only_a_part_of_the_queues_share() {
    let mut story = Story::new(queues([queue("q").with_max_master_share(Some(0.25))]));
    story
        .nodes(1, size(8, 32))
        .submit(app("one", "q"))
        .submit(app("two", "q"))
        .submit(app("three", "q"));
    assert_snapshot!(story.run(1).why("three").kill("one").run(2), @"
    0s one   joins root.q
    0s two   joins root.q
    0s three joins root.q
    0s one   starts its master on n0
    0s two   starts its master on n0
    0s three waits: master-limit (root.q.maxAMShare)
    1s three is told: in root.q, masters have used up their share: ask <1 GB, 1 vcore>, used <2 GB, 2 vcores>, limit <2 GB, 8 vcores> (root.q.maxAMShare = 0.25)
    1s one   drops its master on n0
    1s one   is killed
    1s three starts its master on n0
    ");
}

#[test]
fn without_a_limit_masters_can_fill_a_queue() {
    let mut story = Story::new(queues([queue("q")]).with_default_max_master_share(None));
    story.nodes(1, gb(2)).submit(app("one", "q")).submit(app("two", "q"));
    assert_snapshot!(story.run(1), @"
    0s one joins root.q
    0s two joins root.q
    0s one starts its master on n0
    0s two starts its master on n0
    ");
}

/// One unused vcore allows masters one in all, and three allow them two.
#[test]
fn under_fair_the_masters_limit_in_vcores_rests_on_what_the_cluster_has_left() {
    let mut story = Story::new(queues([queue("q")]));
    story.nodes(1, size(32, 6)).submit(app("first", "q").with(tasks(4, gb(1)))).run(3);
    story.submit(app("second", "q")).run(2).why("second").release("first", 1).run(2);
    assert_snapshot!(story.release("first", 1).run(2), @"
    0s first  joins root.q
    0s first  starts its master on n0
    2s first  starts 4 x 1G on n0
    3s second joins root.q
    3s second waits: master-limit (root.q.maxAMShare)
    5s second is told: in root.q, masters have used up their share of what the cluster has left: ask <1 GB, 1 vcore>, used <1 GB, 1 vcore>, limit <16 GB, 1 vcore> (root.q.maxAMShare = 0.5)
    5s first  drops 1 x 1G on n0
    7s first  drops 1 x 1G on n0
    7s second starts its master on n0
    ");
}

#[test]
fn under_drf_it_rests_on_the_queues_share() {
    let mut story = Story::new(queues([queue("q")]).with_default_policy(SchedulingPolicy::Drf));
    story.nodes(1, size(32, 6)).submit(app("first", "q").with(tasks(4, gb(1)))).run(3);
    assert_snapshot!(story.submit(app("second", "q")).run(2), @"
    0s first  joins root.q
    0s first  starts its master on n0
    2s first  starts 4 x 1G on n0
    3s second joins root.q
    3s second starts its master on n0
    ");
}

#[test]
fn a_restart_recovers_use_and_what_masters_hold() {
    let mut story = Story::new(queues([queue("q").with_max_master_share(Some(0.125))]));
    story.nodes(1, gb(8)).submit(app("old", "q").with(tasks(2, gb(1)))).run(4).restart();
    story.submit(app("new", "q")).run(12).why("new").show_queues();
    assert_snapshot!(story, @"
    0s  old  joins root.q
    0s  old  starts its master on n0
    2s  old  starts 2 x 1G on n0
    4s  core restarts
    4s  new  joins root.q
    4s  new  waits: master-limit (root.q.maxAMShare)
    16s new  is told: in root.q, masters have used up their share: ask <1 GB, 1 vcore>, used <1 GB, 1 vcore>, limit <1 GB, 1 vcore> (root.q.maxAMShare = 0.125)
    16s q    uses 3G: guarantee 8G, maximum 8G, share 8G
    ");
}

/// Hadoop adds the second's containers to its queue again when it lets it run, and would report 2G.
#[test]
fn a_recovered_application_that_has_to_wait_is_counted_once() {
    let mut story = Story::new(queues([queue("q")]));
    story.nodes(1, gb(8)).submit(app("first", "q")).submit(app("second", "q")).run(2);
    story.restart_with(queues([queue("q").with_max_running_apps(1)])).run(1).kill("first");
    assert_snapshot!(story.run(1).show_queues(), @"
    0s first  joins root.q
    0s second joins root.q
    0s first  starts its master on n0
    0s second starts its master on n0
    2s core   restarts
    3s first  drops its master on n0
    3s first  is killed
    4s q      uses 1G: guarantee 8G, maximum 8G, share 8G
    ");
}

/// Hadoop wraps this many seconds, in milliseconds, around to a negative timeout.
#[cfg(feature = "preemption")]
#[test]
fn the_longest_timeout_never_runs_out() {
    use std::time::Duration;

    use niddy_rm_core::Config;
    use niddy_rm_core::preemption::PreemptionConfig;

    let is_served = |seconds| {
        let fair = queues([queue("a"), queue("b")]);
        let fair = fair.with_default_fair_share_timeout(Duration::from_secs(seconds));
        let mut story = Story::new(Config::new(fair).with_preemption(PreemptionConfig::default()));
        story.nodes(1, gb(4)).submit(wanting("hog", "a", 4)).run(2).submit(wanting("late", "b", 2));
        story.run(30).to_string().contains("late starts")
    };
    assert_eq!((is_served(1), is_served(i64::MAX as u64)), (true, false));
}
