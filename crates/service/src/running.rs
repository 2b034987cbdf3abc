//! What the pages need of a server.

use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use niddy_records::{ApplicationId, Resource};
use niddy_rm_core::ResourceManager;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::Token;
use regex_lite::Regex;

use crate::{Change, LabelChange, Refusal, Timings, TokenCaller, User, View, Viewer};

/// A server that is running. Changes wait for the disk and users' groups for the system, so keep
/// those off an async executor.
pub trait Running: Send + Sync {
    /// The cluster at most a second ago.
    fn view(&self) -> Arc<View>;

    /// Calls `question` with the live core, unless the server is stopping. Heartbeats wait meanwhile.
    fn ask(&self, question: Box<dyn FnOnce(&ResourceManager) + '_>);

    /// A user, with their groups.
    fn user(&self, name: &str) -> User;

    /// What a user may see of a view. It is `None` once the server is stopping.
    fn viewer(&self, user: User, view: &View) -> Option<Viewer>;

    /// An id to submit under, and the largest container.
    fn new_application(&self) -> Result<(ApplicationId, Resource), Refusal>;

    /// Submits an application as `user`, and returns once that is durable.
    fn submit(&self, user: &User, submission: Submission) -> Result<(), Refusal>;

    /// Changes one in the same way.
    fn change(&self, user: &User, id: ApplicationId, change: Change) -> Result<(), Refusal>;

    /// And the labels.
    fn change_labels(&self, user: &User, change: LabelChange) -> Result<(), Refusal>;

    /// Enters in the audit log that a request for a change was not let in.
    fn audit_refusal(&self, user: &User, operation: &str, why: &str);

    /// Whether this address may connect, to any port.
    fn admits(&self, address: IpAddr) -> bool;

    /// The settings of the web port.
    fn web_options(&self) -> Arc<WebOptions>;

    /// Its standing, if it is one of a pair.
    fn standing(&self) -> Option<Standing>;

    /// The host and port of the active server's pages, if another is active. It may block.
    fn active_peer(&self) -> Option<(String, u16)>;

    /// Finds out who calls, while [`WebOptions::needs_sign_in`]. A refusal is audited. It may block.
    fn sign_in(&self, offered: &Offered, address: IpAddr) -> Result<SignedIn, Refusal>;

    /// Issues a delegation token for `renewer`, and returns once that is durable.
    fn issue_token(&self, caller: &SignedIn, renewer: &str) -> Result<Token, Refusal>;

    /// Renews one, and gives its new expiry.
    fn renew_token(&self, caller: &SignedIn, token: &Token) -> Result<i64, Refusal>;

    /// Cancels one.
    fn cancel_token(&self, caller: &SignedIn, token: &Token) -> Result<(), Refusal>;

    /// The ports for clients, masters, nodes and administrators.
    fn rpc_ports(&self) -> [u16; 4];

    /// How long its work takes.
    fn timings(&self) -> &Timings;

    /// The file and line that give a setting its value, such as `conf/yarn-site.xml:12`.
    fn place_of(&self, key: &str) -> Option<String>;

    /// Every key that is set, in order.
    fn settings(&self) -> Vec<Setting>;
}

/// Where one server of a pair stands.
pub struct Standing {
    /// Its id in the pair.
    pub id: String,
    /// Whether it is the active one. A standby's view has no node and no application.
    pub is_active: bool,
    /// Whether it has a connection to ZooKeeper.
    pub is_connected: bool,
}

/// What a request has to show who makes it.
#[derive(Default)]
pub struct Offered<'a> {
    /// What follows `Negotiate` in its `Authorization` header.
    pub ticket: Option<&'a str>,
    /// The value of its `hadoop.auth` cookie.
    pub cookie: Option<&'a str>,
    /// A delegation token.
    pub token: Option<Token>,
    /// The user that it wants to act for.
    pub acts_for: Option<&'a str>,
}

/// A caller who has proved who they are.
pub struct SignedIn {
    /// Who they act as.
    pub user: User,
    /// It is `None` if they have shown only a delegation token.
    pub token_caller: Option<TokenCaller>,
    /// For the reply.
    pub headers: Vec<(&'static str, String)>,
}

/// A key of the configuration.
pub struct Setting {
    /// Its name.
    pub key: String,
    /// Its value, unless that is a secret.
    pub value: Option<String>,
    /// The name of the file that sets it.
    pub source: String,
}

/// The settings of the web port.
pub struct WebOptions {
    /// The host names that it answers to, in lower case. `*` is any.
    pub hosts: Vec<String>,
    /// Who a caller is who gives no name. With `None`, such a caller is refused.
    pub static_user: Option<String>,
    /// Whether every caller must sign in with Kerberos.
    pub needs_sign_in: bool,
    /// Whether a caller is taken to be who `user.name` says. That is so only while Kerberos is off.
    pub believes_names: bool,
    /// What a change may come with, from any address.
    pub secret: Option<String>,
    /// Where a change needs no secret.
    pub trusted: Vec<IpNet>,
    /// The header that a change from there must have.
    pub csrf_header: Option<String>,
    /// Whether applications may be submitted.
    pub takes_submissions: bool,
    /// Where the proxy may go beside the nodes: Spark's driver in client mode runs elsewhere.
    pub gateways: Vec<IpNet>,
    /// What other sites' pages may do.
    pub cross_origin: Option<CrossOrigin>,
}

/// The settings of Hadoop's `CrossOriginFilter`.
pub struct CrossOrigin {
    /// Each matches a whole origin.
    pub origins: Vec<Regex>,
    /// In capitals.
    pub methods: Vec<String>,
    /// Those that a request may have.
    pub headers: Vec<String>,
    /// How long a browser may keep the answer, in seconds.
    pub max_age: u64,
}
