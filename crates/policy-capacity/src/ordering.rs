//! Who is offered a node first. Each order is the order of a plain key, and so is total.

use std::cmp::Reverse;

use niddy_cluster::{AppKey, PartitionKey, QueueKey};
use niddy_records::{ApplicationId, Millis};

use crate::tree::{Queue, Tree};
use crate::{AppOrder, QueueOrder};

/// A child's place among its siblings, first place least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct QueueRank {
    has_no_access: bool,
    has_no_capacity: bool,
    is_satisfied: bool,
    priority: Reverse<i32>,
    utilization: u32,
    tie_break: u32,
}

impl QueueRank {
    /// `order` is the parent's.
    #[inline]
    pub(crate) fn of(queue: &Queue, partition: PartitionKey, order: QueueOrder) -> Self {
        let (entitlement, usage) = (&queue.entitlements[partition], &queue.usage[partition]);
        let has_no_capacity = entitlement.fractions.of_partition == 0.0;
        let utilization = if has_no_capacity { usage.of_partition } else { usage.of_guarantee };
        Self {
            has_no_access: !queue.may_use(partition),
            has_no_capacity,
            is_satisfied: utilization >= 1.0,
            priority: Reverse(if order == QueueOrder::Priority { queue.rules.priority } else { 0 }),
            utilization: sortable(utilization),
            tie_break: entitlement.tie_break,
        }
    }
}

/// The bits of a number that is not negative are in its order, with NaN last as in Java.
#[inline]
fn sortable(number: f32) -> u32 {
    number.abs().to_bits()
}

impl Tree {
    /// Among children that are equally used, the one with the larger guarantee goes first: by its
    /// written amounts if it has any, and else by its part of the partition. List order is last.
    pub(crate) fn break_ties(&mut self, parent: QueueKey) {
        let partitions = Vec::from_iter(self[parent].usage.iter().map(|(partition, _)| partition));
        for partition in partitions {
            let mut children = self[parent].children.clone();
            children.sort_by_cached_key(|&child| {
                let own = &self[child].entitlements[partition];
                let amounts = (!own.least.is_zero()).then(|| {
                    Vec::from_iter(self.by.types().chain([1]).map(|index| own.least.get(index)))
                });
                let part = if amounts.is_some() { 0 } else { sortable(own.fractions.of_partition) };
                Reverse((amounts, part))
            });
            for (child, place) in children.into_iter().zip(0..) {
                self[child].entitlements[partition].tie_break = place;
            }
        }
    }
}

/// An application's place in its leaf, first place least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AppRank(u64, u64, bool, ApplicationId);

/// What decides an application's place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Credentials {
    pub(crate) id: ApplicationId,
    pub(crate) priority: i32,
    pub(crate) started_at: Millis,
    pub(crate) recovered: bool,
    /// Its memory in use when the fair order last looked, which is only after a grant or a release.
    pub(crate) used: i64,
    /// That and the memory that it was asking for then.
    pub(crate) demand: i64,
}

impl Credentials {
    pub(crate) fn rank(&self, order: AppOrder, size_based_weight: bool) -> AppRank {
        let priority = i32::MAX.abs_diff(self.priority).into();
        match order {
            AppOrder::Fifo | AppOrder::FifoByLabel => AppRank(0, priority, false, self.id),
            AppOrder::RecoveredFirst => AppRank((!self.recovered).into(), priority, false, self.id),
            AppOrder::Fair => {
                let weight = match size_based_weight && self.used != 0 {
                    true => libm::log1p(self.demand as f64) / std::f64::consts::LN_2,
                    false => 1.0,
                };
                let load = self.used as f64 / weight;
                AppRank(load.to_bits(), self.started_at, self.demand == 0, self.id)
            }
        }
    }
}

/// Applications in order. An offer walks it far more often than it changes, so it is a plain list.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roster(Vec<(AppRank, AppKey)>);

impl Roster {
    /// Adds an application, unless it is there already.
    pub(crate) fn insert(&mut self, rank: AppRank, app: AppKey) {
        if let Err(index) = self.0.binary_search_by_key(&rank, |(known, _)| *known) {
            self.0.insert(index, (rank, app));
        }
    }

    /// Takes an application out, if it is there.
    pub(crate) fn remove(&mut self, rank: AppRank) {
        if let Ok(index) = self.0.binary_search_by_key(&rank, |(known, _)| *known) {
            self.0.remove(index);
        }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<AppKey> {
        self.0.get(index).map(|(_, app)| *app)
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = AppKey> {
        self.0.iter().map(|(_, app)| *app)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn oldest(&self) -> Option<ApplicationId> {
        self.0.iter().map(|(AppRank(.., id), _)| *id).min()
    }
}
