//! The one model that every workload format is read into.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use niddy_records::Resource;

use crate::input::Input;
use crate::precheck::{self, Loader};
use crate::source::Source;
use crate::{Constraints, Error, Nodes, Reading, Usage, folder, formats, gather};

/// Jobs to replay.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload {
    /// The jobs, in the file's order.
    pub jobs: Vec<Job>,
    /// The cluster that the file itself describes, for when no other is given.
    pub nodes: Option<Nodes>,
    /// Users' groups, the primary one first.
    pub user_groups: BTreeMap<String, Vec<String>>,
    /// What was guessed or ignored, one sentence each.
    pub assumptions: Vec<String>,
}

impl Workload {
    /// Reads a file of any known format, which may be compressed, or a folder of such files.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_all(&[path], &Reading::default())
    }

    /// Reads several, and drops the jobs that repeat.
    pub fn read_all(paths: &[impl AsRef<Path>], reading: &Reading) -> Result<Self, Error> {
        let mut inputs = Vec::new();
        for path in paths {
            inputs.extend(folder::inputs(path.as_ref())?);
        }
        Self::from_inputs(&inputs, reading)
    }

    /// As [`Workload::read`], for one file that is in memory. Messages call it `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse_with(name, bytes, &Reading::default())
    }

    /// As [`Workload::parse`], with choices.
    pub fn parse_with(name: &str, bytes: &[u8], reading: &Reading) -> Result<Self, Error> {
        Self::from_inputs(&[Input::of_bytes(name, bytes)], reading)
    }

    fn from_inputs(inputs: &[Input], reading: &Reading) -> Result<Self, Error> {
        let mut loader = Loader::new(|| precheck::jobs(inputs, reading));
        let read = |input: &Input| {
            let bytes = loader.load(input)?;
            Source::with(&input.name, &bytes, reading.encoding, |it| {
                formats::read_jobs(it, reading)
            })
        };
        gather::merge(inputs.iter().map(read).collect::<Result<_, _>>()?)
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
    /// What it needs beyond room, if anything.
    pub constraints: Option<Arc<Constraints>>,
    /// What a real cluster recorded of it, if that is where it comes from.
    pub record: Option<Box<Record>>,
}

/// What a ResourceManager recorded of a job, besides its size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The name that it was submitted under, which placement rules may read.
    pub name: Option<String>,
    /// Its priority within its queue: a larger number is served first.
    pub priority: Option<i32>,
    /// Whether the job's queue is the one that it ran in, rather than one that it asks for.
    pub is_placed: bool,
    /// From its submission to its master's launch.
    pub wait_ms: Option<u64>,
    /// From its submission to its end, or to the saving of the record.
    pub elapsed_ms: Option<u64>,
    /// Whether it had ended when the record was saved.
    pub has_ended: bool,
    /// What its containers were derived from, unless they are the real ones.
    pub usage: Option<Usage>,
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
