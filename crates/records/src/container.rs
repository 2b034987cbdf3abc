use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ContainerId, NodeId, Priority, Resource};

/// Whether a container's resources are set aside for it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExecutionType {
    /// They are.
    #[default]
    Guaranteed,
    /// It runs on what guaranteed containers leave idle.
    Opportunistic,
}

/// A share of one node, granted to an application.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Container {
    /// Its id, which also names its application.
    pub id: ContainerId,
    /// The node that it is on.
    pub node: NodeId,
    /// Its size, which may have been rounded up from the request's.
    pub resource: Resource,
    /// The priority of the request that it answers.
    pub priority: Priority,
    /// The id of the request that it answers.
    pub request_id: i64,
    /// The partition that the request named, if any.
    pub label: Option<Arc<str>>,
    /// Whether its resources are set aside.
    pub execution_type: ExecutionType,
    /// Whether it runs the application's master.
    pub master: bool,
}

impl Container {
    /// A guaranteed, unlabelled container that answers request 0 at priority 0.
    #[inline]
    pub fn new(id: ContainerId, node: NodeId, resource: Resource) -> Self {
        Self {
            id,
            node,
            resource,
            priority: Priority::default(),
            request_id: 0,
            label: None,
            execution_type: ExecutionType::Guaranteed,
            master: false,
        }
    }
}

/// How far a container has come, before its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ContainerState {
    /// Its node is held for it until there is room.
    Reserved,
    /// It is granted, and the application has not yet been told.
    Allocated,
    /// The application has it, and the node has not yet reported its start.
    Acquired,
    /// The node has reported its start.
    Running,
}

/// How a container ended: its process's exit code, or one of YARN's negative codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ExitStatus(i32);

impl ExitStatus {
    /// It did its work.
    pub const SUCCESS: Self = Self(0);
    /// It was released, went unused, or lost its node or its application.
    pub const ABORTED: Self = Self(-100);
    /// Too many of its node's disks failed.
    pub const DISKS_FAILED: Self = Self(-101);
    /// Its space was taken for someone else.
    pub const PREEMPTED: Self = Self(-102);
    /// The ResourceManager had it killed.
    pub const KILLED_BY_RESOURCE_MANAGER: Self = Self(-106);

    /// The status with this code.
    pub const fn new(code: i32) -> Self {
        Self(code)
    }

    /// Its code.
    pub const fn code(self) -> i32 {
        self.0
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The news that a container has ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ContainerStatus {
    /// Which container.
    pub id: ContainerId,
    /// How it ended.
    pub exit: ExitStatus,
    /// Why, for a person. It may be empty.
    pub diagnostics: String,
}

impl ContainerStatus {
    /// The container `id` ended with `exit`.
    pub const fn new(id: ContainerId, exit: ExitStatus) -> Self {
        Self { id, exit, diagnostics: String::new() }
    }

    /// The same, with a reason.
    #[must_use]
    pub fn with_diagnostics(mut self, diagnostics: impl Into<String>) -> Self {
        self.diagnostics = diagnostics.into();
        self
    }
}
