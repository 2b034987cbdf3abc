//! Runs the preemption engine over the policy's queues, and carries out what it decides.

mod claims;
mod proportional;
mod starvation;

use niddy_cluster::{ConfigError, ContainerKey, Rules};
use niddy_preemption::internal::{Engine, Step};
use niddy_records::{ContainerId, Millis};
use rustc_hash::FxHashMap;

use super::ResourceManager;
use crate::{Config, Explanation};

#[derive(Clone, Debug, Default)]
pub(super) struct Preemption {
    /// `None` while preemption is off.
    engine: Option<Engine<ContainerId>>,
    rounds: proportional::Rounds,
    /// Why each container was condemned by lazy preemption. Some may have ended since.
    condemned: FxHashMap<ContainerId, Explanation>,
}

impl ResourceManager {
    /// Marks stay through a change of settings, and are lifted if preemption is turned off.
    pub(super) fn configure_preemption(&mut self, config: &Config) -> Result<(), ConfigError> {
        // The global cycle preempts by itself.
        let settings = config.preemption().filter(|_| config.rules() != Rules::Global);
        match (settings.cloned(), &mut self.preemption.engine) {
            (Some(settings), Some(engine)) => engine.reconfigure(settings)?,
            (Some(settings), engine) => *engine = Some(Engine::new(settings)?),
            (None, _) => self.turn_preemption_off(),
        }
        if let Some(policy) = self.policy.as_starvation_mut() {
            policy.watch_starvation(self.preemption.engine.as_ref().map(Engine::starvation_check));
        }
        Ok(())
    }

    /// Withdraws every warning, and spares what lazy preemption has condemned.
    pub(super) fn turn_preemption_off(&mut self) {
        let Preemption { engine, condemned, .. } = std::mem::take(&mut self.preemption);
        let ids = engine.iter().flat_map(Engine::marked).chain(condemned.keys());
        let keys = Vec::from_iter(ids.filter_map(|&id| self.cluster.find_container(id)));
        for key in self.cluster.by_id(&keys) {
            self.cluster.set_marked(key, false);
            if self.cluster[key].killable {
                self.set_killable(key, false);
            }
        }
        if let Some(policy) = self.policy.as_starvation_mut() {
            policy.release_preempted_space();
        }
    }

    fn set_killable(&mut self, key: ContainerKey, killable: bool) {
        self.cluster.set_killable(key, killable);
        if let Some(policy) = self.policy.as_proportional_mut() {
            policy.marked_killable(&self.cluster, key);
        }
    }

    /// The part of a tick that comes before the policy's periodic work.
    #[inline]
    pub(super) fn preempt_before_policy(&mut self) {
        if self.preemption.engine.is_some() {
            self.kill_for_the_starved();
            self.run_round();
        }
    }

    /// The part of a tick that comes after it.
    #[inline]
    pub(super) fn preempt_after_policy(&mut self) {
        if self.preemption.engine.is_some() {
            self.mark_for_the_starved();
        }
    }

    /// When preemption could next change anything, beside what the policy's ticks set off.
    #[inline]
    pub(super) fn next_preemption(&self) -> Option<Millis> {
        let engine = self.preemption.engine.as_ref()?;
        self.next_round().or_else(|| engine.next_kill(&self.cluster))
    }

    /// Whether preemption will free nothing until some other event comes.
    pub(super) fn is_preemption_stalled(&self) -> bool {
        if self.next_round().is_some() {
            return self.are_rounds_futile();
        }
        self.preemption
            .engine
            .as_ref()
            .is_none_or(|engine| engine.next_kill(&self.cluster).is_none())
    }

    /// Kills a container that lazy preemption has condemned, because its space is now needed.
    pub(super) fn kill_condemned(&mut self, key: ContainerKey) {
        let explanation = self.preemption.condemned.remove(&self.cluster[key].id);
        self.kill_container(key, explanation.expect("a killable container was condemned"));
    }

    fn carry_out(&mut self, steps: Vec<Step>) {
        for step in steps {
            match step {
                Step::Mark(key, explanation) => self.mark_container(key, explanation),
                Step::Spare(key) => self.cluster.set_marked(key, false),
                Step::Condemn(key, explanation) if self.cluster.rules() == Rules::Hadoop => {
                    self.preemption.condemned.insert(self.cluster[key].id, explanation);
                    self.set_killable(key, true);
                }
                Step::Grant(claim) => self.grant_claim(&claim),
                // The grant that a condemned container's space is needed for follows at once.
                Step::Kill(key, explanation) | Step::Condemn(key, explanation) => {
                    tracing::debug!(container = %self.cluster[key].id, %explanation, "Preempted");
                    self.kill_container(key, explanation);
                }
            }
        }
        // The attempt that replaces a preempted master asks before the policy's periodic work.
        self.settle();
    }
}
