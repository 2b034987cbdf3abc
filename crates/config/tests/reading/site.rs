//! The keys that hold under either scheduler.

use std::time::Duration;

use insta::assert_snapshot;
use niddy_records::{Resource, ResourceType};
use niddy_rm_core::{Acl, Settings};

use super::*;

const TYPES: &str = "yarn.resource-types";
const GROUPS: &str = "hadoop.user.group.static.mapping.overrides";
const DOMINANT: (&str, &str) = (
    "yarn.scheduler.capacity.resource-calculator",
    "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
);

fn settings(loaded: &Loaded) -> &Settings {
    loaded.config().unwrap_or_else(|| panic!("{}", said(loaded))).settings()
}

#[test]
fn each_key_reaches_its_setting() {
    let loaded = load_site(&[
        (MINIMUM, " 0x200\n"),
        ("yarn.scheduler.maximum-allocation-vcores", "+16"),
        ("yarn.scheduler.include-port-in-node-name", "TRUE"),
        ("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "250"),
        ("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "3000"),
        ("yarn.resourcemanager.am.max-attempts", "3"),
        ("yarn.resourcemanager.am.global.max-attempts", "5"),
        ("yarn.resourcemanager.am-scheduling.node-blacklisting-enabled", "true"),
        ("yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold", "0.5f"),
        ("yarn.resourcemanager.max-completed-applications", "7"),
        ("yarn.resourcemanager.scheduler.autocorrect.container.allocation", "true"),
        ("yarn.cluster.max-application-priority", "10"),
        ("yarn.node-labels.enabled", "true"),
        ("yarn.node-labels.exclusive-enforced-partitions", "gpu"),
        ("yarn.resourcemanager.node-labels.am.default-node-label-expression", "core"),
        ("yarn.acl.enable", "true"),
        ("yarn.admin.acl", " ops"),
        (GROUPS, "ann=eng,ops;bo=;"),
    ]);
    let expected = Settings::default()
        .with_minimum_allocation(Resource::new(512, 1))
        .with_maximum_allocation(Resource::new(8192, 16))
        .with_port_in_node_name(true)
        .with_heartbeat_interval(Duration::from_millis(250))
        .with_recovery_wait(Duration::from_secs(3))
        .with_largest_node_cap(Some(Duration::from_secs(3)))
        .with_max_attempts(3)
        .with_master_label("core")
        .with_global_max_attempts(Some(5))
        .with_master_blacklist_threshold(Some(0.5))
        .with_max_ended_applications(7)
        .with_auto_correct(true)
        .with_max_priority(10)
        .with_labels_enabled(true)
        .with_enforced_label("gpu")
        .with_acls_enabled(true)
        .with_admins(Acl::nobody().with_group("ops"))
        .with_groups("ann", vec!["eng".into(), "ops".into()])
        .with_groups("bo", Vec::new());
    assert_eq!((settings(&loaded), said(&loaded)), (&expected, String::new()));
}

#[test]
fn resource_types_have_units_and_bounds() {
    let loaded = load_site(&[
        (TYPES, "\n  yarn.io/gpu,\n  disk\n  tape,"),
        ("yarn.resource-types.disk.units", "Gi"),
        ("yarn.resource-types.disk.minimum-allocation", "10"),
        ("yarn.resource-types.yarn.io/gpu.maximum-allocation", "8"),
        ("yarn.resource-types.memory-mb.maximum-allocation", "4096"),
        ("yarn.scheduler.maximum-allocation-mb", "16384"),
        DOMINANT,
    ]);
    let settings = settings(&loaded);
    let disk = ResourceType::new("disk").with_unit("Gi".parse().unwrap());
    assert_eq!(settings.resource_types(), ["yarn.io/gpu".into(), disk, "tape".into()]);
    assert_eq!(*settings.minimum_allocation(), Resource::new(1024, 1).with("disk", 10));
    assert_eq!(*settings.maximum_allocation(), Resource::new(4096, 4).with("yarn.io/gpu", 8));
    assert_snapshot!(said(&loaded), @"yarn-site.xml:10: warning: yarn.scheduler.maximum-allocation-mb has no effect: yarn.resource-types.memory-mb.maximum-allocation overrides it");
}

#[test]
fn every_bad_value_is_reported_at_once() {
    let loaded = load_site(&[
        (MINIMUM, "1g"),
        ("yarn.scheduler.minimum-allocation-vcores", "0"),
        ("yarn.scheduler.maximum-allocation-mb", "4294967296"),
        ("yarn.resourcemanager.am.max-attempts", "-1"),
        ("yarn.acl.enable", "yes"),
        (TYPES, "yarn.io/gpu,2d"),
        ("yarn.resource-types.yarn.io/gpu.units", "G"),
        (GROUPS, "a=b=c; d=e"),
        DOMINANT,
    ]);
    assert!(loaded.config().is_none());
    assert_snapshot!(said(&loaded), @r#"
    yarn-site.xml:2: error: yarn.scheduler.minimum-allocation-mb is "1g": expected a whole number, with no unit or separator
    yarn-site.xml:3: error: yarn.scheduler.minimum-allocation-vcores is "0": the Capacity Scheduler needs at least 1
    yarn-site.xml:4: error: yarn.scheduler.maximum-allocation-mb is "4294967296": it does not fit in 32 bits
    yarn-site.xml:5: error: yarn.resourcemanager.am.max-attempts is "-1": it must not be negative
    yarn-site.xml:6: warning: yarn.acl.enable is "yes", not true or false, so its default applies
    yarn-site.xml:7: error: yarn.resource-types has "2d": a name is a letter and then letters, digits, '.', '_' or '-', and may follow a domain and a slash, as in yarn.io/gpu
    yarn-site.xml:8: error: yarn.resource-types.yarn.io/gpu.units is "G": yarn.io/gpu is counted in whole devices, with no unit
    yarn-site.xml:9: error: hadoop.user.group.static.mapping.overrides has "a=b=c", not USER=GROUP,GROUP
    yarn-site.xml:9: warning: hadoop.user.group.static.mapping.overrides has spaces in " d=e", which become part of a name
    "#);
}

#[test]
fn a_builders_error_is_looked_up_to_its_line() {
    assert_snapshot!(said(&load_site(&[("other", "x"), (MINIMUM, "9000")])), @r#"yarn-site.xml:3: error: yarn.scheduler.minimum-allocation-mb is "9000": it is above the maximum allocation, 8192"#);
    let lowered = load_site(&[("yarn.scheduler.maximum-allocation-mb", "512")]);
    assert_snapshot!(said(&lowered), @r#"yarn-site.xml:2: error: yarn.scheduler.minimum-allocation-mb is "1024": it is above the maximum allocation, 512"#);
    let uncounted = said(&load_site(&[(TYPES, "disk")]));
    assert!(
        uncounted.starts_with(&format!("yarn-site.xml:2: error: {}", DOMINANT.0)),
        "{uncounted}"
    );
}

#[test]
fn a_scheduling_key_without_effect_is_named_and_no_other() {
    let loaded = load_site(&[
        ("yarn.nodemanager.aux-services", "shuffle"),
        ("yarn.resourcemanager.scheduler.address", "rm:8030"),
        ("yarn.resourcemanager.opportunistic-container-allocation.enabled", "false"),
        ("yarn.resourcemanager.reservation-system.enable", "true"),
        ("yarn.scheduler.fair.preemption", "true"),
        ("yarn.scheduler.minimum-alocation-mb", "512"),
        ("yarn.schedular.maximum_allocation_mb", "4096"),
        ("yarn.scheduler.colour", "blue"),
    ]);
    assert_snapshot!(said(&loaded), @r"
    yarn-site.xml:5: warning: yarn.resourcemanager.reservation-system.enable has no effect: niddy does not support advance reservations
    yarn-site.xml:6: warning: yarn.scheduler.fair.preemption has no effect: the scheduler is Capacity
    yarn-site.xml:7: warning: yarn.scheduler.minimum-alocation-mb has no effect: did you mean yarn.scheduler.minimum-allocation-mb?
    yarn-site.xml:8: warning: yarn.schedular.maximum_allocation_mb has no effect: did you mean yarn.scheduler.maximum-allocation-mb?
    yarn-site.xml:9: warning: yarn.scheduler.colour has no effect: niddy has no such setting, or it does not apply here
    ");
}

#[test]
fn a_queue_setting_in_the_wrong_place_says_where_it_belongs() {
    let loaded = load_site(&[
        ("yarn.scheduler.capacity.etl.user-limit-factor", "2"),
        ("yarn.scheduler.capacity.root.user-limit-factor", "2"),
    ]);
    assert_snapshot!(said(&loaded), @r"
    yarn-site.xml:2: warning: yarn.scheduler.capacity.etl.user-limit-factor has no effect: did you mean yarn.scheduler.capacity.root.etl.user-limit-factor?
    yarn-site.xml:3: warning: yarn.scheduler.capacity.root.user-limit-factor has no effect: only a queue without children takes it
    ");
}

#[test]
fn an_error_about_a_missing_key_names_the_file_that_lacks_it() {
    let text = configuration(&[("yarn.scheduler.capacity.maximum-applications", "9")]);
    let said = said(&Sources::new().with_text("queues.xml", text).load());
    assert!(
        said.starts_with("queues.xml: error: yarn.scheduler.capacity.root.queues is not set: "),
        "{said}"
    );
}

#[test]
fn the_basic_types_cannot_be_declared() {
    assert_snapshot!(said(&load_site(&[(TYPES, "vcores")])), @"yarn-site.xml:2: error: yarn.resource-types must not list vcores, which every cluster has");
}

#[test]
fn the_capacity_file_of_a_folder_can_only_lower_a_maximum_allocation() {
    let sizes = configuration(&[
        (MINIMUM, "512"),
        ("yarn.scheduler.maximum-allocation-mb", "16384"),
        ("yarn.scheduler.maximum-allocation-vcores", "2"),
    ]);
    let folder = folder(&[("capacity-scheduler.xml", &sizes)]);
    let loaded = with_queues().with_path(folder.path()).load();
    assert_eq!(*settings(&loaded).minimum_allocation(), Resource::new(1024, 1));
    assert_eq!(*settings(&loaded).maximum_allocation(), Resource::new(8192, 2));
    assert_snapshot!(said_in(&folder, &loaded), @r"
    capacity-scheduler.xml:2: warning: yarn.scheduler.minimum-allocation-mb has no effect here: it belongs in yarn-site.xml
    capacity-scheduler.xml:3: warning: yarn.scheduler.maximum-allocation-mb has no effect here: it belongs in yarn-site.xml
    ");
}
