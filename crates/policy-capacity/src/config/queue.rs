//! One queue's settings. In Hadoop: `CapacitySchedulerConfiguration`.

use std::collections::BTreeMap;
use std::time::Duration;

use niddy_cluster::{Acl, setters};
use niddy_records::Resource;
use serde::{Deserialize, Serialize};

use super::{Capacity, FlexibleCreation, ManagedCreation, Shared};

/// One queue and those below it. A queue with no children, and none to create, is a leaf and holds
/// applications.
///
/// ```
/// use niddy_policy_capacity::{Capacity, CapacityQueue};
///
/// let etl = CapacityQueue::new("etl")
///     .with_capacity(Capacity::Percent(60.0))
///     .with_maximum(Capacity::Percent(90.0))
///     .with_user_limit_factor(1.5);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[doc(alias("CSQueue", "LeafQueue", "ParentQueue"))]
pub struct CapacityQueue {
    pub(crate) name: String,
    pub(crate) children: Vec<CapacityQueue>,
    pub(crate) options: Shared<Options>,
}

/// The order in which a leaf offers a node to its applications.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AppOrder {
    /// Highest priority first, then oldest first.
    #[default]
    Fifo,
    /// Least memory in use first.
    Fair,
    /// As `Fifo`, but the nodes of a [reserved label](CapacityQueue::with_reserved_labels) serve
    /// only the applications submitted with it, and those use no other nodes.
    FifoByLabel,
    /// As `Fifo`, but applications from before a restart come first.
    RecoveredFirst,
}

/// The order in which a parent offers a node to its children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QueueOrder {
    /// Least use of its guarantee first.
    #[default]
    Utilization,
    /// Those below their guarantee first, then by [priority](CapacityQueue::with_priority), and
    /// then by use.
    Priority,
}

impl AppOrder {
    /// Its value of `ordering-policy`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fifo => "fifo",
            Self::Fair => "fair",
            Self::FifoByLabel => "fifo-with-partitions",
            Self::RecoveredFirst => "fifo-for-pending-apps",
        }
    }
}

impl QueueOrder {
    /// Its value of `ordering-policy`.
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Priority { "priority-utilization" } else { "utilization" }
    }
}

/// Hadoop has one key for both orders, so a template's either replaces or yields as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Apps(AppOrder),
    Queues(QueueOrder),
}

/// Who may submit at up to which priority.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PriorityAcl {
    pub(crate) acl: Acl,
    pub(crate) highest: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) default: Option<i32>,
}

/// The settings that a queue has once for each label.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LabelOptions {
    pub(crate) capacity: Option<Capacity>,
    pub(crate) maximum: Option<Capacity>,
    pub(crate) master_share: Option<f32>,
}

/// Declares the settings that are one optional value each, and how a template fills them.
macro_rules! options {
    (
        $($(#[$doc:meta])* $with:ident($name:ident: $kind:ty);)*
        ---
        $($other:ident: $other_kind:ty,)*
    ) => {
        /// What was set on a queue or a template, before inheritance and defaults.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub(crate) struct Options {
            /// By label, where `""` is the default partition.
            /// Boxed, since a map makes room for eleven and most have one.
            pub(crate) labelled: BTreeMap<String, Box<LabelOptions>>,
            pub(crate) user_weights: BTreeMap<String, f32>,
            $(pub(crate) $name: Option<$kind>,)*
            $(pub(crate) $other: Option<$other_kind>,)*
        }

        impl Options {
            /// Takes from `template` whatever is not set here. As in Hadoop, user weights do not
            /// come from templates.
            pub(crate) fn fill_from(&mut self, template: &Self) {
                for (label, theirs) in &template.labelled {
                    let ours = self.on(label);
                    fill(&mut ours.capacity, &theirs.capacity);
                    fill(&mut ours.maximum, &theirs.maximum);
                    fill(&mut ours.master_share, &theirs.master_share);
                }
                $(fill(&mut self.$name, &template.$name);)*
                $(fill(&mut self.$other, &template.$other);)*
            }
        }

        impl CapacityQueue {
            setters! { $($(#[$doc])* $with($name: $kind) { options.$name = Some($name) })* }
        }
    };
}

fn fill<T: Clone>(ours: &mut Option<T>, theirs: &Option<T>) {
    if ours.is_none() {
        ours.clone_from(theirs);
    }
}

options! {
    /// Whether it takes new applications. A stopped queue lets its applications finish, and stops
    /// those below it. After a reload it stays stopped until this is set again.
    with_running(running: bool);
    /// The least that each user gets when several compete, as a percentage of the queue. At the
    /// default, 100, they are served first come, first served.
    with_user_minimum_percent(user_percent: f32);
    /// The most that one user gets, as a multiple of the queue's guarantee. The default is 1, so
    /// that one user alone never borrows; -1 lets them grow to the queue's maximum.
    with_user_limit_factor(user_factor: f32);
    /// How many applications a leaf holds before it rejects more. The default is its share of
    /// [the scheduler's limit](crate::CapacityConfig::with_max_apps).
    with_max_apps(max_apps: u32);
    /// How many applications run at once in and below it. Further ones wait.
    with_max_running_apps(max_running: u32);
    /// The largest container, in every type. The default is the parent's.
    with_max_container(max_container: Resource);
    /// The most memory in one container, unless [`with_max_container`](Self::with_max_container)
    /// is set.
    with_max_container_mb(max_container_mb: i64);
    /// The most vcores in one container, unless [`with_max_container`](Self::with_max_container)
    /// is set.
    with_max_container_vcores(max_container_vcores: i64);
    /// Who may submit here and below, beside those whom a queue above admits. The root admits
    /// everyone by default.
    with_submit_acl(submitters: Acl);
    /// Who may submit and manage applications here and below. The root admits everyone by default.
    with_administer_acl(administrators: Acl);
    /// The priority of an application that names none. The default is 0.
    with_default_app_priority(default_priority: i32);
    /// The longest that an application may live; zero is for ever. The default is the parent's.
    with_max_lifetime(max_lifetime: Duration);
    /// The lifetime of an application that names none. The default is the parent's.
    with_default_lifetime(default_lifetime: Duration);
    /// Its place among its siblings under [`QueueOrder::Priority`], highest first. The default is
    /// 0.
    with_priority(priority: i32);
    /// Whether [`AppOrder::Fair`] gives a larger share to applications that want more.
    with_size_based_weight(size_based_weight: bool);
    /// Whether other queues may preempt its containers. The default is the parent's, or on.
    with_preemptable(preemption: bool);
    /// Whether its applications may preempt each other. The default is the parent's, or on.
    with_intra_queue_preemption(intra_queue_preemption: bool);
    /// Whether its children's percentages may add up to 0 although its own is not, and the reverse.
    with_zero_capacity_sum(zero_sum: bool);
    /// See [`CapacityConfig::with_node_sorting`](crate::CapacityConfig::with_node_sorting).
    with_node_sorting(sorts_nodes: bool);
    /// Whether a queue that [`FlexibleCreation`] made is removed when idle. The default is on.
    with_removal_when_idle(removable: bool);
    ---
    order: Order,
    labels: Vec<String>,
    default_label: String,
    default_child: String,
    reserved_labels: Vec<String>,
    priority_acls: Vec<PriorityAcl>,
    flexible: Box<FlexibleCreation>,
    managed: Box<ManagedCreation>,
}

impl Options {
    pub(crate) fn on(&mut self, label: &str) -> &mut LabelOptions {
        self.labelled.entry(label.to_owned()).or_default()
    }

    pub(crate) fn creates_flexibly(&self) -> bool {
        self.flexible.as_ref().is_some_and(|creation| creation.enabled)
    }
}

impl CapacityQueue {
    /// A queue called `name`, with no guarantee yet.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Settings for queues that are created on demand.
    pub fn template() -> Self {
        Self::default()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its children.
    pub fn children(&self) -> &[CapacityQueue] {
        &self.children
    }

    setters! {
        /// Adds a child. Children that tie are served in the order in which they were added.
        with_queue(child: CapacityQueue) { children.push(child) }
        /// Sends the submissions that name this parent to its child `name`, rather than reject
        /// them.
        with_default_child(name: &str) { options.default_child = Some(name.to_owned()) }
        /// What it is guaranteed of the nodes with `label`. A queue gets nothing on a label for
        /// which it, or a queue above it, has no setting at all.
        with_capacity_on(label: &str, capacity: impl Into<Capacity>) {
            options.on(label).capacity = Some(capacity.into())
        }
        /// What it may grow to on the nodes with `label`.
        with_maximum_on(label: &str, maximum: impl Into<Capacity>) {
            options.on(label).maximum = Some(maximum.into())
        }
        /// The fraction that masters may take on the nodes with `label`.
        with_max_master_share_on(label: &str, fraction: f32) {
            options.on(label).master_share = Some(fraction)
        }
        /// The labels that it may use, where `*` is any. The default is the parent's, or any.
        with_labels(labels: impl IntoIterator<Item = impl Into<String>>) {
            options.labels = Some(labels.into_iter().map(Into::into).collect())
        }
        /// The label of a request that names none.
        with_default_label(label: &str) { options.default_label = Some(label.to_owned()) }
        /// The labels that [`AppOrder::FifoByLabel`] keeps apart.
        with_reserved_labels(labels: impl IntoIterator<Item = impl Into<String>>) {
            options.reserved_labels = Some(labels.into_iter().map(Into::into).collect())
        }
        /// Multiplies one user's limit, here and below. The default is 1.
        with_user_weight(user: &str, weight: f32) {
            options.user_weights.insert(user.to_owned(), weight)
        }
        /// The order of a leaf's applications.
        with_app_order(order: AppOrder) { options.order = Some(Order::Apps(order)) }
        /// The order of a parent's children. The default is its own parent's.
        with_queue_order(order: QueueOrder) { options.order = Some(Order::Queues(order)) }
        /// Creates the queues below it that submissions name.
        with_flexible_creation(creation: FlexibleCreation) {
            options.flexible = Some(Box::new(creation))
        }
        /// Creates the leaves below it that mapping rules name.
        with_managed_creation(creation: ManagedCreation) {
            options.managed = Some(Box::new(creation))
        }
    }

    /// What it is guaranteed of the nodes that have no label.
    #[must_use]
    pub fn with_capacity(self, capacity: impl Into<Capacity>) -> Self {
        self.with_capacity_on("", capacity)
    }

    /// What it may grow to on those nodes while others leave them idle. The default is all that its
    /// parent may.
    #[must_use]
    pub fn with_maximum(self, maximum: impl Into<Capacity>) -> Self {
        self.with_maximum_on("", maximum)
    }

    /// The fraction of a leaf that its applications' masters may take. The default is 0.1.
    #[must_use]
    pub fn with_max_master_share(self, fraction: f32) -> Self {
        self.with_max_master_share_on("", fraction)
    }

    /// Lets those in `acl` submit at up to the `highest` priority, with their own `default`. Once a
    /// leaf has one such entry, those in none are refused.
    #[must_use]
    pub fn with_priority_acl(mut self, acl: Acl, highest: i32, default: Option<i32>) -> Self {
        let entry = PriorityAcl { acl, highest, default };
        self.options.priority_acls.get_or_insert_default().push(entry);
        self
    }
}
