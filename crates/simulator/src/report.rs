//! What a run comes to. Serialised, it is the output of `niddy simulate --json`.

use std::sync::Arc;

use niddy_records::{Millis, Resource};
use niddy_rm_core::{Reason, Rules, Wait};
use serde::Serialize;

use crate::Timeline;

/// The result of a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The rules that were played.
    pub rules: Rules,
    /// Containers granted, masters included.
    pub containers_allocated: u64,
    /// Containers killed by preemption.
    pub containers_preempted: u64,
    /// When the last application finished.
    pub makespan_ms: Option<Millis>,
    /// When the run ended. Waits and run times that were still open count until then.
    pub end_ms: Millis,
    /// Why it ended.
    pub ending: Ending,
    /// The first time that preemption killed again and again without helping.
    pub preemption_loop: Option<PreemptionLoop>,
    /// What was guessed about the input.
    pub assumptions: Vec<String>,
    /// Every queue, each parent before its children, whose figures it includes.
    pub queues: Vec<QueueReport>,
    /// Every user who submitted a job, by name.
    pub users: Vec<UserReport>,
    /// The applications submitted so far, in order of submission.
    pub applications: Vec<ApplicationReport>,
    /// Each queue's use over time, if [`Options::timeline`](crate::Options::timeline) asked for it.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Every job finished, or was rejected or killed.
    Complete,
    /// It reached [`Options::until_ms`](crate::Options::until_ms).
    TimeLimit,
    /// Some jobs wait for something that will never come.
    Stuck,
    /// See [`Report::preemption_loop`].
    PreemptionLoop,
}

/// Kills, wave after wave, for a queue that gained nothing by them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PreemptionLoop {
    /// The first of those kills.
    pub since_ms: Millis,
    /// When they were found to be a loop.
    pub found_ms: Millis,
    /// The queue that they were meant to help.
    pub for_queue: String,
    /// The queue that lost the most containers to them.
    pub victim_queue: String,
    /// Containers killed until the loop or the run ended.
    pub containers_preempted: u64,
    /// How long those had run, in sum.
    pub lost_work_ms: Millis,
}

/// How one queue fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QueueReport {
    /// Its full path, from `root`.
    pub path: String,
    /// Capacity's effective capacity or Fair's steady share, at the end of the run.
    pub guaranteed: Resource,
    /// Its waits, run times and use.
    #[serde(flatten)]
    pub figures: Figures,
}

/// How one user fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UserReport {
    /// The user's name.
    pub user: String,
    /// The user's waits, run times and use.
    #[serde(flatten)]
    pub figures: Figures,
}

/// The figures of a queue or a user. A time is `None` if there is nothing to measure.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// Applications submitted, the rejected ones included.
    pub applications: u64,
    /// The median time from submission to the master's grant.
    pub wait_p50_ms: Option<Millis>,
    /// Its 95th percentile.
    pub wait_p95_ms: Option<Millis>,
    /// Its maximum.
    pub wait_max_ms: Option<Millis>,
    /// The median time from a task's ask to its grant, within 0.5%.
    pub task_wait_p50_ms: Option<Millis>,
    /// Its 95th percentile, within 0.5%.
    pub task_wait_p95_ms: Option<Millis>,
    /// Its maximum.
    pub task_wait_max_ms: Option<Millis>,
    /// The median time from submission to finish.
    pub runtime_p50_ms: Option<Millis>,
    /// Its 95th percentile.
    pub runtime_p95_ms: Option<Millis>,
    /// Its maximum.
    pub runtime_max_ms: Option<Millis>,
    /// The median wait that a real cluster recorded, of the jobs that have one.
    pub recorded_wait_p50_ms: Option<Millis>,
    /// Its 95th percentile.
    pub recorded_wait_p95_ms: Option<Millis>,
    /// The median time from submission to finish that it recorded.
    pub recorded_runtime_p50_ms: Option<Millis>,
    /// Its 95th percentile.
    pub recorded_runtime_p95_ms: Option<Millis>,
    /// Applications that were refused. They count in no time above.
    pub rejected: u64,
    /// Applications that were killed, or still wait or run.
    pub unfinished: u64,
    /// Containers granted, masters included.
    pub containers_allocated: u64,
    /// Containers lost to preemption.
    pub containers_preempted: u64,
    /// How long those had run, in sum, with the tasks that ended with a preempted master.
    pub lost_work_ms: Millis,
    /// The same, weighed by their sizes: megabyte-seconds, vcore-seconds and so on.
    pub lost_work: Resource,
    /// What its containers held, on average over the whole run.
    pub use_mean: Resource,
    /// The most that they held of each type.
    pub use_peak: Resource,
    /// The `reason` of more of its applications than any other.
    pub commonest_reason: Option<Reason>,
}

/// How one job fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ApplicationReport {
    /// The workload's id for it.
    pub id: String,
    /// The queue that it was placed in or, if rejected, asked for.
    pub queue: String,
    /// Who submitted it.
    pub user: String,
    /// Where it stands at the end of the run.
    pub state: State,
    /// When it was submitted.
    pub submit_ms: Millis,
    /// When its first master was granted.
    pub start_ms: Option<Millis>,
    /// When it finished, or was rejected or killed.
    pub finish_ms: Option<Millis>,
    /// What it holds at the end of the run, in percent of its queue's guarantee.
    pub queue_usage_percent: f32,
    /// What holds it now or else held it longest.
    pub reason: Option<Reason>,
    /// For a person: what holds it now, or why it was rejected or killed.
    pub message: Option<Arc<str>>,
    /// The wait that a real cluster recorded for it.
    pub recorded_wait_ms: Option<Millis>,
    /// The time from submission to finish that it recorded, or to the record if the job still ran.
    pub recorded_runtime_ms: Option<Millis>,
    /// What holds it now, or had it rejected or killed.
    #[serde(skip)]
    pub wait: Option<Arc<Wait>>,
    /// How long each reason held it.
    #[serde(skip)]
    pub held_ms: Vec<(Reason, Millis)>,
}

/// Where an application stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// It has no master.
    Waiting,
    /// Its master runs.
    Running,
    /// All its tasks are done.
    Finished,
    /// It was refused at submission.
    Rejected,
    /// It made an ask that is not allowed, or outlived its queue's lifetime.
    Killed,
}
