//! The parts that several protocols share.

messages! {
    /// A request or response that has nothing to say.
    Empty {}
    /// Names an application.
    ApplicationId { 1 sequence: required int32, 2 cluster_timestamp: required int64 }
    /// Names an attempt.
    AttemptId { 1 application: required message<ApplicationId>, 2 number: required int32 }
    /// Names a container.
    ContainerId { 2 attempt: required message<AttemptId>, 3 number: required int64 }
    /// Names a node.
    NodeId { 1 host: required string, 2 port: required int32 }
    /// A priority.
    Priority { 1 value: required int32 }
    /// A size. Memory and vcores may be repeated among the amounts, and are not read there.
    Resource {
        1 memory_mb: required int64,
        2 vcores: required int32,
        3 amounts: repeated message<Amount>,
    }
    /// So much of one resource type.
    Amount { 1 name: required string, 2 value: required int64, 3 unit: required string }
    /// A resource type.
    ResourceType { 1 name: required string, 2 unit: required string, 3 kind: required int32 }
    /// A signed claim.
    Token {
        1 identifier: required bytes,
        2 password: required bytes,
        3 kind: required string,
        4 service: required string,
    }
    /// A wish for containers.
    ResourceRequest {
        1 priority: required message<Priority>,
        2 place: required string,
        3 size: required message<Resource>,
        4 count: required int32,
        5 relax_locality: required bool = "true",
        6 label: optional string,
        7 execution: optional message<Execution>,
        8 request_id: required int64 = "-1",
    }
    /// The kind of container that is wished for.
    Execution { 1 kind: required int32 = "1", 2 enforce: required bool }
    /// How a container is doing.
    ContainerStatus {
        1 id: required message<ContainerId>,
        2 state: required int32,
        3 diagnostics: required string,
        4 exit: required int32 = "-1000",
    }
    /// Measured use.
    Utilization {
        1 physical_mb: required int32,
        2 virtual_mb: required int32,
        3 vcores: required float,
    }
    /// A node, for clients and masters.
    NodeReport {
        1 id: required message<NodeId>,
        2 http_address: required string,
        3 rack: required string,
        4 used: required message<Resource>,
        5 total: required message<Resource>,
        6 containers: required int32,
        7 state: required int32,
        8 health_report: required string,
        9 health_reported_at: required int64,
        10 labels: repeated string,
        11 containers_utilization: required message<Utilization>,
        12 utilization: required message<Utilization>,
        14 update: optional int32,
    }
    /// The use of one resource type.
    Seconds { 1 name: required string, 2 value: required int64 }
    /// A label.
    Label { 1 name: required string, 2 exclusive: required bool = "true" }
    /// A node's labels, of which it has at most one.
    NodeLabels { 1 node: required message<NodeId>, 2 labels: repeated string }
    /// Who may do what to an application.
    Acl { 1 access: required int32, 2 acl: required string = " " }
    /// A signal for a container.
    Signal { 1 container: required message<ContainerId>, 2 command: required int32 }
    /// Which of an application's logs the nodes gather, and when.
    LogAggregation {
        1 include: optional string,
        2 exclude: optional string,
        3 rolled_include: optional string,
        4 rolled_exclude: optional string,
        5 policy: optional string,
        6 policy_parameters: optional string,
    }
}

codes! {
    /// Of [`Acl`].
    access { VIEW = 1, MODIFY = 2 }
    /// Of [`ContainerStatus`].
    container_state { RUNNING = 2, COMPLETE = 3 }
    /// Of [`Execution`].
    execution { GUARANTEED = 1, OPPORTUNISTIC = 2 }
    /// The outcome of an application's work.
    final_status { UNDEFINED = 0, SUCCEEDED = 1, FAILED = 2, KILLED = 3, ENDED = 4 }
    /// How far the gathering of logs is.
    log_status {
        DISABLED = 1, NOT_START = 2, RUNNING = 3, SUCCEEDED = 4, FAILED = 5, TIME_OUT = 6,
    }
    /// Of [`NodeReport`].
    node_state {
        RUNNING = 2, UNHEALTHY = 3, DECOMMISSIONED = 4, LOST = 5, DECOMMISSIONING = 7, SHUTDOWN = 8,
    }
    /// Why a master is told of a node.
    node_update { USABLE = 0, UNUSABLE = 1, DECOMMISSIONING = 2 }
}
