//! The way from any thread to the core's.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use niddy_records::Millis;
use niddy_rm_core::{Handle, ResourceManager};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::books::{Books, Turn};
use crate::site::Site;

/// The wall clock as it was at the start, carried on by one that nobody sets. A step of the wall
/// clock would otherwise expire every node at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock(Millis, Instant);

impl Clock {
    pub(crate) fn start() -> Self {
        Self(wall_time(), Instant::now())
    }

    pub(crate) fn now(self) -> Millis {
        self.0 + self.1.elapsed().as_millis() as Millis
    }
}

/// For what other machines compare with their own clocks.
pub(crate) fn wall_time() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as Millis)
}

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) handle: Handle,
    pub(crate) clock: Clock,
    /// Only a thread that has the core holds this for longer than a glance.
    books: Arc<Mutex<Books>>,
    site: Arc<Site>,
}

impl Link {
    pub(crate) fn new(handle: Handle, clock: Clock, books: Arc<Mutex<Books>>, site: Site) -> Self {
        Self { handle, clock, books, site: Arc::new(site) }
    }

    pub(crate) fn site(&self) -> &Site {
        &self.site
    }

    pub(crate) fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock()
    }

    /// Has `work` done on the core's thread. If that is gone, the server is ending, and the work is
    /// dropped.
    pub(crate) fn run(&self, work: impl FnOnce(&mut Turn) + Send + 'static) {
        let _ = self.handle.run(self.in_turn(work));
    }

    /// The same, but on this thread if the core is idle. It is for heartbeats, which are short.
    pub(crate) fn run_at_once(&self, work: impl FnOnce(&mut Turn) + Send + 'static) {
        let _ = self.handle.run_at_once(self.in_turn(work));
    }

    fn in_turn<W: FnOnce(&mut Turn)>(&self, work: W) -> impl FnOnce(&mut ResourceManager) + use<W> {
        let (books, clock) = (Arc::clone(&self.books), self.clock);
        move |core| {
            let books = &mut *books.lock();
            work(&mut Turn { core, books, now: clock.now() });
            books.flush();
        }
    }

    /// Has `work` done there, and waits for its result.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Turn) -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.run(move |turn| drop(sender.send(work(turn))));
        answer.await.ok()
    }
}
