//! What the server finds out for the service, from its files and its operating system.

use niddy_records::Millis;

/// The settings beyond the core's.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How long a node may be silent.
    pub node_expiry: Millis,
    /// How long a master may be.
    pub master_expiry: Millis,
    /// How long a granted container may go unstarted.
    pub container_expiry: Millis,
    /// How long a node has to drain. Negative is for ever.
    pub drain_seconds: i64,
    /// How long after an application's end its nodes have to report on its logs.
    pub log_timeout: Millis,
    /// For the key of containers' tokens.
    pub container_key: Rolling,
    /// For the key of the tokens that masters show to nodes.
    pub node_key: Rolling,
    /// For the key of the tokens that masters show here.
    pub master_key: Rolling,
    /// How long a node that has left, and is on neither list of hosts, is still shown.
    pub untracked_timeout: Millis,
    /// The user that the server runs as, who is always an administrator.
    pub own_user: Option<String>,
    /// The host and port by which others reach the pages.
    pub pages: (String, u16),
    /// Those of a tracking proxy that runs apart.
    pub proxy: Option<(String, u16)>,
    /// In bytes.
    pub largest_submission: usize,
    /// On one application.
    pub most_tags: usize,
    /// In bytes.
    pub longest_tag: usize,
    /// Whether tags are put in lower case.
    pub lowers_tags: bool,
    /// Whether log aggregation is on.
    pub aggregates_logs: bool,
    /// Whether nodes name their own labels, rather than an administrator.
    pub nodes_label_themselves: bool,
    /// Whether lists leave out the applications that the caller may not see.
    pub hides_others: bool,
    /// Whether masters are told that the scheduler counts vcores.
    pub counts_vcores: bool,
    /// Whether clients are told that preemption within a queue is on.
    pub preempts_within: bool,
    /// Kerberos, HTTPS and delegation tokens.
    pub security: Security,
}

/// What the service must know of a cluster's security.
#[derive(Clone, Copy, Debug, Default)]
pub struct Security {
    /// Whether Kerberos is on, so that clients need a token to call a master.
    pub kerberos: bool,
    /// Whether the pages, here and on the nodes, are served over HTTPS.
    pub https: bool,
    /// For delegation tokens.
    pub tokens: TokenLifetimes,
}

/// How long delegation tokens last.
#[derive(Clone, Copy, Debug)]
pub struct TokenLifetimes {
    /// From each renewal.
    pub renewal: Millis,
    /// From its issue, however often it is renewed.
    pub longest: Millis,
    /// How long one key signs new ones.
    pub key: Millis,
}

impl Default for TokenLifetimes {
    fn default() -> Self {
        const DAY: Millis = 24 * 3_600_000;
        Self { renewal: DAY, longest: 7 * DAY, key: DAY }
    }
}

impl Options {
    /// `http` or `https`.
    pub fn scheme(&self) -> &'static str {
        if self.security.https { "https" } else { "http" }
    }
}

/// When a signing key is replaced.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rolling {
    /// How often.
    pub interval: Millis,
    /// How long its holders have to learn of the next.
    pub notice: Millis,
}
