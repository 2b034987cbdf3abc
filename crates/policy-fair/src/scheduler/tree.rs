//! The tree of queues: finding, creating and removing them, and dividing a share among children. In
//! Hadoop: `QueueManager`.

use std::ops::{Deref, DerefMut, Range};

use niddy_cluster::{Amounts, Cluster, QueueKey, QueueTree, Table};
use niddy_records::QueuePath;

use super::queue::Queue;
use crate::config::{Allocations, ROOT};
use crate::divide::divide_as_hadoop;
use crate::rank::TieBreak;
use crate::{Claim, SchedulingPolicy};

/// All queues. It dereferences to their tree.
#[derive(Clone, Debug)]
pub(crate) struct Queues {
    tree: QueueTree<Queue>,
    /// In order of creation.
    pub(crate) leaves: Vec<QueueKey>,
    /// The stored steady shares are out of date. No decision reads them, so they are computed only
    /// when someone asks.
    pub(crate) is_steady_stale: bool,
}

/// Why there can be no queue at a path.
#[derive(Clone, Debug)]
pub(crate) enum Obstacle {
    /// This leaf is above it.
    Leaf(QueueKey),
    /// The policy of the queue at this path does not go with its parent's, or with being a parent.
    Policy(String),
}

impl Queues {
    pub(crate) fn new(allocations: &Allocations, cluster: &Cluster) -> Self {
        let mut tree = QueueTree::default();
        tree.reserve(allocations.creation_order.len() + 1);
        tree.add(None, ROOT, Queue::new(ROOT, None, false, allocations, cluster));
        Self { tree, leaves: Vec::new(), is_steady_stale: false }
    }

    /// The queue at `path`, which may leave out `root.`.
    pub(crate) fn find(&self, path: &str) -> Option<QueueKey> {
        self.tree.find(&QueuePath::qualify(path))
    }

    /// The queue at this full path or, failing that, the nearest above it.
    pub(crate) fn nearest(&self, path: &str) -> QueueKey {
        QueuePath::new(path)
            .ancestors()
            .find_map(|path| self.tree.find(path.as_str()))
            .unwrap_or(QueueKey::ROOT)
    }

    /// By how much `leaf` may grow before it or a queue above it passes its maximum.
    #[inline]
    pub(crate) fn room(&self, leaf: QueueKey) -> Amounts {
        self.lineage(leaf)
            .skip(1)
            .fold(self[leaf].room(), |room, (_, above)| room.min(&above.room()))
    }

    /// Whether `size` fits in that.
    #[inline]
    pub(crate) fn has_room(&self, leaf: QueueKey, size: &Amounts) -> bool {
        let mut queue = &self[leaf];
        while queue.used.fits_with(size, &queue.maximum) {
            let Some(parent) = queue.parent else { return true };
            queue = &self[parent];
        }
        false
    }

    pub(crate) fn is_empty(&self, key: QueueKey) -> bool {
        self[key].admitted == 0 && self[key].children.iter().all(|&child| self.is_empty(child))
    }

    /// The queue at this full path, created if need be with any missing parents. Parents that were
    /// made before an obstacle turned up stay.
    ///
    /// New queues tie with their siblings until [`order_by_name`](Self::order_by_name).
    pub(crate) fn create(
        &mut self,
        path: &str,
        is_leaf: bool,
        allocations: &Allocations,
        cluster: &Cluster,
    ) -> Result<QueueKey, Obstacle> {
        let mut parent = self.nearest(path);
        let ancestors = QueuePath::new(path).ancestors().map(QueuePath::as_str);
        let missing: Vec<_> = ancestors.take_while(|path| **path != *self[parent].path).collect();
        for (height, path) in missing.into_iter().enumerate().rev() {
            let (is_leaf, policy) = (is_leaf && height == 0, allocations.policy(path));
            if self[parent].is_leaf {
                return Err(Obstacle::Leaf(parent));
            }
            if !self[parent].policy.allows_child(policy)
                || (!is_leaf && policy == SchedulingPolicy::Fifo)
            {
                return Err(Obstacle::Policy(path.to_owned()));
            }
            let queue = Queue::new(path, Some(&self[parent]), is_leaf, allocations, cluster);
            parent = self.tree.add(Some(parent), path, queue);
            self.leaves.extend(is_leaf.then_some(parent));
        }
        Ok(parent)
    }

    /// Gives the children of `parent` their places by name. Java compares UTF-16 units.
    pub(crate) fn order_by_name(&mut self, parent: QueueKey) {
        let mut children = self[parent].children.clone();
        let name = |key: QueueKey| self[key].path[self[parent].path.len()..].encode_utf16();
        children.sort_by(|&left, &right| name(left).cmp(name(right)));
        for (position, child) in children.into_iter().enumerate() {
            self[child].tie_break = TieBreak::of_queue(position);
        }
    }

    /// Removes an empty queue and those below it.
    pub(crate) fn remove(&mut self, top: QueueKey) {
        let parent = self[top].parent.expect("the root is never removed");
        let demand = self[top].demand.clone();
        self[parent].members_demand -= &demand;
        self[parent].sharers.children.retain(|&child| child != top);
        self.tree.remove(top);
        self.leaves.retain(|&leaf| self.tree.get(leaf).is_some());
    }

    /// The resource types that the policy of `parent` divides.
    pub(super) fn divided_types(&self, parent: QueueKey, width: usize) -> Range<usize> {
        if self[parent].policy == SchedulingPolicy::Drf { 0..width } else { 0..1 }
    }

    /// A queue that is not active is due nothing.
    pub(super) fn claim(
        &self,
        queue: QueueKey,
        is_active: bool,
        index: usize,
        total: &Amounts,
    ) -> Claim {
        if is_active { self[queue].settings.claim(index, total) } else { Claim::new(0.0) }
    }

    /// Every queue's share of `total`. A type that a parent does not divide keeps its stored steady
    /// share, which is zero unless a reload has changed the parent's policy.
    pub(crate) fn divide_tree(
        &self,
        total: &Amounts,
        width: usize,
        is_active: impl Fn(QueueKey) -> bool,
        divide: fn(i64, &[Claim]) -> Vec<i64>,
    ) -> Table<QueueKey, Amounts> {
        let mut shares = self.table(|_, queue| queue.steady_share.clone());
        shares[QueueKey::ROOT] = total.clone();
        for parent in self.subtree(QueueKey::ROOT).into_iter().filter(|&key| !self[key].is_leaf) {
            let children = &self[parent].children;
            for index in self.divided_types(parent, width) {
                let claim = |&child: &QueueKey| self.claim(child, is_active(child), index, total);
                let parts =
                    divide(shares[parent].get(index), &Vec::from_iter(children.iter().map(claim)));
                children
                    .iter()
                    .zip(parts)
                    .for_each(|(&child, part)| shares[child].set(index, part));
            }
        }
        shares
    }

    /// What each queue is due while all have work.
    pub(crate) fn steady_shares(&self, cluster: &Cluster) -> Table<QueueKey, Amounts> {
        match self.is_steady_stale {
            true => self.divide_tree(
                cluster.total(),
                cluster.types().width(),
                |_| true,
                divide_as_hadoop,
            ),
            false => self.table(|_, queue| queue.steady_share.clone()),
        }
    }

    /// Stores the steady shares, ahead of a change after which Hadoop does not run
    /// `FSParentQueue.recomputeSteadyShares` over all of them.
    pub(crate) fn store_steady_shares(&mut self, cluster: &Cluster) {
        for (key, share) in self.steady_shares(cluster).iter() {
            self[key].steady_share = share.clone();
        }
        self.is_steady_stale = false;
    }
}

impl Deref for Queues {
    type Target = QueueTree<Queue>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.tree
    }
}

impl DerefMut for Queues {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tree
    }
}
