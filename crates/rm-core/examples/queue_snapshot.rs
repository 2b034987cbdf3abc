//! A test that guards a queue configuration. Whoever changes `queues` sees in the snapshot's diff
//! what each team would get on a busy day, and so does their reviewer.
//!
//! `cargo test -p niddy-rm-core --no-default-features --features fair --example queue_snapshot`

use std::error::Error;
use std::fmt::Write;

use niddy_rm_core::fair::{FairConfig, FairQueue, ResourceLimit};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, Job, Scheduler};

/// The configuration that production runs.
fn queues() -> FairConfig {
    FairConfig::new()
        .with_queue(FairQueue::new("releases").with_weight(2.0))
        .with_queue(FairQueue::new("tests"))
        .with_queue(FairQueue::new("experiments").with_max_resources(ResourceLimit::fraction(0.1)))
}

/// What each team gets when all of them want everything.
fn busy_day(queues: FairConfig) -> Result<String, Box<dyn Error>> {
    let mut scheduler = Scheduler::new(Config::general_purpose_without_preemption(queues))?;
    for node in 0..10 {
        scheduler.add_node(format!("worker-{node}").as_str(), Resource::new(10 * 1024, 10))?;
    }
    let teams = ["releases", "tests", "experiments"];
    for team in teams {
        scheduler.submit(0, team, Job::new(team, Resource::new(1024, 1)).with_tasks(100))?;
    }
    let _started = scheduler.schedule(0);
    let mut text = String::new();
    for team in teams {
        let tasks = scheduler.running().filter(|task| task.job == team).count();
        let reason = scheduler.wait(&team).map_or("nothing", |wait| wait.reason().code());
        writeln!(text, "{team:11} runs {tasks} tasks, held by {reason}")?;
    }
    Ok(text)
}

fn main() -> Result<(), Box<dyn Error>> {
    print!("{}", busy_day(queues())?);
    Ok(())
}

#[test]
fn teams_get_their_shares_on_a_busy_day() {
    insta::assert_snapshot!(busy_day(queues()).unwrap(), @r"
    releases    runs 60 tasks, held by cluster-full
    tests       runs 30 tasks, held by cluster-full
    experiments runs 10 tasks, held by queue-maximum
    ");
}
