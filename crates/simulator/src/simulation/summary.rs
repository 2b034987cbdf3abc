//! Turns a run that has ended into its report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use niddy_records::{Millis, Resource};
use niddy_rm_core::Wait;
use niddy_workload::Node;
use rustc_hash::FxHashMap;

use super::Simulation;
use super::jobs::application_id;
use crate::heartbeats::Heartbeats;
use crate::statistics::Owner;
use crate::{ApplicationReport, Ending, Error, Observer, Report, State, Timeline};

/// The latest wait of each queue and user, with its message. Their next job's is often the same.
#[derive(Default)]
struct SharedWaits(FxHashMap<Option<Owner>, (Arc<Wait>, Arc<str>)>);

impl SharedWaits {
    fn share(&mut self, owner: Option<Owner>, wait: Wait) -> (Arc<Wait>, Arc<str>) {
        if self.0.get(&owner).is_none_or(|(latest, _)| **latest != wait) {
            let message = wait.to_string().into();
            self.0.insert(owner, (wait.into(), message));
        }
        self.0[&owner].clone()
    }
}

impl<O: Observer> Simulation<'_, O> {
    /// Plays to the end, and gives the report and the observer back.
    pub fn finish(mut self) -> Result<(Report, O), Error> {
        let ending = self.run_until(Millis::MAX)?.unwrap_or(Ending::TimeLimit);
        // The jobs of a stuck run go on waiting until its time limit, if it has one.
        let end_ms = match (ending, self.options.until_ms) {
            (Ending::TimeLimit, _) | (Ending::Stuck, Some(_)) => self.last_ms(),
            _ => self.last_change_ms,
        };
        // A run can be known to be stuck before the sample that follows its last change.
        if let Some(due_ms) = self.next_sample_ms.filter(|&due_ms| due_ms <= end_ms) {
            self.now = due_ms;
            self.sample_reasons();
        }
        self.sample_all_singly();
        self.statistics.catch_up(end_ms);
        self.observe_followed();
        // The report takes the place of what only playing needs.
        (self.grants, self.heartbeats) = (Vec::new(), Heartbeats::new(0, 1));
        (0..self.apps.len()).for_each(|index| self.count_unstarted_tasks(index, end_ms));
        let mut waits = SharedWaits::default();
        let applications: Vec<ApplicationReport> = (0..self.apps.len())
            .map(|index| self.close_application(index, end_ms, &mut waits))
            .collect();
        self.statistics.sum_task_waits();
        let guarantees: BTreeMap<String, Resource> =
            self.core.queues().into_iter().map(|queue| (queue.path, queue.guaranteed)).collect();
        let queues = self.statistics.queue_reports(end_ms, |path| guarantees.get(path).cloned());
        let users = self.statistics.user_reports(end_ms);
        let finished = applications.iter().filter(|app| app.state == State::Finished);
        let [containers_allocated, containers_preempted] = self.statistics.container_totals();
        let report = Report {
            rules: self.core.rules(),
            containers_allocated,
            containers_preempted,
            timeline: self.timeline(end_ms),
            makespan_ms: finished.filter_map(|app| app.finish_ms).max(),
            end_ms,
            ending,
            preemption_loop: self.loops.report(&self.statistics),
            assumptions: self.assumptions,
            queues,
            users,
            applications,
        };
        Ok((report, self.observer))
    }

    fn timeline(&mut self, end_ms: Millis) -> Option<Timeline> {
        if !self.options.timeline {
            return None;
        }
        // A queue's use is that on all nodes, so its bounds must be too. Fair ignores labels.
        let mut labels = BTreeSet::from([""]);
        if self.core.queues().iter().all(|queue| queue.fair_share.is_none()) {
            labels.extend(self.topology.nodes.iter().filter_map(Node::label_name));
        }
        let mut bounds = BTreeMap::<String, [Resource; 2]>::new();
        for queue in labels.into_iter().flat_map(|label| self.core.queues_on(label)) {
            let [guaranteed, maximum] = bounds.entry(queue.path).or_default();
            *guaranteed += queue.guaranteed;
            *maximum += queue.maximum;
        }
        self.statistics.timeline(end_ms, |path| bounds.get(path).cloned().unwrap_or_default())
    }

    fn close_application(
        &mut self,
        index: usize,
        end_ms: Millis,
        waits: &mut SharedWaits,
    ) -> ApplicationReport {
        let (id, app) = (application_id(index), &mut self.apps[index]);
        app.reasons.sample(end_ms, None);
        let (wait, message) = match app.refusal.take().map(|refusal| *refusal) {
            Some((wait, message)) => (wait.map(Arc::new), Some(message.into())),
            None => self.core.wait(id).map(|wait| waits.share(app.owner, wait)).unzip(),
        };
        let record = app.job.record.as_deref();
        let usage = app.finish_ms.is_none().then(|| self.core.queue_usage_percent(id));
        let report = ApplicationReport {
            id: app.job.id.clone(),
            queue: app.owner.map_or("", |owner| self.statistics.name(owner.queue)).to_owned(),
            user: app.job.user.to_string(),
            state: app.state,
            submit_ms: app.job.submit_ms,
            start_ms: app.start_ms,
            finish_ms: app.finish_ms,
            queue_usage_percent: usage.unwrap_or(0.0),
            reason: wait.as_deref().map(Wait::reason).or(app.reasons.longest()),
            message,
            recorded_wait_ms: record.and_then(|record| record.wait_ms),
            recorded_runtime_ms: record.and_then(|record| record.elapsed_ms),
            wait,
            held_ms: app.reasons.totals_ms().to_vec(),
        };
        if let Some(owner) = app.owner {
            self.statistics.close(owner, &report, end_ms);
        }
        report
    }
}
