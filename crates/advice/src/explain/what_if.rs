//! One application among others, run under changed configurations. No change is run twice.

use std::cell::RefCell;
use std::collections::BTreeMap;

use niddy_charts::figures::count;
use niddy_config::Sources;
use niddy_rm_core::Config;

use super::outcome::Outcome;
use crate::Progress;
use crate::adjust::{Change, with_changes};
use crate::parallel::map_in_parallel;

/// Few searches take more tries.
pub(super) const USUAL_TRIES: u64 = 40;

/// Gives the outcome under each configuration, in order. It may leave out the last ones.
pub(super) type RunAll<'a> = &'a dyn Fn(&[Config]) -> Vec<Option<Outcome>>;

pub(super) struct WhatIf<'a> {
    run_all: RunAll<'a>,
    /// The configuration as it is.
    pub(super) sources: &'a Sources,
    /// The labels that the application asks for.
    pub(super) labels: Vec<&'a str>,
    is_parallel: bool,
    progress: Progress<'a>,
    /// `None` for changes that are not valid, or were not run to an end.
    outcomes: RefCell<BTreeMap<Vec<Change>, Option<Outcome>>>,
}

impl<'a> WhatIf<'a> {
    /// It also runs the changes that may be needed next, so that every core has some. Which those are
    /// does not depend on the number of cores.
    pub(super) fn in_parallel(
        run_all: RunAll<'a>,
        sources: &'a Sources,
        labels: Vec<&'a str>,
        progress: Progress<'a>,
    ) -> Self {
        Self { is_parallel: true, progress, ..Self::one_by_one(run_all, sources, labels) }
    }

    /// It runs only what is needed, and so leaves a server its other cores.
    pub(super) fn one_by_one(
        run_all: RunAll<'a>,
        sources: &'a Sources,
        labels: Vec<&'a str>,
    ) -> Self {
        let outcomes = RefCell::default();
        Self { run_all, sources, labels, is_parallel: false, progress: &|_, _| {}, outcomes }
    }

    /// The outcome of the first of `changes`. The others may be needed next.
    pub(super) fn outcome(&self, changes: &[Vec<Change>]) -> Option<Outcome> {
        let needed = changes.first()?;
        if !self.outcomes.borrow().contains_key(needed) {
            self.run(if self.is_parallel { changes } else { &changes[..1] });
        }
        self.outcomes.borrow().get(needed)?.clone()
    }

    /// Runs `changes` now if that is done side by side, since they may be needed later.
    pub(super) fn expect(&self, changes: &[Vec<Change>]) {
        if self.is_parallel {
            self.run(changes);
        }
    }

    fn run(&self, changes: &[Vec<Change>]) {
        let (mut outcomes, sources) = (self.outcomes.borrow_mut(), self.sources);
        let tried = outcomes.len() as u64;
        let words = format!("trying remedies: {} so far", count(tried, "change"));
        (self.progress)(
            &words,
            tried as f64 / USUAL_TRIES.max(tried + changes.len() as u64) as f64,
        );

        let mut new = Vec::new();
        for changes in changes {
            if !outcomes.contains_key(changes) {
                outcomes.insert(changes.clone(), None);
                new.push(changes);
            }
        }
        let configs =
            map_in_parallel(&new, |it| with_changes(sources, it).load().config().cloned());
        let valid = new.into_iter().zip(configs).filter_map(|(it, config)| Some((it, config?)));
        let (valid, configs): (Vec<_>, Vec<_>) = valid.unzip();
        outcomes.extend(valid.into_iter().cloned().zip((self.run_all)(&configs)));
    }
}
