//! One application's answer to an offer: its asks in order, each at the closest level that will do.
//! In Hadoop: `RegularContainerAllocator`.

use niddy_cluster::{
    Amounts, AppKey, Ask, Cluster, Level, Locality, Master, NodeKey, PartitionKey, Placement,
};
use tracing::trace;

use super::{Assignment, Offer};
use crate::apps::AskCounters;
use crate::scheduler::CapacityScheduler;

/// What an application's leaf and user leave it.
pub(super) struct Bounds {
    pub(super) headroom: Amounts,
    /// By how much its user is over their limit, if they are.
    pub(super) excess: Option<Amounts>,
}

pub(super) enum AllocationState {
    Found(Assignment),
    NextAsk,
    NextApp,
    /// The ask is larger than the leaf's headroom, so the leaf is offered no more.
    QueueLimit,
}

/// One ask as an offer meets it.
#[derive(Clone, Copy)]
pub(super) struct OfferedAsk<'a> {
    pub(super) app: AppKey,
    pub(super) ask: &'a Ask,
    /// `None` when a node is serving its own reservation, which has passed every limit already.
    pub(super) bounds: Option<&'a Bounds>,
}

impl CapacityScheduler {
    #[inline]
    pub(super) fn offer_to_app(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        app: AppKey,
        bounds: &Bounds,
    ) -> AllocationState {
        let entry = &cluster[app];
        trace!(
            app = %entry.attempt.application(),
            node = ?offer.node.map_or("*", |node| cluster[node].id.host()),
            reserved = false,
            "Node offered to app"
        );
        let is_barred =
            offer.lent && entry.master == Master::Awaited && !self.tree.config.lends_to_masters;
        if is_barred || entry.asks.iter().all(|ask| ask.partition != offer.serves()) {
            return AllocationState::NextApp;
        }
        for ask in entry.asks.iter() {
            let before = self.apps[app].counters(ask.key);
            let mut counters = before;
            let offered = OfferedAsk { app, ask, bounds: Some(bounds) };
            let answer =
                self.offer_to_ask(cluster, offer, offered, &bounds.headroom, &mut counters);
            self.store_counters(cluster, offered, before, counters);
            if !matches!(answer, AllocationState::NextAsk) {
                return answer;
            }
        }
        AllocationState::NextApp
    }

    #[inline]
    fn offer_to_ask(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        offered: OfferedAsk<'_>,
        headroom: &Amounts,
        counters: &mut AskCounters,
    ) -> AllocationState {
        let (ask, trades) = (offered.ask, self.tree.config.continues_looking);
        if !trades && !self.wants_another(cluster, offered, &ask.any.size, counters) {
            return AllocationState::NextAsk;
        }
        // This comes before the ask's partition is looked at, so an ask for another can fail it.
        let fits = |room: &Amounts| self.tree.by.fits_in(&ask.any.size, room);
        let tradable = self.apps[offered.app].reserved(offer.partition);
        if !(fits(headroom) || (trades && fits(&(headroom + tradable)))) {
            return AllocationState::QueueLimit;
        }
        let is_unlabelled = ask.partition == PartitionKey::DEFAULT;
        counters.missed_unlabelled =
            counters.missed_unlabelled.saturating_add(is_unlabelled.into());
        let has_missed_all = counters.missed_unlabelled as usize >= cluster.nodes().len();
        if offer.lent && !(is_unlabelled && has_missed_all) {
            return AllocationState::NextApp;
        }
        if ask.partition != offer.serves() {
            return AllocationState::NextAsk;
        }
        let answer = match offer.node {
            Some(node) => self.try_node(cluster, offered, node, counters),
            None => self.try_nodes(cluster, offer, offered, counters),
        };
        match &answer {
            AllocationState::Found(found) => self.reset_delays(cluster, &found.placement, counters),
            _ => self.note_declined(cluster, offer, offered, counters),
        }
        answer
    }

    /// Hadoop's `RegularContainerAllocator.doAllocation` resets the counts for an assignment, even
    /// one that is then refused.
    #[inline]
    fn reset_delays(&self, cluster: &Cluster, placement: &Placement, counters: &mut AskCounters) {
        match placement.locality {
            Locality::Node => counters.opportunities = 0,
            Locality::Rack if self.tree.config.rack_delay_reset => counters.opportunities = 0,
            Locality::Rack | Locality::Any => {}
        }
        if cluster[placement.node].partition == PartitionKey::DEFAULT {
            counters.missed_unlabelled = 0;
        }
    }

    /// A node counts as an opportunity unless the ask could never have taken it.
    #[inline]
    pub(super) fn try_node(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        node: NodeKey,
        counters: &mut AskCounters,
    ) -> AllocationState {
        if cluster[offered.app].has_blacklisted(&cluster[node]) {
            return AllocationState::NextApp;
        }
        let before = counters.opportunities;
        counters.opportunities = before.saturating_add(1);
        let answer = self.try_levels(cluster, offered, node, counters);
        if matches!(answer, AllocationState::NextAsk) && offered.bounds.is_some() {
            counters.opportunities = before;
        }
        answer
    }

    #[inline]
    fn try_levels(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        key: NodeKey,
        counters: &AskCounters,
    ) -> AllocationState {
        let (ask, node) = (offered.ask, &cluster[key]);
        let fit = |level, locality| self.fit(cluster, offered, key, level, locality, counters);
        let wanted = |place| ask.at(place).filter(|level| level.count > 0);
        if let Some(rack) = wanted(node.rack) {
            if let Some(found) = wanted(node.name).and_then(|level| fit(level, Locality::Node)) {
                return AllocationState::Found(found);
            } else if !rack.relax {
                return AllocationState::NextAsk;
            }
            let delay = i64::from(self.tree.config.node_delay).min(cluster.nodes().len() as i64);
            if i64::from(counters.opportunities) > delay
                && let Some(found) = fit(rack, Locality::Rack)
            {
                return AllocationState::Found(found);
            }
        }
        if !ask.any.relax {
            return AllocationState::NextAsk;
        }
        let has_waited =
            offered.bounds.is_none() || self.has_waited_for_racks(cluster, ask, counters);
        let found = has_waited.then(|| fit(&ask.any, Locality::Any)).flatten();
        found.map_or(AllocationState::NextApp, AllocationState::Found)
    }

    #[inline]
    fn has_waited_for_racks(&self, cluster: &Cluster, ask: &Ask, counters: &AskCounters) -> bool {
        let (places, nodes) = (ask.locations() - 1, cluster.nodes().len());
        match self.tree.config.rack_delay {
            _ if places == 0 => true,
            Some(further) => {
                let delay = i64::from(self.tree.config.node_delay) + i64::from(further);
                i64::from(counters.opportunities) > delay.min(nodes as i64)
            }
            None => {
                let wait_factor = (places as f32 / nodes as f32).min(1.0);
                (ask.any.count as f32 * wait_factor).min(nodes as f32)
                    < counters.opportunities as f32
            }
        }
    }

    /// A grant if the node has room, and else a reservation if the application may make one.
    #[inline(always)]
    fn fit(
        &self,
        cluster: &Cluster,
        offered: OfferedAsk<'_>,
        node: NodeKey,
        level: &Level,
        locality: Locality,
        counters: &AskCounters,
    ) -> Option<Assignment> {
        let (by, size) = (self.tree.by, &level.size);
        if !by.fits_in(size, &cluster[node].total) {
            return None;
        }
        let fits = by.fits_in(size, &cluster[node].free);
        let kills = if fits { None } else { self.make_room(cluster, offered.app, node, size) };
        let has_room = fits || kills.is_some();
        let traded = match self.must_give_up(cluster, offered, size, counters) {
            None => None,
            Some(amount) if has_room => Some(self.reservation_to_trade(cluster, offered, &amount)?),
            Some(_) => return None,
        };
        let (victims, reclaimed) =
            kills.map(|(victims, space)| (victims.into(), Box::new(space))).unzip();
        let placement =
            Placement { app: offered.app, key: offered.ask.key, node, locality, reclaimed };
        let is_over_user_limit = offered.bounds.is_some_and(|bounds| bounds.excess.is_some());
        Some(Assignment { placement, has_room, is_over_user_limit, traded, victims })
    }
}
