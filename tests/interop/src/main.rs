//! `cargo xtask interop`, and the benchmarks of the server.
//!
//! MapReduce's master and the shuffle service cannot be bound to loopback. So each suite runs in
//! namespaces of its own, which have no other network and whose processes all end with it.

mod advice;
mod bench;
mod browser;
mod cluster;
mod conversations;
mod engines;
mod faults;
mod jobs;
mod kerberos;
mod likeness;
mod pages;
mod pair;
mod process;
mod relay;
mod site;
mod summaries;
mod tools;

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, ValueEnum};

use crate::site::Policy;
use crate::tools::{OLDER, REFERENCE};

/// Most of a suite is waiting, but not so much that a third fits on two cores.
const SUITES_AT_ONCE: usize = 2;

#[derive(Parser)]
#[command(bin_name = "cargo xtask interop", about)]
struct Arguments {
    /// What to run [default: all up to engines]
    kinds: Vec<Kind>,
    /// Only under this scheduler
    #[arg(long)]
    policy: Option<Policy>,
    /// Only with nodes and clients of this release
    #[arg(long, value_parser = [REFERENCE, OLDER])]
    hadoop: Option<String>,
    /// Have our server decide by these rules [default: its own default]
    #[arg(long, value_parser = ["hadoop", "mended", "global"])]
    rules: Option<String>,
    /// Play these fail-overs, or have these conversations with a live Hadoop too, such as 0..250 [default: the recorded ones]
    #[arg(long, value_name = "FROM..TO", value_parser = range)]
    seeds: Option<Range<u64>>,
    /// Keep Hadoop's answers in this folder, and ask it only for those that are not there
    #[arg(long, value_name = "DIR", requires = "seeds")]
    answers: Option<PathBuf>,
    /// Leave out Spark, Flink and Tez
    #[arg(long)]
    no_spark: bool,
    /// Test this `niddy` [default: the one that was just built]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Keep each suite's folder, as is done after a failure
    #[arg(long)]
    keep: bool,
    /// The folder of the one suite that this process runs, inside its namespaces
    #[arg(long, hide = true)]
    inside: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Kind {
    /// Kerberos, delegation tokens, HDFS's and a KMS's tokens, HTTPS and LDAP, beside Hadoop's
    Kerberos,
    /// Jobs start under Hadoop's ResourceManager, carry on under ours and end under Hadoop's
    Pair,
    /// Fail-overs between two of ours at random moments
    Failovers,
    /// The state in ZooKeeper: its layouts, bad records, ACLs, TLS and manual fail-over
    Zookeeper,
    /// One job through the death of the server, a node and its master, preemption and new keys
    Faults,
    /// The `yarn` command and the REST API, on our server and on Hadoop's
    Likeness,
    /// DistributedShell, MapReduce and Spark
    Jobs,
    /// The pages in Chromium, and the metrics in promtool
    Pages,
    /// Seeded calls of every kind, whose answers must be Hadoop's
    Conversations,
    /// Flink and Tez
    Engines,
    /// `niddy explain` on seeded clusters that are stuck on Hadoop's server
    Stuck,
    /// `niddy simulate` on the records of real jobs that competed on Hadoop's daemons
    Records,
    /// Benchmark: simulated nodes and masters on our server and on Hadoop's
    Rpc,
    /// Benchmark: the same under Kerberos, with every call encrypted
    PrivateRpc,
    /// Benchmark: a take-over of 10,000 applications, by our server and by Hadoop's
    TakeOver,
    /// Benchmark: what it costs the scheduler that its pages are polled
    Polling,
    /// Benchmark: what long lists and departing nodes cost in latency and memory
    Strain,
    /// A short load of calls and pages, for the profile that the release is optimised by
    Training,
}

/// One cluster's worth of checks.
struct Suite {
    kind: Kind,
    policy: Policy,
    hadoop: &'static str,
    rules: Option<String>,
    spark: bool,
    seeds: Option<Range<u64>>,
    answers: Option<PathBuf>,
    binary: PathBuf,
    folder: PathBuf,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    let suites = arguments.suites()?;
    ensure!(!suites.is_empty(), "no suite has that scheduler and that release");
    if arguments.inside.is_some() {
        return suites[0].run().with_context(|| suites[0].to_string());
    }
    for suite in suites.iter().filter(|it| it.needs_hadoop()) {
        tools::fetch(suite.hadoop, suite.spark)?;
        if suite.kind == Kind::Engines {
            tools::fetch_engines()?;
        }
        if suite.has_kerberos() {
            tools::fetch_secure()?;
        }
    }
    let is_timed = suites.iter().any(Suite::is_timed);
    let (waiting, failures) = (Mutex::new(suites.iter()), Mutex::new(Vec::new()));
    std::thread::scope(|threads| {
        for _ in 0..if is_timed { 1 } else { SUITES_AT_ONCE } {
            threads.spawn(|| {
                while let Some(suite) = waiting.lock().ok().and_then(|mut it| it.next()) {
                    if let Err(why) = suite.isolate(arguments.keep) {
                        failures.lock().unwrap().push(format!("{suite}: {why:#}"));
                    }
                }
            });
        }
    });
    match failures.into_inner()? {
        failures if failures.is_empty() => Ok(()),
        failures => bail!("{}", failures.join("\n")),
    }
}

impl Arguments {
    fn suites(&self) -> Result<Vec<Suite>> {
        let binary = match &self.binary {
            Some(path) => path.canonicalize().with_context(|| path.display().to_string())?,
            None => std::env::current_exe()?.with_file_name("niddy"),
        };
        let usual = &Kind::value_variants()[..if self.no_spark { 9 } else { 10 }];
        let kinds = if self.kinds.is_empty() { usual } else { &self.kinds };
        let mut suites = Vec::new();
        for &kind in kinds {
            let has_jobs = [Kind::Jobs, Kind::Pair].contains(&kind);
            let releases = if has_jobs { &[REFERENCE, OLDER][..] } else { &[REFERENCE] };
            for &hadoop in releases {
                suites.extend(Policy::value_variants().iter().map(|&policy| Suite {
                    kind,
                    policy,
                    hadoop,
                    rules: self.rules.clone(),
                    spark: has_jobs && !self.no_spark,
                    seeds: self.seeds.clone(),
                    answers: self.answers.clone(),
                    binary: binary.clone(),
                    folder: self.inside.clone().unwrap_or_default(),
                }));
            }
        }
        // Where the scheduler hardly matters, a run of every kind has each under one.
        let is_repeat = |suite: &Suite| match suite.kind {
            Kind::Pair => (suite.policy == Policy::Fair) != (suite.hadoop == OLDER),
            Kind::Kerberos | Kind::Failovers | Kind::Zookeeper => suite.policy == Policy::Fair,
            _ => false,
        };
        suites
            .retain(|suite| !(self.kinds.is_empty() && self.policy.is_none() && is_repeat(suite)));
        suites.retain(|suite| {
            self.policy.is_none_or(|it| it == suite.policy)
                && self.hadoop.as_ref().is_none_or(|it| it == suite.hadoop)
        });
        Ok(suites)
    }
}

impl Suite {
    fn needs_hadoop(&self) -> bool {
        match self.kind {
            Kind::Polling | Kind::Strain | Kind::Training => false,
            Kind::Pages => self.policy == Policy::Capacity,
            Kind::Conversations => self.seeds.is_some(),
            _ => true,
        }
    }

    fn has_kerberos(&self) -> bool {
        [Kind::Kerberos, Kind::PrivateRpc].contains(&self.kind)
    }

    fn is_timed(&self) -> bool {
        use Kind::*;
        [Rpc, PrivateRpc, TakeOver, Polling, Strain].contains(&self.kind)
    }

    /// Runs it in a new folder, and once more if a fault of MapReduce's own got in its way.
    fn isolate(&self, keep: bool) -> Result<()> {
        let new_folder = || tempfile::Builder::new().prefix("niddy-interop-").tempdir();
        let mut folder = new_folder()?;
        let mut status = self.run_in_namespaces(folder.path())?;
        if !status.success() && has_master_died_in_jersey(folder.path())? {
            println!("{self}: MapReduce's master could not start its web server; starting over");
            folder = new_folder()?;
            status = self.run_in_namespaces(folder.path())?;
        }
        ensure!(status.success(), "failed, and its logs are in {}", folder.keep().display());
        if keep {
            println!("{self}: kept in {}", folder.keep().display());
        }
        Ok(())
    }

    fn run_in_namespaces(&self, folder: &Path) -> Result<ExitStatus> {
        let is_root =
            std::os::unix::fs::MetadataExt::uid(&Path::new("/proc/self").metadata()?) == 0;
        // The shell is process 1, which reaps the containers that outlive their node.
        let prepare = r#"ip link set lo up && hostname localhost && "$@"; exit"#;
        Command::new("unshare")
            .args(["--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"])
            .args((!is_root).then_some("--map-root-user"))
            .args(["sh", "-c", prepare, "sh"])
            .arg(std::env::current_exe()?)
            .args([&name(self.kind), "--policy", &name(self.policy), "--hadoop", self.hadoop])
            .args(self.rules.iter().flat_map(|rules| ["--rules", rules]))
            .args((!self.spark).then_some("--no-spark"))
            .args(self.seeds.iter().map(|seeds| format!("--seeds={seeds:?}")))
            .args(self.answers.iter().flat_map(|it| ["--answers".as_ref(), it.as_path()]))
            .args(["--binary".as_ref(), &*self.binary, "--inside".as_ref(), folder])
            .env("no_proxy", "*")
            .envs(kerberos::realm::environment(folder).into_iter().filter(|_| self.has_kerberos()))
            .status()
            .context("cannot run unshare")
    }

    fn run(&self) -> Result<()> {
        match self.kind {
            Kind::Faults => faults::run(self),
            Kind::Likeness => likeness::run(self),
            Kind::Jobs => jobs::run(self),
            Kind::Pages => pages::run(self),
            Kind::Conversations => conversations::run(self),
            Kind::Engines => engines::run(self),
            Kind::Strain => bench::strain::run(self),
            Kind::Stuck => advice::stuck::run(self),
            Kind::Records => advice::records::run(self),
            Kind::Kerberos => kerberos::run(self),
            Kind::Pair => pair::mixed::run(self),
            Kind::Failovers => pair::failovers::run(self),
            Kind::Zookeeper => pair::store::run(self),
            Kind::TakeOver => pair::bench::run(self),
            Kind::Rpc | Kind::PrivateRpc => bench::rpc(self),
            Kind::Polling => bench::polling(self),
            Kind::Training => bench::training(self),
        }
    }

    /// Does one thing that must work, and says so.
    fn check<T>(&self, what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        let result = work().with_context(|| what.to_owned())?;
        println!("ok  {self}: {what} ({} s)", began.elapsed().as_secs());
        Ok(result)
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", name(self.kind), name(self.policy), self.hadoop)?;
        self.rules.iter().try_for_each(|rules| write!(f, " {rules}"))
    }
}

fn range(text: &str) -> Result<Range<u64>> {
    let (from, to) = text.split_once("..").context("expected FROM..TO")?;
    Ok(from.parse()?..to.parse()?)
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

/// Now and then Jersey fails inside MapReduce's master, which dies before it has registered.
fn has_master_died_in_jersey(folder: &Path) -> Result<bool> {
    let fault = "create on org.glassfish.jersey.jaxb.internal.XmlRootObjectJaxbProvider";
    let mut grep = Command::new("grep");
    Ok(grep.args(["-rqsF", "--include=syslog", fault]).arg(folder).status()?.success())
}
