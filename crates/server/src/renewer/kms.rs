//! A KMS's calls about its tokens, which go over HTTP.

use std::sync::Arc;

use base64::Engine;
use niddy_security::http;
use niddy_yarn_protocol::Credentials;
use niddy_yarn_protocol::common::Token;

use super::Failure;
use crate::site::{Kerberos, Options};

pub(super) const RENEW: &str = "RENEWDELEGATIONTOKEN";
pub(super) const CANCEL: &str = "CANCELDELEGATIONTOKEN";

/// Gives the new expiry, after a renewal.
pub(super) async fn call(
    options: &Arc<Options>,
    token: &Token,
    operation: &'static str,
) -> Result<i64, Failure> {
    let (options, token) = (Arc::clone(options), token.clone());
    let work = move || call_each(options.security.kerberos.as_ref()?, &token, operation);
    let result = tokio::task::spawn_blocking(work).await.ok().flatten();
    result.unwrap_or_else(|| {
        Err(Failure::Refused(
            "neither it nor hadoop.security.key.provider.path names a KMS".to_owned(),
        ))
    })
}

/// The servers in `kms://SCHEME@HOST;HOST:PORT/PATH`, each as its host and its address.
fn servers(provider: &str) -> Option<Vec<(&str, String)>> {
    let (scheme, rest) = provider.strip_prefix("kms://")?.split_once('@')?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (hosts, port) = authority.split_at(authority.rfind(':').unwrap_or(authority.len()));
    let is_plain = rest.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._;:/".contains(&it));
    let server =
        |host| (host, format!("{scheme}://{host}{port}{}/v1/", path.trim_end_matches('/')));
    (is_plain && ["http", "https"].contains(&scheme))
        .then(|| hosts.split(';').map(server).collect())
}

fn call_each(kerberos: &Kerberos, token: &Token, operation: &str) -> Option<Result<i64, Failure>> {
    let renewal = &kerberos.renewal;
    let servers = servers(&token.service).or_else(|| servers(renewal.key_provider.as_ref()?))?;
    let text =
        base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(Credentials::write_token(token));
    let limit = renewal.timeout / u32::try_from(servers.len()).unwrap_or(1);
    let mut failures = Vec::new();
    for (host, address) in servers {
        let url = format!("{address}?op={operation}&token={text}");
        match http::put(&kerberos.login, (host, &url), &renewal.trusted, limit) {
            Ok((200, body)) => {
                let expiry = serde_json::from_str::<serde_json::Value>(&body)
                    .ok()
                    .and_then(|it| it["long"].as_i64());
                let expiry = expiry.or((operation == CANCEL).then_some(0));
                return Some(
                    expiry.ok_or_else(|| Failure::Refused(format!("{address} gave no expiry"))),
                );
            }
            // Its body may quote the request, and so the token.
            Ok((status @ ..500, _)) => {
                return Some(Err(Failure::Refused(format!("{address} answered {status}"))));
            }
            Ok((status, _)) => failures.push(format!("{address} answered {status}")),
            Err(why) => failures.push(format!("{address}: {}", why.replace(&text, "..."))),
        }
    }
    Some(Err(Failure::Retriable(failures.join("; "))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_provider_names_several_hosts_with_one_port() {
        let found = super::servers("kms://https@a.test;b.test:9600/kms").unwrap();
        let expected =
            [("a.test", "https://a.test:9600/kms/v1/"), ("b.test", "https://b.test:9600/kms/v1/")];
        assert!(found.iter().map(|(host, url)| (*host, &**url)).eq(expected));
        assert!(
            ["10.0.0.1:9600", "kms://ftp@a/kms", "kms://http@a/x?op=DELETE#"]
                .iter()
                .all(|it| super::servers(it).is_none())
        );
    }
}
