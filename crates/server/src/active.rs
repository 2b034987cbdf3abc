//! Being the active ResourceManager: Hadoop's `RMActiveServices`.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use niddy_hadoop_rpc::serve;
use niddy_service::{HostLists, Launch, Service};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{mpsc, watch};

use crate::clock::Clock;
use crate::link::{Common, Link};
use crate::ports::{Clients, Masters, Tracker};
use crate::state::OpenStore;
use crate::{Setup, StartError, demo, launcher, writer};

/// After a restart every node connects within a second.
const LISTEN_BACKLOG: u32 = 4096;

/// The service with its store, ports and threads. Dropping it closes the ports, saves what is not
/// yet saved and lets go of the store.
pub(crate) struct Active {
    pub(crate) link: Link,
    /// For clients, masters and nodes.
    pub(crate) addresses: [SocketAddr; 3],
    /// Becomes true when this is dropped, or when one of its threads has ended.
    pub(crate) ending: watch::Sender<bool>,
    threads: Vec<JoinHandle<()>>,
}

impl Active {
    /// Takes the ports, recovers the state, and starts the threads, in that order.
    pub(crate) fn start(
        common: &Arc<Common>,
        mut state: OpenStore,
        hosts: HostLists,
        setup: &Setup,
    ) -> Result<Self, StartError> {
        let (site, runtime) =
            (&common.site, Builder::new_current_thread().enable_all().build().map_err(other)?);
        let [a, b, c] =
            [0, 1, 2].map(|port| listen(runtime.handle(), &site.options().listen.rpc[port]));
        let (listeners, clock) = ([a?, b?, c?], Clock::start());
        let (addresses, listeners) =
            (listeners.each_ref().map(|it| it.0), listeners.map(|it| it.1));
        let sizes = site.node_sizes().map_err(StartError::Other)?;
        let mut service = state.recover(site, setup, clock.now())?;
        service.start_with_hosts(hosts);
        service.set_node_sizes(&sizes).map_err(other)?;

        let ((writes, unwritten), (launches, unlaunched)) =
            (std::sync::mpsc::channel(), mpsc::unbounded_channel());
        let link = Link::new(
            service,
            (writes, launches),
            clock,
            (Arc::clone(common), runtime.handle().clone()),
        );
        let (ending, mut end) = watch::channel(false);
        let mut active = Self { link: link.clone(), addresses, ending, threads: Vec::new() };
        let (for_store, demo) = (link.clone(), setup.demo);
        active.spawn("store", move || {
            writer::keep_writing(&mut *state.store, &unwritten, &for_store)
        })?;
        active.spawn("network", move || {
            runtime.block_on(async {
                if link.site().options().security.kerberos.is_some() {
                    link.renew_recovered();
                }
                tokio::select! {
                    () = serve_and_launch(&link, listeners, unlaunched, demo) => {}
                    () = link.run_timer() => {}
                    _ = end.wait_for(|ending| *ending) => {}
                }
            });
            runtime.shutdown_background();
        })?;
        Ok(active)
    }

    /// Starts a thread whose end, even by a panic, ends this time of being active.
    fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce() + Send + 'static,
    ) -> Result<(), StartError> {
        struct EndOnDrop(watch::Sender<bool>);
        impl Drop for EndOnDrop {
            fn drop(&mut self) {
                self.0.send_replace(true);
            }
        }
        let guard = EndOnDrop(self.ending.clone());
        let body = move || {
            let _guard = guard;
            work();
        };
        self.threads.push(thread::Builder::new().name(name.to_owned()).spawn(body).map_err(other)?);
        Ok(())
    }
}

impl Drop for Active {
    fn drop(&mut self) {
        self.ending.send_replace(true);
        self.link.close();
        for thread in self.threads.drain(..) {
            // A thread that panicked has said why.
            let _ = thread.join();
        }
    }
}

pub(crate) fn other(error: impl std::fmt::Display) -> StartError {
    StartError::Other(format!("cannot start: {error}"))
}

/// Takes the port that a key names.
pub(crate) fn listen(
    runtime: &Handle,
    (key, (host, port)): &(&str, (String, u16)),
) -> Result<(SocketAddr, TcpListener), StartError> {
    let _context = runtime.enter();
    let bind = || -> io::Result<_> {
        let mut found = Vec::from_iter((&**host, *port).to_socket_addrs()?);
        // Hadoop's scripts have Java prefer IPv4.
        found.sort_by_key(|address| address.is_ipv6());
        let address = *found.first().ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        Ok((socket.local_addr()?, socket.listen(LISTEN_BACKLOG)?))
    };
    bind()
        .map_err(|why| StartError::Other(format!("cannot listen on {host}:{port} ({key}): {why}")))
}

/// All that the network thread does, beside the timer.
async fn serve_and_launch(
    link: &Link,
    [client, master, tracker]: [TcpListener; 3],
    launches: mpsc::UnboundedReceiver<Launch>,
    demo: bool,
) {
    let limits = link.site().options().limits;
    let launch = async {
        match demo {
            true => demo::run(link, launches).await,
            false => launcher::run(link, launches).await,
        }
    };
    tokio::join!(
        serve(client, limits, Clients(link.clone())),
        serve(master, limits, Masters(link.clone())),
        serve(tracker, limits, Tracker { link: link.clone(), demo }),
        link.follow_allocation_file(),
        launch,
        audit(link),
    );
}

/// Reports the first failure of the service's audit. A debug build runs all of it, and stops.
async fn audit(link: &Link) {
    let failure = |service: &mut Service| match cfg!(debug_assertions) {
        true => service.audit().err(),
        false => service.disagreement().map(ToString::to_string),
    };
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if let Some(why) = link.call(failure).flatten() {
            tracing::error!(why, "The audit has failed, which is a bug in niddy");
            return debug_assert!(false, "{why}");
        }
    }
}
