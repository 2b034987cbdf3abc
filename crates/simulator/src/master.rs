//! A job's application master: which tasks to ask for, and when it is done.

use std::mem;

use niddy_records::{Millis, Resource, ResourceRequest};
use niddy_workload::{Group, Job, Tasks};

use crate::backlog::{Backlog, Batch};
use crate::topology::Topology;

/// Masters beat at this interval whatever the config says of nodes.
pub(crate) const HEARTBEAT_MS: Millis = 1000;

/// A task that has a container.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))] // Every running task has one.
pub(crate) struct Task<'w> {
    ask: u32,
    pub(crate) kind: &'w Tasks,
}

/// What a running master knows of its job.
#[derive(Clone)]
pub(crate) struct Master<'w> {
    job: &'w Job,
    start_ms: Millis,
    /// Its first heartbeat that has not passed.
    next_beat_ms: Millis,
    /// The groups that are not asked for yet, the next one last.
    later_groups: Vec<&'w Group>,
    stage: u32,
    /// By request id: a group that gives the ask's size, priority and label, and its waiting tasks.
    asks: Vec<Option<(&'w Group, Backlog<'w>)>>,
    /// The request ids that may have something to send, some of them more than once.
    touched_asks: Vec<u32>,
    /// Tasks that were asked for and are not known to be done.
    unfinished: u64,
    /// Those of them that have no container.
    waiting: u64,
    /// News that it learns in its next heartbeat.
    done: u64,
    killed: Vec<Task<'w>>,
}

impl<'w> Master<'w> {
    /// The master of `job`, first granted at `now`.
    pub(crate) fn new(job: &'w Job, now: Millis) -> Self {
        let mut later_groups: Vec<&Group> = job.groups.iter().collect();
        later_groups.sort_by_key(|group| (group.stage, group.delay_ms));
        later_groups.reverse();
        let asks = job.groups.iter().map(|group| group.ask + 1).max().unwrap_or(0);
        Self {
            job,
            start_ms: now,
            next_beat_ms: now + HEARTBEAT_MS,
            later_groups,
            stage: 0,
            asks: (0..asks).map(|_| None).collect(),
            touched_asks: Vec::new(),
            unfinished: 0,
            waiting: 0,
            done: 0,
            killed: Vec::new(),
        }
    }

    /// Starts, or starts again after being killed. As in MapReduce, finished tasks stay finished.
    pub(crate) fn start_attempt(&mut self, now: Millis) {
        self.next_beat_ms = now + HEARTBEAT_MS;
        for (group, backlog) in self.asks.iter_mut().flatten() {
            backlog.forget_what_was_sent();
            self.touched_asks.push(group.ask);
        }
    }

    /// Its first heartbeat at or after `time`.
    #[inline]
    pub(crate) fn beat_from(&self, time: Millis) -> Millis {
        self.next_beat_ms + time.saturating_sub(self.next_beat_ms).next_multiple_of(HEARTBEAT_MS)
    }

    /// When it will have something to do even if no news comes.
    pub(crate) fn alarm_ms(&self) -> Option<Millis> {
        let after_ms = match self.later_groups.last() {
            Some(group) if self.is_turn_of(group) => group.delay_ms,
            None if self.unfinished == 0 => self.job.master.least_lifetime_ms,
            _ => return None,
        };
        Some(self.start_ms + after_ms)
    }

    pub(crate) fn is_done(&self, now: Millis) -> bool {
        self.later_groups.is_empty() && self.alarm_ms().is_some_and(|end_ms| end_ms <= now)
    }

    #[inline]
    pub(crate) fn waiting_count(&self) -> u64 {
        self.waiting
    }

    pub(crate) fn waiting_batches(&self) -> impl Iterator<Item = &Batch<'w>> {
        self.asks.iter().flatten().flat_map(|(_, backlog)| backlog.batches())
    }

    /// Gives a container to a task, and says when that task was asked for.
    #[inline]
    pub(crate) fn take(
        &mut self,
        ask: u32,
        node: usize,
        topology: &Topology,
    ) -> Option<(Task<'w>, Millis)> {
        let (_, backlog) = self.asks.get_mut(ask as usize)?.as_mut()?;
        let (kind, asked_ms) = backlog.take(node, topology)?;
        if backlog.is_changed() {
            self.touched_asks.push(ask);
        }
        self.waiting -= 1;
        Some((Task { ask, kind }, asked_ms))
    }

    #[inline]
    pub(crate) fn task_finished(&mut self) {
        self.done += 1;
    }

    pub(crate) fn task_killed(&mut self, task: Task<'w>) {
        self.killed.push(task);
    }

    /// The part of a heartbeat after taking containers: learns of ended tasks, and queues those
    /// that start over and those whose turn has come.
    pub(crate) fn beat(&mut self, now: Millis, topology: &Topology) {
        self.next_beat_ms = now + HEARTBEAT_MS;
        self.unfinished -= mem::take(&mut self.done);
        for task in mem::take(&mut self.killed) {
            self.queue(task.ask, task.kind, 1, now, topology);
        }
        while let Some(&group) = self.later_groups.last()
            && self.is_turn_of(group)
            && self.start_ms + group.delay_ms <= now
        {
            self.later_groups.pop();
            self.stage = group.stage;
            self.unfinished += group.task_count();
            self.asks[group.ask as usize].get_or_insert_with(|| (group, Backlog::default()));
            for tasks in &group.tasks {
                self.queue(group.ask, tasks, tasks.count, now, topology);
            }
        }
    }

    /// The asks that changed, by request id. `size_of` gives the size to ask for.
    pub(crate) fn changed_asks(
        &mut self,
        topology: &Topology,
        size_of: impl Fn(&Resource) -> Resource,
    ) -> Vec<ResourceRequest> {
        let mut requests = Vec::new();
        self.touched_asks.sort_unstable();
        for ask in mem::take(&mut self.touched_asks) {
            let Some((group, backlog)) = &mut self.asks[ask as usize] else { continue };
            backlog.send_changes(|place, count| {
                let request = ResourceRequest::builder(size_of(&group.size))
                    .priority(group.priority)
                    .request_id(ask.into())
                    .count(count);
                // YARN takes a label only on the ask for any node, which lends it to the others.
                requests.push(match (place, &group.label) {
                    (Some(place), _) => request.resource_name(topology.name_of(place)).build(),
                    (None, Some(label)) => request.label(label).build(),
                    (None, None) => request.build(),
                });
            });
        }
        requests
    }

    fn is_turn_of(&self, group: &Group) -> bool {
        group.stage == self.stage || self.unfinished == 0
    }

    fn queue(&mut self, ask: u32, tasks: &'w Tasks, count: u32, now: Millis, topology: &Topology) {
        if let Some((_, backlog)) = &mut self.asks[ask as usize] {
            backlog.push(tasks, count, now, topology);
            self.waiting += u64::from(count);
            self.touched_asks.push(ask);
        }
    }
}
