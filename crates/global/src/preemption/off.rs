//! What stands in for preemption in a build without it.

use niddy_cluster::{AppKey, AskKey, Cluster, ContainerKey, NodeKey, QueueKey};
use niddy_records::Millis;

use crate::GlobalScheduler;
use crate::checkpoint::SavedClaims;
use crate::usage::Usage;

#[derive(Clone, Debug, Default)]
pub(crate) struct Claims {
    nothing: Usage,
}

impl Claims {
    pub(crate) fn freed(&self) -> &Usage {
        &self.nothing
    }

    pub(crate) fn deadline(&self) -> Option<Millis> {
        None
    }

    pub(crate) fn claimant(&self, _: NodeKey) -> Option<(AppKey, AskKey)> {
        None
    }

    pub(crate) fn is_for(&self, _: AppKey) -> bool {
        false
    }

    pub(crate) fn begin_run(&mut self) {}

    pub(crate) fn note_outside_change(&mut self) {}

    pub(crate) fn note_dues_changed(&mut self) {}

    pub(crate) fn note_leaf_changed(&mut self, _: QueueKey) {}

    pub(crate) fn note_room_changed(&mut self) {}

    pub(crate) fn note_preempted(&mut self, _: AppKey) {}

    pub(crate) fn note_started(&mut self, _: AppKey) {}

    pub(crate) fn forget_container(&mut self, _: ContainerKey) {}

    pub(crate) fn forget_node(&mut self, _: NodeKey) {}
}

impl GlobalScheduler {
    pub(crate) fn balances(&self) -> bool {
        false
    }

    pub(crate) fn start_claimed(&mut self, _: &Cluster) -> bool {
        false
    }

    pub(crate) fn preempt(&mut self, _: &Cluster) -> bool {
        false
    }

    pub(crate) fn save_claims(&self, _: &Cluster) -> SavedClaims {
        SavedClaims::default()
    }

    pub(crate) fn restore_claims(&mut self, _: &Cluster, _: &SavedClaims) {}
}
