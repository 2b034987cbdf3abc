//! Two teams have 75% and 25% of a machine, with the Capacity Scheduler alone.
//!
//! `cargo run -p niddy-rm-core --no-default-features --features capacity --example capacity`

use niddy_rm_core::capacity::{Capacity, CapacityConfig, CapacityQueue};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Decision, Job, Scheduler};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let queues = CapacityConfig::new()
        .with_queue(CapacityQueue::new("web").with_capacity(Capacity::Percent(75.0)))
        .with_queue(CapacityQueue::new("data").with_capacity(Capacity::Percent(25.0)));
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
