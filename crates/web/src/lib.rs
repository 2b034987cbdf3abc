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
mod port;
mod proxy;
mod rest;
mod spnego;
mod standby;
mod stream;
mod tokens;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::{Method, StatusCode};
use niddy_service::Running;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use crate::advisor::Remedies;
pub use crate::advisor::{Advisor, Proposal, Question, Rehearsals};
use crate::caller::SignIn;
use crate::history::History;
use crate::http::{Failure, Reply, Request};
use crate::moment::Moment;
use crate::pages::Confirmation;
use crate::partitions::Partitions;
pub use crate::port::serve;
use crate::stream::Answer;
use crate::tokens::Tokens;

/// So that pages never take every core from the scheduler.
const MOST_REPLIES: usize = 2;
/// How many lists may be on their way. Each holds a thread and a view.
const MOST_LONG_REPLIES: usize = 32;
/// The time for a request's head, which is also how long an idle connection is kept.
const READ_TIMEOUT: Duration = Duration::from_secs(20);

struct Web {
    running: Arc<dyn Running>,
    advisor: Arc<Advisor>,
    remedies: Remedies,
    history: Mutex<History>,
    /// Those of the latest view that a page was made from.
    partitions: Mutex<Option<Arc<Partitions>>>,
    sign_ins: Tokens<SignIn>,
    confirmations: Tokens<Confirmation>,
    port: u16,
    reply_permits: Arc<Semaphore>,
    long_reply_permits: Arc<Semaphore>,
    advisor_permit: Arc<Semaphore>,
}

impl Web {
    fn new(running: Arc<dyn Running>, advisor: Arc<Advisor>, port: u16) -> Arc<Self> {
        Arc::new(Self {
            running,
            advisor,
            remedies: Remedies::default(),
            history: Mutex::default(),
            partitions: Mutex::default(),
            sign_ins: Tokens::lasting(caller::SIGN_IN_LIFETIME),
            confirmations: Tokens::lasting(Confirmation::LIFETIME),
            port,
            reply_permits: Arc::new(Semaphore::new(MOST_REPLIES)),
            long_reply_permits: Arc::new(Semaphore::new(MOST_LONG_REPLIES)),
            advisor_permit: Arc::new(Semaphore::new(1)),
        })
    }

    fn take_sample(&self) {
        let partitions = self.partitions(&self.running.view());
        self.history.lock().add(&partitions);
    }

    async fn respond(
        self: &Arc<Self>,
        request: hyper::Request<Incoming>,
        peer: IpAddr,
    ) -> Result<Reply, Failure> {
        let is_confirmation = request.uri().path().starts_with(Confirmation::PATH);
        match self.admit_and_answer(request, peer).await {
            reply if is_confirmation => {
                Ok(pages::sandboxed(reply.unwrap_or_else(Failure::into_json)))
            }
            reply => reply,
        }
    }

    async fn admit_and_answer(
        self: &Arc<Self>,
        request: hyper::Request<Incoming>,
        peer: IpAddr,
    ) -> Result<Reply, Failure> {
        if !self.running.admits(peer) {
            return Err(Failure::forbidden(format!("{peer} is not in niddy.allowed-addresses")));
        }
        let options = self.running.web_options();
        let (head, body) = request.into_parts();
        let mut request = Request::new(head, peer);
        // A load balancer asks this under a name of its own.
        if request.path() == ["healthz"] {
            return Ok(self.health());
        }
        caller::check_host(&request, &options)?;
        if options.needs_sign_in && !spnego::is_open(&request) {
            request = match spnego::sign_in(self, request).await {
                Ok(request) => request,
                Err(reply) => return Ok(*reply),
            };
        }
        request.read_body(body, &options).await?;
        let request = Arc::new(request);
        let mut reply = match (standby::answer(self, &request).await?, &request.path()[..]) {
            (Some(reply), _) => reply,
            // Browsers ask this before a request from another site, and Hadoop's clients before any.
            _ if request.head.method == Method::OPTIONS => {
                http::reply(StatusCode::OK, http::TEXT, "")
            }
            (_, ["proxy", _, ..]) => {
                proxy::forward(self, &request).await.unwrap_or_else(pages::failure)
            }
            _ => self.make_reply(Arc::clone(&request)).await?,
        };
        caller::add_headers(&request, &options, &mut reply);
        spnego::add_headers(&request, &mut reply);
        Ok(reply)
    }

    /// Has the reply made in the pool, and gives it as soon as it has begun.
    async fn make_reply(self: &Arc<Self>, request: Arc<Request>) -> Result<Reply, Failure> {
        let (is_long, permits) = match request.path()[..] {
            ["ws", "v1", "cluster", "apps" | "nodes" | "scheduler"]
            | ["metrics" | "jmx" | "conf"] => (request.is_read(), &self.reply_permits),
            [.., "wait"] | ["cluster", "queue", _, "try"] => (false, &self.advisor_permit),
            _ => (false, &self.reply_permits),
        };
        let busy =
            |_| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "too many lists are being read");
        let place = Arc::clone(&self.long_reply_permits).acquire_many_owned(is_long.into());
        let place = timeout(READ_TIMEOUT, place).await.map_err(busy)?;
        let permit = Arc::clone(permits).acquire_owned().await.map_err(|_| Failure::stopping())?;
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
