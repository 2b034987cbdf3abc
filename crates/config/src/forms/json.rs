//! JSON values that know their lines. Each stays a slice of the text until it is asked for.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::diagnostic::{Diagnostic, Place};
use crate::xml::{MAX_DEPTH, MAX_ELEMENTS};

/// The deepest nesting, which also bounds every recursion. Each level of queues is an object in a list.
const MAX_NESTING: usize = 2 * MAX_DEPTH;

/// The deepest that a search for settings goes. Ambari's replies nest them five deep.
const MAX_SEARCH_DEPTH: usize = 8;

pub(super) struct Text<'a> {
    text: &'a str,
    /// The offset of each line break.
    breaks: Vec<usize>,
    /// With a line, the text was a string on that line of the file.
    origin: Place,
}

impl<'a> Text<'a> {
    pub(super) fn new(text: &'a str, origin: Place) -> Result<Self, Diagnostic> {
        check_limits(text).map_err(|why| Diagnostic::error(&origin, why))?;
        Ok(Self {
            text,
            breaks: text.match_indices('\n').map(|(offset, _)| offset).collect(),
            origin,
        })
    }

    pub(super) fn root(&self) -> Result<Json<'_>, Diagnostic> {
        let raw: &RawValue = serde_json::from_str(self.text).map_err(|cause| {
            Diagnostic::error(
                &self.place_of(cause.line()),
                format!("this is not valid JSON: {cause}"),
            )
        })?;
        Ok(Json { raw: raw.get(), within: self })
    }

    fn place_of(&self, line: usize) -> Place {
        self.origin.at_line(self.origin.line.map_or(line as u64, u64::from))
    }
}

/// Counts the brackets and commas outside strings, which takes no memory.
fn check_limits(text: &str) -> Result<(), String> {
    let (mut is_in_string, mut is_escaped, mut depth, mut values) = (false, false, 0_usize, 1);
    for byte in text.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => is_escaped = byte == b'\\',
            b'{' | b'[' => (depth, values) = (depth + 1, values + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(format!("values nest deeper than the limit of {MAX_NESTING}"));
        } else if values > MAX_ELEMENTS {
            return Err(format!("the file has over the limit of {MAX_ELEMENTS} values"));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) struct Json<'a> {
    raw: &'a str,
    within: &'a Text<'a>,
}

impl<'a> Json<'a> {
    pub(super) fn place(self) -> Place {
        let offset = self.raw.as_ptr().addr() - self.within.text.as_ptr().addr();
        self.within.place_of(1 + self.within.breaks.partition_point(|&at| at < offset))
    }

    pub(super) fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&self.place(), message)
    }

    pub(super) fn is_object(self) -> bool {
        self.raw.starts_with('{')
    }

    pub(super) fn is_list(self) -> bool {
        self.raw.starts_with('[')
    }

    /// An object's fields that are not null, in order and with any repeats.
    pub(super) fn fields(self) -> Vec<(String, Self)> {
        let fields = serde_json::Deserializer::from_str(self.raw).deserialize_map(Fields);
        let present = fields.unwrap_or_default().into_iter().filter(|(_, raw)| *raw != "null");
        present.map(|(name, raw)| (name, Self { raw, ..self })).collect()
    }

    /// The first field that has one of these `names`, in any case.
    pub(super) fn get(self, names: &[&str]) -> Option<Self> {
        let is_wanted = |name: &str| names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name));
        self.fields().into_iter().find(|(name, _)| is_wanted(name)).map(|(_, value)| value)
    }

    pub(super) fn items(self) -> Vec<Self> {
        let items: Vec<&RawValue> = serde_json::from_str(self.raw).unwrap_or_default();
        items.into_iter().map(|item| Self { raw: item.get(), ..self }).collect()
    }

    /// A string's text, or a number or a boolean as it is written.
    pub(super) fn scalar(self) -> Option<String> {
        match self.raw.starts_with('"') {
            true => serde_json::from_str(self.raw).ok(),
            false => (!self.is_object() && !self.is_list()).then(|| self.raw.to_owned()),
        }
    }

    pub(super) fn text_of(self, names: &[&str]) -> Option<String> {
        self.get(names)?.scalar()
    }

    /// Offers `visit` each object with the name of its field, and looks inside those that it asks to.
    pub(super) fn search(self, visit: &mut impl FnMut(&str, Self) -> bool) {
        let mut open = vec![(String::new(), self, 0)];
        while let Some((name, value, depth)) = open.pop() {
            let inner = match value.is_object() {
                _ if depth == MAX_SEARCH_DEPTH => continue,
                true if visit(&name, value) => value.fields(),
                true => continue,
                false => value.items().into_iter().map(|item| (name.clone(), item)).collect(),
            };
            open.extend(inner.into_iter().rev().map(|(name, value)| (name, value, depth + 1)));
        }
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Vec<(String, &'de str)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut fields = Vec::new();
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            fields.push((name, value.get()));
        }
        Ok(fields)
    }
}
