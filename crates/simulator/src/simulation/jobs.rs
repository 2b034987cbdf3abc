//! Plays the clients and the masters: submissions, and the masters' heartbeats.

use std::cmp::Reverse;

use niddy_records::{ApplicationId, ContainerId, FinalStatus, Millis};
use niddy_rm_core::{Event as Input, MasterHeartbeat, Submission, Wait};
use niddy_workload::Job;

use super::Simulation;
use crate::master::{HEARTBEAT_MS, Master};
use crate::reasons::ReasonLog;
use crate::statistics::Owner;
use crate::{Error, Observer, State, constraints, setup};

/// The start time in every application and container id. It is fixed so that runs are repeatable.
const CLUSTER_TIMESTAMP: u64 = 1_700_000_000_000;

/// A job that was submitted.
#[derive(Clone)]
pub(super) struct App<'w> {
    pub(super) job: &'w Job,
    /// `None` until it is placed in a queue, or refused.
    pub(super) owner: Option<Owner>,
    pub(super) state: State,
    pub(super) start_ms: Option<Millis>,
    pub(super) finish_ms: Option<Millis>,
    /// What its masters know, from the first one's start to the job's end.
    pub(super) master: Option<Box<Master<'w>>>,
    /// Its current master, for as long as that sends heartbeats.
    pub(super) process: Option<Process>,
    /// When that master was done, if it is. Its node reports that in its next heartbeat.
    pub(super) master_end_ms: Option<Millis>,
    pub(super) is_master_preempted: bool,
    /// How many containers it holds, and how many have run to their end.
    pub(super) containers_held: u32,
    pub(super) containers_finished: u32,
    /// How many it was granted and did not lose to preemption.
    pub(super) containers_kept: u32,
    pub(super) reasons: ReasonLog,
    /// Why it was rejected or killed.
    pub(super) refusal: Option<Box<(Option<Wait>, String)>>,
}

/// A running master.
#[derive(Clone, Copy)]
pub(super) struct Process {
    pub(super) container: ContainerId,
    pub(super) node: usize,
    pub(super) is_registered: bool,
    /// Its earliest entry in `master_beats`. Any other entry is stale, and is skipped.
    pub(super) beat_ms: Option<Millis>,
}

/// The id that the core has for a job, by the job's index in order of submission.
pub fn application_id(index: usize) -> ApplicationId {
    ApplicationId::new(CLUSTER_TIMESTAMP, index as u32 + 1)
}

/// The inverse of [`application_id`].
#[inline]
pub fn index_of(application: ApplicationId) -> usize {
    application.sequence() as usize - 1
}

impl<'w, O: Observer> Simulation<'w, O> {
    pub(super) fn submit(&mut self, job: &'w Job) -> Result<(), Error> {
        let index = self.apps.len();
        self.apps.push(App {
            job,
            owner: None,
            state: State::Waiting,
            start_ms: None,
            finish_ms: None,
            master: None,
            process: None,
            master_end_ms: None,
            is_master_preempted: false,
            containers_held: 0,
            containers_finished: 0,
            containers_kept: 0,
            reasons: ReasonLog::default(),
            refusal: None,
        });
        self.changed();
        if self.followed.is_none() && self.options.follow.as_ref() == Some(&job.id) {
            self.followed = Some(index);
        }
        match self.try_to_apply(&self.submission(index, job).into())? {
            Ok(()) => self.sample_reason(index),
            Err(error) => {
                self.place(index, &self.statistics.path_for(&job.queue));
                let app = &mut self.apps[index];
                (app.state, app.finish_ms) = (State::Rejected, Some(self.now));
                self.refuse(index, &error);
            }
        }
        Ok(())
    }

    fn submission(&self, index: usize, job: &Job) -> Submission {
        let size = setup::restrict(&job.master.size, self.core.settings());
        let record = job.record.as_deref();
        let mut submission = Submission::new(application_id(index), &job.user, size)
            .with_name(record.and_then(|record| record.name.as_ref()).unwrap_or(&job.id))
            .with_groups(self.user_groups.get(&*job.user).cloned().unwrap_or_default());
        if let Some(label) = &job.master.label {
            submission = submission.with_label(label);
        }
        if let Some(priority) = record.and_then(|record| record.priority) {
            submission = submission.with_priority(priority);
        }
        if let Some(own) = job.constraints.as_deref().filter(|_| self.plays_constraints) {
            submission = constraints::constrain(submission, own);
        }
        match record.is_some_and(|record| record.is_placed) {
            true => submission.with_recorded_queue(&job.queue),
            false => submission.with_queue(&job.queue),
        }
    }

    fn refuse(&mut self, index: usize, error: &niddy_rm_core::Error) {
        let (wait, _) = &**self.apps[index].refusal.insert(Box::new(match error {
            niddy_rm_core::Error::Refused(wait) => (Some(wait.clone()), wait.to_string()),
            other => (None, other.to_string()),
        }));
        if let Some(wait) = wait.as_ref().filter(|_| self.followed == Some(index)) {
            self.observer.held(wait, &self.core);
        }
    }

    pub(super) fn place(&mut self, index: usize, queue: &str) {
        let app = &mut self.apps[index];
        app.owner = Some(Owner {
            queue: self.statistics.queue(queue),
            user: self.statistics.user(&app.job.user),
        });
    }

    /// Has a master beat at its first chance from `time` on, unless it will before.
    #[inline(always)]
    pub(super) fn wake_master(&mut self, index: usize, time: Millis) {
        let App { master: Some(master), process: Some(process), .. } = &mut self.apps[index] else {
            return;
        };
        if process.beat_ms.is_some_and(|planned_ms| planned_ms < time + HEARTBEAT_MS) {
            return;
        }
        let at_ms = master.beat_from(time);
        if process.beat_ms.is_none_or(|planned_ms| at_ms < planned_ms) {
            process.beat_ms = Some(at_ms);
            self.master_beats.push(Reverse((at_ms, index)));
        }
    }

    pub(super) fn master_heartbeat(&mut self, index: usize) -> Result<(), Error> {
        let now = self.now;
        let is_due = |process: &&mut Process| process.beat_ms == Some(now);
        let Some(process) = self.apps[index].process.as_mut().filter(is_due) else { return Ok(()) };
        let Process { container, node, is_registered, .. } = *process;
        (process.is_registered, process.beat_ms) = (true, None);
        let attempt = container.attempt();
        if !is_registered {
            self.apply(&Input::MasterRegistered(attempt))?;
        }
        // The reply starts its new containers, so that the counts which it sends next are right.
        self.apply(&MasterHeartbeat::new(attempt).into())?;

        let Some(master) = &mut self.apps[index].master else { return Ok(()) };
        master.beat(now, &self.topology);
        if master.is_done(now) {
            self.apps[index].process = None;
            if let Some(slot) = self.core.slot(container) {
                self.heartbeats.end_at(node, slot, now);
                self.apps[index].master_end_ms = Some(now);
            }
            let (status, diagnostics) = (FinalStatus::Succeeded, String::new());
            return self.apply(&Input::MasterFinished { attempt, status, diagnostics });
        }
        let mut call = MasterHeartbeat::new(attempt);
        call.requests =
            master.changed_asks(&self.topology, |size| setup::restrict(size, self.core.settings()));
        let alarm_ms = if self.options.every_heartbeat { Some(now) } else { master.alarm_ms() };
        if let Some(alarm_ms) = alarm_ms {
            self.wake_master(index, alarm_ms);
        }
        if !call.requests.is_empty() {
            self.ask(index, call)
        } else if self.apps[index].job.constraints.as_ref().is_some_and(|it| it.gang.is_some()) {
            // A gang that was stopped starts again only once its master has answered the news.
            self.apply(&call.into())
        } else {
            Ok(())
        }
    }

    /// Sends a master's asks. As in YARN, an ask that is refused is the end of the application.
    fn ask(&mut self, index: usize, call: MasterHeartbeat) -> Result<(), Error> {
        self.changed();
        let Err(error) = self.try_to_apply(&call.into())? else {
            self.sample_reason(index);
            return Ok(());
        };
        self.refuse(index, &error);
        self.apply(&Input::Kill {
            application: application_id(index),
            diagnostics: error.to_string(),
        })
    }
}
