//! Questions. None of them changes a decision.

use niddy_cluster::{App, AppKey, Ask, PartitionKey, Reason, Rules, Wait};
use niddy_records::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptId, AttemptReport, AttemptState,
    ContainerReport, ContainerState, Millis, NodeId, NodeReport, Priority, QueueReport, Resource,
    ResourceRequest,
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
        self.held_until
    }

    /// What holds an application back, or `None` if it wants nothing or only awaits its turn.
    pub fn wait(&self, application: ApplicationId) -> Option<Wait> {
        self.policy.wait(&self.cluster, self.asking(application)?)
    }

    /// The reason of [`wait`](Self::wait), without the cost of its words and numbers.
    pub fn reason(&self, application: ApplicationId) -> Option<Reason> {
        self.policy.reason(&self.cluster, self.asking(application)?)
    }

    fn asking(&self, application: ApplicationId) -> Option<AppKey> {
        self.applications.get(&application)?.key.filter(|&key| !self.cluster[key].asks.is_empty())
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

    /// Whether `user`, who is in `groups`, may kill or move an application: its owner, the cluster's
    /// and its queue's administrators may, and everyone while ACLs are off.
    pub fn may_manage(&self, application: ApplicationId, user: &str, groups: &[String]) -> bool {
        let settings = self.cluster.settings();
        let groups = settings.groups(user).unwrap_or(groups);
        let administers =
            |key: AppKey| self.policy.administers(self.cluster[key].queue, user, groups);
        let own = |known: &Application| {
            known.record.submission.user == user || known.key.is_some_and(administers)
        };
        !settings.acls_enabled()
            || settings.admins().allows(user, groups)
            || self.applications.get(&application).is_some_and(own)
    }

    /// Whether the ACLs let `user`, who is in `groups`, submit or move applications to the queue
    /// with this full path. While ACLs are off, everyone may.
    pub fn may_submit(&self, queue: &str, user: &str, groups: &[String]) -> bool {
        let settings = self.cluster.settings();
        let groups = settings.groups(user).unwrap_or(groups);
        let admits = |queue| self.policy.admits(queue, user, groups);
        !settings.acls_enabled() || self.policy.find_queue(queue).is_some_and(admits)
    }

    /// Whether they let that user manage every application in the queue.
    pub fn may_administer(&self, queue: &str, user: &str, groups: &[String]) -> bool {
        let settings = self.cluster.settings();
        let groups = settings.groups(user).unwrap_or(groups);
        let administers = |queue| self.policy.administers(queue, user, groups);
        !settings.acls_enabled() || self.policy.find_queue(queue).is_some_and(administers)
    }

    /// The largest container that may be asked for now: by this application, if it is live, and
    /// otherwise by any. A type that has no bound has `i64::MAX`.
    pub fn maximum_allocation(&self, application: Option<ApplicationId>) -> Resource {
        let key = application.and_then(|id| self.applications.get(&id)?.key);
        let rules = key.map(|key| self.policy.ask_rules(self.cluster[key].queue));
        self.cluster.types().named(&self.maximum(rules))
    }

    /// Recounts every total: use adds up from containers to nodes, applications and the queue tree,
    /// nothing is negative and every number is finite. It is slow, and meant for tests.
    ///
    /// # Errors
    ///
    /// What does not balance, which is a bug in niddy.
    pub fn check_invariants(&self) -> Result<(), String> {
        self.cluster.audit()?;
        self.policy.audit(&self.cluster)?;
        let live = self.applications.values().filter(|known| known.key.is_some()).count();
        if [self.cluster.apps().count(), self.attempts.iter().count()] != [live; 2] {
            return Err(format!(
                "{live} applications are live, and the cluster has another number"
            ));
        }
        for (key, app) in self.cluster.apps() {
            let usage = self.policy.app_usage(&self.cluster, key);
            let percents = [usage.queue_percent, usage.cluster_percent];
            if !percents.iter().all(|percent| percent.is_finite() && *percent >= 0.0) {
                return Err(format!("{} uses {percents:?} percent", app.attempt));
            }
        }
        self.applications.values().try_for_each(|application| self.check_attempts(application))
    }

    /// Only the attempt that the cluster runs is open, and its state says whether it has registered.
    fn check_attempts(&self, Application { record, key, .. }: &Application) -> Result<(), String> {
        let is_registered =
            |state| matches!(state, AttemptState::Running | AttemptState::Finishing);
        let open = record.attempts.iter().filter(|attempt| !attempt.state.has_ended());
        let open = Vec::from_iter(open.map(|attempt| (attempt.id, is_registered(attempt.state))));
        let running = key.filter(|&key| self.cluster[key].active);
        let running = running.map(|key| (self.cluster[key].attempt, self.attempts[key].registered));
        match open == running.as_slice() {
            true => Ok(()),
            false => Err(format!("the record has the attempts {open:?} open, not {running:?}")),
        }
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
