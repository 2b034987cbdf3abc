//! An application's report.

use std::collections::{BTreeMap, HashMap};

use hyper::header::HOST;
use niddy_records::{ApplicationReport, ApplicationState, QueueReport, Resource, ResourceRequest};
use niddy_service::figures::java_timestamp;
use niddy_service::{HeldOnLabels, Named, with_wait};
use serde::Serialize;
use serde_json::{Value, json};

use super::shapes::{Size, choices, entries, fraction, merged};
use crate::http::{Failure, Request};
use crate::moment::Moment;

const OPTIONAL: [&str; 5] = [
    "RESOURCEREQUESTS",
    "RESOURCEINFO",
    "TIMEOUTS",
    "APPNODELABELEXPRESSION",
    "AMNODELABELEXPRESSION",
];

/// What anybody is told.
const OPEN_TO_ALL: &str = "id user name queue state finalStatus progress trackingUI clusterId applicationType \
    applicationTags priority startedTime launchTime finishedTime elapsedTime unmanagedApplication \
    appNodeLabelExpression amNodeLabelExpression";

/// What a report has.
pub(super) struct Parts<'a> {
    left_out: Vec<String>,
    /// The host and port that the caller knows this server by.
    host: &'a str,
}

impl<'a> Parts<'a> {
    pub(super) fn asked(moment: &Moment, request: &'a Request) -> Result<Self, Failure> {
        let mut left_out = choices(&request.list("deSelects"), &OPTIONAL, "deSelects")?;
        left_out.extend(moment.view.is_fair().then(|| "RESOURCEINFO".to_owned()));
        Ok(Self { left_out, host: request.header(HOST).unwrap_or_default() })
    }

    fn has(&self, part: &str) -> bool {
        !self.left_out.iter().any(|it| it.eq_ignore_ascii_case(part))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    #[serde(flatten)]
    plain: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_requests: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_info: Option<Usages<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Usages<'a> {
    resource_usages_by_partition: Vec<Usage<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Usage<'a> {
    partition_name: String,
    used: Size<'a>,
    reserved: Size<'a>,
    pending: Size<'a>,
    am_used: Size<'a>,
    am_limit: Size<'a>,
    user_am_limit: Size<'a>,
}

/// From the core itself, so that a change shows at once.
pub(super) fn one(
    moment: &Moment,
    app: &ApplicationReport,
    parts: &Parts,
) -> Result<Value, Failure> {
    let waits = app.state == ApplicationState::Accepted;
    let (wait, requests, on_labels) = moment.ask(|core| {
        (waits.then(|| core.wait(app.id)), core.requests(app.id), core.held_on_labels(app.id))
    })?;
    let diagnostics = with_wait(app, wait.flatten().map(|it| it.to_string()).as_deref());
    Ok(json!(report(
        moment,
        app,
        (diagnostics, &requests, &on_labels),
        moment.queue(&app.queue),
        parts
    )))
}

pub(super) fn reports<'a>(
    moment: &'a Moment,
    apps: &'a [&ApplicationReport],
    parts: &'a Parts,
) -> impl Iterator<Item = impl Serialize> {
    let view = &*moment.view;
    let queues = HashMap::<_, _>::from_iter(view.queues.iter().map(|queue| (&*queue.path, queue)));
    apps.iter().map(move |app| {
        let queue = queues.get(&*app.queue).copied();
        let known = (view.diagnostics(app), view.requests(app.id), view.held_on_labels(app.id));
        report(moment, app, known, queue, parts)
    })
}

fn report<'a>(
    moment: &'a Moment,
    app: &ApplicationReport,
    (diagnostics, requests, on_labels): (String, &[ResourceRequest], &HeldOnLabels),
    queue: Option<&QueueReport>,
    parts: &Parts,
) -> Report<'a> {
    let mut plain = plain(moment, app, parts);
    if !moment.may_view(app) {
        return Report {
            plain: withheld(plain),
            resource_info: None,
            resource_requests: Vec::new(),
        };
    }
    plain["diagnostics"] = diagnostics.into();
    let has_usage = parts.has("resourceInfo") && !app.state.has_ended();
    Report {
        plain,
        resource_info: has_usage.then(|| usages(moment, app, requests, on_labels, queue)),
        resource_requests: (requests.iter().filter(|_| parts.has("resourceRequests")))
            .map(|it| request(moment, it))
            .collect(),
    }
}

/// The unlabelled nodes, and then each label on which the application holds or asks for anything.
fn usages<'a>(
    moment: &'a Moment,
    app: &ApplicationReport,
    requests: &[ResourceRequest],
    on_labels: &HeldOnLabels,
    queue: Option<&QueueReport>,
) -> Usages<'a> {
    #[derive(Default)]
    struct Part {
        used: Resource,
        reserved: Resource,
        pending: Resource,
        master: Resource,
        master_limit: Resource,
        user_master_limit: Resource,
    }
    let mut users = queue.iter().flat_map(|it| &it.terms).flat_map(|it| &it.users);
    let user = users.find(|it| it.name == app.user);
    let unlabelled = Part {
        used: &app.used - &on_labels.values().map(|(used, _)| used).sum(),
        reserved: &app.reserved - &on_labels.values().map(|(_, reserved)| reserved).sum(),
        master_limit: queue.and_then(|it| it.master_limit.clone()).unwrap_or_default(),
        user_master_limit: user.map(|it| it.master_limit.clone()).unwrap_or_default(),
        ..Part::default()
    };
    let mut by_label = BTreeMap::from([("", unlabelled)]);
    for (label, (used, reserved)) in on_labels {
        let (used, reserved) = (used.clone(), reserved.clone());
        by_label.insert(label, Part { used, reserved, ..Part::default() });
    }
    for request in requests {
        let part = by_label.entry(request.label().unwrap_or_default()).or_default();
        part.pending += request.capability().times(request.count().into());
    }
    let granted = moment.view.attempt(app.id).and_then(|it| it.master.as_ref());
    let asked = requests.first().filter(|_| !moment.view.details(app.id).unmanaged);
    let master = granted.map(|it| (it.label.as_deref(), &it.resource));
    if let Some((label, size)) = master.or(asked.map(|it| (it.label(), it.capability()))) {
        by_label.entry(label.unwrap_or_default()).or_default().master = size.clone();
    }
    let usage = |(label, part): (&str, Part)| Usage {
        partition_name: label.to_owned(),
        used: moment.size(&part.used),
        reserved: moment.size(&part.reserved),
        pending: moment.size(&part.pending),
        am_used: moment.size(&part.master),
        am_limit: moment.size(&part.master_limit),
        user_am_limit: moment.size(&part.user_master_limit),
    };
    Usages { resource_usages_by_partition: by_label.into_iter().map(usage).collect() }
}

/// For a caller who may not see it. As in Hadoop's `AppInfo`, the other numbers are there, as 0.
fn withheld(mut report: Value) -> Value {
    if let Value::Object(fields) = &mut report {
        let is_open = |name: &str| OPEN_TO_ALL.split(' ').any(|it| it == name);
        fields.retain(|name, value| is_open(name) || value.is_number());
        fields.iter_mut().filter(|(name, _)| !is_open(name)).for_each(|(_, it)| *it = 0.into());
    }
    merged(report, json!({"diagnostics": "", "masterNodeId": ""}))
}

fn plain(moment: &Moment, app: &ApplicationReport, parts: &Parts) -> Value {
    let (details, has_ended) = (moment.view.details(app.id), app.state.has_ended());
    let attempt = moment.view.attempt(app.id);
    let master = attempt.map(|it| details.master(it.id));
    let is_cut_short = has_ended && app.state != ApplicationState::Finished;
    let live = |amount: i64| if has_ended && app.containers == 0 { -1 } else { amount };
    let (seconds, preempted) =
        (details.usage.seconds(moment.view.at), details.preempted_usage.seconds(moment.view.at));
    let is_tracked = has_ended || master.is_some_and(|it| it.rpc_address.is_some());
    let tracking_url = match master.and_then(|it| it.tracking_url.clone()) {
        Some(own) if details.unmanaged => own,
        _ => format!("{}://{}/proxy/{}/", moment.view.options.scheme(), parts.host, app.id),
    };
    let fields = json!({
        "id": app.id.to_string(),
        "user": app.user,
        "name": app.name,
        "queue": app.queue,
        "state": app.state.name(),
        "finalStatus": app.final_status.name(),
        "progress": fraction(100.0 * details.progress),
        "trackingUI": if has_ended { "History" } else if is_tracked { "ApplicationMaster" } else { "UNASSIGNED" },
        "trackingUrl": is_tracked.then_some(tracking_url),
        "clusterId": app.id.cluster_timestamp(),
        "applicationType": details.kind,
        "applicationTags": details.tags.join(","),
        "priority": app.priority.value(),
        "startedTime": app.submitted_at,
        "launchTime": details.launched_at.unwrap_or(0),
        "finishedTime": app.ended_at.unwrap_or(0),
        "elapsedTime": app.ended_at.unwrap_or(moment.view.at).saturating_sub(app.submitted_at),
        "amContainerLogs": attempt.and_then(|it| details.master_log_url(moment.view.options.scheme(), it, &app.user)),
        "amHostHttpAddress": master.and_then(|it| it.node_http_address.as_ref()),
        "masterNodeId": attempt.and_then(|it| Some(it.master.as_ref()?.node.to_string())).unwrap_or_default(),
        "amRPCAddress": master.and_then(|it| it.rpc_address.as_ref()).filter(|it| it.1 > 0 && !is_cut_short)
            .map(|(host, port)| format!("{host}:{port}")),
        "allocatedMB": live(app.used.memory_mb()),
        "allocatedVCores": live(app.used.vcores()),
        "reservedMB": live(app.reserved.memory_mb()),
        "reservedVCores": live(app.reserved.vcores()),
        "runningContainers": live(app.containers as i64),
        "memorySeconds": seconds.memory_mb(),
        "vcoreSeconds": seconds.vcores(),
        "resourceSecondsMap": entries(seconds.amounts()),
        "queueUsagePercentage": fraction(app.queue_usage_percent),
        "clusterUsagePercentage": fraction(app.cluster_usage_percent),
        "preemptedResourceMB": details.preempted.memory_mb(),
        "preemptedResourceVCores": details.preempted.vcores(),
        "numNonAMContainerPreempted": details.preempted_tasks,
        "numAMContainerPreempted": details.preempted_masters,
        "preemptedMemorySeconds": preempted.memory_mb(),
        "preemptedVcoreSeconds": preempted.vcores(),
        "preemptedResourceSecondsMap": (!preempted.is_zero()).then(|| entries(preempted.amounts())),
        "logAggregationStatus": details.logs.name(),
        "unmanagedApplication": details.unmanaged,
        "appNodeLabelExpression": details.label.as_ref().filter(|_| parts.has("appNodeLabelExpression")),
        "amNodeLabelExpression": (parts.has("amNodeLabelExpression") && !details.unmanaged)
            .then(|| details.master_label.as_deref().unwrap_or_default()),
    });
    let timeouts = parts.has("timeouts").then(|| json!({"timeout": [lifetime(moment, app)]}));
    merged(fields, json!({"timeouts": timeouts}))
}

fn request(moment: &Moment, request: &ResourceRequest) -> Value {
    json!({
        "priority": request.priority().value(),
        "allocationRequestId": request.request_id(),
        "resourceName": request.resource_name(),
        "capability": moment.size(request.capability()),
        "numContainers": request.count(),
        "relaxLocality": request.relax_locality(),
        "nodeLabelExpression": request.label().unwrap_or_default(),
        "executionTypeRequest": {"executionType": "GUARANTEED", "enforceExecutionType": false},
    })
}

pub(super) fn lifetime(moment: &Moment, app: &ApplicationReport) -> Value {
    let left =
        |at: u64| if app.state.has_ended() { 0 } else { at.saturating_sub(moment.view.at) / 1000 };
    json!({
        "type": "LIFETIME",
        "expiryTime": app.expires_at.map_or("UNLIMITED".into(), java_timestamp),
        "remainingTimeInSeconds": app.expires_at.map_or(-1, |at| left(at).cast_signed()),
    })
}
