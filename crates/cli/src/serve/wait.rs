//! The server's advice: why an application waits and what would help, and what a change would do.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use niddy_advice::queue_settings;
use niddy_config::{Loaded, Sources};
use niddy_records::QueueReport;
use niddy_rm_core::ResourceManager;
use niddy_server::Server;
use niddy_web::{Advisor, Proposal, Question, Rehearsals};
use serde_json::{Value, json};

/// How long a change is tried for, at most.
const REHEARSAL_BUDGET: Duration = Duration::from_secs(10);
/// Heartbeats wait while the core is cloned, so the next clone waits this many times as long.
const REST_FACTOR: u32 = 100;
const LONGEST_REST: Duration = Duration::from_secs(10);

pub(super) fn advisor(server: &Server, sources: Sources) -> Advisor {
    let running = server.running();
    let next_fork = Mutex::new(Instant::now());
    let fork = move || {
        let mut next = next_fork.lock().unwrap_or_else(PoisonError::into_inner);
        std::thread::sleep(next.saturating_duration_since(Instant::now()));
        let mut fork = None;
        running().ask(Box::new(|core| {
            let began = Instant::now();
            fork = Some(core.clone());
            *next = began + LONGEST_REST.min(REST_FACTOR * began.elapsed());
        }));
        fork
    };
    let (fork, loaded) = (Arc::new(fork), Arc::new(server.loaded()));
    let live = Live { fork, loaded, sources: sources.with_paths_as_configured() };
    let rehearsals = Box::new(live.clone());
    Advisor { explain: Box::new(move |question| live.explain(question)), rehearsals }
}

/// A running server, and the files that it read.
#[derive(Clone)]
struct Live {
    fork: Arc<dyn Fn() -> Option<ResourceManager> + Send + Sync>,
    loaded: Arc<dyn Fn() -> Arc<Loaded> + Send + Sync>,
    sources: Sources,
}

impl Live {
    fn explain(&self, question: &Question) -> Value {
        let (app, wait, files) =
            (question.application, question.wait, (&self.sources, &*(self.loaded)()));
        let mut answer = niddy_advice::explain_live(app, wait, &*self.fork, files);
        if let Some(visible) = &question.visible {
            let is_visible = |app: &str| visible.iter().any(|id| id.to_string() == app);
            answer.holders.retain(|holder| is_visible(&holder.id));
            answer.reservations.retain(|reservation| is_visible(&reservation.app));
        }
        json!(answer)
    }
}

impl Rehearsals for Live {
    fn settings(&self, queue: &QueueReport, labels: &[&str]) -> Value {
        json!(queue_settings(&(self.loaded)(), queue, labels))
    }

    fn rehearse(&self, proposal: &Proposal) -> Result<Value, String> {
        let loaded = (self.loaded)();
        let settings = queue_settings(&loaded, proposal.queue, proposal.labels);
        let (change, files) =
            ((&*settings, proposal.values, proposal.donor), (&self.sources, &*loaded));
        let rehearsal = niddy_advice::rehearse(change, &*self.fork, files, REHEARSAL_BUDGET);
        rehearsal.map(|it| json!(it)).map_err(|why| why.to_string())
    }
}
