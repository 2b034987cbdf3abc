//! The command behind `cargo xtask parity`.

mod comparisons;

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use niddy_parity::{Batch, Generator, Hadoop, Outcomes, Suite};
use niddy_rm_core::Rules;
use niddy_workload::{Nodes, Workload};

use self::comparisons::{FINDINGS, check, play_file, replay, threads};

/// Compares niddy's decisions with Hadoop's. With no command, on generated scenarios.
#[derive(Parser)]
#[command(name = "cargo xtask parity", args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    scenarios: Scenarios,
    /// Show that each feature changed a decision, which takes further runs of our side
    #[arg(long)]
    coverage: bool,
    /// Compare only the scenarios whose answers from Hadoop are in the cache
    #[arg(long)]
    cached: bool,
    /// How many runs of Hadoop to spend on shrinking a difference
    #[arg(long, global = true, value_name = "RUNS", default_value_t = 200)]
    shrink: usize,
}

#[derive(Args)]
struct Scenarios {
    /// The suites to run [default: all]
    #[arg(long, value_delimiter = ',')]
    suite: Vec<Suite>,
    /// One seed, or FIRST..END
    #[arg(long, value_parser = seeds, default_value = "0..100")]
    seeds: Range<u64>,
    /// Give every scenario just these features and what they need, or `none`
    #[arg(long, value_delimiter = ',', value_name = "FEATURES")]
    only: Option<Vec<String>>,
    /// Give no scenario these features
    #[arg(long, value_delimiter = ',', value_name = "FEATURES")]
    without: Vec<String>,
    /// The length of each scenario, in node heartbeats
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    heartbeats: Option<u64>,
    /// Multiply the nodes' sizes, the asks' counts and the tasks that end
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    scale: u32,
}

#[derive(Subcommand)]
enum Command {
    /// Compare the two sides on scenario files
    Play {
        /// The scenarios
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Print Hadoop's whole answer first
        #[arg(long)]
        answer: bool,
    },
    /// Compare the verdict on configurations, and the capacities or shares where they load
    Check {
        /// Configuration folders, or single scheduler files; each is judged alone
        #[arg(required = true)]
        config: Vec<PathBuf>,
        /// The nodes, as `niddy check` takes them
        #[arg(long, default_value = "100x64g:16")]
        nodes: Vec<String>,
    },
    /// Run a simulation, and have Hadoop replay every event of it
    Replay {
        /// A configuration folder, or a scheduler file
        config: PathBuf,
        /// The workload, as `niddy simulate` takes it
        #[arg(long)]
        workload: PathBuf,
        /// The nodes, as `niddy simulate` takes them
        #[arg(long, required = true)]
        nodes: Vec<String>,
        /// Where to stop, such as 10m [default: the end of the run]
        #[arg(long, value_parser = humantime::parse_duration)]
        until: Option<Duration>,
    },
    /// Compare the median wait in Capacity's asynchronous mode, with Hadoop's threads running
    Threads,
    /// Check that kills help and end under the mended rules, on the preemption suites
    Outcomes(Scenarios),
    /// Write generated scenarios to standard output
    Generate(Scenarios),
    /// Only fill the cache with Hadoop's answers
    Ask(Scenarios),
    /// Check that a fresh JVM gives the answers that one reused JVM gave
    Fresh(Scenarios),
    /// Replace the recorded answers that `cargo test` checks
    Record,
}

fn seeds(text: &str) -> Result<Range<u64>> {
    let range = match text.split_once("..") {
        Some((first, end)) => first.parse()?..end.parse()?,
        None => text.parse().map(|seed: u64| seed..seed.saturating_add(1))?,
    };
    anyhow::ensure!(!range.is_empty(), "the range holds no seed");
    Ok(range)
}

impl Scenarios {
    /// Java's optimising compiler pays for itself only after some minutes.
    fn hadoop(&self) -> Result<Hadoop> {
        let size = (self.seeds.end - self.seeds.start).saturating_mul(self.scale.into());
        Ok(if size > 1000 { Hadoop::new()?.with_long_batch() } else { Hadoop::new()? })
    }

    fn generators(&self) -> Result<Vec<Generator>> {
        let suites = if self.suite.is_empty() { &Suite::ALL[..] } else { &self.suite };
        let generator = |suite: &Suite| {
            let generator = Generator::new(*suite)
                .with_scale(self.scale)
                .with_features(self.only.clone(), self.without.clone())?;
            Ok(self.heartbeats.into_iter().fold(generator, Generator::with_heartbeats))
        };
        suites.iter().map(generator).collect()
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse(), &mut io::stdout().lock()) {
        Ok(agreed) => ExitCode::from(u8::from(!agreed)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Returns whether the two sides agreed.
fn run(arguments: Arguments, out: &mut impl Write) -> Result<bool> {
    let Arguments { command, scenarios, coverage, cached, shrink } = arguments;
    let mut agreed = true;
    match command {
        None => {
            let mut hadoop = scenarios.hadoop()?;
            for generator in scenarios.generators()? {
                let batch = Batch {
                    generator,
                    seeds: scenarios.seeds.clone(),
                    shrink_runs: shrink,
                    coverage,
                    cached_only: cached,
                };
                agreed &= batch.run(&mut hadoop, Path::new(FINDINGS), out)?;
            }
        }
        Some(Command::Play { files, answer }) => {
            let mut hadoop = Hadoop::new()?;
            for file in files {
                agreed &= play_file(&mut hadoop, &file, answer, shrink, out)?;
            }
        }
        Some(Command::Check { config, nodes }) => agreed = check(&config, &nodes, out)?,
        Some(Command::Replay { config, workload, nodes, until }) => {
            let until = until.map(|until| until.as_millis().try_into()).transpose()?;
            agreed = replay(
                &config,
                &Workload::read(&workload)?,
                &Nodes::from_arguments(&nodes)?,
                until,
                out,
            )?;
        }
        Some(Command::Threads) => agreed = threads(out)?,
        Some(Command::Outcomes(scenarios)) => agreed = outcomes(&scenarios, out)?,
        Some(Command::Generate(scenarios)) => {
            for generator in scenarios.generators()? {
                scenarios
                    .seeds
                    .clone()
                    .try_for_each(|seed| write!(out, "{}", generator.generate(seed).scenario))?;
            }
        }
        Some(Command::Ask(scenarios)) => {
            let (mut hadoop, generators) = (scenarios.hadoop()?, scenarios.generators()?);
            for seed in scenarios.seeds {
                for generator in &generators {
                    hadoop.answer(&generator.generate(seed).scenario)?;
                }
            }
        }
        Some(Command::Fresh(scenarios)) => agreed = fresh(&scenarios, out)?,
        Some(Command::Record) => {
            let mut hadoop = Hadoop::new()?;
            niddy_parity::record_named(&mut hadoop)?;
            for suite in Suite::ALL {
                let differing = niddy_parity::record(&mut hadoop, suite)?;
                if !differing.is_empty() {
                    agreed = false;
                    writeln!(out, "{}: left out seeds {differing:?}, which differ", suite.name())?;
                }
            }
        }
    }
    Ok(agreed)
}

fn outcomes(scenarios: &Scenarios, out: &mut impl Write) -> Result<bool> {
    let mut is_sound = true;
    for generator in scenarios.generators()?.iter().filter(|it| it.suite().preempts()) {
        let mut all = Outcomes::default();
        for seed in scenarios.seeds.clone() {
            let scenario = generator.generate(seed).scenario;
            all.add(&format!("seed {seed}"), niddy_parity::outcomes(&scenario, Rules::Mended));
        }
        write!(out, "{}:\n{all}", generator.suite().name())?;
        is_sound &= all.faults.is_empty();
    }
    Ok(is_sound)
}

fn fresh(scenarios: &Scenarios, out: &mut impl Write) -> Result<bool> {
    let mut hadoop = Hadoop::new()?;
    let mut reused = Vec::new();
    for generator in scenarios.generators()? {
        for seed in scenarios.seeds.clone() {
            let scenario = generator.generate(seed).scenario;
            reused.push((generator.suite().name(), seed, hadoop.answer(&scenario)?, scenario));
        }
    }
    let mut same = 0;
    for (suite, seed, answer, scenario) in &reused {
        hadoop.stop();
        match answer.difference(&hadoop.play(scenario)?.0) {
            Some(difference) => {
                writeln!(out, "{suite} seed {seed} differs at step {}", difference.step)?
            }
            None => same += 1,
        }
    }
    writeln!(out, "a fresh JVM gave the same answer for {same} of {} scenarios", reused.len())?;
    Ok(same == reused.len())
}
