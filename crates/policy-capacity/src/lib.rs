//! Hadoop YARN's Capacity Scheduler: a tree of queues, each with a guarantee that it can count on
//! and a maximum that it may borrow up to, shared among users within limits.
//!
//! Describe the queues with [`CapacityConfig`] and [`CapacityQueue`], and hand them to
//! `niddy-rm-core` to schedule with. The mathematics also stands alone: [`capacities`] gives each
//! queue's guarantee and maximum on a cluster, and [`UserLimit`] the most that one user may take.
//! [`hadoop`] has the former with Hadoop's rounding.
//!
//! The crate never knows files, XML, the wall clock or any other policy.
//!
//! ```
//! use niddy_policy_capacity::{Capacity, CapacityConfig, CapacityQueue, Resource, capacities};
//!
//! let config = CapacityConfig::new()
//!     .with_queue(CapacityQueue::new("etl").with_capacity(Capacity::Percent(75.0)))
//!     .with_queue(
//!         CapacityQueue::new("adhoc")
//!             .with_capacity(Capacity::Percent(25.0))
//!             .with_maximum(Capacity::Percent(50.0)),
//!     );
//!
//! let queues = capacities(&config, "", &Resource::new(64 * 1024, 16))?;
//! assert_eq!(queues[2].path, "root.adhoc");
//! assert_eq!(queues[2].guaranteed, Resource::new(16 * 1024, 4));
//! assert_eq!(queues[2].maximum, Resource::new(32 * 1024, 8));
//! # Ok::<(), niddy_policy_capacity::ConfigError>(())
//! ```
//!
//! # From Hadoop's classes
//!
//! | Hadoop | set or called with | decided in `src/` |
//! |---|---|---|
//! | `CapacityScheduler` | [`CapacityConfig`] | `offer/mod.rs` |
//! | `LeafQueue`, `ParentQueue` | [`CapacityQueue`] | `tree/queue.rs`, `offer/queues.rs` |
//! | `FiCaSchedulerApp` | [`CapacityConfig`] | `apps/mod.rs`, `offer/commit.rs` |
//! | `RegularContainerAllocator` | [`CapacityConfig`] | `offer/asks.rs`, `offer/reservations.rs` |
//! | `UsersManager` | [`UserLimit`] | `users.rs`, `user_limit.rs` |
//! | `CSMappingPlacementRule` | [`MappingRule`] | `mapping.rs` |

mod accounting;
mod apps;
mod audit;
mod capacities;
mod config;
pub mod hadoop;
mod keys;
mod lazy;
mod mapping;
mod monitors;
mod offer;
mod ordering;
mod partitions;
mod preemption;
mod report;
mod resolve;
mod scheduler;
mod tree;
mod user_limit;
mod users;
mod wait;

pub use capacities::capacities;
pub use config::{
    AppOrder, Capacity, CapacityConfig, CapacityQueue, Fallback, FlexibleCreation, ManagedCreation,
    MappingRule, Match, QueueOrder, Share,
};
pub use niddy_cluster::{Acl, ConfigError, ResourceCalculator, Settings};
pub use niddy_records::{QueueReport, Resource};
pub use user_limit::UserLimit;

/// What `niddy-rm-core` needs. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::scheduler::CapacityScheduler;
}
