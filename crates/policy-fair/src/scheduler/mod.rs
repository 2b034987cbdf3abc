//! The running scheduler. Each file beside this one adds one of its jobs. In Hadoop:
//! `FairScheduler`.
//!
//! Three kinds of figure age differently, as they do in Hadoop. Use is live. Demand and shares are
//! snapshots that the periodic [update](update) takes. The cluster's unused amount, on which the
//! masters' limit can rest, stands still while one node is being offered.

mod accounting;
mod admission;
mod attempt;
mod audit;
mod delay_scheduling;
mod entitlements;
mod masters;
mod offer;
mod placement;
mod preempted_space;

mod heartbeat;
mod ordering;
mod preemption;
mod queue;
mod reload;
mod report;
mod running;
mod shares;
mod skipping;
mod starvation;
mod tree;
mod update;
mod wait;

use std::any::Any;
use std::collections::BTreeSet;

use niddy_cluster::{Amounts, AppKey, Calculator, Cluster, ConfigError};
use niddy_cluster::{Policy, QueueKey, ResourceCalculator, Table, UserKey};

pub(crate) use tree::Queues;

use crate::FairConfig;
use crate::config::Allocations;

/// The Fair Scheduler, as a [`Policy`].
#[derive(Clone, Debug)]
pub struct FairScheduler {
    pub(crate) allocations: Allocations,
    pub(crate) queues: Queues,
    /// The leaf of every admitted application, also between its attempts.
    pub(crate) leaf_of: Table<AppKey, QueueKey>,
    pub(crate) attempts: Table<AppKey, attempt::Attempt>,
    /// A container fits on a node only if every type does, whatever the queue's policy.
    calculator: Calculator,
    users: Table<UserKey, running::User>,
    /// How many attempts have been let run.
    turns: u64,
    /// Those that a running-app limit has let go since the core last asked.
    let_go: BTreeSet<AppKey>,
    acls: placement::Acls,
    /// What no application holds, as of the start of this offer or the latest release.
    unused: Amounts,
    /// The nodes have changed since maximums and ranks were computed.
    is_stale: bool,
    at_master_limit: masters::LeavesAtMasterLimit,
    progress: heartbeat::Progress,
    due: update::PendingUpdate,
    cleanup: reload::QueueCleanup,
    monitor: starvation::StarvationMonitor,
    preempted_space: preempted_space::PreemptedSpace,
    skipping: skipping::OfferSkipping,
}

impl FairScheduler {
    /// A scheduler for a `cluster` that has no applications yet.
    pub fn new(config: &FairConfig, cluster: &mut Cluster) -> Result<Self, ConfigError> {
        let allocations = Allocations::new(config, cluster)?;
        let mut scheduler = Self {
            queues: Queues::new(&allocations, cluster),
            allocations,
            leaf_of: Table::default(),
            attempts: Table::default(),
            calculator: cluster.calculator(ResourceCalculator::Dominant),
            users: Table::default(),
            turns: 0,
            let_go: BTreeSet::new(),
            acls: placement::Acls::default(),
            unused: Amounts::ZERO,
            is_stale: true,
            at_master_limit: masters::LeavesAtMasterLimit::default(),
            progress: heartbeat::Progress::default(),
            due: update::PendingUpdate::default(),
            cleanup: reload::QueueCleanup::default(),
            monitor: starvation::StarvationMonitor::default(),
            preempted_space: preempted_space::PreemptedSpace::default(),
            skipping: skipping::OfferSkipping::default(),
        };
        scheduler.apply_allocations(cluster);
        Ok(scheduler)
    }

    /// Takes a new configuration while work runs, or changes nothing.
    fn reload(&mut self, config: &FairConfig, cluster: &mut Cluster) -> Result<(), ConfigError> {
        self.allocations = Allocations::new(config, cluster)?;
        self.apply_allocations(cluster);
        cluster.touch();
        Ok(())
    }
}

impl Policy for FairScheduler {
    fn reconfigure(
        &mut self,
        config: &dyn Any,
        cluster: &mut Cluster,
    ) -> Option<Result<(), ConfigError>> {
        Some(self.reload(config.downcast_ref()?, cluster))
    }

    fn boxed_clone(&self) -> Box<dyn Policy> {
        Box::new(self.clone())
    }
}
