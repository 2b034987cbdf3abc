//! Recounts the scheduler's figures from the cluster's containers and asks.

use std::collections::BTreeMap;

use niddy_cluster::{Amounts, Cluster, PartitionKey, QueueKey};

use crate::apps::Phase;
use crate::scheduler::CapacityScheduler;

/// What each queue's figure should be on each partition.
type Sums = BTreeMap<(&'static str, QueueKey, PartitionKey), Amounts>;

impl CapacityScheduler {
    pub(crate) fn recount(&self, cluster: &Cluster) -> Result<(), String> {
        let sums = self.sum_from_cluster(cluster);
        for key in self.tree.subtree(QueueKey::ROOT) {
            self.recount_apps(key)?;
            let (queue, users) = (&self.tree[key], &self.tree[key].leaf.users);
            for (partition, nodes) in cluster.partitions() {
                let usage = &queue.usage[partition];
                let by_users: Amounts =
                    users.iter().map(|user| &user.holdings[partition].used).sum();
                let by_users =
                    (queue.is_leaf() && !users.has_forgotten_use).then_some(("use", &by_users));
                let figures = [
                    ("use", &usage.used),
                    ("reserved space", &usage.reserved),
                    ("pending", &usage.pending),
                    ("killable space", &usage.killable),
                    ("masters", &usage.masters),
                ];
                for (what, kept) in figures.into_iter().chain(by_users) {
                    let sum = sums.get(&(what, key, partition)).cloned().unwrap_or_default();
                    if *kept != sum {
                        let (path, label) = (&queue.path, &nodes.name);
                        return Err(format!(
                            "{path} on {label:?} has {what} {kept:?}, not {sum:?}"
                        ));
                    }
                }
                if !self.tree.are_children_in_order(cluster, key, partition) {
                    return Err(format!("the children of {} are out of order", queue.path));
                }
                if usage.of_guarantee.is_nan() || usage.of_partition.is_nan() {
                    return Err(format!("the use of {} is not a number", queue.path));
                }
            }
        }
        Ok(())
    }

    fn sum_from_cluster(&self, cluster: &Cluster) -> Sums {
        let mut sums = Sums::new();
        for (app, state) in self.apps.iter() {
            let mut add = |what, levels, partition, amounts: &Amounts| {
                for (key, _) in self.tree.lineage(state.queue).take(levels) {
                    *sums.entry((what, key, partition)).or_default() += amounts;
                }
            };
            let entry = &cluster[app];
            for (keys, is_reserved) in [(&entry.containers, false), (&entry.reservations, true)] {
                for container in keys.iter().map(|&key| &cluster[key]) {
                    let figures = [
                        ("use", true),
                        ("reserved space", is_reserved),
                        ("killable space", container.killable),
                    ];
                    for (what, _) in figures.into_iter().filter(|(_, counts)| *counts) {
                        add(what, usize::MAX, cluster[container.node].partition, &container.size);
                    }
                }
            }
            for ask in entry.asks.iter() {
                add("pending", usize::MAX, ask.partition, &ask.any.size.times(ask.any.count));
            }
            if state.phase == Phase::Active {
                add("masters", 1, state.master_partition, &state.master);
            }
        }
        sums
    }

    fn recount_apps(&self, key: QueueKey) -> Result<(), String> {
        let queue = &self.tree[key];
        let own = || self.apps.iter().map(|(_, state)| state).filter(|state| state.queue == key);
        let below: u32 = queue.children.iter().map(|&child| self.tree[child].admitted).sum();
        let in_phase = |phase| own().filter(|state| state.phase == phase).count();
        let listed = [queue.leaf.held.len(), queue.leaf.pending.len(), queue.leaf.active.len()];
        let is_sound = queue.admitted as usize == own().count() + below as usize
            && listed == [Phase::Held, Phase::Pending, Phase::Active].map(in_phase);
        is_sound.then_some(()).ok_or_else(|| format!("{} miscounts its applications", queue.path))
    }
}
