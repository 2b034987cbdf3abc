//! One thread owns the core, and any number of others use it through a [`Handle`].

use std::sync::Arc;
use std::time::Duration;

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};
use niddy_cluster::Wait;
use niddy_records::{ApplicationId, ApplicationReport, Millis, NodeReport, QueueReport};
use parking_lot::RwLock;

use crate::{Effect, Event, ResourceManager};

/// The least time between two views, since each costs a walk over the whole cluster.
const VIEW_INTERVAL: Millis = 1000;

enum Message {
    Request(u64, Event),
    Question(Box<dyn FnOnce(&ResourceManager) + Send>),
    Work(Box<dyn FnOnce(&mut ResourceManager) + Send>),
}

/// The lists of a cluster at one moment, which is at most about a second ago.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// The moment.
    pub at: Millis,
    /// See [`ResourceManager::applications`].
    pub applications: Vec<ApplicationReport>,
    /// See [`ResourceManager::nodes`].
    pub nodes: Vec<NodeReport>,
    /// See [`ResourceManager::queues`].
    pub queues: Vec<QueueReport>,
}

impl View {
    fn of(core: &ResourceManager) -> Arc<Self> {
        let (applications, nodes, queues) = (core.applications(), core.nodes(), core.queues());
        Arc::new(Self { at: core.now(), applications, nodes, queues })
    }
}

/// The [`Driver`] is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the ResourceManager has stopped")]
#[non_exhaustive]
pub struct Stopped;

/// A way to reach a core on another thread. Clone it freely. It needs the feature `handle`.
#[derive(Clone, Debug)]
pub struct Handle {
    messages: Sender<Message>,
    view: Arc<RwLock<Arc<View>>>,
}

/// The owner of the core behind some [`Handle`]s. It needs the feature `handle`.
#[derive(Debug)]
pub struct Driver {
    core: ResourceManager,
    messages: Receiver<Message>,
    view: Arc<RwLock<Arc<View>>>,
}

impl Handle {
    /// Puts `core` behind a channel that holds `backlog` messages, beyond which senders block.
    /// Nothing happens until some thread calls [`Driver::run`].
    pub fn new(core: ResourceManager, backlog: usize) -> (Self, Driver) {
        let (sender, messages) = channel::bounded(backlog);
        let view = Arc::new(RwLock::new(View::of(&core)));
        (Self { messages: sender, view: Arc::clone(&view) }, Driver { core, messages, view })
    }

    /// Sends an event. The sink gets its effects, and then an [`Effect::Reply`] with `token`.
    pub fn send(&self, token: u64, event: impl Into<Event>) -> Result<(), Stopped> {
        self.post(Message::Request(token, event.into()))
    }

    /// Has `work` done on the core's thread, with nothing in between its steps. The sink gets the
    /// effects that it does not take. Like the sink, it must not block or call a handle.
    pub fn run(
        &self,
        work: impl FnOnce(&mut ResourceManager) + Send + 'static,
    ) -> Result<(), Stopped> {
        self.post(Message::Work(Box::new(work)))
    }

    /// [`ResourceManager::application`], after all that this thread has sent.
    pub fn application(&self, id: ApplicationId) -> Result<Option<ApplicationReport>, Stopped> {
        self.ask(move |core| core.application(id))
    }

    /// [`ResourceManager::wait`], after all that this thread has sent.
    pub fn wait(&self, id: ApplicationId) -> Result<Option<Wait>, Stopped> {
        self.ask(move |core| core.wait(id))
    }

    /// The latest view. Holding on to it delays nobody.
    pub fn view(&self) -> Arc<View> {
        Arc::clone(&self.view.read())
    }

    fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&ResourceManager) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (sender, answer) = channel::bounded(1);
        let question = Box::new(move |core: &_| drop(sender.send(question(core))));
        self.post(Message::Question(question))?;
        answer.recv().map_err(|_| Stopped)
    }

    fn post(&self, message: Message) -> Result<(), Stopped> {
        self.messages.send(message).map_err(|_| Stopped)
    }
}

impl Driver {
    /// Serves the handles on this thread until the last is dropped, then gives the core back.
    ///
    /// It sends the core its ticks. `clock` gives the time in milliseconds. `sink` gets every
    /// effect and must never block, so it must not call a [`Handle`] either.
    pub fn run(
        mut self,
        mut clock: impl FnMut() -> Millis,
        mut sink: impl FnMut(Effect),
    ) -> ResourceManager {
        // `is_stale` is whether the core has changed since the view was made.
        let (mut message, mut is_stale, mut next_view) = (None, false, 0);
        loop {
            let now = clock();
            is_stale |= matches!(message, Some(Message::Request(..) | Message::Work(_)));
            match message {
                Some(Message::Request(token, event)) => self.core.request(now, token, &event),
                Some(Message::Work(work)) => work(&mut self.core),
                Some(Message::Question(question)) => question(&self.core),
                None => {}
            }
            if self.core.next_deadline().is_some_and(|due| due <= now) {
                // A tick is never refused.
                let _ = self.core.apply(now, &Event::Tick);
                is_stale = true;
            }
            self.core.effects().for_each(&mut sink);
            if is_stale && next_view <= now {
                self.publish();
                (is_stale, next_view) = (false, now.saturating_add(VIEW_INTERVAL));
            }
            let due = self.core.next_deadline().into_iter().chain(is_stale.then_some(next_view));
            let wakes_at = due.fold(now.saturating_add(VIEW_INTERVAL), Millis::min);
            let timeout = Duration::from_millis(wakes_at.saturating_sub(now));
            message = match self.messages.recv_timeout(timeout) {
                Err(RecvTimeoutError::Disconnected) => return self.core,
                received => received.ok(),
            };
        }
    }

    fn publish(&self) {
        let fresh = View::of(&self.core);
        // The old view is dropped after the lock is, since freeing it takes as long as making it.
        let _old = std::mem::replace(&mut *self.view.write(), fresh);
    }
}
