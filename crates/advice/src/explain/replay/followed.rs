//! A replay in which one job is followed, and what became of that job.

use std::cmp::Reverse;

use niddy_charts::figures::duration;
use niddy_records::Millis;
use niddy_rm_core::{Config, Reason, ResourceManager, Wait};
use niddy_simulator::{
    ApplicationReport, Ending, Observer, Options, Simulation, State, application_id, index_of,
};
use niddy_workload::Job;

use crate::explain::AppResult;
use crate::explain::blocker::Blocker;
use crate::explain::outcome::Outcome;
use crate::{Error, Replay};

pub(super) struct FollowedJob<'a> {
    pub(super) replay: &'a Replay,
    /// In order of submission, which is that of the core's ids.
    jobs: Vec<&'a Job>,
    pub(super) index: usize,
}

/// It ends when the followed job does.
pub(super) type Run<'a> = Simulation<'a, WaitRecorder<'a>>;

/// What a run came to.
pub(super) struct Ended {
    pub(super) outcome: Outcome,
    pub(super) report: ApplicationReport,
    pub(super) assumptions: Vec<String>,
}

impl<'a> FollowedJob<'a> {
    pub(super) fn find(id: &str, replay: &'a Replay) -> Result<Self, Error> {
        let mut jobs = Vec::from_iter(&replay.workload.jobs);
        jobs.sort_by_key(|job| job.submit_ms);
        let Some(index) = jobs.iter().position(|job| job.id == id) else {
            let example = jobs.first().map(|job| format!(": its first is {:?}", job.id));
            let example = example.unwrap_or_default();
            return Err(Error::Input(format!("the workload has no job {id:?}{example}")));
        };
        Ok(Self { replay, jobs, index })
    }

    pub(super) fn job(&self) -> &'a Job {
        self.jobs[self.index]
    }

    /// The labels that it asks for.
    pub(super) fn labels(&self) -> Vec<&'a str> {
        let Job { groups, master, .. } = self.job();
        let labels = groups.iter().map(|group| &group.label).chain([&master.label]);
        labels.filter_map(Option::as_deref).collect()
    }

    pub(super) fn start(&self, config: &Config) -> Result<Run<'_>, Error> {
        let Replay { workload, nodes, options, .. } = self.replay;
        let options = Options { follow: Some(self.job().id.clone()), ..options.clone() };
        let recorder = WaitRecorder { followed: self, seen: Vec::new() };
        Ok(Simulation::new(config.clone(), workload, nodes, options, recorder)?)
    }

    pub(super) fn finish(&self, mut run: Run) -> Result<Ended, Error> {
        run.run_until(Millis::MAX)?;
        let last =
            run.core().wait(application_id(self.index)).map(|it| self.blocker(it, run.core()));
        let containers = run.containers_of_followed();
        let (mut report, WaitRecorder { mut seen, .. }) = run.finish()?;
        if report.applications.len() <= self.index {
            let (id, time) = (&self.job().id, duration(self.job().submit_ms));
            return Err(Error::Input(format!("{id:?} is submitted only at {time}: ask later")));
        }
        let app = report.applications.swap_remove(self.index);
        let is_refusal =
            |blocker: &&Blocker| app.wait.as_ref().is_some_and(|wait| blocker.is_like(wait));
        let now =
            last.or_else(|| seen.iter().map(|(blocker, _)| blocker).find(is_refusal).cloned());
        let time = |blocker: &Blocker| time_held(&app, blocker.wait.reason());
        seen.retain(|(blocker, _)| time(blocker).is_some());
        seen.sort_by_key(|(blocker, samples)| Reverse((time(blocker), *samples)));
        let since_submission = |time: Option<Millis>| time.map(|time| time - app.submit_ms);
        let result = AppResult {
            is_refused: matches!(app.state, State::Rejected | State::Killed),
            wait_ms: since_submission(app.start_ms),
            runtime_ms: since_submission(app.finish_ms.filter(|_| app.state == State::Finished)),
            containers,
        };
        let outcome = Outcome {
            result,
            now,
            earlier: seen.into_iter().map(|(blocker, _)| blocker).collect(),
            held_ms: app.held_ms.clone(),
            has_preemption_loop: report.preemption_loop.is_some(),
            is_stuck: report.ending == Ending::Stuck,
        };
        Ok(Ended { outcome, report: app, assumptions: report.assumptions })
    }

    fn blocker(&self, wait: Wait, core: &ResourceManager) -> Blocker {
        Blocker::of(wait, application_id(self.index), core, |id| self.jobs[index_of(id)].id.clone())
    }
}

pub(super) fn time_held(app: &ApplicationReport, by: Reason) -> Option<Millis> {
    app.held_ms.iter().find(|(reason, _)| *reason == by).map(|&(_, time)| time)
}

/// Notes what holds the followed job.
#[derive(Clone)]
pub(super) struct WaitRecorder<'a> {
    followed: &'a FollowedJob<'a>,
    /// Each kind of wait as it was first seen, and how often it was.
    seen: Vec<(Blocker, u64)>,
}

impl Observer for WaitRecorder<'_> {
    fn hears_every_step(&self) -> bool {
        false
    }

    fn held(&mut self, wait: &Wait, core: &ResourceManager) {
        match self.seen.iter_mut().find(|(blocker, _)| blocker.is_like(wait)) {
            Some((_, samples)) => *samples += 1,
            None => self.seen.push((self.followed.blocker(wait.clone(), core), 1)),
        }
    }
}
