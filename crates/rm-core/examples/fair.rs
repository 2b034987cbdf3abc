//! Two teams share a machine three to one, with the Fair Scheduler alone.
//!
//! `cargo run -p niddy-rm-core --no-default-features --features fair --example fair`

use niddy_rm_core::fair::{FairConfig, FairQueue};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Decision, Job, Scheduler};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let queues = FairConfig::new()
        .with_queue(FairQueue::new("web").with_weight(3.0))
        .with_queue(FairQueue::new("data"));
    let mut scheduler = Scheduler::new(queues)?;
    scheduler.add_node("worker", Resource::new(4096, 4))?;
    for team in ["web", "data"] {
        scheduler.submit(0, team, Job::new(team, Resource::new(1024, 1)).with_tasks(10))?;
    }
    for decision in scheduler.schedule(0) {
        if let Decision::Start(task) = decision {
            println!("start {} #{} on {}", task.job, task.index, task.node.host());
        }
    }
    Ok(())
}
