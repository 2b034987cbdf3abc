//! The view: the cluster at one moment. Every list is built from it, with the service left free.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use niddy_records::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptReport, Container, Millis, NodeId,
    NodeReport, NodeState, QueueReport, Resource, ResourceRequest,
};
use niddy_rm_core::{Config, Explanation, PolicyConfig, Rules};
use niddy_yarn_protocol::Units;
use niddy_yarn_protocol::token::Key;
use rustc_hash::FxHashMap;

use crate::nodes::Labels;
use crate::{ApplicationDetails, NodeDetails, Options, Service};

/// Working out why an application waits may take a walk over the nodes, so a view does that for the
/// few whose reasons are oldest.
const WAITS_PER_VIEW: usize = 100;

/// The cluster at one moment.
pub struct View {
    /// The moment, in milliseconds since 1970, as every time here is.
    pub at: Millis,
    /// When the server started. New applications' ids carry it.
    pub cluster_timestamp: Millis,
    /// The configuration in force, with the labels that were added while running.
    pub config: Arc<Config>,
    /// The other settings in force.
    pub options: Arc<Options>,
    /// In order of id.
    pub applications: Vec<ApplicationReport>,
    /// The nodes that the scheduler has.
    pub nodes: Vec<NodeReport>,
    /// Each node, also those that are unhealthy or gone.
    pub node_details: BTreeMap<NodeId, Arc<NodeDetails>>,
    /// Each parent before its children.
    pub queues: Vec<QueueReport>,
    /// The latest preemptions, oldest first.
    pub preemptions: Vec<Arc<Preemption>>,
    /// What has happened since the start, by the path of the leaf queue where it did.
    pub counts: BTreeMap<String, Counts>,
    /// Why submissions are refused, while the state cannot be saved.
    pub store_trouble: Option<String>,
    details: FxHashMap<ApplicationId, Entry>,
    pub(crate) master_key: Key,
    pub(crate) labels: Arc<Labels>,
    pub(crate) units: Units,
}

/// By label, what an application uses and what is reserved for it.
pub type HeldOnLabels = BTreeMap<String, (Resource, Resource)>;

/// An application beyond its report.
struct Entry {
    details: Arc<ApplicationDetails>,
    attempt: Option<AttemptReport>,
    requests: Vec<ResourceRequest>,
    on_labels: HeldOnLabels,
    wait: Option<Arc<str>>,
}

/// A node, with what the scheduler has put on it.
pub struct NodeView<'a> {
    /// Its id.
    pub id: &'a NodeId,
    /// What it says of itself.
    pub details: &'a NodeDetails,
    /// Its size. While it drains, that is what it runs.
    pub total: Resource,
    /// The space that can still be granted.
    pub free: Resource,
    /// The space taken.
    pub used: Resource,
    /// How many containers take it.
    pub containers: usize,
}

/// A container that was taken back.
#[derive(Clone, Debug)]
pub struct Preemption {
    /// When.
    pub at: Millis,
    /// Which.
    pub container: Container,
    /// For whom, and by which rule.
    pub explanation: Explanation,
}

/// Counters that only rise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Applications accepted.
    pub submitted: u64,
    /// Applications whose master said that it was done.
    pub finished: u64,
    /// Applications that ran out of attempts.
    pub failed: u64,
    /// Applications that were killed.
    pub killed: u64,
    /// Containers granted.
    pub containers_granted: u64,
    /// Containers preempted.
    pub containers_preempted: u64,
}

impl std::ops::AddAssign<&Self> for Counts {
    fn add_assign(&mut self, more: &Self) {
        self.submitted += more.submitted;
        self.finished += more.finished;
        self.failed += more.failed;
        self.killed += more.killed;
        self.containers_granted += more.containers_granted;
        self.containers_preempted += more.containers_preempted;
    }
}

impl Service {
    /// A view with every change that a caller was told of. What only heartbeats change, such as
    /// use and progress, may be as old as [`View::MAX_AGE`], since a view costs a walk over all.
    pub fn view(&mut self) -> Arc<View> {
        let view = self.kept_view().unwrap_or_else(|| Arc::new(self.new_view()));
        Arc::clone(self.view.insert(view))
    }

    /// That view, if it costs nothing.
    pub fn kept_view(&self) -> Option<Arc<View>> {
        self.view.clone().filter(|view| self.now < view.at + View::MAX_AGE)
    }

    /// Why an application that has not started waits.
    pub(crate) fn wait_for_master(&self, report: &ApplicationReport) -> Option<String> {
        let wait = (report.state == ApplicationState::Accepted).then(|| self.core.wait(report.id));
        wait.flatten().map(|wait| wait.to_string())
    }

    fn renew_waits(&mut self, reports: &[ApplicationReport]) {
        let age = |id| self.applications.get(id).and_then(|it| Some(it.wait.as_ref()?.0));
        let waiting = reports.iter().filter(|report| waits_for_master(report));
        let mut waiting = Vec::from_iter(waiting.map(|report| (age(&report.id), report)));
        waiting.sort_by_key(|(at, _)| *at);
        for (_, report) in waiting.into_iter().take(WAITS_PER_VIEW) {
            let words = self.wait_for_master(report).unwrap_or_default();
            if let Some(application) = self.applications.get_mut(&report.id) {
                application.wait = Some((self.now, words.into()));
            }
        }
    }

    fn new_view(&mut self) -> View {
        let applications = self.core.applications();
        self.renew_waits(&applications);
        let details = applications.iter().filter_map(|report| {
            let application = self.applications.get(&report.id)?;
            let wait = application.wait.as_ref().filter(|_| waits_for_master(report));
            let entry = Entry {
                details: Arc::clone(&application.details),
                attempt: report.attempt.and_then(|id| self.core.attempt(id)),
                requests: self.core.requests(report.id),
                on_labels: self.core.held_on_labels(report.id),
                wait: wait.map(|(_, words)| Arc::clone(words)),
            };
            Some((report.id, entry))
        });
        let nodes = self.nodes.iter().map(|(id, node)| (id.clone(), Arc::clone(&node.details)));
        View {
            at: self.now,
            cluster_timestamp: self.cluster_timestamp,
            config: Arc::clone(&self.config),
            options: Arc::clone(&self.options),
            details: details.collect(),
            applications,
            nodes: self.core.nodes(),
            node_details: nodes.collect(),
            queues: self.core.queues(),
            preemptions: self.preemptions.iter().cloned().collect(),
            counts: self.counts.clone(),
            store_trouble: self.saving.trouble.clone(),
            master_key: self.master_keys.newest().clone(),
            labels: Arc::clone(&self.labels),
            units: self.units.clone(),
        }
    }
}

impl View {
    /// How long one view is handed out.
    pub const MAX_AGE: Millis = 1000;

    /// What the service knows of an application, or blanks for one that is newer than the view.
    pub fn details(&self, id: ApplicationId) -> &ApplicationDetails {
        static BLANK: LazyLock<ApplicationDetails> = LazyLock::new(ApplicationDetails::default);
        self.details.get(&id).map_or(&BLANK, |entry| &entry.details)
    }

    /// An application's latest attempt.
    pub fn attempt(&self, id: ApplicationId) -> Option<&AttemptReport> {
        self.details.get(&id)?.attempt.as_ref()
    }

    /// What an application has asked for and not yet got.
    pub fn requests(&self, id: ApplicationId) -> &[ResourceRequest] {
        self.details.get(&id).map_or(&[], |entry| &entry.requests)
    }

    /// What an application holds on labelled nodes.
    pub fn held_on_labels(&self, id: ApplicationId) -> &HeldOnLabels {
        static NONE: HeldOnLabels = BTreeMap::new();
        self.details.get(&id).map_or(&NONE, |entry| &entry.on_labels)
    }

    /// An application's diagnostics. As in Hadoop, those of one that has not started say why.
    pub fn diagnostics(&self, report: &ApplicationReport) -> String {
        with_wait(report, self.details.get(&report.id).and_then(|entry| entry.wait.as_deref()))
    }

    /// Every node, in order of id.
    pub fn all_nodes(&self) -> impl Iterator<Item = NodeView<'_>> {
        let scheduled = FxHashMap::from_iter(self.nodes.iter().map(|node| (&node.id, node)));
        self.node_details
            .iter()
            .map(move |(id, it)| NodeView::new(id, it, scheduled.get(id).copied()))
    }

    /// How many nodes are in this state.
    pub fn nodes_that_are(&self, state: NodeState) -> usize {
        self.node_details.values().filter(|node| node.state == state).count()
    }

    /// Whether to answer in the shapes of Hadoop's `FairScheduler`, or of its `CapacityScheduler`.
    pub fn is_fair(&self) -> bool {
        is_fair(&self.config)
    }

    /// Whether the scheduler acts on nodes' labels and applications' priorities.
    pub fn has_labels_and_priorities(&self) -> bool {
        has_labels_and_priorities(&self.config)
    }
}

fn waits_for_master(report: &ApplicationReport) -> bool {
    report.state == ApplicationState::Accepted && report.pending_containers > 0
}

/// An application's diagnostics, with why it waits if it has not started.
pub fn with_wait(report: &ApplicationReport, wait: Option<&str>) -> String {
    match wait.filter(|words| !words.is_empty() && waits_for_master(report)) {
        Some(words) => format!("{} It waits: {words}.", report.diagnostics).trim().to_owned(),
        None => report.diagnostics.clone(),
    }
}

pub(crate) fn is_fair(config: &Config) -> bool {
    matches!(config.policy(), PolicyConfig::Fair(_))
}

/// Hadoop's Fair Scheduler has neither, and the `global` rules have both.
pub(crate) fn has_labels_and_priorities(config: &Config) -> bool {
    !is_fair(config) || config.rules() == Rules::Global
}

impl<'a> NodeView<'a> {
    pub(crate) fn new(id: &'a NodeId, details: &'a NodeDetails, core: Option<&NodeReport>) -> Self {
        let (used, containers) =
            core.map(|it| (it.used.clone(), it.containers)).unwrap_or_default();
        let total = core.map_or(&details.total, |it| &it.total).clone();
        let free = if core.is_some() { &total - &used } else { Resource::ZERO };
        Self { id, details, total, free, used, containers }
    }

    /// Its port. That of an excluded host that has never registered is -1, as in Hadoop.
    pub fn port(&self) -> i32 {
        if self.id.port() == 0 && self.details.http_address.is_empty() {
            -1
        } else {
            self.id.port().into()
        }
    }
}
