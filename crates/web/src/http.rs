//! Requests, replies and failures.

use std::io;
use std::net::IpAddr;
use std::str::FromStr;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Method, StatusCode};
use niddy_service::{Refusal, SignedIn, WebOptions};
use serde_json::{Value, json};

use crate::READ_TIMEOUT;
use crate::document::Document;
use crate::stream::Answer;

pub(crate) const TEXT: &str = "text/plain; charset=utf-8";
const XML: &str = "application/xml; charset=utf-8";
const JSON: &str = "application/json; charset=utf-8";
const LARGEST_BODY: usize = 64 << 10;
/// From a caller who may submit applications.
const LARGEST_TRUSTED_BODY: usize = 4 << 20;
pub(crate) const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; \
    connect-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

pub(crate) type Reply = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) struct Request {
    pub(crate) head: hyper::http::request::Parts,
    pub(crate) peer: IpAddr,
    pub(crate) body: Bytes,
    pub(crate) query: Vec<(String, String)>,
    /// Under SPNEGO, every request that is served has this.
    pub(crate) signed_in: Option<SignedIn>,
    segments: Vec<String>,
}

impl Request {
    /// Without its body.
    pub(crate) fn new(head: hyper::http::request::Parts, peer: IpAddr) -> Self {
        let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let query = query.into_owned().filter(|(_, value)| !value.trim().is_empty()).collect();
        let decode = |it| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into_owned();
        let segments = head.uri.path().split('/').filter(|it| !it.is_empty()).map(decode).collect();
        Self { head, peer, body: Bytes::new(), query, signed_in: None, segments }
    }

    pub(crate) async fn read_body(
        &mut self,
        body: Incoming,
        options: &WebOptions,
    ) -> Result<(), Failure> {
        let limit = if self.is_trusted(options) { LARGEST_TRUSTED_BODY } else { LARGEST_BODY };
        let body = tokio::time::timeout(READ_TIMEOUT, Limited::new(body, limit).collect());
        let Ok(Ok(body)) = body.await else {
            let why = format!("the body is cut short, or over {limit} bytes");
            return Err(Failure::bad(why));
        };
        self.body = body.to_bytes();
        Ok(())
    }

    /// Whether its caller has signed in with Kerberos, or calls from where any name is believed.
    pub(crate) fn is_trusted(&self, options: &WebOptions) -> bool {
        self.signed_in.is_some()
            || options.trusted.iter().any(|network| network.contains(&self.peer))
    }

    pub(crate) fn path(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub(crate) fn is_read(&self) -> bool {
        [Method::GET, Method::HEAD].contains(&self.head.method)
    }

    /// A browser names XML too, and gets JSON like all who leave the choice open.
    pub(crate) fn wants_xml(&self) -> bool {
        let accepted = self.header(header::ACCEPT).unwrap_or_default();
        accepted.contains("application/xml")
            && !accepted.contains("json")
            && !accepted.contains("html")
    }

    pub(crate) fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.head.headers.get(name).map(|value| value.to_str().unwrap_or_default())
    }

    /// A parameter, unless it is empty.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    /// A field of the form that was posted, unless it is empty.
    pub(crate) fn field(&self, name: &str) -> Option<String> {
        let (_, value) = form_urlencoded::parse(&self.body).find(|(key, _)| key == name)?;
        Some(value.trim().to_owned()).filter(|it| !it.is_empty())
    }

    /// The value of a cookie.
    pub(crate) fn cookie(&self, name: &str) -> Option<&str> {
        let all = self.header(header::COOKIE)?.split(';');
        all.filter_map(|it| it.trim().split_once('=')).find(|it| it.0 == name).map(|it| it.1)
    }

    /// The items of a parameter that may repeat and hold commas.
    pub(crate) fn list(&self, name: &str) -> Vec<&str> {
        let values = self.query.iter().filter(|(key, _)| key == name);
        let items = values.flat_map(|(_, it)| it.split(',')).map(str::trim);
        items.filter(|it| !it.is_empty()).collect()
    }

    pub(crate) fn number(&self, name: &str) -> Result<Option<u64>, Failure> {
        self.text(name).map(|text| parse(text, &format!("number for {name}"))).transpose()
    }
}

pub(crate) fn parse<T: FromStr>(text: &str, what: &str) -> Result<T, Failure> {
    text.parse().map_err(|_| Failure::bad(format!("{text:?} is not a valid {what}")))
}

pub(crate) fn reply(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply =
        Reply::new(Full::new(body.into()).map_err(|never| match never {}).boxed_unsync());
    *reply.status_mut() = status;
    let headers: [(HeaderName, _); 4] = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "no-cache"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    ];
    reply.headers_mut().extend(headers.map(|(name, it)| (name, HeaderValue::from_static(it))));
    reply
}

pub(crate) fn json_reply(status: StatusCode, value: &Value) -> Reply {
    reply(status, JSON, value.to_string())
}

/// `value` as the request wants it. In XML it is inside `root`, or else its one field is the root.
pub(crate) fn document(
    request: &Request,
    status: StatusCode,
    root: Option<&str>,
    value: &Value,
) -> Reply {
    if request.wants_xml() { xml_reply(status, root, value) } else { json_reply(status, value) }
}

fn xml_reply(status: StatusCode, root: Option<&str>, value: &Value) -> Reply {
    let only_field = || value.as_object()?.iter().next().map(|(name, it)| (name.as_str(), it));
    let (root, value) =
        root.map(|root| (root, value)).or_else(only_field).unwrap_or(("reply", value));
    let mut bytes = Vec::new();
    Document::write(&mut bytes, true, |it| it.object(root, value, |_| Ok(())))
        .expect("a vector grows");
    reply(status, XML, bytes)
}

pub(crate) fn long_document<'a>(
    is_xml: bool,
    body: impl FnOnce(&mut Document) -> io::Result<()> + 'a,
) -> Answer<'a> {
    let head = reply(StatusCode::OK, if is_xml { XML } else { JSON }, "");
    Answer::long(head, move |out| Document::write(out, is_xml, body))
}

pub(crate) fn redirect(to: &str) -> Result<Reply, Failure> {
    let mut reply = reply(StatusCode::FOUND, TEXT, "");
    reply.headers_mut().insert(header::LOCATION, parse(to, "address")?);
    Ok(reply)
}

/// Where a browser goes after it has posted a form.
pub(crate) fn see_other(to: &str) -> Result<Reply, Failure> {
    let mut reply = redirect(to)?;
    *reply.status_mut() = StatusCode::SEE_OTHER;
    Ok(reply)
}

/// Why a request is not served.
pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(crate) fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn missing(what: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("{what} not found"))
    }

    pub(crate) fn only_get() -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "this route can only be read")
    }

    pub(crate) fn stopping() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping")
    }

    pub(crate) fn into_json(self) -> Reply {
        self.into_reply(false)
    }

    /// In the form of Hadoop's `GenericExceptionHandler`.
    pub(crate) fn into_reply(self, is_xml: bool) -> Reply {
        let class = match self.status {
            StatusCode::BAD_REQUEST => "BadRequestException",
            StatusCode::NOT_FOUND => "NotFoundException",
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "ForbiddenException",
            _ => "WebAppException",
        };
        let java_class = format!("org.apache.hadoop.yarn.webapp.{class}");
        let body =
            json!({"exception": class, "message": self.message, "javaClassName": java_class});
        let body = json!({"RemoteException": body});
        let mut reply = if is_xml {
            xml_reply(self.status, None, &body)
        } else {
            json_reply(self.status, &body)
        };
        if self.status == StatusCode::UNAUTHORIZED {
            let scheme = HeaderValue::from_static("Bearer");
            reply.headers_mut().insert(header::WWW_AUTHENTICATE, scheme);
        }
        reply
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Unknown(_) => StatusCode::NOT_FOUND,
            Refusal::Forbidden(_) => StatusCode::FORBIDDEN,
            Refusal::Invalid(_) | Refusal::Exception(..) => StatusCode::BAD_REQUEST,
            Refusal::Unavailable(_) | Refusal::NotActive => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, refusal.to_string())
    }
}
