//! A small build farm on the Fair Scheduler alone. It runs real processes: each task compiles a
//! little library with `rustc`. Pull requests get three cores for each one of the nightly build.
//!
//! `cargo run -p niddy-rm-core --no-default-features --features fair --example build_farm`

use std::error::Error;
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::time::Instant;
use std::{fs, io, thread};

use niddy_rm_core::fair::{FairConfig, FairQueue};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, Decision, Job, Scheduler, Task};

fn main() -> Result<(), Box<dyn Error>> {
    let queues = FairConfig::new()
        .with_queue(FairQueue::new("pull-requests").with_weight(3.0))
        .with_queue(FairQueue::new("nightly"));
    let mut farm = Scheduler::new(Config::general_purpose_without_preemption(queues))?;
    farm.add_node("localhost", Resource::new(2048, 4))?;

    let started = Instant::now();
    let now = || started.elapsed().as_millis() as u64;
    let step = Resource::new(300, 1);
    farm.submit(now(), "nightly", Job::new("nightly", step.clone()).with_tasks(6))?;
    farm.submit(now(), "fix-parser", Job::new("pull-requests", step.clone()).with_tasks(4))?;
    farm.submit(now(), "add-cache", Job::new("pull-requests", step).with_tasks(4))?;

    let (report, reports) = mpsc::channel();
    while !farm.is_idle() {
        for decision in farm.schedule(now()) {
            if let Decision::Start(task) = decision {
                println!("start  {} #{}", task.job, task.index);
                let report = report.clone();
                thread::spawn(move || report.send((compile(&task), task)).is_ok());
            }
        }
        let (outcome, task) = reports.recv()?;
        println!("finish {} #{}: {}", task.job, task.index, outcome?);
        farm.finish(&task);
    }
    Ok(())
}

fn compile(task: &Task<&str>) -> io::Result<ExitStatus> {
    let scratch = tempfile::tempdir()?;
    let source = format!("pub fn step() -> u32 {{ {} }}", task.index);
    fs::write(scratch.path().join("step.rs"), source)?;
    Command::new("rustc").args(["--crate-type=lib", "step.rs"]).current_dir(&scratch).status()
}
