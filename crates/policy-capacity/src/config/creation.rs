//! The settings of queues that are created on demand. In Hadoop: `AutoCreatedQueueTemplate`,
//! `AutoCreatedLeafQueueConfig`.

use niddy_cluster::setters;

use super::{CapacityQueue, Options, Shared};

/// Lets a parent grow queues on demand, a few levels deep: Hadoop's `auto-queue-creation-v2`.
///
/// A new queue has weight 1, so its siblings must use weights too. A new leaf has no user limit
/// and no limit on masters. Templates change any of that.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FlexibleCreation {
    pub(crate) enabled: bool,
    pub(crate) max_queues: Option<u32>,
    pub(crate) max_depth: Option<u32>,
    pub(crate) template: Shared<Options>,
    pub(crate) leaf_template: Shared<Options>,
    pub(crate) parent_template: Shared<Options>,
}

impl FlexibleCreation {
    /// Creation with the defaults.
    pub fn new() -> Self {
        Self::default().with_enabled(true)
    }

    setters! {
        /// Whether queues are created. It is on for [`new`](Self::new), and off for `default`.
        with_enabled(enabled: bool) { enabled = enabled }
        /// The most children that the parent may have. The default is 1000.
        with_max_queues(count: u32) { max_queues = Some(count) }
        /// How many levels may be created below the parent. The default is 2.
        with_max_depth(levels: u32) { max_depth = Some(levels) }
        /// Settings for every new child. A template's name and children are not used.
        with_template(template: CapacityQueue) { template = template.options }
        /// Settings for new leaves, which win over [`with_template`](Self::with_template).
        with_leaf_template(template: CapacityQueue) { leaf_template = template.options }
        /// Settings for new parents, which win over [`with_template`](Self::with_template).
        with_parent_template(template: CapacityQueue) { parent_template = template.options }
    }
}

/// Lets a parent grow leaves for mapping rules: Hadoop's older `auto-create-child-queue`.
///
/// Each leaf is guaranteed the template's capacity while the parent has that much left, and
/// otherwise nothing. See
/// [`with_queue_management`](crate::CapacityConfig::with_queue_management).
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "ManagedParentQueue")]
pub struct ManagedCreation {
    pub(crate) template: Shared<Options>,
    pub(crate) max_queues: u32,
    pub(crate) strict: bool,
}

impl ManagedCreation {
    /// Leaves with the settings of `template`, whose name and children are not used.
    pub fn new(template: CapacityQueue) -> Self {
        Self { template: template.options, max_queues: 1000, strict: false }
    }

    setters! {
        /// The most leaves that the parent may have. The default is 1000.
        with_max_queues(count: u32) { max_queues = count }
        /// Whether a submission is rejected once the parent's capacity is all given out, rather
        /// than put in a leaf with no guarantee. The default is off.
        with_rejection_when_full(strict: bool) { strict = strict }
    }
}
