//! Recounts the core's totals, for tests.

use niddy_records::AttemptState;

use super::ResourceManager;
use super::applications::Application;

impl ResourceManager {
    /// Recounts every total: use adds up from containers to nodes, applications and the queue tree,
    /// nothing is negative and every number is finite. It is slow, and meant for tests.
    ///
    /// # Errors
    ///
    /// What does not balance, which is a bug in niddy.
    pub fn check_invariants(&self) -> Result<(), String> {
        self.cluster.audit()?;
        self.policy.audit(&self.cluster)?;
        let live = self.applications.values().filter(|known| known.key.is_some()).count();
        if [self.cluster.apps().count(), self.attempts.iter().count()] != [live; 2] {
            return Err(format!(
                "{live} applications are live, and the cluster has another number"
            ));
        }
        for (key, app) in self.cluster.apps() {
            let usage = self.policy.app_usage(&self.cluster, key);
            let percents = [usage.queue_percent, usage.cluster_percent];
            if !percents.iter().all(|percent| percent.is_finite() && *percent >= 0.0) {
                return Err(format!("{} uses {percents:?} percent", app.attempt));
            }
        }
        self.applications.values().try_for_each(|application| self.check_attempts(application))
    }

    /// Only the attempt that the cluster runs is open, and its state says whether it has registered.
    fn check_attempts(&self, Application { record, key, .. }: &Application) -> Result<(), String> {
        let is_registered =
            |state| matches!(state, AttemptState::Running | AttemptState::Finishing);
        let open = record.attempts.iter().filter(|attempt| !attempt.state.has_ended());
        let open = Vec::from_iter(open.map(|attempt| (attempt.id, is_registered(attempt.state))));
        let running = key.filter(|&key| self.cluster[key].active);
        let running = running.map(|key| (self.cluster[key].attempt, self.attempts[key].registered));
        match open == running.as_slice() {
            true => Ok(()),
            false => Err(format!("the record has the attempts {open:?} open, not {running:?}")),
        }
    }
}
