//! One MapReduce job that lives through every fault in turn, and must still give the right output.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Suite;
use crate::cluster::{Cluster, Maker, await_app, defining, get, rest, text};
use crate::jobs::{self, Gate};
use crate::process::until;
use crate::site::{Policy, Site};

pub(crate) const JOB: &str = "survivor";
/// With its master, they fill both nodes.
pub(crate) const MAPS: usize = 3;

/// Holders have one and a half of their expiry to learn of a key, and keys last over twice that.
const SETTINGS: &str = "
    yarn.nm.liveness-monitor.expiry-interval-ms=12000
    yarn.am.liveness-monitor.expiry-interval-ms=25000
    yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs=37
    yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs=37
    yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs=76
    yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=3000
    yarn.client.nodemanager-connect.max-wait-ms=3000
    yarn.client.nodemanager-connect.retry-interval-ms=1000";

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let preemption = match suite.policy {
        Policy::Capacity => {
            "yarn.resourcemanager.scheduler.monitor.enable=true
             yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=2000
             yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round=0.5"
        }
        Policy::Fair => {
            "yarn.scheduler.fair.preemption=true
             yarn.scheduler.fair.am.preemption=false
             yarn.scheduler.fair.waitTimeBeforeKill=2000
             niddy.preemption.protect=queue"
        }
    };
    let site = Site { yarn: format!("{SETTINGS}\n{preemption}"), ..Site::default() };
    let mut cluster = Cluster::start(suite, Maker::Niddy, &site, 2)?;
    let gate = Gate::new(&cluster, JOB)?;
    let client = cluster.spawn(JOB, &mut streaming(&cluster, &gate)?)?;
    let is_whole = |app: &Value| app["state"] == "RUNNING" && app["runningContainers"] == MAPS + 1;
    let started = |count: usize| until(&format!("{count} maps"), || Ok(gate.arrivals()? >= count));
    started(MAPS)?;
    let retried = attempts(&await_app(JOB, "run", is_whole)?)? > 1;
    ensure!(!retried, "its first master failed before any fault: the server's log says why");

    let app = suite.check("kill -9 of the server", || {
        cluster.start_server(Maker::Niddy, &[])?;
        let app = await_app(JOB, "be taken over", is_whole)?;
        let registrations = || Ok(cluster.server()?.errors()?.matches("Master registered").count());
        until("its master to register again", || registrations().map(|count: usize| count == 2))?;
        ensure!(attempts(&app)? == 1 && gate.arrivals()? == MAPS, "something was started again");
        Ok(app)
    })?;
    suite.check("its pages through the proxy", || {
        let page = get(text(&app["trackingUrl"]), "text/html")?;
        ensure!(page.contains("MapReduce Application"), "they are:\n{page:.2000}");
        Ok(())
    })?;
    suite.check("kill -9 of a node", || {
        let other = if text(&app["masterNodeId"]).ends_with("8141") { 2 } else { 1 };
        cluster.nodes.remove(&other);
        until("its loss", || Ok(rest("metrics")?["clusterMetrics"]["lostNodes"] == 1))?;
        cluster.start_node(other)?;
        started(MAPS + 2)
    })?;
    suite.check("kill -9 of the master", || {
        kill_master(&cluster, &app)?;
        started(2 * MAPS + 2)?;
        ensure!(attempts(&app)? == 2, "it is not in its second attempt");
        Ok(())
    })?;
    suite.check("preemption for another queue's job", || {
        let intruder = Gate::new(&cluster, "intruder")?;
        intruder.open()?;
        jobs::shell(&cluster, &intruder, "default")?.succeed()?;
        let app = await_app(JOB, "get its containers back", is_whole)?;
        ensure!(app["numNonAMContainerPreempted"] != 0, "nothing was preempted");
        Ok(())
    })?;
    suite.check("a roll-over of all three keys", || {
        ["container", "node", "master"].iter().try_for_each(|kind| {
            let line = format!("A new key has taken over tokens=\"{kind}\"");
            until(&line, || Ok(cluster.server()?.errors()?.contains(&line)))
        })?;
        // Its master must connect anew, which only the token under the new key allows.
        cluster.start_server(Maker::Niddy, &[])?;
        await_app(JOB, "be taken over", is_whole).map(drop)
    })?;
    suite.check("the job's output after all that", || {
        gate.open()?;
        client.succeed()?;
        let output = fs::read_to_string(cluster.path("output/part-00000"))?;
        let expected = String::from_iter((0..MAPS).map(|map| format!("row {map}\t\n")));
        ensure!(output == expected && attempts(&app)? == 2, "it wrote:\n{output}");
        await_app(JOB, "succeed", |app| app["finalStatus"] == "SUCCEEDED").map(drop)
    })
}

/// A job whose maps wait at the gate, and whose reducer sorts what they copy.
pub(crate) fn streaming(cluster: &Cluster, gate: &Gate) -> Result<Command> {
    fs::create_dir(cluster.path("input"))?;
    for map in 0..MAPS {
        fs::write(cluster.path(&format!("input/{map}")), format!("row {map}\n"))?;
    }
    let mut client = cluster.client("org.apache.hadoop.streaming.HadoopStreaming")?;
    client.args(defining([
        format!("mapreduce.job.name={JOB}"),
        "mapreduce.job.queuename=batch".to_owned(),
        "mapreduce.map.memory.mb=2048".to_owned(),
        "yarn.app.mapreduce.am.resource.mb=2048".to_owned(),
        "mapreduce.map.speculative=false".to_owned(),
        "yarn.app.mapreduce.client.max-retries=100".to_owned(),
        "ipc.client.connect.max.retries=1".to_owned(),
    ]));
    let mapper = format!("{} copy", gate.command());
    client.args(["-input", "input", "-output", "output", "-mapper", &mapper]);
    Ok(client)
}

fn attempts(app: &Value) -> Result<usize> {
    let reply = rest(&format!("apps/{}/appattempts", text(&app["id"])))?;
    Ok(reply["appAttempts"]["appAttempt"].as_array().map_or(0, Vec::len))
}

/// A node notes the process that leads each container in a file.
fn kill_master(cluster: &Cluster, app: &Value) -> Result<()> {
    let container = text(&app["amContainerLogs"]).rsplit('/').nth(1).context("it has no master")?;
    let file = format!("nmPrivate/{}/{container}/{container}.pid", text(&app["id"]));
    let read = |node| fs::read_to_string(cluster.path(&format!("{node}/{file}")));
    let group = format!("-{}", read("node1").or_else(|_| read("node2"))?.trim());
    let mut kill = Command::new("sh");
    cluster.spawn("kill", kill.args(["-c", r#"kill -9 "$0""#, &group]))?.succeed().map(drop)
}
