//! The clients' three calls about delegation tokens.

use niddy_hadoop_rpc::{Call, Caller, Proof};
use niddy_service::{TokenCaller, User};
use niddy_yarn_protocol::common::Empty;
use niddy_yarn_protocol::delegation::{Get, OfToken, Renewed};

use super::{decode, fault};
use crate::link::Link;

pub(super) fn call(link: &Link, user: &User, call: Call) {
    let caller = token_caller(link, &call.caller);
    if call.method == "getDelegationToken" {
        let Some((Get { renewer }, responder)) = decode(call) else { return };
        let answer = |result: Result<_, _>| {
            responder.answer(result.map(|token| OfToken { token }).map_err(fault))
        };
        return link.issue_token(user, caller, &renewer, answer);
    }
    let is_renewal = call.method == "renewDelegationToken";
    let Some((OfToken { token }, responder)) = decode(call) else { return };
    match is_renewal {
        true => link.renew_token(user, caller, &token, |result| {
            responder.answer(result.map(|expires_at| Renewed { expires_at }).map_err(fault));
        }),
        false => link.cancel_token(user, caller, &token, |result| {
            responder.answer(result.map(|()| Empty {}).map_err(fault));
        }),
    }
}

/// It is `None` for the holder of a token under Kerberos, who could otherwise go on for ever.
fn token_caller(
    link: &Link,
    Caller { user, real_user, proof, .. }: &Caller,
) -> Option<TokenCaller> {
    let (full_name, real_user) = match (proof, real_user) {
        (Proof::Kerberos(principal), None) => (principal, None),
        (Proof::Kerberos(principal), Some(_)) => (user, Some(principal.clone())),
        _ if link.site().options().security.kerberos.is_some() => return None,
        _ => (user, real_user.clone()),
    };
    Some(TokenCaller { full_name: full_name.clone(), name: user.clone(), real_user })
}
