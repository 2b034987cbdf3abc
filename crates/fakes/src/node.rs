use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use niddy_hadoop_rpc::{Client, Identity};
use niddy_records::{ContainerId, NodeId};
use niddy_yarn_protocol::common::{ContainerStatus, Priority, container_state};
use niddy_yarn_protocol::tracker::{
    self, Health, Heartbeat, HeldContainer, Orders, Register, Registered, Status,
};

use crate::{Answer, slots};

/// The exit code of a process that was told to stop.
const STOPPED: i32 = 143;

/// A node manager with the connection `C`, whose containers only wait.
pub struct Node<C = Client> {
    /// The answer to its registration, with the keys that it has now.
    pub registered: Registered,
    /// What its health check says. Empty is healthy.
    pub complaint: String,
    id: NodeId,
    size: i32,
    client: C,
    response_id: i32,
    /// When each container ends, and with which exit code.
    containers: BTreeMap<ContainerId, (Instant, i32)>,
}

impl<C> Node<C> {
    /// A node with room for `size` containers, which has yet to register.
    pub fn new(client: C, id: NodeId, size: i32) -> Self {
        let (registered, complaint, containers) = Default::default();
        Self { registered, complaint, id, size, client, response_id: 0, containers }
    }

    /// Its request to join, with the containers that it has.
    pub fn registration(&self) -> Register {
        let held = |ContainerStatus { id, state, exit, .. }| HeldContainer {
            id,
            state,
            exit,
            size: slots(1),
            priority: Priority { value: 1 },
            ..HeldContainer::default()
        };
        let status = self.status();
        Register {
            node: (&self.id).into(),
            http_port: self.id.port().into(),
            size: slots(self.size),
            version: "3.5.0".to_owned(),
            containers: status.containers.iter().cloned().map(held).collect(),
            status: Some(status),
            ..Register::default()
        }
    }

    /// Has a container run for so long from now.
    pub fn run(&mut self, container: ContainerId, time: Duration) {
        self.run_to(container, time, 0);
    }

    /// The same, and then exit with this status.
    pub fn run_to(&mut self, container: ContainerId, time: Duration, status: i32) {
        self.containers.insert(container, (Instant::now() + time, status));
    }

    /// Its next heartbeat.
    pub fn request(&self) -> Heartbeat {
        Heartbeat {
            status: self.status(),
            container_key: self.registered.container_key.clone().unwrap_or_default(),
            node_key: self.registered.node_key.clone().unwrap_or_default(),
            ..Heartbeat::default()
        }
    }

    /// Does as the reply to a heartbeat says.
    pub fn receive(&mut self, orders: &Orders) {
        self.response_id = orders.response_id;
        let Registered { container_key, node_key, .. } = &mut self.registered;
        *container_key = orders.container_key.clone().or(container_key.take());
        *node_key = orders.node_key.clone().or(node_key.take());
        for id in &orders.stop {
            let stopped = (Instant::now(), STOPPED);
            self.containers.entry(id.read()).and_modify(|end| *end = stopped.min(*end));
        }
        for id in &orders.forget {
            self.containers.remove(&id.read());
        }
    }

    fn status(&self) -> Status {
        let now = Instant::now();
        let status = |(&id, &(end, exit)): (&ContainerId, _)| {
            let blank = ContainerStatus { id: id.into(), ..ContainerStatus::default() };
            match end <= now {
                true => ContainerStatus { state: container_state::COMPLETE, exit, ..blank },
                false => ContainerStatus { state: container_state::RUNNING, ..blank },
            }
        };
        Status {
            node: (&self.id).into(),
            response_id: self.response_id,
            containers: self.containers.iter().map(status).collect(),
            health: Some(Health {
                healthy: self.complaint.is_empty(),
                report: self.complaint.clone(),
                reported_at: 0,
            }),
            ..Status::default()
        }
    }
}

impl Node {
    /// Connects to the port for nodes, and asks to join with room for `size` containers.
    pub async fn register(address: SocketAddr, id: NodeId, size: i32) -> Answer<Self> {
        Self::new(connect(address).await?, id, size).join().await
    }

    /// Does the same with a server that has restarted, and brings its containers along.
    pub async fn register_again(self, address: SocketAddr) -> Answer<Self> {
        Self { client: connect(address).await?, response_id: 0, ..self }.join().await
    }

    /// Asks to join, over the connection that it has.
    pub async fn join(mut self) -> Answer<Self> {
        self.registered = self.client.call("registerNodeManager", &self.registration()).await?;
        Ok(self)
    }

    /// Sends one heartbeat, and does as it is told.
    pub async fn heartbeat(&mut self) -> Answer<Orders> {
        let request = self.request();
        self.client.call("nodeHeartbeat", &request).await.inspect(|orders| self.receive(orders))
    }
}

async fn connect(address: SocketAddr) -> Answer<Client> {
    Client::connect(address, tracker::PROTOCOL, Identity::User("yarn")).await
}
