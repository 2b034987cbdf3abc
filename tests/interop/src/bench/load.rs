//! Simulated nodes, and masters that keep them busy, all on one thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use niddy_fakes::{Answer, Master, Node, User};
use niddy_gssapi::Login;
use niddy_hadoop_rpc::{Client, Identity};
use niddy_records::{ContainerId, NodeId};
use niddy_yarn_protocol::client::{self, Submission};
use niddy_yarn_protocol::tracker;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{MissedTickBehavior, interval_at, sleep, timeout};

use crate::cluster::{CLIENTS, MASTERS, TRACKER};
use crate::kerberos::SERVER;

/// Each master keeps so many containers, which each run for so long.
const CONTAINERS: i32 = 40;
const TASK_TIME: Duration = Duration::from_secs(20);
/// The longest that a master waits for its token.
const LAUNCH_TIME: Duration = Duration::from_secs(120);

pub(super) struct Shape {
    pub(super) nodes: u32,
    pub(super) masters: u32,
    /// Further applications, whose masters never call.
    pub(super) idle: u32,
    pub(super) queues: u32,
    /// From one call of a peer to its next.
    pub(super) pause: Duration,
}

#[derive(Default)]
pub(super) struct Measured {
    pub(super) latencies: Vec<Duration>,
    pub(super) grants: usize,
    failure: Option<String>,
}

#[derive(Default)]
struct Shared {
    measured: Measured,
    /// What masters have given each node to start.
    launches: HashMap<NodeId, Vec<ContainerId>>,
}

pub(super) struct Load {
    peers: LocalSet,
    runtime: Runtime,
    shared: Rc<RefCell<Shared>>,
}

impl Load {
    pub(super) fn start(shape: Shape) -> Result<Self> {
        Self::start_as(shape, None)
    }

    /// Under Kerberos, with the nodes' login and the user's.
    pub(super) fn start_as(shape: Shape, logins: Option<[Login; 2]>) -> Result<Self> {
        rlimit::increase_nofile_limit(u64::MAX)?;
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let load = Self { peers: LocalSet::new(), runtime, shared: Rc::default() };
        load.peers.block_on(&load.runtime, load.join(&shape, logins.as_ref()))?;
        Ok(load)
    }

    /// Lets the peers call, and gives what they did in that time.
    pub(super) fn run_for(&self, time: Duration) -> Result<Measured> {
        self.shared.borrow_mut().measured.latencies.clear();
        self.peers.block_on(&self.runtime, async { sleep(time).await });
        match std::mem::take(&mut self.shared.borrow_mut().measured) {
            Measured { failure: Some(why), .. } => bail!("a call failed: {why}"),
            measured => Ok(measured),
        }
    }

    /// Nobody calls again until all have joined.
    async fn join(&self, shape: &Shape, logins: Option<&[Login; 2]>) -> Answer<()> {
        let [node, user] = match logins {
            // Hadoop gives an unmanaged master's token only to a caller whose full name is the
            // owner's short one. No principal has such a name, but one that it acts for has.
            Some([node, user]) => [(node, None), (user, Some("ann"))]
                .map(|(login, user)| Identity::Kerberos { login, user, server: SERVER }),
            None => ["yarn", "ann"].map(Identity::User),
        };
        let (mut nodes, mut masters, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        // Nodes come first, or Hadoop would tell every master of each one.
        for number in 0..shape.nodes {
            // An address needs no name lookup, which would cost Hadoop dearly.
            let host = Ipv4Addr::from(u32::from(Ipv4Addr::new(127, 1, 0, 0)) + number);
            let id = NodeId::new(&host.to_string(), 8041);
            let client = Client::connect(TRACKER, tracker::PROTOCOL, node).await?;
            nodes.push((Node::new(client, id.clone(), 16).join().await?, id));
        }
        let mut user = User { client: Client::connect(CLIENTS, client::PROTOCOL, user).await? };
        for number in 0..shape.masters + shape.idle {
            let (name, queue) = (format!("job{number}"), format!("q{}", number % shape.queues));
            let job = Submission { name, queue, unmanaged: true, ..Submission::default() };
            ids.push(user.submit(job).await?);
        }
        for &id in &ids[..shape.masters as usize] {
            let token = async {
                loop {
                    match user.report(id).await?.master_token {
                        Some(token) => return Answer::Ok(token),
                        None => sleep(Duration::from_millis(10)).await,
                    }
                }
            };
            let token = timeout(LAUNCH_TIME, token).await.map_err(std::io::Error::from)??;
            masters.push(Master::register(MASTERS, &token).await?);
        }
        for (number, (node, id)) in (0..).zip(nodes) {
            self.keep_calling(shape.pause * number / shape.nodes, shape.pause, report(node, id));
        }
        for (number, master) in (0..).zip(masters) {
            self.keep_calling(shape.pause * number / shape.masters, shape.pause, ask(master));
        }
        Ok(())
    }

    fn keep_calling(
        &self,
        delay: Duration,
        pause: Duration,
        mut call: impl AsyncFnMut(&RefCell<Shared>) -> Answer<()> + 'static,
    ) {
        let (shared, start) = (Rc::clone(&self.shared), tokio::time::Instant::now() + delay);
        spawn_local(async move {
            let mut ticks = (!pause.is_zero()).then(|| interval_at(start, pause));
            loop {
                if let Some(ticks) = &mut ticks {
                    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
                    ticks.tick().await;
                }
                let began = Instant::now();
                let result = call(&shared).await;
                let measured = &mut shared.borrow_mut().measured;
                match result {
                    Ok(()) => measured.latencies.push(began.elapsed()),
                    Err(why) => return measured.failure = Some(why.to_string()),
                }
            }
        });
    }
}

fn report(mut node: Node, id: NodeId) -> impl AsyncFnMut(&RefCell<Shared>) -> Answer<()> {
    async move |shared| {
        let launches = shared.borrow_mut().launches.remove(&id).unwrap_or_default();
        for container in launches {
            // From a half to one and a half of the usual time, so that ends do not come in waves.
            node.run(container, TASK_TIME * (10 + container.sequence() as u32 % 21) / 20);
        }
        node.heartbeat().await.map(drop)
    }
}

fn ask(mut master: Master) -> impl AsyncFnMut(&RefCell<Shared>) -> Answer<()> {
    async move |shared| {
        let reply = master.allocate((CONTAINERS - master.running).max(0)).await?;
        let shared = &mut *shared.borrow_mut();
        shared.measured.grants += reply.granted.len();
        for container in &reply.granted {
            shared.launches.entry(container.node.read()).or_default().push(container.id.read());
        }
        Ok(())
    }
}
