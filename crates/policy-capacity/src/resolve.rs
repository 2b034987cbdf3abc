//! Working the queues out again after a change. In Hadoop: `CSQueue.updateClusterResource`.
//!
//! Hadoop does that for the whole tree whenever a node comes or goes. Each time overwrites the last
//! unless it activates a master, so while none is pending it is done once for a run of such changes.

use std::sync::OnceLock;

use niddy_cluster::{Cluster, PartitionKey, QueueKey, Rules};

use crate::scheduler::CapacityScheduler;
use crate::users::Sharing;

/// The nodes have changed since the tree was resolved.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unresolved {
    /// How the scheduler will then stand, if a question has come meanwhile.
    resolved: OnceLock<Box<CapacityScheduler>>,
}

impl CapacityScheduler {
    /// Works out the entitlements at and below `top` again, and all that follows from them.
    pub(crate) fn resolve(&mut self, cluster: &Cluster, top: QueueKey) {
        let (by, top) = (self.tree.by, self.tree.resolve(cluster, top));
        for key in self.tree.subtree(top) {
            self.tree[key].leaf.users.remeasure(cluster, by);
            self.activate_pending(cluster, key);
            let queue = &mut self.tree[key];
            if queue.leaf.active.len() > 0 {
                queue.refresh_user_limit(cluster, PartitionKey::DEFAULT, Sharing::Competing);
                queue.leaf.active.iter().for_each(|app| self.apps[app].consider(key));
            }
        }
        self.skipping.note_change(cluster);
        self.monitors.wake();
    }

    /// Resolves the tree, or leaves that until the nodes have settled. After a restart every master
    /// is pending while the nodes come back in no set order, and only the `hadoop` rules activate
    /// them node by node.
    pub(crate) fn note_nodes_changed(&mut self, cluster: &Cluster) {
        let is_recovering = cluster.paused_until().is_some() && cluster.rules() != Rules::Hadoop;
        if self.pending_apps > 0 && !is_recovering {
            self.unresolved = None;
            return self.resolve(cluster, QueueKey::ROOT);
        }
        self.unresolved = Some(Unresolved::default());
        self.skipping.note_change(cluster);
        self.monitors.wake();
    }

    pub(crate) fn resolve_if_due(&mut self, cluster: &Cluster) {
        if self.unresolved.take().is_some() {
            self.resolve(cluster, QueueKey::ROOT);
            // As when a node's label follows its joining, a second time can start more masters.
            if self.pending_apps > 0 {
                self.resolve(cluster, QueueKey::ROOT);
            }
        }
    }

    /// The scheduler as the next decision will find it.
    #[inline]
    pub(crate) fn resolved(&self, cluster: &Cluster) -> &Self {
        let Some(unresolved) = &self.unresolved else { return self };
        unresolved.resolved.get_or_init(|| {
            let mut copy = Box::new(self.clone());
            copy.resolve_if_due(cluster);
            copy
        })
    }
}
