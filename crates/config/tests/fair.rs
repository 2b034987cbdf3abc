//! The Fair Scheduler's files mean what the same settings mean in code.

use std::time::Duration;

use insta::assert_snapshot;
use niddy_config::{Loaded, Sources};
use niddy_rm_core::PolicyConfig;
use niddy_rm_core::fair::{
    Acl, FairConfig, FairQueue, GrantsPerOffer, PlacementRule as Rule, Resource, ResourceLimit,
    SchedulingPolicy,
};

/// `site` has overrides as `KEY=VALUE`, where `F.` stands for the Fair Scheduler's prefix.
fn load(allocations: &str, site: &[&str]) -> Loaded {
    let file = format!("<allocations>{allocations}</allocations>");
    let sources = Sources::new().with_text("fair-scheduler.xml", file);
    let set = |sources: Sources, pair: &&str| {
        let (key, value) = pair.split_once('=').unwrap();
        sources.with_override(key.replace("F.", "yarn.scheduler.fair."), value)
    };
    site.iter().fold(sources, set).load()
}

fn said(loaded: &Loaded) -> String {
    Vec::from_iter(loaded.diagnostics().iter().map(ToString::to_string)).join("\n")
}

#[track_caller]
fn assert_means(loaded: &Loaded, expected: FairConfig) {
    let Some(PolicyConfig::Fair(found)) = loaded.config().map(|config| config.policy()) else {
        panic!("it did not load:\n{}", said(loaded));
    };
    assert_eq!(**found, expected.with_policy_conflicts_allowed(true));
}

#[track_caller]
fn assert_quietly_means(loaded: &Loaded, expected: FairConfig) {
    assert_eq!(said(loaded), "");
    assert_means(loaded, expected);
}

fn with(queue: FairQueue) -> FairConfig {
    FairConfig::new().with_queue(queue)
}

#[test]
fn every_element_of_a_queue() {
    let file = r#"<pool name=" eng " type="parent">
      <weight> 2.5 </weight>
      <minResources>1024 mb, 2 vcores</minResources>
      <maxResources>80%</maxResources>
      <maxChildResources>10%</maxChildResources>
      <maxContainerAllocation>vcores=2</maxContainerAllocation>
      <maxRunningApps>7</maxRunningApps>
      <aclSubmitApps> devs</aclSubmitApps>
      <aclAdministerApps> </aclAdministerApps>
      <minSharePreemptionTimeout>30</minSharePreemptionTimeout>
      <fairSharePreemptionTimeout>60</fairSharePreemptionTimeout>
      <fairSharePreemptionThreshold>.7f</fairSharePreemptionThreshold>
      <allowPreemptionFrom>False</allowPreemptionFrom>
      <queue name="ci"><schedulingMode>FIFO</schedulingMode><maxAMShare>-1.0</maxAMShare></queue>
    </pool>"#;
    let ci = FairQueue::new("ci").with_policy(SchedulingPolicy::Fifo).with_max_master_share(None);
    let eng = FairQueue::new("eng")
        .with_dynamic_children()
        .with_weight(2.5)
        .with_min_resources(Resource::new(1024, 2))
        .with_max_resources(ResourceLimit::fraction(0.8))
        .with_max_child_resources(ResourceLimit::fraction(0.1))
        .with_max_container(ResourceLimit::unlimited().with_amount("vcores", 2))
        .with_max_running_apps(7)
        .with_submit_acl(Acl::nobody().with_group("devs"))
        .with_administer_acl(Acl::nobody())
        .with_min_share_timeout(Duration::from_secs(30))
        .with_fair_share_timeout(Duration::from_secs(60))
        .with_fair_share_threshold(0.7)
        .with_preemptable(false)
        .with_queue(ci);
    assert_quietly_means(&load(file, &[]), with(eng));
}

#[test]
fn every_element_at_the_top() {
    let file = r#"
      <defaultQueueSchedulingPolicy>DRF</defaultQueueSchedulingPolicy>
      <queueMaxResourcesDefault>50%</queueMaxResourcesDefault>
      <queueMaxAppsDefault>9</queueMaxAppsDefault>
      <queueMaxAMShareDefault>0.2</queueMaxAMShareDefault>
      <userMaxAppsDefault>3</userMaxAppsDefault>
      <user name="ann"><maxRunningApps>5</maxRunningApps></user>
      <defaultMinSharePreemptionTimeout>10</defaultMinSharePreemptionTimeout>
      <fairSharePreemptionTimeout>20</fairSharePreemptionTimeout>
      <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>
      <queue name="root"><maxRunningApps>99</maxRunningApps></queue>"#;
    let expected = FairConfig::new()
        .with_default_policy(SchedulingPolicy::Drf)
        .with_default_max_resources(ResourceLimit::fraction(0.5))
        .with_default_max_running_apps(9)
        .with_default_max_master_share(Some(0.2))
        .with_default_user_max_running_apps(3)
        .with_user_max_running_apps("ann", 5)
        .with_default_min_share_timeout(Duration::from_secs(10))
        .with_default_fair_share_timeout(Duration::from_secs(20))
        .with_default_fair_share_threshold(1.0)
        .with_root(FairQueue::new("root").with_max_running_apps(99));
    assert_quietly_means(&load(file, &[]), expected);
}

fn maximum(text: &str) -> Loaded {
    load(&format!(r#"<queue name="q"><maxResources>{text}</maxResources></queue>"#), &[])
}

#[test]
fn every_spelling_of_resources() {
    let old = ResourceLimit::nothing().with_amount("memory-mb", 4096).with_amount("vcores", 2);
    let old_parts =
        ResourceLimit::nothing().with_fraction("memory-mb", 0.5).with_fraction("vcores", 0.125);
    for (text, limit) in [
        ("4096 mb, 2 vcores", old.clone()),
        ("2VCores,4096MB,", old.clone()),
        ("4096mb 2vcores", old.clone()),
        ("4096.9 mb; 2. vcores", old),
        ("12.5% CPU , 50 % memory", old_parts),
        ("50 %", ResourceLimit::fraction(0.5)),
        ("memory-mb = 4096 , vcores=2", Resource::new(4096, 2).into()),
        ("vcores=25%", ResourceLimit::fraction(1.0).with_fraction("vcores", 0.25)),
    ] {
        assert_quietly_means(&maximum(text), with(FairQueue::new("q").with_max_resources(limit)));
    }
}

#[test]
fn spellings_that_hadoop_refuses() {
    for text in [
        "",
        " ",
        "4096",
        "4096 mb",
        "4 gb, 2 vcores",
        "-1 mb, 2 vcores",
        "4,096 mb, 2 vcores, 1 gpu",
        "2147483648 mb, 1 vcores",
        "50% memory",
        "50% memory, 50% vcores",
        "-5%",
        ".5%",
        "4096 mb, 50% cpu",
        "memory=4096",
        "memory-mb=4Gi",
        "memory-mb=1.5",
        "vcores=-1",
        "memory-mb=50%, vcores=2",
        "memory-mb=1 vcores=2",
        "vcores=",
        "=",
    ] {
        let loaded = maximum(text);
        assert!(loaded.config().is_none(), "{text:?} loads");
        assert!(
            said(&loaded).starts_with("fair-scheduler.xml:1: error: root.q.maxResources"),
            "{text:?}"
        );
    }
}

#[test]
fn placement_rules() {
    let file = r#"<queuePlacementPolicy>
      <rule name="specified" create="false"/>
      <rule name="nestedUserQueue"><rule name="secondaryGroupExistingQueue"/></rule>
      <rule name="primaryGroup" create="FALSE"/>
      <rule name="user"><rule name="default" queue="users" create="false"/></rule>
      <rule name="default" create="false"/>
      <RULE name="reject"/>
    </queuePlacementPolicy>"#;
    let rules = [
        Rule::specified().with_create(false),
        Rule::user().with_parent(Rule::existing_group()),
        Rule::primary_group().with_create(false),
        Rule::user().with_parent(Rule::queue("users").with_create(false)),
        Rule::queue("default").with_create(false),
        Rule::reject(),
    ];
    assert_quietly_means(&load(file, &[]), FairConfig::new().with_placement(rules));
}

#[test]
fn without_rules_two_site_keys_choose_them() {
    let strict = [
        Rule::specified().with_create(false),
        Rule::user().with_create(false),
        Rule::queue("default"),
    ];
    assert_quietly_means(
        &load("", &["F.allow-undeclared-pools=false"]),
        FairConfig::new().with_placement(strict),
    );
    let shared = [Rule::specified(), Rule::queue("default")];
    assert_quietly_means(
        &load("", &["F.user-as-default-queue=false"]),
        FairConfig::new().with_placement(shared),
    );
}

#[test]
fn site_keys() {
    let site = [
        "F.update-interval-ms=250",
        "F.sizebasedweight=true",
        "F.assignmultiple=true",
        "F.dynamic.max.assign=false",
        "F.max.assign=3",
        "F.locality.threshold.node=0.5",
        "F.locality.threshold.rack=7",
        "F.reservable-nodes=0.1",
        "F.am.preemption=false",
        "F.am.preemption.root.adhoc=true",
        "yarn.scheduler.reservation-threshold.increment-multiple=4",
        "yarn.resource-types.memory-mb.increment-allocation=2Gi",
        "yarn.scheduler.increment-allocation-vcores=2",
    ];
    let expected = FairConfig::new()
        .with_update_interval(Duration::from_millis(250))
        .with_size_based_weight(true)
        .with_grants_per_offer(GrantsPerOffer::UpTo(3))
        .with_locality_thresholds(0.5, 1.0)
        .with_reservable_nodes(0.1)
        .with_masters_preemptable(false)
        .with_masters_preemptable_in("adhoc", true)
        .with_reservation_threshold(4.0)
        .with_increment(Resource::new(2048, 2));
    assert_quietly_means(&load("", &site), expected);

    let site = [
        "F.continuous-scheduling-enabled=true",
        "F.locality-delay-node-ms=0",
        "F.locality-delay-rack-ms=9",
    ];
    let expected = FairConfig::new()
        .with_continuous_scheduling(Duration::from_millis(5))
        .with_locality_delays(Duration::ZERO, Duration::from_millis(9));
    assert_quietly_means(&load("", &site), expected);
}

#[test]
fn an_override_reaches_into_the_allocation_file() {
    let file = r#"<queue name="etl"><maxAMShare>0.1</maxAMShare></queue>"#;
    let expected = with(FairQueue::new("etl").with_max_master_share(Some(0.8)));
    assert_quietly_means(&load(file, &["root.etl.maxAMShare=0.8"]), expected);
}

#[test]
fn site_keys_without_effect_are_named() {
    let site = [
        "F.max.assign=3",
        "F.locality.threshold.node=0.5",
        "F.locality-delay-rack-ms=9",
        "F.update-interval-ms=0",
    ];
    let loaded = load("", &site);
    assert_means(&loaded, FairConfig::new());
    assert_snapshot!(said(&loaded), @r#"
    warning: yarn.scheduler.fair.max.assign has no effect unless yarn.scheduler.fair.assignmultiple is true and yarn.scheduler.fair.dynamic.max.assign is false
    warning: yarn.scheduler.fair.update-interval-ms is "0": it must be at least 1, so 500 is used
    warning: yarn.scheduler.fair.locality.threshold.node has no effect, since yarn.scheduler.fair.locality.threshold.rack is not set to 0 or more
    warning: yarn.scheduler.fair.locality-delay-rack-ms has no effect, since yarn.scheduler.fair.continuous-scheduling-enabled is not true
    "#);
}

#[test]
fn what_hadoop_drops_or_bends_in_silence_is_a_warning() {
    let file = r#"
      <queueMaxAppsDefault>junk</queueMaxAppsDefault>
      <queueMaxAppsDefault>-1</queueMaxAppsDefault>
      <queue name="a" type="Parent">
        <minResources>10%</minResources>
        <maxAMShare>50</maxAMShare>
        <wieght>2</wieght>
        <allowPreemptionFrom>yes</allowPreemptionFrom>
      </queue>
      <queue name="a"><maxResources>1 mb, 1 vcores</maxResources></queue>
      <queue name="b"><schedulingPolicy>drf</schedulingPolicy></queue>
      <queue name="c"><reservation/></queue>
      <queuePlacementPolicy> </queuePlacementPolicy>"#;
    let loaded = load(file, &["yarn.resource-types=gpu"]);
    let most = ResourceLimit::nothing().with_amount("memory-mb", 1).with_amount("vcores", 1);
    let a = FairQueue::new("a").with_max_master_share(Some(1.0)).with_preemptable(false);
    let expected = with(a.with_max_resources(most))
        .with_queue(FairQueue::new("b").with_policy(SchedulingPolicy::Drf))
        .with_queue(FairQueue::new("c").with_default_child("c-default"))
        .with_default_max_running_apps(0);
    assert_means(&loaded, expected);
    assert_snapshot!(said(&loaded), @r#"
    fair-scheduler.xml:2: warning: queueMaxAppsDefault is "junk": a later one replaces it
    fair-scheduler.xml:3: warning: queueMaxAppsDefault is "-1": a negative limit lets nothing run; take the element out for no limit
    fair-scheduler.xml:4: warning: type="Parent" has no effect on root.a: the only type is "parent"
    fair-scheduler.xml:5: warning: root.a.minResources is "10%": it has no effect, since it cannot be a percentage
    fair-scheduler.xml:6: warning: root.a.maxAMShare is "50": it is a fraction from 0 to 1, and counts as 1
    fair-scheduler.xml:7: warning: root.a.wieght has no effect: a queue has no element <wieght>
    fair-scheduler.xml:8: warning: root.a.allowPreemptionFrom is "yes": anything but true counts as false
    fair-scheduler.xml:10: warning: root.a is declared again; the two are merged
    fair-scheduler.xml:10: warning: root.a.maxResources is "1 mb, 1 vcores": this form allows no gpu at all; write memory-mb=..., vcores=...
    fair-scheduler.xml:11: warning: root.b.schedulingPolicy is "drf": drf needs drf on every queue above; as in Hadoop, the queues concerned are not created
    fair-scheduler.xml:12: warning: root.c has <reservation>, but niddy has no advance reservations; work submitted to it runs in root.c.c-default
    fair-scheduler.xml:13: warning: queuePlacementPolicy has no effect: it has no rule
    "#);
}

/// The first is YARN-10528.
#[test]
fn every_error_is_reported_at_its_line() {
    let file = r#"<queue name="root">
      <queue name="eng" type="parent">
        <maxAMShare>0.2</maxAMShare>
        <weight>1,5</weight>
        <maxRunningApps/>
        <aclSubmitApps></aclSubmitApps>
        <schedulingPolicy>capacity</schedulingPolicy>
      </queue>
      <queue name="a.b"/>
      </queue>
      <queue name="beside"/>
      <queuePlacementPolicy>
        <rule name="nestedUserQueue"/>
        <rule name="group"/>
      </queuePlacementPolicy>"#;
    assert_snapshot!(said(&load(file, &[])), @r#"
    fair-scheduler.xml:3: error: root.eng.maxAMShare is "0.2": a parent queue cannot have it; set it on each leaf queue instead
    fair-scheduler.xml:4: error: root.eng.weight is "1,5": it must be a number
    fair-scheduler.xml:5: error: root.eng.maxRunningApps: it is empty; give it a value or take it out
    fair-scheduler.xml:6: error: root.eng.aclSubmitApps: it is empty; a single space admits nobody, and * everyone
    fair-scheduler.xml:7: error: root.eng.schedulingPolicy is "capacity": it must be fair, drf or fifo
    fair-scheduler.xml:9: error: root.a.b is "a.b": a queue's name cannot be empty, have a dot, or begin or end with a space
    fair-scheduler.xml:11: error: the queue "beside" stands beside root; put it inside
    fair-scheduler.xml:13: error: the rule nestedUserQueue needs a rule inside it
    fair-scheduler.xml:14: error: there is no placement rule "group"; the rules are specified, user, primaryGroup, secondaryGroupExistingQueue, nestedUserQueue, default and reject
    "#);
}

#[test]
fn a_root_in_capitals_loses_its_settings_as_in_hadoop() {
    let loaded =
        load(r#"<queue name="Root"><queue name="a"><weight>3</weight></queue></queue>"#, &[]);
    assert_means(&loaded, with(FairQueue::new("Root").with_queue(FairQueue::new("a"))));
    assert!(said(&loaded).contains("write root"));
}
