//! Which leaves have waited long enough for their due to take it from others.

use niddy_cluster::{Amounts, Cluster, Fraction, PartitionKey, QueueKey, Timeouts};
use niddy_records::Millis;

use crate::GlobalScheduler;
use crate::usage::Total;
use crate::waiting::Class;

/// Since when a leaf has had a waiting task that would keep it within its minimum, and its due.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Clocks {
    pub(super) minimum: Option<Millis>,
    pub(super) due: Option<Millis>,
}

impl GlobalScheduler {
    /// Whether starting `class` on top of `planned` keeps its leaf within its due, or within `most`
    /// if that is given.
    pub(super) fn is_within_due(
        &self,
        cluster: &Cluster,
        class: &Class,
        planned: &Amounts,
        most: Option<Fraction>,
    ) -> bool {
        let (leaf, partition) = (class.shape.leaf, class.shape.partition);
        let after = self.usage.of(Total::Queue(leaf, partition)) + planned + &class.total;
        let most = most.unwrap_or(self.queues[(leaf, partition)].due);
        most > Fraction::ZERO && !self.share(cluster, partition, &after).is_above(most)
    }

    /// Whether a leaf's jobs preempt those of lower priority in it.
    pub(super) fn preempts_within(&self, leaf: QueueKey) -> bool {
        self.config.preemption.as_ref().is_some_and(|terms| terms.within_queue)
            && self.queues[leaf].entitlement.is_preemptable_within
    }

    /// Starts and stops the clocks of the leaves that have changed.
    pub(super) fn check_clocks(&mut self, cluster: &Cluster) {
        let leaves = match &mut self.claims.to_check {
            Some(leaves) if leaves.is_empty() => return,
            Some(leaves) => Vec::from_iter(leaves.drain()),
            all @ None => {
                *all = Some(Default::default());
                self.claims.clocks.retain(|(leaf, _), _| self.queues.knows(*leaf));
                self.queues.all.clone()
            }
        };
        for leaf in leaves.into_iter().filter(|&leaf| self.queues.knows(leaf)) {
            for &partition in &self.queues.partitions {
                let before = self.claims.clocks.remove(&(leaf, partition)).unwrap_or_default();
                let [minimum, due] = self.shortfalls(cluster, leaf, partition);
                let clock = |is_short: bool, since: Option<_>| {
                    is_short.then(|| since.unwrap_or(cluster.now()))
                };
                if minimum || due {
                    let (minimum, due) = (clock(minimum, before.minimum), clock(due, before.due));
                    self.claims.clocks.insert((leaf, partition), Clocks { minimum, due });
                }
            }
        }
    }

    /// Whether a leaf has a waiting task within its minimum; and whether it has one within its due,
    /// while it is below the threshold of that.
    fn shortfalls(&self, cluster: &Cluster, leaf: QueueKey, partition: PartitionKey) -> [bool; 2] {
        let (entitlement, state) =
            (&self.queues[leaf].entitlement, &self.queues[(leaf, partition)]);
        if state.waiting_classes.is_empty() {
            return [false; 2];
        }
        let share = self.share(cluster, partition, self.usage.of(Total::Queue(leaf, partition)));
        let any_within = |most| {
            let mut classes = state.waiting_classes.values().map(|&key| &self.waiting.classes[key]);
            most > Fraction::ZERO
                && !share.is_above(most)
                && classes
                    .any(|class| self.is_within_due(cluster, class, &Amounts::ZERO, Some(most)))
        };
        let threshold = entitlement.timeouts.map_or(1.0, |timeouts| timeouts.threshold);
        let is_low = threshold >= 1.0 || share.is_below(state.due.scale(threshold));
        [any_within(entitlement.on(partition).minimum), is_low && any_within(state.due)]
    }

    /// When each of a leaf's running clocks runs out, with the share that it may then claim. Where
    /// queues have no timeouts, that is at the next round.
    pub(super) fn timeouts(
        &self,
        leaf: QueueKey,
        partition: PartitionKey,
        clocks: Clocks,
    ) -> impl Iterator<Item = (Millis, Fraction)> {
        let entitlement = &self.queues[leaf].entitlement;
        let interval = self.config.preemption.as_ref().map_or(1, |terms| terms.interval);
        let end = |since: Option<Millis>, timeout: fn(Timeouts) -> Millis| match entitlement
            .timeouts
        {
            Some(timeouts) => since?.checked_add(timeout(timeouts)).filter(|&at| at < Millis::MAX),
            None => since?.checked_next_multiple_of(interval),
        };
        let minimum =
            end(clocks.minimum, |it| it.minimum).zip(Some(entitlement.on(partition).minimum));
        let due = end(clocks.due, |it| it.due).zip(Some(self.queues[(leaf, partition)].due));
        minimum.into_iter().chain(due)
    }
}
