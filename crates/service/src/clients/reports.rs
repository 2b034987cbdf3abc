//! Clients' questions about applications, attempts, containers and nodes.

use niddy_records::{
    ApplicationId, ApplicationReport, AttemptId, AttemptReport, AttemptState, ContainerId,
    ContainerState, Millis, NodeState,
};
use niddy_yarn_protocol::client::{
    self, ApplicationFilter, Expiry, ExpiryEntry, NodeCounts, scope,
};
use niddy_yarn_protocol::common::{NodeReport, Resource, container_state};
use niddy_yarn_protocol::token::Key;
use niddy_yarn_protocol::{Units, exception};

use super::queues::find_queue;
use crate::application::Application;
use crate::figures::{base_url, count, java_timestamp, lineage, log_url, signed};
use crate::view::with_wait;
use crate::{ApplicationDetails, Named, Options, Refusal, Service, User, View, Viewer};

const NOT_AVAILABLE: &str = "N/A";

/// What it takes to tell all about an application, to a caller who may see that.
struct Access<'a> {
    user: &'a User,
    diagnostics: String,
}

/// What every report on the wire is made with.
pub(crate) struct Reporter<'a> {
    now: Millis,
    units: &'a Units,
    options: &'a Options,
    master_key: &'a Key,
}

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

impl Reporter<'_> {
    /// As in `RMAppImpl.createAndGetApplicationReport`, a caller without access gets only a part.
    fn application(
        &self,
        report: &ApplicationReport,
        details: &ApplicationDetails,
        attempt: Option<&AttemptReport>,
        access: Option<Access>,
    ) -> client::ApplicationReport {
        let id = report.id;
        let named = |label: &Option<String>, unset: &str| match label.as_deref().map(str::trim) {
            Some("") => "<DEFAULT_PARTITION>".to_owned(),
            label => label.unwrap_or(unset).to_owned(),
        };
        let mut shown = client::ApplicationReport {
            id: id.into(),
            user: report.user.clone(),
            queue: report.queue.clone(),
            name: report.name.clone(),
            state: report.state.code(),
            started_at: signed(report.submitted_at),
            submitted_at: signed(report.submitted_at),
            launched_at: signed(details.launched_at.unwrap_or(0)),
            ended_at: signed(report.ended_at.unwrap_or(0)),
            final_status: report.final_status.code(),
            attempt: id.attempt(u32::MAX).into(),
            kind: details.kind.clone(),
            tags: details.tags.clone(),
            unmanaged: details.unmanaged,
            priority: report.priority.into(),
            label: named(&details.label, "<Not set>"),
            master_label: if details.unmanaged {
                String::new()
            } else {
                named(&details.master_label, "<DEFAULT_PARTITION>")
            },
            usage: unknown_usage(),
            timeouts: vec![ExpiryEntry {
                expiry: expiry(report, self.now),
                ..ExpiryEntry::default()
            }],
            ..client::ApplicationReport::default()
        };
        let Some(Access { user, diagnostics }) = access else { return shown };
        shown.diagnostics = diagnostics;
        let is_own = details.unmanaged && user.name == report.user;
        let to_register = attempt.filter(|it| is_own && it.state == AttemptState::Launched);
        let master_token = to_register.map(|it| self.master_key.master_token(it.id.into()));
        let live = attempt.filter(|it| !it.state.has_ended());
        shown.client_token = live.and_then(|it| {
            let secret = details.master(it.id).client_key.clone()?.0;
            Some(Key { id: 0, secret }.client_token(it.id.into(), &user.name))
        });
        (shown.progress, shown.log_status) = (details.progress, Some(details.logs.code()));
        let (seconds, preempted) =
            (details.usage.seconds(self.now), details.preempted_usage.seconds(self.now));

        shown.usage = client::Usage {
            containers: count(report.containers),
            reservations: count(report.reservations),
            used: self.units.write(&report.used),
            reserved: self.units.write(&report.reserved),
            needed: self.units.write(&(&report.used + &report.reserved)),
            memory_seconds: seconds.0,
            vcore_seconds: seconds.1,
            queue_percent: report.queue_usage_percent,
            cluster_percent: report.cluster_usage_percent,
            preempted_memory_seconds: preempted.0,
            preempted_vcore_seconds: preempted.1,
        };
        if attempt.is_none_or(|it| it.state.has_ended()) {
            let client::Usage { containers, reservations, used, reserved, needed, .. } =
                unknown_usage();
            shown.usage =
                client::Usage { containers, reservations, used, reserved, needed, ..shown.usage };
        }
        let Some(attempt) = attempt.map(|it| self.attempt(details, it)) else { return shown };
        (shown.attempt, shown.host, shown.rpc_port) = (attempt.id, attempt.host, attempt.rpc_port);
        (shown.tracking_url, shown.master_token) = (attempt.tracking_url, master_token);
        shown.original_tracking_url = attempt.original_tracking_url;
        shown
    }

    pub(crate) fn attempt(
        &self,
        details: &ApplicationDetails,
        attempt: &AttemptReport,
    ) -> client::AttemptReport {
        let (id, master) = (attempt.id.application(), details.master(attempt.id));
        let Options { pages, proxy, .. } = self.options;
        let base = |address| base_url(self.options.scheme(), address);
        let mut original = master.tracking_url.clone().unwrap_or_else(|| NOT_AVAILABLE.to_owned());
        let mut rpc_address = master.rpc_address.clone();
        let tracking_url = match attempt.state {
            AttemptState::Failed | AttemptState::Killed => {
                (original, rpc_address) = (format!("{}/cluster/app/{id}", base(pages)), None);
                original.clone()
            }
            _ if details.unmanaged => original.clone(),
            _ => format!("{}/proxy/{id}/", base(proxy.as_ref().unwrap_or(pages))),
        };
        let (host, rpc_port) = rpc_address.unwrap_or_else(|| (NOT_AVAILABLE.to_owned(), -1));
        client::AttemptReport {
            id: attempt.id.into(),
            host,
            rpc_port,
            tracking_url,
            diagnostics: attempt.diagnostics.clone(),
            state: attempt.state.code(),
            master: attempt.master.as_ref().map(|container| container.id.into()),
            original_tracking_url: original,
            started_at: signed(attempt.started_at),
            ended_at: signed(attempt.ended_at.unwrap_or(0)),
        }
    }
}

/// What an application holds, where that is hidden or the scheduler has no attempt of it
/// (`RMServerUtils.DUMMY_APPLICATION_RESOURCE_USAGE_REPORT`).
fn unknown_usage() -> client::Usage {
    let size = || Resource { memory_mb: -1, vcores: -1, amounts: Vec::new() };
    let (used, reserved, needed) = (size(), size(), size());
    client::Usage { containers: -1, reservations: -1, used, reserved, needed, ..Default::default() }
}

/// An empty filter lets all through.
fn any_of<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

/// When an application's lifetime runs out.
fn expiry(report: &ApplicationReport, now: Millis) -> Expiry {
    let Some(at) = report.expires_at else {
        return Expiry::default();
    };
    let left = if report.state.has_ended() { 0 } else { at.saturating_sub(now) / 1000 };
    Expiry { at: java_timestamp(at), seconds_left: signed(left), ..Expiry::default() }
}
