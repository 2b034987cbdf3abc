//! An application on our own server, whose remedies are tried on clones of the live core.

use niddy_config::{Loaded, Sources};
use niddy_records::{ApplicationReport, Millis};
use niddy_rm_core::{Config, ResourceManager, Rules, Wait};
use niddy_simulator::Simulation;

use super::outcome::Outcome;
use super::what_if::WhatIf;
use super::{AWAITS_TURN, Answer, complete, remedy, valid};
use crate::{Error, code_of};

/// Long enough for preemption's timeouts and for a node that takes one container a heartbeat.
pub(crate) const LOOK_AHEAD_MS: Millis = 300_000;

/// `core` once it has granted all that it can, under `config` if there is one. Nothing finishes
/// meanwhile, so whatever still waits then is held by something.
pub(super) fn look_ahead(
    core: ResourceManager,
    config: Option<&Config>,
) -> Result<ResourceManager, Error> {
    let until_ms = core.now() + LOOK_AHEAD_MS;
    let mut run = Simulation::from_core(core)?;
    config.into_iter().try_for_each(|config| run.reconfigure(config.clone()))?;
    run.run_until(until_ms)?;
    Ok(run.into_core())
}

/// Why `app` has this `wait` on a server that read `loaded` from `sources`. If it does wait, `fork`
/// is asked for a clone of that server's core.
pub fn explain_live(
    app: &ApplicationReport,
    wait: Option<&Wait>,
    fork: impl FnOnce() -> Option<ResourceManager>,
    (sources, loaded): (&Sources, &Loaded),
) -> Answer {
    let words = match app.pending_containers {
        0 => "it asks for nothing",
        _ => AWAITS_TURN,
    };
    let mut answer =
        Answer::unheld(&app.id.to_string(), &app.queue, &app.user, &code_of(app.state), words);
    answer.rules = Some(loaded.rules());
    answer.before.containers = app.containers as u64;
    answer.diagnostics = Some(app.diagnostics.clone()).filter(|words| !words.is_empty());
    let Some(wait) = wait else { return answer };
    match fork().and_then(|core| with_remedy(answer.clone(), app, wait, &core, sources)) {
        Some(full) => answer = full,
        None => answer.assumptions.push(
            "no remedy was tried: a copy of the cluster, on the files as they are now, does not \
             hold it for this reason"
                .to_owned(),
        ),
    }
    let freeing_space = answer.setting.take();
    answer.describe(wait, loaded);
    (answer.is_held, answer.setting) = (true, answer.setting.or(freeing_space));
    answer
}

/// The files may have changed since the server read them, so they are tried unchanged first. The
/// rules are the server's, whatever the files say or leave out.
fn with_remedy(
    answer: Answer,
    app: &ApplicationReport,
    wait: &Wait,
    core: &ResourceManager,
    sources: &Sources,
) -> Option<Answer> {
    let run = |config: &Config| {
        let core = look_ahead(core.clone(), Some(config)).ok()?;
        Some(Outcome::in_core(&core, app.id, |id| id.to_string()))
    };
    let sources = &sources.clone().with_override(Rules::KEY, core.rules().name());
    let (loaded, requests) = (sources.load(), core.requests(app.id));
    let outcome = run(valid(&loaded).ok()?)?;
    let labels = requests.iter().filter_map(|request| request.label()).collect();
    (outcome.blocker()?.wait.reason() == wait.reason()).then_some(())?;
    let run_all = |configs: &[Config]| configs.iter().map(run).collect();
    let remedy = remedy::find(&WhatIf::one_by_one(&run_all, sources, labels), &app.user, &outcome);
    Some(complete(answer, &outcome, remedy, &loaded))
}
