//! One job's tokens, from its submission to after its end.

use std::sync::Arc;
use std::time::Duration;

use niddy_records::ApplicationId;
use niddy_service::figures::signed;
use niddy_service::{JobTokens, TokenCaller, User};
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::delegation::{DelegationClaim, HDFS_KIND, KMS_KIND, OWN_KIND};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::hdfs::NameNodes;
use super::{Failure, kms};
use crate::clock::wall_time;
use crate::link::Link;
use crate::site::{Kerberos, Options};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// After a failure, the next try is no later than this.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Each costs a call, so a submission may not bring more.
const MOST_TOKENS: usize = 1000;

pub(super) struct Job {
    link: Link,
    options: Arc<Options>,
    given: JobTokens,
    held: Vec<Held>,
    /// The NameNodes that it needs a new token of, and when to ask each.
    wanted: Vec<(String, Instant)>,
}

struct Held {
    token: Token,
    /// No renewal takes it beyond this.
    last_until: i64,
    /// It is `None` once a renewal could add nothing.
    due: Option<Instant>,
    is_fetched: bool,
    is_replaced: bool,
}

/// Up to some decades, whatever a service says.
fn time_until(at: i64) -> Duration {
    Duration::from_millis(at.saturating_sub(signed(wall_time())).clamp(0, 1 << 40).unsigned_abs())
}

impl Held {
    fn new(token: Token, is_fetched: bool) -> Option<Self> {
        let claim = match &*token.kind {
            OWN_KIND => DelegationClaim::decode(&*token.identifier).ok(),
            HDFS_KIND | KMS_KIND => DelegationClaim::read_writable(&token.identifier),
            _ => None,
        };
        let last_until = claim.filter(|claim| !claim.renewer().is_empty())?.last_until;
        Some(Self { token, last_until, due: Some(Instant::now()), is_fetched, is_replaced: false })
    }
}

impl Job {
    pub(super) fn new(link: Link, mut given: JobTokens) -> Self {
        let (options, tokens) = (link.site().options(), std::mem::take(&mut given.tokens));
        let lacks_hdfs = tokens.iter().all(|token| token.kind != HDFS_KIND);
        let mut job = Self { link, options, given, held: Vec::new(), wanted: Vec::new() };
        // Each master is given one anew.
        for token in tokens.into_iter().filter(|token| token.kind != "YARN_AM_RM_TOKEN") {
            let is_foreign = token.kind == OWN_KIND
                && job.link.call(|it| it.verify_token(&token).is_err()) == Some(true);
            let kind = String::from_iter(token.kind.chars().take(100));
            match Held::new(token, false).filter(|_| !is_foreign) {
                Some(held) if job.tokens().any(|it| it.identifier == held.token.identifier) => {}
                Some(held) => job.held.push(held),
                None => {
                    tracing::warn!(app = %job.id(), kind, "A token will not be renewed: niddy cannot renew its kind, or is not its renewer")
                }
            }
        }
        let own = job.name_nodes().and_then(|it| it.default_service());
        let own = own.filter(|_| lacks_hdfs && job.replaces_within().is_some());
        job.wanted.extend(own.map(|service| (service, Instant::now())));
        job
    }

    pub(super) fn id(&self) -> ApplicationId {
        self.given.id
    }

    pub(super) fn cancels(&self) -> bool {
        self.given.cancels
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = &Token> {
        self.held.iter().map(|held| &held.token)
    }

    fn kerberos(&self) -> Option<&Kerberos> {
        self.options.security.kerberos.as_ref()
    }

    fn name_nodes(&self) -> Option<NameNodes<'_>> {
        Some(NameNodes {
            kerberos: self.kerberos()?,
            protection: &self.options.security.protection,
            own: &self.given.settings,
        })
    }

    fn replaces_within(&self) -> Option<i64> {
        self.kerberos()?.renewal.replaces_within.map(signed)
    }

    /// Renews each token once. The job is accepted only if that succeeds.
    pub(super) async fn begin(&mut self) -> Result<(), String> {
        if self.held.len() > MOST_TOKENS {
            return Err(format!(
                "it has {} tokens to renew, and niddy takes {MOST_TOKENS}",
                self.held.len()
            ));
        }
        for index in 0..self.held.len() {
            let Token { kind, service, .. } = &self.held[index].token;
            let expires_at =
                self.with_retries(service, || self.renew(&self.held[index].token)).await;
            let expires_at = expires_at.map_err(|why| {
                format!("Failed to renew token: Kind: {kind}, Service: {service:.200}: {why}")
            })?;
            self.renewed(index, expires_at);
        }
        Ok(())
    }

    pub(super) async fn run(mut self, end: oneshot::Receiver<()>) {
        let (link, id) = (self.link.clone(), self.id());
        let needed = async {
            let _ = end.await;
            while let Some(more @ 1..) = link.call(|service| service.needs_tokens_for(id)) {
                sleep(Duration::from_millis(more)).await;
            }
        };
        tokio::select! {
            () = needed => {}
            () = self.keep_alive() => {}
        }
        // A server that has stepped down leaves them to the next.
        if link.call(|service| service.set_fetched_tokens(id, Vec::new())).is_none() {
            return;
        }
        for token in Vec::from_iter(self.tokens().filter(|token| link.renewer().release(token))) {
            if let Err(why) = self.with_retries(&token.service, || self.cancel(token)).await {
                tracing::warn!(app = %id, kind = token.kind, why, "Cannot cancel a token");
            }
        }
    }

    async fn keep_alive(&mut self) {
        loop {
            let times =
                self.held.iter().filter_map(|it| it.due).chain(self.wanted.iter().map(|it| it.1));
            let Some(next) = times.min() else { return std::future::pending().await };
            sleep_until(next).await;
            if let Some(index) = self.wanted.iter().position(|(_, at)| *at == next) {
                self.replace(index).await;
            } else if let Some(index) = self.held.iter().position(|it| it.due == Some(next)) {
                self.renew_in_time(index).await;
            }
        }
    }

    async fn renew_in_time(&mut self, index: usize) {
        let Held { token, last_until, .. } = &self.held[index];
        match self.with_retries(&token.service, || self.renew(token)).await {
            Ok(expires_at) => self.renewed(index, expires_at),
            Err(why) => {
                tracing::warn!(app = %self.id(), kind = token.kind, why, "Cannot renew a token");
                let is_valid = signed(wall_time()) < *last_until;
                self.held[index].due = is_valid.then(|| Instant::now() + LONGEST_PAUSE);
                // It may have expired while no server was active.
                self.want_another(index, Duration::ZERO);
            }
        }
    }

    /// As in Hadoop, the next renewal is when a tenth of the time is left.
    fn renewed(&mut self, index: usize, expires_at: i64) {
        let (within, held) = (self.replaces_within(), &mut self.held[index]);
        let pause = (time_until(expires_at) * 9 / 10).max(SHORTEST_PAUSE);
        held.due = (expires_at < held.last_until).then(|| Instant::now() + pause);
        if within.is_some_and(|within| held.last_until.saturating_sub(expires_at) < within) {
            // Where even a new token is that near its end, each would otherwise be replaced at once.
            let half_life = (time_until(held.last_until) / 2).max(SHORTEST_PAUSE);
            let pause = if held.is_fetched { half_life } else { Duration::ZERO };
            self.want_another(index, pause);
        }
    }

    fn want_another(&mut self, index: usize, pause: Duration) {
        let (may, held) = (self.replaces_within().is_some(), &mut self.held[index]);
        if may && held.token.kind == HDFS_KIND && !std::mem::replace(&mut held.is_replaced, true) {
            self.wanted.push((held.token.service.clone(), Instant::now() + pause));
        }
    }

    /// Fetches a token as the job's owner, and has the nodes use it.
    async fn replace(&mut self, index: usize) {
        let (service, id) = (&self.wanted[index].0, self.id());
        let Some(name_nodes) = self.name_nodes() else { return drop(self.wanted.remove(index)) };
        let fetch = || async {
            let token = name_nodes.fetch(service, &self.given.user).await?;
            Ok((name_nodes.renew(&token).await?, token))
        };
        let fetched = self.with_retries(service, fetch).await;
        let fetched = fetched
            .and_then(|(at, token)| Ok((at, Held::new(token, true).ok_or("it has no renewer")?)));
        let (expires_at, held) = match fetched {
            Ok(fetched) => fetched,
            Err(why) => {
                tracing::warn!(app = %id, why, "Cannot fetch an HDFS token");
                return self.wanted[index].1 = Instant::now() + LONGEST_PAUSE;
            }
        };
        tracing::info!(app = %id, "Fetched an HDFS token");
        let (service, _) = self.wanted.remove(index);
        // Only nodes had the one before, and they get this in its place.
        for earlier in self.held.extract_if(.., |it| it.is_fetched && it.token.service == service) {
            self.link.renewer().release(&earlier.token);
        }
        self.link.renewer().hold(&held.token, self.cancels());
        self.held.push(held);
        let fetched =
            self.held.iter().filter(|it| it.is_fetched).map(|it| it.token.clone()).collect();
        self.link.call(|service| service.set_fetched_tokens(id, fetched));
        self.renewed(self.held.len() - 1, expires_at);
    }

    /// Tries a call until its service answers, or the time for it is up.
    async fn with_retries<T, F>(&self, service: &str, call: impl Fn() -> F) -> Result<T, String>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let (limit, mut last) =
            (self.kerberos().map_or(Duration::ZERO, |it| it.renewal.timeout), String::new());
        let tries = async {
            let _place = self.link.renewer().turn_at(service).await;
            loop {
                match call().await {
                    Ok(answer) => return Ok(answer),
                    Err(Failure::Refused(why)) => return Err(why),
                    Err(Failure::Retriable(why)) => last = format!(": {why}"),
                }
                sleep(SHORTEST_PAUSE).await;
            }
        };
        let result = timeout(limit, tries).await;
        result.unwrap_or_else(|_| {
            Err(format!("it did not answer within {} s{last}", limit.as_secs()))
        })
    }

    async fn renew(&self, token: &Token) -> Result<i64, Failure> {
        match (&*token.kind, self.name_nodes()) {
            (HDFS_KIND, Some(name_nodes)) => name_nodes.renew(token).await,
            (KMS_KIND, _) => kms::call(&self.options, token, kms::RENEW).await,
            _ => {
                self.as_server(|user, caller, answer| {
                    self.link.renew_token(user, caller, token, answer)
                })
                .await
            }
        }
    }

    async fn cancel(&self, token: &Token) -> Result<(), Failure> {
        match (&*token.kind, self.name_nodes()) {
            (HDFS_KIND, Some(name_nodes)) => name_nodes.cancel(token).await,
            (KMS_KIND, _) => kms::call(&self.options, token, kms::CANCEL).await.map(drop),
            _ => {
                self.as_server(|user, caller, answer| {
                    self.link.cancel_token(user, caller, token, answer)
                })
                .await
            }
        }
    }

    /// Makes a change to one of our own tokens.
    async fn as_server<T: Send + 'static>(
        &self,
        change: impl FnOnce(
            &User,
            Option<TokenCaller>,
            Box<dyn FnOnce(Result<T, niddy_service::Refusal>) + Send>,
        ),
    ) -> Result<T, Failure> {
        let name = self.options.service.own_user.clone().unwrap_or_default();
        let caller = TokenCaller { name: name.clone(), full_name: name.clone(), real_user: None };
        let (sender, answer) = oneshot::channel();
        change(
            &User { name, ..User::default() },
            Some(caller),
            Box::new(|result| drop(sender.send(result))),
        );
        let result = answer.await.unwrap_or(Err(niddy_service::Refusal::NotActive));
        result.map_err(|why| Failure::Refused(why.to_string()))
    }
}
