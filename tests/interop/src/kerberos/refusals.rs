//! What a secure server must refuse. Each is tried on Hadoop's ResourceManager and on ours.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use niddy_hadoop_rpc::{Client, ClientError, Identity, Protection};
use niddy_yarn_protocol::common::{Empty, NodeId, Token};
use niddy_yarn_protocol::delegation::{DelegationClaim, Get, OfToken};
use niddy_yarn_protocol::{Message, client, tracker};

use super::{SERVER, Secure, TOKEN_SECONDS, call_with};
use crate::cluster::{CLIENTS, TRACKER, block_on};
use crate::relay::Relay;

/// For each case: the exception's class or the HTTP status, and what our audit log must then have.
type Outcomes = BTreeMap<&'static str, (String, &'static str)>;

const METRICS: &str = "/ws/v1/cluster/metrics";

/// Alice's.
pub(super) fn cookie(secure: &Secure) -> Result<String> {
    Ok(secure.web_as("alice", METRICS)?.1)
}

fn class(result: Result<(), ClientError>) -> String {
    match result {
        Ok(()) => "let through".to_owned(),
        Err(ClientError::Fault(fault)) => {
            fault.class().rsplit('.').next().unwrap_or_default().to_owned()
        }
        Err(ClientError::Io(_)) => "closed".to_owned(),
    }
}

async fn call(client: Result<Client, ClientError>) -> Result<(), ClientError> {
    client?.call::<Empty>("getClusterMetrics", &Empty {}).await.map(drop)
}

/// `expiring` is a token that nobody renews.
pub(super) fn provoke(secure: &Secure, expiring: &Token) -> Result<Outcomes> {
    let mut outcomes = Outcomes::new();
    block_on(async {
        call(secure.connect("alice", None).await).await?;
        call(secure.connect("bob", Some("alice")).await).await?;
        let cases = [
            of_callers(secure).await,
            of_frames(secure).await?,
            of_tokens(secure, expiring).await?,
        ];
        outcomes.extend(
            cases
                .into_iter()
                .flatten()
                .map(|(case, result, audited)| (case, (class(result), audited))),
        );
        Ok(())
    })?;
    let forged = cookie(secure)?.replace("u=alice", "u=bob");
    for (case, reply, audited) in [
        ("a page with no ticket", secure.web(&format!("{METRICS}?user.name=alice"), &[])?, ""),
        ("a forged cookie", secure.web(METRICS, &[("Cookie", &forged)])?, "Invalid signature"),
        (
            "a page for another realm",
            secure.web_as("mallory", METRICS)?,
            "USER=mallory@OTHER.TEST\tIP=127.0.0.1\tOPERATION=Sign In",
        ),
        (
            "a page for another user",
            secure.web_as("alice", &format!("{METRICS}?doAs=carol"))?,
            "not allowed to impersonate carol",
        ),
    ] {
        outcomes.insert(case, (reply.0.to_string(), audited));
    }
    let passed =
        outcomes.iter().find(|(_, (outcome, _))| ["let through", "200"].contains(&&**outcome));
    ensure!(passed.is_none(), "it took {passed:?}");
    Ok(outcomes)
}

type Case = (&'static str, Result<(), ClientError>, &'static str);

async fn of_callers(secure: &Secure<'_>) -> Vec<Case> {
    let alice =
        Identity::Kerberos { login: &secure.realm.login("alice"), user: None, server: SERVER };
    let as_node = async {
        let request =
            tracker::Unregister { node: NodeId { host: "localhost".to_owned(), port: 1 } };
        Client::connect(TRACKER, tracker::PROTOCOL, alice)
            .await?
            .call::<Empty>("unRegisterNodeManager", &request)
            .await
            .map(drop)
    };
    let weaker =
        Client::connect_with(CLIENTS, client::PROTOCOL, alice, &[Protection::Integrity]).await;
    vec![
        (
            "no ticket",
            call(Client::connect(CLIENTS, client::PROTOCOL, Identity::User("alice")).await).await,
            "SIMPLE authentication is not enabled",
        ),
        (
            "another realm",
            call(secure.connect("mallory", None).await).await,
            "No rules applied to mallory@OTHER.TEST",
        ),
        (
            "a user outside the service ACL",
            call(secure.connect("carol", None).await).await,
            "carol is not authorized for protocol",
        ),
        ("a user posing as a node", as_node.await, "only accessible by nm/localhost"),
        (
            "impersonation without leave",
            call(secure.connect("alice", Some("bob")).await).await,
            "not allowed to impersonate bob",
        ),
        ("less protection", call(weaker).await, "none of the protections offered"),
    ]
}

async fn of_frames(secure: &Secure<'_>) -> Result<Vec<Case>> {
    let (relay, mut cases) = (Relay::to(CLIENTS)?, Vec::new());
    let repeat: fn(&mut Vec<u8>) = |bytes| bytes.extend_from_within(..);
    let alter: fn(&mut Vec<u8>) =
        |bytes| bytes.iter_mut().rev().skip(30).take(1).for_each(|byte| *byte ^= 1);
    for (case, tamper, audited) in [
        ("a replayed frame", repeat, "repeated or out of order"),
        ("an altered frame", alter, "GSS failed"),
    ] {
        let alice =
            Identity::Kerberos { login: &secure.realm.login("alice"), user: None, server: SERVER };
        let mut client = Client::connect(relay.address, client::PROTOCOL, alice).await?;
        client.call::<Empty>("getClusterMetrics", &Empty {}).await?;
        relay.tamper_once(tamper);
        // The first of two copies may be answered. Either server then ends the connection, with or without a word.
        let _ = client.call::<Empty>("getClusterMetrics", &Empty {}).await;
        let next = client.call::<Empty>("getClusterMetrics", &Empty {}).await;
        cases.push((
            case,
            next.map(drop).map_err(|_| ClientError::Io(std::io::ErrorKind::BrokenPipe.into())),
            audited,
        ));
    }
    Ok(cases)
}

async fn of_tokens(secure: &Secure<'_>, expiring: &Token) -> Result<Vec<Case>> {
    let token = secure.token().await?;
    let (request, identity) = (
        OfToken { token: token.clone() },
        Identity::Token { identifier: &token.identifier, password: &token.password },
    );
    let mut holder = Client::connect(CLIENTS, client::PROTOCOL, identity).await?;
    let another =
        holder.call::<Empty>("getDelegationToken", &Get { renewer: "bob".to_owned() }).await;
    let forged = call_with(&Token { password: vec![0; 20], ..token.clone() }).await;
    let mut alice = secure.connect("alice", None).await?;
    let renewal = alice.call::<Empty>("renewDelegationToken", &request).await;
    alice.call::<Empty>("cancelDelegationToken", &request).await?;
    let issued = Duration::from_millis(
        DelegationClaim::decode(&*expiring.identifier)?.issued_at.try_into()?,
    );
    let expiry = issued + Duration::from_secs(TOKEN_SECONDS + 1);
    tokio::time::sleep(expiry.saturating_sub(SystemTime::UNIX_EPOCH.elapsed()?)).await;
    Ok(vec![
        ("a token fetching another", another.map(drop), "issued only with kerberos"),
        ("a forged token", forged, "Mismatched response"),
        ("a renewal by another than the renewer", renewal.map(drop), "non-matching renewer bob"),
        ("a cancelled token", call_with(&token).await, "can't be found in cache"),
        ("an expired token", call_with(expiring).await, "token (RM_DELEGATION_TOKEN 1)"),
    ])
}

pub(super) fn compare(secure: &Secure, hadoops: &Outcomes, ours: &Outcomes) -> Result<()> {
    // There an exception escapes in Hadoop, which then closes the connection or answers 500.
    let is_clearer = |case: &str, own: &str| {
        case.ends_with("another realm") && ["AccessControlException", "403"].contains(&own)
    };
    let differences = hadoops
        .iter()
        .zip(ours)
        .filter(|(theirs, own)| theirs != own && !is_clearer(own.0, &own.1.0));
    let differences = Vec::from_iter(differences);
    ensure!(differences.is_empty(), "Hadoop's, and then ours: {differences:#?}");
    std::thread::sleep(Duration::from_millis(500));
    let audit = fs::read_to_string(secure.cluster.path("state/rm-audit.log"))?;
    ours.iter().try_for_each(|(case, (_, words))| {
        ensure!(
            audit.lines().any(|it| it.contains("RESULT=FAILURE") && it.contains(words)),
            "{case} is not in:\n{audit}"
        );
        Ok(())
    })
}
