//! What the claims made so far will change: who goes, who starts, and the room that is left.

use niddy_cluster::{
    Amounts, AppKey, AskKey, Cluster, ContainerKey, NodeKey, PartitionKey, QueueKey,
};
use niddy_records::ContainerId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::GlobalScheduler;
use crate::nodes::Room;
use crate::shape::Shape;
use crate::usage::Usage;

/// One container, or the whole gang that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Victim {
    pub(super) container: ContainerKey,
    pub(super) id: ContainerId,
    pub(super) is_gang: bool,
}

impl Victim {
    pub(super) fn is_running(&self, cluster: &Cluster) -> bool {
        cluster.find_container(self.id) == Some(self.container)
    }

    pub(super) fn members<'a>(
        &'a self,
        cluster: &'a Cluster,
    ) -> impl Iterator<Item = ContainerKey> + Clone {
        let gang = || &cluster[cluster[self.container].app].containers[..];
        let all = if self.is_gang { gang() } else { std::slice::from_ref(&self.container) };
        all.iter().copied().filter(|&member| !cluster[member].master)
    }
}

/// The changes that some claims will make.
#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    pub(super) usage: Usage,
    /// What starts in each leaf, without what it loses.
    pub(super) gains: FxHashMap<(QueueKey, PartitionKey), Amounts>,
    /// To the free space of nodes.
    pub(super) rooms: FxHashMap<NodeKey, Amounts>,
    /// The containers that go, each with the number of victims that include it.
    pub(super) taken: FxHashMap<ContainerKey, u32>,
    /// How many tasks each gang loses.
    pub(super) losses: FxHashMap<AppKey, usize>,
    pub(super) claims: FxHashMap<(AppKey, AskKey), u32>,
    /// The applications that have claims, each with the node of its first.
    pub(super) claimants: FxHashMap<AppKey, NodeKey>,
    /// The nodes that the claims are on, or the gangs that they take, with the jobs that
    /// preempt in their own leaf there.
    pub(super) nodes: FxHashMap<NodeKey, SmallVec<[AppKey; 2]>>,
}

impl Plan {
    /// An empty plan with room for so many claims.
    pub(super) fn for_claims(count: usize) -> Self {
        let mut plan = Self::default();
        plan.rooms.reserve(count);
        plan.taken.reserve(count);
        plan.claims.reserve(count);
        plan.claimants.reserve(count);
        plan.nodes.reserve(count);
        plan
    }

    pub(super) fn claims_of(&self, app: AppKey, key: AskKey) -> u32 {
        self.claims.get(&(app, key)).copied().unwrap_or(0)
    }

    /// What the leaf of `shape` is to gain. This is what counts against its due: a claim that needs no
    /// victim starts at once, while the tasks that its leaf is to lose still run.
    pub(super) fn gain_of(&self, shape: &Shape) -> &Amounts {
        self.gains.get(&(shape.leaf, shape.partition)).unwrap_or(const { &Amounts::ZERO })
    }

    /// What will be free on a node. It is negative while the node's tasks lack room.
    pub(super) fn room(
        &self,
        scheduler: &GlobalScheduler,
        cluster: &Cluster,
        node: NodeKey,
    ) -> Amounts {
        let entry = &cluster[node];
        let changes = entry.stopping.iter().map(|gone| &gone.size).chain(self.rooms.get(&node));
        Room::new(scheduler.fit_by, &changes.fold(entry.free.clone(), |room, more| room + more)).0
    }

    pub(super) fn first_node_of(&self, app: AppKey) -> Option<NodeKey> {
        self.claimants.get(&app).copied()
    }

    /// Whether a gang loses tasks to some claim.
    pub(super) fn takes_from(&self, gang: AppKey) -> bool {
        self.losses.get(&gang).is_some_and(|&tasks| tasks > 0)
    }
}
