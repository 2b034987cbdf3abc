//! The plain [`Scheduler`]: the `global` cycle on a cluster with no masters, no
//! heartbeats and no history of applications.

mod decision;
mod estimate;
mod job;
mod jobs;
mod nodes;
mod progress;
mod saved;
mod table;
mod tasks;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::Hash;

pub use decision::{Decision, Task};
pub use job::Job;
use niddy_cluster::{
    Accounting, Amounts, Cluster, ConfigError, Inspection, NodeKey, OfferKind, Offers,
    PartitionKey, Rules, Table, UserKey, Wait, earliest,
};
use niddy_global::GlobalScheduler;
use niddy_records::{ApplicationId, ContainerId, Millis, QueueReport};
pub use saved::SavedScheduler;

use crate::{Config, Error, Explanation, policies};

/// Shares nodes among jobs that the caller names with ids of its own type, `J`.
///
/// Add nodes, [`submit`](Self::submit) jobs, carry out what [`schedule`](Self::schedule) returns, and
/// report each task that [`finish`](Self::finish)es. A job is forgotten once all its tasks have.
/// The [crate's front page](crate) has an example.
///
/// It always decides by [`Rules::Global`], and counts every resource type. A clone goes on by
/// itself, so a change can be tried on one.
#[derive(Clone)]
pub struct Scheduler<J> {
    config: Config,
    cluster: Cluster,
    cycle: GlobalScheduler,
    /// The first time that it was given.
    started_at: Option<Millis>,
    submissions: u64,
    jobs: table::Jobs<J>,
    jobs_per_user: Table<UserKey, u32>,
    lifetimes: jobs::Lifetimes,
    running: BTreeMap<ContainerId, Task<J>>,
    /// The gangs that have had a task stopped since the last `schedule`.
    interrupted_gangs: BTreeSet<ApplicationId>,
    /// The sizes of the draining nodes. In the cluster each is only as large as what it runs.
    draining: BTreeMap<NodeKey, Amounts>,
    /// Some node may run more than it has since the last `schedule`.
    may_be_overfull: bool,
    decisions: Vec<Decision<J>>,
}

impl<J: Clone + Eq + Hash> Scheduler<J> {
    /// A scheduler with no nodes and no jobs.
    pub fn new(config: impl Into<Config>) -> Result<Self, ConfigError> {
        Self::configured(config.into().for_plain_jobs()).map_err(wording::config_error)
    }

    fn configured(config: Config) -> Result<Self, ConfigError> {
        config.check()?;
        let mut cluster = Cluster::new(config.settings(), 0)?;
        cluster.set_rules(Rules::Global);
        Ok(Self {
            cycle: policies::new_global(&config, &mut cluster)?,
            config,
            cluster,
            started_at: None,
            submissions: 0,
            jobs: table::Jobs::new(),
            jobs_per_user: Table::default(),
            lifetimes: jobs::Lifetimes::default(),
            running: BTreeMap::new(),
            interrupted_gangs: BTreeSet::new(),
            draining: BTreeMap::new(),
            may_be_overfull: true,
            decisions: Vec::new(),
        })
    }

    /// Changes queues and limits while work runs. An invalid configuration changes nothing.
    ///
    /// A bare `FairConfig` or `CapacityConfig` replaces the queues alone: the preset and all else
    /// stay as they are. Resource types always stay.
    pub fn reconfigure(&mut self, config: impl Into<Config>) -> Result<(), Error> {
        let config = config.into().following(&self.config).for_plain_jobs();
        self.catch_up();
        policies::reload(&mut self.cycle, &config, &mut self.cluster)
            .map_err(wording::config_error)?;
        (self.config, self.may_be_overfull) = (config, true);
        Ok(())
    }

    /// Decides what starts and stops at `now`, a time in milliseconds on any clock that does not
    /// run backwards. Call it after every change, and at [`next_deadline`](Self::next_deadline).
    #[must_use = "the tasks count as started"]
    pub fn schedule(&mut self, now: Millis) -> Vec<Decision<J>> {
        self.advance(now);
        self.end_expired_jobs();
        self.stop_interrupted_gangs();
        self.preempt_excess();
        self.cycle.tick(&self.cluster);
        self.cycle.make_due();
        self.cycle.begin_offer(&self.cluster, OfferKind::Pass);
        while let Some(proposal) = self.cycle.next_proposal(&self.cluster) {
            if !self.commit(proposal) {
                break;
            }
        }
        self.cluster.tick_up_to(self.cluster.now().saturating_add(1));
        std::mem::take(&mut self.decisions)
    }

    /// When [`schedule`](Self::schedule) could decide something new though nothing else changed.
    pub fn next_deadline(&self) -> Option<Millis> {
        earliest(self.cycle.next_tick(&self.cluster), self.lifetimes.first().map(|(at, _)| at))
    }

    /// Why a job has tasks that cannot start. After a [`schedule`](Self::schedule) it is `None` only
    /// for a job that has no waiting task.
    pub fn wait(&self, job: &J) -> Option<Wait> {
        self.cycle.wait(&self.cluster, self.jobs.find(job)?).map(wording::wait)
    }

    /// The job for which a task is warned or preempted, if there is one and it is unfinished.
    pub fn claimant(&self, explanation: &Explanation) -> Option<&J> {
        let application = table::application(explanation.job_number()?);
        Some(self.jobs.id(self.cluster.app_key(application)?))
    }

    /// The tasks that are running, oldest job first.
    pub fn running(&self) -> impl Iterator<Item = &Task<J>> {
        self.running.values()
    }

    /// Whether a job was submitted, and has neither finished nor been cancelled.
    pub fn contains(&self, job: &J) -> bool {
        self.jobs.find(job).is_some()
    }

    /// Whether every job has finished or was cancelled.
    pub fn is_idle(&self) -> bool {
        self.jobs.len() == 0
    }

    /// Each queue's guarantee and use on the unlabelled nodes, each parent before its children.
    pub fn queues(&self) -> Vec<QueueReport> {
        self.cycle.queues(&self.cluster, PartitionKey::DEFAULT)
    }

    /// The same on the nodes that have `label`, or nothing if it is unknown.
    pub fn queues_on(&self, label: &str) -> Vec<QueueReport> {
        let partition = self.cluster.find_partition(label);
        partition.map(|partition| self.cycle.queues(&self.cluster, partition)).unwrap_or_default()
    }

    /// Recounts every total and index. It is slow, and meant for tests.
    ///
    /// # Errors
    ///
    /// What does not balance, which is a bug in niddy.
    pub fn check_invariants(&self) -> Result<(), String> {
        self.cluster.audit()?;
        self.cycle.audit(&self.cluster)?;
        let own = (self.jobs.len(), self.running.len());
        if own != (self.cluster.apps().count(), self.cluster.running_containers()) {
            return Err(format!("the cluster does not have {own:?} jobs and tasks"));
        }
        self.cluster.apps().try_for_each(|(key, app)| {
            let groups = self.jobs.progress(&self.cluster, key).groups;
            let waiting = groups.iter().map(|group| group.waiting.count()).filter(|&it| it > 0);
            let agrees = waiting.eq(app.asks.iter().map(|ask| ask.any.count));
            agrees.then_some(()).ok_or_else(|| format!("{} asks for other tasks", app.attempt))
        })
    }

    /// Sets the time, which never runs backwards.
    fn advance(&mut self, now: Millis) {
        if self.started_at.is_none() {
            self.started_at = Some(now);
            self.cluster.tick_up_to(now);
        }
        self.cluster.set_now(now.max(self.cluster.now()));
        self.catch_up();
    }

    /// Works out the queues' entitlements, if nodes were added. That is left until it matters, so
    /// that adding many is cheap.
    fn catch_up(&mut self) {
        self.cycle.catch_up(&self.cluster);
    }

    fn drop_reservation(&mut self, node: NodeKey) {
        if let Some(key) = self.cluster[node].reservation {
            let reservation = self.cluster.end(key, true);
            self.cycle.unreserved(&self.cluster, key, &reservation);
        }
    }
}

impl<J> fmt::Debug for Scheduler<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler")
            .field("now", &self.cluster.now())
            .field("nodes", &self.cluster.nodes().len())
            .field("jobs", &self.jobs.len())
            .field("running", &self.running.len())
            .finish_non_exhaustive()
    }
}
