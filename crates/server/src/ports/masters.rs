//! The port for applications' masters. Only its token says which attempt a caller is.

use niddy_hadoop_rpc::{Call, Fault, Proof, Security, Service};
use niddy_service::{Refusal, User};
use niddy_yarn_protocol::token::MasterClaim;
use niddy_yarn_protocol::{Message, master};

use super::callers::{self, checks_callers};
use super::{answer, decode, fault, unsupported};
use crate::link::Link;
use crate::logs::Audit;

pub(crate) struct Masters(pub(crate) Link);

impl Service for Masters {
    fn protocols(&self) -> &'static [&'static str] {
        &[master::PROTOCOL]
    }

    fn security(&self) -> Security {
        let link = self.0.clone();
        let passwords = move |identifier: &[u8]| {
            let found = link.call(|it| it.master_password(identifier));
            found
                .ok_or_else(|| fault(Refusal::NotActive))?
                .ok_or_else(|| Fault::invalid_token("the token is not valid"))
        };
        Security {
            kerberos: None,
            simple: false,
            ..callers::security(&self.0, Some(Box::new(passwords)))
        }
    }

    checks_callers!("ApplicationMasterService", |port| &port.0);

    async fn call(&self, call: Call) {
        let Proof::Token(identifier) = &call.caller.proof else {
            return call.responder.fail(&Fault::forbidden("a master needs its token"));
        };
        let claim = MasterClaim::decode(&**identifier).unwrap_or_default();
        let (link, attempt) = (&self.0, claim.attempt.read());
        let (_timer, address) = (link.timings().calls[1].start_timer(), Some(call.caller.address));
        let audit = |service: &niddy_service::Service, operation, result: Result<(), &Refusal>| {
            let id = attempt.application();
            let name = service.core().application(id).map_or("UNKNOWN".to_owned(), |it| it.user);
            let owner = User { name, address, ..User::default() };
            let entry = Audit::new(&owner, operation, "ApplicationMasterService");
            link.logs().audit(&entry.with("APPID", id).with("APPATTEMPTID", attempt), result);
        };
        match &*call.method {
            "allocate" => {
                let Some((request, responder)) = decode(call) else { return };
                link.call(|service| {
                    let timer = link.timings().master_heartbeats.start_timer();
                    let result = service.allocate(attempt, claim.key, request);
                    drop(timer);
                    match result {
                        Ok(allocation) => responder.succeed(&*allocation),
                        Err(refusal) => responder.fail(&fault(refusal)),
                    }
                });
            }
            "registerApplicationMaster" => answer(link, call, |service, request| {
                let result = service.register_master(attempt, request);
                audit(service, "Register App Master", result.as_ref().map(drop));
                result
            }),
            "finishApplicationMaster" => answer(link, call, |service, request| {
                let result = service.finish_master(attempt, request);
                result.inspect_err(|why| audit(service, "Unregister App Master", Err(why)))
            }),
            _ => unsupported(call),
        }
    }
}
