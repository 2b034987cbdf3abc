//! The port for `yarn rmadmin`: Hadoop's `AdminService`.

use std::sync::Arc;

use niddy_hadoop_rpc::{Call, Fault, Security, Service};
use niddy_service::{LabelChange, Refusal, User, View, Viewer};
use niddy_yarn_protocol::admin::{self, Decommissioning, Groups, OfUser, RemoveLabels};
use niddy_yarn_protocol::common::{Empty, node_state};
use niddy_yarn_protocol::ha;

use super::callers::{self, checks_callers};
use super::{decode, done, fault, identify, list, unsupported, user_named};
use crate::changes::ADMIN_SERVICE;
use crate::context::Context;
use crate::link::Link;
use crate::logs::Audit;
use crate::refresh::Refresh;

/// A standby has this port too.
pub(crate) struct Admin(pub(crate) Arc<Context>);

impl Service for Admin {
    fn protocols(&self) -> &'static [&'static str] {
        &[admin::PROTOCOL, ha::PROTOCOL]
    }

    fn security(&self) -> Security {
        callers::security(&self.0.link(), None)
    }

    checks_callers!(ADMIN_SERVICE, |port| &port.0.link());

    async fn call(&self, call: Call) {
        let link = &self.0.link();
        let _timer = link.timings().calls[3].start_timer();
        if call.method == "getGroupsForUser" {
            let Some((OfUser { user }, responder)) = decode(call) else { return };
            let groups = user_named(link, &user).await.map(|it| Groups { groups: it.groups });
            return responder.answer(groups);
        }
        match identify(link, &call, ADMIN_SERVICE).await {
            Ok(user) if call.protocol == ha::PROTOCOL => {
                super::ha::call(&self.0, &user, call).await
            }
            Ok(_) if !self.0.is_active() => call.responder.fail(&fault(Refusal::NotActive)),
            Ok(user) => act(link, user, call).await,
            Err(fault) => call.responder.fail(&fault),
        }
    }
}

async fn act(link: &Link, user: User, call: Call) {
    let (entry, allowed) =
        (Audit::new(&user, &call.method, ADMIN_SERVICE), link.check_admin(&user));
    let (refresh, responder) = match &*call.method {
        "refreshQueues" => (Refresh::Queues, call.responder),
        "refreshNodesResources" => (Refresh::NodeSizes, call.responder),
        "refreshAdminAcls" => (Refresh::Admins, call.responder),
        "refreshClusterMaxPriority" => (Refresh::MaxPriority, call.responder),
        "refreshSuperUserGroupsConfiguration" => (Refresh::ProxyUsers, call.responder),
        "refreshUserToGroupsMappings" => (Refresh::Groups, call.responder),
        "refreshServiceAcls" => (Refresh::ServiceAcls, call.responder),
        "refreshNodes" => {
            let Some((request, responder)) = decode(call) else { return };
            (Refresh::Nodes(request), responder)
        }
        "checkForDecommissioningNodes" => {
            if let Err(refusal) = allowed {
                link.logs().audit(&entry, Err(&refusal));
                return call.responder.fail(&fault(refusal));
            }
            let draining = |view: &View, _: &Viewer, _: Empty| {
                let nodes = view.node_reports(&[node_state::DECOMMISSIONING]).into_iter();
                Decommissioning { nodes: nodes.map(|node| node.id).collect() }
            };
            return list(link, user, call, draining).await;
        }
        "updateNodeResource" => {
            let Some((request, responder)) = decode(call) else { return };
            return link.change(
                entry,
                |it| allowed.and_then(|()| it.resize_nodes(&request)),
                done(responder),
            );
        }
        _ => return change_labels(link, &user, call),
    };
    let result = async {
        allowed?;
        link.refresh(refresh).await
    }
    .await;
    link.logs().audit(&entry, result.as_ref().copied());
    responder.answer(result.map(|()| Empty {}).map_err(fault));
}

fn change_labels(link: &Link, user: &User, call: Call) {
    let opened = match &*call.method {
        "addToClusterNodeLabels" => decode(call).map(|(it, to)| (LabelChange::Add(it), to)),
        "removeFromClusterNodeLabels" => {
            decode(call).map(|(RemoveLabels { names }, to)| (LabelChange::Remove(names), to))
        }
        "replaceLabelsOnNodes" => decode(call).map(|(it, to)| (LabelChange::Replace(it), to)),
        _ => return unsupported(call),
    };
    if let Some((change, responder)) = opened {
        link.change_labels(user, change, done(responder));
    }
}
