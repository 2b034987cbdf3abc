//! A replay as the scene.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;

use niddy_charts::figures::duration;
use niddy_config::{Loaded, Sources};
use niddy_records::{ApplicationId, Millis};
use niddy_rm_core::{Config, Reason, ResourceManager, Wait};
use niddy_simulator::{ApplicationReport, Event, EventKind, Observer, Options, State};
use niddy_workload::{Job, Node};

use super::hold::{Hold, Outcome};
use super::listing::Groups;
use super::{Answer, Fate, Listing, Scene, complete, valid};
use crate::{Error, Replay};

/// Why the job `app` waits at the end of `replay`, or else why it waited.
pub fn explain_replay(
    app: &str,
    replay: &Replay,
    sources: &Sources,
    loaded: &Loaded,
) -> Result<Answer, Error> {
    let mut jobs = Vec::from_iter(&replay.workload.jobs);
    jobs.sort_by_key(|job| job.submit_ms);
    let Some(place) = jobs.iter().position(|job| job.id == app) else {
        let example = jobs.first().map(|job| format!(": its first is {:?}", job.id));
        let example = example.unwrap_or_default();
        return Err(Error::Input(format!("the workload has no job {app:?}{example}")));
    };
    let options = Options { follow: Some(app.to_owned()), ..replay.options.clone() };
    let mut scene = Followed { replay, jobs, place, options };
    let (outcome, report, assumptions) = scene.run(valid(loaded)?)?;
    if report.state == State::Finished {
        // What has not finished by then is no remedy.
        scene.options.until_ms = report.finish_ms;
    }
    let words = report.message.as_deref().unwrap_or("nothing held it back");
    let state = format!("{:?}", report.state);
    let answer = Answer::unheld(app, &report.queue, &report.user, &state, words);
    Ok(complete(Answer { assumptions, ..answer }, &outcome, &scene, (sources, loaded)))
}

/// The jobs that wait at the end of `replay`, and those that waited before.
pub fn list_replay(replay: &Replay, loaded: &Loaded) -> Result<Listing, Error> {
    let report = replay.run(valid(loaded)?, &mut ())?;
    let (mut waiting, mut waited, mut earlier) = (Groups::default(), Groups::default(), Vec::new());
    for app in &report.applications {
        let time = app.reason.and_then(|reason| time_held(app, reason));
        match (&app.wait, app.reason) {
            (Some(wait), _) => waiting.add_wait(&app.id, wait, time, loaded),
            (None, Some(reason)) => earlier.push((time, reason, app)),
            (None, None) => {}
        }
    }
    earlier.sort_by_key(|&(time, ..)| Reverse(time));
    for (time, reason, app) in earlier {
        let cause = format!("in {}, {}", app.queue, reason.description());
        waited.add(&app.id, (reason, cause, None), time);
    }
    let (waiting, waited) = (waiting.largest_first(), waited.largest_first());
    Ok(Listing { waiting, waited, assumptions: report.assumptions })
}

fn time_held(app: &ApplicationReport, by: Reason) -> Option<Millis> {
    app.held_ms.iter().find(|(reason, _)| *reason == by).map(|&(_, time)| time)
}

/// A replay in which one job is followed.
struct Followed<'a> {
    replay: &'a Replay,
    /// In order of submission, which is that of the core's ids.
    jobs: Vec<&'a Job>,
    place: usize,
    options: Options,
}

impl Followed<'_> {
    fn run(&self, config: &Config) -> Result<(Outcome, ApplicationReport, Vec<String>), Error> {
        let Replay { workload, nodes, .. } = self.replay;
        let mut watch =
            Watch { scene: self, seen: Vec::new(), id: None, last: None, containers: 0 };
        let mut report =
            niddy_simulator::simulate(config.clone(), workload, nodes, &self.options, &mut watch)?;
        if report.applications.len() <= self.place {
            let job = self.jobs[self.place];
            let (id, time) = (&job.id, duration(job.submit_ms));
            return Err(Error::Input(format!("{id:?} is submitted only at {time}: ask later")));
        }
        let app = report.applications.swap_remove(self.place);
        let Watch { mut seen, last, containers, .. } = watch;
        let is_refusal = |hold: &&Hold| app.wait.as_ref().is_some_and(|wait| hold.is_like(wait));
        let now = last.or_else(|| seen.iter().map(|(hold, _)| hold).find(is_refusal).cloned());
        let time = |hold: &Hold| time_held(&app, hold.wait.reason());
        seen.retain(|(hold, _)| time(hold).is_some());
        seen.sort_by_key(|(hold, samples)| Reverse((time(hold), *samples)));
        let since_submission = |time: Option<Millis>| time.map(|time| time - app.submit_ms);
        let fate = Fate {
            is_refused: matches!(app.state, State::Rejected | State::Killed),
            wait_ms: since_submission(app.start_ms),
            runtime_ms: since_submission(app.finish_ms.filter(|_| app.state == State::Finished)),
            containers,
        };
        let outcome = Outcome {
            fate,
            now,
            earlier: seen.into_iter().map(|(hold, _)| hold).collect(),
            held_ms: app.held_ms.clone(),
            has_preemption_loop: report.preemption_loop.is_some(),
        };
        Ok((outcome, app, report.assumptions))
    }
}

impl Scene for Followed<'_> {
    fn play(&self, config: &Config) -> Result<Outcome, Error> {
        Ok(self.run(config)?.0)
    }

    fn labels(&self) -> Vec<&str> {
        let labels = self.replay.nodes.list.iter().filter_map(Node::label_name);
        BTreeSet::from_iter(labels).into_iter().collect()
    }
}

/// Notes what holds the followed job.
struct Watch<'a> {
    scene: &'a Followed<'a>,
    /// Each kind of wait as it was first seen, and how often it was.
    seen: Vec<(Hold, u64)>,
    id: Option<ApplicationId>,
    last: Option<Hold>,
    containers: u64,
}

impl Watch<'_> {
    fn hold(&self, wait: Wait, id: ApplicationId, core: &ResourceManager) -> Hold {
        Hold::of(wait, id, core, |id| self.scene.jobs[id.sequence() as usize - 1].id.clone())
    }
}

impl Observer for Watch<'_> {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        match event.event {
            _ if event.container.application().sequence() as usize != self.scene.place + 1 => {}
            EventKind::Allocate => self.containers += 1,
            EventKind::Preempt => self.containers -= 1,
            _ => {}
        }
        Ok(())
    }

    fn held(&mut self, _: Millis, id: ApplicationId, wait: &Wait, core: &ResourceManager) {
        self.id = Some(id);
        match self.seen.iter_mut().find(|(hold, _)| hold.is_like(wait)) {
            Some((_, samples)) => *samples += 1,
            None => self.seen.push((self.hold(wait.clone(), id, core), 1)),
        }
    }

    fn ended(&mut self, core: &ResourceManager) {
        self.last = self.id.and_then(|id| Some(self.hold(core.wait(id)?, id, core)));
    }
}
