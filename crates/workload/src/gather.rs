//! The jobs of one file as they are read, and several files joined into one workload.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use crate::assumptions::Assumptions;
use crate::error::excerpt;
use crate::json::Object;
use crate::sls::Cluster;
use crate::{Error, Job, Master, Record, Workload, limits};

/// The priority that MapReduce gives its maps, and SLS a task that names none.
pub(crate) const DEFAULT_PRIORITY: i32 = 20;

const DAY_MS: u64 = 24 * 3_600_000;

/// No trace starts ten years after its own zero, so such a time counts from 1970.
pub(crate) const CALENDAR_TIMES_FROM_MS: u64 = 10 * 365 * DAY_MS;

/// What one file holds, with its own times.
#[derive(Default)]
pub(crate) struct FileOfJobs {
    name: String,
    /// Each with how many copies it has. They are made only once all is known to be within the limits.
    jobs: Vec<(Job, u64)>,
    pub(crate) cluster: Option<Cluster>,
    pub(crate) assumptions: Assumptions,
    /// Whether a repeated id can only be one job seen twice, as in whatever a cluster wrote.
    pub(crate) has_unique_ids: bool,
    job_count: u64,
    task_count: u64,
    /// One copy of each queue, user, label and host name: a trace repeats them millions of times.
    names: HashSet<Arc<str>>,
}

impl FileOfJobs {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(crate) fn job_count(&self) -> u64 {
        self.job_count
    }

    pub(crate) fn reserve(&mut self, jobs: usize) {
        self.jobs.reserve(jobs);
    }

    pub(crate) fn add(&mut self, job: Job) -> Result<(), String> {
        self.add_copies(job, 1)
    }

    pub(crate) fn add_copies(&mut self, job: Job, copies: u64) -> Result<(), String> {
        self.job_count += copies;
        self.task_count = self.task_count.saturating_add(job.task_count().saturating_mul(copies));
        self.jobs.push((job, copies));
        check_counts(self.job_count, self.task_count)
    }

    /// Drops the jobs so far, which still count towards the limits.
    pub(crate) fn forget_jobs(&mut self) {
        self.jobs.clear();
        self.names.clear();
    }

    pub(crate) fn name_or_default(
        &mut self,
        job: &mut Object,
        field: &str,
    ) -> Result<Arc<str>, Error> {
        let name = job.name(field)?;
        Ok(self.or_default(name.as_deref(), field))
    }

    /// A job's queue or user, which `field` gives.
    pub(crate) fn or_default(&mut self, name: Option<&str>, field: &str) -> Arc<str> {
        if name.is_none() {
            self.assumptions.note(&format!("a job without `{field}` has `default`"));
        }
        self.intern(name.unwrap_or("default"))
    }

    pub(crate) fn intern(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            if name.contains(char::is_control) {
                let name = excerpt(name);
                self.assumptions.note(&format!("the name `{name}` keeps its control characters"));
            }
            let name: Arc<str> = name.into();
            self.names.insert(name.clone());
            name
        })
    }

    fn first_calendar_ms(&self) -> Option<u64> {
        self.jobs
            .iter()
            .map(|(job, _)| job.submit_ms)
            .min()
            .filter(|&ms| ms >= CALENDAR_TIMES_FROM_MS)
    }
}

/// The jobs and tasks of several files. It keeps no job, and never counts one that will be dropped as
/// a duplicate.
#[derive(Default)]
pub(crate) struct Totals {
    /// A hash of what tells each job from the others.
    seen: HashSet<u64>,
    jobs: u64,
    tasks: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, file: &FileOfJobs) -> Result<(), String> {
        for (job, copies) in &file.jobs {
            // Two accounts of one application may differ in its time.
            if self.is_new((&job.id, (!file.has_unique_ids).then_some(job.submit_ms))) {
                self.jobs += copies;
                self.tasks = self.tasks.saturating_add(job.task_count().saturating_mul(*copies));
            }
        }
        check_counts(self.jobs, self.tasks)
    }

    /// Counts a row of a table, which may add to the job of an earlier one.
    pub(crate) fn add_row(&mut self, id: &str, tasks: u64) -> Result<(), String> {
        if self.is_new(id) {
            (self.jobs, self.tasks) = (self.jobs + 1, self.tasks + tasks);
        }
        check_counts(self.jobs, self.tasks)
    }

    fn is_new(&mut self, identity: impl Hash) -> bool {
        self.seen.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(identity))
    }
}

pub(crate) fn check_counts(jobs: u64, tasks: u64) -> Result<(), String> {
    if jobs > limits::JOBS {
        return Err(format!("a workload may have at most {} jobs", limits::JOBS));
    }
    if tasks > limits::TASKS {
        return Err(format!("a workload may have at most {} tasks", limits::TASKS));
    }
    Ok(())
}

/// Joins files. Those with calendar times share one zero, and a job that repeats is kept once.
pub(crate) fn merge(files: Vec<FileOfJobs>) -> Result<Workload, Error> {
    if files.len() > 1 {
        let mut totals = Totals::default();
        for file in &files {
            totals.add(file).map_err(|why| Error::in_file(&file.name, None, why))?;
        }
    }
    let zero_ms = files.iter().filter_map(FileOfJobs::first_calendar_ms).min();
    let has_jobs = files.iter().any(|file| !file.jobs.is_empty());
    let (mut workload, mut places, mut tasks) = (Workload::default(), HashMap::new(), 0);
    for mut file in files {
        let refuse = |why| Error::in_file(&file.name, None, why);
        if !has_jobs {
            return Err(refuse("it holds no jobs".to_owned()));
        }
        if let Some(zero_ms) = file.first_calendar_ms().and(zero_ms) {
            file.jobs.iter_mut().for_each(|(job, _)| job.submit_ms -= zero_ms);
            file.assumptions.note("it has calendar times, so zero is the first submission");
        } else if file.jobs.is_empty() {
            file.assumptions.note("it holds no jobs");
        }
        let earlier_jobs = workload.jobs.len();
        workload.jobs.reserve(file.jobs.len());
        for job in file.jobs.into_iter().flat_map(copies) {
            let place = *places.entry(job.id.clone()).or_insert(workload.jobs.len());
            match workload.jobs.get_mut(place) {
                Some(known) if file.has_unique_ids || (place < earlier_jobs && *known == job) => {
                    if let Some(both) =
                        with_containers(known, &job).or(with_containers(&job, known))
                    {
                        *known = both;
                        continue;
                    }
                    file.assumptions.note("dropped the duplicate of a job");
                    if completeness(&job) > completeness(known) {
                        *known = job;
                    }
                    continue;
                }
                Some(_) => {
                    let note = "a job with the id of an earlier one runs as a job of its own";
                    file.assumptions.note(note);
                }
                None => {}
            }
            tasks += job.task_count();
            workload.jobs.push(job);
        }
        check_counts(workload.jobs.len() as u64, tasks).map_err(refuse)?;
        workload.nodes = workload.nodes.or_else(|| file.cluster.map(Cluster::nodes));
        workload.assumptions.extend(file.assumptions.into_sentences(&file.name));
    }
    workload.assumptions.extend(short_history(&workload.jobs));
    Ok(workload)
}

/// `job` itself if there is one, and otherwise `ID#1`, `ID#2` and so on.
fn copies((job, count): (Job, u64)) -> impl Iterator<Item = Job> {
    std::iter::repeat_n(job, count as usize).zip(1..).map(move |(job, number)| match count {
        1 => job,
        _ => Job { id: format!("{}#{number}", job.id), ..job },
    })
}

/// The ResourceManager's record of a job, with the containers of the same job's event log.
fn with_containers(recorded: &Job, logged: &Job) -> Option<Job> {
    let record = recorded.record.as_deref().filter(|record| record.usage.is_some())?;
    logged.record.as_ref().filter(|record| record.usage.is_none())?;
    Some(Job {
        master: Master { size: logged.master.size.clone(), ..recorded.master.clone() },
        groups: logged.groups.clone(),
        record: Some(Box::new(Record { usage: None, ..record.clone() })),
        ..recorded.clone()
    })
}

/// Of two accounts of one job, a list of its tasks is best, then the record of its end, then the
/// later record.
fn completeness(job: &Job) -> (bool, bool, Option<u64>) {
    job.record.as_ref().map_or((true, true, None), |it| (false, it.has_ended, it.elapsed_ms))
}

fn short_history(jobs: &[Job]) -> Option<String> {
    let recorded = jobs.iter().filter(|job| job.record.is_some()).map(|job| job.submit_ms);
    (recorded.clone().max()? - recorded.min()? < DAY_MS).then(|| {
        "the records cover under a day, and the replay starts from an empty cluster, so early \
         waits come out short: --warm-up TIME leaves the start out of the figures"
            .to_owned()
    })
}
