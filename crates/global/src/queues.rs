//! The queues, and the order in which they are served.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Index, IndexMut};

use niddy_cluster::{
    Amounts, Cluster, Entitlement, Fraction, Key, PartitionKey, QueueEntry, QueueKey, QueueTree,
};

use crate::usage::Total;
use crate::waiting::{AskRank, ClassKey};
use crate::{GlobalScheduler, JobOrder};

/// Every queue of the policy, with what the cycle keeps about it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Queues {
    table: QueueTree<Queue>,
    /// Each parent before its children, so the root comes first.
    pub(crate) all: Vec<QueueKey>,
    /// The partitions in the order in which they are served: unlabelled asks may borrow, so last.
    pub(crate) partitions: Vec<PartitionKey>,
    /// The last ticket that was given out.
    pub(crate) tickets: u64,
    /// The leaves that have waiting asks and nothing running, by ticket.
    pub(crate) unserved: BTreeSet<(u64, QueueKey, PartitionKey)>,
    /// Some queue has gained or lost its work since the dues were worked out.
    pub(crate) are_dues_stale: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Queue {
    pub(crate) entitlement: Entitlement,
    pub(crate) job_order: Option<JobOrder>,
    /// Whether it or a queue above it limits how many applications run.
    pub(crate) limits_running: bool,
    /// Whether it or a queue above it has that limit or a maximum.
    pub(crate) has_limits: bool,
    /// By partition.
    on: Vec<QueueState>,
}

/// One queue on one partition.
#[derive(Clone, Debug, Default)]
pub(crate) struct QueueState {
    /// What it is due among the queues that have work. See [`GlobalScheduler::refresh_dues`].
    pub(crate) due: Fraction,
    /// What it would be due if every queue had work.
    pub(crate) steady: Fraction,
    /// Whether it runs anything, or has a waiting ask that could ever start.
    pub(crate) has_work: bool,
    /// Rises whenever it is served or begins to wait. Among equals, the lowest goes first.
    pub(crate) ticket: u64,
    /// Its place in its parent's order, while it has waiting asks.
    pub(crate) rank: Option<QueueRank>,
    /// A parent's children that have waiting asks.
    pub(crate) waiting_children: BTreeMap<QueueRank, QueueKey>,
    /// A leaf's classes that could ever start, each under the rank of its first ask.
    pub(crate) waiting_classes: BTreeMap<AskRank, ClassKey>,
    pub(crate) child_cursor: Cursor<QueueRank>,
    pub(crate) class_cursor: Cursor<AskRank>,
}

/// How far one pass has come through an order. Nothing before that can start in the same pass.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<R>(u64, Bound<R>);

impl<R> Default for Cursor<R> {
    fn default() -> Self {
        Self(0, Bound::Unbounded)
    }
}

impl<R: Copy + Ord> Cursor<R> {
    pub(crate) fn rest(self, pass: u64) -> (Bound<R>, Bound<R>) {
        (if self.0 == pass { self.1 } else { Bound::Unbounded }, Bound::Unbounded)
    }

    pub(crate) fn move_past(&mut self, pass: u64, rank: R) {
        *self = Self(pass, Bound::Excluded(rank));
    }

    /// Goes back, if need be, so as not to miss what has just entered the order at `rank`.
    pub(crate) fn include(&mut self, rank: R) {
        if matches!(self.1, Bound::Included(at) | Bound::Excluded(at) if rank <= at) {
            self.1 = Bound::Included(rank);
        }
    }
}

/// A queue's place among its siblings. The least is served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct QueueRank {
    standing: Standing,
    priority: Reverse<i32>,
    /// The bits of its share over its minimum or its weight. They sort as the number does.
    ratio: u64,
    ticket: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    BelowMinimum,
    Weighted,
    Weightless,
}

/// What becomes of a waiting queue's ticket when it is ranked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ticket {
    /// It gets a new one only if it has just begun to wait.
    Keep,
    /// It has been served, and goes behind its equals.
    Renew,
    Saved(u64),
}

impl Queues {
    /// A queue and those above it, up to the root.
    #[inline]
    pub(crate) fn lineage(&self, queue: QueueKey) -> impl Iterator<Item = QueueKey> + Clone {
        std::iter::successors(Some(queue), |&queue| self[queue].parent)
    }

    pub(crate) fn knows(&self, queue: QueueKey) -> bool {
        self.table.get(queue).is_some()
    }

    pub(crate) fn knows_partition(&self, partition: PartitionKey) -> bool {
        partition.index() < self.partitions.len()
    }
}

impl GlobalScheduler {
    /// The largest share that `amounts` has of any resource type of a partition.
    #[inline]
    pub(crate) fn share(&self, cluster: &Cluster, on: PartitionKey, of: &Amounts) -> Fraction {
        self.share_by.dominant_share(&cluster[on].total, of)
    }

    /// Reads the queues from the policy again, and works out all that follows from their
    /// entitlements or from the sizes of the nodes.
    pub(crate) fn refresh_queues(&mut self, cluster: &Cluster) {
        self.is_stale = false;
        self.read_queues(cluster);
        self.rank_queues(cluster);
        self.review_classes(cluster);
        let mut running = Vec::from_iter(self.running.iter().copied());
        running.sort_unstable_by_key(|&app| self.apps[app].serial);
        running.into_iter().for_each(|app| self.requeue(cluster, app));
        self.holds.review_all();
        self.note_change();
    }

    pub(crate) fn read_queues(&mut self, cluster: &Cluster) {
        let entitlements = self.policy.entitlements(cluster, self.share_by);
        let queues = &mut self.queues;
        queues.partitions = cluster.partitions().map(|(key, _)| key).collect();
        queues.partitions.sort_unstable_by_key(|&key| Reverse(&cluster[key].name));
        let mut before = std::mem::take(&mut queues.table);
        queues.table = entitlements.map(|_, queue| Queue {
            entitlement: queue.value.clone(),
            job_order: self.config.job_orders.get(&*queue.path).cloned(),
            limits_running: queue.max_running.is_some(),
            has_limits: queue.max_running.is_some()
                || queue.maximum.is_some()
                || queue.partitions.iter().any(|on| on.maximum.is_some()),
            on: Vec::new(),
        });
        // The policy lists children in order of creation, which a restart does not repeat.
        for (key, _) in entitlements.iter() {
            queues.table[key].children.sort_unstable_by_key(|&child| &entitlements[child].path);
        }
        queues.all = queues.table.subtree(QueueKey::ROOT);
        for &key in &queues.all {
            if let Some(parent) = queues.table[key].parent {
                let [queue, parent] = queues.table.pair_mut([key, parent]);
                queue.job_order = queue.job_order.take().or_else(|| parent.job_order.clone());
                queue.limits_running |= parent.limits_running;
                queue.has_limits |= parent.has_limits;
            }
            if before.get(key).is_some() {
                queues.table[key].on = std::mem::take(&mut before[key].on);
            }
            queues.table[key].on.resize_with(queues.partitions.len(), QueueState::default);
        }
        self.refresh_steady_dues();
        self.queues.are_dues_stale = true;
    }

    /// Puts every queue that has waiting asks in its place again.
    pub(crate) fn rank_queues(&mut self, cluster: &Cluster) {
        for partition in self.queues.partitions.clone() {
            for index in (0..self.queues.all.len()).rev() {
                self.rank_queue(cluster, self.queues.all[index], partition, Ticket::Keep);
            }
        }
    }

    /// Puts a leaf and the queues above it in their places, after its use or its waiting asks
    /// changed.
    pub(crate) fn rank_lineage(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        partition: PartitionKey,
        ticket: Ticket,
    ) {
        let mut next = Some(leaf);
        while let Some(queue) = next {
            self.rank_queue(cluster, queue, partition, ticket);
            next = self.queues[queue].parent;
        }
    }

    pub(crate) fn rank_queue(
        &mut self,
        cluster: &Cluster,
        queue: QueueKey,
        partition: PartitionKey,
        ticket: Ticket,
    ) {
        let Some(parent) = self.queues[queue].parent else { return };
        let state = &self.queues[(queue, partition)];
        let (before, is_waiting_leaf) = (state.rank, !state.waiting_classes.is_empty());
        let is_waiting = is_waiting_leaf || !state.waiting_children.is_empty();
        let is_running = !self.usage.of(Total::Queue(queue, partition)).is_zero();
        self.queues.are_dues_stale |= state.has_work != (is_waiting || is_running);
        match (ticket, before) {
            _ if !is_waiting => {}
            (Ticket::Keep, Some(_)) => {}
            (Ticket::Saved(saved), _) => self.queues[(queue, partition)].ticket = saved,
            _ => {
                self.queues.tickets += 1;
                self.queues[(queue, partition)].ticket = self.queues.tickets;
            }
        }
        let rank = is_waiting.then(|| self.rank_of(cluster, queue, partition));
        let state = &mut self.queues[(queue, partition)];
        (state.rank, state.has_work) = (rank, is_waiting || is_running);

        if let Some(before) = before {
            self.queues.unserved.remove(&(before.ticket, queue, partition));
        }
        if let Some(rank) = rank.filter(|_| is_waiting_leaf && !is_running) {
            self.queues.unserved.insert((rank.ticket, queue, partition));
        }
        if rank != before {
            let siblings = &mut self.queues[(parent, partition)];
            before.map(|before| siblings.waiting_children.remove(&before));
            if let Some(rank) = rank {
                siblings.waiting_children.insert(rank, queue);
                siblings.child_cursor.include(rank);
            }
        }
    }

    fn rank_of(&self, cluster: &Cluster, queue: QueueKey, partition: PartitionKey) -> QueueRank {
        let entitlement = &self.queues[queue].entitlement;
        let minimum = entitlement.on(partition).minimum;
        let share = self.share(cluster, partition, self.usage.of(Total::Queue(queue, partition)));
        let (standing, divisor) = match entitlement.weight.unwrap_or(minimum.0) {
            _ if share.is_below(minimum) => (Standing::BelowMinimum, minimum.0),
            0 => (Standing::Weightless, 1),
            weight => (Standing::Weighted, weight),
        };
        let remembered = self.remembered(cluster, queue, partition, None);
        QueueRank {
            standing,
            priority: Reverse(entitlement.priority),
            ratio: (share.0.saturating_add(remembered.0) as f64 / divisor as f64).to_bits(),
            ticket: self.queues[(queue, partition)].ticket,
        }
    }
}

impl Index<QueueKey> for Queues {
    type Output = QueueEntry<Queue>;

    #[inline]
    fn index(&self, queue: QueueKey) -> &QueueEntry<Queue> {
        &self.table[queue]
    }
}

impl Index<(QueueKey, PartitionKey)> for Queues {
    type Output = QueueState;

    #[inline]
    fn index(&self, (queue, partition): (QueueKey, PartitionKey)) -> &QueueState {
        &self.table[queue].on[partition.index()]
    }
}

impl IndexMut<(QueueKey, PartitionKey)> for Queues {
    #[inline]
    fn index_mut(&mut self, (queue, partition): (QueueKey, PartitionKey)) -> &mut QueueState {
        &mut self.table[queue].on[partition.index()]
    }
}
