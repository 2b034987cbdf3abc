use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use niddy_records::{Resource, ResourceType};

use crate::{Acl, ConfigError, ResourceTypes};

/// The settings that hold under either policy. The defaults are Hadoop's.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    types: Vec<ResourceType>,
    minimum_allocation: Resource,
    maximum_allocation: Resource,
    largest_node_cap: Option<Duration>,
    heartbeat_interval: Duration,
    max_attempts: u32,
    global_max_attempts: Option<u32>,
    master_blacklist_threshold: Option<f32>,
    max_priority: i32,
    max_ended_applications: usize,
    recovery_wait: Duration,
    auto_correct: bool,
    port_in_node_name: bool,
    acls_enabled: bool,
    admins: Acl,
    groups: BTreeMap<String, Vec<String>>,
    labels_enabled: bool,
    labels: BTreeMap<String, bool>,
    enforced_labels: BTreeSet<String>,
    master_label: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            types: Vec::new(),
            minimum_allocation: Resource::new(1024, 1),
            maximum_allocation: Resource::new(8192, 4),
            largest_node_cap: Some(Duration::from_secs(10)),
            heartbeat_interval: Duration::from_secs(1),
            max_attempts: 2,
            global_max_attempts: None,
            master_blacklist_threshold: None,
            max_priority: 0,
            max_ended_applications: 1000,
            recovery_wait: Duration::from_secs(10),
            auto_correct: false,
            port_in_node_name: false,
            acls_enabled: false,
            admins: Acl::everyone(),
            groups: BTreeMap::new(),
            labels_enabled: false,
            labels: BTreeMap::new(),
            enforced_labels: BTreeSet::new(),
            master_label: None,
        }
    }
}

/// Writes the builder and the getter of settings that are plain values.
macro_rules! plain_settings {
    ($($(#[$doc:meta])* $name:ident, $with:ident: $kind:ty;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $with(mut self, $name: $kind) -> Self {
            self.$name = $name;
            self
        }

        #[doc = concat!("See [`", stringify!($with), "`](Self::", stringify!($with), ").")]
        #[inline]
        pub fn $name(&self) -> $kind {
            self.$name
        }
    )*};
}

impl Settings {
    plain_settings! {
        /// How long after the start the largest node begins to cap the maximum allocation, or
        /// `None` for never. The default is 10 s.
        largest_node_cap, with_largest_node_cap: Option<Duration>;
        /// How often each node reports. The default is 1 s.
        heartbeat_interval, with_heartbeat_interval: Duration;
        /// How many attempts an application gets unless it says otherwise. The default is 2.
        max_attempts, with_max_attempts: u32;
        /// The most attempts that an application may ask for. The default, `None`, is
        /// [`max_attempts`](Self::max_attempts).
        global_max_attempts, with_global_max_attempts: Option<u32>;
        /// A new master is kept off the nodes where its predecessors failed, until those are this
        /// fraction of the cluster; with `None`, the default, it never is.
        master_blacklist_threshold, with_master_blacklist_threshold: Option<f32>;
        /// The highest priority of an application. The default is 0.
        max_priority, with_max_priority: i32;
        /// How many ended applications are remembered. The default is 1000.
        max_ended_applications, with_max_ended_applications: usize;
        /// How long nothing is granted after a restart, while nodes report. The default is 10 s.
        recovery_wait, with_recovery_wait: Duration;
        /// Whether a request's count is lowered by the containers that its master has not yet
        /// fetched. The default is off.
        auto_correct, with_auto_correct: bool;
        /// Whether requests name a node as `host:port` rather than `host`. The default is off.
        port_in_node_name, with_port_in_node_name: bool;
        /// Whether ACLs are enforced. The default is off.
        acls_enabled, with_acls_enabled: bool;
        /// Whether requests may name a label. The default is off, until a label is added.
        labels_enabled, with_labels_enabled: bool;
    }

    /// Declares a resource type beyond memory and vcores.
    #[must_use]
    pub fn with_resource_type(mut self, kind: impl Into<ResourceType>) -> Self {
        self.types.push(kind.into());
        self
    }

    /// The declared types beyond memory and vcores.
    pub fn resource_types(&self) -> &[ResourceType] {
        &self.types
    }

    /// The size to which smaller requests are raised. The default is 1 GB and 1 vcore.
    #[must_use]
    pub fn with_minimum_allocation(mut self, size: Resource) -> Self {
        self.minimum_allocation = size;
        self
    }

    /// See [`with_minimum_allocation`](Self::with_minimum_allocation).
    pub fn minimum_allocation(&self) -> &Resource {
        &self.minimum_allocation
    }

    /// The size above which requests are refused. A further type that it does not name has no
    /// bound. The default is 8 GB and 4 vcores.
    #[must_use]
    pub fn with_maximum_allocation(mut self, size: Resource) -> Self {
        self.maximum_allocation = size;
        self
    }

    /// See [`with_maximum_allocation`](Self::with_maximum_allocation).
    pub fn maximum_allocation(&self) -> &Resource {
        &self.maximum_allocation
    }

    /// The label of every master whose request names none. The default is the application's.
    #[must_use]
    pub fn with_master_label(mut self, label: &str) -> Self {
        self.master_label = Some(label.to_owned());
        self
    }

    /// See [`with_master_label`](Self::with_master_label).
    pub fn master_label(&self) -> Option<&str> {
        self.master_label.as_deref()
    }

    /// Who may manage every application. The default is everyone.
    #[must_use]
    pub fn with_admins(mut self, admins: Acl) -> Self {
        self.admins = admins;
        self
    }

    /// See [`with_admins`](Self::with_admins).
    pub fn admins(&self) -> &Acl {
        &self.admins
    }

    /// Fixes a user's groups, the primary one first, whatever a submission says.
    #[must_use]
    pub fn with_groups(mut self, user: &str, groups: Vec<String>) -> Self {
        self.groups.insert(user.to_owned(), groups);
        self
    }

    /// See [`with_groups`](Self::with_groups).
    pub fn groups(&self, user: &str) -> Option<&[String]> {
        self.groups.get(user).map(Vec::as_slice)
    }

    /// Declares a label and turns labels on. Idle nodes of a label that is not `exclusive` are
    /// lent to unlabelled requests. A label that first appears on a node is exclusive.
    #[must_use]
    pub fn with_label(mut self, label: &str, exclusive: bool) -> Self {
        self.labels.insert(label.to_owned(), exclusive);
        self.with_labels_enabled(true)
    }

    /// The declared labels in order of name, each with whether it is exclusive.
    pub fn labels(&self) -> impl Iterator<Item = (&str, bool)> {
        self.labels.iter().map(|(label, exclusive)| (label.as_str(), *exclusive))
    }

    /// Keeps a label's nodes to the applications submitted with it, and them to those nodes.
    #[must_use]
    pub fn with_enforced_label(mut self, label: &str) -> Self {
        self.enforced_labels.insert(label.to_owned());
        self
    }

    /// See [`with_enforced_label`](Self::with_enforced_label).
    pub fn is_enforced_label(&self, label: &str) -> bool {
        self.enforced_labels.contains(label)
    }

    #[doc(hidden)]
    pub fn types(&self) -> ResourceTypes {
        ResourceTypes::new(self.types.clone())
    }

    /// Everything that is wrong with these settings.
    pub fn problems(&self) -> Vec<ConfigError> {
        let mut problems = self.size_problems();
        let mut names = BTreeSet::new();
        for name in self.types().names() {
            if name.is_empty() || matches!(name, "memory" | "memory_mb") || !names.insert(name) {
                let problem = "a resource type needs a name of its own";
                problems.push(ConfigError::new("yarn.resource-types", name, problem));
            }
        }
        if self.heartbeat_interval.as_millis() == 0 {
            let key = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms";
            problems.push(ConfigError::new(key, 0, "it must be at least 1"));
        }
        for (key, attempts) in [
            ("yarn.resourcemanager.am.max-attempts", Some(self.max_attempts)),
            ("yarn.resourcemanager.am.global.max-attempts", self.global_max_attempts),
        ] {
            if attempts == Some(0) {
                problems.push(ConfigError::new(key, 0, "it must be at least 1"));
            }
        }
        problems
    }

    fn size_problems(&self) -> Vec<ConfigError> {
        let types = self.types();
        let sizes = types.dense(&self.minimum_allocation).and_then(|minimum| {
            types.dense_limit(&self.maximum_allocation).map(|maximum| (minimum, maximum))
        });
        let (minimum, maximum) = match sizes {
            Ok(sizes) => sizes,
            Err(unknown) => {
                let declared = Vec::from_iter(types.names().skip(2)).join(",");
                return vec![ConfigError::new(
                    "yarn.resource-types",
                    declared,
                    unknown.to_string(),
                )];
            }
        };
        let check = |(index, name)| {
            let (least, most) = (minimum.get(index), maximum.get(index));
            let (key, problem) = (Self::allocation_key("minimum", name), "it must not be negative");
            if least < 0 {
                return Some(ConfigError::new(key, least, problem));
            }
            let problem = format!("it is above the maximum allocation, {most}");
            (least > most).then(|| ConfigError::new(key, least, problem))
        };
        types.names().enumerate().filter_map(check).collect()
    }

    /// The key of the `"minimum"` or `"maximum"` allocation of the type called `name`.
    #[doc(hidden)]
    pub fn allocation_key(bound: &str, name: &str) -> String {
        match name {
            Resource::MEMORY => format!("yarn.scheduler.{bound}-allocation-mb"),
            Resource::VCORES => format!("yarn.scheduler.{bound}-allocation-vcores"),
            _ => format!("yarn.resource-types.{name}.{bound}-allocation"),
        }
    }
}
