use niddy_records::{ApplicationId, ContainerId, NodeId, Priority, Resource};

use crate::submission::MasterKind;
use crate::{Explanation, Submission};

/// Work for a [`Scheduler`](crate::Scheduler): some tasks of one size, in one queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    queue: String,
    user: String,
    priority: Option<Priority>,
    label: Option<String>,
    pub(super) size: Resource,
    pub(super) tasks: u32,
}

impl Job {
    /// One task of this size, in the queue with this name or path. Fair creates a queue that it does
    /// not know, unless its placement rules say otherwise; Capacity refuses the job.
    pub fn new(queue: &str, size: Resource) -> Self {
        let (queue, user) = (queue.to_owned(), "anonymous".to_owned());
        Self { queue, user, priority: None, label: None, size, tasks: 1 }
    }

    /// Sets how many tasks it has. They start one by one, as there is room.
    #[must_use]
    pub fn with_tasks(mut self, tasks: u32) -> Self {
        self.tasks = tasks;
        self
    }

    /// Says whose it is, for limits per user. The default is `anonymous`.
    #[must_use]
    pub fn with_user(mut self, user: &str) -> Self {
        user.clone_into(&mut self.user);
        self
    }

    /// Puts it ahead of its queue's jobs with a smaller number, under Capacity. It is capped by
    /// [`Settings::max_priority`](crate::Settings::max_priority).
    #[must_use]
    pub fn with_priority(mut self, priority: i32) -> Self {
        self.priority = Some(priority.into());
        self
    }

    /// Keeps it to the nodes with this label, under Capacity.
    #[must_use]
    pub fn with_label(mut self, label: &str) -> Self {
        self.label = Some(label.to_owned());
        self
    }

    pub(super) fn submission(&self, id: ApplicationId) -> Submission {
        // To YARN the bare name "default" means that no queue was chosen.
        let queue = if self.queue == "default" { "root.default" } else { &self.queue };
        let plain = Submission::of_kind(id, &self.user, MasterKind::None).with_queue(queue);
        Submission { priority: self.priority, label: self.label.clone(), ..plain }
    }
}

/// One run of one of a job's tasks. `J` is the caller's own type of job id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Task<J> {
    /// Its job.
    pub job: J,
    /// Which of the job's tasks it is, from 0. A task that was stopped runs again under its index.
    pub index: u32,
    /// Names this run, and no other.
    pub id: ContainerId,
    /// Where it runs.
    pub node: NodeId,
    /// What it may use there, which may have been rounded up.
    pub size: Resource,
}

/// What a [`Scheduler`](crate::Scheduler) wants done. Carry decisions out in order: a task may be
/// started in the space of one that was stopped just before.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Decision<J> {
    /// Start this task, and [`finish`](crate::Scheduler::finish) it when it ends.
    Start(Task<J>),
    /// This task will soon be preempted, so now is its time to save its work.
    Warn(Task<J>, Box<Explanation>),
    /// Stop this task: its space is owed to someone else. It goes back to waiting.
    Preempt(Task<J>, Box<Explanation>),
    /// This task's node was removed. It goes back to waiting.
    Lost(Task<J>),
    /// Stop this task: its job was cancelled, or outlived its queue's limit.
    Cancel(Task<J>),
}
