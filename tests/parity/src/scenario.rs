//! A scenario: configuration files and ordered steps, which both sides play.
//!
//! On disk it is JSON lines: the [`Setup`], then one [`Step`] a line. Steps never depend on what
//! was decided: they name containers by position, and do nothing if what they name is absent. So
//! Hadoop's answer can be kept, and any step can be dropped to make a scenario smaller.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// Memory in MB, vcores, and then one amount for each of [`Setup::types`].
pub type Size = Vec<i64>;

/// Configuration files: the text of each, by name.
pub type Files = BTreeMap<String, String>;

/// Everything that one run of either side needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// What holds before the first step.
    pub setup: Setup,
    /// In order of time.
    pub steps: Vec<Step>,
}

/// Which of Hadoop's schedulers plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    /// The Fair Scheduler.
    Fair,
    /// The Capacity Scheduler.
    Capacity,
}

/// The cluster before any node has joined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setup {
    /// The scheduler that the files configure.
    pub policy: Policy,
    /// The resource types that a [`Size`] lists after memory and vcores.
    pub types: Vec<String>,
    /// The node labels, and whether each is exclusive.
    pub labels: BTreeMap<String, bool>,
    /// Hadoop's configuration folder.
    pub files: Files,
    /// Whether Capacity is asynchronous. Hadoop then plays in real time, and never twice alike.
    #[serde(default, skip_serializing_if = "is_default")]
    pub threads: bool,
    /// Whether the referee patches the faults of Hadoop's that we do not follow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patched: bool,
}

/// Something that happens at a time. Periodic work is no step: each side runs what is due first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Milliseconds from the start.
    pub at: u64,
    /// What happens.
    #[serde(flatten)]
    pub action: Action,
}

/// What a step does. Applications are numbered from 1 in order of submission.
///
/// A *pick* chooses, modulo their count, one of the tasks that are not yet chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Action {
    /// A node joins.
    AddNode {
        node: String,
        rack: String,
        size: Size,
        #[serde(default, skip_serializing_if = "is_default")]
        label: Option<String>,
    },
    /// A node is lost, with everything on it.
    RemoveNode { node: String },
    /// A node changes size. Nothing is killed to make it fit.
    ResizeNode { node: String, size: Size },
    /// A node moves to another partition.
    RelabelNode { node: String, label: Option<String> },
    /// A node reports what has started and stopped, and is offered. First the tasks end that `end`
    /// picks, in order of starting, and the containers that `end_named` gives as app and number.
    Heartbeat {
        node: String,
        #[serde(default, skip_serializing_if = "is_default")]
        end: Vec<u32>,
        #[serde(default, skip_serializing_if = "is_default")]
        end_named: Vec<(u32, u32)>,
    },
    /// `count` heartbeats at a simulation's pace: the nodes take turns in order of joining, from
    /// the one at `first`, spread evenly over each `interval`.
    Sweep { first: usize, count: u64, interval: u64 },
    /// A user submits an application. Its master starts as soon as it is granted.
    Submit(Box<Submission>),
    /// A master's heartbeat.
    Allocate(Box<Allocate>),
    /// A master says that its application has succeeded.
    Unregister { app: u32 },
    /// A master's container stops, which its node reports next.
    StopMaster { app: u32, status: i32 },
    /// The containers expire that a master took and left unstarted.
    Expire { app: u32 },
    /// The user kills an application.
    Kill { app: u32 },
    /// The user moves an application to another queue.
    Move { app: u32, queue: String },
    /// The user changes an application's priority.
    Prioritize { app: u32, priority: i32 },
    /// These files change, and the queues are refreshed.
    Reload { files: Files },
    /// The ResourceManager starts again from its saved records and the nodes' reports.
    Restart,
    /// Both sides say which of their shares, capacities and other figures have changed.
    Look,
    /// A benchmark's set-up and warm-up are over.
    StartClock,
}

/// A new application.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Submission {
    /// Its number.
    pub app: u32,
    /// The queue as the user names it, before placement.
    pub queue: String,
    /// Who submits it.
    pub user: String,
    /// Its name, which mapping rules may match.
    pub name: String,
    /// The size of its master; none for an unmanaged one.
    pub master: Option<Size>,
    /// The priority that it asks for.
    #[serde(skip_serializing_if = "is_default")]
    pub priority: Option<i32>,
    /// The label of its master, and of asks that name none.
    #[serde(skip_serializing_if = "is_default")]
    pub label: Option<String>,
    /// The lifetime that it asks for, in seconds; 0 for none.
    #[serde(skip_serializing_if = "is_default")]
    pub lifetime: u64,
    /// Its tags.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Whether running tasks outlive a failed master.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_containers: bool,
    /// How many attempts it may have; 0 for the cluster's default.
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: u32,
}

/// What a running master sends. It then takes its new containers and starts them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allocate {
    /// Whose master speaks.
    pub app: u32,
    /// The asks that it replaces.
    #[serde(skip_serializing_if = "is_default")]
    pub asks: Vec<Ask>,
    /// Picks among the tasks that it has taken, to give back.
    #[serde(skip_serializing_if = "is_default")]
    pub release: Vec<u32>,
    /// Hosts and racks to add to its blacklist.
    #[serde(skip_serializing_if = "is_default")]
    pub avoid: Vec<String>,
    /// Hosts and racks to take off it.
    #[serde(skip_serializing_if = "is_default")]
    pub forgive: Vec<String>,
    /// Whether it leaves the new containers unstarted, to expire.
    #[serde(skip_serializing_if = "is_default")]
    pub idle: bool,
}

/// One row of an ask table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ask {
    /// Smaller numbers are served first.
    pub priority: i32,
    /// The allocation request id.
    pub id: i64,
    /// A host, a rack or `*`.
    pub place: String,
    /// The size of each container.
    pub size: Size,
    /// How many are wanted.
    pub count: u32,
    /// Whether granting at this level is forbidden.
    #[serde(skip_serializing_if = "is_default")]
    pub strict: bool,
    /// The partition.
    #[serde(skip_serializing_if = "is_default")]
    pub label: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Scenario {
    /// Reads the text that [`Display`](fmt::Display) writes.
    pub fn parse(text: &str) -> Result<Self> {
        let mut lines = text.lines();
        let setup = serde_json::from_str(lines.next().unwrap_or_default()).context("line 1")?;
        let mut steps: Vec<Step> = Vec::new();
        for (line, number) in lines.zip(2..).filter(|(line, _)| !line.trim().is_empty()) {
            let step: Step =
                serde_json::from_str(line).with_context(|| format!("line {number}"))?;
            let in_order = steps.last().is_none_or(|last| last.at <= step.at);
            anyhow::ensure!(in_order, "line {number}: this step is earlier than the one before");
            steps.push(step);
        }
        Ok(Self { setup, steps })
    }

    /// The files at the start, and those of each reload.
    pub(crate) fn files_mut(&mut self) -> impl Iterator<Item = &mut Files> {
        let reloads = self.steps.iter_mut().filter_map(|step| match &mut step.action {
            Action::Reload { files } => Some(files),
            _ => None,
        });
        std::iter::once(&mut self.setup.files).chain(reloads)
    }

    /// Drops every line of configuration that `unwanted` accepts. Generated files have one
    /// setting to a line.
    pub(crate) fn drop_settings(&mut self, unwanted: impl Fn(&str) -> bool) {
        for text in self.files_mut().flat_map(|files| files.values_mut()) {
            *text = text.split_inclusive('\n').filter(|line| !unwanted(line)).collect();
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", serde_json::to_string(&self.setup).map_err(|_| fmt::Error)?)?;
        self.steps.iter().try_for_each(|step| writeln!(out, "{step}"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
