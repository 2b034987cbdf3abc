//! The changes that REST allows: to an application, to the labels, and a submission.

use hyper::{Method, StatusCode, header};
use niddy_records::ApplicationState;
use niddy_service::figures::read_java_timestamp;
use niddy_service::{Change, LabelChange, Refusal, User};
use niddy_yarn_protocol::admin::{AddLabels, Relabel};
use niddy_yarn_protocol::common::{Label, NodeId, NodeLabels};
use serde_json::{Value, json};

use super::shapes::items;
use super::submission;
use crate::caller;
use crate::http::{self, Failure, Reply, Request};
use crate::moment::Moment;

pub(super) fn make(moment: &Moment, request: &Request, route: &[&str]) -> Result<Reply, Failure> {
    let operation = match (&request.head.method, route) {
        (&Method::PUT, ["apps", _, "state"]) => "Kill Application Request",
        (&Method::PUT, ["apps", _, "queue"]) => "Move Application Request",
        (&Method::PUT, ["apps", _, "priority"]) => "Update Application Priority",
        (&Method::PUT, ["apps", _, "timeout"]) => "Update Application Timeouts",
        (&Method::POST, ["apps"] | ["apps", "new-application"]) => "Submit Application Request",
        (&Method::POST, ["add-node-labels"]) => "addToClusterNodeLabels",
        (&Method::POST, ["remove-node-labels"]) => "removeFromClusterNodeLabels",
        (&Method::POST, ["replace-node-to-labels"] | ["nodes", _, "replace-labels"]) => {
            "replaceLabelsOnNode"
        }
        (&Method::POST | &Method::DELETE, ["delegation-token"])
        | (&Method::POST, ["delegation-token", "expiration"]) => "Change Delegation Token",
        _ => return Err(Failure::only_get()),
    };
    let (running, options) = (&moment.web.running, moment.web.running.web_options());
    let (name, real_user) = (&moment.viewer.user.name, moment.viewer.user.real_user.clone());
    let user = User { address: Some(request.peer), real_user, ..running.user(name) };
    let is_submission = request.head.method == Method::POST && route[0] == "apps";
    // The secret was given out for kills and moves, and a submission runs any command on the nodes.
    let is_trusted = request.is_trusted(&options);
    let allowed = match is_submission && !(options.takes_submissions && is_trusted) {
        true => Err(Failure::forbidden(
            "a submission over REST needs an address in niddy.web.trusted-addresses, and \
             yarn.webapp.enable-rest-app-submissions",
        )),
        false => caller::check_change(request, &options),
    };
    allowed.inspect_err(|it| running.audit_refusal(&user, operation, &it.message))?;
    let body = body_of(request)?;
    match route {
        ["delegation-token", ..] => super::delegation::change(moment, request, route, &body),
        ["apps", "new-application"] => {
            let (id, largest) = running.new_application()?;
            let new = json!({"application-id": id.to_string(), "maximum-resource-capability": moment.size(&largest)});
            Ok(http::document(request, StatusCode::OK, Some("NewApplication"), &new))
        }
        ["apps"] => {
            let (id, submission) =
                submission::read(&body, moment.view.config.settings().maximum_allocation())?;
            running.submit(&user, submission)?;
            let host = request.header(header::HOST).unwrap_or_default();
            let mut reply = http::redirect(&format!(
                "{}://{host}/ws/v1/cluster/apps/{id}",
                moment.view.options.scheme()
            ))?;
            *reply.status_mut() = StatusCode::ACCEPTED;
            Ok(reply)
        }
        ["apps", id, part] => {
            let (change, app) = (to_application(part, &body)?, moment.application(id)?);
            // As in Hadoop, asking for what is so already takes no right.
            let is_so = match &change {
                Change::Kill(_) => app.state == ApplicationState::Killed,
                Change::Move(queue) => *queue == app.queue,
                Change::Priority(priority) => *priority == app.priority,
                _ => false,
            };
            if !is_so {
                running.change(&user, app.id, change)?;
            }
            let part: &[&str] =
                if *part == "timeout" { &["timeouts", "LIFETIME"] } else { &[part] };
            super::of_application(moment, request, &moment.application(id)?, part)
        }
        _ => {
            match running.change_labels(&user, to_labels(request, route, &body)?) {
                Ok(()) => Ok(http::reply(StatusCode::OK, http::TEXT, "")),
                // On these routes Hadoop has 401 for a caller who is no administrator.
                Err(Refusal::Forbidden(why)) => Err(Failure::new(StatusCode::UNAUTHORIZED, why)),
                Err(other) => Err(other.into()),
            }
        }
    }
}

fn body_of(request: &Request) -> Result<Value, Failure> {
    if request.body.is_empty() {
        return Ok(Value::Null);
    }
    if !request.header(header::CONTENT_TYPE).is_some_and(|it| it.starts_with("application/json")) {
        let why = "a change needs Content-Type: application/json";
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    serde_json::from_slice(&request.body)
        .map_err(|why| Failure::bad(format!("the body is not JSON: {why}")))
}

fn to_application(part: &str, body: &Value) -> Result<Change, Failure> {
    let priority = body[part].as_i64().and_then(|it| i32::try_from(it).ok());
    Ok(match (part, body[part].as_str(), priority) {
        ("state", Some("KILLED"), _) => {
            Change::Kill(body["diagnostics"].as_str().unwrap_or_default().to_owned())
        }
        ("state", ..) => return Err(Failure::bad(r#"expected {"state": "KILLED"}"#)),
        ("queue", Some(queue), _) => Change::Move(queue.to_owned()),
        ("queue", ..) => return Err(Failure::bad(r#"expected {"queue": "NAME"}"#)),
        ("timeout", ..) => {
            let at = body[part]["expiryTime"].as_str().unwrap_or_default();
            Change::Expiry(read_java_timestamp(at).map_err(Failure::bad)?)
        }
        (_, _, Some(priority)) => Change::Priority(priority.into()),
        _ => return Err(Failure::bad(r#"expected {"priority": NUMBER}"#)),
    })
}

fn to_labels(request: &Request, route: &[&str], body: &Value) -> Result<LabelChange, Failure> {
    let named = || Vec::from_iter(request.list("labels").into_iter().map(str::to_owned));
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let node = |name: &str, labels| {
        let (host, port) = name.rsplit_once(':').unwrap_or((name, "0"));
        let port: u16 = http::parse(port, "port")?;
        let node = NodeId { host: host.to_owned(), port: port.into() };
        Some(NodeLabels { node, labels })
            .filter(|_| !host.is_empty())
            .ok_or_else(|| Failure::bad("a node needs a nodeId"))
    };
    let listed = |name: &str| match items(&body[name]) {
        [] => Err(Failure::bad(format!(r#"expected {{"{name}": [...]}}"#))),
        items => Ok(items.iter()),
    };
    let replace = |nodes| LabelChange::Replace(Relabel { nodes, known_nodes_only: false });
    Ok(match route {
        ["add-node-labels"] => {
            let label = |it: &Value| Label {
                name: text(&it["name"]),
                exclusive: it["exclusivity"] != false && it["exclusivity"] != "false",
            };
            LabelChange::Add(AddLabels {
                labels: listed("nodeLabelInfo")?.map(label).collect(),
                names: Vec::new(),
            })
        }
        ["remove-node-labels"] => LabelChange::Remove(named()),
        ["nodes", name, _] => replace(vec![node(name, named())?]),
        _ => {
            let entry = |it: &Value| {
                node(&text(&it["nodeId"]), items(&it["labels"]).iter().map(text).collect())
            };
            replace(listed("nodeToLabels")?.map(entry).collect::<Result<_, _>>()?)
        }
    })
}
