//! What nodes report.

use crate::common::{
    ApplicationId, ContainerId, ContainerStatus, Label, NodeId, Priority, Resource, Signal,
    Utilization,
};
use crate::token::Key;

/// The protocol's name.
pub const PROTOCOL: &str = "org.apache.hadoop.yarn.server.api.ResourceTrackerPB";

messages! {
    /// The request of `registerNodeManager`.
    Register {
        1 node: required message<NodeId>,
        3 http_port: required int32,
        4 size: required message<Resource>,
        5 version: required string,
        6 containers: repeated message<HeldContainer>,
        7 applications: repeated message<ApplicationId>,
        8 labels: optional message<Labels>,
        12 status: optional message<Status>,
    }
    /// A container that a node has as it registers.
    HeldContainer {
        1 id: required message<ContainerId>,
        2 state: required int32,
        3 size: required message<Resource>,
        4 priority: required message<Priority>,
        5 diagnostics: required string,
        6 exit: required int32,
        8 label: required string,
        10 execution: required int32 = "1",
        11 request_id: required int64 = "-1",
    }
    /// The labels that a node gives itself.
    Labels { 1 labels: repeated message<Label> }
    /// The response to `registerNodeManager`.
    Registered {
        1 container_key: optional message<Key>,
        2 node_key: optional message<Key>,
        3 action: required int32,
        4 server_id: required int64,
        5 diagnostics: optional string,
        6 version: required string,
        7 labels_accepted: required bool,
        8 size: optional message<Resource>,
    }
    /// The request of `unRegisterNodeManager`.
    Unregister { 1 node: required message<NodeId> }

    /// The request of `nodeHeartbeat`.
    Heartbeat {
        1 status: required message<Status>,
        2 container_key: required message<Key>,
        3 node_key: required message<Key>,
        4 labels: optional message<Labels>,
        5 logs: repeated message<LogReport>,
        8 credentials_version: required int64,
    }
    /// A node's state, with every container that it has not been told to forget.
    Status {
        1 node: required message<NodeId>,
        2 response_id: required int32,
        3 containers: repeated message<ContainerStatus>,
        4 health: optional message<Health>,
        5 kept_alive: repeated message<ApplicationId>,
        6 containers_utilization: required message<Utilization>,
        7 utilization: required message<Utilization>,
    }
    /// The result of a node's health check.
    Health { 1 healthy: required bool, 2 report: required string, 3 reported_at: required int64 }
    /// How far a node is with gathering an application's logs.
    LogReport { 1 application: required message<ApplicationId>, 2 status: required int32 }
    /// The response to `nodeHeartbeat`.
    Orders {
        1 response_id: required int32,
        2 container_key: optional message<Key>,
        3 node_key: optional message<Key>,
        4 action: required int32,
        5 stop: repeated message<ContainerId>,
        6 ended_applications: repeated message<ApplicationId>,
        7 interval_ms: required int64,
        8 diagnostics: optional string,
        9 forget: repeated message<ContainerId>,
        10 credentials: repeated message<SystemCredentials>,
        11 labels_accepted: required bool,
        13 signals: repeated message<Signal>,
        14 size: optional message<Resource>,
        19 credentials_version: required int64,
    }
    /// Tokens that the ResourceManager has fetched for an application.
    SystemCredentials { 1 application: required message<ApplicationId>, 2 credentials: required bytes }
}

codes! {
    /// What a node is to do next.
    action { CARRY_ON = 0, REGISTER_AGAIN = 1, SHUT_DOWN = 2 }
}
