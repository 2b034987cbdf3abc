//! An application's report.

use std::collections::HashMap;

use hyper::header::HOST;
use niddy_records::{ApplicationReport, ApplicationState, QueueReport, Resource, ResourceRequest};
use niddy_service::figures::java_timestamp;
use niddy_service::{Named, with_wait};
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
    resource_usages_by_partition: [Usage<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Usage<'a> {
    partition_name: &'a str,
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
    let (wait, requests) =
        moment.ask(|core| (waits.then(|| core.wait(app.id)), core.requests(app.id)))?;
    let diagnostics = with_wait(app, wait.flatten().map(|it| it.to_string()).as_deref());
    Ok(json!(report(moment, app, (diagnostics, &requests), moment.queue(&app.queue), parts)))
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
        report(moment, app, (view.diagnostics(app), view.requests(app.id)), queue, parts)
    })
}

fn report<'a>(
    moment: &'a Moment,
    app: &ApplicationReport,
    (diagnostics, requests): (String, &[ResourceRequest]),
    queue: Option<&QueueReport>,
    parts: &Parts,
) -> Report<'a> {
    let (details, mut plain) = (moment.view.details(app.id), plain(moment, app, parts));
    if !moment.may_view(app) {
        return Report {
            plain: withheld(plain),
            resource_info: None,
            resource_requests: Vec::new(),
        };
    }
    plain["diagnostics"] = diagnostics.into();
    let usage = || {
        let granted = moment.view.attempt(app.id).and_then(|it| it.master.as_ref());
        let asked = requests.first().filter(|_| !details.unmanaged);
        let master = granted.map(|it| &it.resource).or(asked.map(ResourceRequest::capability));
        let mut users = queue.iter().flat_map(|it| &it.terms).flat_map(|it| &it.users);
        let size = |size: Option<&Resource>| moment.size(size.unwrap_or(&Resource::ZERO));
        Usage {
            partition_name: details.label.as_deref().unwrap_or_default(),
            used: moment.size(&app.used),
            reserved: moment.size(&app.reserved),
            pending: moment.size(&app.pending),
            am_used: size(master),
            am_limit: size(queue.and_then(|it| it.master_limit.as_ref())),
            user_am_limit: size(users.find(|it| it.name == app.user).map(|it| &it.master_limit)),
        }
    };
    let has_usage = parts.has("resourceInfo") && !app.state.has_ended();
    Report {
        plain,
        resource_info: has_usage.then(|| Usages { resource_usages_by_partition: [usage()] }),
        resource_requests: (requests.iter().filter(|_| parts.has("resourceRequests")))
            .map(|it| request(moment, it))
            .collect(),
    }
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
    let by_type =
        |(memory, vcores)| entries([(Resource::MEMORY, memory), (Resource::VCORES, vcores)]);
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
        "memorySeconds": seconds.0,
        "vcoreSeconds": seconds.1,
        "resourceSecondsMap": by_type(seconds),
        "queueUsagePercentage": fraction(app.queue_usage_percent),
        "clusterUsagePercentage": fraction(app.cluster_usage_percent),
        "preemptedResourceMB": details.preempted.memory_mb(),
        "preemptedResourceVCores": details.preempted.vcores(),
        "numNonAMContainerPreempted": details.preempted_tasks,
        "numAMContainerPreempted": details.preempted_masters,
        "preemptedMemorySeconds": preempted.0,
        "preemptedVcoreSeconds": preempted.1,
        "preemptedResourceSecondsMap": (preempted != (0, 0)).then(|| by_type(preempted)),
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
