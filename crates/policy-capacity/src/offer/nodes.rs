//! Multi-node placement: an offer is of a whole partition, and each ask tries its nodes in turn. In
//! Hadoop: `MultiNodeSorter`, `ResourceUsageMultiNodeLookupPolicy`.

use niddy_cluster::{Cluster, NodeKey, PartitionKey, millis};
use niddy_records::Millis;

use super::asks::{AllocationState, OfferedAsk};
use super::{Offer, Outcome};
use crate::apps::AskCounters;
use crate::partitions::PerPartition;
use crate::scheduler::CapacityScheduler;

/// Each partition's nodes as they were last sorted: least used first, and then by id.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeOrder {
    sorted: PerPartition<Vec<NodeKey>>,
    /// The cluster's version at that time.
    version: u64,
}

impl NodeOrder {
    /// Sorts the nodes if the cluster has changed, and says whether it had.
    fn refresh(&mut self, cluster: &Cluster) -> bool {
        if std::mem::replace(&mut self.version, cluster.version()) == cluster.version() {
            return false;
        }
        let mut nodes =
            Vec::from_iter(cluster.nodes().iter().map(|&node| (cluster[node].used(), node)));
        nodes.sort_unstable_by(|(left_used, left), (right_used, right)| {
            let types = 0..cluster.types().width();
            let by_use =
                types.clone().map(|i| left_used.get(i)).cmp(types.map(|i| right_used.get(i)));
            by_use.then_with(|| cluster[*left].id.cmp(&cluster[*right].id))
        });
        self.sorted.iter_mut().for_each(|(_, nodes)| nodes.clear());
        for (_, node) in nodes {
            self.sorted[cluster[node].partition].push(node);
        }
        true
    }

    /// A node has left its partition. It is in no order until the next sort.
    pub(crate) fn forget(&mut self, node: NodeKey, partition: PartitionKey) {
        self.sorted[partition].retain(|&other| other != node);
    }
}

fn first_node(cluster: &Cluster, partition: PartitionKey) -> Option<NodeKey> {
    cluster.nodes().iter().copied().find(|&node| cluster[node].partition == partition)
}

impl CapacityScheduler {
    /// The interval at which the nodes are sorted, if they are out of order and that is periodic.
    #[inline]
    pub(crate) fn sorting_interval(&self, cluster: &Cluster) -> Option<Millis> {
        let config = &self.tree.config;
        let is_stale = config.multi_node && self.node_order.version != cluster.version();
        is_stale.then(|| millis(config.sorting_interval)).filter(|&interval| interval > 0)
    }

    pub(crate) fn sort_nodes(&mut self, cluster: &Cluster) {
        if self.tree.config.multi_node && self.node_order.refresh(cluster) {
            self.skipping.note_change(cluster);
        }
    }

    /// A partition of one node is offered as that node, with no sorting.
    pub(super) fn offer_partition(
        &mut self,
        cluster: &Cluster,
        partition: PartitionKey,
    ) -> Outcome {
        if cluster[partition].nodes != 1 {
            return self.offer_anew(cluster, partition, None);
        }
        match first_node(cluster, partition).filter(|&node| self.is_open(cluster, node)) {
            Some(node) => self.offer_anew(cluster, partition, Some(node)),
            None => Outcome::Nothing,
        }
    }

    /// The first node with room wins. Without one, the answer is the last node's, so that is the
    /// only one that can be reserved.
    #[inline(never)]
    pub(super) fn try_nodes(
        &mut self,
        cluster: &Cluster,
        offer: Offer,
        offered: OfferedAsk<'_>,
        counters: &mut AskCounters,
    ) -> AllocationState {
        if !self.apps[offered.app].sorts_nodes {
            let first = first_node(cluster, offer.partition);
            return first.map_or(AllocationState::NextAsk, |node| {
                self.try_node(cluster, offered, node, counters)
            });
        }
        if self.tree.config.sorting_interval.is_zero() {
            self.node_order.refresh(cluster);
        }
        let Some((&last, others)) = self.node_order.sorted[offer.partition].split_last() else {
            return AllocationState::NextAsk;
        };
        for &node in others {
            if self.tree.config.skips_reserved && cluster[node].reservation.is_some() {
                continue;
            }
            match self.try_node(cluster, offered, node, counters) {
                AllocationState::Found(found) if found.has_room => {
                    return AllocationState::Found(found);
                }
                _ => {}
            }
        }
        self.try_node(cluster, offered, last, counters)
    }
}
