//! Credentials and tokens' identifiers. What is read must be written back without loss.

#![no_main]

use niddy_yarn_protocol::token::{ContainerClaim, MasterClaim};
use niddy_yarn_protocol::{Credentials, Message};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(credentials) = Credentials::read(bytes) {
        let written = credentials.write();
        let again = Credentials::read(&written).unwrap();
        assert_eq!((again.tokens.len(), again.write()), (credentials.tokens.len(), written));
    }
    let _ = MasterClaim::decode(bytes).map(|claim| claim.attempt.read().to_string());
    let _ = ContainerClaim::decode(bytes).map(|claim| claim.container.read().to_string());
});
