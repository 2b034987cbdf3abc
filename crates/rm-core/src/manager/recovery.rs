//! Starting again from saved records and the nodes' reports: Hadoop's `RMAppImpl.recover` and
//! `AbstractYarnScheduler.recoverContainersOnNode`.

use niddy_cluster::{Amounts, AppKey, ConfigError, Master, NodeKey, Rules};
use niddy_records::{
    ApplicationState, AttemptState, Container, ContainerId, ContainerStatus, ExecutionType,
    FinalStatus, Millis,
};

use super::applications::{Application, Shown};
use super::{Deferred, ResourceManager, millis};
use crate::{Config, SavedApplication};

impl ResourceManager {
    /// A core that carries on from `records`, the last that was saved for each application.
    ///
    /// `epoch` must be higher than in any earlier run, and goes into 24 bits of new containers' ids. Nodes
    /// then join with the containers that they run, and masters register and send their requests
    /// again. Nothing is granted until [`Settings::recovery_wait`](crate::Settings::recovery_wait)
    /// has passed. An application whose queue is gone goes on in `root.recovery`, though not under
    /// Capacity with Hadoop's rules. One that the new queues cannot take ends with the reason: as
    /// killed, or as failed if it never had a master.
    pub fn restore(
        config: impl Into<Config>,
        epoch: impl Into<i64>,
        now: Millis,
        records: impl IntoIterator<Item = SavedApplication>,
    ) -> Result<Self, ConfigError> {
        let epoch = epoch.into();
        if !(0..1 << (u64::BITS - ContainerId::EPOCH_SHIFT)).contains(&epoch) {
            return Err(ConfigError::new("epoch", epoch, "it must fit in 24 bits"));
        }
        let mut core = Self::in_epoch(&config.into(), epoch.unsigned_abs(), now)?;
        core.advance(now);
        let mut records = Vec::from_iter(records);
        records.sort_by_key(SavedApplication::id);
        records.dedup_by_key(|record| record.id());
        let wait = millis(core.cluster.settings().recovery_wait());
        if wait > 0 && records.iter().any(|record| record.outcome.is_none()) {
            core.cluster.pause_until(now.saturating_add(wait));
        }
        // Those that have ended come first, oldest first, which is the order to forget them in.
        records.sort_by_key(|record| record.outcome.map_or(Millis::MAX, |outcome| outcome.at));
        let starts = records.into_iter().filter_map(|record| core.restore_application(record));
        let starts = Vec::from_iter(starts);
        for &(key, ..) in &starts {
            if core.cluster[key].active {
                let asks = core.cluster.end_attempt(key);
                core.policy.attempt_ended(&core.cluster, key, &asks);
            }
        }
        // New attempts queue behind all those that were running.
        for (key, number, inherit) in starts {
            core.start_attempt(key, number, inherit);
        }
        Ok(core)
    }

    /// Returns the attempt to start, if the application has none, and whether it inherits.
    fn restore_application(&mut self, mut record: SavedApplication) -> Option<(AppKey, u32, bool)> {
        if let Some(outcome) = record.outcome {
            record.end_attempt_with_outcome(outcome.at);
        }
        // The last attempt that got as far as a master, or 0.
        let number = record.attempts.last().map_or(0, |last| {
            last.id.number().saturating_sub((last.state == AttemptState::Scheduled).into())
        });
        let (id, expires_at) = (record.id(), record.expires_at);
        let master = match record.submission.master.at_start() {
            Master::Awaited if record.master().is_some() => Master::Granted,
            other => other,
        };
        let inherit = record.submission.keep_containers;
        let admitted =
            record.outcome.is_none().then(|| self.admit(&record.submission, Some(&record)));
        let key = admitted.as_ref().and_then(|result| Some(result.as_ref().ok()?.0));
        self.applications
            .insert(id, Application { shown: Shown::of(&record), record: record.into(), key });
        match admitted {
            None => self.retire(id),
            Some(Err(why)) => {
                let why = format!("It could not carry on after a restart: {why}");
                let (state, status) = match number {
                    0 => (ApplicationState::Failed, FinalStatus::Failed),
                    _ => (ApplicationState::Killed, FinalStatus::Killed),
                };
                self.conclude(id, state, status, &why);
                self.announce_end(id);
            }
            Some(Ok((key, _))) => {
                self.lifetimes.extend(expires_at.map(|at| (at, id)));
                self.follow_queue(key);
                if master == Master::Awaited || number == 0 {
                    // Hadoop's `AttemptRecoveredTransition` shows its scheduler a failed last
                    // attempt again, and ends it once all are recovered. That activates a master
                    // before any node is back, which decides whose user counts as asking.
                    if number > 0 && self.cluster.rules() != Rules::Global {
                        self.enter_attempt(key, number, master, false, true);
                    }
                    return Some((key, number.saturating_add(1), inherit));
                }
                self.open_attempt(key, number, master, inherit, true);
            }
        }
        None
    }

    /// Saves the queue that a recovered application is in, if its old one is gone.
    fn follow_queue(&mut self, key: AppKey) {
        let app = &self.cluster[key];
        let (id, path) = (app.attempt.application(), self.policy.queue_path(app.queue).to_owned());
        if *std::mem::replace(&mut self.record_mut(id).queue, path.as_str().into()) != *path {
            self.save(id);
        }
    }

    /// Enters a container that a joining node runs, or has it stopped if nobody wants it.
    pub(super) fn recover(&mut self, node: NodeKey, container: &Container, size: Amounts) {
        let id = container.id;
        if let Some(known) = self.container_on(node, id) {
            return self.cluster.launched(known);
        }
        let unknown = self.cluster.find_container(id).is_none()
            && self.cluster[node].stopping.iter().all(|stopping| stopping.id != id)
            && container.execution_type == ExecutionType::Guaranteed;
        let Some((app, master)) = self.owner_of_recovered(id).filter(|_| unknown) else {
            return self.stop_unknown_container(node, id);
        };
        if container.master && !master {
            return self.stop_unknown_container(node, id);
        }
        let key = self.cluster.recover(app, node, container, size, master);
        self.policy.recovered(&self.cluster, key);
        if self.attempts[app].released_early.contains(&id) {
            self.release(app, id);
        }
    }

    /// Passes on the end of a container that a joining node ran.
    pub(super) fn recover_end(&mut self, node: NodeKey, status: &ContainerStatus) {
        if self.end_reported(node, status) || self.cluster.find_container(status.id).is_some() {
            return;
        }
        match self.owner_of_recovered(status.id) {
            Some((_, true)) => {
                self.deferred.push_back(Deferred::MasterEnded(status.id.attempt(), status.clone()));
            }
            Some((app, false)) => self.attempts[app].ended_containers.push(status.clone()),
            None => {}
        }
    }

    /// The application that a container from before the restart belongs to, if it still does, and
    /// whether it is that application's master. One from this run that the cluster lacks has been
    /// reported as ended, and must not come back.
    fn owner_of_recovered(&self, id: ContainerId) -> Option<(AppKey, bool)> {
        let Application { record, key, .. } = self.applications.get(&id.application())?;
        let key =
            key.filter(|&key| self.cluster[key].active && id.epoch() < self.cluster.epoch())?;
        let master = record.master().is_some_and(|master| master.id == id);
        let current = self.cluster[key].attempt == id.attempt();
        let inherited =
            record.submission.keep_containers && id.attempt() < self.cluster[key].attempt;
        (current || inherited).then_some((key, master))
    }
}
