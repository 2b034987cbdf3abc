//! The state of one cluster. Each file beside this one makes one kind of change to it. In Hadoop:
//! `AbstractYarnScheduler`.

mod apps;
mod audit;
mod commit;
mod free_memory;
mod nodes;
mod space;
mod unused;

use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::Arc;

use hashbrown::HashTable;
use niddy_records::{self as records, ContainerId, Millis, NodeId, Priority};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use apps::NewApp;
pub use commit::{Committed, Refused};
pub use nodes::NewNode;

use crate::names::Names;
use crate::{
    Amounts, App, AppKey, Calculator, ConfigError, Container, ContainerKey, Node, NodeKey,
    Partition, PartitionKey, PlaceKey, ResourceCalculator, ResourceTypes, Rules, Settings, Table,
    UserKey,
};

/// Nodes, applications and containers, and the time. Index it with any of their keys.
#[derive(Clone, Debug)]
pub struct Cluster {
    rules: Rules,
    settings: Settings,
    types: ResourceTypes,
    minimum: Amounts,
    maximum: Amounts,
    epoch: u64,
    now: Millis,
    /// The first millisecond whose periodic work is still to come.
    unticked: Millis,
    version: u64,

    nodes: Table<NodeKey, Node>,
    node_order: Vec<NodeKey>,
    node_keys: FxHashMap<NodeId, NodeKey>,
    rack_sizes: Table<PlaceKey, usize>,
    places: Names<PlaceKey>,
    /// How many were left when the unused ones were last forgotten.
    places_in_use: usize,
    partitions: Table<PartitionKey, Partition>,
    labels: Names<PartitionKey>,
    /// The labels that nothing has named since the last change of settings.
    unnamed_labels: Vec<PartitionKey>,
    /// Those of them that nothing refers to. A new label takes the place of one.
    spare_labels: Vec<PartitionKey>,
    total: Amounts,
    largest_node: Amounts,
    reserved_nodes: usize,
    shapes: space::NodeShapes,
    free_memory: free_memory::FreeMemory,

    apps: Table<AppKey, App>,
    users: Names<UserKey>,
    groups: Table<UserKey, Vec<String>>,
    containers: Table<ContainerKey, Container>,
    /// By the hash of their ids. It holds no ids itself, and so stays in the processor's cache.
    container_keys: HashTable<ContainerKey>,
    used: Amounts,
}

/// A cluster's settings and labels at one time.
#[derive(Clone, Debug)]
pub struct Configuration {
    settings: Settings,
    sizes: (Amounts, Amounts),
    labels: Vec<PartitionKey>,
}

impl Cluster {
    /// An empty cluster. `epoch` counts restarts, and keeps new container ids apart from old ones.
    pub fn new(settings: &Settings, epoch: u64) -> Result<Self, ConfigError> {
        let mut cluster = Self {
            rules: Rules::default(),
            settings: settings.clone(),
            types: settings.types(),
            minimum: Amounts::ZERO,
            maximum: Amounts::ZERO,
            epoch,
            now: 0,
            unticked: 0,
            version: 0,
            nodes: Table::default(),
            node_order: Vec::new(),
            node_keys: FxHashMap::default(),
            rack_sizes: Table::default(),
            places: Names::default(),
            places_in_use: 0,
            partitions: Table::default(),
            labels: Names::default(),
            unnamed_labels: Vec::new(),
            spare_labels: Vec::new(),
            total: Amounts::ZERO,
            largest_node: Amounts::ZERO,
            reserved_nodes: 0,
            shapes: space::NodeShapes::default(),
            free_memory: free_memory::FreeMemory::default(),
            apps: Table::default(),
            users: Names::default(),
            groups: Table::default(),
            containers: Table::default(),
            container_keys: HashTable::new(),
            used: Amounts::ZERO,
        };
        cluster.declare_label("", true);
        cluster.reconfigure(settings)?;
        Ok(cluster)
    }

    /// Takes new settings, or changes nothing.
    pub fn reconfigure(&mut self, settings: &Settings) -> Result<(), ConfigError> {
        if let Some(problem) = settings.problems().into_iter().next() {
            return Err(problem);
        }
        let types = settings.types();
        let refuse = |problem: String| {
            let declared = Vec::from_iter(types.names().skip(2)).join(",");
            ConfigError::new("yarn.resource-types", declared, problem)
        };
        if types != self.types {
            return Err(refuse("resource types change only with a restart".to_owned()));
        }
        let minimum = types.dense(settings.minimum_allocation());
        let maximum = types.dense_limit(settings.maximum_allocation());
        self.minimum = minimum.map_err(|unknown| refuse(unknown.to_string()))?;
        self.maximum = maximum.map_err(|unknown| refuse(unknown.to_string()))?;
        let before = std::mem::replace(&mut self.settings, settings.clone());
        for (label, _) in before.labels() {
            let key = self.partition(label);
            self.partitions[key].declared = false;
        }
        for (label, exclusive) in settings.labels() {
            self.declare_label(label, exclusive);
        }
        let undeclared = self.partitions().filter(|(_, partition)| !partition.declared);
        self.unnamed_labels = undeclared.map(|(key, _)| key).collect();
        self.touch();
        Ok(())
    }

    /// What [`reconfigure`](Self::reconfigure) changes, for [`roll_back`](Self::roll_back).
    pub fn configuration(&self) -> Configuration {
        let labels = self.partitions().filter(|(_, partition)| partition.declared);
        Configuration {
            settings: self.settings.clone(),
            sizes: (self.minimum.clone(), self.maximum.clone()),
            labels: labels.map(|(key, _)| key).collect(),
        }
    }

    /// Undoes a [`reconfigure`](Self::reconfigure) that the policy then refused.
    pub fn roll_back(&mut self, before: Configuration) {
        self.settings = before.settings;
        (self.minimum, self.maximum) = before.sizes;
        for (key, partition) in self.partitions.iter_mut() {
            partition.declared = before.labels.contains(&key);
        }
    }

    /// How often the core has restarted.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The rules in force.
    #[inline]
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// Sets the rules.
    pub fn set_rules(&mut self, rules: Rules) {
        self.rules = rules;
        self.touch();
    }

    /// The settings in force.
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The resource types.
    #[inline]
    pub fn types(&self) -> &ResourceTypes {
        &self.types
    }

    /// The calculator `kind`, for these resource types.
    pub fn calculator(&self, kind: ResourceCalculator) -> Calculator {
        Calculator::new(kind, self.types.width())
    }

    /// The minimum allocation.
    #[inline]
    pub fn minimum(&self) -> &Amounts {
        &self.minimum
    }

    /// The maximum allocation as it is configured.
    #[inline]
    pub fn maximum(&self) -> &Amounts {
        &self.maximum
    }

    /// What all nodes' sizes add up to.
    #[inline]
    pub fn total(&self) -> &Amounts {
        &self.total
    }

    /// What all applications' containers add up to.
    #[inline]
    pub fn used(&self) -> &Amounts {
        &self.used
    }

    /// How many containers there are, reservations aside.
    pub fn running_containers(&self) -> usize {
        self.container_keys.len() - self.reserved_nodes
    }

    /// A number that moves with every change of nodes, asks, containers or applications.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Moves the [`version`](Self::version), also for a change that is the policy's alone.
    #[inline]
    pub fn touch(&mut self) {
        self.version += 1;
        self.shapes.forget_free_space();
    }

    /// The time of the event in hand.
    #[inline]
    pub fn now(&self) -> Millis {
        self.now
    }

    /// Sets the time.
    #[inline]
    pub fn set_now(&mut self, now: Millis) {
        self.now = now;
    }

    /// The first millisecond whose periodic work is still to come.
    #[inline]
    pub fn unticked(&self) -> Millis {
        self.unticked
    }

    /// Notes that the periodic work of all times before `time` was done, or was not needed.
    #[inline]
    pub fn tick_up_to(&mut self, time: Millis) {
        self.unticked = self.unticked.max(time);
    }

    /// When work that runs at multiples of `interval` next has its slot.
    #[inline]
    pub fn next_multiple(&self, interval: Millis) -> Millis {
        self.unticked.checked_next_multiple_of(interval.max(1)).unwrap_or(Millis::MAX)
    }

    /// Whether the tick in hand is the slot of work that runs at multiples of `interval`.
    #[inline]
    pub fn is_due(&self, interval: Millis) -> bool {
        self.next_multiple(interval) <= self.now
    }

    /// The key of a node's or a rack's name.
    pub fn place(&mut self, name: &str) -> PlaceKey {
        self.places.intern(name)
    }

    /// The name behind a key.
    pub fn place_name(&self, place: PlaceKey) -> &str {
        self.places.name(place)
    }

    /// The key of a user's name.
    pub fn user(&mut self, name: &str) -> UserKey {
        self.users.intern(name)
    }

    /// The name behind a key.
    pub fn user_name(&self, user: UserKey) -> &str {
        self.users.name(user)
    }

    /// A user's groups as of their last submission, the primary one first.
    pub fn groups(&self, user: UserKey) -> &[String] {
        self.groups.get(user).map_or(&[], Vec::as_slice)
    }

    /// The container or reservation with this id.
    #[inline]
    pub fn find_container(&self, id: ContainerId) -> Option<ContainerKey> {
        self.container_keys.find(hash_of(id), |&key| self[key].id == id).copied()
    }

    /// The application under a key that may have been given up since.
    pub fn find_app(&self, key: AppKey) -> Option<&App> {
        self.apps.get(key)
    }

    /// These containers in order of id.
    pub fn by_id(&self, containers: &[ContainerKey]) -> Vec<ContainerKey> {
        let mut sorted = containers.to_vec();
        sorted.sort_unstable_by_key(|&key| self[key].id);
        sorted
    }

    /// A container as the outside sees it.
    #[inline]
    pub fn record(&self, container: &Container) -> records::Container {
        let (node, size) = (self[container.node].id.clone(), self.types.named(&container.size));
        let mut record = records::Container::new(container.id, node, size);
        record.priority = Priority::new(container.key.priority);
        record.request_id = container.key.request_id;
        record.master = container.master;
        if container.asked.partition != PartitionKey::DEFAULT {
            record.label = Some(Arc::clone(&self[container.asked.partition].name));
        }
        record
    }
}

#[inline]
fn hash_of(id: ContainerId) -> u64 {
    FxBuildHasher.hash_one(id)
}

macro_rules! index_by {
    ($($key:ty => $table:ident: $entry:ty),*) => {$(
        impl Index<$key> for Cluster {
            type Output = $entry;

            #[inline]
            #[track_caller]
            fn index(&self, key: $key) -> &$entry {
                &self.$table[key]
            }
        }
    )*};
}

index_by! {
    AppKey => apps: App,
    ContainerKey => containers: Container,
    NodeKey => nodes: Node,
    PartitionKey => partitions: Partition
}
