//! The audit log and the application summary log.

use std::process::Command;

use niddy_fakes::User;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::Empty;

use crate::peers::{Worker, administer, ann, job};
use crate::site::Site;
use crate::{assert_has, eventually, refusal};

#[tokio::test]
async fn the_audit_log_has_who_did_what_from_where_and_with_which_result() {
    let site = Site::new().with_acls();
    let (process, server) = site.start();
    let id = Worker::join(server).await.run(server, job("a")).await.id;
    refusal(User::connect(server.client, "bo").await.unwrap().kill(id).await);
    refusal(ann(server).await.move_to(id, "b\tRESULT=SUCCESS\nUSER=boss").await);
    refusal(administer(server, "refreshQueues", &Empty {}).await);
    process.web().send(&format!("PUT /ws/v1/cluster/apps/{id}/state?user.name=cy"), &[], "").await;
    ann(server).await.kill(id).await.unwrap();
    process.stop().await;

    let log = site.await_log("rm-audit.log", "Killed").await;
    let containers = site.await_log("rm-audit-containers.log", "Released").await;
    let entries = log.lines().chain(containers.lines()).map(|line| {
        let (start, entry) = line.split_once(" resourcemanager.RMAuditLogger: ").unwrap();
        assert_eq!((start.len(), &start[10..11], &start[19..20]), (28, " ", ","), "{line}");
        let is_words = |it: &&str| it.starts_with("DESCRIPTION=") || it.starts_with("PERMISSIONS=");
        let fields = Vec::from_iter(entry.split('\t').filter(|it| !is_words(it)));
        format!(
            "{} {}\n",
            &start[24..],
            fields.join(" | ").replace(&id.cluster_timestamp().to_string(), "T")
        )
    });
    let expected = "\
INFO USER=ann | IP=127.0.0.1 | OPERATION=Submit Application Request | TARGET=ClientRMService | RESULT=SUCCESS | APPID=application_T_0001 | QUEUENAME=a
INFO USER=ann | IP=127.0.0.1 | OPERATION=Register App Master | TARGET=ApplicationMasterService | RESULT=SUCCESS | APPID=application_T_0001 | APPATTEMPTID=appattempt_T_0001_000001
WARN USER=bo | IP=127.0.0.1 | OPERATION=Kill Application Request | TARGET=ClientRMService | RESULT=FAILURE | APPID=application_T_0001
WARN USER=ann | IP=127.0.0.1 | OPERATION=Move Application Request | TARGET=ClientRMService | RESULT=FAILURE | APPID=application_T_0001 | QUEUENAME=b\\tRESULT=SUCCESS\\nUSER=boss
WARN USER=ann | IP=127.0.0.1 | OPERATION=refreshQueues | TARGET=AdminService | RESULT=FAILURE
WARN USER=cy | IP=127.0.0.1 | OPERATION=Kill Application Request | TARGET=RMWebService | RESULT=FAILURE
INFO USER=ann | OPERATION=Application Finished - Killed | TARGET=RMAppManager | RESULT=SUCCESS | APPID=application_T_0001
INFO USER=ann | IP=127.0.0.1 | OPERATION=Kill Application Request | TARGET=ClientRMService | RESULT=SUCCESS | APPID=application_T_0001
INFO USER=ann | OPERATION=AM Allocated Container | TARGET=SchedulerApp | RESULT=SUCCESS | APPID=application_T_0001 | CONTAINERID=container_T_0001_01_000001 | RESOURCE=<memory:1024, vCores:1> | QUEUENAME=root.a
INFO USER=ann | OPERATION=AM Released Container | TARGET=SchedulerApp | RESULT=SUCCESS | APPID=application_T_0001 | CONTAINERID=container_T_0001_01_000001 | RESOURCE=<memory:1024, vCores:1> | QUEUENAME=root.a
";
    assert_eq!(String::from_iter(entries), expected);
    assert_has(log, "\tDESCRIPTION=Unauthorized user\tPERMISSIONS=User bo cannot perform");
    assert_has(site.log(), "was killed by user ann at 127.0.0.1");
}

#[tokio::test]
async fn the_summary_log_has_one_line_for_each_application_and_can_be_replayed() {
    let site = Site::new()
        .with("yarn.resourcemanager.application-tag-based-placement.force-lowercase", "false");
    let (process, server) = site.start();
    let (name, tags) = ("select a, b\r\nwhere c=\\1".to_owned(), vec!["z".into(), "Daily".into()]);
    let mut worker = Worker::join(server).await;
    let mut running = worker.run(server, Submission { name, tags, ..job("a") }).await;
    worker.grant(&mut running.master).await;
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    worker.finish(&mut running).await;
    let line = site.await_log("rm-appsummary.log", "appId=").await;
    process.stop().await;
    site.start().0.stop().await;
    assert_eq!(site.await_log("rm-appsummary.log", "appId=").await, line);

    let start = format!("RMAppManager$ApplicationSummary: appId={},", running.id);
    assert_has(
        &line,
        &(start + r"name=select a\, b\r\nwhere c\=\\1,user=ann,queue=root.a,state=FINISHED,"),
    );
    assert_has(&line, r",preemptedResources=<memory:0\, vCores:0>,applicationType=YARN,");
    assert_has(
        &line,
        ",applicationTags=Daily\\,z,applicationNodeLabel=,diagnostics=,totalAllocatedContainers=2\n",
    );
    let mut simulate = Command::new(env!("CARGO_BIN_EXE_niddy"));
    simulate.current_dir(site.path("")).args(["simulate", ".", "--nodes", "1x16g:16", "--json"]);
    let output = simulate.args(["--workload", "state/rm-appsummary.log"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let replayed = &result["applications"][0];
    assert_eq!([&replayed["id"], &replayed["state"]], [&running.id.to_string(), "finished"]);
}

#[tokio::test]
async fn an_application_whose_master_unregistered_before_a_restart_is_summed_up_once() {
    let site = Site::new();
    let (process, server) = site.start();
    let mut running = Worker::join(server).await.run(server, job("a")).await;
    eventually("the outcome", async || running.master.finish().await.unwrap().then_some(())).await;
    drop(process);
    assert_eq!(site.await_log("rm-appsummary.log", "").await, "");

    let (process, _) = site.start();
    let line = site.await_log("rm-appsummary.log", "appId=").await;
    assert_has(&line, &format!("appId={},", running.id));
    assert_has(&line, ",finalStatus=SUCCEEDED,");
    process.stop().await;
    site.start().0.stop().await;
    assert_eq!(site.await_log("rm-appsummary.log", "").await, line);
}
