use niddy_records::{
    ApplicationId, ApplicationState, AttemptId, Container, ContainerId, ContainerStatus,
    ExitStatus, NodeId, Priority, Resource,
};

use crate::{Error, Explanation, SavedApplication};

/// Something that the core decided, or wants done.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Effect {
    /// An application is in its queue.
    #[non_exhaustive]
    Accepted {
        /// The application.
        application: ApplicationId,
        /// The queue's full path.
        queue: String,
        /// The priority that it was given.
        priority: Priority,
    },
    /// An application is in another queue.
    #[non_exhaustive]
    Moved {
        /// The application.
        application: ApplicationId,
        /// The queue's full path.
        queue: String,
    },
    /// An attempt has begun. An unmanaged master may now register.
    AttemptStarted(AttemptId),
    /// An attempt is over. Another follows, or the application's end.
    AttemptEnded(AttemptId),
    /// An application has ended and holds nothing.
    #[non_exhaustive]
    ApplicationEnded {
        /// The application.
        application: ApplicationId,
        /// Finished, failed or killed.
        state: ApplicationState,
        /// Why.
        diagnostics: String,
    },

    /// A container was granted. Its application hears of it in its next [`MasterReply`].
    #[non_exhaustive]
    Granted {
        /// The container.
        container: Container,
        /// Its node's index in [`ResourceManager::nodes`](crate::ResourceManager::nodes) at that
        /// moment, for a [`driver`](crate::driver).
        position: usize,
        /// Its [`slot`](crate::ResourceManager::slot), likewise.
        slot: u32,
    },
    /// Start an application's master in this container.
    LaunchMaster(Container),
    /// A node is being held for a container that does not fit yet.
    Reserved(Container),
    /// A node is no longer held, and the container was not granted.
    Unreserved(Container),
    /// A container will be preempted unless its application gives it up first.
    #[non_exhaustive]
    Marked {
        /// The container.
        container: Container,
        /// For whom, and by which rule.
        explanation: Box<Explanation>,
    },
    /// A container was preempted. No [`ContainerEnded`](Self::ContainerEnded) follows.
    #[non_exhaustive]
    Preempted {
        /// The container.
        container: Container,
        /// For whom, and by which rule.
        explanation: Box<Explanation>,
        /// The [`slot`](crate::ResourceManager::slot) that it had.
        slot: u32,
    },
    /// A container ended in any other way.
    #[non_exhaustive]
    ContainerEnded {
        /// The container.
        container: Container,
        /// How.
        exit: ExitStatus,
        /// The [`slot`](crate::ResourceManager::slot) that it had.
        slot: u32,
    },
    /// Tell a node to stop a container. If it had started, its space is taken until the node
    /// reports its end.
    #[non_exhaustive]
    StopContainer {
        /// The node.
        node: NodeId,
        /// The container.
        container: ContainerId,
    },
    /// The answer to a master's heartbeat.
    MasterReply(MasterReply),

    /// Store this record in place of the application's last, then send
    /// [`Event::Saved`](crate::Event::Saved).
    #[non_exhaustive]
    Save {
        /// It rises by one with each record.
        revision: u64,
        /// The record.
        record: Box<SavedApplication>,
    },
    /// An ended application's record may be deleted.
    Forget(ApplicationId),
    /// The answer to a [`request`](crate::ResourceManager::request).
    #[non_exhaustive]
    Reply {
        /// The request's token.
        token: u64,
        /// Whether its event was applied.
        result: Result<(), Error>,
    },
}

/// What a master learns from its heartbeat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MasterReply {
    /// Its attempt.
    pub attempt: AttemptId,
    /// Its new containers, in order of granting.
    pub granted: Vec<Container>,
    /// Its containers that have ended, in that order.
    pub ended: Vec<ContainerStatus>,
    /// Its containers that are marked for preemption. As in Hadoop, Fair repeats a mark in every
    /// reply, and Capacity gives it once.
    pub marked: Vec<ContainerId>,
    /// How much more it could expect to get.
    pub headroom: Resource,
}
