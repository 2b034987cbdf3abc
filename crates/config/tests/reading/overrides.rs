//! The keys of the allocation file, and overrides of any key.

use insta::assert_snapshot;

use super::*;

fn fair(allocations: &str) -> Sources {
    Sources::new().with_text("fair.xml", allocations)
}

fn line(loaded: &Loaded, key: &str) -> Option<u32> {
    loaded.setting(key).unwrap().line()
}

#[test]
fn every_element_of_the_allocation_file_has_a_key() {
    let loaded = fair(
        "<allocations><queue name='root'>
           <pool name=' a '><queue name='b'>
             <maxAMShare>0.2</maxAMShare></queue></pool></queue>
           <user name='first.last'><maxRunningApps>3</maxRunningApps></user>
           <queueMaxAppsDefault>9</queueMaxAppsDefault>
         </allocations>",
    )
    .load();
    let keys = [
        "root",
        "root.a",
        "root.a.b.maxAMShare",
        "user.first.last.maxRunningApps",
        "queueMaxAppsDefault",
    ];
    assert_eq!(keys.map(|key| line(&loaded, key).unwrap()), [1, 2, 3, 4, 5]);
    assert_eq!(value(&loaded, "root.a.b.maxAMShare"), Some("0.2"));
}

#[test]
fn an_override_replaces_or_adds_an_element() {
    let keys = [
        "root.etl.weight",
        "root.etl.maxRunningApps",
        "root.maxRunningApps",
        "user.ann.maxRunningApps",
        "queueMaxAppsDefault",
    ];
    let loaded = keys.iter().fold(fair(ALLOCATIONS), |it, key| it.with_override(*key, "7")).load();
    assert_eq!(said(&loaded), "");
    for key in keys {
        assert_eq!((value(&loaded, key), line(&loaded, key)), (Some("7"), None), "{key}");
    }
    assert_eq!(line(&loaded, "root.etl"), Some(2));
}

#[test]
fn an_override_for_an_undeclared_queue_says_that_it_adds_one() {
    assert_snapshot!(said(&fair(ALLOCATIONS).with_override("root.elt.weight", "2").load()), @"warning: root.elt.weight adds the queue root.elt, which no file declares");
}

#[test]
fn an_override_is_checked_as_the_file_is() {
    assert!(fair(ALLOCATIONS).with_override("root.etl.weight", "heavy").load().config().is_none());
    assert!(
        said(&fair(ALLOCATIONS).with_override("root.etl.wieght", "2").load()).contains("wieght")
    );
    assert_snapshot!(said(&fair(ALLOCATIONS).with_override("root..weight", "2").load()), @r#"error: "root..weight" is not a key"#);
}

#[test]
fn any_override_without_effect_gets_a_warning() {
    let loaded = with_queues()
        .with_override("root.etl.capacity", "50")
        .with_override("dfs.replication", "3")
        .load();
    assert_snapshot!(said(&loaded), @r"
    warning: dfs.replication has no effect: niddy has no such setting, or it does not apply here
    warning: root.etl.capacity has no effect: the Capacity Scheduler's keys start with yarn.scheduler.capacity.
    ");
}
