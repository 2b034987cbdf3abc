//! A run's state, and what its user can do with it. Each file beside this one plays one part.

mod effects;
mod jobs;
mod live;
mod nodes;
mod sampling;
mod steps;
mod summary;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use niddy_records::{Container, ContainerId, Millis, NodeId};
use niddy_rm_core::{Config, Event as Input, NodeHeartbeat, ResourceManager, Rules};
use niddy_workload::{Job, Nodes, Workload};
use rustc_hash::FxHashMap;

use self::effects::Grant;
use self::jobs::App;
pub use self::jobs::{application_id, index_of};
use crate::heartbeats::Heartbeats;
use crate::loops::LoopDetector;
use crate::statistics::Statistics;
use crate::topology::Topology;
use crate::wait_groups::WaitGroups;
use crate::{Ending, Error, Observer, Options, Progress, constraints, setup};

/// No run goes further. Times up to here are exact in JSON, and adding to them cannot overflow.
const END_OF_TIME_MS: Millis = 1 << 53;

/// The longest heartbeat interval, about 99 days, whose product with a node's number still fits.
const LONGEST_INTERVAL_MS: u128 = 1 << 33;

/// How often the reasons for waiting are sampled while anything changes.
const SAMPLE_INTERVAL_MS: Millis = 10_000;

/// A run that can pause and take a new configuration. A clone is a fork: it has its own core and its
/// own observer, and if it goes on unchanged it ends exactly as the original does.
#[derive(Clone)]
pub struct Simulation<'w, O = ()> {
    core: ResourceManager,
    options: Options,
    observer: O,
    /// Whether the observer can do without records of containers.
    is_brief: bool,
    topology: Topology<'w>,
    user_groups: &'w BTreeMap<String, Vec<String>>,
    /// Whether the rules take gangs, selectors and expected run times.
    plays_constraints: bool,
    /// The index in `apps` of the job that the observer follows.
    followed: Option<usize>,
    /// Each node's position, if the core came from another driver with its applications.
    live_nodes: Option<FxHashMap<NodeId, usize>>,

    now: Millis,
    /// The time that [`Self::run_until`] reached. Nothing happened between `now` and then.
    paused_at: Option<Millis>,
    /// The first millisecond whose timers have not fired.
    timers_from: Millis,
    /// When a job was last submitted, asked, or got or lost a container, and the steps since.
    last_change_ms: Millis,
    steps_since_change: u64,
    steps: u64,
    next_sample_ms: Option<Millis>,

    /// The jobs still to be submitted, the next one last.
    unsubmitted: Vec<&'w Job>,
    /// The jobs submitted so far. An application's id is its index plus one.
    apps: Vec<App<'w>>,
    /// How many have been accepted and have not ended.
    open_apps: usize,
    /// Each of those is in one of these two.
    sampled_singly: BTreeSet<usize>,
    wait_groups: WaitGroups,
    /// When masters have something to take or send, each with its index in `apps`.
    master_beats: BinaryHeap<Reverse<(Millis, usize)>>,

    heartbeats: Heartbeats,
    node_ids: Vec<NodeId>,
    /// The input of the latest node heartbeat, kept for its buffers.
    node_input: Input,
    /// By the slots of their containers.
    grants: Vec<Grant<'w>>,
    /// Containers that ended with their attempt, until their nodes report it.
    stopping: FxHashMap<ContainerId, Container>,

    statistics: Statistics,
    loops: LoopDetector,
    assumptions: Vec<String>,
}

impl<'w, O: Observer> Simulation<'w, O> {
    /// A run at time 0: `nodes` have joined, and nothing is submitted.
    pub fn new(
        config: Config,
        workload: &'w Workload,
        nodes: &'w Nodes,
        options: Options,
        mut observer: O,
    ) -> Result<Self, Error> {
        let rules = config.rules();
        constraints::check(workload, rules)?;
        let mut core = ResourceManager::new(setup::fit(config, nodes))?;
        // Once nodes have joined, this would have Capacity work out a copy of its whole tree.
        let mut statistics = Statistics::new(core.settings().resource_types(), &options);
        statistics.open_queues(&core.queues());
        let node_ids = setup::join(&mut core, nodes, &mut observer)?;
        let containers = setup::most_containers(workload, nodes, core.settings());
        core.reserve_room(0, workload.jobs.len(), containers);
        let mut run = Self::without_jobs(core, node_ids, statistics, options, observer);
        run.grants.reserve_exact(containers);
        run.topology = Topology::new(&nodes.list);
        run.user_groups = &workload.user_groups;
        run.assumptions = setup::assumptions(workload, nodes, run.core.settings(), &run.topology);
        run.assumptions.extend(constraints::assumptions(workload, nodes, rules));
        run.plays_constraints = rules == Rules::Global;
        run.unsubmitted.extend(&workload.jobs);
        run.unsubmitted.sort_by_key(|job| job.submit_ms);
        run.unsubmitted.reverse();
        run.apps.reserve_exact(workload.jobs.len());
        Ok(run)
    }

    fn without_jobs(
        core: ResourceManager,
        node_ids: Vec<NodeId>,
        statistics: Statistics,
        options: Options,
        observer: O,
    ) -> Self {
        let (now, settings) = (core.now(), core.settings());
        let interval_ms = settings.heartbeat_interval().as_millis().min(LONGEST_INTERVAL_MS);
        let mut heartbeats = Heartbeats::new(node_ids.len(), interval_ms as u64);
        heartbeats.skip_to(heartbeats.first_from(now));
        Self {
            statistics,
            is_brief: !observer.hears_every_step() && !options.every_heartbeat,
            core,
            options,
            observer,
            topology: Topology::new(&[]),
            user_groups: const { &BTreeMap::new() },
            plays_constraints: false,
            followed: None,
            live_nodes: None,
            now,
            paused_at: None,
            timers_from: now,
            last_change_ms: now,
            steps_since_change: 0,
            steps: 0,
            next_sample_ms: None,
            unsubmitted: Vec::new(),
            apps: Vec::new(),
            open_apps: 0,
            sampled_singly: BTreeSet::new(),
            wait_groups: WaitGroups::default(),
            master_beats: BinaryHeap::new(),
            heartbeats,
            node_ids,
            node_input: NodeHeartbeat::new("".into()).into(),
            grants: Vec::new(),
            stopping: FxHashMap::default(),
            loops: LoopDetector::default(),
            assumptions: Vec::new(),
        }
    }

    /// The core, as it stands.
    pub fn core(&self) -> &ResourceManager {
        &self.core
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let (jobs_done, jobs) =
            (self.apps.len() - self.open_apps, self.apps.len() + self.unsubmitted.len());
        Progress { now_ms: self.now, jobs_done, jobs }
    }

    /// How many inputs the core has been given since the nodes joined.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How many containers have been granted.
    pub fn containers_granted(&self) -> u64 {
        self.statistics.container_totals()[0]
    }

    /// How many the followed job was granted and did not lose to preemption.
    pub fn containers_of_followed(&self) -> u64 {
        self.followed.map_or(0, |index| self.apps[index].containers_kept.into())
    }

    /// Replaces [`Options::until_ms`] with a time that the run has not passed.
    pub fn set_time_limit(&mut self, until_ms: Millis) {
        self.options.until_ms = Some(until_ms);
    }

    /// Plays up to the end of the millisecond `until_ms`. If the run ends by then, it says why.
    pub fn run_until(&mut self, until_ms: Millis) -> Result<Option<Ending>, Error> {
        let until_ms = until_ms.min(self.last_ms());
        let ending = self.play(until_ms)?;
        // After the other endings, nodes may still have news from before that time.
        if matches!(ending, None | Some(Ending::Stuck | Ending::TimeLimit)) {
            self.paused_at = self.paused_at.max(Some(until_ms));
            self.start_containers_before(self.heartbeats.first_from(until_ms + 1));
        }
        Ok(ending)
    }

    /// Puts `config` in force at the time reached, as `yarn rmadmin -refreshQueues` does. One that
    /// the core refuses changes nothing. As in YARN, the nodes keep their heartbeat interval.
    pub fn reconfigure(&mut self, config: Config) -> Result<(), Error> {
        if let Some(at_ms) = self.paused_at.filter(|&at_ms| at_ms >= self.now) {
            self.heartbeats.skip_to(self.heartbeats.first_from(at_ms + 1));
            (self.now, self.timers_from) = (at_ms, at_ms + 1);
        }
        self.sample_all_singly();
        self.apply(&Input::Reconfigure(setup::fit_running(config, self.core.settings()).into()))?;
        self.statistics.open_queues(&self.core.queues());
        self.changed();
        Ok(())
    }

    fn last_ms(&self) -> Millis {
        self.options.until_ms.map_or(END_OF_TIME_MS, |until_ms| until_ms.min(END_OF_TIME_MS))
    }

    /// Gives the core an input that it has no cause to refuse.
    fn apply(&mut self, input: &Input) -> Result<(), Error> {
        Ok(self.try_to_apply(input)??)
    }

    /// Gives the core an input, and acts on the effects. The inner result is the core's answer.
    fn try_to_apply(&mut self, input: &Input) -> Result<Result<(), niddy_rm_core::Error>, Error> {
        let answer;
        if self.is_brief {
            answer = self.core.apply_briefly(self.now, input);
        } else {
            answer = self.core.apply(self.now, input);
            self.observer.step(self.now, input, &self.core);
        }
        self.take_effects()?;
        Ok(answer)
    }

    /// Notes that a job was submitted, asked, or got or lost a container.
    #[inline]
    fn changed(&mut self) {
        (self.last_change_ms, self.steps_since_change) = (self.now, 0);
        let from = self.timers_from;
        self.next_sample_ms.get_or_insert_with(|| from.next_multiple_of(SAMPLE_INTERVAL_MS));
    }
}
