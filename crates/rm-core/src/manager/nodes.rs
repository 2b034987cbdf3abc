//! A node's life: joining, heartbeats, resizing, relabelling, decommissioning and loss. In Hadoop
//! this is the scheduler's side of `RMNodeImpl`, and `AbstractYarnScheduler.nodeUpdate`.

use std::cmp::Reverse;
use std::time::Duration;

use niddy_cluster::{
    Amounts, Attributes, ContainerKey, NewNode, NodeKey, OfferKind, Rules, Stopping,
};
use niddy_records::{ContainerId, ContainerState, ContainerStatus, Millis, NodeId, Resource};

use super::{Deferred, ResourceManager, millis};
use crate::error::undeclared;
use crate::validation::LARGEST_AMOUNT;
use crate::{Effect, Error, Event, Explanation, NodeHeartbeat, NodeRegistration};

impl ResourceManager {
    pub(super) fn node_joined(&mut self, node: &NodeRegistration) -> Result<(), Error> {
        let total = self.node_size(&node.size)?;
        let mut running = Vec::new();
        for container in &node.running {
            running.push((container, self.node_size(&container.resource)?));
        }
        let key = match self.cluster.find_node(&node.id) {
            Some(key) => {
                self.rejoined(key, node, total);
                key
            }
            None => {
                let partition = self.cluster.declare_label(&node.label, true);
                let (id, rack) = (node.id.clone(), &*node.rack);
                let key = self.cluster.add_node(NewNode { id, rack, partition, total });
                self.policy.node_added(&self.cluster, key);
                key
            }
        };
        self.set_attributes(key, node);
        tracing::trace!(node = ?node.id.host(), size = %node.size, "Node joined");
        running.into_iter().for_each(|(container, size)| self.recover(key, container, size));
        node.ended.iter().for_each(|status| self.recover_end(key, status));
        self.repeat_label(key);
        Ok(())
    }

    /// Has the policy do what it put off while nodes came and went.
    #[inline]
    pub(super) fn settle_nodes(&mut self) {
        if std::mem::take(&mut self.are_nodes_changed) {
            self.policy.settle_nodes(&self.cluster);
        }
    }

    /// Whether an event has no need of that. The nodes that have joined send heartbeats while the
    /// others still do, and at a start or a restart those can grant nothing.
    #[cold]
    pub(super) fn can_precede_settling(&self, now: Millis, event: &Event) -> bool {
        let grants_nothing =
            self.applications.is_empty() || self.paused_until().is_some_and(|until| now < until);
        match event {
            Event::NodeJoined(_) | Event::NodeLost(_) => true,
            Event::NodeHeartbeat(heartbeat) => grants_nothing && heartbeat.ended.is_empty(),
            _ => false,
        }
    }

    /// Only the `global` rules read attributes, and under Hadoop's a node's change has side effects.
    fn set_attributes(&mut self, key: NodeKey, node: &NodeRegistration) {
        let mut attributes = Attributes::default();
        node.attributes.iter().for_each(|(name, value)| attributes.set(name, value));
        if self.cluster.rules() == Rules::Global && self.cluster[key].attributes != attributes {
            self.cluster.set_attributes(key, attributes);
            self.policy.node_resized(&self.cluster, key);
        }
    }

    /// A known node has restarted its agent. What it no longer runs, and did not report, is lost.
    fn rejoined(&mut self, key: NodeKey, node: &NodeRegistration, total: Amounts) {
        let reported = |id: ContainerId| {
            node.running.iter().any(|container| container.id == id)
                || node.ended.iter().any(|status| status.id == id)
        };
        for container in self.cluster.by_id(&self.cluster[key].containers) {
            let entry = &self.cluster[container];
            if entry.state == ContainerState::Running && !reported(entry.id) {
                self.note_interruption(container);
                self.abort(container, "Its node came back without it.");
            }
        }
        for Stopping { id, .. } in self.cluster[key].stopping.clone() {
            if !reported(id) {
                self.space_freed(key, id);
            }
        }
        if *self.draining.get(&key).unwrap_or(&self.cluster[key].total) != total {
            self.resize(key, total);
        }
        self.relabel(key, &node.label);
    }

    #[inline]
    pub(super) fn node_heartbeat(&mut self, heartbeat: &NodeHeartbeat) -> Result<(), Error> {
        let node = self.node_key(&heartbeat.node)?;
        for &id in &heartbeat.started {
            match self.container_on(node, id) {
                Some(key) => self.cluster.launched(key),
                None => self.stop_unknown_container(node, id),
            }
        }
        for status in &heartbeat.ended {
            self.end_reported(node, status);
        }
        self.offer_on_heartbeat(node);
        Ok(())
    }

    #[inline]
    pub(super) fn offer_on_heartbeat(&mut self, node: NodeKey) {
        if self.is_overcommitted(node) && self.grace_ends[&node] <= self.cluster.now() {
            self.deferred.push_back(Deferred::Overcommitted(node));
        }
        if !self.cluster[node].is_draining {
            self.offer(OfferKind::Heartbeat(node));
        }
    }

    /// Enters a node's report of an end, and says whether the cluster knew the container.
    #[inline(never)]
    pub(super) fn end_reported(&mut self, node: NodeKey, status: &ContainerStatus) -> bool {
        let Some(key) = self.container_on(node, status.id) else {
            return self.space_freed(node, status.id);
        };
        self.container_finished(key, status);
        true
    }

    #[inline]
    pub(super) fn container_on(&self, node: NodeKey, id: ContainerId) -> Option<ContainerKey> {
        self.cluster.find_container(id).filter(|&key| {
            self.cluster[key].node == node && self.cluster[key].state != ContainerState::Reserved
        })
    }

    /// Has a node stop a container that the cluster does not know there.
    pub(super) fn stop_unknown_container(&mut self, node: NodeKey, container: ContainerId) {
        let node = self.cluster[node].id.clone();
        self.effects.push_back(Effect::StopContainer { node, container });
    }

    fn space_freed(&mut self, node: NodeKey, container: ContainerId) -> bool {
        let known = self.cluster.stopped(node, container);
        if known {
            self.policy.stopped(&self.cluster, node, container);
            self.hand_out_where_space_is_free(node);
        }
        known
    }

    pub(super) fn node_lost(&mut self, key: NodeKey) {
        for container in self.cluster.by_id(&self.cluster[key].containers) {
            self.note_interruption(container);
            self.abort(container, "Its node was lost.");
        }
        for Stopping { id, .. } in self.cluster[key].stopping.clone() {
            self.space_freed(key, id);
        }
        self.drop_reservation(key);
        self.draining.remove(&key);
        self.grace_ends.remove(&key);
        let node = self.cluster.remove_node(key);
        tracing::debug!(node = ?node.id.host(), "Node lost");
        self.policy.node_removed(&self.cluster, key, &node);
    }

    pub(super) fn relabel(&mut self, key: NodeKey, label: &str) {
        // Hadoop cannot tell that a node which never had a label keeps what it has.
        if !label.is_empty() && *self.cluster[self.cluster[key].partition].name == *label {
            return;
        }
        if self.policy.has_partitions() {
            self.drop_reservation(key);
        }
        let (before, after) =
            (self.cluster[key].partition, self.cluster.declare_label(label, true));
        self.cluster.relabel_node(key, after);
        self.policy.node_relabelled(&self.cluster, key, before);
    }

    /// Hadoop announces a node's label again after it joins or changes size. Like any relabelling,
    /// that costs the node its reservation and has the queues worked out afresh.
    fn repeat_label(&mut self, key: NodeKey) {
        if self.policy.has_partitions() {
            self.drop_reservation(key);
            self.policy.node_relabelled(&self.cluster, key, self.cluster[key].partition);
        }
    }

    pub(super) fn node_resized(
        &mut self,
        id: &NodeId,
        size: &Resource,
        grace: Option<Duration>,
    ) -> Result<(), Error> {
        let (key, total) = (self.node_key(id)?, self.node_size(size)?);
        let changed = self.cluster[key].total != total;
        self.resize(key, total);
        if changed {
            self.policy.settle_nodes(&self.cluster);
            let ends = grace.map(|grace| self.cluster.now().saturating_add(millis(grace)));
            self.grace_ends.extend(ends.map(|at| (key, at)));
            self.preempt_excess(key, grace == Some(Duration::ZERO));
            self.repeat_label(key);
        }
        Ok(())
    }

    fn resize(&mut self, key: NodeKey, total: Amounts) {
        match self.draining.get_mut(&key) {
            Some(original) => *original = total,
            None => {
                self.cluster.resize_node(key, total);
                self.policy.node_resized(&self.cluster, key);
            }
        }
    }

    /// Whether a node that was given a time to shrink in holds more than its size.
    #[inline]
    pub(super) fn is_overcommitted(&self, node: NodeKey) -> bool {
        self.grace_ends.contains_key(&node)
            && !self.policy.calculator().fits_in(&Amounts::ZERO, &self.cluster[node].free)
    }

    /// Marks or kills containers until the rest fit their node: the newest first, masters last.
    pub(super) fn preempt_excess(&mut self, key: NodeKey, kill: bool) {
        if !self.is_overcommitted(key) {
            return;
        }
        let (node, calculator) = (&self.cluster[key], self.policy.calculator());
        let mut free = node.stopping.iter().fold(node.free.clone(), |free, one| free + &one.size);
        let mut victims = self.cluster.by_id(&node.containers);
        victims.sort_by_key(|&c| (self.cluster[c].master, Reverse(self.cluster[c].created_at)));
        let explanation = Explanation::overcommit(&node.id);
        for victim in victims {
            if calculator.fits_in(&Amounts::ZERO, &free) {
                break;
            }
            free += &self.cluster[victim].size;
            match kill {
                true => self.kill_container(victim, explanation.clone()),
                false => self.mark_container(victim, explanation.clone()),
            }
        }
    }

    pub(super) fn decommission(&mut self, key: NodeKey) {
        self.drop_reservation(key);
        self.draining.entry(key).or_insert_with(|| self.cluster[key].total.clone());
        self.cluster.set_draining(key, true);
        self.policy.node_drained(&self.cluster, key);
    }

    pub(super) fn recommission(&mut self, key: NodeKey) {
        if let Some(original) = self.draining.remove(&key) {
            self.cluster.set_draining(key, false);
            self.resize(key, original);
        }
    }

    /// A decommissioning node is kept exactly as large as what it runs, so that no policy grants on
    /// it and no queue's share counts on it.
    pub(super) fn shrink_draining_nodes(&mut self) {
        for &key in self.draining.keys() {
            if !self.cluster[key].free.is_zero() {
                self.cluster.resize_node(key, self.cluster[key].used());
                self.policy.node_resized(&self.cluster, key);
                self.are_nodes_changed = true;
            }
        }
    }

    #[inline(always)]
    pub(super) fn node_key(&self, id: &NodeId) -> Result<NodeKey, Error> {
        self.cluster.find_node(id).ok_or_else(|| Error::UnknownNode(id.clone()))
    }

    fn node_size(&self, size: &Resource) -> Result<Amounts, Error> {
        let amounts = self.cluster.types().dense(size).map_err(undeclared)?;
        let sound = amounts.all(&amounts, |amount, _| (0..=LARGEST_AMOUNT).contains(&amount));
        let problem = || format!("each amount of <{size}> must be from 0 to {LARGEST_AMOUNT}");
        if sound { Ok(amounts) } else { Err(Error::Invalid(problem())) }
    }
}
