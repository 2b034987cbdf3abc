//! Who may connect and join, and what they must not learn.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use niddy_config::Severity;
use niddy_fakes::{Answer, Master, Node, User};
use niddy_hadoop_rpc::{Client, Identity};
use niddy_records::NodeId;
use niddy_server::Addresses;
use niddy_store::MemoryDisk;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::{Empty, Token};
use niddy_yarn_protocol::launch::{LaunchContext, Variable};
use niddy_yarn_protocol::token::{Key, MasterClaim};
use niddy_yarn_protocol::tracker::action;
use niddy_yarn_protocol::{Credentials, Entry, Message, admin, exception, master};

use crate::peers::{Worker, administer, ann, job};
use crate::site::Site;
use crate::{assert_has, refusal};

const ALLOWED: &str = "niddy.allowed-addresses";
const FORBIDDEN: &str = "org.apache.hadoop.security.AccessControlException";
const INVALID_TOKEN: &str = "org.apache.hadoop.security.token.SecretManager$InvalidToken";

fn errors(site: &Site) -> Vec<String> {
    let all = niddy_server::check(&site.sources().load());
    all.iter().filter(|it| it.severity() == Severity::Error).map(ToString::to_string).collect()
}

async fn refresh_nodes(server: Addresses) -> Answer<Empty> {
    administer(server, "refreshNodes", &admin::RefreshNodes::default()).await
}

#[test]
fn it_listens_beyond_loopback_only_once_it_is_told_who_may_connect() {
    let server = Site::new().serve_on(&MemoryDisk::default()).unwrap();
    let Addresses { client, master, tracker, admin } = server.addresses();
    assert!([client, master, tracker, admin].iter().all(|address| address.ip().is_loopback()));

    let ports = ["", "scheduler.", "resource-tracker.", "admin.", "webapp."];
    let ports = ports.map(|port| (format!("{port}address"), "0.0.0.0:0"));
    let hosts = ["hostname", "bind-host"].map(|key| (key.to_owned(), "0.0.0.0"));
    for (key, value) in ports.into_iter().chain(hosts) {
        let site = Site::new().with(&format!("yarn.resourcemanager.{key}"), value);
        assert_has(errors(&site).concat(), &format!("only once {ALLOWED} lists who may"));
        assert_eq!(errors(&site.with(ALLOWED, "*")), [""; 0]);
    }
    assert_has(errors(&Site::new().with(ALLOWED, "10.1.0.0/33")).concat(), "not an IP address");
}

#[tokio::test]
async fn an_address_that_is_not_listed_is_refused_on_every_port() {
    let (disk, node) = (MemoryDisk::default(), NodeId::new("worker.invalid", 1));
    let running = Site::new().with(ALLOWED, "127.0.0.2, 127.1.0.0/16").serve_on(&disk).unwrap();
    let server = running.addresses();
    for refused in [
        refusal(ann(server).await.submit(job("a")).await),
        refusal(Master::register(server.master, &Token::default()).await),
        refusal(Node::register(server.tracker, node, 1).await),
        refusal(refresh_nodes(server).await),
    ] {
        assert_eq!(refused.class(), FORBIDDEN);
        assert_eq!(refused.to_string(), format!("127.0.0.1 is not in {ALLOWED}"));
    }
    for listed in ["127.0.0.2,127.0.0.1", "127.0.0.0/24", "*"] {
        let running = Site::new().with(ALLOWED, listed).serve_on(&MemoryDisk::default()).unwrap();
        ann(running.addresses()).await.submit(job("a")).await.unwrap();
    }
}

#[tokio::test]
async fn a_config_that_asks_for_more_safety_than_there_is_is_refused() {
    for (key, value, why) in [
        ("hadoop.security.authentication", "kerberos", "it needs yarn.resourcemanager.keytab"),
        ("hadoop.security.authentication", "token", "expected simple or kerberos"),
        (
            "hadoop.rpc.protection",
            "privacy,secrecy",
            "expected authentication, integrity or privacy",
        ),
        (
            "hadoop.security.sasl.mechanism",
            "SCRAM-SHA-256",
            "does not support another SASL mechanism",
        ),
        ("hadoop.security.auth_to_local", "RULE:[1:$2]", "names a part beyond $1"),
        (
            "hadoop.http.authentication.type",
            "org.example.Jwt",
            "will not serve its pages more weakly",
        ),
        ("yarn.http.policy", "HTTPS_ONLY", "it needs ssl.server.keystore.location"),
        ("yarn.resourcemanager.ha.enabled", "true", "must name two or more servers"),
    ] {
        let said = Site::new().with(key, value).refusal().await;
        assert_has(&said, key);
        assert_has(&said, why);
    }
}

#[test]
fn what_would_block_a_pair_is_named_and_a_secret_is_not() {
    let settings = [
        ("ha.enabled", "true"),
        ("ha.rm-ids", "a,b"),
        ("ha.id", "a"),
        ("hostname.a", "127.0.0.1"),
        ("hostname.b", "127.0.0.2"),
        ("cluster-id", "wool"),
        ("zk-address", "127.0.0.1:1"),
    ];
    let pair = || {
        settings.iter().fold(Site::new(), |it, (key, value)| {
            it.with(&format!("yarn.resourcemanager.{key}"), value)
        })
    };
    assert_eq!(errors(&pair()), [""; 0]);
    for (key, value) in [
        ("yarn.resourcemanager.ha.curator-leader-elector.enabled", "true"),
        ("yarn.resourcemanager.store.class", "org.example.FileSystemRMStateStore"),
        ("yarn.scheduler.configuration.store.class", "zk"),
        ("yarn.resourcemanager.ha.id", "c"),
        ("hadoop.zk.auth", "hunter2"),
        ("hadoop.zk.acl", "digest:ann:hunter2"),
    ] {
        let said = errors(&pair().with(key, value)).concat();
        assert!(said.contains(key) && !said.contains("hunter2"), "{key}: {said}");
    }
}

#[tokio::test]
async fn only_included_nodes_get_the_keys() {
    let site = Site::new().with("yarn.resourcemanager.nodes.include-path", "included");
    assert_has(site.refusal().await, "include-path");
    fs::write(site.path("included"), "one.invalid\nTWO.invalid\n").unwrap();
    let (_process, server) = site.start();
    let join = async |host| Node::register(server.tracker, NodeId::new(host, 1), 1).await.unwrap();
    let (mut one, mut two) = (join("one.invalid").await, join("two.invalid").await);
    assert!(one.registered.container_key.is_some() && two.registered.node_key.is_some());

    let mut stranger = join("three.invalid").await;
    let (answer, orders) = (stranger.registered.clone(), stranger.heartbeat().await.unwrap());
    assert_eq!(answer.action, action::SHUT_DOWN);
    let keys = [answer.container_key, answer.node_key, orders.container_key, orders.node_key];
    assert!(keys.iter().all(Option::is_none));

    fs::write(site.path("included"), "one.invalid three.invalid").unwrap();
    refresh_nodes(server).await.unwrap();
    assert_eq!(one.heartbeat().await.unwrap().action, action::CARRY_ON);
    assert_eq!(two.heartbeat().await.unwrap().action, action::SHUT_DOWN);
    assert_eq!(join("two.invalid").await.registered.action, action::SHUT_DOWN);
    assert_eq!(join("three.invalid").await.registered.action, action::CARRY_ON);
}

#[tokio::test]
async fn a_forged_token_is_refused_while_the_real_master_carries_on() {
    let running = Site::new().serve_on(&MemoryDisk::default()).unwrap();
    let server = running.addresses();
    let mut worker = Worker::join(server).await;
    let (mut real, other) =
        (worker.run(server, job("a")).await, worker.run(server, job("b")).await);
    let claim = MasterClaim::decode(&*real.token.identifier).unwrap();
    let nodes_key = worker.node.registered.node_key.clone().unwrap();
    for forged in [
        Token { password: other.token.password.clone(), ..real.token.clone() },
        Token { password: Vec::new(), ..real.token.clone() },
        Token { identifier: vec![0xFF; 30], ..real.token.clone() },
        Key { id: claim.key, ..Key::random() }.master_token(claim.attempt.clone()),
        nodes_key.master_token(claim.attempt.clone()),
        real.container_token.clone(),
    ] {
        // As in Hadoop, a wrong password fails in SASL, and an unknown key before that.
        let key = MasterClaim::decode(&*forged.identifier).map(|it| it.key);
        let class =
            if key == Ok(claim.key) { "javax.security.sasl.SaslException" } else { INVALID_TOKEN };
        assert_eq!(refusal(Master::register(server.master, &forged).await).class(), class);
    }
    let mut tokenless =
        Client::connect(server.master, master::PROTOCOL, Identity::User("ann")).await.unwrap();
    assert_eq!(refusal(tokenless.call::<Empty>("allocate", &Empty {}).await).class(), FORBIDDEN);

    while !ann(server).await.kill(other.id).await.unwrap() {}
    let outlived = refusal(Master::register(server.master, &other.token).await);
    assert!([exception::INVALID_MASTER_REQUEST, INVALID_TOKEN].contains(&outlived.class()));
    worker.grant(&mut real.master).await;
}

#[tokio::test]
async fn no_token_key_or_credential_is_logged_at_any_level() {
    let site = Site::new();
    let (process, server) = site.start_as(site.command().env("RUST_LOG", "trace"));
    let (password, variable) = (b"password of a token for HDFS".to_vec(), "in the environment");
    let token = Token { password: password.clone(), ..Token::default() };
    let tokens = vec![Entry { alias: b"hdfs".into(), token, ..Entry::default() }];
    let credentials = Credentials { tokens, secrets: Vec::new() }.write();
    let carrying = |credentials: &[u8]| {
        let environment = vec![Variable { name: "SECRET".into(), value: variable.into() }];
        let credentials = Some(credentials.to_vec());
        let context = LaunchContext { credentials, environment, ..LaunchContext::default() };
        Submission { launch_context: context.encode_to_vec(), ..job("a") }
    };
    let mut worker = Worker::join(server).await;
    let mut job = worker.run(server, carrying(&credentials)).await;
    let granted = worker.grant(&mut job.master).await;
    refusal(ann(server).await.submit(carrying(&credentials[..credentials.len() - 1])).await);
    let forged = Token { identifier: vec![1], ..job.token.clone() };
    refusal(Master::register(server.master, &forged).await);
    worker.finish(&mut job).await;
    process.stop().await;

    let (log, keys) = (site.log(), worker.node.registered);
    assert_has(&log, "Call refused");
    assert_has(&log, "Master registered");
    for secret in [
        &password,
        variable.as_bytes(),
        &job.token.password,
        &job.container_token.password,
        &granted.granted[0].token.as_ref().unwrap().password,
        &granted.node_tokens[0].token.password,
        &keys.container_key.unwrap().secret,
        &keys.node_key.unwrap().secret,
    ] {
        let hex = String::from_iter(secret.iter().map(|byte| format!("{byte:02x}")));
        let list = format!("{secret:?}").replace(['[', ']'], "");
        let text = [String::from_utf8_lossy(secret).into(), secret.escape_ascii().to_string()];
        for form in [hex, BASE64.encode(secret), list.replace(' ', ""), list].iter().chain(&text) {
            assert!(!log.contains(form), "{form} is in:\n{log}");
        }
    }
    assert_has(String::from_utf8_lossy(job.context.credentials()), "password of a token for HDFS");
}

#[tokio::test]
async fn acls_go_by_users_and_their_groups() {
    let site = Site::new()
        .with("yarn.acl.enable", "true")
        .with("yarn.admin.acl", "boss")
        .with("hadoop.user.group.static.mapping.overrides", "ann=staff;bo=guests;boss=")
        .with("yarn.scheduler.capacity.root.acl_submit_applications", "boss")
        .with("yarn.scheduler.capacity.root.acl_administer_queue", "boss")
        .with("yarn.scheduler.capacity.root.a.acl_submit_applications", "nobody staff");
    let running = site.serve_on(&MemoryDisk::default()).unwrap();
    let server = running.addresses();
    let user = async |name| User::connect(server.client, name).await.unwrap();
    let id = user("ann").await.submit(job("a")).await.unwrap();
    assert_has(refusal(user("bo").await.submit(job("a")).await), "acl_submit_applications");
    assert_has(refusal(user("bo").await.kill(id).await), "bo cannot perform operation MODIFY_APP");
    assert_has(refusal(user("ann").await.move_to(id, "b").await), "cannot submit");
    assert_has(refusal(refresh_nodes(server).await), "ann is not in yarn.admin.acl");
    let impostor = Identity::Proxy { user: "boss", real_user: "bo" };
    let client = Client::connect(server.client, niddy_yarn_protocol::client::PROTOCOL, impostor);
    let mut impostor = User { client: client.await.unwrap() };
    assert_has(refusal(impostor.kill(id).await), "not allowed to impersonate boss");
    assert!(user("boss").await.kill(id).await.unwrap());
}
