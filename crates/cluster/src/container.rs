//! A container or a reservation. In Hadoop: `RMContainerImpl`.

use niddy_records::{ContainerId, ContainerState, Millis};

use crate::{Amounts, AppKey, AskKey, Locality, NodeKey, PartitionKey};

/// A container that counts for its application, or a reservation, which is one in waiting.
#[derive(Clone, Debug)]
#[repr(align(64))] // So that it fills two cache lines, and does not straddle three.
pub struct Container {
    /// Its id. A reservation keeps its id when it is fulfilled.
    pub id: ContainerId,
    /// Its application.
    pub app: AppKey,
    /// Its node, whose partition is the one that it uses.
    pub node: NodeKey,
    /// The ask that it answers.
    pub key: AskKey,
    /// Its size.
    pub size: Amounts,
    /// How far it has come.
    pub state: ContainerState,
    /// What its grant took from the ask table.
    pub asked: Asked,
    /// The partition that its node was in when it was granted.
    pub granted_on: PartitionKey,
    /// When it was granted, or first reserved.
    pub created_at: Millis,
    /// Whether it runs the master.
    pub master: bool,
    /// Whether its master has been warned that it will be preempted.
    pub marked: bool,
    /// Whether lazy preemption may kill it as soon as a grant needs its space.
    pub killable: bool,
    /// Whether victims that were killed for it still take its space. It counts for its application,
    /// which has not been told of it.
    pub awaits_space: bool,
}

impl Container {
    /// The size at `*`, by which its grant lowered what is pending.
    #[inline]
    pub fn asked_size(&self) -> &Amounts {
        self.asked.other_size.as_deref().unwrap_or(&self.size)
    }
}

/// The ask behind a container, as it stood at the grant.
#[derive(Clone, Debug)]
pub struct Asked {
    /// The size at `*`, where that was not the container's own.
    pub(crate) other_size: Option<Box<Amounts>>,
    /// The partition that was asked for.
    pub partition: PartitionKey,
    /// The level at which it was placed.
    pub locality: Locality,
    pub(crate) relax_any: bool,
    /// The relax flags of the rack's and the node's entry.
    pub(crate) relax: [bool; 2],
}

impl Asked {
    /// For a reservation or a recovered container, which took nothing from the table.
    pub(crate) fn nothing(partition: PartitionKey, locality: Locality) -> Self {
        Self { other_size: None, partition, locality, relax_any: true, relax: [true; 2] }
    }
}
