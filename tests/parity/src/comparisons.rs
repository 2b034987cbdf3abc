//! The commands that compare the sides on something other than generated scenarios. Each prints
//! what it found, and returns whether they agreed.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use niddy_parity::{Finding, Hadoop, Scenario, explain, play};
use niddy_workload::{Nodes, Workload};

/// Where the scenarios that differ are saved.
pub(crate) const FINDINGS: &str = "target/parity";

pub(crate) fn play_file(
    hadoop: &mut Hadoop,
    file: &Path,
    print_answer: bool,
    shrink: usize,
    out: &mut impl Write,
) -> Result<bool> {
    let read = || Scenario::parse(&std::fs::read_to_string(file)?);
    let scenario = read().with_context(|| format!("cannot read {}", file.display()))?;
    let answer = hadoop.answer(&scenario)?;
    if print_answer {
        write!(out, "{answer}")?;
    }
    let (ours, facts) = (play(&scenario), answer.facts().count());
    if let Some((step, cause)) = answer.stop() {
        writeln!(out, "Hadoop stopped at step {step}: {cause}")?;
    }
    let patches = Vec::from_iter(answer.patches().map(|(name, _)| name.to_owned()));
    let Some(finding) = Finding::new(scenario, answer, &ours) else {
        patches.iter().try_for_each(|name| writeln!(out, "the patch {name} acted"))?;
        writeln!(out, "no difference in {facts} facts")?;
        return Ok(true);
    };
    if shrink == 0 {
        write!(out, "{finding}")?;
    } else {
        let saved = Path::new(FINDINGS).join("shrunk").join(file.file_name().unwrap_or_default());
        explain(hadoop, finding, shrink, &saved, out)?;
    }
    Ok(false)
}

pub(crate) fn check(configs: &[PathBuf], nodes: &[String], out: &mut impl Write) -> Result<bool> {
    let nodes = Nodes::from_arguments(nodes)?;
    let mut hadoop = Hadoop::new()?;
    let (mut agreed, mut loaded) = (0, 0);
    for config in configs {
        let scenario = niddy_parity::check(config, &nodes)?;
        let (answer, ours) = (hadoop.answer(&scenario)?, play(&scenario));
        let verdict = match answer.stop() {
            Some((0, _)) => "both refuse it".to_owned(),
            Some((_, cause)) => format!("it loads, and Hadoop fails as nodes join: {cause}"),
            None => format!("both load it, with {} equal figures", answer.facts().count()),
        };
        loaded += usize::from(answer.stop().is_none());
        let finding = Finding::new(scenario, answer, &ours);
        agreed += usize::from(finding.is_none());
        let outcome =
            finding.map_or(verdict, |finding| format!("differs at {}", finding.summary()));
        writeln!(out, "{}: {outcome}", config.display())?;
    }
    writeln!(out, "{agreed} of {} agree; Hadoop loads {loaded}", configs.len())?;
    Ok(agreed == configs.len())
}

pub(crate) fn replay(
    config: &Path,
    workload: &Workload,
    nodes: &Nodes,
    until: Option<u64>,
    out: &mut impl Write,
) -> Result<bool> {
    let replay = niddy_parity::replay(config, workload, nodes, until)?;
    let answer = Hadoop::new()?.with_long_runs().answer(&replay.scenario)?;
    if let Some((step, cause)) = answer.stop() {
        writeln!(out, "Hadoop stopped at step {step}: {cause}")?;
        return Ok(false);
    }
    let (facts, grants) = (answer.facts().count(), replay.compare_grants(&answer));
    let ours = play(&replay.scenario);
    if let Some(finding) = Finding::new(replay.scenario, answer, &ours) {
        writeln!(out, "the replay differs at {}", finding.summary())?;
        explain(&mut Hadoop::new()?, finding, 0, &Path::new(FINDINGS).join("replay.jsonl"), out)?;
        return Ok(false);
    }
    match &grants {
        Ok(count) => writeln!(
            out,
            "no difference in {facts} facts; the simulation's {count} grants are Hadoop's"
        )?,
        Err(why) => {
            writeln!(out, "the core agrees with Hadoop, but the simulation does not: {why}")?
        }
    }
    Ok(grants.is_ok())
}

/// The medians must be within a fifth of each other.
pub(crate) fn threads(out: &mut impl Write) -> Result<bool> {
    let scenario = niddy_parity::threaded();
    let answers = [("Hadoop", Hadoop::new()?.play(&scenario)?.0), ("niddy", play(&scenario))];
    let mut medians = Vec::new();
    for (side, answer) in answers {
        let waits = niddy_parity::task_waits(&answer);
        anyhow::ensure!(answer.stop().is_none(), "{side} stopped: {:?}", answer.stop());
        let median =
            *waits.get(waits.len() / 2).with_context(|| format!("{side} granted nothing"))?;
        writeln!(out, "{side}: {} grants, with a median wait of {median} ms", waits.len())?;
        medians.push(median);
    }
    Ok(medians[0].abs_diff(medians[1]) * 5 <= medians[0])
}
