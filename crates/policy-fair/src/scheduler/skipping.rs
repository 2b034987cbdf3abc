//! Which offers and ticks could change anything, so that a simulator can skip the rest.
//!
//! The root's smallest ask rules out most nodes. It cannot see blacklists, relax flags or an ask
//! that hides a later one, so offers that came to nothing are remembered too: once every node in
//! question has been offered with no result, none is offered until something changes.

use niddy_cluster::{Cluster, NodeKey, QueueKey, Table, WantedHeartbeats};
use niddy_records::Millis;

use super::FairScheduler;

/// The offers that are known to come to nothing, by the stamp at which they did.
#[derive(Clone, Debug, Default)]
pub(super) struct OfferSkipping {
    /// Counts the changes that an offer can see and the cluster's version does not.
    changes: u64,
    nodes: Table<NodeKey, u64>,
    /// The first node to be offered with no result at this stamp. When it comes again, a round has
    /// passed.
    first: Option<(u64, NodeKey)>,
    all: Option<u64>,
    pass: Option<u64>,
    /// When delay scheduling last moved on.
    pub(super) last_counted: Millis,
}

impl OfferSkipping {
    #[inline]
    pub(super) fn note_change(&mut self) {
        self.changes += 1;
    }

    #[inline]
    pub(super) fn note_counted(&mut self, now: Millis) {
        self.note_change();
        self.last_counted = now;
    }

    pub(super) fn note_empty_pass(&mut self, stamp: u64) {
        self.pass = Some(stamp);
    }
}

impl FairScheduler {
    /// A number that grows with every change that could alter the outcome of an offer.
    #[inline]
    pub(super) fn stamp(&self, cluster: &Cluster) -> u64 {
        cluster.version() + self.skipping.changes
    }

    /// A quick test that an offer of `node` has to pass to have any effect.
    #[inline]
    pub(super) fn could_matter(&self, cluster: &Cluster, node: NodeKey) -> bool {
        cluster[node].reservation.is_some()
            || self
                .smallest_ask()
                .is_some_and(|smallest_ask| smallest_ask.reacts_to(&cluster[node]))
            || self.preempted_space.is_on(node)
    }

    /// Whether `key` is reserved, and its heartbeat would only find that it must stay so.
    #[inline]
    pub(super) fn stays_reserved(&self, cluster: &Cluster, key: NodeKey) -> bool {
        let node = &cluster[key];
        node.reservation.is_some_and(|reserved| !cluster[reserved].size.fits_in(&node.free))
            && !self.preempted_space.is_on(key)
            && self.is_reservation_valid(cluster, key, || cluster.total() - cluster.used())
    }

    #[inline(never)]
    pub(super) fn note_empty_offer(&mut self, cluster: &Cluster, node: NodeKey) {
        let stamp = self.stamp(cluster);
        self.skipping.nodes.insert(node, stamp);
        match self.skipping.first {
            Some((then, first)) if then == stamp => {
                let is_known = |&node: &NodeKey| {
                    cluster[node].reservation.is_some()
                        || !self.could_matter(cluster, node)
                        || self.skipping.nodes.get(node) == Some(&stamp)
                };
                if first == node
                    && self.skipping.all != Some(stamp)
                    && cluster.nodes().iter().all(is_known)
                {
                    self.skipping.all = Some(stamp);
                }
            }
            _ if cluster[node].reservation.is_none() => {
                self.skipping.first = Some((stamp, node));
            }
            _ => {}
        }
    }

    /// Which unreserved nodes' heartbeats could change anything.
    #[inline]
    pub(super) fn nodes_of_interest(&self, cluster: &Cluster) -> WantedHeartbeats<'_> {
        if self.is_stale {
            return if self.queues[QueueKey::ROOT].running_count > 0 {
                WantedHeartbeats::All
            } else {
                WantedHeartbeats::None
            };
        }
        if self.skipping.all == Some(self.stamp(cluster)) {
            return WantedHeartbeats::None;
        }
        if !self.preempted_space.is_empty() {
            return WantedHeartbeats::All;
        }
        let Some(smallest_ask) = self.smallest_ask() else { return WantedHeartbeats::None };
        let free = &smallest_ask.size;
        match &smallest_ask.on_full_node {
            Some(total) => WantedHeartbeats::FreeOrTotal { free, total },
            None => WantedHeartbeats::Free(free),
        }
    }

    /// Whether the heartbeat of a reserved node could change anything.
    #[inline]
    pub(super) fn is_reserved_node_of_interest(&self, cluster: &Cluster, key: NodeKey) -> bool {
        let could_change = self.is_stale || !self.stays_reserved(cluster, key);
        could_change && self.skipping.nodes.get(key) != Some(&self.stamp(cluster))
    }

    /// Whether a pass of continuous scheduling could change anything.
    #[inline]
    pub(super) fn is_pass_of_interest(&self, cluster: &Cluster) -> bool {
        self.skipping.pass != Some(self.stamp(cluster))
            && (cluster.reserved_nodes() > 0
                || self.nodes_of_interest(cluster) != WantedHeartbeats::None)
    }
}
