//! The web port's connections. They outlive a change between being active and standing by.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use niddy_service::Running;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use crate::http::Failure;
use crate::{Advisor, READ_TIMEOUT, Web, history};

const MOST_CONNECTIONS: usize = 1000;
/// After this a connection takes no new request, and after as long again it is closed.
const LONGEST_CONNECTION: Duration = Duration::from_secs(300);

struct Port {
    running: Box<dyn Fn() -> Arc<dyn Running> + Send + Sync>,
    /// That of the last request.
    web: Mutex<Arc<Web>>,
}

/// Serves connections for as long as it is polled. `running` gives the server as it is now, and
/// `https` its certificate, if it has one.
pub async fn serve(
    listener: TcpListener,
    running: impl Fn() -> Arc<dyn Running> + Send + Sync + 'static,
    https: impl Fn() -> Option<Arc<ServerConfig>>,
    advisor: Advisor,
) -> Infallible {
    let number = listener.local_addr().map_or(0, |address| address.port());
    let web = Mutex::new(Web::new(running(), Arc::new(advisor), number));
    let port = Arc::new(Port { running: Box::new(running), web });
    let mut connections = VecDeque::<JoinHandle<()>>::new();
    let mut samples = tokio::time::interval(history::STEP);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = samples.tick() => {
                port.web().take_sample();
                continue;
            }
        };
        match accepted {
            Ok((socket, peer)) => {
                connections.retain(|task| !task.is_finished());
                // The oldest gives way, so that a health check is always answered.
                let excess = (connections.len() + 1).saturating_sub(MOST_CONNECTIONS);
                connections.drain(..excess).for_each(|task| task.abort());
                let connection =
                    Arc::clone(&port).accept(socket, peer.ip().to_canonical(), https());
                connections.push_back(tokio::spawn(connection));
            }
            Err(error) => {
                tracing::warn!(%error, "Cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

impl Port {
    /// One request sees one server, so it never takes a standby's empty lists for the cluster's.
    fn web(&self) -> Arc<Web> {
        let (running, mut web) = ((self.running)(), self.web.lock());
        if !Arc::ptr_eq(&web.running, &running) {
            *web = Web::new(running, Arc::clone(&web.advisor), web.port);
        }
        Arc::clone(&web)
    }

    async fn accept(
        self: Arc<Self>,
        socket: TcpStream,
        peer: IpAddr,
        https: Option<Arc<ServerConfig>>,
    ) {
        let Some(config) = https else { return self.serve_connection(socket, peer).await };
        match timeout(READ_TIMEOUT, TlsAcceptor::from(config).accept(socket)).await {
            Ok(Ok(stream)) => self.serve_connection(stream, peer).await,
            Ok(Err(error)) => tracing::debug!(%peer, %error, "A TLS handshake failed"),
            Err(_) => {}
        }
    }

    async fn serve_connection(&self, stream: impl AsyncRead + AsyncWrite + Unpin, peer: IpAddr) {
        let respond = hyper::service::service_fn(|request| async {
            Ok::<_, Infallible>(
                self.web().respond(request, peer).await.unwrap_or_else(Failure::into_json),
            )
        });
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(64 << 10);
        let mut connection = pin!(server.serve_connection(TokioIo::new(stream), respond));
        // A peer that closes the connection early is not worth a line in the log.
        if timeout(LONGEST_CONNECTION, &mut connection).await.is_err() {
            connection.as_mut().graceful_shutdown();
            let _ = timeout(LONGEST_CONNECTION, connection).await;
        }
    }
}
