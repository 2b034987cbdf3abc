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
        8 token_settings: optional bytes,
    }
    /// The other parts of a launch context, which only a submission over REST has to write.
    LaunchFiles { 1 files: repeated message<NamedFile>, 3 service_data: repeated message<ServiceData> }
    /// A file, under its name in the container's folder.
    NamedFile { 1 name: required string, 2 file: required message<LocalResource> }
    /// A file that the node fetches.
    LocalResource {
        1 url: required message<Url>,
        2 size: required int64,
        3 timestamp: required int64,
        4 kind: required int32,
        5 visibility: required int32,
        6 pattern: optional string,
    }
    /// Where it is.
    Url {
        1 scheme: optional string,
        2 host: optional string,
        3 port: required int32 = "-1",
        4 file: required string,
        5 user: optional string,
    }
    /// What one of the node's auxiliary services is given.
    ServiceData { 1 service: required string, 2 data: required bytes }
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
