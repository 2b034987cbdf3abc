//! Periodic work on the queues that are created on demand. In Hadoop:
//! `QueueManagementDynamicEditPolicy`, `AutoCreatedQueueDeletionPolicy`.

use niddy_cluster::{Cluster, earliest, millis};
use niddy_records::Millis;

use crate::scheduler::CapacityScheduler;

/// Which monitors could find something to do. One that could not is not woken.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Monitors {
    may_rebalance: bool,
    may_remove: bool,
}

impl Monitors {
    /// Some queue has gained or lost an application, or its capacity has changed.
    pub(crate) fn wake(&mut self) {
        *self = Self { may_rebalance: true, may_remove: true };
    }
}

impl CapacityScheduler {
    /// The intervals of rebalancing and of removal, for those that are awake.
    #[inline]
    fn monitor_intervals(&self) -> [Option<Millis>; 2] {
        let (config, awake) = (&self.tree.config, self.monitors);
        [
            config.management_interval.filter(|_| awake.may_rebalance).map(millis),
            config.removal_interval.filter(|_| awake.may_remove).map(millis),
        ]
    }

    #[inline]
    pub(crate) fn is_monitor_awake(&self) -> bool {
        let (config, awake) = (&self.tree.config, self.monitors);
        (awake.may_rebalance && config.management_interval.is_some())
            || (awake.may_remove && config.removal_interval.is_some())
    }

    #[inline]
    pub(crate) fn next_monitor(&self, cluster: &Cluster) -> Option<Millis> {
        let [rebalancing, removal] = self.monitor_intervals();
        let next = |interval| cluster.next_multiple(interval);
        earliest(rebalancing.map(next), removal.map(next))
    }

    /// Runs those that are due, and says whether one of them removed a queue.
    pub(crate) fn run_monitors(&mut self, cluster: &Cluster) -> bool {
        let due = |interval: Option<Millis>| interval.filter(|&interval| cluster.is_due(interval));
        let [rebalancing, removal] = self.monitor_intervals().map(due);
        if rebalancing.is_some() {
            self.monitors.may_rebalance = self.tree.rebalance_all(cluster);
            if self.monitors.may_rebalance {
                self.skipping.note_change(cluster);
            }
        }
        let Some(expiry) = removal else { return false };
        let expired = self.tree.find_expired(cluster.now(), expiry);
        for &key in &expired {
            let parent = self.tree.remove_expired(key);
            self.resolve(cluster, parent);
        }
        if !expired.is_empty() {
            self.forget_removed_leaves(cluster, |tree, leaf| tree.get(leaf).is_none());
        }
        self.monitors.may_remove = self.tree.has_idle_queues();
        !expired.is_empty()
    }
}
