//! What the `global` rules read of the settings of preemption.

use niddy_cluster::{as_typed, millis};
use niddy_records::Millis;

use crate::PreemptionConfig;

/// The settings of a [`PreemptionConfig`] that mean something under the `global` rules.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// How long a victim lives after its warning.
    pub kill_wait: Millis,
    /// The time between rounds, where queues have guarantees.
    pub interval: Millis,
    /// How full the cluster must be, where queues have timeouts.
    pub utilization_threshold: f64,
    /// A queue loses nothing within this fraction above its guarantee.
    pub dead_zone: f64,
    /// The most that one round takes, as a fraction of the cluster.
    pub max_per_round: f64,
    /// The fraction of the queues' excess that one round takes.
    pub natural_termination: f64,
    /// Whether jobs preempt those of lower priority in their own queue.
    pub within_queue: bool,
    /// Whether what lies beyond the guarantees is due to the queues too.
    pub balances: bool,
}

impl Terms {
    /// The terms of `config`, unless it only observes.
    pub fn new(config: &PreemptionConfig) -> Option<Self> {
        (!config.observe_only).then(|| Self {
            kill_wait: millis(config.kill_wait),
            interval: millis(config.interval),
            utilization_threshold: as_typed(config.utilization_threshold),
            dead_zone: config.dead_zone,
            max_per_round: as_typed(config.max_per_round),
            natural_termination: config.natural_termination,
            within_queue: config.within_queue,
            balances: config.balance,
        })
    }
}
