//! What `niddy simulate` costs when one thing is ten times as large.

use std::process::Command;

use anyhow::{Result, ensure};
use niddy_parity::Axis;
use serde::Deserialize;

use crate::process::{measure, output};
use crate::{Bench, name_of};

/// What is needed of `--json`.
#[derive(Deserialize)]
struct Report {
    containers_allocated: u64,
    applications: Vec<Application>,
}

#[derive(Deserialize)]
struct Application {
    id: String,
    state: String,
}

pub(crate) fn run(bench: &Bench, axes: &[Axis]) -> Result<()> {
    for &axis in axes {
        for &policy in &bench.policies {
            let (size, [small, large]) = axis.simulations();
            let (_, small) = bench.write(&format!("{}-x1", name_of(axis)), policy, &small)?;
            let (_, large) = bench.write(&format!("{}-x10", name_of(axis)), policy, &large)?;
            let [few, many] = [containers(bench, &small)?, containers(bench, &large)?];
            let [before, after] =
                measure([(&bench.niddy, &small), (&bench.niddy, &large)], bench.runs)?;
            println!("{}, {policy:?}: {}", name_of(axis), after.ratios(before));
            println!("  {size:>6} {before} {few:>8} containers");
            println!("  {:>6} {after} {many:>8} containers", size * 10);
        }
    }
    Ok(())
}

/// How many the simulation grants. It must finish every job, since one that does not costs less.
fn containers(bench: &Bench, arguments: &[String]) -> Result<u64> {
    let report = output(Command::new(&bench.niddy).args(arguments).arg("--json"))?;
    let report: Report = serde_json::from_str(&report)?;
    for Application { id, state } in report.applications {
        ensure!(state == "finished", "{id} ends as {state} in `niddy {}`", arguments.join(" "));
    }
    Ok(report.containers_allocated)
}
