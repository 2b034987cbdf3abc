//! The REST API, the metrics and the health route.

use std::fs;

use niddy_fakes::{User, slots};
use niddy_yarn_protocol::client::Submission;
use serde_json::json;

use crate::assert_has;
use crate::peers::{Worker, ann, job};
use crate::site::Site;

const JSON: &str = "Content-Type: application/json";
const SECRET: &str = "Authorization: Bearer purl";
const KILL: &str = r#"{"state": "KILLED"}"#;

#[tokio::test]
async fn each_filter_chooses_the_applications_that_it_should() {
    let site = Site::new();
    let (process, server) = site.start();
    let (web, mut worker) = (process.web(), Worker::join(server).await);
    let named = |name: &str, queue| Submission { name: name.into(), ..job(queue) };
    worker.run(server, Submission { kind: "SPARK".into(), ..named("runs", "a") }).await;
    let killed = ann(server).await.submit(named("killed", "a")).await.unwrap();
    ann(server).await.kill(killed).await.unwrap();
    let tagged = Submission { tags: vec!["Daily".into()], unmanaged: true, ..named("waits", "b") };
    User::connect(server.client, "bo").await.unwrap().submit(tagged).await.unwrap();
    let all = web.until("apps", "/apps/app/2/applicationTags", "daily").await;
    web.until("apps", "/apps/app/2/state", "ACCEPTED").await;

    let ended = &all["apps"]["app"][1]["finishedTime"];
    for (query, expected) in [
        ("states=running,KILLED", "runs killed"),
        ("state=ACCEPTED&user=", "waits"),
        ("finalStatus=UNDEFINED&limit=1", "runs"),
        ("user=bo", "waits"),
        ("queue=a", "runs killed"),
        ("queue=root&name=waits", "waits"),
        ("queue=oot", ""),
        ("applicationTypes=spark,tez", "runs"),
        ("applicationTags=DAILY", "waits"),
        (&format!("finishedTimeBegin={ended}&finishedTimeEnd={ended}"), "killed"),
        ("startedTimeEnd=1", ""),
    ] {
        let reply = web.rest(&format!("apps?{query}")).await;
        let apps = reply["apps"]["app"].as_array().into_iter().flatten();
        assert_eq!(
            Vec::from_iter(apps.flat_map(|it| it["name"].as_str())).join(" "),
            expected,
            "{query}"
        );
    }
    for query in ["states=nope", "limit=0", "limit=x", "startedTimeBegin=2&startedTimeEnd=1"] {
        assert_eq!(web.get(&format!("/ws/v1/cluster/apps?{query}")).await.status, 400, "{query}");
    }
    assert_eq!(web.rest("apps?user=cy").await, json!({"apps": {}}));

    let metrics = web.get("/metrics").await.body;
    assert_has(&metrics, "niddy_queue_memory_bytes{kind=\"used\",queue=\"root.a\"} 1073741824\n");
    assert_has(&metrics, "niddy_applications_total{event=\"killed\",queue=\"root.a\"} 1\n");
    assert_eq!(web.get("/healthz").await.body, "ok\n");
}

#[tokio::test]
async fn a_change_needs_the_secret_the_right_to_make_it_and_no_other_site() {
    let site = Site::new()
        .with("niddy.web.secret-file", "secret")
        .with("yarn.cluster.max-application-priority", "5")
        .with("yarn.acl.enable", "true")
        .with("yarn.admin.acl", "boss")
        .with("yarn.scheduler.capacity.root.acl_administer_queue", "boss");
    assert_has(site.refusal().await, "niddy.web.secret-file");
    fs::write(site.path("secret"), "\u{feff}purl\r\n").unwrap();
    let (process, server) = site.start();
    let (web, id) = (process.web(), ann(server).await.submit(job("a")).await.unwrap());
    let put =
        |part: &str, user: &str| format!("PUT /ws/v1/cluster/apps/{id}/{part}?user.name={user}");
    for (user, headers, body, status) in [
        ("ann", &[JSON][..], KILL, 401),
        ("ann", &[JSON, "Authorization: Bearer pur"], KILL, 401),
        ("ann", &[JSON, SECRET, "Origin: http://elsewhere.invalid"], KILL, 403),
        ("ann", &[JSON, SECRET, "Sec-Fetch-Site: cross-site"], KILL, 403),
        ("ann", &[SECRET], KILL, 415),
        ("ann", &[JSON, SECRET], r#"{"state": "FINISHED"}"#, 400),
        ("bo", &[JSON, SECRET], KILL, 403),
        ("", &[JSON, SECRET], KILL, 403),
    ] {
        assert_eq!(
            web.send(&put("state", user), headers, body).await.status,
            status,
            "{headers:?}"
        );
    }
    assert_eq!(web.send("POST /ws/v1/cluster/apps", &[JSON, SECRET], "{}").await.status, 403);
    assert_eq!(web.rest(&format!("apps/{id}/state")).await, json!({"state": "ACCEPTED"}));

    for (part, body, result) in [
        ("priority", r#"{"priority": 9}"#, r#"{"priority":5}"#),
        ("queue", r#"{"queue": "b"}"#, r#"{"queue":"root.b"}"#),
        ("state", KILL, r#"{"state":"KILLED"}"#),
    ] {
        assert_eq!(web.send(&put(part, "ann"), &[JSON, SECRET], body).await.body, result);
    }
}

#[tokio::test]
async fn with_no_secret_nothing_changes_and_an_address_that_is_not_listed_reads_nothing() {
    let site = Site::new();
    let (process, server) = site.start();
    let id = ann(server).await.submit(job("a")).await.unwrap();
    let put = format!("PUT /ws/v1/cluster/apps/{id}/state");
    assert_has(process.web().send(&put, &[JSON, SECRET], KILL).await.body, "are off until");

    let site = Site::new().with("niddy.allowed-addresses", "127.0.0.2");
    let (process, _) = site.start();
    for path in ["/cluster", "/ws/v1/cluster/info", "/metrics", "/healthz", "/proxy/x"] {
        assert_eq!(process.web().get(path).await.status, 403);
    }
}

#[tokio::test]
async fn a_waiting_application_has_its_reason_its_setting_and_a_remedy() {
    const KEY: &str = "yarn.scheduler.capacity.root.a.maximum-am-resource-percent";
    let site = Site::new().with(KEY, "0.2");
    let (process, server) = site.start();
    let (web, mut worker) = (process.web(), Worker::join(server).await);
    let running = worker.run(server, job("a")).await.id;
    let large = Submission { name: "<i>large".into(), master_size: Some(slots(3)), ..job("a") };
    let id = ann(server).await.submit(large).await.unwrap();
    web.until("apps", "/apps/app/0/runningContainers", 1).await;

    // The queue's 8 GB times 0.4 is the first value that rounds up to both masters' 4 GB.
    let answer = web.until(&format!("apps/{id}/wait"), "/remedy/value", "0.4").await;
    assert_eq!([&answer["reason"], &answer["setting"]["key"]], ["master-limit", KEY]);
    assert_eq!(answer["holders"][0]["id"], running.to_string());
    assert_eq!(web.rest(&format!("apps/{running}/wait")).await["reason"], json!(null));
    assert_has(&web.rest(&format!("apps/{id}")).await["app"]["diagnostics"], KEY);
    assert_has(&web.rest("apps").await["apps"]["app"][1]["diagnostics"], KEY);
    let page = web.get(&format!("/cluster/app/{id}")).await.body;
    assert_has(&page, "It waits because in root.a, the user's masters have used up their share.");
    assert_has(&page, "<h1>&lt;i&gt;large</h1>");
}
