//! One run: its state, and the clock that decides what happens next.
//!
//! Within a millisecond come submissions, the core's tick and the masters' heartbeats, which
//! together are an *appointment*, and then the nodes' heartbeats.

mod effects;
mod jobs;
mod summary;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use niddy_records::{Container, ContainerId, Millis, NodeId};
use niddy_rm_core::{Config, Event as Input, NodeHeartbeat, ResourceManager};
use niddy_workload::{Job, Nodes, Workload};
use rustc_hash::FxHashMap;

use self::effects::Grant;
use self::jobs::App;
use crate::heartbeats::{Beat, Heartbeats};
use crate::ledger::Ledger;
use crate::loops::LoopWatch;
use crate::setup::{self, DeclaredTypes};
use crate::topology::Topology;
use crate::{Ending, Error, Observer, Options, Progress};

/// No run goes further. Times up to here are exact in JSON, and adding to them cannot overflow.
const END_OF_TIME_MS: Millis = 1 << 53;

/// The longest heartbeat interval, about 99 days, whose product with a node's number still fits.
const LONGEST_INTERVAL_MS: u128 = 1 << 33;

/// How often the reasons for waiting are sampled while anything changes.
const SAMPLE_INTERVAL_MS: Millis = 10_000;

/// A core may go on counting offers for ever without knowing that none will succeed. With nothing
/// else to come, a run ends after both this long and this many steps without a grant.
const PATIENCE_MS: Millis = 3_600_000;
const PATIENCE_STEPS: u64 = 100_000;

pub(crate) struct Run<'w> {
    core: ResourceManager,
    options: &'w Options,
    observer: &'w mut dyn Observer,
    types: DeclaredTypes,
    topology: Topology<'w>,
    user_groups: &'w BTreeMap<String, Vec<String>>,
    /// The index in `apps` of the job that the observer follows.
    followed: Option<usize>,

    now: Millis,
    /// The first millisecond whose appointment has not passed.
    appointments_from: Millis,
    /// When a job was last submitted, asked, or got or lost a container, and the steps since.
    last_change_ms: Millis,
    steps_since_change: u64,
    next_sample_ms: Option<Millis>,

    /// The jobs still to be submitted, the next one last.
    unsubmitted: Vec<&'w Job>,
    /// The jobs submitted so far. An application's id is its index plus one.
    apps: Vec<App<'w>>,
    open_apps: BTreeSet<usize>,
    /// When masters have something to take or send, each with its index in `apps`.
    master_beats: BinaryHeap<Reverse<(Millis, usize)>>,

    heartbeats: Heartbeats,
    node_ids: Vec<NodeId>,
    /// The input of the latest node heartbeat, kept for its buffers.
    node_input: Input,
    grants: FxHashMap<ContainerId, Grant<'w>>,
    /// Containers that ended with their attempt, until their nodes report it.
    stopping: FxHashMap<ContainerId, Container>,

    ledger: Ledger,
    loops: LoopWatch,
    assumptions: Vec<String>,
}

impl<'w> Run<'w> {
    pub(crate) fn new(
        config: Config,
        workload: &'w Workload,
        nodes: &'w Nodes,
        options: &'w Options,
        observer: &'w mut dyn Observer,
    ) -> Result<Self, Error> {
        let types = DeclaredTypes::of(config.settings());
        let interval_ms = config.settings().heartbeat_interval().as_millis();
        let core = setup::start(config, nodes, observer)?;
        let topology = Topology::new(&nodes.list);
        let mut ledger = Ledger::new(types.0.clone(), options);
        for queue in core.queues() {
            ledger.queue(&queue.path);
        }
        let mut unsubmitted: Vec<&Job> = workload.jobs.iter().collect();
        unsubmitted.sort_by_key(|job| job.submit_ms);
        unsubmitted.reverse();
        Ok(Self {
            assumptions: setup::assumptions(workload, nodes, &types, &topology),
            // The core's own copies, which it recognises by their address.
            node_ids: core.nodes().into_iter().map(|node| node.id).collect(),
            core,
            options,
            observer,
            types,
            topology,
            user_groups: &workload.user_groups,
            followed: None,
            now: 0,
            appointments_from: 0,
            last_change_ms: 0,
            steps_since_change: 0,
            next_sample_ms: None,
            apps: Vec::with_capacity(unsubmitted.len()),
            unsubmitted,
            open_apps: BTreeSet::new(),
            master_beats: BinaryHeap::new(),
            heartbeats: Heartbeats::new(
                nodes.list.len(),
                interval_ms.min(LONGEST_INTERVAL_MS) as u64,
            ),
            node_input: NodeHeartbeat::new("".into()).into(),
            grants: FxHashMap::default(),
            stopping: FxHashMap::default(),
            ledger,
            loops: LoopWatch::default(),
        })
    }

    /// Plays until the run ends, and says why it did.
    pub(crate) fn play(&mut self) -> Result<Ending, Error> {
        let stop_ms = self.last_ms() + 1;
        loop {
            if self.followed.is_some_and(|index| self.apps[index].finish_ms.is_some()) {
                return Ok(Ending::Complete);
            }
            if self.unsubmitted.is_empty() {
                if self.open_apps.is_empty() && self.stopping.is_empty() {
                    return Ok(Ending::Complete);
                }
                if self.options.until_ms.is_none() && self.loops.is_hopeless(self.now) {
                    return Ok(Ending::PreemptionLoop);
                }
            }
            let appointment_ms = self.next_appointment().min(stop_ms);
            let limit = self.heartbeats.first_from(appointment_ms);
            if let Some(node) = self.next_node_before(limit) {
                self.node_heartbeat(node)?;
            } else if self.is_stuck() {
                return Ok(Ending::Stuck);
            } else if self.heartbeats.next().round < limit.round {
                let round =
                    self.next_busy_round().map_or(limit.round, |busy| busy.min(limit.round));
                self.heartbeats.skip_to(Beat { round, node: 0 });
            } else if appointment_ms < stop_ms {
                self.heartbeats.skip_to(limit);
                self.keep_appointment(appointment_ms)?;
            } else {
                return Ok(Ending::TimeLimit);
            }
        }
    }

    fn last_ms(&self) -> Millis {
        self.options.until_ms.map_or(END_OF_TIME_MS, |until_ms| until_ms.min(END_OF_TIME_MS))
    }

    #[inline]
    fn next_appointment(&self) -> Millis {
        if self.options.every_heartbeat {
            return self.appointments_from;
        }
        let never = Millis::MAX;
        (self.unsubmitted.last().map_or(never, |job| job.submit_ms))
            .min(self.core.next_deadline().unwrap_or(never))
            .min(self.master_beats.peek().map_or(never, |&Reverse((at_ms, _))| at_ms))
            .min(self.next_sample_ms.unwrap_or(never))
            .max(self.appointments_from)
    }

    /// The next node of this round whose heartbeat matters, if it comes before `limit`.
    #[inline]
    fn next_node_before(&self, limit: Beat) -> Option<usize> {
        let Beat { round, node: first } = self.heartbeats.next();
        let end = if round == limit.round { limit.node } else { self.heartbeats.node_count() };
        if self.options.every_heartbeat {
            return (first < end).then_some(first);
        }
        let with_news = self.heartbeats.next_node_with_news(end);
        let silent = first..with_news.unwrap_or(end);
        if silent.is_empty() { with_news } else { self.core.next_offer(silent).or(with_news) }
    }

    /// The first later round in which a heartbeat matters, given that none is left in this one.
    fn next_busy_round(&self) -> Option<u64> {
        let Beat { round, node } = self.heartbeats.next();
        if self.options.every_heartbeat || self.core.next_offer(0..node).is_some() {
            return Some(round + 1);
        }
        self.heartbeats.next_round_with_news()
    }

    /// Whether some jobs are open, and nothing more can happen to them.
    fn is_stuck(&self) -> bool {
        if !self.unsubmitted.is_empty()
            || !self.master_beats.is_empty()
            || self.heartbeats.expects_news()
        {
            return false;
        }
        let core = &self.core;
        let is_at_rest = || {
            core.is_stalled()
                || core.next_deadline().is_none()
                    && core.next_offer(0..self.node_ids.len()).is_none()
        };
        let is_long_quiet = self.now - self.last_change_ms >= PATIENCE_MS;
        (is_long_quiet && self.steps_since_change >= PATIENCE_STEPS)
            || (!self.options.every_heartbeat && is_at_rest())
    }

    fn keep_appointment(&mut self, now: Millis) -> Result<(), Error> {
        (self.now, self.appointments_from) = (now, now);
        while let Some(job) = self.unsubmitted.pop_if(|job| job.submit_ms <= now) {
            self.submit(job)?;
        }
        if self.options.every_heartbeat || self.core.next_deadline().is_some_and(|due| due <= now) {
            self.apply(&Input::Tick)?;
        }
        while let Some(&Reverse((at_ms, index))) = self.master_beats.peek()
            && at_ms <= now
        {
            self.master_beats.pop();
            self.master_heartbeat(index)?;
        }
        self.appointments_from = now + 1;
        if self.next_sample_ms.take_if(|at_ms| *at_ms <= now).is_some() {
            self.sample_reasons();
            let jobs_done = self.apps.len() - self.open_apps.len();
            let jobs = self.apps.len() + self.unsubmitted.len();
            self.observer.progress(Progress { now_ms: now, jobs_done, jobs });
        }
        Ok(())
    }

    #[inline]
    fn node_heartbeat(&mut self, node: usize) -> Result<(), Error> {
        self.now = self.heartbeats.time_of(Beat { node, ..self.heartbeats.next() });
        self.appointments_from = self.now + 1;
        let Input::NodeHeartbeat(news) = &mut self.node_input else {
            unreachable!("it is made so")
        };
        news.node.clone_from(&self.node_ids[node]);
        self.heartbeats.beat(node, news);
        if !self.stopping.is_empty() {
            let stopped = news.ended.iter().filter_map(|status| self.stopping.remove(&status.id));
            for container in stopped.collect::<Vec<_>>() {
                self.stopped(&container)?;
            }
        }
        self.core.apply(self.now, &self.node_input)?;
        self.observer.step(self.now, &self.node_input, &self.core);
        self.take_effects()
    }

    /// Gives the core an input that it has no cause to refuse.
    fn apply(&mut self, input: &Input) -> Result<(), Error> {
        Ok(self.try_to_apply(input)??)
    }

    /// Gives the core an input, and acts on the effects. The inner result is the core's answer.
    fn try_to_apply(&mut self, input: &Input) -> Result<Result<(), niddy_rm_core::Error>, Error> {
        let answer = self.core.apply(self.now, input);
        self.observer.step(self.now, input, &self.core);
        self.take_effects()?;
        Ok(answer)
    }

    /// Notes that the run is alive.
    #[inline]
    fn changed(&mut self) {
        (self.last_change_ms, self.steps_since_change) = (self.now, 0);
        let from = self.appointments_from;
        self.next_sample_ms.get_or_insert_with(|| from.next_multiple_of(SAMPLE_INTERVAL_MS));
    }
}
