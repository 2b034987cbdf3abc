//! The switch-over and the way back: jobs start under Hadoop, carry on under niddy and end under Hadoop.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Pair, await_state, paired, rest_at};
use crate::cluster::{Maker, text};
use crate::jobs::{self, Gate};
use crate::process::{eventually, until};
use crate::site::{Policy, Site};
use crate::{Suite, faults};

const HADOOP: usize = 0;
const NIDDY: usize = 1;
/// What an ended application shows under either server.
const FIELDS: [&str; 17] = [
    "user",
    "name",
    "queue",
    "state",
    "finalStatus",
    "progress",
    "applicationType",
    "applicationTags",
    "priority",
    "startedTime",
    "launchTime",
    "finishedTime",
    "amContainerLogs",
    "amHostHttpAddress",
    "memorySeconds",
    "vcoreSeconds",
    "unmanagedApplication",
];

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let split = if suite.policy == Policy::Fair { 2 } else { 0 };
    let yarn = format!(
        "{}yarn.resourcemanager.zk-appid-node.split-index={split}
         yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=3000
         yarn.nodemanager.resource.memory-mb=8192
         yarn.nodemanager.resource.cpu-vcores=8
         yarn.node-labels.enabled=true
         yarn.node-labels.fs-store.root-dir=file://{}/labels",
        paired(),
        suite.folder.display()
    );
    let site = Site {
        yarn,
        queues: vec![("default".to_owned(), 25.0), ("batch".to_owned(), 75.0)],
        ..Site::default()
    };
    let mut pair = Pair::new(suite, &site, "", &[])?;
    pair.start(HADOOP, Maker::Hadoop, &[])?;
    await_state(HADOOP, "ACTIVE")?;
    (1..=2).try_for_each(|number| pair.cluster.start_node(number))?;
    pair.cluster.await_nodes(2)?;
    let gates = [Gate::new(&pair.cluster, faults::JOB)?, Gate::new(&pair.cluster, "cluster")?];
    let mut clients =
        vec![pair.cluster.spawn(faults::JOB, &mut faults::streaming(&pair.cluster, &gates[0])?)?];
    clients.extend(suite.spark.then(|| jobs::submit_spark(&pair.cluster, &gates[1])).transpose()?);
    let mut containers = BTreeMap::from([(faults::JOB, faults::MAPS + 1)]);
    containers.extend(suite.spark.then_some(("cluster", 3)));
    until("the jobs' tasks", || {
        Ok(gates[0].arrivals()? == faults::MAPS && gates[1].arrivals()? == usize::from(suite.spark))
    })?;
    end_two_jobs(&pair, HADOOP, ["finished-0", "killed-0"])?;
    label_a_node(&pair, "merino")?;

    suite.check("check --zookeeper, and joining as the standby", || {
        join(&mut pair, containers.len())
    })?;
    suite.check("niddy takes over from Hadoop", || {
        take_over(&mut pair, NIDDY, &containers, "merino")
    })?;
    suite.check("new jobs, and Hadoop's standby leads here", || {
        pair.start(HADOOP, Maker::Hadoop, &[])?;
        end_two_jobs(&pair, NIDDY, ["finished-1", "killed-1"])?;
        label_a_node(&pair, "alpaca")?;
        ensure!(
            rest_at(HADOOP, "rules")?["rules"].is_string(),
            "Hadoop's standby does not redirect"
        );
        Ok(())
    })?;
    suite.check("Hadoop takes over from niddy", || {
        take_over(&mut pair, HADOOP, &containers, "alpaca")
    })?;
    suite.check("the jobs end on their first attempt", || {
        gates.iter().try_for_each(Gate::open)?;
        clients.into_iter().try_for_each(|client| client.succeed().map(drop))?;
        let output = fs::read_to_string(pair.cluster.path("output/part-00000"))?;
        ensure!(
            output.lines().count() == faults::MAPS && gates[0].arrivals()? == faults::MAPS,
            "it wrote:\n{output}"
        );
        containers.keys().try_for_each(|name| {
            let app = await_app(HADOOP, name, |app| app["finalStatus"] == "SUCCEEDED")?;
            let attempts = rest_at(HADOOP, &format!("apps/{}/appattempts", text(&app["id"])))?;
            ensure!(
                attempts["appAttempts"]["appAttempt"].as_array().is_some_and(|it| it.len() == 1),
                "{attempts}"
            );
            Ok(())
        })
    })
}

fn join(pair: &mut Pair, jobs: usize) -> Result<()> {
    let mut check = pair.cluster.niddy();
    check.args([
        "check",
        "conf",
        "--serve",
        "--zookeeper",
        "--json",
        "--set",
        "yarn.resourcemanager.ha.id=rm1",
    ]);
    let said: Value = serde_json::from_str(&pair.cluster.spawn("check", &mut check)?.succeed()?)?;
    let verdicts = Vec::from_iter(
        said["jobs"].as_array().into_iter().flatten().map(|job| job["carries_on"] == true),
    );
    ensure!(verdicts == vec![true; jobs], "it said {said}");
    pair.start(NIDDY, Maker::Niddy, &[])?;
    let states = pair.cluster.yarn("rmadmin -getAllServiceState")?.succeed()?;
    ensure!(states.split_whitespace().skip(1).step_by(2).eq(["active", "standby"]), "{states}");
    ensure!(
        rest_at(NIDDY, "metrics")?["clusterMetrics"]["activeNodes"] == 2,
        "our standby does not redirect"
    );
    Ok(())
}

/// Kills the active server, and sees that the one in `place` has all that it had.
fn take_over(
    pair: &mut Pair,
    place: usize,
    containers: &BTreeMap<&str, usize>,
    label: &str,
) -> Result<()> {
    let before = ended(1 - place)?;
    pair.servers[1 - place] = None;
    await_state(place, "ACTIVE")?;
    for (name, count) in containers {
        await_app(place, name, |app| {
            app["state"] == "RUNNING" && app["runningContainers"] == *count
        })?;
    }
    let after = ended(place)?;
    ensure!(before.len() >= 2 && before.keys().eq(after.keys()), "{before:#?} became {after:#?}");
    for (id, app) in &before {
        for field in FIELDS {
            let (was, is) = (&app[field], &after[id][field]);
            // Hadoop stores an attempt's use as it ends, and goes on counting its last containers.
            let is_near = field.ends_with("Seconds")
                && is.as_f64().zip(was.as_f64()).is_some_and(|(is, was)| 0.0 < is && is <= was);
            ensure!(was == is || is_near, "{field} of {} was {was}, and is {is}", app["name"]);
        }
    }
    let labels = rest_at(place, "get-node-to-labels")?.to_string();
    ensure!(labels.contains("far:1") && labels.contains(label), "the labels are {labels}");
    Ok(())
}

fn label_a_node(pair: &Pair, label: &str) -> Result<()> {
    let steps =
        [format!("addToClusterNodeLabels {label}"), format!("replaceLabelsOnNode far:1={label}")];
    steps
        .iter()
        .try_for_each(|it| pair.cluster.yarn(&format!("rmadmin -{it}"))?.succeed().map(drop))
}

fn apps(place: usize) -> Result<Vec<Value>> {
    Ok(rest_at(place, "apps")?["apps"]["app"].as_array().cloned().unwrap_or_default())
}

fn ended(place: usize) -> Result<BTreeMap<String, Value>> {
    let ended = apps(place)?.into_iter().filter(|app| app["finishedTime"] != 0);
    Ok(ended.map(|app| (text(&app["id"]).to_owned(), app)).collect())
}

fn await_app(place: usize, name: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
    eventually(name, || Ok(apps(place)?.into_iter().find(|app| app["name"] == name && wanted(app))))
}

fn end_two_jobs(pair: &Pair, place: usize, names: [&'static str; 2]) -> Result<()> {
    let [finished, killed] =
        [Gate::new(&pair.cluster, names[0])?, Gate::new(&pair.cluster, names[1])?];
    finished.open()?;
    let clients = [
        jobs::shell(&pair.cluster, &finished, "default")?,
        jobs::shell(&pair.cluster, &killed, "default")?,
    ];
    let app = await_app(place, names[1], |app| app["runningContainers"] == 3)?;
    pair.cluster.yarn(&format!("application -kill {}", text(&app["id"])))?.succeed()?;
    let [client, _] = clients;
    client.succeed()?;
    names
        .iter()
        .try_for_each(|name| await_app(place, name, |app| app["runningContainers"] == -1).map(drop))
}
