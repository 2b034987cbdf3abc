//! Scenarios that are committed with Hadoop's answers, so that `cargo test` needs no Java.
//!
//! `recorded/SUITE.gz` holds short generated scenarios, whole, so a change to the generators
//! does not disturb them. Each is followed by its answer, and a blank line ends each part.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;

use crate::hadoop::{read_gzip, write_gzip};
use crate::{Answer, Generator, Hadoop, Scenario, Suite};

const SCENARIOS: u64 = 24;
const HEARTBEATS: u64 = 300;

/// A scenario and what Hadoop answered.
pub struct Recording {
    /// The scenario.
    pub scenario: Scenario,
    /// Hadoop's answer.
    pub hadoop: Answer,
}

fn file(suite: Suite) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("recorded").join(format!("{}.gz", suite.name()))
}

/// Replaces a suite's recordings. They guard what has been achieved, so a seed on which the sides
/// differ is left out, and returned.
pub fn record(hadoop: &mut Hadoop, suite: Suite) -> Result<Vec<u64>> {
    let generator = Generator::new(suite).with_heartbeats(HEARTBEATS);
    let mut text = String::new();
    let mut differing = Vec::new();
    for seed in 0..SCENARIOS {
        let scenario = generator.generate(seed).scenario;
        let answer = hadoop.answer(&scenario)?;
        match answer.difference(&crate::play(&scenario)) {
            Some(_) => differing.push(seed),
            None => text += &format!("{scenario}\n{answer}\n"),
        }
    }
    write_gzip(&file(suite), &text, Compression::best())?;
    Ok(differing)
}

/// A suite's committed recordings.
pub fn recordings(suite: Suite) -> Result<Vec<Recording>> {
    let file = file(suite);
    let text = read_gzip(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let parts: Vec<_> = text.split_terminator("\n\n").collect();
    let recording = |pair: &[&str]| {
        Ok(Recording { scenario: Scenario::parse(pair[0])?, hadoop: Answer::parse(pair[1])? })
    };
    parts.chunks_exact(2).map(recording).collect()
}

/// The scenarios in one of this crate's folders, by name.
fn named_scenarios(folder: &str) -> Result<BTreeMap<String, Scenario>> {
    let mut scenarios = BTreeMap::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))? {
        let file = entry?.path();
        if let Some(name) = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".jsonl"))
        {
            scenarios.insert(name.to_owned(), Scenario::parse(&fs::read_to_string(&file)?)?);
        }
    }
    Ok(scenarios)
}

/// Each folder of named scenarios, with the extension of an answer and whether it is patched
/// Hadoop's.
const NAMED: [(&str, &str, bool); 3] = [
    ("differences", "answer", false),
    ("differences", "patched", true),
    ("mended", "answer", true),
];

fn answer_file(folder: &str, name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(name).with_extension(extension)
}

/// Replaces Hadoop's answers to the scenarios in `differences/` and `mended/`.
pub fn record_named(hadoop: &mut Hadoop) -> Result<()> {
    for (folder, extension, patched) in NAMED {
        for (name, mut scenario) in named_scenarios(folder)? {
            scenario.setup.patched = patched;
            fs::write(
                answer_file(folder, &name, extension),
                hadoop.answer(&scenario)?.to_string(),
            )?;
        }
    }
    Ok(())
}

fn named_recordings(folder: &str, extension: &str) -> Result<BTreeMap<String, Recording>> {
    let recording = |(name, scenario): (String, Scenario)| {
        let hadoop = Answer::parse(&fs::read_to_string(answer_file(folder, &name, extension))?)?;
        Ok((name, Recording { scenario, hadoop }))
    };
    named_scenarios(folder)?.into_iter().map(recording).collect()
}

/// The smallest scenario of each deliberate difference, with released Hadoop's answer, by name.
pub fn differences() -> Result<BTreeMap<String, Recording>> {
    named_recordings("differences", "answer")
}

/// The same scenarios, with patched Hadoop's answers.
pub fn patched_differences() -> Result<BTreeMap<String, Recording>> {
    named_recordings("differences", "patched")
}

/// Rare cases that the suites' recordings miss, with Hadoop's committed answers, by name.
pub fn mended() -> Result<BTreeMap<String, Recording>> {
    named_recordings("mended", "answer")
}
