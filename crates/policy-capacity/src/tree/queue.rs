//! One queue, and the limits that follow from its own figures. In Hadoop: `AbstractCSQueue`.

use niddy_cluster::{Access, Amounts, Calculator, Cluster, PartitionKey};
use niddy_records::{Millis, QueueState};

use super::children::{ChildEntry, SortedChildren};
use super::entitlement::Entitlement;
use super::managed::Template;
use super::rules::Rules;
use crate::apps::Leaf;
use crate::config::{Options, Shared};
use crate::keys::Prefix;
use crate::partitions::PerPartition;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Leaf,
    Parent,
    /// A parent with a [`ManagedCreation`](crate::ManagedCreation).
    ManagedParent,
}

/// How a queue came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Configured,
    Flexible,
    Managed,
    /// For applications whose queue was gone after a restart.
    Recovery,
}

#[derive(Clone, Debug)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Queue {
    /// The tree's calculator, which changes only with a restart.
    pub(crate) by: Calculator,
    pub(crate) kind: Kind,
    pub(crate) origin: Origin,
    pub(crate) state: QueueState,
    pub(crate) usage: PerPartition<Usage>,
    pub(crate) entitlements: PerPartition<Entitlement>,
    /// Empty for a parent.
    pub(crate) leaf: Leaf,
    pub(crate) rules: Rules,
    pub(crate) name: String,
    /// Where its settings are written: under its own path, or in a template.
    pub(crate) prefix: Prefix,
    pub(crate) options: Shared<Options>,
    /// The applications in and below it.
    pub(crate) admitted: u32,
    /// Those of them that count against `max-parallel-apps`. Hadoop's
    /// `CapacityScheduler.moveApplication` does not carry a parent's count along when an
    /// application moves, so it can fall below zero.
    pub(crate) running: i64,
    pub(crate) last_submission: Millis,
    /// Whether the last look for idle queues found it empty.
    pub(super) seen_idle: bool,
    /// What a managed parent gives each of its leaves.
    pub(super) template: PerPartition<Template>,
}

/// What a queue and those below it have and want on one partition.
#[derive(Clone, Debug, Default)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Usage {
    /// Containers and reservations.
    pub(crate) used: Amounts,
    pub(crate) pending: Amounts,
    /// `used` over the guarantee. As with Hadoop's `CSQueueUtils.updateUsedCapacity`, it stands
    /// until use or the cluster next changes.
    pub(crate) of_guarantee: f32,
    /// `used` over the partition.
    pub(crate) of_partition: f32,
    pub(super) entry: ChildEntry,
    /// The containers that lazy preemption has condemned.
    pub(crate) killable: Amounts,
    pub(crate) children: SortedChildren,
    pub(crate) reserved: Amounts,
    /// A leaf's charge for the masters of its active applications.
    pub(crate) masters: Amounts,
}

impl Queue {
    pub(super) fn new(path: &str, name: &str, kind: Kind, origin: Origin, by: Calculator) -> Self {
        Self {
            prefix: Prefix::of_queue(path),
            name: name.to_owned(),
            by,

            kind,
            origin,
            state: QueueState::Running,
            options: Shared::default(),
            rules: Rules::default(),
            entitlements: PerPartition::default(),
            usage: PerPartition::default(),
            admitted: 0,
            running: 0,
            last_submission: 0,
            seen_idle: false,
            template: PerPartition::default(),
            leaf: Leaf::default(),
        }
    }

    #[inline]
    pub(crate) fn is_leaf(&self) -> bool {
        self.kind == Kind::Leaf
    }

    #[inline]
    pub(crate) fn may_use(&self, partition: PartitionKey) -> bool {
        match &self.rules.asks.access {
            Access::All => true,
            Access::Only(labels, _) => {
                partition == PartitionKey::DEFAULT || labels.contains(&partition)
            }
        }
    }

    /// Brings the two ratios of its use up to date.
    #[inline(always)]
    pub(crate) fn measure(&mut self, cluster: &Cluster, partition: PartitionKey) {
        let by = self.by;
        let (total, entitlement) = (&cluster[partition].total, &self.entitlements[partition]);
        let usage = &mut self.usage[partition];
        if !by.any_positive(total) {
            (usage.of_guarantee, usage.of_partition) = (0.0, 0.0);
            return;
        }
        let guarantee = entitlement.promised.as_ref().unwrap_or(&entitlement.guarantee);
        let guarantee = by.max(total, guarantee, cluster.minimum());
        usage.of_guarantee = by.divide(total, &usage.used, guarantee);
        usage.of_partition = by.divide(total, &usage.used, total);
    }

    /// What a parent has left for its children to grow into, given its own `limit`.
    #[inline(always)]
    pub(crate) fn spare(
        &self,
        cluster: &Cluster,
        partition: PartitionKey,
        limit: &Amounts,
    ) -> Amounts {
        let (usage, maximum) = (&self.usage[partition], &self.entitlements[partition].maximum);
        let by = self.by;
        by.sum(
            &by.difference(by.min(cluster.total(), limit, maximum), &usage.used),
            &usage.killable,
        )
    }

    /// What it may grow to while its parent has `spare` left.
    #[inline(always)]
    pub(crate) fn limit_within(
        &self,
        cluster: &Cluster,
        partition: PartitionKey,
        spare: &Amounts,
    ) -> Amounts {
        self.by.round_down(&self.by.sum(spare, &self.usage[partition].used), cluster.minimum())
    }

    /// A leaf keeps the limit of an offer for its headroom, up to this. Whichever partition the offer
    /// was of, Hadoop's `AbstractLeafQueue.updateCurrentResourceLimits` caps it by the maximum on
    /// the default one, and reads it back as a limit there.
    #[inline]
    pub(crate) fn most_to_publish(&self, cluster: &Cluster) -> Amounts {
        self.by.round_down(&self.entitlements[PartitionKey::DEFAULT].maximum, cluster.minimum())
    }

    /// Whether it has an attempt, or below it an application. The `global` rules tell it of no
    /// attempts.
    pub(crate) fn is_occupied(&self) -> bool {
        if self.is_leaf() {
            self.leaf.attempts() + self.leaf.entered > 0
        } else {
            self.admitted > 0
        }
    }
}
