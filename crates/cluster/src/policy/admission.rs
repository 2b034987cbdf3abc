//! What a policy takes in: applications, into which queue, and containers of which size.

use std::collections::BTreeSet;

use niddy_records::{ApplicationId, Millis};

use crate::{Amounts, AppKey, Calculator, Cluster, Master, PartitionKey, QueueKey, Wait};

/// Decides where an application goes, who may touch it, and what it may ask for.
pub trait Admission {
    /// The calculator by which a container fits on a node.
    fn calculator(&self) -> Calculator;

    /// The size that is granted for a valid ask of `size`, where `maximum` is the most allowed.
    fn normalize(&self, cluster: &Cluster, size: &Amounts, maximum: &Amounts) -> Amounts;

    /// Whether labels mean anything to it.
    fn has_partitions(&self) -> bool;

    /// Whether a task's size may be rounded up past its queue's own maximum allocation, as far as
    /// the cluster's.
    fn rounds_past_queue_maximum(&self) -> bool {
        self.has_partitions()
    }

    /// What the applications in a leaf queue may ask for.
    fn ask_rules(&self, queue: QueueKey) -> &AskRules;

    /// Any further objection to a request of `size`, which has not been normalised.
    fn check_ask(&self, _: &Cluster, _app: AppKey, _size: &Amounts) -> Result<(), Wait> {
        Ok(())
    }

    /// Applies the placement rules, and settles ACLs, priority and lifetime.
    fn place(&mut self, cluster: &Cluster, applicant: &Applicant<'_>) -> Result<Placed, Wait>;

    /// Takes `app` into the queue that [`place`](Self::place) chose, creating it if need be. The
    /// master has been validated. If this fails, the application is forgotten with no more calls.
    /// Until it returns, [`App::queue`](crate::App::queue) means nothing.
    fn admit(
        &mut self,
        cluster: &Cluster,
        app: AppKey,
        applicant: &Applicant<'_>,
        placed: &Placed,
    ) -> Result<Admitted, Wait>;

    /// The application, with no attempt and no container, is about to be forgotten.
    fn app_removed(&mut self, cluster: &Cluster, app: AppKey);

    /// Makes room for so many applications.
    fn reserve_room(&mut self, _apps: usize) {}

    /// The applications that a limit has let go since the last call, which changes their
    /// [`wait_group`](crate::Inspection::wait_group). Some may have ended since.
    fn take_let_go(&mut self) -> BTreeSet<AppKey> {
        BTreeSet::new()
    }

    /// Moves `app` with all that it holds, or changes nothing. The core then sets its queue.
    fn move_app(&mut self, cluster: &Cluster, app: AppKey, to: &str) -> Result<QueueKey, Wait>;

    /// The longest that an application may live in a queue, if there is a limit.
    fn longest_lifetime(&self, _queue: QueueKey) -> Option<Millis> {
        None
    }

    /// Gives `app` the allowed priority nearest to `wanted`, and returns it for the core to set.
    /// `None` says that the policy has no priorities.
    fn set_priority(
        &mut self,
        _: &Cluster,
        _app: AppKey,
        _wanted: i32,
    ) -> Option<Result<i32, Wait>> {
        None
    }

    /// The full path of a queue.
    fn queue_path(&self, queue: QueueKey) -> &str;

    /// The queue with this full path.
    fn find_queue(&self, path: &str) -> Option<QueueKey>;

    /// Whether a queue's ACLs let `user` submit to it.
    fn admits(&self, queue: QueueKey, user: &str, groups: &[String]) -> bool;

    /// Whether `user` may manage the applications of a queue.
    fn administers(&self, queue: QueueKey, user: &str, groups: &[String]) -> bool;
}

/// A submission, as placement sees it.
#[derive(Clone, Debug)]
pub struct Applicant<'a> {
    /// Its id.
    pub id: ApplicationId,
    /// Its name.
    pub name: &'a str,
    /// Its user.
    pub user: &'a str,
    /// The user's groups, the primary one first.
    pub groups: &'a [String],
    /// The service that submits it for the user.
    pub real_user: Option<&'a str>,
    /// The queue that it names, if any. When recovering, the full path that it was in.
    pub queue: Option<&'a str>,
    /// Its tags.
    pub tags: &'a [String],
    /// The priority that it asks for.
    pub priority: Option<i32>,
    /// The lifetime that it asks for.
    pub lifetime: Option<Millis>,
    /// What kind of master it has; `Awaited` for a managed one.
    pub master: Master,
    /// Whether it was accepted before a restart, so that rules and limits are past.
    pub recovering: bool,
    /// Whether placement rules once chose `queue`, so that they are past if it can still be had.
    pub placed_before: bool,
}

/// Where a submission will go.
#[derive(Clone, Debug)]
pub struct Placed {
    /// The queue, which need not exist yet.
    pub queue: String,
    /// Whether a rule chose it.
    pub by_rule: bool,
    /// The application's priority.
    pub priority: i32,
    /// What its master may ask for.
    pub rules: AskRules,
}

/// Where a submission went.
#[derive(Clone, Debug)]
pub struct Admitted {
    /// Its leaf queue.
    pub queue: QueueKey,
    /// Its priority.
    pub priority: i32,
    /// How long after its submission it is killed.
    pub lifetime: Option<Millis>,
}

/// What the applications in one queue may ask for.
#[derive(Clone, Debug, Default)]
pub struct AskRules {
    /// The queue's own maximum allocation, with the key that sets it.
    pub maximum: Option<(Amounts, String)>,
    /// The partition of an ask that names no label. `None` is the default partition.
    pub default_partition: Option<PartitionKey>,
    /// The labels that may be named.
    pub access: Access,
}

/// The labels that a queue may use, beside the default partition.
#[derive(Clone, Debug, Default)]
pub enum Access {
    /// Any label of the cluster.
    #[default]
    All,
    /// Only these, with the key that lists them if there is one.
    Only(Vec<PartitionKey>, Option<String>),
}
