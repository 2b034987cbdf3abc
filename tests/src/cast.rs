//! The nodes and masters that a story plays around the core.

use std::collections::BTreeMap;

use niddy_rm_core::records::{
    AttemptId, Container, ContainerId, ContainerStatus, ExitStatus, Millis, ResourceRequest,
};
use niddy_rm_core::{NodeHeartbeat, NodeRegistration};

use crate::Tasks;

/// A node's agent.
pub(crate) struct Agent {
    pub(crate) registration: NodeRegistration,
    running: BTreeMap<ContainerId, (Container, Option<Millis>)>,
    news: NodeHeartbeat,
}

impl Agent {
    pub(crate) fn new(registration: NodeRegistration) -> Self {
        let news = NodeHeartbeat::new(registration.id.clone());
        Self { registration, running: BTreeMap::new(), news }
    }

    pub(crate) fn start(&mut self, container: Container, ends_at: Option<Millis>) {
        self.news.started.push(container.id);
        self.running.insert(container.id, (container, ends_at));
    }

    pub(crate) fn end(&mut self, id: ContainerId, exit: ExitStatus) {
        if self.running.remove(&id).is_some() {
            self.news.ended.push(ContainerStatus::new(id, exit));
        }
    }

    pub(crate) fn heartbeat(&mut self, now: Millis) -> NodeHeartbeat {
        let due = self.running.iter().filter(|(_, (_, end))| end.is_some_and(|at| at <= now));
        for id in Vec::from_iter(due.map(|(id, _)| *id)) {
            self.end(id, ExitStatus::SUCCESS);
        }
        std::mem::replace(&mut self.news, NodeHeartbeat::new(self.registration.id.clone()))
    }

    /// What it tells a core that has restarted.
    pub(crate) fn rejoin(&mut self, now: Millis) -> NodeRegistration {
        let mut registration = self.registration.clone();
        registration.ended = self.heartbeat(now).ended;
        registration.running = self.running.values().map(|(running, _)| running.clone()).collect();
        registration
    }
}

/// An application's master, through all its attempts.
#[derive(Default)]
pub(crate) struct Master {
    pub(crate) name: String,
    pub(crate) managed: bool,
    /// The attempt, while a master is up.
    pub(crate) attempt: Option<AttemptId>,
    pub(crate) container: Option<Container>,
    pub(crate) registered: bool,
    /// The containers that it was last told are marked.
    pub(crate) marked: Vec<ContainerId>,
    groups: Vec<Group>,
    running: BTreeMap<ContainerId, usize>,
}

struct Group {
    tasks: Tasks,
    waiting: u32,
    changed: bool,
}

impl Master {
    pub(crate) fn new(name: String, managed: bool) -> Self {
        Self { name, managed, ..Self::default() }
    }

    pub(crate) fn want(&mut self, tasks: Tasks) {
        self.groups.push(Group { waiting: tasks.count, tasks, changed: true });
    }

    pub(crate) fn cancel_waiting(&mut self) {
        self.groups.iter_mut().for_each(|group| (group.waiting, group.changed) = (0, true));
    }

    /// Gives a container a task, and returns how long that lasts, if one is waiting.
    pub(crate) fn take(&mut self, container: &Container) -> Option<Option<u64>> {
        let index = usize::try_from(container.request_id).ok()?;
        let group = self.groups.get_mut(index)?;
        group.waiting = group.waiting.checked_sub(1)?;
        self.running.insert(container.id, index);
        Some(group.tasks.seconds)
    }

    pub(crate) fn task_ended(&mut self, id: ContainerId, done: bool) {
        if let Some(index) = self.running.remove(&id).filter(|_| !done) {
            self.groups[index].waiting += 1;
            self.groups[index].changed = true;
        }
    }

    /// Gives up its newest tasks for good.
    pub(crate) fn drop_tasks(&mut self, count: usize) -> Vec<ContainerId> {
        std::iter::from_fn(|| self.running.pop_last()).take(count).map(|(id, _)| id).collect()
    }

    /// Starts over with a core that knows none of its asks, and has only the containers `alive`.
    pub(crate) fn start_over(&mut self, alive: impl Fn(ContainerId) -> bool) {
        for id in Vec::from_iter(self.running.keys().copied().filter(|&id| !alive(id))) {
            self.task_ended(id, false);
        }
        self.groups.iter_mut().for_each(|group| group.changed = group.waiting > 0);
    }

    pub(crate) fn changed_requests(&mut self) -> Vec<ResourceRequest> {
        let mut requests = Vec::new();
        for (index, group) in self.groups.iter_mut().enumerate() {
            if std::mem::take(&mut group.changed) {
                requests.extend(group.tasks.requests(index, group.waiting));
            }
        }
        requests
    }

    pub(crate) fn is_done(&self) -> bool {
        !self.groups.is_empty()
            && self.running.is_empty()
            && self.groups.iter().all(|group| group.waiting == 0)
    }
}
