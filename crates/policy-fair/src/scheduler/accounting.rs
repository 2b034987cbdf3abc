//! Keeps the queues' use, demand and order in step with the cluster. In Hadoop:
//! `FSQueue.incUsedResource`, `FSAppAttempt.getHeadroom`.

use niddy_cluster::{
    Accounting, Amounts, AppKey, AskChange, Asks, Cluster, Container, ContainerKey, Node, NodeKey,
};

use super::FairScheduler;
use super::attempt::Attempt;
use crate::SchedulingPolicy;

impl Accounting for FairScheduler {
    fn attempt_started(&mut self, cluster: &Cluster, app: AppKey, _recovering: bool) {
        let leaf = self.leaf_of[app];
        let attempt =
            Attempt::new(cluster, app, (leaf, &self.queues[leaf].path), &self.allocations);
        self.attempts.insert(app, attempt);
        match self.running_limit(cluster, cluster[app].user, leaf) {
            None => self.let_run(cluster, app),
            Some(_) => self.hold(cluster, app),
        }
        self.reorder_lineage(cluster, app);
    }

    fn attempt_ended(&mut self, cluster: &Cluster, app: AppKey, _: &Asks) {
        let (leaf, was_running) = (self.attempts[app].leaf, self.attempts[app].is_running);
        self.leave_leaf(cluster, app);
        self.untrack(cluster, app);
        self.attempts.remove(app);
        self.reorder_queues(cluster, leaf);
        if was_running {
            self.release_successors(cluster, cluster[app].user, leaf);
        }
    }

    fn ask_changed(&mut self, cluster: &Cluster, app: AppKey, _: &AskChange) {
        self.asks_sent(cluster, app, true);
    }

    /// Most asks only change a count, which moves nobody until the next update.
    fn asks_sent(&mut self, cluster: &Cluster, app: AppKey, _totals: bool) {
        if self.measure_asks(cluster, app) {
            self.reorder_lineage(cluster, app);
        } else if self.attempts.get(app).is_some() {
            self.note_if_demand_changed(cluster, app);
        }
    }

    /// What the leaf of `app` lacks of its fair share, as far as the cluster and the leaf's maximum
    /// allow. Only `drf` has a share of vcores, and no policy reports further types.
    #[inline]
    fn headroom(&mut self, cluster: &Cluster, app: AppKey) -> Amounts {
        let Some(attempt) = self.attempts.get_mut(app) else { return Amounts::ZERO };
        let unused = attempt.blacklisted.deduct(cluster, app, cluster.total() - cluster.used());
        let leaf = &self.queues[attempt.leaf];
        let maximum = self.maximum(cluster, leaf);
        let left = |of: &Amounts, index| of.get(index).saturating_sub(leaf.used.get(index));
        let room = |index| unused.get(index).min(left(&maximum, index));
        let due = |index| left(&leaf.fair_share, index).max(0).min(room(index));
        Amounts::new(due(0), if leaf.policy == SchedulingPolicy::Drf { due(1) } else { room(1) })
    }

    fn node_added(&mut self, cluster: &Cluster, key: NodeKey) {
        self.node_resized(cluster, key);
    }

    fn node_removed(&mut self, cluster: &Cluster, key: NodeKey, node: &Node) {
        self.preempted_space.forget(key);
        self.attempts.iter_mut().for_each(|(_, attempt)| attempt.blacklisted.node_left(key, node));
        self.node_resized(cluster, key);
    }

    fn node_resized(&mut self, _: &Cluster, _: NodeKey) {
        self.note_everything_changed();
        self.queues.is_steady_stale = true;
    }

    #[inline]
    fn granted(&mut self, cluster: &Cluster, container: ContainerKey, _reserved: bool) {
        let container = &cluster[container];
        let (app, size) = (container.app, &container.size);
        if self.attempts.get(app).is_some_and(|attempt| attempt.needs_master) {
            self.count_master(cluster, app, size);
        }
        if !self.preempted_space.is_empty() {
            self.preempted_space.consume(container.node, cluster[app].attempt, size);
        }
        if cluster[app].asks.get(container.key).is_none_or(|ask| ask.any.count == 0) {
            self.measure_asks(cluster, app);
        }
        self.charge(cluster, app, |used| *used += size);
    }

    fn recovered(&mut self, cluster: &Cluster, container: ContainerKey) {
        self.granted(cluster, container, false);
    }

    #[inline]
    fn ended(&mut self, cluster: &Cluster, _: ContainerKey, container: &Container) {
        self.charge(cluster, container.app, |used| *used -= &container.size);
        self.count_unused(cluster);
    }

    fn reserved(&mut self, cluster: &Cluster, container: ContainerKey) {
        self.note_reservations(cluster, cluster[container].app);
    }

    fn unreserved(&mut self, cluster: &Cluster, _: ContainerKey, container: &Container) {
        self.note_reservations(cluster, container.app);
    }
}

impl FairScheduler {
    /// An attempt has been granted its first container, which counts as its master.
    #[inline(never)]
    fn count_master(&mut self, cluster: &Cluster, app: AppKey, size: &Amounts) {
        self.clear_position(app);
        self.give_own_share(app);
        let attempt = &mut self.attempts[app];
        (attempt.needs_master, attempt.master_size) = (false, size.clone());
        attempt.blacklisted.start_from(cluster[app].blacklist());
        let leaf = &mut self.queues[attempt.leaf];
        leaf.masters_used += size;
        leaf.keeps_position_up_to = None;
    }
}
