//! Replays a workload on the scheduling core in virtual time. Internal to niddy: its API may change
//! in any release.
//!
//! It plays the nodes and the application masters, and leaves out every heartbeat that the core says
//! could change nothing. It never knows a scheduling rule, a file format or the wire. [`simulate`]
//! plays a whole run; a [`Simulation`] also pauses, forks and takes a new configuration.
//!
//! ```
//! use niddy_rm_core::{Config, fair::FairConfig};
//! use niddy_simulator::{Options, simulate};
//! use niddy_workload::{Nodes, Workload};
//!
//! let job = r#"{"job.start.ms": 0, "job.tasks": [{"count": 3, "container.duration.ms": 60000}]}"#;
//! let workload = Workload::parse("jobs.json", job.as_bytes())?;
//! let nodes = Nodes::from_arguments(&["2x8g:4"])?;
//! let config = Config::new(FairConfig::new());
//!
//! let report = simulate(config, &workload, &nodes, &Options::default(), &mut ())?;
//! assert_eq!(report.containers_allocated, 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backlog;
mod constraints;
mod heartbeats;
mod histogram;
mod loops;
mod master;
mod observer;
mod outboxes;
mod reasons;
mod report;
mod setup;
mod simulation;
mod statistics;
mod timeline;
mod topology;
mod totals;
mod wait_groups;

use niddy_records::Millis;
use niddy_rm_core::{Config, ConfigError, ResourceManager, Rules};
use niddy_workload::{Nodes, Workload};

pub use observer::{Event, EventKind, Observer, Progress};
pub use report::{
    ApplicationReport, Ending, Figures, PreemptionLoop, QueueReport, Report, State, UserReport,
};
pub use setup::{fit, registration, restrict};
pub use simulation::{Simulation, application_id, index_of};
pub use timeline::{Series, Timeline};

/// How to run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The last millisecond to simulate.
    pub until_ms: Option<Millis>,
    /// Skips nothing: every node and master beats, and the core gets a tick each millisecond. The
    /// decisions are the same, which is what this is there to show. It cannot tell that a job is
    /// stuck, so give it a time limit.
    pub every_heartbeat: bool,
    /// What happens before this time, and the jobs submitted before it, count in no figure.
    pub warm_up_ms: Millis,
    /// Whether to keep [`Report::timeline`].
    pub timeline: bool,
    /// The id of the job that [`Observer::held`] hears of. The run ends when that job does.
    pub follow: Option<String>,
}

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The config is invalid.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The core refused a node, or something that a node or a master told it.
    #[error("the scheduler refused a step: {0}")]
    Core(#[from] niddy_rm_core::Error),
    /// A job needs what Hadoop's schedulers lack.
    #[error(
        "the job {job:?} {needs}, which the `{rules}` rules cannot play: add --set niddy.rules=global"
    )]
    NeedsGlobalRules {
        /// The first such job.
        job: String,
        /// What it needs, in words.
        needs: &'static str,
        /// The rules that were chosen.
        rules: Rules,
    },
    /// [`Observer::event`] failed.
    #[error("cannot write an event: {0}")]
    Events(#[from] std::io::Error),
}

/// Replays `workload` on `nodes`. The same input always gives the same events and report.
pub fn simulate(
    config: Config,
    workload: &Workload,
    nodes: &Nodes,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Report, Error> {
    Ok(Simulation::new(config, workload, nodes, options.clone(), observer)?.finish()?.0)
}

/// The core as a run finds it at time 0: `nodes` have joined, and nothing is submitted.
pub fn start(config: Config, nodes: &Nodes) -> Result<ResourceManager, Error> {
    let mut core = ResourceManager::new(setup::fit(config, nodes))?;
    setup::join(&mut core, nodes, &mut ())?;
    Ok(core)
}
