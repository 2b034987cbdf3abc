//! The last checks on an assignment. They are stricter than those on the way down the tree, so they
//! can refuse it. In Hadoop: `CapacityScheduler.tryCommit`, `FiCaSchedulerApp.accept`.

use niddy_cluster::{Amounts, Cluster, Proposal, QueueKey};

use super::{Assignment, Offer, Outcome};
use crate::scheduler::CapacityScheduler;

impl CapacityScheduler {
    /// Proposes an assignment, after what it releases, unless the last checks refuse it.
    #[inline]
    pub(super) fn propose(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        found: Assignment,
    ) -> Outcome {
        let (app, locality, has_room) =
            (found.placement.app, found.placement.locality, found.has_room);
        if found.traded.is_some() {
            // Hadoop's `FiCaSchedulerApp.findNodeToUnreserve` reads the headroom as it picks the
            // reservation, which renews its user limits.
            self.read_headroom(cluster, app);
        }
        let refused = !(self.passes_last_checks(cluster, offer, &found)
            && self.send_victims(cluster, &found));
        if !refused {
            let progress = &mut self.progress;
            if let Some(node) = found.traded {
                progress.proposals.push_back(Proposal::Unreserve(node));
            }
            progress.proposals.push_back(match has_room {
                true => Proposal::Grant(found.placement),
                false => Proposal::Reserve(found.placement),
            });
            if !self.killable.is_empty() {
                progress.charged = Some((self.apps[app].queue, offer.partition));
            }
        }
        if has_room { Outcome::Grant { locality, refused } } else { Outcome::Reservation }
    }

    /// The node must be unreserved, the user within their limit, and every queue above within its
    /// maximum in each type. What the assignment releases counts in its favour, whoever had it.
    #[inline]
    fn passes_last_checks(&self, cluster: &Cluster, offer: Offer, found: &Assignment) -> bool {
        let (by, placement) = (self.tree.by, &found.placement);
        let (state, partition) = (&self.apps[placement.app], offer.partition);
        let Some(size) = placement.size(cluster) else { return false };
        if cluster[placement.node].reservation.is_some() {
            return false;
        } else if found.traded.is_none() && placement.reclaimed.is_none() {
            return !found.is_over_user_limit
                && self.is_within_maximums(cluster, offer, state.queue, size);
        }
        let traded = found.traded.and_then(|node| cluster[node].reservation);
        let released = traded.iter().fold(found.reclaimed(), |sum, &key| sum + &cluster[key].size);
        let leaf = &self.tree[state.queue];
        let user_keeps = leaf.leaf.users.used(state.user, partition) - &released;
        let user_limit = leaf.user_limit(cluster, state.user, partition, offer.sharing());
        by.compare(cluster.total(), &user_keeps, &user_limit).is_le()
            && self.is_within_maximums(cluster, offer, state.queue, &(size - &released))
    }

    #[inline(always)]
    fn is_within_maximums(
        &self,
        cluster: &Cluster,
        offer: Offer,
        leaf: QueueKey,
        growth: &Amounts,
    ) -> bool {
        let mut queue = &self.tree[leaf];
        loop {
            let maximum = match offer.lent {
                true => &cluster[offer.partition].total,
                false => &queue.entitlements[offer.partition].maximum,
            };
            let fits = self.tree.by.fits_with(&queue.usage[offer.partition].used, growth, maximum);
            let Some(parent) = queue.parent.filter(|_| fits) else { return fits };
            queue = &self.tree[parent];
        }
    }

    /// Proposes to kill an assignment's victims, or refuses it because one has ended already.
    /// Hadoop counts on the space of a victim in the application's own leaf, but
    /// `AbstractLeafQueue.internalReleaseContainer` lets that one live.
    #[inline]
    pub(super) fn send_victims(&mut self, cluster: &Cluster, found: &Assignment) -> bool {
        let Some(victims) = &found.victims else { return true };
        if victims.iter().any(|&id| cluster.find_container(id).is_none()) {
            return false;
        }
        let own_leaf = self.apps[found.placement.app].queue;
        let victims = victims.iter().filter_map(|&id| cluster.find_container(id));
        let others = victims.filter(|&key| self.apps[cluster[key].app].queue != own_leaf);
        self.progress.proposals.extend(others.map(Proposal::Kill));
        true
    }
}
