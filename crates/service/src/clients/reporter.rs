//! The reports of an application and of an attempt, as the wire has them.

use niddy_records::{ApplicationReport, AttemptReport, AttemptState, Millis};
use niddy_yarn_protocol::Units;
use niddy_yarn_protocol::client::{self, Expiry, ExpiryEntry};
use niddy_yarn_protocol::common::Resource;
use niddy_yarn_protocol::token::Key;

use crate::figures::{base_url, count, java_timestamp, signed};
use crate::usage::by_type;
use crate::{ApplicationDetails, Named, Options, User};

const NOT_AVAILABLE: &str = "N/A";

/// What it takes to tell all about an application, to a caller who may see that.
pub(super) struct Access<'a> {
    pub(super) user: &'a User,
    pub(super) diagnostics: String,
}

/// What every report on the wire is made with.
pub(crate) struct Reporter<'a> {
    pub(super) now: Millis,
    pub(super) units: &'a Units,
    pub(super) options: &'a Options,
    pub(super) master_key: &'a Key,
}

impl Reporter<'_> {
    /// As in `RMAppImpl.createAndGetApplicationReport`, a caller without access gets only a part.
    pub(super) fn application(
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
            memory_seconds: seconds.memory_mb(),
            vcore_seconds: seconds.vcores(),
            queue_percent: report.queue_usage_percent,
            cluster_percent: report.cluster_usage_percent,
            preempted_memory_seconds: preempted.memory_mb(),
            preempted_vcore_seconds: preempted.vcores(),
            seconds: by_type(&seconds),
            preempted_seconds: by_type(&preempted),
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

/// When an application's lifetime runs out.
fn expiry(report: &ApplicationReport, now: Millis) -> Expiry {
    let Some(at) = report.expires_at else {
        return Expiry::default();
    };
    let left = if report.state.has_ended() { 0 } else { at.saturating_sub(now) / 1000 };
    Expiry { at: java_timestamp(at), seconds_left: signed(left), ..Expiry::default() }
}
