//! Guarantees and user limits, with the Capacity Scheduler alone. Production is guaranteed 60% of
//! the cluster. Research has the rest, may borrow up to 80%, and splits that between its users.
//!
//! `cargo run -p niddy-rm-core --no-default-features --features capacity --example guarantees`

use niddy_rm_core::capacity::{Capacity, CapacityConfig, CapacityQueue};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, Job, Scheduler};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let production = CapacityQueue::new("production").with_capacity(Capacity::Percent(60.0));
    let research = CapacityQueue::new("research")
        .with_capacity(Capacity::Percent(40.0))
        .with_maximum(Capacity::Percent(80.0))
        // Each user with waiting work is due an equal part, down to a quarter of the queue.
        .with_user_minimum_percent(25.0);
    let queues = CapacityConfig::new().with_queue(production).with_queue(research);
    let mut scheduler = Scheduler::new(Config::general_purpose_without_preemption(queues))?;
    for node in ["a", "b"] {
        scheduler.add_node(node, Resource::new(10 * 1024, 10))?;
    }

    let work = |queue| Job::new(queue, Resource::new(1024, 1)).with_tasks(20);
    scheduler.submit(0, "sweep", work("research").with_user("ann"))?;
    scheduler.submit(0, "survey", work("research").with_user("bo"))?;
    show("Research alone", &mut scheduler, 0);

    scheduler.submit(1000, "billing", work("production"))?;
    show("Production arrives", &mut scheduler, 1000);

    // Nothing is taken by force here, but whatever ends goes to the queue that is owed the most.
    let ended: Vec<_> = scheduler.running().filter(|task| task.index < 4).cloned().collect();
    for task in ended.iter().filter(|task| task.job != "billing") {
        scheduler.finish(task);
    }
    show("Eight research tasks end", &mut scheduler, 2000);
    Ok(())
}

fn show(title: &str, scheduler: &mut Scheduler<&str>, now: u64) {
    println!("{title}, and {} tasks start:", scheduler.schedule(now).len());
    for job in ["sweep", "survey", "billing"] {
        if let Some(wait) = scheduler.wait(&job) {
            let running = scheduler.running().filter(|task| task.job == job).count();
            println!("  {job} runs {running}; {wait}");
        }
    }
}
