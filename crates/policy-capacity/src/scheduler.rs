//! The scheduler's state, built and reloaded from a config. In Hadoop: `CapacityScheduler`.

use std::any::Any;
use std::collections::BTreeSet;

use niddy_cluster::{AppKey, Cluster, ConfigError, Policy, QueueKey, Table, UserKey};

use crate::CapacityConfig;
use crate::apps::{AppState, UserApps};
use crate::lazy::KillableContainers;
use crate::monitors::Monitors;
use crate::offer::{NodeOrder, OfferSkipping, Passes, Progress};
use crate::resolve::Unresolved;
use crate::tree::Tree;

/// The Capacity Scheduler.
#[derive(Clone, Debug)]
pub struct CapacityScheduler {
    pub(crate) tree: Tree,
    pub(crate) apps: Table<AppKey, AppState>,
    pub(crate) user_apps: Table<UserKey, UserApps>,
    /// How many wait for the limit on masters.
    pub(crate) pending_apps: usize,
    /// Those that a limit has let go since the core last asked.
    pub(crate) let_go: BTreeSet<AppKey>,
    pub(crate) unresolved: Option<Unresolved>,
    pub(crate) killable: KillableContainers,
    pub(crate) progress: Progress,
    pub(crate) skipping: OfferSkipping,
    pub(crate) passes: Passes,
    pub(crate) node_order: NodeOrder,
    pub(crate) monitors: Monitors,
}

fn first(mut problems: Vec<ConfigError>) -> ConfigError {
    problems.swap_remove(0)
}

impl CapacityScheduler {
    /// A scheduler with these queues and no applications.
    pub fn new(config: &CapacityConfig, cluster: &mut Cluster) -> Result<Self, ConfigError> {
        let mut scheduler = Self {
            tree: Tree::new(config, cluster).map_err(first)?,
            apps: Table::default(),
            user_apps: Table::default(),
            pending_apps: 0,
            let_go: BTreeSet::new(),
            unresolved: None,
            killable: KillableContainers::default(),
            progress: Progress::default(),
            skipping: OfferSkipping::default(),
            passes: Passes::new(config.pass_interval.is_some()),
            node_order: NodeOrder::default(),
            monitors: Monitors::default(),
        };
        cluster.nodes().iter().for_each(|&node| scheduler.passes.open(cluster, node));
        scheduler.resolve(cluster, QueueKey::ROOT);
        Ok(scheduler)
    }

    /// Takes a new config, or changes nothing.
    fn reload(
        &mut self,
        config: &CapacityConfig,
        cluster: &mut Cluster,
    ) -> Result<(), ConfigError> {
        let tree = self.tree.refreshed(config, cluster).map_err(first)?;
        let before = std::mem::replace(&mut self.tree, tree);
        self.forget_removed_leaves(cluster, |tree, leaf| {
            tree.get(leaf).is_none_or(|now| !now.is_leaf() || now.path != before[leaf].path)
        });
        for key in self.tree.subtree(QueueKey::ROOT) {
            let queue = &mut *self.tree[key];
            queue.leaf.users.reweigh(cluster, &queue.rules.user_weights);
            self.reorder_leaf(key);
        }
        self.resolve(cluster, QueueKey::ROOT);
        self.release_all(cluster);
        Ok(())
    }
}

impl Policy for CapacityScheduler {
    fn reconfigure(
        &mut self,
        config: &dyn Any,
        cluster: &mut Cluster,
    ) -> Option<Result<(), ConfigError>> {
        Some(self.reload(config.downcast_ref()?, cluster))
    }

    fn boxed_clone(&self) -> Box<dyn Policy> {
        Box::new(self.clone())
    }
}
