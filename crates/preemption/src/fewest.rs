//! Victims for one named job, of which none could be spared. The `global` rules preempt this way.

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
