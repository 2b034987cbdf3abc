//! What operators' tools call.

use niddy_fakes::Node;
use niddy_records::NodeId;
use niddy_yarn_protocol::client::{ExpirySet, ExpiryTime, SetExpiry, Submission};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::peers::{Worker, ann, job};
use crate::site::Site;
use crate::web::Web;
use crate::{assert_has, refusal};

const JSON: &str = "Content-Type: application/json";
const TRUSTED: &str = "niddy.web.trusted-addresses";

async fn post(web: Web, route: &str, body: Value) -> (u16, String) {
    let reply = web.send(&format!("POST /ws/v1/cluster/{route}"), &[JSON], &body.to_string()).await;
    (reply.status, reply.body)
}

#[tokio::test]
async fn a_trusted_address_submits_and_kills_as_with_hadoop_and_no_browser_there_does() {
    let site = Site::new().with_acls().with(TRUSTED, "127.0.0.1");
    let (process, server) = site.start();
    assert_has(site.log(), "whoever calls from there may submit, kill and move as any user");
    let (web, mut worker) = (process.web(), Worker::join(server).await);
    let new: Value =
        serde_json::from_str(&post(web, "apps/new-application", json!({})).await.1).unwrap();
    let mut submission = json!({
        "application-id": new["application-id"],
        "queue": "a",
        "am-container-spec": {
            "commands": {"command": "knit one"},
            "environment": {"entry": [{"key": "ROWS", "value": "2"}]},
            "credentials": {"secrets": {"entry": {"key": "s", "value": "cHVybA=="}}},
        },
        "resource": {"memory": "a lot", "vCores": 1},
    });
    assert_has(post(web, "apps?user.name=ann", submission.clone()).await.1, "not a valid memory");
    submission["resource"]["memory"] = "1024".into();
    assert_eq!(post(web, "apps?user.name=ann", submission).await.0, 202);
    let running = worker.launch(server).await;
    assert_eq!(
        (&*running.context.command[0], &*running.context.environment[0].value),
        ("knit one", "2")
    );
    assert_has(String::from_utf8_lossy(running.context.credentials()), "purl");

    let own_page = format!("Origin: http://{}", web.0);
    for (user, headers, status) in
        [("bo", &[JSON][..], 403), ("ann", &[JSON, &own_page], 403), ("ann", &[JSON], 200)]
    {
        let put = format!("PUT /ws/v1/cluster/apps/{}/state?user.name={user}", running.id);
        assert_eq!(
            web.send(&put, headers, r#"{"state": "KILLED"}"#).await.status,
            status,
            "{headers:?}"
        );
    }
    let elsewhere = Site::new().with(TRUSTED, "127.0.0.2");
    let process = elsewhere.start().0;
    assert_eq!(post(process.web(), "apps/new-application", json!({})).await.0, 403);
}

#[tokio::test]
async fn labels_change_over_rest_and_count_in_what_masters_and_autoscalers_are_told() {
    let site = Site::new()
        .with(TRUSTED, "127.0.0.1")
        .with("yarn.node-labels.enabled", "true")
        .with("yarn.admin.acl", "boss")
        .with("yarn.scheduler.capacity.root.b.default-node-label-expression", "gpu");
    let (process, server) = site.start();
    let (web, gpu) = (process.web(), json!({"nodeLabelInfo": [{"name": "gpu"}, {"name": "old"}]}));
    assert_eq!(post(web, "add-node-labels", gpu.clone()).await.0, 401);
    assert_eq!(post(web, "add-node-labels?user.name=boss", gpu).await.0, 200);
    assert_eq!(post(web, "remove-node-labels?user.name=boss&labels=old", json!({})).await.0, 200);
    let one = json!({"nodeToLabels": [{"nodeId": "g.invalid:1", "labels": ["gpu"]}]});
    assert_eq!(post(web, "replace-node-to-labels?user.name=boss", one).await.0, 200);
    assert_eq!(web.rest("nodes/g.invalid:1/get-labels").await["nodeLabelInfo"][0]["name"], "gpu");

    Node::register(server.tracker, NodeId::new("g.invalid", 1), 4).await.unwrap();
    let mut worker = Worker::join(server).await;
    let mut running = worker.run(server, job("a")).await;
    assert_eq!(running.master.allocate(0).await.unwrap().nodes, 2);
    let mut user = ann(server).await;
    let id = user.submit(Submission { unmanaged: true, ..job("b") }).await.unwrap();
    let token =
        crate::eventually("a token", async || user.report(id).await.unwrap().master_token).await;
    let mut master = niddy_fakes::Master::register(server.master, &token).await.unwrap();
    assert_eq!(master.allocate(0).await.unwrap().nodes, 1);

    let metrics = web.until("metrics", "/clusterMetrics/allocatedMB", 1024).await;
    let sizes = ["availableMB", "totalMB"].map(|it| metrics["clusterMetrics"][it].clone());
    assert_eq!(sizes, [15 * 1024, 16 * 1024]);
    assert_eq!(web.rest("get-rm-node-labels").await["nodeLabelInfo"][1]["activeNMs"], 1);
}

#[tokio::test]
async fn beans_settings_rights_and_xml_are_served() {
    let site = Site::new()
        .with_acls()
        .with("fs.s3a.secret.key", "purl-purl")
        .with("db.url", "x?p=${fs.s3a.secret.key}");
    let (process, server) = site.start();
    let (web, mut worker) = (process.web(), Worker::join(server).await);
    let id = worker.run(server, Submission { name: "<a> & \x07".into(), ..job("a") }).await.id;
    web.until("apps", "/apps/app/0/state", "RUNNING").await;
    let beans = async |query: &str| {
        serde_json::from_str::<Value>(&web.get(&format!("/jmx?{query}")).await.body).unwrap()["beans"].take()
    };
    let queue = beans("qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1=a").await;
    assert_eq!(
        ["AllocatedMB", "AvailableMB", "AppsRunning"].map(|it| &queue[0][it]),
        [1024, 7168, 1]
    );
    assert_eq!(beans("qry=Hadoop:name=QueueMetrics,*").await.as_array().unwrap().len(), 3);
    assert_eq!(
        beans("get=Hadoop:service=*,name=ClusterMetrics::NumActiveNMs").await[0]["NumActiveNMs"],
        1
    );
    assert_eq!(
        beans(&format!("qry=*:name=RpcActivityForPort{},*", server.master.port())).await[0]["TotalRequests"],
        1
    );
    assert_eq!(beans("qry=java.lang:*").await, json!([]));
    let metrics = web.get("/metrics").await.body;
    for name in [
        "call_seconds_count{port=\"master\"} 1",
        "scheduling_seconds_count{work=\"node_heartbeat\"}",
        "store_commit_seconds_sum",
    ] {
        assert_has(&metrics, name);
    }

    for accept in ["Accept: application/json", "Accept: */*"] {
        let all = web.send("GET /conf?user.name=boss", &[accept], "").await.body;
        assert!(
            all.contains("fs.s3a.secret.key") && all.contains("a,b") && !all.contains("purl"),
            "{all}"
        );
    }
    assert_has(
        web.rest("scheduler-conf?user.name=boss").await,
        r#"{"name":"yarn.scheduler.capacity.root.queues","value":"a,b"}"#,
    );
    let access = "queues/a/access?user=ann&queue-acl-type=ADMINISTER_QUEUE";
    assert_eq!(web.rest(&format!("{access}&user.name=boss")).await["allowed"], false);
    assert_has(web.rest(access).await, "ForbiddenException");

    for (route, part) in [
        ("apps", "<name>&lt;a&gt; &amp; \u{fffd}</name>"),
        (&format!("apps/{id}/state"), "?><appstate><state>RUNNING</state></appstate>"),
        ("scheduler", r#"xsi:type="capacitySchedulerLeafQueueInfo">"#),
        ("nodes?states=LOST", "?><nodes></nodes>"),
        ("nope", "?><RemoteException><exception>NotFoundException</exception>"),
    ] {
        assert_has(
            web.send(&format!("GET /ws/v1/cluster/{route}"), &["Accept: application/xml"], "")
                .await
                .body,
            part,
        );
    }
}

#[tokio::test]
async fn a_new_lifetime_is_read_in_any_zone_and_capped_by_the_queue() {
    let site =
        Site::new().with("yarn.scheduler.capacity.root.b.maximum-application-lifetime", "500");
    let (process, server) = site.start();
    let (mut user, wanted) = (ann(server).await, "2100-01-01T00:00:00.000-0130");
    let (free, capped) =
        (user.submit(job("a")).await.unwrap(), user.submit(job("b")).await.unwrap());
    let mut set = async |id: niddy_records::ApplicationId, at: &str| {
        let request =
            SetExpiry { id: id.into(), times: vec![ExpiryTime { kind: 1, at: at.into() }] };
        user.client.call::<ExpirySet>("updateApplicationTimeouts", &request).await
    };
    assert_eq!(set(free, wanted).await.unwrap().times[0].at, wanted);
    assert_ne!(set(capped, wanted).await.unwrap().times[0].at, wanted);
    assert_has(refusal(set(free, "2001-01-01T00:00:00.000+0000").await), "less than current time");
    assert_has(refusal(set(free, "tomorrow").await), "is not of the form");
    let lifetime = async |id| {
        process.web().rest(&format!("apps/{id}/timeouts/LIFETIME")).await["timeout"].take()
    };
    assert_eq!(lifetime(free).await["expiryTime"], "2100-01-01T01:30:00.000+0000");
    assert!(
        (400..=501).contains(&lifetime(capped).await["remainingTimeInSeconds"].as_i64().unwrap())
    );
}

#[tokio::test]
async fn readers_that_stall_hold_little_and_never_keep_the_health_check_out() {
    const APPLICATIONS: u64 = 1000;
    let site = Site::new();
    let (process, server) = site.start();
    let (web, mut user) = (process.web(), ann(server).await);
    for _ in 0..APPLICATIONS {
        user.submit(Submission { name: "x".repeat(16_000), ..job("a") }).await.unwrap();
    }
    web.until("metrics", "/clusterMetrics/appsSubmitted", APPLICATIONS).await;
    let (before, mut stalled) = (process.resident_megabytes(), Vec::new());
    for _ in 0..20 {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4096).unwrap();
        let mut socket = socket.connect(web.0).await.unwrap();
        socket.write_all(b"GET /ws/v1/cluster/apps HTTP/1.1\r\n\r\n").await.unwrap();
        stalled.push(socket);
    }
    for socket in &mut stalled {
        socket.read_exact(&mut [0; 1000]).await.unwrap();
    }
    // The twenty replies add up to over 320 MB.
    let grown = process.resident_megabytes().saturating_sub(before);
    assert!(grown < 160, "{grown} MB");
    rlimit::increase_nofile_limit(4096).unwrap();
    for _ in 0..1000 {
        stalled.push(TcpStream::connect(web.0).await.unwrap());
    }
    assert_eq!(web.get("/healthz").await.body, "ok\n");
    assert_eq!(web.rest("apps?limit=1").await["apps"]["app"][0]["user"], "ann");
}
