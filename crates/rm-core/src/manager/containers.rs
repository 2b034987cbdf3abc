//! The ways in which a container or a reservation ends: Hadoop's `RMContainerImpl`.

use niddy_cluster::{AppKey, ContainerKey, NodeKey};
use niddy_records::{ContainerId, ContainerState, ContainerStatus, ExitStatus};

use super::{Deferred, ResourceManager};
use crate::{Effect, Explanation};

impl ResourceManager {
    /// Its node says that a container has ended.
    #[inline]
    pub(super) fn container_finished(&mut self, key: ContainerKey, status: &ContainerStatus) {
        let ContainerStatus { id, exit, .. } = *status;
        match exit {
            ExitStatus::SUCCESS => self.note_change(),
            _ => self.note_end(key),
        }
        self.take_out(key, true, true);
        let container = self.cluster.record(&self.cluster[key]);
        self.effects.push_back(Effect::ContainerEnded { container, exit, slot: key.into() });
        let is_plain = status.diagnostics.is_empty();
        self.tell_master(
            key,
            if is_plain { ContainerStatus::new(id, exit) } else { status.clone() },
        );
    }

    /// Ends a container or a reservation for a reason that is no fault of its own.
    pub(super) fn abort(&mut self, key: ContainerKey, why: &str) {
        self.abort_and_ask_again(key, why, true);
    }

    pub(super) fn release(&mut self, app: AppKey, id: ContainerId) {
        match self.cluster.find_container(id) {
            Some(key) if self.cluster[key].state == ContainerState::Reserved => {}
            Some(key) => {
                self.note_end(key);
                self.abort(key, "Its application released it.");
            }
            None if id.epoch() < self.cluster.epoch() => self.attempts[app].released_early.push(id),
            None => {}
        }
    }

    pub(super) fn container_expired(&mut self, id: ContainerId) {
        let waiting = |&key: &ContainerKey| {
            matches!(self.cluster[key].state, ContainerState::Allocated | ContainerState::Acquired)
        };
        if let Some(key) = self.cluster.find_container(id).filter(waiting) {
            self.note_interruption(key);
            self.expire_container(key);
        }
    }

    pub(super) fn expire_container(&mut self, key: ContainerKey) {
        self.abort_and_ask_again(key, "It went unused.", !self.cluster.settings().auto_correct());
    }

    /// Warns a container's master that it will be preempted.
    pub(super) fn mark_container(&mut self, key: ContainerKey, explanation: Explanation) {
        let container = &self.cluster[key];
        self.attempts[container.app].marked.push(container.id);
        let (container, explanation) = (self.cluster.record(container), Box::new(explanation));
        self.effects.push_back(Effect::Marked { container, explanation });
        self.cluster.set_marked(key, true);
    }

    /// Preempts a container.
    pub(super) fn kill_container(&mut self, key: ContainerKey, explanation: Explanation) {
        self.note_interruption(key);
        self.note_end(key);
        self.take_out(key, false, true);
        let container = self.cluster.record(&self.cluster[key]);
        let status = ContainerStatus::new(container.id, ExitStatus::PREEMPTED)
            .with_diagnostics(explanation.to_string());
        let explanation = Box::new(explanation);
        self.effects.push_back(Effect::Preempted { container, explanation, slot: key.into() });
        self.stop_on_node(key);
        self.tell_master(key, status);
    }

    /// Gives up a node's reservation, if it has one.
    pub(super) fn drop_reservation(&mut self, node: NodeKey) {
        if let Some(key) = self.cluster[node].reservation {
            self.cluster.withdraw(key, true);
            self.policy.unreserved(&self.cluster, key, &self.cluster[key]);
            if !self.is_brief() {
                self.effects.push_back(Effect::Unreserved(self.cluster.record(&self.cluster[key])));
            }
            self.cluster.forget(key);
        }
    }

    fn abort_and_ask_again(&mut self, key: ContainerKey, why: &str, ask_again: bool) {
        if self.cluster[key].state == ContainerState::Reserved {
            return self.drop_reservation(self.cluster[key].node);
        }
        self.take_out(key, false, ask_again);
        let (container, exit) = (self.cluster.record(&self.cluster[key]), ExitStatus::ABORTED);
        let status = ContainerStatus::new(container.id, exit).with_diagnostics(why);
        self.effects.push_back(Effect::ContainerEnded { container, exit, slot: key.into() });
        self.stop_on_node(key);
        self.tell_master(key, status);
    }

    /// Withdraws a container from the cluster. Its master never knew of one that it had not fetched,
    /// so the core may `ask_again` on its behalf.
    #[inline]
    pub(super) fn take_out(&mut self, key: ContainerKey, gone: bool, ask_again: bool) {
        // Whoever hears of its end must have heard of its grant.
        if self.cluster[key].awaits_space {
            self.hand_out(key);
        }
        self.cluster.withdraw(key, gone);
        let container = &self.cluster[key];
        self.policy.ended(&self.cluster, key, container);
        if ask_again && container.state == ContainerState::Allocated {
            let (app, change) = (container.app, self.cluster.put_back(key));
            self.policy.ask_changed(&self.cluster, app, &change);
        }
    }

    fn stop_on_node(&mut self, key: ContainerKey) {
        let container = &self.cluster[key];
        if container.state != ContainerState::Allocated {
            let node = self.cluster[container.node].id.clone();
            self.effects.push_back(Effect::StopContainer { node, container: container.id });
        }
    }

    /// Passes on the end of a container that was taken out, which is then forgotten.
    #[inline(always)]
    fn tell_master(&mut self, key: ContainerKey, status: ContainerStatus) {
        let container = &self.cluster[key];
        if container.master {
            self.deferred.push_back(Deferred::MasterEnded(container.id.attempt(), status));
        } else {
            self.attempts[container.app].ended_containers.push(status);
        }
        self.cluster.forget(key);
    }
}
