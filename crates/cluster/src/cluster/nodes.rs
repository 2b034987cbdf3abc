//! Nodes and partitions: joining, resizing, relabelling and leaving. In Hadoop:
//! `ClusterNodeTracker`, `RMNodeLabelsManager`.

use std::sync::Arc;

use niddy_records::{NodeId, NodeReport, NodeState};
use smallvec::SmallVec;

use super::hash_of;
use crate::{Amounts, Attributes, Cluster, Node, NodeKey, Partition, PartitionKey, PlaceKey};

/// A node that is about to join.
#[derive(Clone, Debug)]
pub struct NewNode<'a> {
    /// Its id, which no node of the cluster has.
    pub id: NodeId,
    /// Its rack.
    pub rack: &'a str,
    /// Its partition.
    pub partition: PartitionKey,
    /// Its size.
    pub total: Amounts,
}

impl Cluster {
    /// All nodes, in order of joining.
    #[inline]
    pub fn nodes(&self) -> &[NodeKey] {
        &self.node_order
    }

    /// The node with this id.
    #[inline]
    pub fn find_node(&self, id: &NodeId) -> Option<NodeKey> {
        self.node_keys.find(hash_of(id), |&key| self[key].id == *id).copied()
    }

    /// A node as the outside sees it.
    pub fn node_report(&self, key: NodeKey) -> NodeReport {
        let node = &self[key];
        let mut report = NodeReport::new(node.id.clone(), self.types.named(&node.total));
        report.rack = self.place_name(node.rack).to_owned();
        report.label = self[node.partition].name.to_string();
        if node.is_draining {
            report.state = NodeState::Decommissioning;
        }
        let awaiting = node.containers.iter().map(|&key| &self[key]).filter(|it| it.awaits_space);
        report.used =
            self.types.named(&awaiting.clone().fold(node.used(), |used, it| used - &it.size));
        report.containers = node.containers.len() + node.stopping.len() - awaiting.count();
        report.reservation = node.reservation.map(|held| self.record(&self[held]));
        report
    }

    /// How many nodes a rack has.
    #[inline]
    pub fn rack_size(&self, rack: PlaceKey) -> usize {
        self.rack_sizes.get(rack).copied().unwrap_or(0)
    }

    /// How many nodes are reserved.
    #[inline]
    pub fn reserved_nodes(&self) -> usize {
        self.reserved_nodes
    }

    /// The most of each type that any node has, or `None` without nodes.
    #[inline]
    pub fn largest_node(&self) -> Option<&Amounts> {
        (!self.node_order.is_empty()).then_some(&self.largest_node)
    }

    /// The key of a label, which need not be in the cluster. `""` is the default partition.
    pub fn partition(&mut self, label: &str) -> PartitionKey {
        if self.labels.find(label).is_none()
            && let Some(spare) = self.spare_labels.pop()
        {
            self.labels.forget(spare);
            self.partitions.remove(spare);
        }
        let key = self.labels.intern(label);
        self.unnamed_labels.retain(|&other| other != key);
        self.spare_labels.retain(|&other| other != key);
        if self.partitions.get(key).is_none() {
            let name = Arc::clone(self.labels.name(key));
            let (total, free) = (Amounts::ZERO, Amounts::ZERO);
            let empty = Partition { name, declared: false, exclusive: true, nodes: 0, total, free };
            self.partitions.insert(key, empty);
        }
        key
    }

    /// The key of a label that has been met.
    #[inline]
    pub fn find_partition(&self, label: &str) -> Option<PartitionKey> {
        self.labels.find(label)
    }

    /// Every partition that has been met and has not made way for another, the default one first.
    pub fn partitions(&self) -> impl Iterator<Item = (PartitionKey, &Partition)> {
        self.partitions.iter()
    }

    /// Puts a label in the cluster. One that is there already stays as it is.
    pub fn declare_label(&mut self, label: &str, exclusive: bool) -> PartitionKey {
        let key = self.partition(label);
        let partition = &mut self.partitions[key];
        if !partition.declared {
            (partition.declared, partition.exclusive) = (true, exclusive);
        }
        key
    }

    /// Adds an empty node.
    pub fn add_node(&mut self, new: NewNode<'_>) -> NodeKey {
        let name = match self.settings.port_in_node_name() {
            true => self.places.intern(&new.id.to_string()),
            false => self.places.intern(new.id.host()),
        };
        let rack = self.places.intern(new.rack);
        let key = self.nodes.add(Node {
            free: new.total.clone(),
            reservation: None,
            partition: new.partition,
            name,
            rack,
            total: new.total,
            id: new.id.clone(),
            position: self.node_order.len(),
            containers: SmallVec::new(),
            stopping: Vec::new(),
            attributes: Attributes::default(),
            is_draining: false,
        });
        self.node_order.push(key);
        self.free_memory.0.push(0);
        self.node_keys.insert_unique(hash_of(&new.id), key, |&key| hash_of(&self.nodes[key].id));
        *self.rack_sizes.entry(rack) += 1;
        self.count_in(key);
        key
    }

    /// Removes a node that has no container and no reservation.
    pub fn remove_node(&mut self, key: NodeKey) -> Node {
        self.count_out(key);
        let node = self.nodes.free(key);
        self.node_order.remove(node.position);
        self.free_memory.0.remove(node.position);
        for &later in &self.node_order[node.position..] {
            self.nodes[later].position -= 1;
        }
        if let Ok(entry) = self.node_keys.find_entry(hash_of(&node.id), |&one| one == key) {
            entry.remove();
        }
        self.rack_sizes[node.rack] -= 1;
        self.find_largest_node();
        node
    }

    /// Forgets the name of a node that has left, if no other has it. No ask may name it.
    pub fn forget_node_name(&mut self, name: PlaceKey) {
        if self.rack_sizes.get(name).is_none()
            && self.nodes.iter().all(|(_, node)| node.name != name)
        {
            self.places.forget(name);
        }
    }

    /// Changes a node's size. Its containers stay, even if they no longer fit.
    pub fn resize_node(&mut self, key: NodeKey, total: Amounts) {
        self.count_out(key);
        let node = &mut self.nodes[key];
        node.free = &total - &node.used();
        node.total = total;
        self.count_in(key);
        self.find_largest_node();
    }

    /// Sets what selectors see of a node.
    pub fn set_attributes(&mut self, key: NodeKey, attributes: Attributes) {
        self.nodes[key].attributes = attributes;
    }

    /// Sets whether a node is draining.
    pub fn set_draining(&mut self, key: NodeKey, is_draining: bool) {
        self.nodes[key].is_draining = is_draining;
    }

    /// Moves a node to another partition.
    pub fn relabel_node(&mut self, key: NodeKey, partition: PartitionKey) {
        self.count_out(key);
        self.nodes[key].partition = partition;
        self.count_in(key);
    }

    fn count_in(&mut self, key: NodeKey) {
        let node = &self.nodes[key];
        let partition = &mut self.partitions[node.partition];
        partition.nodes += 1;
        partition.total += &node.total;
        partition.free += &node.free;
        self.total += &node.total;
        self.largest_node = self.largest_node.max(&node.total);
        self.free_memory.note(node);
        self.shapes.forget_sizes();
        self.touch();
    }

    fn count_out(&mut self, key: NodeKey) {
        let node = &self.nodes[key];
        let partition = &mut self.partitions[node.partition];
        partition.nodes -= 1;
        partition.total -= &node.total;
        partition.free -= &node.free;
        self.total -= &node.total;
        self.shapes.forget_sizes();
        self.touch();
    }

    fn find_largest_node(&mut self) {
        let sizes = self.nodes.iter().map(|(_, node)| &node.total);
        self.largest_node = sizes.fold(Amounts::ZERO, |largest, size| largest.max(size));
    }
}
