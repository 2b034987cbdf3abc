//! `scheduler`, under the Fair Scheduler.

use std::collections::HashMap;
use std::io;

use niddy_records::{QueueReport, Resource};
use serde_json::{Value, json};

use super::shapes::{UNLIMITED, children, merged};
use crate::document::{Document, NoFields};
use crate::moment::{Load, Moment};

pub(super) fn scheduler(moment: &Moment, document: &mut Document) -> io::Result<()> {
    let [cluster, _] = moment.total_and_used();
    let tree = Tree { moment, loads: moment.loads(), children: children(moment), cluster };
    let root = |info: &mut Document| tree.write(info, "rootQueue", &moment.view.queues[0]);
    let kind = json!({"type": "fairScheduler"});
    document.object("scheduler", &NoFields {}, |it| it.object("schedulerInfo", &kind, root))
}

struct Tree<'a> {
    moment: &'a Moment<'a>,
    loads: HashMap<&'a str, Load>,
    children: HashMap<&'a str, Vec<&'a QueueReport>>,
    cluster: Resource,
}

impl Tree<'_> {
    fn write(&self, document: &mut Document, name: &str, queue: &QueueReport) -> io::Result<()> {
        let load = self.loads.get(&*queue.path).copied().unwrap_or_default();
        let own = merged(describe(self.moment, queue, load, &self.cluster), json!({}));
        document.object(name, &own, |own| {
            let Some(below) = self.children.get(&*queue.path) else { return Ok(()) };
            own.object("childQueues", &NoFields {}, |all| {
                all.list("queue", below, |list, child| self.write(list, "queue", child))
            })
        })
    }
}

fn describe(moment: &Moment, queue: &QueueReport, load: Load, cluster: &Resource) -> Value {
    let or_none = |size: &Option<Resource>| moment.size(size.as_ref().unwrap_or(&Resource::ZERO));
    let largest =
        queue.max_container.as_ref().unwrap_or(moment.view.config.settings().maximum_allocation());
    let no_limit = queue.leaf.then(|| Resource::new(-1, -1));
    json!({
        "type": queue.leaf.then_some("fairSchedulerLeafQueueInfo"),
        "queueName": queue.path,
        "schedulingPolicy": if queue.order == "fair" { queue.order.clone() } else { queue.order.to_uppercase() },
        "preemptable": queue.preemptable,
        "maxApps": queue.max_running_applications.unwrap_or(UNLIMITED),
        "minResources": moment.configured_size(queue.minimum.as_ref().unwrap_or(&Resource::ZERO)),
        "maxResources": moment.size(&queue.maximum),
        "usedResources": moment.size(&queue.used),
        "amUsedResources": moment.size(&queue.masters_used),
        "amMaxResources": or_none(&queue.master_limit.clone().or(no_limit)),
        "demandResources": moment.size(&(&queue.used + &queue.pending)),
        "steadyFairResources": moment.size(&queue.guaranteed),
        "fairResources": or_none(&queue.fair_share),
        "clusterResources": moment.size(cluster),
        "reservedResources": moment.size(&queue.reserved),
        "maxContainerAllocation": moment.size(largest),
        "allocatedContainers": load.containers,
        "pendingContainers": load.pending_containers,
        "reservedContainers": load.reservations,
        "numActiveApps": queue.leaf.then_some(load.running),
        "numPendingApps": queue.leaf.then_some(load.accepted),
    })
}
