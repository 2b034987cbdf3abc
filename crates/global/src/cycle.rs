//! The cycle: what is decided next, one start at a time.
//!
//! While only starts are made, room shrinks and use grows, so what could not start earlier cannot
//! start later. Such a stretch is a *pass*, and it looks at each queue and class about once.
//! Anything that gives more room begins a new pass.

use std::cmp::Reverse;

use niddy_cluster::{
    AppKey, Cluster, Fraction, Locality, NodeKey, OfferKind, Offers, PartitionKey, Placement,
    Proposal, QueueKey, UserKey, WantedHeartbeats, earliest,
};
use niddy_records::Millis;

use crate::GlobalScheduler;
use crate::placement::{Candidates, Tasks, locality};
use crate::usage::Total;
use crate::waiting::{AskRank, ClassKey};

#[derive(Clone, Debug, Default)]
pub(crate) struct Pass {
    /// Counts passes.
    number: u64,
    /// Whether the queues may still have something that can start.
    is_open: bool,
    /// The leaves in which it found a job that lacks only a node, each with that job's ask.
    pub(crate) passed_over: Vec<(QueueKey, AskRank)>,
    /// Whether anything has happened since the cycle last ran to its end.
    pub(crate) is_due: bool,
    is_running: bool,
    /// Why the grants that are being committed were proposed.
    pub(crate) granting: Grant,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Grant {
    /// It was the job's turn.
    #[default]
    InOrder,
    /// Preemption has made room for it.
    Claimed,
    /// It is short enough to use a held node.
    Backfill,
}

impl GlobalScheduler {
    /// Works out the queues' entitlements, if the nodes have changed since.
    pub fn catch_up(&mut self, cluster: &Cluster) {
        if self.is_stale {
            self.refresh_queues(cluster);
        }
    }

    /// Makes one decision, and says whether there may be another.
    fn step(&mut self, cluster: &Cluster) -> bool {
        self.start_claimed(cluster)
            || self.review_hold(cluster)
            || self.serve_next_in_line(cluster)
            || self.start_most_deserving(cluster)
            || self.backfill(cluster)
            || self.preempt(cluster)
            || self.show_reservations(cluster)
    }

    fn start_most_deserving(&mut self, cluster: &Cluster) -> bool {
        let fits = |smallest| self.nodes.any_fits(smallest);
        self.pass.is_open = self.pass.is_open && self.waiting.smallest.as_ref().is_some_and(fits);
        if !self.pass.is_open {
            return false;
        }
        let root = QueueKey::ROOT;
        for index in 0..self.queues.partitions.len() {
            let partition = self.queues.partitions[index];
            if let Some((app, tasks)) = self.find_start(cluster, root, partition) {
                // Those that are ahead of it get a node held first, which may be the one it found.
                if !self.line_up_passed_over(cluster) {
                    self.start(cluster, app, &tasks, Grant::InOrder);
                }
                return true;
            }
        }
        self.pass.is_open = false;
        false
    }

    /// The most deserving ask in or below `queue` that can start, with its nodes.
    fn find_start(
        &mut self,
        cluster: &Cluster,
        queue: QueueKey,
        partition: PartitionKey,
    ) -> Option<(AppKey, Tasks)> {
        if !self.queues[(queue, partition)].waiting_classes.is_empty() {
            return self.find_start_in_leaf(cluster, queue, partition);
        }
        loop {
            let state = &self.queues[(queue, partition)];
            let rest = state.child_cursor.rest(self.pass.number);
            let (&rank, &child) = state.waiting_children.range(rest).next()?;
            if let Some(found) = self.find_start(cluster, child, partition) {
                return Some(found);
            }
            self.queues[(queue, partition)].child_cursor.move_past(self.pass.number, rank);
        }
    }

    fn find_start_in_leaf(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        partition: PartitionKey,
    ) -> Option<(AppKey, Tasks)> {
        if let Some(classes) = self.order_by_user(cluster, leaf, partition, None) {
            return classes
                .into_iter()
                .find_map(|(rank, class)| self.try_class(cluster, rank, class));
        }
        loop {
            let state = &self.queues[(leaf, partition)];
            let rest = state.class_cursor.rest(self.pass.number);
            let (&rank, &class) = state.waiting_classes.range(rest).next()?;
            if let Some(found) = self.try_class(cluster, rank, class) {
                return Some(found);
            }
            self.queues[(leaf, partition)].class_cursor.move_past(self.pass.number, rank);
        }
    }

    fn try_class(
        &mut self,
        cluster: &Cluster,
        rank: AskRank,
        key: ClassKey,
    ) -> Option<(AppKey, Tasks)> {
        if self.waiting.classes[key].shape.is_master {
            self.refresh_dues();
        }
        let class = &self.waiting.classes[key];
        let leaf = class.shape.leaf;
        let may_fit =
            class.failed_at.is_none_or(|at| self.nodes.may_fit_since(at, &class.smallest));
        let may_hold = !self.holds.is_holding_or_in_line(leaf)
            && self.pass.passed_over.last().is_none_or(|(last, _)| *last != leaf);
        let is_allowed =
            (may_fit || may_hold) && self.limit(cluster, class, self.claims.freed()).is_none();
        if may_fit && !is_allowed {
            return None;
        }
        if may_fit
            && let Some(tasks) = self.find_nodes(cluster, &class.shape, rank, Candidates::new())
        {
            return Some((rank.app, tasks));
        }
        self.waiting.classes[key].failed_at = Some(self.nodes.gains);
        self.pass.passed_over.extend((may_hold && is_allowed).then_some((leaf, rank)));
        None
    }

    /// A leaf's classes in order, if their users make a difference to it: those who have their
    /// part of the leaf go behind the others, and those who have used more lately behind the rest.
    /// Neither counts against the user who is `holding` nodes: both change as small tasks come and go,
    /// so no hold would last.
    pub(crate) fn order_by_user(
        &self,
        cluster: &Cluster,
        leaf: QueueKey,
        partition: PartitionKey,
        holding: Option<UserKey>,
    ) -> Option<Vec<(AskRank, ClassKey)>> {
        let entitlement = &self.queues[leaf].entitlement;
        let limits = entitlement.users.as_ref().filter(|users| users.percent < 100.0);
        if limits.is_none() && self.config.half_life.is_none() {
            return None;
        }
        let waiting = &self.queues[(leaf, partition)].waiting_classes;
        let mut classes = Vec::from_iter(waiting.iter().map(|(&rank, &class)| (rank, class)));
        let name = |user| cluster.user_name(user);
        let share = |total| self.share(cluster, partition, self.usage.of(total));
        let part = limits.map(|limits| {
            let mut users =
                Vec::from_iter(classes.iter().map(|(rank, _)| name(cluster[rank.app].user)));
            users.sort_unstable();
            users.dedup();
            let weights: f64 = users.into_iter().map(|user| limits.weight(user)).sum();
            let whole = share(Total::Queue(leaf, partition)).max(entitlement.on(partition).minimum);
            (limits, whole.scale(weights.recip().max(limits.percent / 100.0)))
        });
        let key = |user: UserKey, priority: Reverse<i32>| -> (bool, _, Fraction) {
            let held = share(Total::User(leaf, partition, user));
            let has_part = part.filter(|_| holding != Some(user)).is_some_and(|(limits, part)| {
                held > Fraction::ZERO && !held.is_below(part.scale(limits.weight(name(user))))
            });
            let past = match holding.filter(|_| self.config.half_life.is_some()) {
                Some(holding) => Fraction((user != holding).into()),
                None => self.remembered(cluster, leaf, partition, Some(user)),
            };
            (has_part, priority, past)
        };
        classes.sort_by_cached_key(|(rank, _)| key(cluster[rank.app].user, rank.priority));
        Some(classes)
    }

    /// Proposes to grant `tasks`.
    pub(crate) fn start(&mut self, cluster: &Cluster, app: AppKey, tasks: &Tasks, why: Grant) {
        self.pass.granting = why;
        for task in tasks {
            let named = cluster[app].asks.get(task.key).filter(|_| tasks.len() == 1);
            let locality = named.and_then(|ask| locality(ask, &cluster[task.node]));
            let locality = locality.unwrap_or(Locality::Any);
            let placement =
                Placement { app, key: task.key, node: task.node, locality, reclaimed: None };
            self.proposals.push_back(Proposal::Grant(placement));
        }
    }

    /// A node has more free space, or a limit leaves more room.
    pub(crate) fn note_more_room(&mut self) {
        let pass = &mut self.pass;
        (pass.number, pass.is_open, pass.is_due) = (pass.number + 1, true, true);
        pass.passed_over.clear();
        self.holds.note_more_room();
    }

    /// Something has arrived, ended or changed, other than by preemption.
    pub(crate) fn note_change(&mut self) {
        self.claims.note_outside_change();
        self.note_more_room();
    }

    /// A leaf's waiting asks or its use have changed.
    pub(crate) fn note_leaf_changed(&mut self, leaf: QueueKey) {
        self.holds.review(leaf);
        self.claims.note_leaf_changed(leaf);
    }

    /// A node may have more free space, for anyone or for whoever it is kept for.
    pub(crate) fn note_room_on(&mut self, cluster: &Cluster, node: NodeKey) {
        self.index_free_space(cluster, node);
        self.nodes.states[node].held_for.inspect(|&leaf| self.holds.review(leaf));
        self.claims.note_room_changed();
        self.note_more_room();
    }
}

/// A node's heartbeat is no offer here: the cycle runs whenever something has changed.
impl Offers for GlobalScheduler {
    fn begin_offer(&mut self, cluster: &Cluster, offer: OfferKind) -> bool {
        if let OfferKind::Heartbeat(node) = offer {
            self.set_silent(cluster, node, false);
        }
        // Anything left over was refused, which is a bug. Do not insist on it.
        debug_assert!(self.proposals.is_empty(), "{:?} was not committed", self.proposals);
        self.proposals.clear();
        let is_time = self.claims.deadline().is_some_and(|due| due <= cluster.now());
        self.pass.is_running = self.pass.is_due || is_time;
        if self.pass.is_running {
            self.claims.begin_run();
            if self.is_stale {
                self.refresh_queues(cluster);
            } else if self.config.half_life.is_some() {
                self.rank_queues(cluster);
            }
            self.line_up_overdue(cluster);
        }
        true
    }

    fn next_proposal(&mut self, cluster: &Cluster) -> Option<Proposal> {
        while self.proposals.is_empty() && self.pass.is_running {
            if !self.step(cluster) {
                (self.pass.is_running, self.pass.is_due) = (false, false);
            }
        }
        self.proposals.pop_front()
    }

    fn tick(&mut self, cluster: &Cluster) -> bool {
        if self.policy.remove_idle_queues(cluster) {
            self.refresh_queues(cluster);
        }
        true
    }

    fn next_tick(&self, cluster: &Cluster) -> Option<Millis> {
        let cycle = self.pass.is_due.then(|| cluster.now()).or(self.claims.deadline());
        earliest(cycle.map(|due| due.max(cluster.unticked())), self.policy.next_removal(cluster))
    }

    fn wanted_heartbeats<'a>(&'a self, _: &'a Cluster) -> WantedHeartbeats<'a> {
        match self.pass.is_due || self.nodes.silent > 0 {
            true => WantedHeartbeats::All,
            false => WantedHeartbeats::None,
        }
    }

    fn wants_reserved(&self, _: &Cluster, node: NodeKey) -> bool {
        self.pass.is_due || self.nodes.states[node].is_silent
    }

    fn is_stalled(&self, _: &Cluster) -> bool {
        !self.pass.is_due && self.claims.deadline().is_none() && self.nodes.silent == 0
    }
}
