//! DistributedShell, MapReduce and Spark, each with a result that is checked.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cluster::{Cluster, Maker, await_app, get, text};
use crate::process::{Process, until};
use crate::site::{SMALL_JVM, Site};
use crate::{Suite, tools};

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let cluster = Cluster::start(suite, Maker::Niddy, &Site::default(), 2)?;
    suite.check("DistributedShell", || {
        let gate = Gate::new(&cluster, "shell")?;
        let mut client = shell(&cluster, &gate, "default")?;
        until("two containers", || client.must_run().and_then(|()| Ok(gate.arrivals()? == 2)))?;
        gate.open()?;
        client.succeed()?;
        ensure!(gate.arrivals()? == 2, "more than two containers ran");
        Ok(())
    })?;
    suite.check("MapReduce word count", || word_count(&cluster))?;
    for mode in ["client", "cluster"].into_iter().filter(|_| suite.spark) {
        let what = format!("Spark in {mode} mode, and its pages through the proxy");
        suite.check(&what, || spark(&cluster, mode))?;
    }
    Ok(())
}

/// A folder where tasks note that they have started, and wait to be let through.
pub(crate) struct Gate {
    name: &'static str,
    pub(crate) folder: String,
}

impl Gate {
    pub(crate) fn new(cluster: &Cluster, name: &'static str) -> Result<Self> {
        let folder = cluster.path(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(format!("{folder}/arrivals"))?;
        fs::write(format!("{folder}/gate.sh"), include_str!("../gate.sh"))?;
        Ok(Self { name, folder })
    }

    /// What a task runs.
    pub(crate) fn command(&self) -> String {
        format!("sh {}/gate.sh", self.folder)
    }

    pub(crate) fn arrivals(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("{}/arrivals", self.folder))?.count())
    }

    pub(crate) fn open(&self) -> Result<()> {
        Ok(File::create(format!("{}/open", self.folder)).map(drop)?)
    }
}

/// Submits a DistributedShell, named as the gate is, whose two containers wait there.
pub(crate) fn shell(cluster: &Cluster, gate: &Gate, queue: &str) -> Result<Process> {
    let mut client =
        cluster.client("org.apache.hadoop.yarn.applications.distributedshell.Client")?;
    client.args(["-jar", &cluster.jar("yarn-applications-distributedshell"), "-queue", queue]);
    client.args(["-appname", gate.name, "-shell_command", &gate.command()]);
    client.args(["-num_containers", "2", "-container_memory", "256", "-master_memory", "1024"]);
    cluster.spawn(gate.name, client.args(["-application_tags", "daily"]))
}

fn word_count(cluster: &Cluster) -> Result<()> {
    fs::create_dir(cluster.path("words"))?;
    fs::write(cluster.path("words/a"), "knit one purl two\n")?;
    fs::write(cluster.path("words/b"), "knit two knit\n")?;
    let mut client = cluster.client("org.apache.hadoop.examples.WordCount")?;
    cluster.spawn("word-count", client.args(["words", "counts"]))?.succeed()?;
    await_app("word count", "succeed", |app| app["finalStatus"] == "SUCCEEDED")?;
    let counts = fs::read_to_string(cluster.path("counts/part-r-00000"))?;
    ensure!(counts == "knit\t3\none\t1\npurl\t1\ntwo\t2\n", "it counted:\n{counts}");
    Ok(())
}

/// Submits a job with two executors that waits at the gate, whose name is its deploy mode and its own.
pub(crate) fn submit_spark(cluster: &Cluster, gate: &Gate) -> Result<Process> {
    let (mode, python) = (gate.name, tools::python());
    let find = ["-c", "import pyspark; print(pyspark.__path__[0], end='')"];
    let home = cluster.spawn("python", Command::new(&python).args(find))?.succeed()?;
    let (script, jvm) = (format!("{}/sums.py", gate.folder), SMALL_JVM.join(" "));
    fs::write(&script, include_str!("../sums.py"))?;
    let settings = [
        // In client mode, Spark 4.3's driver dies if its master adds the proxy's filter while it
        // attaches its pages, also under Hadoop's ResourceManager. So let the master be first.
        "spark.yarn.clientLaunchMonitorInterval=20s".to_owned(),
        format!("spark.yarn.jars=local:{home}/jars/*"),
        format!("spark.yarn.stagingDir=file://{}", cluster.path("staging")),
        format!("spark.driver.extraJavaOptions={jvm}"),
        "spark.yarn.maxAppAttempts=1".to_owned(),
        "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1".to_owned(),
        "spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1".to_owned(),
    ];
    let mut submit = Command::new(format!("{home}/bin/spark-submit"));
    cluster.add_environment(&mut submit)?;
    submit.env("SPARK_HOME", &home).env("PYSPARK_PYTHON", &python);
    submit.env("SPARK_LOCAL_IP", "127.0.0.1").env("SPARK_LOCAL_DIRS", cluster.path("tmp"));
    submit.args([
        "--master",
        "yarn",
        "--deploy-mode",
        mode,
        "--name",
        mode,
        "--num-executors",
        "2",
    ]);
    submit.args(["--executor-memory", "512m", "--driver-memory", "512m"]);
    submit.args(settings.iter().flat_map(|it| ["--conf", it])).args([&script, &gate.folder]);
    cluster.spawn("spark", &mut submit)
}

fn spark(cluster: &Cluster, mode: &'static str) -> Result<()> {
    let gate = Gate::new(cluster, mode)?;
    let mut client = submit_spark(cluster, &gate)?;
    until("the sums", || client.must_run().and_then(|()| Ok(gate.arrivals()? == 1)))?;

    let app = await_app(mode, "run", |app| app["state"] == "RUNNING")?;
    let (url, id) = (text(&app["trackingUrl"]), text(&app["id"]));
    let (page, style) = (get(url, "text/html")?, get(&format!("{url}static/webui.css"), "*/*")?);
    let links_back = page.contains(&format!("/proxy/{id}/stages/"));
    ensure!(page.contains("Spark Jobs") && links_back, "{url} gave:\n{page:.2000}");
    ensure!(style.contains("font-size"), "its style sheet is:\n{style:.2000}");

    gate.open()?;
    client.succeed()?;
    await_app(mode, "succeed", |app| app["finalStatus"] == "SUCCEEDED")?;
    let sums = fs::read_to_string(format!("{}/sums", gate.folder))?;
    ensure!(sums == "yarn [(0, 249500), (1, 250000)]", "it summed: {sums}");
    Ok(())
}
