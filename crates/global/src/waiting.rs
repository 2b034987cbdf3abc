//! The asks that wait, in order, and sorted into classes.
//!
//! Asks of one class are alike in everything that could keep them from starting. So only the first
//! of each class is ever tried, and a backlog costs as much as its classes, however long it is.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use niddy_cluster::{Amounts, App, AppKey, Ask, Cluster, Key, PartitionKey, QueueKey, Table};
use niddy_records::Millis;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::queues::Ticket;
use crate::shape::Shape;
use crate::{GlobalScheduler, WaitingJob};

/// What the cycle keeps about an application. A backlog has very many, so it is kept small.
#[derive(Clone, Debug)]
pub(crate) struct AppState {
    pub(crate) leaf: QueueKey,
    pub(crate) priority: i32,
    /// Counts submissions.
    pub(crate) serial: u64,
    /// [`AskRank::priority`] and [`AskRank::order`], as its asks were entered.
    place: (i32, i64),
    /// The class of each waiting ask, with its [`AskRank::ask`].
    pub(crate) entries: SmallVec<[(ClassKey, u32); 2]>,
}

impl AppState {
    pub(crate) fn new(leaf: QueueKey, priority: i32, serial: u64) -> Self {
        Self { leaf, priority, serial, place: (0, 0), entries: SmallVec::new() }
    }

    pub(crate) fn rank(&self, app: AppKey, ask: u32) -> AskRank {
        let (priority, order) = self.place;
        AskRank { priority: Reverse(priority), order, serial: self.serial, ask, app }
    }
}

/// An ask's place in its leaf. The least is served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(4))]
pub(crate) struct AskRank {
    pub(crate) priority: Reverse<i32>,
    /// Its application's share of the cluster, or its key in the embedder's own order, or else 0.
    order: i64,
    serial: u64,
    /// Its index in [`Asks::all`](niddy_cluster::Asks::all).
    pub(crate) ask: u32,
    pub(crate) app: AppKey,
}

impl AskRank {
    pub(crate) fn ask(self, cluster: &Cluster) -> &Ask {
        &cluster[self.app].asks.all()[self.ask as usize]
    }

    fn before_all() -> Self {
        let app = AppKey::from_index(0);
        Self { priority: Reverse(i32::MAX), order: i64::MIN, serial: 0, ask: 0, app }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClassKey(u32);

impl Key for ClassKey {
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub(crate) shape: Arc<Shape>,
    /// What its tasks add up to.
    pub(crate) total: Amounts,
    /// No task of it is smaller in any type.
    pub(crate) smallest: Amounts,
    /// Its first ask, while it could ever start.
    pub(crate) first: Option<AskRank>,
    /// Whether it would start on an empty cluster. If not, it is no demand and is never tried.
    pub(crate) is_possible: bool,
    /// [`NodeIndex::gains`](crate::nodes::NodeIndex::gains), when it last found no node.
    pub(crate) failed_at: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Waiting {
    pub(crate) classes: Table<ClassKey, Class>,
    by_shape: FxHashMap<Arc<Shape>, ClassKey>,
    asks: BTreeSet<(ClassKey, AskRank)>,
    /// The classes that have an expected run time.
    pub(crate) timed: BTreeSet<ClassKey>,
    /// How many classes could never start.
    pub(crate) impossible: usize,
    /// No waiting task is smaller in any type. It may be lower than it need be.
    pub(crate) smallest: Option<Amounts>,
}

impl Waiting {
    pub(crate) fn first_ask(&self, class: ClassKey) -> Option<AskRank> {
        self.asks_after(class, AskRank::before_all()).next()
    }

    /// The asks of a class that come after `rank`, in order.
    pub(crate) fn asks_after(
        &self,
        class: ClassKey,
        rank: AskRank,
    ) -> impl Iterator<Item = AskRank> {
        let asks = self.asks.range((Bound::Excluded((class, rank)), Bound::Unbounded));
        asks.take_while(move |(other, _)| *other == class).map(|(_, rank)| *rank)
    }

    pub(crate) fn len(&self) -> usize {
        self.asks.len()
    }
}

impl GlobalScheduler {
    /// Enters an application's asks as they now are, in place of what was entered before.
    pub(crate) fn requeue(&mut self, cluster: &Cluster, app: AppKey) {
        let shapes = self.shapes(cluster, app);
        let place = if shapes.is_empty() { (0, 0) } else { self.place_in_leaf(cluster, app) };
        let class_of = |(shape, ask)| (self.class_of(cluster, shape), ask);
        let entries = SmallVec::from_iter(shapes.into_iter().map(class_of));
        self.replace_entries(cluster, app, place, entries);
    }

    /// Takes an application's asks out of the order.
    pub(crate) fn dequeue(&mut self, cluster: &Cluster, app: AppKey) {
        self.replace_entries(cluster, app, (0, 0), SmallVec::new());
    }

    fn replace_entries(
        &mut self,
        cluster: &Cluster,
        app: AppKey,
        place: (i32, i64),
        entries: SmallVec<[(ClassKey, u32); 2]>,
    ) {
        let state = &mut self.apps[app];
        if (state.place, &state.entries) == (place, &entries) {
            return;
        }
        let mut touched = SmallVec::<[ClassKey; 4]>::new();
        for &(class, ask) in &state.entries {
            self.waiting.asks.remove(&(class, state.rank(app, ask)));
            touched.push(class);
        }
        (state.place, state.entries) = (place, entries);
        for &(class, ask) in &state.entries {
            self.waiting.asks.insert((class, state.rank(app, ask)));
            touched.push(class);
        }
        touched.sort_unstable();
        touched.dedup();
        self.relist(cluster, &touched);
    }

    /// Lists each class in its leaf under its first ask, and forgets those that have none.
    fn relist(&mut self, cluster: &Cluster, classes: &[ClassKey]) {
        // One ask may pass its rank from one class to another, so all leave before any returns.
        let mut leaves = SmallVec::<[(QueueKey, PartitionKey); 2]>::new();
        for &key in classes {
            let class = &mut self.waiting.classes[key];
            let leaf = (class.shape.leaf, class.shape.partition);
            class.first.take().map(|first| self.queues[leaf].waiting_classes.remove(&first));
            leaves.push(leaf);
        }
        for (&key, &leaf) in classes.iter().zip(&leaves) {
            let Some(first) = self.waiting.first_ask(key) else {
                let class = self.waiting.classes.free(key);
                self.waiting.by_shape.remove(&class.shape);
                self.waiting.timed.remove(&key);
                self.waiting.impossible -= usize::from(!class.is_possible);
                continue;
            };
            let class = &mut self.waiting.classes[key];
            if class.is_possible {
                class.first = Some(first);
                self.queues[leaf].waiting_classes.insert(first, key);
                self.queues[leaf].class_cursor.include(first);
            }
        }
        self.waiting.smallest.take_if(|_| self.waiting.by_shape.is_empty());
        let path = |leaf| self.policy.queue_path(leaf);
        leaves.sort_unstable_by_key(|&(leaf, partition)| (path(leaf), &cluster[partition].name));
        leaves.dedup();
        for (leaf, partition) in leaves {
            self.rank_lineage(cluster, leaf, partition, Ticket::Keep);
            self.note_leaf_changed(leaf);
        }
    }

    /// Finds out again which classes could ever start.
    pub(crate) fn review_classes(&mut self, cluster: &Cluster) {
        let mut changed = Vec::new();
        self.waiting.impossible = 0;
        for key in Vec::from_iter(self.waiting.classes.iter().map(|(key, _)| key)) {
            let is_possible = self.is_possible(cluster, &self.waiting.classes[key]);
            let class = &mut self.waiting.classes[key];
            class.failed_at = None;
            self.waiting.impossible += usize::from(!is_possible);
            if std::mem::replace(&mut class.is_possible, is_possible) != is_possible {
                changed.push(key);
            }
        }
        self.relist(cluster, &changed);
    }

    fn class_of(&mut self, cluster: &Cluster, shape: Shape) -> ClassKey {
        if let Some(&known) = self.waiting.by_shape.get(&shape) {
            return known;
        }
        let sizes = || shape.groups.iter().map(|group| (&group.size.0, group.count));
        let total = sizes().fold(Amounts::ZERO, |sum, (size, count)| sum + &size.times(count));
        let smallest = sizes().fold(total.clone(), |least, (size, _)| least.min(size));
        let overall = self.waiting.smallest.as_ref().unwrap_or(&smallest).min(&smallest);
        self.waiting.smallest = Some(overall);
        let shape = Arc::new(shape);
        let mut class =
            Class { shape, total, smallest, first: None, is_possible: false, failed_at: None };
        class.is_possible = self.is_possible(cluster, &class);
        self.waiting.impossible += usize::from(!class.is_possible);
        let shape = Arc::clone(&class.shape);
        let key = self.waiting.classes.add(class);
        self.waiting.timed.extend(shape.constraints().expected_run_time.map(|_| key));
        self.waiting.by_shape.insert(shape, key);
        key
    }

    fn place_in_leaf(&self, cluster: &Cluster, key: AppKey) -> (i32, i64) {
        let (app, state) = (&cluster[key], &self.apps[key]);
        let queue = &self.queues[state.leaf];
        if let Some(order) = &queue.job_order {
            return (0, (order.0)(&describe(cluster, app, state.priority, app.started_at)));
        }
        let share = || self.share_by.dominant_share(cluster.total(), &app.used).0 as i64;
        (state.priority, if queue.entitlement.orders_by_use { share() } else { 0 })
    }
}

fn describe<'a>(cluster: &'a Cluster, app: &App, priority: i32, at: Millis) -> WaitingJob<'a> {
    WaitingJob {
        user: cluster.user_name(app.user),
        priority,
        submitted_at: at,
        size: app
            .asks
            .iter()
            .next()
            .map(|ask| cluster.types().named(&ask.any.size))
            .unwrap_or_default(),
        running_tasks: app.tasks(),
        waiting_tasks: app.asks.iter().map(|ask| ask.any.count as usize).sum(),
        used: cluster.types().named(&app.used),
        pending: cluster.types().named(app.asks.pending()),
        expected_run_time: app.constraints().expected_run_time.map(Duration::from_millis),
    }
}
