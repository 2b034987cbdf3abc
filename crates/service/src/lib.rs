//! The ResourceManager's conversations with nodes, masters, clients and administrators.
//!
//! This crate is internal to niddy, and may change in any release. Its entry point is [`Service`],
//! which owns the core. It has no thread, socket, file, clock or source of randomness: calls and
//! the time go in, and replies, launches and writes come out. It holds no rule of scheduling.

mod access;
mod application;
mod audit;
mod clients;
mod codes;
mod delegation;
mod details;
mod effects;
mod expiry;
pub mod figures;
mod job_tokens;
mod keys;
mod masters;
mod nodes;
mod options;
mod running;
mod saving;
mod service;
mod stored;
mod summary;
mod timings;
mod tokens;
mod usage;
mod view;

use niddy_records::ApplicationId;

pub use access::{User, Viewer};
pub use clients::Change;
pub use codes::Named;
pub use delegation::TokenCaller;
pub use details::{ApplicationDetails, LogStatus, MasterAddresses};
pub use effects::Holding;
pub use job_tokens::JobTokens;
pub use nodes::{Arrival, HostLists, LabelChange, NodeDetails, Utilization};
pub use options::{Options, Rolling, Security, TokenLifetimes};
pub use running::{CrossOrigin, Offered, Running, Setting, SignedIn, Standing, WebOptions};
pub use saving::{Ticket, Write, Written};
pub use service::{Output, Service};
pub use stored::{HadoopLayout, LABEL_FILES, Records, Stored};
pub use summary::Summary;
pub use timings::Timings;
pub use tokens::Launch;
pub use usage::Usage;
pub use view::{Counts, HeldOnLabels, NodeView, Preemption, View, with_wait};

/// Why something was not done. It displays as a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// No such application is known.
    #[error("{0} is not known")]
    Unknown(ApplicationId),
    /// An ACL forbids it.
    #[error("{0}")]
    Forbidden(String),
    /// The scheduler will not have it.
    #[error("{0}")]
    Invalid(String),
    /// The server is stopping, or stands by for another.
    #[error("this ResourceManager is not active")]
    NotActive,
    /// The server cannot save.
    #[error("{0}")]
    Unavailable(String),
    /// Hadoop's clients must get an exception of this Java class.
    #[error("{1}")]
    Exception(&'static str, String),
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::Invalid(why)
    }
}
