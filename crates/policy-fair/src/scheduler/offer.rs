//! One offer of one node: down the tree in order of rank, until somebody takes or reserves it. In
//! Hadoop: `FSParentQueue.assignContainer`, `FSLeafQueue.assignContainer`,
//! `FSAppAttempt.assignContainer`.

use niddy_cluster::{
    Amounts, AppKey, Ask, Cluster, Locality, Node, NodeKey, Placement, Proposal, QueueKey, Table,
};

use super::attempt::{Attempt, is_reservable};
use super::delay_scheduling::level_on;
use super::masters::is_over_limit;
use super::preempted_space::PreemptedSpace;
use super::queue::Queue;
use super::{FairScheduler, Queues};
use crate::config::Allocations;
use crate::rounding;
use crate::schedulables::{Position, SmallestAsk};

/// Whether `ask` could run on `node` once that is empty.
#[inline]
pub(super) fn suits(ask: &Ask, node: &Node) -> bool {
    ask.any.count > 0 && ask.any.size.fits_in(&node.total) && ask.is_open_to(node)
}

impl FairScheduler {
    /// Offers `node` to everyone.
    #[inline]
    pub(super) fn offer_to_all(&mut self, cluster: &Cluster, node: NodeKey) -> Option<Proposal> {
        self.smallest_ask().filter(|smallest_ask| smallest_ask.reacts_to(&cluster[node]))?;
        self.offer_to_root(cluster, node)
    }

    #[inline(never)]
    fn offer_to_root(&mut self, cluster: &Cluster, node: NodeKey) -> Option<Proposal> {
        self.make_offer(cluster, node, |offer| {
            let root = &offer.queues[QueueKey::ROOT];
            offer.visit_parent(root, &root.room())
        })
    }

    /// Offers `node` to one application, ahead of the order and whatever its blacklist says.
    pub(super) fn offer_to(
        &mut self,
        cluster: &Cluster,
        node: NodeKey,
        app: AppKey,
    ) -> Option<Proposal> {
        self.make_offer(cluster, node, |offer| {
            let leaf = offer.attempts[app].leaf;
            let master_room = offer.queues[leaf].master_room(offer.unused);
            offer.visit_app(app, &offer.queues.room(leaf), master_room.as_ref())
        })
    }

    /// Offers a node to the ask that it is reserved for, which fits it now.
    #[inline(never)]
    pub(super) fn offer_reserved(&mut self, cluster: &Cluster, node: NodeKey) -> Option<Proposal> {
        let reserved = &cluster[cluster[node].reservation?];
        let ask = cluster[reserved.app].asks.get(reserved.key)?;
        self.make_offer(cluster, node, |offer| {
            offer.trace(reserved.app, true);
            let locality = offer.count_offer(reserved.app, ask)?;
            match offer.place(reserved.app, ask, locality)? {
                Proposal::Grant(placement) => Some(Proposal::Fulfil(placement)),
                _ => None,
            }
        })
    }

    #[inline]
    fn make_offer(
        &mut self,
        cluster: &Cluster,
        key: NodeKey,
        offer_it: impl FnOnce(&mut Offer<'_>) -> Option<Proposal>,
    ) -> Option<Proposal> {
        let mut offer = Offer {
            cluster,
            key,
            node: &cluster[key],
            allocations: &self.allocations,
            queues: &self.queues,
            attempts: &mut self.attempts,
            preempted_space: &self.preempted_space,
            unused: &self.unused,
            has_counted: false,
            now_at_master_limit: Vec::new(),
        };
        let proposal = offer_it(&mut offer);
        let Offer { has_counted, now_at_master_limit, .. } = offer;
        if has_counted {
            self.skipping.note_counted(cluster.now());
        }
        for leaf in now_at_master_limit {
            self.reorder_queues(cluster, leaf);
        }
        proposal
    }
}

/// What an offer reads, and the little that it changes.
struct Offer<'a> {
    cluster: &'a Cluster,
    key: NodeKey,
    node: &'a Node,
    allocations: &'a Allocations,
    queues: &'a Queues,
    attempts: &'a mut Table<AppKey, Attempt>,
    preempted_space: &'a PreemptedSpace,
    unused: &'a Amounts,
    /// Delay scheduling has moved on.
    has_counted: bool,
    /// Leaves whose limit on masters has fallen since they were last ordered.
    now_at_master_limit: Vec<QueueKey>,
}

impl Offer<'_> {
    #[inline]
    fn is_worth_asking(&self, position: Option<&Position>, room: &Amounts) -> bool {
        position.is_some_and(|position| self.reacts(&position.smallest_ask, room))
    }

    #[inline]
    fn reacts(&self, smallest_ask: &SmallestAsk, room: &Amounts) -> bool {
        smallest_ask.reacts_to(self.node) && smallest_ask.size.fits_in(room)
    }

    /// `room` is by how much the queue may grow, given its own maximum and those above it.
    fn visit_parent(&mut self, parent: &Queue, room: &Amounts) -> Option<Proposal> {
        let queues = self.queues;
        parent.sorted_children.find_map(|key| {
            let child = &queues[key];
            self.is_worth_asking(child.position.as_ref(), room).then_some(())?;
            let room = room.min(&child.room());
            match (child.is_leaf, child.sorted_masters.smallest_ask()) {
                (false, _) => self.visit_parent(child, &room),
                (true, None) => child.sorted_apps.find_map(|app| self.ask(app, &room, None)),
                (true, Some(master)) => self.visit_leaf_with_masters(key, master, &room),
            }
        })
    }

    /// `master` is the smallest of those that wait there.
    #[inline(never)]
    fn visit_leaf_with_masters(
        &mut self,
        key: QueueKey,
        master: &SmallestAsk,
        room: &Amounts,
    ) -> Option<Proposal> {
        let leaf = &self.queues[key];
        let master_room = leaf.master_room(self.unused);
        let is_at_limit = master_room.as_ref().is_some_and(|most| !master.size.fits_in(most));
        let masters = (!is_at_limit && self.reacts(master, room)).then_some(&leaf.sorted_masters);
        let proposal = leaf
            .sorted_apps
            .merge(masters)
            .find_map(|app| self.ask(app, room, master_room.as_ref()));
        if is_at_limit && proposal.is_none() {
            self.now_at_master_limit.push(key);
        }
        proposal
    }

    #[inline(always)]
    fn ask(
        &mut self,
        app: AppKey,
        room: &Amounts,
        master_room: Option<&Amounts>,
    ) -> Option<Proposal> {
        let is_asked = self.is_worth_asking(self.attempts[app].position.as_ref(), room)
            && !self.cluster[app].has_blacklisted(self.node);
        is_asked.then(|| self.visit_app(app, room, master_room))?
    }

    /// The first ask that would take this node is the only one tried, whether it fits or not.
    #[inline]
    fn visit_app(
        &mut self,
        key: AppKey,
        room: &Amounts,
        master_room: Option<&Amounts>,
    ) -> Option<Proposal> {
        let (app, node) = (&self.cluster[key], self.node);
        if self.attempts[key].needs_master && is_over_limit(app, master_room) {
            return None;
        }
        self.trace(key, false);
        for ask in app.asks.all() {
            if suits(ask, node)
                && ask.any.size.fits_in(room)
                && let Some(locality) = self.count_offer(key, ask)
            {
                return self.place(key, ask, locality);
            }
        }
        None
    }

    #[inline]
    fn trace(&self, app: AppKey, reserved: bool) {
        tracing::trace!(
            app = %self.attempts[app].id.application(), node = %self.node.id, reserved,
            "Node offered to app"
        );
    }

    /// Counts this offer for `ask`, and returns the level at which it takes the node, if it does.
    #[inline]
    fn count_offer(&mut self, app: AppKey, ask: &Ask) -> Option<Locality> {
        let localities = &mut self.attempts[app].localities;
        let (allowed, matters) = localities.offer(ask.key, self.allocations.delay, self.cluster);
        self.has_counted |= matters;
        level_on(ask, self.node, allowed)
    }

    /// Grants a container if it fits, and otherwise reserves the node if it may.
    #[inline]
    fn place(&mut self, app: AppKey, ask: &Ask, locality: Locality) -> Option<Proposal> {
        let size = &ask.level(self.node, locality)?.size;
        let proposal = if size.fits_in(&self.node.free) {
            self.attempts[app].localities.tighten(ask.key, locality);
            Proposal::Grant
        } else if self.may_reserve(app, size, locality) {
            Proposal::Reserve
        } else {
            return None;
        };
        Some(proposal(Placement { app, key: ask.key, node: self.key, locality, reclaimed: None }))
    }

    #[inline(never)]
    fn may_reserve(&self, key: AppKey, size: &Amounts, locality: Locality) -> bool {
        let (cluster, attempt) = (self.cluster, &self.attempts[key]);
        let (app, by) = (&cluster[key], self.queues[attempt.leaf].calculator(cluster));
        let most =
            |nodes| rounding::reservable_nodes(nodes, self.allocations.config.reservable_nodes);
        let is_under_cap = || match locality {
            Locality::Node => true,
            Locality::Rack => {
                let rack_of = |&reservation: &niddy_cluster::ContainerKey| {
                    cluster[cluster[reservation].node].rack
                };
                let racks = app.reservations.iter().map(rack_of);
                racks.filter(|&rack| rack == self.node.rack).count()
                    < most(cluster.rack_size(self.node.rack))
            }
            Locality::Any => app.reservations.len() < most(cluster.nodes().len()),
        };
        self.node.reservation.is_none()
            && attempt.is_starved(app, &self.queues[attempt.leaf], cluster)
            && is_reservable(size, by, self.allocations, cluster.total())
            && !self.preempted_space.is_for(self.key, attempt.id)
            && is_under_cap()
    }
}
