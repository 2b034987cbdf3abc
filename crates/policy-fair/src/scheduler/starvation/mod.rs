//! Who has been below their share for too long. Preemption picks the victims. In Hadoop:
//! `FSLeafQueue.updateStarvedApps`, `FSAppAttempt.fairShareStarvation`.
//!
//! Each check stamps whoever it finds at their share, and timeouts run from that stamp. Checks that
//! would find just what the last one found are skipped, and their stamps are made up for at the
//! next check that runs.

mod whole_queue;

use std::cmp::Ordering;

use niddy_cluster::preemption::StarvationCheck;
use niddy_cluster::{Amounts, AppKey, Cluster, QueueKey, Rules, millis};
use niddy_records::{AttemptId, Millis};
use smallvec::SmallVec;

use super::FairScheduler;
use super::attempt::Attempt;
use crate::rounding;

/// Since when a leaf has been below its minimum, and below its fair share.
#[derive(Clone, Debug, Default)]
pub(crate) struct LeafClocks {
    min_share: Clock,
    fair_share: Clock,
    /// Whether any of its attempts may ever have been found starved, here or before a move.
    pub(super) has_had_starved: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Clock {
    last_satisfied: Millis,
    /// The last check stamped it, and so would have those that were skipped since.
    is_held: bool,
}

impl LeafClocks {
    pub(super) fn new(now: Millis) -> Self {
        let clock = Clock { last_satisfied: now, is_held: false };
        Self { min_share: clock, fair_share: clock, has_had_starved: false }
    }
}

/// The state of the checks.
#[derive(Clone, Debug, Default)]
pub(super) struct StarvationMonitor {
    pub(super) check: Option<StarvationCheck>,
    /// Those found by the last check, in order.
    pub(super) starved: Vec<AppKey>,
    /// The attempts that the last check stamped.
    satisfied: Vec<(AppKey, AttemptId)>,
    /// The cluster's version at the last check, and when a check first saw that version.
    pub(super) seen: Option<(u64, Millis)>,
    /// When the next timeout runs out.
    timeout: Option<Millis>,
    /// When the next cool-down does.
    retry: Option<Millis>,
}

impl StarvationMonitor {
    /// The next update, at a multiple of `interval`, whose check could differ from the last.
    #[inline]
    pub(super) fn next_check(&self, cluster: &Cluster, interval: Millis) -> Option<Millis> {
        self.check?;
        let soonest = cluster.next_multiple(interval);
        if self.seen.is_none_or(|(version, _)| version != cluster.version()) {
            return Some(soonest);
        }
        let deadline = self.timeout.into_iter().chain(self.retry).min()?;
        Some(deadline.checked_next_multiple_of(interval)?.max(soonest))
    }

    /// Whether something last satisfied at `since` has now waited `timeout`.
    fn has_run_out(&mut self, since: Millis, timeout: Millis, now: Millis) -> bool {
        let Some(end) = since.checked_add(timeout).filter(|_| timeout != Millis::MAX) else {
            return false;
        };
        if now < end {
            self.timeout = Some(self.timeout.map_or(end, |known| known.min(end)));
        }
        now >= end
    }

    /// Stamps `clock` unless `is_below`, and says whether it has been below for `timeout`.
    fn is_overdue(
        &mut self,
        clock: &mut Clock,
        is_below: bool,
        timeout: Millis,
        now: Millis,
    ) -> bool {
        if !is_below {
            *clock = Clock { last_satisfied: now, is_held: true };
        }
        is_below && self.has_run_out(clock.last_satisfied, timeout, now)
    }

    fn retry_at(&mut self, time: Millis) {
        self.retry = Some(self.retry.map_or(time, |known| known.min(time)));
    }
}

impl FairScheduler {
    /// Whether all that is left is to find the same applications starved again, although that has
    /// already happened twice over and changed nothing.
    pub(super) fn is_only_retrying(&self, cluster: &Cluster) -> bool {
        let StarvationMonitor {
            check: Some(check),
            seen: Some((version, since)),
            timeout: None,
            ..
        } = self.monitor
        else {
            return false;
        };
        let heartbeat = millis(cluster.settings().heartbeat_interval());
        let round = check
            .cool_down
            .saturating_add(self.allocations.update_interval)
            .saturating_add(heartbeat);
        let idle_for = cluster.now().saturating_sub(since.max(self.skipping.last_counted));
        version == cluster.version() && self.monitor.retry.is_some() && idle_for / 2 >= round
    }

    /// Runs the check that belongs to the update in hand.
    pub(super) fn check_starvation(&mut self, cluster: &Cluster) {
        let Some(check) = self.monitor.check else { return };
        let now = cluster.now();
        self.stamp_skipped_checks(now);
        let monitor = &mut self.monitor;
        let unchanged = monitor.seen.filter(|(version, _)| *version == cluster.version());
        monitor.seen = unchanged.or(Some((cluster.version(), now)));
        (monitor.timeout, monitor.retry) = (None, None);
        monitor.starved.clear();
        if !is_busy(cluster, check) {
            return;
        }
        let mut with_demand = Vec::new();
        for index in 0..self.queues.leaves.len() {
            let leaf = self.queues.leaves[index];
            self.list_with_demand(leaf, now, &mut with_demand);
            self.check_leaf(cluster, leaf, &with_demand, check);
        }
    }

    fn check_leaf(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        with_demand: &[AppKey],
        check: StarvationCheck,
    ) {
        let flags = |attempt: &Attempt| {
            (attempt.starvation().is_none(), attempt.starvation().is_for_queue())
        };
        let before: SmallVec<[_; 32]> =
            with_demand.iter().map(|&app| flags(&self.attempts[app])).collect();
        let first = self.monitor.starved.len();
        if check.whole_queues {
            self.check_whole_queue(cluster, leaf, with_demand);
        }
        if self.monitor.starved.len() == first {
            let (count, owed) = self.check_fair_shares(cluster, leaf, with_demand);
            let count = count.max(self.check_min_share(cluster, leaf, with_demand, &owed));
            self.monitor.starved.extend(&with_demand[..count]);
        }
        self.queues[leaf].clocks.has_had_starved |= self.monitor.starved.len() > first;
        for &app in &self.monitor.starved[first..] {
            self.attempts[app].cools_down_at = cluster.now().saturating_add(check.cool_down);
            // Without it, the next check reaches applications that this one did not.
            self.monitor.retry = Some(cluster.now());
        }
        for (&app, before) in with_demand.iter().zip(before) {
            if flags(&self.attempts[app]) != before {
                self.reorder_lineage(cluster, app);
                self.skipping.note_change();
            }
        }
    }

    fn stamp_skipped_checks(&mut self, now: Millis) {
        let interval = self.allocations.update_interval;
        let previous = (now - now % interval).saturating_sub(interval);
        for (app, id) in self.monitor.satisfied.drain(..) {
            if let Some(attempt) = self.attempts.get_mut(app).filter(|attempt| attempt.id == id) {
                attempt.last_at_fair_share = attempt.last_at_fair_share.max(previous);
            }
        }
        for index in 0..self.queues.leaves.len() {
            let leaf = self.queues.leaves[index];
            let LeafClocks { min_share, fair_share, .. } = &mut self.queues[leaf].clocks;
            for clock in [min_share, fair_share].into_iter().filter(|clock| clock.is_held) {
                *clock =
                    Clock { last_satisfied: clock.last_satisfied.max(previous), is_held: false };
            }
        }
    }

    /// The attempts of `leaf` that want more and are not cooling down, in the order of its policy.
    fn list_with_demand(&mut self, leaf: QueueKey, now: Millis, with_demand: &mut Vec<AppKey>) {
        with_demand.clear();
        let leaf = &self.queues[leaf];
        // With no timeout a check ends at the first, so a backlog there costs nothing.
        let timeout = leaf.settings.fair_share_timeout.min(leaf.settings.min_share_timeout);
        let most =
            if timeout == Millis::MAX && !leaf.clocks.has_had_starved { 1 } else { usize::MAX };
        for app in leaf.sorted_apps.merge(Some(&leaf.sorted_masters)).take(most) {
            match self.attempts[app].cools_down_at {
                time if time > now => self.monitor.retry_at(time),
                _ => with_demand.push(app),
            }
        }
    }

    /// Goes through `with_demand` up to the first that is not starved, even if only its timeout is
    /// still running. Returns how many were, and what they are owed together.
    fn check_fair_shares(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        with_demand: &[AppKey],
    ) -> (usize, Amounts) {
        let (leaf, now) = (&self.queues[leaf], cluster.now());
        let (settings, by, mut owed) = (&leaf.settings, leaf.calculator(cluster), Amounts::ZERO);
        for (position, &app) in with_demand.iter().enumerate() {
            let (attempt, used) = (&mut self.attempts[app], &cluster[app].used);
            let threshold = attempt.fair_share(leaf).scale(settings.fair_share_threshold.into());
            let target = threshold.min(&attempt.demand);
            let is_below = by.compare_top_share(cluster.total(), used, &target) == Ordering::Less;
            if !is_below {
                attempt.last_at_fair_share = now;
                self.monitor.satisfied.push((app, attempt.id));
            }
            let is_starved = is_below
                && self.monitor.has_run_out(
                    attempt.last_at_fair_share,
                    settings.fair_share_timeout,
                    now,
                );
            attempt.starvation_mut().fair_share =
                if is_starved { target.shortfall(used) } else { Amounts::ZERO };
            if attempt.starvation().fair_share.is_zero() {
                return (position, owed);
            }
            owed += &attempt.starvation().fair_share;
        }
        (with_demand.len(), owed)
    }

    /// Deals what `leaf` lacks of its minimum, beyond what is `owed` already, to `with_demand` in
    /// order. Returns how many got a part.
    fn check_min_share(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        with_demand: &[AppKey],
        owed: &Amounts,
    ) -> usize {
        let leaf = &mut *self.queues[leaf];
        // Hadoop's `FSLeafQueue.minShareStarvation` takes a surplus of a further type for a lack.
        let shortfall = |amount: &Amounts, less: &Amounts| match cluster.rules() {
            Rules::Hadoop => amount.shortfall(less),
            _ => (amount - less).non_negative(),
        };
        let lack = shortfall(&leaf.settings.minimum.min(&leaf.demand), &leaf.used);
        let (clock, timeout) = (&mut leaf.clocks.min_share, leaf.settings.min_share_timeout);
        let is_starved = self.monitor.is_overdue(clock, !lack.is_zero(), timeout, cluster.now());
        let mut left = shortfall(&if is_starved { lack } else { Amounts::ZERO }, owed);
        let (by, mut count) = (leaf.calculator(cluster), 0);
        for &app in with_demand {
            let attempt = &mut self.attempts[app];
            if left.is_zero() {
                attempt.starvation_mut().min_share = Amounts::ZERO;
                continue;
            }
            let wanted =
                (&attempt.demand - &cluster[app].used).shortfall(&attempt.starvation().fair_share);
            // One that wants more than is left gets the difference, rather than what is left. That
            // looks like a slip in Hadoop's `FSLeafQueue.updateStarvedAppsMinshare`, but it decides
            // how much is preempted.
            (attempt.starvation_mut().min_share, left) =
                match by.compare(cluster.total(), &wanted, &left) {
                    Ordering::Greater => (wanted.shortfall(&left), Amounts::ZERO),
                    _ => (wanted.clone(), shortfall(&left, &wanted)),
                };
            count += 1;
        }
        count
    }
}

/// Whether enough of the cluster is in use for anyone to be starved.
fn is_busy(cluster: &Cluster, check: StarvationCheck) -> bool {
    let part = |index| rounding::utilisation(cluster.used().get(index), cluster.total().get(index));
    let is_over = |index| part(index) > check.utilization_threshold;
    match check.whole_queues {
        true => (0..cluster.types().width()).any(is_over),
        false => !part(0).is_nan() && !part(1).is_nan() && (0..2).any(is_over),
    }
}
