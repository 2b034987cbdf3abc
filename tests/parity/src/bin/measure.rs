//! Runs a command without its output, and prints its wall and CPU microseconds and its peak resident KB.
//!
//! This is a program of its own since Linux counts a parent's memory in the peak of its child.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let mut command = Command::new(arguments.next().context("name a command")?);
    command.args(arguments).stdout(Stdio::null());
    let start = Instant::now();
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    let wall = start.elapsed().as_micros();
    ensure!(status.success(), "{command:?} ended with {status}");
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu = (usage.user_time() + usage.system_time()).num_microseconds();
    println!("{wall} {cpu} {}", usage.max_rss());
    Ok(())
}
