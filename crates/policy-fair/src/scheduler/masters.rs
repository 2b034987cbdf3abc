//! The limit on what a leaf's masters may hold. In Hadoop: `FSLeafQueue.computeMaxAMResource`,
//! `FSLeafQueue.canRunAppAM`.
//!
//! It is a fraction of the leaf's fair share. In a type of which that share is zero, as vcores
//! always are under the `fair` policy, it is a fraction of what the cluster has unused instead, and
//! so moves with every grant. While not even the smallest of a leaf's waiting masters fits under
//! the limit, none of them is offered a node.

use std::collections::BTreeSet;

use niddy_cluster::{Amounts, App, Cluster, QueueKey};

use super::FairScheduler;
use super::queue::Queue;
use crate::rounding;

/// The leaves at their master limit that more unused resources would give room for a master: by
/// type, then by how much it takes.
#[derive(Clone, Debug, Default)]
pub(super) struct LeavesAtMasterLimit(BTreeSet<(usize, i64, QueueKey)>);

impl Queue {
    /// The most that its masters may hold together, where `maximum` is its own. `None` is no limit.
    #[inline]
    pub(super) fn master_limit(&self, maximum: &Amounts, unused: &Amounts) -> Option<Amounts> {
        let fraction = self.settings.max_master_share?;
        Some(Amounts::from_fn(maximum.width(), |index| {
            let base = match self.fair_share.get(index) {
                0 => unused.get(index).min(maximum.get(index)),
                share => share,
            };
            rounding::scale_up(base, fraction)
        }))
    }

    /// How large one more master may be.
    #[inline]
    pub(super) fn master_room(&self, unused: &Amounts) -> Option<Amounts> {
        self.master_limit(&self.maximum, unused).map(|limit| limit - &self.masters_used)
    }

    /// The first type in which the smallest waiting master exceeds the limit.
    pub(super) fn type_at_master_limit(&self, unused: &Amounts) -> Option<usize> {
        let smallest = &self.sorted_masters.smallest_ask()?.size;
        let room = self.master_room(unused)?;
        (0..room.width()).find(|&index| smallest.get(index) > room.get(index))
    }

    /// A lower bound on the unused amount of the type at `index` that would remove it as an
    /// obstacle, or `None` if no amount would.
    fn unused_needed(&self, index: usize, unused: &Amounts) -> Option<i64> {
        let smallest = &self.sorted_masters.smallest_ask()?.size;
        let wanted = self.masters_used.get(index).saturating_add(smallest.get(index));
        let fraction = f64::from(self.settings.max_master_share?);
        let enough = (wanted.saturating_sub(1) as f64 / fraction) as i64;
        let is_live =
            self.fair_share.get(index) == 0 && unused.get(index) < self.maximum.get(index);
        is_live.then(|| enough.max(unused.get(index) + 1))
    }
}

/// Whether the master of `app`, which is its first ask, is larger than `room`.
#[inline]
pub(super) fn is_over_limit(app: &App, room: Option<&Amounts>) -> bool {
    app.asks.iter().next().zip(room).is_some_and(|(ask, room)| !ask.any.size.fits_in(room))
}

impl FairScheduler {
    /// Whether the masters that wait in `key` may be offered nodes. If not, notes how much must be
    /// unused before one fits.
    #[inline]
    pub(super) fn check_master_limit(&mut self, key: QueueKey) -> bool {
        let queue = &mut self.queues[key];
        if queue.sorted_masters.smallest_ask().is_none() && queue.master_fits_at.is_none() {
            return true;
        }
        let obstacle = queue.type_at_master_limit(&self.unused);
        let fits_at =
            obstacle.and_then(|index| Some((index, queue.unused_needed(index, &self.unused)?)));
        if fits_at != queue.master_fits_at {
            if let Some((index, amount)) = std::mem::replace(&mut queue.master_fits_at, fits_at) {
                self.at_master_limit.0.remove(&(index, amount, key));
            }
            self.at_master_limit.0.extend(fits_at.map(|(index, amount)| (index, amount, key)));
        }
        obstacle.is_none()
    }

    /// Takes a new count of what is unused, and reorders the leaves in which a master may now fit.
    #[inline]
    pub(super) fn count_unused(&mut self, cluster: &Cluster) {
        self.unused.clone_from(cluster.total());
        self.unused -= cluster.used();
        if !self.at_master_limit.0.is_empty() {
            self.reorder_where_masters_fit(cluster);
        }
    }

    #[inline(never)]
    fn reorder_where_masters_fit(&mut self, cluster: &Cluster) {
        for index in 0..cluster.types().width() {
            let first = (index, i64::MIN, QueueKey::ROOT);
            while let Some(&(kind, amount, leaf)) = self.at_master_limit.0.range(first..).next()
                && kind == index
                && amount <= self.unused.get(index)
            {
                self.reorder_queues(cluster, leaf);
            }
        }
    }

    /// Counts every leaf's masters afresh, since moves under the `hadoop` rules leave wrong counts.
    pub(super) fn recount_masters(&mut self) {
        for leaf in self.queues.leaves.clone() {
            self.queues[leaf].masters_used = Amounts::ZERO;
        }
        for (_, attempt) in self.attempts.iter() {
            self.queues[attempt.leaf].masters_used += &attempt.master_size;
        }
    }

    /// Whether the limit on masters holds `app` back now.
    pub(crate) fn is_over_master_share(
        &self,
        cluster: &Cluster,
        app: niddy_cluster::AppKey,
    ) -> bool {
        let attempt = &self.attempts[app];
        attempt.needs_master && {
            let leaf = &self.queues[attempt.leaf];
            let room =
                self.live_master_limit(cluster, leaf).map(|limit| limit - &leaf.masters_used);
            is_over_limit(&cluster[app], room.as_ref())
        }
    }

    /// The limit as the next offer will find it.
    pub(super) fn live_master_limit(&self, cluster: &Cluster, leaf: &Queue) -> Option<Amounts> {
        leaf.master_limit(&self.maximum(cluster, leaf), &(cluster.total() - cluster.used()))
    }
}
