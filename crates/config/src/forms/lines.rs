//! Lines of `key=value`, as Ambari's Scheduler box shows them.

use super::property;
use crate::diagnostic::{Diagnostic, Place};
use crate::xml::{Element, MAX_ELEMENTS};

pub(super) fn resembles(text: &str) -> bool {
    let is_assignment = |line: &str| line.trim_start().starts_with("yarn.") && line.contains('=');
    !text.starts_with(['<', '{']) && !text.contains("<property") && text.lines().any(is_assignment)
}

pub(super) fn read(text: &str, file: &Place) -> Result<Vec<Element>, Diagnostic> {
    let is_blank = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let read = |(line, number): (&str, u64)| {
        let place = file.at_line(number);
        let is_key = |key: &str| !key.trim().is_empty() && !key.trim().contains([' ', '\t', '"']);
        let Some((key, value)) = line.split_once('=').filter(|(key, _)| is_key(key)) else {
            return Err(Diagnostic::error(&place, "expected key=value, or a comment after #"));
        };
        // In an ACL a leading space has a meaning, so only that of `key = value` is dropped.
        let value = value.strip_prefix(' ').filter(|_| key.ends_with(' ')).unwrap_or(value);
        Ok(property(key.to_owned(), value.to_owned(), &place))
    };
    if text.trim_end().replace("\r\n", "").contains('\r') {
        return Err(Diagnostic::error(
            file,
            "its lines end in a bare carriage return; save it with line feeds",
        ));
    }
    let settings = text.lines().zip(1..).filter(|(line, _)| !is_blank(line));
    if settings.clone().count() > MAX_ELEMENTS {
        let message = format!("the file has over the limit of {MAX_ELEMENTS} settings");
        return Err(Diagnostic::error(file, message));
    }
    settings.map(read).collect()
}
