//! The nodes, asks and containers that niddy's policies schedule, and the trait that they
//! implement.
//!
//! **This crate is internal** and may change in any release. Use what `niddy-rm-core` re-exports.
//!
//! A [`Cluster`] holds nodes, applications and containers. A [`Policy`] reads them and makes a
//! [`Proposal`], and [`Cluster::commit`] is the one place where a proposal takes effect. The crate
//! never knows any one policy.

mod acl;
mod amounts;
mod app;
mod arena;
mod asks;
mod builders;
mod calculator;
mod cluster;
mod constraints;
mod container;
mod defaulted;
mod error;
mod exact;
mod further;
mod held;
mod names;
mod node;
mod node_filter;
mod places;
mod policy;
pub mod preemption;
mod queue_tree;
mod rules;
mod settings;
mod shares;
mod time;
mod types;
mod wait;
pub mod written;

pub use acl::Acl;
pub use amounts::Amounts;
pub use app::{App, Master};
pub use arena::{
    AppKey, ContainerKey, Key, NodeKey, PartitionKey, PlaceKey, QueueKey, Table, UserKey,
};
pub use asks::{Ask, AskChange, AskKey, Asks, Level, Locality, Request};
pub use calculator::{Calculator, ResourceCalculator, quotient};
pub use cluster::{Cluster, Committed, Configuration, NewApp, NewNode, Refused, is_fragmented};
pub use constraints::{Attributes, Constraints};
pub use container::{Asked, Container};
pub use defaulted::Defaulted;
pub use error::ConfigError;
pub use exact::{ExactClaim, Fraction, as_typed, divide_exactly};
pub use held::{Arrivals, HeldList, RunningLimits, release_held};
pub use node::{Node, Partition, Stopping};
pub use policy::{
    Access, Accounting, Admission, Admitted, AppUsage, Applicant, AskRules, Entitlement,
    Entitlements, Inspection, OfferKind, Offers, PartitionEntitlement, Placed, Placement, Policy,
    Preemptible, Proposal, Setting, Timeouts, UserLimits, WaitGroup, WantedHeartbeats,
};
pub use queue_tree::{QueueEntry, QueueTree};
pub use rules::Rules;
pub use settings::Settings;
pub use time::{earliest, millis};
pub use types::{ResourceTypes, UnknownType};
pub use wait::{Figure, Reason, Wait};
