//! The seam between the core and a scheduling policy: one trait for each purpose, and their sum.
//!
//! Together they correspond to Hadoop's `YarnScheduler` and `ResourceScheduler`.

mod accounting;
mod admission;
mod entitlements;
mod inspection;
mod offers;
mod preemption;

use std::any::Any;
use std::panic::{RefUnwindSafe, UnwindSafe};

pub use accounting::Accounting;
pub use admission::{Access, Admission, Admitted, Applicant, AskRules, Placed};
pub use entitlements::{
    Entitlement, Entitlements, PartitionEntitlement, Setting, Timeouts, UserLimits,
};
pub use inspection::{AppUsage, Inspection, WaitGroup};
pub use offers::{OfferKind, Offers, Placement, Proposal, WantedHeartbeats};
pub use preemption::Preemptible;

use crate::{Cluster, ConfigError};

/// Decides who gets what. It owns the queues and whatever it counts for itself.
///
/// The core changes the [`Cluster`] first and tells the policy afterwards, so every
/// method sees the cluster as it now stands.
pub trait Policy:
    Admission
    + Accounting
    + Offers
    + Inspection
    + Preemptible
    + Send
    + Sync
    + UnwindSafe
    + RefUnwindSafe
{
    /// Takes a new config while work runs, or changes nothing. `None` says that `config` is of
    /// another policy's type.
    fn reconfigure(
        &mut self,
        config: &dyn Any,
        cluster: &mut Cluster,
    ) -> Option<Result<(), ConfigError>>;

    /// A copy that goes on by itself.
    fn boxed_clone(&self) -> Box<dyn Policy>;
}

impl Clone for Box<dyn Policy> {
    fn clone(&self) -> Self {
        self.boxed_clone()
    }
}
