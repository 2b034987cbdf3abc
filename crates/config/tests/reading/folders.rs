//! Which scheduler is chosen, and which files are read for it.

use insta::assert_snapshot;
use niddy_config::Scheduler;

use super::*;

const ALLOCATION_FILE: &str = "yarn.scheduler.fair.allocation.file";

fn load(folder: &TempDir) -> Loaded {
    Sources::new().with_path(folder.path()).load()
}

fn fair_site(allocation_file: &str) -> String {
    configuration(&[(CLASS, FAIR), (ALLOCATION_FILE, allocation_file)])
}

#[test]
fn only_the_chosen_schedulers_standard_files_are_opened() {
    let folder = folder(&[
        ("core-site.xml", "<configuration/>"),
        ("yarn-site.xml", &configuration(&[(CLASS, FAIR)])),
        ("fair-scheduler.xml", ALLOCATIONS),
        ("capacity-scheduler.xml", "broken"),
        ("yarn-site.old.xml", "broken"),
    ]);
    let loaded = load(&folder);
    assert_eq!((loaded.scheduler(), said(&loaded)), (Scheduler::Fair, String::new()));
    assert_eq!(
        files_in(&folder, &loaded),
        ["core-site.xml", "yarn-site.xml", "fair-scheduler.xml"]
    );
}

#[test]
fn the_scheduler_is_the_one_whose_file_was_given_whatever_its_name() {
    let scheduler = |text: &str| Sources::new().with_text("new.txt", text).load().scheduler();
    assert_eq!(scheduler(ALLOCATIONS), Scheduler::Fair);
    assert_eq!(scheduler(&capacity_queues()), Scheduler::Capacity);
}

#[test]
fn with_both_files_it_is_capacity_and_a_warning() {
    let folder = folder(&[
        ("fair-scheduler.xml", ALLOCATIONS),
        ("capacity-scheduler.xml", &capacity_queues()),
    ]);
    let loaded = load(&folder);
    assert_eq!(files_in(&folder, &loaded), ["capacity-scheduler.xml"]);
    assert_snapshot!(said(&loaded), @"warning: both schedulers' files were given and yarn.resourcemanager.scheduler.class names neither, so the scheduler is Capacity, as in Hadoop");
}

#[test]
fn a_named_file_that_is_not_used_gets_a_warning() {
    let loaded = with_queues()
        .with_text("old.xml", ALLOCATIONS)
        .with_text("new.xml", "<allocations/>")
        .with_override(CLASS, FAIR)
        .load();
    assert_eq!(value(&loaded, "root.etl.weight"), None);
    assert_snapshot!(said(&loaded), @r"
    capacity-scheduler.xml: warning: this file is not used: the scheduler is Fair
    old.xml: warning: this file is not used: a later allocation file replaces it
    ");
}

#[test]
fn another_scheduler_is_refused() {
    let loaded = load_site(&[(CLASS, "FifoScheduler")]);
    assert!(
        said(&loaded).starts_with(&format!("yarn-site.xml:2: error: {CLASS} is \"FifoScheduler\""))
    );
}

#[test]
fn the_allocation_file_is_found_by_its_base_name_before_its_path() {
    let production = folder(&[("pools.xml", "<allocations/>")]);
    let site = fair_site(production.path().join("pools.xml").to_str().unwrap());

    let copy = folder(&[("yarn-site.xml", &site), ("pools.xml", ALLOCATIONS)]);
    assert_eq!(files_in(&copy, &load(&copy)), ["yarn-site.xml", "pools.xml"]);
    let site_alone = Sources::new().with_path(copy.path().join("yarn-site.xml")).load();
    assert_eq!(files_in(&copy, &site_alone), ["yarn-site.xml", "pools.xml"]);

    let live = folder(&[("yarn-site.xml", &site)]);
    assert_eq!(load(&live).files()[1], production.path().join("pools.xml"));
}

#[test]
fn an_override_names_that_very_allocation_file() {
    let folder = folder(&[
        ("fair-scheduler.xml", "<allocations/>"),
        ("new/fair-scheduler.xml", ALLOCATIONS),
    ]);
    let new = folder.path().join("new/fair-scheduler.xml");
    let sources = Sources::new().with_path(folder.path());
    let loaded = sources.with_override(ALLOCATION_FILE, new.to_str().unwrap()).load();
    assert_eq!(loaded.files(), [new]);
}

#[test]
fn a_missing_allocation_file_is_not_passed_over() {
    let folder = folder(&[
        ("yarn-site.xml", &fair_site("/nowhere/pools.xml")),
        ("fair-scheduler.xml", ALLOCATIONS),
    ]);
    assert_snapshot!(said_in(&folder, &load(&folder)), @r"
    fair-scheduler.xml: warning: this file is not used: yarn.scheduler.fair.allocation.file is /nowhere/pools.xml
    yarn-site.xml:3: warning: the allocation file /nowhere/pools.xml was not found, so every queue has the default settings
    ");
}

#[test]
fn a_standard_name_must_hold_what_it_promises() {
    let folder =
        folder(&[("yarn-site.xml", ALLOCATIONS), ("fair-scheduler.xml", "<configuration/>")]);
    assert_snapshot!(said_in(&folder, &load(&folder)), @r"
    yarn-site.xml: error: this is an allocation file, but a file of this name must be a <configuration>
    fair-scheduler.xml: error: the allocation file's outermost element must be <allocations>; properties belong in yarn-site.xml
    ");
}

#[test]
fn an_empty_folder_and_a_missing_file_are_errors() {
    let folder = folder(&[("queues.xml", ALLOCATIONS)]);
    assert_snapshot!(said_in(&folder, &load(&folder)), @".: error: this folder has no yarn-site.xml, capacity-scheduler.xml or fair-scheduler.xml; name any other file itself");
    let missing = Sources::new().with_path(folder.path().join("gone")).load();
    assert!(said_in(&folder, &missing).starts_with("gone: error: cannot be read: "));
    assert!(missing.files().is_empty());
}

#[test]
fn with_no_queue_file_there_is_hadoops_default_queue() {
    let loaded = Sources::new().load();
    assert!(loaded.config().is_some());
    assert_snapshot!(said(&loaded), @"warning: no queues were given, so there is only root.default, as Hadoop ships it");
    assert!(Sources::new().with_override("yarn.resource-types", "disk").load().config().is_some());

    let emptied = folder(&[("capacity-scheduler.xml", "<configuration/>")]);
    assert!(load(&emptied).config().is_none(), "Hadoop refuses a root with no queues");
}
