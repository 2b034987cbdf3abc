//! `/ws/v1/cluster`, in Hadoop's shapes.

mod apps;
mod attempts;
mod capacity;
mod changes;
mod cluster;
mod delegation;
mod fair;
mod filter;
mod nodes;
pub(crate) mod shapes;
mod submission;

use hyper::StatusCode;
use niddy_records::ApplicationReport;
use niddy_service::Named;
use serde_json::{Value, json};

use self::apps::Parts;
use crate::Question;
use crate::http::{self, Failure, Reply, Request};
use crate::moment::Moment;
use crate::stream::Answer;

pub(crate) fn answer<'a>(
    moment: &'a Moment,
    request: &'a Request,
    route: &[&str],
) -> Result<Answer<'a>, Failure> {
    let is_xml = request.wants_xml();
    Ok(match route {
        _ if !request.is_read() => changes::make(moment, request, route)?.into(),
        ["scheduler"] if moment.view.is_fair() => {
            http::long_document(is_xml, |it| fair::scheduler(moment, it))
        }
        ["scheduler"] => {
            let labelled = capacity::labelled_queues(moment)?;
            http::long_document(is_xml, move |it| capacity::scheduler(moment, &labelled, it))
        }
        ["apps"] => {
            let (chosen, parts) =
                (filter::applications(moment, request)?, Parts::asked(moment, request)?);
            http::long_document(is_xml, move |it| {
                it.plain_list(["apps", "app"], apps::reports(moment, &chosen, &parts))
            })
        }
        ["nodes"] => {
            let nodes = nodes::list(moment, &request.list("states"))?;
            http::long_document(is_xml, |it| it.plain_list(["nodes", "node"], nodes))
        }
        ["apps", id, part @ ..] => {
            of_application(moment, request, &moment.application(id)?, part)?.into()
        }
        _ => of_cluster(moment, request, route)?.into(),
    })
}

/// With each reply comes the element that XML has around it, where JSON has none.
fn of_cluster(moment: &Moment, request: &Request, route: &[&str]) -> Result<Reply, Failure> {
    let (value, root) = match route {
        [] | ["info"] => (cluster::info(moment), None),
        ["userinfo"] => (cluster::user_info(moment), Some("clusterUserInfo")),
        ["rules"] => (json!({"rules": moment.view.config.rules()}), None),
        ["metrics"] => (cluster::metrics(moment), None),
        ["scheduler-conf"] => (cluster::scheduler_settings(moment)?, Some("configuration")),
        ["queues", name, "access"] => {
            (cluster::queue_access(moment, request, name)?, Some("rmQueueAclInfo"))
        }
        ["appstatistics"] => (filter::statistics(moment, request)?, None),
        ["nodes", id] => (json!({"node": nodes::one(moment, id)?}), None),
        ["nodes", id, "get-labels"] => (nodes::labels_of(moment, id), Some("nodeLabelsInfo")),
        ["get-node-labels"] => (nodes::all_labels(moment), Some("nodeLabelsInfo")),
        ["get-rm-node-labels"] => (nodes::all_partitions(moment), Some("nodeLabelsInfo")),
        ["get-node-to-labels"] => (nodes::labels_by_node(moment), Some("nodeToLabelsInfo")),
        ["label-mappings"] => {
            (nodes::nodes_by_label(moment, &request.list("labels")), Some("labelsToNodesInfo"))
        }
        _ => return Err(no_route(request)),
    };
    Ok(http::document(request, StatusCode::OK, root, &value))
}

fn of_application(
    moment: &Moment,
    request: &Request,
    app: &ApplicationReport,
    part: &[&str],
) -> Result<Reply, Failure> {
    if let ["appattempts" | "wait", ..] = part {
        moment.check_view(app)?;
    }
    let (value, root) = match part {
        [] => (json!({"app": apps::one(moment, app, &Parts::asked(moment, request)?)?}), None),
        ["state"] => (json!({"state": app.state.name()}), Some("appstate")),
        ["queue"] => (json!({"queue": app.queue}), Some("appqueue")),
        ["priority"] => (json!({"priority": app.priority.value()}), Some("applicationpriority")),
        ["timeouts"] => (json!({"timeouts": {"timeout": [apps::lifetime(moment, app)]}}), None),
        ["timeouts", "LIFETIME"] => (json!({"timeout": apps::lifetime(moment, app)}), None),
        ["appattempts"] => (attempts::list(moment, app)?, None),
        ["appattempts", id] => (attempts::one(moment, app, id)?, None),
        ["appattempts", id, "containers"] => {
            (attempts::containers(moment, app, id)?, Some("containers"))
        }
        ["appattempts", _, "containers", id] => (attempts::container(moment, app, id)?, None),
        ["wait"] => return Ok(http::json_reply(StatusCode::OK, &advice(moment, app)?)),
        _ => return Err(no_route(request)),
    };
    Ok(http::document(request, StatusCode::OK, root, &value))
}

fn advice(moment: &Moment, application: &ApplicationReport) -> Result<Value, Failure> {
    let wait = moment.ask(|core| core.wait(application.id))?;
    let visible =
        moment.view.applications.iter().filter(|it| !it.state.has_ended() && moment.may_view(it));
    let visible = (!moment.viewer.sees_all()).then(|| visible.map(|it| it.id).collect());
    Ok((moment.web.advisor.explain)(&Question { application, wait: wait.as_ref(), visible }))
}

fn no_route(request: &Request) -> Failure {
    Failure::missing(format!("route {}", request.head.uri.path()))
}
