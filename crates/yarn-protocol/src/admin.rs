//! What `yarn rmadmin` asks.

use crate::common::{Label, NodeId, NodeLabels, Resource};

/// The protocol's name.
pub const PROTOCOL: &str =
    "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB";

messages! {
    /// The request of `refreshNodes`. A negative timeout is for ever.
    RefreshNodes { 1 manner: required int32 = "1", 2 timeout_seconds: optional int32 }
    /// The response to `checkForDecommissioningNodes`.
    Decommissioning { 1 nodes: repeated message<NodeId> }
    /// The request of `getGroupsForUser`.
    OfUser { 1 user: required string }
    /// Its response.
    Groups { 1 groups: repeated string }
    /// The request of `updateNodeResource`.
    Resize { 1 nodes: repeated message<NodeSize> }
    /// One node's new size.
    NodeSize { 1 node: required message<NodeId>, 2 size: required message<Size> }
    /// A size, and how long containers have to fit in it. A negative time is for ever.
    Size { 1 size: required message<Resource>, 2 grace_ms: required int32 }
    /// The request of `addToClusterNodeLabels`. Old clients give only names.
    AddLabels { 1 names: repeated string, 2 labels: repeated message<Label> }
    /// The request of `removeFromClusterNodeLabels`.
    RemoveLabels { 1 names: repeated string }
    /// The request of `replaceLabelsOnNodes`. Port 0 is every node of a host.
    Relabel { 1 nodes: repeated message<NodeLabels>, 2 known_nodes_only: required bool }
}

codes! {
    /// Of [`RefreshNodes`].
    manner { AT_ONCE = 1, GRACEFUL = 2, END_GRACE = 3 }
}
