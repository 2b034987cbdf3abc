//! Two ResourceManagers on a real ZooKeeper, of which either may be Hadoop's.

pub(crate) mod bench;
pub(crate) mod failovers;
pub(crate) mod mixed;
pub(crate) mod store;

use std::fs;
use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Suite;
use crate::cluster::{Cluster, Maker, block_on, defining, get, local};
use crate::process::{Process, eventually, until};
use crate::site::{MANAGER, Site};

const ZOOKEEPER: u16 = 2181;

/// The server in place 0 has Hadoop's usual ports, and the one in place 1 those plus 1000.
fn address(place: usize, usual: SocketAddr) -> SocketAddr {
    local(usual.port() + 1000 * place as u16)
}

/// The settings of the state in ZooKeeper.
fn stored() -> String {
    format!(
        "yarn.resourcemanager.store.class={MANAGER}.recovery.ZKRMStateStore
         yarn.resourcemanager.zk-address=localhost:{ZOOKEEPER}\n"
    )
}

/// Those, and the settings of a pair.
fn paired() -> String {
    let mut settings = stored()
        + "yarn.resourcemanager.ha.enabled=true
           yarn.resourcemanager.ha.rm-ids=rm0,rm1
           yarn.resourcemanager.cluster-id=wool\n";
    let ports = [
        ("scheduler.", 8030),
        ("resource-tracker.", 8031),
        ("", 8032),
        ("admin.", 8033),
        ("webapp.", 8088),
    ];
    for place in 0..2 {
        settings += &format!("yarn.resourcemanager.hostname.rm{place}=localhost\n");
        for (service, port) in ports {
            settings += &format!(
                "yarn.resourcemanager.{service}address.rm{place}=localhost:{}\n",
                port + 1000 * place
            );
        }
    }
    settings
}

struct Pair<'a> {
    cluster: Cluster<'a>,
    zookeeper: Option<Process>,
    servers: [Option<Process>; 2],
}

impl<'a> Pair<'a> {
    /// Only ZooKeeper runs yet. `more` is for its own file, and `jvm` for its JVM.
    fn new(suite: &'a Suite, site: &Site, more: &str, jvm: &[&str]) -> Result<Self> {
        let cluster = Cluster::new(suite, "pair", site)?;
        let settings = format!(
            "dataDir={}\nclientPort={ZOOKEEPER}\ntickTime=200\nmaxSessionTimeout=60000\nadmin.enableServer=false\n{more}",
            cluster.path("zookeeper")
        );
        fs::write(cluster.path("zoo.cfg"), settings)?;
        let mut pair = Self { cluster, zookeeper: None, servers: [None, None] };
        pair.start_zookeeper(jvm)?;
        Ok(pair)
    }

    /// Kills it, if it runs, and starts it on the same data.
    fn start_zookeeper(&mut self, jvm: &[&str]) -> Result<()> {
        self.zookeeper = None;
        let mut command =
            self.cluster.client_with("", jvm, "org.apache.zookeeper.server.ZooKeeperServerMain")?;
        let server =
            self.zookeeper.insert(self.cluster.spawn("zookeeper", command.arg("zoo.cfg"))?);
        until("ZooKeeper", || {
            server.must_run().map(|()| TcpStream::connect(local(ZOOKEEPER)).is_ok())
        })
    }

    /// Runs ZooKeeper's own shell on these commands, and gives what it printed.
    fn zookeeper_shell(&self, commands: &[&str]) -> Result<String> {
        let mut command = self.cluster.client("org.apache.zookeeper.ZooKeeperMain")?;
        let mut shell = self.cluster.spawn("shell", command.args(["-server", "localhost:2181"]))?;
        commands.iter().chain(&["quit"]).try_for_each(|line| shell.send_line(line))?;
        shell.wait()?;
        Ok(shell.output()? + &shell.errors()?)
    }

    /// Kills the server in this place, if one runs, and starts another with these further settings.
    fn start(&mut self, place: usize, maker: Maker, more: &[String]) -> Result<()> {
        self.servers[place] = None;
        let (cluster, id) = (&self.cluster, format!("yarn.resourcemanager.ha.id=rm{place}"));
        let mut command = cluster.niddy();
        let state = cluster.path(&format!("state{place}"));
        command.args(["serve", &cluster.path("conf"), "--state-dir", &state]).env("NO_COLOR", "1");
        command.args(more.iter().chain([&id]).flat_map(|setting| ["--set", setting]));
        if maker == Maker::Hadoop {
            let flags = ["-Xmx1g", "-XX:TieredStopAtLevel=4"];
            command = cluster.client_with(
                "",
                &flags[..1 + usize::from(cluster.is_timed())],
                &format!("{MANAGER}.ResourceManager"),
            )?;
            command.args(defining([
                id,
                format!("yarn.node-attribute.fs-store.root-dir=file://{state}"),
            ]));
        }
        let server =
            self.servers[place].insert(cluster.spawn(&format!("rm{place}"), &mut command)?);
        until("a server's pages", || server.must_run().map(|()| state_of(place).is_some()))
    }

    fn server(&mut self, place: usize) -> Result<&mut Process> {
        self.servers[place].as_mut().context("that server is not running")
    }

    /// Has a server stop as it would for an administrator, and waits for that.
    fn stop(&mut self, place: usize) -> Result<()> {
        self.server(place)?.signal("TERM")?;
        self.server(place)?.wait().map(drop)
    }
}

fn rest_at(place: usize, route: &str) -> Result<Value> {
    let text = get(
        &format!("http://localhost:{}/ws/v1/cluster/{route}", 8088 + 1000 * place),
        "application/json",
    )?;
    serde_json::from_str(&text).with_context(|| format!("{route} gave {text:.200}"))
}

/// `ACTIVE` or `STANDBY`, if it answers.
fn state_of(place: usize) -> Option<String> {
    Some(rest_at(place, "info").ok()?["clusterInfo"]["haState"].as_str()?.to_owned())
}

fn await_state(place: usize, state: &str) -> Result<()> {
    until(&format!("rm{place} to be {state}"), || Ok(state_of(place).as_deref() == Some(state)))
}

fn await_active() -> Result<usize> {
    eventually("an active server", || {
        Ok((0..2).find(|place| state_of(*place).as_deref() == Some("ACTIVE")))
    })
}
