//! An application's life: submission, moves, and its end. In Hadoop this is `RMAppImpl` and
//! `RMAppManager`.

use niddy_cluster::{AppKey, Applicant, Master, NewApp, PartitionKey};
use niddy_records::{ApplicationId, ApplicationState, AttemptState, FinalStatus, Millis, Priority};

use super::attempts::Attempt;
use super::journal::Step;
use super::{ResourceManager, millis};
use crate::saved::{Format, Outcome};
use crate::submission::MasterKind;
use crate::{Effect, Error, SavedApplication, Submission};

#[derive(Clone, Debug)]
pub(super) struct Application {
    /// Boxed, so that the table stays small.
    pub(super) record: Box<SavedApplication>,
    pub(super) shown: Shown,
    /// Its entry in the cluster, until it ends.
    pub(super) key: Option<AppKey>,
}

/// The part of a record that reports give, as it was last saved.
#[derive(Clone, Debug)]
pub(super) struct Shown {
    pub(super) state: ApplicationState,
    pub(super) queue: String,
    pub(super) priority: i32,
}

impl Shown {
    pub(super) fn of(record: &SavedApplication) -> Self {
        let state = record.outcome.map_or(ApplicationState::Accepted, |outcome| outcome.state);
        Self { state, queue: record.queue.to_string(), priority: record.priority }
    }
}

impl MasterKind {
    /// Where the master of a new attempt stands.
    pub(super) fn at_start(&self) -> Master {
        match self {
            Self::Unmanaged => Master::Unmanaged,
            Self::Managed(_) => Master::Awaited,
        }
    }
}

impl ResourceManager {
    pub(super) fn submit(&mut self, submission: &Submission) -> Result<(), Error> {
        let (id, now) = (submission.id, self.cluster.now());
        if self.applications.contains_key(&id) {
            return Err(Error::Duplicate(id));
        }
        let (key, lifetime) = self.admit(submission, None).inspect_err(|why| {
            tracing::debug!(app = %id, why = ?why.to_string(), "Application rejected");
        })?;
        let record = SavedApplication {
            format: Format,
            submission: submission.clone(),
            submitted_at: now,
            queue: self.policy.queue_path(self.cluster[key].queue).into(),
            priority: self.cluster[key].priority,
            expires_at: lifetime.map(|lifetime| now.saturating_add(lifetime)),
            attempts: Vec::new(),
            failures: Box::default(),
            diagnostics: Box::default(),
            outcome: None,
        };
        self.lifetimes.extend(record.expires_at.map(|at| (at, id)));
        let shown = Shown { state: ApplicationState::Saving, ..Shown::of(&record) };
        self.applications.insert(id, Application { record: record.into(), shown, key: Some(key) });
        self.save(id);
        self.once_saved(Step::Accept(id));
        Ok(())
    }

    /// Places an application and gives it to the policy. Returns it with its lifetime.
    pub(super) fn admit(
        &mut self,
        submission: &Submission,
        saved: Option<&SavedApplication>,
    ) -> Result<(AppKey, Option<u64>), Error> {
        self.check_constraints(submission)?;
        let Submission { id, name, user, tags, .. } = submission;
        let groups = self.cluster.settings().groups(user).unwrap_or(&submission.groups).to_vec();
        let applicant = Applicant {
            id: *id,
            name,
            user,
            groups: &groups,
            real_user: submission.real_user.as_deref(),
            queue: saved.map(|saved| &*saved.queue).or(submission.queue.as_deref()),
            tags,
            priority: saved
                .map(|saved| saved.priority)
                .or(submission.priority.map(Priority::value)),
            lifetime: submission.lifetime.map(millis),
            master: submission.master.at_start(),
            recovering: saved.is_some(),
            placed_before: submission.placed_before,
        };
        let placed = self.policy.place(&self.cluster, &applicant).map_err(Error::Refused)?;
        let master = self.master_ask(submission, &placed, saved.is_some())?;
        let label = submission.label.as_deref().map(|label| self.cluster.partition(label));
        let key = self.cluster.add_app(NewApp {
            id: *id,
            user,
            groups: &groups,
            priority: placed.priority,
            master: applicant.master,
            master_size: master.size(),
            master_partition: master.partition.or(label).unwrap_or(PartitionKey::DEFAULT),
            label,
        });
        let admitted =
            self.policy.admit(&self.cluster, key, &applicant, &placed).map_err(|why| {
                self.cluster.remove_app(key);
                Error::Refused(why)
            })?;
        self.cluster.set_queue(key, admitted.queue, admitted.priority);
        self.cluster.set_constraints(key, submission.constraints.clone());
        self.attempts.insert(key, Attempt::new(master));
        Ok((key, admitted.lifetime))
    }

    /// Starts a saved application's first attempt, unless it was killed meanwhile.
    pub(super) fn accept(&mut self, id: ApplicationId) {
        let Some(Application { record, key: Some(key), .. }) = self.applications.get(&id) else {
            return;
        };
        let (key, queue, priority) =
            (*key, record.queue.to_string(), Priority::new(record.priority));
        tracing::debug!(app = %id, queue, user = &*record.submission.user, "Application accepted");
        self.effects.push_back(Effect::Accepted { application: id, queue, priority });
        self.start_attempt(key, 1, false);
    }

    pub(super) fn move_to(&mut self, id: ApplicationId, queue: &str) -> Result<(), Error> {
        let key = self.live_key(id)?;
        let moved = self.policy.move_app(&self.cluster, key, queue).map_err(Error::Refused)?;
        self.cluster.set_queue(key, moved, self.cluster[key].priority);
        while let Some(victim) = self.policy.next_killable_over_maximum(&self.cluster, key) {
            self.kill_condemned(victim);
        }
        let queue = self.policy.queue_path(moved).to_owned();
        tracing::debug!(app = %id, queue, "Application moved");
        self.record_mut(id).queue = queue.as_str().into();
        self.save(id);
        self.once_saved(Step::Announce(Effect::Moved { application: id, queue }));
        Ok(())
    }

    pub(super) fn set_priority(
        &mut self,
        id: ApplicationId,
        wanted: Priority,
    ) -> Result<(), Error> {
        let key = self.live_key(id)?;
        let allowed = self.policy.set_priority(&self.cluster, key, wanted.value());
        let unsupported = Error::Unsupported("application priorities under the Fair Scheduler");
        let priority = allowed.ok_or(unsupported)?.map_err(Error::Refused)?;
        self.cluster.set_queue(key, self.cluster[key].queue, priority);
        self.record_mut(id).priority = priority;
        self.save(id);
        Ok(())
    }

    pub(super) fn set_expiry(&mut self, id: ApplicationId, wanted: Millis) -> Result<(), Error> {
        let longest = self.policy.longest_lifetime(self.cluster[self.live_key(id)?].queue);
        let record = self.record_mut(id);
        let at = longest.map_or(wanted, |it| wanted.min(record.submitted_at.saturating_add(it)));
        if let Some(before) = record.expires_at.replace(at) {
            self.lifetimes.remove(&(before, id));
        }
        self.lifetimes.insert((at, id));
        self.save(id);
        Ok(())
    }

    pub(super) fn kill(&mut self, id: ApplicationId, diagnostics: &str) -> Result<(), Error> {
        match self.live_key(id) {
            Ok(key) => {
                self.conclude(id, ApplicationState::Killed, FinalStatus::Killed, diagnostics);
                self.remove_application(key);
                Ok(())
            }
            Err(Error::Ended(_)) => Ok(()),
            Err(unknown) => Err(unknown),
        }
    }

    pub(super) fn expire(&mut self, id: ApplicationId) {
        let why = "Its lifetime ran out.";
        self.conclude(id, ApplicationState::Killed, FinalStatus::Killed, why);
        if let Some(key) = self.applications[&id].key {
            self.remove_application(key);
        }
    }

    /// Settles and saves how an application ends. It may hold containers for a while yet.
    pub(super) fn conclude(
        &mut self,
        id: ApplicationId,
        state: ApplicationState,
        status: FinalStatus,
        diagnostics: &str,
    ) {
        let at = self.cluster.now();
        let record = self.record_mut(id);
        record.outcome = Some(Outcome { state, status, at });
        record.diagnostics = diagnostics.into();
        if let Some(expires_at) = record.expires_at {
            self.lifetimes.remove(&(expires_at, id));
        }
        match state {
            ApplicationState::Finished => self.set_attempt_state(id, AttemptState::Finishing),
            _ => self.record_mut(id).end_attempt_with_outcome(at),
        }
        self.save(id);
    }

    /// Takes a concluded application out of the cluster, with all that it holds.
    pub(super) fn remove_application(&mut self, key: AppKey) {
        let id = self.cluster[key].attempt.application();
        self.end_attempt(key, false);
        self.policy.app_removed(&self.cluster, key);
        self.cluster.remove_app(key);
        self.attempts.remove(key);
        if let Some(application) = self.applications.get_mut(&id) {
            application.key = None;
            application.record.end_attempt_with_outcome(self.cluster.now());
        }
        self.announce_end(id);
    }

    pub(super) fn announce_end(&mut self, id: ApplicationId) {
        let record = &self.applications[&id].record;
        let (state, diagnostics) = (Shown::of(record).state, record.diagnostics.to_string());
        tracing::debug!(app = %id, ?state, diagnostics, "Application ended");
        let ended = Effect::ApplicationEnded { application: id, state, diagnostics };
        self.once_saved(Step::Announce(ended));
        self.once_saved(Step::Retire(id));
    }

    /// Files an ended application, and forgets the oldest beyond the limit.
    pub(super) fn retire(&mut self, id: ApplicationId) {
        self.ended.push_back(id);
        let excess =
            self.ended.len().saturating_sub(self.cluster.settings().max_ended_applications());
        for oldest in self.ended.drain(..excess) {
            self.applications.remove(&oldest);
            if self.journal.is_saving() {
                self.effects.push_back(Effect::Forget(oldest));
            }
        }
    }

    /// The key of an application whose outcome is still open.
    fn live_key(&self, id: ApplicationId) -> Result<AppKey, Error> {
        let application = self.applications.get(&id).ok_or(Error::UnknownApplication(id))?;
        application.key.filter(|_| application.record.outcome.is_none()).ok_or(Error::Ended(id))
    }

    pub(super) fn record_mut(&mut self, id: ApplicationId) -> &mut SavedApplication {
        &mut self.applications.get_mut(&id).expect("the caller has found it").record
    }
}
