//! What a story says of an application.

use niddy_rm_core::Submission;
use niddy_rm_core::records::{ApplicationId, Resource, ResourceRequest};

/// So many gigabytes, with one vcore. As the size of a node it has a vcore for each gigabyte.
pub fn gb(gigabytes: i64) -> Resource {
    size(gigabytes, 1)
}

/// So many gigabytes and vcores.
pub fn size(gigabytes: i64, vcores: i64) -> Resource {
    Resource::new(gigabytes * 1024, vcores)
}

/// An application of the user `ann`, with a master of 1 GB and no tasks. An empty `queue` names
/// none.
pub fn app(name: &str, queue: &str) -> App {
    let (name, queue, user) = (name.to_owned(), queue.to_owned(), "ann".to_owned());
    App { name, queue, user, master: Some(gb(1)), tasks: Vec::new(), edits: Vec::new() }
}

/// Tasks at priority 1 that take any node and never end.
pub fn tasks(count: u32, size: Resource) -> Tasks {
    Tasks { count, size, seconds: None, priority: 1, label: None, places: Vec::new(), relax: true }
}

/// An application to submit. It finishes once it has tasks and all of them have ended.
#[must_use]
pub struct App {
    pub(crate) name: String,
    queue: String,
    user: String,
    pub(crate) master: Option<Resource>,
    pub(crate) tasks: Vec<Tasks>,
    edits: Vec<Box<dyn FnOnce(Submission) -> Submission>>,
}

impl App {
    /// Whose it is.
    pub fn user(mut self, user: &str) -> Self {
        user.clone_into(&mut self.user);
        self
    }

    /// The size of its master.
    pub fn master(mut self, size: Resource) -> Self {
        self.master = Some(size);
        self
    }

    /// Runs its master outside the cluster, which keeps a story's sums simple.
    pub fn unmanaged(mut self) -> Self {
        self.master = None;
        self
    }

    /// Adds tasks, which the master asks for in its first heartbeat.
    pub fn with(mut self, tasks: Tasks) -> Self {
        self.tasks.push(tasks);
        self
    }

    /// Sets anything else on the submission: groups, priority, label, lifetime, attempts.
    pub fn submitted(mut self, edit: impl FnOnce(Submission) -> Submission + 'static) -> Self {
        self.edits.push(Box::new(edit));
        self
    }

    pub(crate) fn submission(&mut self, id: ApplicationId) -> Submission {
        let mut submission = match &self.master {
            Some(size) => Submission::new(id, &self.user, size.clone()),
            None => Submission::unmanaged(id, &self.user),
        };
        if !self.queue.is_empty() {
            submission = submission.with_queue(&self.queue);
        }
        self.edits.drain(..).fold(submission.with_name(&self.name), |so_far, edit| edit(so_far))
    }
}

/// Tasks that share one ask. A task that is lost or preempted is asked for again.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tasks {
    pub(crate) count: u32,
    pub(crate) seconds: Option<u64>,
    size: Resource,
    priority: i32,
    label: Option<String>,
    places: Vec<String>,
    relax: bool,
}

impl Tasks {
    /// Has each end after so many seconds.
    pub fn lasting(mut self, seconds: u64) -> Self {
        self.seconds = Some(seconds);
        self
    }

    /// The ask's priority: the smallest number is served first.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// The partition to run in.
    pub fn label(mut self, label: &str) -> Self {
        self.label = Some(label.to_owned());
        self
    }

    /// Prefers these nodes and racks. Name a node's rack too, as masters do; racks start with `/`.
    pub fn on(mut self, places: &[&str]) -> Self {
        self.places = places.iter().map(|&place| place.to_owned()).collect();
        self
    }

    /// Takes nothing but the closest kind of place that was named.
    pub fn only(mut self) -> Self {
        self.relax = false;
        self
    }

    pub(crate) fn requests(&self, id: usize, count: u32) -> Vec<ResourceRequest> {
        let base = ResourceRequest::builder(self.size.clone()).priority(self.priority);
        let base = base.request_id(id as i64).count(count);
        let is_rack = |place: &String| place.starts_with('/');
        let racks_only = self.places.iter().all(is_rack);
        let named = self.places.iter().map(|place| {
            let relax = self.relax || racks_only || !is_rack(place);
            base.clone().resource_name(place).relax_locality(relax).build()
        });
        let mut any = base.clone().relax_locality(self.relax);
        if let Some(label) = &self.label {
            any = any.label(label);
        }
        named.chain([any.build()]).collect()
    }
}
