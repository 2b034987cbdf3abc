//! `HAServiceProtocol`, which shares the administrators' port.

use niddy_hadoop_rpc::{Call, Fault};
use niddy_service::{Refusal, User};
use niddy_yarn_protocol::common::Empty;
use niddy_yarn_protocol::ha::{Status, Transition, source, state};

use super::{decode, unsupported};
use crate::context::Context;
use crate::failover::Role;
use crate::logs::Audit;

const FAILED: &str = "org.apache.hadoop.ha.ServiceFailedException";

pub(super) async fn call(context: &Context, user: &User, call: Call) {
    let (link, entry) = (context.link(), Audit::new(user, &call.method, "RM"));
    let refuse = |why: String| {
        link.logs().audit(&entry, Err(&Refusal::Forbidden(why.clone())));
        Fault::forbidden(why)
    };
    if let Err(why) = link.check_admin(user) {
        return call.responder.fail(&refuse(why.to_string()));
    }
    let role = match &*call.method {
        "monitorHealth" => return call.responder.succeed(&Empty {}),
        "getServiceStatus" => {
            let state = if context.is_active() { state::ACTIVE } else { state::STANDBY };
            return call.responder.succeed(&Status { state, ready: true });
        }
        "transitionToActive" => Role::Active,
        "transitionToStandby" => Role::Standby,
        _ => return unsupported(call),
    };
    let Some((Transition { request }, responder)) = decode(call) else { return };
    let is_automatic = link.site().options().pair.as_ref().map(|pair| pair.election.is_some());
    let why = match (is_automatic, request.source) {
        (None, _) => "This ResourceManager is not one of a pair.",
        (Some(true), source::USER) => {
            "Manual failover for this ResourceManager is disallowed, because automatic failover is enabled."
        }
        (Some(false), source::CONTROLLER) => {
            "A failover controller is denied, since automatic failover is not enabled."
        }
        _ => {
            let result = context.ask_to_become(role).await.map_err(Refusal::Invalid);
            link.logs().audit(&entry, result.as_ref().copied());
            return responder.answer(
                result.map(|()| Empty {}).map_err(|why| Fault::new(FAILED, why.to_string())),
            );
        }
    };
    responder.fail(&refuse(why.to_owned()));
}
