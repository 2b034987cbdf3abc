//! Finding the active server, for a standby's pages to redirect to: Hadoop's `RMHAUtils`.

use std::time::{Duration, Instant};

use niddy_hadoop_rpc::{Client, ClientError, Identity};
use niddy_yarn_protocol::common::Empty;
use niddy_yarn_protocol::ha::{self, Status, state};
use parking_lot::Mutex;

use crate::site::{Options, Peer};

const TIMEOUT: Duration = Duration::from_secs(5);
const REMEMBERED: Duration = Duration::from_secs(1);

/// The host and port of a server's pages.
type WebAddress = (String, u16);

/// The last answer, so that many requests cost the others one call.
#[derive(Default)]
pub(crate) struct ActivePeer(Mutex<Option<(Instant, Option<WebAddress>)>>);

impl ActivePeer {
    /// Where its pages are. It blocks.
    pub(crate) fn pages(
        &self,
        options: &Options,
        runtime: &tokio::runtime::Handle,
    ) -> Option<WebAddress> {
        let mut last = self.0.lock();
        if last.as_ref().is_none_or(|(at, _)| at.elapsed() > REMEMBERED) {
            let is_active = |peer: &&Peer| {
                let answer = runtime
                    .block_on(async { tokio::time::timeout(TIMEOUT, status(peer, options)).await });
                let answer = answer.ok().and_then(|it| {
                    it.inspect_err(|why| tracing::debug!(%why, "A peer has no status")).ok()
                });
                answer.is_some_and(|status| status.state == state::ACTIVE)
            };
            let found = options.pair.as_ref()?.peers.iter().find(is_active);
            *last = Some((Instant::now(), found.map(|peer| peer.pages.clone())));
        }
        last.as_ref()?.1.clone()
    }
}

async fn status(peer: &Peer, options: &Options) -> Result<Status, ClientError> {
    let (security, user) = (&options.security, options.service.own_user.as_deref());
    let identity = match &security.kerberos {
        Some(it) => Identity::Kerberos { login: &it.login, user: None, server: &it.servers },
        None => Identity::User(user.unwrap_or("yarn")),
    };
    let mut client =
        Client::connect_with(peer.admin.clone(), ha::PROTOCOL, identity, &security.protection)
            .await?;
    client.call("getServiceStatus", &Empty {}).await
}
