//! Proportional preemption: works out what each queue is due, and takes back what is over. In
//! Hadoop: `ProportionalCapacityPreemptionPolicy`.
//!
//! A round runs up to five selectors in a fixed order. They share one budget, and none takes a
//! container that an earlier one has.

mod claimants;
mod demand;
mod division;
mod due;
mod excess;
mod figures;
mod heap;
mod ideal;
mod priority;
mod rehearsed;
mod reserved;
mod target;
mod victims;
mod within;

use std::cmp::Ordering;

use fixedbitset::FixedBitSet;
use niddy_cluster::preemption::{
    Claim, GuaranteedQueue, Guarantees, LeafQueues, Plan, QueueResources, Rule,
};
use niddy_cluster::{
    Amounts, AppKey, Calculator, Cluster, ContainerKey, NodeKey, PartitionKey, QueueKey, QueueTree,
    Rules, Table,
};
use niddy_records::{AttemptId, ContainerId, Millis};
use rustc_hash::FxHashMap;

use crate::PreemptionConfig;
use crate::losers::Losers;

use figures::Figures;
pub use figures::{Assessment, QueueFigures};
use ideal::Pass;
use rehearsed::RehearsedPartition;

/// What a round of proportional preemption came to.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What it would do.
    pub plan: Plan,
    /// What it found each queue to be due.
    pub assessment: Assessment,
    /// When time alone could change the plan, by making a reservation old enough.
    pub changes_at: Option<Millis>,
}

/// What a round knows of the earlier ones.
#[derive(Clone, Copy)]
pub(crate) struct Memory<'a> {
    /// Whether they moved this reservation.
    pub(crate) has_moved: &'a dyn Fn(ContainerKey) -> bool,
    /// Whether they marked this container, and the wait of this rule is over.
    pub(crate) has_waited: &'a dyn Fn(ContainerKey, Rule) -> bool,
    /// Whether they left this claim to the offers for too long.
    pub(crate) is_passed_over: &'a dyn Fn(&Claim) -> bool,
    pub(crate) losers: &'a Losers,
}

/// Plans one round.
pub(crate) fn plan(
    config: &PreemptionConfig,
    cluster: &Cluster,
    snapshot: Guarantees,
    leaves: &mut dyn LeafQueues,
    memory: Memory<'_>,
) -> Outcome {
    let Guarantees { calculator, tree, partitions } = &snapshot;
    let blank = |_| tree.table(|_, _| Figures::default());
    let mut round = Round {
        config,
        cluster,
        calculator: *calculator,
        tree,
        order: &tree.subtree(QueueKey::ROOT),
        partitions,
        leaves,
        memory,
        rehearsed: partitions.iter().map(|_| None).collect(),
        figures: partitions.iter().map(blank).collect(),
        under_served: vec![Vec::new(); partitions.len()],
        budget: cluster.total().scale(config.max_per_round.into()),
        chosen: FixedBitSet::new(),
        chosen_ended: Vec::new(),
        victim_attempts: FxHashMap::default(),
        plan: Plan::default(),
    };
    round.measure_demand();
    let changes_at = config.queue_priority.then(|| round.select_by_priority()).flatten();
    if config.for_reservations {
        round.assign_ideals(Pass { reserved_asks_count: true, balance: false });
        round.select_for_reservations();
    }
    round.select_excess(Pass { reserved_asks_count: config.reserved_asks_count, balance: false });
    if config.balance {
        round.select_excess(Pass { reserved_asks_count: false, balance: true });
    }
    if config.within_queue {
        round.select_within_queues();
    }
    if !config.observe_only {
        round.confirm_due_claims();
    }
    let Round { mut plan, figures, .. } = round;
    if config.observe_only {
        plan.drops.clear();
    }
    Outcome { plan, assessment: Assessment { snapshot, figures }, changes_at }
}

/// A queue on the partition that has this position in the snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct QueuePartition {
    partition: usize,
    queue: QueueKey,
}

/// The state of one round while it is planned.
struct Round<'a> {
    config: &'a PreemptionConfig,
    cluster: &'a Cluster,
    calculator: Calculator,
    tree: &'a QueueTree<GuaranteedQueue>,
    /// Every queue, each parent before its children.
    order: &'a [QueueKey],
    partitions: &'a [(PartitionKey, Table<QueueKey, QueueResources>)],
    leaves: &'a mut dyn LeafQueues,
    memory: Memory<'a>,
    /// By partition, the claims so far. The `hadoop` rules make none.
    rehearsed: Vec<Option<RehearsedPartition<'a>>>,
    /// By partition, then by queue.
    figures: Vec<Table<QueueKey, Figures>>,
    /// By partition, the queues that wanted more than they were first assigned, as they were met.
    under_served: Vec<Vec<QueueKey>>,
    /// What the round may still take.
    budget: Amounts,
    chosen: FixedBitSet,
    /// Victims that had ended already, and only await their node's report.
    chosen_ended: Vec<(NodeContainer<'a>, NodeKey)>,
    /// Each attempt that has a victim, with its place in the order of their first victims.
    victim_attempts: FxHashMap<AttemptId, usize>,
    plan: Plan,
}

/// A container that takes space on a node.
#[derive(Clone, Copy)]
struct NodeContainer<'a> {
    /// `None` if it has ended for its application.
    key: Option<ContainerKey>,
    id: ContainerId,
    size: &'a Amounts,
    queue: QueueKey,
    master: bool,
    killable: bool,
    created_at: Millis,
}

impl<'a> Round<'a> {
    /// Whether victims are taken only for a named ask.
    fn makes_claims(&self) -> bool {
        self.cluster.rules() != Rules::Hadoop
    }

    fn resources(&self, slot: QueuePartition) -> &'a QueueResources {
        &self.partitions[slot.partition].1[slot.queue]
    }

    fn figures(&self, slot: QueuePartition) -> &Figures {
        &self.figures[slot.partition][slot.queue]
    }

    fn figures_mut(&mut self, slot: QueuePartition) -> &mut Figures {
        &mut self.figures[slot.partition][slot.queue]
    }

    fn leaves(&self) -> impl Iterator<Item = QueueKey> + use<'a> {
        let tree = self.tree;
        self.order.iter().copied().filter(move |&queue| tree[queue].leaf)
    }

    /// Orders two amounts by their shares of the whole cluster.
    fn compare(&self, left: &Amounts, right: &Amounts) -> Ordering {
        self.calculator.compare(self.cluster.total(), left, right)
    }

    fn is_positive(&self, amounts: &Amounts) -> bool {
        self.compare(amounts, &Amounts::ZERO).is_gt()
    }

    fn queue_of(&self, app: AppKey) -> QueueKey {
        self.cluster[app].queue
    }

    fn partition_of(&self, node: NodeKey) -> usize {
        let key = self.cluster[node].partition;
        let position = self.partitions.iter().position(|(known, _)| *known == key);
        position.expect("a snapshot has every partition that has a node")
    }

    fn slot_of(&self, container: ContainerKey) -> QueuePartition {
        let container = &self.cluster[container];
        QueuePartition {
            partition: self.partition_of(container.node),
            queue: self.queue_of(container.app),
        }
    }

    /// The containers on a node, in order of id.
    fn containers(&self, node: NodeKey) -> Vec<NodeContainer<'a>> {
        let (cluster, tree) = (self.cluster, self.tree);
        let live = cluster[node].containers.iter().map(|&key| {
            let container = &cluster[key];
            let (id, size, created_at) = (container.id, &container.size, container.created_at);
            let (master, killable) = (container.master, container.killable);
            let queue = self.queue_of(container.app);
            NodeContainer { key: Some(key), id, size, queue, master, killable, created_at }
        });
        let ended = cluster[node].stopping.iter().filter_map(|ended| {
            let (id, size, created_at) = (ended.id, &ended.size, ended.created_at);
            let (master, queue) = (ended.master, tree.get(ended.queue).map(|_| ended.queue)?);
            Some(NodeContainer { key: None, id, size, queue, master, killable: false, created_at })
        });
        let mut containers: Vec<NodeContainer<'a>> = live.chain(ended).collect();
        containers.sort_unstable_by_key(|container| container.id);
        containers
    }

    /// Where a reservation is once this round's moves are made.
    fn node_of(&self, reservation: ContainerKey) -> NodeKey {
        let moved = self.plan.moves.iter().find(|(key, _)| *key == reservation);
        moved.map_or(self.cluster[reservation].node, |&(_, node)| node)
    }

    /// All reservations with their nodes, in the nodes' order.
    fn reservations(&self) -> Vec<(ContainerKey, NodeKey)> {
        let cluster = self.cluster;
        let reserved = cluster.nodes().iter().filter_map(|&node| cluster[node].reservation);
        let reserved = reserved.take(cluster.reserved_nodes());
        let mut reservations: Vec<_> = reserved.map(|key| (key, self.node_of(key))).collect();
        reservations.sort_by_key(|&(_, node)| cluster[node].position);
        reservations
    }

    /// What a queue runs, which leaves out its reservations.
    fn held(&self, slot: QueuePartition) -> Amounts {
        &self.resources(slot).used - &self.resources(slot).reserved
    }
}
