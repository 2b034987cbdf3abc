//! Kerberos over HTTP (SPNEGO, RFC 4559), on both sides. All of it may block.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use niddy_gssapi::{Context, Credentials, Login, Mechanism, Target};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::KeyStore;

/// How the headers `Authorization` and `WWW-Authenticate` begin.
pub const NEGOTIATE: &str = "Negotiate";

/// Checks the token of an `Authorization` header. Gives the caller's principal, and our own header.
pub fn accept(login: &Login, token: &str) -> Result<(String, String), String> {
    let token = BASE64.decode(token.trim()).map_err(|_| "the token is not base64")?;
    let mut context = Context::acceptor(Credentials::to_accept(login).map_err(|why| why.0)?);
    let reply = context.step(&token).map_err(|why| why.0)?;
    let caller = context.caller().ok_or("the token is not Kerberos's")?;
    Ok((caller.to_owned(), format!("{NEGOTIATE} {}", BASE64.encode(reply))))
}

/// An `Authorization` header for one request to `host`, under `login` or else the user's own ticket.
pub fn authorization(login: Option<&Login>, host: &str) -> Result<String, String> {
    let token =
        login.map_or_else(Credentials::of_process, Credentials::to_initiate).and_then(|own| {
            let service = format!("HTTP@{}", host.to_ascii_lowercase());
            Context::initiator(own, Target::Service(&service), Mechanism::Spnego)?.step(&[])
        });
    Ok(format!("{NEGOTIATE} {}", BASE64.encode(token.map_err(|why| why.0)?)))
}

/// Sends an empty `PUT` to a `url` of `host`. Gives the reply's status and text.
pub fn put(
    login: &Login,
    (host, url): (&str, &str),
    trusted: &KeyStore,
    limit: Duration,
) -> Result<(u16, String), String> {
    let request =
        ureq::put(url).header("Authorization", authorization(Some(login), host)?).config();
    let request = request
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(limit));
    let mut reply = request
        .tls_config(tls_config(trusted))
        .build()
        .send_empty()
        .map_err(|why| why.to_string())?;
    let text = reply.body_mut().with_config().limit(64 << 10).read_to_string().unwrap_or_default();
    Ok((reply.status().as_u16(), text))
}

/// For a client that trusts these certificates.
pub fn tls_config(trusted: &KeyStore) -> TlsConfig {
    let certificates = trusted.authorities().map(|it| Certificate::from_der(it).to_owned());
    let builder = TlsConfig::builder().root_certs(RootCerts::from(certificates));
    builder.unversioned_rustls_crypto_provider(crate::keystore::provider()).build()
}
