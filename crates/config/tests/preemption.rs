//! Preemption's keys, from a site's files to the builder.

use std::time::Duration;

use niddy_config::{Loaded, Sources};
use niddy_rm_core::preemption::{PreemptionConfig, Protect, WithinQueueOrder};

const FAIR: &str = "yarn.scheduler.fair.";
const PROPORTIONAL: &str = "yarn.resourcemanager.monitor.capacity.preemption.";
const FAIR_ON: (&str, &str) = ("F.preemption", "true");
const MONITORS_ON: (&str, &str) = ("yarn.resourcemanager.scheduler.monitor.enable", "true");

/// Loads a site with one key on each line from the second. `F.` and `P.` stand for the prefixes.
fn load(fair: bool, keys: &[(&str, &str)]) -> Loaded {
    let property = |(key, value): &(&str, &str)| {
        let key = key.replace("F.", FAIR).replace("P.", PROPORTIONAL);
        format!("<property><name>{key}</name><value>{value}</value></property>\n")
    };
    let site = format!(
        "<configuration>\n{}</configuration>",
        String::from_iter(keys.iter().map(property))
    );
    let queue = [
        ("yarn.scheduler.capacity.root.queues", "a"),
        ("yarn.scheduler.capacity.root.a.capacity", "100"),
    ];
    let (name, queues) = match fair {
        true => ("fair-scheduler.xml", "<allocations/>".to_owned()),
        false => {
            let keys = String::from_iter(queue.iter().map(property));
            ("capacity-scheduler.xml", format!("<configuration>{keys}</configuration>"))
        }
    };
    Sources::new().with_text("yarn-site.xml", &site).with_text(name, &queues).load()
}

/// What is said of the site's file, with the prefixes shortened again.
fn said(loaded: &Loaded) -> Vec<String> {
    let lines = loaded.diagnostics().iter().map(ToString::to_string);
    let lines = lines.filter(|line| line.starts_with("yarn-site.xml"));
    lines.map(|line| line.replace(FAIR, "F.").replace(PROPORTIONAL, "P.")).collect()
}

fn preemption(loaded: &Loaded) -> Option<&PreemptionConfig> {
    loaded.config().expect("it loads").preemption()
}

#[test]
fn fair_keys_reach_the_builder() {
    let loaded = load(
        true,
        &[
            FAIR_ON,
            ("F.preemption.cluster-utilization-threshold", "0.5f"),
            ("F.waitTimeBeforeKill", "1"),
            ("F.waitTimeBeforeNextStarvationCheck", "2"),
            ("niddy.preemption.protect", "queue"),
        ],
    );
    let expected = PreemptionConfig::default()
        .with_utilization_threshold(0.5)
        .with_kill_wait(Duration::from_millis(1))
        .with_recheck_wait(Duration::from_millis(2))
        .with_protect(Protect::Queue);
    assert_eq!((preemption(&loaded), said(&loaded)), (Some(&expected), Vec::new()));
}

#[test]
fn capacity_keys_reach_the_builder() {
    let priority = |name| {
        format!(
            "yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption.{name}"
        )
    };
    let loaded = load(
        false,
        &[
            MONITORS_ON,
            ("P.monitoring_interval", "1"),
            ("P.max_wait_before_kill", "2"),
            ("P.total_preemption_per_round", "0.3"),
            ("P.max_ignored_over_capacity", "0.4"),
            ("P.natural_termination_factor", "0.5"),
            ("P.observe_only", "true"),
            ("P.conservative-drf", "true"),
            ("P.select_based_on_reserved_containers", "true"),
            ("P.additional_res_balance_based_on_reserved_containers", "true"),
            ("P.preemption-to-balance-queue-after-satisfied.enabled", "true"),
            ("P.preemption-to-balance-queue-after-satisfied.max-wait-before-kill", "6"),
            ("P.intra-queue-preemption.enabled", "true"),
            ("P.intra-queue-preemption.minimum-threshold", "0.7"),
            ("P.intra-queue-preemption.max-allowable-limit", "0.8"),
            ("P.intra-queue-preemption.preemption-order-policy", "PRIORITY_FIRST"),
            ("P.intra-queue-preemption.conservative-drf", "false"),
            ("yarn.scheduler.capacity.lazy-preemption-enabled", "true"),
            (&priority("enabled"), "true"),
            (&priority("reserved-container-delay-ms"), "9"),
            (&priority("allow-move-reservation"), "true"),
        ],
    );
    let expected = PreemptionConfig::default()
        .with_interval(Duration::from_millis(1))
        .with_kill_wait(Duration::from_millis(2))
        .with_max_per_round(0.3)
        .with_dead_zone(0.4)
        .with_natural_termination(0.5)
        .with_observe_only(true)
        .with_conservative(true)
        .with_for_reservations(true)
        .with_reserved_asks_count(true)
        .with_balance(true)
        .with_balance_kill_wait(Duration::from_millis(6))
        .with_within_queue(true)
        .with_within_queue_threshold(0.7)
        .with_within_queue_limit(0.8)
        .with_within_queue_order(WithinQueueOrder::PriorityFirst)
        .with_within_queue_conservative(false)
        .with_lazy(true)
        .with_queue_priority(true)
        .with_reservation_delay(Duration::from_millis(9))
        .with_move_reservations(true);
    assert_eq!((preemption(&loaded), said(&loaded)), (Some(&expected), Vec::new()));
}

#[test]
fn a_key_that_can_have_no_effect_is_named_with_the_switch_that_it_needs() {
    let fair = load(true, &[("niddy.preemption.protect", "queue")]);
    assert_eq!(preemption(&fair), None);
    assert_eq!(
        said(&fair),
        [
            "yarn-site.xml:2: warning: niddy.preemption.protect has no effect: F.preemption is not true"
        ]
    );

    let monitors = ("yarn.resourcemanager.scheduler.monitor.policies", "com.example.Policy");
    let capacity = load(false, &[MONITORS_ON, monitors, ("P.observe_only", "true")]);
    assert_eq!(preemption(&capacity), None);
    let said = said(&capacity).join("\n");
    assert!(said.contains(r#"names "com.example.Policy", which niddy cannot run"#), "{said}");
    assert!(said.contains(":4: warning: P.observe_only has no effect: yarn.resourcemanager.scheduler.monitor.policies leaves out"), "{said}");
}

#[test]
fn every_unusable_value_is_an_error_at_its_line() {
    let loaded = load(
        false,
        &[
            MONITORS_ON,
            ("P.monitoring_interval", "0"),
            ("P.max_wait_before_kill", "-1"),
            ("P.natural_termination_factor", "NaN"),
            ("P.intra-queue-preemption.preemption-order-policy", "fifo"),
        ],
    );
    assert!(loaded.config().is_none());
    assert_eq!(
        said(&loaded),
        [
            r#"yarn-site.xml:3: error: P.monitoring_interval is "0": it must be above 0 ms"#,
            r#"yarn-site.xml:4: error: P.max_wait_before_kill is "-1": it must not be negative"#,
            r#"yarn-site.xml:5: error: P.natural_termination_factor is "NaN": it must be a number from 0 up"#,
            r#"yarn-site.xml:6: error: P.intra-queue-preemption.preemption-order-policy is "fifo": it must be userlimit_first or priority_first"#,
        ]
    );
    let fair = load(true, &[FAIR_ON, ("niddy.preemption.protect", "queues")]);
    assert_eq!(
        said(&fair),
        [
            r#"yarn-site.xml:3: error: niddy.preemption.protect is "queues": it must be application or queue"#
        ]
    );
}

#[test]
fn under_the_global_rules_a_key_that_only_tunes_hadoops_loop_has_no_effect() {
    let fair = [FAIR_ON, ("F.assignmultiple", "true"), ("F.waitTimeBeforeKill", "1000")];
    let capacity = [
        MONITORS_ON,
        ("yarn.scheduler.capacity.node-locality-delay", "10"),
        ("yarn.scheduler.capacity.root.a.ordering-policy.fair.enable-size-based-weight", "true"),
        ("P.intra-queue-preemption.minimum-threshold", "0.2"),
        ("P.intra-queue-preemption.enabled", "true"),
    ];
    let under = |rules, is_fair, keys: &[_]| {
        said(&load(is_fair, &[keys, &[("niddy.rules", rules)]].concat()))
    };
    assert_eq!(
        [under("global", true, &fair), under("global", false, &capacity)].concat(),
        [
            "yarn-site.xml:3: warning: F.assignmultiple has no effect: niddy.rules=global decides for all nodes at once, whenever anything has changed",
            "yarn-site.xml:3: warning: yarn.scheduler.capacity.node-locality-delay has no effect: niddy.rules=global never waits for a better node",
            "yarn-site.xml:4: warning: yarn.scheduler.capacity.root.a.ordering-policy.fair.enable-size-based-weight has no effect: niddy.rules=global orders a queue's jobs by priority, use and age alone",
            "yarn-site.xml:5: warning: P.intra-queue-preemption.minimum-threshold has no effect: niddy.rules=global preempts within a queue by priority alone",
        ]
    );
    assert_eq!([under("mended", true, &fair), under("mended", false, &capacity)].concat(), [""; 0]);
}
