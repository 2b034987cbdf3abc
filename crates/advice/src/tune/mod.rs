//! The fewest and smallest changes that meet some goals, and cost the other queues least.

mod budget;
mod goal;
mod growth;
mod part;
mod patch;
mod search;
mod settings;
mod trial;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use niddy_config::{Loaded, Sources};
use niddy_records::QueueReport;
use niddy_rm_core::Rules;
use niddy_simulator::Report;
use serde::Serialize;

use self::budget::Budget;
pub use self::goal::Goal;
use self::search::{Choice, Search};
use self::trial::Trial;
use crate::adjust::{CAPACITY, Change, Steps, with_changes};
use crate::check::needs_restart;
use crate::compare::{Difference, queue_differences};
use crate::explain::valid;
use crate::progress::Stage;
use crate::{Error, Progress, Replay};

/// What is to be tuned.
pub struct Request<'a> {
    /// The workload and the cluster.
    pub replay: &'a Replay,
    /// The configuration as it is.
    pub sources: &'a Sources,
    /// What must hold, all together.
    pub goals: &'a [Goal],
    /// Keys, queues or names of settings that must not change.
    pub pins: &'a [String],
    /// How long it may take.
    pub budget: Duration,
}

/// The result. Serialised, it is the output of `niddy tune --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Tuning {
    /// Whether, with the changes, the whole workload meets every goal and loses no job.
    pub met: bool,
    /// The changes that do so, or else that come nearest.
    pub changes: Vec<TunedSetting>,
    /// Each goal's figure.
    pub goals: Vec<GoalResult>,
    /// How each queue's figures change.
    pub queue_changes: Vec<Difference>,
    /// If the goals are not met, how many more nodes would meet them, with the changes.
    pub more_nodes: Option<usize>,
    /// The changes, as a unified diff of the files that were read.
    pub patch: String,
    /// How many jobs the search ran.
    pub searched_jobs: usize,
    /// How many others there are, on which the changes were only confirmed.
    pub other_jobs: usize,
    /// How many configurations were run.
    pub runs: u64,
    /// Whether the time ran out first.
    pub is_out_of_time: bool,
    /// The rules that were played.
    pub rules: Rules,
    /// Why the result may be wrong.
    pub warnings: Vec<String>,
    /// What was guessed.
    pub assumptions: Vec<String>,
}

/// A new value for a setting.
#[derive(Clone, Debug, Serialize)]
pub struct TunedSetting {
    /// The key, as `--set` takes it.
    pub key: String,
    /// Its new value.
    pub value: String,
    /// Its value so far, unless that is the default.
    pub before: Option<String>,
    /// Whether the patch has it.
    pub is_in_patch: bool,
    /// Whether Hadoop reads it only as it starts.
    pub needs_restart: bool,
}

/// A goal's figure, in milliseconds, megabytes or things. An infinite one serialises as null.
#[derive(Clone, Debug, Serialize)]
pub struct GoalResult {
    /// The goal, as it was written.
    pub goal: String,
    /// Whether the whole workload meets it with the changes.
    pub met: bool,
    /// As things are.
    pub before: f64,
    /// With the changes.
    pub after: f64,
    /// Before and after, of the jobs that the search did not run.
    pub on_other_jobs: Option<[f64; 2]>,
}

/// Searches for changes, within the budget. The whole workload is run twice however long that takes.
pub fn tune(request: &Request, progress: Progress) -> Result<Tuning, Error> {
    let (began, loaded) = (Instant::now(), request.sources.load());
    let (config, mut replay) = (valid(&loaded)?, request.replay.clone());
    replay.workload.jobs.sort_by_key(|job| job.submit_ms);
    let stage = Stage::begin(progress, "replaying things as they are", replay.workload.jobs.len());
    let mut run = replay.start(config, stage.counter())?;
    run.run_until(u64::MAX)?;
    let (queues, before) = (run.core().queues(), run.finish()?.0);
    if let Some(goal) = request.goals.iter().find(|goal| goal.figures(&before).is_none()) {
        return Err(Error::Input(format!(
            "the goal {goal} is about a queue or a user that has no jobs here"
        )));
    }
    let (settings, idle_pins) =
        unpinned(settings_for(&loaded, &queues, &before, request.goals), request.pins, &loaded);
    let one_run = began.elapsed();
    let budget = Budget::begin(request.budget.saturating_sub(2 * one_run), progress);
    let after_part = |part: f64| budget.deadline(part, Duration::ZERO);

    let whole = Trial::exact(&replay, request.sources, request.goals, before);
    let mut on_whole = Search::new(&whole, &settings, after_part(0.85));
    let mut stretch = part::worst_stretch(&replay, &whole.before, request.goals)
        .filter(|_| !on_whole.meets(&Choice::new()));
    let mut choice = Choice::new();
    if let Some(stretch) = stretch.clone() {
        let part = part::replay_of(&replay, stretch);
        let trial = Trial::forked(&part, request.sources, request.goals, config)?;
        choice = Search::new(&trial, &settings, after_part(0.45)).best(&choice);
    }
    if !on_whole.confirms(&choice) {
        let better = on_whole.best(&choice);
        // With no time for the whole workload, what the part gave stands.
        if on_whole.has_run(&choice) && better != choice {
            (choice, stretch) = (better, None);
        }
    }
    let is_out_of_time = after_part(0.85).has_passed();

    let changes = search::changes(&settings, &choice);
    let tuned = with_changes(request.sources, &changes).load();
    let after = replay.run_showing(valid(&tuned)?, progress, "replaying with the changes")?;
    let met = whole.score(&after).shortfall == 0.0;
    let more_nodes = (!met)
        .then(|| {
            growth::more_nodes(&replay, valid(&tuned).ok()?, &whole, budget.deadline(1.0, one_run))
        })
        .flatten();
    let (patch, patched) = patch::of(&loaded, &changes);
    let searched_jobs = stretch.as_ref().map_or(replay.workload.jobs.len(), Range::len);
    let result = |goal| {
        GoalResult::of(goal, [&whole.before, &after], stretch.as_ref(), replay.options.warm_up_ms)
    };
    Ok(Tuning {
        met,
        changes: changes.into_iter().map(|it| TunedSetting::of(it, &loaded, &patched)).collect(),
        goals: request.goals.iter().map(result).collect(),
        queue_changes: queue_differences(&whole.before, &after, &[]),
        more_nodes,
        patch,
        searched_jobs,
        other_jobs: replay.workload.jobs.len() - searched_jobs,
        runs: budget.runs(),
        is_out_of_time,
        rules: loaded.rules(),
        warnings: replay.warnings.iter().cloned().chain(idle_pins).collect(),
        assumptions: after.assumptions,
    })
}

impl TunedSetting {
    fn of(Change { key, value }: Change, loaded: &Loaded, patched: &BTreeSet<String>) -> Self {
        let before = loaded.value(&key).map(|it| it.trim().to_owned());
        Self {
            before,
            is_in_patch: patched.contains(&key),
            needs_restart: needs_restart(&key),
            key,
            value,
        }
    }
}

impl GoalResult {
    fn of(goal: &Goal, runs: [&Report; 2], searched: Option<&Range<usize>>, from_ms: u64) -> Self {
        let [before, after] = runs.map(|run| goal.value(run).unwrap_or(f64::INFINITY));
        let on_others = runs.map(|run| {
            let (searched, apps) = (searched?, run.applications.iter().enumerate());
            let others =
                apps.filter(|(place, app)| !searched.contains(place) && app.submit_ms >= from_ms);
            goal.value_among(others.map(|(_, app)| app))
        });
        let on_other_jobs = on_others[0].zip(on_others[1]).map(Into::into);
        Self { goal: goal.to_string(), met: goal.is_met_by(after), before, after, on_other_jobs }
    }
}

fn settings_for(
    loaded: &Loaded,
    queues: &[QueueReport],
    before: &Report,
    goals: &[Goal],
) -> Vec<Steps> {
    let covered =
        before.applications.iter().filter(|app| goals.iter().any(|goal| goal.covers(app)));
    let wanted = BTreeSet::from_iter(covered.map(|app| app.queue.as_str()));
    let leaves = BTreeSet::from_iter(queues.iter().filter(|it| it.leaf).map(|it| it.path.as_str()));
    let is_rival = |path: &str| !wanted.contains(path) && leaves.contains(path);
    let mut rivals = Vec::from_iter(
        before.queues.iter().filter(|it| it.figures.applications > 0 && is_rival(&it.path)),
    );
    rivals.sort_by_key(|queue| Reverse(queue.figures.use_mean.memory_mb()));
    let rivals = Vec::from_iter(rivals.iter().map(|queue| queue.path.as_str()));
    settings::to_try(loaded, queues, &Vec::from_iter(wanted), &rivals)
}

/// `settings` without the steps that change what is pinned, and a warning for each pin that names nothing.
fn unpinned(
    mut settings: Vec<Steps>,
    pins: &[String],
    loaded: &Loaded,
) -> (Vec<Steps>, Vec<String>) {
    let holds = |pin: &str, key: &str| {
        let pin = pin.trim_end_matches(['*', '.']);
        let is_under = |key: &str| {
            key.strip_prefix(pin).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        is_under(key)
            || is_under(key.trim_start_matches(CAPACITY).trim_start_matches('.'))
            || key.ends_with(&format!(".{pin}"))
    };
    let keys =
        || settings.iter().flatten().flatten().map(|it| it.key.as_str()).chain(loaded.keys());
    let idle = pins.iter().filter(|pin| !keys().any(|key| holds(pin, key)));
    let warnings = idle
        .map(|pin| format!("--pin {pin} names nothing that is set or that would be tried."))
        .collect();
    for steps in &mut settings {
        steps.retain(|step| !step.iter().any(|it| pins.iter().any(|pin| holds(pin, &it.key))));
    }
    settings.retain(|steps| !steps.is_empty());
    (settings, warnings)
}
