//! A node's heartbeat. The node goes first to the applications that it was preempted for, then to
//! its reservation, then to everyone. The core commits each proposal before it asks for the next,
//! so [`Progress`] remembers where to go on. In Hadoop: `FairScheduler.attemptScheduling`.

use std::collections::BTreeMap;

use niddy_cluster::{
    Amounts, AppKey, Cluster, NodeKey, OfferKind, Offers, Proposal, Rules, WantedHeartbeats,
    earliest,
};
use niddy_records::Millis;

use super::FairScheduler;
use super::masters::is_over_limit;
use super::offer::suits;
use super::reload::CLEANUP_INTERVAL;
use crate::GrantsPerOffer;

/// How far the current heartbeat or pass has come.
#[derive(Clone, Debug, Default)]
pub(super) struct Progress {
    current: Option<(NodeKey, Step)>,
    /// The nodes that a continuous pass has still to offer, last first.
    later: Vec<NodeKey>,
    is_pass: bool,
    /// What is still owed here to each application that the node was preempted for, last first.
    owed: Vec<(AppKey, Amounts)>,
    /// What is left of half of the space that the node had free when it was opened to everyone.
    half_left: Amounts,
    /// The scheduler's [stamp](FairScheduler::stamp) when it began.
    stamp: u64,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    PreemptedSpace,
    Reservation,
    /// The node is open to everyone, within what one offer may grant.
    Open {
        grants: u32,
    },
}

const OPENING: Step = Step::Open { grants: 0 };

impl Offers for FairScheduler {
    #[inline]
    fn begin_offer(&mut self, cluster: &Cluster, offer: OfferKind) -> bool {
        self.refresh_if_stale(cluster);
        match offer {
            OfferKind::Heartbeat(node) => {
                if !self.could_matter(cluster, node) || self.stays_reserved(cluster, node) {
                    return false;
                }
                self.start(cluster, false);
                self.enter(cluster, node);
            }
            OfferKind::Pass => self.start_pass(cluster),
        }
        true
    }

    #[inline]
    fn next_proposal(&mut self, cluster: &Cluster) -> Option<Proposal> {
        loop {
            while let Some((node, step)) = self.progress.current.take() {
                let (proposal, next) = self.take_step(cluster, node, step);
                self.progress.current = next.map(|step| (node, step));
                if proposal.is_some() {
                    return proposal;
                }
                let is_over = self.progress.current.is_none() && !self.progress.is_pass;
                if is_over && self.progress.stamp == self.stamp(cluster) {
                    self.note_empty_offer(cluster, node);
                }
            }
            let Some(node) = self.progress.later.pop() else {
                if self.progress.is_pass && self.progress.stamp == self.stamp(cluster) {
                    self.skipping.note_empty_pass(self.progress.stamp);
                }
                return None;
            };
            if cluster.minimum().fits_in(&cluster[node].free) {
                self.enter(cluster, node);
            }
        }
    }

    fn tick(&mut self, cluster: &Cluster) -> bool {
        if cluster.is_due(self.allocations.update_interval) {
            self.update(cluster);
            self.check_starvation(cluster);
        }
        if self.cleanup.is_due && cluster.is_due(CLEANUP_INTERVAL) {
            self.clean_up_queues(cluster);
        }
        self.allocations.continuous_period.is_some_and(|period| cluster.is_due(period))
    }

    /// When periodic work could next change anything.
    #[inline]
    fn next_tick(&self, cluster: &Cluster) -> Option<Millis> {
        let interval = self.allocations.update_interval;
        let update = match self.due.is_anything() {
            true => Some(cluster.next_multiple(interval)),
            false => self.monitor.next_check(cluster, interval),
        };
        let cleanup = self.cleanup.is_due.then(|| cluster.next_multiple(CLEANUP_INTERVAL));
        let pass = self.allocations.continuous_period.filter(|_| self.is_pass_of_interest(cluster));
        earliest(earliest(update, cleanup), pass.map(|period| cluster.next_multiple(period)))
    }

    #[inline]
    fn wanted_heartbeats<'a>(&'a self, cluster: &'a Cluster) -> WantedHeartbeats<'a> {
        self.nodes_of_interest(cluster)
    }

    #[inline]
    fn wants_reserved(&self, cluster: &Cluster, node: NodeKey) -> bool {
        self.is_reserved_node_of_interest(cluster, node)
    }

    fn is_stalled(&self, cluster: &Cluster) -> bool {
        self.is_only_retrying(cluster)
    }
}

impl FairScheduler {
    #[inline]
    fn start(&mut self, cluster: &Cluster, is_pass: bool) {
        self.progress.later.clear();
        (self.progress.current, self.progress.is_pass) = (None, is_pass);
        self.progress.stamp = self.stamp(cluster);
    }

    /// A pass of continuous scheduling goes from the node with the most free memory down. Of nodes
    /// with equally much, Hadoop's `ClusterNodeTracker.sortedNodeSet` keeps only one.
    #[inline(never)]
    fn start_pass(&mut self, cluster: &Cluster) {
        self.start(cluster, true);
        let mut by_free_memory = BTreeMap::new();
        for &node in cluster.nodes() {
            by_free_memory.entry(cluster[node].free.memory).or_insert(node);
        }
        self.progress.later.extend(by_free_memory.into_values());
    }

    #[inline]
    fn enter(&mut self, cluster: &Cluster, node: NodeKey) {
        self.count_unused(cluster);
        self.progress.owed.clear();
        if !self.preempted_space.is_empty() {
            self.drop_lapsed_space(cluster, node);
            self.progress.owed.extend(self.preempted_space.on(node).rev());
        }
        let is_free = self.progress.owed.is_empty() && cluster[node].reservation.is_none();
        self.progress.current = Some((node, if is_free { OPENING } else { Step::PreemptedSpace }));
    }

    /// Returns what the step proposes, and the step that follows.
    #[inline]
    fn take_step(
        &mut self,
        cluster: &Cluster,
        node: NodeKey,
        step: Step,
    ) -> (Option<Proposal>, Option<Step>) {
        match step {
            Step::PreemptedSpace => match self.serve_preempted_for(cluster, node) {
                // Hadoop lets others take the free space that the victims' is to be added to.
                None if cluster.rules() != Rules::Hadoop && self.preempted_space.is_on(node) => {
                    (None, None)
                }
                None => (None, Some(Step::Reservation)),
                proposal => (proposal, Some(Step::PreemptedSpace)),
            },
            Step::Reservation => match cluster[node].reservation.map(|key| &cluster[key].size) {
                None => (None, Some(OPENING)),
                Some(_) if !self.is_reservation_valid(cluster, node, || self.unused.clone()) => {
                    (Some(Proposal::Unreserve(node)), Some(OPENING))
                }
                Some(size) if size.fits_in(&cluster[node].free) => {
                    (self.offer_reserved(cluster, node), None)
                }
                Some(_) => (None, None),
            },
            Step::Open { grants } => {
                let proposal = self.offer_to_all(cluster, node);
                if self.allocations.config.grants_per_offer == GrantsPerOffer::One {
                    return (proposal, None);
                }
                let Some(size) = granted_size(cluster, proposal.as_ref()) else {
                    return (proposal, None);
                };
                let grants = grants.saturating_add(1);
                let goes_on = match self.allocations.config.grants_per_offer {
                    GrantsPerOffer::One => false,
                    GrantsPerOffer::HalfOfFree => {
                        let half_left = &mut self.progress.half_left;
                        if grants == 1 {
                            *half_left = cluster[node].free.map(|amount| amount / 2);
                        }
                        *half_left -= size;
                        !half_left.any_negative()
                    }
                    GrantsPerOffer::UpTo(most) => grants < most,
                    GrantsPerOffer::Unlimited => true,
                };
                (proposal, goes_on.then_some(Step::Open { grants }))
            }
        }
    }

    /// Offers the node to each application that it was preempted for, until that has had as much.
    #[inline(never)]
    fn serve_preempted_for(&mut self, cluster: &Cluster, node: NodeKey) -> Option<Proposal> {
        while let Some((app, owed)) = self.progress.owed.pop() {
            let Some(proposal) = self.offer_to(cluster, node, app) else { continue };
            if let Some(size) = granted_size(cluster, Some(&proposal)) {
                let owed = owed.shortfall(size);
                self.progress.owed.extend((!owed.is_zero()).then_some((app, owed)));
            }
            return Some(proposal);
        }
        None
    }

    /// Whether the reservation of `node` is still for a container that could be granted there.
    #[inline]
    pub(super) fn is_reservation_valid(
        &self,
        cluster: &Cluster,
        node: NodeKey,
        unused: impl FnOnce() -> Amounts,
    ) -> bool {
        let node = &cluster[node];
        let Some(reserved) = node.reservation.map(|key| &cluster[key]) else { return false };
        let (app, attempt) = (&cluster[reserved.app], &self.attempts[reserved.app]);
        let has_room = |size| self.queues.has_room(attempt.leaf, size);
        app.asks.get(reserved.key).is_some_and(|ask| suits(ask, node) && has_room(&ask.any.size))
            && !(attempt.needs_master
                && is_over_limit(app, self.queues[attempt.leaf].master_room(&unused()).as_ref()))
    }
}

#[inline]
fn granted_size<'a>(cluster: &'a Cluster, proposal: Option<&Proposal>) -> Option<&'a Amounts> {
    match proposal? {
        Proposal::Grant(placement) => placement.size(cluster),
        _ => None,
    }
}
