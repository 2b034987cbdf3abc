use niddy_cluster::{ConfigError, UnknownType, Wait};
use niddy_records::{ApplicationId, AttemptId, NodeId};

/// Why an event was not applied. The core is as it was before.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A rule or a limit forbids it.
    #[error("{0}")]
    Refused(Wait),
    /// The configuration is invalid.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// It makes no sense, for the reason given.
    #[error("{0}")]
    Invalid(String),
    /// It needs something that niddy lacks.
    #[error("{0} are not supported")]
    Unsupported(&'static str),
    /// No such node has joined, or it was lost. A node that is told this should join again.
    #[error("the node {0} is not in the cluster")]
    UnknownNode(NodeId),
    /// No such application was submitted, or it ended long ago.
    #[error("{0} is not known")]
    UnknownApplication(ApplicationId),
    /// An application with this id was submitted before.
    #[error("{0} was already submitted")]
    Duplicate(ApplicationId),
    /// The application has ended.
    #[error("{0} has ended")]
    Ended(ApplicationId),
    /// This is not its application's current attempt. A master that is told this should exit.
    #[error("{0} is not running")]
    UnknownAttempt(AttemptId),
    /// The master must register first, as it must again after a restart.
    #[error("the master of {0} has not registered")]
    NotRegistered(AttemptId),
    /// The master has registered before.
    #[error("the master of {0} has already registered")]
    AlreadyRegistered(AttemptId),
}

pub(crate) fn undeclared(unknown: UnknownType) -> Error {
    Error::Invalid(unknown.to_string())
}
