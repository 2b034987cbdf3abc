//! What can be watched while a run goes on.

use std::io::{self, Write};

use niddy_records::{ContainerId, Millis, Resource};
use niddy_rm_core::{Event as Input, Explanation, ResourceManager, Wait};
use serde::Serialize;

/// Watches a run. `()` watches nothing.
pub trait Observer {
    /// Something happened to a container. An error ends the run.
    fn event(&mut self, _event: &Event) -> io::Result<()> {
        Ok(())
    }

    /// Whether it wants [`event`](Self::event) and [`step`](Self::step) at all, which slow a run down.
    /// It is asked once.
    fn hears_every_step(&self) -> bool {
        true
    }

    /// Called every ten simulated seconds while anything changes.
    fn progress(&mut self, _progress: Progress) {}

    /// The job in [`Options::follow`](crate::Options::follow) was refused, or was found waiting by a
    /// sample or at the end of the run.
    fn held(&mut self, _wait: &Wait, _core: &ResourceManager) {}

    /// The core was given `input`, and now stands as `core`.
    fn step(&mut self, _now: Millis, _input: &Input, _core: &ResourceManager) {}
}

impl Observer for () {
    fn hears_every_step(&self) -> bool {
        false
    }
}

impl Observer for &mut (dyn Observer + '_) {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        (**self).event(event)
    }

    fn hears_every_step(&self) -> bool {
        (**self).hears_every_step()
    }

    fn progress(&mut self, progress: Progress) {
        (**self).progress(progress);
    }

    fn held(&mut self, wait: &Wait, core: &ResourceManager) {
        (**self).held(wait, core);
    }

    fn step(&mut self, now: Millis, input: &Input, core: &ResourceManager) {
        (**self).step(now, input, core);
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The simulated time.
    pub now_ms: Millis,
    /// Jobs that finished, or were rejected or killed.
    pub jobs_done: usize,
    /// Jobs in the workload.
    pub jobs: usize,
}

/// One line of `--events`.
#[derive(Clone, Debug, Serialize)]
pub struct Event<'a> {
    /// When it happened.
    pub at_ms: Millis,
    /// What happened.
    pub event: EventKind,
    /// The workload's id for the job.
    pub app: &'a str,
    /// The full path of the job's queue.
    pub queue: &'a str,
    /// The job's user.
    pub user: &'a str,
    /// The container.
    pub container: ContainerId,
    /// The host name of its node.
    pub node: &'a str,
    /// Its size.
    pub resource: &'a Resource,
    /// Whether it is the job's master.
    pub master: bool,
    /// For a mark or a kill, the queue that is to get the space.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_queue: Option<&'a str>,
    /// For a mark or a kill, the code of the rule that chose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<&'a str>,
    /// For a mark or a kill, both sides and their numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<&'a Explanation>,
}

/// What can happen to a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    /// It was granted.
    Allocate,
    /// Its node reported its end.
    Finish,
    /// Its node is held until it fits.
    Reserve,
    /// Its node is no longer held, and it was not granted.
    Unreserve,
    /// Its master was warned that it will be preempted.
    Mark,
    /// It was killed by preemption.
    Preempt,
}

impl Event<'_> {
    /// Writes it as one line of JSON.
    pub fn write_line(&self, output: &mut impl Write) -> io::Result<()> {
        serde_json::to_writer(&mut *output, self)?;
        output.write_all(b"\n")
    }
}
