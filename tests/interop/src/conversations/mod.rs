//! Seeded conversations of nodes, masters, clients and administrators, over real RPC and REST. Our
//! server must give the answers that Hadoop's gives, or that it gave when they were recorded.

mod clients;
mod groups;
mod idle;
mod known;
mod masters;
mod nodes;
mod player;
mod rest;
mod script;
mod servers;
mod survey;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use self::known::{Comparison, Known};
use self::player::play;
use crate::Suite;
use crate::cluster::rest;
use crate::process::until;

/// Our server's part is mostly waiting for its lists to be renewed.
const CONVERSATIONS_AT_ONCE: usize = 6;

/// Each seed's answers.
type Transcripts = BTreeMap<u64, Vec<String>>;

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let folder = match (&suite.answers, &suite.seeds) {
        (Some(folder), _) => folder.clone(),
        (None, Some(_)) => suite.folder.clone(),
        (None, None) => PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("answers"),
    };
    let file = folder.join(format!("{}.txt", crate::name(suite.policy)));
    if let Some(seeds) = suite.seeds.clone() {
        record(suite, seeds.collect(), &file).context("Hadoop")?;
    }
    suite.check("a group's name may have a space", || {
        groups::a_name_with_a_space_is_one_group(suite)
    })?;
    let mut answers = read(&file)?;
    answers.retain(|seed, _| suite.seeds.as_ref().is_none_or(|it| it.contains(seed)));
    let lines: usize = answers.values().map(Vec::len).sum();
    suite.check(&format!("{} conversations, with {lines} answers", answers.len()), || {
        let comparisons = compare(suite, &answers)?;
        known::print_counts(suite, &comparisons);
        let differing = comparisons.iter().filter(|it| it.unexplained.is_some()).count();
        ensure!(differing == 0, "{differing} differ");
        Ok(())
    })
}

/// Adds Hadoop's answers to `file`, for those of the seeds that it lacks.
fn record(suite: &Suite, mut seeds: Vec<u64>, file: &Path) -> Result<()> {
    let opened = File::options().append(true).create(true).open(file);
    let (mut output, known) = (opened.with_context(|| file.display().to_string())?, read(file)?);
    seeds.retain(|seed| !known.contains_key(seed));
    if seeds.is_empty() {
        return Ok(());
    }
    let (_cluster, server) = servers::start_hadoop(suite)?;
    // Its ports open before it is active.
    until("Hadoop to be active", || Ok(rest("info")?["clusterInfo"]["haState"] == "ACTIVE"))?;
    for seed in seeds {
        let lines = play(&server, seed)?.join("\n");
        output.write_all(format!("seed {seed}\n{lines}\n\n").as_bytes())?;
    }
    Ok(())
}

fn read(file: &Path) -> Result<Transcripts> {
    let transcript = |text: &str| {
        let mut lines = text.lines().map(str::to_owned);
        Some((lines.next()?.strip_prefix("seed ")?.parse().ok()?, lines.collect()))
    };
    let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
    let transcripts = text.split_terminator("\n\n").map(transcript);
    transcripts.collect::<Option<_>>().context("a transcript has no seed")
}

/// Has each conversation with our server, and prints those that differ.
fn compare(suite: &Suite, answers: &Transcripts) -> Result<Vec<Comparison>> {
    let (waiting, known) = (Mutex::new(answers.iter()), Known::new(suite.policy)?);
    let work = || -> Result<Vec<Comparison>> {
        let mut comparisons = Vec::new();
        while let Some((&seed, theirs)) = waiting.lock().ok().and_then(|mut it| it.next()) {
            let name = format!("niddy-{seed}");
            let ours = {
                let (_process, server) = servers::start_ours(suite, &name)?;
                play(&server, seed).context("niddy")?
            };
            let comparison = known.compare(theirs, &ours);
            match &comparison.unexplained {
                Some(lines) => println!("{suite}: seed {seed} differs:\n{lines}"),
                None => fs::remove_dir_all(suite.folder.join(name))?,
            }
            comparisons.push(comparison);
        }
        Ok(comparisons)
    };
    std::thread::scope(|threads| {
        let workers = [(); CONVERSATIONS_AT_ONCE].map(|()| threads.spawn(work));
        let parts = workers.into_iter().map(|it| it.join().expect("it does not panic"));
        Ok(parts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}
