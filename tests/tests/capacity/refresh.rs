//! Changing the queues while applications run.

use niddy_rm_core::capacity::{Capacity, CapacityQueue, ManagedCreation};
use niddy_rm_core::records::QueueState;
use niddy_rm_core::{Config, Rules};
use niddy_tests::{Story, app, gb, tasks};

use crate::{elastic, on, queue, queues, wanting};

fn states(story: &Story) -> Vec<QueueState> {
    story.core().queues_on("").iter().skip(1).map(|queue| queue.state).collect()
}

#[test]
fn a_new_queue_takes_its_share_at_once() {
    let mut story = on(1, 8, queues([queue("a", 100.0)]));
    story.submit(app("early", "b")).reconfigure(queues([queue("a", 75.0), queue("b", 25.0)]));
    insta::assert_snapshot!(story.submit(wanting("late", "b", 1)).run(3).show_queues(), @r#"
    0s early  is refused: there is no queue "b"
    0s config is reloaded
    0s late   joins root.b
    0s late   starts 1 x 1G on n0
    3s a      uses 0G: guarantee 6G, maximum 8G
    3s b      uses 1G: guarantee 2G, maximum 8G
    "#);
}

#[test]
fn a_stopped_queue_drains_and_can_then_be_deleted() {
    let team = || queue("team", 50.0).with_queue(queue("a", 100.0));
    let stopped = || queues([team().with_running(false), queue("b", 50.0)]);
    let deleted = || queues([queue("b", 100.0)]);
    let mut story = on(1, 8, queues([team(), queue("b", 50.0)]));
    story.submit(app("old", "a")).run(2).reconfigure(deleted()).reconfigure(stopped());
    assert_eq!(states(&story), [QueueState::Draining, QueueState::Draining, QueueState::Running]);
    story.submit(app("new", "a")).reconfigure(deleted()).finish("old").run(3);
    assert_eq!(states(&story), [QueueState::Stopped, QueueState::Stopped, QueueState::Running]);
    insta::assert_snapshot!(story.reconfigure(deleted()).show_queues(), @r#"
    0s old    joins root.team.a
    0s old    starts its master on n0
    2s config is refused: yarn.scheduler.capacity.root.team.state is "RUNNING": root.team must be stopped and empty before it can be deleted
    2s config is reloaded
    2s new    is refused: in root.team.a, the queue is stopped (yarn.scheduler.capacity.root.team.a.state = STOPPED)
    2s config is refused: yarn.scheduler.capacity.root.team.state is "STOPPED": root.team must be stopped and empty before it can be deleted
    2s old    finishes
    5s config is reloaded
    5s b      uses 0G: guarantee 8G, maximum 8G
    "#);
}

#[test]
fn a_queue_stays_stopped_until_it_is_set_running_below_a_running_parent() {
    let config = |parent: CapacityQueue, child: CapacityQueue| queues([parent.with_queue(child)]);
    let (p, a) = (|| queue("p", 100.0), || queue("a", 100.0));
    let mut story = on(1, 8, config(p().with_running(false), a()));
    story.reconfigure(config(p(), a())).submit(app("still", "a"));
    story.reconfigure(config(p(), a().with_running(true)));
    story
        .reconfigure(config(p().with_running(true), a().with_running(true)))
        .submit(app("again", "a"));
    insta::assert_snapshot!(story, @r#"
    0s config is reloaded
    0s still  is refused: in root.p.a, the queue is stopped (yarn.scheduler.capacity.root.p.a.state = STOPPED)
    0s config is refused: yarn.scheduler.capacity.root.p.a.state is "RUNNING": a queue cannot run while its parent is stopped
    0s config is reloaded
    0s again  joins root.p.a
    "#);
}

#[test]
fn a_stopped_leaf_becomes_a_parent_and_back() {
    let leaf = || queue("a", 100.0);
    let parent = |child: CapacityQueue| queues([leaf().with_queue(child)]);
    let mut story = on(1, 8, queues([leaf()]));
    story.reconfigure(parent(queue("x", 100.0))).reconfigure(queues([leaf().with_running(false)]));
    story.reconfigure(parent(queue("x", 100.0))).show_queues().reconfigure(queues([leaf()]));
    story
        .reconfigure(parent(queue("x", 100.0).with_running(false)))
        .reconfigure(queues([leaf()]))
        .show_queues();
    insta::assert_snapshot!(story, @r#"
    0s config is refused: yarn.scheduler.capacity.root.a.state is "RUNNING": root.a must be stopped and empty before it can become a parent
    0s config is reloaded
    0s config is reloaded
    0s a.x    uses 0G: guarantee 8G, maximum 8G
    0s config is refused: yarn.scheduler.capacity.root.a.x.state is "RUNNING": root.a.x must be stopped and empty before it can be deleted
    0s config is reloaded
    0s config is reloaded
    0s a      uses 0G: guarantee 8G, maximum 8G
    "#);
}

#[test]
fn an_invalid_refresh_changes_nothing() {
    let team = || queue("team", 50.0).with_queue(queue("x", 100.0));
    let mut story = on(1, 8, queues([queue("a", 50.0), team()]));
    story.submit(wanting("job", "a", 8)).run(3);
    let before = story.core().queues_on("");
    story.reconfigure(queues([queue("a", 90.0), team()]));
    story.reconfigure(queues([elastic("a", 50.0), team().with_max_container_mb(2048)]));
    story.reconfigure(queues([
        elastic("a", 50.0),
        team().with_managed_creation(ManagedCreation::new(queue("", 1.0))),
    ]));
    assert_eq!(story.run(3).core().queues_on(""), before);
    insta::assert_snapshot!(story, @r#"
    0s job    joins root.a
    0s job    starts 5 x 1G on n0
    0s job    waits: user-limit (root.a.user-limit-factor)
    3s config is refused: yarn.scheduler.capacity.root.team.capacity is "50": the children of root add up to 140, not 100 (a 90, team 50)
    3s config is refused: yarn.scheduler.capacity.root.team.maximum-allocation-mb is "2 GB, 4 vcores": the largest container of root.team.x cannot shrink from 8 GB, 4 vcores without a restart
    3s config is refused: yarn.scheduler.capacity.root.team.auto-create-child-queue.enabled is "true": this cannot change for a parent that exists; it takes a restart
    "#);
}

#[test]
fn a_moved_application_takes_its_containers_reservation_and_asks_along() {
    let mut story = on(
        2,
        8,
        queues([elastic("a", 50.0), elastic("b", 25.0), queue("off", 25.0).with_running(false)]),
    );
    story.submit(app("job", "a").with(tasks(3, gb(5)))).run(5).show_queues();
    story.move_to("job", "off").move_to("job", "nope").move_to("job", "b").show_queues();
    insta::assert_snapshot!(story, @r#"
    0s job joins root.a
    0s job starts its master on n0
    1s job starts 2 x 5G on n0 n1
    1s job reserves 1 x 5G on n0
    1s job waits: no-node-fits
    5s a   uses 16G: guarantee 8G, maximum 16G
    5s b   uses 0G: guarantee 4G, maximum 16G
    5s off uses 0G: guarantee 4G, maximum 16G
    5s job is refused: in root.off, the queue is stopped (yarn.scheduler.capacity.root.off.state = STOPPED)
    5s job is refused: there is no queue "nope"
    5s job moves to root.b
    5s a   uses 0G: guarantee 8G, maximum 16G
    5s b   uses 16G: guarantee 4G, maximum 16G
    5s off uses 0G: guarantee 4G, maximum 16G
    "#);
}

#[test]
fn after_a_restart_a_stopped_queue_drains_and_hadoop_ends_the_applications_of_a_lost_one() {
    let hadoops = |queues| Config::new(queues).with_rules(Rules::Hadoop);
    let mut story = on(1, 8, hadoops(queues([queue("a", 50.0), queue("b", 50.0)])));
    story.submit(app("kept", "a").with(tasks(1, gb(2)))).submit(app("lost", "b")).run(4);
    story.restart_with(hadoops(queues([queue("a", 100.0).with_running(false)]))).show_queues();
    assert_eq!(states(&story), [QueueState::Draining]);
    insta::assert_snapshot!(story, @r#"
    0s kept joins root.a
    0s lost joins root.b
    0s kept starts its master on n0
    0s lost starts its master on n0
    1s kept starts 1 x 2G on n0
    4s core restarts
    4s lost is killed. It could not carry on after a restart: there is no queue "root.b"
    4s a    uses 3G: guarantee 8G, maximum 8G
    "#);
}

#[test]
fn after_a_restart_the_applications_of_a_lost_queue_go_on_in_the_recovery_queue() {
    let shares = [Capacity::Percent(50.0), Capacity::Weight(1.0), gb(4).into()];
    for rules in [Rules::Mended, Rules::Global] {
        for (share, is_mixed) in shares.iter().flat_map(|it| [(it, false), (it, true)]) {
            let config = |names: [&str; 2]| {
                let leaves = names.map(|it| CapacityQueue::new(it).with_capacity(share.clone()));
                Config::new(queues(leaves).with_mixed_capacities(is_mixed)).with_rules(rules)
            };
            // Each leaf with its guarantee and its use, in gigabytes.
            let leaves = |story: &Story| {
                let shown = story.core().queues_on("").into_iter().skip(1).map(|it| {
                    let [due, used] = [it.guaranteed, it.used].map(|it| it.memory_mb() / 1024);
                    format!("{} {due} {used}", it.path)
                });
                Vec::from_iter(shown).join(", ")
            };
            let case = format!("{rules}, {share}, mixed: {is_mixed}");
            let mut story = on(1, 8, config(["a", "b"]));
            story.submit(app("lost", "b").with(tasks(1, gb(2)))).run(4);
            story.restart_with(config(["a", "c"])).run(12).reconfigure(config(["a", "c"]));
            story.submit(app("new", "root.recovery")).run(2);
            assert_eq!(leaves(&story), "root.a 4 0, root.c 4 0, root.recovery 0 3", "{case}");

            story.restart_with(config(["a", "c"])).run(12).move_to("lost", "c");
            story.reconfigure(config(["a", "c"]));
            assert_eq!(leaves(&story), "root.a 4 0, root.c 4 3", "{case}");
        }
    }
}
