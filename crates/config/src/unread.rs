//! Warnings for the scheduling keys that nothing acted on.

use crate::document::CAPACITY_PREFIX;
use crate::loaded::Scheduler;
use crate::properties::{MissedKeys, Properties};

const FAIR_ONLY: [&str; 2] = ["yarn.scheduler.fair.", "yarn.scheduler.increment-allocation-"];
const CAPACITY_ONLY: [&str; 2] = [CAPACITY_PREFIX, "yarn.resourcemanager.monitor.capacity."];

/// A site's files also configure its nodes, clients and file system. These keys are ours.
const SCHEDULING_PREFIXES: [&str; 9] = [
    "niddy.",
    "yarn.cluster.",
    "yarn.resource-types",
    "yarn.resourcemanager.monitor.",
    "yarn.resourcemanager.opportunistic-container-allocation.",
    "yarn.resourcemanager.placement-constraints.",
    "yarn.resourcemanager.reservation-system.",
    "yarn.resourcemanager.scheduler.",
    "yarn.scheduler.",
];

/// Keys under those prefixes that decide nothing about who gets a container.
const NOT_SCHEDULING_PREFIXES: [&str; 3] = [
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.scheduler.client.",
    "yarn.scheduler.configuration.",
];

/// The server reads these for itself, and reports its own that it does not know.
const SERVER_OWN: [&str; 3] = ["niddy.allowed-addresses", "niddy.server.", "niddy.web."];

/// Hadoop's keys that only the server may read, unless they are about scheduling.
const SERVER_PREFIXES: [&str; 8] = [
    "hadoop.",
    "ipc.",
    "net.topology.",
    "yarn.am.",
    "yarn.nm.",
    "yarn.node-labels.",
    "yarn.resourcemanager.",
    "yarn.web-proxy.",
];

/// The Capacity settings that people put on a parent, expecting its children to inherit them.
const LEAF_SETTINGS: [&str; 5] = [
    "default-application-priority",
    "maximum-am-resource-percent",
    "maximum-applications",
    "minimum-user-limit-percent",
    "user-limit-factor",
];

/// The most edits that a misspelt key may have.
const MAX_TYPOS: usize = 2;
/// No real key is longer.
const MAX_COMPARED_BYTES: usize = 200;
/// The comparisons that the search for misspellings may make, which only a huge file uses up.
const MAX_COMPARISONS: usize = 1_000_000;

pub(crate) fn warn(properties: &Properties, scheduler: Scheduler) {
    let missed = properties.missed();
    let searches = MAX_COMPARISONS / missed.len().max(1);
    let is_ours = |key: &&str| {
        (properties.place(key).file.is_none() && !is_under(key, &SERVER_PREFIXES))
            || (is_under(key, &SCHEDULING_PREFIXES) && !is_under(key, &NOT_SCHEDULING_PREFIXES))
    };
    // The others are searched last, and only in case the typo is in the prefix itself.
    let unread = properties.unread().filter(|key| !is_under(key, &SERVER_OWN));
    let (ours, others): (Vec<_>, Vec<_>) = unread.partition(is_ours);
    for (index, &key) in ours.iter().chain(&others).enumerate() {
        let under = |prefixes: &[&str]| is_under(key, prefixes);
        let meant = (index < searches).then(|| likely_meaning(key, &missed)).flatten();
        let why = match (scheduler, meant) {
            (Scheduler::Fair, _) if under(&CAPACITY_ONLY) => "the scheduler is Fair".to_owned(),
            (Scheduler::Capacity, _) if under(&FAIR_ONLY) => "the scheduler is Capacity".to_owned(),
            _ if is_on_parent(key, properties) => {
                "only a queue without children takes it".to_owned()
            }
            (_, Some(meant)) => format!("did you mean {meant}?"),
            (_, None) if index >= ours.len() => continue,
            (Scheduler::Capacity, _) if under(&["root."]) => {
                format!("the Capacity Scheduler's keys start with {CAPACITY_PREFIX}")
            }
            _ => "niddy has no such setting, or it does not apply here".to_owned(),
        };
        properties.no_effect(key, &why);
    }
}

fn is_under(key: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether `key` gives a parent queue a setting that only leaves are asked for.
fn is_on_parent(key: &str, properties: &Properties) -> bool {
    key.rsplit_once('.').is_some_and(|(queue, setting)| {
        LEAF_SETTINGS.contains(&setting)
            && !properties.keys_under(&format!("{queue}.queues")).is_empty()
    })
}

/// The key that is not set and that `key` is most nearly a spelling of.
fn likely_meaning(key: &str, missed: &MissedKeys) -> Option<String> {
    let under_root = key.replacen(CAPACITY_PREFIX, &format!("{CAPACITY_PREFIX}root."), 1);
    let mut nearest: Option<(Option<usize>, String)> = None;
    missed.for_each(|other| {
        let edits = match other.len().abs_diff(key.len()) {
            // It counts as nearer than any misspelling.
            _ if other == under_root => None,
            0..=MAX_TYPOS => Some(typos(key, other)),
            _ => return,
        };
        let is_nearest = nearest.as_ref().is_none_or(|best| (edits, other) < (best.0, &best.1));
        if edits <= Some(MAX_TYPOS) && is_nearest {
            nearest = Some((edits, other.to_owned()));
        }
    });
    nearest.map(|(_, meant)| meant)
}

/// The edits between two keys. Taking `_` for `-` is one habit, however often it shows.
fn typos(left: &str, right: &str) -> usize {
    let same = |(left, right): &(char, char)| {
        left.eq_ignore_ascii_case(right) || matches!((left, right), ('-', '_') | ('_', '-'))
    };
    // Keys share long beginnings, and the distance takes quadratic time.
    let bytes = |(character, _): (char, char)| character.len_utf8();
    let start: usize = left.chars().zip(right.chars()).take_while(same).map(bytes).sum();
    let plain = |key: &str| key[start..].to_ascii_lowercase().replace('_', "-");
    match left.len() - start > MAX_COMPARED_BYTES {
        true => usize::MAX,
        false => strsim::osa_distance(&plain(left), &plain(right)),
    }
}
