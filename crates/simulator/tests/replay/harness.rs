//! Sets up a run from config text, and records all that it does.

use std::io;
use std::sync::Arc;

use niddy_config::Sources;
use niddy_records::{ApplicationId, Millis, Resource};
use niddy_rm_core::{Config, Event as Input, ResourceManager};
use niddy_simulator::{
    Event, EventKind, Observer, Options, Progress, Report, Simulation, simulate,
};
use niddy_workload::{Group, Job, Master, Nodes, Tasks, Workload};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Policy {
    Fair,
    Capacity,
}

pub(crate) const POLICIES: [Policy; 2] = [Policy::Fair, Policy::Capacity];

/// Everything that goes into a run.
pub(crate) struct Scenario {
    pub(crate) name: String,
    pub(crate) config: Config,
    pub(crate) nodes: Nodes,
    pub(crate) workload: Workload,
}

/// What a run did.
#[derive(Clone, Default)]
pub(crate) struct Recorder {
    /// Whether to ask after every application at every step.
    is_curious: bool,
    /// Whether there is a tick every millisecond, which is too many to check the invariants after each.
    has_idle_ticks: bool,
    /// The `--events` file.
    pub(crate) file: Vec<u8>,
    /// The same in short: `1000 allocate a node0 1024:1`.
    pub(crate) lines: Vec<(EventKind, String)>,
    pub(crate) node_heartbeats: usize,
    pub(crate) master_heartbeats: usize,
    pub(crate) progress: Vec<Progress>,
    pub(crate) reasons_given: usize,
    name: String,
    applications: Vec<ApplicationId>,
}

pub(crate) fn load(sources: &Sources) -> Config {
    let loaded = sources.load();
    let problems: Vec<String> = loaded.diagnostics().iter().map(ToString::to_string).collect();
    loaded.config().unwrap_or_else(|| panic!("{problems:#?}")).clone()
}

impl Scenario {
    /// Under Fair if there is an allocation file, else under Capacity.
    pub(crate) fn new(
        name: String,
        allocations: Option<&str>,
        settings: Vec<(String, String)>,
        nodes: Nodes,
        workload: Workload,
    ) -> Self {
        let sources = match allocations {
            Some(text) => Sources::new().with_text("fair-scheduler.xml", text),
            None => Sources::new().with_text("capacity-scheduler.xml", "<configuration/>"),
        };
        let set = |sources: Sources, (key, value)| sources.with_override(key, value);
        Self { name, config: load(&settings.into_iter().fold(sources, set)), nodes, workload }
    }

    /// Two equal queues, `a` and `b`, that may each take the whole cluster. `settings` are
    /// `KEY=VALUE`.
    pub(crate) fn two_queues(
        policy: Policy,
        settings: &[&str],
        nodes: &[&str],
        jobs: Vec<Job>,
    ) -> Self {
        const FAIR: &str = "<allocations><queueMaxAMShareDefault>-1</queueMaxAMShareDefault>\
                            <queue name='a'/><queue name='b'/></allocations>";
        const CAPACITY: [&str; 6] = [
            "schedule-asynchronously.enable=false",
            "maximum-am-resource-percent=1",
            "user-limit-factor=2",
            "root.queues=a,b",
            "root.a.capacity=50",
            "root.b.capacity=50",
        ];
        let (allocations, own) = match policy {
            Policy::Fair => (Some(FAIR), &[][..]),
            Policy::Capacity => (None, &CAPACITY[..]),
        };
        let own = own.iter().map(|setting| format!("yarn.scheduler.capacity.{setting}"));
        let settings = (own.chain(settings.iter().map(ToString::to_string)))
            .map(|setting| {
                setting.split_once('=').map(|(key, value)| (key.into(), value.into())).unwrap()
            })
            .collect();
        let (nodes, workload) =
            (Nodes::from_arguments(nodes).unwrap(), Workload { jobs, ..Workload::default() });
        Self::new(format!("{policy:?}"), allocations, settings, nodes, workload)
    }

    pub(crate) fn start(&self, until_ms: Option<Millis>) -> Simulation<'_, Recorder> {
        let options = Options { until_ms, timeline: true, ..Options::default() };
        let recorder = Recorder { name: self.name.clone(), ..Recorder::default() };
        Simulation::new(self.config.clone(), &self.workload, &self.nodes, options, recorder)
            .unwrap()
    }

    pub(crate) fn run(&self) -> (Report, Recorder) {
        self.run_with(&Options::default(), Recorder::default())
    }

    pub(crate) fn run_until(&self, until_ms: Millis) -> (Report, Recorder) {
        self.run_with(
            &Options { until_ms: Some(until_ms), ..Options::default() },
            Recorder::default(),
        )
    }

    pub(crate) fn run_with(&self, options: &Options, mut recorder: Recorder) -> (Report, Recorder) {
        recorder.name.clone_from(&self.name);
        recorder.has_idle_ticks = options.every_heartbeat;
        let report =
            simulate(self.config.clone(), &self.workload, &self.nodes, options, &mut recorder);
        (report.unwrap_or_else(|error| panic!("{}: {error}", self.name)), recorder)
    }

    /// With nobody watching, the core makes no records of containers.
    pub(crate) fn run_unobserved(&self, options: &Options) -> Report {
        let report = simulate(self.config.clone(), &self.workload, &self.nodes, options, &mut ());
        report.unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }
}

impl Recorder {
    pub(crate) fn curious() -> Self {
        Self { is_curious: true, ..Self::default() }
    }

    pub(crate) fn lines_of(&self, kind: EventKind) -> Vec<&str> {
        self.lines
            .iter()
            .filter(|(other, _)| *other == kind)
            .map(|(_, line)| line.as_str())
            .collect()
    }

    /// Every event, one to a line.
    pub(crate) fn story(&self) -> String {
        self.lines
            .iter()
            .map(|(kind, line)| format!("{:<9}{line}\n", format!("{kind:?}")))
            .collect()
    }
}

impl Observer for Recorder {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        let Event { at_ms, app, node, resource, .. } = event;
        let line = format!("{at_ms} {app} {node} {}:{}", resource.memory_mb(), resource.vcores());
        self.lines.push((event.event, line));
        event.write_line(&mut self.file)
    }

    fn progress(&mut self, progress: Progress) {
        self.progress.push(progress);
    }

    fn step(&mut self, now: Millis, input: &Input, core: &ResourceManager) {
        match input {
            Input::NodeHeartbeat(_) => self.node_heartbeats += 1,
            Input::MasterHeartbeat(_) => self.master_heartbeats += 1,
            Input::Submit(submission) => self.applications.push(submission.id()),
            Input::Tick if self.has_idle_ticks && !now.is_multiple_of(500) => return,
            _ => {}
        }
        if let Err(fault) = core.check_invariants() {
            panic!("at {now} ms after {input:?}: {fault}\n{}", self.name);
        }
        if self.is_curious {
            for &application in &self.applications {
                let reason = core.wait(application).map(|wait| wait.reason());
                assert_eq!(core.reason(application), reason, "at {now} ms: {}", self.name);
                self.reasons_given += usize::from(reason.is_some());
            }
            drop((core.applications(), core.queues()));
        }
    }
}

/// A job of the user `ana`, whose master has 1 GB.
pub(crate) fn job(id: &str, queue: &str, submit_ms: Millis, groups: Vec<Group>) -> Job {
    let numbered = groups.into_iter().zip(0..).map(|(group, ask)| Group { ask, ..group });
    Job {
        id: id.into(),
        queue: queue.into(),
        user: "ana".into(),
        submit_ms,
        master: Master { size: Resource::new(1024, 1), label: None, least_lifetime_ms: 0 },
        groups: numbered.collect(),
        constraints: None,
        record: None,
    }
}

pub(crate) fn group(count: u32, gigabytes: i64, duration_ms: Millis) -> Group {
    let (size, tasks) = (Resource::new(gigabytes * 1024, 1), vec![tasks(count, duration_ms, &[])]);
    Group { ask: 0, size, priority: 20, label: None, stage: 0, delay_ms: 0, tasks }
}

pub(crate) fn tasks(count: u32, duration_ms: Millis, hosts: &[&str]) -> Tasks {
    Tasks { count, duration_ms, preferred_nodes: hosts.iter().copied().map(Arc::from).collect() }
}
