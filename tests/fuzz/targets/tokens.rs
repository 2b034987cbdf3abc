//! Credentials and tokens' identifiers. What is read must be written back without loss.

#![no_main]

use niddy_yarn_protocol::delegation::{DelegationClaim, read_key, write_key};
use niddy_yarn_protocol::token::{ContainerClaim, MasterClaim};
use niddy_yarn_protocol::{Credentials, Message, read_settings};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(credentials) = Credentials::read(bytes) {
        let written = credentials.write();
        let again = Credentials::read(&written).unwrap();
        assert_eq!((again.tokens.len(), again.write()), (credentials.tokens.len(), written));
    }
    if let Some((key, expires_at)) = read_key(bytes) {
        let (again, at) = read_key(&write_key(&key, expires_at)).unwrap();
        assert_eq!((again.id, again.secret, at), (key.id, key.secret, expires_at));
    }
    let _ = (DelegationClaim::read_writable(bytes), read_settings(bytes));
    let _ = MasterClaim::decode(bytes).map(|claim| claim.attempt.read().to_string());
    let _ = ContainerClaim::decode(bytes).map(|claim| claim.container.read().to_string());
});
