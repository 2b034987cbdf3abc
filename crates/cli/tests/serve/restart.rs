//! Stopping, and starting again on the same state.

use std::fs;
use std::time::Duration;

use niddy_fakes::Master;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::client::application_state::{ACCEPTED, FINISHED, KILLED, RUNNING};
use niddy_yarn_protocol::common::final_status;

use crate::assert_has;
use crate::peers::{Worker, ann, job};
use crate::site::Site;

#[tokio::test]
async fn a_running_job_carries_on_through_kill_9() {
    let site = Site::new();
    let (process, server) = site.start();
    let mut worker = Worker::join(server).await;
    let mut job = worker.run(server, job("a")).await;
    let kept = worker.grant(&mut job.master).await.granted[0].id.read();
    let ending = worker.grant(&mut job.master).await.granted[0].id.read();
    drop(process);
    worker.node.run(ending, Duration::ZERO);

    let (_process, server) = site.start();
    worker.node = worker.node.register_again(server.tracker).await.unwrap();
    job.master = Master::register(server.master, &job.token).await.unwrap();
    let ended = job.master.allocate(0).await.unwrap().ended;
    assert_eq!(Vec::from_iter(ended.iter().map(|it| (it.id.read(), it.exit))), [(ending, 0)]);
    assert!(worker.node.heartbeat().await.unwrap().stop.is_empty());
    let new = worker.grant(&mut job.master).await.granted[0].id.read();
    assert_eq!((kept.epoch(), new.epoch(), new.attempt()), (0, 1, kept.attempt()));
    let report = ann(server).await.report(job.id).await.unwrap();
    assert_eq!((report.state, report.usage.containers), (RUNNING, 3));

    worker.finish(&mut job).await;
    let report = ann(server).await.report(job.id).await.unwrap();
    assert_eq!((report.state, report.final_status), (FINISHED, final_status::SUCCEEDED));
}

#[tokio::test]
async fn a_second_server_on_the_same_state_is_refused_until_sigterm_stops_the_first() {
    let site = Site::new();
    let (first, server) = site.start();
    assert_has(site.refusal().await, "cannot use the state in state: another server is using it");
    let mut connected = ann(server).await;
    let id = connected.submit(job("a")).await.unwrap();
    first.stop().await;

    let (_second, server) = site.start();
    assert_eq!(ann(server).await.report(id).await.unwrap().state, ACCEPTED);
}

/// YARN-4000.
#[tokio::test]
async fn a_queue_that_has_become_a_parent_ends_only_its_own_applications_under_hadoops_rules() {
    let site = Site::new().with("niddy.rules", "hadoop");
    let (process, server) = site.start();
    let mut worker = Worker::join(server).await;
    let (in_a, in_b) = (worker.run(server, job("a")).await, worker.run(server, job("b")).await);
    process.stop().await;

    let site = site
        .with("yarn.scheduler.capacity.root.a.queues", "x,y")
        .with("yarn.scheduler.capacity.root.a.x.capacity", "50")
        .with("yarn.scheduler.capacity.root.a.y.capacity", "50");
    let (_process, server) = site.start();
    let mut node = worker.node.register_again(server.tracker).await.unwrap();
    Master::register(server.master, &in_b.token).await.unwrap();
    let reports = ann(server).await.reports().await.unwrap();
    assert_eq!(Vec::from_iter(reports.iter().map(|it| it.state)), [KILLED, RUNNING]);
    assert_has(&reports[0].diagnostics, "It could not carry on after a restart: ");
    assert_has(&reports[0].diagnostics, "root.a");
    let stopped = node.heartbeat().await.unwrap().stop;
    assert_eq!(Vec::from_iter(stopped.iter().map(|id| id.read())), [in_a.container]);
}

/// YARN-11741.
#[tokio::test]
async fn a_damaged_record_is_named_and_the_operator_may_start_without_it() {
    const NAME: &[u8] = b"the one to damage";
    let site = Site::new();
    let (process, server) = site.start();
    let named = Submission { name: String::from_utf8_lossy(NAME).into(), ..job("a") };
    let damaged = ann(server).await.submit(named).await.unwrap();
    let sound = ann(server).await.submit(job("a")).await.unwrap();
    process.stop().await;
    // As if the rest of it had never reached the disk.
    let mut bytes = fs::read(site.path("state/state.redb")).unwrap();
    while let Some(at) = bytes.windows(NAME.len()).position(|it| it == NAME) {
        bytes[at..][..NAME.len()].fill(0);
    }
    fs::write(site.path("state/state.redb"), bytes).unwrap();

    let said = site.refusal().await;
    assert_has(&said, &format!("applications/{damaged} is cut short or altered"));
    assert_has(&said, "add --skip-damaged");
    assert!(!said.contains(&sound.to_string()), "{said}");
    site.start_as(site.command().arg("--skip-damaged")).0.stop().await;
    let (_process, server) = site.start();
    let reports = ann(server).await.reports().await.unwrap();
    assert_eq!(Vec::from_iter(reports.iter().map(|it| it.id.read())), [sound]);
}

#[tokio::test]
async fn a_state_file_that_is_ruined_is_refused_and_never_replaced() {
    let site = Site::new();
    let (process, server) = site.start();
    ann(server).await.submit(job("a")).await.unwrap();
    process.stop().await;
    let path = site.path("state/state.redb");
    let whole = fs::read(&path).unwrap();
    let only_a_header = [&whole[..4096], &vec![0xAB; whole.len() - 4096]].concat();
    for ruin in [&[][..], b"not a database", &whole[..100], &whole[..8192], &only_a_header] {
        fs::write(&path, ruin).unwrap();
        let said = site.refusal().await;
        assert_has(&said, "cannot use the state in state: ");
        assert!(!said.contains("panicked"), "{said}");
        assert_eq!(fs::read(&path).unwrap().get(4096..), ruin.get(4096..));
    }
}
