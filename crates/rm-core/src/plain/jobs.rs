//! A job's life: submission, changes, and its end.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use niddy_cluster::{
    Accounting, Admission, Amounts, AppKey, Applicant, Constraints, Level, Master, NewApp,
    PartitionKey, Placed, Request,
};
use niddy_records::{ApplicationId, Millis, Resource};

use super::job::check_gang;
use super::progress::ask_key;
use super::{Decision, Job, Scheduler, table, wording};
use crate::validation::{self, LARGEST_AMOUNT};
use crate::{Error, JobError};

/// When the jobs of queues with a lifetime are cancelled.
#[derive(Clone, Default)]
pub(super) struct Lifetimes {
    by_time: BTreeSet<(Millis, ApplicationId)>,
    by_job: BTreeMap<ApplicationId, Millis>,
}

impl Lifetimes {
    pub(super) fn first(&self) -> Option<(Millis, ApplicationId)> {
        self.by_time.first().copied()
    }

    pub(super) fn get(&self, job: ApplicationId) -> Option<Millis> {
        self.by_job.get(&job).copied()
    }

    pub(super) fn set(&mut self, job: ApplicationId, end: Option<Millis>) {
        self.by_job.remove(&job).map(|at| self.by_time.remove(&(at, job)));
        self.by_job.extend(end.map(|at| (job, at)));
        self.by_time.extend(end.map(|at| (at, job)));
    }
}

pub(super) fn applicant<'a>(number: u64, user: &'a str, queue: &'a str) -> Applicant<'a> {
    Applicant {
        real_user: None,
        id: table::application(number),
        name: "",
        user,
        groups: &[],
        // To YARN the bare name "default" means that no queue was chosen.
        queue: Some(if queue == "default" { "root.default" } else { queue }),
        tags: &[],
        priority: None,
        lifetime: None,
        master: Master::None,
        recovering: false,
        placed_before: false,
    }
}

impl<J: Clone + Eq + Hash> Scheduler<J> {
    /// Queues a job at `now`, under an id that no unfinished job has.
    pub fn submit(&mut self, now: Millis, id: J, job: Job) -> Result<(), Error> {
        if self.contains(&id) {
            return Err(job_error(&id, JobError::Duplicate));
        }
        let constraints = job.constraints().map_err(|problem| job_error(&id, problem))?;
        let sizes = job.groups().map(|(size, _)| self.task_size(&id, size));
        let sizes = sizes.collect::<Result<Vec<Amounts>, _>>()?;
        self.advance(now);
        let user = job.user.as_deref().unwrap_or("anonymous");
        let groups = self.cluster.settings().groups(user).unwrap_or_default().to_vec();
        let anyone = applicant(self.submissions + 1, user, &job.queue);
        let applicant = Applicant { groups: &groups, priority: job.priority, ..anyone };
        let placed = self.cycle.place(&self.cluster, &applicant).map_err(wording::refusal)?;

        let (cluster, Placed { rules, queue, .. }) = (&self.cluster, &placed);
        let maximum = validation::maximum(cluster, self.started_at, Some(rules));
        let check = |size| validation::check_size(cluster, size, &maximum, rules, queue);
        sizes.iter().try_for_each(check).map_err(wording::refusal)?;
        let partition = validation::partition_for(cluster, job.label.as_deref(), rules, queue);
        let partition = partition.map_err(wording::refusal)?;

        let key = self.admit(id, &applicant, &placed, constraints)?;
        self.submissions += 1;
        for (group, (size, (_, count))) in sizes.iter().zip(job.groups()).enumerate() {
            let size = self.cycle.normalize(&self.cluster, size, &maximum);
            self.ask(key, group, size, count, partition);
        }
        self.cycle.asks_sent(&self.cluster, key, true);
        Ok(())
    }

    fn task_size(&self, job: &J, size: &Resource) -> Result<Amounts, Error> {
        let amounts = self.amounts(size)?;
        match amounts.is_zero() && self.cluster.minimum().is_zero() {
            true => Err(job_error(job, JobError::NoSize)),
            false => Ok(amounts),
        }
    }

    /// The dense form of a task's or a node's size.
    pub(super) fn amounts(&self, size: &Resource) -> Result<Amounts, Error> {
        let amounts = self.cluster.types().dense(size);
        let amounts = amounts.map_err(|unknown| Error::UndeclaredType(unknown.0))?;
        match amounts.all(&amounts, |amount, _| (0..=LARGEST_AMOUNT).contains(&amount)) {
            true => Ok(amounts),
            false => Err(Error::InvalidSize(size.clone())),
        }
    }

    /// Enters a job that asks for nothing yet.
    pub(super) fn admit(
        &mut self,
        id: J,
        applicant: &Applicant<'_>,
        placed: &Placed,
        constraints: Option<Arc<Constraints>>,
    ) -> Result<AppKey, Error> {
        let key = self.add_application(applicant, placed)?;
        self.cluster.set_constraints(key, constraints);
        self.jobs.insert(key, id);
        Ok(key)
    }

    pub(super) fn add_application(
        &mut self,
        applicant: &Applicant<'_>,
        placed: &Placed,
    ) -> Result<AppKey, Error> {
        let key = self.cluster.add_app(NewApp {
            id: applicant.id,
            user: applicant.user,
            groups: applicant.groups,
            priority: placed.priority,
            master: Master::None,
            master_size: Amounts::ZERO,
            master_partition: PartitionKey::DEFAULT,
            label: None,
        });
        *self.jobs_per_user.entry(self.cluster[key].user) += 1;
        let admitted = self.cycle.admit(&self.cluster, key, applicant, placed).map_err(|why| {
            self.forget_application(key);
            wording::refusal(why)
        })?;
        self.cluster.set_queue(key, admitted.queue, admitted.priority);
        self.cluster.start_attempt(key, 1, Master::None, false);
        let end = admitted.lifetime.map(|lifetime| self.cluster.now().saturating_add(lifetime));
        self.lifetimes.set(applicant.id, end);
        Ok(key)
    }

    /// Sets how many tasks of a group wait. The caller then tells the cycle.
    pub(super) fn ask(
        &mut self,
        job: AppKey,
        group: usize,
        size: Amounts,
        count: u32,
        partition: PartitionKey,
    ) {
        let (key, level) = (ask_key(group), Level { size, count, relax: true });
        self.cluster.update_ask(job, &[Request { key, place: None, level, partition }]);
        if count == 0 {
            let held = self.cluster[job].reservations.iter().map(|&key| &self.cluster[key]);
            let nodes = Vec::from_iter(held.filter(|it| it.key == key).map(|it| it.node));
            nodes.into_iter().for_each(|node| self.drop_reservation(node));
        }
    }

    /// Asks for those tasks of a group that its progress has as waiting.
    pub(super) fn ask_for_waiting(&mut self, job: AppKey, group: usize) {
        let progress = self.jobs.progress_mut(&self.cluster, job);
        let (tasks, partition) = (&progress.groups[group], progress.partition);
        let (size, count) = (tasks.size.clone(), tasks.waiting.count());
        self.ask(job, group, size, count, partition);
    }

    /// Sets how many tasks a job has in all, finished ones included, by growing or cutting its last
    /// group. Each running task whose index is now too high gets a [`Cancel`](Decision::Cancel).
    pub fn set_tasks(&mut self, job: &J, count: u32) -> Result<(), Error> {
        let key = self.job_key(job)?;
        check_gang(self.cluster[key].constraints(), count).map_err(|why| job_error(job, why))?;
        self.catch_up();
        let groups = &mut self.jobs.progress_mut(&self.cluster, key).groups;
        let last = groups.len() - 1;
        let group = &mut groups[last];
        match group.indices.start {
            _ if count == 0 => return Err(job_error(job, JobError::NoTasks)),
            earlier if count < earlier => {
                return Err(job_error(job, JobError::BelowEarlierGroups(earlier)));
            }
            _ => {}
        }
        group.waiting.remove(count..group.indices.end);
        group.waiting.insert(group.indices.end..count);
        group.indices.end = count;
        self.ask_for_waiting(key, last);
        self.cycle.app_changed(&self.cluster, key);
        for container in self.cluster.by_id(&self.cluster[key].containers) {
            if self.running[&self.cluster[container].id].index >= count {
                let task = self.end_task(container);
                self.decisions.push(Decision::Cancel(task));
            }
        }
        self.note_gang_interrupted(key);
        self.forget_if_done(key);
        Ok(())
    }

    /// Gives a job another priority.
    pub fn set_priority(&mut self, job: &J, priority: i32) -> Result<(), Error> {
        let key = self.job_key(job)?;
        self.catch_up();
        if let Some(allowed) = self.cycle.set_priority(&self.cluster, key, priority) {
            let priority = allowed.map_err(wording::refusal)?;
            self.cluster.set_queue(key, self.cluster[key].queue, priority);
        }
        Ok(())
    }

    /// Withdraws a job, and says whether there was one. The next [`schedule`](Self::schedule)
    /// gives a [`Cancel`](Decision::Cancel) for each of its running tasks.
    pub fn cancel(&mut self, job: &J) -> bool {
        self.jobs.find(job).inspect(|&key| self.end_job(key)).is_some()
    }

    pub(super) fn end_expired_jobs(&mut self) {
        while let Some((at, id)) = self.lifetimes.first()
            && at <= self.cluster.now()
            && let Some(key) = self.cluster.app_key(id)
        {
            self.end_job(key);
        }
    }

    pub(super) fn forget_if_done(&mut self, key: AppKey) {
        if self.cluster[key].containers.is_empty() && self.cluster[key].asks.is_empty() {
            self.end_job(key);
        }
    }

    pub(super) fn end_job(&mut self, key: AppKey) {
        self.catch_up();
        let asks = self.cluster.end_attempt(key);
        self.cycle.attempt_ended(&self.cluster, key, &asks);
        for container in self.cluster.by_id(&self.cluster[key].containers) {
            let task = self.end_task(container);
            self.decisions.push(Decision::Cancel(task));
        }
        while let Some(&reservation) = self.cluster[key].reservations.last() {
            self.drop_reservation(self.cluster[reservation].node);
        }
        self.cycle.app_removed(&self.cluster, key);
        self.jobs.remove(key);
        self.forget_application(key);
    }

    fn forget_application(&mut self, key: AppKey) {
        let (id, user) = (self.cluster[key].attempt.application(), self.cluster[key].user);
        self.lifetimes.set(id, None);
        self.interrupted_gangs.remove(&id);
        self.cluster.remove_app(key);
        self.jobs_per_user[user] -= 1;
        if self.jobs_per_user[user] == 0 {
            self.cycle.forget_user(user);
            self.cluster.forget_user(user);
        }
    }

    pub(super) fn job_key(&self, job: &J) -> Result<AppKey, Error> {
        self.jobs.find(job).ok_or_else(|| job_error(job, JobError::Unknown))
    }
}

pub(super) fn job_error(job: &impl Hash, problem: JobError) -> Error {
    Error::Job { job: wording::name(job), problem }
}
