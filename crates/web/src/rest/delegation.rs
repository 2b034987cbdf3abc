//! The routes of delegation tokens, for callers who have signed in with Kerberos.

use hyper::{Method, StatusCode};
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::delegation::DelegationClaim;
use serde_json::{Value, json};

use crate::http::{self, Failure, Reply, Request};
use crate::moment::Moment;
use crate::spnego::{read_token, write_token};

const HEADER: &str = "Hadoop-YARN-RM-Delegation-Token";

pub(super) fn change(
    moment: &Moment,
    request: &Request,
    route: &[&str],
    body: &Value,
) -> Result<Reply, Failure> {
    let why =
        "Delegation token operations can only be carried out on a Kerberos authenticated channel";
    let (running, caller) =
        (&moment.web.running, request.signed_in.as_ref().ok_or_else(|| Failure::forbidden(why))?);
    let given = || {
        read_token(
            request
                .header(HEADER)
                .ok_or_else(|| Failure::bad(format!("give the token in {HEADER}")))?,
        )
    };
    let value = match route {
        _ if request.head.method == Method::DELETE => {
            running.cancel_token(caller, &given()?)?;
            return Ok(http::reply(StatusCode::OK, http::TEXT, ""));
        }
        [_, "expiration"] => json!({"expiration-time": running.renew_token(caller, &given()?)?}),
        _ => {
            let token =
                running.issue_token(caller, body["renewer"].as_str().unwrap_or_default())?;
            let claim = DelegationClaim::decode(&*token.identifier).unwrap_or_default();
            let first_expiry = claim
                .issued_at
                .saturating_add_unsigned(moment.view.options.security.tokens.renewal);
            json!({
                "token": write_token(&token),
                "renewer": claim.renewer(),
                "owner": claim.owner(),
                "kind": token.kind,
                "expiration-time": first_expiry.min(claim.last_until),
                "max-validity": claim.last_until,
            })
        }
    };
    Ok(http::document(request, StatusCode::OK, Some("delegation-token"), &value))
}
