//! Typed reads, which accept what Hadoop's getters accept.

use super::Properties;
use crate::java;

impl Properties {
    /// The value with its variables expanded. It is not trimmed: in an ACL a space has a meaning.
    pub(crate) fn get(&self, key: &str) -> Option<String> {
        let entry = self.entry(key)?;
        entry.read.set(true);
        let value =
            self.expand(&entry.value).map_err(|why| self.error(key, format!("{key} {why}")));
        value.ok().filter(|value| !(self.blank_is_unset && value.trim().is_empty()))
    }

    /// The value with its variables expanded, and trimmed.
    pub fn trimmed(&self, key: &str) -> Option<String> {
        self.get(key).map(|value| java::trim(&value).to_owned())
    }

    /// Items between commas or line breaks, each trimmed. Empty items at the end are dropped.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        self.first_items(key, usize::MAX)
    }

    /// The same, up to so many.
    pub(crate) fn first_items(&self, key: &str, most: usize) -> Option<Vec<String>> {
        let value = self.get(key)?;
        let value = value.trim_end_matches(|last| last == ',' || last <= ' ');
        let items = value.split_terminator(',').map(java::trim).flat_map(|between_commas| {
            let lines = between_commas.split('\n').map(java::trim);
            lines.filter(move |line| !line.is_empty() || between_commas.is_empty())
        });
        Some(items.take(most).map(str::to_owned).collect())
    }

    /// The trimmed value through `parse`, whose error says why the value is wrong.
    pub fn parsed<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let value = self.trimmed(key)?;
        parse(&value).map_err(|why| self.refuse(key, &hidden_cause(&value).unwrap_or(why))).ok()
    }

    pub(crate) fn int(&self, key: &str) -> Option<i32> {
        self.parsed(key, |text| {
            i32::try_from(whole_number(text)?).map_err(|_| "it does not fit in 32 bits".to_owned())
        })
    }

    /// A whole number, in decimal or in hexadecimal after `0x`.
    pub fn long(&self, key: &str) -> Option<i64> {
        self.parsed(key, whole_number)
    }

    pub(crate) fn float(&self, key: &str) -> Option<f32> {
        self.parsed(key, |text| java::float(text).ok_or_else(not_a_number))
    }

    pub(crate) fn double(&self, key: &str) -> Option<f64> {
        self.parsed(key, |text| java::double(text).ok_or_else(not_a_number))
    }

    /// Hadoop's `Configuration.getBoolean` falls back on the default for anything but `true` and
    /// `false`, so that only warns.
    pub fn boolean(&self, key: &str) -> Option<bool> {
        let value = self.trimmed(key)?;
        let parsed = value.to_ascii_lowercase().parse().ok();
        if parsed.is_none() {
            let message = format!("{key} is {value:?}, not true or false, so its default applies");
            self.warn(key, message);
        }
        parsed
    }

    /// Whether a switch that is off by default is on.
    pub fn is_on(&self, key: &str) -> bool {
        self.boolean(key) == Some(true)
    }

    /// Reports a key's value as an error, and why.
    pub fn refuse(&self, key: &str, why: &str) {
        self.error(key, self.describe(key, why));
    }

    /// The same, for a value that must not be shown.
    pub fn refuse_secret(&self, key: &str, why: &str) {
        self.error(key, format!("{key} is refused: {why}"));
    }

    /// Reports a key's value with a warning, and why.
    pub fn warn_of(&self, key: &str, why: &str) {
        self.warn(key, self.describe(key, why));
    }

    fn describe(&self, key: &str, why: &str) -> String {
        format!("{key} is {:?}: {why}", self.trimmed(key).unwrap_or_default())
    }

    /// A number from `read` that must not be negative.
    pub(crate) fn unsigned<T, U: TryFrom<T>>(
        &self,
        key: &str,
        read: fn(&Self, &str) -> Option<T>,
    ) -> Option<U> {
        read(self, key)?.try_into().map_err(|_| self.refuse(key, "it must not be negative")).ok()
    }
}

fn whole_number(text: &str) -> Result<i64, String> {
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    let number = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => i64::from_str_radix(&format!("{sign}{hex}"), 16).ok(),
        None => java::long(text),
    };
    number.ok_or_else(|| "expected a whole number, with no unit or separator".to_owned())
}

fn not_a_number() -> String {
    "expected a number such as 0.5, with no unit".to_owned()
}

/// A reason for a bad value that lies outside the value's own syntax.
fn hidden_cause(value: &str) -> Option<String> {
    if let Some(variable) = super::variables::first(value) {
        Some(format!("the variable {} is not set, or refers to itself", &value[variable]))
    } else if value.contains("{{") {
        Some("this is a template's placeholder; give the file that it renders".to_owned())
    } else {
        None
    }
}
