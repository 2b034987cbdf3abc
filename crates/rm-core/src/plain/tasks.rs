//! A task's life: the cycle's proposals become decisions, and the caller reports ends.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use niddy_cluster::{
    Accounting, Admission, Amounts, AppKey, Committed, ContainerKey, NodeKey, PartitionKey,
    Proposal,
};
use niddy_records::{Container, ContainerId, NodeId};

use super::jobs::job_error;
use super::progress::{ask_key, group_of_ask};
use super::{Decision, Scheduler, Task, table, wording};
use crate::{Error, Explanation, JobError, Rule};

impl<J: Clone + Eq + Hash> Scheduler<J> {
    /// Frees the space of a task that has ended for good, well or badly. Returns `false`, and does
    /// nothing, for a run that was already finished or stopped, or that another scheduler started.
    pub fn finish(&mut self, task: &Task<J>) -> bool {
        let Some(container) = self.container_of(task) else { return false };
        let job = self.cluster[container].app;
        self.catch_up();
        self.end_task(container);
        self.forget_if_done(job);
        true
    }

    /// Frees the space of a task that has ended but must run again, as after a checkpoint or a
    /// failure. It waits under its index, and its job keeps its place. Returns `false` as
    /// [`finish`](Self::finish) does.
    pub fn requeue(&mut self, task: &Task<J>) -> bool {
        let Some(container) = self.container_of(task) else { return false };
        self.catch_up();
        self.interrupt(container);
        true
    }

    /// Counts waiting tasks of a job as running on these nodes, each given with its index, because
    /// they were found there. No [`Start`](Decision::Start) is given for them.
    ///
    /// It takes all or none. They must fit their nodes, and a gang must be whole; limits do not apply.
    pub fn adopt(
        &mut self,
        job: &J,
        tasks: impl IntoIterator<Item = (u32, impl Into<NodeId>)>,
    ) -> Result<Vec<Task<J>>, Error> {
        let key = self.job_key(job)?;
        self.catch_up();
        let tasks = Vec::from_iter(tasks.into_iter().map(|(index, node)| (index, node.into())));
        let found = self.check_adoption(job, key, tasks)?;
        let mut adopted = Vec::new();
        for &(index, group, node) in &found {
            let (app, progress) = (&self.cluster[key], self.jobs.progress_mut(&self.cluster, key));
            progress.groups[group].waiting.remove(index..index + 1);
            let id = app.attempt.container(app.last_container + 1);
            let container = self.recover(key, group, id, node);
            adopted.push(self.note_running(container, index));
        }
        let groups = BTreeSet::from_iter(found.iter().map(|&(_, group, _)| group));
        groups.into_iter().for_each(|group| self.ask_for_waiting(key, group));
        self.cycle.app_changed(&self.cluster, key);
        Ok(adopted)
    }

    /// The index, the group and the node of each task, if all can be adopted.
    fn check_adoption(
        &self,
        job: &J,
        key: AppKey,
        tasks: Vec<(u32, NodeId)>,
    ) -> Result<Vec<(u32, usize, NodeKey)>, Error> {
        let (app, mut progress) = (&self.cluster[key], self.jobs.progress(&self.cluster, key));
        let (mut found, mut taken) = (Vec::new(), BTreeMap::<NodeKey, Amounts>::new());
        for (index, id) in tasks {
            let node = self.node_key(id.clone())?;
            let is_waiting = |&group: &usize| progress.groups[group].waiting.contains(index);
            let group = progress.group_of(index).filter(is_waiting);
            let group = group.ok_or_else(|| job_error(job, JobError::NotWaiting(index)))?;
            progress.groups[group].waiting.remove(index..index + 1);
            let taken = taken.entry(node).or_default();
            *taken += &progress.groups[group].size;
            if !(&self.cluster[node].used() + &*taken).fits_in(self.size_of(node)) {
                return Err(job_error(job, JobError::NoRoom(id)));
            }
            found.push((index, group, node));
        }
        let is_short = |least| app.tasks() + found.len() < least as usize;
        let waits = progress.groups.iter().any(|group| group.waiting.count() > 0);
        match app.constraints().gang.is_some_and(is_short) && waits && !found.is_empty() {
            true => Err(job_error(job, JobError::PartOfGang)),
            false => Ok(found),
        }
    }

    /// Enters a task that runs already, as of the cluster's time.
    pub(super) fn recover(
        &mut self,
        job: AppKey,
        group: usize,
        id: ContainerId,
        node: NodeKey,
    ) -> ContainerKey {
        let progress = self.jobs.progress_mut(&self.cluster, job);
        let (size, partition) = (progress.groups[group].size.clone(), progress.partition);
        let mut record = Container::new(id, self.cluster[node].id.clone(), Default::default());
        record.request_id = ask_key(group).request_id;
        record.label =
            (partition != PartitionKey::DEFAULT).then(|| self.cluster[partition].name.clone());
        let container = self.cluster.recover(job, node, &record, size, false);
        self.cycle.recovered(&self.cluster, container);
        self.fit_draining_node(node);
        container
    }

    /// Carries out one proposal, and says whether the cluster took it.
    pub(super) fn commit(&mut self, proposal: Proposal) -> bool {
        if let Proposal::Grant(placement) = &proposal {
            self.jobs.progress_mut(&self.cluster, placement.app);
        }
        let committed = self.cluster.commit(&proposal, self.cycle.calculator());
        debug_assert!(committed.is_ok(), "{committed:?}");
        match committed {
            Ok(Committed::Granted(container, _)) => self.start(container),
            Ok(Committed::Reserved(key)) => self.cycle.reserved(&self.cluster, key),
            Ok(Committed::Unreserve(key)) => self.drop_reservation(self.cluster[key].node),
            Ok(Committed::Warn(container, why)) => {
                let task = self.mark(container, true);
                self.decisions.push(Decision::Warn(task, self.name_claimant(why)));
            }
            Ok(Committed::Spare(container)) => {
                let task = self.mark(container, false);
                self.decisions.push(Decision::Spare(task));
            }
            Ok(Committed::Preempt(container, why)) => {
                let task = self.put_back(container);
                self.decisions.push(Decision::Preempt(task, self.name_claimant(why)));
            }
            Ok(Committed::Kill(_)) | Err(_) => return false,
        }
        true
    }

    fn start(&mut self, container: ContainerKey) {
        let (job, group) = (self.cluster[container].app, group_of_ask(self.cluster[container].key));
        self.cluster.fetch(job, |_, _| {});
        self.cycle.granted(&self.cluster, container, false);
        let waiting = &mut self.jobs.progress_mut(&self.cluster, job).groups[group].waiting;
        let index = waiting.pop_first().expect("it asks for as many tasks as wait");
        let task = self.note_running(container, index);
        self.decisions.push(Decision::Start(task));
    }

    pub(super) fn note_running(&mut self, container: ContainerKey, index: u32) -> Task<J> {
        let container = &self.cluster[container];
        let task = Task {
            job: self.jobs.id(container.app).clone(),
            index,
            id: container.id,
            node: self.cluster[container.node].id.clone(),
            size: self.cluster.types().named(&container.size),
            started_at: container.created_at,
        };
        self.running.insert(task.id, task.clone());
        task
    }

    fn mark(&mut self, container: ContainerKey, is_warned: bool) -> Task<J> {
        self.cluster.set_marked(container, is_warned);
        self.running[&self.cluster[container].id].clone()
    }

    fn name_claimant(&self, why: Explanation) -> Box<Explanation> {
        let find = |id| Some((id, self.cluster.app_key(id)?));
        Box::new(match why.for_application().and_then(find) {
            Some((id, key)) => why.with_job(&wording::name(self.jobs.id(key)), table::number(id)),
            None => why,
        })
    }

    fn container_of(&self, task: &Task<J>) -> Option<ContainerKey> {
        self.running.get(&task.id).filter(|&own| own == task)?;
        self.cluster.find_container(task.id)
    }

    pub(super) fn end_task(&mut self, key: ContainerKey) -> Task<J> {
        let container = self.cluster.end(key, true);
        self.cycle.ended(&self.cluster, key, &container);
        self.fit_draining_node(container.node);
        self.running.remove(&container.id).expect("each container is a running task")
    }

    /// Ends a run, and has its task wait again. The cycle reads the job's asks as the run ends.
    fn put_back(&mut self, container: ContainerKey) -> Task<J> {
        self.wait_again(container);
        self.end_task(container)
    }

    fn wait_again(&mut self, container: ContainerKey) {
        let container = &self.cluster[container];
        let (job, group) = (container.app, group_of_ask(container.key));
        let index = self.running[&container.id].index;
        self.jobs.progress_mut(&self.cluster, job).groups[group].waiting.insert(index..index + 1);
        self.ask_for_waiting(job, group);
    }

    /// Puts back a task that the cycle has not chosen, and whose gang may therefore be too small.
    pub(super) fn interrupt(&mut self, container: ContainerKey) -> Task<J> {
        self.note_gang_interrupted(self.cluster[container].app);
        self.put_back(container)
    }

    pub(super) fn note_gang_interrupted(&mut self, job: AppKey) {
        let app = &self.cluster[job];
        self.interrupted_gangs.extend(app.constraints().gang.map(|_| app.attempt.application()));
    }

    /// Stops what is left of each gang that is now too small. This waits for the next `schedule`,
    /// so that a caller can requeue a gang's tasks one after another.
    pub(super) fn stop_interrupted_gangs(&mut self) {
        while let Some(id) = self.interrupted_gangs.pop_first() {
            let Some(key) = self.cluster.app_key(id) else { continue };
            let app = &self.cluster[key];
            let is_short = app.constraints().gang.is_some_and(|least| app.tasks() < least as usize);
            if !is_short || app.asks.is_empty() {
                continue;
            }
            let containers = self.cluster.by_id(&app.containers);
            containers.iter().for_each(|&container| self.wait_again(container));
            for container in containers {
                let why = Explanation::for_nobody(Rule::Gang, None);
                let task = self.end_task(container);
                self.decisions.push(Decision::Preempt(task, Box::new(why)));
            }
        }
    }
}
