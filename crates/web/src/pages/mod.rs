//! The pages, under `/cluster` as Hadoop's are. Each can be read whole without its script, which
//! only fetches it again.

mod actions;
mod application;
mod applications;
mod hadoop;
mod listing;
mod nodes;
mod overview;
mod parts;
mod preemptions;
mod queue;
mod queues;
mod rehearsal;
mod sign_in;
mod wait;

use hyper::{Method, StatusCode};
use maud::{DOCTYPE, Markup, html};
use niddy_charts::figures::duration;

pub(crate) use self::actions::{Confirmation, propose, sandboxed};
use crate::Web;
use crate::http::{self, Failure, Reply, Request};
use crate::moment::Moment;

const SECTIONS: [(&str, &str); 5] = [
    ("Overview", "/cluster"),
    ("Queues", "/cluster/scheduler"),
    ("Applications", "/cluster/apps"),
    ("Nodes", "/cluster/nodes"),
    ("Preemptions", "/cluster/preemptions"),
];

#[derive(Default)]
struct Page {
    section: &'static str,
    title: String,
    /// Forms, which a refresh leaves alone while someone is using them.
    controls: Markup,
    body: Markup,
    /// Without this, the page is not fetched again.
    is_live: bool,
}

impl Page {
    fn of_section(section: &'static str, controls: Markup, body: Markup) -> Self {
        Self { section, title: section.to_owned(), controls, body, is_live: true }
    }

    fn still(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, ..Self::default() }
    }
}

/// The reply on a route that needs no caller's name.
pub(crate) fn answer_anyone(web: &Web, request: &Request) -> Option<Reply> {
    let file = |kind, text: String| Ok(http::reply(StatusCode::OK, kind, text));
    let (is_read, is_post) = (request.is_read(), request.head.method == Method::POST);
    let reply = match request.path()[..] {
        ["static", "style.css"] if is_read => {
            file("text/css", [niddy_charts::STYLE, include_str!("style.css")].concat())
        }
        ["static", "refresh.js"] if is_read => {
            file("text/javascript", include_str!("refresh.js").into())
        }
        ["static", "forms.js"] if is_read => {
            file("text/javascript", include_str!("forms.js").into())
        }
        ["cluster", "sign-in"] if is_read => Ok(sign_in::page(web, request.text("next"), None)),
        ["cluster", "sign-in"] if is_post => sign_in::enter(web, request),
        ["cluster", "sign-out"] if is_post => sign_in::leave(web, request),
        ["cluster", "confirm", token] if is_read => Ok(actions::confirmation(web, token)),
        ["cluster", "confirm", token] if is_post => actions::carry_out(web, request, token),
        _ => return None,
    };
    Some(reply.unwrap_or_else(failure))
}

pub(crate) fn answer(moment: &Moment, request: &Request, route: &[&str]) -> Reply {
    if let Some(address) = hadoop::our_address(request, route) {
        return http::redirect(&address).unwrap_or_else(failure);
    }
    let (status, page) = match page(moment, request, route) {
        Ok(page) => (StatusCode::OK, page),
        Err(failure) => (failure.status, failure_page(&failure)),
    };
    document(status, &page, sign_in::status(moment, request))
}

fn page(moment: &Moment, request: &Request, route: &[&str]) -> Result<Page, Failure> {
    let mut page = match route {
        ["cluster"] => overview::page(moment)?,
        ["cluster", "scheduler"] => queues::page(moment, request)?,
        ["cluster", "queue", path] => queue::page(moment, request, path)?,
        ["cluster", "queue", path, "try"] => rehearsal::page(moment, request, path)?,
        ["cluster", "apps"] => applications::page(moment, request)?,
        ["cluster", "app", id] => application::page(moment, request, &moment.application(id)?)?,
        ["cluster", "nodes"] => nodes::page(moment, request)?,
        ["cluster", "preemptions"] => preemptions::page(moment, request)?,
        _ => return Err(Failure::missing(format!("Page {}", request.head.uri.path()))),
    };
    let pause = moment.ask(|core| core.paused_until())?;
    page.body = html! {
        @if let Some(why) = &moment.view.store_trouble {
            div.panel.notice.tone-red { p { "New applications are refused: " (why) "." } }
        }
        @if let Some(end) = pause {
            div.panel.notice.tone-orange { p {
                "The server has restarted, and grants nothing for another "
                (duration(end.saturating_sub(moment.view.at).next_multiple_of(1000)))
                ", while nodes report what they run."
            } }
        }
        (page.body)
    };
    Ok(page)
}

pub(crate) fn failure(failure: Failure) -> Reply {
    document(failure.status, &failure_page(&failure), html! {})
}

fn failure_page(failure: &Failure) -> Page {
    let body = html! { div.panel.notice.tone-red { p { (failure.message) } } };
    Page::still(failure.status.canonical_reason().unwrap_or_default(), body)
}

/// `account` says who has signed in.
fn document(status: StatusCode, page: &Page, account: Markup) -> Reply {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) " · niddy" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="/static/style.css";
                script src="/static/forms.js" defer {}
                @if page.is_live { script src="/static/refresh.js" defer {} }
            }
            body {
                header {
                    strong { "niddy" }
                    nav aria-label="Sections" {
                        @for (name, path) in SECTIONS {
                            a href=(path) aria-current=[(name == page.section).then_some("page")] { (name) }
                        }
                    }
                    (account)
                    label.muted hidden { input #refresh type="checkbox" checked; " Refresh" }
                }
                main {
                    h1 { (page.title) }
                    div #controls { (page.controls) }
                    div #live { (page.body) }
                }
                p #stale role="status" {}
            }
        }
    };
    http::reply(status, "text/html; charset=utf-8", document.into_string())
}
