//! What holds an application back. This asks the predicates that decide, and changes nothing.

use niddy_cluster::{
    AppKey, AppUsage, Ask, Cluster, Inspection, PartitionKey, QueueEntry, QueueKey, Reason, Wait,
    WaitGroup,
};
use niddy_records::QueueReport;

use crate::apps::{MasterLimit, ParallelLimit, Phase};
use crate::keys;
use crate::ordering::QueueRank;
use crate::scheduler::CapacityScheduler;
use crate::tree::Queue;
use crate::users::Sharing;

/// A limit of the policy that binds. It is cheap to find, and becomes a [`Wait`] only on request.
#[derive(Clone, Copy, Debug)]
enum Limit {
    Parallel(ParallelLimit),
    Masters(MasterLimit),
    /// Its leaf keeps the label for applications that were submitted with it, or them to it.
    EnforcedPartition,
    User,
    Maximum(QueueKey),
    /// This sibling's headroom is kept for an ask that is too large for it.
    Withheld(QueueKey),
}

impl Inspection for CapacityScheduler {
    fn reason(&self, cluster: &Cluster, app: AppKey) -> Option<Reason> {
        let ask = cluster[app].asks.iter().next()?;
        Some(match self.resolved(cluster).binding_limit(cluster, app, ask) {
            None => {
                return cluster.space_reason(&cluster[app], ask, Some(ask.partition), self.tree.by);
            }
            Some(Limit::Parallel(_)) => Reason::MaxRunningApps,
            Some(Limit::Masters(_)) => Reason::MasterLimit,
            Some(Limit::EnforcedPartition) => Reason::NoLabelAccess,
            Some(Limit::User) => Reason::UserLimit,
            Some(Limit::Maximum(_) | Limit::Withheld(_)) => Reason::QueueMaximum,
        })
    }

    fn wait(&self, cluster: &Cluster, app: AppKey) -> Option<Wait> {
        self.resolved(cluster).wait_of(cluster, app)
    }

    fn wait_group(&self, cluster: &Cluster, app: AppKey) -> Option<WaitGroup> {
        let phase = self.resolved(cluster).apps[app].phase;
        WaitGroup::of(&cluster[app], phase as u8, phase == Phase::Active)
    }

    fn queues(&self, cluster: &Cluster, partition: PartitionKey) -> Vec<QueueReport> {
        self.resolved(cluster).queue_reports(cluster, partition)
    }

    fn app_usage(&self, cluster: &Cluster, app: AppKey) -> AppUsage {
        self.resolved(cluster).usage_of(cluster, app)
    }

    fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        self.resolved(cluster).recount(cluster)
    }
}

impl CapacityScheduler {
    fn wait_of(&self, cluster: &Cluster, app: AppKey) -> Option<Wait> {
        let ask = cluster[app].asks.iter().next()?;
        Some(match self.binding_limit(cluster, app, ask) {
            None => {
                return cluster.space_wait(&cluster[app], ask, Some(ask.partition), self.tree.by);
            }
            Some(Limit::Parallel(limit)) => self.parallel_wait(cluster, app, limit),
            Some(Limit::Masters(limit)) => self.master_wait(cluster, app, limit),
            Some(Limit::EnforcedPartition) => {
                enforced_partition_wait(&self.tree[self.apps[app].queue])
            }
            Some(Limit::Withheld(sibling)) => {
                let wanted = self.blocking_ask(cluster, sibling, ask.partition).unwrap_or(ask);
                maximum_wait(cluster, &self.tree[sibling], wanted).with_note(
                    "the free space is kept for a container that is too large for this queue",
                )
            }
            Some(Limit::User) => self.user_wait(cluster, app, ask),
            Some(Limit::Maximum(queue)) => maximum_wait(cluster, &self.tree[queue], ask),
        })
    }

    fn binding_limit(&self, cluster: &Cluster, app: AppKey, ask: &Ask) -> Option<Limit> {
        let state = &self.apps[app];
        let leaf = &self.tree[state.queue];
        if cluster[ask.partition].nodes == 0 {
            return None;
        }
        if leaf.enforced_partition(cluster[app].label)
            != leaf.enforced_partition(Some(ask.partition))
        {
            return Some(Limit::EnforcedPartition);
        }
        match state.phase {
            Phase::Idle | Phase::Active => {}
            // A place that a move has freed is not given out until the next application ends.
            Phase::Held => {
                let limit =
                    self.parallel_limit(cluster, app).unwrap_or(ParallelLimit::Queue(state.queue));
                return Some(Limit::Parallel(limit));
            }
            Phase::Pending => {
                let partition = state.master_partition;
                let user_limit = || leaf.user_master_limit(cluster, partition, state.user);
                let queue_limit = leaf.master_limit(cluster, partition);
                let limit = leaf.binding_master_limit(state, &queue_limit, user_limit);
                return Some(Limit::Masters(limit.unwrap_or(MasterLimit::Queue)));
            }
        }
        // The nodes that it holds have passed the limits already, and only lack room.
        if state.counters(ask.key).reservations >= ask.any.count {
            return None;
        }
        let at_maximum = || self.queue_at_maximum(cluster, state.queue, ask).map(Limit::Maximum);
        if leaf.is_within_user_limit(cluster, state.user, ask.partition, Sharing::Competing) {
            return at_maximum().or_else(|| self.withholder(cluster, state.queue, ask));
        }
        let inputs = leaf.user_limit_inputs(cluster, ask.partition, Sharing::Competing);
        inputs.reaches_maximum().then(at_maximum).flatten().or(Some(Limit::User))
    }

    /// The nearest queue whose maximum `ask` would pass. One that may have the whole partition is
    /// short of nodes, not of a setting.
    fn queue_at_maximum(&self, cluster: &Cluster, leaf: QueueKey, ask: &Ask) -> Option<QueueKey> {
        let (by, partition) = (self.tree.by, ask.partition);
        let binds = |queue: &QueueEntry<Queue>| {
            let maximum = &queue.entitlements[partition].maximum;
            let above =
                queue.parent.map(|parent| &self.tree[parent].entitlements[partition].maximum);
            let is_own = above.is_some_and(|above| above != maximum)
                || !queue.entitlements[partition].configured;
            let (used, size) = (&queue.usage[partition].used, &ask.any.size);
            let is_full = by.compare(cluster.total(), used, maximum).is_ge();
            is_own && (is_full || !by.fits_in(&(used + size), maximum))
        };
        self.tree.lineage(leaf).find(|(_, queue)| binds(queue)).map(|(key, _)| key)
    }

    /// An earlier sibling of `leaf`, or of a queue above it, that keeps so much of their parent's
    /// spare room that `ask` does not fit in the rest.
    fn withholder(&self, cluster: &Cluster, leaf: QueueKey, ask: &Ask) -> Option<Limit> {
        let (by, partition) = (self.tree.by, ask.partition);
        self.tree.lineage(leaf).find_map(|(own_key, own)| {
            let parent = &self.tree[own.parent?];
            let mut spare = parent.spare(cluster, partition, &cluster[partition].total);
            let rank =
                |key| QueueRank::of(key, &self.tree[key], partition, parent.rules.queue_order);
            let near = &parent.usage[partition].children.near_maximum;
            if near.is_empty() || !by.fits_in(&ask.any.size, &spare) {
                return None;
            }
            let is_blocked = |&key: &QueueKey| self.blocking_ask(cluster, key, partition).is_some();
            let blocked = near.iter().copied().filter(is_blocked).map(rank);
            let mut earlier = Vec::from_iter(blocked.filter(|&other| other < rank(own_key)));
            earlier.sort_unstable();
            let withholder = earlier.into_iter().map(QueueRank::queue).find(|&key| {
                spare -= &self.tree[key].room_to_grow(partition);
                !by.fits_in(&ask.any.size, &spare)
            });
            withholder.map(Limit::Withheld)
        })
    }

    /// The ask at the head of a leaf, if it is larger than the room that the leaf's maximum leaves.
    fn blocking_ask<'a>(
        &self,
        cluster: &'a Cluster,
        leaf: QueueKey,
        partition: PartitionKey,
    ) -> Option<&'a Ask> {
        let (by, queue) = (self.tree.by, &self.tree[leaf]);
        let first = queue.leaf.candidates.iter().find_map(|app| cluster[app].asks.iter().next())?;
        let room = queue.room_to_grow(partition);
        (first.partition == partition
            && by.any_positive(&room)
            && !by.fits_in(&first.any.size, &room))
        .then_some(first)
    }

    fn parallel_wait(&self, cluster: &Cluster, app: AppKey, limit: ParallelLimit) -> Wait {
        let (wait, user) = (Wait::new(Reason::MaxRunningApps), self.apps[app].user);
        let (wait, running, most, key) = match limit {
            ParallelLimit::User => {
                let name = cluster.user_name(user);
                let is_own = self.tree.config.user_max_running.contains_key(name);
                let key = if is_own { format!("user.{name}.") } else { "user.".to_owned() };
                let wait = wait.with_note("the user runs as many applications as they may");
                let most = self.max_running_of(cluster, user);
                (wait, self.user_apps[user].running, most, keys::global(&(key + keys::MAX_RUNNING)))
            }
            ParallelLimit::Queue(key) => {
                let queue = &self.tree[key];
                let key = setting(queue, keys::MAX_RUNNING, queue.options.max_running.is_some());
                (
                    wait.in_queue(&queue.path),
                    queue.running.max(0) as u32,
                    queue.rules.max_running,
                    key,
                )
            }
        };
        let most = most.unwrap_or(u32::MAX);
        wait.with_number("running", running).with_number("limit", most).with_setting(key, most)
    }

    fn master_wait(&self, cluster: &Cluster, app: AppKey, binding: MasterLimit) -> Wait {
        let state = &self.apps[app];
        let (queue, partition) = (&self.tree[state.queue], state.master_partition);
        let wait = Wait::new(Reason::MasterLimit).in_queue(&queue.path);
        let (wait, used, limit) = match (binding, queue.leaf.users.get(state.user)) {
            (MasterLimit::User, Some(user)) => (
                wait.with_note("the user's masters have used up their share"),
                &user.holdings[partition].masters,
                queue.user_master_limit(cluster, partition, state.user),
            ),
            _ => (wait, &queue.usage[partition].masters, queue.master_limit(cluster, partition)),
        };
        let label = &*cluster[partition].name;
        let is_set =
            |label| queue.options.labelled.get(label).is_some_and(|set| set.master_share.is_some());
        let key = match is_set(label) || !queue.entitlements[partition].configured {
            true => queue.prefix.key_on(label, keys::MASTER_SHARE),
            false => setting(queue, keys::MASTER_SHARE, is_set("")),
        };
        wait.with_amounts(cluster.types(), [&state.master, used, &limit])
            .with_setting(key, queue.entitlements[partition].master_share)
    }

    fn user_wait(&self, cluster: &Cluster, app: AppKey, ask: &Ask) -> Wait {
        let (by, state, partition) = (self.tree.by, &self.apps[app], ask.partition);
        let queue = &self.tree[state.queue];
        let limit = queue.user_limit(cluster, state.user, partition, Sharing::Competing);
        let wait = Wait::new(Reason::UserLimit).in_queue(&queue.path);
        let wait = wait.with_amounts(
            cluster.types(),
            [&ask.any.size, queue.leaf.users.used(state.user, partition), &limit],
        );
        let inputs = queue.user_limit_inputs(cluster, partition, Sharing::Competing);
        let (options, rules) = (&queue.options, &queue.rules);
        let name = cluster.user_name(state.user);
        if let Some(weight) = rules.user_weights.get(name).filter(|&&weight| weight < 1.0) {
            let sets_it = |(_, queue): &(_, &QueueEntry<Queue>)| {
                queue.options.user_weights.contains_key(name)
            };
            let source =
                self.tree.lineage(state.queue).find(sets_it).map_or(queue, |(_, queue)| queue);
            let key =
                keys::Prefix::of_queue(&source.path).key(&format!("user-settings.{name}.weight"));
            wait.with_setting(key, weight)
        } else if by.compare(inputs.partition, &inputs.share(), &inputs.ceiling()).is_lt() {
            let key = setting(queue, keys::USER_PERCENT, options.user_percent.is_some());
            wait.with_setting(key, rules.user_percent)
        } else {
            // Raising the default of every queue is seldom what is wanted, unless it is set
            // already.
            let is_own = options.user_factor.is_some() || *self.tree.config.user_factor == 1.0;
            wait.with_setting(setting(queue, keys::USER_FACTOR, is_own), rules.user_factor)
        }
    }
}

/// The key of a setting that a queue has of its own, or else takes from the scheduler.
fn setting(queue: &QueueEntry<Queue>, name: &str, is_own: bool) -> String {
    if is_own { queue.prefix.key(name) } else { keys::global(name) }
}

fn enforced_partition_wait(leaf: &QueueEntry<Queue>) -> Wait {
    let labels = leaf.options.reserved_labels.as_deref().unwrap_or_default().join(",");
    Wait::new(Reason::NoLabelAccess)
        .in_queue(&leaf.path)
        .with_note("a reserved label and the applications submitted with it are kept to each other")
        .with_setting(leaf.prefix.key("ordering-policy.exclusive-enforced-partitions"), labels)
}

fn maximum_wait(cluster: &Cluster, queue: &QueueEntry<Queue>, ask: &Ask) -> Wait {
    let (partition, label) = (ask.partition, &*cluster[ask.partition].name);
    let (used, own) = (&queue.usage[partition].used, &queue.entitlements[partition]);
    let wait = Wait::new(Reason::QueueMaximum).in_queue(&queue.path);
    let wait = wait.with_amounts(cluster.types(), [&ask.any.size, used, &own.maximum]);
    let written = queue.options.labelled.get(label).and_then(|set| set.maximum.as_ref());
    match written {
        Some(maximum) => wait.with_setting(queue.prefix.key_on(label, keys::MAXIMUM), maximum),
        None if partition == PartitionKey::DEFAULT && own.configured && !own.maximum.is_zero() => {
            wait.with_setting(queue.prefix.key(keys::MAXIMUM), 100)
        }
        None => wait
            .with_note("the queue has been given no capacity there")
            .with_setting(queue.prefix.key_on(label, keys::CAPACITY), 0),
    }
}
