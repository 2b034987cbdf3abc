//! Signing in with Kerberos: what a request offers, and the replies that ask for more.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Method, StatusCode};
use niddy_service::{Offered, Refusal};
use niddy_yarn_protocol::Credentials;
use niddy_yarn_protocol::common::Token;

use crate::Web;
use crate::http::{Failure, Reply, Request};

const COOKIE: &str = "hadoop.auth";
const TOKEN_HEADERS: [&str; 2] = ["x-hadoop-delegation-token", "hadoop-yarn-auth-delegation-token"];

/// Whether it needs no caller. A confirmation's page is sandboxed and so sends no cookie, and the proof
/// that it posts was given to someone who had signed in.
pub(crate) fn is_open(request: &Request) -> bool {
    match request.path()[..] {
        ["static", "style.css" | "forms.js"] => true,
        ["cluster", "confirm", _] => request.head.method == Method::POST,
        _ => request.head.method == Method::OPTIONS,
    }
}

/// Gives the request with its caller, or else the reply.
pub(crate) async fn sign_in(web: &Arc<Web>, mut request: Request) -> Result<Request, Box<Reply>> {
    let web = Arc::clone(web);
    let work = move || {
        let token = TOKEN_HEADERS.iter().find_map(|name| request.header(*name)).map(read_token);
        let scheme = request.header(header::AUTHORIZATION).and_then(|it| it.split_once(' '));
        let offered = Offered {
            ticket: scheme
                .filter(|(name, _)| name.eq_ignore_ascii_case("negotiate"))
                .map(|it| it.1),
            cookie: request.cookie(COOKIE).filter(|it| !it.trim_matches('"').is_empty()),
            token: token.transpose().map_err(Failure::into_json)?,
            acts_for: request.text("doAs"),
        };
        request.signed_in = Some(web.running.sign_in(&offered, request.peer).map_err(refusal)?);
        Ok(request)
    };
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(Failure::stopping().into_json().into()))
}

fn refusal(why: Refusal) -> Reply {
    let Refusal::Invalid(why) = why else { return Failure::from(why).into_json() };
    let mut reply = Failure::new(StatusCode::UNAUTHORIZED, why).into_json();
    reply.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Negotiate"));
    reply
}

/// Adds the cookie of a caller who has just signed in, and our own proof.
pub(crate) fn add_headers(request: &Request, reply: &mut Reply) {
    for (name, value) in request.signed_in.iter().flat_map(|it| &it.headers) {
        if let Ok(value) = HeaderValue::try_from(value) {
            reply.headers_mut().append(HeaderName::from_static(name), value);
        }
    }
}

/// From the text that Hadoop's `Token.encodeToUrlString` gives.
pub(crate) fn read_token(text: &str) -> Result<Token, Failure> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.trim().trim_end_matches('=')).ok();
    bytes
        .and_then(|it| Credentials::read_token(&it).ok())
        .ok_or_else(|| Failure::bad("that is no token"))
}

pub(crate) fn write_token(token: &Token) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Credentials::write_token(token))
}
