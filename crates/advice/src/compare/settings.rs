//! The settings in which two configurations differ.

use std::collections::BTreeSet;

use niddy_config::{Loaded, is_secret};
use serde::Serialize;

/// A setting that differs. `None` is its default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SettingChange {
    /// Its key.
    pub key: String,
    /// Its value before.
    pub before: Option<String>,
    /// Its value afterwards.
    pub after: Option<String>,
}

/// A site's files also configure other things, whose values may be passwords.
fn is_shown(key: &str) -> bool {
    let starts = ["yarn.", "niddy.", "root.", "user.", "hadoop.user.group."];
    let is_of_queue = key.starts_with("root.") || key.starts_with("yarn.scheduler.capacity.root.");
    let setting = if is_of_queue { key.rsplit('.').next().unwrap_or(key) } else { key };
    (starts.iter().any(|start| key.starts_with(start)) || !key.contains('.')) && !is_secret(setting)
}

pub(super) fn changes(before: &Loaded, after: &Loaded) -> Vec<SettingChange> {
    if before.scheduler() != after.scheduler() {
        return Vec::new();
    }
    // A queue of Fair's is a key too, with no value.
    let value = |loaded: &Loaded, key| {
        loaded.value(key).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
    };
    let change = |key| SettingChange {
        before: value(before, key),
        after: value(after, key),
        key: str::to_owned(key),
    };
    let holds_secret = |it: &SettingChange| {
        !it.key.contains("root")
            && [&it.before, &it.after].into_iter().flatten().any(|it| is_secret(it))
    };
    let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
    keys.into_iter()
        .filter(|key| is_shown(key))
        .map(change)
        .filter(|it| it.before != it.after && !holds_secret(it))
        .collect()
}
