//! What the servers of a pair, and `yarn rmadmin`, say about who is active.

/// The protocol's name. It is served on the administrators' port.
pub const PROTOCOL: &str = "org.apache.hadoop.ha.HAServiceProtocol";

messages! {
    /// The response to `getServiceStatus`.
    Status { 1 state: required int32, 2 ready: required bool }
    /// The request of `transitionToActive` and `transitionToStandby`.
    Transition { 1 request: required message<Request> }
    /// Who asks for it.
    Request { 1 source: required int32 }
    /// What the election's lock holds.
    Candidate { 1 cluster: required string, 2 id: required string }
}

codes! {
    /// Of [`Status`].
    state { ACTIVE = 1, STANDBY = 2 }
    /// Of [`Request`].
    source { USER = 0, USER_FORCED = 1, CONTROLLER = 2 }
}
