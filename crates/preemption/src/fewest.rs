//! Victims for one named job, of which none could be spared. The `global` rules preempt this way.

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

/// A job that is tried against the room which victims of type `V` would leave.
pub trait Trial<V> {
    /// Whether the job fits, without the victims taken so far.
    fn fits(&self) -> bool;
    /// Takes a victim, if that helps the job and is fair to the victim.
    fn try_take(&mut self, victim: &V) -> bool;
    /// Takes a victim without asking.
    fn take(&mut self, victim: &V);
    /// Undoes the taking of a victim.
    fn give_back(&mut self, victim: &V);
    /// Whether taking either would come to the same.
    fn are_alike(&self, left: &V, right: &V) -> bool;
}

/// Takes `candidates` in order until the job fits, and then spares those that it can, last first.
///
/// A cheap victim can use up what its queue may lose, so that a dearer one which would have done
/// is out of reach. Then the latest choice is undone and the search goes on without it, which
/// costs one of the `retries`. The victims are left taken; with `None`, nothing is.
pub fn fewest_victims<V: Copy>(
    trial: &mut impl Trial<V>,
    candidates: &[V],
    retries: &mut usize,
) -> Option<Vec<V>> {
    let (mut taken, mut left_out, mut next) = (Vec::new(), Vec::<usize>::new(), 0);
    while !trial.fits() {
        if let Some(candidate) = candidates.get(next) {
            let is_tried = left_out.iter().any(|&at| trial.are_alike(&candidates[at], candidate));
            taken.extend((!is_tried && trial.try_take(candidate)).then_some(next));
            next += 1;
        } else if let Some(fewer) = retries.checked_sub(1) {
            let last = taken.pop()?;
            trial.give_back(&candidates[last]);
            left_out.retain(|&at| at < last);
            left_out.push(last);
            (*retries, next) = (fewer, last + 1);
        } else {
            taken.into_iter().for_each(|at| trial.give_back(&candidates[at]));
            return None;
        }
    }
    // The job did not fit before the last was taken.
    let last = taken.pop().map(|at| candidates[at]);
    let is_needed = |victim: &V| {
        trial.give_back(victim);
        let is_needed = !trial.fits();
        if is_needed {
            trial.take(victim);
        }
        is_needed
    };
    let mut victims =
        Vec::from_iter(taken.into_iter().rev().map(|at| candidates[at]).filter(is_needed));
    victims.reverse();
    victims.extend(last);
    Some(victims)
}
