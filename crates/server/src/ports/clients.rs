//! The port for clients.

use niddy_hadoop_rpc::{Call, Fault, Responder, Security, Service};
use niddy_records::{ApplicationId, ApplicationReport};
use niddy_service::figures::{java_timestamp, read_java_timestamp};
use niddy_service::{Change, Refusal, User, View, Viewer};
use niddy_yarn_protocol::client::{
    self, Applications, Attempts, Containers, ExpirySet, FoundQueue, Kill, Killed, LabelFilter,
    Metrics, Move, NodeFilter, Nodes, OfApplication, OfAttempt, OfContainer, PrioritySet,
    SetExpiry, SetPriority, Submit,
};
use niddy_yarn_protocol::common::{Empty, Signal};
use niddy_yarn_protocol::{Message, exception};

use super::callers::{self, checks_callers};
use super::{answer, decode, done, fault, identify, list, unsupported};
use crate::changes::CLIENT_SERVICE;
use crate::link::{Answer, Link};

pub(crate) struct Clients(pub(crate) Link);

impl Service for Clients {
    fn protocols(&self) -> &'static [&'static str] {
        &[client::PROTOCOL]
    }

    fn security(&self) -> Security {
        let link = self.0.clone();
        let passwords = move |identifier: &[u8]| {
            let found = link.call(|it| it.delegation_password(identifier));
            let found = found.ok_or_else(|| fault(Refusal::NotActive))?;
            found.map(|(_, password)| password).map_err(Fault::invalid_token)
        };
        callers::security(&self.0, Some(Box::new(passwords)))
    }

    checks_callers!(CLIENT_SERVICE, |port| &port.0);

    async fn call(&self, call: Call) {
        let _timer = self.0.timings().calls[0].start_timer();
        match identify(&self.0, &call, CLIENT_SERVICE).await {
            Ok(user) => act(&self.0, user, call).await,
            Err(fault) => call.responder.fail(&fault),
        }
    }
}

/// The calls that change something.
async fn act(link: &Link, user: User, call: Call) {
    let (id, change, responder) = match &*call.method {
        "getNewApplication" => return answer(link, call, |it, _: Empty| Ok(it.new_application())),
        "submitApplication" => {
            let Some((Submit { submission }, responder)) = decode(call) else { return };
            return link.submit(&user, submission, done(responder));
        }
        "forceKillApplication" => {
            let Some((Kill { id, diagnostics }, responder)) = decode(call) else { return };
            let killed = report_back(responder, id.read(), |_| Killed { done: true });
            return link.change_application(&user, id.read(), Change::Kill(diagnostics), killed);
        }
        "updateApplicationPriority" => {
            let Some((SetPriority { id, priority }, responder)) = decode(call) else { return };
            let set = report_back(responder, id.read(), |it| PrioritySet {
                priority: it.priority.into(),
            });
            let change = Change::Priority(priority.value.into());
            return link.change_application(&user, id.read(), change, set);
        }
        "getDelegationToken" | "renewDelegationToken" | "cancelDelegationToken" => {
            return super::tokens::call(link, &user, call);
        }
        "updateApplicationTimeouts" => return set_expiry(link, &user, call),
        "moveApplicationAcrossQueues" => {
            let Some((Move { id, queue }, responder)) = decode(call) else { return };
            (id.read(), Change::Move(queue), responder)
        }
        "failApplicationAttempt" => {
            let Some((OfAttempt { id }, responder)) = decode(call) else { return };
            (id.application.read(), Change::FailAttempt(id.read()), responder)
        }
        "signalToContainer" => {
            let Some((Signal { container, command }, responder)) = decode(call) else { return };
            (container.read().application(), Change::Signal(container.read(), command), responder)
        }
        _ => return tell(link, &user, call).await,
    };
    link.change_application(&user, id, change, done(responder));
}

/// For a change whose response says how the application then stands.
fn report_back<A: Message>(
    responder: Responder,
    id: ApplicationId,
    response: impl FnOnce(ApplicationReport) -> A + Send + 'static,
) -> impl Answer {
    move |service: &niddy_service::Service, result: Result<(), Refusal>| {
        let report = service.core().application(id).unwrap_or_else(|| ApplicationReport::new(id));
        responder.answer(result.map(|()| response(report)).map_err(fault));
    }
}

fn set_expiry(link: &Link, user: &User, call: Call) {
    let Some((SetExpiry { id, mut times }, responder)) = decode(call) else { return };
    let wanted = times.first().ok_or_else(|| "no timeout is given".to_owned());
    let wanted = match wanted.and_then(|it| read_java_timestamp(&it.at)) {
        Ok(wanted) => wanted,
        Err(why) => return responder.fail(&fault(why.into())),
    };
    // Hadoop's command line takes any other text than its own to mean that the time was capped.
    let set = report_back(responder, id.read(), move |report| {
        if let Some(at) = report.expires_at.filter(|&at| at != wanted && !report.state.has_ended())
        {
            times[0].at = java_timestamp(at);
        }
        ExpirySet { times }
    });
    link.change_application(user, id.read(), Change::Expiry(wanted), set);
}

/// The calls that only ask. Lists come from the view, and all else from the service as it is now.
async fn tell(link: &Link, user: &User, call: Call) {
    match &*call.method {
        "getApplicationReport" => answer(link, call, |service, it: OfApplication| {
            Ok(Applications { reports: vec![service.application(user, it.id.read())?] })
        }),
        "getApplicationAttemptReport" => answer(link, call, |service, it: OfAttempt| {
            Ok(Attempts { reports: vec![service.attempt(user, it.id.read())?] })
        }),
        "getApplicationAttempts" => answer(link, call, |service, it: OfApplication| {
            Ok(Attempts { reports: service.attempts(user, it.id.read())? })
        }),
        "getContainerReport" => answer(link, call, |service, it: OfContainer| {
            let id = it.id.read();
            Ok(Containers { reports: service.containers(user, id.attempt(), Some(id))? })
        }),
        "getContainers" => answer(link, call, |service, it: OfAttempt| {
            Ok(Containers { reports: service.containers(user, it.id.read(), None)? })
        }),
        "getQueueUserAcls" => answer(link, call, |it, _: Empty| Ok(it.queue_rights(user))),
        "getResourceTypeInfo" => answer(link, call, |it, _: Empty| Ok(it.resource_types())),
        "getApplications" => {
            let build = |view: &View, viewer: &Viewer, filter| Applications {
                reports: view.application_reports(viewer, &filter),
            };
            list(link, user.clone(), call, build).await;
        }
        "getQueueInfo" => {
            let build = |view: &View, viewer: &Viewer, it| FoundQueue {
                queue: view.queue_info(viewer, &it),
            };
            list(link, user.clone(), call, build).await;
        }
        _ => tell_of_nodes(link, user.clone(), call).await,
    }
}

async fn tell_of_nodes(link: &Link, user: User, call: Call) {
    match &*call.method {
        "getClusterMetrics" => {
            list(link, user, call, |view, _, _: Empty| Metrics { nodes: view.node_counts() }).await;
        }
        "getClusterNodes" => {
            let build = |view: &View, _: &Viewer, it: NodeFilter| Nodes {
                reports: view.node_reports(&it.states),
            };
            list(link, user, call, build).await;
        }
        "getClusterNodeLabels" => {
            list(link, user, call, |it, _, _: Empty| it.cluster_labels()).await
        }
        "getNodeToLabels" => list(link, user, call, |it, _, _: Empty| it.labels_by_node()).await,
        "getLabelsToNodes" => {
            list(link, user, call, |view, _, it: LabelFilter| view.nodes_by_label(&it.names)).await;
        }
        "getResourceProfiles" | "getResourceProfile" => {
            let why = "niddy does not support resource profiles";
            call.responder.fail(&Fault::new(exception::NOT_ENABLED, why));
        }
        _ => unsupported(call),
    }
}
