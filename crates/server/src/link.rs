//! The way from any thread to the service, which one thread has at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use niddy_records::Millis;
use niddy_service::{Launch, Output, Refusal, Service, Ticket, Timings, View, Write};
use niddy_yarn_protocol::token::Key;
use niddy_zookeeper::Session;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{Notify, Semaphore};

use crate::clock::{Clock, wall_time};
use crate::logs::{Audit, Logs};
use crate::renewer::Renewer;
use crate::site::Site;

/// A lookup may start a process, and thousands of nodes may register at once.
static LOOKUPS: Semaphore = Semaphore::const_new(8);

/// What is done once a change is durable or refused.
pub(crate) trait Answer: FnOnce(&Service, Result<(), Refusal>) + Send + 'static {}
impl<F: FnOnce(&Service, Result<(), Refusal>) + Send + 'static> Answer for F {}

/// The service, and where its outputs go.
struct Driver {
    service: Service,
    writes: mpsc::Sender<Write>,
    launches: UnboundedSender<Launch>,
    answers: VecDeque<(Ticket, Audit, Box<dyn Answer>)>,
    /// When the timer will next send a tick.
    wakes_at: Millis,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) clock: Clock,
    /// Empty once the server is no longer active. A panic poisons it, and so ends the timer.
    driver: Arc<Mutex<Option<Driver>>>,
    shared: Arc<Shared>,
}

/// What outlives each time of being active.
pub(crate) struct Common {
    pub(crate) site: Site,
    pub(crate) logs: Logs,
    pub(crate) timings: Timings,
    /// That of a server in a pair, while it has one.
    pub(crate) zookeeper: parking_lot::Mutex<Option<Session>>,
}

struct Shared {
    timer: Notify,
    common: Arc<Common>,
    renewer: Renewer,
    /// When a list may next have a new view made.
    next_view: tokio::sync::Mutex<Instant>,
}

impl Link {
    pub(crate) fn new(
        service: Service,
        (writes, launches): (mpsc::Sender<Write>, UnboundedSender<Launch>),
        clock: Clock,
        (common, runtime): (Arc<Common>, Handle),
    ) -> Self {
        let driver = Driver { service, writes, launches, answers: VecDeque::new(), wakes_at: 0 };
        let (timer, next_view) = (Notify::new(), Instant::now().into());
        let shared = Arc::new(Shared { timer, common, renewer: Renewer::new(runtime), next_view });
        Self { clock, driver: Arc::new(Mutex::new(Some(driver))), shared }
    }

    pub(crate) fn site(&self) -> &Site {
        &self.shared.common.site
    }

    pub(crate) fn logs(&self) -> &Logs {
        &self.shared.common.logs
    }

    pub(crate) fn timings(&self) -> &Timings {
        &self.shared.common.timings
    }

    pub(crate) fn renewer(&self) -> &Renewer {
        &self.shared.renewer
    }

    pub(crate) fn has_zookeeper(&self) -> bool {
        self.shared.common.zookeeper.lock().as_ref().is_some_and(Session::is_connected)
    }

    /// Does what may block, off the network thread.
    pub(crate) async fn look_up<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Site) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (link, _place) = (self.clone(), LOOKUPS.acquire().await);
        tokio::task::spawn_blocking(move || work(link.site())).await.map_err(|_| Refusal::NotActive)
    }

    /// A view with every change that a caller was told of. Callers wait as long as it takes for the
    /// making of views to have at most a tenth of the service's time.
    pub(crate) async fn view(&self) -> Option<Arc<View>> {
        let mut next_view = self.shared.next_view.lock().await;
        if let Some(view) = self.call(|service| service.kept_view())? {
            return Some(view);
        }
        tokio::time::sleep_until((*next_view).into()).await;
        let began = Instant::now();
        let view = self.call(Service::view);
        *next_view = began + (10 * began.elapsed()).min(Duration::from_millis(View::MAX_AGE));
        view
    }

    /// Does `work` with the service, unless the server is no longer active.
    pub(crate) fn call<T>(&self, work: impl FnOnce(&mut Service) -> T) -> Option<T> {
        self.drive(|driver| work(&mut driver.service))
    }

    /// Makes a change, and has it answered once it is durable or refused.
    pub(crate) fn change(
        &self,
        entry: Audit,
        change: impl FnOnce(&mut Service) -> Result<Ticket, Refusal>,
        answer: impl Answer,
    ) {
        self.drive(|driver| match change(&mut driver.service) {
            Ok(ticket) => driver.answers.push_back((ticket, entry, Box::new(answer))),
            Err(refusal) => {
                self.logs().audit(&entry, Err(&refusal));
                answer(&driver.service, Err(refusal));
            }
        });
    }

    /// Sends the service its ticks for as long as it is there.
    pub(crate) async fn run_timer(&self) {
        let tick = |driver: &mut Driver| {
            self.timings().ticks.observe_closure_duration(|| driver.service.tick(Key::random));
            driver.wakes_at = driver.service.next_deadline();
            driver.wakes_at
        };
        while let Some(due) = self.drive(tick) {
            let pause = Duration::from_millis(due.saturating_sub(self.clock.now()));
            let _ = tokio::time::timeout(pause, self.shared.timer.notified()).await;
        }
    }

    /// Drops the service, and with it the calls that wait and the way to the store.
    pub(crate) fn close(&self) {
        self.driver.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).take();
    }

    fn drive<T>(&self, work: impl FnOnce(&mut Driver) -> T) -> Option<T> {
        let mut guard = self.driver.lock().ok()?;
        let driver = guard.as_mut()?;
        driver.service.set_time(self.clock.now(), wall_time());
        let result = work(driver);
        // If a receiver is gone the server is ending, and nobody is told that anything was done.
        while let Some(output) = driver.service.next_output() {
            match output {
                Output::Write(write) => drop(driver.writes.send(write)),
                Output::Launch(launch) => drop(driver.launches.send(*launch)),
                Output::Ended(summary) => {
                    self.logs().ended(&summary);
                    self.renewer().ended(summary.report.id);
                }
                Output::Granted(it) => self.logs().container("AM Allocated Container", &it),
                Output::Released(it) => self.logs().container("AM Released Container", &it),
                Output::Reply(ticket, result) => {
                    let index = driver.answers.iter().position(|(own, ..)| *own == ticket);
                    if let Some((_, entry, answer)) = index.and_then(|it| driver.answers.remove(it))
                    {
                        self.logs().audit(&entry, result.as_ref().copied());
                        answer(&driver.service, result);
                    }
                }
            }
        }
        if driver.service.next_deadline() < driver.wakes_at {
            driver.wakes_at = 0;
            self.shared.timer.notify_one();
        }
        Some(result)
    }
}
