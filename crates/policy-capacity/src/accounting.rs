//! Keeps the queues' and users' figures in step with the cluster. In Hadoop:
//! `AbstractCSQueue.allocateResource`, `AbstractCSQueue.releaseResource`.

use niddy_cluster::{
    Accounting, Amounts, AppKey, AskChange, Asks, Cluster, Container, ContainerKey, Level, Master,
    Node, NodeKey, PartitionKey, QueueKey,
};
use niddy_records::{ContainerId, ContainerState};

use crate::apps::Phase;
use crate::scheduler::CapacityScheduler;
use crate::users::Sharing;

#[inline]
fn negated(amounts: &Amounts) -> Amounts {
    amounts.map(|amount| -amount)
}

impl Accounting for CapacityScheduler {
    fn attempt_started(&mut self, cluster: &Cluster, app: AppKey, recovering: bool) {
        self.start_attempt(cluster, app, recovering);
    }

    fn attempt_ended(&mut self, cluster: &Cluster, app: AppKey, asks: &Asks) {
        self.end_attempt(cluster, app, asks);
    }

    fn ask_changed(&mut self, cluster: &Cluster, app: AppKey, change: &AskChange) {
        let AskChange { before, after, .. } = change;
        self.apps[app].forgets_unlabelled &= change.partition_after != PartitionKey::DEFAULT;
        let leaf = self.apps[app].queue;
        // In this order, an ask that is only renewed never leaves its queues wanting nothing.
        self.charge_ask(leaf, change.partition_after, after, 1);
        self.charge_ask(leaf, change.partition_before, before, -1);
        if cluster[app].asks.is_empty() {
            self.stop_asking(cluster, app);
        } else if before.count == 0 && after.count > 0 {
            self.start_asking(cluster, app);
        }
        self.review_reservations(cluster, app);
    }

    fn asks_sent(&mut self, cluster: &Cluster, app: AppKey, totals: bool) {
        self.review_reservations(cluster, app);
        let weighs_demand = self.tree[self.apps[app].queue].rules.size_based_weight;
        if totals && weighs_demand && cluster[app].master != Master::Awaited {
            self.unsort(app);
        }
    }

    fn headroom(&mut self, cluster: &Cluster, app: AppKey) -> Amounts {
        self.read_headroom(cluster, app)
    }

    fn node_added(&mut self, cluster: &Cluster, node: NodeKey) {
        self.node_resized(cluster, node);
    }

    fn node_removed(&mut self, cluster: &Cluster, key: NodeKey, node: &Node) {
        self.passes.forget(key);
        self.killable.forget_node(key);
        self.node_order.forget(key, node.partition);
        // Hadoop does this in `CapacityScheduler.removeNode`, and again in
        // `updateNodeLabelsAndQueueResource` on hearing that the label has gone. The second time
        // can start more masters.
        self.note_nodes_changed(cluster);
        self.note_nodes_changed(cluster);
    }

    fn node_resized(&mut self, cluster: &Cluster, node: NodeKey) {
        self.passes.open(cluster, node);
        self.note_nodes_changed(cluster);
    }

    fn node_relabelled(&mut self, cluster: &Cluster, node: NodeKey, before: PartitionKey) {
        // With no application, a label that is only repeated changes nothing.
        if before == cluster[node].partition && self.tree[QueueKey::ROOT].admitted == 0 {
            return;
        }
        self.count_relabelling(cluster, node, before);
        self.recount_killable(cluster);
        if before != cluster[node].partition {
            self.node_order.forget(node, before);
        }
        self.note_nodes_changed(cluster);
    }

    fn settle_nodes(&mut self, cluster: &Cluster) {
        self.resolve_if_due(cluster);
    }

    /// A reservation already counts as use, so its fulfilment changes no queue's or user's.
    #[inline]
    fn granted(&mut self, cluster: &Cluster, key: ContainerKey, was_reserved: bool) {
        let container = &cluster[key];
        let (app, asked) = (container.app, &container.asked);
        self.charge_pending(
            self.apps[app].queue,
            asked.partition,
            &negated(container.asked_size()),
        );
        if cluster[app].asks.get(container.key).is_none_or(|ask| ask.any.count == 0) {
            self.review_reservations(cluster, app);
        }
        if cluster[app].asks.is_empty() {
            self.stop_asking(cluster, app);
        }
        if was_reserved {
            self.count_reservation(cluster, container, false);
            self.passes.open(cluster, container.node);
        } else {
            self.charge_container(cluster, container, &container.size);
            self.unsort(app);
        }
    }

    fn recovered(&mut self, cluster: &Cluster, key: ContainerKey) {
        self.charge_container(cluster, &cluster[key], &cluster[key].size);
    }

    fn ended(&mut self, cluster: &Cluster, _: ContainerKey, container: &Container) {
        self.count_end(cluster, container);
        if container.killable {
            self.killable_ended(cluster, container);
        }
    }

    fn stopped(&mut self, cluster: &Cluster, node: NodeKey, container: ContainerId) {
        self.killable.remove(node, container);
        self.passes.open(cluster, node);
    }

    fn reserved(&mut self, cluster: &Cluster, key: ContainerKey) {
        let container = &cluster[key];
        self.count_reservation(cluster, container, true);
        self.charge_container(cluster, container, &container.size);
        self.unsort(container.app);
    }

    fn unreserved(&mut self, cluster: &Cluster, _: ContainerKey, container: &Container) {
        self.count_end(cluster, container);
    }
}

impl CapacityScheduler {
    /// Adds `change`, which may be negative, to the use of an application's user and queues.
    #[inline]
    fn charge(
        &mut self,
        cluster: &Cluster,
        app: AppKey,
        leaf: QueueKey,
        partition: PartitionKey,
        change: &Amounts,
    ) {
        self.tree.charge_lineage(leaf, partition, |queue| {
            queue.usage[partition].used += change;
            queue.measure(cluster, partition);
            true
        });
        self.tree.note_if_near_maximum(leaf, partition);
        let (queue, state) = (&mut self.tree[leaf], &mut self.apps[app]);
        queue.leaf.users.look_up(state);
        queue.charge_user(cluster, state.user, partition, change);
        if self.tree.config.eager_user_limits {
            self.tree[leaf].refresh_user_limit(cluster, partition, Sharing::Competing);
        }
    }

    /// Enters a container or a reservation as use, or with a negative `change` takes it off.
    #[inline]
    fn charge_container(&mut self, cluster: &Cluster, container: &Container, change: &Amounts) {
        let (app, partition) = (container.app, cluster[container.node].partition);
        self.charge(cluster, app, self.apps[app].queue, partition, change);
    }

    #[inline]
    fn charge_pending(&mut self, leaf: QueueKey, partition: PartitionKey, change: &Amounts) {
        self.tree.charge_lineage(leaf, partition, |queue| {
            let pending = &mut queue.usage[partition].pending;
            let was_zero = pending.is_zero();
            *pending += change;
            was_zero != pending.is_zero()
        });
    }

    /// Adds what an ask wants to what is pending, or with a `sign` of -1 takes it off.
    pub(crate) fn charge_ask(
        &mut self,
        leaf: QueueKey,
        partition: PartitionKey,
        level: &Level,
        sign: i64,
    ) {
        if level.count == 0 {
            return;
        }
        self.charge_pending(leaf, partition, &level.size.times(level.count).map(|it| it * sign));
        let largest = &mut self.tree[leaf].leaf.largest_ask;
        if level.size.fits_in(largest) {
            return self.tree.note_if_near_maximum(leaf, partition);
        }
        *largest = level.size.max(largest);
        for partition in Vec::from_iter(self.tree[leaf].usage.iter().map(|(key, _)| key)) {
            self.tree.note_if_near_maximum(leaf, partition);
        }
    }

    /// Counts a reservation as such, or with `false` no longer. Either starts its renewals afresh.
    fn count_reservation(&mut self, cluster: &Cluster, container: &Container, holds: bool) {
        let change = if holds { container.size.clone() } else { negated(&container.size) };
        let (state, partition) = (&mut self.apps[container.app], cluster[container.node].partition);
        *state.reserved_mut(partition) += &change;
        let counters = state.counters_mut(container.key);
        counters.reservations =
            if holds { counters.reservations + 1 } else { counters.reservations - 1 };
        (counters.renewals, counters.reserved_at) = (0, cluster.now());
        self.tree.update_lineage(state.queue, |queue| queue.usage[partition].reserved += &change);
    }

    /// A container or a reservation has ended.
    #[inline]
    pub(crate) fn count_end(&mut self, cluster: &Cluster, container: &Container) {
        if container.state == ContainerState::Reserved {
            self.count_reservation(cluster, container, false);
        }
        self.charge_container(cluster, container, &negated(&container.size));
        self.unsort(container.app);
        self.passes.open(cluster, container.node);
    }

    pub(crate) fn move_container(
        &mut self,
        cluster: &Cluster,
        key: ContainerKey,
        from: QueueKey,
        to: QueueKey,
    ) {
        let container = &cluster[key];
        let partition = cluster[container.node].partition;
        for (leaf, change) in [(from, negated(&container.size)), (to, container.size.clone())] {
            self.charge(cluster, container.app, leaf, partition, &change);
            if container.state == ContainerState::Reserved {
                self.tree.update_lineage(leaf, |queue| queue.usage[partition].reserved += &change);
            }
        }
    }

    /// Carries the containers of a node that has a new label over from the partition `before`.
    pub(crate) fn count_relabelling(
        &mut self,
        cluster: &Cluster,
        node: NodeKey,
        before: PartitionKey,
    ) {
        let after = cluster[node].partition;
        for key in cluster.by_id(&cluster[node].containers) {
            let Container { app, ref size, master, .. } = cluster[key];
            let leaf = self.apps[app].queue;
            self.charge(cluster, app, leaf, before, &negated(size));
            self.charge(cluster, app, leaf, after, size);
            if master {
                self.move_master(app, after);
            }
        }
    }

    pub(crate) fn start_asking(&mut self, cluster: &Cluster, app: AppKey) {
        let state = &mut self.apps[app];
        let queue = &mut self.tree[state.queue];
        state.counts_as_asking = queue.start_asking(cluster, state.user, state.counts_as_asking);
        if state.phase == Phase::Active {
            queue.leaf.add_candidate(state.rank, app);
        }
    }

    pub(crate) fn stop_asking(&mut self, cluster: &Cluster, app: AppKey) {
        let state = &mut self.apps[app];
        let was_counted = std::mem::take(&mut state.counts_as_asking);
        self.tree[state.queue].leaf.users.stop_asking(cluster, state.user, was_counted);
    }
}
