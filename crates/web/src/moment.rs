//! The cluster as one request sees it: the service's view, and the live core for small questions.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use niddy_records::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptReport, NodeState, QueueReport,
    Resource,
};
use niddy_rm_core::ResourceManager;
use niddy_service::figures::lineage;
use niddy_service::{Counts, User, View, Viewer};

use crate::http::{Failure, Request, parse};
use crate::partitions::Partitions;
use crate::{Web, caller};

pub(crate) const NODE_STATES: [NodeState; 6] = {
    use NodeState::*;
    [Running, Unhealthy, Decommissioning, Decommissioned, Lost, Shutdown]
};

pub(crate) struct Moment<'a> {
    pub(crate) web: &'a Arc<Web>,
    pub(crate) view: Arc<View>,
    pub(crate) viewer: Viewer,
    /// Who has signed in, and so may act from the pages.
    pub(crate) signed_in: Option<String>,
    partitions: OnceCell<Arc<Partitions>>,
}

/// What the applications in and below a queue add up to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub(crate) running: usize,
    pub(crate) accepted: usize,
    pub(crate) counts: Counts,
    pub(crate) containers: usize,
    pub(crate) pending_containers: usize,
    pub(crate) reservations: usize,
}

impl<'a> Moment<'a> {
    /// It may block.
    pub(crate) fn of(web: &'a Arc<Web>, request: &Request) -> Result<Self, Failure> {
        let (running, view) = (&web.running, web.running.view());
        let signed_in = caller::signed_in(web, request);
        let name = caller::name(request, signed_in.as_deref(), &running.web_options())?;
        let user = match (&request.signed_in, view.config.settings().acls_enabled()) {
            (Some(caller), _) => caller.user.clone(),
            (None, true) => running.user(&name),
            (None, false) => User { name, ..User::default() },
        };
        let viewer = running.viewer(user, &view).ok_or_else(Failure::stopping)?;
        Ok(Self { web, view, viewer, signed_in, partitions: OnceCell::new() })
    }

    pub(crate) fn partitions(&self) -> &Partitions {
        self.partitions.get_or_init(|| self.web.partitions(&self.view))
    }

    pub(crate) fn may_view(&self, app: &ApplicationReport) -> bool {
        self.viewer.may_view(app, self.view.details(app.id))
    }

    pub(crate) fn check_view(&self, app: &ApplicationReport) -> Result<(), Failure> {
        self.may_view(app).then_some(()).ok_or_else(|| self.refusal(&format!("see {}", app.id)))
    }

    pub(crate) fn check_admin(&self) -> Result<(), Failure> {
        self.viewer.sees_all().then_some(()).ok_or_else(|| self.refusal("see the configuration"))
    }

    pub(crate) fn refusal(&self, action: &str) -> Failure {
        let name = &self.viewer.user.name;
        let is_believed = self.web.running.web_options().believes_names;
        let hint = if is_believed { " To say who you are, add ?user.name=NAME." } else { "" };
        Failure::forbidden(format!("User {name} may not {action}.{hint}"))
    }

    /// The applications that lists may have, in order of id.
    pub(crate) fn applications(&self) -> impl DoubleEndedIterator<Item = &ApplicationReport> {
        self.view
            .applications
            .iter()
            .filter(|it| !self.view.options.hides_others || self.may_view(it))
    }

    /// One of the view's applications.
    pub(crate) fn listed(&self, id: ApplicationId) -> Option<&ApplicationReport> {
        let all = &self.view.applications;
        all.get(all.binary_search_by_key(&id, |app| app.id).ok()?)
    }

    /// Asks the core itself. Heartbeats wait meanwhile, so the question must be a small one.
    pub(crate) fn ask<T>(
        &self,
        question: impl FnOnce(&ResourceManager) -> T,
    ) -> Result<T, Failure> {
        let mut answer = None;
        self.web.running.ask(Box::new(|core| answer = Some(question(core))));
        answer.ok_or_else(Failure::stopping)
    }

    /// An application as it is now, so that a change shows at once.
    pub(crate) fn application(&self, id: &str) -> Result<ApplicationReport, Failure> {
        let id: ApplicationId = parse(id, "application id")?;
        let found = self.ask(move |core| core.application(id))?;
        found.ok_or_else(|| Failure::missing(format!("app with id: {id}")))
    }

    pub(crate) fn attempts(&self, app: &ApplicationReport) -> Result<Vec<AttemptReport>, Failure> {
        self.ask(|core| core.attempts(app.id))
    }

    /// The size of the nodes that the scheduler has, and what is used there, whatever their label.
    pub(crate) fn total_and_used(&self) -> [Resource; 2] {
        let nodes = &self.view.nodes;
        [nodes.iter().map(|it| &it.total).sum(), nodes.iter().map(|it| &it.used).sum()]
    }

    /// The megabytes and vcores that containers really use.
    pub(crate) fn utilized(&self) -> (i64, i64) {
        let present = self.view.node_details.values().filter(|node| node.state.is_active());
        let measured = present.map(|node| node.containers_utilization);
        let vcores: f64 = measured.clone().map(|it| f64::from(it.vcores)).sum();
        (measured.map(|it| i64::from(it.physical_mb)).sum(), vcores as i64)
    }

    /// A queue's figures in Hadoop's `QueueMetrics`. Capacity counts reserved space as used, and only
    /// the unlabelled nodes. Fair has space available only at the root.
    pub(crate) fn allocated_and_available(&self, queue: &QueueReport) -> (Resource, Resource) {
        match (self.view.is_fair(), queue.path == "root") {
            (true, true) => {
                let has_labels = self.view.has_labels_and_priorities();
                let nodes = self.view.nodes.iter().filter(|it| !has_labels || it.label.is_empty());
                let total: Resource = nodes.map(|it| &it.total).sum();
                (queue.used.clone(), &total - &queue.used)
            }
            (true, false) => (queue.used.clone(), Resource::ZERO),
            (false, _) => {
                (&queue.used - &queue.reserved, queue.guaranteed.saturating_sub(&queue.used))
            }
        }
    }

    pub(crate) fn queue(&self, path: &str) -> Option<&QueueReport> {
        self.view.queues.iter().find(|queue| queue.path == path)
    }

    pub(crate) fn loads(&self) -> HashMap<&str, Load> {
        let mut loads = HashMap::<_, Load>::new();
        for app in
            self.view.applications.iter().filter(|app| !app.state.has_ended() || app.containers > 0)
        {
            for path in lineage(&app.queue) {
                let load = loads.entry(path).or_default();
                match app.state {
                    ApplicationState::Running | ApplicationState::Finished => load.running += 1,
                    _ => load.accepted += 1,
                }
                load.containers += app.containers;
                load.pending_containers += app.pending_containers;
                load.reservations += app.reservations;
            }
        }
        for (leaf, counts) in &self.view.counts {
            lineage(leaf).for_each(|path| loads.entry(path).or_default().counts += counts);
        }
        loads
    }

    pub(crate) fn count(&self, counter: impl Fn(&Counts) -> u64) -> u64 {
        self.view.counts.values().map(counter).sum()
    }
}
