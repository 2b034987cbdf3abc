//! The one model that every workload format is read into.

use std::path::Path;
use std::sync::Arc;

use niddy_records::Resource;

use crate::source::{self, Source};
use crate::{Error, Nodes, sls};

/// Jobs to replay.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload {
    /// The jobs, in the file's order.
    pub jobs: Vec<Job>,
    /// The cluster that the file itself describes, for when no other is given.
    pub nodes: Option<Nodes>,
    /// What was guessed or ignored, one sentence each.
    pub assumptions: Vec<String>,
}

impl Workload {
    /// Reads an SLS JSON file, which may be gzipped.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (name, bytes) = source::read_file(path)?;
        Self::parse(&name, &bytes)
    }

    /// As [`Workload::read`], for a file that is in memory. Messages call it `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        Source::with(name, bytes, sls::read_workload)
    }
}

/// A master and its groups of tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// The workload's own name for the job.
    pub id: String,
    /// The queue that it asks for, which placement rules may overrule.
    pub queue: Arc<str>,
    /// Who submits it.
    pub user: Arc<str>,
    /// When it is submitted, from the workload's zero.
    pub submit_ms: u64,
    /// The container that starts first, asks for the others, and ends last.
    pub master: Master,
    /// Its tasks. Copies of a job share them.
    pub groups: Arc<[Group]>,
}

impl Job {
    /// How many tasks the job has in all its groups.
    pub fn task_count(&self) -> u64 {
        self.groups.iter().map(Group::task_count).sum()
    }
}

/// A job's application master.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Master {
    /// The size that it asks for.
    pub size: Resource,
    /// The label of the nodes that it needs. With none, the queue's default applies.
    pub label: Option<Arc<str>>,
    /// It runs at least this long, even with no task left, as an idle Tez session does.
    pub least_lifetime_ms: u64,
}

/// Tasks of one size and priority that are asked for at the same moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// The ask that it belongs to, which is also its request id. A job's asks are numbered from 0
    /// as they first appear. Groups that share one differ only in their delay and their tasks.
    pub ask: u32,
    /// The size of each task.
    pub size: Resource,
    /// The ask's priority: a smaller number is served first.
    pub priority: i32,
    /// The label of the nodes that it needs. With none, the queue's default applies.
    pub label: Option<Arc<str>>,
    /// It is asked for once every group of an earlier stage has ended: maps are 0, reduces 1.
    pub stage: u32,
    /// It is asked for no sooner than this after the master's start.
    pub delay_ms: u64,
    /// The tasks, in the order in which they start.
    pub tasks: Vec<Tasks>,
}

impl Group {
    /// How many tasks the group has.
    pub fn task_count(&self) -> u64 {
        self.tasks.iter().map(|tasks| u64::from(tasks.count)).sum()
    }
}

/// A run of tasks that are all alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tasks {
    /// How many there are.
    pub count: u32,
    /// How long each runs.
    pub duration_ms: u64,
    /// The names of the nodes that they would rather run on.
    pub preferred_nodes: Vec<Arc<str>>,
}
