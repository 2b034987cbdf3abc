//! What time alone brings about: silence, the end of a drain, and new keys. In Hadoop these are the
//! liveliness monitors, `ContainerAllocationExpirer` and `DecommissioningNodesWatcher`.

use niddy_records::{Millis, NodeState};
use niddy_rm_core::Event;
use niddy_yarn_protocol::token::Key;

use crate::Service;
use crate::saving::Waiter;

/// Nodes that take a new port at each start leave an entry behind each time.
const MOST_DEPARTED_NODES: usize = 10_000;

impl Service {
    /// Takes a time in which the server did not listen out of everybody's silence.
    pub(crate) fn excuse_silence(&mut self, pause: Millis) {
        // A standby's service has nobody, and gets no tick.
        if self.nodes.is_empty() && self.applications.is_empty() {
            return;
        }
        tracing::warn!(pause_ms = pause, "The server stood still, which counts against nobody");
        let masters = self.applications.values_mut().filter_map(|it| it.master.as_mut());
        let masters = masters.filter_map(|master| master.heard_at.as_mut());
        let nodes = self.nodes.values_mut().map(|node| &mut node.heard_at);
        masters.chain(nodes).chain(self.unstarted.values_mut()).for_each(|at| *at += pause);
    }

    pub(crate) fn expire_nodes(&mut self) {
        let now = self.now;
        let mut changes = Vec::new();
        for (id, node) in self.nodes.iter().filter(|(_, node)| node.details.state.is_active()) {
            let (state, why) = match node.drain {
                _ if node.heard_at + self.options.node_expiry <= now => {
                    (NodeState::Lost, format!("it was silent for {} ms", now - node.heard_at))
                }
                Some((_, Some(until))) if until <= now => {
                    (NodeState::Decommissioned, "its time to drain ran out".to_owned())
                }
                _ => continue,
            };
            changes.push((id.clone(), state, why));
        }
        changes.into_iter().for_each(|(id, state, why)| self.set_node_state(&id, state, &why));
        self.forget_departed_nodes();
    }

    fn forget_departed_nodes(&mut self) {
        let (mut forgotten, mut kept) = (Vec::new(), Vec::new());
        for (id, node) in self.nodes.iter_mut().filter(|(_, it)| !it.details.state.is_active()) {
            let is_untracked = self.hosts.is_untracked(id.host(), node.host_address);
            node.untracked_since = is_untracked.then(|| node.untracked_since.unwrap_or(self.now));
            match node.untracked_since {
                Some(at) if at + self.options.untracked_timeout <= self.now => {
                    forgotten.push(id.clone());
                }
                _ => kept.push((node.heard_at, id)),
            }
        }
        let excess = kept.len().saturating_sub(MOST_DEPARTED_NODES);
        if excess > 0 {
            kept.sort_unstable();
        }
        forgotten.extend(kept[..excess].iter().map(|(_, id)| (*id).clone()));
        for id in forgotten {
            self.nodes.remove(&id);
            self.node_updates.forget(&id);
        }
    }

    pub(crate) fn expire_applications(&mut self) {
        let (now, options, mut events) = (self.now, &self.options, Vec::new());
        for (&id, application) in &mut self.applications {
            if let Some(master) = &application.master
                && master.heard_at.is_some_and(|at| at + options.master_expiry <= now)
            {
                let silence = options.master_expiry / 1000;
                let diagnostics = format!("Its master was silent for {silence} seconds.");
                events.push(Event::MasterLost { attempt: master.attempt, diagnostics });
                // As in `RMAppAttemptImpl.ExpiredTransition`.
                application.details_mut().progress = 1.0;
            }
            if application.ended_at.is_some_and(|at| at + options.log_timeout <= now) {
                self.saving.applications.extend(application.review_logs(true).then_some(id));
            }
        }
        let unused = self.unstarted.extract_if(|_, until| *until <= now);
        events.extend(unused.map(|(container, _)| Event::ContainerExpired(container)));
        events.into_iter().for_each(|event| self.tell(event));
    }

    pub(crate) fn roll_keys(&mut self, mut new_key: impl FnMut() -> Key) {
        for (tokens, keys, rolling) in [
            ("container", &mut self.container_keys, self.options.container_key),
            ("node", &mut self.node_keys, self.options.node_key),
        ] {
            if let Some(successors) = keys.successors(self.now, rolling, &mut new_key) {
                keys.replace(tokens, successors);
            }
        }
        let new_key = || self.saving.master_key(new_key());
        let due = self.master_keys.successors(self.now, self.options.master_key, new_key);
        if let Some(successors) = due.filter(|_| !self.saving.has_master_keys()) {
            self.saving.put_master_keys(&successors);
            self.saving.wait(Waiter::MasterKeys(successors));
        }
    }
}
