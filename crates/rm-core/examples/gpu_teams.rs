//! Two teams share sixteen GPUs. One fills them all with single-GPU jobs while the other is away,
//! and preemption gives the other its half when it comes back.
//!
//! `cargo run -p niddy-rm-core --no-default-features --features fair,preemption --example gpu_teams`

use niddy_rm_core::fair::{FairConfig, FairQueue};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, Decision, Job, Scheduler};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let teams =
        FairConfig::new().with_queue(FairQueue::new("vision")).with_queue(FairQueue::new("speech"));
    let mut scheduler = Scheduler::new(Config::general_purpose(teams).with_resource_type("gpu"))?;
    for node in ["gpu-1", "gpu-2"] {
        scheduler.add_node(node, Resource::new(512 * 1024, 64).with("gpu", 8))?;
    }

    let one_gpu = Resource::new(16 * 1024, 4).with("gpu", 1);
    let arrivals = [(0, "vision"), (60, "speech")];
    for second in 0..=180 {
        let now = second * 1000;
        for (_, team) in arrivals.into_iter().filter(|(at, _)| *at == second) {
            for run in 0..16 {
                scheduler.submit(now, format!("{team}-{run}"), Job::new(team, one_gpu.clone()))?;
            }
        }
        for decision in scheduler.schedule(now) {
            if let Decision::Preempt(task, why) = decision {
                println!("{second:3}s stop {}: {why}", task.job);
            }
        }
        if second % 60 == 0 {
            println!("{second:3}s GPUs in use: {:?}", gpus(&scheduler));
        }
    }
    assert_eq!(gpus(&scheduler), [("root.vision".to_owned(), 8), ("root.speech".to_owned(), 8)]);
    Ok(())
}

fn gpus(scheduler: &Scheduler<String>) -> Vec<(String, i64)> {
    let teams = scheduler.queues().into_iter().filter(|queue| queue.leaf);
    teams.map(|queue| (queue.path, queue.used.get("gpu"))).collect()
}

#[test]
fn the_second_team_gets_its_half() {
    main().unwrap();
}
