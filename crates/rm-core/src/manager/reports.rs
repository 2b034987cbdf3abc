//! Questions. None of them changes a decision.

use std::collections::BTreeMap;

use niddy_cluster::{Amounts, App, AppKey, Ask, PartitionKey, Reason, Rules, Wait};
use niddy_records::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptId, AttemptReport, ContainerReport,
    ContainerState, Millis, NodeId, NodeReport, Priority, QueueReport, Resource, ResourceRequest,
};

use super::ResourceManager;
use super::applications::Application;
use crate::SavedAttempt;

impl ResourceManager {
    /// The rules by which it decides.
    pub fn rules(&self) -> Rules {
        self.cluster.rules()
    }

    /// When the pause after a [`restore`](Self::restore) ends, while it lasts. Until then nothing is
    /// granted, whatever [`wait`](Self::wait) says.
    pub fn paused_until(&self) -> Option<Millis> {
        self.cluster.paused_until()
    }

    /// What holds an application back, or `None` if it wants nothing or only awaits its turn.
    pub fn wait(&self, application: ApplicationId) -> Option<Wait> {
        let wait = self.policy.wait(&self.cluster, self.asking(application)?)?;
        Some(wait.counted_by(self.policy.calculator()))
    }

    /// The reason of [`wait`](Self::wait), without the cost of its words and numbers.
    pub fn reason(&self, application: ApplicationId) -> Option<Reason> {
        self.policy.reason(&self.cluster, self.asking(application)?)
    }

    pub(super) fn asking(&self, application: ApplicationId) -> Option<AppKey> {
        self.cluster.app_key(application).filter(|&key| !self.cluster[key].asks.is_empty())
    }

    /// An application that is live, or among the last to have ended.
    pub fn application(&self, id: ApplicationId) -> Option<ApplicationReport> {
        self.applications.get(&id).map(|application| self.application_report(application))
    }

    /// All of those, in order of id.
    pub fn applications(&self) -> Vec<ApplicationReport> {
        let reports = self.applications.values().map(|known| self.application_report(known));
        let mut reports = Vec::from_iter(reports);
        reports.sort_unstable_by_key(|report| report.id);
        reports
    }

    /// An application's last 100 attempts, oldest first.
    pub fn attempts(&self, application: ApplicationId) -> Vec<AttemptReport> {
        let attempts = self.applications.get(&application).map(|known| &known.record.attempts);
        attempts.into_iter().flatten().map(SavedAttempt::report).collect()
    }

    /// One of those.
    pub fn attempt(&self, id: AttemptId) -> Option<AttemptReport> {
        let attempts = &self.applications.get(&id.application())?.record.attempts;
        attempts.iter().rfind(|attempt| attempt.id == id).map(SavedAttempt::report)
    }

    /// An application's containers, then its reservations, each in order of id.
    pub fn containers(&self, application: ApplicationId) -> Vec<ContainerReport> {
        let cluster = &self.cluster;
        let app = self.applications.get(&application).and_then(|known| Some(&cluster[known.key?]));
        let held = app.into_iter().flat_map(|app: &App| [&app.containers, &app.reservations]);
        let report = |key| {
            let container: &niddy_cluster::Container = &cluster[key];
            let record = cluster.record(container);
            let state =
                if container.awaits_space { ContainerState::Reserved } else { container.state };
            let mut report = ContainerReport::new(record, state, container.created_at);
            report.marked = container.marked;
            report
        };
        held.flat_map(|keys| cluster.by_id(keys)).map(report).collect()
    }

    /// By label, what an application uses and what is reserved for it on the nodes that have one.
    /// The rest of its report's figures is on the unlabelled nodes.
    pub fn held_on_labels(
        &self,
        application: ApplicationId,
    ) -> BTreeMap<String, (Resource, Resource)> {
        let (cluster, mut held) = (&self.cluster, BTreeMap::<&str, [Amounts; 2]>::new());
        let has_labels = cluster.partitions().nth(1).is_some();
        let key = self.applications.get(&application).and_then(|known| known.key);
        if let Some(app) = key.filter(|_| has_labels).map(|key| &cluster[key]) {
            for (place, keys) in [&app.containers, &app.reservations].into_iter().enumerate() {
                for container in keys.iter().map(|&key| &cluster[key]) {
                    let partition = cluster[container.node].partition;
                    if partition != PartitionKey::DEFAULT {
                        held.entry(&cluster[partition].name).or_default()[place] += &container.size;
                    }
                }
            }
        }
        let named = |amounts: [Amounts; 2]| amounts.map(|it| cluster.types().named(&it)).into();
        held.into_iter().map(|(label, amounts)| (label.to_owned(), named(amounts))).collect()
    }

    /// What an application has asked for and not yet got, as one request for any location for each
    /// priority and request id, in the order in which they are served.
    pub fn requests(&self, application: ApplicationId) -> Vec<ResourceRequest> {
        let cluster = &self.cluster;
        let request = |ask: &Ask| {
            ResourceRequest::builder(cluster.types().named(&ask.any.size))
                .count(ask.any.count)
                .priority(ask.key.priority)
                .request_id(ask.key.request_id)
                .relax_locality(ask.any.relax)
                .label(&cluster[ask.partition].name)
                .build()
        };
        self.asking(application)
            .iter()
            .flat_map(|&key| cluster[key].asks.iter())
            .map(request)
            .collect()
    }

    /// A node of the cluster.
    pub fn node(&self, id: &NodeId) -> Option<NodeReport> {
        self.cluster.find_node(id).map(|key| self.cluster.node_report(key))
    }

    /// All nodes, in order of joining.
    pub fn nodes(&self) -> Vec<NodeReport> {
        self.cluster.nodes().iter().map(|&key| self.cluster.node_report(key)).collect()
    }

    /// How many nodes an application's master is told that there are: those with its queue's default
    /// label if there is one, or else all. Masters weigh their blacklists against it.
    pub fn node_count(&self, application: ApplicationId) -> usize {
        let key = self.applications.get(&application).and_then(|known| known.key);
        let label =
            key.and_then(|key| self.policy.ask_rules(self.cluster[key].queue).default_partition);
        match label.filter(|&label| label != PartitionKey::DEFAULT) {
            Some(label) => self.cluster[label].nodes,
            None => self.cluster.nodes().len(),
        }
    }

    /// All queues, each parent before its children. Under Capacity the figures are those of the
    /// unlabelled nodes.
    pub fn queues(&self) -> Vec<QueueReport> {
        self.policy.queues(&self.cluster, PartitionKey::DEFAULT)
    }

    /// All queues with their figures on the nodes that have `label`, or none if it is unknown.
    pub fn queues_on(&self, label: &str) -> Vec<QueueReport> {
        let partition = self.cluster.find_partition(label);
        partition.map(|partition| self.policy.queues(&self.cluster, partition)).unwrap_or_default()
    }

    /// The largest container that may be asked for now: by this application, if it is live, and
    /// otherwise by any. A type that has no bound has `i64::MAX`.
    pub fn maximum_allocation(&self, application: Option<ApplicationId>) -> Resource {
        let key = application.and_then(|id| self.applications.get(&id)?.key);
        let rules = key.map(|key| self.policy.ask_rules(self.cluster[key].queue));
        self.cluster.types().named(&self.maximum(rules))
    }

    fn application_report(&self, application: &Application) -> ApplicationReport {
        let Application { record, shown, key } = application;
        let mut report = record.report();
        report.queue.clone_from(&shown.queue);
        (report.priority, report.state) = (Priority::new(shown.priority), shown.state);
        if record.outcome.is_some() && !shown.state.has_ended() {
            (report.diagnostics, report.final_status, report.ended_at) = Default::default();
        }
        let Some(key) = *key else { return report };
        let (app, types) = (&self.cluster[key], self.cluster.types());
        if shown.state == ApplicationState::Accepted && self.attempts[key].registered {
            report.state = ApplicationState::Running;
        }
        (report.containers, report.reservations) = (app.containers.len(), app.reservations.len());
        report.pending_containers = app.asks.iter().map(|ask| ask.any.count as usize).sum();
        report.used = types.named(&app.used);
        report.pending = types.named(app.asks.pending());
        report.reserved = types.named(&self.cluster.reserved_by(key));
        let usage = self.policy.app_usage(&self.cluster, key);
        report.fair_share = usage.fair_share.map(|share| types.named(&share));
        report.queue_usage_percent = usage.queue_percent;
        report.cluster_usage_percent = usage.cluster_percent;
        report
    }
}
