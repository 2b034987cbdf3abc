//! Questions to a policy. None changes anything.

use niddy_records::QueueReport;

use crate::{Amounts, App, AppKey, Cluster, Master, PartitionKey, QueueKey, Reason, UserKey, Wait};

/// Explains waits, reports figures, and checks the policy's own counts.
pub trait Inspection {
    /// What holds back `app`, whose attempt wants a container. It ends with
    /// [`Cluster::space_wait`] where no limit of the policy binds.
    fn wait(&self, cluster: &Cluster, app: AppKey) -> Option<Wait>;

    /// The reason of [`wait`](Self::wait), without the cost of its words and numbers.
    fn reason(&self, cluster: &Cluster, app: AppKey) -> Option<Reason>;

    /// The group of an application that awaits its master, if its [`reason`](Self::reason) is
    /// always that of the others in it.
    fn wait_group(&self, _: &Cluster, _: AppKey) -> Option<WaitGroup> {
        None
    }

    /// Every queue's figures on one partition, each parent before its children.
    fn queues(&self, cluster: &Cluster, partition: PartitionKey) -> Vec<QueueReport>;

    /// Where `app` stands in its queue and the cluster.
    fn app_usage(&self, cluster: &Cluster, app: AppKey) -> AppUsage;

    /// Checks the policy's own counts against the cluster's, and says which is wrong.
    fn audit(&self, cluster: &Cluster) -> Result<(), String>;
}

/// Applications that await their masters, and that a policy cannot tell apart when it says why.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WaitGroup {
    queue: QueueKey,
    stage: u8,
    user: Option<UserKey>,
    label: Option<PartitionKey>,
    partition: PartitionKey,
    size: Amounts,
}

impl WaitGroup {
    /// The group of `app`, unless it holds something or is particular about nodes. `stage` is the
    /// policy's own number for the limits that it has passed.
    #[doc(hidden)]
    pub fn of(app: &App, stage: u8, depends_on_user: bool) -> Option<Self> {
        let [ask] = app.asks.all() else { return None };
        let is_plain = app.master == Master::Awaited
            && (ask.any.count, ask.locations(), ask.any.relax) == (1, 1, true)
            && app.blacklist().is_empty()
            && app.containers.is_empty()
            && app.reservations.is_empty();
        is_plain.then(|| Self {
            queue: app.queue,
            stage,
            user: depends_on_user.then_some(app.user),
            label: app.label,
            partition: ask.partition,
            size: ask.any.size.clone(),
        })
    }
}

/// Where an application stands. Every number is finite.
#[derive(Clone, Debug, Default)]
pub struct AppUsage {
    /// Its instantaneous fair share, if the policy has one.
    pub fair_share: Option<Amounts>,
    /// Its use as a percentage of its queue's guarantee.
    pub queue_percent: f32,
    /// Its use as a percentage of the cluster.
    pub cluster_percent: f32,
}
