//! Delegation tokens and RPC's protection, which need no KDC.

use niddy_hadoop_rpc::{Client, Identity, Protection};
use niddy_server::Addresses;
use niddy_store::MemoryDisk;
use niddy_yarn_protocol::client;
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::delegation::{Get, OfToken, Renewed};

use crate::peers::{Worker, ann, job};
use crate::site::Site;
use crate::{assert_has, refusal};

async fn issue(server: Addresses) -> OfToken {
    let request = Get { renewer: "bo/host@A.TEST".to_owned() };
    ann(server).await.client.call("getDelegationToken", &request).await.unwrap()
}

async fn holder(
    server: Addresses,
    token: &Token,
    levels: &[Protection],
) -> niddy_fakes::Answer<niddy_fakes::User> {
    let identity = Identity::Token { identifier: &token.identifier, password: &token.password };
    let client = Client::connect_with(server.client, client::PROTOCOL, identity, levels).await?;
    Ok(niddy_fakes::User { client })
}

#[tokio::test]
async fn a_token_stands_for_its_owner_through_a_restart_until_it_is_cancelled() {
    let (site, disk) = (Site::new(), MemoryDisk::default());
    let running = site.serve_on(&disk).unwrap();
    let issued = issue(running.addresses()).await;
    drop(running);
    let running = site.serve_on(&disk).unwrap();
    let server = running.addresses();
    let mut user = holder(server, &issued.token, &Protection::ALL).await.unwrap();
    let id = user.submit(job("a")).await.unwrap();
    assert_eq!(user.report(id).await.unwrap().user, "ann");
    assert_ne!(issue(server).await.token.identifier, issued.token.identifier);

    let call = async |name, method| {
        let mut user = niddy_fakes::User::connect(server.client, name).await.unwrap();
        user.client.call::<Renewed>(method, &issued).await
    };
    assert_has(refusal(call("ann", "renewDelegationToken").await), "non-matching renewer bo");
    assert!(call("bo", "renewDelegationToken").await.unwrap().expires_at > 0);
    assert_has(refusal(call("cy", "cancelDelegationToken").await), "not authorized to cancel");
    call("ann", "cancelDelegationToken").await.unwrap();
    drop(running);
    let running = site.serve_on(&disk).unwrap();
    let cancelled = refusal(holder(running.addresses(), &issued.token, &Protection::ALL).await);
    assert!(cancelled.class().ends_with("InvalidToken"), "{cancelled:?}");
}

#[tokio::test]
async fn under_privacy_a_job_runs_and_a_weaker_client_is_refused() {
    let running = Site::new()
        .with("hadoop.rpc.protection", "privacy")
        .serve_on(&MemoryDisk::default())
        .unwrap();
    let server = running.addresses();
    let mut worker = Worker::join(server).await;
    let mut job = worker.run(server, job("a")).await;
    worker.grant(&mut job.master).await;

    let OfToken { token } = issue(server).await;
    // Its reply takes several tokens.
    let long = client::Submission { name: "x".repeat(16_000), ..crate::peers::job("a") };
    let mut user = holder(server, &token, &[Protection::Privacy]).await.unwrap();
    for _ in 0..5 {
        user.submit(long.clone()).await.unwrap();
    }
    assert_eq!(user.reports().await.unwrap().iter().filter(|it| it.name == long.name).count(), 5);
    let weaker = holder(server, &token, &[Protection::Authentication, Protection::Integrity]).await;
    assert_has(refusal(weaker), "No common protection layer");
}

#[tokio::test]
async fn service_acls_hold_at_a_connection_and_a_missing_file_does_not_open_them() {
    let site = Site::new().with("hadoop.security.authorization", "true");
    let policy = |acl: &str| {
        let key = "security.applicationclient.protocol.acl";
        let text = format!(
            "<configuration><property><name>{key}</name><value>{acl}</value></property></configuration>"
        );
        std::fs::write(site.path("hadoop-policy.xml"), text).unwrap();
    };
    policy(" ");
    let (_process, server) = site.start();
    let refresh = async || {
        crate::peers::administer(
            server,
            "refreshServiceAcls",
            &niddy_yarn_protocol::common::Empty {},
        )
        .await
    };
    assert_has(refusal(ann(server).await.reports().await), "ann is not authorized for protocol");
    site.await_log("rm-audit.log", "USER=ann\tIP=127.0.0.1\tOPERATION=Connect").await;
    std::fs::remove_file(site.path("hadoop-policy.xml")).unwrap();
    assert_has(refusal(refresh().await), "hadoop-policy.xml is gone");
    policy("ann");
    refresh().await.unwrap();
    ann(server).await.reports().await.unwrap();
}
