//! Who calls, under which name for this server, and from which site.

use std::net::IpAddr;
use std::time::Duration;

use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use hyper::http::uri::Authority;
use niddy_service::figures::segment;
use niddy_service::{CrossOrigin, WebOptions};
use subtle::ConstantTimeEq;

use crate::Web;
use crate::http::{Failure, Reply, Request};

/// It keeps a name from one page to the next. As with `user.name`, the caller is believed.
const NAME_COOKIE: &str = "niddy.user";
const SIGN_IN_COOKIE: &str = "niddy.sign-in";
pub(crate) const SIGN_IN_LIFETIME: Duration = Duration::from_secs(10 * 3600);

/// A page of another site can have its own name stand for our address, and then read our replies.
pub(crate) fn check_host(request: &Request, options: &WebOptions) -> Result<(), Failure> {
    let Some(given) = request.header(header::HOST) else { return Ok(()) };
    let is_ours = |authority: Authority| {
        let host = authority.host().trim_end_matches('.');
        let is_named = options.hosts.iter().any(|it| it == "*" || it.eq_ignore_ascii_case(host));
        !given.contains('@')
            && (is_named || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok())
    };
    match given.parse().is_ok_and(is_ours) {
        true => Ok(()),
        false => Err(Failure::forbidden(format!(
            "{given:?} is no name of this server: add it to niddy.web.host-names"
        ))),
    }
}

fn given_name(request: &Request) -> Option<&str> {
    request.text("doAs").or(request.text("user.name"))
}

/// The caller's name, as Hadoop's simple authentication takes it.
pub(crate) fn name(
    request: &Request,
    signed_in: Option<&str>,
    options: &WebOptions,
) -> Result<String, Failure> {
    if !options.believes_names {
        let name = signed_in.or(options.static_user.as_deref());
        return name
            .map(str::to_owned)
            .ok_or_else(|| Failure::forbidden("nobody can sign in here"));
    }
    let kept = request.cookie(NAME_COOKIE).filter(|_| request.is_read());
    let kept = kept.map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
    let name = given_name(request).or(signed_in).or(kept.as_deref());
    match name.or(options.static_user.as_deref()) {
        None => Err(Failure::new(StatusCode::UNAUTHORIZED, "give your name in user.name")),
        Some(name) => check_name(name).map(|()| name.to_owned()),
    }
}

fn check_name(name: &str) -> Result<(), Failure> {
    match (1..=256).contains(&name.len()) && !name.contains(char::is_control) {
        true => Ok(()),
        false => Err(Failure::bad("a user name has 1 to 256 bytes and no control character")),
    }
}

/// Someone who gave the secret on the page for signing in.
#[derive(Clone)]
pub(crate) struct SignIn {
    name: String,
    /// It ends when the secret is replaced.
    secret: String,
}

/// Who has proved who they are. Every action from a page is theirs, and nobody else has any.
pub(crate) fn signed_in(web: &Web, request: &Request) -> Option<String> {
    if let Some(caller) = &request.signed_in {
        return Some(caller.user.name.clone());
    }
    let SignIn { name, secret } = web.sign_ins.get(request.cookie(SIGN_IN_COOKIE)?)?;
    (web.running.web_options().secret == Some(secret)).then_some(name)
}

/// Whether there is any way to be [`signed_in`].
pub(crate) fn can_sign_in(options: &WebOptions) -> bool {
    options.secret.is_some()
}

/// Takes whoever gives the secret to be `name`, as REST does, and adds their cookies to `reply`.
pub(crate) fn sign_in(
    web: &Web,
    (name, given): (&str, &str),
    reply: &mut Reply,
) -> Result<(), Failure> {
    check_name(name)?;
    let secret = web.running.web_options().secret.clone().filter(|it| is_same(given, it));
    let secret = secret
        .ok_or_else(|| Failure::forbidden("That is not the secret of niddy.web.secret-file."))?;
    let token = web.sign_ins.add(SignIn { name: name.to_owned(), secret });
    set_cookies(reply, [&segment(name), &token], "");
    Ok(())
}

pub(crate) fn sign_out(web: &Web, request: &Request, reply: &mut Reply) {
    request.cookie(SIGN_IN_COOKIE).into_iter().for_each(|token| drop(web.sign_ins.take(token)));
    set_cookies(reply, ["", ""], "; Max-Age=0");
}

/// The sign-in's is `Lax`, since to a browser the page of a confirmation is of another site.
fn set_cookies(reply: &mut Reply, [name, token]: [&str; 2], more: &str) {
    let cookies = [
        name_cookie(name) + more,
        format!("{SIGN_IN_COOKIE}={token}; Path=/cluster; HttpOnly; SameSite=Lax{more}"),
    ];
    let values = cookies.into_iter().filter_map(|it| HeaderValue::try_from(it).ok());
    reply.headers_mut().extend(values.map(|value| (header::SET_COOKIE, value)));
}

fn name_cookie(encoded_name: &str) -> String {
    format!("{NAME_COOKIE}={encoded_name}; Path=/; HttpOnly; SameSite=Strict")
}

pub(crate) fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

/// Whether a browser says that another site's page sent the request. Ours may be behind a gateway
/// that speaks HTTPS.
fn is_foreign(request: &Request) -> bool {
    let (origin, site) = (request.header(header::ORIGIN), request.header("sec-fetch-site"));
    let host = request.header(header::HOST);
    origin.is_some_and(|it| it.split_once("://").is_none_or(|(_, own)| Some(own) != host))
        || site.is_some_and(|it| !["same-origin", "none"].contains(&it))
}

/// A page's form is taken only from our own site.
pub(crate) fn check_site(request: &Request) -> Result<(), Failure> {
    match is_foreign(request) {
        true => Err(Failure::forbidden("a request from another site is refused")),
        false => Ok(()),
    }
}

/// Whether a request may change anything. Its caller is then believed, and ACLs apply.
pub(crate) fn check_change(request: &Request, options: &WebOptions) -> Result<(), Failure> {
    let (origin, site) = (request.header(header::ORIGIN), request.header("sec-fetch-site"));
    // Where every site is let in, that is taken to mean for reading.
    let is_invited = options.cross_origin.as_ref().is_some_and(|it| {
        origin.is_some_and(|origin| admits(it, origin))
            && !admits(it, "https://any.invalid")
            && it.methods.iter().any(|method| method == request.head.method.as_str())
    });
    if !is_invited {
        check_site(request)?;
    }
    // Masters' pages come through the proxy, so a browser's page of our own site may be anybody's.
    let is_program = origin.is_none() && site.is_none();
    let is_known = request.is_trusted(options);
    if is_known && (is_program || is_invited) {
        let lacking = options.csrf_header.as_ref().filter(|it| request.header(&***it).is_none());
        return lacking
            .map_or(Ok(()), |it| Err(Failure::bad(format!("a change needs the header {it}"))));
    }
    if !options.believes_names {
        return Err(Failure::forbidden(
            "a change needs a program that has signed in with Kerberos",
        ));
    }
    let Some(secret) = &options.secret else {
        return Err(Failure::forbidden(format!(
            "changes over REST are off until niddy.web.secret-file is set, or \
             niddy.web.trusted-addresses lists {} and the caller is no browser",
            request.peer
        )));
    };
    let offered = request.header(header::AUTHORIZATION).and_then(|it| it.split_once(' '));
    let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if !offered.is_some_and(|(_, word)| is_same(word.trim(), secret)) {
        let why = "a change needs Authorization: Bearer with the secret of niddy.web.secret-file";
        return Err(Failure::new(StatusCode::UNAUTHORIZED, why));
    }
    Ok(())
}

fn admits(cross_origin: &CrossOrigin, origin: &str) -> bool {
    cross_origin.origins.iter().any(|pattern| pattern.is_match(origin))
}

/// Adds what a browser needs: the name to keep, and the headers of Hadoop's `CrossOriginFilter`.
pub(crate) fn add_headers(request: &Request, options: &WebOptions, reply: &mut Reply) {
    let mut add = |name, value: String| {
        reply.headers_mut().extend(HeaderValue::try_from(value).ok().map(|value| (name, value)));
    };
    let is_page = matches!(request.path()[..], [] | ["cluster" | "proxy", ..]);
    if let Some(name) = given_name(request).filter(|it| is_page && it.len() <= 256) {
        add(header::SET_COOKIE, name_cookie(&segment(name)));
    }
    let Some(allowed) = &options.cross_origin else { return };
    add(header::VARY, "Origin".to_owned());
    let are_listed = |name, listed: &[String]| {
        let mut asked = request.header(name).into_iter().flat_map(|it| it.split(','));
        asked.all(|one| listed.iter().any(|it| it.eq_ignore_ascii_case(one.trim())))
    };
    if let Some(origin) = request.header(header::ORIGIN).filter(|it| admits(allowed, it))
        && are_listed(header::ACCESS_CONTROL_REQUEST_METHOD, &allowed.methods)
        && are_listed(header::ACCESS_CONTROL_REQUEST_HEADERS, &allowed.headers)
    {
        add(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.to_owned());
        add(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, "true".to_owned());
        add(header::ACCESS_CONTROL_ALLOW_METHODS, allowed.methods.join(","));
        add(header::ACCESS_CONTROL_ALLOW_HEADERS, allowed.headers.join(","));
        add(header::ACCESS_CONTROL_MAX_AGE, allowed.max_age.to_string());
    }
}
