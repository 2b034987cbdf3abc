//! The search for the smallest change that helps. Every value that it returns has been run.
//!
//! A larger value is not always better: masters that may fill a queue leave no room for tasks. So the
//! candidates are tried from the smallest, in growing strides, and the last stride is then bisected.

use std::iter::successors;

use super::candidates;
use super::outcome::Outcome;
use super::ways::{Kind, Ways};
use super::what_if::WhatIf;
use crate::adjust::{Change, Steps, joined, with_changes};
use crate::parallel::middles;

/// One limit may hide another. Past this many, the advice would be a new configuration.
const MOST_LIMITS: usize = 3;

/// A bisection's next try, and the two that may follow it.
const MIDDLES_AT_ONCE: usize = 3;

/// Changes, and how the application fared with them.
pub(super) type Tried = (Vec<Change>, Outcome);

pub(super) struct Remedy {
    pub(super) best: Tried,
    /// If that needs a setting which Hadoop lacks, the best without one.
    pub(super) in_hadoop: Option<Tried>,
}

/// The changes that help the application of `user`.
pub(super) fn find(what_if: &WhatIf, user: &str, original: &Outcome) -> Option<Remedy> {
    let (mut changes, mut latest) = (Vec::new(), original.clone());
    for _ in 0..MOST_LIMITS {
        let (blocker, loaded) = (latest.blocker()?, with_changes(what_if.sources, &changes).load());
        let search = |steps| Search::new(what_if, &changes, steps);
        let ways = Ways::of(blocker, &loaded);
        let best_of = |kind| {
            let of_kind = ways.all.iter().filter(|way| way.0 == kind);
            best(what_if, &Vec::from_iter(of_kind.map(|way| search(way.1.clone()))), original)
        };
        let helps = |outcome: &Outcome| outcome.improves_on(original);
        let frees = |outcome: &Outcome| outcome.is_freed_from(&latest);
        let limit = search(candidates::for_limit(&blocker.wait, user, &what_if.labels));
        let by_limit = || {
            limit.lowest(|it| helps(it) && frees(it)).or_else(|| limit.least_of_the_best(original))
        };
        // In a deadlock, more masters would only fill the new room. Where preemption loops against a
        // limit, the limit is likely meant.
        let in_hadoop = match blocker.is_deadlock {
            true => best_of(Kind::Hadoop).or_else(by_limit),
            false if latest.has_preemption_loop => best_of(Kind::Hadoop),
            false => by_limit().or_else(|| best_of(Kind::Hadoop)),
        };
        if let Some(best) = in_hadoop {
            return Some(Remedy { best, in_hadoop: None });
        }
        match (best_of(Kind::Niddy), by_limit().or_else(|| best_of(Kind::Shares))) {
            (Some(best), in_hadoop) => return Some(Remedy { best, in_hadoop }),
            (None, Some(best)) => return Some(Remedy { best, in_hadoop: None }),
            (None, None) => (changes, latest) = limit.lowest(frees)?,
        }
    }
    None
}

/// The first way that helps, unless a later one helps clearly more.
fn best(what_if: &WhatIf, ways: &[Search], original: &Outcome) -> Option<Tried> {
    what_if.expect(&Vec::from_iter(ways.iter().filter_map(|way| way.candidates.last().cloned())));
    let mut best: Option<Tried> = None;
    for way in ways {
        let so_far = best.as_ref().map_or(original, |(_, outcome)| outcome);
        best = way.least_of_the_best(so_far).or(best);
        if best.as_ref().is_some_and(|(_, outcome)| outcome.is_cured_of(original)) {
            break;
        }
    }
    best
}

/// The candidates for one setting, each on top of earlier changes.
struct Search<'a> {
    what_if: &'a WhatIf<'a>,
    candidates: Vec<Vec<Change>>,
}

impl<'a> Search<'a> {
    fn new(what_if: &'a WhatIf<'a>, made: &[Change], candidates: Steps) -> Self {
        let mut candidates = Vec::from_iter(candidates.iter().map(|step| joined(made, step)));
        // A value may be too high for the queue's parent.
        while candidates
            .pop_if(|top| with_changes(what_if.sources, top).load().config().is_none())
            .is_some()
        {}
        Self { what_if, candidates }
    }

    /// The outcome of the first of these candidates. The others may be needed next.
    fn first_of(&self, indices: impl IntoIterator<Item = usize>) -> Option<Outcome> {
        let changes = indices.into_iter().map(|index| self.candidates[index].clone());
        self.what_if.outcome(&Vec::from_iter(changes))
    }

    /// The smallest step that improves on `original`, and that the largest does not clearly beat.
    fn least_of_the_best(&self, original: &Outcome) -> Option<Tried> {
        let largest = self.first_of([self.candidates.len().checked_sub(1)?, 0]);
        let is_beaten = |it: &Outcome| largest.as_ref().is_some_and(|most| most.improves_on(it));
        self.lowest(|outcome| outcome.improves_on(original) && !is_beaten(outcome))
    }

    fn lowest(&self, is_good: impl Fn(&Outcome) -> bool) -> Option<Tried> {
        let top = self.candidates.len().checked_sub(1)?;
        let next_stride = |&index: &usize| (index < top).then(|| top.min(3 * index + 2));
        let (mut low, mut high) = (0, 0);
        while !self.first_of(successors(Some(high), next_stride)).is_some_and(|it| is_good(&it)) {
            (low, high) = (high + 1, next_stride(&high)?);
        }
        while low < high {
            match self
                .first_of(middles(low..high).take(MIDDLES_AT_ONCE))
                .is_some_and(|it| is_good(&it))
            {
                true => high = low.midpoint(high),
                false => low = low.midpoint(high) + 1,
            }
        }
        Some((self.candidates[high].clone(), self.first_of([high])?))
    }
}
