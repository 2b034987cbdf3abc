//! When one server of a pair becomes active, and when it steps down: Hadoop's
//! `ActiveStandbyElectorBasedElectorService` and the transitions of its `ResourceManager`.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::ha::Candidate;
use niddy_zookeeper::Session;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use crate::active::Active;
use crate::context::Context;
use crate::site::Options;
use crate::state::{self, OpenStore};

/// After it has stepped down, a server leaves the election to the others for so long.
const PAUSE: Duration = Duration::from_secs(1);
/// And for so long if it could not take over, or was told to step down.
const LONG_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Active,
    Standby,
}

/// What an administrator asks for, and the way to answer.
pub(crate) type Request = (Role, oneshot::Sender<Result<(), String>>);

enum Event {
    Won,
    Lost(String),
    Asked(Request),
}

/// One session serves the election and the store, so a server that has lost the one cannot write the other.
pub(crate) struct Failover {
    context: Arc<Context>,
    /// As they were at the start.
    options: Arc<Options>,
    active: Option<Active>,
    has_lock: bool,
    not_before: Instant,
}

impl Failover {
    /// `active` is for a server that is not one of a pair.
    pub(crate) fn new(context: Arc<Context>, active: Option<Active>) -> Self {
        let options = context.common.site.options();
        Self { context, options, active, has_lock: false, not_before: Instant::now() }
    }

    /// Goes on until `stop`, or until a server that has no other has failed.
    pub(crate) async fn run(
        mut self,
        mut requests: mpsc::UnboundedReceiver<Request>,
        stop: impl Future<Output = ()>,
    ) {
        let mut stop = std::pin::pin!(stop);
        loop {
            let event = tokio::select! {
                biased;
                () = &mut stop => break,
                () = self.active_ended() => Event::Lost("its store was fenced, or a thread has failed".to_owned()),
                Some(request) = requests.recv() => Event::Asked(request),
                event = self.election() => event,
            };
            match event {
                Event::Lost(_) if self.options.pair.is_none() => break,
                Event::Lost(why) => {
                    tracing::warn!(why, was_active = self.active.is_some(), "Standing by");
                    self.context.common.zookeeper.lock().iter().for_each(Session::abandon);
                    self.step_down(PAUSE).await;
                }
                Event::Won => {
                    tracing::info!("Won the election");
                    self.has_lock = true;
                    let _ = self.take_over().await;
                }
                Event::Asked((Role::Active, answer)) => drop(answer.send(self.take_over().await)),
                Event::Asked((Role::Standby, answer)) => {
                    tracing::info!(why = "an administrator asked", "Standing by");
                    self.step_down(LONG_PAUSE).await;
                    let _ = answer.send(Ok(()));
                }
            }
        }
        self.step_down(PAUSE).await;
    }

    async fn active_ended(&self) {
        let Some(active) = &self.active else { return pending().await };
        let _ = active.ending.subscribe().wait_for(|ending| *ending).await;
    }

    async fn session(&self) -> Result<Session, String> {
        let kept = &self.context.common.zookeeper;
        if let Some(session) = kept.lock().clone() {
            return Ok(session);
        }
        let session = state::connect(&self.options).await?;
        Ok(kept.lock().insert(session).clone())
    }

    /// The next change in this server's standing. To drop the future changes nothing.
    async fn election(&self) -> Event {
        let lost = || Event::Lost("it has lost ZooKeeper".to_owned());
        let Some(pair) = &self.options.pair else { return pending().await };
        let Some(folder) = &pair.election else {
            let Some(session) = self.context.common.zookeeper.lock().clone() else {
                return pending().await;
            };
            session.lost().await;
            return lost();
        };
        sleep_until(self.not_before).await;
        let session = match self.session().await {
            Ok(session) => session,
            Err(why) => return Event::Lost(why),
        };
        if self.has_lock {
            session.deposed(folder).await;
            return Event::Lost("it has lost ZooKeeper, or the lock there".to_owned());
        }
        let candidate =
            Candidate { cluster: pair.cluster.clone(), id: pair.id.clone() }.encode_to_vec();
        tokio::select! {
            result = session.campaign(folder, &candidate) => result.map_or_else(Event::Lost, |()| Event::Won),
            () = session.lost() => lost(),
        }
    }

    async fn take_over(&mut self) -> Result<(), String> {
        if self.active.is_some() {
            return Ok(());
        }
        let (context, options, began) =
            (Arc::clone(&self.context), Arc::clone(&self.options), Instant::now());
        let activate = async {
            let session = self.session().await?;
            let work = move || {
                context.read_files_again();
                context.activate(OpenStore::in_zookeeper(&session, &options)?)
            };
            spawn_blocking(work)
                .await
                .map_err(|why| why.to_string())?
                .map_err(|why| why.to_string())
        };
        match activate.await {
            Ok(active) => self.active = Some(active),
            Err(why) => {
                tracing::error!(why, "Cannot become active");
                self.step_down(LONG_PAUSE).await;
                return Err(why);
            }
        }
        tracing::info!(took_ms = began.elapsed().as_millis(), "Active");
        Ok(())
    }

    /// Closes the ports and saves what it still can. Only then does it give up the lock.
    async fn step_down(&mut self, pause: Duration) {
        if self.options.pair.is_some() {
            self.context.stand_by();
        }
        let active = self.active.take();
        let _ = spawn_blocking(|| drop(active)).await;
        let session = self.context.common.zookeeper.lock().take();
        if let Some(session) = session {
            session.close().await;
        }
        (self.has_lock, self.not_before) = (false, Instant::now() + pause);
    }
}
