//! Turns a run that has ended into its report.

use std::collections::BTreeMap;

use niddy_records::{Millis, Resource};

use super::Run;
use super::jobs::application_id;
use crate::{ApplicationReport, Ending, Report, State};

impl Run<'_> {
    pub(crate) fn into_report(mut self, ending: Ending) -> Report {
        // What is stuck would go on waiting for as long as the caller asked to look.
        let end_ms = match (ending, self.options.until_ms) {
            (Ending::TimeLimit, _) | (Ending::Stuck, Some(_)) => self.last_ms(),
            _ => self.last_change_ms,
        };
        let applications: Vec<ApplicationReport> =
            (0..self.apps.len()).map(|index| self.close_application(index, end_ms)).collect();
        let guarantees: BTreeMap<String, Resource> =
            self.core.queues().into_iter().map(|queue| (queue.path, queue.guaranteed)).collect();
        let queues = self.ledger.queue_reports(end_ms, |path| guarantees.get(path).cloned());
        let users = self.ledger.user_reports(end_ms);
        let finished = applications.iter().filter(|app| app.state == State::Finished);
        Report {
            containers_allocated: users.iter().map(|user| user.figures.containers_allocated).sum(),
            containers_preempted: users.iter().map(|user| user.figures.containers_preempted).sum(),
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

    fn close_application(&mut self, index: usize, end_ms: Millis) -> ApplicationReport {
        self.dismiss_master(index, end_ms);
        let (id, app) = (application_id(index), &mut self.apps[index]);
        app.reasons.sample(end_ms, None);
        let (reason, message) = match (app.refusal.take(), self.core.wait(id)) {
            (Some((reason, message)), _) => (reason, Some(message)),
            (None, Some(wait)) => (Some(wait.reason()), Some(wait.to_string())),
            (None, None) => (None, None),
        };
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
            reason: reason.or(app.reasons.longest()),
            message,
        };
        if let Some(owner) = app.owner {
            self.ledger.close(owner, &report, end_ms);
        }
        report
    }
}
