//! `scheduler`, under the Capacity Scheduler.

use std::collections::HashMap;
use std::io;

use niddy_records::{ApplicationReport, CapacityTerms, QueueReport, Resource, UserReport};
use serde_json::{Value, json};

use super::shapes::{UNLIMITED, children, fraction, merged, short_list};
use crate::document::{Document, NoFields};
use crate::http::Failure;
use crate::moment::{Load, Moment};

/// A queue on one partition.
#[derive(Clone, Copy)]
struct Queue<'a> {
    moment: &'a Moment<'a>,
    label: &'a str,
    report: &'a QueueReport,
    terms: &'a CapacityTerms,
}

/// The queues as they stand on each label's nodes.
pub(super) fn labelled_queues(moment: &Moment) -> Result<Vec<(Vec<QueueReport>, String)>, Failure> {
    let on =
        |(label, _): (&str, _)| Ok((moment.ask(|core| core.queues_on(label))?, label.to_owned()));
    moment.view.config.settings().labels().map(on).collect()
}

pub(super) fn scheduler(
    moment: &Moment,
    labelled: &[(Vec<QueueReport>, String)],
    document: &mut Document,
) -> io::Result<()> {
    let mut partitions = HashMap::<&str, Vec<Queue>>::new();
    let all = labelled.iter().map(|(queues, label)| (queues, &**label));
    for (queues, label) in [(&moment.view.queues, "")].into_iter().chain(all) {
        let may_use = |it: &&QueueReport| {
            label.is_empty()
                || it.labels.as_ref().is_none_or(|all| all.iter().any(|own| own == label))
        };
        for report in queues.iter().filter(may_use) {
            let queue = report.terms.as_ref().map(|terms| Queue { moment, label, report, terms });
            partitions.entry(&report.path).or_default().extend(queue);
        }
    }
    let mut apps = HashMap::<&str, Vec<_>>::new();
    for app in moment.view.applications.iter().filter(|app| !app.state.has_ended()) {
        apps.entry(&app.queue).or_default().push(app);
    }
    let tree = Tree { partitions, apps, loads: moment.loads(), children: children(moment) };
    document.object("scheduler", &NoFields {}, |it| tree.write(it, "schedulerInfo", "root"))
}

/// By queue's path.
struct Tree<'a> {
    partitions: HashMap<&'a str, Vec<Queue<'a>>>,
    apps: HashMap<&'a str, Vec<&'a ApplicationReport>>,
    loads: HashMap<&'a str, Load>,
    children: HashMap<&'a str, Vec<&'a QueueReport>>,
}

impl Tree<'_> {
    fn write(&self, document: &mut Document, name: &str, path: &str) -> io::Result<()> {
        let Some(all @ [queue, ..]) = self.partitions.get(path).map(Vec::as_slice) else {
            return Ok(());
        };
        let load = self.loads.get(path).copied().unwrap_or_default();
        let more = if path == "root" {
            json!({"type": "capacityScheduler"})
        } else {
            queue.of_child(all, load)
        };
        let own = merged(queue.of_any(all), more);
        if queue.report.leaf {
            let rest = queue.of_leaf(load, self.apps.get(path).map_or(&[], Vec::as_slice));
            return document.object(name, &merged(own, rest), |_| Ok(()));
        }
        let below = self.children.get(path).into_iter().flatten();
        let add = |all: &mut Document| {
            all.list("queue", below, |list, child| self.write(list, "queue", &child.path))
        };
        document.object(name, &own, |own| own.object("queues", &NoFields {}, add))
    }
}

fn percent(part: f32) -> f64 {
    fraction(100.0 * part)
}

impl Queue<'_> {
    fn of_any(self, partitions: &[Self]) -> Value {
        let Self { moment, report, terms, .. } = self;
        let largest = report
            .max_container
            .as_ref()
            .unwrap_or(moment.view.config.settings().maximum_allocation());
        let acl = |kind, list| json!({"accessType": kind, "accessControlList": list});
        let acls =
            [acl("ADMINISTER_QUEUE", &terms.administer_acl), acl("SUBMIT_APP", &terms.submit_acl)];
        let capacities = Vec::from_iter(partitions.iter().map(|it| it.capacities()));
        let fields = json!({
            "queuePath": report.path,
            "queueName": report.path.rsplit('.').next(),
            "queueType": if report.leaf { "leaf" } else { "parent" },
            "queuePriority": terms.priority,
            "queueAcls": {"queueAcl": acls},
            "maxParallelApps": report.max_running_applications.unwrap_or(UNLIMITED),
            "maximumAllocation": moment.size(largest),
            "orderingPolicyInfo": report.order,
            "isAbsoluteResource": terms.configured_amounts.is_some(),
            "mode": match (&terms.configured_amounts, report.weight) {
                (Some(_), _) => "absolute",
                (_, Some(_)) => "weight",
                _ => "percentage",
            },
            "creationMethod": if report.dynamic { "dynamic" } else { "static" },
            "autoCreationEligibility": match (terms.manages_leaves, terms.creates_flexibly) {
                (true, _) => "legacy",
                (_, true) => "flexible",
                _ => "off",
            },
            "capacities": {"queueCapacitiesByPartition": capacities},
        });
        merged(fields, self.shares())
    }

    /// Of its parent.
    fn shares(self) -> Value {
        let report = self.report;
        json!({
            "capacity": percent(report.capacity.unwrap_or(0.0)),
            "usedCapacity": percent(report.used_capacity.unwrap_or(0.0)),
            "maxCapacity": percent(report.maximum_capacity.unwrap_or(1.0)),
            "weight": fraction(report.weight.unwrap_or(-1.0)),
            "normalizedWeight": fraction(report.weight.and(report.capacity).unwrap_or(0.0)),
        })
    }

    /// Of the partition.
    fn absolute_shares(self) -> Value {
        json!({
            "absoluteCapacity": percent(self.terms.absolute_capacity),
            "absoluteUsedCapacity": percent(self.terms.absolute_used),
            "absoluteMaxCapacity": percent(self.terms.absolute_maximum),
        })
    }

    fn capacities(self) -> Value {
        let Self { moment, label, report, terms } = self;
        let (least, most) = terms.configured_amounts.clone().unwrap_or_default();
        let fields = json!({
            "partitionName": label,
            "maxAMLimitPercentage": percent(report.max_master_share.unwrap_or(0.0)),
            "configuredMinResource": moment.configured_size(&least),
            "configuredMaxResource": moment.configured_size(&most),
            "effectiveMinResource": moment.size(&report.guaranteed),
            "effectiveMaxResource": moment.size(&report.maximum),
        });
        merged(merged(fields, self.shares()), self.absolute_shares())
    }

    fn of_child(self, partitions: &[Self], load: Load) -> Value {
        let Self { moment, report, terms, .. } = self;
        let usages = Vec::from_iter(partitions.iter().map(|it| it.usage()));
        let fields = json!({
            "state": format!("{:?}", report.state).to_uppercase(),
            "nodeLabels": report.labels.clone().unwrap_or_else(|| vec!["*".to_owned()]),
            "numApplications": load.running + load.accepted,
            "allocatedContainers": load.containers,
            "reservedContainers": load.reservations,
            "pendingContainers": load.pending_containers,
            "resourcesUsed": moment.size(&report.used),
            "resources": {"resourceUsagesByPartition": usages},
            "minEffectiveCapacity": moment.size(&report.guaranteed),
            "maxEffectiveCapacity": moment.size(&report.maximum),
            "autoCreateChildQueueEnabled": terms.manages_leaves,
            "hideReservationQueues": false,
        });
        merged(fields, self.absolute_shares())
    }

    fn usage(self) -> Value {
        let Self { moment, label, report, .. } = self;
        json!({
            "partitionName": label,
            "used": moment.size(&report.used),
            "reserved": moment.size(&report.reserved),
            "pending": moment.size(&report.pending),
            "amUsed": moment.size(&report.masters_used),
            "amLimit": moment.size(self.master_limit()),
            "userAmLimit": moment.size(self.user_master_limit()),
        })
    }

    fn master_limit(&self) -> &Resource {
        const NONE: &Resource = &Resource::ZERO;
        self.report.master_limit.as_ref().unwrap_or(NONE)
    }

    fn user_master_limit(&self) -> &Resource {
        self.terms.users.first().map_or(self.master_limit(), |user| &user.master_limit)
    }

    fn of_leaf(self, load: Load, apps: &[&ApplicationReport]) -> Value {
        let Self { moment, report, terms, .. } = self;
        let preempts = moment.view.config.preemption().is_some();
        let seconds = |time: Option<u64>| time.map_or(-1, |millis| (millis / 1000).cast_signed());
        json!({
            "type": "capacitySchedulerLeafQueueInfo",
            "numActiveApplications": report.active_applications,
            "numPendingApplications": report.waiting_applications,
            "numContainers": load.containers,
            "maxApplications": terms.max_applications,
            "maxApplicationsPerUser": terms.max_applications_per_user,
            "userLimit": fraction(terms.user_minimum_percent),
            "userLimitFactor": fraction(terms.user_limit_factor),
            "users": short_list("user", terms.users.iter().map(|user| self.user(user, apps))),
            "configuredMaxAMResourceLimit": fraction(report.max_master_share.unwrap_or(0.0)),
            "AMResourceLimit": moment.size(self.master_limit()),
            "usedAMResource": moment.size(&report.masters_used),
            "userAMResourceLimit": moment.size(self.user_master_limit()),
            "preemptionDisabled": !(preempts && report.preemptable),
            "intraQueuePreemptionDisabled": !(preempts && report.preemptable_within),
            "defaultNodeLabelExpression": report.default_label,
            "defaultPriority": terms.default_priority,
            "isAutoCreatedLeafQueue": report.dynamic,
            "maxApplicationLifetime": seconds(terms.max_lifetime),
            "defaultApplicationLifetime": seconds(terms.default_lifetime),
        })
    }

    fn user(self, user: &UserReport, apps: &[&ApplicationReport]) -> Value {
        let size = |resource| self.moment.size(resource);
        let own = apps.iter().filter(|app| app.user == user.name);
        let pending: Resource = own.clone().map(|app| &app.pending).sum();
        let reserved: Resource = own.map(|app| &app.reserved).sum();
        json!({
            "username": user.name,
            "userWeight": fraction(user.weight),
            "isActive": user.competes,
            "numActiveApplications": user.active_applications,
            "numPendingApplications": user.waiting_applications,
            "resourcesUsed": size(&user.used),
            "userResourceLimit": size(&user.limit),
            "AMResourceUsed": size(&user.masters_used),
            "resources": {"resourceUsagesByPartition": [{
                "partitionName": self.label,
                "used": size(&user.used),
                "reserved": size(&reserved),
                "pending": size(&pending),
                "amUsed": size(&user.masters_used),
                "amLimit": size(&user.master_limit),
                "userAmLimit": size(&user.master_limit),
            }]},
        })
    }
}
