//! Hadoop's leader election and its fenced state store, on ZooKeeper.
//!
//! This crate is internal to niddy, and may change in any release. Its entry point is [`Session`],
//! in which a server [campaigns](Session::campaign), and then [takes the store](ZkStore::take_over).
//! It knows where Hadoop keeps each record, and not what is in one.

mod acl;
mod election;
mod layout;
mod reading;
mod session;
mod store;
mod transaction;

use std::time::Duration;

pub use crate::acl::{Acl, Permission, parse_acls};
pub use crate::reading::read_only;
pub use crate::session::Session;
pub use crate::store::ZkStore;

/// How ZooKeeper is reached. It has no `Debug`, since it holds passwords.
#[derive(Clone)]
pub struct Settings {
    /// The connection string.
    pub address: String,
    /// The session timeout that is asked for.
    pub timeout: Duration,
    /// For every znode that is created.
    pub acl: Vec<Acl>,
    /// Each a scheme and its secret.
    pub auth: Vec<(String, String)>,
    /// Under SASL, the first part of the servers' principal, and the second unless that is their host.
    pub kerberos: Option<(String, Option<String>)>,
    /// Under TLS.
    pub tls: Option<Tls>,
}

/// Certificates and a key, in PEM.
#[derive(Clone)]
pub struct Tls {
    /// Whom to trust.
    pub authorities: String,
    /// Our own chain, and its key.
    pub identity: Option<(String, String)>,
}

/// Where the state is, and who may write it.
#[derive(Clone)]
pub struct StoreSettings {
    /// The parent of `ZKRMStateRoot`.
    pub parent: String,
    /// The split index of new applications, and that of new tokens.
    pub splits: [usize; 2],
    /// How the other servers are kept out.
    pub fencing: Fencing,
}

/// What the root's ACL becomes when a server takes the store.
#[derive(Clone)]
pub enum Fencing {
    /// That of every other znode, since there is no second server.
    None,
    /// Only this process may create and delete there, under this name.
    AsUser(String),
    /// This one, which the operator has set.
    Given(Vec<Acl>),
}
