//! The stored form of a scheduler. Every later release reads what any release wrote.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use niddy_cluster::{
    Accounting, Admission, AppKey, Applicant, Attributes, Constraints, Locality, NodeKey,
    Placement, Proposal,
};
use niddy_global::Checkpoint;
use niddy_records::{Millis, NodeId, Resource};
use serde::{Deserialize, Serialize};

use super::job::check_gang;
use super::jobs::{applicant, job_error};
use super::progress::{Group, Indices, Progress, ask_key, group_of_ask};
use super::{Decision, Job, Scheduler, table, wording};
use crate::{Config, Error, JobError};

/// All that a [`Scheduler`] knows, apart from its configuration.
///
/// Store it with serde, in a format that keeps field names, and give it to [`Scheduler::restore`].
/// It carries its format's version, and one from a later release is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedScheduler<J> {
    format: Format,
    started_at: Option<Millis>,
    now: Millis,
    unticked: Millis,
    submissions: u64,
    /// Some may have no node now.
    labels: Vec<Arc<str>>,
    /// The leaves that have no job. Some may have been created on demand.
    idle_queues: Vec<String>,
    /// Oldest first.
    jobs: Vec<SavedJob<J>>,
    nodes: Vec<SavedNode>,
    /// Those that the next `schedule` is to return.
    decisions: Vec<Decision<J>>,
    cycle: Checkpoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Format;

const VERSION: u32 = 1;

/// Counts and ids above this can only come from damage, and could overflow.
const LARGEST_COUNT: u64 = 1 << 62;

impl From<Format> for u32 {
    fn from(_: Format) -> Self {
        VERSION
    }
}

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let refusal =
            || format!("the scheduler was saved in format {version}; this release reads {VERSION}");
        (version == VERSION).then_some(Self).ok_or_else(refusal)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedJob<J> {
    id: J,
    /// Counts submissions.
    number: u64,
    queue: String,
    user: String,
    priority: i32,
    label: Arc<str>,
    submitted_at: Millis,
    expires_at: Option<Millis>,
    constraints: Option<Arc<Constraints>>,
    groups: Vec<SavedGroup>,
    /// The number of its latest run or reservation.
    last_run: u64,
    is_interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedGroup {
    size: Resource,
    tasks: u32,
    waiting: Vec<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedNode {
    id: NodeId,
    size: Resource,
    label: Arc<str>,
    attributes: Attributes,
    is_draining: bool,
    /// Oldest first.
    tasks: Vec<SavedTask>,
    reservation: Option<SavedReservation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedTask {
    job: u64,
    run: u64,
    index: u32,
    started_at: Millis,
    is_warned: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedReservation {
    job: u64,
    run: u64,
    group: usize,
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    holds.then_some(()).ok_or(Error::Damaged(otherwise))
}

impl<J: Clone + Eq + Hash> Scheduler<J> {
    /// Its nodes, jobs and tasks, with all that it remembers and every decision not yet returned.
    pub fn save(&self) -> SavedScheduler<J> {
        let cluster = &self.cluster;
        let mut jobs = Vec::from_iter(cluster.apps().map(|(key, _)| self.save_job(key)));
        jobs.sort_unstable_by_key(|job| job.number);
        let labels = cluster.partitions().filter(|(_, partition)| partition.declared);
        let busy = BTreeSet::from_iter(jobs.iter().map(|job| &*job.queue));
        let idle = self.cycle.leaves().filter(|path| !busy.contains(path));
        SavedScheduler {
            format: Format,
            started_at: self.started_at,
            now: cluster.now(),
            unticked: cluster.unticked(),
            submissions: self.submissions,
            labels: labels.map(|(_, partition)| Arc::clone(&partition.name)).collect(),
            idle_queues: idle.map(str::to_owned).collect(),
            jobs,
            nodes: cluster.nodes().iter().map(|&key| self.save_node(key)).collect(),
            decisions: self.decisions.clone(),
            cycle: self.cycle.checkpoint(cluster),
        }
    }

    fn save_job(&self, key: AppKey) -> SavedJob<J> {
        let (cluster, app) = (&self.cluster, &self.cluster[key]);
        let (id, progress) = (app.attempt.application(), self.jobs.progress(cluster, key));
        let group = |group: &Group| SavedGroup {
            size: cluster.types().named(&group.size),
            tasks: group.count(),
            waiting: group.waiting.ranges().collect(),
        };
        SavedJob {
            id: self.jobs.id(key).clone(),
            number: table::number(id),
            queue: self.cycle.queue_path(app.queue).to_owned(),
            user: cluster.user_name(app.user).to_owned(),
            priority: app.priority,
            label: Arc::clone(&cluster[progress.partition].name),
            submitted_at: app.started_at,
            expires_at: self.lifetimes.get(id),
            constraints: app.constraints.clone(),
            groups: progress.groups.iter().map(group).collect(),
            last_run: app.last_container,
            is_interrupted: self.interrupted_gangs.contains(&id),
        }
    }

    fn save_node(&self, key: NodeKey) -> SavedNode {
        let (cluster, node) = (&self.cluster, &self.cluster[key]);
        let tasks = node.containers.iter().map(|&key| &cluster[key]).map(|container| SavedTask {
            job: table::number(container.id.application()),
            run: container.id.number(),
            index: self.running[&container.id].index,
            started_at: container.created_at,
            is_warned: container.marked,
        });
        SavedNode {
            id: node.id.clone(),
            size: cluster.types().named(self.size_of(key)),
            label: Arc::clone(&cluster[node.partition].name),
            attributes: node.attributes.clone(),
            is_draining: node.is_draining,
            tasks: tasks.collect(),
            reservation: node.reservation.map(|key| SavedReservation {
                job: table::number(cluster[key].id.application()),
                run: cluster[key].id.number(),
                group: group_of_ask(cluster[key].key),
            }),
        }
    }

    /// A scheduler that goes on where a saved one was. Under the same `config` it makes the same
    /// decisions, and the [`Task`](crate::Task)s of the saved one are its own.
    ///
    /// `config` may also be new. It is refused if it cannot take a saved job, as when that job's
    /// queue or resource type is gone.
    pub fn restore(config: impl Into<Config>, saved: SavedScheduler<J>) -> Result<Self, Error> {
        let mut this = Self::new(config)?;
        let numbers = [0].into_iter().chain(saved.jobs.iter().map(|job| job.number));
        let numbers = numbers.chain([saved.submissions.saturating_add(1), LARGEST_COUNT]);
        ensure(numbers.is_sorted_by(|a, b| a < b), "its jobs are out of order")?;
        this.cluster.tick_up_to(saved.unticked);
        for label in &saved.labels {
            this.cluster.declare_label(label, true);
        }
        for node in &saved.nodes {
            ensure(this.cluster.find_node(&node.id).is_none(), "it has a node twice")?;
            let key = this.set_node(node.id.clone(), &node.size, Some(&node.label))?;
            this.cluster.set_attributes(key, node.attributes.clone());
            this.cycle.node_resized(&this.cluster, key);
        }
        this.cluster.set_now(saved.now);
        saved.idle_queues.iter().for_each(|path| this.recreate_queue(path));
        let mut jobs = Vec::new();
        for job in saved.jobs {
            jobs.push((job.last_run, this.restore_job(job)?));
        }
        this.restore_tasks(&saved.nodes)?;
        for &(_, key) in &jobs {
            let groups = this.jobs.progress_mut(&this.cluster, key).groups.len();
            (0..groups).for_each(|group| this.ask_for_waiting(key, group));
            this.cycle.asks_sent(&this.cluster, key, true);
        }
        this.cluster.set_now(saved.now);
        saved.nodes.iter().try_for_each(|node| this.restore_state_of_node(node))?;
        for (last_run, key) in jobs {
            let app = &this.cluster[key];
            let mut runs = app.containers.iter().chain(&app.reservations);
            ensure(
                runs.all(|&it| this.cluster[it].id.number() <= last_run),
                "a run is out of order",
            )?;
            ensure(!app.containers.is_empty() || !app.asks.is_empty(), "a job has no tasks")?;
            this.cluster.set_last_container(key, last_run);
            this.jobs.forget_progress_if_untouched(key);
        }
        this.cycle.resume(&this.cluster, &saved.cycle);
        (this.started_at, this.submissions) = (saved.started_at, saved.submissions);
        this.decisions = saved.decisions;
        Ok(this)
    }

    /// Makes a queue that was created on demand exist again, if it may, by passing a job through it.
    fn recreate_queue(&mut self, path: &str) {
        let applicant = Applicant { recovering: true, ..applicant(0, "", path) };
        if self.cycle.find_queue(path).is_none()
            && let Ok(placed) = self.cycle.place(&self.cluster, &applicant)
            && let Ok(key) = self.add_application(&applicant, &placed)
        {
            self.end_job(key);
        }
    }

    fn restore_job(&mut self, job: SavedJob<J>) -> Result<AppKey, Error> {
        let progress = self.restore_progress(&job)?;
        ensure(!self.contains(&job.id), "it has a job twice")?;
        ensure(job.last_run < LARGEST_COUNT, "a run is out of order")?;
        let groups = self.cluster.settings().groups(&job.user).unwrap_or_default().to_vec();
        let (priority, anyone) = (Some(job.priority), applicant(job.number, &job.user, &job.queue));
        let applicant = Applicant { groups: &groups, priority, recovering: true, ..anyone };
        self.cluster.set_now(job.submitted_at);
        let name = wording::name(&job.id);
        let lost =
            || Error::Job { job: name.clone(), problem: JobError::QueueGone(job.queue.clone()) };
        let placed = self.cycle.place(&self.cluster, &applicant).map_err(|_| lost())?;
        let key = self.admit(job.id, &applicant, &placed, job.constraints).map_err(|_| lost())?;
        *self.jobs.progress_mut(&self.cluster, key) = progress;
        self.lifetimes.set(applicant.id, job.expires_at);
        self.interrupted_gangs.extend(job.is_interrupted.then_some(applicant.id));
        Ok(key)
    }

    fn restore_progress(&mut self, job: &SavedJob<J>) -> Result<Progress, Error> {
        const DAMAGE: &str = "a job's tasks do not add up";
        ensure((1..=Job::MAX_GROUPS).contains(&job.groups.len()), DAMAGE)?;
        let (mut groups, mut start) = (Vec::new(), 0u32);
        for SavedGroup { size, tasks, waiting: ranges } in &job.groups {
            let (size, mut waiting) = (self.amounts(size)?, Indices::default());
            let end = start.checked_add(*tasks).ok_or(Error::Damaged(DAMAGE))?;
            let bounds = ranges.iter().flat_map(|range| [range.start, range.end]);
            ensure([start].into_iter().chain(bounds).chain([end]).is_sorted(), DAMAGE)?;
            ensure(!size.is_zero(), "a task has no size")?;
            ranges.iter().for_each(|range| waiting.insert(range.clone()));
            groups.push(Group { size, indices: start..end, waiting });
            start = end;
        }
        let constraints = job.constraints.as_deref().unwrap_or(Constraints::NONE);
        check_gang(constraints, start).map_err(|why| job_error(&job.id, why))?;
        Ok(Progress { partition: self.cluster.partition(&job.label), groups })
    }

    fn saved_job(&self, number: u64) -> Result<AppKey, Error> {
        let job = self.cluster.app_key(table::application(number));
        job.ok_or(Error::Damaged("a node has a task of no job"))
    }

    fn restore_tasks(&mut self, nodes: &[SavedNode]) -> Result<(), Error> {
        let mut seen = BTreeSet::new();
        for (node, task) in
            nodes.iter().flat_map(|node| node.tasks.iter().map(move |it| (node, it)))
        {
            let (node, job) = (self.node_key(node.id.clone())?, self.saved_job(task.job)?);
            let id = self.cluster[job].attempt.container(task.run);
            let progress = self.jobs.progress_mut(&self.cluster, job);
            let is_new = seen.insert((job, task.index)) && !self.running.contains_key(&id);
            let may_run =
                |&group: &usize| is_new && !progress.groups[group].waiting.contains(task.index);
            let group = progress.group_of(task.index).filter(may_run);
            let group = group.ok_or(Error::Damaged("a job's tasks do not add up"))?;
            self.cluster.set_now(task.started_at);
            let container = self.recover(job, group, id, node);
            self.cluster.set_marked(container, task.is_warned);
            self.note_running(container, task.index);
        }
        Ok(())
    }

    fn restore_state_of_node(&mut self, saved: &SavedNode) -> Result<(), Error> {
        const DAMAGE: &str = "a node is held for no waiting task";
        if saved.is_draining {
            self.drain_node(saved.id.clone())?;
        }
        let Some(SavedReservation { job, run, group }) = saved.reservation else { return Ok(()) };
        let (node, app) = (self.node_key(saved.id.clone())?, self.saved_job(job)?);
        let is_taken =
            self.cluster.find_container(self.cluster[app].attempt.container(run)).is_some();
        ensure((1..LARGEST_COUNT).contains(&run) && !is_taken, DAMAGE)?;
        self.cluster.set_last_container(app, run - 1);
        let (key, locality) = (ask_key(group), Locality::Any);
        let proposal = Proposal::Reserve(Placement { app, key, node, locality, reclaimed: None });
        ensure(self.cluster.commit(&proposal, self.cycle.calculator()).is_ok(), DAMAGE)
    }
}
