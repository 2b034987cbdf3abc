//! Carrying on from another driver's core, to see what it would grant and preempt.

use niddy_rm_core::{Effect, Event as Input, ResourceManager};

use super::Simulation;
use crate::statistics::Statistics;
use crate::{Error, Observer, Options};

impl Simulation<'static> {
    /// Carries on from `core`, which may be a clone of a server's. Its nodes send heartbeats and stop
    /// what they are told to. Its masters keep their asks and send no others, and no task finishes,
    /// so the run is [`Stuck`](crate::Ending::Stuck) once all that can be granted is.
    ///
    /// Its applications are in [`core`](Self::core), and in no report.
    pub fn from_core(core: ResourceManager) -> Result<Self, Error> {
        let (nodes, options) = (core.nodes(), Options::default());
        let node_ids = nodes.iter().map(|node| node.id.clone()).collect();
        let statistics = Statistics::new(core.settings().resource_types(), &options);
        let mut run = Self::without_jobs(core, node_ids, statistics, options, ());
        run.is_brief = false;
        run.live_nodes = Some(run.node_ids.iter().cloned().zip(0..).collect());
        for (position, node) in run.node_ids.iter().enumerate() {
            for container in run.core.stopping(node) {
                run.heartbeats.kill(position, container);
            }
        }
        run.apply(&Input::Saved(u64::MAX))?;
        Ok(run)
    }

    /// The core, as it stands.
    pub fn into_core(self) -> ResourceManager {
        self.core
    }
}

impl<O: Observer> Simulation<'_, O> {
    /// Plays the nodes and the store, which is all that such a core needs.
    #[cold]
    pub(super) fn take_live_effect(&mut self, effect: &Effect) -> Result<(), Error> {
        match effect {
            Effect::StopContainer { node, container, .. } => {
                if let Some(&position) = self.live_nodes.as_ref().and_then(|all| all.get(node)) {
                    self.heartbeats.kill(position, *container);
                }
            }
            Effect::Save { .. } => self.core.apply(self.now, &Input::Saved(u64::MAX))?,
            _ => {}
        }
        Ok(())
    }
}
