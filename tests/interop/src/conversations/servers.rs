//! The two servers that conversations are had with, and their configuration.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::script::Queues;
use crate::Suite;
use crate::cluster::{CLIENTS, Cluster, MASTERS, Maker, TRACKER, local};
use crate::process::{Process, eventually};
use crate::site::{Policy, SMALL_JVM, Site, xml};

/// How often Fair works out demands and shares.
const UPDATE_INTERVAL_MS: u64 = 10;

const CAPACITY: &str = "root.queues=a,b,closed
    root.a.capacity=45
    root.b.capacity=45
    root.b.state=RUNNING
    root.closed.capacity=10
    root.accessible-node-labels.gpu.capacity=100
    root.a.accessible-node-labels=gpu
    root.a.accessible-node-labels.gpu.capacity=100
    root.b.accessible-node-labels=ssd2
    root.acl_submit_applications=boss
    root.acl_administer_queue=boss
    root.a.acl_submit_applications=ann,bo
    root.a.acl_administer_queue=cy
    root.b.acl_submit_applications=ann,bo,di
    user-limit-factor=10
    maximum-am-resource-percent=0.9
    per-node-heartbeat.maximum-offswitch-assignments=100
    schedule-asynchronously.enable=false";
const FAIR: &str = "<allocations><queue name='root'>
    <aclSubmitApps>boss</aclSubmitApps><aclAdministerApps>boss</aclAdministerApps>
    <queue name='a'><aclSubmitApps>ann,bo</aclSubmitApps><aclAdministerApps>cy</aclAdministerApps></queue>
    <queue name='b'><aclSubmitApps>ann,bo,di</aclSubmitApps></queue><queue name='closed'/></queue>
    <queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
    <queuePlacementPolicy><rule name='specified' create='false'/><rule name='reject'/></queuePlacementPolicy>
    </allocations>";

/// A ResourceManager that is running.
pub(super) struct Server {
    pub(super) process: u32,
    pub(super) client: SocketAddr,
    pub(super) master: SocketAddr,
    pub(super) tracker: SocketAddr,
    pub(super) admin: SocketAddr,
    pub(super) web: SocketAddr,
    pub(super) files: Files,
    /// How old its lists may be.
    pub(super) list_age: Duration,
}

/// The files that an administrator edits.
#[derive(Clone)]
pub(super) struct Files {
    policy: Policy,
    folder: PathBuf,
}

impl Files {
    fn of(suite: &Suite, name: &str) -> Self {
        Self { policy: suite.policy, folder: suite.folder.join(name) }
    }

    pub(super) fn excluded(&self) -> PathBuf {
        self.folder.join("excluded")
    }

    pub(super) fn write_queues(&self, queues: Queues) -> Result<()> {
        let (name, text) = match self.policy {
            Policy::Capacity => {
                let (from, to) = match queues {
                    Queues::Usual => ("", ""),
                    Queues::Stricter => ("RUNNING", "STOPPED"),
                    Queues::OtherAdministrator => ("=cy", "=di"),
                    Queues::Wrong => ("closed.capacity=10", "closed.capacity=50"),
                };
                let key = |line: &str| format!("yarn.scheduler.capacity.{}\n", line.trim());
                ("capacity", xml(&String::from_iter(CAPACITY.replace(from, to).lines().map(key))))
            }
            Policy::Fair => {
                let (from, to) = match queues {
                    Queues::Usual => ("", ""),
                    Queues::Stricter => ("ann,bo,di", "bo"),
                    Queues::OtherAdministrator => (">cy<", ">di<"),
                    Queues::Wrong => ("name='closed'", "name='a.b'"),
                };
                ("fair", FAIR.replace(from, to))
            }
        };
        Ok(fs::write(self.folder.join(format!("conf/{name}-scheduler.xml")), text)?)
    }

    /// How long until the scheduler's periodic work has seen a change.
    pub(super) fn update_interval(&self) -> Option<Duration> {
        (self.policy == Policy::Fair).then_some(Duration::from_millis(UPDATE_INTERVAL_MS))
    }
}

fn configure<'a>(suite: &'a Suite, name: &str) -> Result<(Cluster<'a>, Files)> {
    let files = Files::of(suite, name);
    let yarn = format!(
        "niddy.rules=hadoop
         niddy.web.trusted-addresses=127.0.0.1
         yarn.acl.enable=true
         yarn.admin.acl=boss
         yarn.node-labels.enabled=true
         yarn.cluster.max-application-priority=10
         yarn.resourcemanager.recovery.enabled=false
         yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=0
         yarn.resourcemanager.am.global.max-attempts=3
         yarn.resourcemanager.max-completed-applications=50
         yarn.resourcemanager.nodes.exclude-path={}
         yarn.resourcemanager.decommissioning-nodes-watcher.poll-interval-secs=86400
         yarn.resourcemanager.client.thread-count=1
         yarn.resourcemanager.scheduler.client.thread-count=1
         yarn.resourcemanager.resource-tracker.client.thread-count=1
         yarn.resourcemanager.amlauncher.thread-count=1
         yarn.scheduler.fair.update-interval-ms={UPDATE_INTERVAL_MS}
         yarn.scheduler.fair.assignmultiple=true
         yarn.scheduler.fair.dynamic.max.assign=false",
        files.excluded().display()
    );
    let cluster = Cluster::new(suite, name, &Site { yarn, ..Site::default() })?;
    let groups = "hadoop.user.group.static.mapping.overrides=dr.who=;ann=;bo=;boss=;cy=;di=;yarn=";
    fs::write(cluster.path("conf/core-site.xml"), xml(groups))?;
    fs::write(cluster.path("conf/log4j.properties"), "log4j.threshold=OFF")?;
    fs::write(files.excluded(), "")?;
    files.write_queues(Queues::Usual)?;
    Ok((cluster, files))
}

/// It is slow to start, so one has many conversations.
pub(super) fn start_hadoop(suite: &Suite) -> Result<(Cluster<'_>, Server)> {
    let (mut cluster, files) = configure(suite, "hadoop")?;
    cluster.start_server(Maker::Hadoop, &[&SMALL_JVM[..], &["-Xmx512m"]].concat())?;
    let server = Server {
        process: cluster.server()?.id(),
        client: CLIENTS,
        master: MASTERS,
        tracker: TRACKER,
        admin: local(8033),
        web: local(8088),
        files,
        list_age: Duration::ZERO,
    };
    Ok((cluster, server))
}

/// Ours starts anew for each conversation, in the folder `name` and on ports that are free.
pub(super) fn start_ours(suite: &Suite, name: &str) -> Result<(Process, Server)> {
    let (cluster, files) = configure(suite, name)?;
    let mut command = cluster.niddy();
    command.args(["serve", &cluster.path("conf"), "--state-dir", &cluster.path("state")]);
    let ports = ["", "scheduler.", "resource-tracker.", "admin.", "webapp."];
    command.args(ports.map(|key| format!("--set=yarn.resourcemanager.{key}address=localhost:0")));
    let mut process = cluster.spawn("server", command.env("NO_COLOR", "1"))?;
    let ready = eventually("our server", || {
        process.must_run().and(process.output()).map(|it| it.ends_with('\n').then_some(it))
    })?;
    let port = |word: &str| Some(local(word.rsplit_once(':')?.1.parse().ok()?));
    let addresses = Vec::from_iter(ready.split_whitespace().filter_map(port));
    let [client, master, tracker, admin, web] = addresses.try_into().ok().context(ready)?;
    let (id, list_age) = (process.id(), Duration::from_millis(1001));
    Ok((process, Server { process: id, client, master, tracker, admin, web, files, list_age }))
}
