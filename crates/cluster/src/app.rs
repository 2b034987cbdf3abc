//! An application, as either policy sees it. In Hadoop: `SchedulerApplication`,
//! `SchedulerApplicationAttempt`.

use std::sync::Arc;

use niddy_records::{AttemptId, Millis};
use smallvec::SmallVec;

use crate::{Amounts, Asks, Constraints, ContainerKey, PartitionKey, PlaceKey, QueueKey, UserKey};

/// Where an application's master stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Master {
    /// It has none, and no limit on masters applies to it. This is an embedder's plain work.
    None,
    /// It runs outside the cluster.
    Unmanaged,
    /// The attempt's next container will be its master.
    Awaited,
    /// The attempt has been granted its master's container.
    Granted,
}

/// An application and its current attempt. A backlog has very many, so what few need is boxed.
#[derive(Clone, Debug)]
#[repr(C)] // What every heartbeat reads comes first.
pub struct App {
    /// Its current attempt. The number is 0 before the first.
    pub attempt: AttemptId,
    /// Whether that attempt has started and not ended.
    pub active: bool,
    /// Where its master stands.
    pub master: Master,
    /// Whether its gang was stopped, and its master has yet to ask for those tasks again.
    pub is_gang_stopped: bool,
    /// Its user.
    pub user: UserKey,
    /// Its leaf queue.
    pub queue: QueueKey,
    pub(crate) yarn: Option<Box<YarnFields>>,
    /// The containers that its master has not fetched, in order of granting.
    pub unfetched: Vec<ContainerKey>,
    /// Every partition that the attempt has asked for, in order of first asking.
    pub partitions: SmallVec<[PartitionKey; 4]>,
    /// Its containers, in no useful order; see
    /// [`Cluster::by_id`](crate::Cluster::by_id).
    pub containers: Vec<ContainerKey>,
    /// Its reservations, in order of making.
    pub reservations: Vec<ContainerKey>,
    /// The number of its attempt's latest container or reservation.
    pub last_container: u64,
    /// What its containers add up to, over all partitions.
    pub used: Amounts,
    /// What it wants.
    pub asks: Asks,
    /// Its priority: the largest number is served first.
    pub priority: i32,
    /// When the attempt started.
    pub started_at: Millis,
    /// How its tasks may be placed and stopped, if it has said.
    pub constraints: Option<Arc<Constraints>>,
    /// The partition that a managed master asks for, or else the one that it was submitted with.
    pub master_partition: PartitionKey,
    /// The label that it was submitted with, if any.
    pub label: Option<PartitionKey>,
}

/// What only an application with a master has.
#[derive(Clone, Debug, Default)]
pub(crate) struct YarnFields {
    pub(crate) master_size: Amounts,
    pub(crate) blacklists: Option<Box<Blacklists>>,
}

/// Nodes and racks, sorted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blacklists {
    /// Those that its master is kept off.
    pub(crate) master: Vec<PlaceKey>,
    /// Those that it has asked to be kept off.
    pub(crate) own: Vec<PlaceKey>,
}

impl App {
    /// The blacklist in force: the system's while the master is awaited, and then its own.
    #[inline]
    pub fn blacklist(&self) -> &[PlaceKey] {
        let Some(lists) = self.blacklists() else { return &[] };
        if self.master == Master::Awaited { &lists.master } else { &lists.own }
    }

    #[inline]
    pub(crate) fn blacklists(&self) -> Option<&Blacklists> {
        self.yarn.as_ref()?.blacklists.as_deref()
    }

    /// The normalised size of a managed master, or zero.
    pub fn master_size(&self) -> &Amounts {
        self.yarn.as_ref().map_or(const { &Amounts::ZERO }, |yarn| &yarn.master_size)
    }

    /// How its tasks may be placed and stopped.
    #[inline]
    pub fn constraints(&self) -> &Constraints {
        self.constraints.as_deref().unwrap_or(Constraints::NONE)
    }

    /// How many containers it has, its master aside.
    #[inline]
    pub fn tasks(&self) -> usize {
        self.containers.len().saturating_sub((self.master == Master::Granted).into())
    }
}
