//! The port for applications' masters. Only its token says which attempt a caller is.

use std::net::IpAddr;
use std::sync::Arc;

use niddy_hadoop_rpc::{Call, Fault, Service, Tokens};
use niddy_yarn_protocol::token::MasterClaim;
use niddy_yarn_protocol::{Message, master};

use super::{answer, lacking, take_heartbeat};
use crate::link::Link;

type Passwords = dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync;

pub(crate) struct Masters {
    link: Link,
    passwords: Box<Passwords>,
}

impl Masters {
    pub(crate) fn new(link: &Link) -> Self {
        let keys = Arc::clone(&link.books().master_keys);
        let passwords = Box::new(move |identifier: &[u8]| keys.read().master_password(identifier));
        Self { link: link.clone(), passwords }
    }
}

impl Service for Masters {
    fn protocol(&self) -> &str {
        master::PROTOCOL
    }

    fn admits(&self, address: IpAddr) -> Result<(), Fault> {
        super::admits(&self.link, address)
    }

    fn tokens(&self) -> Option<Tokens<'_>> {
        Some(&*self.passwords)
    }

    async fn call(&self, call: Call) {
        let Some(Ok(claim)) = call.caller.token.as_deref().map(MasterClaim::decode) else {
            return call.responder.fail(&Fault::forbidden("a master needs its token"));
        };
        let (link, attempt) = (&self.link, claim.attempt.read());
        match &*call.method {
            "allocate" => take_heartbeat(link, call, move |turn, request, responder| {
                match turn.allocate(attempt, claim.key, request) {
                    Ok(allocation) => responder.succeed(allocation),
                    Err(fault) => responder.fail(&fault),
                }
            }),
            "registerApplicationMaster" => {
                answer(link, call, move |turn, request| turn.register_master(attempt, request));
            }
            "finishApplicationMaster" => {
                answer(link, call, move |turn, request| turn.finish_master(attempt, request));
            }
            _ => lacking(call),
        }
    }
}
