//! The service's part in keeping jobs' tokens alive: which they are, for how long they are needed,
//! and the new ones that nodes are sent. The server's renewer makes the calls.

use std::collections::BTreeMap;

use niddy_records::{ApplicationId, Millis};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::tracker::SystemCredentials;
use niddy_yarn_protocol::{Credentials, Entry, read_settings};

use crate::Service;
use crate::figures::signed;
use crate::tokens::open_context;

/// What a job has brought.
#[derive(Clone)]
pub struct JobTokens {
    /// The job.
    pub id: ApplicationId,
    /// Its owner.
    pub user: String,
    /// Its tokens, of every kind.
    pub tokens: Vec<Token>,
    /// Whether they are cancelled at its end.
    pub cancels: bool,
    /// Its own settings for reaching their services.
    pub settings: Vec<(String, String)>,
}

impl JobTokens {
    /// Those of a submission, unless it is one that will be refused for them.
    pub fn of(user: &str, submission: &Submission) -> Option<Self> {
        let (context, credentials) = open_context(&submission.launch_context).ok()?;
        Some(Self {
            id: submission.id.as_ref()?.read(),
            user: user.to_owned(),
            tokens: credentials.tokens.into_iter().map(|entry| entry.token).collect(),
            cancels: submission.cancels_tokens,
            settings: read_settings(context.token_settings()).unwrap_or_default(),
        })
    }
}

/// The tokens that were fetched for jobs. Nodes use them for logs and for localising.
#[derive(Default)]
pub(crate) struct Fetched {
    credentials: BTreeMap<ApplicationId, Vec<u8>>,
    /// Rises with each change, from a number that no earlier server has reached.
    pub(crate) version: i64,
}

impl Fetched {
    /// What to send to a node that has this version.
    pub(crate) fn news(&self, version: i64) -> Vec<SystemCredentials> {
        let all = self.credentials.iter().filter(|_| version != self.version);
        all.map(|(id, it)| SystemCredentials { application: (*id).into(), credentials: it.clone() })
            .collect()
    }
}

impl Service {
    /// Those of every application that has no outcome yet.
    pub fn job_tokens(&self) -> Vec<JobTokens> {
        let of =
            |it: &crate::application::Application| JobTokens::of(&it.user, it.submission.as_ref()?);
        self.applications.values().filter_map(of).collect()
    }

    /// For how much longer an application that has ended needs its tokens, to gather its logs.
    pub fn needs_tokens_for(&self, id: ApplicationId) -> Millis {
        let application = self.applications.get(&id).filter(|_| self.options.aggregates_logs);
        let last_needed = application.and_then(|it| it.ended_at.max(it.kept_alive_at));
        last_needed.map_or(0, |at| (at + self.options.node_expiry).saturating_sub(self.now))
    }

    /// Has the nodes use these tokens for an application. With none, it needs none any more.
    pub fn set_fetched_tokens(&mut self, id: ApplicationId, tokens: Vec<Token>) {
        if tokens.is_empty() {
            self.fetched.credentials.remove(&id);
            return;
        }
        let entry =
            |token: Token| Entry { alias: token.service.clone().into(), token, secret: Vec::new() };
        let credentials =
            Credentials { tokens: tokens.into_iter().map(entry).collect(), secrets: Vec::new() };
        self.fetched.credentials.insert(id, credentials.write());
        self.fetched.version = (self.fetched.version + 1).max(signed(self.cluster_timestamp) << 16);
    }
}
