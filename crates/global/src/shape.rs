//! An ask's shape: all about it that could keep it from starting.

use std::sync::Arc;

use niddy_cluster::{
    App, AppKey, Ask, Cluster, Constraints, Master, PartitionKey, QueueKey, UserKey,
};
use smallvec::{SmallVec, smallvec};

use crate::GlobalScheduler;
use crate::nodes::Room;

/// What must start together: one task, or a gang.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) leaf: QueueKey,
    pub(crate) partition: PartitionKey,
    /// The largest first.
    pub(crate) groups: SmallVec<[Group; 1]>,
    /// Its user, where that makes a difference.
    pub(crate) user: Option<UserKey>,
    /// Whether starting it makes one more application run, where that is limited.
    pub(crate) is_first: bool,
    pub(crate) is_master: bool,
    /// Its priority, where the order of its leaf does not follow that but preemption may.
    pub(crate) priority: Option<i32>,
    pub(crate) constraints: Option<Arc<Constraints>>,
    /// The rack or other domain that its gang already runs in.
    pub(crate) domain: Option<Arc<str>>,
    /// The one ask that has this shape, if it refuses nodes by name.
    pub(crate) only: Option<(AppKey, u32)>,
}

/// Some tasks of one ask.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Group {
    pub(crate) size: Room,
    pub(crate) count: u32,
    /// How far that ask comes after the first of the gang.
    pub(crate) offset: u32,
}

impl Shape {
    pub(crate) fn constraints(&self) -> &Constraints {
        self.constraints.as_deref().unwrap_or(Constraints::NONE)
    }

    /// How many times it is to start, where `ask` is its first ask.
    #[cfg(feature = "preemption")]
    pub(crate) fn starts_wanted(&self, ask: &Ask) -> u32 {
        if self.tasks() > 1 { 1 } else { ask.any.count }
    }

    pub(crate) fn tasks(&self) -> usize {
        self.groups.iter().map(|group| group.count as usize).sum()
    }
}

impl GlobalScheduler {
    /// The shape of each thing that an application waits for, with the index of its first ask.
    pub(crate) fn shapes(&self, cluster: &Cluster, key: AppKey) -> SmallVec<[(Shape, u32); 1]> {
        let (app, leaf) = (&cluster[key], self.apps[key].leaf);
        let is_user_limited = self.user_max_running.get(app.user).is_some();
        let queue = &self.queues[leaf];
        let tells_users_apart =
            is_user_limited || queue.entitlement.users.is_some() || self.config.half_life.is_some();
        let shape = |index: u32, ask: &Ask, groups| Shape {
            leaf,
            partition: ask.partition,
            groups,
            user: tells_users_apart.then_some(app.user),
            is_first: app.containers.is_empty() && (is_user_limited || queue.limits_running),
            is_master: app.master == Master::Awaited,
            priority: queue.job_order.as_ref().map(|_| self.apps[key].priority),
            constraints: app.constraints.clone(),
            domain: self.domain_of_gang(cluster, app),
            only: (refuses_nodes(ask) || !app.blacklist().is_empty()).then_some((key, index)),
        };
        let group = |ask: &Ask, count, offset| Group {
            size: Room::new(self.fit_by, &ask.most_size()),
            count,
            offset,
        };
        let asks = (0..).zip(app.asks.all()).filter(|(_, ask)| ask.any.count > 0);
        let first = asks.clone().next().filter(|_| !app.is_gang_stopped);
        let Some((start, first)) = first else { return SmallVec::new() };
        let mut lacking = lacking_for_gang(app);
        if lacking == 0 {
            let single = |(index, ask)| (shape(index, ask, smallvec![group(ask, 1, 0)]), index);
            return asks.map(single).collect();
        }
        let mut groups = SmallVec::<[Group; 1]>::new();
        for (index, ask) in asks.filter(|(_, ask)| ask.partition == first.partition) {
            let count = ask.any.count.min(lacking);
            groups.extend((count > 0).then(|| group(ask, count, index - start)));
            lacking -= count;
        }
        groups.sort_by(|left, right| right.size.cmp(&left.size));
        smallvec![(shape(start, first, groups), start)]
    }
}

fn refuses_nodes(ask: &Ask) -> bool {
    !ask.any.relax || ask.places().any(|(_, level)| !level.relax)
}

/// How many more tasks an application needs before its gang is whole. A master is no part of it.
fn lacking_for_gang(app: &App) -> u32 {
    let least = app.constraints().gang.filter(|_| app.master != Master::Awaited).unwrap_or(0);
    least.saturating_sub(app.tasks() as u32)
}
