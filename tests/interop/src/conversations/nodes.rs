//! The nodes and the administrator of a conversation.

use std::collections::BTreeSet;
use std::fs;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use niddy_fakes::{Node, slots};
use niddy_hadoop_rpc::{Call, Caller, Client, Fault, Identity, Limits, Security, Service};
use niddy_records::NodeId;
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::admin::{
    self, AddLabels, NodeSize, RefreshNodes, Relabel, RemoveLabels, Resize, Size,
};
use niddy_yarn_protocol::common::{Empty, Label, NodeLabels, container_state};
use niddy_yarn_protocol::launch::{self, Launch, Start, Started};
use niddy_yarn_protocol::token::Key;
use niddy_yarn_protocol::tracker::{self, Unregister, action};
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinSet;

use super::player::{Player, outcome};
use super::script::{AdminStep, NodeStep};

const GIGABYTES: i32 = 64;
/// Some of what a heartbeat sets off is told to the node only one or two later.
const HEARTBEATS: usize = 3;

impl Player<'_> {
    /// Each conversation has loopback addresses of its own.
    pub(super) fn node_id(&self, number: usize) -> NodeId {
        let (high, low) = (1 + self.seed / 250 % 250, self.seed % 250);
        NodeId::new(&format!("127.{high}.{low}.{}", number + 1), 8041)
    }

    pub(super) async fn node(&mut self, number: usize, step: NodeStep) -> Result<String> {
        let id = self.node_id(number);
        match (step, &mut self.nodes[number]) {
            (NodeStep::Register, node) => {
                *node = None;
                let joined = Node::register(self.server.tracker, id.clone(), GIGABYTES).await?;
                let said = joined.registered.action;
                let key = joined.registered.node_key.clone().filter(|_| said == action::CARRY_ON);
                let Some(key) = key else { return Ok(format!("refused with action {said}")) };
                if self.listening.insert(number) {
                    listen(&mut self.tasks, &id, key, self.launcher.clone()).await?;
                }
                *node = Some(joined);
                self.settle().await?;
                self.await_update().await?;
            }
            (_, None) => return Ok("it is not running".to_owned()),
            (NodeStep::Unregister, node) => {
                *node = None;
                let mut client =
                    Client::connect(self.server.tracker, tracker::PROTOCOL, Identity::User("yarn"))
                        .await?;
                return outcome(
                    client.call("unRegisterNodeManager", &Unregister { node: (&id).into() }).await,
                    |Empty {}| "done".into(),
                );
            }
            (NodeStep::Health(is_well), Some(node)) => {
                node.complaint = if is_well { "" } else { "a disk has failed" }.to_owned();
            }
            (NodeStep::Heartbeats, Some(_)) => {}
        }
        let ([mut stopped, mut ended, mut signalled], mut size) =
            ([const { BTreeSet::new() }; 3], None);
        for _ in 0..HEARTBEATS {
            let Some(node) = &mut self.nodes[number] else { break };
            let statuses = node.request().status.containers;
            let running = statuses.iter().filter(|it| it.state == container_state::RUNNING);
            let running = Vec::from_iter(running.map(|it| it.id.read()));
            let orders = node.heartbeat().await?;
            if orders.action != action::CARRY_ON {
                self.nodes[number] = None;
                return Ok(format!("action {}", orders.action));
            }
            // Hadoop also has a node stop what has ended, which changes nothing.
            let stop = orders.stop.iter().map(|it| it.read()).filter(|it| running.contains(it));
            stopped.extend(stop.map(|it| self.name(it)));
            ended.extend(orders.ended_applications.iter().map(|it| self.name(it.read())));
            signalled.extend(orders.signals.iter().map(|it| self.name(it.container.read())));
            size = orders.size.map(|it| it.memory_mb).or(size);
            self.settle().await?;
            self.await_update().await?;
        }
        // Hadoop repeats this order.
        ended.retain(|it| self.told.insert(format!("{it} on {number}")));
        let orders = [("stop", stopped), ("ended", ended), ("signal", signalled)];
        let orders = orders.into_iter().filter(|(_, it)| !it.is_empty());
        let orders = orders.map(|(order, it)| format!(", {order} {}", self.sorted(it.into_iter())));
        let size = size.map(|it| format!(", size={it}"));
        Ok(format!("carry on{}", String::from_iter(orders.chain(size))))
    }

    pub(super) async fn administer(&mut self, user: &str, step: AdminStep) -> Result<String> {
        let mut client =
            Client::connect(self.server.admin, admin::PROTOCOL, Identity::User(user)).await?;
        let answer = match step {
            AdminStep::Exclude(node, manner) => {
                let host = node.map(|it| self.node_id(it).host().to_owned());
                fs::write(self.server.files.excluded(), host.unwrap_or_default())?;
                client
                    .call("refreshNodes", &RefreshNodes { manner, timeout_seconds: Some(3600) })
                    .await
            }
            AdminStep::Resize(node, gigabytes) => {
                let size = Size { size: slots(gigabytes), grace_ms: -1 };
                let nodes = vec![NodeSize { node: (&self.node_id(node)).into(), size }];
                client.call("updateNodeResource", &Resize { nodes }).await
            }
            AdminStep::AddLabel(name, exclusive) => {
                let labels = vec![Label { name: name.to_owned(), exclusive }];
                client
                    .call("addToClusterNodeLabels", &AddLabels { labels, names: Vec::new() })
                    .await
            }
            AdminStep::RemoveLabel(name) => {
                client
                    .call(
                        "removeFromClusterNodeLabels",
                        &RemoveLabels { names: vec![name.to_owned()] },
                    )
                    .await
            }
            AdminStep::Label(node, label) => {
                let labels = Vec::from_iter((!label.is_empty()).then(|| label.to_owned()));
                let nodes = vec![NodeLabels { node: (&self.node_id(node)).into(), labels }];
                client
                    .call("replaceLabelsOnNodes", &Relabel { nodes, known_nodes_only: false })
                    .await
            }
            AdminStep::Edit(queues) => {
                self.server.files.write_queues(queues)?;
                client.call("refreshQueues", &Empty {}).await
            }
            AdminStep::Refresh(what) => client.call(&format!("refresh{what}"), &Empty {}).await,
        };
        outcome(answer, |Empty {}| "done".into())
    }
}

/// Opens the port on which a node is given masters to start.
async fn listen(
    tasks: &mut JoinSet<()>,
    id: &NodeId,
    key: Key,
    launches: UnboundedSender<Launch>,
) -> Result<()> {
    let listener = TcpListener::bind((id.host(), id.port())).await?;
    let (passwords, time) =
        (Arc::new(move |token: &[u8]| Some(key.password(token))), Duration::from_secs(600));
    let limits = Limits { frame: 1 << 20, connections: 100, handshake: time, idle: time };
    tasks.spawn(niddy_hadoop_rpc::serve(
        listener,
        limits,
        ContainerManager { passwords, launches },
    ));
    Ok(())
}

type Passwords = dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync;

struct ContainerManager {
    passwords: Arc<Passwords>,
    launches: UnboundedSender<Launch>,
}

impl Service for ContainerManager {
    fn protocols(&self) -> &'static [&'static str] {
        &[launch::PROTOCOL]
    }

    fn admits(&self, _: IpAddr) -> Result<(), Fault> {
        Ok(())
    }

    fn security(&self) -> Security {
        let passwords = Arc::clone(&self.passwords);
        let tokens =
            move |it: &[u8]| passwords(it).ok_or_else(|| Fault::invalid_token("it has no key"));
        Security { tokens: Some(Box::new(tokens)), ..Security::simple() }
    }

    async fn authorise(&self, caller: Caller, _: &'static str) -> Result<Caller, Fault> {
        Ok(caller)
    }

    fn refused(&self, _: IpAddr, _: Option<&str>, _: &Fault) {}

    async fn call(&self, call: Call) {
        let start = Start::decode(call.body).ok().filter(|_| call.method == "startContainers");
        start.into_iter().flat_map(|it| it.containers).for_each(|it| drop(self.launches.send(it)));
        call.responder.succeed(&Started::default());
    }
}
