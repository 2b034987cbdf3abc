//! Advice, which comes from a higher floor as JSON, and the remedies that are kept for the pages.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use niddy_records::{ApplicationId, ApplicationReport, QueueReport};
use niddy_rm_core::{Reason, Wait};
use parking_lot::Mutex;
use serde_json::Value;

use crate::Web;

/// How long a page waits for a first answer. A later refresh has it.
const PAGE_WAIT: Duration = Duration::from_secs(1);
/// An answer serves for this long, or for ten times as long as it took.
const LEAST_LIFETIME: Duration = Duration::from_secs(15);
/// How long it is then still shown, while the next is worked out.
const GRACE: Duration = Duration::from_secs(45);

pub(crate) type Explain = Box<dyn Fn(&Question) -> Value + Send + Sync>;

/// What needs a clone of the core. Each such call may take seconds, and one is made at a time.
pub struct Advisor {
    /// Answers `/ws/v1/cluster/apps/ID/wait`.
    pub explain: Explain,
    /// Tries a change to a queue.
    pub rehearsals: Box<dyn Rehearsals>,
}

/// What [`Advisor::explain`] is given.
pub struct Question<'a> {
    /// The application that is asked about.
    pub application: &'a ApplicationReport,
    /// What holds it now.
    pub wait: Option<&'a Wait>,
    /// The live applications that the asker may see, unless that is all.
    pub visible: Option<Vec<ApplicationId>>,
}

/// Changes to a queue's settings, tried on a clone of the core.
pub trait Rehearsals: Send + Sync {
    /// The settings that may be tried, in a cluster that has these labels. It is quick.
    fn settings(&self, queue: &QueueReport, labels: &[&str]) -> Value;

    /// What would happen, or why the change cannot be made.
    fn rehearse(&self, proposal: &Proposal) -> Result<Value, String>;
}

/// A change to try.
pub struct Proposal<'a> {
    /// Whose settings.
    pub queue: &'a QueueReport,
    /// The cluster's labels.
    pub labels: &'a [&'a str],
    /// Their names and values.
    pub values: &'a [(String, String)],
    /// The path of the sibling that makes up for a change in a percentage.
    pub donor: Option<&'a str>,
}

/// An answer of [`Advisor::explain`], with nothing hidden.
pub(crate) struct Remedy {
    pub(crate) answer: Value,
    pub(crate) found_at: Instant,
    reason: Reason,
    lifetime: Duration,
}

/// Pages refresh every few seconds, and must not each start a search.
#[derive(Default)]
pub(crate) struct Remedies(Mutex<HashMap<ApplicationId, Arc<Remedy>>>);

impl Web {
    /// The latest answer for this wait. If it is old, another is sought while the advisor is free.
    pub(crate) fn remedy(
        self: &Arc<Self>,
        app: &ApplicationReport,
        wait: &Wait,
    ) -> Option<Arc<Remedy>> {
        let kept = {
            let mut all = self.remedies.0.lock();
            all.retain(|_, it| it.found_at.elapsed() < it.lifetime + GRACE);
            all.get(&app.id).filter(|it| it.reason == wait.reason()).cloned()
        };
        if kept.as_ref().is_some_and(|it| it.found_at.elapsed() < it.lifetime) {
            return kept;
        }
        let Ok(permit) = Arc::clone(&self.advisor_permit).try_acquire_owned() else { return kept };
        let (web, app, wait) = (Arc::clone(self), app.clone(), wait.clone());
        let (sender, found) = mpsc::channel();
        tokio::task::spawn_blocking(move || {
            let (_permit, began) = (permit, Instant::now());
            let answer = (web.advisor.explain)(&Question {
                application: &app,
                wait: Some(&wait),
                visible: None,
            });
            let lifetime = LEAST_LIFETIME.max(10 * began.elapsed());
            let remedy = Arc::new(Remedy {
                answer,
                found_at: Instant::now(),
                reason: wait.reason(),
                lifetime,
            });
            web.remedies.0.lock().insert(app.id, Arc::clone(&remedy));
            drop(sender.send(remedy));
        });
        kept.or_else(|| found.recv_timeout(PAGE_WAIT).ok())
    }
}
