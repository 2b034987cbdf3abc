//! The scheduling cycle of `niddy.rules=global`: the most deserving job first, then the best node.
//!
//! **This crate is internal** and may change in any release. Use what `niddy-rm-core` re-exports.
//!
//! A [`GlobalScheduler`] is one more [`Policy`](niddy_cluster::Policy) over the same
//! [`Cluster`]. The Fair or the Capacity policy admits applications and says what each queue is
//! entitled to; this crate does the rest, and never knows which of them it has. `docs/embedding.md`
//! states the guarantees that it keeps, and `cycle.rs` is the place to start reading.
//!
//! No decision depends on the value of a key or on a cache. That is what lets a scheduler that was
//! rebuilt from its [`Checkpoint`] decide as the original would have.

mod accounting;
mod admission;
mod audit;
mod backfill;
mod checkpoint;
mod config;
mod cycle;
mod dues;
mod history;
mod holds;
mod limits;
mod line;
mod nodes;
mod packing;
mod placement;
#[cfg_attr(not(feature = "preemption"), path = "preemption/off.rs")]
mod preemption;
mod queues;
mod report;
mod shape;
mod time_to_room;
mod usage;
mod wait;
mod waiting;

use std::collections::VecDeque;

use niddy_cluster::{
    AppKey, Calculator, Cluster, ContainerKey, Entitlements, Proposal, ResourceCalculator, Table,
    UserKey,
};
use rustc_hash::FxHashSet;

pub use checkpoint::Checkpoint;
pub use config::{GlobalConfig, JobOrder, WaitingJob};

/// Schedules by the guarantees of the `global` rules.
#[derive(Clone)]
pub struct GlobalScheduler {
    policy: Box<dyn Entitlements>,
    config: GlobalConfig,
    /// The resource types in which a container must fit.
    fit_by: Calculator,
    /// The resource types in which shares are measured.
    share_by: Calculator,
    /// Nodes have changed since the queues' entitlements were worked out.
    is_stale: bool,

    queues: queues::Queues,
    nodes: nodes::NodeIndex,
    apps: Table<AppKey, waiting::AppState>,
    submissions: u64,
    /// The applications that hold a container.
    running: FxHashSet<AppKey>,
    /// How many of each user's applications may run at once, where that is limited.
    user_max_running: Table<UserKey, u32>,
    usage: usage::Usage,
    history: history::History,
    waiting: waiting::Waiting,

    holds: holds::Holds,
    claims: preemption::Claims,
    pass: cycle::Pass,
    /// Decisions that the core has yet to commit. No other is made until it has.
    proposals: VecDeque<Proposal>,
    /// The containers that some of those kill.
    killing: FxHashSet<ContainerKey>,
}

impl GlobalScheduler {
    /// A scheduler for the queues of `policy`, on a cluster that has no nodes or applications yet.
    pub fn new(policy: Box<dyn Entitlements>, config: GlobalConfig, cluster: &Cluster) -> Self {
        let mut scheduler = Self::blank(policy, config, cluster);
        scheduler.apply_config(cluster);
        scheduler
    }

    fn blank(policy: Box<dyn Entitlements>, config: GlobalConfig, cluster: &Cluster) -> Self {
        let all_types = cluster.calculator(ResourceCalculator::Dominant);
        Self {
            policy,
            config,
            fit_by: all_types,
            share_by: all_types,
            is_stale: true,
            queues: queues::Queues::default(),
            nodes: nodes::NodeIndex::default(),
            apps: Table::default(),
            submissions: 0,
            running: FxHashSet::default(),
            user_max_running: Table::default(),
            usage: usage::Usage::default(),
            history: history::History::default(),
            waiting: waiting::Waiting::default(),
            holds: holds::Holds::default(),
            claims: preemption::Claims::default(),
            pass: cycle::Pass::default(),
            proposals: VecDeque::new(),
            killing: FxHashSet::default(),
        }
    }

    /// Works out again all that follows from the configuration.
    fn apply_config(&mut self, cluster: &Cluster) {
        if !self.config.counts_all_types {
            (self.fit_by, self.share_by) =
                (self.policy.calculator(), self.policy.share_calculator(cluster));
        }
        cluster.nodes().iter().for_each(|&node| self.index_node(cluster, node));
        self.refresh_queues(cluster);
        let mut apps = Vec::from_iter(self.apps.iter().map(|(app, state)| (state.serial, app)));
        apps.sort_unstable();
        for (_, app) in apps {
            self.read_user_limit(cluster, cluster[app].user);
            self.requeue(cluster, app);
        }
    }
}

impl std::fmt::Debug for GlobalScheduler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GlobalScheduler").field("config", &self.config).finish_non_exhaustive()
    }
}
