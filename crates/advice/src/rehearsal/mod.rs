//! A change to a queue, tried on clones of a live core: what would start, and what be preempted?
//!
//! Two clones go on side by side, one as things are and one with the change. Nothing finishes in
//! either, so a container that appears was granted, and one that goes was preempted.

mod settings;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use niddy_config::{Loaded, Severity, Sources};
use niddy_records::{ApplicationId, ContainerId, ContainerState, Millis, Resource};
use niddy_rm_core::{ResourceManager, Rules};
use niddy_simulator::Simulation;
use serde::Serialize;

pub use self::settings::{QueueSetting, queue_settings};
use crate::Error;
use crate::adjust::{Change, with_changes};
use crate::explain::{LOOK_AHEAD_MS, valid};

/// The clock is read this often, in simulated time.
const STEP_MS: Millis = 1000;

/// What a change would do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rehearsal {
    /// The keys that differ from the files'.
    pub changes: Vec<Change>,
    /// Those, as lines for the file.
    pub lines: String,
    /// How far it looked ahead.
    pub look_ahead_ms: Millis,
    /// What makes it say less than it seems to.
    pub warnings: Vec<String>,
    /// The applications that would get or lose a container, with the change or without.
    pub applications: Vec<Prospect>,
}

/// What would become of one application.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prospect {
    id: String,
    queue: String,
    /// As things are, and with the change.
    outcomes: [Turnover; 2],
    /// What would hold it at the end, with the change.
    waits: Option<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
struct Turnover {
    started: usize,
    started_size: Resource,
    preempted: usize,
    preempted_size: Resource,
}

/// Tries the `wanted` values of `settings`, by name, on a server that read `loaded` from `sources`.
/// `donor` is the sibling that makes up for a percentage. `fork` is asked for a clone of the core
/// only if the change is valid. After `budget` it looks no further ahead.
pub fn rehearse(
    (settings, wanted, donor): (&[QueueSetting], &[(String, String)], Option<&str>),
    fork: impl FnOnce() -> Option<ResourceManager>,
    (sources, loaded): (&Sources, &Loaded),
    budget: Duration,
) -> Result<Rehearsal, Error> {
    let changes = settings::changes(loaded, settings, wanted, donor)?;
    if changes.is_empty() {
        return Err(Error::Input("no setting differs from what is in force".to_owned()));
    }
    let sources = sources.clone().with_override(Rules::KEY, loaded.rules().name());
    let (on_disk, changed) = (sources.load(), with_changes(&sources, &changes).load());
    let is_error = |it: &&niddy_config::Diagnostic| it.severity() == Severity::Error;
    if let Some(error) = changed.diagnostics().iter().find(is_error) {
        return Err(Error::Input(error.message().to_owned()));
    }
    let mut warnings = Vec::new();
    if on_disk.config() != loaded.config() {
        warnings.push(
            "the files have changed since the server read them, and that was tried too".to_owned(),
        );
    }
    let is_new = |it: &&niddy_config::Diagnostic| !on_disk.diagnostics().contains(it);
    warnings.extend(changed.diagnostics().iter().filter(is_new).map(|it| it.message().to_owned()));

    let core = fork().ok_or_else(|| Error::Input("the server is stopping".to_owned()))?;
    let began = Instant::now();
    let mut runs = [Simulation::from_core(core.clone())?, Simulation::from_core(core.clone())?];
    runs[1].reconfigure(valid(&changed)?.clone())?;
    let mut look_ahead_ms = 0;
    while look_ahead_ms < LOOK_AHEAD_MS && (look_ahead_ms == 0 || began.elapsed() < budget) {
        look_ahead_ms += STEP_MS;
        let [same, other] = runs.each_mut().map(|run| run.run_until(core.now() + look_ahead_ms));
        if same?.is_some() & other?.is_some() {
            look_ahead_ms = LOOK_AHEAD_MS;
        }
    }
    if look_ahead_ms < LOOK_AHEAD_MS {
        warnings.push("it ran out of time, so more may happen later than is shown".to_owned());
    }
    let applications = prospects(&core, runs.each_ref().map(Simulation::core));
    let lines = settings::lines(loaded, &changes);
    Ok(Rehearsal { changes, lines, look_ahead_ms, warnings, applications })
}

fn prospects(now: &ResourceManager, later: [&ResourceManager; 2]) -> Vec<Prospect> {
    let live = now.applications().into_iter().filter(|app| !app.state.has_ended());
    let prospects = live.map(|app| {
        let before = held(now, app.id);
        let outcomes = later.map(|core| {
            let after = held(core, app.id);
            let ((started, started_size), (preempted, preempted_size)) =
                (only_in(&after, &before), only_in(&before, &after));
            Turnover { started, started_size, preempted, preempted_size }
        });
        let waits = later[1].reason(app.id).map(|reason| reason.description());
        Prospect { id: app.id.to_string(), queue: app.queue, outcomes, waits }
    });
    prospects.filter(|it| it.outcomes.iter().any(|it| it.started + it.preempted > 0)).collect()
}

type Held = BTreeMap<ContainerId, Resource>;

fn held(core: &ResourceManager, id: ApplicationId) -> Held {
    let granted = core.containers(id).into_iter().filter(|it| it.state != ContainerState::Reserved);
    granted.map(|it| (it.container.id, it.container.resource)).collect()
}

/// How many containers `these` has that `those` lacks, and their size.
fn only_in(these: &Held, those: &Held) -> (usize, Resource) {
    let sizes = these.iter().filter(|(id, _)| !those.contains_key(id)).map(|(_, size)| size);
    (sizes.clone().count(), sizes.sum())
}
