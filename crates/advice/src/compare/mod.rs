//! One workload under two configurations: who gains, who loses, and how many nodes can go.

mod difference;
mod regression;
mod settings;
mod spare;

use std::collections::BTreeMap;
use std::sync::Arc;

use niddy_charts::figures::duration;
use niddy_config::Loaded;
use niddy_records::{Millis, QueuePath};
use niddy_simulator::{ApplicationReport, Report, State};
use niddy_workload::{Nodes, Workload};
use serde::Serialize;

pub use self::difference::Difference;
pub(crate) use self::difference::of_queues as queue_differences;
pub use self::regression::{Measure, Regression};
pub use self::settings::SettingChange;
pub use self::spare::Spare;
use crate::parallel::map_in_parallel;
use crate::progress::{JobCounter, Stage};
use crate::{Error, Progress, Replay};

/// What is to be compared.
#[derive(Clone, Debug)]
pub struct Question<'a> {
    /// The workload, and the cluster as it is.
    pub replay: &'a Replay,
    /// The configuration as it is.
    pub before: &'a Loaded,
    /// The configuration as it would be.
    pub after: &'a Loaded,
    /// The cluster as it would be.
    pub after_nodes: Option<&'a Nodes>,
    /// How many of those nodes would go, and their label.
    pub drop_nodes: Option<(usize, Option<&'a str>)>,
    /// Queues whose jobs would name another, each with that other.
    pub queue_map: &'a [(String, String)],
    /// The largest rise in a queue's 95th-percentile wait or run time that is no regression.
    pub fail_above_ms: Option<Millis>,
}

/// The result. Serialised, it is the output of `niddy compare --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The run as things are.
    pub before: Side,
    /// The run as they would be.
    pub after: Side,
    /// Jobs that are rejected only afterwards.
    pub newly_rejected: Vec<Loss>,
    /// Jobs that finished before, and afterwards are killed or never finish.
    pub newly_unfinished: Vec<Loss>,
    /// How each queue's figures change.
    pub changes: Vec<Difference>,
    /// How each user's do.
    pub user_changes: Vec<Difference>,
    /// Jobs that land in another queue.
    pub moved: Vec<Moved>,
    /// The settings that differ, if the scheduler is the same.
    pub settings: Vec<SettingChange>,
    /// The rises beyond [`Question::fail_above_ms`].
    pub regressions: Vec<Regression>,
    /// With that limit, whether there is no regression and no job is lost.
    pub passed: Option<bool>,
    /// With that limit, how many of the nodes to drop can go.
    pub spare_nodes: Option<Spare>,
    /// What makes the comparison say less than it seems to.
    pub warnings: Vec<String>,
}

/// One of the two runs.
#[derive(Clone, Debug, Serialize)]
pub struct Side {
    /// The configuration files that were read.
    pub files: Vec<String>,
    /// `fair` or `capacity`.
    pub scheduler: String,
    /// How many nodes it had.
    pub nodes: usize,
    /// Why its figures are not to be relied on.
    pub warnings: Vec<String>,
    /// Whether its scheduler ignores every resource type but memory.
    #[serde(skip)]
    pub(crate) counts_only_memory: bool,
    /// What it came to.
    #[serde(flatten)]
    pub report: Report,
}

/// A job that does not get done any more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Loss {
    /// Its id.
    pub id: String,
    /// Its queue afterwards.
    pub queue: String,
    /// What is in its way.
    pub message: String,
}

/// A job whose queue changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Moved {
    /// Its id.
    pub id: String,
    /// Its queue before.
    pub before: String,
    /// Its queue afterwards.
    pub after: String,
}

impl Side {
    /// A run of `replay` under `loaded`.
    pub fn new(loaded: &Loaded, replay: &Replay, report: Report) -> Self {
        let (nodes, warnings) = (replay.nodes.list.len(), replay.warnings.clone());
        let files = loaded.files().iter().map(|file| file.display().to_string()).collect();
        let (scheduler, counts_only_memory) =
            (loaded.scheduler().to_string(), crate::adjust::counts_only_memory(loaded));
        Self { files, scheduler, nodes, warnings, counts_only_memory, report }
    }

    fn run(loaded: &Loaded, replay: &Replay, counter: &mut JobCounter) -> Result<Self, Error> {
        let report = replay.run(crate::explain::valid(loaded)?, counter)?;
        Ok(Self::new(loaded, replay, report))
    }
}

/// Runs both sides, at the same time.
pub fn compare(question: &Question, progress: Progress) -> Result<Comparison, Error> {
    let mut replay = question.replay.clone();
    let mut warnings = map_queues(&mut replay.workload, question.queue_map);
    let cluster = question.after_nodes.unwrap_or(&question.replay.nodes);
    let (count, label) = question.drop_nodes.unwrap_or_default();
    if count > cluster.count_of(label) {
        let (have, label) = (cluster.count_of(label), label.map(|it| format!("the label {it:?}")));
        let label = label.as_deref().unwrap_or("no label");
        return Err(Error::Input(format!("cannot drop {count} nodes: {have} have {label}")));
    }
    replay.nodes = cluster.without(count, label);
    if question.before.config() == question.after.config()
        && replay.nodes.list == question.replay.nodes.list
        && question.queue_map.is_empty()
    {
        warnings.push("the two configurations are the same in all that the scheduler reads".into());
    }
    let jobs = replay.workload.jobs.len();
    let stage = Stage::begin(progress, "replaying both sides", 2 * jobs);
    let sides = [(question.before, question.replay), (question.after, &replay)];
    let mut sides = map_in_parallel(&sides, |it| Side::run(it.0, it.1, &mut stage.counter()));
    let (before, after) = (sides.remove(0)?, sides.remove(0)?);
    let mut comparison = Comparison::of(before, after, question);
    comparison.warnings = [&question.replay.warnings[..], &warnings].concat();

    let passes = |dropped: usize, counter: &mut JobCounter| {
        let replay = Replay { nodes: cluster.without(dropped, label), ..replay.clone() };
        let after = Side::run(question.after, &replay, counter)?;
        Ok(Comparison::of(comparison.before.clone(), after, question).passed == Some(true))
    };
    comparison.spare_nodes = match question.drop_nodes.and(comparison.passed) {
        None => None,
        Some(true) => Some(Spare { asked: count, possible: Some(count) }),
        Some(false) => Some(spare::search(count, jobs, passes, progress)?),
    };
    Ok(comparison)
}

impl Comparison {
    /// How near the replay of things as they are came to what the cluster recorded, if it did.
    pub fn fidelity(&self) -> Option<String> {
        let all = &self.before.report.queues.first()?.figures;
        let pairs = [
            ("wait", all.wait_p95_ms, all.recorded_wait_p95_ms),
            ("run time", all.runtime_p95_ms, all.recorded_runtime_p95_ms),
        ];
        let sentence = |(what, replayed, recorded): (&str, Option<Millis>, Option<Millis>)| {
            let [replayed, recorded] = [replayed?, recorded?].map(duration);
            Some(format!("The 95th-percentile {what} was {recorded}, and replays as {replayed}."))
        };
        let sentences = Vec::from_iter(pairs.into_iter().filter_map(sentence));
        (!sentences.is_empty()).then(|| format!("As recorded: {}", sentences.join(" ")))
    }

    /// What either run guessed, each once.
    pub fn assumptions(&self) -> Vec<String> {
        let [before, after] = [&self.before, &self.after].map(|side| &side.report.assumptions);
        before.iter().chain(after.iter().filter(|it| !before.contains(it))).cloned().collect()
    }

    /// How many jobs moved from each queue to each other.
    pub fn routes(&self) -> BTreeMap<(&str, &str), u64> {
        let mut routes = BTreeMap::new();
        for job in &self.moved {
            *routes.entry((&*job.before, &*job.after)).or_default() += 1;
        }
        routes
    }

    fn of(before: Side, after: Side, question: &Question) -> Self {
        let (old, new) = (&before.report, &after.report);
        let pairs = || old.applications.iter().zip(&new.applications);
        let losses = |is_lost: fn(State, State) -> bool| {
            let loss = |(_, app): (_, &ApplicationReport)| Loss {
                id: app.id.clone(),
                queue: app.queue.clone(),
                message: app.message.as_deref().unwrap_or("it still runs").to_owned(),
            };
            Vec::from_iter(pairs().filter(|(old, new)| is_lost(old.state, new.state)).map(loss))
        };
        let newly_rejected = losses(|old, new| new == State::Rejected && old != new);
        let newly_unfinished =
            losses(|old, new| old == State::Finished && ![old, State::Rejected].contains(&new));
        let is_placed = |app: &ApplicationReport| app.state != State::Rejected;
        let moved = pairs()
            .filter(|(old, new)| old.queue != new.queue && is_placed(old) && is_placed(new))
            .map(|(old, new)| Moved {
                id: old.id.clone(),
                before: old.queue.clone(),
                after: new.queue.clone(),
            });
        let moved = Vec::from_iter(moved);
        let warm_up_ms = question.replay.options.warm_up_ms;
        let regressions =
            question.fail_above_ms.map(|most| regression::find(old, new, warm_up_ms, most));
        let nothing_is_lost = newly_rejected.is_empty() && newly_unfinished.is_empty();
        Self {
            passed: regressions.as_ref().map(|found| found.is_empty() && nothing_is_lost),
            regressions: regressions.unwrap_or_default(),
            changes: difference::of_queues(old, new, &moved),
            user_changes: difference::of_users(old, new),
            settings: settings::changes(question.before, question.after),
            spare_nodes: None,
            warnings: Vec::new(),
            newly_rejected,
            newly_unfinished,
            moved,
            before,
            after,
        }
    }
}

/// Has the jobs of each old queue, and of the queues below it, name the new one. It warns of an old
/// queue that no job names.
fn map_queues(workload: &mut Workload, map: &[(String, String)]) -> Vec<String> {
    let full =
        Vec::from_iter(map.iter().map(|(old, new)| [old, new].map(|it| QueuePath::qualify(it))));
    let mut is_used = vec![false; map.len()];
    for job in &mut workload.jobs {
        let named = QueuePath::qualify(&job.queue);
        let named = QueuePath::new(&named);
        let renamed = full.iter().enumerate().find_map(|(place, [old, new])| {
            let old = QueuePath::new(old);
            // Capacity's records give a leaf by its name alone.
            let is_same = named == old || named.below(QueuePath::ROOT) == Some(old.name());
            let below = named.below(old).map(|rest| QueuePath::new(new).child(rest));
            Some((place, below.or(is_same.then(|| new.clone()))?))
        });
        if let Some((place, path)) = renamed {
            (is_used[place], job.queue) = (true, Arc::from(path));
        }
    }
    let unused = map.iter().zip(is_used).filter(|(_, is_used)| !is_used);
    unused.map(|((old, _), _)| format!("--map-queue has no effect: no job names {old:?}")).collect()
}
