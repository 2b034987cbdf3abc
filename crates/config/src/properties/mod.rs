//! Hadoop's `<configuration>` files, merged into one table of keys.
//!
//! The table also collects the diagnostics, since almost every one is about a key, and remembers
//! which keys were read, so that none is ignored in silence.

mod file;
mod getters;
mod missed;
mod variables;

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;

pub(crate) use file::{Property, PropertyFile};
pub(crate) use missed::MissedKeys;
pub(crate) use variables::expand;

use crate::diagnostic::{Diagnostic, Place, Severity};
use crate::loaded::Setting;

/// Keys that `YarnConfiguration.addDeprecatedKeys` renames, and still reads under the old name.
const RENAMED: [(&str, &str); 2] = [
    ("yarn.resourcemanager.display.per-user-apps", "yarn.webapp.filter-entity-list-by-user"),
    (
        "yarn.resourcemanager.system-metrics-publisher.enabled",
        "yarn.system-metrics-publisher.enabled",
    ),
];

#[derive(Debug)]
struct Entry {
    value: String,
    place: Place,
    read: Cell<bool>,
}

/// The keys in force, with typed reads that accept what Hadoop's `Configuration` accepts.
///
/// A read gives `None` for a key that is not set, and for a value that does not parse, which it
/// reports with its file and line. [`Loaded::read`](crate::Loaded::read) lends one.
#[derive(Debug, Default)]
pub struct Properties {
    entries: BTreeMap<String, Entry>,
    finals: BTreeSet<String>,
    blank_is_unset: bool,
    missed: RefCell<MissedKeys>,
    diagnostics: RefCell<Vec<Diagnostic>>,
}

impl Properties {
    /// The keys of a finished reading, for a further reader.
    pub(crate) fn of_settings(settings: &BTreeMap<String, Setting>) -> Self {
        let mut properties = Self { blank_is_unset: true, ..Self::default() };
        for (key, Setting { value, place, was_read }) in settings {
            properties.insert(key, value.clone(), place.clone());
            if *was_read {
                properties.mark_read(key);
            }
        }
        properties
    }

    /// Adds a property from a file. It replaces an earlier one, unless that was `final`.
    pub(crate) fn add(&mut self, property: Property) {
        let Property { key, value, is_final, place } = property;
        let key = current_name(&key);
        // `Configuration.loadProperty` passes over an empty value: it does not clear an earlier one.
        if let Some(value) = value {
            let earlier = self.entries.get(key);
            let differs = earlier.is_none_or(|earlier| earlier.value != value);
            if self.finals.contains(key) {
                if differs {
                    let by = earlier.map(|it| format!(" at {}", it.place)).unwrap_or_default();
                    self.warn_at(&place, format!("{key} has no effect here: it is final{by}"));
                }
                return;
            }
            if let Some(earlier) = earlier.filter(|it| it.place.file == place.file)
                && (differs || key.starts_with("yarn.scheduler."))
            {
                let line = earlier.place.line.unwrap_or_default();
                let message = match differs {
                    true => format!("{key} is set twice; this replaces the value of line {line}"),
                    false => format!("{key} is set twice, here and on line {line}; remove one"),
                };
                self.warn_at(&place, message);
            }
            self.insert(key, value, place);
        } else if let Some(earlier) = self.entries.get(key) {
            let message = format!("{key} is empty, which leaves the value of {}", earlier.place);
            self.warn_at(&place, message);
        }
        if is_final {
            self.finals.insert(key.to_owned());
        }
    }

    /// Sets a key whatever the files say, `final` included.
    pub(crate) fn insert(&mut self, key: &str, value: String, mut place: Place) {
        [key, &value].into_iter().for_each(|text| place.holds(text));
        let entry = Entry { value, place, read: Cell::new(false) };
        self.entries.insert(current_name(key).to_owned(), entry);
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.entries.remove(key);
    }

    /// A key's value as it was written. Asking does not count as reading it.
    pub(crate) fn written(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(|entry| entry.value.as_str())
    }

    /// Whether a key is set. Asking does not count as reading it.
    pub(crate) fn contains(&self, key: &str) -> bool {
        self.entry(key).is_some()
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        let entry = self.entries.get(key);
        if entry.is_none() {
            self.missed.borrow_mut().push(key);
        }
        entry
    }

    /// The keys that would have had an effect, had they been set.
    pub(crate) fn missed(&self) -> Ref<'_, MissedKeys> {
        self.missed.borrow()
    }

    /// The keys that start with `prefix`, in full and in order. None counts as read.
    pub fn keys_under(&self, prefix: &str) -> Vec<String> {
        let from = self.entries.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.map(|(key, _)| key).take_while(|key| key.starts_with(prefix)).cloned().collect()
    }

    /// Warns of each key under `prefix` that was not read, and lists those that were asked for.
    pub fn warn_of_unread(&self, prefix: &str) {
        let is_read = |key: &String| self.entries[key].read.get();
        let (mut known, unknown): (BTreeSet<_>, _) =
            self.keys_under(prefix).into_iter().partition(is_read);
        self.missed().for_each(|key| known.extend(key.starts_with(prefix).then(|| key.to_owned())));
        let known = Vec::from_iter(known.iter().filter_map(|key| key.strip_prefix(prefix)));
        let why = format!("niddy has no such setting; under {prefix} are {}", known.join(", "));
        unknown.iter().for_each(|key| self.warn_of(key, &why));
    }

    /// Records that a key was acted on, so that it gets no warning for having no effect.
    pub(crate) fn mark_read(&self, key: &str) {
        if let Some(entry) = self.entries.get(key) {
            entry.read.set(true);
        }
    }

    /// The keys that nobody has read.
    pub fn unread(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|(_, entry)| !entry.read.get()).map(|(key, _)| key.as_str())
    }

    /// Where a key is set. For a key that is not, the best place to look: where its queue is
    /// declared, or else nowhere.
    pub(crate) fn place(&self, key: &str) -> Place {
        let declaration = |queue: &str| {
            let element = self.entries.get(queue).filter(|_| queue.starts_with("root"));
            element.or_else(|| self.entries.get(&format!("{queue}.queues")))
        };
        let mut prefixes = key.rmatch_indices('.').map(|(dot, _)| &key[..dot]);
        let entry = self.entries.get(key).or_else(|| prefixes.find_map(declaration));
        entry.map(|entry| entry.place.clone()).unwrap_or_default()
    }

    /// Reports an error at a key's place. The message names the key itself.
    pub(crate) fn error(&self, key: &str, message: impl Into<String>) {
        self.error_at(&self.place(key), message);
    }

    /// Reports a warning at a key's place. The message names the key itself.
    pub(crate) fn warn(&self, key: &str, message: impl Into<String>) {
        self.warn_at(&self.place(key), message);
    }

    pub(crate) fn error_at(&self, place: &Place, message: impl Into<String>) {
        self.report(Diagnostic::error(place, message));
    }

    pub(crate) fn warn_at(&self, place: &Place, message: impl Into<String>) {
        self.report(Diagnostic::warning(place, message));
    }

    /// Warns that a key that is set has no effect, and why.
    pub fn no_effect(&self, key: &str, why: &str) {
        self.mark_read(key);
        self.warn(key, format!("{key} has no effect: {why}"));
    }

    /// Warns that a key that is set needs a `feature` that niddy does not have.
    pub(crate) fn unsupported(&self, key: &str, feature: &str) {
        self.no_effect(key, &format!("niddy does not support {feature}"));
    }

    /// Reports any problem, such as one in a file that a key names.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.diagnostics.borrow().iter().any(|it| it.severity() == Severity::Error)
    }

    /// All that was reported, without repeats: a key that many queues inherit is read many times.
    pub(crate) fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut seen = HashSet::new();
        self.diagnostics
            .take()
            .into_iter()
            .filter(|it| !it.is_noise() && seen.insert(it.clone()))
            .collect()
    }

    /// The keys in force, expanded.
    pub(crate) fn settings(&self) -> BTreeMap<String, Setting> {
        let setting = |entry: &Entry| Setting {
            // Only a key that was acted on is worth the work, which a hostile file could multiply.
            value: (entry.read.get().then(|| self.expand(&entry.value).ok()).flatten())
                .unwrap_or_else(|| entry.value.clone()),
            place: entry.place.clone(),
            was_read: entry.read.get(),
        };
        self.entries.iter().map(|(key, entry)| (key.clone(), setting(entry))).collect()
    }
}

fn current_name(key: &str) -> &str {
    RENAMED.iter().find(|(old, _)| *old == key).map_or(key, |(_, new)| new)
}
