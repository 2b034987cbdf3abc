//! Killing an application, moving it and setting its priority, each after a confirmation.
//!
//! A cookie and a token in the form would keep out other sites. But masters' pages come through the
//! proxy, so any user's script may run on our own site, with the viewer's cookies, and read whatever
//! it fetches. So an action takes two steps:
//!
//! 1. Whoever has signed in posts what they want. That changes nothing, and redirects to a page of
//!    confirmation, with a proof in the address's fragment. A script that fetches is never shown
//!    the fragment of a redirect.
//! 2. That page is sandboxed, so no other window can read or drive it. It says what will be done, and
//!    its button posts the proof. The proof alone is the authority, and serves once.

use std::time::Duration;

use hyper::StatusCode;
use hyper::header::{CONTENT_SECURITY_POLICY, HeaderValue};
use maud::{Markup, html};
use niddy_records::{ApplicationReport, QueueState};
use niddy_service::{Change, User};

use super::parts::{fact, facts, size};
use super::{Page, document, failure, sign_in};
use crate::http::{self, CONTENT_POLICY, Failure, Reply, Request};
use crate::moment::Moment;
use crate::{Web, caller, tokens};

const LONGEST_QUEUE_NAME: usize = 1024;

#[derive(Clone)]
enum Action {
    Kill,
    Move(String),
    Priority(i32),
}

/// An action that awaits its confirmation.
#[derive(Clone)]
pub(crate) struct Confirmation {
    user: String,
    app: ApplicationReport,
    action: Action,
    proof: String,
}

impl Confirmation {
    pub(crate) const PATH: &str = "/cluster/confirm/";
    pub(crate) const LIFETIME: Duration = Duration::from_secs(300);
}

/// The forms on an application's page, or how to get them.
pub(super) fn controls(moment: &Moment, request: &Request, app: &ApplicationReport) -> Markup {
    let address = |action| format!("/cluster/app/{}/{action}", app.id);
    let others = moment
        .view
        .queues
        .iter()
        .filter(|it| it.leaf && it.state == QueueState::Running && it.path != app.queue);
    let highest = moment.view.config.settings().max_priority();
    html! {
        @if app.state.has_ended() {} @else if moment.signed_in.is_some() {
            div.actions {
                form method="post" action=(address("kill")) { button.danger { "Kill…" } }
                form method="post" action=(address("move")) {
                    select name="queue" aria-label="Queue to move it to" required {
                        option value="" { "to queue" }
                        @for queue in others { option { (queue.path) } }
                    }
                    button { "Move…" }
                }
                @if !moment.view.has_labels_and_priorities() {} @else if highest > 0 {
                    form method="post" action=(address("priority")) {
                        input type="number" name="priority" aria-label="Priority" max=(highest) value=(app.priority.value()) required;
                        button { "Set priority…" }
                    }
                } @else {
                    span.muted { "Priorities need " code { "yarn.cluster.max-application-priority" } "." }
                }
            }
        } @else if caller::can_sign_in(&moment.web.running.web_options()) {
            p.muted { (sign_in::link(request)) " to kill it, move it or set its priority." }
        } @else {
            details.muted { summary { "Kill, move or set its priority" } p { (sign_in::how_to_turn_on()) } }
        }
    }
}

/// The first step.
pub(crate) fn propose(
    moment: &Moment,
    request: &Request,
    id: &str,
    action: &str,
) -> Result<Reply, Failure> {
    caller::check_site(request)?;
    let user = moment.signed_in.clone().ok_or_else(|| Failure::forbidden("Sign in first."))?;
    let field = |name| request.field(name).ok_or_else(|| Failure::bad(format!("Give a {name}.")));
    let action = match action {
        "kill" => Action::Kill,
        "move" => match field("queue")? {
            queue if queue.len() <= LONGEST_QUEUE_NAME => Action::Move(queue),
            _ => return Err(Failure::bad("No queue has so long a name.")),
        },
        "priority" => Action::Priority(http::parse(&field("priority")?, "priority")?),
        _ => return Err(Failure::missing(format!("Action {action}"))),
    };
    let (mut app, proof) = (moment.application(id)?, tokens::random());
    moment.check_view(&app)?;
    app.diagnostics = String::new();
    let token =
        moment.web.confirmations.add(Confirmation { user, app, action, proof: proof.clone() });
    http::see_other(&format!("{}{token}#{proof}", Confirmation::PATH))
}

fn expired() -> Failure {
    Failure::new(
        StatusCode::GONE,
        "This confirmation was used already, or has expired. Nothing more was done.",
    )
}

/// The page between the steps.
pub(super) fn confirmation(web: &Web, token: &str) -> Reply {
    let page = |it| document(StatusCode::OK, &question(token, &it), html! {});
    web.confirmations.get(token).map_or_else(|| failure(expired()), page)
}

/// Any reply at a confirmation's address, even a refusal, has the proof in its window's address.
pub(crate) fn sandboxed(mut reply: Reply) -> Reply {
    let policy = format!("{CONTENT_POLICY}; sandbox allow-forms allow-scripts");
    let policy = HeaderValue::try_from(policy).expect("the policy is ASCII");
    reply.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
    reply
}

fn question(token: &str, Confirmation { user, app, action, .. }: &Confirmation) -> Page {
    let (title, button, effect) = match action {
        Action::Kill => (
            "Kill this application?".to_owned(),
            "Kill",
            "Its containers are stopped, and it cannot be resumed.",
        ),
        Action::Move(queue) => (
            format!("Move this application to {queue}?"),
            "Move",
            "Its containers keep running, and count against that queue.",
        ),
        Action::Priority(value) => (
            format!("Give this application the priority {value}?"),
            "Set priority",
            "In its queue, the largest number is served first. It gets no more than you are allowed.",
        ),
    };
    let is_kill = matches!(action, Action::Kill);
    let body = html! {
        p.muted { (app.id) }
        (facts([
            ("Name", fact(&app.name)),
            ("User", fact(&app.user)),
            ("Queue", fact(&app.queue)),
            ("Priority", fact(app.priority.value())),
            ("Holds", fact(size(&app.used))),
        ]))
        p { (effect) " You act as " strong { (user) } "." }
        noscript { p.worse { "Confirming needs JavaScript." } }
        form #confirm .buttons method="post" action={ (Confirmation::PATH) (token) } {
            input type="hidden" name="proof";
            button.danger[is_kill].primary[!is_kill] disabled { (button) }
            a href={ "/cluster/app/" (app.id) } { "Cancel" }
        }
    };
    Page { section: "Applications", ..Page::still(title, body) }
}

/// The second step. The service applies the ACLs and writes the audit log, as for a call over RPC.
pub(super) fn carry_out(web: &Web, request: &Request, token: &str) -> Result<Reply, Failure> {
    let Confirmation { user, app, action, proof } =
        web.confirmations.take(token).ok_or_else(expired)?;
    let user = User { address: Some(request.peer), ..web.running.user(&user) };
    if !caller::is_same(&request.field("proof").unwrap_or_default(), &proof) {
        let why = "The confirmation did not come from its own page. Nothing was done.";
        web.running.audit_refusal(&user, "Confirm Action", why);
        return Err(Failure::forbidden(why));
    }
    let change = match action {
        Action::Kill => Change::Kill(String::new()),
        Action::Move(queue) => Change::Move(queue),
        Action::Priority(value) => Change::Priority(value.into()),
    };
    web.running.change(&user, app.id, change)?;
    http::see_other(&format!("/cluster/app/{}", app.id))
}
