//! Asks the core why jobs wait.

use super::Simulation;
use super::jobs::{application_id, index_of};
use crate::Observer;

impl<O: Observer> Simulation<'_, O> {
    pub(super) fn sample_reason(&mut self, index: usize) {
        self.apps[index].reasons.sample(self.now, self.core.reason(application_id(index)));
        if self.followed == Some(index) {
            self.observe_followed();
        }
    }

    /// Samples every open job. One that awaits its master then joins others like it, if it can.
    pub(super) fn sample_reasons(&mut self) {
        // The applications of another driver's core are in no report.
        if self.live_nodes.is_some() {
            return;
        }
        self.observe_followed();
        for application in self.core.take_regrouped() {
            self.sample_singly(index_of(application));
        }
        let (now, core) = (self.now, &self.core);
        self.wait_groups.sample(now, |index| core.reason(application_id(index)));
        self.sampled_singly.retain(|&index| {
            let (app, reason) = (&mut self.apps[index], core.reason(application_id(index)));
            app.reasons.sample(now, reason);
            let may_join = app.process.is_none() && !self.options.every_heartbeat;
            let group = may_join.then(|| core.wait_group(application_id(index))).flatten();
            group.map(|group| self.wait_groups.join(index, group, now, reason)).is_none()
        });
    }

    /// Takes a job out of its group, if it is in one, and brings its own samples up to date.
    pub(super) fn sample_singly(&mut self, index: usize) {
        if self.wait_groups.leave(index, &mut self.apps[index].reasons) {
            self.sampled_singly.insert(index);
        }
    }

    pub(super) fn sample_all_singly(&mut self) {
        self.wait_groups.jobs().into_iter().for_each(|index| self.sample_singly(index));
    }

    /// Tells the observer what holds the job that it follows.
    pub(super) fn observe_followed(&mut self) {
        if let Some(wait) = self.followed.and_then(|index| self.core.wait(application_id(index))) {
            self.observer.held(&wait, &self.core);
        }
    }
}
