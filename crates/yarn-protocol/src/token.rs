//! Tokens: an identifier, and its HMAC-SHA1 under a key as the password.
//!
//! A node decodes an identifier and encodes it again before it checks the password, so the bytes
//! must be those that Java would write: fields in order of tag, which is how prost writes them.

use hmac::{Hmac, KeyInit, Mac};
use prost::Message;
use sha1::Sha1;

use crate::common::{AttemptId, ContainerId, LogAggregation, NodeId, Priority, Resource, Token};

messages! {
    /// A signing key.
    Key { 1 id: required int32, 2 secret: required bytes }
    /// Lets its holder call the ResourceManager as an attempt's master.
    MasterClaim { 1 attempt: required message<AttemptId>, 2 key: required int32 }
    /// Lets an attempt's master call one node.
    NodeClaim {
        1 attempt: required message<AttemptId>,
        2 node: required message<NodeId>,
        3 user: required string,
        4 key: required int32,
    }
    /// Lets a user call an attempt's master.
    ClientClaim { 1 attempt: required message<AttemptId>, 2 user: required string }
    /// Lets its holder start one container.
    ContainerClaim {
        1 container: required message<ContainerId>,
        2 node: required string,
        3 user: required string,
        4 size: required message<Resource>,
        5 expires_at: required int64,
        6 key: required int32,
        7 server_id: required int64,
        8 priority: required message<Priority>,
        9 created_at: required int64,
        10 log_aggregation: optional message<LogAggregation>,
        11 label: required string,
        12 role: required int32,
        13 execution: required int32 = "1",
        14 version: required int32,
        15 request_id: required int64,
    }
}

codes! {
    /// Of [`ContainerClaim`].
    role { MASTER = 1, TASK = 2 }
}

impl Key {
    /// A new key. Its id is random too: a node ignores a key with the id of its current one.
    pub fn random() -> Self {
        let mut bytes = [0; 36];
        getrandom::fill(&mut bytes).expect("the system has a source of randomness");
        let [a, b, c, d, secret @ ..] = bytes;
        Self { id: i32::from_be_bytes([a, b, c, d]), secret: secret.to_vec() }
    }

    /// The password that goes with an identifier.
    pub fn password(&self, identifier: &[u8]) -> Vec<u8> {
        let mac = Hmac::<Sha1>::new_from_slice(&self.secret).expect("HMAC takes any key");
        mac.chain_update(identifier).finalize().into_bytes().to_vec()
    }

    /// The token of an attempt's master, which fills in the service itself.
    pub fn master_token(&self, attempt: AttemptId) -> Token {
        self.sign(&MasterClaim { attempt, key: self.id }, "YARN_AM_RM_TOKEN", String::new())
    }

    /// The token with which an attempt's master calls a node.
    pub fn node_token(&self, attempt: AttemptId, node: NodeId, user: &str) -> Token {
        let service = format!("{}:{}", node.host, node.port);
        self.sign(&NodeClaim { attempt, node, user: user.into(), key: self.id }, "NMToken", service)
    }

    /// The token that starts a container. It sets the claim's key.
    pub fn container_token(&self, claim: ContainerClaim) -> Token {
        let service = claim.node.clone();
        self.sign(&ContainerClaim { key: self.id, ..claim }, "ContainerToken", service)
    }

    /// The token with which a user calls an attempt's master, whose key this is.
    pub fn client_token(&self, attempt: AttemptId, user: &str) -> Token {
        self.sign(
            &ClientClaim { attempt, user: user.to_owned() },
            "YARN_CLIENT_TOKEN",
            String::new(),
        )
    }

    /// Any token.
    pub fn sign(&self, claim: &impl Message, kind: &str, service: String) -> Token {
        let identifier = claim.encode_to_vec();
        Token { password: self.password(&identifier), identifier, kind: kind.to_owned(), service }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_masters_token_has_javas_bytes() {
        let key = Key { id: -5, secret: (1..=8).collect() };
        let attempt = niddy_records::ApplicationId::new(1_700_000_000_000, 7).attempt(1);
        let token = key.master_token(attempt.into());
        let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
        assert_eq!(hex(&token.identifier), "0a0d0a0908071080d095ffbc31100110fbffffffffffffffff01");
        assert_eq!(hex(&token.password), "cfa19107f480a51c95a8fbf8ac73474565dfa816");
    }
}
