//! Within the guarantees, kills and holds waste little, and a large cluster gets its dues in time.

use niddy_rm_core::{Config, Scheduler, Task};

use crate::fleet::{Fleet, POLICIES, equal_queues, gpus, size};

#[test]
fn a_small_task_does_not_displace_a_large_one_for_being_a_little_younger() {
    for mut fleet in POLICIES.map(|policy| Fleet::new(policy, 2)) {
        let small = fleet.submit(gpus("a", 1).with_tasks(8));
        fleet.pass(10 * 60_000);
        let (large, claimant) = (fleet.submit(gpus("a", 8)), fleet.submit(gpus("b", 1)));
        assert_eq!(fleet.settle(), 1);
        assert_eq!([small, large, claimant].map(|job| fleet.tasks_of(job)), [7, 1, 1]);
    }
}

#[test]
fn on_few_nodes_a_second_is_held_only_once_the_first_seems_never_to_drain() {
    for policy in POLICIES {
        let queues = equal_queues(policy, &["a", "b", "c"]);
        let config = Config::general_purpose_without_preemption(queues).with_resource_type("gpu");
        let mut fleet = Fleet::with_config(config);
        fleet.add_nodes("gpu", 2, size(512, 64, 8));
        let stream = fleet.submit(gpus("c", 1).with_tasks(10_000));
        let (first, second) = (fleet.submit(gpus("a", 8)), fleet.submit(gpus("b", 8)));
        // One task on the node that is held for the first job never ends.
        let mut lasting = None;
        let mut end_tasks = |fleet: &mut Fleet, count| {
            for _ in 0..count {
                let small = || fleet.scheduler.running().filter(|task| task.job == stream);
                let is_held = |it: &&Task<u32>| fleet.scheduler.held_for(it.node.clone()).is_some();
                lasting = lasting.or(small().find(is_held).map(|task| task.index));
                let Some(task) = small().find(|task| Some(task.index) != lasting).cloned() else {
                    break;
                };
                fleet.scheduler.finish(&task);
                fleet.pass(1000);
            }
        };
        end_tasks(&mut fleet, 200);
        assert_eq!((fleet.tasks_of(stream), fleet.busy_gpus()), (9, 9));
        end_tasks(&mut fleet, 1000);
        assert_eq!([first, second].map(|job| fleet.tasks_of(job)), [0, 1]);
    }
}

#[test]
fn a_due_of_thousands_of_tasks_comes_back_in_time_and_across_a_restart() {
    for policy in POLICIES {
        let config =
            Config::general_purpose(equal_queues(policy, &["a", "b"])).with_resource_type("gpu");
        let mut fleet = Fleet::with_config(config.clone());
        fleet.add_nodes("gpu", 320, size(512, 64, 8));
        fleet.submit(gpus("a", 1).with_tasks(2560));
        let late = fleet.submit(gpus("b", 1).with_tasks(2560));
        // Every victim has been warned by now, and none killed.
        fleet.pass(if policy == POLICIES[0] { 20_000 } else { 5_000 });
        let mut restored = Fleet::with_config(config.clone());
        restored.scheduler = Scheduler::restore(config, fleet.scheduler.save()).unwrap();
        restored.now = fleet.now;
        for fleet in [&mut fleet, &mut restored] {
            fleet.pass(11_000);
            assert_eq!((fleet.kills, fleet.tasks_of(late), fleet.busy_gpus()), (1280, 1280, 2560));
        }
        assert!(fleet.scheduler.running().eq(restored.scheduler.running()));
    }
}
