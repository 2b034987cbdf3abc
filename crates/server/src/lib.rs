//! The ResourceManager that stock nodes, masters and clients call.
//!
//! This crate is internal to niddy, and may change in any release. Its entry points are [`Server`]
//! and [`check`]. It holds no rule of scheduling.
//!
//! Every answer comes from [`niddy_service::Service`], which one thread has at a time. The *network*
//! thread reads calls, passes them and the ticks to the service, and launches masters. The *store*
//! thread makes changes durable, as many at a time as have gathered. DNS, group lookups and long
//! lists go to a pool, so that none of them delays a heartbeat. The *admin* thread, which a standby has
//! too, serves the administrators' port and keeps the session with ZooKeeper.

mod active;
mod changes;
mod clock;
mod context;
mod delegation;
mod demo;
mod failover;
mod label_files;
mod launcher;
mod link;
mod logs;
mod peers;
mod ports;
mod refresh;
mod renewer;
mod running;
mod sign_in;
mod site;
mod state;
mod take_over;
mod writer;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use niddy_config::{Diagnostic, Loaded, Sources};
use niddy_rm_core::Rules;
use niddy_security::ServerConfig;
use niddy_service::{Running, Timings};
use niddy_store::MemoryDisk;
use niddy_yarn_protocol::admin::{RefreshNodes, manner};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{mpsc, oneshot, watch};

use crate::active::other;
use crate::context::Context;
use crate::failover::Failover;
use crate::link::Common;
use crate::logs::Logs;
use crate::ports::Admin;
use crate::refresh::Refresh;
use crate::site::{Options, Site};
use crate::state::OpenStore;
pub use crate::take_over::{Job, TakeOver, try_take_over};

/// All that would keep `loaded` from being served, as errors, or would be lost by a switch from
/// Hadoop's ResourceManager, as warnings. It adds to the configuration's own diagnostics.
pub fn check(loaded: &Loaded) -> Vec<Diagnostic> {
    loaded.read(|keys| site::check(keys, loaded)).1
}

/// What a server is started with.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The configuration, which is read again for each refresh.
    pub sources: Sources,
    /// Where the state is kept.
    pub state: State,
    /// Whether to start without the stored records that are damaged, rather than refuse to.
    pub skip_damaged: bool,
    /// Whether to simulate nodes and jobs, and take no real nodes.
    pub demo: bool,
}

/// Where a server keeps its state.
#[derive(Clone, Debug)]
pub enum State {
    /// In this folder.
    Folder(PathBuf),
    /// On a disk that goes with the process.
    Memory(MemoryDisk),
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The configuration is invalid, or cannot be served. This has its warnings too.
    #[error("the configuration cannot be served")]
    Config(Vec<Diagnostic>),
    /// Stored records are damaged. Each is named, with what is wrong.
    #[error("the state is damaged: {}", .0.join("; "))]
    Damaged(Vec<String>),
    /// The state or a port cannot be had.
    #[error("{0}")]
    Other(String),
}

/// Where the four RPC services listen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// For clients.
    pub client: SocketAddr,
    /// For applications' masters.
    pub master: SocketAddr,
    /// For nodes.
    pub tracker: SocketAddr,
    /// For `yarn rmadmin`.
    pub admin: SocketAddr,
}

/// A server that is running. Dropping it closes its ports and saves what is not yet saved.
/// Containers run on, and the next server on the same state takes them over.
pub struct Server {
    context: Arc<Context>,
    warnings: Vec<Diagnostic>,
    admin: AdminThread,
    logs: Option<JoinHandle<()>>,
}

type Work = std::pin::Pin<Box<dyn Future<Output = ()> + Send>>;

/// Its runtime runs from its start, so that a store can be opened before it has its work.
struct AdminThread {
    runtime: Handle,
    work: Option<oneshot::Sender<Work>>,
    /// Its receiver is dropped when the thread ends.
    stop: watch::Sender<bool>,
    thread: Option<JoinHandle<()>>,
}

impl AdminThread {
    fn start() -> Result<Self, StartError> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(other)?;
        let (handle, (work, given)) = (runtime.handle().clone(), oneshot::channel::<Work>());
        let thread = thread::Builder::new().name("admin".to_owned()).spawn(move || {
            runtime.block_on(async {
                if let Ok(work) = given.await {
                    work.await;
                }
            });
            runtime.shutdown_background();
        });
        let (stop, thread) = (watch::Sender::new(false), Some(thread.map_err(other)?));
        Ok(Self { runtime: handle, work: Some(work), stop, thread })
    }
}

fn as_served(sources: Sources) -> Sources {
    sources.with_paths_as_configured().with_default_rules(Rules::Mended)
}

fn open_logs(
    options: &Options,
    setup: &Setup,
) -> Result<(Logs, impl FnOnce() + use<>), StartError> {
    let folder = match (&options.log_folder, &setup.state) {
        (Some(folder), _) | (None, State::Folder(folder)) => Some(&**folder),
        (None, State::Memory(_)) => None,
    };
    Logs::open(folder).map_err(|why| {
        let folder = folder.unwrap_or("".as_ref()).display();
        StartError::Other(format!("cannot keep logs in {folder} (niddy.server.log-dir): {why}"))
    })
}

impl Drop for Server {
    fn drop(&mut self) {
        self.admin.stop.send_replace(true);
        // A thread that panicked has said why.
        let _ = self.admin.thread.take().map(JoinHandle::join);
        self.context.common.logs.close();
        let _ = self.logs.take().map(JoinHandle::join);
    }
}

impl Server {
    /// Reads the configuration and the state, and listens. One of a pair starts as a standby.
    pub fn start(setup: &Setup) -> Result<Self, StartError> {
        let (site, warnings) = Site::load(as_served(setup.sources.clone()));
        let Some((site, hosts)) = site else { return Err(StartError::Config(warnings)) };
        let (options, mut admin) = (site.options(), AdminThread::start()?);
        // Each node holds a connection, and the usual soft limit is 1,024.
        if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
            tracing::warn!(%error, "Cannot raise the limit on open files");
        }
        let store = match &options.pair {
            None => Some(OpenStore::alone(&options, setup, &admin.runtime)?),
            Some(_) if setup.demo => return Err(other("a demo cannot be one of a pair")),
            Some(_) => None,
        };
        if store.is_none() && state::folder_has_state(setup) {
            tracing::warn!(
                "A pair's state is in ZooKeeper, so the one in the folder is left as it is"
            );
        }
        let (logs, write_logs) = open_logs(&options, setup)?;
        let logs_thread =
            thread::Builder::new().name("logs".to_owned()).spawn(write_logs).map_err(other)?;
        let (address, listener) = active::listen(&admin.runtime, &options.listen.rpc[3])?;
        let common =
            Common { site, logs, timings: Timings::new().map_err(other)?, zookeeper: None.into() };
        let (asks, requests) = mpsc::unbounded_channel();
        let context = Arc::new(Context::new(
            (Arc::new(common), hosts),
            setup,
            (address, admin.runtime.clone()),
            asks,
        )?);
        let failover =
            Failover::new(Arc::clone(&context), store.map(|it| context.activate(it)).transpose()?);
        let (port, mut stop) = (Admin(Arc::clone(&context)), admin.stop.subscribe());
        let work = Box::pin(async move {
            tokio::select! {
                () = niddy_hadoop_rpc::serve(listener, options.limits, port) => {}
                () = failover.run(requests, async move { drop(stop.wait_for(|stop| *stop).await) }) => {}
            }
        });
        let _ = admin.work.take().map(|sender| sender.send(work));
        Ok(Self { context, warnings, admin, logs: Some(logs_thread) })
    }

    /// Where it listens, or would if it were active.
    pub fn addresses(&self) -> Addresses {
        self.context.current().addresses
    }

    /// The host and port on which its pages should listen. It is loopback unless
    /// `niddy.allowed-addresses` is set.
    pub fn web_address(&self) -> (String, u16) {
        self.context.common.site.options().listen.web.clone()
    }

    /// Says which port the pages got, for the tracking URLs, where the configuration has port 0.
    pub fn set_web_port(&self, port: u16) {
        self.context.set_web_port(port);
    }

    /// What its configuration was warned of.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// A way to get what it shows, and lets one do. That is another each time that it becomes active.
    pub fn running(&self) -> impl Fn() -> Arc<dyn Running> + Send + Sync + use<> {
        let context = Arc::clone(&self.context);
        move || context.current()
    }

    /// A way to get the certificate of its pages as it was last read, if they are served over HTTPS.
    pub fn https(&self) -> impl Fn() -> Option<Arc<ServerConfig>> + Send + Sync + use<> {
        let common = Arc::clone(&self.context.common);
        move || common.site.options().security.https.clone()
    }

    /// A way to get the configuration files as they were last read, for each key's file and line.
    pub fn loaded(&self) -> impl Fn() -> Arc<Loaded> + Send + Sync + use<> {
        let common = Arc::clone(&self.context.common);
        move || common.site.loaded()
    }

    /// The level that the configuration asks of the main log.
    pub fn log_level(&self) -> Option<tracing::Level> {
        self.context.common.site.options().log_level
    }

    /// Opens the audit and summary logs again, and reads every file again. A node that is now excluded
    /// drains. What is refused is logged, and stays as it was.
    pub async fn reload(&self) {
        let link = self.context.link();
        link.logs().reopen();
        let policy = link
            .site()
            .reading()
            .service_acls
            .is_on()
            .then_some(("service ACLs", Refresh::ServiceAcls));
        let nodes = RefreshNodes { manner: manner::GRACEFUL, timeout_seconds: None };
        for (what, refresh) in [
            ("queues", Refresh::Queues),
            ("nodes", Refresh::Nodes(nodes)),
            ("sizes", Refresh::NodeSizes),
        ]
        .into_iter()
        .chain(policy)
        {
            match link.refresh(refresh).await {
                Ok(()) => tracing::info!(what, "Read again"),
                Err(why) => tracing::error!(what, why = why.to_string(), "Cannot be read again"),
            }
        }
    }

    /// Ends if it has failed, by a bug or because another has taken its store, and has no pair to go back
    /// to. The process should then exit.
    pub async fn failed(&self) {
        self.admin.stop.closed().await;
    }
}
