//! The service's entry for one node: Hadoop's `RMNodeImpl`.

mod details;
mod heartbeats;
mod label_reports;
mod labels;
mod lists;
mod membership;
mod updates;

use std::net::IpAddr;
use std::sync::Arc;

use niddy_records::{ContainerId, Millis, NodeState};
use niddy_yarn_protocol::Units;
use niddy_yarn_protocol::common as wire;
use niddy_yarn_protocol::tracker::{Orders, Status};
use rustc_hash::FxHashMap;

pub use self::details::{NodeDetails, Utilization};
pub(crate) use self::heartbeats::next_id;
pub use self::labels::LabelChange;
pub(crate) use self::labels::{Labels, NO_LABELS};
pub use self::lists::HostLists;
pub use self::membership::Arrival;
pub(crate) use self::updates::NodeUpdates;
use crate::figures::{clip, count, signed};
use crate::{Named, NodeView};

pub(crate) struct Node {
    /// Shared with the view, until it changes.
    pub(crate) details: Arc<NodeDetails>,
    pub(crate) registered_at: Millis,
    pub(crate) heard_at: Millis,
    /// The last reply, for a heartbeat that is repeated.
    pub(crate) last_orders: Orders,
    /// What has gathered for the next.
    pub(crate) orders: Orders,
    /// The containers of its last heartbeat. It repeats them in each, and only changes are news.
    pub(crate) containers: FxHashMap<ContainerId, Seen>,
    /// While it drains: since when, and until when at the latest.
    pub(crate) drain: Option<(Millis, Option<Millis>)>,
    /// What the lists of hosts are searched for, beside its name.
    pub(crate) host_address: IpAddr,
    /// Since when it has been gone and on neither list.
    pub(crate) untracked_since: Option<Millis>,
}

#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub(crate) has_ended: bool,
    /// The id of the last heartbeat that had it.
    pub(crate) in_heartbeat: i32,
}

impl Node {
    pub(crate) fn new(details: NodeDetails, host_address: IpAddr, now: Millis) -> Self {
        Self {
            details: Arc::new(details),
            registered_at: now,
            heard_at: now,
            last_orders: Orders::default(),
            orders: Orders::default(),
            containers: FxHashMap::default(),
            drain: None,
            host_address,
            untracked_since: None,
        }
    }

    pub(crate) fn details_mut(&mut self) -> &mut NodeDetails {
        Arc::make_mut(&mut self.details)
    }

    /// Whether the core has it.
    pub(crate) fn is_usable(&self) -> bool {
        matches!(self.details.state, NodeState::Running | NodeState::Decommissioning)
    }

    /// Notes what it says of itself, and gives whether it is healthy.
    pub(crate) fn note(&mut self, status: &mut Status) -> bool {
        let measured = |it: &wire::Utilization| Utilization {
            physical_mb: it.physical_mb,
            virtual_mb: it.virtual_mb,
            vcores: if it.vcores.is_finite() { it.vcores } else { 0.0 },
        };
        let details = self.details_mut();
        details.utilization = measured(&status.utilization);
        details.containers_utilization = measured(&status.containers_utilization);
        let Some(health) = status.health.take() else { return true };
        details.health_report = clip(health.report);
        details.health_reported_at = health.reported_at.max(0).unsigned_abs();
        health.healthy
    }
}

impl NodeView<'_> {
    pub(crate) fn report(&self, units: &Units) -> wire::NodeReport {
        let Self { id, details, ref used, ref total, containers, .. } = *self;
        let measured = |Utilization { physical_mb, virtual_mb, vcores }| wire::Utilization {
            physical_mb,
            virtual_mb,
            vcores,
        };
        wire::NodeReport {
            id: wire::NodeId { host: id.host().to_owned(), port: self.port() },
            http_address: details.http_address.clone(),
            rack: details.rack.clone(),
            used: units.write(used),
            total: units.write(total),
            containers: count(containers),
            state: details.state.code(),
            health_report: details.health_report.clone(),
            health_reported_at: signed(details.health_reported_at),
            labels: Vec::from_iter(Some(details.label.clone()).filter(|label| !label.is_empty())),
            containers_utilization: measured(details.containers_utilization),
            utilization: measured(details.utilization),
            update: None,
        }
    }
}
