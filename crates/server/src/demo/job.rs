//! A simulated job: its submission, and then its master.

use std::time::Duration;

use fastrand::Rng;
use niddy_fakes::Master;
use niddy_records::{ApplicationId, Container};
use niddy_service::{Service, User};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::{self as wire, final_status};
use niddy_yarn_protocol::master::{Allocate, Finish, Register};

use super::{GPU_LABEL, Nodes, gpus, has_gpus};

/// A name, a type, a user and a tag.
const KINDS: [[&str; 4]; 7] = [
    ["ingest", "MAPREDUCE", "pipeline", "hourly"],
    ["train-ranker", "SPARK", "research", "training"],
    ["sales-report", "SPARK", "dashboards", "daily"],
    ["notebook", "SPARK", "analysts", "interactive"],
    ["compact-logs", "MAPREDUCE", "pipeline", "daily"],
    ["weekly-rollup", "TEZ", "dashboards", "weekly"],
    ["query", "TEZ", "analysts", "interactive"],
];
const MASTER_MB: i64 = 2048;
const TASK_MB: i64 = 4096;
/// The first job is large enough to fill the cluster twice.
const FIRST_TASKS: i32 = 160;
/// A master runs until its job ends it.
const MASTER_TIME: Duration = Duration::from_secs(u32::MAX as u64);

pub(super) struct Job {
    tasks: i32,
    done: i32,
    fails: bool,
    /// What each task needs, and where.
    gpus: i64,
    label: Option<&'static str>,
    master: Option<(Master<()>, Container)>,
}

/// So much memory, as far as the configuration allows.
fn size(service: &Service, id: Option<ApplicationId>, memory_mb: i64) -> wire::Resource {
    let memory_mb = memory_mb.min(service.core().maximum_allocation(id).memory_mb());
    wire::Resource { memory_mb, vcores: 1, amounts: Vec::new() }
}

impl Job {
    /// The job of this `number`. Those that train have a GPU for each task, if there are any.
    pub(super) fn new(service: &Service, number: usize, random: &mut Rng) -> Self {
        let uses_gpus = KINDS[number % KINDS.len()][3] == "training" && has_gpus(service);
        let tasks = match (uses_gpus, number) {
            (true, _) => random.i32(16..32),
            (false, 0) => FIRST_TASKS,
            (false, _) => random.i32(4..60),
        };
        let is_labelled = service.core().settings().labels().any(|(name, _)| name == GPU_LABEL);
        let label = (uses_gpus && is_labelled).then_some(GPU_LABEL);
        let fails = random.u8(..12) == 0 && number >= KINDS.len();
        Self { tasks, done: 0, fails, gpus: uses_gpus.into(), label, master: None }
    }

    /// Submits the job to the next in turn of the leaf queues that have a share of the nodes that it
    /// needs. If that refuses it, the log says why.
    pub(super) fn submit(&self, service: &mut Service, number: usize) -> ApplicationId {
        let mut leaves = service.core().queues_on(self.label.unwrap_or_default());
        leaves.retain(|queue| queue.leaf && (self.label.is_none() || !queue.guaranteed.is_zero()));
        let queue = leaves.get(number % leaves.len().max(1)).map_or("default", |leaf| &leaf.path);
        let ([name, kind, user, tag], id) =
            (KINDS[number % KINDS.len()], service.new_application().id);
        let submission = Submission {
            id: Some(id.clone()),
            name: format!("{name}-{}", number / KINDS.len() + 1),
            queue: queue.to_owned(),
            kind: kind.to_owned(),
            tags: vec![tag.to_owned()],
            master_size: Some(size(service, None, MASTER_MB)),
            ..Submission::default()
        };
        let user = User { name: user.to_owned(), groups: vec![user.to_owned()], ..User::default() };
        let _ = service.submit(&user, submission);
        id.read()
    }

    pub(super) fn start(&mut self, service: &mut Service, container: Container, nodes: &mut Nodes) {
        nodes.entry(container.node.clone()).and_modify(|node| node.run(container.id, MASTER_TIME));
        service.master_launched(&container, Ok(()));
        let request = Register { host: container.node.host().to_owned(), ..Register::default() };
        let registered = service.register_master(container.id.attempt(), request);
        (self.done, self.master) = (0, registered.ok().map(|_| (Master::new(()), container)));
    }

    pub(super) fn heartbeat(&mut self, service: &mut Service, nodes: &mut Nodes, random: &mut Rng) {
        let Some((master, Container { id, node, .. })) = &mut self.master else { return };
        if self.done >= self.tasks {
            let (final_status, why) = match self.fails {
                true => (final_status::FAILED, "A task failed four times."),
                false => (final_status::SUCCEEDED, ""),
            };
            let finish = Finish { final_status, diagnostics: why.to_owned(), ..Finish::default() };
            if service.finish_master(id.attempt(), finish).is_ok() {
                nodes.entry(node.clone()).and_modify(|node| node.run(*id, Duration::ZERO));
            }
            return self.master = None;
        }
        let wanted = (self.tasks - self.done - master.running).max(0);
        let size = size(service, Some(id.application()), TASK_MB);
        let mut request =
            master.request(wanted, wire::Resource { amounts: gpus(self.gpus), ..size });
        request.asks.iter_mut().for_each(|ask| ask.label = self.label.map(str::to_owned));
        let request = Allocate { progress: self.done as f32 / self.tasks as f32, ..request };
        let Ok(reply) = service.allocate(id.attempt(), 0, request) else {
            return self.master = None;
        };
        master.receive(&reply);
        self.done += reply.ended.iter().filter(|status| status.exit == 0).count() as i32;
        for task in &reply.granted {
            let time = Duration::from_millis(random.u64(4_000..20_000));
            nodes.entry(task.node.read()).and_modify(|node| node.run(task.id.read(), time));
        }
    }
}
