//! The keys of `yarn-site.xml` and `core-site.xml` that hold under either scheduler.

mod resources;

use std::time::Duration;

use niddy_rm_core::{Acl, Settings};

pub(crate) use resources::{declares_resource_types, is_lost_in_capacity_file, key_to_blame};

use crate::loaded::Scheduler;
use crate::properties::Properties;

const GROUPS: &str = "hadoop.user.group.static.mapping.overrides";
const DEFAULT_BLACKLIST_THRESHOLD: f32 = 0.2;

/// Features that Hadoop switches on with a key, and that niddy does not have.
const SWITCHES: [(&str, &str); 3] = [
    ("yarn.resourcemanager.reservation-system.enable", "advance reservations"),
    ("yarn.resourcemanager.opportunistic-container-allocation.enabled", "opportunistic containers"),
    ("yarn.resourcemanager.nodemanagers.heartbeat-interval-scaling-enable", "heartbeat scaling"),
];

pub(crate) fn read(properties: &Properties, scheduler: Scheduler) -> Settings {
    let settings = resources::read(properties, scheduler);
    let settings = nodes(properties, settings);
    let settings = applications(properties, settings);
    warn_of_missing_features(properties);
    access(properties, settings)
}

fn nodes(properties: &Properties, mut settings: Settings) -> Settings {
    let key = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms";
    match properties.long(key).map(u64::try_from) {
        Some(Ok(millis @ 1..)) => {
            settings = settings.with_heartbeat_interval(Duration::from_millis(millis));
        }
        Some(_) => properties.warn(key, format!("{key} is not above 0, so its default applies")),
        None => {}
    }
    // Hadoop has one key for both waits: each gives the nodes time to register after a start.
    let key = "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms";
    if let Some(millis) = properties.long(key) {
        let wait = Duration::from_millis(millis.max(0).unsigned_abs());
        settings = settings.with_recovery_wait(wait).with_largest_node_cap(Some(wait));
    }
    if let Some(with_port) = properties.boolean("yarn.scheduler.include-port-in-node-name") {
        settings = settings.with_port_in_node_name(with_port);
    }
    if let Some(enabled) = properties.boolean("yarn.node-labels.enabled") {
        settings = settings.with_labels_enabled(enabled);
    }
    let for_masters = "yarn.resourcemanager.node-labels.am.default-node-label-expression";
    if let Some(label) = properties.trimmed(for_masters) {
        settings = settings.with_master_label(&label);
    }
    let enforced = properties.list("yarn.node-labels.exclusive-enforced-partitions");
    enforced.iter().flatten().fold(settings, |settings, label| settings.with_enforced_label(label))
}

fn applications(properties: &Properties, mut settings: Settings) -> Settings {
    if let Some(attempts) = count(properties, "yarn.resourcemanager.am.max-attempts") {
        settings = settings.with_max_attempts(attempts);
    }
    let most_attempts = count(properties, "yarn.resourcemanager.am.global.max-attempts");
    settings = settings.with_global_max_attempts(most_attempts);
    if let Some(priority) = properties.int("yarn.cluster.max-application-priority") {
        settings = settings.with_max_priority(priority);
    }
    if let Some(kept) = count(properties, "yarn.resourcemanager.max-completed-applications") {
        settings = settings.with_max_ended_applications(kept as usize);
    }
    let key = "yarn.resourcemanager.scheduler.autocorrect.container.allocation";
    if let Some(enabled) = properties.boolean(key) {
        settings = settings.with_auto_correct(enabled);
    }
    let blacklisting = "yarn.resourcemanager.am-scheduling.node-blacklisting";
    let threshold = properties.float(&format!("{blacklisting}-disable-threshold"));
    let enabled = properties.boolean(&format!("{blacklisting}-enabled")) == Some(true);
    let threshold = enabled.then(|| threshold.unwrap_or(DEFAULT_BLACKLIST_THRESHOLD));
    settings.with_master_blacklist_threshold(threshold)
}

fn access(properties: &Properties, mut settings: Settings) -> Settings {
    if let Some(enabled) = properties.boolean("yarn.acl.enable") {
        settings = settings.with_acls_enabled(enabled);
    }
    if let Some(admins) = properties.get("yarn.admin.acl") {
        settings = settings.with_admins(Acl::parse(&admins));
    }
    let mapping = properties.get(GROUPS).unwrap_or_default();
    for entry in pieces(&mapping, ';').filter(|entry| !entry.trim().is_empty()) {
        // Hadoop keeps the spaces, so that no such user or group ever matches.
        if entry.split(['=', ',']).any(|name| name.trim() != name) {
            let message = format!("{GROUPS} has spaces in {entry:?}, which become part of a name");
            properties.warn(GROUPS, message);
        }
        let mut sides = pieces(entry, '=');
        match (sides.next(), sides.next().unwrap_or_default(), sides.next()) {
            (Some(user), groups, None) => {
                settings =
                    settings.with_groups(user, pieces(groups, ',').map(Into::into).collect());
            }
            _ => properties.error(GROUPS, format!("{GROUPS} has {entry:?}, not USER=GROUP,GROUP")),
        }
    }
    settings
}

fn warn_of_missing_features(properties: &Properties) {
    for (key, feature) in SWITCHES {
        if properties.boolean(key) == Some(true) {
            properties.unsupported(key, feature);
        }
    }
    let key = "yarn.resourcemanager.placement-constraints.handler";
    if properties.trimmed(key).is_some_and(|handler| handler != "disabled") {
        properties.unsupported(key, "placement constraints");
    }
    let key = "yarn.scheduler.configuration.store.class";
    if properties.trimmed(key).is_some_and(|store| store != "file") {
        properties.unsupported(key, "queue stores, and the files may be older than what is in one");
    }
}

fn count(properties: &Properties, key: &str) -> Option<u32> {
    let number = properties.int(key)?;
    let report =
        |_| properties.error(key, format!("{key} is \"{number}\": it must not be negative"));
    u32::try_from(number).map_err(report).ok()
}

/// Java's `StringTokenizer`, which never gives an empty piece.
fn pieces(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).filter(|piece| !piece.is_empty())
}
