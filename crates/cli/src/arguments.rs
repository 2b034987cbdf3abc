//! The command line, as clap reads it. These doc comments are the `--help` text.

use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};
use niddy_config::{Release, Sources};
use niddy_records::{Millis, Resource};
use niddy_simulator::Options;
use niddy_workload::{Encoding, container_size};

const WORKLOAD: &str = "Workload";

const EXIT_STATUS: &str = "Exit status: 0 done (warnings included), 1 the input is invalid, 2 wrong \
    usage, 3 compare --fail-above found a regression or tune did not meet its goals.\n\
    RUST_LOG=debug logs to standard error; NO_COLOR turns colour off.";

/// A YARN ResourceManager, and tools that show what a queue configuration will do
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
    /// Say why an application waits, and find the smallest change that helps
    #[command(after_help = "Examples:\n  niddy explain --server http://resourcemanager:8088\n  \
        niddy explain application_1700000000000_0042 /etc/hadoop/conf --server resourcemanager:8088\n  \
        niddy explain nightly /etc/hadoop/conf --workload jobs.json --nodes 100x64g:16")]
    Explain(Explain),
    /// Replay a workload under two configurations, and show who gains and who loses
    #[command(after_help = "Example:\n  niddy compare --before /etc/hadoop/conf --after new-conf \
        --workload apps.json --nodes nodes.json --html comparison.html")]
    Compare(Compare),
    /// Find the fewest and smallest changes that meet some goals, and show who pays
    #[command(
        after_help = "Example:\n  niddy tune /etc/hadoop/conf --workload apps.json --nodes nodes.json \
        --goal 'root.adhoc.wait_p95<30s' --patch tuned.diff"
    )]
    Tune(crate::tune::Arguments),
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
    /// A Hadoop configuration folder, or files; - is standard input; a later one overrides an earlier one
    #[arg(requires = "workload", value_hint = ValueHint::AnyPath)]
    pub(crate) config: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
    #[command(flatten)]
    pub(crate) common: Common,
    #[command(flatten)]
    pub(crate) span: Span,
    /// Write every scheduling decision to this file, one JSON object a line
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) events: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct Explain {
    /// The application's id, then a configuration folder or XML files. Without an id, every
    /// application that waits is listed
    #[arg(value_name = "[APP] CONFIG", value_hint = ValueHint::AnyPath)]
    pub(crate) names: Vec<PathBuf>,
    /// Ask the ResourceManager at this address, Hadoop's or niddy's
    #[arg(long, value_name = "URL", conflicts_with_all = ["snapshot", "Jobs", "nodes", "at"])]
    pub(crate) server: Option<String>,
    /// Read a ResourceManager's saved apps.json, nodes.json and scheduler.json from this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with_all = ["Jobs", "nodes", "at"])]
    pub(crate) snapshot: Option<PathBuf>,
    /// The moment of the replay to ask about, such as 90s, 10m, 2h or 3d [default: its end]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub(crate) at: Option<Millis>,
    #[command(flatten)]
    pub(crate) common: Common,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
}

#[derive(Debug, Args)]
#[command(mut_arg("workload", |it| it.required(true)))]
pub(crate) struct Compare {
    /// The configuration as it is: a folder or an XML file; repeats
    #[arg(long, required = true, value_name = "CONFIG", value_hint = ValueHint::AnyPath)]
    pub(crate) before: Vec<PathBuf>,
    /// The configuration as it would be; repeats [default: the same as --before]
    #[arg(long, value_name = "CONFIG", value_hint = ValueHint::AnyPath)]
    pub(crate) after: Vec<PathBuf>,
    /// Override a setting afterwards only; repeats
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub(crate) set_after: Vec<(String, String)>,
    /// Afterwards, send the jobs of one queue to another; repeats
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    pub(crate) map_queue: Vec<(String, String)>,
    /// The cluster afterwards, in the form of --nodes; repeats
    #[arg(long, value_name = "NODES", value_hint = ValueHint::FilePath)]
    pub(crate) after_nodes: Vec<String>,
    /// Afterwards, do without so many nodes. With --fail-above, find how many of them can go
    #[arg(long, value_name = "N[@LABEL]", value_parser = labelled_count)]
    pub(crate) drop_nodes: Option<(usize, Option<String>)>,
    /// Exit with 3 if a queue's 95th-percentile wait or run time rises by more than this, or a job
    /// is newly rejected or unfinished
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub(crate) fail_above: Option<Millis>,
    #[command(flatten)]
    pub(crate) common: Common,
    #[command(flatten)]
    pub(crate) span: Span,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
}

/// What to replay.
#[derive(Debug, Args)]
pub(crate) struct Jobs {
    /// The jobs: a saved apps reply, an application summary log, a Spark event log, an SLS or
    /// DynoYARN trace, or a CSV file, plain or gzipped; - is standard input; repeats
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = WORKLOAD)]
    pub(crate) workload: Vec<PathBuf>,
    /// Give each queue this many times its jobs, such as 1.5
    #[arg(long, value_name = "FACTOR", value_parser = factor, help_heading = WORKLOAD)]
    pub(crate) scale: Option<f64>,
    /// Let the placement rules choose each job's queue, rather than the workload
    #[arg(long, help_heading = WORKLOAD)]
    pub(crate) place_by_rules: bool,
    /// Users' groups, as `hdfs groups` prints them
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = WORKLOAD)]
    pub(crate) groups: Option<PathBuf>,
    /// The size of a recorded job's master, such as 2g:1, in place of a guess
    #[arg(long, value_name = "SIZE", value_parser = container_size, help_heading = WORKLOAD)]
    pub(crate) master_size: Option<Resource>,
    /// The size of its other containers, such as 8g:4, in place of a guess
    #[arg(long, value_name = "SIZE", value_parser = container_size, help_heading = WORKLOAD)]
    pub(crate) container_size: Option<Resource>,
}

/// What part of a replay counts, and where its page goes.
#[derive(Debug, Args)]
pub(crate) struct Span {
    /// Stop after this much simulated time, such as 90s, 10m, 2h or 3d
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub(crate) until: Option<Millis>,
    /// Leave this much of the start, when the cluster is still filling, out of the figures
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub(crate) warm_up: Option<Millis>,
    /// Write the result as a page with charts, too
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) html: Option<PathBuf>,
}

impl Span {
    pub(crate) fn options(&self) -> Options {
        let (until_ms, warm_up_ms) = (self.until, self.warm_up.unwrap_or(0));
        Options { until_ms, warm_up_ms, timeline: self.html.is_some(), ..Options::default() }
    }
}

#[derive(Debug, Args)]
pub(crate) struct Check {
    /// A Hadoop configuration folder, or files; - is standard input; a later one overrides an earlier one
    #[arg(required = true, value_hint = ValueHint::AnyPath)]
    pub(crate) config: Vec<PathBuf>,
    /// Also say whether a cluster that runs this configuration would accept the refresh; repeats
    #[arg(long, value_name = "CONFIG", value_hint = ValueHint::AnyPath)]
    pub(crate) from: Vec<PathBuf>,
    /// Also report what would keep `niddy serve` from taking over this cluster, or be lost by it
    #[arg(long)]
    pub(crate) serve: bool,
    /// Also read the state in ZooKeeper, without writing, and say whether each running job could be taken over
    #[arg(long, requires = "serve")]
    pub(crate) zookeeper: bool,
    #[command(flatten)]
    pub(crate) common: Common,
}

/// The flags that every command takes.
#[derive(Debug, Args)]
pub(crate) struct Common {
    /// The cluster: `COUNTxMEMORY:VCORES[,TYPE=N][+NAME=VALUE][@LABEL]`, such as 100x64g:16,
    /// a saved nodes reply or an SLS topology file; repeats
    #[arg(long, value_hint = ValueHint::FilePath)]
    pub(crate) nodes: Vec<String>,
    /// Override a setting, such as yarn.scheduler.maximum-allocation-mb=16384 or, in Fair's
    /// allocation file, root.etl.weight=2; repeats
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub(crate) set: Vec<(String, String)>,
    /// The cluster's release, whose defaults apply: a version such as 3.3.6, or a saved info reply
    /// [default: that of a running cluster, or else 3.5]
    #[arg(long, value_name = "VERSION", value_parser = release)]
    pub(crate) hadoop: Option<Release>,
    /// The encoding of files of jobs and nodes that are not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    pub(crate) encoding: Option<Encoding>,
    /// Print the result as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

impl Common {
    pub(crate) fn encoding(&self) -> Encoding {
        self.encoding.unwrap_or_default()
    }

    /// Adds the CONFIG arguments and `--hadoop` to `base`.
    pub(crate) fn files(&self, base: Sources, config: &[PathBuf]) -> Sources {
        self.hadoop
            .into_iter()
            .fold(config.iter().fold(base, crate::pipes::with_config), Sources::with_release)
    }

    /// Adds every `--set` too.
    pub(crate) fn sources(&self, base: Sources, config: &[PathBuf]) -> Sources {
        let sources = self.files(base, config);
        self.set.iter().fold(sources, |sources, (key, value)| sources.with_override(key, value))
    }
}

/// Ends the program for wrong usage that shows only once the inputs have been read.
pub(crate) fn lacks(subcommand: &str, message: &str) -> ! {
    let mut command = Arguments::command();
    command.build();
    let mut command = command.find_subcommand(subcommand).cloned().unwrap_or(command);
    command.error(ErrorKind::MissingRequiredArgument, message).exit()
}

fn release(text: &str) -> Result<Release, String> {
    let file = Path::new(text);
    let saved = file.is_file().then(|| niddy_workload::hadoop_version_in(file)).transpose();
    Ok(saved.map_err(|error| error.to_string())?.as_deref().unwrap_or(text).parse::<Release>()?)
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    assignment(text).ok().filter(|(_, new)| !new.is_empty()).ok_or("expected OLD=NEW, two queues")
}

fn labelled_count(text: &str) -> Result<(usize, Option<String>), &'static str> {
    let (count, label) = text.split_once('@').map_or((text, None), |it| (it.0, Some(it.1)));
    let count = count.parse().map_err(|_| "expected a number of nodes, such as 10 or 2@gpu")?;
    Ok((count, label.map(str::to_owned)))
}

fn factor(text: &str) -> Result<f64, &'static str> {
    let is_usable = |factor: &f64| factor.is_finite() && *factor > 0.0;
    text.parse().ok().filter(is_usable).ok_or("expected a number above 0, such as 0.5 or 2")
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

pub(crate) fn time(text: &str) -> Result<Millis, &'static str> {
    let duration = humantime::parse_duration(text)
        .map_err(|_| "expected a number with a unit, such as 90s, 10m, 2h or 3d")?;
    Millis::try_from(duration.as_millis()).map_err(|_| "that is too long")
}
