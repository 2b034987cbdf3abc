//! Warnings for the scheduling keys that nothing acted on.

use crate::document::CAPACITY_PREFIX;
use crate::loaded::Scheduler;
use crate::properties::Properties;

const FAIR_PREFIX: &str = "yarn.scheduler.fair.";
const MONITOR_PREFIX: &str = "yarn.resourcemanager.monitor.capacity.";

/// A site's files also configure its nodes, clients and file system. These keys are ours.
const SCHEDULING_PREFIXES: [&str; 9] = [
    "niddy.",
    "yarn.cluster.",
    "yarn.resource-types",
    "yarn.resourcemanager.monitor.",
    "yarn.resourcemanager.opportunistic-container-allocation.",
    "yarn.resourcemanager.placement-constraints.",
    "yarn.resourcemanager.reservation-system.",
    "yarn.resourcemanager.scheduler.",
    "yarn.scheduler.",
];

/// Keys under those prefixes that decide nothing about who gets a container.
const NOT_SCHEDULING_PREFIXES: [&str; 3] = [
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.scheduler.client.",
    "yarn.scheduler.configuration.",
];

pub(crate) fn warn(properties: &Properties, scheduler: Scheduler) {
    for key in properties.unread() {
        let under = |prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
        let is_override = properties.place(key).file.is_none();
        if !is_override && (!under(&SCHEDULING_PREFIXES) || under(&NOT_SCHEDULING_PREFIXES)) {
            continue;
        }
        let why = match scheduler {
            Scheduler::Fair if under(&[CAPACITY_PREFIX, MONITOR_PREFIX]) => {
                "the scheduler is Fair".to_owned()
            }
            Scheduler::Capacity if under(&[FAIR_PREFIX]) => "the scheduler is Capacity".to_owned(),
            Scheduler::Capacity if under(&["root."]) => {
                format!("the Capacity Scheduler's keys start with {CAPACITY_PREFIX}")
            }
            _ => "niddy has no such setting, or it does not apply here".to_owned(),
        };
        properties.warn(key, format!("{key} has no effect: {why}"));
    }
}
