//! Signing in by the secret, and out again.

use hyper::StatusCode;
use maud::{Markup, html};
use niddy_service::User;
use niddy_service::figures::segment;

use super::{Page, document};
use crate::http::{self, Failure, Reply, Request};
use crate::moment::Moment;
use crate::{Web, caller};

/// What stands in each page's header.
pub(super) fn status(moment: &Moment, request: &Request) -> Markup {
    html! {
        @if let Some(caller) = &request.signed_in {
            span.account.muted { (caller.user.name) }
        } @else if let Some(name) = &moment.signed_in {
            form.account method="post" action="/cluster/sign-out" { span.muted { (name) } button.link { "Sign out" } }
        } @else if caller::can_sign_in(&moment.web.running.web_options()) {
            (link(request))
        }
    }
}

/// It leads back to the page that `request` is for.
pub(super) fn link(request: &Request) -> Markup {
    html! { a href={ "/cluster/sign-in?next=" (segment(request.head.uri.path())) } { "Sign in" } }
}

pub(super) fn how_to_turn_on() -> Markup {
    html! {
        "Killing, moving and setting priorities from these pages is off. To turn it on, set "
        code { "niddy.web.secret-file" } " to a file that holds a secret word, and sign in with that. "
        "Under Kerberos, set " code { "hadoop.http.authentication.type" } " to kerberos instead."
    }
}

pub(super) fn page(web: &Web, next: Option<&str>, failure: Option<Failure>) -> Reply {
    let body = html! {
        @if let Some(failure) = &failure { div.panel.notice.tone-red { p { (failure.message) } } }
        @if web.running.web_options().secret.is_none() { p { (how_to_turn_on()) } } @else {
            p.muted { "You act as the user that you name. Their ACLs apply, and the audit log has their name." }
            form.panel.fields.narrow method="post" action="/cluster/sign-in" {
                label { "User" input name="user" required autofocus autocomplete="username" autocapitalize="none"; }
                label {
                    span { "The secret in " code { "niddy.web.secret-file" } }
                    input name="secret" type="password" required autocomplete="current-password";
                }
                input type="hidden" name="next" value=[next];
                div.buttons { button.primary { "Sign in" } }
            }
        }
    };
    document(
        failure.map_or(StatusCode::OK, |it| it.status),
        &Page::still("Sign in", body),
        html! {},
    )
}

pub(super) fn enter(web: &Web, request: &Request) -> Result<Reply, Failure> {
    caller::check_site(request)?;
    let [name, secret] = ["user", "secret"].map(|it| request.field(it).unwrap_or_default());
    let next = request
        .field("next")
        .filter(|it| it.starts_with("/cluster/") && it.bytes().all(|byte| byte.is_ascii_graphic()));
    let mut reply = http::see_other(next.as_deref().unwrap_or("/cluster"))?;
    let Err(failure) = caller::sign_in(web, (&name, &secret), &mut reply) else { return Ok(reply) };
    if failure.status == StatusCode::FORBIDDEN {
        let user = User { name, address: Some(request.peer), ..User::default() };
        web.running.audit_refusal(&user, "Sign In", &failure.message);
    }
    Ok(page(web, next.as_deref(), Some(failure)))
}

pub(super) fn leave(web: &Web, request: &Request) -> Result<Reply, Failure> {
    caller::check_site(request)?;
    let mut reply = http::see_other("/cluster")?;
    caller::sign_out(web, request, &mut reply);
    Ok(reply)
}
