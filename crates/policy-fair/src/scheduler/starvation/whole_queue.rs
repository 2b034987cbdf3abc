//! Starvation of a leaf as a whole, which Hadoop does not look for.
//!
//! Hadoop judges each application against its own part of its queue's share. Among many small
//! applications that part is less than one container, so a queue can hold nothing and have nobody
//! to preempt for. Here a leaf that has been below its threshold for its timeout claims the rest of
//! its share, and deals it to its applications in whole containers.

use std::iter::repeat_n;

use niddy_cluster::preemption::Starvation;
use niddy_cluster::{Amounts, AppKey, Cluster, QueueKey};

use crate::scheduler::FairScheduler;

impl FairScheduler {
    /// Adds those of `with_demand` that get a part of what `key` is owed to the starved.
    pub(super) fn check_whole_queue(
        &mut self,
        cluster: &Cluster,
        key: QueueKey,
        with_demand: &[AppKey],
    ) {
        with_demand
            .iter()
            .for_each(|&app| self.attempts[app].starvation_mut().queue_share = Amounts::ZERO);
        let Some(mut left) = self.owed_to_queue(cluster, key) else { return };
        let share = self.queues[key].fair_share.clone();
        let largest = cluster.largest_node().unwrap_or(cluster.total());

        let containers = |app: AppKey| {
            let sizes = cluster[app].asks.iter().map(|ask| (&ask.any.size, ask.any.count as usize));
            (app, sizes.flat_map(|(size, count)| repeat_n(size, count)))
        };
        let able =
            with_demand.iter().copied().filter(|&app| !self.is_over_master_share(cluster, app));
        let mut takers: Vec<_> = able.map(containers).collect();
        while !takers.is_empty() {
            takers.retain_mut(|(app, sizes)| {
                let Some(size) = sizes.next().filter(|size| size.fits_in(largest)) else {
                    return false;
                };
                let counted = shared_part(size, &share);
                if counted.is_zero() || !counted.fits_in(&left) {
                    return false;
                }
                left -= &counted;
                let starvation = self.attempts[*app].starvation_mut();
                if starvation.queue_share.is_zero() {
                    *starvation = Starvation::default();
                    self.monitor.starved.push(*app);
                }
                starvation.queue_share += size;
                true
            });
        }
    }

    /// What a starved leaf lacks of its share, less what is already being freed for it.
    fn owed_to_queue(&mut self, cluster: &Cluster, key: QueueKey) -> Option<Amounts> {
        let (leaf, now) = (&mut self.queues[key], cluster.now());
        let used = shared_part(&leaf.used, &leaf.fair_share);
        let target =
            leaf.fair_share.scale(leaf.settings.fair_share_threshold.into()).min(&leaf.demand);
        let is_below = self.calculator.compare_top_share(cluster.total(), &used, &target).is_lt();
        let timeout = leaf.settings.fair_share_timeout;
        self.monitor
            .is_overdue(&mut leaf.clocks.fair_share, is_below, timeout, now)
            .then_some(())?;

        let mut owed = leaf.fair_share.min(&leaf.demand) - &used;
        for app in leaf.sorted_apps.merge(Some(&leaf.sorted_masters)) {
            let attempt = &self.attempts[app];
            if attempt.cools_down_at > now {
                owed -= &attempt.starvation().queue_share.min(cluster[app].asks.pending());
            }
        }
        Some(owed.non_negative())
    }
}

/// `amounts` without the types of which `share` has none, since no policy above divides them.
fn shared_part(amounts: &Amounts, share: &Amounts) -> Amounts {
    amounts.zip(share, |amount, share| if share > 0 { amount } else { 0 })
}
