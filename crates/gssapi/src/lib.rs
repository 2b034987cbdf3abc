//! Kerberos, through the system's GSSAPI library (RFC 2743 and 2744).
//!
//! This crate is internal to niddy, and may change in any release. Its entry points are
//! [`Credentials`] and [`Context`]. The library is opened when it is first needed, so niddy builds
//! without it, and runs without it unless Kerberos is on. It knows nothing of Hadoop.

mod context;
mod credentials;
mod library;

pub use context::{Context, Mechanism, Target};
pub use credentials::{Credentials, Login};
pub use library::default_realm;

/// Why Kerberos failed, in the library's words. They name principals and files, and hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);
