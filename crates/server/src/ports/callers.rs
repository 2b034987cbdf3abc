//! Who calls a port, and whether they may. That is settled once for each connection.

use std::net::IpAddr;

use niddy_hadoop_rpc::{Caller, Fault, Passwords, Proof, Security};
use niddy_service::{Refusal, User};
use niddy_yarn_protocol::delegation::DelegationClaim;
use niddy_yarn_protocol::token::MasterClaim;
use niddy_yarn_protocol::{Message, master, tracker};

use super::user_named;
use crate::link::Link;
use crate::logs::Audit;
use crate::site::lists_address;

pub(super) fn admits(link: &Link, address: IpAddr) -> Result<(), Fault> {
    match link.site().options().listen.admits(address) {
        true => Ok(()),
        false => Err(Fault::forbidden(format!("{address} is not in niddy.allowed-addresses"))),
    }
}

/// For a port that takes users, and these tokens too.
pub(super) fn security(link: &Link, tokens: Option<Box<Passwords>>) -> Security {
    let own = &link.site().options().security;
    let kerberos = own.login().cloned();
    Security { tokens, simple: kerberos.is_none(), kerberos, protection: own.protection.clone() }
}

/// Gives the caller under its users' short names.
pub(super) async fn authorise(
    link: &Link,
    caller: Caller,
    protocol: &str,
) -> Result<Caller, Fault> {
    let (reading, address) = (link.site().reading(), caller.address);
    let (security, acls) = (&reading.options.security, &reading.service_acls);
    let (user, real_user) = match &caller.proof {
        Proof::Token(identifier) => holder(identifier, &caller.user, protocol)?,
        _ => (caller.user.clone(), caller.real_user.clone()),
    };
    if let Some(kerberos) = security.kerberos.as_ref().filter(|_| protocol == tracker::PROTOCOL) {
        check_node(&kerberos.nodes, &caller, acls.is_on()).await?;
    }
    let short = |name: String| security.names.short_name(&name).map_err(Fault::forbidden);
    let (name, real_user) = (short(user)?, real_user.map(short).transpose()?);
    if acls.is_on() {
        let known = match protocol {
            master::PROTOCOL => User { name: name.clone(), ..User::default() },
            _ => User { real_user: real_user.clone(), ..user_named(link, &name).await? },
        };
        acls.check(protocol, &known, address).await.map_err(Fault::unauthorised)?;
    }
    Ok(Caller { user: name, real_user, ..caller })
}

/// The owner of a token whose password was proved, and the service that fetched it for them.
fn holder(
    identifier: &[u8],
    claimed: &str,
    protocol: &str,
) -> Result<(String, Option<String>), Fault> {
    if protocol == master::PROTOCOL {
        return Ok((
            MasterClaim::decode(identifier).unwrap_or_default().attempt.read().to_string(),
            None,
        ));
    }
    let claim = DelegationClaim::decode(identifier).unwrap_or_default();
    if !claimed.is_empty() && claimed != claim.owner() {
        return Err(Fault::forbidden(format!(
            "Authenticated user ({}) doesn't match what the client claims to be ({claimed:.256})",
            claim.owner()
        )));
    }
    Ok((claim.owner().to_owned(), claim.real_user.filter(|name| !name.is_empty())))
}

/// Whoever registers a node gets the signing keys. With service ACLs on, as in Hadoop, the principal
/// must also be that of the host which calls.
async fn check_node(pattern: &str, caller: &Caller, checks_host: bool) -> Result<(), Fault> {
    let principal = &*caller.user;
    let host = principal.split(['/', '@']).nth(1).unwrap_or_default();
    let wanted = pattern.replace("/_HOST@", &format!("/{host}@"));
    let is_from_there = async || {
        !checks_host
            || wanted == pattern
            || (host != "*" && lists_address(&[host.to_owned()], caller.address).await)
    };
    if caller.real_user.is_none() && principal == wanted && is_from_there().await {
        return Ok(());
    }
    let from = if caller.address.is_loopback() {
        "localhost".to_owned()
    } else {
        caller.address.to_string()
    };
    Err(Fault::unauthorised(format!(
        "User {principal} is not authorized for protocol {}: this service is only accessible by {}",
        tracker::PROTOCOL,
        pattern.replace("_HOST", &from)
    )))
}

/// Enters in the audit log that a connection was not let in. `target` is Hadoop's class for the port.
pub(super) fn refused(link: &Link, target: &str, address: IpAddr, user: Option<&str>, why: &Fault) {
    let user = User {
        name: user.unwrap_or("UNKNOWN").to_owned(),
        address: Some(address),
        ..User::default()
    };
    link.logs()
        .audit(&Audit::new(&user, "Connect", target), Err(&Refusal::Forbidden(why.to_string())));
}

/// The methods of [`niddy_hadoop_rpc::Service`] that every port has alike. `$link` gets its link.
macro_rules! checks_callers {
    ($target:expr, |$port:ident| $link:expr) => {
        fn admits(&self, address: std::net::IpAddr) -> Result<(), Fault> {
            let $port = self;
            super::callers::admits($link, address)
        }

        async fn authorise(
            &self,
            caller: niddy_hadoop_rpc::Caller,
            protocol: &'static str,
        ) -> Result<niddy_hadoop_rpc::Caller, Fault> {
            let $port = self;
            super::callers::authorise($link, caller, protocol).await
        }

        fn refused(&self, address: std::net::IpAddr, user: Option<&str>, why: &Fault) {
            let $port = self;
            super::callers::refused($link, $target, address, user, why);
        }
    };
}
pub(super) use checks_callers;
