//! The line of leaves that wait to hold nodes.
//!
//! When a job behind its first is about to start, a leaf joins the line, which has the first pick of
//! any room. A held node stands partly idle, so only the first leaf in line holds at once, and the
//! others when they have waited long.

use std::collections::VecDeque;

use niddy_cluster::{AppKey, Cluster, Fraction, NodeKey, QueueKey};
use rustc_hash::FxHashMap;

use crate::GlobalScheduler;
use crate::cycle::Grant;
use crate::holds::Hold;
use crate::placement::{Candidates, Search, Tasks};
use crate::queues::Ticket;
use crate::shape::Shape;
use crate::time_to_room::sort_by_time_to_room;
use crate::waiting::{AskRank, ClassKey};

/// One leaf in this many nodes may hold at once, so that draining nodes waste little.
const NODES_PER_HOLD: usize = 10;
/// So many may hold on a cluster of any size, since the tasks on a held node may never end.
const FEWEST_HOLDS: usize = 4;
/// Where that is more than one in ten of the nodes, a leaf waits this many times as long.
const WAIT_FACTOR_ON_FEW_NODES: u64 = 100;
/// A leaf that runs nothing is overdue once queues have been served this many times for each
/// running container.
const OVERDUE_AFTER: u64 = 4;

/// The leaves that were passed over and hold nothing yet.
#[derive(Clone, Debug, Default)]
pub(crate) struct Line {
    order: VecDeque<QueueKey>,
    /// The job for which each was passed over, and the last ticket of the queues then.
    entries: FxHashMap<QueueKey, (AppKey, u64)>,
    /// How many at the front have found no node in this pass.
    tried: usize,
}

impl Line {
    pub(crate) fn has(&self, leaf: QueueKey) -> bool {
        self.entries.contains_key(&leaf)
    }

    /// Each leaf's job and ticket, from the front.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (AppKey, u64)> {
        self.order.iter().map(|leaf| self.entries[leaf])
    }

    pub(crate) fn join(&mut self, leaf: QueueKey, app: AppKey, ticket: u64) {
        self.entries.insert(leaf, (app, ticket));
        self.order.push_back(leaf);
    }

    /// Takes a leaf out, if it was there for `app`.
    pub(crate) fn leave(&mut self, leaf: QueueKey, app: AppKey) {
        if self.entries.get(&leaf).is_some_and(|(waiting, _)| *waiting == app)
            && let Some(place) = self.order.iter().position(|&other| other == leaf)
        {
            self.entries.remove(&leaf);
            self.order.remove(place);
            self.tried -= usize::from(place < self.tried);
        }
    }

    pub(crate) fn try_again(&mut self) {
        self.tried = 0;
    }
}

impl GlobalScheduler {
    /// Puts the leaves that were passed over in line for a hold, and says whether there were any. A
    /// leaf holds for its first job, so it does not count if that waits for another partition.
    pub(crate) fn line_up_passed_over(&mut self, cluster: &Cluster) -> bool {
        let mut passed_over = std::mem::take(&mut self.pass.passed_over);
        if self.queues.partitions.len() > 1 {
            let partition = |rank: AskRank| rank.ask(cluster).partition;
            passed_over.retain(|&(leaf, rank)| {
                let first = self.first_allowed(cluster, leaf, rank.app);
                first.is_some_and(|(first, _)| partition(first) == partition(rank))
            });
        }
        passed_over
            .iter()
            .for_each(|&(leaf, rank)| self.holds.line_up(leaf, rank.app, self.queues.tickets));
        !passed_over.is_empty()
    }

    /// Puts in line a leaf that has a due and runs nothing, though many others have been served.
    /// Queues of higher priority, or below their minimum, could otherwise stay ahead for ever.
    pub(crate) fn line_up_overdue(&mut self, cluster: &Cluster) {
        let allowed = OVERDUE_AFTER * (cluster.running_containers() as u64 + OVERDUE_AFTER);
        let Some(&(ticket, leaf, partition)) = self.queues.unserved.first() else { return };
        if self.queues.tickets - ticket > allowed {
            self.refresh_dues();
            let state = &self.queues[(leaf, partition)];
            let first = state.waiting_classes.keys().next().filter(|_| state.due > Fraction::ZERO);
            if let Some(rank) = first {
                self.holds.line_up(leaf, rank.app, self.queues.tickets);
            }
            self.rank_queue(cluster, leaf, partition, Ticket::Renew);
        }
    }

    /// Starts the first job of the next leaf in line, or holds nodes for it.
    pub(crate) fn serve_next_in_line(&mut self, cluster: &Cluster) -> bool {
        let Some(&leaf) = self.holds.line.order.get(self.holds.line.tried) else { return false };
        let (app, since) = self.holds.line.entries[&leaf];
        let first = self.first_allowed(cluster, leaf, app);
        // To be ahead on one partition is not to be ahead on another.
        let partition = |class: ClassKey| self.waiting.classes[class].shape.partition;
        let is_earned = |&(_, first): &(AskRank, ClassKey)| {
            self.apps[app].entries.iter().any(|&(class, _)| partition(class) == partition(first))
        };
        if let Some((rank, key)) = first.filter(is_earned) {
            let class = &self.waiting.classes[key];
            let (shape, smallest) = (&*class.shape, &class.smallest);
            let may_fit = class.failed_at.is_none_or(|at| self.nodes.may_fit_since(at, smallest));
            if may_fit && let Some(tasks) = self.find_nodes(cluster, shape, rank, Candidates::new())
            {
                self.start(cluster, rank.app, &tasks, Grant::InOrder);
            } else if self.may_hold(cluster, shape, since)
                && let Some(tasks) = self.nodes_to_hold(cluster, shape, rank)
            {
                self.begin_hold(cluster, leaf, Hold::new(rank.app, tasks));
            } else {
                self.waiting.classes[key].failed_at = Some(self.nodes.gains);
                self.holds.line.tried += 1;
                return true;
            }
        }
        self.holds.line.leave(leaf, app);
        true
    }

    /// Whether a leaf that joined the line at ticket `since` may hold nodes. Beside another, it may
    /// once the queues have been served as often as there are containers, and much later if the two
    /// compete for a few nodes.
    fn may_hold(&self, cluster: &Cluster, shape: &Shape, since: u64) -> bool {
        let (holds, waited) = (self.holds.order.len(), self.queues.tickets.saturating_sub(since));
        let has_waited = |turnovers| waited >= turnovers * cluster.running_containers() as u64;
        let could_use = |node: NodeKey| {
            shape.groups[0].size.0.fits_in(&cluster[node].total)
                && self.may_use(cluster, shape, node)
        };
        let mut held = self.holds.by_leaf.values().flat_map(|hold| &hold.tasks);
        match holds {
            0 => true,
            _ if !has_waited(1) => false,
            _ if holds < cluster.nodes().len() / NODES_PER_HOLD => true,
            _ if holds >= FEWEST_HOLDS => false,
            _ => has_waited(WAIT_FACTOR_ON_FEW_NODES) || !held.any(|task| could_use(task.node)),
        }
    }

    fn nodes_to_hold(&self, cluster: &Cluster, shape: &Shape, rank: AskRank) -> Option<Tasks> {
        let is_open = |node: NodeKey| self.nodes.states[node].free.is_some();
        let mut nodes = self.search(cluster, shape, Search::ToHold, is_open);
        sort_by_time_to_room(cluster, &mut nodes, &shape.groups[0].size.0);
        // Tasks of several sizes may fit only in the order that showed them to be possible.
        let retry = || {
            let nodes = (shape.groups.len() > 1)
                .then(|| self.search(cluster, shape, Search::Empty, is_open));
            shape.pack(cluster, nodes?)
        };
        Some(shape.tasks_on(cluster, rank, &shape.pack(cluster, nodes).or_else(retry)?))
    }
}
