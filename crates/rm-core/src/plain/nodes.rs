//! A node's life: joining, changing, draining and leaving.

use std::hash::Hash;

use niddy_cluster::{Accounting, Amounts, ContainerKey, NewNode, NodeKey, PartitionKey};
use niddy_records::{NodeId, NodeReport, Resource};

use super::{Decision, Scheduler};
use crate::event::DEFAULT_RACK;
use crate::{Error, Explanation};

impl<J: Clone + Eq + Hash> Scheduler<J> {
    /// Adds a node, or sets the size of one that is there. That one keeps its label and attributes.
    /// With preemption on, the next `schedule` preempts the newest of its tasks that no longer fit.
    pub fn add_node(&mut self, node: impl Into<NodeId>, size: Resource) -> Result<(), Error> {
        self.set_node(node.into(), &size, None).map(drop)
    }

    /// Adds a node that is kept for jobs with this label, or sets the size and label of one that is
    /// there. `""` is no label.
    pub fn add_labelled_node(
        &mut self,
        node: impl Into<NodeId>,
        size: Resource,
        label: &str,
    ) -> Result<(), Error> {
        self.set_node(node.into(), &size, Some(label)).map(drop)
    }

    pub(super) fn set_node(
        &mut self,
        id: NodeId,
        size: &Resource,
        label: Option<&str>,
    ) -> Result<NodeKey, Error> {
        let total = self.amounts(size)?;
        let partition = label.map(|label| self.cluster.declare_label(label.trim(), true));
        let Some(key) = self.cluster.find_node(&id) else {
            let (rack, partition) = (DEFAULT_RACK, partition.unwrap_or(PartitionKey::DEFAULT));
            let key = self.cluster.add_node(NewNode { id, rack, partition, total });
            self.cycle.node_added(&self.cluster, key);
            self.note_node_gained();
            return Ok(key);
        };
        // An agent may repeat its node's size with each report, and that is no change.
        let before = self.cluster[key].partition;
        if let Some(partition) = partition.filter(|&partition| partition != before) {
            self.drop_reservation(key);
            self.cluster.relabel_node(key, partition);
            self.cycle.node_relabelled(&self.cluster, key, before);
        }
        if *self.size_of(key) != total {
            match self.draining.get_mut(&key) {
                Some(size) => *size = total,
                None => self.resize(key, total),
            }
            self.may_be_overfull = true;
        }
        self.catch_up();
        Ok(key)
    }

    /// A job that could never start may now be able to, and that changes its queue's place at once.
    fn note_node_gained(&mut self) {
        if self.cycle.has_impossible_asks() {
            self.catch_up();
        }
    }

    /// Says something of a node for jobs to select by, such as its `"model"` or its `"rack"`. Tasks
    /// that run there already stay.
    pub fn set_attribute(
        &mut self,
        node: impl Into<NodeId>,
        name: &str,
        value: &str,
    ) -> Result<(), Error> {
        let key = self.node_key(node)?;
        let mut attributes = self.cluster[key].attributes.clone();
        if attributes.get(name) != Some(value) {
            attributes.set(name, value);
            self.cluster.set_attributes(key, attributes);
            self.cycle.node_resized(&self.cluster, key);
            if !self.is_idle() {
                self.catch_up();
            }
        }
        Ok(())
    }

    /// Starts nothing more on a node, and lets its tasks finish. [`nodes`](Self::nodes) shows it as
    /// decommissioning, and shows when it is empty.
    pub fn drain_node(&mut self, node: impl Into<NodeId>) -> Result<(), Error> {
        let key = self.node_key(node)?;
        if !self.draining.contains_key(&key) {
            self.draining.insert(key, self.cluster[key].total.clone());
            self.drop_reservation(key);
            self.cluster.set_draining(key, true);
            self.fit_draining_node(key);
        }
        Ok(())
    }

    /// Takes a draining node back into use.
    pub fn resume_node(&mut self, node: impl Into<NodeId>) -> Result<(), Error> {
        let key = self.node_key(node)?;
        if let Some(size) = self.draining.remove(&key) {
            self.cluster.set_draining(key, false);
            self.resize(key, size);
            self.catch_up();
        }
        Ok(())
    }

    /// Removes a node. Its tasks are [`Lost`](Decision::Lost), and start again elsewhere.
    pub fn remove_node(&mut self, node: impl Into<NodeId>) -> Result<(), Error> {
        let key = self.node_key(node)?;
        self.catch_up();
        self.draining.remove(&key);
        for container in self.cluster.by_id(&self.cluster[key].containers) {
            let task = self.interrupt(container);
            self.decisions.push(Decision::Lost(task));
        }
        self.drop_reservation(key);
        let node = self.cluster.remove_node(key);
        self.cycle.node_removed(&self.cluster, key, &node);
        self.cluster.forget_node_name(node.name);
        self.catch_up();
        Ok(())
    }

    /// Each node's size and use, in order of adding. One that is held has a reservation.
    pub fn nodes(&self) -> Vec<NodeReport> {
        let report = |&key: &NodeKey| {
            let mut report = self.cluster.node_report(key);
            if let Some(rack) = self.cluster[key].attributes.get("rack") {
                rack.clone_into(&mut report.rack);
            }
            if let Some(size) = self.draining.get(&key) {
                report.total = self.cluster.types().named(size);
            }
            report
        };
        self.cluster.nodes().iter().map(report).collect()
    }

    /// The job that a node is held for, if it is.
    pub fn held_for(&self, node: impl Into<NodeId>) -> Option<&J> {
        let reservation = self.cluster[self.cluster.find_node(&node.into())?].reservation?;
        Some(self.jobs.id(self.cluster[reservation].app))
    }

    pub(super) fn node_key(&self, node: impl Into<NodeId>) -> Result<NodeKey, Error> {
        let id = node.into();
        self.cluster.find_node(&id).ok_or(Error::UnknownNode(id))
    }

    /// A node's size as the caller gave it.
    pub(super) fn size_of(&self, node: NodeKey) -> &Amounts {
        self.draining.get(&node).unwrap_or(&self.cluster[node].total)
    }

    /// Keeps a draining node as large as what it runs, so that no queue's share counts on the rest.
    pub(super) fn fit_draining_node(&mut self, node: NodeKey) {
        if self.cluster[node].is_draining && self.draining.contains_key(&node) {
            self.resize(node, self.cluster[node].used());
            self.catch_up();
        }
    }

    fn resize(&mut self, node: NodeKey, total: Amounts) {
        self.cluster.resize_node(node, total);
        self.cycle.node_resized(&self.cluster, node);
    }

    /// Preempts the tasks that no longer fit their nodes.
    pub(super) fn preempt_excess(&mut self) {
        if !std::mem::take(&mut self.may_be_overfull) || !self.config.preempts() {
            return;
        }
        for node in self.cluster.nodes().to_vec() {
            for victim in self.excess_tasks(node) {
                let why = Explanation::overcommit(&self.cluster[node].id);
                let task = self.interrupt(victim);
                self.decisions.push(Decision::Preempt(task, Box::new(why)));
            }
            self.stop_interrupted_gangs();
        }
    }

    /// The tasks that must leave a node. Protected ones get its room first, and then the oldest.
    fn excess_tasks(&self, node: NodeKey) -> Vec<ContainerKey> {
        let (cluster, mut room) = (&self.cluster, self.size_of(node).clone());
        if cluster[node].used().fits_in(&room) {
            return Vec::new();
        }
        let mut tasks = cluster[node].containers.to_vec();
        tasks.sort_by_key(|&key| {
            let (task, constraints) = (&cluster[key], cluster[cluster[key].app].constraints());
            let is_exposed = constraints.can_be_stopped_alone();
            (!constraints.is_unpreemptable, is_exposed, task.created_at, task.id)
        });
        tasks.retain(|&key| {
            let stays = cluster[key].size.fits_in(&room);
            if stays {
                room -= &cluster[key].size;
            }
            !stays
        });
        tasks.reverse();
        tasks
    }
}
