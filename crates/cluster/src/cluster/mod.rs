//! The state of one cluster. Each file beside this one makes one kind of change to it. In Hadoop:
//! `AbstractYarnScheduler`.

mod apps;
mod audit;
mod clock;
mod commit;
mod configuration;
mod ends;
mod free_memory;
mod nodes;
mod space;
mod unused;

use std::hash::{BuildHasher, Hash};
use std::ops::Index;
use std::sync::Arc;

use hashbrown::HashTable;
use niddy_records::{self as records, ApplicationId, ContainerId, Millis, Priority, Resource};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use apps::NewApp;
pub use commit::{Committed, Refused};
pub use configuration::Configuration;
pub use nodes::NewNode;
pub use space::is_fragmented;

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
    paused_until: Option<Millis>,

    nodes: Table<NodeKey, Node>,
    node_order: Vec<NodeKey>,
    /// By the hash of their ids.
    node_keys: HashTable<NodeKey>,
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
    /// By the hash of their ids.
    app_keys: HashTable<AppKey>,
    users: Names<UserKey>,
    groups: Table<UserKey, Vec<String>>,
    containers: Table<ContainerKey, Container>,
    /// By key, where each is in its application's list. It is apart since each end changes another's.
    list_positions: Vec<u32>,
    /// By the hash of their ids. It holds no ids itself, and so stays in the processor's cache.
    container_keys: HashTable<ContainerKey>,
    used: Amounts,
    /// Sizes that were asked for lately, if there are further types, which are slow to name.
    named_sizes: FxHashMap<Amounts, Resource>,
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
            paused_until: None,
            nodes: Table::default(),
            node_order: Vec::new(),
            node_keys: HashTable::new(),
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
            app_keys: HashTable::new(),
            users: Names::default(),
            groups: Table::default(),
            containers: Table::default(),
            list_positions: Vec::new(),
            container_keys: HashTable::new(),
            used: Amounts::ZERO,
            named_sizes: FxHashMap::default(),
        };
        cluster.declare_label("", true);
        cluster.reconfigure(settings)?;
        Ok(cluster)
    }

    /// Makes room for so many of each, which saves moving them as they grow in number.
    pub fn reserve_room(&mut self, nodes: usize, apps: usize, containers: usize) {
        self.nodes.reserve(nodes);
        self.apps.reserve(apps);
        self.containers.reserve(containers);
        self.list_positions.reserve(containers.saturating_sub(self.list_positions.len()));
        // A table with room to spare is quicker, as long as it stays in the processor's cache.
        let rehash = |&key: &ContainerKey| hash_of(self.containers[key].id);
        self.container_keys.reserve(containers.min(50_000), rehash);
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

    /// The application with this id.
    #[inline]
    pub fn app_key(&self, id: ApplicationId) -> Option<AppKey> {
        self.app_keys.find(hash_of(id), |&key| self[key].attempt.application() == id).copied()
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
    #[inline(always)]
    pub fn record(&self, container: &Container) -> records::Container {
        let (size, node) = (self.named(&container.size), self[container.node].id.clone());
        let mut record = records::Container::new(container.id, node, size);
        record.priority = Priority::new(container.key.priority);
        record.request_id = container.key.request_id;
        record.master = container.master;
        if container.asked.partition != PartitionKey::DEFAULT {
            record.label = Some(Arc::clone(&self[container.asked.partition].name));
        }
        record
    }

    /// The size of a container, as the outside sees it.
    #[inline(always)]
    fn named(&self, size: &Amounts) -> Resource {
        match self.types.further() {
            [] => Resource::new(size.memory, size.vcores),
            _ => self.named_size(size),
        }
    }

    #[inline(never)]
    fn named_size(&self, size: &Amounts) -> Resource {
        self.named_sizes.get(size).cloned().unwrap_or_else(|| self.types.named(size))
    }
}

#[inline]
fn hash_of(id: impl Hash) -> u64 {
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
