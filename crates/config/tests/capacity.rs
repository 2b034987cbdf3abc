//! `capacity-scheduler.xml`: each key reaches its builder, and each mistake is named.

use std::time::Duration;

use niddy_config::{Loaded, Sources};
use niddy_rm_core::capacity::{
    AppOrder, Capacity, CapacityConfig, CapacityQueue, Fallback, FlexibleCreation, ManagedCreation,
    MappingRule, Match, QueueOrder, Resource, Share,
};
use niddy_rm_core::{Acl, PolicyConfig};

const PREFIX: &str = "yarn.scheduler.capacity.";

/// A file with one property for each `key=value` line. Keys that start with `yarn.` are whole.
fn file(lines: &str) -> String {
    let property = |line: &str| {
        let (key, value) = line.trim_start().split_once('=').unwrap();
        let prefix = if key.starts_with("yarn.") { "" } else { PREFIX };
        format!("<property><name>{prefix}{key}</name><value>{value}</value></property>")
    };
    format!(
        "<configuration>{}</configuration>",
        Vec::from_iter(lines.lines().map(property)).join("\n")
    )
}

fn load(lines: &str) -> Loaded {
    Sources::new().with_text("capacity-scheduler.xml", file(lines)).load()
}

fn diagnostics(loaded: &Loaded) -> String {
    let lines = loaded
        .diagnostics()
        .iter()
        .map(|it| format!("{}: {}: {}\n", it.line().unwrap_or(0), it.severity(), it.message()));
    String::from_iter(lines).replace(PREFIX, "")
}

/// The config of a file that draws no diagnostic.
fn config(lines: &str) -> CapacityConfig {
    let loaded = load(lines);
    assert_eq!(diagnostics(&loaded), "");
    let PolicyConfig::Capacity(config) = loaded.config().unwrap().policy() else {
        panic!("it is not Capacity")
    };
    (**config).clone()
}

fn only_child(lines: &str) -> CapacityQueue {
    config(&format!("root.queues=a\n{lines}")).root().children()[0].clone()
}

const ONE_QUEUE: &str = "root.queues=a\nroot.a.capacity=100";

#[test]
fn a_leafs_settings_reach_the_builder() {
    let read = only_child(
        "root.a.capacity=2w
         root.a.maximum-capacity=80
         root.a.state=stopped
         root.a.user-limit-factor=-1
         root.a.minimum-user-limit-percent=25
         root.a.user-settings.a.b.weight=2
         root.a.maximum-applications=-1
         root.a.max-parallel-apps=3
         root.a.maximum-allocation=memory-mb=4G, vcores=2
         root.a.acl_submit_applications= ops
         root.a.acl_application_max_priority=[user=ann group=ops max_priority=5 default_priority=2]
         root.a.maximum-application-lifetime=60
         root.a.default-application-lifetime=-1
         root.a.ordering-policy=fair
         root.a.disable_preemption=true
         root.a.accessible-node-labels=x, y
         root.a.accessible-node-labels.x.capacity=1w",
    );
    let built = CapacityQueue::new("a")
        .with_capacity(Capacity::Weight(2.0))
        .with_maximum(Capacity::Percent(80.0))
        .with_running(false)
        .with_user_limit_factor(-1.0)
        .with_user_minimum_percent(25.0)
        .with_user_weight("a.b", 2.0)
        .with_max_running_apps(3)
        .with_max_container(Resource::new(4096, 2))
        .with_submit_acl(Acl::nobody().with_group("ops"))
        .with_priority_acl(Acl::parse("ann ops"), 5, Some(2))
        .with_max_lifetime(Duration::from_secs(60))
        .with_app_order(AppOrder::Fair)
        .with_preemptable(false)
        .with_labels(["x", "y"])
        .with_capacity_on("x", Capacity::Weight(1.0));
    assert_eq!(read, built);
}

#[test]
fn amounts_have_units_and_vectors_mix_kinds() {
    let leaf = |capacity: Capacity| CapacityQueue::new("a").with_capacity(capacity);
    assert_eq!(
        only_child("root.a.capacity=[memory=2Gi, vcores=2]"),
        leaf(Resource::new(2048, 2).into())
    );
    let shares =
        vec![("memory-mb".into(), Share::Percent(50.0)), ("vcores".into(), Share::Weight(2.0))];
    let lines = "legacy-queue-mode.enabled=false\nroot.a.capacity=[memory=50%,vcores=2w]";
    assert_eq!(only_child(lines), leaf(Capacity::PerType(shares)));
}

#[test]
fn templates_reach_the_builder() {
    let parent = || CapacityQueue::new("a").with_capacity(Capacity::Percent(100.0));
    let read = only_child(
        "root.a.capacity=100
         root.a.ordering-policy=priority-utilization
         root.a.auto-queue-creation-v2.enabled=true
         root.a.auto-queue-creation-v2.max-queues=7
         root.a.auto-queue-creation-v2.leaf-template.user-limit-factor=2",
    );
    let leaves = CapacityQueue::template().with_user_limit_factor(2.0);
    let creation = FlexibleCreation::new().with_max_queues(7).with_leaf_template(leaves);
    assert_eq!(
        read,
        parent().with_queue_order(QueueOrder::Priority).with_flexible_creation(creation)
    );

    let read = only_child(
        "root.a.capacity=100
         root.a.auto-create-child-queue.enabled=true
         root.a.leaf-queue-template.capacity=25",
    );
    let leaves =
        ManagedCreation::new(CapacityQueue::template().with_capacity(Capacity::Percent(25.0)));
    assert_eq!(
        read,
        parent().with_managed_creation(leaves).with_flexible_creation(FlexibleCreation::default())
    );
}

#[test]
fn a_file_is_asynchronous_unless_it_says_otherwise() {
    let plain = config(ONE_QUEUE);
    let built = CapacityConfig::new().with_root(plain.root().clone());
    assert_eq!(plain, built.clone().with_asynchronous_interval(Some(Duration::from_millis(5))));
    let lines = format!(
        "{ONE_QUEUE}
         schedule-asynchronously.enable=false
         per-node-heartbeat.maximum-container-assignments=-1
         rack-locality-additional-delay=3
         user.a.b.max-parallel-apps=2"
    );
    let built = built.with_max_grants_per_heartbeat(None).with_rack_delay(Some(3));
    assert_eq!(config(&lines), built.with_user_max_running_apps("a.b", 2));
}

#[test]
fn both_forms_of_mapping_rule_reach_the_builder() {
    let with_rule = |rule: MappingRule, key| {
        config(ONE_QUEUE).with_mapping_rule(rule.with_key(&format!("{PREFIX}{key}")))
    };
    let rule = MappingRule::place(Match::Group("ops".into()), "root.%user")
        .with_fallback(Fallback::Default);
    let legacy = format!("{ONE_QUEUE}\nqueue-mappings=g: ops :root.%user,");
    assert_eq!(config(&legacy), with_rule(rule.clone(), "queue-mappings"));
    let json = r#"{"rules": [{"type": "group", "matches": "ops", "policy": "user", "parentQueue": "root", "fallbackResult": "placeDefault"}]}"#;
    let inline = format!("{ONE_QUEUE}\nmapping-rule-format=json\nmapping-rule-json={json}");
    assert_eq!(config(&inline), with_rule(rule, "mapping-rule-json"));
}

#[test]
fn a_copied_folder_finds_its_rules_file_and_its_errors_have_a_line() {
    let folder = tempfile::tempdir().unwrap();
    let lines = format!(
        "{ONE_QUEUE}\nmapping-rule-format=json\nmapping-rule-json-file=/no/such/folder/rules.json"
    );
    std::fs::write(folder.path().join("capacity-scheduler.xml"), file(&lines)).unwrap();
    std::fs::write(
        folder.path().join("rules.json"),
        "\u{feff}{\"rules\": [\n\n{\"type\": \"team\"}]}",
    )
    .unwrap();
    let loaded = Sources::new().with_path(folder.path()).load();
    let [error] = loaded.diagnostics() else { panic!("{}", diagnostics(&loaded)) };
    assert_eq!((error.file(), error.line()), (Some(&*folder.path().join("rules.json")), Some(3)));
    assert!(error.message().contains("unknown variant `team`"), "{error}");
}

#[test]
fn every_mistake_is_reported_at_its_line() {
    let loaded = load(
        "root.queues=a,b,b
         root.a.capacity=50%
         root.a.state= RUNNING
         root.a.ordering-policy=lifo
         root.a.maximum-allocation=4096
         root.b.capacity=[memory= 1024]
         root.b.acl_application_max_priority=[user=ann]
         queue-mappings=x:ann:a
         resource-calculator=Dominant",
    );
    insta::assert_snapshot!(diagnostics(&loaded), @r#"
    1: error: root.queues is "a,b,b": "b" is there twice
    2: error: root.a.capacity is "50%": expected a percentage with no sign, such as 25; a weight, such as 2w; or amounts, such as [memory=4096,vcores=2]
    3: error: root.a.state is "RUNNING": Hadoop does not accept white space around this value
    4: error: root.a.ordering-policy is "lifo": a leaf takes fifo, fair, fifo-with-partitions or fifo-for-pending-apps, and a parent utilization or priority-utilization
    5: error: root.a.maximum-allocation is "4096": "4096" is not TYPE=AMOUNT, with M, G or no unit
    6: error: root.b.capacity is "[memory= 1024]": Hadoop does not accept a space in " 1024"
    7: error: root.b.acl_application_max_priority is "[user=ann]": [user=ann] needs a user and a max_priority
    8: error: queue-mappings has the entry "x:ann:a": expected u:USER:QUEUE or g:GROUP:QUEUE
    9: error: resource-calculator is "Dominant": expected org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator or org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
    "#);
}

#[test]
fn what_has_no_effect_is_named() {
    let loaded = load(
        "root.queues=a
         root.capacity=50
         root.user-limit-factor=2
         root.auto-queue-creation-v2.max-queues=5
         root.a.capacity=100
         root.a.reservable=true
         root.a.maximum-capacity=[memory=10GB,gpu=1]
         root.gone.capacity=10
         per-node-heartbeat.maximum-offswitch-assignments=4
         workflow-priority-mappings=w:root.a:1
         auto-queue-creation-v2.queue-expiration-time=60
         multi-node-placement-enabled=true
         application.fail-fast=true",
    );
    assert!(loaded.config().is_some());
    insta::assert_snapshot!(diagnostics(&loaded), @r#"
    2: warning: root.capacity is "50": it has no effect, since the root always has the whole cluster
    3: warning: root.user-limit-factor has no effect: only a queue without children takes it
    4: warning: root.auto-queue-creation-v2.max-queues has no effect unless root.auto-queue-creation-v2.enabled is true
    6: warning: root.a.reservable is true, but niddy does not support advance reservations: every application goes to a-default
    7: warning: root.a.maximum-capacity is "[memory=10GB,gpu=1]": the unit of "10GB" is not one like Mi or Gi, so memory-mb is left out
    7: warning: root.a.maximum-capacity is "[memory=10GB,gpu=1]": the resource type "gpu" is not declared, and is left out
    8: warning: root.gone.capacity has no effect: root.queues does not lead to root.gone
    9: warning: per-node-heartbeat.maximum-offswitch-assignments has no effect unless schedule-asynchronously.enable is false
    10: warning: workflow-priority-mappings has no effect unless workflow-priority-mappings-override.enable is true
    11: warning: auto-queue-creation-v2.queue-expiration-time has no effect: yarn.resourcemanager.scheduler.monitor.enable must be true, and yarn.resourcemanager.scheduler.monitor.policies must list org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedQueueDeletionPolicy
    12: warning: with multi-node-placement-enabled, a queue tries only the first node of a partition, unless its multi-node-sorting.policy names a policy that multi-node-sorting.policy.names lists
    13: warning: application.fail-fast has no effect: niddy does not support stopping for one application whose queue is gone
    "#);
}
