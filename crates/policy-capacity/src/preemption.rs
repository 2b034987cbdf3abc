//! The queues, applications and users, as preemption sees them. In Hadoop:
//! `ProportionalCapacityPreemptionPolicy.cloneQueues`.

use niddy_cluster::preemption::{
    Among, GuaranteedQueue, Guarantees, LeafQueues, ProportionalPolicy, QueueResources,
};
use niddy_cluster::{
    Amounts, AppKey, Cluster, ContainerKey, NodeKey, PartitionKey, Preemptible, QueueEntry,
    QueueKey, UserKey,
};

use crate::scheduler::CapacityScheduler;
use crate::tree::Queue;
use crate::users::Sharing;
use crate::{AppOrder, QueueOrder};

impl Preemptible for CapacityScheduler {
    fn as_proportional(&self) -> Option<&dyn ProportionalPolicy> {
        Some(self)
    }

    fn as_proportional_mut(&mut self) -> Option<&mut dyn ProportionalPolicy> {
        Some(self)
    }

    fn warns_once(&self) -> bool {
        true
    }

    fn next_killable_over_maximum(&self, cluster: &Cluster, app: AppKey) -> Option<ContainerKey> {
        let held = cluster[app].containers.iter().filter(|_| !self.killable.is_empty());
        let mut partitions = held.map(|&key| cluster[cluster[key].node].partition);
        partitions.find_map(|partition| self.overflow(cluster, self.apps[app].queue, partition))
    }
}

impl ProportionalPolicy for CapacityScheduler {
    fn sort_leaves(&mut self, cluster: &Cluster) {
        for key in self.tree.subtree(QueueKey::ROOT) {
            if self.tree[key].rules.preemption {
                self.sort_leaf(cluster, key);
            }
        }
    }

    fn snapshot(&self, cluster: &Cluster) -> Guarantees {
        let tree = self.tree.map(|_, queue| self.describe(queue));
        let declared = cluster.partitions().filter(|(_, each)| each.declared || each.nodes > 0);
        let portions = |partition| self.tree.table(|_, queue| portion(cluster, queue, partition));
        let mut partitions = Vec::from_iter(declared.map(|(key, _)| (key, portions(key))));
        partitions.sort_by_key(|&(key, _)| &cluster[key].name);
        Guarantees { calculator: self.tree.by, tree, partitions }
    }

    #[inline]
    fn revision(&self) -> u64 {
        self.skipping.changes
    }

    fn reservation_moved(&mut self, cluster: &Cluster, from: NodeKey, to: NodeKey) {
        self.passes.open(cluster, from);
        self.passes.open(cluster, to);
    }

    fn marked_killable(&mut self, cluster: &Cluster, key: ContainerKey) {
        self.count_killable(cluster, key);
    }
}

impl CapacityScheduler {
    fn describe(&self, queue: &QueueEntry<Queue>) -> GuaranteedQueue {
        let (rules, own) = (&queue.rules, &queue.entitlements[PartitionKey::DEFAULT]);
        let by_priority = |parent| self.tree[parent].rules.queue_order == QueueOrder::Priority;
        GuaranteedQueue {
            leaf: queue.is_leaf(),
            priority: if queue.parent.is_some_and(by_priority) { rules.priority } else { 0 },
            preemptable: rules.preemption,
            preemptable_within: rules.preemption && rules.intra_queue_preemption,
            fair_order: rules.app_order == AppOrder::Fair,
            master_floor: own.guarantee.scale(own.master_share.into()),
        }
    }
}

fn portion(cluster: &Cluster, queue: &QueueEntry<Queue>, key: PartitionKey) -> QueueResources {
    let (own, usage, partition) = (&queue.entitlements[key], &queue.usage[key], &cluster[key]);
    let or_fraction = |amounts: &Amounts, fraction: f32| match amounts.is_zero() {
        true => partition.total.scale(fraction.into()),
        false => amounts.clone(),
    };
    // Any queue may borrow a partition that is not exclusive, even one that has no maximum there.
    let most = if partition.exclusive { own.fractions.maximum_of_partition } else { 1.0 };
    QueueResources {
        guaranteed: or_fraction(&own.guarantee, own.fractions.of_partition),
        maximum: or_fraction(&own.maximum, most),
        fraction: own.fractions.of_partition,
        used: usage.used.clone(),
        reserved: usage.reserved.clone(),
        killable: usage.killable.clone(),
        utilization: usage.of_guarantee,
    }
}

impl LeafQueues for CapacityScheduler {
    #[inline]
    fn serving(&self, leaf: QueueKey, apps: &mut Vec<AppKey>) {
        apps.extend(self.tree[leaf].leaf.active.iter());
    }

    fn admitted(&self, leaf: QueueKey) -> Vec<AppKey> {
        let Queue { leaf, rules, .. } = &*self.tree[leaf];
        let mut apps = Vec::from_iter(leaf.active.iter().chain(leaf.pending.iter()));
        if leaf.pending.len() > 0 {
            let rank = |&app: &AppKey| {
                self.apps[app].ordering.rank(rules.app_order, rules.size_based_weight)
            };
            apps.sort_by_cached_key(rank);
        }
        apps
    }

    fn is_offered(&self, cluster: &Cluster, app: AppKey, partition: PartitionKey) -> bool {
        let leaf = self.apps[app].queue;
        let is_open = |queue: &Queue| {
            queue.may_use(partition) && !queue.entitlements[partition].maximum.is_zero()
        };
        let enforced = |label| self.tree[leaf].enforced_partition(label);
        self.tree.lineage(leaf).all(|(_, queue)| is_open(queue))
            && enforced(cluster[app].label) == enforced(Some(partition))
    }

    fn priority(&self, _: &Cluster, app: AppKey) -> i32 {
        self.apps[app].ordering.priority
    }

    fn master(&self, _: &Cluster, app: AppKey, partition: PartitionKey) -> Amounts {
        let app = &self.apps[app];
        if app.master_partition == partition { app.master.clone() } else { Amounts::ZERO }
    }

    fn user_used(&self, leaf: QueueKey, user: UserKey, partition: PartitionKey) -> Amounts {
        self.tree[leaf].leaf.users.used(user, partition).clone()
    }

    fn user_limit(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        user: UserKey,
        partition: PartitionKey,
        among: Among,
    ) -> Amounts {
        let sharing = match among {
            Among::ActiveUsers => Sharing::Competing,
            Among::AllUsers => Sharing::Everyone,
        };
        let queue = &mut self.tree[leaf];
        queue.refresh_user_limit(cluster, partition, sharing);
        queue.user_limit(cluster, user, partition, sharing).into_owned()
    }
}
