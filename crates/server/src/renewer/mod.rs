//! Keeping jobs' tokens alive under Kerberos: Hadoop's `DelegationTokenRenewer`.
//!
//! Each job has a task of its own, so a service that is slow holds up only the jobs that need it.

mod hdfs;
mod job;
mod kms;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use niddy_records::ApplicationId;
use niddy_service::{JobTokens, Refusal};
use niddy_yarn_protocol::common::Token;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use self::job::Job;
use crate::link::Link;

/// After a take-over every job renews at once.
const CALLS_TO_ONE_SERVICE: usize = 16;
/// Hadoop has plug-ins for these. It passes over any other, as niddy does.
const UNSUPPORTED: [&str; 4] = [
    "WEBHDFS delegation",
    "SWEBHDFS delegation",
    "TIMELINE_DELEGATION_TOKEN",
    "MR_DELEGATION_TOKEN",
];

pub(crate) fn only_hadoop_renews(token: &Token) -> bool {
    UNSUPPORTED.contains(&&*token.kind)
}

/// Why a call to a token's service failed.
enum Failure {
    /// The service has said no.
    Refused(String),
    /// A later try may succeed.
    Retriable(String),
}

pub(crate) struct Renewer {
    pub(crate) runtime: Handle,
    /// The way to tell each job's task of its end.
    ends: Mutex<HashMap<ApplicationId, oneshot::Sender<()>>>,
    /// For each token's identifier, how many jobs have it, and whether all of them let it be cancelled.
    holders: Mutex<HashMap<Vec<u8>, (usize, bool)>>,
    services: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Renewer {
    pub(crate) fn new(runtime: Handle) -> Self {
        let (ends, holders, services) = Default::default();
        Self { runtime, ends, holders, services }
    }

    pub(crate) fn ended(&self, id: ApplicationId) {
        let _ = self.ends.lock().remove(&id).map(|end| end.send(()));
    }

    fn keep(&self, job: Job) {
        let (sender, end) = oneshot::channel();
        self.ends.lock().insert(job.id(), sender);
        job.tokens().for_each(|token| self.hold(token, job.cancels()));
        self.runtime.spawn(job.run(end));
    }

    fn hold(&self, token: &Token, cancels: bool) {
        let mut holders = self.holders.lock();
        let (count, may_cancel) = holders.entry(token.identifier.clone()).or_insert((0, true));
        (*count, *may_cancel) = (*count + 1, *may_cancel && cancels);
    }

    /// Says whether the token should now be cancelled.
    fn release(&self, token: &Token) -> bool {
        let mut holders = self.holders.lock();
        let Some((count, _)) = holders.get_mut(&token.identifier) else { return false };
        *count -= 1;
        *count == 0 && holders.remove(&token.identifier).is_some_and(|(_, may_cancel)| may_cancel)
    }

    async fn turn_at(&self, service: &str) -> Option<OwnedSemaphorePermit> {
        let places = {
            let mut services = self.services.lock();
            services.retain(|_, places| places.strong_count() > 0);
            services.get(service).and_then(Weak::upgrade).unwrap_or_else(|| {
                let places = Arc::new(Semaphore::new(CALLS_TO_ONE_SERVICE));
                services.insert(service.to_owned(), Arc::downgrade(&places));
                places
            })
        };
        places.acquire_owned().await.ok()
    }
}

impl Link {
    /// Renews a new job's tokens, and then calls `submit`. That is given why they cannot be renewed,
    /// or what to call if the job is accepted.
    pub(crate) fn renew_first(
        &self,
        tokens: JobTokens,
        submit: impl FnOnce(&Link, Result<Box<dyn FnOnce() + '_>, Refusal>) + Send + 'static,
    ) {
        let link = self.clone();
        self.renewer().runtime.spawn(async move {
            let mut job = Job::new(link.clone(), tokens);
            match job.begin().await {
                Ok(()) => submit(&link, Ok(Box::new(|| link.renewer().keep(job)))),
                Err(why) => submit(&link, Err(Refusal::Invalid(why))),
            }
        });
    }

    /// Takes up the tokens of the jobs that were recovered.
    pub(crate) fn renew_recovered(&self) {
        let all = self.call(|service| service.job_tokens()).unwrap_or_default();
        all.into_iter().for_each(|tokens| self.renewer().keep(Job::new(self.clone(), tokens)));
    }
}
