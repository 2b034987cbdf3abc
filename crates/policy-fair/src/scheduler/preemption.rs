//! The queues and the starved applications, as preemption sees them. In Hadoop: `FSContext`,
//! `FSStarvedApps`.

use niddy_cluster::preemption::{
    AppShares, SharedQueue, Starvation, StarvationCheck, StarvationPolicy, Starved,
};
use niddy_cluster::{Amounts, AppKey, Cluster, NodeKey, Preemptible, QueueTree};

use super::FairScheduler;

impl Preemptible for FairScheduler {
    fn as_starvation(&self) -> Option<&dyn StarvationPolicy> {
        Some(self)
    }

    fn as_starvation_mut(&mut self) -> Option<&mut dyn StarvationPolicy> {
        Some(self)
    }
}

impl StarvationPolicy for FairScheduler {
    /// Hadoop's `FSPreemptionThread`, in its constructor, adds time to the cool-down for the freed
    /// space to be granted: ten passes of continuous scheduling. It means four heartbeats
    /// otherwise, but reads their interval before it is set.
    fn watch_starvation(&mut self, check: Option<StarvationCheck>) {
        let to_allocate =
            self.allocations.continuous_period.map_or(0, |period| period.saturating_mul(10));
        let extend = |check: StarvationCheck| StarvationCheck {
            cool_down: check.cool_down.saturating_add(to_allocate),
            ..check
        };
        (self.monitor.check, self.monitor.seen) = (check.map(extend), None);
    }

    fn take_starved(&mut self) -> Vec<Starved> {
        let apps = std::mem::take(&mut self.monitor.starved).into_iter();
        apps.filter_map(|app| Some(Starved { app, lacks: self.starvation(app)?.clone() })).collect()
    }

    fn starvation(&self, app: AppKey) -> Option<&Starvation> {
        self.attempts.get(app).map(|attempt| attempt.starvation())
    }

    fn snapshot(&self, cluster: &Cluster) -> QueueTree<SharedQueue> {
        self.queues.map(|_, queue| SharedQueue {
            calculator: queue.calculator(cluster),
            used: queue.used.clone(),
            share: queue.fair_share.clone(),
            minimum: queue.settings.minimum.clone(),
            maximum: self.maximum(cluster, queue),
            preemptable: queue.settings.is_preemptable,
        })
    }

    fn hold_preempted_space(&mut self, node: NodeKey, app: AppKey, amount: &Amounts) {
        if let Some(attempt) = self.attempts.get(app).filter(|_| !amount.is_zero()) {
            self.preempted_space.add(node, app, attempt.id, amount);
            self.skipping.note_change();
        }
    }

    fn release_preempted_space(&mut self) {
        if !std::mem::take(&mut self.preempted_space).is_empty() {
            self.skipping.note_change();
        }
    }
}

impl AppShares for FairScheduler {
    #[inline]
    fn share(&self, app: AppKey) -> Amounts {
        self.fair_share_of(app).unwrap_or_default()
    }

    /// The queue that its attempt started in decides.
    fn is_master_preemptable(&self, app: AppKey) -> bool {
        self.attempts.get(app).is_some_and(|attempt| attempt.is_master_preemptable)
    }

    fn master_room(&self, cluster: &Cluster, app: AppKey, unused: &Amounts) -> Option<Amounts> {
        let leaf = &self.queues[self.attempts.get(app).filter(|it| it.needs_master)?.leaf];
        Some(leaf.master_limit(&self.maximum(cluster, leaf), unused)? - &leaf.masters_used)
    }

    fn preempted_on(&self, node: NodeKey) -> Amounts {
        self.preempted_space.total_on(node)
    }
}
