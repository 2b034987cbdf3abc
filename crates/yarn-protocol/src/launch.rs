//! What a ResourceManager asks of a node, to start a master.

use crate::common::{Acl, Token};

/// The protocol's name.
pub const PROTOCOL: &str = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB";

messages! {
    /// The parts of a launch context that the ResourceManager reads or adds to. Appended to an
    /// encoded context, it replaces the credentials and adds to the lists.
    LaunchContext {
        2 credentials: optional bytes,
        4 environment: repeated message<Variable>,
        5 command: repeated string,
        6 acls: repeated message<Acl>,
    }
    /// A variable of the environment.
    Variable { 1 name: required string, 2 value: required string }
    /// The request of `startContainers`.
    Start { 1 containers: repeated message<Launch> }
    /// One container to start.
    Launch { 1 context: required bytes, 2 token: required message<Token> }
    /// The response, which succeeds even where a container did not.
    Started { 3 failures: repeated message<Failure> }
    /// A container that did not.
    Failure { 2 exception: required message<Exception> }
    /// Why.
    Exception { 1 message: required string }
}
