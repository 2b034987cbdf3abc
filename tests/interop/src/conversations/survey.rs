//! The end of a conversation: how everything stands, over RPC and over REST.

use anyhow::{Context, Result};
use niddy_fakes::User;
use niddy_yarn_protocol::client::{
    ApplicationFilter, ApplicationReport, Applications, FoundQueue, Labels, LabelsByNode,
    NodeFilter, Nodes, OfQueue, Queue, QueueRights,
};
use niddy_yarn_protocol::common::Empty;

use super::player::Player;
use super::script::NODES;

const METRICS: &str = "appsCompleted appsFailed appsKilled appsPending appsRunning totalMB allocatedMB availableMB \
    reservedMB pendingMB containersAllocated containersPending activeNodes unhealthyNodes \
    decommissioningNodes decommissionedNodes shutdownNodes lostNodes";
const OF_NODE: &str = "state rack healthReport numContainers usedMemoryMB availMemoryMB nodeLabels";

const QUEUES: [&str; 2] = ["a", "root.b"];

/// Hadoop's counters carry over from one conversation to the next, so each is taken as a difference.
pub(super) type Counters = Vec<(&'static str, Vec<(&'static str, i64)>)>;

async fn queue(user: &mut User, name: &str) -> Result<Queue> {
    let request = OfQueue { name: name.into(), applications: true, ..OfQueue::default() };
    user.client.call::<FoundQueue>("getQueueInfo", &request).await?.queue.context("no queue")
}

impl Player<'_> {
    pub(super) async fn counters(&self) -> Result<Counters> {
        let (metrics, mut boss) =
            (&self.rest("metrics")?["clusterMetrics"], self.user("boss").await?);
        let metric = |name| (name, metrics[name].as_i64().unwrap_or(-1));
        let mut counters = vec![("the cluster", METRICS.split(' ').map(metric).collect())];
        for name in QUEUES {
            let it = queue(&mut boss, name).await?.statistics;
            let own = vec![
                ("appsRunning", it.running),
                ("appsPending", it.pending),
                ("allocatedMB", it.used_mb),
                ("pendingMB", it.pending_mb),
                ("containersAllocated", it.containers),
                ("containersPending", it.pending_containers),
            ];
            counters.push((name, own));
        }
        Ok(counters)
    }

    pub(super) fn report(&self, it: &ApplicationReport) -> String {
        let (used, expiry) = (&it.usage, it.timeouts.first().map(|it| &it.expiry.at));
        let is_own_page = it.original_tracking_url.contains("/cluster/app/");
        let url = if is_own_page { "its page" } else { &it.original_tracking_url };
        self.name(format!(
            "{} {} {} state={} outcome={} {}:{} {url} progress={} priority={} labels={}/{} containers={} MB={} until={}",
            it.attempt.read(), it.user, it.queue, it.state, it.final_status, it.host, it.rpc_port,
            it.progress, it.priority.value, it.label, it.master_label, used.containers,
            used.used.memory_mb, expiry.map_or("", String::as_str),
        ))
    }

    pub(super) async fn survey(&self, name: &str, baseline: &Counters) -> Result<Vec<String>> {
        tokio::time::sleep(self.server.list_age).await;
        let mut user = self.user(name).await?;
        let mut lines = self.survey_applications(name, &mut user).await?;
        lines.extend(self.survey_nodes(&mut user).await?);
        for name in QUEUES {
            let it = queue(&mut user, name).await?;
            let jobs = self.sorted(it.applications.iter().map(|it| it.id.read().to_string()));
            lines.push(format!(
                "queue {name}: {} state={} capacity={:.3} used={:.3} {jobs}",
                it.name, it.state, it.capacity, it.used_capacity
            ));
        }
        let rights: QueueRights = user.client.call("getQueueUserAcls", &Empty {}).await?;
        let rights = rights.queues.iter().map(|it| {
            format!("{} {}", it.queue, self.sorted(it.rights.iter().map(i32::to_string)))
        });
        lines.push(format!("rights of {name}: {}", self.sorted(rights)));
        for ((whose, now), (_, before)) in self.counters().await?.iter().zip(baseline) {
            let rises = now
                .iter()
                .zip(before)
                .map(|(now, before)| format!(" {}={}", now.0, now.1 - before.1));
            lines.push(format!("metrics of {whose}:{}", String::from_iter(rises)));
        }
        Ok(lines)
    }

    async fn survey_applications(&self, name: &str, user: &mut User) -> Result<Vec<String>> {
        let (client, mut lines) = (&mut user.client, Vec::new());
        let filter = ApplicationFilter { tags: vec![self.tag()], ..Default::default() };
        let listed: Applications = client.call("getApplications", &filter).await?;
        for (job, application) in self.applications.iter().enumerate() {
            let Some(report) = listed.reports.iter().find(|it| it.id.read() == application.id)
            else {
                continue;
            };
            lines.push(format!("job{job} to {name}: {}", self.report(report)));
            let app = self.rest(&format!("apps/{}", application.id))?;
            lines.push(format!("job{job} over REST: {}", self.application_fields(&app)));
        }
        Ok(lines)
    }

    async fn survey_nodes(&self, user: &mut User) -> Result<Vec<String>> {
        let (client, mut lines) = (&mut user.client, Vec::new());
        let nodes: Nodes = client.call("getClusterNodes", &NodeFilter::default()).await?;
        let labels: LabelsByNode = client.call("getNodeToLabels", &Empty {}).await?;
        for id in (0..NODES).map(|it| self.node_id(it)) {
            let label = labels.nodes.iter().find(|it| it.node.read() == id).map(|it| &it.labels);
            let node = nodes.reports.iter().find(|it| it.id.read() == id);
            let node =
                node.map(|it| (it.state, it.total.memory_mb, it.used.memory_mb, it.containers));
            lines
                .push(self.name(format!("{id}: {node:?} {:?}", label.filter(|it| !it.is_empty()))));
            let node = &self.rest(&format!("nodes/{id}"))?["node"];
            lines.push(format!("{} over REST: {}", self.name(id), self.fields(node, OF_NODE)));
        }
        let labels: Labels = client.call("getClusterNodeLabels", &Empty {}).await?;
        let labels = labels.labels.iter().map(|it| format!("{} {}", it.name, it.exclusive));
        lines.push(format!("labels: {}", self.sorted(labels)));
        Ok(lines)
    }
}
