//! Scenarios that are committed with Hadoop's answers, so that `cargo test` needs no Java.
//!
//! `recorded/SUITE.gz` holds short generated scenarios, whole, so a change to the generators
//! does not disturb them. Each is followed by its answer, and a blank line ends each part.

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

/// Asks Hadoop afresh, and replaces a suite's recordings.
pub fn record(hadoop: &mut Hadoop, suite: Suite) -> Result<()> {
    let generator = Generator::new(suite).with_heartbeats(HEARTBEATS);
    let mut text = String::new();
    for seed in 0..SCENARIOS {
        let scenario = generator.generate(seed).scenario;
        text += &format!("{scenario}\n{}\n", hadoop.answer(&scenario)?);
    }
    write_gzip(&file(suite), &text, Compression::best())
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
