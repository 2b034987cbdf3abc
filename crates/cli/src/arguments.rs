//! The command line, as clap reads it. These doc comments are the `--help` text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};
use niddy_config::Sources;
use niddy_records::Millis;

const EXIT_STATUS: &str = "Exit status: 0 done (warnings included), 1 the input is invalid, 2 wrong \
                           usage.\nRUST_LOG=debug logs to standard error; NO_COLOR turns colour off.";

/// A YARN ResourceManager's scheduler: check a queue configuration, and replay a workload under it
#[derive(Debug, Parser)]
#[command(name = "niddy", version, after_help = EXIT_STATUS, max_term_width = 100)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Replay a workload in simulated time; with no arguments, a built-in example
    #[command(after_help = "Example:\n  \
        niddy simulate /etc/hadoop/conf --workload jobs.json --nodes 100x64g:16")]
    Simulate(Simulate),
    /// Report what is wrong with a configuration, and what each queue would get
    #[command(after_help = "Example:\n  niddy check /etc/hadoop/conf --nodes 100x64g:16")]
    Check(Check),
    /// Be a cluster's ResourceManager; with --demo, a simulated cluster's
    #[command(after_help = "Examples:\n  niddy serve --demo\n  \
        niddy serve /etc/hadoop/conf --state-dir /var/lib/niddy")]
    Serve(crate::serve::Arguments),
    /// Write the shell completions and manual pages into a folder
    #[command(hide = true)]
    Generate { folder: PathBuf },
}

#[derive(Debug, Args)]
pub(crate) struct Simulate {
    /// A Hadoop configuration folder, or XML files; a later one overrides an earlier one
    #[arg(requires = "workload", value_hint = ValueHint::AnyPath)]
    pub(crate) config: Vec<PathBuf>,
    /// The jobs to replay: an SLS JSON trace, which may be gzipped
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) workload: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) common: Common,
    /// Stop after this much simulated time, such as 90s, 10m, 2h or 3d
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub(crate) until: Option<Millis>,
    /// Write every scheduling decision to this file, one JSON object a line
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) events: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct Check {
    /// A Hadoop configuration folder, or XML files; a later one overrides an earlier one
    #[arg(required = true, value_hint = ValueHint::AnyPath)]
    pub(crate) config: Vec<PathBuf>,
    /// Also report what would keep `niddy serve` from taking over this cluster, or be lost by it
    #[arg(long)]
    pub(crate) serve: bool,
    #[command(flatten)]
    pub(crate) common: Common,
}

/// The flags that every command takes.
#[derive(Debug, Args)]
pub(crate) struct Common {
    /// The cluster: `COUNTxMEMORY:VCORES[,TYPE=N][@LABEL]`, such as 100x64g:16, or an SLS topology
    /// file; repeats
    #[arg(long, value_hint = ValueHint::FilePath)]
    pub(crate) nodes: Vec<String>,
    /// Override a setting, such as yarn.scheduler.maximum-allocation-mb=16384 or, in Fair's
    /// allocation file, root.etl.weight=2; repeats
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub(crate) set: Vec<(String, String)>,
    /// Print the result as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

impl Common {
    /// Adds the CONFIG arguments and every `--set` to `base`.
    pub(crate) fn sources(&self, base: Sources, config: &[PathBuf]) -> Sources {
        let sources = config.iter().fold(base, Sources::with_path);
        self.set.iter().fold(sources, |sources, (key, value)| sources.with_override(key, value))
    }
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

fn time(text: &str) -> Result<Millis, &'static str> {
    let duration = humantime::parse_duration(text)
        .map_err(|_| "expected a number with a unit, such as 90s, 10m, 2h or 3d")?;
    Millis::try_from(duration.as_millis()).map_err(|_| "that is too long")
}
