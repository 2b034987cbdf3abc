//! Nodes coming and going: registration, health, decommissioning and size. In Hadoop this is
//! `ResourceTrackerService` and the transitions of `RMNodeImpl`.

use std::net::IpAddr;
use std::time::Duration;

use niddy_records::{Container, ContainerStatus, ExecutionType, ExitStatus, NodeId, NodeState};
use niddy_rm_core::{Event, NodeRegistration};
use niddy_yarn_protocol::admin::{NodeSize, Resize};
use niddy_yarn_protocol::common::{container_state, execution, node_update};
use niddy_yarn_protocol::tracker::{HeldContainer, Register, Registered, action};

use super::{Node, Seen};
use crate::figures::{HADOOP_VERSION, clip, signed};
use crate::saving::Waiter;
use crate::{NodeDetails, Refusal, Service, Ticket};

/// A node that asks to join.
pub struct Arrival {
    /// What it says.
    pub request: Register,
    /// Where it connects from.
    pub address: IpAddr,
    /// What its host name stands for, where that was looked up and found.
    pub host_address: Option<IpAddr>,
    /// Its rack, as the server has looked it up.
    pub rack: String,
}

impl Service {
    /// `registerNodeManager`. The error is why the node must shut down.
    pub fn register_node(&mut self, arrival: Arrival) -> Result<Registered, String> {
        let Arrival { mut request, address, host_address, rack } = arrival;
        let (id, host_address) = (request.node.read(), host_address.unwrap_or(address));
        let earlier = self.nodes.get(&id).filter(|node| node.details.state.is_active());
        let drain = earlier.and_then(|node| node.drain);
        if drain.is_none() && !self.hosts.admits(id.host(), host_address) {
            return Err(format!("{id} is excluded, or is not on the list of included nodes"));
        }
        let imposed = self.node_sizes.get(&id).cloned();
        let total = imposed.clone().unwrap_or_else(|| self.units.read(&request.size));
        let least = self.config.settings().minimum_allocation();
        if total.memory_mb() < least.memory_mb() || total.vcores() < least.vcores() {
            return Err(format!("{id} has <{total}>, less than the minimum allocation, <{least}>"));
        }
        let own_label = request.labels.as_ref().and_then(|labels| self.own_label(labels));
        let state = if drain.is_some() { NodeState::Decommissioning } else { NodeState::Running };
        let details = NodeDetails {
            http_address: format!("{}:{}", id.host(), request.http_port),
            rack: earlier.map_or(rack, |node| node.details.rack.clone()),
            label: own_label.clone().unwrap_or_else(|| self.given_label(&id).to_owned()),
            total,
            version: clip(std::mem::take(&mut request.version)),
            health_reported_at: self.now,
            ..NodeDetails::new(state, address)
        };
        let mut node = Node { drain, ..Node::new(details, host_address, self.now) };
        let is_healthy = request.status.as_mut().is_none_or(|status| node.note(status));
        let is_empty = request.containers.is_empty() && request.applications.is_empty();
        self.join(&id, node, request.containers, is_empty)?;
        for application in &request.applications {
            self.seen_on(application.read(), &id);
        }
        tracing::info!(node = %id, "Node registered");
        self.set_health(&id, is_healthy);
        if is_empty && drain.is_some() {
            self.set_node_state(
                &id,
                NodeState::Decommissioned,
                "it restarted with nothing to drain",
            );
        }
        Ok(Registered {
            container_key: Some(self.container_keys.current.clone()),
            node_key: Some(self.node_keys.current.clone()),
            action: action::CARRY_ON,
            server_id: signed(self.cluster_timestamp),
            diagnostics: None,
            version: HADOOP_VERSION.to_owned(),
            labels_accepted: own_label.is_some(),
            size: imposed.map(|size| self.units.write(&size)),
        })
    }

    /// Enters a node here and in the core, with the containers that it has.
    fn join(
        &mut self,
        id: &NodeId,
        mut node: Node,
        held: Vec<HeldContainer>,
        is_empty: bool,
    ) -> Result<(), String> {
        // It has restarted and lost all, also what it had been given and had yet to report
        // (`RMNodeImpl.ReconnectNodeTransition`).
        if is_empty && node.drain.is_none() && self.nodes.get(id).is_some_and(Node::is_usable) {
            self.tell(Event::NodeLost(id.clone()));
        }
        if let Some(earlier) = self.nodes.get(id).filter(|it| it.details.state.is_active()) {
            node.orders.ended_applications.clone_from(&earlier.orders.ended_applications);
        }
        let mut joining = registration(id, &node.details);
        for one in held {
            let has_ended = one.state == container_state::COMPLETE;
            node.containers.insert(one.id.read(), Seen { has_ended, in_heartbeat: 0 });
            if has_ended {
                let status = ContainerStatus::new(one.id.read(), ExitStatus::new(one.exit));
                joining.ended.push(status.with_diagnostics(clip(one.diagnostics)));
            } else {
                joining.running.push(self.held_container(id, &one));
            }
        }
        // The server may have stopped between saving a master's grant and launching it.
        let masters = self.awaited_masters.remove(id).unwrap_or_default();
        for master in masters.into_iter().filter(|master| !node.containers.contains_key(master)) {
            let status = ContainerStatus::new(master, ExitStatus::ABORTED);
            joining
                .ended
                .push(status.with_diagnostics("Its node did not have it after a restart."));
        }
        let earlier = self.nodes.insert(id.clone(), node);
        if let Err(why) = self.apply(joining.clone()) {
            self.nodes.remove(id);
            self.nodes.extend(earlier.map(|node| (id.clone(), node)));
            return Err(format!("{id} cannot join: {why}"));
        }
        if !earlier.as_ref().is_some_and(Node::is_usable) {
            self.node_updates.add(id, node_update::USABLE);
        }
        // Its host may have been shown as excluded since the start.
        if id.port() != 0 {
            self.nodes.remove(&NodeId::new(&id.host().to_ascii_lowercase(), 0));
        }
        joining.ended.iter().for_each(|status| self.end_reported(id, status.id));
        joining.running.into_iter().for_each(|container| self.found_running(container));
        Ok(())
    }

    fn held_container(&self, node: &NodeId, held: &HeldContainer) -> Container {
        let mut container =
            Container::new(held.id.read(), node.clone(), self.units.read(&held.size));
        (container.priority, container.request_id) = (held.priority.value.into(), held.request_id);
        container.label = (!held.label.is_empty()).then(|| held.label.as_str().into());
        if held.execution == execution::OPPORTUNISTIC {
            container.execution_type = ExecutionType::Opportunistic;
        }
        container
    }

    /// Counts a container that a node brought along, unless the core has had it stopped.
    fn found_running(&mut self, container: Container) {
        let id = container.id;
        self.unstarted.remove(&id);
        self.seen_on(id.application(), &container.node);
        let stopped = self.nodes.get(&container.node).map_or(&[][..], |node| &node.orders.stop);
        let application = self.applications.get_mut(&id.application());
        let Some(application) = application.filter(|_| stopped.iter().all(|it| it.read() != id))
        else {
            return;
        };
        let is_new = !application.containers.contains_key(&id);
        application.hold(self.now, &container);
        if let Some(master) = &mut application.master
            && is_new
            && master.last_reply.is_some()
            && id.attempt() < master.attempt
        {
            master.inherited.push(container);
        }
    }

    /// A draining node goes on draining (`RMNodeImpl.StatusUpdateWhenHealthyTransition`).
    pub(crate) fn set_health(&mut self, id: &NodeId, is_healthy: bool) {
        match (self.nodes.get(id).map(|node| node.details.state), is_healthy) {
            (Some(NodeState::Running), false) => {
                self.set_node_state(id, NodeState::Unhealthy, "its health check fails")
            }
            (Some(NodeState::Unhealthy), true) => {
                self.set_node_state(id, NodeState::Running, "its health check passes")
            }
            _ => {}
        }
    }

    /// `unRegisterNodeManager`.
    pub fn node_left(&mut self, id: &NodeId) {
        self.set_node_state(id, NodeState::Shutdown, "it has said that it is stopping");
    }

    /// Moves a node that is present to another state, here and in the core.
    pub(crate) fn set_node_state(&mut self, id: &NodeId, state: NodeState, why: &str) {
        let node = self.nodes.get_mut(id);
        let Some(node) = node.filter(|node| node.details.state.is_active()) else { return };
        tracing::info!(node = %id, ?state, why, health = node.details.health_report, "Node changed");
        let was_usable = node.is_usable();
        (node.details_mut().state, self.view) = (state, None);
        node.drain.take_if(|_| state != NodeState::Decommissioning);
        let (event, update) = match (was_usable, state) {
            (true, NodeState::Running) => {
                (Event::NodeRecommissioned(id.clone()), node_update::USABLE)
            }
            (true, NodeState::Decommissioning) => {
                (Event::NodeDecommissioning(id.clone()), node_update::DECOMMISSIONING)
            }
            (true, _) => (Event::NodeLost(id.clone()), node_update::UNUSABLE),
            (false, NodeState::Running) => {
                (registration(id, &node.details).into(), node_update::USABLE)
            }
            (false, _) => return self.node_updates.add(id, node_update::UNUSABLE),
        };
        self.tell(event);
        self.node_updates.add(id, update);
    }

    /// `updateNodeResource`. The size holds until the node registers again.
    pub fn resize_nodes(&mut self, request: &Resize) -> Result<Ticket, Refusal> {
        let is_present =
            |id: &NodeId| self.nodes.get(id).is_some_and(|it| it.details.state.is_active());
        if let Some(id) = request.nodes.iter().map(|it| it.node.read()).find(|id| !is_present(id)) {
            return Err(format!("{id} is not a running node").into());
        }
        request.nodes.iter().try_for_each(|change| self.resize_node(change))?;
        Ok(self.saving.wait(Waiter::Caller))
    }

    /// `refreshNodesResources`. These sizes hold whenever their nodes register.
    pub fn set_node_sizes(&mut self, sizes: &[NodeSize]) -> Result<(), Refusal> {
        sizes.iter().try_for_each(|change| self.resize_node(change))?;
        let size = |it: &NodeSize| (it.node.read(), self.units.read(&it.size.size));
        self.node_sizes = sizes.iter().map(size).collect();
        Ok(())
    }

    fn resize_node(&mut self, change: &NodeSize) -> Result<(), Refusal> {
        let (id, size) = (change.node.read(), self.units.read(&change.size.size));
        if size.amounts().any(|(_, amount)| amount < 0) {
            return Err(format!("<{size}> is a negative size").into());
        }
        if self.nodes.get(&id).is_some_and(Node::is_usable) {
            let grace = change.size.grace_ms.try_into().ok().map(Duration::from_millis);
            let event = Event::NodeResized { node: id.clone(), size: size.clone(), grace };
            self.apply(event).map_err(|why| why.to_string())?;
        }
        if let Some(node) = self.nodes.get_mut(&id).filter(|it| it.details.state.is_active()) {
            node.orders.size = Some(self.units.write(&size));
            (node.details_mut().total, self.view) = (size, None);
        }
        Ok(())
    }
}

fn registration(id: &NodeId, details: &NodeDetails) -> NodeRegistration {
    let node = NodeRegistration::new(id.clone(), details.total.clone());
    node.with_rack(&details.rack).with_label(&details.label)
}
