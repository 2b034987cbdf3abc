//! A parent's children in the order in which they are offered a node. In Hadoop:
//! `PriorityUtilizationQueueOrderingPolicy.getAssignmentIterator`.
//!
//! Hadoop sorts all of them for every offer. Here a child whose figures change is noted, and the
//! next offer moves only those.

use niddy_cluster::{Amounts, Cluster, PartitionKey, QueueKey};

use super::queue::Usage;
use super::{Queue, Tree};
use crate::ordering::QueueRank;

const FEW: usize = 12;

/// One parent's children on one partition.
#[derive(Clone, Debug, Default)]
pub(crate) struct SortedChildren {
    /// Unless this is set, the next offer lists them afresh.
    is_listed: bool,
    ranks: Vec<QueueRank>,
    /// Those whose rank may have changed since the last offer.
    changed: Vec<QueueKey>,
    /// The leaves that may have an ask which is too large for the room that their maximum leaves.
    pub(crate) near_maximum: Vec<QueueKey>,
}

/// How a queue is entered in its parent's [`SortedChildren`].
#[derive(Clone, Debug, Default)]
pub(crate) struct ChildEntry {
    rank: Option<QueueRank>,
    is_changed: bool,
    is_near_maximum: bool,
}

impl SortedChildren {
    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<QueueKey> {
        self.ranks.get(index).map(|rank| rank.queue())
    }

    #[inline]
    fn rerank(&mut self, old: Option<QueueRank>, new: Option<QueueRank>) {
        // Most parents have so few children that a search and a call to copy would take longer.
        if let Some((old, new)) = old.zip(new).filter(|_| self.ranks.len() <= FEW) {
            let ranks = &mut self.ranks[..];
            let mut place = ranks.iter().position(|rank| rank.queue() == old.queue()).unwrap_or(0);
            while ranks.get(place + 1).is_some_and(|&next| next < new) {
                ranks[place] = ranks[place + 1];
                place += 1;
            }
            while place > 0 && new < ranks[place - 1] {
                ranks[place] = ranks[place - 1];
                place -= 1;
            }
            return ranks[place] = new;
        }
        let place = |rank| self.ranks.partition_point(|&other| other < rank);
        match (old.map(place), new.map(|new| (place(new), new))) {
            (Some(from), Some((to, new))) if from < to => {
                self.ranks.copy_within(from + 1..to, from);
                self.ranks[to - 1] = new;
            }
            (Some(from), Some((to, new))) => {
                self.ranks.copy_within(to..from, to + 1);
                self.ranks[to] = new;
            }
            (Some(from), None) => drop(self.ranks.remove(from)),
            (None, Some((to, new))) => self.ranks.insert(to, new),
            (None, None) => {}
        }
    }
}

impl Queue {
    #[inline]
    fn is_near_maximum(&self, partition: PartitionKey) -> bool {
        let (usage, maximum) = (&self.usage[partition], &self.entitlements[partition].maximum);
        !self.by.fits_with(&usage.used, &self.leaf.largest_ask, maximum)
            && self.is_leaf()
            && !usage.pending.is_zero()
            && self.by.any_positive(&self.room_to_grow(partition))
    }

    #[inline]
    pub(crate) fn room_to_grow(&self, partition: PartitionKey) -> Amounts {
        &self.entitlements[partition].maximum - &self.usage[partition].used
    }
}

impl Tree {
    /// Changes the figures of a leaf and of every queue above it. `change` says whether that can
    /// move the queue among its siblings.
    #[inline]
    pub(crate) fn charge_lineage(
        &mut self,
        leaf: QueueKey,
        partition: PartitionKey,
        mut change: impl FnMut(&mut Queue) -> bool,
    ) {
        let (mut next, mut changed_child) = (Some(leaf), None);
        while let Some(key) = next {
            let queue = &mut self[key];
            let is_changed = change(queue);
            let Usage { children, entry, .. } = &mut queue.usage[partition];
            if let Some(child) = changed_child.take() {
                children.changed.push(child);
            }
            if is_changed && !std::mem::replace(&mut entry.is_changed, true) {
                changed_child = Some(key);
            }
            next = queue.parent;
        }
    }

    /// Follows a change in a leaf's use, maximum or asks.
    #[inline]
    pub(crate) fn note_if_near_maximum(&mut self, leaf: QueueKey, partition: PartitionKey) {
        let queue = &mut self[leaf];
        let is_near = queue.is_near_maximum(partition);
        if std::mem::replace(&mut queue.usage[partition].entry.is_near_maximum, is_near) != is_near
            && let Some(parent) = queue.parent
        {
            let leaves = &mut self[parent].usage[partition].children.near_maximum;
            if is_near { leaves.push(leaf) } else { leaves.retain(|&other| other != leaf) }
        }
    }

    /// Follows a change in the children of `parent`, or in their entitlements.
    pub(super) fn reorder_children(&mut self, parent: QueueKey) {
        self.break_ties(parent);
        self.relist_children(parent);
    }

    /// Follows a change in the figures of any of the children of `parent`.
    pub(super) fn relist_children(&mut self, parent: QueueKey) {
        for partition in Vec::from_iter(self[parent].usage.iter().map(|(partition, _)| partition)) {
            self[parent].usage[partition].children = SortedChildren::default();
            for index in 0..self[parent].children.len() {
                let child = self[parent].children[index];
                self[child].usage[partition].entry = ChildEntry::default();
                self.note_if_near_maximum(child, partition);
            }
        }
    }

    /// Brings the order of a parent's children up to date, ahead of an offer.
    #[inline]
    pub(crate) fn sort_children(
        &mut self,
        cluster: &Cluster,
        parent: QueueKey,
        partition: PartitionKey,
    ) {
        if !self[parent].usage[partition].children.is_listed {
            return self.list_children(cluster, parent, partition);
        }
        while let Some(child) = self[parent].usage[partition].children.changed.pop() {
            let rank = self.rank_to_list(cluster, parent, child, partition);
            let [parent, child] = self.pair_mut([parent, child]);
            let entry = &mut child.usage[partition].entry;
            entry.is_changed = false;
            let old = std::mem::replace(&mut entry.rank, rank);
            parent.usage[partition].children.rerank(old, rank);
        }
    }

    #[cold]
    fn list_children(&mut self, cluster: &Cluster, parent: QueueKey, partition: PartitionKey) {
        let mut ranks = Vec::new();
        for index in 0..self[parent].children.len() {
            let child = self[parent].children[index];
            let rank = self.rank_to_list(cluster, parent, child, partition);
            let entry = &mut self[child].usage[partition].entry;
            (entry.rank, entry.is_changed) = (rank, false);
            ranks.extend(rank);
        }
        ranks.sort_unstable();
        let children = &mut self[parent].usage[partition].children;
        (children.is_listed, children.ranks, children.changed) = (true, ranks, Vec::new());
    }

    /// Only those that want the partition are listed, unless it may be lent to any.
    #[inline(always)]
    fn rank_to_list(
        &self,
        cluster: &Cluster,
        parent: QueueKey,
        child: QueueKey,
        partition: PartitionKey,
    ) -> Option<QueueRank> {
        let (queue, order) = (&self[child], self[parent].rules.queue_order);
        (!queue.usage[partition].pending.is_zero() || !cluster[partition].exclusive)
            .then(|| QueueRank::of(child, queue, partition, order))
    }

    /// Whether all that `parent` keeps about its children is true, or noted as changed.
    pub(crate) fn are_children_in_order(
        &self,
        cluster: &Cluster,
        parent: QueueKey,
        partition: PartitionKey,
    ) -> bool {
        let (children, sorted) = (&self[parent].children, &self[parent].usage[partition].children);
        let entry = |&child: &QueueKey| &self[child].usage[partition].entry;
        let mut ranks = Vec::from_iter(children.iter().filter_map(|child| entry(child).rank));
        ranks.sort_unstable();
        let is_ranked = |child: &QueueKey| match entry(child).is_changed {
            true => sorted.changed.contains(child),
            false => entry(child).rank == self.rank_to_list(cluster, parent, *child, partition),
        };
        let is_noted = |child: &QueueKey| {
            !self[*child].is_near_maximum(partition) || sorted.near_maximum.contains(child)
        };
        children.iter().all(is_noted)
            && (!sorted.is_listed || (ranks == sorted.ranks && children.iter().all(is_ranked)))
    }
}
