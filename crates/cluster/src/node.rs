//! Nodes and partitions. In Hadoop: `SchedulerNode`.

use std::sync::Arc;

use niddy_records::{ContainerId, Millis, NodeId};
use smallvec::SmallVec;

use crate::{Amounts, Attributes, ContainerKey, PartitionKey, PlaceKey, QueueKey};

/// A machine that runs containers.
#[derive(Clone, Debug)]
#[repr(C, align(64))] // A heartbeat finds it in no cache, and reads the first fields.
pub struct Node {
    /// Its size less what is taken. It is negative in a type that the calculator ignores, after a
    /// resize, and while a lazily preempted container stops.
    pub free: Amounts,
    /// The container that it is being held for.
    pub reservation: Option<ContainerKey>,
    /// Its partition.
    pub partition: PartitionKey,
    /// Whether it takes no more containers, so that it can leave.
    pub is_draining: bool,
    /// Its place in [`Cluster::nodes`](crate::Cluster::nodes), which is the order of joining.
    pub position: usize,
    /// Its containers in order of granting, without the reservation.
    pub containers: SmallVec<[ContainerKey; 8]>,
    /// Containers that have ended for their application, but take space until the node reports it.
    pub stopping: Vec<Stopping>,
    /// Its size.
    pub total: Amounts,
    /// The name by which asks know it.
    pub name: PlaceKey,
    /// Its rack.
    pub rack: PlaceKey,
    /// Its id.
    pub id: NodeId,
    /// What a job's selectors see of it.
    pub attributes: Attributes,
}

/// What is left of a container that was told to stop.
#[derive(Clone, Debug)]
pub struct Stopping {
    /// Its id.
    pub id: ContainerId,
    /// The space that it still takes.
    pub size: Amounts,
    /// The queue that it was in, which may be gone by now.
    pub queue: QueueKey,
    /// Whether it ran a master.
    pub master: bool,
    /// Whether it was marked for preemption.
    pub marked: bool,
    /// When it was granted.
    pub created_at: Millis,
}

impl Node {
    /// The space that is taken.
    #[inline]
    pub fn used(&self) -> Amounts {
        &self.total - &self.free
    }
}

/// The nodes that share a label.
#[derive(Clone, Debug)]
pub struct Partition {
    /// The label; empty for the default partition.
    pub name: Arc<str>,
    /// Whether the label is in the cluster, rather than only named by a queue.
    pub declared: bool,
    /// Whether it is kept from unlabelled asks.
    pub exclusive: bool,
    /// How many nodes it has.
    pub nodes: usize,
    /// What their sizes add up to.
    pub total: Amounts,
    /// What their free space adds up to.
    pub free: Amounts,
}
