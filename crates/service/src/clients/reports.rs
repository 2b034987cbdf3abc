//! Clients' questions about applications, attempts, containers and nodes.

use niddy_records::{
    ApplicationId, ApplicationReport, AttemptId, ContainerId, ContainerState, Millis, NodeState,
};
use niddy_yarn_protocol::client::{self, ApplicationFilter, NodeCounts, scope};
use niddy_yarn_protocol::common::{NodeReport, container_state};
use niddy_yarn_protocol::exception;

use super::queues::find_queue;
use super::reporter::{Access, Reporter};
use crate::application::Application;
use crate::figures::{count, lineage, log_url, signed};
use crate::view::with_wait;
use crate::{Named, Refusal, Service, User, View, Viewer};

impl Service {
    /// `getApplicationReport`.
    pub fn application(
        &self,
        user: &User,
        id: ApplicationId,
    ) -> Result<client::ApplicationReport, Refusal> {
        let found = self.core.application(id).zip(self.applications.get(&id));
        let (report, Application { details, .. }) = found.ok_or(Refusal::Unknown(id))?;
        let attempt = report.attempt.and_then(|id| self.core.attempt(id));
        let access = self.may_view(user, id).then(|| Access {
            user,
            diagnostics: with_wait(&report, self.wait_for_master(&report).as_deref()),
        });
        Ok(self.reporter().application(&report, details, attempt.as_ref(), access))
    }

    pub(crate) fn reporter(&self) -> Reporter<'_> {
        let master_key = self.master_keys.newest();
        Reporter { now: self.now, units: &self.units, options: &self.options, master_key }
    }

    fn viewed(&self, user: &User, id: ApplicationId) -> Result<&Application, Refusal> {
        let application = self.applications.get(&id).ok_or(Refusal::Unknown(id))?;
        let why =
            || format!("User {} does not have privilege to see this application {id}", user.name);
        self.may_view(user, id).then_some(application).ok_or_else(|| why().into())
    }

    /// `getApplicationAttempts`.
    pub fn attempts(
        &self,
        user: &User,
        id: ApplicationId,
    ) -> Result<Vec<client::AttemptReport>, Refusal> {
        let details = &self.viewed(user, id)?.details;
        Ok(self.core.attempts(id).iter().map(|it| self.reporter().attempt(details, it)).collect())
    }

    /// `getApplicationAttemptReport`.
    pub fn attempt(&self, user: &User, id: AttemptId) -> Result<client::AttemptReport, Refusal> {
        let details = &self.viewed(user, id.application())?.details;
        let attempt = self.core.attempt(id).ok_or_else(|| no_attempt(id))?;
        Ok(self.reporter().attempt(details, &attempt))
    }

    /// The containers that an attempt's application holds now, or only the one that is `wanted`.
    pub fn containers(
        &self,
        user: &User,
        attempt: AttemptId,
        wanted: Option<ContainerId>,
    ) -> Result<Vec<client::ContainerReport>, Refusal> {
        self.attempt(user, attempt)?;
        let owner = &self.viewed(user, attempt.application())?.user;
        let held = self.core.containers(attempt.application()).into_iter().filter(|it| {
            it.state != ContainerState::Reserved && wanted.is_none_or(|id| id == it.container.id)
        });
        let reports = Vec::from_iter(held.map(|report| {
            let container = &report.container;
            let pages = self.nodes.get(&container.node).map_or("", |it| &it.details.http_address);
            client::ContainerReport {
                id: container.id.into(),
                size: self.units.write(&container.resource),
                node: (&container.node).into(),
                priority: container.priority.into(),
                created_at: signed(report.created_at),
                log_url: log_url(self.options.scheme(), pages, container.id, owner),
                state: container_state::RUNNING,
                node_http_address: format!("{}://{pages}", self.options.scheme()),
                ..client::ContainerReport::default()
            }
        }));
        match wanted.filter(|_| reports.is_empty()) {
            Some(id) => {
                let why = format!("Container with id '{id}' doesn't exist in RM.");
                Err(Refusal::Exception(exception::CONTAINER_NOT_FOUND, why))
            }
            None => Ok(reports),
        }
    }

    /// `getResourceTypeInfo`.
    pub fn resource_types(&self) -> client::ResourceTypes {
        client::ResourceTypes { types: self.units.types() }
    }
}

pub(super) fn no_attempt(id: AttemptId) -> Refusal {
    let why = format!("ApplicationAttempt with id '{id}' doesn't exist in RM.");
    Refusal::Exception(exception::ATTEMPT_NOT_FOUND, why)
}

impl View {
    /// `getApplications`, in order of id.
    pub fn application_reports(
        &self,
        viewer: &Viewer,
        filter: &ApplicationFilter,
    ) -> Vec<client::ApplicationReport> {
        let paths = Vec::from_iter(filter.queues.iter().map(|name| {
            find_queue(&self.config, &self.queues, name).map_or(&**name, |queue| &*queue.path)
        }));
        let hides = filter.scope == scope::VIEWABLE || self.options.hides_others;
        let is_wanted = |report: &&ApplicationReport| {
            let details = self.details(report.id);
            let within = |at: Millis, from: Option<i64>, to: Option<i64>| {
                (from.unwrap_or(0)..=to.unwrap_or(i64::MAX)).contains(&signed(at))
            };
            any_of(&filter.kinds, |kind| kind.eq_ignore_ascii_case(&details.kind))
                && any_of(&filter.states, |wanted| *wanted == report.state.code())
                && any_of(&filter.users, |name| *name == report.user)
                && any_of(&paths, |path| lineage(&report.queue).any(|it| it == *path))
                && any_of(&filter.tags, |tag| details.tags.contains(tag))
                && filter.name.as_ref().is_none_or(|name| *name == report.name)
                && within(report.submitted_at, filter.started_from, filter.started_to)
                && within(report.ended_at.unwrap_or(0), filter.ended_from, filter.ended_to)
                && (filter.scope != scope::OWN || report.user == viewer.user.name)
                && (!hides || viewer.may_view(report, details))
        };
        let Self { units, options, master_key, .. } = self;
        let reporter = Reporter { now: self.at, units, options, master_key };
        let describe = |report: &ApplicationReport| {
            let details = self.details(report.id);
            let access = (viewer.may_view(report, details))
                .then(|| Access { user: &viewer.user, diagnostics: self.diagnostics(report) });
            reporter.application(report, details, self.attempt(report.id), access)
        };
        let limit = filter.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(0));
        self.applications.iter().filter(is_wanted).take(limit).map(describe).collect()
    }

    /// `getClusterNodes`: those that are in one of `states`, or all.
    pub fn node_reports(&self, states: &[i32]) -> Vec<NodeReport> {
        let nodes =
            self.all_nodes().filter(|node| any_of(states, |it| *it == node.details.state.code()));
        nodes.map(|node| node.report(&self.units)).collect()
    }

    /// `getClusterMetrics`.
    pub fn node_counts(&self) -> NodeCounts {
        let with = |state| count(self.nodes_that_are(state));
        let (active, unhealthy) = (with(NodeState::Running), with(NodeState::Unhealthy));
        let decommissioning = with(NodeState::Decommissioning);
        NodeCounts {
            present: active + unhealthy + decommissioning,
            decommissioned: with(NodeState::Decommissioned),
            active,
            lost: with(NodeState::Lost),
            unhealthy,
            decommissioning,
            shutdown: with(NodeState::Shutdown),
        }
    }
}

/// An empty filter lets all through.
fn any_of<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}
