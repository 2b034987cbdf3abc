//! What an application's master asks.

use crate::common::{
    Acl, ContainerId, ContainerStatus, NodeId, NodeReport, Priority, Resource, ResourceRequest,
    ResourceType, Token,
};

/// The protocol's name.
pub const PROTOCOL: &str = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB";

messages! {
    /// The request of `registerApplicationMaster`.
    Register { 1 host: required string, 2 rpc_port: required int32, 3 tracking_url: required string }
    /// Its response.
    Registered {
        1 maximum: required message<Resource>,
        2 client_key: optional bytes,
        3 acls: repeated message<Acl>,
        4 inherited: repeated message<Container>,
        5 queue: required string,
        6 node_tokens: repeated message<NodeToken>,
        7 scheduled_types: repeated int32,
        9 types: repeated message<ResourceType>,
    }
    /// The request of `finishApplicationMaster`.
    Finish {
        1 diagnostics: required string,
        2 tracking_url: required string,
        3 final_status: required int32,
    }
    /// Its response. The master asks again until it is done.
    Finished { 1 done: required bool }

    /// The request of `allocate`.
    Allocate {
        1 asks: repeated message<ResourceRequest>,
        2 release: repeated message<ContainerId>,
        3 blacklist: optional message<Blacklist>,
        4 response_id: required int32,
        5 progress: required float,
        7 updates: repeated bytes,
        10 constrained_asks: repeated bytes,
        11 tracking_url: optional string,
    }
    /// Changes to the nodes and racks that a master shuns.
    Blacklist { 1 add: repeated string, 2 remove: repeated string }
    /// The response to `allocate`.
    Allocation {
        2 response_id: required int32,
        3 granted: repeated message<Container>,
        4 ended: repeated message<ContainerStatus>,
        5 headroom: required message<Resource>,
        6 updated_nodes: repeated message<NodeReport>,
        7 nodes: required int32,
        8 preemption: optional message<Preemption>,
        9 node_tokens: repeated message<NodeToken>,
        12 master_token: optional message<Token>,
        13 priority: required message<Priority>,
        15 refused_updates: repeated message<RefusedUpdate>,
        17 inherited: repeated message<Container>,
    }
    /// A granted container.
    Container {
        1 id: required message<ContainerId>,
        2 node: required message<NodeId>,
        3 node_http_address: required string,
        4 size: required message<Resource>,
        5 priority: required message<Priority>,
        6 token: optional message<Token>,
        8 request_id: required int64 = "-1",
    }
    /// The token that opens one node to a master.
    NodeToken { 1 node: required message<NodeId>, 2 token: required message<Token> }
    /// A change to a container that will not be made.
    RefusedUpdate { 1 reason: required string, 2 update: required bytes }
    /// A warning. Under the strict contract the named containers will go; under the other, the
    /// master may give up as much in others.
    Preemption { 1 strict: optional message<Strict>, 2 negotiable: optional message<Negotiable> }
    /// Containers that will be preempted.
    Strict { 1 containers: repeated message<Victim> }
    /// An amount that is wanted back, and the containers that go otherwise.
    Negotiable { 1 wanted: repeated message<Wanted>, 2 containers: repeated message<Victim> }
    /// One such container.
    Victim { 1 id: required message<ContainerId> }
    /// One such amount.
    Wanted { 1 request: required message<ResourceRequest> }
}

codes! {
    /// What the scheduler counts, in [`Registered`].
    scheduled_type { MEMORY = 0, VCORES = 1 }
}
