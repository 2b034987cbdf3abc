//! Plays a script to one server, and writes each answer down without its ids, times and wording.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use anyhow::{Context, Result};
use niddy_fakes::{Answer, Node, User};
use niddy_hadoop_rpc::{Client, ClientError, Identity};
use niddy_records::{ApplicationId, ContainerId, NodeId};
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::launch::{Launch, LaunchContext};
use niddy_yarn_protocol::token::ContainerClaim;
use niddy_yarn_protocol::{Credentials, Message, master};
use regex_lite::Regex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

use super::idle::until_idle;
use super::script::{self, AdminStep, NODES, NodeStep, Queues, Step};
use super::servers::Server;

/// How often a call that says "not yet" is repeated.
pub(super) const MOST_REPEATS: usize = 50;
/// Longer than any conversation.
pub(super) const FOR_EVER: Duration = Duration::from_secs(3600);

pub(super) struct Application {
    pub(super) id: ApplicationId,
    pub(super) owner: &'static str,
    pub(super) keeps_containers: bool,
    /// Whether it is unmanaged, and its token has yet to be fetched.
    pub(super) awaits_token: bool,
    /// Its latest master's connection, and the number of its next heartbeat.
    pub(super) master: Option<(Client, i32)>,
    pub(super) container: Option<(NodeId, ContainerId)>,
    pub(super) tasks: Vec<(NodeId, ContainerId)>,
}

pub(super) struct Player<'a> {
    pub(super) server: &'a Server,
    pub(super) seed: u64,
    pub(super) nodes: [Option<Node>; NODES],
    pub(super) applications: Vec<Application>,
    /// The orders to nodes that would be no news.
    pub(super) told: BTreeSet<String>,
    pub(super) listening: BTreeSet<usize>,
    pub(super) tasks: JoinSet<()>,
    pub(super) launcher: UnboundedSender<Launch>,
    launches: UnboundedReceiver<Launch>,
    /// What has happened beside the answer.
    events: BTreeSet<String>,
    ids: Regex,
}

/// An answer as `describe` puts it, or the class of its exception.
pub(super) fn outcome<T>(answer: Answer<T>, describe: impl FnOnce(T) -> String) -> Result<String> {
    match answer {
        Ok(response) => Ok(describe(response)),
        Err(ClientError::Fault(fault)) => {
            Ok(fault.class().rsplit('.').next().unwrap_or_default().to_owned())
        }
        Err(ClientError::Io(error)) => Err(error.into()),
    }
}

/// One line for each step, and several for the survey. It leaves the server as it found it.
pub(super) fn play(server: &Server, seed: u64) -> Result<Vec<String>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(converse(server, seed))
}

async fn converse(server: &Server, seed: u64) -> Result<Vec<String>> {
    let ((launcher, launches), ids) =
        (unbounded_channel(), Regex::new(r"[a-z]+_(?:e\d+_)?(\d{13}_\d+)")?);
    let (nodes, applications, told, listening, tasks, events) = Default::default();
    let mut player = Player {
        server,
        seed,
        nodes,
        applications,
        told,
        listening,
        tasks,
        launcher,
        launches,
        events,
        ids,
    };
    let (baseline, mut lines) = (player.counters().await?, Vec::new());
    for step in script::generate(seed) {
        let answer = match step {
            Step::Node(node, step) => player.node(node, step).await,
            Step::Submit(job) => player.submit(job).await,
            Step::Master(job, step) => player.master(job, step).await,
            Step::Client(user, job, step) => player.client(user, job, step).await,
            Step::Rest(user, job, step) => player.client_over_rest(user, job, step).await,
            Step::Admin(user, step) => player.administer(user, step).await,
            Step::RestAdmin(user, step) => player.administer_over_rest(user, step),
            Step::Survey(user) => {
                lines.extend(player.survey(user, &baseline).await?);
                continue;
            }
        };
        let answer = answer.with_context(|| format!("seed {seed}, {step:?}"))?;
        player.settle().await?;
        player.await_update().await?;
        lines.push(format!(
            "{step:?}: {answer}{}",
            String::from_iter(std::mem::take(&mut player.events))
        ));
    }
    player.clean_up().await?;
    Ok(lines)
}

impl Player<'_> {
    /// `job2` for the third application, `job2_01_000003` for one of its containers, `n1` for a node.
    pub(super) fn name(&self, text: impl Display) -> String {
        let job = |found: &regex_lite::Captures| {
            let is_it = |it: &Application| it.id.to_string().ends_with(&found[1]);
            self.applications
                .iter()
                .position(is_it)
                .map_or("another".into(), |it| format!("job{it}"))
        };
        let text = self.ids.replace_all(&text.to_string(), job).into_owned();
        (0..NODES)
            .fold(text, |text, it| text.replace(&self.node_id(it).to_string(), &format!("n{it}")))
    }

    pub(super) fn sorted(&self, items: impl Iterator<Item = String>) -> String {
        let mut items = Vec::from_iter(items.map(|it| self.name(it)));
        items.sort();
        format!("[{}]", items.join(", "))
    }

    pub(super) async fn user(&self, name: &str) -> Result<User> {
        Ok(User::connect(self.server.client, name).await?)
    }

    /// Lets Fair work out its demands and shares.
    pub(super) async fn await_update(&self) -> Result<()> {
        let Some(interval) = self.server.files.update_interval() else { return Ok(()) };
        tokio::time::sleep(interval).await;
        until_idle(self.server.process).await
    }

    /// Waits for the server, and starts the masters that it has launched or made tokens for.
    pub(super) async fn settle(&mut self) -> Result<()> {
        until_idle(self.server.process).await?;
        while let Ok(Launch { context, token }) = self.launches.try_recv() {
            let claim = ContainerClaim::decode(&*token.identifier)?;
            let id = claim.container.read();
            let tokens = Credentials::read(LaunchContext::decode(&*context)?.credentials())?.tokens;
            let token = tokens.into_iter().find(|it| it.token.kind == "YARN_AM_RM_TOKEN");
            let job = self.applications.iter().position(|it| it.id == id.application());
            let node =
                (0..NODES).map(|it| self.node_id(it)).find(|it| it.to_string() == claim.node);
            let Some((job, node)) = job.zip(node) else { continue };
            self.events.insert(
                self.name(format!("; {id} is launched on {node} with {} MB", claim.size.memory_mb)),
            );
            self.run(&node, id, FOR_EVER, 0);
            self.applications[job].container = Some((node, id));
            self.connect(job, &token.context("a launch has no token")?.token).await?;
        }
        for job in 0..self.applications.len() {
            let Application { id, owner, awaits_token: true, .. } = self.applications[job] else {
                continue;
            };
            if let Some(token) =
                self.user(owner).await?.report(id).await.ok().and_then(|it| it.master_token)
            {
                self.applications[job].awaits_token = false;
                self.connect(job, &token).await?;
            }
        }
        Ok(())
    }

    async fn connect(
        &mut self,
        job: usize,
        Token { identifier, password, .. }: &Token,
    ) -> Result<()> {
        let identity = Identity::Token { identifier, password };
        let client = Client::connect(self.server.master, master::PROTOCOL, identity).await;
        self.applications[job].master = client.ok().map(|client| (client, 0));
        Ok(())
    }

    /// Has a container run on its node for so long, and then exit with `status`.
    pub(super) fn run(&mut self, node: &NodeId, id: ContainerId, time: Duration, status: i32) {
        let number = (0..NODES).find(|&it| self.node_id(it) == *node);
        if let Some(node) = number.and_then(|it| self.nodes[it].as_mut()) {
            node.run_to(id, time, status);
        }
    }

    async fn clean_up(&mut self) -> Result<()> {
        let mut boss = self.user("boss").await?;
        for application in &self.applications {
            while boss.kill(application.id).await.is_ok_and(|is_done| !is_done) {
                until_idle(self.server.process).await?;
            }
        }
        for node in 0..NODES {
            self.node(node, NodeStep::Unregister).await?;
        }
        self.settle().await?;
        self.administer("boss", AdminStep::Exclude(None, 1)).await?;
        self.administer("boss", AdminStep::RemoveLabel("ssd")).await?;
        self.administer("boss", AdminStep::Edit(Queues::Usual)).await?;
        self.settle().await
    }
}
