//! The addresses of Hadoop's own pages, from its `RMWebApp`, which bookmarks and tools still have.

use niddy_records::{AttemptId, ContainerId, QueuePath};
use niddy_service::figures::segment;

use super::parts::NO_LABEL;
use crate::http::Request;

/// The nearest of our pages, if `route` is only Hadoop's.
pub(super) fn our_address(request: &Request, route: &[&str]) -> Option<String> {
    let label = request.head.uri.query().and_then(|query| {
        let (_, label) =
            form_urlencoded::parse(query.as_bytes()).find(|it| it.0 == "node.label")?;
        Some(segment(if label.is_empty() { NO_LABEL } else { &label }))
    });
    Some(match route {
        [] | ["ui2", ..] | ["cluster", "cluster" | "about" | "errors-and-warnings"] => {
            "/cluster".into()
        }
        ["cluster", "nodelabels"] => "/cluster#labels".into(),
        ["cluster", "app"] => "/cluster/apps".into(),
        ["cluster", "apps", state] => match &*state.to_lowercase() {
            "new" | "new_saving" => "/cluster/apps?state=submitted".into(),
            state => format!("/cluster/apps?state={}", segment(state)),
        },
        ["cluster", "nodes", state] => {
            format!("/cluster/nodes?state={}", segment(&state.to_lowercase()))
        }
        ["cluster", "nodes"] => format!("/cluster/nodes?label={}", label?),
        ["cluster", "appattempt", id] => {
            format!("/cluster/app/{}#attempts", id.parse::<AttemptId>().ok()?.application())
        }
        ["cluster", "container" | "logs" | "failure", id, ..] => {
            format!("/cluster/app/{}#containers", id.parse::<ContainerId>().ok()?.application())
        }
        ["cluster", "queue"] => "/cluster/scheduler".into(),
        ["cluster", "queue", name] if *name != "root" && !name.starts_with("root.") => {
            format!("/cluster/queue/{}", segment(&QueuePath::qualify(name)))
        }
        _ => return None,
    })
}
