//! An application's attempts and containers.

use niddy_records::{
    ApplicationReport, AttemptId, AttemptReport, ContainerId, ContainerReport, ContainerState,
};
use niddy_service::Named;
use niddy_service::figures::log_url;
use serde_json::{Value, json};

use super::shapes::{entries, merged, short_list};
use crate::http::{Failure, parse};
use crate::moment::Moment;

pub(super) fn list(moment: &Moment, app: &ApplicationReport) -> Result<Value, Failure> {
    let details = moment.view.details(app.id);
    let attempts = moment.attempts(app)?.into_iter().map(|attempt| {
        let container = attempt.master.as_ref();
        json!({
            "id": attempt.id.number(),
            "appAttemptId": attempt.id.to_string(),
            "appAttemptState": attempt.state.name(),
            "startTime": attempt.started_at,
            "finishedTime": attempt.ended_at.unwrap_or(0),
            "containerId": container.map(|it| it.id.to_string()).unwrap_or_default(),
            "nodeId": container.map(|it| it.node.to_string()).unwrap_or_default(),
            "nodeHttpAddress": details.master(attempt.id).node_http_address.as_deref().unwrap_or_default(),
            "logsLink": details.master_log_url(moment.view.options.scheme(), &attempt, &app.user).unwrap_or_default(),
        })
    });
    Ok(json!({"appAttempts": short_list("appAttempt", attempts)}))
}

pub(super) fn one(moment: &Moment, app: &ApplicationReport, id: &str) -> Result<Value, Failure> {
    let attempt = find(moment, app, id)?;
    let addresses = moment.view.details(app.id).master(attempt.id);
    let (host, port) = addresses.rpc_address.clone().unwrap_or(("N/A".to_owned(), -1));
    let fields = json!({
        "appAttemptId": attempt.id.to_string(),
        "appAttemptState": attempt.state.name(),
        "host": host,
        "rpcPort": port,
        "originalTrackingUrl": addresses.tracking_url.as_deref().unwrap_or("N/A"),
        "trackingUrl": format!("{}://{}:{}/proxy/{}/", moment.view.options.scheme(), moment.view.options.pages.0, moment.web.port, app.id),
        "diagnosticsInfo": attempt.diagnostics,
        "startedTime": attempt.started_at,
        "finishedTime": attempt.ended_at.unwrap_or(0),
    });
    let master = attempt.master.as_ref().map(|it| it.id.to_string());
    Ok(json!({"appAttempt": merged(fields, json!({"amContainerId": master}))}))
}

pub(super) fn containers(
    moment: &Moment,
    app: &ApplicationReport,
    attempt: &str,
) -> Result<Value, Failure> {
    // As in Hadoop, any of an application's attempts stands for the latest.
    find(moment, app, attempt)?;
    Ok(short_list("container", held(moment, app)?.iter().map(|it| describe(moment, app, it))))
}

pub(super) fn container(
    moment: &Moment,
    app: &ApplicationReport,
    id: &str,
) -> Result<Value, Failure> {
    let id: ContainerId = parse(id, "container id")?;
    let found = held(moment, app)?.into_iter().find(|it| it.container.id == id);
    let found = found.ok_or_else(|| Failure::missing(format!("container with id: {id}")))?;
    Ok(json!({"container": describe(moment, app, &found)}))
}

fn find(moment: &Moment, app: &ApplicationReport, id: &str) -> Result<AttemptReport, Failure> {
    let id: AttemptId = parse(id, "attempt id")?;
    let found = moment.ask(|core| core.attempt(id))?.filter(|_| id.application() == app.id);
    found.ok_or_else(|| Failure::missing(format!("app attempt with id: {id}")))
}

fn held(moment: &Moment, app: &ApplicationReport) -> Result<Vec<ContainerReport>, Failure> {
    let id = app.id;
    let mut held = moment.ask(move |core| core.containers(id))?;
    held.retain(|it| it.state != ContainerState::Reserved);
    Ok(held)
}

fn describe(moment: &Moment, app: &ApplicationReport, report: &ContainerReport) -> Value {
    let container = &report.container;
    let pages = moment.view.node_details.get(&container.node).map_or("", |it| &it.http_address);
    json!({
        "containerId": container.id.to_string(),
        "containerState": "RUNNING",
        "containerExitStatus": 0,
        "allocatedMB": container.resource.memory_mb(),
        "allocatedVCores": container.resource.vcores(),
        "allocatedResources": entries(container.resource.amounts()),
        "assignedNodeId": container.node.to_string(),
        "nodeId": container.node.to_string(),
        "nodeHttpAddress": format!("{}://{pages}", moment.view.options.scheme()),
        "priority": container.priority.value(),
        "startedTime": report.created_at,
        "finishedTime": 0,
        "elapsedTime": moment.view.at.saturating_sub(report.created_at),
        "logUrl": log_url(moment.view.options.scheme(), pages, container.id, &app.user),
    })
}
