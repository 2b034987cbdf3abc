use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ExecutionType, Priority, Resource};

/// An application's wish for containers of one size, at one place: a node, a rack or anywhere.
///
/// A request *replaces* the last one with the same priority, request id and place; it never adds to
/// it. The count at [`ANY`](Self::ANY) is the real total, and those of nodes and racks are
/// preferences within it.
///
/// `Ord` agrees with Hadoop's `compareTo` whenever that says less or greater: priority, resource
/// name, execution type, capability, count, request id. The remaining fields break ties, so that
/// `Ord`, `Eq` and `Hash` agree. Unlike Hadoop's `equals`, `Eq` counts
/// [`relax_locality`](Self::relax_locality).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceRequest {
    // The derived order follows the order of these fields.
    priority: Priority,
    resource_name: Place,
    execution_type: ExecutionType,
    capability: Resource,
    count: u32,
    request_id: i64,
    label: Option<Arc<str>>,
    enforce_execution_type: bool,
    relax_locality: bool,
}

/// A resource name. `None` is `*`, so that the commonest request allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
struct Place(Option<Arc<str>>);

impl Place {
    fn new(name: &str) -> Self {
        Self((name != ResourceRequest::ANY).then(|| name.into()))
    }

    fn name(&self) -> &str {
        self.0.as_deref().unwrap_or(ResourceRequest::ANY)
    }
}

impl From<String> for Place {
    fn from(name: String) -> Self {
        Self::new(&name)
    }
}

impl From<Place> for String {
    fn from(place: Place) -> Self {
        place.name().to_owned()
    }
}

impl Ord for Place {
    /// Java compares strings by UTF-16 unit, which differs from Rust's order above U+FFFF.
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().encode_utf16().cmp(other.name().encode_utf16())
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl ResourceRequest {
    /// The resource name that stands for any node.
    pub const ANY: &str = "*";

    /// Starts a request for one guaranteed container of this size on any node, at priority 0 and
    /// with request id 0, relaxed locality and no label.
    pub fn builder(capability: Resource) -> ResourceRequestBuilder {
        ResourceRequestBuilder(Self {
            priority: Priority::default(),
            resource_name: Place(None),
            execution_type: ExecutionType::Guaranteed,
            capability,
            count: 1,
            request_id: 0,
            label: None,
            enforce_execution_type: false,
            relax_locality: true,
        })
    }

    /// The order of Hadoop's `ResourceRequestComparator`: priority, request id, resource name,
    /// execution type, capability. Requests that differ only in other fields compare as equal.
    pub fn comparator_order(&self, other: &Self) -> Ordering {
        self.priority
            .cmp(&other.priority)
            .then_with(|| self.request_id.cmp(&other.request_id))
            .then_with(|| self.resource_name.cmp(&other.resource_name))
            .then_with(|| self.execution_type.cmp(&other.execution_type))
            .then_with(|| self.capability.cmp(&other.capability))
    }

    /// Whether any node will do.
    pub fn is_any_location(&self) -> bool {
        self.resource_name.0.is_none()
    }

    /// Among an application's requests, the smallest number is served first.
    pub fn priority(&self) -> Priority {
        self.priority
    }

    /// The name of a node or a rack, or [`ANY`](Self::ANY).
    pub fn resource_name(&self) -> &str {
        self.resource_name.name()
    }

    /// The size of each container.
    pub fn capability(&self) -> &Resource {
        &self.capability
    }

    /// How many containers are still wanted.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The application's own number for this request, which its containers carry.
    pub fn request_id(&self) -> i64 {
        self.request_id
    }

    /// The partition asked for. `None` takes the queue's default, and `""` is the unlabelled nodes.
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// Whether a container may be granted at this level when no closer one is. `false` on a rack
    /// or on [`ANY`](Self::ANY) keeps containers to the nodes or racks that were named.
    pub fn relax_locality(&self) -> bool {
        self.relax_locality
    }

    /// The kind of container wanted.
    pub fn execution_type(&self) -> ExecutionType {
        self.execution_type
    }

    /// Whether no other kind of container will do.
    pub fn enforce_execution_type(&self) -> bool {
        self.enforce_execution_type
    }
}

/// Builds a [`ResourceRequest`]; see [`ResourceRequest::builder`] for the defaults.
#[derive(Clone, Debug)]
#[must_use]
pub struct ResourceRequestBuilder(ResourceRequest);

impl ResourceRequestBuilder {
    /// Sets [`ResourceRequest::priority`].
    pub fn priority(mut self, priority: impl Into<Priority>) -> Self {
        self.0.priority = priority.into();
        self
    }

    /// Sets [`ResourceRequest::resource_name`].
    pub fn resource_name(mut self, node_or_rack: &str) -> Self {
        self.0.resource_name = Place::new(node_or_rack);
        self
    }

    /// Sets [`ResourceRequest::count`].
    pub fn count(mut self, count: u32) -> Self {
        self.0.count = count;
        self
    }

    /// Sets [`ResourceRequest::request_id`].
    pub fn request_id(mut self, id: i64) -> Self {
        self.0.request_id = id;
        self
    }

    /// Sets [`ResourceRequest::label`]. Spaces and tabs mean nothing in it, and are dropped.
    pub fn label(mut self, label: &str) -> Self {
        self.0.label = Some(label.replace([' ', '\t'], "").into());
        self
    }

    /// Sets [`ResourceRequest::relax_locality`].
    pub fn relax_locality(mut self, relax: bool) -> Self {
        self.0.relax_locality = relax;
        self
    }

    /// Sets [`ResourceRequest::execution_type`].
    pub fn execution_type(mut self, kind: ExecutionType) -> Self {
        self.0.execution_type = kind;
        self
    }

    /// Sets [`ResourceRequest::enforce_execution_type`].
    pub fn enforce_execution_type(mut self, enforce: bool) -> Self {
        self.0.enforce_execution_type = enforce;
        self
    }

    /// The finished request.
    pub fn build(self) -> ResourceRequest {
        self.0
    }
}
