//! Chooses which containers to preempt, and says why.
//!
//! A [`Snapshot`] of nodes, queues, applications and containers goes in, and a [`Plan`] comes out:
//! groups of victims, each with an [`Explanation`] of whom it serves. Fed one snapshot after
//! another, a [`Preemptor`] also marks each victim, waits, and then says to kill it.
//!
//! There are two kinds. Both decide as Hadoop YARN's do. [`Preemptor::with_rules`] makes them take a
//! victim only for an ask that then fits.
//!
//! - [Proportional](Preemptor::proportional) preemption works out what each queue is due from the
//!   guarantees and the demand, and takes back what is over.
//! - [Starvation](Preemptor::starvation) preemption is told who has waited too long for a fair
//!   share, and finds victims on one node that together fit each container.
//!
//! The crate never knows any scheduling policy, a clock or a file, and kills nothing itself.
//!
//! ```
//! use niddy_preemption::{App, Container, Node, PreemptionConfig, Preemptor, Queue, Resource, Snapshot};
//!
//! let gb = |count| Resource::new(1024 * count, count);
//! let mut snapshot = Snapshot::new();
//! snapshot.add_node(Node::new("node1", gb(20)));
//! snapshot.add_queue(Queue::new("etl", gb(15)));
//! snapshot.add_queue(Queue::new("adhoc", gb(5)));
//! snapshot.add_app(App::new("nightly", "etl"));
//! snapshot.add_app(App::new("query", "adhoc").with_ask(gb(1), 5));
//! for id in 1..=20 {
//!     snapshot.add_container(Container::new(id, "nightly", "node1", gb(1)));
//! }
//!
//! // Hadoop's defaults take a little at a time. These take all that is owed at once.
//! let config = PreemptionConfig::default().with_max_per_round(1.0).with_natural_termination(1.0);
//! let plan = Preemptor::proportional(config)?.plan(0, &snapshot)?;
//!
//! let group = &plan.groups()[0];
//! assert_eq!(group.victims(), [20, 19, 18, 17, 16]);
//! assert_eq!(group.explanation().for_queue(), Some("root.adhoc"));
//! assert_eq!(plan.queue("etl").unwrap().preemptable_extra, gb(5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # From Hadoop's classes
//!
//! | Hadoop | set or called with | decided in `src/` |
//! |---|---|---|
//! | `ProportionalCapacityPreemptionPolicy` | [`Preemptor::proportional`] | `proportional/mod.rs` |
//! | `PreemptableResourceCalculator` | [`QueueFigures`] | `proportional/ideal.rs` |
//! | `FifoCandidatesSelector` | [`PreemptionConfig`] | `proportional/excess.rs` |
//! | `IntraQueueCandidatesSelector` | [`WithinQueueOrder`] | `proportional/within.rs` |
//! | `FSPreemptionThread` | [`Preemptor::starvation`] | `starvation/search.rs` |

mod config;
mod engine;
mod fewest;
mod losers;
mod proportional;
mod rehearsal;
mod standalone;
mod starvation;
mod terms;

pub use config::{PreemptionConfig, Protect, WithinQueueOrder};
pub use niddy_cluster::preemption::{Explanation, Party, Rule};
pub use niddy_cluster::{ConfigError, ResourceCalculator, Rules};
pub use niddy_records::{Millis, Resource};
pub use proportional::QueueFigures;
pub use standalone::{
    Action, App, Container, Group, Node, Plan, Preemptor, Queue, Snapshot, SnapshotError,
};

/// What niddy's core needs to run the engine over its own cluster. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::engine::{Engine, Naming, Step};
    pub use crate::fewest::{Trial, fewest_victims};
    pub use crate::losers::Losers;
    pub use crate::proportional::{Assessment, Outcome};
    pub use crate::terms::Terms;
}
