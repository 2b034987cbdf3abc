//! Offering nodes to the queues. In Hadoop: `CapacityScheduler.allocateContainersToNode`.
//!
//! A heartbeat or an asynchronous pass makes any number of *offers*. One offer
//! walks down the tree (`queues`) until an application can use a node (`asks`). What it finds is
//! checked once more against every limit, and only then proposed (`commit`).

mod asks;
mod commit;
mod nodes;
mod passes;
mod queues;
mod reservations;
mod skipping;

use std::collections::VecDeque;

use niddy_cluster::{
    Amounts, Cluster, Locality, NodeKey, OfferKind, Offers, PartitionKey, Placement, Proposal,
    QueueKey, WantedHeartbeats, earliest,
};
use niddy_records::{ContainerId, Millis};
pub(crate) use nodes::NodeOrder;
pub(crate) use passes::Passes;
pub(crate) use skipping::OfferSkipping;

use crate::scheduler::CapacityScheduler;
use crate::users::Sharing;

/// What is on offer.
#[derive(Clone, Copy, Debug)]
struct Offer {
    partition: PartitionKey,
    /// The one node, or `None` for all of the partition's.
    node: Option<NodeKey>,
    /// Whether a shared label's nodes are being lent to asks that have no label.
    lent: bool,
}

impl Offer {
    /// The partition whose asks it is for.
    #[inline]
    fn serves(self) -> PartitionKey {
        if self.lent { PartitionKey::DEFAULT } else { self.partition }
    }

    #[inline]
    fn sharing(self) -> Sharing {
        if self.lent { Sharing::Borrowing } else { Sharing::Competing }
    }
}

/// What an offer found.
#[derive(Clone, Debug)]
struct Assignment {
    placement: Placement,
    /// Whether the node has room now. If not, it is to be reserved.
    has_room: bool,
    /// Whether its user is over their limit, and may have it only by a trade.
    is_over_user_limit: bool,
    /// The node whose reservation the application gives up for this.
    traded: Option<NodeKey>,
    /// The condemned containers whose space it needs.
    victims: Option<Box<[ContainerId]>>,
}

impl Assignment {
    #[inline]
    fn reclaimed(&self) -> Amounts {
        self.placement.reclaimed.as_deref().cloned().unwrap_or_default()
    }
}

/// What an offer came to, whether or not its assignment passed the last checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Nothing,
    Grant { locality: Locality, refused: bool },
    Reservation,
}

/// How far the current heartbeat or pass has come.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    stage: Stage,
    proposals: VecDeque<Proposal>,
    /// Where the last assignment was charged, which may have taken a parent past its maximum.
    charged: Option<(QueueKey, PartitionKey)>,
    /// How far a multi-node offer has come in serving reservations, as a node's position.
    served_up_to: usize,
    observed: skipping::Observed,
}

#[derive(Clone, Copy, Debug, Default)]
enum Stage {
    #[default]
    Over,
    Heartbeat {
        node: NodeKey,
        grants: u32,
        off_switch: u32,
    },
    Pass,
}

impl Offers for CapacityScheduler {
    #[inline]
    fn begin_offer(&mut self, cluster: &Cluster, offer: OfferKind) -> bool {
        self.skipping.catch_up(cluster);
        self.progress.stage = match offer {
            OfferKind::Heartbeat(_) if self.tree.config.pass_interval.is_some() => return false,
            OfferKind::Heartbeat(node) => {
                if self.can_skip(cluster, node) {
                    return false;
                }
                Stage::Heartbeat { node, grants: 0, off_switch: 0 }
            }
            OfferKind::Pass => {
                self.start_pass(cluster);
                Stage::Pass
            }
        };
        // Any are left only after one that was refused.
        while self.progress.proposals.pop_front().is_some() {}
        (self.progress.charged, self.progress.served_up_to) = (None, 0);
        true
    }

    #[inline]
    fn next_proposal(&mut self, cluster: &Cluster) -> Option<Proposal> {
        loop {
            if let Some(proposal) = self.progress.proposals.pop_front() {
                return Some(proposal);
            }
            if let Some((leaf, partition)) = self.progress.charged {
                match self.overflow(cluster, leaf, partition) {
                    Some(victim) => return Some(Proposal::Kill(victim)),
                    None => self.progress.charged = None,
                }
            }
            self.progress.stage = match self.progress.stage {
                Stage::Over => return None,
                Stage::Heartbeat { node, grants, off_switch } => {
                    self.continue_heartbeat(cluster, node, grants, off_switch)
                }
                Stage::Pass => match self.continue_pass(cluster) {
                    true => Stage::Pass,
                    false => Stage::Over,
                },
            };
        }
    }

    fn tick(&mut self, cluster: &Cluster) -> bool {
        self.run_monitors(cluster);
        if self.sorting_interval(cluster).is_some_and(|interval| cluster.is_due(interval)) {
            self.sort_nodes(cluster);
        }
        self.next_pass(cluster).is_some_and(|time| time <= cluster.now())
    }

    fn next_tick(&self, cluster: &Cluster) -> Option<Millis> {
        let config = &self.tree.config;
        let has_any =
            config.pass_interval.is_some() || config.multi_node || self.is_monitor_awake();
        if has_any { self.next_periodic_work(cluster) } else { None }
    }

    fn wanted_heartbeats<'a>(&'a self, cluster: &'a Cluster) -> WantedHeartbeats<'a> {
        self.heartbeats_of_interest(cluster)
    }

    fn wants_reserved(&self, _: &Cluster, _: NodeKey) -> bool {
        self.tree.config.pass_interval.is_none()
    }

    fn is_stalled(&self, cluster: &Cluster) -> bool {
        self.skipping.has_lasted(cluster) && self.next_tick(cluster).is_none()
    }
}

impl CapacityScheduler {
    #[inline(never)]
    fn next_periodic_work(&self, cluster: &Cluster) -> Option<Millis> {
        let sort = self.sorting_interval(cluster).map(|interval| cluster.next_multiple(interval));
        earliest(earliest(self.next_pass(cluster), self.next_monitor(cluster)), sort)
    }

    /// Makes a heartbeat's next offer. An assignment that was refused still uses up its quota.
    #[inline]
    fn continue_heartbeat(
        &mut self,
        cluster: &Cluster,
        node: NodeKey,
        grants: u32,
        off_switch: u32,
    ) -> Stage {
        self.skipping.catch_up(cluster);
        let outcome = if self.tree.config.multi_node {
            if self.serve_next_reservation(cluster, cluster[node].partition) {
                return self.progress.stage;
            }
            self.offer_partition(cluster, cluster[node].partition)
        } else {
            self.offer_node(cluster, node)
        };
        let Outcome::Grant { locality, refused } = outcome else { return Stage::Over };
        let (grants, off_switch) = (grants + 1, off_switch + u32::from(locality == Locality::Any));
        let config = &self.tree.config;
        // With no limit on grants, Hadoop's `CapacityScheduler.canAllocateMore` would repeat a
        // refused assignment for ever.
        let may_grant = config.max_grants.map_or(!refused, |most| grants < most);
        match may_grant && off_switch < config.max_off_switch.max(1) {
            true => Stage::Heartbeat { node, grants, off_switch },
            false => Stage::Over,
        }
    }

    /// A reserved node serves only its reservation.
    #[inline]
    fn offer_node(&mut self, cluster: &Cluster, node: NodeKey) -> Outcome {
        if cluster[node].reservation.is_some() {
            self.serve_reservation(cluster, node);
            return Outcome::Nothing;
        }
        match self.is_open(cluster, node) {
            true => self.offer_anew(cluster, cluster[node].partition, Some(node)),
            false => Outcome::Nothing,
        }
    }

    /// Whether a node is unreserved, and has room for the smallest container.
    #[inline]
    fn is_open(&self, cluster: &Cluster, key: NodeKey) -> bool {
        let suffices = |room: &Amounts| self.tree.by.fits_in(cluster.minimum(), room);
        let with_kills =
            || !self.killable.is_empty() && suffices(&self.killable.room_on(cluster, key));
        cluster[key].reservation.is_none() && (suffices(&cluster[key].free) || with_kills())
    }

    /// Offers nodes to the asks for their partition, and failing that lends them if it is shared.
    #[inline(never)]
    fn offer_anew(
        &mut self,
        cluster: &Cluster,
        partition: PartitionKey,
        node: Option<NodeKey>,
    ) -> Outcome {
        let watch = self.start_watching();
        let mut offer = Offer { partition, node, lent: false };
        let outcome = loop {
            match self.offer_to_root(cluster, offer) {
                Some(found) => break self.propose(cluster, offer, found),
                None if offer.lent || cluster[partition].exclusive => break Outcome::Nothing,
                None => offer.lent = true,
            }
        };
        if self.progress.proposals.is_empty() {
            self.progress.observed.depends_on_node |= outcome != Outcome::Nothing;
            self.note_empty_offer(cluster, offer, watch);
        }
        outcome
    }
}
