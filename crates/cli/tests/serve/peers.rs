//! The steps that the tests share: submitting, launching a master, getting a container.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use niddy_fakes::{Answer, Master, Node, User, slots};
use niddy_hadoop_rpc::{
    Call, Caller, Client, Fault, Identity, Limits, Protection, Security, Service,
};
use niddy_records::{ApplicationId, ContainerId, NodeId};
use niddy_server::Addresses;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::{Empty, Token};
use niddy_yarn_protocol::launch::{self, Launch, LaunchContext, Start, Started};
use niddy_yarn_protocol::master::Allocation;
use niddy_yarn_protocol::token::ContainerClaim;
use niddy_yarn_protocol::{Credentials, Message, admin, exception};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::{PATIENCE, eventually};

/// Longer than any test.
const FOR_EVER: Duration = Duration::from_secs(3600);

pub(crate) async fn ann(server: Addresses) -> User {
    User::connect(server.client, "ann").await.unwrap()
}

/// One call of `yarn rmadmin`.
pub(crate) async fn administer(
    server: Addresses,
    method: &str,
    request: &impl Message,
) -> Answer<Empty> {
    let mut client = Client::connect(server.admin, admin::PROTOCOL, Identity::User("ann")).await?;
    client.call(method, request).await
}

pub(crate) fn job(queue: &str) -> Submission {
    Submission { queue: queue.to_owned(), master_size: Some(slots(1)), ..Submission::default() }
}

/// An application whose master has been launched, and has registered.
pub(crate) struct Running {
    pub(crate) id: ApplicationId,
    pub(crate) master: Master,
    /// Its master's container, the token that started it, and what it was started with.
    pub(crate) container: ContainerId,
    pub(crate) container_token: Token,
    pub(crate) context: LaunchContext,
    pub(crate) token: Token,
}

/// A node with room for 16 containers, and the port on which it starts masters.
pub(crate) struct Worker {
    pub(crate) node: Node,
    launches: UnboundedReceiver<Launch>,
}

impl Worker {
    pub(crate) async fn join(server: Addresses) -> Self {
        Self::join_with_resets(server, 0).await
    }

    /// Its port closes the first so many connections, and the first launch finds it not ready.
    pub(crate) async fn join_with_resets(server: Addresses, resets: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let id = NodeId::new("127.0.0.1", listener.local_addr().unwrap().port());
        let node = Node::register(server.tracker, id, 16).await.unwrap();
        let key = node.registered.node_key.clone().unwrap();
        let (sender, launches) = unbounded_channel();
        let passwords = Arc::new(move |identifier: &[u8]| Some(key.password(identifier)));
        let limits =
            Limits { frame: 1 << 20, connections: 100, handshake: PATIENCE, idle: PATIENCE };
        tokio::spawn(async move {
            for _ in 0..resets {
                drop(listener.accept().await);
            }
            let is_ready = AtomicBool::new(resets == 0);
            niddy_hadoop_rpc::serve(listener, limits, Launchpad { passwords, sender, is_ready })
                .await;
        });
        Self { node, launches }
    }

    pub(crate) async fn run(&mut self, server: Addresses, submission: Submission) -> Running {
        ann(server).await.submit(submission).await.unwrap();
        self.launch(server).await
    }

    /// Reports until it is given a master, and plays that master.
    pub(crate) async fn launch(&mut self, server: Addresses) -> Running {
        let launch = eventually("a master's launch", async || {
            self.node.heartbeat().await.unwrap();
            self.launches.try_recv().ok()
        });
        let Launch { context, token: container_token } = launch.await;
        let container = ContainerClaim::decode(&*container_token.identifier).unwrap().container;
        let (container, context) = (container.read(), LaunchContext::decode(&*context).unwrap());
        self.node.run(container, FOR_EVER);
        let tokens = Credentials::read(context.credentials()).unwrap().tokens;
        let token = tokens.into_iter().find(|entry| entry.alias.is_empty()).unwrap().token;
        let master = Master::register(server.master, &token).await.unwrap();
        Running { id: container.application(), master, container, container_token, context, token }
    }

    /// Has a master ask for one container, and runs it.
    pub(crate) async fn grant(&mut self, master: &mut Master) -> Allocation {
        let reply = eventually("a container", async || {
            self.node.heartbeat().await.unwrap();
            Some(master.allocate(1).await.unwrap()).filter(|reply| !reply.granted.is_empty())
        });
        let reply = reply.await;
        self.node.run(reply.granted[0].id.read(), FOR_EVER);
        self.node.heartbeat().await.unwrap();
        reply
    }

    /// Has a master say that it is done, and exit.
    pub(crate) async fn finish(&mut self, job: &mut Running) {
        eventually("the outcome", async || job.master.finish().await.unwrap().then_some(())).await;
        self.node.run(job.container, Duration::ZERO);
        self.node.heartbeat().await.unwrap();
    }
}

type Passwords = dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync;

/// Takes launches from whoever has a token under the key that its node first registered with.
struct Launchpad {
    passwords: Arc<Passwords>,
    sender: UnboundedSender<Launch>,
    is_ready: AtomicBool,
}

impl Service for Launchpad {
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
        Security {
            tokens: Some(Box::new(tokens)),
            protection: Protection::ALL.to_vec(),
            ..Security::simple()
        }
    }

    async fn authorise(&self, caller: Caller, _: &'static str) -> Result<Caller, Fault> {
        Ok(caller)
    }

    fn refused(&self, _: IpAddr, _: Option<&str>, _: &Fault) {}

    async fn call(&self, call: Call) {
        if !self.is_ready.swap(true, Ordering::Relaxed) {
            return call.responder.fail(&Fault::new(exception::NODE_NOT_READY, "starting"));
        }
        if call.method == "startContainers" {
            let launches = Start::decode(call.body).unwrap().containers;
            launches.into_iter().for_each(|launch| drop(self.sender.send(launch)));
        }
        call.responder.succeed(&Started::default());
    }
}
