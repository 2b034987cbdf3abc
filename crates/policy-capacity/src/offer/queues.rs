//! An offer's way down the tree, and through the applications of a leaf. In Hadoop:
//! `AbstractParentQueue.assignContainers`, `AbstractLeafQueue.assignContainers`.

use niddy_cluster::{Amounts, AppKey, Cluster, PartitionKey, QueueKey};

use super::asks::{AllocationState, Bounds};
use super::{Assignment, Offer};
use crate::scheduler::CapacityScheduler;
use crate::tree::Queue;

/// What became of an offer to one queue.
enum Visit {
    Found(Assignment),
    /// An ask was too large for a leaf's headroom. That much is kept from its later siblings, so
    /// that it can grow until the ask fits.
    Blocked(Amounts),
    Nothing,
}

impl Queue {
    #[inline]
    fn wants(&self, offer: Offer) -> bool {
        !self.usage[offer.serves()].pending.is_zero()
            && (offer.lent || self.may_use(offer.partition))
    }

    /// Whether it is a leaf that an offer would find as the last one did, with every candidate's user
    /// over their limit.
    #[inline]
    fn is_held_by_user_limits(&self, offer: Offer) -> bool {
        let leaf = &self.leaf;
        leaf.all_held_by == Some((leaf.users.version(), offer.partition, false))
            && !offer.lent
            && leaf.is_sorted()
            && leaf.active.len() > 0
            && self.rules.reserved_partitions.is_empty()
            && self.wants(offer)
    }

    #[inline]
    fn is_below_ceiling(&self, cluster: &Cluster, offer: Offer, limit: &Amounts) -> bool {
        let (used, maximum) =
            (&self.usage[offer.partition].used, &self.entitlements[offer.partition].maximum);
        self.by.compare(cluster.total(), used, self.by.min(cluster.total(), maximum, limit)).is_lt()
    }

    /// Keeps the limit of an offer for the leaf's headroom, and says whether that has changed.
    #[inline(always)]
    fn publish_limit(&mut self, cluster: &Cluster, limit: &Amounts) -> bool {
        let most = self.most_to_publish(cluster);
        let limit = self.by.min(cluster.total(), &most, limit);
        let is_new = *limit != self.leaf.published_limit;
        self.leaf.published_limit.clone_from(limit);
        is_new
    }

    /// `partition`, if the leaf keeps it for the applications that were submitted with it. A node
    /// and an application go together only if this is the same for both.
    #[inline]
    pub(crate) fn enforced_partition(
        &self,
        partition: Option<PartitionKey>,
    ) -> Option<PartitionKey> {
        partition.filter(|partition| self.rules.reserved_partitions.contains(partition))
    }
}

impl CapacityScheduler {
    #[inline]
    pub(super) fn offer_to_root(&mut self, cluster: &Cluster, offer: Offer) -> Option<Assignment> {
        let root = QueueKey::ROOT;
        if !self.tree[root].wants(offer) {
            return None;
        }
        match self.offer_to_parent(cluster, offer, root, &cluster[offer.serves()].total) {
            Visit::Found(found) => Some(found),
            Visit::Blocked(_) | Visit::Nothing => None,
        }
    }

    /// The most that a queue may use in this offer, given the `limit` from its parent.
    #[inline]
    fn ceiling<'a>(
        &self,
        cluster: &'a Cluster,
        offer: Offer,
        queue: &'a Queue,
        limit: &'a Amounts,
    ) -> &'a Amounts {
        match offer.lent {
            true => &cluster[offer.partition].total,
            false => self.tree.by.min(
                cluster.total(),
                &queue.entitlements[offer.partition].maximum,
                limit,
            ),
        }
    }

    /// Whether a queue at its ceiling would be below it without `reserved`, and so may trade that.
    fn may_trade(
        &self,
        cluster: &Cluster,
        used: &Amounts,
        reserved: &Amounts,
        ceiling: &Amounts,
    ) -> bool {
        let by = self.tree.by;
        self.tree.config.continues_looking
            && by.any_positive(reserved)
            && by.compare(cluster.total(), &(used - reserved), ceiling).is_lt()
    }

    /// The same for the leaf of `app`, and what that holds.
    #[inline(never)]
    fn may_app_trade(&self, cluster: &Cluster, offer: Offer, app: AppKey, limit: &Amounts) -> bool {
        let (state, queue) = (&self.apps[app], &self.tree[self.apps[app].queue]);
        let (used, reserved) =
            (&queue.usage[offer.partition].used, state.reserved(PartitionKey::DEFAULT));
        self.may_trade(cluster, used, reserved, self.ceiling(cluster, offer, queue, limit))
    }

    fn offer_to_parent(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        key: QueueKey,
        limit: &Amounts,
    ) -> Visit {
        let (by, queue) = (self.tree.by, &self.tree[key]);
        let usage = &queue.usage[offer.partition];
        let (used, ceiling) = (
            by.difference(&usage.used, &usage.killable),
            self.ceiling(cluster, offer, queue, limit),
        );
        if by.compare(cluster.total(), &used, ceiling).is_ge() {
            // Hadoop's `AbstractParentQueue.assignContainers` takes this from the metrics, which
            // have two types and one partition.
            let Amounts { memory, vcores, .. } = queue.usage[PartitionKey::DEFAULT].reserved;
            if !self.may_trade(cluster, &used, &Amounts::new(memory, vcores), ceiling) {
                return Visit::Nothing;
            }
        }
        let spare = queue.spare(cluster, offer.partition, limit);
        self.tree.sort_children(cluster, key, offer.partition);
        self.offer_to_children(cluster, offer, key, &spare)
    }

    #[inline]
    fn offer_to_children(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        parent: QueueKey,
        spare: &Amounts,
    ) -> Visit {
        let (by, mut withheld) = (self.tree.by, None::<Amounts>);
        for index in 0.. {
            let Some(child) = self.tree[parent].usage[offer.partition].children.get(index) else {
                break;
            };
            let queue = &mut *self.tree[child];
            if withheld.is_none() && queue.is_held_by_user_limits(offer) {
                let limit = queue.limit_within(cluster, offer.partition, spare);
                if queue.is_below_ceiling(cluster, offer, &limit) {
                    self.progress.observed.has_published |= queue.publish_limit(cluster, &limit);
                    continue;
                }
            }
            if !queue.wants(offer) {
                continue;
            }
            let limit = match &withheld {
                None => self.tree[child].limit_within(cluster, offer.partition, spare),
                Some(kept) => {
                    self.tree[child].limit_within(cluster, offer.partition, &(spare - kept))
                }
            };
            let visit = match self.tree[child].is_leaf() {
                true => self.offer_to_leaf(cluster, offer, child, &limit),
                false => self.offer_to_parent(cluster, offer, child, &limit),
            };
            match visit {
                Visit::Found(_) => return visit,
                Visit::Blocked(headroom) => {
                    *withheld.get_or_insert_default() +=
                        by.max(cluster.total(), &headroom, &Amounts::ZERO);
                }
                Visit::Nothing => {}
            }
        }
        withheld.map_or(Visit::Nothing, Visit::Blocked)
    }

    #[inline(never)]
    fn offer_to_leaf(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        key: QueueKey,
        limit: &Amounts,
    ) -> Visit {
        self.sort_leaf(cluster, key);
        let queue = &self.tree[key];
        let (by, used) = (self.tree.by, &queue.usage[offer.partition].used);
        let ceiling = self.ceiling(cluster, offer, queue, limit);
        let is_full = by.compare(cluster.total(), used, ceiling).is_ge();
        let mut bounds = Bounds { headroom: by.difference(ceiling, used), excess: None };
        let is_eligible = |queue: &Queue, app: AppKey| {
            queue.rules.reserved_partitions.is_empty()
                || queue.enforced_partition(cluster[app].label)
                    == queue.enforced_partition(Some(offer.partition))
        };
        // A full leaf is walked for as long as its applications, asking or not, could trade.
        let may_go_on =
            |this: &Self, app| !is_full || this.may_app_trade(cluster, offer, app, limit);
        let first = match queue.rules.reserved_partitions.is_empty() {
            true => queue.leaf.active.get(0),
            false => queue.leaf.active.iter().find(|&app| is_eligible(queue, app)),
        };
        if !first.is_some_and(|app| may_go_on(self, app)) {
            return Visit::Nothing;
        }
        self.publish(cluster, offer, key, limit);
        let limits = Some((self.tree[key].leaf.users.version(), offer.partition, offer.lent));
        if !is_full && self.tree[key].leaf.all_held_by == limits {
            return Visit::Nothing;
        }
        let (mut index, mut all_are_held) = (0, !is_full);
        loop {
            let queue = &self.tree[key];
            let apps = if is_full { &queue.leaf.active } else { &queue.leaf.candidates };
            let Some(app) = apps.get(index) else {
                self.tree[key].leaf.all_held_by = limits.filter(|_| all_are_held);
                return Visit::Nothing;
            };
            index += 1;
            if !is_eligible(queue, app) {
                continue;
            } else if !may_go_on(self, app) {
                return Visit::Nothing;
            }
            self.apps[app].consider(key);
            if cluster[app].asks.is_empty() {
                self.tree[key].leaf.candidates.remove(self.apps[app].rank);
                index -= usize::from(!is_full);
                continue;
            }
            let user = self.apps[app].user;
            self.tree[key].leaf.users.look_up(&mut self.apps[app]);
            let is_within = self.tree[key].is_within_user_limit(
                cluster,
                user,
                offer.partition,
                offer.sharing(),
            );
            // One that holds no node has nothing to trade, though Hadoop lets it pass on a label.
            if !is_within
                && (offer.partition != PartitionKey::DEFAULT
                    || !cluster[app].reservations.is_empty())
            {
                bounds.excess = self.tradable_excess(cluster, app, offer);
            } else if bounds.excess.is_some() {
                bounds.excess = None;
            }
            let users = &mut self.tree[key].leaf.users;
            if (!is_within && bounds.excess.is_none())
                || users.still_refuses(user, offer.partition, offer.lent)
            {
                users.refuse(user, offer.partition, offer.lent);
                continue;
            }
            all_are_held = false;
            match self.offer_to_app(cluster, offer, app, &bounds) {
                AllocationState::Found(found) => return Visit::Found(found),
                AllocationState::QueueLimit => return Visit::Blocked(bounds.headroom),
                AllocationState::NextApp | AllocationState::NextAsk => {}
            }
        }
    }

    /// Stores the leaf's limit and refreshes its user limit, as Hadoop's
    /// `AbstractLeafQueue.computeUserLimitAndSetHeadroom` does for each application that it
    /// considers.
    #[inline]
    fn publish(&mut self, cluster: &Cluster, offer: Offer, key: QueueKey, limit: &Amounts) {
        let queue = &mut self.tree[key];
        self.progress.observed.has_published |= queue.publish_limit(cluster, limit);
        queue.refresh_user_limit(cluster, offer.partition, offer.sharing());
    }

    /// By how much the user of `app` is over their limit, if giving up its reservations would bring
    /// them within it.
    #[inline(never)]
    fn tradable_excess(&self, cluster: &Cluster, app: AppKey, offer: Offer) -> Option<Amounts> {
        let (by, state) = (self.tree.by, &self.apps[app]);
        let queue = &self.tree[state.queue];
        let limit = queue.user_limit(cluster, state.user, offer.partition, offer.sharing());
        // Whatever the partition, Hadoop's `AbstractLeafQueue.canAssignToUser` looks at the default
        // one here.
        let unlabelled = queue.leaf.users.used(state.user, PartitionKey::DEFAULT);
        let unreserved = by.difference(unlabelled, state.reserved(PartitionKey::DEFAULT));
        (self.tree.config.continues_looking
            && by.compare(cluster.total(), &unreserved, &limit).is_le())
        .then(|| queue.leaf.users.used(state.user, offer.partition) - &*limit)
    }
}
