//! A simulated node.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use niddy_records::{ContainerId, Millis, NodeId};
use niddy_yarn_protocol::common::{ContainerStatus, Resource, Utilization, container_state};
use niddy_yarn_protocol::tracker::{Health, Heartbeat, Register, Status};

use crate::books::{Arrival, Turn};

/// The exit code of a process that was told to stop.
const STOPPED: i32 = 143;

pub(super) struct Node {
    pub(super) id: NodeId,
    rack: String,
    /// That of its last reply, once it has registered.
    response_id: Option<i32>,
    /// When each container ends, and how.
    containers: BTreeMap<ContainerId, (Millis, i32)>,
}

impl Node {
    pub(super) fn new(index: usize) -> Self {
        // No name under .invalid resolves, so a link to its pages leads nowhere.
        let id = NodeId::new(&format!("node{index}.demo.invalid"), 8041);
        Self {
            id,
            rack: format!("/rack{}", index / 5),
            response_id: None,
            containers: BTreeMap::new(),
        }
    }

    pub(super) fn run(&mut self, container: ContainerId, until: Millis) {
        self.containers.insert(container, (until, 0));
    }

    pub(super) fn heartbeat(&mut self, turn: &mut Turn) {
        let (Some(response_id), now) = (self.response_id, turn.now) else {
            return self.register(turn);
        };
        let status = |(&id, &(until, exit)): (&ContainerId, _)| ContainerStatus {
            id: id.into(),
            state: if until <= now { container_state::COMPLETE } else { container_state::RUNNING },
            diagnostics: String::new(),
            exit,
        };
        let running = self.containers.values().filter(|(until, _)| *until > now).count() as i32;
        let used = Utilization {
            physical_mb: running * 1900,
            virtual_mb: running * 3000,
            vcores: running as f32 * 0.8,
        };
        let status = Status {
            node: (&self.id).into(),
            response_id,
            containers: self.containers.iter().map(status).collect(),
            health: Some(Health {
                healthy: true,
                report: String::new(),
                reported_at: now.cast_signed(),
            }),
            containers_utilization: used.clone(),
            utilization: used,
        };
        let orders = turn.node_heartbeat(Heartbeat { status, ..Heartbeat::default() }).ok();
        self.response_id = orders.map(|orders| orders.response_id);
        let Some(orders) = orders else { return self.containers.clear() };
        for id in &orders.stop {
            self.containers.entry(id.read()).and_modify(|end| *end = (*end).min((now, STOPPED)));
        }
        self.containers.retain(|id, _| orders.forget.iter().all(|it| it.read() != *id));
    }

    fn register(&mut self, turn: &mut Turn) {
        let request = Register {
            node: (&self.id).into(),
            http_port: 8042,
            size: Resource { memory_mb: 32 << 10, vcores: 16, amounts: Vec::new() },
            version: "simulated".to_owned(),
            ..Register::default()
        };
        // The unspecified address is nobody's, so nothing is ever sent to this node.
        let arrival =
            Arrival { request, address: Ipv4Addr::UNSPECIFIED.into(), rack: self.rack.clone() };
        self.response_id = turn.register_node(arrival).ok().map(|_| 0);
    }
}
