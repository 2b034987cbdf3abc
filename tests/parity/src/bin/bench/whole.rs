//! The whole `niddy simulate` process, against the time that Hadoop's scheduler alone takes over
//! the same simulation.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use niddy_parity::{Answer, Cluster, Hadoop, Policy};
use serde::Deserialize;

use crate::process::{measure, output};
use crate::{Bench, megabytes, name_of, print_mean};

pub(crate) fn run(bench: &Bench, clusters: &[Cluster]) -> Result<()> {
    let mut ratios = Vec::new();
    for &policy in &bench.policies {
        let mut hadoop = (!bench.alone).then(|| warm_hadoop(bench, policy)).transpose()?;
        for &cluster in clusters {
            let simulation = cluster.simulation();
            let (folder, arguments) = bench.write(&name_of(cluster), policy, &simulation)?;
            let grants = grants(bench, &arguments)?;
            println!("simulate, {cluster:?}, {policy:?}: {} grants", grants.len());
            let [ours] = measure([(&bench.niddy, &arguments)], bench.runs)?;
            println!("  niddy   {ours}");
            let Some(hadoop) = &mut hadoop else { continue };

            let (answer, theirs) = hadoop.play(&simulation.scenario(policy, &folder)?)?;
            compare(&grants, &answer)?;
            let (seconds, heap) = (theirs.time.as_secs_f64(), megabytes(theirs.heap));
            println!("  Hadoop  {seconds:8.3} s {heap:26.1} MB");
            let ratio = theirs.time.div_duration_f64(ours.wall);
            let memory = theirs.heap as f64 / ours.peak as f64;
            println!("  same decisions; {ratio:.0} times as fast, in 1/{memory:.1} of the memory");
            ratios.push(ratio);
        }
    }
    print_mean("the whole process", &ratios);
    Ok(())
}

/// A JVM that has played the small simulation once.
fn warm_hadoop(bench: &Bench, policy: Policy) -> Result<Hadoop> {
    let simulation = Cluster::Small.simulation();
    let (folder, _) = bench.write(&name_of(Cluster::Small), policy, &simulation)?;
    let mut hadoop = Hadoop::new()?.with_long_runs();
    hadoop.play(&simulation.scenario(policy, &folder)?)?;
    Ok(hadoop)
}

/// What is needed of a line of `--events`.
#[derive(Deserialize)]
struct Event {
    at_ms: u64,
    event: String,
    container: String,
    node: String,
}

/// The binary's grants, with their times, as an [`Answer`] begins them.
fn grants(bench: &Bench, arguments: &[String]) -> Result<Vec<(u64, String)>> {
    let events = tempfile::NamedTempFile::new()?;
    output(Command::new(&bench.niddy).args(arguments).arg("--events").arg(events.path()))?;
    let (mut grants, mut counts) = (Vec::new(), HashMap::new());
    for line in fs::read_to_string(events.path())?.lines() {
        let Event { at_ms, event, container, node } = serde_json::from_str(line)?;
        if event == "allocate" {
            let app: u32 = container.split('_').nth(2).context("no container's id")?.parse()?;
            let number = counts.entry(app).and_modify(|count| *count += 1).or_insert(1);
            grants.push((at_ms, format!("grant app{app}.{number} {node} ")));
        }
    }
    Ok(grants)
}

fn compare(ours: &[(u64, String)], hadoop: &Answer) -> Result<()> {
    ensure!(hadoop.stop().is_none(), "Hadoop stopped: {:?}", hadoop.stop());
    let theirs = Vec::from_iter(hadoop.facts().filter(|(.., fact)| fact.starts_with("grant ")));
    for ((at, grant), (_, their_at, their_grant)) in ours.iter().zip(&theirs) {
        let same = at == their_at && their_grant.starts_with(grant);
        ensure!(same, "niddy has {grant}at {at} ms, and Hadoop {their_grant} at {their_at} ms");
    }
    let counts = (ours.len(), theirs.len());
    ensure!(counts.0 == counts.1, "niddy makes {} grants, and Hadoop {}", counts.0, counts.1);
    Ok(())
}
