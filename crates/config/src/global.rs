//! Warnings for the keys that only tune Hadoop's loop, which the `global` rules do not run.

use crate::document::CAPACITY_PREFIX;
use crate::preemption::PROPORTIONAL;
use crate::properties::Properties;

const FAIR: &str = "yarn.scheduler.fair.";

/// Keys that nothing reads for one reason. Each is a prefix, with the beginnings of what follows it.
struct Unused {
    why: &'static str,
    keys: &'static [(&'static str, &'static [&'static str])],
}

const UNUSED: [Unused; 7] = [
    Unused {
        why: "decides for all nodes at once, whenever anything has changed",
        keys: &[
            (
                FAIR,
                &[
                    "assignmultiple",
                    "continuous-scheduling-",
                    "dynamic.max.assign",
                    "max.assign",
                    "update-interval-ms",
                    "waitTimeBeforeNextStarvationCheck",
                ],
            ),
            (CAPACITY_PREFIX, &["multi-node-", "per-node-heartbeat.", "schedule-asynchronously."]),
        ],
    },
    Unused {
        why: "never waits for a better node",
        keys: &[
            (FAIR, &["locality-delay-", "locality.threshold."]),
            (CAPACITY_PREFIX, &["node-locality-delay", "rack-locality-"]),
        ],
    },
    Unused {
        why: "holds nodes for one job of a queue, in place of Hadoop's reservations",
        keys: &[
            (FAIR, &["reservable-nodes"]),
            ("yarn.scheduler.", &["reservation-threshold."]),
            (CAPACITY_PREFIX, &["reservations-continue-", "skip-allocate-on-nodes-"]),
            (PROPORTIONAL, &["additional_res_balance_", "select_based_on_reserved_"]),
        ],
    },
    Unused {
        why: "takes victims for a named job, from queues above their due",
        keys: &[
            ("niddy.preemption.", &["protect"]),
            (CAPACITY_PREFIX, &["lazy-preemption-", "ordering-policy.priority-utilization."]),
            (PROPORTIONAL, &["conservative-drf"]),
            (PROPORTIONAL, &["preemption-to-balance-queue-after-satisfied.max-wait-"]),
        ],
    },
    Unused {
        why: "preempts within a queue by priority alone",
        keys: &[(
            PROPORTIONAL,
            &[
                "intra-queue-preemption.conservative-drf",
                "intra-queue-preemption.max-allowable-limit",
                "intra-queue-preemption.minimum-threshold",
                "intra-queue-preemption.preemption-order-policy",
            ],
        )],
    },
    Unused {
        why: "never preempts a master, and lends it nodes as it does any container",
        keys: &[
            (FAIR, &["am.preemption"]),
            ("yarn.resourcemanager.node-labels.", &["am.allow-non-exclusive-allocation"]),
        ],
    },
    Unused { why: ORDER, keys: &[(FAIR, &["sizebasedweight"])] },
];

const ORDER: &str = "orders a queue's jobs by priority, use and age alone";

/// The settings of a Capacity queue that nothing reads, each with the reason.
const OF_A_QUEUE: [(&str, &str); 3] = [
    (".multi-node-sorting.policy", UNUSED[0].why),
    (".ordering-policy.exclusive-enforced-partitions", ORDER),
    (".ordering-policy.fair.enable-size-based-weight", ORDER),
];

/// Warns of each such key that Hadoop's rules would have read. Others have their own warning.
pub(crate) fn warn_of_unused(properties: &Properties) {
    let unread = Vec::from_iter(properties.unread());
    let warn = |key: &str, why: &str| {
        if unread.binary_search(&key).is_err() {
            properties.no_effect(key, &format!("niddy.rules=global {why}"));
        }
    };
    for Unused { why, keys } in &UNUSED {
        for (prefix, names) in *keys {
            let keys =
                names.iter().flat_map(|name| properties.keys_under(&format!("{prefix}{name}")));
            keys.for_each(|key| warn(&key, why));
        }
    }
    for key in properties.keys_under(&format!("{CAPACITY_PREFIX}root.")) {
        let settings = OF_A_QUEUE.iter().filter(|(setting, _)| key.ends_with(setting));
        settings.for_each(|(_, why)| warn(&key, why));
    }
}
