//! Preemption's keys: Hadoop's for each scheduler, and our own.

use std::time::Duration;

use niddy_rm_core::preemption::{PreemptionConfig, Protect, WithinQueueOrder};

use crate::builder::Set;
use crate::loaded::Scheduler;
use crate::properties::Properties;

const FAIR_SWITCH: &str = "yarn.scheduler.fair.preemption";
const THRESHOLD: &str = "yarn.scheduler.fair.preemption.cluster-utilization-threshold";
const FAIR_KILL_WAIT: &str = "yarn.scheduler.fair.waitTimeBeforeKill";
const RECHECK_WAIT: &str = "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck";

pub(crate) const CAPACITY_SWITCH: &str = "yarn.resourcemanager.scheduler.monitor.enable";
pub(crate) const MONITORS: &str = "yarn.resourcemanager.scheduler.monitor.policies";
const MONITOR_PACKAGE: &str = "org.apache.hadoop.yarn.server.resourcemanager.";
const PROPORTIONAL_MONITOR: &str = "monitor.capacity.ProportionalCapacityPreemptionPolicy";
/// These manage queues, and are the Capacity reader's.
const OTHER_MONITORS: [&str; 2] = [
    "scheduler.capacity.QueueManagementDynamicEditPolicy",
    "scheduler.capacity.AutoCreatedQueueDeletionPolicy",
];
pub(crate) const PROPORTIONAL: &str = "yarn.resourcemanager.monitor.capacity.preemption.";
const PRIORITY: &str =
    "yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption.";
const LAZY: &str = "yarn.scheduler.capacity.lazy-preemption-enabled";

const USEFUL_KILLS_ONLY: &str = "niddy.preemption.useful-kills-only";
const PROTECT: &str = "niddy.preemption.protect";

/// The settings of preemption, or `None` if it is off.
pub(crate) fn read(properties: &Properties, scheduler: Scheduler) -> Option<PreemptionConfig> {
    properties.parsed::<()>(USEFUL_KILLS_ONLY, |_| {
        Err("this setting is gone: niddy.rules=mended makes useful kills only, and \
             niddy.rules=hadoop makes Hadoop's"
            .to_owned())
    });
    let (why_off, prefixes): (_, &[&str]) = match scheduler {
        Scheduler::Fair => (
            (!properties.is_on(FAIR_SWITCH)).then(|| format!("{FAIR_SWITCH} is not true")),
            &[THRESHOLD, FAIR_KILL_WAIT, RECHECK_WAIT, PROTECT],
        ),
        Scheduler::Capacity => (why_not_proportional(properties), &[PROPORTIONAL, PRIORITY, LAZY]),
    };
    if let Some(why) = why_off {
        let keys = prefixes.iter().flat_map(|prefix| properties.keys_under(prefix));
        keys.for_each(|key| properties.no_effect(&key, &why));
        return None;
    }
    Some(match scheduler {
        Scheduler::Fair => starvation(properties),
        Scheduler::Capacity => within_queues(properties, proportional(properties)),
    })
}

fn why_not_proportional(properties: &Properties) -> Option<String> {
    let monitors = properties.list(MONITORS);
    if !properties.is_on(CAPACITY_SWITCH) {
        return Some(format!("{CAPACITY_SWITCH} is not true"));
    }
    let mut listed = false;
    for monitor in monitors? {
        match monitor.strip_prefix(MONITOR_PACKAGE) {
            Some(PROPORTIONAL_MONITOR) => listed = true,
            Some(class) if OTHER_MONITORS.contains(&class) => {}
            _ => properties
                .warn(MONITORS, format!("{MONITORS} names {monitor:?}, which niddy cannot run")),
        }
    }
    (!listed).then(|| format!("{MONITORS} leaves out {MONITOR_PACKAGE}{PROPORTIONAL_MONITOR}"))
}

fn starvation(properties: &Properties) -> PreemptionConfig {
    let protect = properties.parsed(PROTECT, |text| match text {
        "app" | "application" => Ok(Protect::Application),
        "queue" => Ok(Protect::Queue),
        _ => Err("it must be application or queue".to_owned()),
    });
    PreemptionConfig::default()
        .set(protect, PreemptionConfig::with_protect)
        .set(properties.float(THRESHOLD), PreemptionConfig::with_utilization_threshold)
        .set(millis(properties, FAIR_KILL_WAIT), PreemptionConfig::with_kill_wait)
        .set(millis(properties, RECHECK_WAIT), PreemptionConfig::with_recheck_wait)
}

fn proportional(properties: &Properties) -> PreemptionConfig {
    let key = |name: &str| format!("{PROPORTIONAL}{name}");
    let flag = |name: &str| properties.boolean(&key(name));
    let time = |name: &str| millis(properties, &key(name));
    let double = |name| properties.double(&key(name));
    let balance = |name| format!("preemption-to-balance-queue-after-satisfied.{name}");
    let priority = |name| properties.boolean(&format!("{PRIORITY}{name}"));
    let per_round = properties.float(&key("total_preemption_per_round"));
    let reserved_asks = flag("additional_res_balance_based_on_reserved_containers");
    let delay = millis(properties, &format!("{PRIORITY}reserved-container-delay-ms"));
    PreemptionConfig::default()
        .set(time("monitoring_interval"), PreemptionConfig::with_interval)
        .set(time("max_wait_before_kill"), PreemptionConfig::with_kill_wait)
        .set(per_round, PreemptionConfig::with_max_per_round)
        .set(double("max_ignored_over_capacity"), PreemptionConfig::with_dead_zone)
        .set(double("natural_termination_factor"), PreemptionConfig::with_natural_termination)
        .set(flag("observe_only"), PreemptionConfig::with_observe_only)
        .set(flag("conservative-drf"), PreemptionConfig::with_conservative)
        .set(properties.boolean(LAZY), PreemptionConfig::with_lazy)
        .set(flag("select_based_on_reserved_containers"), PreemptionConfig::with_for_reservations)
        .set(reserved_asks, PreemptionConfig::with_reserved_asks_count)
        .set(flag(&balance("enabled")), PreemptionConfig::with_balance)
        .set(time(&balance("max-wait-before-kill")), PreemptionConfig::with_balance_kill_wait)
        .set(priority("enabled"), PreemptionConfig::with_queue_priority)
        .set(delay, PreemptionConfig::with_reservation_delay)
        .set(priority("allow-move-reservation"), PreemptionConfig::with_move_reservations)
}

fn within_queues(properties: &Properties, config: PreemptionConfig) -> PreemptionConfig {
    let key = |name| format!("{PROPORTIONAL}intra-queue-preemption.{name}");
    let flag = |name| properties.boolean(&key(name));
    let float = |name| properties.float(&key(name));
    let order = properties.parsed(&key("preemption-order-policy"), |text| {
        match text.to_ascii_lowercase().as_str() {
            "userlimit_first" => Ok(WithinQueueOrder::UserLimitFirst),
            "priority_first" => Ok(WithinQueueOrder::PriorityFirst),
            _ => Err("it must be userlimit_first or priority_first".to_owned()),
        }
    });
    config
        .set(order, PreemptionConfig::with_within_queue_order)
        .set(flag("enabled"), PreemptionConfig::with_within_queue)
        .set(float("minimum-threshold"), PreemptionConfig::with_within_queue_threshold)
        .set(float("max-allowable-limit"), PreemptionConfig::with_within_queue_limit)
        .set(flag("conservative-drf"), PreemptionConfig::with_within_queue_conservative)
}

fn millis(properties: &Properties, key: &str) -> Option<Duration> {
    properties.unsigned(key, Properties::long).map(Duration::from_millis)
}
