use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use niddy_cluster::{Constraints, millis, setters};
use niddy_records::{ApplicationId, Priority, Resource, ResourceRequest};
use serde::{Deserialize, Serialize};

/// An application, as it is submitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub(crate) id: ApplicationId,
    pub(crate) user: Box<str>,
    pub(crate) master: MasterKind,
    pub(crate) name: Box<str>,
    pub(crate) groups: Box<[String]>,
    pub(crate) queue: Option<Box<str>>,
    pub(crate) tags: Box<[String]>,
    pub(crate) priority: Option<Priority>,
    pub(crate) label: Option<Box<str>>,
    pub(crate) lifetime: Option<Duration>,
    pub(crate) max_attempts: Option<NonZeroU32>,
    pub(crate) failure_window: Option<Duration>,
    pub(crate) keep_containers: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) constraints: Option<Arc<Constraints>>,
    #[serde(skip)]
    pub(crate) placed_before: bool,
    /// It counts only at admission, so it is not stored.
    #[serde(skip)]
    pub(crate) real_user: Option<Box<str>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MasterKind {
    Unmanaged,
    Managed(Box<[ResourceRequest]>),
}

impl Submission {
    /// An application whose master runs in a container of this size, on any node.
    pub fn new(id: ApplicationId, user: &str, master: Resource) -> Self {
        // -1 is the request id that Hadoop's clients leave on a master's request.
        Self::with_master_requests(
            id,
            user,
            [ResourceRequest::builder(master).request_id(-1).build()],
        )
    }

    /// An application whose master has a place in mind. Exactly one request is for
    /// [`ANY`](ResourceRequest::ANY), and gives the size; counts and priorities are not read.
    pub fn with_master_requests(
        id: ApplicationId,
        user: &str,
        requests: impl IntoIterator<Item = ResourceRequest>,
    ) -> Self {
        Self::of_kind(id, user, MasterKind::Managed(requests.into_iter().collect()))
    }

    /// An application whose master runs outside the cluster. It gets one attempt.
    pub fn unmanaged(id: ApplicationId, user: &str) -> Self {
        Self::of_kind(id, user, MasterKind::Unmanaged)
    }

    fn of_kind(id: ApplicationId, user: &str, master: MasterKind) -> Self {
        Self {
            id,
            user: user.into(),
            master,
            name: Box::default(),
            groups: Box::default(),
            queue: None,
            tags: Box::default(),
            priority: None,
            label: None,
            lifetime: None,
            max_attempts: None,
            failure_window: None,
            keep_containers: false,
            constraints: None,
            placed_before: false,
            real_user: None,
        }
    }

    /// Its id.
    pub fn id(&self) -> ApplicationId {
        self.id
    }

    setters! {
        /// Names it, for people and for placement rules.
        with_name(name: &str) { name = name.into() }
        /// Asks for a queue. The policy's placement rules have the last word.
        with_queue(queue: &str) { queue = Some(queue.into()) }
        /// Names the service that submits it for the user. An ACL admits that as `~name`.
        with_real_user(name: &str) { real_user = Some(name.into()) }
        /// Gives the user's groups, the primary one first, for ACLs and placement rules.
        with_groups(groups: Vec<String>) { groups = groups.into() }
        /// Tags it. Capacity's workflow priority mappings read tags.
        with_tags(tags: Vec<String>) { tags = tags.into() }
        /// Asks for a priority within its queue: the largest number is served first.
        with_priority(priority: impl Into<Priority>) { priority = Some(priority.into()) }
        /// Sets the label of its master, and of each request that names none.
        with_label(label: &str) { label = Some(label.trim().into()) }
        /// Has it killed this long after its submission, or sooner if its queue says so.
        with_lifetime(lifetime: Duration) { lifetime = Some(lifetime) }
        /// Sets how many of its masters may fail, up to the cluster's limit. Zero is the default.
        with_max_attempts(attempts: u32) { max_attempts = NonZeroU32::new(attempts) }
        /// Stops counting a master's failure once it is this old.
        with_failure_window(window: Duration) { failure_window = Some(window) }
        /// Lets running containers outlive a failed master and pass to the next.
        with_keep_containers(keep: bool) { keep_containers = keep }
    }

    /// Replays a record: `queue` is where placement rules once put it, and they are asked again
    /// only if that queue is gone.
    #[must_use]
    pub fn with_recorded_queue(mut self, queue: &str) -> Self {
        self.placed_before = true;
        self.with_queue(queue)
    }
}

/// What only [`Rules::Global`](crate::Rules::Global) can do. Under other rules an application that
/// uses any of these is refused.
impl Submission {
    /// Makes it a gang: all the tasks that its master has asked for start together, or none does.
    /// They must have one label.
    ///
    /// If one is preempted, expires or loses its node, the others are preempted too. The master
    /// hears of that in one heartbeat, and asks for them again in the next; nothing starts between.
    /// A task that fails or is released is the master's own business.
    #[must_use]
    pub fn all_at_once(self) -> Self {
        self.at_least(u32::MAX)
    }

    /// Makes so many of its `tasks` a gang. Further ones start, and are preempted, one by one.
    #[must_use]
    pub fn at_least(mut self, tasks: u32) -> Self {
        self.constraints_mut().gang = Some(tasks);
        self
    }

    /// Keeps its tasks on nodes that agree in this
    /// [attribute](crate::NodeRegistration::with_attribute), or with `"rack"` in one rack.
    #[must_use]
    pub fn within(mut self, attribute: &str) -> Self {
        self.constraints_mut().within = Some(attribute.to_owned());
        self
    }

    /// Keeps its master and its tasks to the nodes whose `attribute` has one of `values`.
    #[must_use]
    pub fn on_nodes_with(
        mut self,
        attribute: &str,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let accepted = self.constraints_mut().selectors.entry(attribute.to_owned()).or_default();
        accepted.extend(values.into_iter().map(Into::into));
        self
    }

    /// Says how long each task should take. That lets it use a node that is held for a larger job.
    #[must_use]
    pub fn with_expected_run_time(mut self, time: Duration) -> Self {
        self.constraints_mut().expected_run_time = Some(millis(time));
        self
    }

    fn constraints_mut(&mut self) -> &mut Constraints {
        Arc::make_mut(self.constraints.get_or_insert_default())
    }
}
