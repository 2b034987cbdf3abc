//! For a driver that plays the nodes itself, in virtual time, as niddy's simulator does.
//!
//! A server passes on every heartbeat that it gets, and needs nothing here. A simulator would spend
//! nearly all its time on heartbeats that change nothing, so the core says which ones matter. It
//! knows each node by its *position*: its index in [`ResourceManager::nodes`].
//!
//! | to | use |
//! |---|---|
//! | skip heartbeats that have no news | [`ResourceManager::next_offer`] |
//! | skip those whose only news is a start | [`ResourceManager::container_started`] |
//! | do without the records of containers | [`ResourceManager::apply_briefly`], [`ResourceManager::node_heartbeat_briefly`] |
//! | skip ticks | [`ResourceManager::next_deadline`] |
//! | know when to give up | [`ResourceManager::is_stalled`] |
//! | find a granted container's node without a search | `position` in [`Effect::Granted`](crate::Effect::Granted) |
//! | keep its own data on containers without a search | `slot` in the effects on them, [`ResourceManager::slot`] and [`ResourceManager::container_in`] |
//! | sample why applications wait | [`ResourceManager::reason`] |
//! | do that once for a backlog of like applications | [`ResourceManager::wait_group`], [`ResourceManager::take_regrouped`] |
//! | replay a record of a real cluster | [`Submission::with_recorded_queue`](crate::Submission::with_recorded_queue) |
//! | carry on from a clone of another driver's core | [`ResourceManager::now`], [`ResourceManager::settings`], [`ResourceManager::stopping`] |
//!
//! A clone shares nothing with its original. If that was saving, the clone is too: answer it with
//! [`Event::Saved`](crate::Event::Saved)`(u64::MAX)`, which covers every record so far.
//!
//! ```
//! # #[cfg(feature = "fair")] {
//! use niddy_rm_core::records::{ApplicationId, Resource};
//! use niddy_rm_core::*;
//!
//! let mut core = ResourceManager::new(fair::FairConfig::new())?;
//! core.apply(0, &NodeRegistration::new("worker", Resource::new(8192, 4)).into())?;
//! assert_eq!(core.next_offer(0..1), None, "nobody wants the node");
//!
//! let job = ApplicationId::new(0, 1);
//! core.apply(0, &Submission::new(job, "ann", Resource::new(1024, 1)).into())?;
//! core.apply(0, &Event::Tick)?;
//!
//! // What would the next heartbeat do?
//! let mut fork = core.clone();
//! let node = fork.nodes().remove(fork.next_offer(0..1).unwrap());
//! fork.apply(fork.now(), &NodeHeartbeat::new(node.id).into())?;
//! assert_eq!((fork.containers(job).len(), core.containers(job).len()), (1, 0));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::ops::Range;

pub use niddy_cluster::WaitGroup;
use niddy_cluster::{ContainerKey, NodeKey, Settings, WantedHeartbeats};
use niddy_records::{ApplicationId, ContainerId, Millis, NodeId};

use super::ResourceManager;
pub use super::briefs::Brief;

/// What only a [`driver`](crate::driver) in virtual time needs.
impl ResourceManager {
    /// The time of the latest event.
    pub fn now(&self) -> Millis {
        self.cluster.now()
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        self.cluster.settings()
    }

    /// Makes room for so many of each at once, which saves moving them as they grow in number. Room
    /// that is never used takes no resident memory.
    pub fn reserve_room(&mut self, nodes: usize, applications: usize, containers: usize) {
        self.cluster.reserve_room(nodes, applications, containers);
        self.attempts.reserve(applications);
        self.policy.reserve_room(applications);
    }

    /// The containers that a node was told to stop, and whose space is taken until it reports them.
    pub fn stopping(&self, node: &NodeId) -> Vec<ContainerId> {
        let node = self.cluster.find_node(node).into_iter();
        node.flat_map(|key| &self.cluster[key].stopping).map(|container| container.id).collect()
    }

    /// A small number that a container has from its grant to its end, and that no other has
    /// meanwhile.
    #[inline]
    pub fn slot(&self, container: ContainerId) -> Option<u32> {
        self.cluster.find_container(container).map(u32::from)
    }

    /// The container that has this [`slot`](Self::slot) now.
    #[inline]
    pub fn container_in(&self, slot: u32) -> Option<ContainerId> {
        self.cluster.container(ContainerKey::from(slot)).map(|container| container.id)
    }

    /// The figure of that name in an application's report, without the cost of the rest.
    pub fn queue_usage_percent(&self, application: ApplicationId) -> f32 {
        let key = self.cluster.app_key(application);
        key.map_or(0.0, |key| self.policy.app_usage(&self.cluster, key).queue_percent)
    }

    /// Enters the start of a container, as its node's heartbeat would, unless it has ended.
    #[inline]
    pub fn container_started(&mut self, container: ContainerId, slot: u32) {
        let key = ContainerKey::from(slot);
        if self.cluster.container(key).is_some_and(|known| known.id == container) {
            self.cluster.launched(key);
        }
    }

    /// The group of an application that awaits its master. All in a group have one
    /// [`reason`](Self::reason), whatever that is at the time.
    ///
    /// It stays in the group until [`take_regrouped`](Self::take_regrouped) names it, an effect
    /// concerns it, or the core is reconfigured.
    pub fn wait_group(&self, application: ApplicationId) -> Option<WaitGroup> {
        self.policy.wait_group(&self.cluster, self.asking(application)?)
    }

    /// The applications that may have left their [`wait_group`](Self::wait_group) since the last
    /// call, because a limit let them go.
    pub fn take_regrouped(&mut self) -> Vec<ApplicationId> {
        self.settle_nodes();
        let apps = self.policy.take_let_go().into_iter();
        apps.filter_map(|key| Some(self.cluster.find_app(key)?.attempt.application())).collect()
    }

    /// The first node whose heartbeat could change anything now even without news, among those at
    /// `positions` in the order of joining.
    ///
    /// A simulator may leave out all other heartbeats without news, and will see the same
    /// decisions. The answer holds until the next event that is applied.
    #[inline]
    pub fn next_offer(&self, mut positions: Range<usize>) -> Option<usize> {
        let (cluster, nodes) = (&self.cluster, self.cluster.nodes());
        let interest = self.policy.wanted_heartbeats(cluster);
        if interest == WantedHeartbeats::None
            && cluster.reserved_nodes() == 0
            && self.grace_ends.is_empty()
        {
            return None;
        }
        let worth_it = |key: NodeKey| {
            let wanted = match cluster[key].reservation {
                Some(_) => self.policy.wants_reserved(cluster, key),
                None => interest.includes(&cluster[key]),
            };
            (wanted && self.paused_until().is_none()) || self.is_overcommitted(key)
        };
        let memory = match &interest {
            &WantedHeartbeats::FreeMemory(memory) if self.grace_ends.is_empty() => memory,
            WantedHeartbeats::Free(free) if self.grace_ends.is_empty() => free.memory,
            WantedHeartbeats::None if self.grace_ends.is_empty() => i64::MAX,
            _ => i64::MIN,
        };
        loop {
            let position = cluster.first_with_room(positions.clone(), memory)?;
            if worth_it(nodes[position]) {
                return Some(position);
            }
            positions.start = position + 1;
        }
    }

    /// Whether heartbeats and ticks, though they may still move counters, will grant nothing until
    /// some other event comes.
    pub fn is_stalled(&self) -> bool {
        self.paused_until().is_none()
            && self.lifetimes.is_empty()
            && self.is_preemption_stalled()
            && self.policy.is_stalled(&self.cluster)
    }
}
