//! A node's heartbeat: from all that it repeats to what is news, and its orders in return. In Hadoop
//! this is `ResourceTrackerService.nodeHeartbeat` and `RMNodeImpl.handleContainerStatus`.

use niddy_records::{ApplicationId, ContainerId, ContainerStatus, ExitStatus, NodeId, NodeState};
use niddy_rm_core::NodeHeartbeat;
use niddy_yarn_protocol::common::{self as wire, container_state};
use niddy_yarn_protocol::token::Key;
use niddy_yarn_protocol::tracker::{Heartbeat, Orders, action};

use super::{Node, Seen};
use crate::Service;
use crate::application::Application;
use crate::figures::{clip, signed};
use crate::keys::Keys;

/// The id of the reply that follows the one with `id`. Masters' replies count in the same way.
pub(crate) fn next_id(id: i32) -> i32 {
    id.wrapping_add(1) & i32::MAX
}

impl Service {
    /// Serves a heartbeat. The error is the answer for a node that may not carry on as it is.
    pub fn node_heartbeat(&mut self, mut beat: Heartbeat) -> Result<&Orders, Box<Orders>> {
        let id = beat.status.node.read();
        if self.has_drained(&id) {
            self.set_node_state(&id, NodeState::Decommissioned, "it has drained");
        }
        let is_repeat = self.check_heartbeat(&id, beat.status.response_id)?;
        let node = self.nodes.get_mut(&id).expect("it was just checked");
        node.heard_at = self.now;
        if !is_repeat {
            let is_healthy = node.note(&mut beat.status);
            // An end is forgotten a heartbeat later at the soonest, when what it caused is saved.
            let forget = std::mem::take(&mut node.orders.forget);
            let news = node.news(&id, std::mem::take(&mut beat.status.containers));
            // A node that has fallen ill must not be granted anything on its way out.
            if !is_healthy {
                self.set_health(&id, false);
            }
            self.enter_news(news);
            self.set_health(&id, is_healthy);
            self.enter_log_reports(&id, &beat);
            let labels_accepted =
                beat.labels.as_ref().is_some_and(|it| self.take_own_label(&id, it));

            let node = self.nodes.get_mut(&id).expect("nothing here removes a node");
            let unknown_key = |keys: &Keys, known: &Key| {
                Some(keys.newest()).filter(|key| key.id != known.id).cloned()
            };
            let next =
                Orders { forget: std::mem::take(&mut node.orders.forget), ..Orders::default() };
            node.last_orders = Orders {
                response_id: next_id(node.last_orders.response_id),
                container_key: unknown_key(&self.container_keys, &beat.container_key),
                node_key: unknown_key(&self.node_keys, &beat.node_key),
                interval_ms: signed(self.config.settings().heartbeat_interval().as_millis()),
                forget,
                labels_accepted,
                credentials: self.fetched.news(beat.credentials_version),
                credentials_version: self.fetched.version,
                ..std::mem::replace(&mut node.orders, next)
            };
            return Ok(&node.last_orders);
        }
        Ok(&self.nodes[&id].last_orders)
    }

    /// A node with no container may still serve a running application's shuffle data.
    fn has_drained(&self, id: &NodeId) -> bool {
        let has_run_there = |it: &Application| it.ended_at.is_none() && it.nodes.contains_key(id);
        self.nodes
            .get(id)
            .is_some_and(|it| it.drain.is_some() && it.orders.ended_applications.is_empty())
            && self.core.node(id).is_none_or(|node| node.containers == 0)
            && !self.applications.values().any(has_run_there)
    }

    fn enter_news(&mut self, news: NodeHeartbeat) {
        for container in &news.started {
            self.unstarted.remove(container);
            self.seen_on(container.application(), &news.node);
        }
        for status in &news.ended {
            self.end_reported(&news.node, status.id);
        }
        match self.nodes.get_mut(&news.node) {
            // The core does not have an unhealthy node, so nothing may run there.
            Some(node) if !node.is_usable() => {
                node.orders.stop.extend(news.started.into_iter().map(wire::ContainerId::from));
            }
            _ => self.tell(news),
        }
    }

    fn enter_log_reports(&mut self, node: &NodeId, beat: &Heartbeat) {
        for id in &beat.status.kept_alive {
            self.applications.entry(id.read()).and_modify(|it| it.kept_alive_at = Some(self.now));
        }
        for report in &beat.logs {
            let id = report.application.read();
            if let Some(application) = self.applications.get_mut(&id) {
                application.nodes.insert(node.clone(), report.status);
                self.saving.applications.extend(application.review_logs(false).then_some(id));
            }
        }
    }

    /// Whether a heartbeat repeats the last, whose answer was lost.
    fn check_heartbeat(&self, id: &NodeId, response_id: i32) -> Result<bool, Box<Orders>> {
        let refuse = |action, why: &str| {
            Err(Box::new(Orders { action, diagnostics: Some(why.to_owned()), ..Orders::default() }))
        };
        let Some(node) = self.nodes.get(id) else {
            return refuse(action::REGISTER_AGAIN, "the ResourceManager does not know this node");
        };
        match node.details.state {
            state if !state.is_active() && !self.hosts.admits(id.host(), node.host_address) => {
                refuse(action::SHUT_DOWN, "this node is excluded, or is not included")
            }
            status if !status.is_active() => refuse(action::REGISTER_AGAIN, "this node had left"),
            _ if response_id == node.last_orders.response_id => Ok(false),
            _ if next_id(response_id) == node.last_orders.response_id => Ok(true),
            _ => refuse(action::REGISTER_AGAIN, "this node's heartbeats are out of step"),
        }
    }

    /// Notes that a node has something of an application, or tells it that the application is over.
    pub(crate) fn seen_on(&mut self, id: ApplicationId, node: &NodeId) {
        match self.applications.get_mut(&id).filter(|it| it.ended_at.is_none()) {
            Some(application) => application.ran_on(node),
            None => {
                let orders =
                    self.nodes.get_mut(node).map(|node| &mut node.orders.ended_applications);
                if let Some(ended) = orders.filter(|ended| ended.iter().all(|it| it.read() != id)) {
                    ended.push(id.into());
                }
            }
        }
    }

    pub(crate) fn end_reported(&mut self, node: &NodeId, container: ContainerId) {
        self.seen_on(container.application(), node);
        let end = (node.clone(), container);
        match self.applications.get_mut(&container.application()).filter(|it| it.ended_at.is_none())
        {
            Some(application) => application.unsent_ends.push(end),
            None => self.let_nodes_forget([end]),
        }
    }

    pub(crate) fn let_nodes_forget(
        &mut self,
        ends: impl IntoIterator<Item = (NodeId, ContainerId)>,
    ) {
        for (node, container) in ends {
            if let Some(node) = self.nodes.get_mut(&node) {
                node.orders.forget.push(container.into());
            }
        }
    }
}

impl Node {
    /// What has changed since its last heartbeat.
    fn news(&mut self, id: &NodeId, statuses: Vec<wire::ContainerStatus>) -> NodeHeartbeat {
        let mut news = NodeHeartbeat::new(id.clone());
        let in_heartbeat = next_id(self.last_orders.response_id);
        for mut status in statuses {
            let (container, has_ended) =
                (status.id.read(), status.state == container_state::COMPLETE);
            let before = self.containers.insert(container, Seen { has_ended, in_heartbeat });
            match (before.map(|seen| seen.has_ended), has_ended) {
                (None, false) => news.started.push(container),
                (None | Some(false), true) => {
                    status.diagnostics = clip(status.diagnostics);
                    news.ended.push(status.read());
                }
                _ => {}
            }
        }
        self.containers.retain(|&container, seen| {
            if seen.in_heartbeat != in_heartbeat && !seen.has_ended {
                let lost = ContainerStatus::new(container, ExitStatus::ABORTED);
                news.ended.push(lost.with_diagnostics("Its node no longer has it."));
            }
            seen.in_heartbeat == in_heartbeat
        });
        news
    }
}
