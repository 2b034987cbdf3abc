//! The command behind `cargo xtask bench`.

mod growth;
mod inner;
mod process;
mod whole;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use mimalloc::MiMalloc;
use niddy_parity::{Axis, Cluster, Load, Policy, Simulation};

use crate::process::{Usage, measure, sibling};

/// The allocator of the `niddy` command.
#[global_allocator]
static HEAP: MiMalloc = MiMalloc;

/// Times Hadoop's schedulers and ours on the same events, and checks that they decide alike.
///
/// With no load and none of --whole, --growth and --against, it runs every load and then --whole.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Arguments {
    /// Time the scheduler's inner loop on these loads
    loads: Vec<Load>,
    /// Time the whole `niddy simulate` process against Hadoop's loop [default: on both clusters]
    #[arg(long, value_name = "CLUSTER", num_args = 0..)]
    whole: Option<Vec<Cluster>>,
    /// Time `niddy simulate` at one size and at ten times that [default: on every axis]
    #[arg(long, value_name = "AXIS", num_args = 0..)]
    growth: Option<Vec<Axis>>,
    /// Compare the CPU time of this `niddy` and ours, on the arguments after `--`
    #[arg(long, value_name = "FILE", requires = "command")]
    against: Option<PathBuf>,
    /// What both binaries are given, such as `simulate conf --workload jobs.csv --nodes 10x8g:4`
    #[arg(last = true, requires = "against")]
    command: Vec<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Run under this policy alone
    #[arg(long)]
    policy: Option<Policy>,
    /// Time our side alone, with no Java
    #[arg(long)]
    alone: bool,
    /// How often to time our side. The median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The `niddy` to run as a process [default: one that is built now]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Keep each simulation's files in this folder, with its `arguments` for `niddy`
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Arguments { mut loads, mut whole, growth, against, command, mut options } =
        Arguments::parse();
    if loads.is_empty() && whole.is_none() && growth.is_none() && against.is_none() {
        (loads, whole) = (Load::value_variants().to_vec(), Some(Vec::new()));
    }
    let scratch = tempfile::tempdir()?;
    let folder = std::path::absolute(options.keep.take().unwrap_or(scratch.path().into()))?;
    let bench = Bench {
        policies: options.policy.map_or(vec![Policy::Fair, Policy::Capacity], |only| vec![only]),
        alone: options.alone,
        runs: options.runs,
        niddy: options.binary.map_or_else(|| sibling("niddy"), std::path::absolute)?,
        folder,
    };
    inner::run(&bench, &loads)?;
    if let Some(clusters) = whole {
        whole::run(&bench, or_all(&clusters))?;
    }
    if let Some(axes) = growth {
        growth::run(&bench, or_all(&axes))?;
    }
    if let Some(other) = against {
        let other = std::path::absolute(other)?;
        let [ours, theirs] = measure([(&bench.niddy, &command), (&other, &command)], bench.runs)?;
        println!("{ours}  {}\n{theirs}  {}", bench.niddy.display(), other.display());
        println!("{}", Usage::ratios(ours, theirs));
    }
    Ok(())
}

/// What every part of the benchmark goes by.
struct Bench {
    policies: Vec<Policy>,
    alone: bool,
    runs: u16,
    niddy: PathBuf,
    folder: PathBuf,
}

impl Bench {
    /// Writes a simulation's files. Returns their folder, and the arguments for `niddy`.
    fn write(
        &self,
        name: &str,
        policy: Policy,
        simulation: &Simulation,
    ) -> Result<(PathBuf, Vec<String>)> {
        let folder = self.folder.join(format!("{name}-{}", name_of(policy)));
        let arguments = simulation.write(policy, &folder)?;
        fs::write(folder.join("arguments"), arguments.join("\n") + "\n")?;
        Ok((folder, arguments))
    }
}

fn or_all<T: ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() { T::value_variants() } else { chosen }
}

fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

fn megabytes(bytes: usize) -> f64 {
    bytes as f64 / 1048576.0
}

fn print_mean(what: &str, ratios: &[f64]) {
    if ratios.len() > 1 {
        let mean = ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64;
        let lowest = ratios.iter().copied().fold(f64::INFINITY, f64::min);
        println!(
            "{what}: a geometric mean of {:.0} times as fast, and {lowest:.0} at least\n",
            mean.exp()
        );
    }
}
