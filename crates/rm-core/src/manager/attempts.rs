//! An attempt's life: asking for its master, its start and end, failure and retry. In Hadoop this
//! is `RMAppAttemptImpl`, with `RMAppImpl.AttemptFailedTransition` for the retry.
//!
//! Each attempt's state, times and diagnostics are in its application's record.

use niddy_cluster::{AppKey, Master, PartitionKey, PlaceKey};
use niddy_records::{
    ApplicationId, ApplicationState, AttemptId, AttemptReport, AttemptState, ContainerId,
    ContainerState, ContainerStatus, ExitStatus, FinalStatus,
};

use super::journal::Step;
use super::requests::MasterAsk;
use super::{ResourceManager, millis};
use crate::{Effect, Error, SavedApplication};

/// A service that restarts its master for years would otherwise grow without bound.
const MOST_ATTEMPTS_KEPT: usize = 100;

/// What a live application's attempts need that is not saved.
#[derive(Clone, Debug, Default)]
#[repr(C)] // What every heartbeat reads comes first.
pub(super) struct Attempt {
    /// Whether the attempt is running or finishing, here so that a heartbeat need not read the record.
    pub(super) registered: bool,
    /// Whether its master has said that it is done, here for the same reason.
    pub(super) finished: bool,
    /// Ends that the master has not been told of.
    pub(super) ended_containers: Vec<ContainerStatus>,
    /// Containers that were marked. Some may have ended, or been spared or marked again, since.
    pub(super) marked: Vec<ContainerId>,
    master: MasterAsk,
    /// Containers from before a restart that were released before their node reported them.
    pub(super) released_early: Vec<ContainerId>,
    /// Nodes on which earlier masters failed.
    suspect_nodes: Vec<PlaceKey>,
}

impl Attempt {
    pub(super) fn new(master: MasterAsk) -> Self {
        Self { master, ..Self::default() }
    }

    /// The hosts and racks that later attempts will need.
    pub(super) fn places(&self) -> impl Iterator<Item = PlaceKey> {
        let asked = self.master.requests.iter().filter_map(|request| request.place);
        asked.chain(self.suspect_nodes.iter().copied())
    }
}

/// Whether a master's end counts towards the limit on attempts, rather than being the cluster's
/// doing (`RMAppAttemptImpl.shouldCountTowardsMaxAttemptRetry`).
fn counts_as_failure(exit: ExitStatus) -> bool {
    use ExitStatus as E;
    ![E::ABORTED, E::DISKS_FAILED, E::PREEMPTED, E::KILLED_BY_RESOURCE_MANAGER].contains(&exit)
}

/// Whether a master's end might be its node's fault. YARN's own codes each name another cause
/// (`Apps.shouldCountTowardsNodeBlacklisting`).
fn casts_doubt_on_node(exit: ExitStatus) -> bool {
    !matches!(exit.code(), 0 | -107..=-100)
}

impl ResourceManager {
    /// Begins an attempt and asks for its master. `inherit` is for one that keeps containers.
    pub(super) fn start_attempt(&mut self, key: AppKey, number: u32, inherit: bool) {
        let id = self.cluster[key].attempt.application();
        let now = self.cluster.now();
        let SavedApplication { attempts, submission, .. } = self.record_mut(id);
        let master = submission.master.at_start();
        // One that had no master before a restart starts over under its number.
        attempts.retain(|attempt| attempt.id.number() != number);
        attempts.drain(..attempts.len().saturating_sub(MOST_ATTEMPTS_KEPT - 1));
        attempts.reserve_exact(1);
        attempts.push(AttemptReport::new(id.attempt(number), now).into());
        self.open_attempt(key, number, master, inherit, false);
        self.effects.push_back(Effect::AttemptStarted(id.attempt(number)));
        match master {
            Master::Awaited => self.ask_for_master(key),
            _ => self.save(id),
        }
    }

    pub(super) fn open_attempt(
        &mut self,
        key: AppKey,
        number: u32,
        master: Master,
        inherit: bool,
        recovering: bool,
    ) {
        let state = match master {
            Master::Awaited => AttemptState::Scheduled,
            // After a restart, a master that was running must register again.
            _ => AttemptState::Launched,
        };
        self.set_attempt_state(self.cluster[key].attempt.application(), state);
        self.enter_attempt(key, number, master, inherit, recovering);
    }

    /// Tells the cluster and the policy of an attempt, and leaves its record as it is.
    pub(super) fn enter_attempt(
        &mut self,
        key: AppKey,
        number: u32,
        master: Master,
        inherit: bool,
        recovering: bool,
    ) {
        let attempt = &mut self.attempts[key];
        attempt.marked.clear();
        attempt.registered = false;
        if !inherit {
            attempt.ended_containers.clear();
        }
        if !attempt.master.requests.is_empty() {
            // A queue that was created for this application has only now a default label.
            let default = self.policy.ask_rules(self.cluster[key].queue).default_partition;
            let partition = default.unwrap_or(PartitionKey::DEFAULT);
            self.cluster
                .set_master_partition(key, *attempt.master.partition.get_or_insert(partition));
        }
        self.cluster.start_attempt(key, number, master, inherit);
        self.policy.attempt_started(&self.cluster, key, recovering);
    }

    pub(super) fn set_attempt_state(&mut self, id: ApplicationId, state: AttemptState) {
        if let Some(attempt) = self.record_mut(id).current_attempt() {
            attempt.state = state;
        }
    }

    fn ask_for_master(&mut self, key: AppKey) {
        let (attempt, partition) = (&self.attempts[key], self.cluster[key].master_partition);
        let nodes = match self.cluster.settings().labels_enabled() {
            true => self.cluster[partition].nodes,
            false => self.cluster.nodes().len(),
        };
        let threshold = self.cluster.settings().master_blacklist_threshold().unwrap_or(0.0);
        if (attempt.suspect_nodes.len() as f64) < f64::from(threshold) * nodes as f64 {
            self.cluster.update_blacklist(key, &attempt.suspect_nodes, &[]);
        }
        self.requests.clone_from(&attempt.master.requests);
        self.requests.iter_mut().for_each(|request| request.partition = partition);
        let totals = self.enter_requests(key);
        self.policy.headroom(&self.cluster, key);
        self.policy.asks_sent(&self.cluster, key, totals);
    }

    pub(super) fn master_granted(&mut self, container: ContainerId) {
        let Some(key) = self.cluster.find_container(container) else { return };
        let record = self.cluster.record(&self.cluster[key]);
        let app = self.cluster[key].app;
        self.policy.headroom(&self.cluster, app);
        if self.policy.warns_once() {
            // Hadoop gives the one warning with the master's own container, where nobody reads it.
            self.attempts[app].marked.clear();
        }
        if let Some(attempt) = self.record_mut(container.application()).current_attempt() {
            (attempt.state, attempt.master) = (AttemptState::Allocated, Some(record));
        }
        self.save(container.application());
        self.once_saved(Step::Launch(container));
    }

    pub(super) fn launch_master(&mut self, container: ContainerId) {
        if let Some(key) = self.cluster.find_container(container) {
            self.effects.push_back(Effect::LaunchMaster(self.cluster.record(&self.cluster[key])));
        }
    }

    pub(super) fn master_launched(&mut self, id: AttemptId) -> Result<(), Error> {
        self.attempt_key(id)?;
        // A quick master registers before its node has answered.
        let attempt = self.record_mut(id.application()).current_attempt();
        if let Some(attempt) = attempt.filter(|attempt| attempt.state == AttemptState::Allocated) {
            attempt.state = AttemptState::Launched;
        }
        Ok(())
    }

    pub(super) fn master_registered(&mut self, attempt: AttemptId) -> Result<(), Error> {
        let key = self.attempt_key(attempt)?;
        if self.cluster[key].master == Master::Awaited {
            return Err(Error::UnknownAttempt(attempt));
        }
        if std::mem::replace(&mut self.attempts[key].registered, true) {
            return Err(Error::AlreadyRegistered(attempt));
        }
        self.set_attempt_state(attempt.application(), AttemptState::Running);
        Ok(())
    }

    pub(super) fn master_finished(
        &mut self,
        attempt: AttemptId,
        status: FinalStatus,
        diagnostics: &str,
    ) -> Result<(), Error> {
        let id = attempt.application();
        let outcome = self.applications.get(&id).and_then(|known| known.record.outcome);
        // A master repeats this call until it is answered, perhaps across a restart.
        if outcome.is_some_and(|outcome| outcome.state == ApplicationState::Finished) {
            return Ok(());
        }
        let key = self.registered_key(attempt)?;
        self.attempts[key].finished = true;
        self.conclude(id, ApplicationState::Finished, status, diagnostics);
        if self.cluster[key].master != Master::Granted {
            self.remove_application(key);
        }
        Ok(())
    }

    pub(super) fn master_lost(&mut self, attempt: AttemptId, why: &str) -> Result<(), Error> {
        self.attempt_over(self.attempt_key(attempt)?, true, why);
        Ok(())
    }

    pub(super) fn master_ended(&mut self, attempt: AttemptId, status: &ContainerStatus) {
        let Ok(key) = self.attempt_key(attempt) else { return };
        let record = &self.applications[&attempt.application()].record;
        if record.outcome.is_some() {
            return self.remove_application(key);
        }
        let node = record.master().and_then(|master| self.cluster.find_node(&master.node));
        if let Some(node) = node.filter(|_| casts_doubt_on_node(status.exit)) {
            let (suspects, name) = (&mut self.attempts[key].suspect_nodes, self.cluster[node].name);
            suspects.extend(Some(name).filter(|name| !suspects.contains(name)));
        }
        let ContainerStatus { id, exit, diagnostics, .. } = status;
        let why = format!("Its master, {id}, ended with status {exit}. {diagnostics}");
        self.attempt_over(key, counts_as_failure(*exit), why.trim_end());
    }

    /// Ends an attempt whose master is gone, and retries unless the application is done or spent.
    fn attempt_over(&mut self, key: AppKey, failure: bool, why: &str) {
        let (attempt, now) = (self.cluster[key].attempt, self.cluster.now());
        let (id, settings) = (attempt.application(), self.cluster.settings());
        let (usual, most) = (settings.max_attempts(), settings.global_max_attempts());
        let managed = matches!(self.cluster[key].master, Master::Awaited | Master::Granted);
        let record = self.record_mut(id);
        if record.outcome.is_some() {
            return self.remove_application(key);
        }
        let submission = &record.submission;
        let allowed =
            submission.max_attempts.map_or(usual, |own| own.get().min(most.unwrap_or(usual)));
        let since =
            submission.failure_window.map_or(0, |window| now.saturating_sub(millis(window)));
        let failures = record.failures.iter().copied().chain(failure.then_some(now));
        record.failures = failures.filter(|&at| at >= since).collect();
        // An application that allows one attempt may not be safe to run twice, whoever is at fault.
        if !managed || allowed == 1 || record.failures.len() >= allowed as usize {
            self.conclude(id, ApplicationState::Failed, FinalStatus::Failed, why);
            return self.remove_application(key);
        }
        tracing::debug!(%attempt, why, "Attempt failed, and will be retried");
        record.diagnostics = why.into();
        record.end_attempt(AttemptState::Failed, now);
        let keep = record.submission.keep_containers;
        self.save(id);
        self.end_attempt(key, keep);
        self.start_attempt(key, attempt.number().saturating_add(1), keep);
    }

    /// Ends the attempt's containers, save running tasks if it may `keep` them, and its asks.
    pub(super) fn end_attempt(&mut self, key: AppKey, keep: bool) {
        let app = &self.cluster[key];
        if !app.active {
            return;
        }
        let attempt = app.attempt;
        let held = [&app.containers, &app.reservations].map(|held| self.cluster.by_id(held));
        for container in held.into_iter().flatten() {
            let entry = &self.cluster[container];
            if !(keep && entry.state == ContainerState::Running && !entry.master) {
                self.abort(container, "Its application's attempt ended.");
            }
        }
        let asks = self.cluster.end_attempt(key);
        self.policy.attempt_ended(&self.cluster, key, &asks);
        self.effects.push_back(Effect::AttemptEnded(attempt));
    }

    #[inline(always)]
    pub(super) fn attempt_key(&self, attempt: AttemptId) -> Result<AppKey, Error> {
        let key = self.cluster.app_key(attempt.application());
        let current =
            |&key: &AppKey| self.cluster[key].attempt == attempt && self.cluster[key].active;
        key.filter(current).ok_or(Error::UnknownAttempt(attempt))
    }

    #[inline]
    pub(super) fn registered_key(&self, attempt: AttemptId) -> Result<AppKey, Error> {
        let key = self.attempt_key(attempt)?;
        if self.attempts[key].registered { Ok(key) } else { Err(Error::NotRegistered(attempt)) }
    }
}
