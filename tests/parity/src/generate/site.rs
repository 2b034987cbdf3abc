//! `yarn-site.xml`, `core-site.xml` and `resource-types.xml`: the settings that no reload changes.

use super::draw::Draw;
use super::nodes::Cluster;
use crate::properties::Properties;
use crate::scenario::{Files, Policy};

const MANAGER: &str = "org.apache.hadoop.yarn.server.resourcemanager";

pub(super) fn files(draw: &mut Draw, cluster: &Cluster) -> Files {
    let mut site = Properties::default();
    match draw.suite.policy() {
        Policy::Fair => fair(draw, &mut site),
        Policy::Capacity => capacity(draw, &mut site),
    }
    if draw.has("allocation-limits") {
        site.set("yarn.scheduler.minimum-allocation-mb", draw.one(&[256, 512, 768, 2048]));
        site.set("yarn.scheduler.maximum-allocation-mb", draw.one(&[8192, 10000, 16384]));
        site.set("yarn.scheduler.maximum-allocation-vcores", draw.one(&[4, 8]));
    }
    if draw.has("autocorrect") {
        site.set("yarn.resourcemanager.scheduler.autocorrect.container.allocation", true);
    }
    if draw.has("acls") || draw.has("priority-acls") {
        site.set("yarn.acl.enable", true);
        site.set("yarn.admin.acl", "admin");
    }
    let mut core = Properties::default();
    let groups = "ann=staff,etl;bob=staff;cy=labs,adhoc;dee=labs,ops,web;eve=guests";
    core.set("hadoop.user.group.static.mapping.overrides", groups);
    let mut files =
        Files::from([("yarn-site.xml".into(), site.text()), ("core-site.xml".into(), core.text())]);
    if !cluster.types.is_empty() {
        let mut types = Properties::default();
        types.set("yarn.resource-types", cluster.types.join(","));
        files.insert("resource-types.xml".into(), types.text());
    }
    files
}

fn fair(draw: &mut Draw, site: &mut Properties) {
    site.set(
        "yarn.resourcemanager.scheduler.class",
        format!("{MANAGER}.scheduler.fair.FairScheduler"),
    );
    #[rustfmt::skip]
    let choices: [(&str, &str, &[&str]); 16] = [
        ("assign-multiple", "assignmultiple", &["true"]),
        ("max-assign", "dynamic.max.assign", &["false"]),
        ("max-assign", "max.assign", &["-1", "2", "3"]),
        ("size-based-weight", "sizebasedweight", &["true"]),
        ("delay-by-count", "locality.threshold.node", &["0", "0.2", "0.5", "1.5"]),
        ("delay-by-count", "locality.threshold.rack", &["0.1", "0.4", "1"]),
        ("continuous", "continuous-scheduling-enabled", &["true"]),
        ("continuous", "continuous-scheduling-sleep-ms", &["170", "400", "1500"]),
        ("delay-by-time", "locality-delay-node-ms", &["0", "500", "2000"]),
        ("delay-by-time", "locality-delay-rack-ms", &["300", "1000", "3000"]),
        ("reservation-limits", "reservable-nodes", &["0", "0.2", "0.34", "1"]),
        ("update-interval", "update-interval-ms", &["130", "1000", "2500"]),
        ("placement-flags", "user-as-default-queue", &["true", "false", "false"]),
        ("placement-flags", "allow-undeclared-pools", &["true", "false"]),
        ("utilization-threshold", "preemption.cluster-utilization-threshold", &["0", "0.5", "0.7", "0.9"]),
        ("protected-masters", "am.preemption", &["true", "false"]),
    ];
    for (feature, key, values) in choices {
        if draw.has(feature) || (feature == "assign-multiple" && draw.scale > 1) {
            site.set(format!("yarn.scheduler.fair.{key}"), draw.one(values));
        }
    }
    if draw.uses("reservation-limits", 60) {
        site.set(
            "yarn.scheduler.reservation-threshold.increment-multiple",
            draw.one(&[1.0, 1.5, 4.0]),
        );
    }
    if draw.has("allocation-limits") {
        site.set("yarn.resource-types.memory-mb.increment-allocation", draw.one(&[128, 512, 1000]));
    }
    if draw.suite.preempts() {
        site.set("yarn.scheduler.fair.preemption", true);
        site.set("yarn.scheduler.fair.waitTimeBeforeKill", draw.one(&[1000, 2300, 5000, 15_000]));
        site.set(
            "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck",
            draw.one(&[0, 2000, 10_000]),
        );
    }
    if draw.has("protected-masters") {
        site.set("yarn.scheduler.fair.am.preemption.root.default", draw.percent(30));
    }
}

fn capacity(draw: &mut Draw, site: &mut Properties) {
    site.set(
        "yarn.resourcemanager.scheduler.class",
        format!("{MANAGER}.scheduler.capacity.CapacityScheduler"),
    );
    let monitors = [
        (draw.suite.preempts(), "monitor.capacity.ProportionalCapacityPreemptionPolicy"),
        (draw.has("managed-parents"), "scheduler.capacity.QueueManagementDynamicEditPolicy"),
        (draw.has("auto-removal"), "scheduler.capacity.AutoCreatedQueueDeletionPolicy"),
    ];
    let monitors: Vec<_> = monitors
        .iter()
        .filter(|(on, _)| *on)
        .map(|(_, class)| format!("{MANAGER}.{class}"))
        .collect();
    if !monitors.is_empty() {
        site.set("yarn.resourcemanager.scheduler.monitor.enable", true);
        site.set("yarn.resourcemanager.scheduler.monitor.policies", monitors.join(","));
    }
    if draw.has("labels") {
        site.set("yarn.node-labels.enabled", true);
    }
    if draw.has("enforced-partitions") {
        site.set("yarn.node-labels.exclusive-enforced-partitions", "fast");
    }
    if draw.uses("shared-labels", 30) {
        site.set("yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", true);
    }
    if draw.has("app-priorities") {
        site.set("yarn.cluster.max-application-priority", draw.one(&[3, 10]));
    }
    if draw.has("dominant") {
        let class = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
        site.set("yarn.scheduler.capacity.resource-calculator", class);
    }
    if draw.suite.preempts() {
        proportional_preemption(draw, site);
    }
}

fn proportional_preemption(draw: &mut Draw, site: &mut Properties) {
    const PREFIX: &str = "yarn.resourcemanager.monitor.capacity.preemption";
    site.set(format!("{PREFIX}.monitoring_interval"), draw.one(&[1000, 1700, 3000]));
    site.set(format!("{PREFIX}.max_wait_before_kill"), draw.one(&[2000, 3000, 6000, 15_000]));
    #[rustfmt::skip]
    let choices: [(&str, &str, &[&str]); 14] = [
        ("round-cap", "total_preemption_per_round", &["0.03", "0.25", "0.5", "1"]),
        ("dead-zone", "max_ignored_over_capacity", &["0", "0.05", "0.4"]),
        ("termination-factor", "natural_termination_factor", &["0.5", "0.7", "1"]),
        ("observe-only", "observe_only", &["true"]),
        ("conservative-drf", "conservative-drf", &["true"]),
        ("conservative-drf", "intra-queue-preemption.conservative-drf", &["true", "false"]),
        ("reserved-selector", "select_based_on_reserved_containers", &["true"]),
        ("reserved-balance", "additional_res_balance_based_on_reserved_containers", &["true"]),
        ("balance-selector", "preemption-to-balance-queue-after-satisfied.enabled", &["true"]),
        ("balance-selector", "preemption-to-balance-queue-after-satisfied.max-wait-before-kill", &["1000", "4000", "300000"]),
        ("intra-queue", "intra-queue-preemption.enabled", &["true"]),
        ("intra-queue", "intra-queue-preemption.minimum-threshold", &["0.1", "0.5", "0.9"]),
        ("intra-queue", "intra-queue-preemption.max-allowable-limit", &["0.2", "0.5", "1"]),
        ("priority-first", "intra-queue-preemption.preemption-order-policy", &["priority_first"]),
    ];
    for (feature, key, values) in choices {
        if draw.has(feature) {
            site.set(format!("{PREFIX}.{key}"), draw.one(values));
        }
    }
    let selector =
        "yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption";
    if draw.has("priority-selector") {
        site.set(format!("{selector}.enabled"), true);
        site.set(format!("{selector}.reserved-container-delay-ms"), draw.one(&[0, 1000, 4000]));
    }
    if draw.has("moved-reservations") {
        site.set(format!("{selector}.allow-move-reservation"), true);
    }
    if draw.has("lazy-preemption") {
        site.set("yarn.scheduler.capacity.lazy-preemption-enabled", true);
    }
}
