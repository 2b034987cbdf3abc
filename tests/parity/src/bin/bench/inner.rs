//! The scheduler's inner loop: both sides get the same events, with all else outside the clock.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use niddy_parity::{Cost, Hadoop, Load, Policy, Tape, Work};

use crate::process::{median, output, sibling};
use crate::{Bench, megabytes, name_of, print_mean};

pub(crate) fn run(bench: &Bench, loads: &[Load]) -> Result<()> {
    let policies = &bench.policies;
    let mut ratios = Vec::new();
    for (&load, &policy) in loads.iter().flat_map(|load| policies.iter().map(move |p| (load, p))) {
        let scenario = load.scenario(policy);
        let (answer, tape) = niddy_parity::tape(&scenario)?;
        if let Some((step, cause)) = answer.stop() {
            bail!("{load:?} under {policy:?} stopped at step {step}: {cause}");
        }
        let (work, median) = time(&tape, bench.runs);
        let ours = Cost { time: median, heap: weigh(load, policy)? };
        println!("{load:?}, {policy:?}: {}", describe(work));
        println!("  niddy   {}", figures(ours, work));
        ensure!(work.grants + work.marks > 0, "the load decides nothing");
        let must_churn = !matches!(load, Load::Blocked | Load::Preempting);
        ensure!(!must_churn || work.granting * 5 >= work.heartbeats, "too few heartbeats grant");
        if !bench.alone {
            let (theirs, hadoop) = Hadoop::new()?.with_long_runs().play(&scenario)?;
            if let Some(difference) = theirs.difference(&answer) {
                bail!("the sides differ at step {}: {:?}", difference.step, difference.disputed());
            }
            ensure!(theirs.stop().is_none(), "Hadoop stopped: {:?}", theirs.stop());
            println!("  Hadoop  {}", figures(hadoop, work));
            let ratio = hadoop.time.as_secs_f64() / ours.time.as_secs_f64();
            let memory = hadoop.heap as f64 / ours.heap as f64;
            println!("  same decisions; {ratio:.0} times as fast, in 1/{memory:.1} of the memory");
            ratios.push(ratio);
        }
    }
    print_mean("the inner loop", &ratios);
    Ok(())
}

/// The median time.
fn time(tape: &Tape, runs: u16) -> (Work, Duration) {
    let (mut work, mut times) = (Work::default(), Vec::new());
    for _ in 0..runs {
        let mut core = tape.set_up();
        let start = Instant::now();
        work = tape.finish(&mut core);
        times.push(start.elapsed());
    }
    (work, median(times))
}

/// The most heap that the core ever holds. Counting takes another allocator, and so another program.
fn weigh(load: Load, policy: Policy) -> Result<usize> {
    let said = output(Command::new(sibling("weigh")?).args([name_of(load), name_of(policy)]))?;
    Ok(said.trim().parse()?)
}

fn describe(work: Work) -> String {
    let Work { heartbeats, granting, grants, marks } = work;
    match marks {
        0 => format!("{grants} grants, in {granting} of {heartbeats} heartbeats"),
        _ => format!("{marks} containers marked"),
    }
}

/// Microseconds for each grant or mark.
fn each(cost: Cost, work: Work) -> f64 {
    cost.time.as_secs_f64() * 1e6 / (work.grants + work.marks) as f64
}

fn figures(cost: Cost, work: Work) -> String {
    let (millis, megabytes) = (cost.time.as_secs_f64() * 1e3, megabytes(cost.heap));
    format!("{millis:10.2} ms {:10.2} µs each {megabytes:8.1} MB", each(cost, work))
}
