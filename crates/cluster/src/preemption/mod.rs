//! What the policies tell the preemption engine, and what it answers.
//!
//! A snapshot holds only the queues. The engine reads nodes, applications and containers from the
//! [`Cluster`](crate::Cluster) as it needs them, so a round costs nothing for those it leaves alone.

mod explanation;
mod plan;
mod snapshot;
mod tree;

pub use explanation::{Explanation, Party, Rule};
pub use plan::{Group, Plan};
pub use snapshot::{
    Among, GuaranteedQueue, Guarantees, Portion, SharedQueue, Sharers, Starved, Tenants,
};
pub use tree::Tree;
