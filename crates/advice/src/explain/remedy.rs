//! The search for the smallest change that helps. Every value that it returns has been played.
//!
//! A larger value is not always better: masters that may fill a queue leave no room for tasks. So a
//! ladder is climbed from below, in growing strides, and the last stride is then halved.

use std::collections::BTreeMap;

use niddy_config::Sources;

use super::hold::Outcome;
use super::ladder::{self, Rung};
use super::{Change, Fate, Scene};

/// One limit may hide another. Past this many, the advice would be a new configuration.
const MOST_LIMITS: usize = 3;

/// The changes that help the application of `user`, and how it fared with them.
pub(super) fn find(
    scene: &dyn Scene,
    sources: &Sources,
    user: &str,
    original: &Outcome,
) -> Option<(Vec<Change>, Fate)> {
    let (mut changes, mut latest) = (Vec::new(), original.clone());
    for _ in 0..MOST_LIMITS {
        let wait = &latest.hold()?.wait;
        let loaded = with(sources, &changes).load();
        let climb = |rungs| Climb::new(scene, sources, &changes, rungs);
        let helps = |outcome: &Outcome| outcome.improves_on(original);
        let frees = |outcome: &Outcome| outcome.is_freed_from(&latest);

        let mut limit = climb(ladder::for_limit(wait, user, &scene.labels()));
        let by_preemption = || {
            let mut ladders = ladder::for_space(wait, &loaded).into_iter();
            ladders.find_map(|rungs| climb(rungs).lowest(helps))
        };
        let mut by_limit = || {
            limit.lowest(|outcome| helps(outcome) && frees(outcome)).or_else(|| {
                let best = limit.top().filter(helps)?;
                limit.lowest(|outcome| helps(outcome) && !best.improves_on(outcome))
            })
        };
        // A limit that sends preemption round in circles was not what its author got wrong.
        let found = match latest.has_preemption_loop {
            true => by_preemption().or_else(by_limit),
            false => by_limit().or_else(by_preemption),
        };
        if let Some((changes, outcome)) = found {
            return Some((changes, outcome.fate));
        }
        (changes, latest) = limit.lowest(frees)?;
    }
    None
}

fn with(sources: &Sources, changes: &[Change]) -> Sources {
    changes.iter().fold(sources.clone(), |all, it| all.with_override(&it.key, &it.value))
}

/// One ladder on top of earlier changes, with what its rungs have come to.
struct Climb<'a> {
    scene: &'a dyn Scene,
    sources: &'a Sources,
    rungs: Vec<Vec<Change>>,
    /// `None` for a value that is not valid.
    played: BTreeMap<usize, Option<Outcome>>,
}

impl<'a> Climb<'a> {
    fn new(scene: &'a dyn Scene, sources: &'a Sources, made: &[Change], rungs: Vec<Rung>) -> Self {
        let after_those_made = |rung: Rung| {
            let kept = made.iter().filter(|old| rung.iter().all(|new| new.key != old.key));
            kept.chain(&rung).cloned().collect()
        };
        let mut rungs: Vec<Vec<Change>> = rungs.into_iter().map(after_those_made).collect();
        // A value may be too high for the queue's parent.
        while rungs.pop_if(|top| with(sources, top).load().config().is_none()).is_some() {}
        Self { scene, sources, rungs, played: BTreeMap::new() }
    }

    fn at(&mut self, index: usize) -> Option<&Outcome> {
        let play = || self.scene.play(with(self.sources, &self.rungs[index]).load().config()?).ok();
        self.played.entry(index).or_insert_with(play).as_ref()
    }

    fn top(&mut self) -> Option<Outcome> {
        self.at(self.rungs.len().checked_sub(1)?).cloned()
    }

    fn lowest(&mut self, is_good: impl Fn(&Outcome) -> bool) -> Option<(Vec<Change>, Outcome)> {
        let top = self.rungs.len().checked_sub(1)?;
        let (mut low, mut high) = (0, 0);
        while !self.at(high).is_some_and(&is_good) {
            if high == top {
                return None;
            }
            (low, high) = (high + 1, top.min(3 * high + 2));
        }
        while low < high {
            let middle = low.midpoint(high);
            match self.at(middle).is_some_and(&is_good) {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        Some((self.rungs[high].clone(), self.at(high)?.clone()))
    }
}
