//! A submission as JSON: Hadoop's `ApplicationSubmissionContextInfo`. As there, a list of one may be
//! given as that one, and a number or a boolean as text.

use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hyper::http::uri::Authority;
use niddy_records::{ApplicationId, ResourceRequest};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::{self as wire, Acl, LogAggregation, Priority, Resource, access};
use niddy_yarn_protocol::launch::{
    LaunchContext, LaunchFiles, LocalResource, NamedFile, ServiceData, Url, Variable,
};
use niddy_yarn_protocol::{Credentials, Entry, Message};
use serde_json::Value;

use super::shapes::items;
use crate::http::{Failure, parse};

/// `largest` is the largest container.
pub(super) fn read(
    body: &Value,
    largest: &niddy_records::Resource,
) -> Result<(ApplicationId, Submission), Failure> {
    let (id, usual) = (required::<ApplicationId>(body, "application-id")?, Submission::default());
    let size = Resource {
        memory_mb: field(&body["resource"], "memory")?.unwrap_or(0),
        vcores: field(&body["resource"], "vCores")?.unwrap_or(0),
        amounts: Vec::new(),
    };
    if size.memory_mb > largest.memory_mb() || i64::from(size.vcores) > largest.vcores() {
        return Err(Failure::bad(format!(
            "resource is more than the maximum allocation, <{largest}>"
        )));
    }
    let master = wire::ResourceRequest {
        place: ResourceRequest::ANY.to_owned(),
        size,
        count: 1,
        label: field(body, "am-container-node-label-expression")?,
        ..wire::ResourceRequest::default()
    };
    let logs = body.get("log-aggregation-context").map(log_aggregation).transpose()?;
    let submission = Submission {
        id: Some(id.into()),
        name: field(body, "application-name")?.unwrap_or_default(),
        queue: field(body, "queue")?.unwrap_or(usual.queue),
        priority: Some(Priority { value: field(body, "priority")?.unwrap_or(-1) }),
        launch_context: launch_context(&body["am-container-spec"])?,
        unmanaged: field(body, "unmanaged-AM")?.unwrap_or(false),
        max_attempts: field(body, "max-app-attempts")?.unwrap_or(0),
        kind: field(body, "application-type")?.unwrap_or(usual.kind),
        keep_containers: field(body, "keep-containers-across-application-attempts")?
            .unwrap_or(false),
        tags: texts(&body["application-tags"]["tag"]),
        failure_window_ms: field(body, "attempt-failures-validity-interval")?.unwrap_or(-1),
        log_aggregation: logs,
        reservation: field(body, "reservation-id")?.map(String::into_bytes),
        label: Some(field(body, "app-node-label-expression")?.unwrap_or_default()),
        master_requests: vec![master],
        ..usual
    };
    Ok((id, submission))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn texts(value: &Value) -> Vec<String> {
    items(value).iter().map(text).collect()
}

fn field<T: FromStr>(object: &Value, name: &str) -> Result<Option<T>, Failure> {
    let given = Some(&object[name]).filter(|it| !it.is_null() && **it != "");
    given.map(|value| parse(&text(value), name)).transpose()
}

fn required<T: FromStr>(object: &Value, name: &str) -> Result<T, Failure> {
    field(object, name)?.ok_or_else(|| Failure::bad(format!("{name} is missing")))
}

/// A Java map, each of whose entries `read` turns into a message.
fn entries<T>(
    map: &Value,
    read: impl Fn(String, &Value) -> Result<T, Failure>,
) -> Result<Vec<T>, Failure> {
    items(&map["entry"])
        .iter()
        .map(|entry| read(required(entry, "key")?, &entry["value"]))
        .collect()
}

/// Hadoop takes either alphabet. The error does not quote it, since it may be a secret.
fn base64(value: &Value) -> Result<Vec<u8>, Failure> {
    let text = text(value).replace('+', "-").replace('/', "_").replace(['=', '\r', '\n'], "");
    URL_SAFE_NO_PAD.decode(text).map_err(|_| Failure::bad("a value that must be Base64 is not"))
}

fn launch_context(spec: &Value) -> Result<Vec<u8>, Failure> {
    let token = |alias: String, value: &Value| {
        let token = Credentials::read_token(&base64(value)?)
            .map_err(|why| Failure::bad(why.to_string()))?;
        Ok(Entry { alias: alias.into(), token, ..Entry::default() })
    };
    let secret = |alias: String, value: &Value| {
        Ok(Entry { alias: alias.into(), secret: base64(value)?, ..Entry::default() })
    };
    let credentials = Credentials {
        tokens: entries(&spec["credentials"]["tokens"], token)?,
        secrets: entries(&spec["credentials"]["secrets"], secret)?,
    };
    let acl = |kind: String, acl: &Value| match &*kind {
        "VIEW_APP" => Ok(Acl { access: access::VIEW, acl: text(acl) }),
        "MODIFY_APP" => Ok(Acl { access: access::MODIFY, acl: text(acl) }),
        _ => Err(Failure::bad(format!("{kind:?} is not VIEW_APP or MODIFY_APP"))),
    };
    let context = LaunchContext {
        token_settings: None,
        credentials: Some(credentials.write()),
        environment: entries(&spec["environment"], |name, it| {
            Ok(Variable { name, value: text(it) })
        })?,
        command: texts(&spec["commands"]["command"]),
        acls: entries(&spec["application-acls"], acl)?,
    };
    let files = LaunchFiles {
        files: entries(&spec["local-resources"], |name, it| {
            Ok(NamedFile { name, file: local_resource(it)? })
        })?,
        service_data: entries(&spec["service-data"], |service, it| {
            Ok(ServiceData { service, data: base64(it)? })
        })?,
    };
    Ok([context.encode_to_vec(), files.encode_to_vec()].concat())
}

fn local_resource(file: &Value) -> Result<LocalResource, Failure> {
    // Each name's place, from 1, is its number on the wire.
    let code = |name: &str, known: [&str; 3]| {
        let given: String = required(file, name)?;
        let found = (1..).zip(known).find(|(_, it)| *it == given).map(|(code, _)| code);
        found.ok_or_else(|| Failure::bad(format!("{name} must be one of {}", known.join(", "))))
    };
    Ok(LocalResource {
        url: url(&required::<String>(file, "resource")?)?,
        size: required(file, "size")?,
        timestamp: required(file, "timestamp")?,
        kind: code("type", ["ARCHIVE", "FILE", "PATTERN"])?,
        visibility: code("visibility", ["PUBLIC", "PRIVATE", "APPLICATION"])?,
        pattern: field(file, "pattern")?,
    })
}

/// `hdfs://host:8020/path`, `file:///path` or `file:/path`.
fn url(text: &str) -> Result<Url, Failure> {
    let (scheme, rest) =
        text.split_once(":/").ok_or_else(|| Failure::bad(format!("{text:?} is no URL")))?;
    let (authority, path) =
        rest.strip_prefix('/').and_then(|it| it.split_once('/')).unwrap_or(("", rest));
    let host =
        (!authority.is_empty()).then(|| parse::<Authority>(authority, "host")).transpose()?;
    Ok(Url {
        scheme: Some(scheme.to_owned()),
        host: host.as_ref().map(|it| it.host().to_owned()),
        port: host.and_then(|it| it.port_u16()).map_or(-1, i32::from),
        file: format!("/{}", percent_encoding::percent_decode_str(path).decode_utf8_lossy()),
        user: authority.rsplit_once('@').map(|(user, _)| user.to_owned()),
    })
}

fn log_aggregation(context: &Value) -> Result<LogAggregation, Failure> {
    Ok(LogAggregation {
        include: field(context, "log-include-pattern")?,
        exclude: field(context, "log-exclude-pattern")?,
        rolled_include: field(context, "rolled-log-include-pattern")?,
        rolled_exclude: field(context, "rolled-log-exclude-pattern")?,
        policy: field(context, "log-aggregation-policy-class-name")?,
        policy_parameters: field(context, "log-aggregation-policy-parameters")?,
    })
}
