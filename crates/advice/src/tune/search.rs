//! A beam search for the cheapest changes that meet the goals.
//!
//! Each round adds one more setting to each of the few best configurations so far, at a small, a middle
//! and its largest step. It keeps those that come nearest, and those under which something else holds
//! the jobs, since one limit may hide another. The first that meet the goals are then pared down.

use std::collections::{BTreeMap, BTreeSet};

use super::budget::Deadline;
use super::trial::{Score, Trial};
use crate::adjust::{Change, Steps, joined};
use crate::parallel::map_in_parallel;

/// Past this many, the advice would be a new configuration.
const MOST_SETTINGS: usize = 6;

/// The narrow beam usually does, and the wide one runs only if it did not.
const WIDTHS: [usize; 2] = [2, 8];

/// A smaller fall in the shortfall is no progress, and is not worth one more change.
const PROGRESS: f64 = 0.05;

/// The step that is taken of each setting that is changed.
pub(super) type Choice = BTreeMap<usize, usize>;

pub(super) struct Search<'a> {
    trial: &'a Trial<'a>,
    settings: &'a [Steps],
    deadline: Deadline<'a>,
    /// `None` for a choice that is not valid, or for which there was no time.
    scores: BTreeMap<Choice, Option<Score>>,
}

pub(super) fn changes(settings: &[Steps], choice: &Choice) -> Vec<Change> {
    choice.iter().fold(Vec::new(), |all, (&setting, &step)| joined(&all, &settings[setting][step]))
}

impl<'a> Search<'a> {
    pub(super) fn new(trial: &'a Trial<'a>, settings: &'a [Steps], deadline: Deadline<'a>) -> Self {
        let scores = BTreeMap::from([(Choice::new(), Some(trial.score(&trial.before)))]);
        Self { trial, settings, deadline, scores }
    }

    /// The cheapest choice that meets the goals, or else the nearest. `hint` is tried first.
    pub(super) fn best(&mut self, hint: &Choice) -> Choice {
        self.run([hint.clone()].into_iter().chain(self.variations(hint)).collect());
        for width in WIDTHS {
            let (mut beam, mut nearest) = (vec![Choice::new()], Vec::new());
            for depth in 0..MOST_SETTINGS {
                // Nothing that is found from here on has fewer settings.
                if self
                    .ranked()
                    .iter()
                    .any(|(it, score)| score.shortfall == 0.0 && it.len() <= depth)
                {
                    break;
                }
                self.run(
                    beam.iter()
                        .flat_map(|it| self.additions(it).chain(self.variations(it)))
                        .collect(),
                );
                self.pare_down(if self.ranked()[0].1.shortfall == 0.0 { 4 } else { 0 });
                beam = self.beam(depth + 1, width);
                nearest.push(self.ranked()[0].1.shortfall);
                if matches!(nearest[..], [.., earlier, _, latest] if latest > earlier - PROGRESS) {
                    break;
                }
            }
            if self.ranked()[0].1.shortfall == 0.0 {
                break;
            }
        }
        self.pare_down(1);
        self.ranked()[0].0.clone()
    }

    pub(super) fn has_run(&self, choice: &Choice) -> bool {
        self.scores.get(choice).is_some_and(Option::is_some)
    }

    /// Whether `choice` is known to meet the goals.
    pub(super) fn meets(&self, choice: &Choice) -> bool {
        self.scores.get(choice).and_then(Option::as_ref).is_some_and(|score| score.shortfall == 0.0)
    }

    /// Whether `choice` meets the goals, and none of its settings can be left out.
    pub(super) fn confirms(&mut self, choice: &Choice) -> bool {
        self.run([choice.clone()].into_iter().chain(omissions(choice)).collect());
        self.meets(choice) && !omissions(choice).any(|it| self.meets(&it))
    }

    fn run(&mut self, mut choices: Vec<Choice>) {
        let mut seen = BTreeSet::new();
        choices.retain(|it| !self.scores.contains_key(it) && seen.insert(it.clone()));
        let scores = map_in_parallel(&choices, |choice| {
            let report = self.trial.run(&changes(self.settings, choice), self.deadline)?;
            self.deadline.count_run();
            Some(self.trial.score(&report))
        });
        self.scores.extend(choices.into_iter().zip(scores));
    }

    /// Each setting counts 1, as does making another queue take e times as long. A large step and a
    /// goal that is only just met count a little.
    fn cost(&self, choice: &Choice, score: &Score) -> f64 {
        let size = |(&setting, &step): (&usize, &usize)| {
            (step + 1) as f64 / self.settings[setting].len() as f64
        };
        let keys = changes(self.settings, choice).len();
        let narrow = if score.is_narrow { 0.1 } else { 0.0 };
        (choice.len() + keys) as f64 / 2.0
            + score.harm
            + 0.25 * choice.iter().map(size).sum::<f64>()
            + narrow
    }

    /// Every choice that was run, the best first. There is always the one that changes nothing.
    fn ranked(&self) -> Vec<(&Choice, &Score)> {
        let scored =
            self.scores.iter().filter_map(|(choice, score)| Some((choice, score.as_ref()?)));
        let rank = |(choice, score): (&Choice, &Score)| match score.shortfall {
            0.0 if choice.is_empty() => (false, 0.0),
            0.0 => (false, self.cost(choice, score)),
            shortfall => (true, shortfall + PROGRESS * self.cost(choice, score)),
        };
        let mut all = Vec::from_iter(scored.map(|it| (rank(it), it)));
        all.sort_by(|(one, _), (other, _)| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)));
        all.into_iter().map(|(_, it)| it).collect()
    }

    /// The best choices of `size` settings, no two of the same settings.
    fn beam(&self, size: usize, width: usize) -> Vec<Choice> {
        let (mut settings, mut reasons) = (BTreeSet::new(), BTreeSet::new());
        let mut ranked = self.ranked();
        ranked.retain(|(it, _)| it.len() == size && settings.insert(Vec::from_iter(it.keys())));
        let differing = ranked.iter().filter(|(_, score)| reasons.insert(&score.reasons));
        ranked.iter().take(width).chain(differing.take(width + 1)).map(|it| it.0.clone()).collect()
    }

    fn additions<'c>(&'c self, choice: &'c Choice) -> impl Iterator<Item = Choice> {
        let key = |setting: usize| self.settings[setting][0].last().map(|it| &it.key);
        let is_new = move |&new: &usize| choice.keys().all(|&old| key(old) != key(new));
        (0..self.settings.len()).filter(is_new).flat_map(move |setting| {
            let last = self.settings[setting].len() - 1;
            [last / 4, last * 5 / 8, last].map(|step| with_step(choice, setting, step))
        })
    }

    /// `choice` with one of its settings at another step.
    fn variations<'c>(&'c self, choice: &'c Choice) -> impl Iterator<Item = Choice> {
        let steps = move |&setting: &usize| {
            (0..self.settings[setting].len()).map(move |step| with_step(choice, setting, step))
        };
        choice.keys().flat_map(steps)
    }

    /// Tries fewer settings and other steps of so many of the best choices, until that gains nothing.
    fn pare_down(&mut self, count: usize) {
        loop {
            let (known, mut settings) = (self.scores.len(), BTreeSet::new());
            let best = self
                .ranked()
                .into_iter()
                .filter(|(it, _)| settings.insert(Vec::from_iter(it.keys())));
            let near =
                best.take(count).flat_map(|(it, _)| omissions(it).chain(self.variations(it)));
            self.run(near.collect());
            if self.scores.len() == known {
                return;
            }
        }
    }
}

fn with_step(choice: &Choice, setting: usize, step: usize) -> Choice {
    choice.clone().into_iter().chain([(setting, step)]).collect()
}

fn omissions(choice: &Choice) -> impl Iterator<Item = Choice> {
    choice
        .keys()
        .map(|left_out| choice.clone().into_iter().filter(|it| it.0 != *left_out).collect())
}
