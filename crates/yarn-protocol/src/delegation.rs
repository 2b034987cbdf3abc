//! Delegation tokens: the ResourceManager's own, and those that jobs bring for other services.
//! Both it and a NameNode have these three calls.

use crate::common::Token;
use crate::token::Key;
use crate::writable::{Reader, write_item, write_number};

/// The kind of the ResourceManager's tokens.
pub const OWN_KIND: &str = "RM_DELEGATION_TOKEN";
/// The kind of a NameNode's.
pub const HDFS_KIND: &str = "HDFS_DELEGATION_TOKEN";
/// The kind of a KMS's.
pub const KMS_KIND: &str = "kms-dt";
/// The name of a NameNode's protocol.
pub const HDFS_PROTOCOL: &str = "org.apache.hadoop.hdfs.protocol.ClientProtocol";

messages! {
    /// The request of `getDelegationToken`.
    Get { 1 renewer: required string }
    /// Its response, and the request of `renewDelegationToken` and `cancelDelegationToken`.
    OfToken { 1 token: required message<Token> }
    /// The response to `renewDelegationToken`.
    Renewed { 1 expires_at: required int64 }
    /// What a token says. Java leaves out a name that is empty, and signs the bytes that it writes.
    DelegationClaim {
        1 owner: optional string,
        2 renewer: optional string,
        3 real_user: optional string,
        4 issued_at: required int64,
        5 last_until: required int64,
        6 sequence: required int32,
        7 key: required int32,
    }
}

impl DelegationClaim {
    /// Reads the identifier of a NameNode's or a KMS's token, which is no protobuf.
    pub fn read_writable(identifier: &[u8]) -> Option<Self> {
        let mut reader = Reader(identifier.strip_prefix(&[0])?);
        let (owner, renewer, real_user) = (reader.text()?, reader.text()?, reader.text()?);
        Some(Self {
            owner: Some(owner),
            renewer: Some(renewer),
            real_user: Some(real_user),
            issued_at: reader.number()?,
            last_until: reader.number()?,
            sequence: reader.number()?.try_into().ok()?,
            key: reader.number()?.try_into().ok()?,
        })
    }
}

/// Reads a stored signing key, with the time after which no token of its can be valid.
pub fn read_key(bytes: &[u8]) -> Option<(Key, i64)> {
    let mut reader = Reader(bytes);
    let (id, expires_at) = (reader.number()?.try_into().ok()?, reader.number()?);
    Some((Key { id, secret: reader.item()? }, expires_at))
}

/// Writes one.
pub fn write_key(key: &Key, expires_at: i64) -> Vec<u8> {
    let mut out = Vec::new();
    [key.id.into(), expires_at].into_iter().for_each(|number| write_number(&mut out, number));
    write_item(&mut out, &key.secret);
    out
}
