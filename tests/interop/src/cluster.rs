//! A ResourceManager and stock NodeManagers on the local file system, and clients for them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::process::{Process, eventually, until};
use crate::site::{MANAGER, OPENS, SMALL_JVM, Site};
use crate::{Suite, tools};

pub(crate) const WEB: &str = "http://localhost:8088";
pub(crate) const MASTERS: SocketAddr = local(8030);
pub(crate) const TRACKER: SocketAddr = local(8031);
pub(crate) const CLIENTS: SocketAddr = local(8032);

pub(crate) const fn local(port: u16) -> SocketAddr {
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), port)
}

/// Whose ResourceManager it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Maker {
    Niddy,
    Hadoop,
}

pub(crate) struct Cluster<'a> {
    suite: &'a Suite,
    folder: PathBuf,
    server: Option<Process>,
    pub(crate) nodes: BTreeMap<u16, Process>,
    started: Cell<u32>,
}

impl<'a> Cluster<'a> {
    /// A cluster of which nothing runs yet.
    pub(crate) fn new(suite: &'a Suite, name: &str, site: &Site) -> Result<Self> {
        let folder = suite.folder.join(name);
        site.write(&folder, suite, &tools::jars(suite.hadoop))?;
        ["home", "logs", "tmp"].iter().try_for_each(|it| fs::create_dir(folder.join(it)))?;
        Ok(Self { suite, folder, server: None, nodes: BTreeMap::new(), started: Cell::new(0) })
    }

    pub(crate) fn start(suite: &'a Suite, maker: Maker, site: &Site, nodes: u16) -> Result<Self> {
        let mut cluster = Self::new(suite, &format!("{maker:?}").to_lowercase(), site)?;
        cluster.start_server(maker, &[&SMALL_JVM[..], &["-Xmx512m"]].concat())?;
        (1..=nodes).try_for_each(|number| cluster.start_node(number))?;
        cluster.await_nodes(nodes)?;
        Ok(cluster)
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    pub(crate) fn jar(&self, application: &str) -> String {
        let name = format!("hadoop-{application}-{}.jar", tools::OLDER);
        tools::jars(self.suite.hadoop).join(name).display().to_string()
    }

    /// Whether its times are measured, so that Java should have its best compiler.
    pub(crate) fn is_timed(&self) -> bool {
        self.suite.is_timed()
    }

    pub(crate) fn niddy(&self) -> Command {
        Command::new(&self.suite.binary)
    }

    pub(crate) fn server(&self) -> Result<&Process> {
        self.server.as_ref().context("the server is not running")
    }

    /// Kills the server, if one runs, and starts another on the same state. `jvm` is for Hadoop's.
    pub(crate) fn start_server(&mut self, maker: Maker, jvm: &[&str]) -> Result<()> {
        let state = self.path("state");
        let mut command = self.niddy();
        command.args(["serve", &self.path("conf"), "--state-dir", &state]).env("NO_COLOR", "1");
        if maker == Maker::Hadoop {
            command = self.java("", jvm, &format!("{MANAGER}.ResourceManager"))?;
            command.args(defining([
                format!(
                    "yarn.resourcemanager.store.class={MANAGER}.recovery.FileSystemRMStateStore"
                ),
                format!("yarn.resourcemanager.fs.state-store.uri=file://{state}"),
                format!("yarn.node-attribute.fs-store.root-dir=file://{state}/attributes"),
                format!("yarn.node-labels.fs-store.root-dir=file://{state}/labels"),
            ]));
        }
        self.serve(&mut command)
    }

    /// Asks the server to stop, and waits until it has.
    pub(crate) fn stop_server(&mut self) -> Result<()> {
        let server = self.server.take().context("the server is not running")?;
        server.signal("TERM")?;
        server.succeed().map(drop)
    }

    /// Makes `command` the server, and waits for its ports.
    pub(crate) fn serve(&mut self, command: &mut Command) -> Result<()> {
        self.serve_on(command, &[8030, 8031, 8032, 8033, 8088])
    }

    pub(crate) fn serve_on(&mut self, command: &mut Command, ports: &[u16]) -> Result<()> {
        self.server = None;
        let server = self.server.insert(Process::start(command, &self.folder.join("logs/server"))?);
        until("the server's ports", || {
            server.must_run()?;
            Ok(ports.iter().all(|&it| TcpStream::connect(local(it)).is_ok()))
        })
    }

    /// Node 1 has the ports from 8100 on, node 2 those from 8200.
    pub(crate) fn start_node(&mut self, number: u16) -> Result<()> {
        let base = 8000 + 100 * number;
        let mut node = self.client("org.apache.hadoop.yarn.server.nodemanager.NodeManager")?;
        node.args(defining([
            format!("yarn.nodemanager.localizer.address=localhost:{}", base + 40),
            format!("yarn.nodemanager.address=localhost:{}", base + 41),
            format!("yarn.nodemanager.webapp.address=localhost:{}", base + 42),
            format!("yarn.nodemanager.webapp.https.address=localhost:{}", base + 44),
            format!("mapreduce.shuffle.port={}", base + 62),
            format!("yarn.nodemanager.local-dirs={}", self.path(&format!("node{number}"))),
            format!("yarn.nodemanager.log-dirs={}", self.path(&format!("logs/containers{number}"))),
        ]));
        self.nodes.insert(number, self.spawn("node", &mut node)?);
        Ok(())
    }

    pub(crate) fn await_nodes(&mut self, count: u16) -> Result<()> {
        until("the nodes to register", || {
            self.nodes.values_mut().try_for_each(Process::must_run)?;
            Ok(rest("metrics").is_ok_and(|it| it["clusterMetrics"]["activeNodes"] == count))
        })
    }

    pub(crate) fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let number = self.started.replace(self.started.get() + 1);
        command.current_dir(&self.folder);
        Process::start(command, &self.folder.join(format!("logs/{number:02}-{name}")))
    }

    /// Gives a command what Hadoop's and Spark's programs look for.
    pub(crate) fn add_environment(&self, command: &mut Command) -> Result<()> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let java = std::env::split_paths(&path).find_map(|it| it.join("java").canonicalize().ok());
        let home = java.as_deref().and_then(|it| it.parent()?.parent()).context("no java")?;
        command.env("JAVA_HOME", home).env("JDK_JAVA_OPTIONS", OPENS).env("TERM", "dumb");
        command.env("HADOOP_CONF_DIR", self.path("conf")).env("HADOOP_HOME", self.path("home"));
        Ok(())
    }

    fn java(&self, more_classes: &str, jvm: &[&str], class: &str) -> Result<Command> {
        let jars = tools::jars(self.suite.hadoop);
        let mut java = Command::new("java");
        java.args(jvm)
            .args(["-cp", &format!("{more_classes}{}:{}/*", self.path("conf"), jars.display())]);
        java.arg(format!("-Duser.home={}", self.path("home")));
        java.arg(format!("-Djava.io.tmpdir={}", self.path("tmp")));
        java.args(std::env::var("KRB5_CONFIG").map(|it| format!("-Djava.security.krb5.conf={it}")));
        self.add_environment(java.args(["-Djava.net.preferIPv4Stack=true", class]))?;
        Ok(java)
    }

    pub(crate) fn client(&self, class: &str) -> Result<Command> {
        self.client_with("", &[], class)
    }

    /// Compiles a program of ours, which is the one class `class`, and gives the command to run it.
    pub(crate) fn own_client(&self, class: &str, source: &str) -> Result<Command> {
        let (file, classes) = (self.path(&format!("{class}.java")), self.path("classes"));
        fs::write(&file, source)?;
        let jars = format!("{}/*", tools::jars(self.suite.hadoop).display());
        self.spawn("javac", tools::javac().args(["-cp", &jars, "-d", &classes, &file]))?
            .succeed()?;
        self.client_with(&format!("{classes}:"), &[], class)
    }

    /// `more_classes` goes before Hadoop's on the class path, and ends with a colon.
    pub(crate) fn client_with(
        &self,
        more_classes: &str,
        flags: &[&str],
        class: &str,
    ) -> Result<Command> {
        self.java(more_classes, &[&SMALL_JVM[..], &["-Xmx256m"], flags].concat(), class)
    }

    /// Starts the class that the `yarn` script would, for the words of `line`.
    pub(crate) fn yarn(&self, line: &str) -> Result<Process> {
        let words = Vec::from_iter(line.split(' '));
        let (class, arguments) = match words[0] {
            "application" | "applicationattempt" | "container" => ("ApplicationCLI", &words[..]),
            "cluster" => ("ClusterCLI", &words[1..]),
            "logs" => ("LogsCLI", &words[1..]),
            "node" => ("NodeCLI", &words[1..]),
            "queue" => ("QueueCLI", &words[1..]),
            "rmadmin" => ("RMAdminCLI", &words[1..]),
            "top" => ("TopCLI", &words[1..]),
            other => bail!("yarn has no command {other}"),
        };
        let mut command = self.client(&format!("org.apache.hadoop.yarn.client.cli.{class}"))?;
        self.spawn(words[0], command.args(arguments))
    }
}

pub(crate) fn defining<const N: usize>(settings: [String; N]) -> impl Iterator<Item = String> {
    settings.into_iter().flat_map(|setting| ["-D".to_owned(), setting])
}

/// The body of a reply, whatever its status, after any redirects.
pub(crate) fn get(url: &str, accept: &str) -> Result<String> {
    let request = ureq::get(url).header("Accept", accept).config().proxy(None);
    let reply = request.http_status_as_error(false).build().call().context(url.to_owned())?;
    Ok(reply.into_body().with_config().limit(1 << 30).read_to_string()?)
}

pub(crate) fn rest(route: &str) -> Result<Value> {
    let text = get(&format!("{WEB}/ws/v1/cluster/{route}"), "application/json")?;
    serde_json::from_str(&text).with_context(|| format!("{route} gave {text:.200}"))
}

/// Waits until the application with this name is as `wanted`, and gives its report.
pub(crate) fn await_app(name: &str, what: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
    eventually(&format!("{name} to {what}"), || {
        let all = rest("apps")?;
        let mut apps = all["apps"]["app"].as_array().into_iter().flatten();
        match apps.find(|app| app["name"] == name) {
            Some(app) if wanted(app) => Ok(Some(app.clone())),
            Some(app) if app["finishedTime"] != 0 && app["finalStatus"] != "SUCCEEDED" => {
                bail!("it is {}: {}", app["state"], app["diagnostics"])
            }
            _ => Ok(None),
        }
    })
}

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
