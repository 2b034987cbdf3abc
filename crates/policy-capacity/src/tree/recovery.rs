//! The queue for applications whose own is gone after a restart. Hadoop's
//! `CapacityScheduler.addApplicationOnRecovery` kills them, and has no such queue.

use niddy_cluster::{Cluster, QueueKey};
use niddy_records::QueueState;

use super::{Kind, Origin, Tree};

pub(crate) const RECOVERY_QUEUE: &str = "root.recovery";

impl Tree {
    /// Adds it with no capacity, so that every other queue keeps its own. It takes no submission,
    /// and is not preempted, though all that it uses is borrowed. The root is to be resolved.
    pub(crate) fn add_recovery_queue(&mut self, cluster: &Cluster) -> QueueKey {
        let key = self.add(Some(QueueKey::ROOT), "recovery", Kind::Leaf, Origin::Recovery);
        let queue = &mut self[key];
        queue.state = QueueState::Stopped;
        queue.options.preemption = Some(false);
        // It sets nothing else, so any problem is the root's, which has passed.
        self.configure(cluster, key, &mut Vec::new());
        key
    }
}
