//! The periodic update: a new snapshot of demand, then shares from the root down. In Hadoop:
//! `FairScheduler.update`.
//!
//! Hadoop recomputes everything each time. The result depends only on a few inputs, so here each
//! change of one marks what it touches, and an update visits only that.

use niddy_cluster::{Amounts, AppKey, Cluster, QueueKey};

use super::FairScheduler;
use super::attempt::weight;

/// What the next update has to look at.
#[derive(Clone, Debug, Default)]
pub(super) struct PendingUpdate {
    attempts: Vec<AppKey>,
    /// Queues whose members' demand has changed.
    queues: Vec<QueueKey>,
    division: bool,
    everything: bool,
}

impl PendingUpdate {
    #[inline]
    pub(super) fn is_anything(&self) -> bool {
        !self.attempts.is_empty() || !self.queues.is_empty() || self.division || self.everything
    }

    /// Drops queues that are being removed.
    pub(super) fn forget(&mut self, gone: &[QueueKey]) {
        self.queues.retain(|key| !gone.contains(key));
    }
}

impl FairScheduler {
    #[inline]
    pub(super) fn note_if_demand_changed(&mut self, cluster: &Cluster, key: AppKey) {
        let attempt = &mut self.attempts[key];
        if !attempt.is_demand_due
            && attempt.demand != &cluster[key].used + cluster[key].asks.pending()
        {
            attempt.is_demand_due = true;
            self.due.attempts.push(key);
        }
    }

    pub(super) fn note_demand_changed(&mut self, key: QueueKey) {
        if !std::mem::replace(&mut self.queues[key].is_demand_due, true) {
            self.due.queues.push(key);
        }
    }

    /// Notes that the claims on the share of `key` have changed.
    pub(super) fn note_claims_changed(&mut self, key: QueueKey) {
        self.queues[key].is_division_due = true;
        self.queues.update_lineage(key, |queue| queue.is_division_due_below = true);
        self.due.division = true;
    }

    /// Notes a change of the nodes or of the configuration.
    pub(super) fn note_everything_changed(&mut self) {
        (self.is_stale, self.due.everything) = (true, true);
    }

    pub(super) fn update(&mut self, cluster: &Cluster) {
        if !self.due.is_anything() {
            return;
        }
        self.refresh_if_stale(cluster);
        self.count_unused(cluster);
        if std::mem::take(&mut self.due.everything) {
            self.queues[QueueKey::ROOT].fair_share = cluster.total().clone();
            for key in self.queues.subtree(QueueKey::ROOT) {
                self.note_demand_changed(key);
                self.note_claims_changed(key);
                self.list_as_sharing(key);
            }
        }
        while let Some(app) = self.due.attempts.pop() {
            self.update_attempt_demand(cluster, app);
        }
        while let Some(key) = self.due.queues.pop() {
            self.update_queue_demand(cluster, key);
        }
        if std::mem::take(&mut self.due.division) {
            self.update_shares(cluster, QueueKey::ROOT);
        }
        self.skipping.note_change();
    }

    fn update_attempt_demand(&mut self, cluster: &Cluster, key: AppKey) {
        let Some(attempt) = self.attempts.get_mut(key) else { return };
        let (app, leaf) = (&cluster[key], attempt.leaf);
        let demand = &app.used + app.asks.pending();
        self.queues[leaf].members_demand += &(&demand - &attempt.demand);
        let weight = weight(&self.allocations, &demand);
        (attempt.demand, attempt.is_demand_due) = (demand, false);
        if std::mem::replace(&mut attempt.weight, weight) != weight {
            self.give_own_share(key);
            self.note_claims_changed(leaf);
        }
        self.reorder_attempt(cluster, key);
        self.note_demand_changed(leaf);
    }

    fn update_queue_demand(&mut self, cluster: &Cluster, key: QueueKey) {
        self.queues[key].is_demand_due = false;
        let mut growth = Amounts::ZERO;
        self.queues.update_lineage(key, |queue| {
            queue.members_demand += &growth;
            let demand = queue.members_demand.min(&queue.maximum);
            growth = &demand - &queue.demand;
            queue.demand = demand;
        });
        self.reorder_queues(cluster, key);
    }
}
