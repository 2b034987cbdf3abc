//! Jobs whose tokens must be renewed, replaced and cancelled.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use niddy_fakes::User;
use niddy_security::http;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::delegation::HDFS_KIND;
use niddy_yarn_protocol::launch::LaunchContext;
use niddy_yarn_protocol::{Credentials, Entry, Message};
use serde_json::Value;

use super::Secure;
use super::realm::TICKET_SECONDS;
use super::services::HDFS_TOKEN_SECONDS;
use crate::Suite;
use crate::cluster::{block_on, local};
use crate::jobs::{self, Gate};
use crate::process::{eventually, until};

const KMS: &str = "http://localhost:9600/kms/v1/";

pub(super) fn run(suite: &Suite, secure: &mut Secure) -> Result<()> {
    suite.check("a KMS's token, and a silent NameNode", || block_on(other_tokens(secure)))?;
    secure.cluster.start_node(1)?;
    let gate = Gate::new(&secure.cluster, "long")?;
    let mut client = jobs::shell(&secure.cluster, &gate, "default")?;
    until("its containers", || client.must_run().and_then(|()| Ok(gate.arrivals()? == 2)))?;
    let began = Instant::now();
    suite.check("a job outlives our ticket, our keytab and its HDFS token", || {
        secure.realm.change_key()?;
        std::thread::sleep(
            Duration::from_secs(HDFS_TOKEN_SECONDS.max(2 * TICKET_SECONDS))
                .saturating_sub(began.elapsed()),
        );
        // The next master's node must fetch its jar, which only a new token lets it do.
        secure.cluster.nodes.remove(&1);
        secure.cluster.start_node(2)?;
        until("a second attempt's containers", || Ok(gate.arrivals()? == 4))?;
        gate.open()?;
        let is_done = |app: &&Value| app["name"] == "long" && app["finalStatus"] != "UNDEFINED";
        let app = eventually("its end", || {
            Ok(secure.rest("apps")?["apps"]["app"]
                .as_array()
                .and_then(|it| it.iter().find(is_done).cloned()))
        })?;
        ensure!(app["finalStatus"] == "SUCCEEDED", "it ended so: {}", app["diagnostics"]);
        Ok(())
    })
}

fn with_token(token: &Token) -> Submission {
    let entry =
        Entry { alias: token.service.clone().into(), token: token.clone(), secret: Vec::new() };
    let credentials = Some(Credentials { tokens: vec![entry], secrets: Vec::new() }.write());
    let launch_context = LaunchContext { credentials, ..LaunchContext::default() }.encode_to_vec();
    Submission { unmanaged: true, launch_context, ..Submission::default() }
}

async fn other_tokens(secure: &Secure<'_>) -> Result<()> {
    let ticket = http::authorization(Some(&secure.realm.login("alice")), "localhost")
        .map_err(anyhow::Error::msg)?;
    let get = |query: &str, header: (&str, &str)| {
        let request = ureq::get(format!("{KMS}{query}")).header(header.0, header.1).config();
        request.proxy(None).http_status_as_error(false).build().call()
    };
    let reply = get("?op=GETDELEGATIONTOKEN&renewer=yarn", ("Authorization", &ticket))?
        .body_mut()
        .read_to_string()?;
    let reply: Value = serde_json::from_str(&reply).context(reply.clone())?;
    let text = reply["Token"]["urlString"].as_str().context("there is no token")?;
    let token = Credentials::read_token(&BASE64_URL_SAFE_NO_PAD.decode(text)?)?;
    let token = Token { service: "kms://http@localhost:9600/kms".to_owned(), ..token };
    // Past the filter there is nothing, so a valid token earns a 404.
    let is_valid = || anyhow::Ok(get("none", ("X-Hadoop-Delegation-Token", text))?.status() == 404);

    let silent = TcpListener::bind(local(0))?;
    let stuck = Token {
        kind: HDFS_KIND.to_owned(),
        service: silent.local_addr()?.to_string(),
        ..token.clone()
    };
    let mut first = User { client: secure.connect("alice", None).await? };
    let mut second = User { client: secure.connect("alice", None).await? };
    let quick = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        (second.submit(with_token(&token)).await, Instant::now())
    };
    let (refusal, (id, accepted_at)) = tokio::join!(first.submit(with_token(&stuck)), quick);
    let refusal = refusal.err().map(|why| why.to_string()).unwrap_or_default();
    ensure!(
        refusal.contains("Failed to renew token") && refusal.contains("did not answer"),
        "it said {refusal:?}"
    );
    ensure!(accepted_at.elapsed() > Duration::from_secs(3), "the other job was held up");
    // That took longer than the token lasts by itself.
    ensure!(is_valid()?, "the KMS's token was not renewed");
    second.kill(id?).await?;
    tokio::time::sleep(Duration::from_secs(3)).await;
    ensure!(!is_valid()?, "the KMS's token was not cancelled");
    Ok(())
}
