//! An application's way through its leaf. In Hadoop: `FiCaSchedulerApp`, `AbstractLeafQueue`.
//!
//! It is *admitted* or rejected. Each attempt is then *held* while too many run at once, *pending*
//! while masters have their share of the queue, and at last *active*, when it is offered nodes.

mod activation;
mod admission;
mod attempts;
mod entitlements;
mod parallel;
mod pending;

pub(crate) use activation::MasterLimit;
use niddy_cluster::{Amounts, AppKey, Arrivals, AskKey, Cluster, PartitionKey, QueueKey, UserKey};
use niddy_records::Millis;
pub(crate) use parallel::{ParallelLimit, UserApps};
use smallvec::SmallVec;

use self::pending::PendingApps;
use crate::AppOrder;
use crate::ordering::{AppRank, OrderingKey, SortedApps};
use crate::partitions::PerPartition;
use crate::scheduler::CapacityScheduler;
use crate::tree::{Rules, Tree};
use crate::users::{Holding, Users};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It has no attempt.
    Idle,
    Held,
    Pending,
    Active,
}

/// What a leaf has beyond any other queue.
#[derive(Clone, Debug, Default)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Leaf {
    pub(crate) active: SortedApps,
    /// The active ones on which an offer has any effect: those that ask for something, or have
    /// never been considered. Offers weed out the rest.
    pub(crate) candidates: SortedApps,
    /// The users' version, the partition and whether it was lent, when an offer last found every
    /// candidate's user over their limit. Until one of those differs, or a candidate joins, so will
    /// the next.
    pub(crate) all_held_by: Option<(u64, PartitionKey, bool)>,
    /// The ones whose place in the fair order is out of date.
    unsorted: Vec<AppKey>,
    /// The limit with which it last considered an application. It sets headroom and the limit on
    /// masters until the next time.
    pub(crate) published_limit: Amounts,
    /// The most of each type that any container has been asked for with.
    pub(crate) largest_ask: Amounts,
    pub(crate) users: Users,
    pub(crate) held: Arrivals,
    pub(crate) pending: PendingApps,
    /// How many applications it has under the `global` rules.
    pub(crate) entered: usize,
    pub(crate) max_apps: u32,
    pub(crate) max_apps_per_user: u32,
    /// Those that have moved to another leaf, and may still be told their headroom in this one.
    moved_out: Vec<AppKey>,
}

impl Leaf {
    pub(crate) fn add_candidate(&mut self, rank: AppRank, app: AppKey) {
        self.candidates.insert(rank, app);
        self.all_held_by = None;
    }

    #[inline]
    pub(crate) fn is_sorted(&self) -> bool {
        self.unsorted.is_empty()
    }

    pub(crate) fn attempts(&self) -> usize {
        self.held.len() + self.pending.len() + self.active.len()
    }

    /// When its first application that is not held was submitted.
    pub(crate) fn oldest(&self) -> Option<Millis> {
        self.pending.oldest().into_iter().chain(self.active.oldest()).min()
    }
}

/// What the scheduler keeps for an application, beside what the cluster does.
#[derive(Clone, Debug)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct AppState {
    pub(crate) queue: QueueKey,
    pub(crate) user: UserKey,
    /// Where its user last was in its leaf's list.
    pub(crate) user_place: u32,
    /// The leaf that last considered it, whose headroom it is told even after a move. The root
    /// stands for one that has been removed: it is then told that of its own leaf.
    pub(crate) considered_by: Option<QueueKey>,
    pub(crate) phase: Phase,
    /// Before a move, Hadoop's `CapacityScheduler.checkQueuePartition` removes the default
    /// partition from those that it has asked for, and so from its headroom, until it asks there
    /// again.
    pub(crate) forgets_unlabelled: bool,
    is_unsorted: bool,
    /// Whether it counts towards its user's competing for the leaf.
    pub(crate) counts_as_asking: bool,
    pub(crate) sorts_nodes: bool,
    /// What its user held there if that leaf has since forgotten them, which its headroom goes by.
    pub(crate) former_holdings: Option<Box<PerPartition<Holding>>>,
    /// What its reservations add up to, once it has had one.
    reserved: Option<Box<PerPartition<Amounts>>>,
    /// In order of key. They outlive their asks.
    counters: SmallVec<[(AskKey, AskCounters); 2]>,
    pub(crate) ordering: OrderingKey,
    /// Its place in the list of its phase.
    pub(crate) rank: AppRank,
    /// What its master counts for against the limit on masters, and where.
    pub(crate) master: Amounts,
    pub(crate) master_partition: PartitionKey,
    /// The priority that it was admitted with. Hadoop's
    /// `CapacityScheduler.updateApplicationPriority` gives a change to the attempt alone.
    first_priority: i32,
}

/// What has happened to one ask of one attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AskCounters {
    /// The nodes that it has seen since it last got one that it named.
    pub(crate) opportunities: u32,
    /// The offers that it has seen since it last got an unlabelled node.
    pub(crate) missed_unlabelled: u32,
    pub(crate) reservations: u32,
    /// How often those were renewed since their number last changed, and when that was.
    pub(crate) renewals: u32,
    pub(crate) reserved_at: Millis,
}

impl AppState {
    fn new(cluster: &Cluster, app: AppKey, queue: QueueKey, priority: i32) -> Self {
        let entry = &cluster[app];
        let (id, started_at) = (entry.attempt.application(), entry.started_at);
        let ordering = OrderingKey {
            id,
            priority,
            submitted_at: started_at,
            started_at,
            recovered: false,
            used: 0,
            demand: 0,
        };
        Self {
            queue,
            user: entry.user,
            user_place: 0,
            phase: Phase::Idle,
            ordering,
            rank: ordering.rank(AppOrder::Fifo, false),
            master: Amounts::ZERO,
            master_partition: entry.master_partition,
            reserved: None,
            considered_by: None,
            former_holdings: None,
            counts_as_asking: false,
            sorts_nodes: false,
            forgets_unlabelled: false,
            first_priority: priority,
            is_unsorted: false,
            counters: SmallVec::new(),
        }
    }

    #[inline]
    pub(crate) fn consider(&mut self, leaf: QueueKey) {
        self.considered_by = Some(leaf);
        self.former_holdings = None;
    }

    /// Whether its headroom goes by what its user holds in `leaf` now.
    fn goes_by_users_of(&self, leaf: QueueKey) -> bool {
        self.considered_by == Some(leaf) && self.former_holdings.is_none()
    }

    #[inline]
    pub(crate) fn reserved(&self, partition: PartitionKey) -> &Amounts {
        self.reserved.as_ref().map_or(const { &Amounts::ZERO }, |reserved| &reserved[partition])
    }

    pub(crate) fn reserved_mut(&mut self, partition: PartitionKey) -> &mut Amounts {
        &mut self.reserved.get_or_insert_default()[partition]
    }

    #[inline]
    pub(crate) fn counters(&self, key: AskKey) -> AskCounters {
        let found = key.find_in(&self.counters, |(known, _)| *known);
        found.map_or_else(|_| AskCounters::default(), |index| self.counters[index].1)
    }

    #[inline]
    pub(crate) fn counters_mut(&mut self, key: AskKey) -> &mut AskCounters {
        let found = key.find_in(&self.counters, |(known, _)| *known);
        let index = found.unwrap_or_else(|index| {
            self.counters.insert(index, (key, AskCounters::default()));
            index
        });
        &mut self.counters[index].1
    }

    fn rank_in(&self, rules: &Rules) -> AppRank {
        match self.phase {
            Phase::Pending => self.ordering.rank(AppOrder::RecoveredFirst, false),
            _ => self.ordering.rank(rules.app_order, rules.size_based_weight),
        }
    }
}

impl CapacityScheduler {
    /// Keeps applications from being told the headroom of a removed leaf, whose key may be reused.
    pub(crate) fn forget_removed_leaves(
        &mut self,
        cluster: &Cluster,
        is_removed: impl Fn(&Tree, QueueKey) -> bool,
    ) {
        for (app, _) in cluster.apps() {
            if let Some(state) = self.apps.get_mut(app)
                && state.considered_by.is_some_and(|leaf| is_removed(&self.tree, leaf))
            {
                state.consider(QueueKey::ROOT);
            }
        }
    }

    /// Enters an application in the list of its phase.
    fn enlist(&mut self, app: AppKey) {
        let state = &mut self.apps[app];
        let queue = &mut self.tree[state.queue];
        state.rank = state.rank_in(&queue.rules);
        match state.phase {
            Phase::Idle => {}
            Phase::Held => queue.leaf.held.push(app),
            Phase::Pending => {
                queue.leaf.pending.insert(app, state);
                self.pending_apps += 1;
            }
            Phase::Active => {
                queue.leaf.active.insert(state.rank, app);
                queue.leaf.add_candidate(state.rank, app);
            }
        }
    }

    fn delist(&mut self, app: AppKey) {
        let state = &mut self.apps[app];
        let leaf = &mut self.tree[state.queue].leaf;
        if std::mem::take(&mut state.is_unsorted) {
            leaf.unsorted.retain(|&other| other != app);
        }
        match state.phase {
            Phase::Idle => {}
            Phase::Held => leaf.held.remove(app),
            Phase::Pending => {
                leaf.pending.remove(state);
                self.pending_apps -= 1;
            }
            Phase::Active => {
                leaf.active.remove(state.rank);
                leaf.candidates.remove(state.rank);
            }
        }
    }

    /// Notes that an application's place in a fair leaf is to be looked at again.
    #[inline]
    pub(crate) fn unsort(&mut self, app: AppKey) {
        let state = &mut self.apps[app];
        let queue = &mut self.tree[state.queue];
        if queue.rules.app_order == AppOrder::Fair
            && !std::mem::replace(&mut state.is_unsorted, true)
        {
            queue.leaf.unsorted.push(app);
        }
    }

    /// Brings a leaf's order up to date, as Hadoop's
    /// `AbstractComparatorOrderingPolicy.reorderScheduleEntities` does before each walk.
    #[inline]
    pub(crate) fn sort_leaf(&mut self, cluster: &Cluster, leaf: QueueKey) {
        while let Some(app) = self.tree[leaf].leaf.unsorted.pop() {
            self.sort_app(cluster, app);
        }
    }

    #[inline(never)]
    fn sort_app(&mut self, cluster: &Cluster, app: AppKey) {
        let (state, entry) = (&mut self.apps[app], &cluster[app]);
        state.is_unsorted = false;
        state.ordering.used = entry.used.memory;
        state.ordering.demand = entry.used.memory.saturating_add(entry.asks.pending().memory);
        if state.phase == Phase::Active {
            self.delist(app);
            self.enlist(app);
        }
    }

    /// Sorts a leaf by an order that may have changed. What the fair order had yet to look at again
    /// is forgotten, as in Hadoop's `AbstractLeafQueue.setOrderingPolicy`.
    pub(crate) fn reorder_leaf(&mut self, leaf: QueueKey) {
        let active = Vec::from_iter(self.tree[leaf].leaf.active.iter());
        active.iter().for_each(|&app| self.delist(app));
        active.iter().for_each(|&app| self.enlist(app));
    }
}
