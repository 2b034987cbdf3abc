//! Which offers could change anything, so that a simulator can leave the others out.
//!
//! An offer that finds nothing still has effects: it publishes limits, fills caches and counts
//! missed opportunities. All but the counts are the same the second time, and a count stops
//! mattering once it is past the number of nodes. So after any change every open node is worth an
//! offer, until one is made that moves nothing. What that offer saw then tells which of the
//! partition's other nodes could fare differently.

use niddy_cluster::{
    Amounts, Cluster, NodeKey, PartitionKey, QueueKey, Table, WantedHeartbeats, millis,
};
use niddy_records::Millis;

use super::Offer;
use super::asks::OfferedAsk;
use crate::apps::AskCounters;
use crate::partitions::PerPartition;
use crate::scheduler::CapacityScheduler;

#[derive(Clone, Debug, Default)]
pub(crate) struct OfferSkipping {
    /// The cluster's version when it was last looked at.
    version: u64,
    /// Moves with every change that could bring a grant.
    pub(crate) changes: u64,
    changed_at: Millis,
    /// Moves with those, and when a leaf publishes a new limit.
    generation: u64,
    /// What offers have shown, each with the era in which that holds.
    worth_offering: PerPartition<(u64, WorthOffering)>,
    empty_offers: Table<NodeKey, u64>,
}

/// Which of a partition's open nodes are worth an offer.
#[derive(Clone, Debug, Default)]
enum WorthOffering {
    #[default]
    Any,
    WithRoom(Amounts),
    None,
}

/// What the offer in hand has seen so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Observed {
    pub(super) has_published: bool,
    /// Whether another node might have had another answer, for a reason other than its free space.
    pub(super) depends_on_node: bool,
    /// The least free space with which it would.
    least_room: Option<Amounts>,
}

impl OfferSkipping {
    /// Something has changed that the cluster's version does not show.
    #[inline]
    pub(crate) fn note_change(&mut self, cluster: &Cluster) {
        self.version = cluster.version();
        self.changed_at = cluster.now();
        self.changes += 1;
        self.generation += 1;
    }

    #[inline]
    pub(super) fn catch_up(&mut self, cluster: &Cluster) {
        if !self.is_current(cluster) {
            self.note_change(cluster);
        }
    }

    #[inline]
    pub(super) fn is_current(&self, cluster: &Cluster) -> bool {
        self.version == cluster.version()
    }

    /// Whether every node has had time to report since the last change, and to no avail. Offers of
    /// two partitions can go on publishing different limits for ever, so offers may still be worth
    /// making.
    pub(crate) fn has_lasted(&self, cluster: &Cluster) -> bool {
        let interval = millis(cluster.settings().heartbeat_interval());
        self.is_current(cluster) && cluster.now() - self.changed_at > interval.saturating_mul(2)
    }
}

impl CapacityScheduler {
    /// The least free space for which an open node of `partition` is worth an offer.
    #[inline]
    pub(super) fn room_of_interest<'a>(
        &'a self,
        cluster: &'a Cluster,
        partition: PartitionKey,
    ) -> Option<&'a Amounts> {
        let is_wanted = |partition| !self.tree[QueueKey::ROOT].usage[partition].pending.is_zero();
        if !is_wanted(partition)
            && (cluster[partition].exclusive || !is_wanted(PartitionKey::DEFAULT))
        {
            return None;
        }
        match &self.skipping.worth_offering[partition] {
            (generation, _)
                if *generation != self.skipping.generation
                    || !self.skipping.is_current(cluster) =>
            {
                Some(cluster.minimum())
            }
            (_, WorthOffering::Any) => Some(cluster.minimum()),
            (_, WorthOffering::WithRoom(size)) => Some(size),
            (_, WorthOffering::None) => None,
        }
    }

    #[inline]
    pub(crate) fn heartbeats_of_interest<'a>(
        &'a self,
        cluster: &'a Cluster,
    ) -> WantedHeartbeats<'a> {
        let config = &self.tree.config;
        if config.pass_interval.is_some() {
            return WantedHeartbeats::None;
        }
        // Any node's heartbeat then serves all of its partition's reservations.
        if config.multi_node && cluster.reserved_nodes() > 0 {
            return WantedHeartbeats::All;
        }
        let mut wanted = WantedHeartbeats::None;
        for (key, _) in cluster.partitions().filter(|(_, partition)| partition.nodes > 0) {
            let Some(room) = self.room_of_interest(cluster, key) else { continue };
            wanted = match wanted {
                _ if config.multi_node || !self.killable.is_empty() => {
                    return WantedHeartbeats::All;
                }
                WantedHeartbeats::Free(least) if least.fits_in(room) => wanted,
                WantedHeartbeats::Free(&Amounts { memory, .. })
                | WantedHeartbeats::FreeMemory(memory) => {
                    WantedHeartbeats::FreeMemory(memory.min(room.memory))
                }
                _ if self.tree.by.is_dominant() => WantedHeartbeats::Free(room),
                _ => WantedHeartbeats::FreeMemory(room.memory),
            };
        }
        wanted
    }

    /// Whether an offer of this one node is known to change nothing.
    #[inline]
    pub(super) fn can_skip(&self, cluster: &Cluster, key: NodeKey) -> bool {
        let (node, config) = (&cluster[key], &self.tree.config);
        let fits = |room: &Amounts| self.tree.by.fits_in(room, &node.free);
        node.reservation.is_none()
            && !config.multi_node
            && config.pass_interval.is_none()
            && self.killable.is_empty()
            && !(fits(cluster.minimum())
                && self.room_of_interest(cluster, node.partition).is_some_and(fits))
    }

    /// Begins to watch an offer. The result is for [`note_empty_offer`](Self::note_empty_offer).
    #[inline]
    pub(super) fn start_watching(&mut self) -> u64 {
        self.progress.observed = Observed::default();
        self.skipping.changes
    }

    /// Stores an ask's counts, and notes whether they have moved within the range that matters.
    #[inline(always)]
    pub(super) fn store_counters(
        &mut self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        before: AskCounters,
        after: AskCounters,
    ) {
        if before == after {
            return;
        }
        *self.apps[offered.app].counters_mut(offered.ask.key) = after;
        let nodes = cluster.nodes().len();
        let moved =
            |before: u32, after: u32| before != after && before.min(after) as usize <= nodes;
        // An ask for anywhere has no use for its count until places are added under the same key.
        // Heartbeats are kept exact even for that; passes have no exact reference to keep to.
        let may_delay = offered.ask.locations() > 1 || self.tree.config.pass_interval.is_none();
        let may_borrow = || cluster.partitions().any(|(_, partition)| !partition.exclusive);
        if (may_delay && moved(before.opportunities, after.opportunities))
            || (moved(before.missed_unlabelled, after.missed_unlabelled) && may_borrow())
        {
            self.skipping.note_change(cluster);
        }
    }

    /// A renewal matters when it lets an ask hold one more node. Without trading that is its only
    /// way to another node, so then each renewal on the way there is progress.
    pub(super) fn note_renewal(
        &mut self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        before: &AskCounters,
        after: &AskCounters,
    ) {
        let size = &offered.ask.any.size;
        let mut sizes = offered.ask.places().map(|(_, level)| &level.size).chain([size]);
        let wants = |size, counters| self.wants_another(cluster, offered, size, counters);
        let starved = AskCounters { renewals: u32::MAX, ..*after };
        if sizes.any(|size| wants(size, before) != wants(size, after)) {
            self.skipping.note_change(cluster);
        } else if !self.tree.config.continues_looking
            && !wants(size, after)
            && wants(size, &starved)
        {
            self.skipping.changed_at = cluster.now();
        }
    }

    /// An ask has passed up the node on offer. Notes what it would take.
    pub(super) fn note_declined(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        offered: OfferedAsk<'_>,
        counters: &AskCounters,
    ) {
        let (ask, size) = (offered.ask, &offered.ask.any.size);
        let Some(node) = offer.node.filter(|_| !self.tree.config.multi_node) else { return };
        let takes_any_node = ask.locations() == 1
            && ask.any.relax
            && cluster[offered.app].blacklist().is_empty()
            && self.killable.is_empty();
        if !takes_any_node || self.must_give_up(cluster, offered, size, counters).is_none() {
            self.progress.observed.depends_on_node = true;
        } else if !self.tree.by.fits_in(size, &cluster[node].free) {
            let least = &mut self.progress.observed.least_room;
            *least = Some(least.as_ref().map_or_else(|| size.clone(), |least| least.min(size)));
        }
    }

    /// An offer has ended with no proposal. `changes` is from its start.
    #[inline]
    pub(super) fn note_empty_offer(&mut self, cluster: &Cluster, offer: Offer, changes: u64) {
        let observed = std::mem::take(&mut self.progress.observed);
        let config = &self.tree.config;
        self.skipping.generation +=
            u64::from(observed.has_published && config.pass_interval.is_none());
        if self.skipping.changes != changes {
            return;
        }
        let generation = self.skipping.generation;
        let worth = match offer.node.filter(|_| observed.depends_on_node && !config.multi_node) {
            None => observed.least_room.map_or(WorthOffering::None, WorthOffering::WithRoom),
            Some(node) => {
                // Only when a node is offered a second time is it worth checking whether all have
                // been.
                let is_again =
                    std::mem::replace(self.skipping.empty_offers.entry(node), generation)
                        == generation;
                let is_untried = |&node: &NodeKey| {
                    self.skipping.empty_offers.get(node) != Some(&generation)
                        && cluster[node].partition == offer.partition
                        && self.is_open(cluster, node)
                };
                if is_again && !cluster.nodes().iter().any(is_untried) {
                    WorthOffering::None
                } else {
                    WorthOffering::Any
                }
            }
        };
        self.skipping.worth_offering[offer.partition] = (generation, worth);
    }
}
