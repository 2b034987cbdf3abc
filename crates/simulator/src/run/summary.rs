//! Turns a run that has ended into its report.

use std::collections::{BTreeMap, BTreeSet};

use niddy_records::{Millis, Resource};
use niddy_rm_core::Wait;
use niddy_workload::Node;

use super::Run;
use super::jobs::application_id;
use crate::{ApplicationReport, Ending, Report, State, Timeline};

impl Run<'_> {
    pub(crate) fn into_report(mut self, ending: Ending) -> Report {
        // What is stuck would go on waiting for as long as the caller asked to look.
        let end_ms = match (ending, self.options.until_ms) {
            (Ending::TimeLimit, _) | (Ending::Stuck, Some(_)) => self.last_ms(),
            _ => self.last_change_ms,
        };
        // A run can be known to be stuck before the sample that follows its last change.
        if let Some(due_ms) = self.next_sample_ms.filter(|&due_ms| due_ms <= end_ms) {
            self.now = due_ms;
            self.sample_reasons();
        }
        self.ledger.catch_up(end_ms);
        self.tell_of_followed(end_ms);
        self.observer.ended(&self.core);
        let applications: Vec<ApplicationReport> =
            (0..self.apps.len()).map(|index| self.close_application(index, end_ms)).collect();
        let guarantees: BTreeMap<String, Resource> =
            self.core.queues().into_iter().map(|queue| (queue.path, queue.guaranteed)).collect();
        let queues = self.ledger.queue_reports(end_ms, |path| guarantees.get(path).cloned());
        let users = self.ledger.user_reports(end_ms);
        let finished = applications.iter().filter(|app| app.state == State::Finished);
        let [containers_allocated, containers_preempted] = self.ledger.container_totals();
        Report {
            containers_allocated,
            containers_preempted,
            timeline: self.timeline(end_ms),
            makespan_ms: finished.filter_map(|app| app.finish_ms).max(),
            end_ms,
            ending,
            preemption_loop: self.loops.report(&self.ledger),
            assumptions: self.assumptions,
            queues,
            users,
            applications,
        }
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
            let sums = bounds.entry(queue.path).or_default();
            for (sum, more) in sums.iter_mut().zip([queue.guaranteed, queue.maximum]) {
                let basic =
                    Resource::new(sum.memory_mb() + more.memory_mb(), sum.vcores() + more.vcores());
                *sum = (self.types.0.iter())
                    .fold(basic, |all, name| all.with(name, sum.get(name) + more.get(name)));
            }
        }
        self.ledger.timeline(end_ms, |path| bounds.get(path).cloned().unwrap_or_default())
    }

    fn close_application(&mut self, index: usize, end_ms: Millis) -> ApplicationReport {
        self.dismiss_master(index, end_ms);
        let (id, app) = (application_id(index), &mut self.apps[index]);
        app.reasons.sample(end_ms, None);
        let (wait, message) = app.refusal.take().map_or_else(
            || {
                let wait = self.core.wait(id);
                let message = wait.as_ref().map(Wait::to_string);
                (wait, message)
            },
            |(wait, message)| (wait, Some(message)),
        );
        let record = app.job.record.as_deref();
        let live = app.finish_ms.is_none().then(|| self.core.application(id)).flatten();
        let report = ApplicationReport {
            id: app.job.id.clone(),
            queue: app.owner.map_or("", |owner| self.ledger.name(owner.queue)).to_owned(),
            user: app.job.user.to_string(),
            state: app.state,
            submit_ms: app.job.submit_ms,
            start_ms: app.start_ms,
            finish_ms: app.finish_ms,
            queue_usage_percent: live.map_or(0.0, |live| live.queue_usage_percent),
            reason: wait.as_ref().map(Wait::reason).or(app.reasons.longest()),
            message,
            recorded_wait_ms: record.and_then(|record| record.wait_ms),
            recorded_runtime_ms: record.and_then(|record| record.elapsed_ms),
            wait,
            held_ms: app.reasons.totals_ms().to_vec(),
        };
        if let Some(owner) = app.owner {
            self.ledger.close(owner, &report, end_ms);
        }
        report
    }
}
