//! Tries remedies in a replay at a bounded cost.
//!
//! The search has an allowance of [work](work_of). If that pays for all its tries, each
//! is a replay from time 0. Otherwise each is a fork of the first replay, made shortly before the job
//! comes, into which the change is refreshed. If the job's own run is too long even so, the tries stop
//! early, and only the best is run to the job's end.

use std::cell::Cell;

use niddy_charts::figures::duration;
use niddy_config::{Loaded, Sources};
use niddy_records::Millis;
use niddy_rm_core::Config;
use niddy_simulator::State;

use super::followed::{Ended, FollowedJob, Run};
use crate::adjust::with_changes;
use crate::explain::outcome::Outcome;
use crate::explain::remedy::{self, Remedy, Tried};
use crate::explain::valid;
use crate::explain::what_if::{USUAL_TRIES, WhatIf};
use crate::parallel::map_in_parallel;
use crate::replay::play_in_slices;
use crate::{Error, Progress};

/// A few seconds' work, which any search may take however small the workload is.
pub(super) const LEAST_ALLOWANCE: u64 = 8_000_000;

/// The first replay and the search together may take the work of so many whole replays. It leaves
/// room under two, since work in a full cluster takes longer than the average.
const MOST_REPLAYS: f64 = 1.5;

/// How long before the job's submission a fork is kept. The earlier a change comes, the more it
/// holds back the jobs that will be in the way.
const LEADS_MS: [Millis; 3] = [3_600_000, 600_000, 1];

/// What it takes to set a try up and to sum it up, for each job, node and key.
const SETUP_WORK: u64 = 2;

/// Where the tries start and end, and what they may still cost.
pub(super) struct Forks<'a> {
    followed: &'a FollowedJob<'a>,
    /// The paused run, and its time. Without one the tries start at time 0.
    origin: Option<(Millis, Run<'a>)>,
    /// When the job finished. A change with which it ends later is no remedy.
    finish_ms: Option<Millis>,
    /// When the search's tries stop, if that is before the job's end.
    cut_ms: Option<Millis>,
    setup_work: u64,
    work_per_try: u64,
    work_left: Cell<u64>,
    was_too_costly: Cell<bool>,
}

impl<'a> Forks<'a> {
    /// Makes the first replay, and plans the tries from what it cost.
    pub(super) fn record(
        followed: &'a FollowedJob<'a>,
        loaded: &Loaded,
        least_allowance: u64,
        progress: Progress,
    ) -> Result<(Self, Ended), Error> {
        let (mut run, submit_ms) = (followed.start(valid(loaded)?)?, followed.job().submit_ms);
        let show = |run: &Run| {
            let jobs_done = run.progress().jobs_done as f64;
            progress("replaying up to the job's end", jobs_done / (followed.index + 1) as f64);
            true
        };
        let mut origins = vec![None];
        for at_ms in LEADS_MS.into_iter().filter_map(|lead_ms| submit_ms.checked_sub(lead_ms)) {
            play_in_slices(&mut run, at_ms, |run, _| show(run))?;
            origins.push(Some((at_ms, run.clone())));
        }
        let mut marks = Vec::new();
        play_in_slices(&mut run, Millis::MAX, |run, at_ms| {
            marks.extend((at_ms > submit_ms).then_some((at_ms, work_of(run))));
            show(run)
        })?;
        let (spent, jobs) = (work_of(&run), &followed.replay.workload.jobs);
        let allowance = allowance_after(&run, followed).max(least_allowance);
        let ended = followed.finish(run)?;

        let things = jobs.len() + followed.replay.nodes.list.len() + loaded.keys().count();
        let setup_work = SETUP_WORK * things as u64;
        let cost = |origin: &Option<(Millis, Run)>, work_at_end: u64| {
            work_at_end - origin.as_ref().map_or(0, |(_, run)| work_of(run)) + setup_work
        };
        let place = origins.iter().position(|it| cost(it, spent) <= allowance / USUAL_TRIES);
        let origin = origins.swap_remove(place.unwrap_or(origins.len() - 1));
        // If the tries are cut short, the run to the job's end is paid for first.
        let for_cut_tries = allowance - cost(&origin, spent).min(allowance / 2);
        let affordable =
            marks.partition_point(|it| cost(&origin, it.1) <= for_cut_tries / USUAL_TRIES);
        let cut = marks.get(affordable.saturating_sub(1)).filter(|_| place.is_none());
        let forks = Self {
            followed,
            finish_ms: ended.report.finish_ms.filter(|_| ended.report.state == State::Finished),
            cut_ms: cut.map(|&(at_ms, _)| at_ms),
            setup_work,
            work_per_try: cost(&origin, cut.map_or(spent, |&(_, work)| work)),
            work_left: Cell::new(if cut.is_some() { for_cut_tries } else { allowance }),
            was_too_costly: Cell::new(false),
            origin,
        };
        Ok((forks, ended))
    }

    /// When a remedy's changes are refreshed into the replay, unless they hold from its start.
    pub(super) fn changed_at_ms(&self) -> Option<Millis> {
        self.origin.as_ref().map(|&(at_ms, _)| at_ms)
    }

    /// What the search left out, as sentences.
    pub(super) fn shortcuts(&self) -> impl Iterator<Item = String> {
        let cut = self.cut_ms.map(|at_ms| {
            let time = duration(at_ms - self.followed.job().submit_ms);
            format!("the job runs long, so remedies were compared at {time} after its submission")
        });
        let unfinished = "the search for a remedy was cut short, so another change may help more";
        cut.into_iter().chain(self.was_too_costly.get().then(|| unfinished.to_owned()))
    }

    pub(super) fn remedy(
        &self,
        sources: &Sources,
        first: &Ended,
        progress: Progress,
    ) -> Option<Remedy> {
        first.outcome.blocker()?;
        let run_all = |configs: &[Config]| self.run_all(configs);
        let what_if = WhatIf::in_parallel(&run_all, sources, self.followed.labels(), progress);
        if self.cut_ms.is_none() {
            return remedy::find(&what_if, &first.report.user, &first.outcome);
        }
        let at_cut = what_if.outcome(&[Vec::new()])?;
        let Remedy { best, in_hadoop } = remedy::find(&what_if, &first.report.user, &at_cut)?;
        let confirmed = |(changes, _): Tried| {
            progress("running the remedy to the job's end", 0.0);
            let loaded = with_changes(sources, &changes).load();
            let (config, until_ms) = (loaded.config()?, self.finish_ms);
            let outcome = try_from(self.followed, &self.origin, config, until_ms, u64::MAX).0?;
            outcome.improves_on(&first.outcome).then_some((changes, outcome))
        };
        let mut remedies = [Some(best), in_hadoop].into_iter().flatten().filter_map(confirmed);
        Some(Remedy { best: remedies.next()?, in_hadoop: remedies.next() })
    }

    /// Runs as many of `configs` as the allowance pays for. Each may take an equal part of it.
    fn run_all(&self, configs: &[Config]) -> Vec<Option<Outcome>> {
        let left = self.work_left.get();
        let count = (configs.len() as u64).min(left / self.work_per_try);
        let (until_ms, most_work) = (self.cut_ms.or(self.finish_ms), left / count.max(1));
        let (followed, origin, setup_work) = (self.followed, &self.origin, self.setup_work);
        let results = map_in_parallel(&configs[..count as usize], |config| {
            try_from(followed, origin, config, until_ms, most_work)
        });
        let spent: u64 = results.iter().map(|(_, work)| work + setup_work).sum();
        self.work_left.set(left.saturating_sub(spent));
        if results.len() < configs.len() || results.iter().any(|&(_, work)| work > most_work) {
            self.was_too_costly.set(true);
        }
        results.into_iter().map(|(outcome, _)| outcome).collect()
    }
}

/// What `run` has cost so far: its steps, and each container's start and end. Unlike a clock's time it
/// is the same on every machine.
fn work_of(run: &Run) -> u64 {
    run.steps() + 2 * run.containers_granted()
}

/// What is left of [`MOST_REPLAYS`] after `run`. Each container that is still to come counts only for
/// its start and its end, so the whole replay is never taken for more than it is.
fn allowance_after(run: &Run, followed: &FollowedJob) -> u64 {
    let containers: u64 =
        followed.replay.workload.jobs.iter().map(|job| 1 + job.task_count()).sum();
    let to_come = 2 * containers.saturating_sub(run.containers_granted());
    (MOST_REPLAYS * (work_of(run) + to_come) as f64) as u64 - work_of(run)
}

/// The job's outcome under `config`, unless that is refused or takes over `most_work`, and the work.
fn try_from(
    followed: &FollowedJob,
    origin: &Option<(Millis, Run)>,
    config: &Config,
    until_ms: Option<Millis>,
    most_work: u64,
) -> (Option<Outcome>, u64) {
    let run = match origin {
        None => followed.start(config).ok(),
        Some((_, paused)) => {
            let mut fork = paused.clone();
            fork.reconfigure(config.clone()).ok().map(|()| fork)
        }
    };
    let Some(mut run) = run else { return (None, 0) };
    until_ms.into_iter().for_each(|until_ms| run.set_time_limit(until_ms));
    let earlier = work_of(&run);
    let played =
        play_in_slices(&mut run, Millis::MAX, |run, _| work_of(run) - earlier <= most_work);
    let work = work_of(&run) - earlier;
    let ended = played.is_ok_and(|is_whole| is_whole).then(|| followed.finish(run).ok()).flatten();
    (ended.map(|it| it.outcome), work)
}
