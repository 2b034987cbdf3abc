use std::time::Duration;

use insta::assert_snapshot;
use niddy_rm_core::records::{NodeState, Resource};
use niddy_rm_core::{Event, NodeHeartbeat, NodeRegistration};
use niddy_tests::{app, gb, size, tasks};

use crate::play;

#[test]
fn an_application_waits_for_the_first_node() {
    assert_snapshot!(play(|story| {
        crate::why(story.submit(app("a", "work")).run(2), "a");
        story.nodes(1, gb(4)).run(1);
    }), @"
    0s a  joins root.work
    0s a  waits: no-live-nodes
    2s a  is told: there is no node to run on: ask <1 GB, 1 vcore>
    2s n0 joins
    2s a  starts its master on n0
    ");
}

#[test]
fn the_tasks_of_a_lost_node_run_again_elsewhere() {
    assert_snapshot!(play(|story| {
        story.nodes(2, gb(4)).submit(app("a", "work").with(tasks(2, gb(1)).lasting(10))).run(5);
        story.lose_node("n1").run(15);
    }), @"
    0s  a  joins root.work
    0s  a  starts its master on n0
    1s  a  starts 2 x 1G on n0 n1
    5s  n1 is lost
    5s  a  drops 1 x 1G on n1
    5s  a  starts 1 x 1G on n0
    12s a  completes 1 x 1G on n0
    16s a  completes 1 x 1G on n0
    17s a  finishes
    ");
}

#[test]
fn a_released_container_holds_its_space_until_the_node_has_stopped_it() {
    play(|story| {
        story.nodes(1, gb(2)).submit(app("a", "work").unmanaged().with(tasks(1, gb(2)))).run(3);
        let used = |story: &niddy_tests::Story| {
            [story.core().queues()[0].used.memory_mb(), story.core().nodes()[0].used.memory_mb()]
        };
        assert_eq!(used(story), [2048, 2048]);
        assert_eq!(used(story.release("a", 1)), [0, 2048]);
        assert_eq!(used(story.run(1)), [0, 0]);
    });
}

#[test]
fn a_node_that_shrinks_loses_its_newest_tasks_after_the_grace_period() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(4)).submit(app("a", "work").with(tasks(3, gb(1)))).run(6);
        let grace = Some(Duration::from_secs(3));
        story.send("n0", Event::NodeResized { node: "n0".into(), size: size(2, 2), grace }).run(4);
        let held = story.core().containers(story.id("a"));
        assert_eq!(Vec::from_iter(held.iter().map(|one| one.container.id.sequence())), [1, 2]);
    }), @"
    0s   a joins root.work
    0s   a starts its master on n0
    1-3s a starts 3 x 1G on n0
    6s   a is warned of 2 x 1G on n0 (overcommit)
    9s   a loses 2 x 1G on n0 (overcommit)
    ");
}

#[test]
fn a_node_that_shrinks_with_no_deadline_keeps_its_tasks() {
    play(|story| {
        story.nodes(1, gb(4)).submit(app("a", "work").with(tasks(3, gb(1)))).run(6);
        story.send("n0", Event::NodeResized { node: "n0".into(), size: size(1, 1), grace: None });
        assert_eq!(story.run(60).core().nodes()[0].containers, 4);
    });
}

#[test]
fn a_decommissioning_node_finishes_its_tasks_and_takes_no_more() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(2));
        story.submit(app("a", "work").unmanaged().with(tasks(3, gb(1)).lasting(5))).run(3);
        story.tell("n0", "drains").send("n0", Event::NodeDecommissioning("n0".into())).run(10);
        let node = &story.core().nodes()[0];
        assert_eq!((node.state, &node.total), (NodeState::Decommissioning, &Resource::ZERO));
        story.tell("n0", "is back").send("n0", Event::NodeRecommissioned("n0".into())).run(10);
    }), @"
    0s   a  joins root.work
    0-1s a  starts 2 x 1G on n0
    1s   a  waits: cluster-full
    3s   n0 drains
    6-7s a  completes 2 x 1G on n0
    7s   a  waits: no-node-fits
    13s  n0 is back
    13s  a  starts 1 x 1G on n0
    19s  a  completes 1 x 1G on n0
    20s  a  finishes
    ");
}

#[test]
fn a_node_that_comes_back_empty_has_lost_its_tasks() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(2)).submit(app("a", "work").unmanaged().with(tasks(1, gb(2)))).run(3);
        story.send("n0", NodeRegistration::new("n0", size(2, 2))).run(2);
    }), @"
    0s a joins root.work
    0s a starts 1 x 2G on n0
    3s a drops 1 x 2G on n0
    3s a starts 1 x 2G on n0
    ");
}

#[test]
fn nodes_that_make_no_sense_are_refused() {
    assert_snapshot!(play(|story| {
        story.send("n0", NodeHeartbeat::new("n0".into()));
        story.send("n1", NodeRegistration::new("n1", Resource::new(-1, 1)));
        story.send("n2", NodeRegistration::new("n2", gb(8).with("fpga", 1)));
        assert!(story.core().nodes().is_empty());
    }), @r#"
    0s n0 is refused: the node n0:0 is not in the cluster
    0s n1 is refused: each amount of <-1 MB, 1 vcore> must be from 0 to 8796093022208
    0s n2 is refused: the resource type "fpga" is not declared
    "#);
}
