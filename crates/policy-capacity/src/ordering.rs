//! Who is offered a node first. Each order is the order of a plain key, and so is total. In Hadoop:
//! `PriorityUtilizationQueueOrderingPolicy`, `FifoOrderingPolicy`, `FairOrderingPolicy`.

use std::cmp::Reverse;
use std::collections::VecDeque;

use niddy_cluster::{AppKey, Key, PartitionKey, QueueKey};
use niddy_records::{ApplicationId, Millis};

use crate::tree::{Queue, Tree};
use crate::{AppOrder, QueueOrder};

/// A child's place among its siblings, first place least. It is one number in two
/// halves, with the child's key in its lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct QueueRank(u64, u64);

impl QueueRank {
    /// `order` is the parent's.
    #[inline]
    pub(crate) fn of(
        key: QueueKey,
        queue: &Queue,
        partition: PartitionKey,
        order: QueueOrder,
    ) -> Self {
        let (entitlement, usage) = (&queue.entitlements[partition], &queue.usage[partition]);
        let has_no_capacity = entitlement.fractions.of_partition == 0.0;
        let utilization = if has_no_capacity { usage.of_partition } else { usage.of_guarantee };
        let priority = if order == QueueOrder::Priority { queue.rules.priority } else { 0 };
        // Each with its width in bits, the weightiest first.
        let fields: [(u32, u32); 7] = [
            ((!queue.may_use(partition)).into(), 1),
            (has_no_capacity.into(), 1),
            ((utilization >= 1.0).into(), 1),
            (i32::MAX.abs_diff(priority), 32),
            (sortable(utilization), 31),
            (entitlement.tie_break, 30),
            (key.index() as u32, 32),
        ];
        let bits = fields.iter().fold(0, |bits, &(field, width)| bits << width | u128::from(field));
        Self((bits >> 64) as u64, bits as u64)
    }

    #[inline]
    pub(crate) fn queue(self) -> QueueKey {
        QueueKey::from_index(self.1 as u32 as usize)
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

/// An application's place in its leaf, first place least. The id settles it; the time of
/// submission comes along for [`SortedApps::oldest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AppRank(u64, u64, bool, ApplicationId, Millis);

/// What decides an application's place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OrderingKey {
    pub(crate) id: ApplicationId,
    pub(crate) priority: i32,
    pub(crate) submitted_at: Millis,
    pub(crate) started_at: Millis,
    pub(crate) recovered: bool,
    /// Its memory in use when the fair order last looked, which is only after a grant or a release.
    pub(crate) used: i64,
    /// That and the memory that it was asking for then.
    pub(crate) demand: i64,
}

impl OrderingKey {
    pub(crate) fn rank(&self, order: AppOrder, size_based_weight: bool) -> AppRank {
        let priority = i32::MAX.abs_diff(self.priority).into();
        match order {
            AppOrder::Fifo | AppOrder::FifoByLabel => {
                AppRank(0, priority, false, self.id, self.submitted_at)
            }
            AppOrder::RecoveredFirst => {
                AppRank((!self.recovered).into(), priority, false, self.id, self.submitted_at)
            }
            AppOrder::Fair => {
                let weight = match size_based_weight && self.used != 0 {
                    true => libm::log1p(self.demand as f64) / std::f64::consts::LN_2,
                    false => 1.0,
                };
                let load = self.used as f64 / weight;
                AppRank(
                    load.to_bits(),
                    self.started_at,
                    self.demand == 0,
                    self.id,
                    self.submitted_at,
                )
            }
        }
    }
}

/// Applications in order. An offer walks it far more often than it changes, so it is a plain list.
/// Most leave it near the front, which moves only those before them.
#[derive(Clone, Debug, Default)]
pub(crate) struct SortedApps(VecDeque<(AppRank, AppKey)>);

impl SortedApps {
    /// Adds an application, unless it is there already.
    pub(crate) fn insert(&mut self, rank: AppRank, app: AppKey) {
        if let Err(index) = self.0.binary_search_by_key(&rank, |(known, _)| *known) {
            // Each leaf has three of these, so they grow by a quarter and do not double.
            if self.0.len() == self.0.capacity() {
                self.0.reserve_exact(self.0.len() / 4 + 1);
            }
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

    pub(crate) fn first(&self) -> Option<(AppRank, AppKey)> {
        self.0.front().copied()
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = AppKey> {
        self.0.iter().map(|(_, app)| *app)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// When the first of them was submitted.
    pub(crate) fn oldest(&self) -> Option<Millis> {
        self.0.iter().map(|(AppRank(.., submitted_at), _)| *submitted_at).min()
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering;

    use niddy_cluster::{Accounting, Cluster, NewNode, Settings};
    use niddy_records::{NodeId, Resource};
    use proptest::prelude::*;

    use super::*;
    use crate::internal::CapacityScheduler;
    use crate::{Capacity, CapacityConfig, CapacityQueue};

    /// Any two differ, and the order between any three is consistent.
    fn assert_total<T: Ord + std::fmt::Debug>(ranks: &[T]) {
        for (i, left) in ranks.iter().enumerate() {
            for (j, right) in ranks.iter().enumerate() {
                assert_eq!(left.cmp(right) == Ordering::Equal, i == j, "{left:?} and {right:?}");
                assert_eq!(left.cmp(right), right.cmp(left).reverse());
                assert!(ranks.iter().all(|third| !(left < right && right < third) || left < third));
            }
        }
    }

    fn capacity() -> impl Strategy<Value = Capacity> {
        prop_oneof![
            (0..3_i64).prop_map(|gb| Resource::new(gb * 1024, gb).into()),
            (0..3_u8).prop_map(|tens| Capacity::Percent(f32::from(tens) * 10.0)),
            (0..3_u8).prop_map(|weight| Capacity::Weight(weight.into())),
        ]
    }

    /// The ranks of siblings with these capacities, priorities and gigabytes in use.
    fn sibling_ranks(siblings: &[(Capacity, i32, i64)], order: QueueOrder) -> Vec<QueueRank> {
        let queues = siblings.iter().enumerate().map(|(index, (capacity, priority, _))| {
            CapacityQueue::new(&index.to_string())
                .with_capacity(capacity.clone())
                .with_priority(*priority)
        });
        let config = queues
            .fold(CapacityConfig::new().with_mixed_capacities(true), CapacityConfig::with_queue);
        let mut cluster = Cluster::new(&Settings::default(), 0).unwrap();
        let mut scheduler = CapacityScheduler::new(&config, &mut cluster).unwrap();
        let (partition, total) =
            (PartitionKey::DEFAULT, niddy_cluster::Amounts::new(20 * 1024, 20));
        let node =
            cluster.add_node(NewNode { id: NodeId::new("n", 0), rack: "", partition, total });
        scheduler.node_added(&cluster, node);
        scheduler.settle_nodes(&cluster);
        let tree = &mut scheduler.tree;
        let children = tree[QueueKey::ROOT].children.clone();
        let rank = |(child, (.., used)): (QueueKey, &(_, _, i64))| {
            let queue = &mut tree[child];
            queue.usage[partition].used.memory = used * 1024;
            queue.measure(&cluster, partition);
            QueueRank::of(child, queue, partition, order)
        };
        children.into_iter().zip(siblings).map(rank).collect()
    }

    proptest! {
        /// YARN-11745: equal use, with amounts, percentages and zeros among the siblings.
        #[test]
        fn siblings_are_totally_ordered(
            siblings in prop::collection::vec((capacity(), 0..2, 0..4_i64), 2..8),
            order in prop::sample::select(vec![QueueOrder::Utilization, QueueOrder::Priority]),
        ) {
            assert_total(&sibling_ranks(&siblings, order));
        }

        #[test]
        fn applications_are_totally_ordered(
            apps in prop::collection::vec(
                (prop::sample::select(vec![i32::MIN, -1, 0, 1, i32::MAX]), 0..3_u64, any::<bool>(), 0..3_i64, 0..3_i64),
                2..8,
            ),
            size_based_weight: bool,
        ) {
            let ordering = apps.iter().zip(1..).map(|(&(priority, started_at, recovered, used, wanted), number)| {
                let id = ApplicationId::new(0, number);
                OrderingKey { id, priority, submitted_at: 0, started_at, recovered, used, demand: used + wanted }
            });
            for order in [AppOrder::Fifo, AppOrder::Fair, AppOrder::FifoByLabel, AppOrder::RecoveredFirst] {
                let ranks = Vec::from_iter(ordering.clone().map(|app| app.rank(order, size_based_weight)));
                assert_total(&ranks);
                let first = ranks.iter().zip(&apps).min().map(|(_, app)| app.0);
                if order == AppOrder::Fifo {
                    prop_assert_eq!(first, apps.iter().map(|app| app.0).max());
                }
            }
        }
    }
}
