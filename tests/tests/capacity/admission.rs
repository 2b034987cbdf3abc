//! Who gets in, how many at once, and for how long.

use std::time::Duration;

use niddy_rm_core::capacity::{CapacityConfig, CapacityQueue};
use niddy_rm_core::{Acl, Config, Reason, Rules, Settings};
use niddy_tests::{App, app, gb, tasks};

use crate::{elastic, on, queue, queues, wanting};

fn with_acls(config: CapacityConfig) -> Config {
    Config::new(config)
        .with_settings(Settings::default().with_acls_enabled(true).with_max_priority(10))
}

fn in_group(app: App, group: &'static str) -> App {
    app.submitted(move |it| it.with_groups(vec![group.to_owned()]))
}

#[test]
fn a_submission_needs_one_running_leaf() {
    let parent = |name, percent| queue(name, percent).with_queue(queue("twin", 100.0));
    let mut story = on(
        1,
        8,
        queues([parent("a", 50.0), parent("b", 25.0), queue("off", 25.0).with_running(false)]),
    );
    for (name, queue) in [
        ("typo", "nope"),
        ("parent", "a"),
        ("vague", "twin"),
        ("stopped", "off"),
        ("exact", "root.a.twin"),
    ] {
        story.submit(app(name, queue));
    }
    insta::assert_snapshot!(story, @r#"
    0s typo    is refused: there is no queue "nope"
    0s parent  is refused: root.a is not a leaf queue
    0s vague   is refused: several queues are called "twin"; give its full path
    0s stopped is refused: in root.off, the queue is stopped (yarn.scheduler.capacity.root.off.state = STOPPED)
    0s exact   joins root.a.twin
    "#);
}

#[test]
fn a_master_that_does_not_fit_the_share_is_passed_over() {
    let mut story = on(1, 16, queues([queue("a", 100.0).with_max_master_share(0.25)]));
    story
        .submit(app("first", "a").master(gb(2)))
        .submit(app("large", "a").master(gb(3)))
        .submit(app("small", "a"));
    story.run(2).why("large").finish("first").run(3);
    insta::assert_snapshot!(story, @"
    0s first joins root.a
    0s large joins root.a
    0s small joins root.a
    0s first starts its master on n0
    0s small starts its master on n0
    0s large waits: master-limit (root.a.maximum-am-resource-percent)
    2s large is told: in root.a, masters have used up their share: ask <3 GB>, used <3 GB>, limit <4 GB> (yarn.scheduler.capacity.root.a.maximum-am-resource-percent = 0.25)
    2s first finishes
    3s large starts its master on n0
    ");
}

#[test]
fn one_users_masters_are_held_to_the_guarantee() {
    let mut story =
        on(1, 16, queues([queue("a", 25.0).with_max_master_share(0.5), queue("b", 75.0)]));
    for (name, user) in [("one", "ann"), ("two", "ann"), ("three", "ann"), ("other", "bob")] {
        story.submit(app(name, "a").user(user));
    }
    insta::assert_snapshot!(story.run(2).why("three"), @"
    0s one   joins root.a
    0s two   joins root.a
    0s three joins root.a
    0s other joins root.a
    0s one   starts its master on n0
    0s two   starts its master on n0
    0s other starts its master on n0
    0s three waits: master-limit (root.a.maximum-am-resource-percent)
    2s three is told: in root.a, the user's masters have used up their share: ask <1 GB>, used <2 GB>, limit <2 GB> (yarn.scheduler.capacity.root.a.maximum-am-resource-percent = 0.5)
    ");
}

#[test]
fn too_many_applications_are_rejected() {
    let per_user = queue("b", 50.0).with_max_apps(2).with_user_minimum_percent(50.0);
    let mut story = on(
        1,
        16,
        queues([queue("a", 25.0), per_user, queue("c", 25.0).with_max_apps(9)]).with_max_apps(4),
    );
    for (name, queue) in
        [("a1", "a"), ("a2", "a"), ("b1", "b"), ("b2", "b"), ("c1", "c"), ("c2", "c"), ("c3", "c")]
    {
        story.submit(app(name, queue));
    }
    insta::assert_snapshot!(story, @"
    0s a1 joins root.a
    0s a2 is refused: in root.a, there are too many applications: applications 1, limit 1 (yarn.scheduler.capacity.maximum-applications = 4)
    0s b1 joins root.b
    0s b2 is refused: in root.b, the user has all the applications that they may hold: applications 1, limit 1 (yarn.scheduler.capacity.root.b.maximum-applications = 2)
    0s c1 joins root.c
    0s c2 joins root.c
    0s c3 is refused: the cluster has all the applications that it may hold: applications 4, limit 4 (yarn.scheduler.capacity.maximum-applications = 4)
    ");
}

#[test]
fn a_parent_holds_applications_beyond_its_parallel_limit() {
    let parent = queue("p", 100.0)
        .with_max_running_apps(1)
        .with_queue(queue("a", 50.0))
        .with_queue(queue("b", 50.0));
    let mut story = on(1, 8, queues([parent]));
    story
        .submit(app("first", "a"))
        .submit(app("second", "b"))
        .submit(app("third", "a"))
        .submit(app("gone", "a"));
    story.run(2).why("second").kill("gone").finish("first").run(3);
    insta::assert_snapshot!(story, @"
    0s first  joins root.p.a
    0s second joins root.p.b
    0s third  joins root.p.a
    0s gone   joins root.p.a
    0s first  starts its master on n0
    0s second waits: max-running-apps (root.p.max-parallel-apps)
    0s third  waits: max-running-apps (root.p.max-parallel-apps)
    0s gone   waits: max-running-apps (root.p.max-parallel-apps)
    2s second is told: in root.p, too many applications are running: running 1, limit 1 (yarn.scheduler.capacity.root.p.max-parallel-apps = 1)
    2s gone   is killed
    2s first  finishes
    3s second starts its master on n0
    ");
}

#[test]
fn a_users_parallel_limit_spans_queues_and_a_reload_lifts_it() {
    let config =
        |most| queues([queue("a", 50.0), queue("b", 50.0)]).with_user_max_running_apps("ann", most);
    let mut story = on(1, 8, config(1));
    story
        .submit(app("one", "a"))
        .submit(app("two", "b"))
        .submit(app("three", "b"))
        .submit(app("bobs", "b").user("bob"));
    story.run(2).why("two").finish("one").run(3).reconfigure(config(2)).run(1);
    insta::assert_snapshot!(story, @"
    0s one    joins root.a
    0s two    joins root.b
    0s three  joins root.b
    0s bobs   joins root.b
    0s one    starts its master on n0
    0s bobs   starts its master on n0
    0s two    waits: max-running-apps (user.ann.max-parallel-apps)
    0s three  waits: max-running-apps (user.ann.max-parallel-apps)
    2s two    is told: the user runs as many applications as they may: running 1, limit 1 (yarn.scheduler.capacity.user.ann.max-parallel-apps = 1)
    2s one    finishes
    3s two    starts its master on n0
    5s config is reloaded
    5s three  starts its master on n0
    ");
}

#[test]
fn an_acl_anywhere_above_the_leaf_admits() {
    let leaf = queue("etl", 100.0).with_submit_acl(Acl::parse("ann"));
    let team = queue("team", 100.0).with_administer_acl(Acl::parse(" ops")).with_queue(leaf);
    let root = CapacityQueue::new("root")
        .with_submit_acl(Acl::nobody())
        .with_administer_acl(Acl::nobody());
    let mut story = on(1, 8, with_acls(queues([]).with_root(root.with_queue(team))));
    story.submit(app("listed", "etl")).submit(in_group(app("operator", "etl").user("cy"), "ops"));
    insta::assert_snapshot!(story.submit(app("stranger", "etl").user("bob")), @r#"
    0s listed   joins root.team.etl
    0s operator joins root.team.etl
    0s stranger is refused: in root.team.etl, the user "bob" may not submit (yarn.scheduler.capacity.root.team.etl.acl_submit_applications = ann )
    "#);
}

#[test]
fn priorities_come_from_the_acl_the_queue_or_the_workflow() {
    let guarded = queue("guarded", 50.0).with_priority_acl(Acl::parse("ann"), 5, Some(2));
    let config = queues([guarded, queue("open", 50.0).with_default_app_priority(3)]);
    let mut story = on(1, 8, with_acls(config.with_workflow_priority("Nightly", "root.open", 7)));
    let at = |app: App, priority: i32| app.submitted(move |it| it.with_priority(priority));
    story
        .submit(app("by-acl", "guarded"))
        .submit(app("by-queue", "open"))
        .submit(at(app("clamped", "open"), 99));
    story.submit(
        app("by-tag", "open").submitted(|it| it.with_tags(vec!["workflowid:nightly".into()])),
    );
    story.submit(at(app("too-high", "guarded"), 6)).submit(app("unlisted", "guarded").user("bob"));
    for name in ["by-acl", "by-queue", "clamped", "by-tag"] {
        let priority = story.core().application(story.id(name)).unwrap().priority;
        story.tell(name, format!("has priority {priority}"));
    }
    insta::assert_snapshot!(story, @r#"
    0s by-acl   joins root.guarded
    0s by-queue joins root.open
    0s clamped  joins root.open
    0s by-tag   joins root.open
    0s too-high is refused: in root.guarded, the user "ann" may not use priority 6 (yarn.scheduler.capacity.root.guarded.acl_application_max_priority = max_priority=5)
    0s unlisted is refused: in root.guarded, the user "bob" may not use priority 0 (yarn.scheduler.capacity.root.guarded.acl_application_max_priority = none)
    0s by-acl   has priority 2
    0s by-queue has priority 3
    0s clamped  has priority 10
    0s by-tag   has priority 7
    "#);
}

#[test]
fn lifetimes_are_inherited_and_clamped() {
    let seconds = Duration::from_secs;
    let parent = queue("p", 100.0).with_max_lifetime(seconds(6)).with_default_lifetime(seconds(2));
    let mut story = on(1, 8, queues([parent.with_queue(queue("a", 100.0))]));
    let living = |name, time| app(name, "a").submitted(move |it| it.with_lifetime(seconds(time)));
    story
        .submit(app("default", "a"))
        .submit(living("modest", 4))
        .submit(living("greedy", 60))
        .run(8);
    insta::assert_snapshot!(story, @"
    0s default joins root.p.a
    0s modest  joins root.p.a
    0s greedy  joins root.p.a
    0s default starts its master on n0
    0s modest  starts its master on n0
    0s greedy  starts its master on n0
    2s default drops its master on n0
    2s default is killed. Its lifetime ran out.
    4s modest  drops its master on n0
    4s modest  is killed. Its lifetime ran out.
    6s greedy  drops its master on n0
    6s greedy  is killed. Its lifetime ran out.
    ");
}

#[test]
fn a_queue_caps_the_size_of_containers() {
    let mut story = on(1, 16, queues([elastic("a", 100.0).with_max_container_mb(2048)]));
    story
        .submit(app("big-master", "a").master(gb(3)))
        .submit(wanting("big-task", "a", 0).with(tasks(1, gb(3))));
    insta::assert_snapshot!(story.run(2), @"
    0s big-master is refused: in root.a, the container is larger than allowed: ask <3 GB, 1 vcore>, limit <2 GB, 4 vcores> (yarn.scheduler.capacity.root.a.maximum-allocation-mb = 2048)
    0s big-task   joins root.a
    0s big-task   is refused: in root.a, the container is larger than allowed: ask <3 GB, 1 vcore>, limit <2 GB, 4 vcores> (yarn.scheduler.capacity.root.a.maximum-allocation-mb = 2048)
    ");
}

/// Masters may take half of the nodes that are back: 1, 2, 3 and at last 4 GB. Node by node, the
/// small ones fit first and leave no room for the large one.
#[test]
fn after_a_restart_only_hadoops_rules_activate_masters_node_by_node() {
    for (rules, left_out) in [(Rules::Hadoop, "large"), (Rules::Mended, "last")] {
        let queues = queues([elastic("a", 100.0)]).with_max_master_share(0.5);
        let mut story = on(4, 2, Config::new(queues).with_rules(rules).with_saving(true));
        let masters = [("first", 1), ("large", 2), ("small", 1), ("last", 1)];
        for (name, gigabytes) in masters {
            story.submit(app(name, "a").master(gb(gigabytes)));
        }
        story.restart();
        let is_pending =
            |name: &&str| story.core().reason(story.id(name)) == Some(Reason::MasterLimit);
        let pending = masters.map(|(name, _)| name).into_iter().filter(is_pending);
        assert_eq!(Vec::from_iter(pending), [left_out], "{rules}");
    }
}
