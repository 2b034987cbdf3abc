//! The replies of a running ResourceManager.

use std::time::Duration;

use niddy_advice::Answer;
use niddy_records::ApplicationId;
use niddy_security::{KeyStore, http};
use niddy_workload::{Encoding, Snapshot, hadoop_version, read_reply};
use ureq::{Agent, ResponseExt};

use crate::inputs::Invalid;

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const BY_HAND: &str = "save its apps, nodes and scheduler replies with curl, and use --snapshot";

pub(super) struct Server {
    agent: Agent,
    /// Up to and including `/ws/v1/cluster`.
    base: String,
}

impl Server {
    /// `address` may be any URL that was copied from its pages, or just `host:port`.
    pub(super) fn at(address: &str) -> Result<Self, Invalid> {
        let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
        if !["http", "https"].contains(&scheme) {
            return Err(Invalid::because(format!("{address}: only http and https are spoken")));
        }
        let root = ["/ws/v1", "/cluster", "/ui2"].iter().filter_map(|page| rest.find(page)).min();
        let root = rest[..root.unwrap_or(rest.len())].trim_end_matches('/');
        let port = if root.contains([':', '/']) || address.contains("://") { "" } else { ":8088" };
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .tls_config(http::tls_config(&KeyStore::of_system()))
            .timeout_connect(Some(CONNECT_WITHIN))
            .timeout_global(Some(ANSWER_WITHIN));
        Ok(Self {
            agent: config.build().into(),
            base: format!("{scheme}://{root}{port}/ws/v1/cluster"),
        })
    }

    /// What niddy's own server says of `app`. Hadoop's has no such route.
    pub(super) fn own_answer(&self, app: &str) -> Option<Answer> {
        let id: ApplicationId = app.parse().ok()?;
        serde_json::from_slice(&self.get(&format!("apps/{id}/wait")).ok()?.1).ok()
    }

    /// The rules of niddy's own server. Hadoop's has no such route.
    pub(super) fn own_rules(&self) -> Option<String> {
        let reply: serde_json::Value = serde_json::from_slice(&self.get("rules").ok()?.1).ok()?;
        reply["rules"].as_str().map(str::to_owned)
    }

    /// The applications in queues, and `app` wherever it is, with the nodes and the queues.
    pub(super) fn snapshot(
        &self,
        app: Option<&str>,
        encoding: Encoding,
    ) -> Result<Snapshot, Invalid> {
        let apps = self.get("apps?states=ACCEPTED,RUNNING")?;
        let (nodes, scheduler) = (self.get("nodes")?, self.get("scheduler")?);
        let mut snapshot = Snapshot::parse(&apps, &nodes, Some(&scheduler), encoding)?;
        let info = self.get("info").ok();
        snapshot.hadoop_version = info.and_then(|info| hadoop_version(&info, encoding).ok());
        let unlisted = app.filter(|app| snapshot.apps.iter().all(|it| it.id != *app));
        if let Some(id) = unlisted.and_then(|app| app.parse::<ApplicationId>().ok())
            && let Ok((name, one)) = self.get(&format!("apps/{id}"))
        {
            let listed = (name, [&b"{\"apps\":"[..], &one, b"}"].concat());
            snapshot.apps.extend(Snapshot::parse(&listed, &nodes, None, encoding)?.apps);
        }
        Ok(snapshot)
    }

    /// The reply's URL and its bytes.
    fn get(&self, route: &str) -> Result<(String, Vec<u8>), Invalid> {
        let url = format!("{}/{route}", self.base);
        let failed = |why: String| Invalid::because(format!("cannot fetch {url}: {why}"));
        let (mut target, mut ticket) = (url.clone(), None);
        // A standby asks for a ticket, and then leads to the active server, which asks for its own.
        for _ in 0..3 {
            let request = self.agent.get(&target).header("Accept", "application/json");
            let request = ticket
                .iter()
                .fold(request, |request, ticket| request.header("Authorization", ticket));
            let mut reply = request.call().map_err(|why| match why.to_string() {
                why if why.contains("certificate") => {
                    failed(format!("{why}; name its authority's PEM file in SSL_CERT_FILE"))
                }
                why => failed(why),
            })?;
            let asks =
                reply.headers().get_all("WWW-Authenticate").iter().any(|it| it == http::NEGOTIATE);
            match reply.status().as_u16() {
                200..300 => return Ok(read_reply(&url, reply.body_mut().as_reader())?),
                401 if asks => {
                    let header =
                        http::authorization(None, reply.get_uri().host().unwrap_or_default());
                    ticket = Some(header.map_err(|why| {
                        failed(format!("it wants a Kerberos ticket, so run kinit ({why})"))
                    })?);
                    target = reply.get_uri().to_string();
                }
                401 | 403 => break,
                status => return Err(failed(format!("http status: {status}"))),
            }
        }
        Err(Invalid::because(format!("{url} wants to know who asks: {BY_HAND}")))
    }
}
