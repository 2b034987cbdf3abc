//! What a standby answers: Hadoop's `RMWebAppFilter` and `IsActiveServlet`.

use std::sync::Arc;

use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use niddy_service::figures::base_url;

use crate::Web;
use crate::http::{self, Failure, Reply, Request};

/// The reply, unless the request is one to serve as usual.
pub(crate) async fn answer(web: &Arc<Web>, request: &Request) -> Result<Option<Reply>, Failure> {
    let is_active = web.running.standing().is_none_or(|it| it.is_active);
    let text = |status, text: &'static str| http::reply(status, http::TEXT, text);
    Ok(Some(match request.path()[..] {
        ["isActive"] if is_active => text(StatusCode::OK, "I am Active!"),
        ["isActive"] => text(StatusCode::METHOD_NOT_ALLOWED, "I am not Active!"),
        ["ws", "v1", "cluster", "info"] | ["conf" | "jmx" | "metrics"] => return Ok(None),
        _ if is_active => return Ok(None),
        _ => {
            let own = Arc::clone(web);
            let find = move || {
                let scheme = own.running.view().options.scheme();
                own.running.active_peer().map(|pages| base_url(scheme, &pages))
            };
            let found = tokio::task::spawn_blocking(find).await.map_err(|_| Failure::stopping())?;
            let target = request.head.uri.path_and_query().map_or("/", |it| it.as_str());
            let (name, value, words) = match found {
                Some(base) => (
                    header::LOCATION,
                    http::parse(&format!("{base}{target}"), "address")?,
                    "This is standby RM.\n",
                ),
                None => (
                    header::REFRESH,
                    HeaderValue::from(2),
                    "Can not find any active RM. Will retry in next 2 seconds.\n",
                ),
            };
            let mut reply = text(StatusCode::TEMPORARY_REDIRECT, words);
            reply.headers_mut().insert(name, value);
            reply
        }
    }))
}
