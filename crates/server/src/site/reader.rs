//! Typed reads of the server's keys, which report what is wrong with its file and line.

use std::collections::BTreeSet;
use std::path::Path;

use niddy_config::{Diagnostic, Loaded, Severity};

/// So that sums and small multiples of times never overflow. It is over 200 years of milliseconds.
const LARGEST_NUMBER: u64 = 1 << 43;
const OWN_PREFIXES: [&str; 2] = ["niddy.server.", "niddy.web."];

pub(super) struct Reader<'a> {
    pub(super) loaded: &'a Loaded,
    diagnostics: Vec<Diagnostic>,
    asked: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(loaded: &'a Loaded) -> Self {
        Self { loaded, diagnostics: Vec::new(), asked: BTreeSet::new() }
    }

    /// The trimmed value, unless that is empty.
    pub(super) fn text(&mut self, key: &str) -> Option<String> {
        self.asked.insert(key.to_owned());
        Some(self.loaded.value(key)?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(super) fn list(&mut self, key: &str) -> Vec<String> {
        let text = self.text(key).unwrap_or_default();
        let items = text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty());
        items.map(str::to_owned).collect()
    }

    pub(super) fn is_on(&mut self, key: &str) -> bool {
        let Some(text) = self.text(key) else { return false };
        text.to_ascii_lowercase().parse().unwrap_or_else(|_| {
            self.warn(key, "that is not true or false, so it is off");
            false
        })
    }

    pub(super) fn whole(&mut self, key: &str) -> Option<i64> {
        let parsed = self.text(key)?.parse().ok();
        if parsed.is_none() {
            self.error(key, "expected a whole number, with no unit or separator");
        }
        parsed
    }

    /// A number above 0.
    pub(super) fn positive(&mut self, key: &str, default: u64) -> u64 {
        match self.whole(key) {
            Some(number @ 1..) => number.unsigned_abs().min(LARGEST_NUMBER),
            Some(_) => {
                self.error(key, "it must be at least 1");
                default
            }
            None => default,
        }
    }

    pub(super) fn error(&mut self, key: &str, why: &str) {
        self.report(Severity::Error, key, why);
    }

    pub(super) fn warn(&mut self, key: &str, why: &str) {
        self.report(Severity::Warning, key, why);
    }

    /// Reports a problem in a file that a key names.
    pub(super) fn error_in(&mut self, file: &Path, line: Option<u32>, message: String) {
        self.diagnostics.push(Diagnostic::new(Severity::Error, message).with_place(file, line));
    }

    fn report(&mut self, severity: Severity, key: &str, why: &str) {
        let value = self.text(key).unwrap_or_default();
        let diagnostic = Diagnostic::new(severity, format!("{key} is {value:?}: {why}"));
        let place = self.loaded.setting(key).and_then(|it| Some((it.file()?, it.line())));
        self.diagnostics.push(match place {
            Some((file, line)) => diagnostic.with_place(file, line),
            None => diagnostic,
        });
    }

    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        let asked = self.asked.clone();
        for prefix in OWN_PREFIXES {
            let known = Vec::from_iter(asked.iter().filter_map(|key| key.strip_prefix(prefix)));
            let why = format!("niddy has no such setting; under {prefix} are {}", known.join(", "));
            for key in self.loaded.keys().filter(|it| it.starts_with(prefix)) {
                if !asked.contains(key) {
                    self.warn(key, &why);
                }
            }
        }
        self.diagnostics
    }
}
