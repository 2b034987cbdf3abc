//! Hadoop's IPC, version 9, with simple authentication, DIGEST-MD5 tokens and Kerberos.
//!
//! This crate is internal to niddy, and may change in any release. [`serve`] answers calls, and a
//! [`Client`] makes them. It knows nothing of YARN.

mod client;
mod digest;
mod fault;
mod frame;
mod kerberos;
mod negotiation;
mod protection;
mod responses;
mod server;
mod session;

pub use client::{Client, ClientError, Identity};
pub use digest::unwrap_under_fixed_keys;
pub use fault::Fault;
pub use negotiation::{Passwords, Proof, Security};
pub use protection::Protection;
pub use responses::Responder;
pub use server::{Call, Limits, Service, serve};
pub use session::{Caller, Session, Step};
