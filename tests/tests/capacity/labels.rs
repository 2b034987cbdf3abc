//! Partitions: exclusive and shared labels.

use niddy_rm_core::capacity::{AppOrder, Capacity, CapacityConfig, CapacityQueue};
use niddy_rm_core::{Config, NodeRegistration, Settings};
use niddy_tests::{Story, app, gb, tasks};

use crate::{elastic, on, queues, wanting};

/// The plain node `n0` of 2 GB, and the node `x0` of 8 GB with the label `x`.
fn labelled(config: CapacityConfig, exclusive: bool) -> Story {
    let settings = Settings::default().with_label("x", exclusive);
    let mut story = on(1, 2, Config::new(config).with_settings(settings));
    story.node(NodeRegistration::new("x0", gb(8)).with_label("x"));
    story
}

fn with_x(queue: CapacityQueue, percent: f32) -> CapacityQueue {
    queue.with_capacity_on("x", Capacity::Percent(percent))
}

#[test]
fn each_label_has_its_own_capacities() {
    let a = with_x(elastic("a", 25.0), 75.0);
    let b = with_x(elastic("b", 75.0), 25.0).with_maximum_on("x", Capacity::Percent(25.0));
    let mut story = labelled(queues([a, b, elastic("c", 0.0).with_max_apps(1)]), true);
    for name in ["b", "c"] {
        story.submit(app(name, name).unmanaged().with(tasks(8, gb(1)).label("x")));
    }
    story
        .submit(wanting("plain", "a", 4))
        .run(5)
        .why("b")
        .why("c")
        .show_headroom("b")
        .show_queues_on("x");
    insta::assert_snapshot!(story, @"
    0s b     joins root.b
    0s c     joins root.c
    0s plain joins root.a
    0s plain starts 2 x 1G on n0
    0s b     starts 2 x 1G on x0
    0s b     waits: queue-maximum (root.b.accessible-node-labels.x.maximum-capacity)
    0s c     waits: queue-maximum (root.c.accessible-node-labels.x.capacity)
    0s plain waits: cluster-full
    5s b     is told: in root.b, the queue has reached its maximum: ask <1 GB>, used <2 GB>, limit <2 GB> (yarn.scheduler.capacity.root.b.accessible-node-labels.x.maximum-capacity = 25)
    5s c     is told: in root.c, the queue has been given no capacity there: ask <1 GB>, used <0 GB>, limit <0 GB> (yarn.scheduler.capacity.root.c.accessible-node-labels.x.capacity = 0)
    5s b     has headroom 0G
    5s a     uses 0G: guarantee 6G, maximum 8G
    5s b     uses 2G: guarantee 2G, maximum 2G
    5s c     uses 0G: guarantee 0G, maximum 0G
    ");
}

#[test]
fn a_queue_has_a_default_label_and_may_be_kept_from_others() {
    let a = with_x(elastic("a", 50.0), 100.0)
        .with_default_label("x")
        .with_max_master_share_on("x", 0.125);
    let mut story = labelled(queues([a, elastic("b", 50.0).with_labels([""; 0])]), true);
    story.submit(app("by-default", "a").with(tasks(2, gb(1)))).submit(app("second", "a"));
    story
        .submit(app("barred", "b").submitted(|it| it.with_label("x")))
        .run(4)
        .why("second")
        .move_to("by-default", "b");
    insta::assert_snapshot!(story, @r#"
    0s by-default joins root.a
    0s second     joins root.a
    0s barred     is refused: in root.b, the queue may not use the label "x" (yarn.scheduler.capacity.root.b.accessible-node-labels = )
    0s by-default starts its master on x0
    0s second     waits: master-limit (root.a.accessible-node-labels.x.maximum-am-resource-percent)
    1s by-default starts 2 x 1G on x0
    4s second     is told: in root.a, masters have used up their share: ask <1 GB>, used <1 GB>, limit <1 GB> (yarn.scheduler.capacity.root.a.accessible-node-labels.x.maximum-am-resource-percent = 0.125)
    4s by-default is refused: in root.b, the label "x" cannot be used (yarn.scheduler.capacity.root.b.accessible-node-labels = )
    "#);
}

#[test]
fn a_shared_label_lends_its_nodes_to_tasks_and_to_masters_only_if_allowed() {
    let mut text = String::new();
    for masters in [false, true] {
        let config =
            queues([with_x(elastic("a", 100.0), 100.0)]).with_masters_on_lent_nodes(masters);
        let mut story = labelled(config, false);
        story.submit(wanting("tasks", "a", 5)).run(5).submit(app("master", "a")).run(4);
        text += &format!("masters may borrow: {masters}\n{story}");
    }
    insta::assert_snapshot!(text, @"
    masters may borrow: false
    0s   tasks  joins root.a
    0-1s tasks  starts 5 x 1G on n0(2) x0(3)
    0s   tasks  waits: cluster-full
    5s   master joins root.a
    5s   master waits: cluster-full
    masters may borrow: true
    0s   tasks  joins root.a
    0-1s tasks  starts 5 x 1G on n0(2) x0(3)
    0s   tasks  waits: cluster-full
    5s   master joins root.a
    5s   master waits: cluster-full
    6s   master starts its master on x0
    ");
}

#[test]
fn a_relabelled_node_takes_its_containers_and_its_master_along() {
    let mut story = labelled(queues([with_x(elastic("a", 100.0), 100.0)]), true);
    story
        .submit(app("job", "a").with(tasks(1, gb(1))))
        .run(4)
        .relabel("n0", "x")
        .show_queues()
        .show_queues_on("x");
    insta::assert_snapshot!(story.finish("job").run(3).show_queues_on("x"), @r#"
    0s job joins root.a
    0s job starts its master on n0
    1s job starts 1 x 1G on n0
    4s n0  is labelled "x"
    4s a   uses 0G: guarantee 0G, maximum 0G
    4s a   uses 2G: guarantee 10G, maximum 10G
    4s job drops 1 x 1G on n0
    4s job finishes
    7s a   uses 0G: guarantee 10G, maximum 10G
    "#);
}

#[test]
fn a_reserved_label_serves_only_the_applications_submitted_with_it() {
    let a = with_x(elastic("a", 100.0), 100.0)
        .with_app_order(AppOrder::FifoByLabel)
        .with_reserved_labels(["x"]);
    let mut story = labelled(queues([a]), true);
    let on_x = |name| app(name, "a").unmanaged().with(tasks(2, gb(1)).label("x"));
    story.submit(on_x("outsider")).submit(on_x("member").submitted(|it| it.with_label("x")));
    insta::assert_snapshot!(story.run(4), @r"
    0s outsider joins root.a
    0s member   joins root.a
    0s member   starts 2 x 1G on x0
    0s outsider waits: no-label-access (root.a.ordering-policy.exclusive-enforced-partitions)
    ");
}
