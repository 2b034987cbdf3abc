use super::queue::{CapacityQueue, Options};

/// Lets a parent grow queues on demand, a few levels deep: Hadoop's `auto-queue-creation-v2`.
///
/// A new queue has weight 1, so its siblings must use weights too. A new leaf has no user limit
/// and no limit on masters. Templates change any of that.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FlexibleCreation {
    pub(crate) enabled: bool,
    pub(crate) max_queues: Option<u32>,
    pub(crate) max_depth: Option<u32>,
    pub(crate) template: Options,
    pub(crate) leaf_template: Options,
    pub(crate) parent_template: Options,
}

impl FlexibleCreation {
    /// Creation with the defaults.
    pub fn new() -> Self {
        Self::default().with_enabled(true)
    }

    /// Whether queues are created. It is on for [`new`](Self::new), and off for `default`.
    #[must_use]
    pub fn with_enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }

    /// The most children that the parent may have. The default is 1000.
    #[must_use]
    pub fn with_max_queues(mut self, count: u32) -> Self {
        self.max_queues = Some(count);
        self
    }

    /// How many levels may be created below the parent. The default is 2.
    #[must_use]
    pub fn with_max_depth(mut self, levels: u32) -> Self {
        self.max_depth = Some(levels);
        self
    }

    /// Settings for every new child. A template's name and children are not used.
    #[must_use]
    pub fn with_template(mut self, template: CapacityQueue) -> Self {
        self.template = template.options;
        self
    }

    /// Settings for new leaves, which win over [`with_template`](Self::with_template).
    #[must_use]
    pub fn with_leaf_template(mut self, template: CapacityQueue) -> Self {
        self.leaf_template = template.options;
        self
    }

    /// Settings for new parents, which win over [`with_template`](Self::with_template).
    #[must_use]
    pub fn with_parent_template(mut self, template: CapacityQueue) -> Self {
        self.parent_template = template.options;
        self
    }
}

/// Lets a parent grow leaves for mapping rules: Hadoop's older `auto-create-child-queue`.
///
/// Each leaf is guaranteed the template's capacity while the parent has that much left, and
/// otherwise nothing. See
/// [`with_queue_management`](crate::CapacityConfig::with_queue_management).
#[derive(Clone, Debug, PartialEq)]
pub struct ManagedCreation {
    pub(crate) template: Options,
    pub(crate) max_queues: u32,
    pub(crate) strict: bool,
}

impl ManagedCreation {
    /// Leaves with the settings of `template`, whose name and children are not used.
    pub fn new(template: CapacityQueue) -> Self {
        Self { template: template.options, max_queues: 1000, strict: false }
    }

    /// The most leaves that the parent may have. The default is 1000.
    #[must_use]
    pub fn with_max_queues(mut self, count: u32) -> Self {
        self.max_queues = count;
        self
    }

    /// Whether a submission is rejected once the parent's capacity is all given out, rather than
    /// put in a leaf with no guarantee. The default is off.
    #[must_use]
    pub fn with_rejection_when_full(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }
}
