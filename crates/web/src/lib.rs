//! YARN's REST API, the pages, the tracking proxy and the metrics of a running server.
//!
//! This crate is internal to niddy, and may change in any release. Its entry point is [`serve`].
//! Lists come from the service's view, so they are up to a second old and delay no heartbeat.

#![recursion_limit = "256"]

mod advisor;
mod caller;
mod conf;
mod document;
mod history;
mod http;
mod jmx;
mod metrics;
mod moment;
mod pages;
mod partitions;
mod proxy;
mod rest;
mod stream;
mod tokens;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use niddy_service::Running;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

pub use crate::advisor::{Advisor, Proposal, Question, Rehearsals};
use crate::advisor::{Explain, Remedies};
use crate::caller::SignIn;
use crate::history::History;
use crate::http::{Failure, Reply, Request};
use crate::moment::Moment;
use crate::pages::Confirmation;
use crate::partitions::Partitions;
use crate::stream::Answer;
use crate::tokens::Tokens;

const MOST_CONNECTIONS: usize = 1000;
/// So that pages never take every core from the scheduler.
const MOST_REPLIES: usize = 2;
/// How many lists may be on their way. Each holds a thread and a view.
const MOST_LONG_REPLIES: usize = 32;
/// After this a connection takes no new request, and after as long again it is closed.
const LONGEST_CONNECTION: Duration = Duration::from_secs(300);
/// The time for a request's head, which is also how long an idle connection is kept.
const READ_TIMEOUT: Duration = Duration::from_secs(20);

struct Web {
    running: Arc<dyn Running>,
    advisor: Explain,
    rehearsals: Box<dyn Rehearsals>,
    remedies: Remedies,
    history: Mutex<History>,
    /// Those of the latest view that a page was made from.
    partitions: Mutex<Option<Arc<Partitions>>>,
    sign_ins: Tokens<SignIn>,
    confirmations: Tokens<Confirmation>,
    port: u16,
    /// Permits to make a reply, to ask the advisor, and to send a long reply.
    permits: [Arc<Semaphore>; 3],
}

/// Serves connections for as long as it is polled.
pub async fn serve(
    listener: TcpListener,
    running: Arc<dyn Running>,
    advisor: Advisor,
) -> Infallible {
    let port = listener.local_addr().map_or(0, |address| address.port());
    let permits = [MOST_REPLIES, 1, MOST_LONG_REPLIES].map(|count| Arc::new(Semaphore::new(count)));
    let web = Arc::new(Web {
        running,
        advisor: advisor.explain,
        rehearsals: advisor.rehearsals,
        remedies: Remedies::default(),
        history: Mutex::default(),
        partitions: Mutex::default(),
        sign_ins: Tokens::lasting(caller::SIGN_IN_LIFETIME),
        confirmations: Tokens::lasting(Confirmation::LIFETIME),
        port,
        permits,
    });
    let mut connections = VecDeque::<JoinHandle<()>>::new();
    let mut samples = tokio::time::interval(history::STEP);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = samples.tick() => {
                let partitions = web.partitions(&web.running.view());
                web.history.lock().add(&partitions);
                continue;
            }
        };
        match accepted {
            Ok((socket, peer)) => {
                connections.retain(|task| !task.is_finished());
                // The oldest gives way, so that a health check is always answered.
                let excess = (connections.len() + 1).saturating_sub(MOST_CONNECTIONS);
                connections.drain(..excess).for_each(|task| task.abort());
                let peer = peer.ip().to_canonical();
                connections
                    .push_back(tokio::spawn(Arc::clone(&web).serve_connection(socket, peer)));
            }
            Err(error) => {
                tracing::warn!(%error, "Cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

impl Web {
    async fn serve_connection(self: Arc<Self>, socket: TcpStream, peer: IpAddr) {
        let respond = hyper::service::service_fn(|request| async {
            Ok::<_, Infallible>(
                self.respond(request, peer).await.unwrap_or_else(Failure::into_json),
            )
        });
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(64 << 10);
        let mut connection = pin!(server.serve_connection(TokioIo::new(socket), respond));
        // A peer that closes the connection early is not worth a line in the log.
        if timeout(LONGEST_CONNECTION, &mut connection).await.is_err() {
            connection.as_mut().graceful_shutdown();
            let _ = timeout(LONGEST_CONNECTION, connection).await;
        }
    }

    async fn respond(
        self: &Arc<Self>,
        request: hyper::Request<Incoming>,
        peer: IpAddr,
    ) -> Result<Reply, Failure> {
        if !self.running.admits(peer) {
            return Err(Failure::forbidden(format!("{peer} is not in niddy.allowed-addresses")));
        }
        let options = self.running.web_options();
        let request = Arc::new(Request::read(request, peer, &options).await?);
        // A load balancer asks this under a name of its own.
        if request.path() == ["healthz"] {
            return Ok(self.health());
        }
        caller::check_host(&request, &options)?;
        let mut reply = match request.path()[..] {
            // Browsers ask this before a request from another site, and Hadoop's clients before any.
            _ if request.head.method == Method::OPTIONS => {
                http::reply(StatusCode::OK, http::TEXT, "")
            }
            ["proxy", _, ..] => proxy::forward(self, &request).await.unwrap_or_else(pages::failure),
            _ => self.make_reply(Arc::clone(&request)).await?,
        };
        caller::add_headers(&request, &options, &mut reply);
        Ok(reply)
    }

    /// Has the reply made in the pool, and gives it as soon as it has begun.
    async fn make_reply(self: &Arc<Self>, request: Arc<Request>) -> Result<Reply, Failure> {
        let [replies, advice, long_replies] = self.permits.clone();
        let (is_long, permits) = match request.path()[..] {
            ["ws", "v1", "cluster", "apps" | "nodes" | "scheduler"]
            | ["metrics" | "jmx" | "conf"] => (request.is_read(), replies),
            [.., "wait"] | ["cluster", "queue", _, "try"] => (false, advice),
            _ => (false, replies),
        };
        let busy =
            |_| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "too many lists are being read");
        let place = long_replies.acquire_many_owned(is_long.into());
        let place = timeout(READ_TIMEOUT, place).await.map_err(busy)?;
        let permit = permits.acquire_owned().await.map_err(|_| Failure::stopping())?;
        let (web, (sender, reply)) = (Arc::clone(self), oneshot::channel());
        tokio::task::spawn_blocking(move || {
            if let Some(reply) = pages::answer_anyone(&web, &request) {
                return drop(sender.send(reply));
            }
            match Moment::of(&web, &request) {
                Ok(moment) => route(&moment, &request).send(sender, permit),
                Err(failure) => drop(sender.send(failure.into_json())),
            }
            drop(place);
        });
        reply.await.map_err(|_| Failure::stopping())
    }

    fn health(&self) -> Reply {
        match &self.running.view().store_trouble {
            None => http::reply(StatusCode::OK, http::TEXT, "ok\n"),
            Some(why) => {
                http::reply(StatusCode::SERVICE_UNAVAILABLE, http::TEXT, format!("{why}\n"))
            }
        }
    }
}

fn route<'a>(moment: &'a Moment, request: &'a Request) -> Answer<'a> {
    let answer = match &request.path()[..] {
        ["ws", "v1", "cluster", route @ ..] => rest::answer(moment, request, route),
        ["cluster", "app", id, action] if request.head.method == Method::POST => {
            Ok(pages::propose(moment, request, id, action).unwrap_or_else(pages::failure).into())
        }
        _ if !request.is_read() => Err(Failure::only_get()),
        ["metrics"] => metrics::answer(moment),
        ["jmx"] => jmx::answer(moment, request),
        ["conf"] => conf::answer(moment, request),
        route => Ok(pages::answer(moment, request, route).into()),
    };
    answer.unwrap_or_else(|failure| failure.into_reply(request.wants_xml()).into())
}
