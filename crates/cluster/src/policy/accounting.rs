//! What the core tells a policy, so that it can keep its own counts.

use niddy_records::ContainerId;

use crate::{
    Amounts, AppKey, AskChange, Asks, Cluster, Container, ContainerKey, Node, NodeKey, PartitionKey,
};

/// Hears of every change to attempts, asks, nodes and containers, just after the [`Cluster`] has
/// it.
pub trait Accounting {
    /// An attempt has started, with no asks yet. It holds any containers that its predecessor left.
    fn attempt_started(&mut self, cluster: &Cluster, app: AppKey, recovering: bool);

    /// The attempt has ended. Its reservations, and the containers that it does not leave to its
    /// successor, have already gone, and so have its asks, which were `asks`.
    fn attempt_ended(&mut self, cluster: &Cluster, app: AppKey, asks: &Asks);

    /// The `*` level of one key was sent again or put back. Grants do not call this.
    fn ask_changed(&mut self, cluster: &Cluster, app: AppKey, change: &AskChange);

    /// A master's call changed the asks or the blacklist of `app`, and has no more changes.
    /// `totals` says whether it included a `*`.
    fn asks_sent(&mut self, cluster: &Cluster, app: AppKey, totals: bool);

    /// The headroom that a master is told. The core calls this wherever Hadoop's `allocate` (of
    /// `FairScheduler` and `CapacityScheduler`) computes one: in each master's heartbeat, before
    /// [`asks_sent`](Self::asks_sent), and twice for the master's own container (after asking for
    /// it, and after its grant).
    fn headroom(&mut self, cluster: &Cluster, app: AppKey) -> Amounts;

    /// A node has joined, empty. Containers that it brought along are recovered next.
    fn node_added(&mut self, cluster: &Cluster, node: NodeKey);

    /// A node has left, after its containers and its reservation ended.
    fn node_removed(&mut self, cluster: &Cluster, key: NodeKey, node: &Node);

    /// A node's size was set, perhaps to what it was.
    fn node_resized(&mut self, cluster: &Cluster, node: NodeKey);

    /// A node has begun to drain.
    fn node_drained(&mut self, _: &Cluster, _node: NodeKey) {}

    /// A node and its containers have moved from the partition `before`. Its reservation was
    /// dropped first if [`has_partitions`](crate::Admission::has_partitions).
    fn node_relabelled(&mut self, _: &Cluster, _node: NodeKey, _before: PartitionKey) {}

    /// Nodes have joined, left or changed, and something else is about to happen. A policy may put off
    /// until then what each such change would only do over again.
    fn settle_nodes(&mut self, _: &Cluster) {}

    /// A container was granted. `reserved` says that it was its node's reservation until now, and
    /// [`unreserved`](Self::unreserved) is then not called.
    fn granted(&mut self, cluster: &Cluster, container: ContainerKey, reserved: bool);

    /// A node reported a container from before a restart.
    fn recovered(&mut self, cluster: &Cluster, container: ContainerKey);

    /// A container no longer counts for its application. If it was not yet fetched,
    /// [`ask_changed`](Self::ask_changed) follows.
    fn ended(&mut self, cluster: &Cluster, key: ContainerKey, container: &Container);

    /// A node has freed the space of a container that had ended earlier.
    fn stopped(&mut self, _: &Cluster, _node: NodeKey, _container: ContainerId) {}

    /// A node was reserved.
    fn reserved(&mut self, cluster: &Cluster, container: ContainerKey);

    /// A reservation was given up.
    fn unreserved(&mut self, cluster: &Cluster, key: ContainerKey, container: &Container);
}
