//! Entering what the core has decided.

use std::sync::Arc;

use niddy_records::{ApplicationId, ApplicationState, AttemptId, Container, Millis};
use niddy_rm_core::{Effect, Explanation, SavedApplication};

use crate::application::{Application, Master};
use crate::saving::Waiter;
use crate::{Counts, Output, Preemption, Service};

const MOST_PREEMPTIONS_KEPT: usize = 1000;

/// A container, and whose it is.
pub struct Holding {
    /// The container.
    pub container: Container,
    /// Its application's owner.
    pub user: String,
    /// Its application's queue.
    pub queue: String,
}

impl Holding {
    fn of(Application { user, queue, .. }: &Application, container: &Container) -> Box<Self> {
        Box::new(Self { container: container.clone(), user: user.clone(), queue: queue.clone() })
    }
}

impl Service {
    pub(crate) fn take_effects(&mut self) {
        loop {
            let Some(effect) = self.core.effects().next() else { return };
            self.enter(effect);
        }
    }

    fn enter(&mut self, effect: Effect) {
        match effect {
            Effect::Save { revision, record, .. } => {
                self.save(*record);
                self.saving.wait(Waiter::Core(revision));
            }
            Effect::Forget(id) => {
                let attempts = self.applications.remove(&id).into_iter().flat_map(|it| it.attempts);
                attempts.for_each(|it| self.saving.delete(self.saving.attempt_key(it.id())));
                self.saving.delete(self.saving.application_key(id));
            }
            Effect::Accepted { application: id, queue, .. } => {
                tracing::info!(app = %id, queue, "Application accepted");
                self.count(id, |counts| counts.submitted += 1);
            }
            Effect::Moved { application: id, queue, .. } => {
                tracing::info!(app = %id, queue, "Application moved");
            }
            Effect::AttemptStarted(attempt) => self.attempt_started(attempt),
            Effect::AttemptEnded(attempt) => self.attempt_ended(attempt),
            Effect::ApplicationEnded { application: id, state, diagnostics, .. } => {
                tracing::info!(app = %id, ?state, why = diagnostics, "Application ended");
                self.ended(id, state);
                self.summarize(id);
            }
            Effect::Granted { container, .. } => self.granted(&container),
            Effect::LaunchMaster(container) => self.launch(container),
            Effect::Preempted { container, explanation, .. } => {
                self.preempted(container, *explanation)
            }
            Effect::ContainerEnded { container, .. } => drop(self.container_ended(&container)),
            Effect::StopContainer { node, container, .. } => {
                if let Some(node) = self.nodes.get_mut(&node) {
                    node.orders.stop.push(container.into());
                }
            }
            Effect::MasterReply(reply) => self.reply = Some(reply),
            _ => {}
        }
    }

    /// Has those parts of a record written that differ from the last.
    fn save(&mut self, record: SavedApplication) {
        let Some(application) = self.applications.get_mut(&record.id()) else { return };
        let before = std::mem::take(&mut application.attempts);
        if application.set_saved(record) {
            self.saving.applications.insert(application.id);
        }
        if application.submission.is_none() && application.ended_at.is_none() {
            application.details_mut().awaits_summary = true;
        }
        let changed = application.attempts.iter().filter(|attempt| !before.contains(attempt));
        self.saving.attempts.extend(changed.map(|attempt| attempt.id()));
        let oldest_kept = application.attempts.first().map(|attempt| attempt.id());
        for dropped in before.iter().map(|it| it.id()).filter(|&id| Some(id) < oldest_kept) {
            self.saving.delete(self.saving.attempt_key(dropped));
            application.details_mut().masters.retain(|(id, _)| *id != dropped);
        }
    }

    fn count(&mut self, id: ApplicationId, change: impl FnOnce(&mut Counts)) {
        let Some(application) = self.applications.get(&id) else { return };
        match self.counts.get_mut(&application.queue) {
            Some(counts) => change(counts),
            None => change(self.counts.entry(application.queue.clone()).or_default()),
        }
    }

    fn attempt_started(&mut self, attempt: AttemptId) {
        let Some(application) = self.applications.get_mut(&attempt.application()) else { return };
        // Nobody launches an unmanaged master, so its time to register starts now.
        let launched_at = application.details.unmanaged.then_some(self.now);
        application.master = Some(Master::new(attempt, launched_at));
        let details = application.details_mut();
        (details.progress, details.launched_at) = (0.0, details.launched_at.or(launched_at));
        details.attempt_has_run = false;
    }

    fn attempt_ended(&mut self, attempt: AttemptId) {
        let id = attempt.application();
        if let [.., failed, _retry] = &self.core.attempts(id)[..]
            && failed.id == attempt
        {
            tracing::info!(%attempt, why = failed.diagnostics, "Attempt failed, and will be retried");
        }
        let Some(application) = self.applications.get_mut(&id) else { return };
        let is_killed = application
            .record
            .as_ref()
            .is_some_and(|it| it.report().state == ApplicationState::Killed);
        // The ends that go through `RMAppAttemptImpl.FinalTransition` count as all of the way.
        let is_complete = |master: Master| match is_killed {
            true => master.heard_at.is_some(),
            false => master.last_reply.is_some() && !master.is_failed_by_user,
        };
        if application.master.take().is_some_and(is_complete) {
            application.details_mut().progress = 1.0;
        }
        // The next master may inherit the ends that this one has not heard of.
        let sent = std::mem::take(&mut application.sent_ends);
        self.let_nodes_forget(sent);
    }

    fn ended(&mut self, id: ApplicationId, state: ApplicationState) {
        self.count(id, |counts| match state {
            ApplicationState::Finished => counts.finished += 1,
            ApplicationState::Killed => counts.killed += 1,
            _ => counts.failed += 1,
        });
        let Some(application) = self.applications.get_mut(&id) else { return };
        (application.ended_at, application.wait) = (Some(self.now), None);
        application.containers = Default::default();
        for node in application.nodes.keys() {
            if let Some(node) = self.nodes.get_mut(node) {
                node.orders.ended_applications.push(id.into());
            }
        }
        application.review_logs(false);
        let unsent = std::mem::take(&mut application.unsent_ends);
        self.let_nodes_forget(unsent);
        self.saving.applications.insert(id);
    }

    fn granted(&mut self, container: &Container) {
        let id = container.id.application();
        self.count(id, |counts| counts.containers_granted += 1);
        let Some(application) = self.applications.get_mut(&id) else { return };
        application.hold(self.now, container);
        application.details_mut().containers_granted += 1;
        self.outputs.push_back(Output::Granted(Holding::of(application, container)));
        if container.master {
            let pages = self.nodes.get(&container.node).map(|it| it.details.http_address.clone());
            application.addresses_mut(container.id.attempt()).node_http_address = pages;
        }
    }

    /// Gives since when the application had the container.
    fn container_ended(&mut self, container: &Container) -> Option<Millis> {
        self.unstarted.remove(&container.id);
        let application = self.applications.get_mut(&container.id.application())?;
        let since = application.containers.remove(&container.id)?;
        let details = application.details_mut();
        details.usage.give_back(self.now, &container.resource);
        let labelled = usize::from(container.label.is_some());
        details.labelled_containers = details.labelled_containers.saturating_sub(labelled);
        self.outputs.push_back(Output::Released(Holding::of(application, container)));
        Some(since)
    }

    fn preempted(&mut self, container: Container, explanation: Explanation) {
        let (id, size, now) = (container.id.application(), &container.resource, self.now);
        tracing::info!(container = %container.id, why = explanation.to_string(), "Preempted");
        let since = self.container_ended(&container).unwrap_or(now);
        self.count(id, |counts| counts.containers_preempted += 1);
        if let Some(application) = self.applications.get_mut(&id) {
            let details = application.details_mut();
            details.preempted_usage.take(since, size);
            details.preempted_usage.give_back(now, size);
            details.preempted += size;
            match container.master {
                true => details.preempted_masters += 1,
                false => details.preempted_tasks += 1,
            }
        }
        if self.preemptions.len() == MOST_PREEMPTIONS_KEPT {
            self.preemptions.pop_front();
        }
        self.preemptions.push_back(Arc::new(Preemption { at: now, container, explanation }));
    }
}
