//! The limits that can keep an ask from starting although a node has room.

use niddy_cluster::{Amounts, Cluster, Fraction, PartitionKey, QueueKey, UserKey};

use crate::GlobalScheduler;
use crate::shape::Shape;
use crate::usage::{Running, Total, Usage};
use crate::waiting::Class;

/// A limit that binds. It is cheap to return, and gets its numbers only when someone asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    RunningApps(Running),
    Masters,
    User(UserKey),
    /// Jobs that are never preempted stay within their queue's guarantee.
    Unpreemptable,
    /// A queue's maximum on one partition, or with `None` on all together.
    Maximum(QueueKey, Option<PartitionKey>),
}

impl Class {
    /// What `used` would be with this class, in the types that it needs. No limit stops an ask for
    /// another type, even where there is too much of that.
    fn added_to(&self, used: &Amounts) -> Amounts {
        self.total.zip(used, |wanted, used| if wanted == 0 { 0 } else { used + wanted })
    }
}

impl GlobalScheduler {
    /// The limit that keeps `class` from starting, once the changes in `planned` are made.
    pub(crate) fn limit(&self, cluster: &Cluster, class: &Class, planned: &Usage) -> Option<Limit> {
        let full = self.full_of_apps(&class.shape, planned).map(Limit::RunningApps);
        full.or_else(|| self.size_or_user_limit(cluster, class, planned))
    }

    /// The same, among the limits on resources alone.
    pub(crate) fn size_or_user_limit(
        &self,
        cluster: &Cluster,
        class: &Class,
        planned: &Usage,
    ) -> Option<Limit> {
        let Shape { leaf, partition, user, .. } = *class.shape;
        let is_over = |total, most: Fraction| {
            let used = self.used(total, planned);
            // The first container always fits, so that a small limit stops no one for ever.
            !used.is_zero() && self.share(cluster, partition, &class.added_to(&used)).is_above(most)
        };
        if class.shape.is_master {
            let most = self.master_limit(cluster, leaf, partition);
            if most.is_some_and(|most| is_over(Total::Masters(leaf, partition), most)) {
                return Some(Limit::Masters);
            }
        } else if let Some(user) = user
            && let Some(most) = self.user_limit(cluster, leaf, partition, user)
            && is_over(Total::User(leaf, partition, user), most)
        {
            return Some(Limit::User(user));
        }
        self.size_limit(cluster, class, |total| self.used(total, planned))
    }

    /// The limit that would keep `class` from starting even if nothing ran.
    pub(crate) fn lasting_limit(&self, cluster: &Cluster, class: &Class) -> Option<Limit> {
        let mut limits = self.running_limits(&class.shape);
        let closed =
            limits.find(|(_, most)| *most == 0).map(|(whose, _)| Limit::RunningApps(whose));
        closed.or_else(|| self.size_limit(cluster, class, |_| Amounts::ZERO))
    }

    fn size_limit(
        &self,
        cluster: &Cluster,
        class: &Class,
        used: impl Fn(Total) -> Amounts,
    ) -> Option<Limit> {
        let Shape { leaf, partition, .. } = *class.shape;
        if class.shape.constraints().is_unpreemptable {
            let after = class.added_to(&used(Total::Unpreemptable(leaf, partition)));
            let guarantee = self.queues[(leaf, partition)].steady;
            if self.share(cluster, partition, &after).is_above(guarantee) {
                return Some(Limit::Unpreemptable);
            }
        }
        let fits = |used: Amounts, most: &Amounts| {
            class.total.all(&(most - &used), |wanted, room| wanted == 0 || wanted <= room)
        };
        self.queues.lineage(leaf).find_map(|queue| {
            let entitlement = &self.queues[queue].entitlement;
            if let Some(most) = &entitlement.on(partition).maximum
                && !fits(used(Total::Queue(queue, partition)), &most.value)
            {
                return Some(Limit::Maximum(queue, Some(partition)));
            }
            let most = entitlement.maximum.as_ref()?;
            let everywhere = self.queues.partitions.iter().map(|&on| used(Total::Queue(queue, on)));
            let used = everywhere.fold(Amounts::ZERO, |sum, used| sum + &used);
            (!fits(used, &most.value)).then_some(Limit::Maximum(queue, None))
        })
    }

    fn full_of_apps(&self, shape: &Shape, planned: &Usage) -> Option<Running> {
        let running = |whose| self.usage.running(whose) + planned.running(whose);
        let mut limits = self.running_limits(shape);
        limits.find(|&(whose, most)| running(whose) >= most.into()).map(|(whose, _)| whose)
    }

    /// The limits on running applications that starting `shape` would count against.
    pub(crate) fn running_limits(&self, shape: &Shape) -> impl Iterator<Item = (Running, u32)> {
        let of_user = |user| Some((Running::User(user), *self.user_max_running.get(user)?));
        let of_queue = |queue: QueueKey| {
            let most = self.queues[queue].entitlement.max_running.as_ref()?;
            Some((Running::Queue(queue), most.value))
        };
        let queues = self.queues.lineage(shape.leaf).filter_map(of_queue);
        let limits = shape.user.and_then(of_user).into_iter().chain(queues);
        shape.is_first.then_some(limits).into_iter().flatten()
    }

    /// The most that a leaf's masters may hold. It is a fraction of what the leaf is due or, where
    /// queues have guarantees, of what it could grow to now if that is more.
    pub(crate) fn master_limit(
        &self,
        cluster: &Cluster,
        leaf: QueueKey,
        partition: PartitionKey,
    ) -> Option<Fraction> {
        let entitlement = &self.queues[leaf].entitlement;
        let (own, state) = (entitlement.on(partition), &self.queues[(leaf, partition)]);
        let fraction = own.master_share.as_ref()?.value;
        if entitlement.weight.is_some() {
            return Some(state.due.scale(fraction));
        }
        let reach = self.usage.of(Total::Queue(leaf, partition)) + &cluster[partition].free;
        let reach = self.share(cluster, partition, &reach).min(own.ceiling);
        Some(reach.max(own.minimum).scale(fraction))
    }

    /// The most that one user may hold in a leaf: a multiple of its guarantee, if it has one.
    pub(crate) fn user_limit(
        &self,
        cluster: &Cluster,
        leaf: QueueKey,
        partition: PartitionKey,
        user: UserKey,
    ) -> Option<Fraction> {
        let entitlement = &self.queues[leaf].entitlement;
        let (users, guarantee) = (entitlement.users.as_ref()?, entitlement.on(partition).minimum);
        let factor = users.factor.as_ref().filter(|_| guarantee > Fraction::ZERO)?.value;
        Some(guarantee.scale(factor * users.weight(cluster.user_name(user))))
    }

    /// Whether what `user` runs in `leaf` counts against a limit of the jobs of other leaves.
    pub(crate) fn shares_a_limit(&self, leaf: QueueKey, user: UserKey) -> bool {
        self.user_max_running.get(user).is_some()
            || self.queues[leaf].parent.is_some_and(|parent| self.queues[parent].has_limits)
    }

    /// Notes how many applications `user` may run at once.
    pub(crate) fn read_user_limit(&mut self, cluster: &Cluster, user: UserKey) {
        match self.policy.user_max_running(cluster.user_name(user)) {
            Some(most) => self.user_max_running.insert(user, most.value),
            None => drop(self.user_max_running.remove(user)),
        }
    }
}
