//! Holding a node for a container that does not fit there yet. In Hadoop:
//! `RegularContainerAllocator.shouldAllocOrReserveNewContainer`.
//!
//! An ask holds as many nodes as it wants containers, and more the longer it starves. When it may
//! hold no more, or its queue or user is at a limit, it can still trade one for a node with room.

use niddy_cluster::{Amounts, Cluster, NodeKey, PartitionKey, Proposal, millis};
use niddy_records::Millis;
use tracing::trace;

use super::Assignment;
use super::asks::{AllocationState, Bounds, OfferedAsk};
use crate::apps::AskCounters;
use crate::scheduler::CapacityScheduler;

impl CapacityScheduler {
    /// How much each round of renewals adds to the nodes that an ask may hold. It is less for a
    /// large container, whose reservations keep more space idle.
    fn spreading_rate(&self, offered: OfferedAsk<'_>, size: &Amounts) -> f32 {
        let rules = &self.tree[self.apps[offered.app].queue].rules;
        1.0 - self.tree.by.ratio(size, &rules.max_container).min(rules.container_range)
    }

    /// Whether an ask holds fewer nodes than it may.
    #[inline]
    pub(super) fn wants_another(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        size: &Amounts,
        counters: &AskCounters,
    ) -> bool {
        let surplus = counters.reservations.checked_sub(offered.ask.any.count);
        surplus.is_none_or(|surplus| self.has_starved(cluster, offered, size, counters, surplus))
    }

    /// Whether an ask has waited long enough to hold more than `surplus` nodes beyond its count.
    #[inline(never)]
    fn has_starved(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        size: &Amounts,
        counters: &AskCounters,
        surplus: u32,
    ) -> bool {
        if self.tree.config.pass_interval.is_some() {
            return self.next_spread(offered, counters).is_some_and(|time| time <= cluster.now());
        }
        let rounds = counters.renewals as f32 / counters.reservations as f32;
        (rounds * self.spreading_rate(offered, size)) as u32 > surplus
    }

    /// When an ask that holds all the nodes it may can hold one more, in asynchronous mode. Every
    /// pass is a round of renewals, so they are told by the clock rather than counted.
    pub(super) fn next_spread(
        &self,
        offered: OfferedAsk<'_>,
        counters: &AskCounters,
    ) -> Option<Millis> {
        let config = &self.tree.config;
        let interval = millis(config.pass_interval?).max(1);
        let surplus = counters.reservations.checked_sub(offered.ask.any.count)?;
        let rate =
            self.spreading_rate(offered, &offered.ask.any.size) * config.passes.max(1) as f32;
        let passes = (rate > 0.0).then(|| ((surplus + 1) as f32 / rate).ceil() as u64)?;
        Some(counters.reserved_at.saturating_add(passes.saturating_mul(interval)))
    }

    /// The reserved space that an ask must give up to take one more node, if any.
    #[inline(always)]
    pub(super) fn must_give_up(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        size: &Amounts,
        counters: &AskCounters,
    ) -> Option<Amounts> {
        let (by, bounds) = (self.tree.by, offered.bounds?);
        // Without trading, the ask has been held to the headroom and to its number of nodes
        // already.
        if !self.tree.config.continues_looking {
            return None;
        }
        if bounds.excess.is_none() && by.fits_in(size, &bounds.headroom) {
            return (!self.wants_another(cluster, offered, size, counters)).then(|| size.clone());
        }
        self.must_give_up_at_limit(cluster, offered, size, bounds, counters)
    }

    #[inline(never)]
    fn must_give_up_at_limit(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        size: &Amounts,
        bounds: &Bounds,
        counters: &AskCounters,
    ) -> Option<Amounts> {
        let by = self.tree.by;
        let over_headroom = by.difference(size, &bounds.headroom);
        let over_limits = by.max(
            cluster.total(),
            &over_headroom,
            bounds.excess.as_ref().unwrap_or(const { &Amounts::ZERO }),
        );
        if by.any_positive(over_limits) {
            return Some(over_limits.clone());
        }
        (!self.wants_another(cluster, offered, size, counters)).then(|| size.clone())
    }

    /// Of the nodes that an ask holds for at least `amount`, the one that joined first.
    pub(super) fn reservation_to_trade(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        amount: &Amounts,
    ) -> Option<NodeKey> {
        let held = cluster[offered.app].reservations.iter().map(|&key| &cluster[key]);
        let enough = held
            .filter(|held| held.key == offered.ask.key && self.tree.by.fits_in(amount, &held.size));
        enough.map(|held| held.node).min_by_key(|&node| cluster[node].position)
    }

    /// Fulfils a node's reservation, renews it, or drops it if it is no longer wanted.
    #[inline(never)]
    pub(super) fn serve_reservation(&mut self, cluster: &Cluster, node: NodeKey) {
        let Some(held) = cluster[node].reservation.map(|key| &cluster[key]) else { return };
        let (app, entry) = (held.app, &cluster[held.app]);
        trace!(
            app = %entry.attempt.application(),
            node = ?cluster[node].id.host(),
            reserved = true,
            "Node offered to app"
        );
        let Some(ask) = entry.asks.get(held.key).filter(|ask| ask.any.count > 0) else {
            return self.progress.proposals.push_back(Proposal::Unreserve(node));
        };
        let offered = OfferedAsk { app, ask, bounds: None };
        let before = self.apps[app].counters(ask.key);
        let mut counters = before;
        // The ask may have shrunk since, but the container keeps the size that was reserved.
        let by = self.tree.by;
        let fits =
            |found: &Assignment| by.fits_in(&held.size, &(found.reclaimed() + &cluster[node].free));
        match self.try_node(cluster, offered, node, &mut counters) {
            AllocationState::Found(found) if found.has_room && fits(&found) => {
                if self.send_victims(cluster, &found) {
                    self.progress.proposals.push_back(Proposal::Fulfil(found.placement));
                }
            }
            AllocationState::Found(_) => {
                counters.renewals = counters.renewals.saturating_add(1);
                self.note_renewal(cluster, offered, &before, &counters);
            }
            AllocationState::NextAsk | AllocationState::NextApp | AllocationState::QueueLimit => {}
        }
        self.store_counters(cluster, offered, before, counters);
    }

    /// Serves the next reserved node of a partition, or says that all have been.
    pub(super) fn serve_next_reservation(
        &mut self,
        cluster: &Cluster,
        partition: PartitionKey,
    ) -> bool {
        let from =
            if cluster.reserved_nodes() == 0 { usize::MAX } else { self.progress.served_up_to };
        let is_due = |&&node: &&NodeKey| {
            cluster[node].partition == partition && cluster[node].reservation.is_some()
        };
        let next = cluster.nodes().iter().skip(from).find(is_due).copied();
        self.progress.served_up_to = next.map_or(0, |node| cluster[node].position + 1);
        next.inspect(|&node| self.serve_reservation(cluster, node)).is_some()
    }
}
