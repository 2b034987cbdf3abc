//! Runs of some jobs under changed configurations, and how good each is.

use std::collections::BTreeMap;

use niddy_config::Sources;
use niddy_records::{Millis, QueuePath};
use niddy_rm_core::{Config, Reason};
use niddy_simulator::{Figures, QueueReport, Report, Simulation};

use super::budget::Deadline;
use super::goal::{Goal, Subject};
use crate::adjust::{Change, with_changes};
use crate::check::needs_restart;
use crate::{Error, Replay};

#[derive(Clone, Debug)]
pub(super) struct Score {
    /// 0 if every goal is met and no job is lost.
    pub(super) shortfall: f64,
    /// What the other queues pay: the logarithms of how many times longer they take, in sum.
    pub(super) harm: f64,
    pub(super) is_narrow: bool,
    /// What holds each goal's jobs most. Where that changes, one limit hid another.
    pub(super) reasons: Vec<Option<Reason>>,
}

pub(super) struct Trial<'a> {
    replay: &'a Replay,
    sources: &'a Sources,
    goals: &'a [Goal],
    /// The run as things are.
    pub(super) before: Report,
    /// The same, paused where the figures start. Each change is refreshed into a fork of it.
    warm: Option<Simulation<'a>>,
}

impl<'a> Trial<'a> {
    /// Every run is made from the start, exactly as `simulate` makes it.
    pub(super) fn exact(
        replay: &'a Replay,
        sources: &'a Sources,
        goals: &'a [Goal],
        before: Report,
    ) -> Self {
        Self { replay, sources, goals, before, warm: None }
    }

    pub(super) fn forked(
        replay: &'a Replay,
        sources: &'a Sources,
        goals: &'a [Goal],
        config: &Config,
    ) -> Result<Self, Error> {
        let mut warm = replay.start(config, ())?;
        if let Some(last_ms) = replay.options.warm_up_ms.checked_sub(1) {
            warm.run_until(last_ms)?;
        }
        let before = warm.clone().finish()?.0;
        Ok(Self { replay, sources, goals, before, warm: Some(warm) })
    }

    /// `None` if the changes are not valid, or the time is up.
    pub(super) fn run(&self, changes: &[Change], deadline: Deadline) -> Option<Report> {
        let loaded =
            (!deadline.has_passed()).then(|| with_changes(self.sources, changes).load())?;
        let config = loaded.config()?;
        let refreshed = || {
            let mut fork = self
                .warm
                .as_ref()
                .filter(|_| !changes.iter().any(|it| needs_restart(&it.key)))?
                .clone();
            fork.reconfigure(config.clone()).ok().map(|()| fork)
        };
        deadline.finish(refreshed().or_else(|| self.replay.start(config, ()).ok())?)
    }

    pub(super) fn score(&self, report: &Report) -> Score {
        let mut score = Score { shortfall: 0.0, harm: 0.0, is_narrow: false, reasons: Vec::new() };
        for goal in self.goals {
            let figures = goal.figures(report);
            // Where a goal had jobs, losing them all to another queue does not meet it.
            let value = goal.value(report).or(goal.value(&self.before).map(|_| f64::INFINITY));
            score.shortfall += value.map_or(0.0, |value| goal.shortfall(value));
            score.is_narrow |= value.is_some_and(|value| goal.is_narrowly_met_by(value));
            if let (Some(f64::INFINITY), Some(figures)) = (value, figures) {
                score.shortfall += lost(figures) as f64 / figures.applications as f64;
            }
            score.reasons.push(figures.and_then(|it| it.commonest_reason));
        }
        let after = BTreeMap::from_iter(report.queues.iter().map(|it| (&it.path, it)));
        for old in &self.before.queues {
            let Some(new) = after.get(&old.path) else { continue };
            if lost(&new.figures) > lost(&old.figures) {
                score.shortfall += 1.0;
            } else if !is_about(self.goals, old) && lost(&old.figures) == 0 {
                score.harm += harm(&old.figures, &new.figures);
            }
        }
        score
    }
}

fn lost(figures: &Figures) -> u64 {
    figures.rejected + figures.unfinished
}

/// Whether a queue's figures include those of a queue that a goal names.
fn is_about(goals: &[Goal], queue: &QueueReport) -> bool {
    let path = QueuePath::new(&queue.path);
    path.is_root()
        || goals.iter().any(
            |goal| matches!(&goal.subject, Subject::Queue(it) if path.contains(QueuePath::new(it))),
        )
}

fn harm(before: &Figures, after: &Figures) -> f64 {
    const HARDLY_NOTICED_MS: Millis = 30_000;
    let rise = |of: fn(&Figures) -> Option<Millis>| {
        let [old, new] = [before, after].map(|it| (of(it).unwrap_or(0) + HARDLY_NOTICED_MS) as f64);
        (new / old).ln().max(0.0)
    };
    (rise(|it| it.wait_p95_ms) + rise(|it| it.runtime_p50_ms) + rise(|it| it.runtime_p95_ms)) / 3.0
}
