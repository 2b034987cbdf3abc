//! What Hadoop's security has beside RPC: users' names, key stores, signing in over HTTP, and LDAP.
//!
//! This crate is internal to niddy, and may change in any release. Each module stands alone. It has
//! no cryptography of its own, and reads no setting: the server gives it each.

pub mod cookie;
pub mod http;
mod keystore;
mod ldap;
mod names;

pub use keystore::{KeyStore, client_config};
pub use ldap::LdapGroups;
pub use names::NameRules;
pub use rustls::{ClientConfig, ServerConfig};
