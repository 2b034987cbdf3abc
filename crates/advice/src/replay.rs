//! A workload on a cluster, to be run under one configuration or many.

use std::collections::BTreeMap;

use niddy_charts::figures::{count, duration, number};
use niddy_records::{Millis, QueuePath};
use niddy_rm_core::Config;
use niddy_simulator::{
    ApplicationReport, Ending, Figures, Observer, Options, PreemptionLoop, QueueReport, Report,
    Simulation, State,
};
use niddy_workload::{Allocation, Nodes, Workload};

use crate::progress::Stage;
use crate::{Error, Progress};

/// The least simulated time between two looks at a run that is played in slices.
const SLICE_MS: Millis = 10_000;

/// All that a run needs besides its configuration.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The jobs.
    pub workload: Workload,
    /// The cluster.
    pub nodes: Nodes,
    /// How long to run, and what to keep.
    pub options: Options,
    /// Why its figures are not to be relied on, which every result says first.
    pub warnings: Vec<String>,
}

impl Replay {
    /// Runs it under `config`.
    pub fn run(&self, config: &Config, observer: &mut dyn Observer) -> Result<Report, Error> {
        let (mut report, _) = self.start(config, observer)?.finish()?;
        let offered: i64 = self.nodes.list.iter().map(|node| node.size.vcores()).sum();
        let used = report.queues.first().map_or(0, |root| root.figures.use_peak.vcores());
        if used > offered {
            report.assumptions.push(format!(
                "the default resource calculator ignores vcores: containers held up to {} on nodes \
                 that have {}, and no task ran slower for it",
                number(used),
                number(offered),
            ));
        }
        Ok(report)
    }

    /// Runs it under `config`, and shows its progress under these `words`.
    pub(crate) fn run_showing(
        &self,
        config: &Config,
        progress: Progress,
        words: &str,
    ) -> Result<Report, Error> {
        self.run(config, &mut Stage::begin(progress, words, self.workload.jobs.len()).counter())
    }

    /// A run under `config`, at time 0.
    pub(crate) fn start<O: Observer>(
        &self,
        config: &Config,
        observer: O,
    ) -> Result<Simulation<'_, O>, Error> {
        let Self { workload, nodes, options, .. } = self;
        Ok(Simulation::new(config.clone(), workload, nodes, options.clone(), observer)?)
    }
}

/// Plays `run` to its end or to `until_ms`. After each slice of simulated time `goes_on` is given the
/// run and the time, and the result is false if it said no.
pub(crate) fn play_in_slices<'w, O: Observer>(
    run: &mut Simulation<'w, O>,
    until_ms: Millis,
    mut goes_on: impl FnMut(&Simulation<'w, O>, Millis) -> bool,
) -> Result<bool, Error> {
    let from_ms = run.core().now();
    let mut at_ms = from_ms;
    loop {
        // The slices grow, so that years without a job take few.
        at_ms = until_ms.min(at_ms.saturating_add(SLICE_MS.max((at_ms - from_ms) / 100)));
        if run.run_until(at_ms)?.is_some() || at_ms == until_ms {
            return Ok(true);
        }
        if !goes_on(run, at_ms) {
            return Ok(false);
        }
    }
}

/// The containers that a cluster grants under `config`, which a reader of records must know.
pub fn allocation(config: &Config) -> Allocation {
    let settings = config.settings();
    let least_mb = settings.minimum_allocation().memory_mb();
    let step_mb = match config.policy() {
        niddy_rm_core::PolicyConfig::Fair(fair) => fair.increment().memory_mb(),
        _ => least_mb,
    };
    Allocation {
        least_mb,
        step_mb,
        largest: settings.maximum_allocation().clone(),
        further_types: settings.resource_types().iter().map(|it| it.name().to_owned()).collect(),
        // Half a master's heartbeat passes before a task starts, and half a node's after it ends.
        overhead_ms: (1000 + settings.heartbeat_interval().as_millis() as u64) / 2,
    }
}

/// Each queue's median and 95th-percentile wait, and the same of its run times, in the report's order.
/// Where a run is stuck, the time counted so far stands for one that never ends.
pub fn percentiles(report: &Report) -> impl Iterator<Item = [Option<String>; 4]> {
    let mut stuck = BTreeMap::<&str, (u64, u64)>::new();
    let is_open = |app: &&ApplicationReport| [State::Waiting, State::Running].contains(&app.state);
    let open =
        report.applications.iter().filter(|_| report.ending == Ending::Stuck).filter(is_open);
    for app in open {
        for path in QueuePath::new(&app.queue).ancestors() {
            let (unstarted, unfinished) = stuck.entry(path.as_str()).or_default();
            *unstarted += u64::from(app.state == State::Waiting);
            *unfinished += 1;
        }
    }
    report.queues.iter().map(move |QueueReport { path, figures, .. }| {
        let own = stuck.get(path.as_str()).filter(|_| figures.unfinished > 0);
        percentiles_of(figures, own.copied().unwrap_or_default())
    })
}

fn percentiles_of(figures: &Figures, (unstarted, unfinished): (u64, u64)) -> [Option<String>; 4] {
    let jobs = figures.applications - figures.rejected;
    [
        (figures.wait_p50_ms, 50, unstarted),
        (figures.wait_p95_ms, 95, unstarted),
        (figures.runtime_p50_ms, 50, unfinished),
        (figures.runtime_p95_ms, 95, unfinished),
    ]
    .map(|(time, percent, open)| match (jobs * percent).div_ceil(100) + open > jobs {
        true => time.map(|_| "never".to_owned()),
        false => time.map(duration),
    })
}

/// A preemption loop, as a sentence.
pub fn describe_loop(found: &PreemptionLoop) -> String {
    format!(
        "Preemption loops: from {} on it killed {}, mostly in {}, which had run for {} in all, \
         and {} gained nothing.",
        duration(found.since_ms),
        count(found.containers_preempted, "container"),
        found.victim_queue,
        duration(found.lost_work_ms),
        found.for_queue,
    )
}
