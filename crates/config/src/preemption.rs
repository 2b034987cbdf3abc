//! Preemption's keys: Hadoop's for each scheduler, and our own.

use std::time::Duration;

use niddy_rm_core::preemption::{PreemptionConfig, Protect, WithinQueueOrder};

use crate::loaded::Scheduler;
use crate::properties::Properties;

const FAIR_SWITCH: &str = "yarn.scheduler.fair.preemption";
const THRESHOLD: &str = "yarn.scheduler.fair.preemption.cluster-utilization-threshold";
const FAIR_KILL_WAIT: &str = "yarn.scheduler.fair.waitTimeBeforeKill";
const RECHECK_WAIT: &str = "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck";

const CAPACITY_SWITCH: &str = "yarn.resourcemanager.scheduler.monitor.enable";
const MONITORS: &str = "yarn.resourcemanager.scheduler.monitor.policies";
const MONITOR_PACKAGE: &str = "org.apache.hadoop.yarn.server.resourcemanager.";
const PROPORTIONAL_MONITOR: &str = "monitor.capacity.ProportionalCapacityPreemptionPolicy";
/// These manage queues, and are the Capacity reader's.
const OTHER_MONITORS: [&str; 2] = [
    "scheduler.capacity.QueueManagementDynamicEditPolicy",
    "scheduler.capacity.AutoCreatedQueueDeletionPolicy",
];
const PROPORTIONAL: &str = "yarn.resourcemanager.monitor.capacity.preemption.";
const PRIORITY: &str =
    "yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption.";
const LAZY: &str = "yarn.scheduler.capacity.lazy-preemption-enabled";

const USEFUL_KILLS_ONLY: &str = "niddy.preemption.useful-kills-only";
const PROTECT: &str = "niddy.preemption.protect";

type With<T> = fn(PreemptionConfig, T) -> PreemptionConfig;

/// The settings of preemption, or `None` if it is off.
pub(crate) fn read(properties: &Properties, scheduler: Scheduler) -> Option<PreemptionConfig> {
    let reader = Reader { properties, config: PreemptionConfig::default() };
    let reader = match scheduler {
        Scheduler::Fair if properties.boolean(FAIR_SWITCH) == Some(true) => reader.starvation(),
        Scheduler::Fair => {
            let keys = [THRESHOLD, FAIR_KILL_WAIT, RECHECK_WAIT, USEFUL_KILLS_ONLY, PROTECT];
            warn_of_idle_keys(properties, &keys, &format!("{FAIR_SWITCH} is not true"));
            return None;
        }
        Scheduler::Capacity => match why_not_proportional(properties) {
            None => reader.proportional().selectors().within_queues(),
            Some(why) => {
                let keys = [PROPORTIONAL, PRIORITY, LAZY, USEFUL_KILLS_ONLY];
                warn_of_idle_keys(properties, &keys, &why);
                return None;
            }
        },
    };
    Some(reader.flag(USEFUL_KILLS_ONLY, PreemptionConfig::with_useful_kills_only).config)
}

fn why_not_proportional(properties: &Properties) -> Option<String> {
    let monitors = properties.list(MONITORS);
    if properties.boolean(CAPACITY_SWITCH) != Some(true) {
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

fn warn_of_idle_keys(properties: &Properties, prefixes: &[&str], why: &str) {
    for key in prefixes.iter().flat_map(|prefix| properties.keys_under(prefix)) {
        properties.mark_read(&key);
        properties.warn(&key, format!("{key} has no effect: {why}"));
    }
}

/// A configuration in the making. An unset key leaves its default.
struct Reader<'a> {
    properties: &'a Properties,
    config: PreemptionConfig,
}

impl Reader<'_> {
    fn starvation(self) -> Self {
        let protect = self.properties.parsed(PROTECT, |text| match text {
            "app" | "application" => Ok(Protect::Application),
            "queue" => Ok(Protect::Queue),
            _ => Err("it must be application or queue".to_owned()),
        });
        self.set(protect, PreemptionConfig::with_protect)
            .float(THRESHOLD, PreemptionConfig::with_utilization_threshold)
            .time(FAIR_KILL_WAIT, PreemptionConfig::with_kill_wait)
            .time(RECHECK_WAIT, PreemptionConfig::with_recheck_wait)
    }

    fn proportional(self) -> Self {
        let key = |name| format!("{PROPORTIONAL}{name}");
        self.time(&key("monitoring_interval"), PreemptionConfig::with_interval)
            .time(&key("max_wait_before_kill"), PreemptionConfig::with_kill_wait)
            .float(&key("total_preemption_per_round"), PreemptionConfig::with_max_per_round)
            .double(&key("max_ignored_over_capacity"), PreemptionConfig::with_dead_zone)
            .double(&key("natural_termination_factor"), PreemptionConfig::with_natural_termination)
            .flag(&key("observe_only"), PreemptionConfig::with_observe_only)
            .flag(&key("conservative-drf"), PreemptionConfig::with_conservative)
            .flag(LAZY, PreemptionConfig::with_lazy)
    }

    fn selectors(self) -> Self {
        let key = |name| format!("{PROPORTIONAL}{name}");
        let balance =
            |name| format!("{PROPORTIONAL}preemption-to-balance-queue-after-satisfied.{name}");
        let priority = |name| format!("{PRIORITY}{name}");
        let reserved_asks = key("additional_res_balance_based_on_reserved_containers");
        self.flag(
            &key("select_based_on_reserved_containers"),
            PreemptionConfig::with_for_reservations,
        )
        .flag(&reserved_asks, PreemptionConfig::with_reserved_asks_count)
        .flag(&balance("enabled"), PreemptionConfig::with_balance)
        .time(&balance("max-wait-before-kill"), PreemptionConfig::with_balance_kill_wait)
        .flag(&priority("enabled"), PreemptionConfig::with_queue_priority)
        .time(&priority("reserved-container-delay-ms"), PreemptionConfig::with_reservation_delay)
        .flag(&priority("allow-move-reservation"), PreemptionConfig::with_move_reservations)
    }

    fn within_queues(self) -> Self {
        let key = |name| format!("{PROPORTIONAL}intra-queue-preemption.{name}");
        let order = self.properties.parsed(&key("preemption-order-policy"), |text| {
            match text.to_ascii_lowercase().as_str() {
                "userlimit_first" => Ok(WithinQueueOrder::UserLimitFirst),
                "priority_first" => Ok(WithinQueueOrder::PriorityFirst),
                _ => Err("it must be userlimit_first or priority_first".to_owned()),
            }
        });
        self.set(order, PreemptionConfig::with_within_queue_order)
            .flag(&key("enabled"), PreemptionConfig::with_within_queue)
            .float(&key("minimum-threshold"), PreemptionConfig::with_within_queue_threshold)
            .float(&key("max-allowable-limit"), PreemptionConfig::with_within_queue_limit)
            .flag(&key("conservative-drf"), PreemptionConfig::with_within_queue_conservative)
    }

    fn flag(self, key: &str, with: With<bool>) -> Self {
        let value = self.properties.boolean(key);
        self.set(value, with)
    }

    fn float(self, key: &str, with: With<f32>) -> Self {
        let value = self.properties.float(key);
        self.set(value, with)
    }

    fn double(self, key: &str, with: With<f64>) -> Self {
        let value = self.properties.double(key);
        self.set(value, with)
    }

    fn time(self, key: &str, with: With<Duration>) -> Self {
        let millis = self.properties.long(key).and_then(|millis| {
            if millis < 0 {
                self.properties
                    .error(key, format!("{key} is \"{millis}\": it must not be negative"));
            }
            u64::try_from(millis).ok()
        });
        self.set(millis.map(Duration::from_millis), with)
    }

    fn set<T>(mut self, value: Option<T>, with: With<T>) -> Self {
        if let Some(value) = value {
            self.config = with(self.config, value);
        }
        self
    }
}
