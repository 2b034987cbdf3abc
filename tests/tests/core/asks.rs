use insta::assert_snapshot;
use niddy_rm_core::records::{ExecutionType, Resource, ResourceRequest};
use niddy_rm_core::{Event, MasterHeartbeat, NodeHeartbeat, NodeRegistration, Settings};
use niddy_tests::{Story, app, gb, tasks};

use crate::{play, play_with};

/// One node, and an application `a` whose master is up and has asked for nothing.
fn idle(story: &mut Story) -> &mut Story {
    story.nodes(1, gb(8)).submit(app("a", "work").unmanaged()).run(1)
}

fn ask(story: &mut Story, request: niddy_rm_core::records::ResourceRequestBuilder) {
    story.send("a", MasterHeartbeat::new(story.attempt("a")).with_request(request.build()));
}

/// Grants one container, which the master has not yet fetched.
fn offer(story: &mut Story) {
    story.pass(1).send("core", Event::Tick).send("n0", NodeHeartbeat::new("n0".into()));
}

fn pending_mb(story: &Story) -> i64 {
    story.core().application(story.id("a")).unwrap().pending.memory_mb()
}

#[test]
fn a_request_is_rounded_up_and_replaces_the_last() {
    play(|story| {
        ask(idle(story), ResourceRequest::builder(Resource::new(1025, 1)).count(3));
        assert_eq!(pending_mb(story), 3 * 2048);
        ask(story, ResourceRequest::builder(Resource::new(1, 1)).count(2));
        assert_eq!(pending_mb(story), 2 * 1024);
        ask(story, ResourceRequest::builder(gb(1)).request_id(1));
        assert_eq!(pending_mb(story), 3 * 1024);
        ask(story, ResourceRequest::builder(gb(1)).resource_name("n0").count(9));
        assert_eq!(pending_mb(story), 3 * 1024);
        ask(story, ResourceRequest::builder(gb(1)).count(0));
        assert_eq!(pending_mb(story), 1024);
    });
}

#[test]
fn requests_that_cannot_be_met_are_refused_with_the_cause() {
    assert_snapshot!(play(|story| {
        let one = || ResourceRequest::builder(gb(1));
        ask(idle(story), ResourceRequest::builder(gb(9)));
        ask(story, ResourceRequest::builder(gb(-1)));
        ask(story, ResourceRequest::builder(gb(1).with("gpu", 1)));
        ask(story, one().label("ssd"));
        ask(story, one().resource_name("n0").label("ssd"));
        ask(story, one().execution_type(ExecutionType::Opportunistic));
        story.submit(app("b", "work").master(gb(16)));
        assert_eq!(pending_mb(story), 0);
    }), @r#"
    0s a joins root.work
    1s a is refused: the container is larger than allowed: ask <9 GB, 1 vcore>, limit <8 GB, 4 vcores> (yarn.scheduler.maximum-allocation-mb = 8192)
    1s a is refused: <-1 GB, 1 vcore> is a negative size
    1s a is refused: the resource type "gpu" is not declared
    1s a is refused: the label "ssd" is asked for, and labels are off (yarn.node-labels.enabled = false)
    1s a is refused: only the request for * may name a label
    1s a is refused: opportunistic containers are not supported
    1s b is refused: the container is larger than allowed: ask <16 GB, 1 vcore>, limit <8 GB, 4 vcores> (yarn.scheduler.maximum-allocation-mb = 8192)
    "#);
}

#[test]
fn after_ten_seconds_the_largest_node_caps_requests() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(4)).run(11).submit(app("a", "work").master(gb(6)));
    }), @"11s a is refused: the container is larger than any node: ask <6 GB, 1 vcore>, limit <4 GB, 4 vcores>");
}

#[test]
fn a_container_that_is_lost_before_it_is_fetched_is_asked_for_again() {
    play(|story| {
        ask(idle(story), ResourceRequest::builder(gb(1)));
        offer(story);
        assert_eq!(pending_mb(story), 0);
        let granted = story.core().containers(story.id("a"))[0].container.id;
        story.send("a", Event::ContainerExpired(granted));
        assert_eq!(pending_mb(story), 1024);
    });
}

#[test]
fn auto_correction_counts_what_the_master_has_not_yet_seen() {
    for (correct, expected) in [(false, 3), (true, 2)] {
        play_with(Settings::default().with_auto_correct(correct), |story| {
            ask(idle(story), ResourceRequest::builder(gb(1)).count(3));
            offer(story);
            ask(story, ResourceRequest::builder(gb(1)).count(3));
            assert_eq!(pending_mb(story), expected * 1024);
        });
    }
}

#[test]
fn a_task_that_insists_on_a_node_waits_for_it() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(4)).node(NodeRegistration::new("far", gb(1)).with_rack("/rack1"));
        let insisting = tasks(2, gb(1)).on(&["far", "/rack1"]).only().lasting(3);
        story.submit(app("a", "work").unmanaged().with(insisting)).run(12);
    }), @"
    0s a joins root.work
    0s a starts 1 x 1G on far
    0s a waits: locality
    4s a completes 1 x 1G on far
    4s a starts 1 x 1G on far
    8s a completes 1 x 1G on far
    9s a finishes
    ");
}

#[test]
fn blacklisted_nodes_are_passed_over() {
    assert_snapshot!(play(|story| {
        story.nodes(2, gb(2)).submit(app("a", "work").unmanaged()).run(1);
        crate::why(story.blacklist("a", &["n0"]).ask("a", tasks(3, gb(1))).run(4), "a");
    }), @"
    0s   a joins root.work
    1s   a blacklists n0
    1-2s a starts 2 x 1G on n1
    2s   a waits: locality
    5s   a is told: the nodes with room are not the ones wanted: ask <1 GB, 1 vcore>, free <2 GB, 2 vcores>
    ");
}
