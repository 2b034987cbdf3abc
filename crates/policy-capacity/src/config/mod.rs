//! The builders. They only collect settings: the tree checks them as it is built. In Hadoop:
//! `CapacitySchedulerConfiguration`.

mod capacity;
mod creation;
mod mapping;
mod queue;
mod shared;
mod written;

use std::collections::BTreeMap;
use std::time::Duration;

pub use capacity::{Capacity, Share};
pub use creation::{FlexibleCreation, ManagedCreation};
pub(crate) use mapping::Action;
pub use mapping::{Fallback, MappingRule, Match};
use niddy_cluster::{
    Cluster, ConfigError, Defaulted, ResourceCalculator, Settings, config_struct, setters,
};
pub use queue::{AppOrder, CapacityQueue, QueueOrder};
pub(crate) use queue::{LabelOptions, Options, Order, PriorityAcl};
pub(crate) use shared::Shared;

use crate::tree::Tree;

config_struct! {
    /// A tree of queues, and how the Capacity Scheduler serves it.
    ///
    /// The defaults are Hadoop's, except that
    /// [`with_asynchronous_interval`](Self::with_asynchronous_interval) is off.
    ///
    /// In serde, here and in [`CapacityQueue`], each key is a setter's name without `with_`, in the
    /// plural if the setter adds one of many. An unknown key is refused, and only what was set is
    /// written.
    ///
    /// ```toml
    /// mapping_rules = [{ group = "analysts", place = "root.adhoc" }]
    ///
    /// [[queues]]
    /// name = "adhoc"
    /// capacity = "100%"
    /// max_lifetime = "12h"
    /// ```
    #[doc(alias("CapacityScheduler", "FiCaSchedulerApp", "RegularContainerAllocator"))]
    pub struct CapacityConfig {
        root: CapacityQueue = CapacityQueue::new("root"),
        undeclared: BTreeMap<String, Shared<Options>> = BTreeMap::new(),
        rules: Vec<MappingRule> = Vec::new(),
        user_max_running: BTreeMap<String, u32> = BTreeMap::new(),
        /// By queue path and workflow.
        workflow_priorities: BTreeMap<(String, String), i32> = BTreeMap::new(),
        workflow_tag_prefix: String = "workflowid:".to_owned(),
        max_apps: Defaulted<u32> = Defaulted::new(10_000),
        user_factor: Defaulted<f32> = Defaulted::new(1.0),
    }

    /// Which resource types count. The default is memory alone; further types need `Dominant`.
    with_calculator(calculator: ResourceCalculator) = ResourceCalculator::Memory;
    /// Whether siblings, and the types of one queue, may mix amounts, percentages and weights. This
    /// is Hadoop's non-legacy queue mode, and is off by default.
    with_mixed_capacities(mixed: bool) = false;
    /// How many a leaf holds, in place of its share of [`with_max_apps`](Self::with_max_apps).
    with_max_apps_per_queue(max_apps_per_queue: Option<u32>) = None;
    /// The default of [`CapacityQueue::with_max_running_apps`], for every queue.
    with_default_max_running_apps(max_running: Option<u32>) = None;
    /// How many applications one user runs at once, over all queues.
    with_default_user_max_running_apps(max_running_per_user: Option<u32>) = None;
    /// The default of [`CapacityQueue::with_max_master_share`].
    with_max_master_share(master_share: f32) = 0.1;
    /// The default of [`CapacityQueue::with_user_minimum_percent`].
    with_user_minimum_percent(user_percent: f32) = 100.0;
    /// Whether mapping rules apply to submissions that name a queue too. The default is off.
    with_mapping_override(mapping_override: bool) = false;
    /// How many offers a request passes up before it takes a named rack in place of a named node.
    /// The default is 40.
    with_node_delay(node_delay: i32) = 40;
    /// How many more it passes up before it takes any node. The default, `None`, works that out
    /// from how many containers and places it asks for.
    with_rack_delay(rack_delay: Option<u32>) = None;
    /// Whether a grant on a named rack starts the delay again, as one on a named node does. The
    /// default is on.
    with_rack_delay_reset(rack_delay_reset: bool) = true;
    /// Whether an application trades a reservation for a node that has room now. The default is on.
    with_continued_looking(continues_looking: bool) = true;
    /// The most containers in one heartbeat, or `None` for no limit. The default is 100.
    with_max_grants_per_heartbeat(max_grants: Option<u32>) = Some(100);
    /// The most of those that may be for requests that did not name the node or its rack. The
    /// default is 1, which spreads work over the nodes.
    with_max_off_switch_grants_per_heartbeat(max_off_switch: u32) = 1;
    /// Offers every node once at this interval, in place of offering each at its heartbeat.
    with_asynchronous_interval(pass_interval: Option<Duration>) = None;
    /// How many times each node is offered in that interval. The default is 1.
    with_asynchronous_passes(passes: u32) = 1;
    /// Whether an offer is of all a partition's nodes, rather than one. The default is off.
    with_multi_node_placement(multi_node: bool) = false;
    /// Whether multi-node placement tries the nodes from the least used up. Without this it tries
    /// only the partition's first node. The default is on.
    with_node_sorting(sorts_nodes: bool) = true;
    /// How often that order is brought up to date; zero is for every request. The default is 1 s.
    with_node_sorting_interval(sorting_interval: Duration) = Duration::from_secs(1);
    /// Whether multi-node placement passes over reserved nodes. The default is off.
    with_reserved_nodes_skipped(skips_reserved: bool) = false;
    /// Whether a master with no label may run on a lent node of a shared label. The default is off.
    with_masters_on_lent_nodes(lends_to_masters: bool) = false;
    /// How often guarantees move from the empty leaves of a [`ManagedCreation`] to waiting ones.
    /// The default is never.
    with_queue_management(management_interval: Option<Duration>) = None;
    /// How long a queue that [`FlexibleCreation`] made stays after its last submission, at least.
    /// The default is for ever.
    with_idle_queue_removal(removal_interval: Option<Duration>) = None;
    /// The default of [`FlexibleCreation::with_max_depth`].
    with_max_creation_depth(max_depth: u32) = 2;
    /// Whether user limits are worked out after every grant and release, as Hadoop does to report
    /// them, rather than when next needed. The default is off.
    with_eager_user_limits(eager_user_limits: bool) = false;
}

impl CapacityConfig {
    /// A root with no queues yet.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Adds a queue below the root.
        with_queue(queue: CapacityQueue) { root.children.push(queue) }
        /// Replaces the root and all below it, for settings of the root itself. Its name is not
        /// used.
        with_root(root: CapacityQueue) { root = CapacityQueue { name: "root".to_owned(), ..root } }
        /// Settings for a path that is not in the tree. They apply if a queue is created there.
        /// Where the path ends in `*` parts, as `root.teams.*` does, its templates serve every
        /// parent that matches.
        with_undeclared_queue(path: &str, settings: CapacityQueue) {
            undeclared.insert(path.to_owned(), settings.options)
        }
        /// How many applications the scheduler holds before it rejects more. The default is 10,000.
        with_max_apps(max_apps: u32) { max_apps.set(max_apps) }
        /// The default of [`CapacityQueue::with_user_limit_factor`].
        with_user_limit_factor(user_factor: f32) { user_factor.set(user_factor) }
        /// Adds a rule after those that it has.
        with_mapping_rule(rule: MappingRule) { rules.push(rule) }
        /// How many applications this user runs at once, over all queues.
        with_user_max_running_apps(user: &str, count: u32) {
            user_max_running.insert(user.to_owned(), count)
        }
        /// Gives `priority` to the applications that are tagged with `workflow`, in and below the
        /// queue at `path`.
        with_workflow_priority(workflow: &str, path: &str, priority: i32) {
            workflow_priorities.insert((path.to_owned(), workflow.to_lowercase()), priority)
        }
        /// What comes before the workflow in a tag. The default is `workflowid:`.
        with_workflow_tag_prefix(prefix: &str) { workflow_tag_prefix = prefix.to_owned() }
    }

    /// Counts every type, and limits neither a user nor the backlog, except where it was told to.
    #[doc(hidden)]
    pub fn default_to_general_purpose(&mut self) {
        self.calculator = ResourceCalculator::Dominant;
        self.user_factor.default_to(-1.0);
        self.max_apps.default_to(u32::MAX);
    }

    /// The root, with every queue below it.
    pub fn root(&self) -> &CapacityQueue {
        &self.root
    }

    /// Everything that would stop a scheduler from starting with this config and these `settings`.
    /// It is empty if the `settings` have [problems](Settings::problems) of their own.
    pub fn problems(&self, settings: &Settings) -> Vec<ConfigError> {
        let Ok(mut cluster) = Cluster::new(settings, 0) else { return Vec::new() };
        Tree::new(self, &mut cluster).err().unwrap_or_default()
    }
}
