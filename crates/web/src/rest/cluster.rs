//! The cluster as a whole, and its settings.

use niddy_records::NodeState;
use niddy_service::Setting;
use niddy_service::figures::HADOOP_VERSION;
use serde_json::{Value, json};

use super::shapes::{merged, short_list};
use crate::http::{Failure, Request};
use crate::moment::Moment;

pub(super) fn info(moment: &Moment) -> Value {
    let started = moment.view.cluster_timestamp;
    let build = concat!("niddy ", env!("CARGO_PKG_VERSION"));
    let standing = moment.web.running.standing();
    let connection = match &standing {
        None => "ResourceManager HA is not enabled.",
        Some(it) if it.is_connected => "CONNECTED",
        Some(_) => "DISCONNECTED",
    };
    json!({"clusterInfo": {
        "id": started,
        "startedOn": started,
        "state": "STARTED",
        "haState": if standing.is_none_or(|it| it.is_active) { "ACTIVE" } else { "STANDBY" },
        "haZooKeeperConnectionState": connection,
        "rmStateStoreName": "niddy",
        "resourceManagerVersion": HADOOP_VERSION,
        "resourceManagerBuildVersion": build,
        "hadoopVersion": HADOOP_VERSION,
        "hadoopBuildVersion": build,
    }})
}

pub(super) fn metrics(moment: &Moment) -> Value {
    let load = moment.loads().get("root").copied().unwrap_or_default();
    let counts = moment.view.statistics().remove("root").unwrap_or_default();
    let (root, [total, used]) =
        (moment.queue("root").cloned().unwrap_or_default(), moment.total_and_used());
    let nodes = |status| moment.view.nodes_that_are(status);
    let (busy_mb, busy_vcores) = moment.utilized();
    let (allocated, available) = moment.allocated_and_available(&root);
    let counted = &available + &root.used;
    let common = json!({
        "appsSubmitted": load.counts.submitted,
        "appsCompleted": load.counts.finished,
        "appsFailed": load.counts.failed,
        "appsKilled": load.counts.killed,
        "appsPending": counts.pending,
        "appsRunning": counts.running,
        "totalMB": counted.memory_mb(),
        "allocatedMB": allocated.memory_mb(),
        "availableMB": available.memory_mb(),
        "reservedMB": root.reserved.memory_mb(),
        "pendingMB": root.pending.memory_mb(),
        "utilizedMB": busy_mb,
        "utilizedMBPercent": 100 * busy_mb / counted.memory_mb().max(1),
        "totalVirtualCores": counted.vcores(),
        "allocatedVirtualCores": allocated.vcores(),
        "availableVirtualCores": available.vcores(),
        "reservedVirtualCores": root.reserved.vcores(),
        "pendingVirtualCores": root.pending.vcores(),
        "utilizedVirtualCores": busy_vcores,
        "utilizedVirtualCoresPercent": 100 * busy_vcores / counted.vcores().max(1),
        "containersAllocated": counts.containers,
        "containersReserved": load.reservations,
        "containersPending": counts.pending_containers,
        "totalNodes": moment.view.node_details.len(),
        "activeNodes": nodes(NodeState::Running),
        "unhealthyNodes": nodes(NodeState::Unhealthy),
        "decommissioningNodes": nodes(NodeState::Decommissioning),
        "decommissionedNodes": nodes(NodeState::Decommissioned),
        "lostNodes": nodes(NodeState::Lost),
        "shutdownNodes": nodes(NodeState::Shutdown),
        // A node that is out of step registers again, and has no state of its own meanwhile.
        "rebootedNodes": 0,
        "totalAllocatedContainersAcrossPartition": load.containers,
        "crossPartitionMetricsAvailable": !moment.view.is_fair(),
    });
    let across_partitions = (!moment.view.is_fair()).then(|| {
        json!({
            "totalClusterResourcesAcrossPartition": moment.size(&total),
            "totalUsedResourcesAcrossPartition": moment.size(&used),
            "totalReservedResourcesAcrossPartition": moment.size(&root.reserved),
        })
    });
    json!({"clusterMetrics": merged(common, across_partitions.into())})
}

pub(super) fn user_info(moment: &Moment) -> Value {
    json!({"rmLoginUser": moment.view.options.own_user, "requestedUser": moment.viewer.user.name})
}

/// The scheduler's keys. Hadoop gives them only where they can also be changed over REST.
pub(super) fn scheduler_settings(moment: &Moment) -> Result<Value, Failure> {
    moment.check_admin()?;
    let own = moment.web.running.settings().into_iter().filter(|it| {
        // An allocation file's keys are not Hadoop's, and have none of its prefixes.
        it.key.starts_with("yarn.scheduler.") || it.key.starts_with("root.")
    });
    let property = |Setting { key, value, .. }| json!({"name": key, "value": value.as_deref().unwrap_or("<redacted>")});
    Ok(short_list("property", own.map(property)))
}

/// Whether a user has a right in a queue. Only the queue's administrators may ask.
pub(super) fn queue_access(
    moment: &Moment,
    request: &Request,
    name: &str,
) -> Result<Value, Failure> {
    let path = &moment
        .view
        .queue_named(name)
        .ok_or_else(|| Failure::missing(format!("queue {name}")))?
        .path;
    let asker = &moment.viewer.user;
    if !moment.viewer.sees_all()
        && !moment.ask(|core| core.may_administer(path, &asker.name, &asker.groups))?
    {
        return Err(moment.refusal(&format!("check the ACLs of {name}")));
    }
    let user = request
        .text("user")
        .filter(|it| it.len() <= 256)
        .ok_or_else(|| Failure::bad("user must name a user"))?;
    let (user, right) = (
        moment.web.running.user(user),
        request.text("queue-acl-type").unwrap_or("SUBMIT_APPLICATIONS"),
    );
    let allowed = match right {
        "SUBMIT_APPLICATIONS" => {
            moment.ask(|core| core.may_submit(path, &user.name, &user.groups))?
        }
        "ADMINISTER_QUEUE" => {
            moment.ask(|core| core.may_administer(path, &user.name, &user.groups))?
        }
        _ => {
            return Err(Failure::bad(
                "queue-acl-type must be SUBMIT_APPLICATIONS or ADMINISTER_QUEUE",
            ));
        }
    };
    let why =
        format!("User={} doesn't have access to queue={name} with acl-type={right}", user.name);
    Ok(
        json!({"allowed": allowed, "user": user.name, "diagnostics": if allowed { "" } else { &why }}),
    )
}
