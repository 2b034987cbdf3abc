//! Fits what a record leaves open to the times that it gives, and says where a replay still misses them.
//!
//! A record has each job's resource-seconds, and neither its master's size nor how long its tasks
//! ran. Yet the one decides how many jobs start, and the other how a job takes a shortage. Jobs of one
//! type mostly share both, so each type gets the pair with which the replay comes nearest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use niddy_charts::figures::{count, duration, memory};
use niddy_records::{Millis, QueuePath};
use niddy_rm_core::Config;
use niddy_simulator::{ApplicationReport, Options, QueueReport, Report, State};
use niddy_workload::{Guess, Job, Reading};

use crate::parallel::map_in_parallel;
use crate::progress::Stage;
use crate::{Error, Progress, Replay};

/// A replayed median is near the recorded one if it is within this time, or a quarter of it.
const NEAR_MS: Millis = 10_000;

const MASTERS_MB: [u32; 8] = [256, 512, 768, 1024, 1536, 2048, 3072, 4096];
const TASK_SECONDS: [Option<u32>; 5] = [None, Some(u32::MAX), Some(120), Some(30), Some(10)];

/// The fit looks at the first jobs, up to so many tasks of the shortest length, and at so many of
/// their commonest types.
const MOST_TASKS: u64 = 50_000;
const MOST_TYPES: usize = 3;

/// With a smaller error for each job, no other guess is tried.
const GOOD_FIT: f64 = 0.25;

/// Another guess must cut the error to this part, or it is as likely to fit by chance.
const CLEAR_GAIN: f64 = 0.9;

impl Replay {
    /// Fits the recorded jobs under `config`, which should be what the cluster ran, and sets
    /// [`warnings`](Self::warnings). There is no warning if the replay is near under `also`.
    pub fn fit_to_record(
        &mut self,
        config: &Config,
        also: Option<&Config>,
        reading: &Reading,
        progress: Progress,
    ) -> Result<(), Error> {
        let end_ms = self.options.until_ms.unwrap_or(Millis::MAX);
        if self.workload.jobs.iter().all(|job| job.record.is_none() || job.submit_ms > end_ms) {
            return Ok(());
        }
        let mut recorded = self.first_jobs(|job| job.submit_ms <= end_ms);
        let checking = "checking the replay against the record";
        let first = recorded.run_showing(config, progress, checking)?;
        let mut miss = misses(&first);
        if miss.is_some() || error(&first) > GOOD_FIT * first.applications.len() as f64 {
            let mut tasks = 0;
            let sample = recorded.first_jobs(|job| {
                let own = job.groups.iter().flat_map(|group| &group.tasks);
                let own: u64 =
                    own.map(|it| u64::from(it.count) * (1 + it.duration_ms / 10_000)).sum();
                tasks += 10 + own.min(MOST_TASKS / 20);
                tasks <= MOST_TASKS
            });
            let guesses = best_guesses(sample, config, reading, progress)?;
            for (kind, guess) in &guesses {
                self.workload.reshape(kind, *guess, reading);
                recorded.workload.reshape(kind, *guess, reading);
                self.workload.assumptions.push(describe(kind, *guess));
            }
            if !guesses.is_empty() {
                miss = misses(&recorded.run_showing(config, progress, checking)?);
            }
        }
        if let (Some(_), Some(also)) = (&miss, also) {
            miss = misses(&recorded.run_showing(also, progress, checking)?).and(miss);
        }
        self.warnings.extend(miss);
        Ok(())
    }

    /// The same up to the first job that is not `wanted`, and played to its end.
    fn first_jobs(&self, mut wanted: impl FnMut(&Job) -> bool) -> Self {
        let options = Options { warm_up_ms: self.options.warm_up_ms, ..Options::default() };
        let mut part = Self { options, ..self.clone() };
        part.workload.jobs.sort_by_key(|job| job.submit_ms);
        let count = part.workload.jobs.iter().take_while(|job| wanted(job)).count();
        part.workload.jobs.truncate(count);
        part
    }
}

fn best_guesses(
    mut replay: Replay,
    config: &Config,
    reading: &Reading,
    progress: Progress,
) -> Result<BTreeMap<Arc<str>, Guess>, Error> {
    let mut counts = BTreeMap::<Arc<str>, usize>::new();
    for usage in replay.workload.jobs.iter().filter_map(|job| job.record.as_ref()?.usage.as_ref()) {
        *counts.entry(usage.kind.clone()).or_default() += 1;
    }
    let mut kinds = Vec::from_iter(counts);
    kinds.sort_by_key(|&(_, jobs)| Reverse(jobs));
    let (mut guesses, mut least) = (BTreeMap::new(), error(&replay.run(config, &mut ())?));
    for (kind, _) in kinds.into_iter().take(MOST_TYPES) {
        let masters = MASTERS_MB.map(Some).into_iter().filter(|_| reading.master.is_none());
        let pairs = |master_mb| TASK_SECONDS.map(|task_seconds| Guess { master_mb, task_seconds });
        let tries = Vec::from_iter([None].into_iter().chain(masters).flat_map(pairs));
        let words = format!("fitting the jobs of the type {kind:?} to the record");
        let stage = Stage::begin(progress, &words, tries.len() * replay.workload.jobs.len());
        let errors = map_in_parallel(&tries, |&guess| {
            let mut trial = replay.clone();
            trial.workload.reshape(&kind, guess, reading);
            trial.run(config, &mut stage.counter()).map_or(f64::MAX, |report| error(&report))
        });
        let best = errors.into_iter().zip(tries).min_by(|one, other| one.0.total_cmp(&other.0));
        if let Some((error, guess)) = best.filter(|best| best.0 < least * CLEAR_GAIN) {
            replay.workload.reshape(&kind, guess, reading);
            guesses.insert(kind, guess);
            least = error;
        }
    }
    Ok(guesses)
}

/// The sum of each job's errors as ratios, in which times under [`NEAR_MS`] hardly count.
fn error(report: &Report) -> f64 {
    const UNFINISHED: f64 = 5.0;
    let of_job = |app: &ApplicationReport| {
        let ratio = |at: Option<Millis>, recorded: Option<Millis>| {
            let (replayed, recorded) = (at? - app.submit_ms + NEAR_MS, recorded? + NEAR_MS);
            Some((replayed as f64 / recorded as f64).ln().abs())
        };
        let errors = [
            ratio(app.start_ms, app.recorded_wait_ms),
            ratio(app.finish_ms, app.recorded_runtime_ms),
        ];
        if app.state == State::Finished { errors.into_iter().flatten().sum() } else { UNFINISHED }
    };
    let of_jobs: f64 = report.applications.iter().map(of_job).sum();
    // Of two guesses that fit the jobs about as well, the one that fits each queue is the better.
    of_jobs * if misses(report).is_some() { 1.25 } else { 1.0 }
}

fn describe(kind: &str, guess: Guess) -> String {
    let master = guess.master_mb.map(|it| format!("masters of {}", memory(it.into())));
    let tasks = guess.task_seconds.map(|seconds| match seconds {
        u32::MAX => "containers that last as long as the job".to_owned(),
        _ => format!("containers that run for up to {}", duration(1000 * u64::from(seconds))),
    });
    let what = Vec::from_iter(master.into_iter().chain(tasks)).join(" and ");
    format!("jobs of the type {kind:?} have {what}, since that fits the recorded times best")
}

/// A warning, if some leaf's medians are not near the recorded ones.
fn misses(report: &Report) -> Option<String> {
    const MOST_LISTED: usize = 3;
    let parents = report.queues.iter().filter_map(|it| QueuePath::new(&it.path).parent());
    let parents = BTreeSet::from_iter(parents);
    let leaves = report
        .queues
        .iter()
        .filter(|it| it.figures.applications > 0 && !parents.contains(&QueuePath::new(&it.path)));
    let mut found = Vec::from_iter(leaves.flat_map(misses_of));
    let is_lost = |app: &&ApplicationReport| {
        app.recorded_runtime_ms.is_some() && app.state != State::Finished
    };
    if let lost @ 1.. = report.applications.iter().filter(is_lost).count() {
        found.insert(
            0,
            format!("{} that ran would be refused or never end", count(lost as u64, "job")),
        );
    }
    let more = found.len().checked_sub(MOST_LISTED + 1).map(|it| format!("and {} more", it + 1));
    let listed = Vec::from_iter(found.into_iter().take(MOST_LISTED).chain(more)).join("; ");
    (!listed.is_empty()).then(|| {
        format!(
            "the replay misses what the cluster recorded, so do not rely on its figures: {listed}. See \
             that these are the files and nodes that ran; --master-size, --container-size or Spark's \
             event logs replace the guessed sizes."
        )
    })
}

fn misses_of(QueueReport { path, figures, .. }: &QueueReport) -> impl Iterator<Item = String> {
    let pairs = [
        ("wait", figures.wait_p50_ms.zip(figures.recorded_wait_p50_ms)),
        ("run time", figures.runtime_p50_ms.zip(figures.recorded_runtime_p50_ms)),
    ];
    pairs.into_iter().filter_map(move |(what, times)| {
        let (replayed, recorded) =
            times.filter(|(own, recorded)| own.abs_diff(*recorded) > NEAR_MS.max(recorded / 4))?;
        Some(format!(
            "in {path} the median {what} was {}, and replays as {}",
            duration(recorded),
            duration(replayed)
        ))
    })
}
