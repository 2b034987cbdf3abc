//! What each queue is due: a partition, divided down the tree by minimum, weight and maximum.

use niddy_cluster::{ExactClaim, Fraction, PartitionKey, QueueKey, divide_exactly};

use crate::GlobalScheduler;

impl GlobalScheduler {
    /// Works out what each queue would be due if all had work.
    pub(crate) fn refresh_steady_dues(&mut self) {
        for partition in self.queues.partitions.clone() {
            for (queue, steady) in self.divide(partition, |_| true) {
                self.queues[(queue, partition)].steady = steady;
            }
        }
    }

    /// Brings every queue's [`due`](crate::queues::QueueState::due) up to date.
    pub(crate) fn refresh_dues(&mut self) {
        if !std::mem::take(&mut self.queues.are_dues_stale) {
            return;
        }
        for partition in self.queues.partitions.clone() {
            for (queue, due) in self.dues(partition) {
                self.queues[(queue, partition)].due = due;
            }
        }
        self.claims.note_dues_changed();
    }

    pub(crate) fn dues(&self, partition: PartitionKey) -> Vec<(QueueKey, Fraction)> {
        self.divide(partition, |queue| self.queues[(queue, partition)].has_work)
    }

    /// Divides a partition down the tree, among the queues that are `active`.
    fn divide(
        &self,
        partition: PartitionKey,
        active: impl Fn(QueueKey) -> bool,
    ) -> Vec<(QueueKey, Fraction)> {
        let mut dues = vec![(QueueKey::ROOT, Fraction::WHOLE)];
        let mut next = 0;
        while let Some(&(parent, due)) = dues.get(next) {
            let claim = |&child: &QueueKey| {
                let entitlement = &self.queues[child].entitlement;
                let (own, weight) = (entitlement.on(partition), entitlement.weight);
                let weight = weight.or(self.balances().then_some(own.minimum.0));
                match active(child) {
                    true => ExactClaim::new(weight.unwrap_or(0), own.minimum.0, own.ceiling.0),
                    false => ExactClaim::new(0, 0, 0),
                }
            };
            let children = &self.queues[parent].children;
            let parts = divide_exactly(due.0, &Vec::from_iter(children.iter().map(claim)));
            dues.extend(children.iter().copied().zip(parts.into_iter().map(Fraction)));
            next += 1;
        }
        dues
    }
}
