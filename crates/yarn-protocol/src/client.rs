//! What clients ask: submissions, reports and lists.

use crate::common::{
    ApplicationId, AttemptId, ContainerId, Label, LogAggregation, NodeId, NodeLabels, NodeReport,
    Priority, Resource, ResourceRequest, ResourceType, Seconds, Token,
};

/// The protocol's name.
pub const PROTOCOL: &str = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";

messages! {
    /// The response to `getNewApplication`.
    NewApplication { 1 id: required message<ApplicationId>, 2 maximum: required message<Resource> }
    /// The request of `submitApplication`.
    Submit { 1 submission: required message<Submission> }
    /// An application as it is submitted. Its launch context stays encoded, so that none is lost.
    Submission {
        1 id: optional message<ApplicationId>,
        2 name: required string = "N/A",
        3 queue: required string = "default",
        4 priority: optional message<Priority>,
        5 launch_context: required bytes,
        6 cancels_tokens: required bool = "true",
        7 unmanaged: required bool,
        8 max_attempts: required int32,
        9 master_size: optional message<Resource>,
        10 kind: required string = "YARN",
        11 keep_containers: required bool,
        12 tags: repeated string,
        13 failure_window_ms: required int64 = "-1",
        14 log_aggregation: optional message<LogAggregation>,
        15 reservation: optional bytes,
        16 label: optional string,
        17 master_requests: repeated message<ResourceRequest>,
        18 timeouts: repeated message<Timeout>,
        19 scheduling_properties: repeated bytes,
    }
    /// An application's lifetime, which is the only kind of timeout.
    Timeout { 1 kind: required int32 = "1", 2 seconds: required int64 }

    /// A request about one application.
    OfApplication { 1 id: required message<ApplicationId> }
    /// A request about one attempt.
    OfAttempt { 1 id: required message<AttemptId> }
    /// A request about one container.
    OfContainer { 1 id: required message<ContainerId> }
    /// The request of `forceKillApplication`.
    Kill { 1 id: required message<ApplicationId>, 2 diagnostics: required string }
    /// Its response.
    Killed { 1 done: required bool }
    /// The request of `moveApplicationAcrossQueues`.
    Move { 1 id: required message<ApplicationId>, 2 queue: required string }
    /// The request of `updateApplicationPriority`.
    SetPriority { 1 id: required message<ApplicationId>, 2 priority: required message<Priority> }
    /// Its response.
    PrioritySet { 1 priority: required message<Priority> }
    /// The request of `updateApplicationTimeouts`.
    SetExpiry { 1 id: required message<ApplicationId>, 2 times: repeated message<ExpiryTime> }
    /// Its response.
    ExpirySet { 1 times: repeated message<ExpiryTime> }
    /// When a lifetime is to run out.
    ExpiryTime { 1 kind: required int32 = "1", 2 at: required string }

    /// The request of `getApplications`.
    ApplicationFilter {
        1 kinds: repeated string,
        2 states: repeated int32,
        3 users: repeated string,
        4 queues: repeated string,
        5 limit: optional int64,
        6 started_from: optional int64,
        7 started_to: optional int64,
        8 ended_from: optional int64,
        9 ended_to: optional int64,
        10 tags: repeated string,
        11 scope: required int32,
        12 name: optional string,
    }
    /// Its response, and with one entry that of `getApplicationReport`.
    Applications { 1 reports: repeated message<ApplicationReport> }
    /// An application at one moment.
    ApplicationReport {
        1 id: required message<ApplicationId>,
        2 user: required string,
        3 queue: required string,
        4 name: required string,
        5 host: required string = "N/A",
        6 rpc_port: required int32 = "-1",
        7 client_token: optional message<Token>,
        8 state: required int32,
        9 tracking_url: required string = "N/A",
        10 diagnostics: required string = "N/A",
        11 started_at: required int64,
        12 ended_at: required int64,
        13 final_status: required int32,
        14 usage: required message<Usage>,
        15 original_tracking_url: required string = "N/A",
        16 attempt: required message<AttemptId>,
        17 progress: required float,
        18 kind: required string,
        19 master_token: optional message<Token>,
        20 tags: repeated string,
        21 log_status: optional int32,
        22 unmanaged: required bool,
        23 priority: required message<Priority>,
        24 label: required string,
        25 master_label: required string,
        26 timeouts: repeated message<ExpiryEntry>,
        27 launched_at: required int64,
        28 submitted_at: required int64,
    }
    /// What an application holds and has held.
    Usage {
        1 containers: required int32,
        2 reservations: required int32,
        3 used: required message<Resource>,
        4 reserved: required message<Resource>,
        5 needed: required message<Resource>,
        6 memory_seconds: required int64,
        7 vcore_seconds: required int64,
        8 queue_percent: required float,
        9 cluster_percent: required float,
        10 preempted_memory_seconds: required int64,
        11 preempted_vcore_seconds: required int64,
        12 seconds: repeated message<Seconds>,
        13 preempted_seconds: repeated message<Seconds>,
    }
    /// An [`Expiry`] under its kind.
    ExpiryEntry { 1 kind: required int32 = "1", 2 expiry: required message<Expiry> }
    /// When an application's lifetime runs out.
    Expiry {
        1 kind: required int32 = "1",
        2 at: required string = "UNLIMITED",
        3 seconds_left: required int64 = "-1",
    }

    /// The response to `getApplicationAttempts`, and with one entry to `getApplicationAttemptReport`.
    Attempts { 1 reports: repeated message<AttemptReport> }
    /// An attempt at one moment.
    AttemptReport {
        1 id: required message<AttemptId>,
        2 host: required string,
        3 rpc_port: required int32,
        4 tracking_url: required string,
        5 diagnostics: required string,
        6 state: required int32,
        7 master: optional message<ContainerId>,
        8 original_tracking_url: required string,
        9 started_at: required int64,
        10 ended_at: required int64,
    }
    /// The response to `getContainers`, and with one entry to `getContainerReport`.
    Containers { 1 reports: repeated message<ContainerReport> }
    /// A container at one moment.
    ContainerReport {
        1 id: required message<ContainerId>,
        2 size: required message<Resource>,
        3 node: required message<NodeId>,
        4 priority: required message<Priority>,
        5 created_at: required int64,
        6 ended_at: required int64,
        8 log_url: required string,
        9 exit: required int32,
        10 state: required int32,
        11 node_http_address: required string,
    }

    /// The request of `getClusterNodes`. No state is all.
    NodeFilter { 1 states: repeated int32 }
    /// Its response.
    Nodes { 1 reports: repeated message<NodeReport> }
    /// The response to `getClusterMetrics`.
    Metrics { 1 nodes: required message<NodeCounts> }
    /// How many nodes are in each state.
    NodeCounts {
        1 present: required int32,
        2 decommissioned: required int32,
        3 active: required int32,
        4 lost: required int32,
        5 unhealthy: required int32,
        7 decommissioning: required int32,
        8 shutdown: required int32,
    }
    /// The response to `getResourceTypeInfo`.
    ResourceTypes { 1 types: repeated message<ResourceType> }
    /// The response to `getClusterNodeLabels`.
    Labels { 1 names: repeated string, 2 labels: repeated message<Label> }
    /// The response to `getNodeToLabels`.
    LabelsByNode { 1 nodes: repeated message<NodeLabels> }
    /// The request of `getLabelsToNodes`. No name is all.
    LabelFilter { 1 names: repeated string }
    /// Its response.
    NodesByLabel { 1 labels: repeated message<LabelNodes> }
    /// The nodes that have a label.
    LabelNodes { 1 label: required string, 2 nodes: repeated message<NodeId> }

    /// The request of `getQueueInfo`.
    OfQueue {
        1 name: required string,
        2 applications: required bool,
        3 children: required bool,
        4 recursive: required bool,
    }
    /// Its response, which is empty for a queue that does not exist.
    FoundQueue { 1 queue: optional message<Queue> }
    /// A queue at one moment. Capacities are fractions of 1. The fields from 18 on are Fair's.
    Queue {
        1 name: required string,
        2 capacity: required float,
        3 maximum_capacity: optional float,
        4 used_capacity: required float,
        5 state: required int32,
        6 children: repeated message<Queue>,
        7 applications: repeated message<ApplicationReport>,
        8 labels: repeated string,
        9 default_label: optional string,
        10 statistics: required message<QueueStatistics>,
        11 preemption_disabled: required bool,
        13 inner_preemption_disabled: optional bool,
        14 weight: required float,
        15 path: optional string,
        16 max_parallel_applications: optional int32,
        17 scheduler: required string,
        18 minimum_vcores: optional int32,
        19 minimum_mb: optional int64,
        20 maximum_vcores: optional int32,
        21 maximum_mb: optional int64,
        22 reserved_vcores: optional int32,
        23 reserved_mb: optional int64,
        24 steady_share_vcores: optional int32,
        25 steady_share_mb: optional int64,
        27 max_running_applications: optional int32,
    }
    /// A queue's counters, which `yarn top` adds up.
    QueueStatistics {
        1 submitted: required int64,
        2 running: required int64,
        3 pending: required int64,
        4 finished: required int64,
        5 killed: required int64,
        6 failed: required int64,
        7 active_users: required int64,
        8 available_mb: required int64,
        9 used_mb: required int64,
        10 pending_mb: required int64,
        11 reserved_mb: required int64,
        12 available_vcores: required int64,
        13 used_vcores: required int64,
        14 pending_vcores: required int64,
        15 reserved_vcores: required int64,
        16 containers: required int64,
        17 pending_containers: required int64,
        18 reserved_containers: required int64,
    }
    /// The response to `getQueueUserAcls`.
    QueueRights { 1 queues: repeated message<Rights> }
    /// What the caller may do in one queue.
    Rights { 1 queue: required string, 2 rights: repeated int32 }
}

codes! {
    /// Of [`ApplicationReport`].
    application_state {
        NEW_SAVING = 2, ACCEPTED = 4, RUNNING = 5, FINISHED = 6, FAILED = 7, KILLED = 8,
    }
    /// Of [`AttemptReport`].
    attempt_state {
        SCHEDULED = 3, ALLOCATED = 5, LAUNCHED = 6, FAILED = 7, RUNNING = 8, FINISHING = 9,
        FINISHED = 10, KILLED = 11,
    }
    /// Of [`Queue`].
    queue_state { STOPPED = 1, RUNNING = 2, DRAINING = 3 }
    /// Of [`Rights`].
    right { SUBMIT = 1, ADMINISTER = 2 }
    /// Of [`ApplicationFilter`].
    scope { ALL = 0, VIEWABLE = 1, OWN = 2 }
}
