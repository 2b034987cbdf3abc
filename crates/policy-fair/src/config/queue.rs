//! One queue's settings.

use std::time::Duration;

use niddy_cluster::Acl;
use niddy_records::Resource;

use super::ResourceLimit;

/// How a queue divides its share among its child queues, or among its applications.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SchedulingPolicy {
    /// Evens out memory, and looks at no other resource type.
    #[default]
    Fair,
    /// Dominant resource fairness: evens out the type of which each child holds the largest part
    /// of the cluster. Every queue above must use it too.
    Drf,
    /// Serves the oldest application first. Only for a queue without children.
    Fifo,
}

impl SchedulingPolicy {
    /// Its name in Hadoop's allocation file.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fair => "fair",
            Self::Drf => "drf",
            Self::Fifo => "fifo",
        }
    }

    /// `Fair` hands down only memory, which would leave `Drf` nothing else to divide.
    pub(crate) fn allows_child(self, child: Self) -> bool {
        match self {
            Self::Fair => child != Self::Drf,
            Self::Drf => true,
            Self::Fifo => false,
        }
    }
}

/// A queue and the queues below it. Work runs only in queues without children.
///
/// ```
/// use niddy_policy_fair::{FairQueue, ResourceLimit};
/// use niddy_records::Resource;
///
/// let research = FairQueue::new("research")
///     .with_weight(2.0)
///     .with_max_resources(ResourceLimit::fraction(0.8))
///     .with_queue(FairQueue::new("vision").with_min_resources(Resource::new(8192, 4)))
///     .with_queue(FairQueue::new("speech").with_max_running_apps(10));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FairQueue {
    pub(crate) name: String,
    pub(crate) settings: QueueSettings,
    pub(crate) children: Vec<FairQueue>,
}

/// What was set on a queue. `None` leaves the choice to a default or to the parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct QueueSettings {
    pub(crate) always_parent: bool,
    pub(crate) default_child: Option<String>,
    pub(crate) weight: Option<f32>,
    pub(crate) policy: Option<SchedulingPolicy>,
    pub(crate) min_resources: Resource,
    pub(crate) max_resources: Option<ResourceLimit>,
    pub(crate) max_child_resources: Option<ResourceLimit>,
    pub(crate) max_container: Option<ResourceLimit>,
    pub(crate) max_running_apps: Option<u32>,
    pub(crate) max_master_share: Option<Option<f32>>,
    pub(crate) submit_acl: Option<Acl>,
    pub(crate) administer_acl: Option<Acl>,
    pub(crate) min_share_timeout: Option<Duration>,
    pub(crate) fair_share_timeout: Option<Duration>,
    pub(crate) fair_share_threshold: Option<f32>,
    pub(crate) never_preempted: bool,
}

impl FairQueue {
    /// A queue of weight 1 with no minimum. Its name is one level of a path, so it has no dot.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), settings: QueueSettings::default(), children: Vec::new() }
    }

    /// Adds a child.
    #[must_use]
    pub fn with_queue(mut self, child: FairQueue) -> Self {
        self.children.push(child);
        self
    }

    /// Makes it a parent even if it is given no children, for queues that
    /// [placement rules](crate::PlacementRule) create later.
    #[must_use]
    pub fn with_dynamic_children(mut self) -> Self {
        self.settings.always_parent = true;
        self
    }

    /// Makes it a parent that passes work submitted to it on to the child called `name`, which is
    /// created if need be.
    #[must_use]
    pub fn with_default_child(mut self, name: &str) -> Self {
        self.settings.default_child = Some(name.to_owned());
        self.with_dynamic_children()
    }

    /// Siblings that have work share their parent's resources in proportion to their weights. A
    /// queue of weight 0 is due only its minimum.
    #[must_use]
    pub fn with_weight(mut self, weight: f32) -> Self {
        self.settings.weight = Some(weight);
        self
    }

    /// How it divides its own share. Children do not inherit it.
    #[must_use]
    pub fn with_policy(mut self, policy: SchedulingPolicy) -> Self {
        self.settings.policy = Some(policy);
        self
    }

    /// While it has work and holds less than this, it is served before its siblings.
    #[must_use]
    pub fn with_min_resources(mut self, minimum: Resource) -> Self {
        self.settings.min_resources = minimum;
        self
    }

    /// The most that it and its children may hold together. A larger minimum raises it.
    #[must_use]
    pub fn with_max_resources(mut self, maximum: impl Into<ResourceLimit>) -> Self {
        self.settings.max_resources = Some(maximum.into());
        self
    }

    /// The maximum of each child that a placement rule creates.
    #[must_use]
    pub fn with_max_child_resources(mut self, maximum: impl Into<ResourceLimit>) -> Self {
        self.settings.max_child_resources = Some(maximum.into());
        self
    }

    /// The largest single container, in amounts rather than fractions. Children inherit it.
    #[must_use]
    pub fn with_max_container(mut self, maximum: impl Into<ResourceLimit>) -> Self {
        self.settings.max_container = Some(maximum.into());
        self
    }

    /// How many applications may run in it and below it at once. The others wait their turn.
    #[must_use]
    pub fn with_max_running_apps(mut self, limit: u32) -> Self {
        self.settings.max_running_apps = Some(limit);
        self
    }

    /// The part of its fair share, from 0 to 1, that applications' masters may hold; `None` for no
    /// limit. Only for a queue without children. Work without a master is not affected.
    #[must_use]
    pub fn with_max_master_share(mut self, share: Option<f32>) -> Self {
        self.settings.max_master_share = Some(share);
        self
    }

    /// Who may submit to it and to the queues below it. Whoever may submit to a queue above may
    /// submit here too, and the root admits everyone until both of its lists say otherwise.
    #[must_use]
    pub fn with_submit_acl(mut self, acl: Acl) -> Self {
        self.settings.submit_acl = Some(acl);
        self
    }

    /// Who administers it and the queues below it, which includes submitting.
    #[must_use]
    pub fn with_administer_acl(mut self, acl: Acl) -> Self {
        self.settings.administer_acl = Some(acl);
        self
    }

    /// With preemption on, how long it stays below its minimum before it takes from others.
    /// Children inherit it; by default it waits for ever.
    #[must_use]
    pub fn with_min_share_timeout(mut self, timeout: Duration) -> Self {
        self.settings.min_share_timeout = Some(timeout);
        self
    }

    /// With preemption on, how long its work stays below the
    /// [threshold](Self::with_fair_share_threshold) before it takes from others. Children inherit
    /// it; by default it waits for ever.
    #[must_use]
    pub fn with_fair_share_timeout(mut self, timeout: Duration) -> Self {
        self.settings.fair_share_timeout = Some(timeout);
        self
    }

    /// The part of its fair share, from 0 to 1, below which its work is starved. Children inherit
    /// it; the default is 0.5.
    #[must_use]
    pub fn with_fair_share_threshold(mut self, threshold: f32) -> Self {
        self.settings.fair_share_threshold = Some(threshold);
        self
    }

    /// With `false`, preemption takes nothing from it or from any queue below it.
    #[must_use]
    pub fn with_preemptable(mut self, preemptable: bool) -> Self {
        self.settings.never_preempted = !preemptable;
        self
    }

    pub(crate) fn is_parent(&self) -> bool {
        self.settings.always_parent || !self.children.is_empty()
    }
}
