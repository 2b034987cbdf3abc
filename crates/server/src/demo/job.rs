//! A simulated job: its submission, and then its master.

use std::collections::BTreeMap;

use fastrand::Rng;
use niddy_records::{ApplicationId, Container, Millis, NodeId, ResourceRequest};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::{self as wire, final_status};
use niddy_yarn_protocol::master::{Allocate, Finish, Register};

use super::node::Node;
use crate::books::Turn;
use crate::site::User;

/// A name, a type and a user.
const KINDS: [(&str, &str, &str); 6] = [
    ("ingest", "MAPREDUCE", "pipeline"),
    ("sales-report", "SPARK", "dashboards"),
    ("notebook", "SPARK", "analysts"),
    ("compact-logs", "MAPREDUCE", "pipeline"),
    ("weekly-rollup", "TEZ", "dashboards"),
    ("query", "TEZ", "analysts"),
];
const MASTER_MB: i64 = 2048;
const TASK_MB: i64 = 4096;

pub(super) struct Job {
    tasks: i32,
    fails: bool,
    master: Option<Master>,
}

struct Master {
    container: Container,
    response_id: i32,
    running: i32,
    done: i32,
}

/// So much memory, as far as the configuration allows.
fn size(turn: &Turn, id: Option<ApplicationId>, memory_mb: i64) -> wire::Resource {
    let memory_mb = memory_mb.min(turn.core.maximum_allocation(id).memory_mb());
    wire::Resource { memory_mb, vcores: 1, amounts: Vec::new() }
}

impl Job {
    pub(super) fn new(dice: &mut Rng) -> Self {
        Self { tasks: dice.i32(4..60), fails: dice.u8(..12) == 0, master: None }
    }

    /// Submits the job to the next leaf queue in turn. If that refuses it, the log says why.
    pub(super) fn submit(&self, turn: &mut Turn, number: usize) -> ApplicationId {
        let leaves = Vec::from_iter(turn.core.queues().into_iter().filter(|queue| queue.leaf));
        let queue = leaves.get(number % leaves.len().max(1)).map_or("default", |leaf| &leaf.path);
        let ((name, kind, user), id) = (KINDS[number % KINDS.len()], turn.new_application().id);
        let submission = Submission {
            id: Some(id.clone()),
            name: format!("{name}-{}", number / KINDS.len() + 1),
            queue: queue.to_owned(),
            kind: kind.to_owned(),
            master_size: Some(size(turn, None, MASTER_MB)),
            ..Submission::default()
        };
        turn.submit(
            &User { name: user.to_owned(), groups: vec![user.to_owned()] },
            submission,
            drop,
        );
        id.read()
    }

    pub(super) fn start(
        &mut self,
        turn: &mut Turn,
        container: &Container,
        nodes: &mut BTreeMap<NodeId, Node>,
    ) {
        nodes.entry(container.node.clone()).and_modify(|node| node.run(container.id, Millis::MAX));
        turn.master_launched(container, Ok(()));
        let request = Register { host: container.node.host().to_owned(), ..Register::default() };
        let master = Master { container: container.clone(), response_id: 0, running: 0, done: 0 };
        self.master = turn.register_master(container.id.attempt(), request).ok().map(|_| master);
    }

    pub(super) fn heartbeat(
        &mut self,
        turn: &mut Turn,
        nodes: &mut BTreeMap<NodeId, Node>,
        dice: &mut Rng,
    ) {
        let Some(master) = &mut self.master else { return };
        let (own, now) = (master.container.id, turn.now);
        if master.done >= self.tasks {
            let (final_status, why) = match self.fails {
                true => (final_status::FAILED, "A task failed four times."),
                false => (final_status::SUCCEEDED, ""),
            };
            let finish = Finish { final_status, diagnostics: why.to_owned(), ..Finish::default() };
            if turn.finish_master(own.attempt(), finish).is_ok() {
                nodes.entry(master.container.node.clone()).and_modify(|node| node.run(own, now));
            }
            return self.master = None;
        }
        let ask = wire::ResourceRequest {
            priority: wire::Priority { value: 1 },
            place: ResourceRequest::ANY.to_owned(),
            size: size(turn, Some(own.application()), TASK_MB),
            count: (self.tasks - master.done - master.running).max(0),
            ..wire::ResourceRequest::default()
        };
        let (response_id, progress) = (master.response_id, master.done as f32 / self.tasks as f32);
        let request = Allocate { asks: vec![ask], response_id, progress, ..Allocate::default() };
        let Ok(reply) = turn.allocate(own.attempt(), 0, request) else { return self.master = None };
        master.response_id = reply.response_id;
        master.running += reply.granted.len() as i32 - reply.ended.len() as i32;
        master.done += reply.ended.iter().filter(|status| status.exit == 0).count() as i32;
        for task in &reply.granted {
            let until = now + dice.u64(4_000..20_000);
            nodes.entry(task.node.read()).and_modify(|node| node.run(task.id.read(), until));
        }
    }
}
