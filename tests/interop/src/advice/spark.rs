//! A real Spark's event log, against what Hadoop's ResourceManager says of the same application.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::ask;
use crate::cluster::{Cluster, await_app, text};
use crate::jobs::Gate;
use crate::process::until;
use crate::site::SMALL_JVM;
use crate::{Suite, tools};

/// The log is written as Spark does by default: compressed, in a folder of its own.
pub(super) fn check_event_log(suite: &Suite, cluster: &Cluster, mode: &'static str) -> Result<()> {
    let (gate, python) = (Gate::new(cluster, mode)?, tools::python());
    let find = ["-c", "import pyspark; print(pyspark.__path__[0], end='')"];
    let home = cluster.spawn("python", Command::new(&python).args(find))?.succeed()?;
    let [script, logs] = ["sums.py", "events"].map(|name| format!("{}/{name}", gate.folder));
    fs::write(&script, include_str!("../../sums.py"))?;
    fs::create_dir(&logs)?;
    let settings = format!(
        "spark.master=yarn
         spark.submit.deployMode={mode}
         spark.app.name={mode}
         spark.eventLog.enabled=true
         spark.eventLog.dir=file://{logs}
         spark.ui.enabled=false
         spark.executor.instances=2
         spark.executor.memory=600m
         spark.executor.pyspark.memory=500m
         spark.driver.memory=700m
         spark.yarn.queue=batch
         spark.yarn.jars=local:{home}/jars/*
         spark.yarn.stagingDir=file://{}
         spark.driver.extraJavaOptions={}
         spark.yarn.maxAppAttempts=1
         spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1
         spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1",
        cluster.path("staging"),
        SMALL_JVM.join(" "),
    );
    let mut submit = Command::new(format!("{home}/bin/spark-submit"));
    cluster.add_environment(&mut submit)?;
    submit.env("SPARK_HOME", &home).env("PYSPARK_PYTHON", &python);
    submit.env("SPARK_LOCAL_IP", "127.0.0.1").env("SPARK_LOCAL_DIRS", cluster.path("tmp"));
    submit.args(settings.lines().flat_map(|line| ["--conf", line.trim()]));
    let mut client = cluster.spawn("spark", submit.args([&script, &gate.folder]))?;
    until("the sums", || client.must_run().and_then(|()| Ok(gate.arrivals()? == 1)))?;
    let held = await_app(mode, "hold three containers", |app| app["runningContainers"] == 3)?;
    gate.open()?;
    client.succeed()?;

    let arguments = format!("simulate conf --workload {logs} --nodes 2x4g:4");
    let replay = ask(suite, &cluster.path(""), &arguments)?;
    let (job, root) = (&replay["applications"][0], &replay["queues"][0]);
    let peak = root["use_peak"]["memory_mb"].as_u64().context("the replay has no peak")?;
    ensure!(
        [&job["id"], &job["user"]] == [&held["id"], &held["user"]]
            && text(&job["queue"]) == "root.batch"
            && replay["containers_allocated"] == 3
            && held["allocatedMB"] == peak,
        "YARN had {held}, and the replay has {job} with {peak} MB"
    );
    Ok(())
}
