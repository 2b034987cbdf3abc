//! Holding nodes for a job that is ahead but too large for the free space, so that it cannot starve.
//!
//! A leaf gets its hold through the [`Line`], and holds for its first job alone. A held node shows as
//! reserved.

use niddy_cluster::{
    Amounts, AppKey, AskKey, Cluster, ContainerKey, Locality, NodeKey, PartitionKey, Placement,
    Proposal, QueueKey,
};
use rustc_hash::FxHashMap;

use crate::GlobalScheduler;
use crate::cycle::Grant;
use crate::line::Line;
use crate::nodes::Room;
use crate::placement::{Candidates, Task, Tasks};
use crate::shape::Shape;
use crate::waiting::{AskRank, ClassKey};

#[derive(Clone, Debug)]
pub(crate) struct Hold {
    pub(crate) app: AppKey,
    /// Where its tasks would go.
    pub(crate) tasks: Tasks,
    /// Short tasks that use its nodes meanwhile.
    pub(crate) backfill: Vec<ContainerKey>,
    /// Tasks that preemption has put on its nodes.
    pub(crate) overtakers: Vec<ContainerKey>,
    /// One of those has ended by itself, so a stream of them could keep the job out for ever.
    pub(crate) is_overtaken: bool,
    /// Backfill was stopped for it, so nothing outranks it any more.
    pub(crate) is_cleared: bool,
}

impl Hold {
    pub(crate) fn new(app: AppKey, tasks: Tasks) -> Self {
        let (backfill, overtakers) = Default::default();
        Self { app, tasks, backfill, overtakers, is_overtaken: false, is_cleared: false }
    }

    /// Its nodes, each once.
    pub(crate) fn nodes(&self) -> Vec<NodeKey> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.tasks.iter().map(|task| task.node).filter(|&node| seen.insert(node)).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Holds {
    pub(crate) by_leaf: FxHashMap<QueueKey, Hold>,
    /// The leaves that hold, the one that began first in front.
    pub(crate) order: Vec<QueueKey>,
    /// The leaves whose hold may have become useless, or whose job may now start.
    to_review: rustc_hash::FxHashSet<QueueKey>,
    /// The leaf for which backfill has just been stopped, which is reviewed before all others.
    pub(crate) cleared: Option<QueueKey>,
    pub(crate) line: Line,
    pub(crate) may_backfill: bool,
    /// The nodes whose reservation may not show whom they are kept for.
    pub(crate) to_show: Vec<NodeKey>,
}

impl Holds {
    /// The hold of `leaf`, if it is for `app`.
    pub(crate) fn of(&self, leaf: QueueKey, app: AppKey) -> Option<&Hold> {
        self.by_leaf.get(&leaf).filter(|hold| hold.app == app)
    }

    pub(crate) fn is_holding_or_in_line(&self, leaf: QueueKey) -> bool {
        self.by_leaf.contains_key(&leaf) || self.line.has(leaf)
    }

    pub(crate) fn line_up(&mut self, leaf: QueueKey, app: AppKey, ticket: u64) {
        if !self.is_holding_or_in_line(leaf) {
            self.line.join(leaf, app, ticket);
        }
    }

    pub(crate) fn review(&mut self, leaf: QueueKey) {
        if self.by_leaf.contains_key(&leaf) {
            self.to_review.insert(leaf);
        }
    }

    pub(crate) fn review_all(&mut self) {
        self.to_review.extend(&self.order);
    }

    /// A task has started. A leaf in line may now have waited long enough to hold, and a held node
    /// may be expected to have room later than it was.
    pub(crate) fn note_served(&mut self) {
        self.line.try_again();
        self.may_backfill = true;
    }

    pub(crate) fn note_more_room(&mut self) {
        self.line.try_again();
        self.may_backfill = true;
        self.review_all();
    }
}

impl GlobalScheduler {
    /// The first ask of a leaf that no limit holds back, where `app` holds nodes or waits to.
    pub(crate) fn first_allowed(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        app: AppKey,
    ) -> Option<(AskRank, ClassKey)> {
        if !self.config.counts_all_types {
            // The limit on masters rests on the dues.
            self.refresh_dues();
        }
        let is_allowed = |&(_, class): &(AskRank, ClassKey)| self.is_allowed(cluster, class);
        let first_on = |&partition: &PartitionKey| {
            let classes = self.queues[(leaf, partition)].waiting_classes.iter();
            Some((classes.map(|(&rank, &class)| (rank, class)).find(is_allowed)?, partition))
        };
        let (first, partition) = self.queues.partitions.iter().filter_map(first_on).min()?;
        match self.order_by_user(cluster, leaf, partition, Some(cluster[app].user)) {
            Some(classes) => classes.into_iter().find(is_allowed),
            None => Some(first),
        }
    }

    /// Whether no limit keeps a class from starting, once the claims' victims have gone.
    fn is_allowed(&self, cluster: &Cluster, class: ClassKey) -> bool {
        self.limit(cluster, &self.waiting.classes[class], self.claims.freed()).is_none()
    }

    /// Starts the job of one hold that is up for review, or ends the hold if it is of no more use.
    pub(crate) fn review_hold(&mut self, cluster: &Cluster) -> bool {
        let holds = &mut self.holds;
        if holds.to_review.is_empty() {
            return false;
        }
        let cleared = holds.cleared.take().into_iter();
        let mut leaves = cleared.chain(holds.order.iter().copied());
        let Some(leaf) = leaves.find(|leaf| holds.to_review.remove(leaf)) else {
            holds.to_review.clear();
            return false;
        };
        let first = self.first_allowed(cluster, leaf, self.holds.by_leaf[&leaf].app);
        let hold = &self.holds.by_leaf[&leaf];
        let shape = |class: ClassKey| &*self.waiting.classes[class].shape;
        let is_held =
            |&(rank, class): &(AskRank, ClassKey)| self.is_for(cluster, hold, rank, shape(class));
        let state = &self.apps[hold.app];
        let is_allowed = |&(_, class): &(AskRank, ClassKey)| self.is_allowed(cluster, class);
        let own = state.entries.iter().map(|&(class, ask)| (state.rank(hold.app, ask), class));
        let own = own.filter(|it| hold.is_cleared && is_allowed(it));
        let Some((rank, class)) = first.into_iter().chain(own).find(is_held) else {
            self.release_hold(cluster, leaf);
            return true;
        };
        match self.place_holder(cluster, hold, (rank, class), |node| cluster[node].free.clone()) {
            Some(tasks) => self.start(cluster, rank.app, &tasks, Grant::InOrder),
            None => self.stop_backfill(cluster, leaf, (rank, class)),
        }
        true
    }

    /// Where the job of a hold could start, given the `room` on its nodes, and any others.
    pub(crate) fn place_holder(
        &self,
        cluster: &Cluster,
        hold: &Hold,
        (rank, class): (AskRank, ClassKey),
        room: impl Fn(NodeKey) -> Amounts,
    ) -> Option<Tasks> {
        let is_open = |&node: &NodeKey| {
            let state = &self.nodes.states[node];
            !state.is_claimed && !state.is_silent
        };
        let with_room = |node| (node, Room::new(self.fit_by, &room(node)).0);
        let own = Candidates::from_iter(hold.nodes().into_iter().filter(is_open).map(with_room));
        match fit(&hold.tasks, own.clone()) {
            true => Some(hold.tasks.clone()),
            false => self.find_nodes(cluster, &self.waiting.classes[class].shape, rank, own),
        }
    }

    /// Whether a hold is for this ask as it now is, on nodes that can still take it.
    fn is_for(&self, cluster: &Cluster, hold: &Hold, rank: AskRank, shape: &Shape) -> bool {
        let size = |node: NodeKey| (node, Room::new(self.fit_by, &cluster[node].total).0);
        hold.app == rank.app
            && self.is_placement_of(cluster, &hold.tasks, rank, shape)
            && fit(&hold.tasks, hold.nodes().into_iter().map(size).collect())
    }

    pub(crate) fn begin_hold(&mut self, cluster: &Cluster, leaf: QueueKey, hold: Hold) {
        for node in hold.nodes() {
            self.nodes.states[node].held_for = Some(leaf);
            self.index_free_space(cluster, node);
            self.holds.to_show.push(node);
        }
        self.holds.order.push(leaf);
        self.holds.by_leaf.insert(leaf, hold);
        self.holds.may_backfill = true;
    }

    pub(crate) fn release_hold(&mut self, cluster: &Cluster, leaf: QueueKey) {
        let Some(hold) = self.holds.by_leaf.remove(&leaf) else { return };
        self.holds.order.retain(|&other| other != leaf);
        for node in hold.nodes() {
            // One of its nodes may just have left.
            if let Some(state) = self.nodes.states.get_mut(node) {
                state.held_for = None;
                self.note_room_on(cluster, node);
                self.holds.to_show.push(node);
            }
        }
    }

    /// Ends the hold of `leaf` if it is for `app`, and for the ask under `key` if there is one.
    pub(crate) fn release_hold_of(
        &mut self,
        cluster: &Cluster,
        (leaf, app): (QueueKey, AppKey),
        key: Option<AskKey>,
    ) {
        let is_asked = |task: &Task| key.is_none_or(|key| task.key == key);
        let is_own = |hold: &Hold| hold.app == app && hold.tasks.iter().any(is_asked);
        if self.holds.by_leaf.get(&leaf).is_some_and(is_own) {
            self.release_hold(cluster, leaf);
        }
        self.holds.line.leave(leaf, app);
    }

    /// Makes one node's reservation show the job that it is kept for.
    pub(crate) fn show_reservations(&mut self, cluster: &Cluster) -> bool {
        let Some(node) = self.holds.to_show.pop() else { return false };
        let Some(state) = self.nodes.states.get(node) else { return true };
        let held = state.held_for.map(|leaf| &self.holds.by_leaf[&leaf]).and_then(|hold| {
            Some((hold.app, hold.tasks.iter().find(|task| task.node == node)?.key))
        });
        let wanted = self.claims.claimant(node).or(held);
        let shown = cluster[node].reservation.map(|key| (cluster[key].app, cluster[key].key));
        if wanted != shown {
            self.proposals.extend(shown.map(|_| Proposal::Unreserve(node)));
            self.proposals.extend(wanted.map(|(app, key)| {
                let locality = Locality::Any;
                Proposal::Reserve(Placement { app, key, node, locality, reclaimed: None })
            }));
        }
        true
    }
}

/// Whether each task fits on its node, given the room on each of `nodes`.
pub(crate) fn fit(tasks: &Tasks, nodes: Candidates) -> bool {
    if let ([task], [(node, room)]) = (&tasks[..], &nodes[..]) {
        return task.node == *node && task.size.fits_in(room);
    }
    let mut rooms = FxHashMap::from_iter(nodes);
    tasks.iter().all(|task| {
        rooms.get_mut(&task.node).is_some_and(|room| {
            *room -= &task.size;
            !room.any_negative()
        })
    })
}
