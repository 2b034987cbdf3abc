//! The port for nodes.

use niddy_hadoop_rpc::{Call, Fault, Responder, Security, Service};
use niddy_service::Arrival;
use niddy_yarn_protocol::common::{Empty, NodeId};
use niddy_yarn_protocol::tracker::{self, Register, Registered, Unregister, action};

use super::callers::{self, checks_callers};
use super::{answer, decode, fault, unsupported};
use crate::link::Link;
use crate::site::{Site, address_of};

pub(crate) struct Tracker {
    pub(crate) link: Link,
    pub(crate) demo: bool,
}

impl Service for Tracker {
    fn protocols(&self) -> &'static [&'static str] {
        &[tracker::PROTOCOL]
    }

    fn security(&self) -> Security {
        callers::security(&self.link, None)
    }

    checks_callers!("ResourceTrackerService", |port| &port.link);

    async fn call(&self, call: Call) {
        let _timer = self.link.timings().calls[2].start_timer();
        match &*call.method {
            "nodeHeartbeat" => {
                let Some((beat, responder)) = decode(call) else { return };
                self.link.call(|service| {
                    let timer = self.link.timings().node_heartbeats.start_timer();
                    let orders = service.node_heartbeat(beat);
                    drop(timer);
                    responder.succeed(orders.as_deref().unwrap_or_else(|refusal| refusal));
                });
            }
            // Boxed, so that each of thousands of connections does not keep room for it.
            "registerNodeManager" => Box::pin(self.register(call)).await,
            "unRegisterNodeManager" => answer(&self.link, call, |service, it: Unregister| {
                service.node_left(&it.node.read());
                Ok(Empty {})
            }),
            _ => unsupported(call),
        }
    }
}

impl Tracker {
    async fn register(&self, call: Call) {
        let address = call.caller.address;
        let Some((request, responder)) = decode::<Register>(call) else { return };
        if self.demo {
            return refuse(
                responder,
                "this ResourceManager is a demo, and takes no real node".into(),
            );
        }
        if !is_sound(&request.node) {
            return refuse(responder, "a node needs a host name or an address, and a port".into());
        }
        let needs_address = self.link.call(|it| it.hosts().has_addresses()) == Some(true);
        let (host, site) = (request.node.host.clone(), self.link.site());
        let find = move |site: &Site| {
            let rack = site.known_rack(&host).unwrap_or_else(|| site.rack(&host));
            (rack, needs_address.then(|| address_of(&host)).flatten())
        };
        let (rack, host_address) = match site.known_rack(&request.node.host) {
            Some(rack) if !needs_address => (rack, None),
            _ => match self.link.look_up(find).await {
                Ok(found) => found,
                Err(refusal) => return responder.fail(&fault(refusal)),
            },
        };
        match self
            .link
            .call(|it| it.register_node(Arrival { request, address, host_address, rack }))
        {
            Some(Ok(registered)) => responder.succeed(&registered),
            Some(Err(why)) => refuse(responder, why),
            None => {}
        }
    }
}

/// A node's name goes into logs, links and the arguments of the rack script.
fn is_sound(NodeId { host, port }: &NodeId) -> bool {
    let is_plain = host.chars().all(|it| it.is_ascii_alphanumeric() || ".-_:".contains(it));
    is_plain
        && (1..=255).contains(&host.len())
        && !host.starts_with('-')
        && (1..=65_535).contains(port)
}

fn refuse(responder: Responder, why: String) {
    tracing::warn!(why, "Node refused");
    let (action, diagnostics) = (action::SHUT_DOWN, Some(why));
    responder.succeed(&Registered { action, diagnostics, ..Registered::default() });
}
