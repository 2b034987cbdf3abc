//! JSON objects whose fields remember where they stand, and whether anybody read them.
//!
//! Values stay slices of the file's text until a reader asks for them. That gives every error its
//! line, and keeps a large file from being held twice.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::assumptions::Assumptions;
use crate::error::excerpt;
use crate::source::Source;
use crate::{Error, limits};

/// Most releases of Hadoop write a map as one object that repeats this field.
const REPEATED: &str = "entry";

/// Gives `visit` each object of a file: they follow each other, or stand in one list.
pub(crate) fn for_each_object<'a>(
    source: &'a Source,
    mut visit: impl FnMut(Object<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    let start = source.text.trim_start();
    if !start.is_empty() && !start.starts_with(['{', '[', '/']) {
        let first_line = excerpt(start.lines().next().unwrap_or_default());
        return Err(source.error(start, format!("expected JSON, but found `{first_line}`")));
    }
    for value in serde_json::Deserializer::from_str(&source.text).into_iter::<&RawValue>() {
        let text = value.map_err(|cause| syntax_error(source, &cause))?.get();
        if text.starts_with('[') {
            items(source, text)?.try_for_each(|item| visit(item?))?;
        } else {
            visit(Object::parse(source, text)?)?;
        }
    }
    Ok(())
}

fn items<'a>(
    source: &'a Source,
    list: &'a str,
) -> Result<impl Iterator<Item = Result<Object<'a>, Error>>, Error> {
    let items: Vec<&RawValue> =
        serde_json::from_str(list).map_err(|cause| source.error(list, cause_of(&cause)))?;
    Ok(items.into_iter().map(|item| Object::parse(source, item.get())))
}

/// Names the slips that people make in JSON written by hand.
pub(crate) fn syntax_error(source: &Source, cause: &serde_json::Error) -> Error {
    let earlier_lines = source.text.split_inclusive('\n').take(cause.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + cause.column().saturating_sub(1);
    let (before, after) = source.text.as_bytes().split_at(offset.min(source.text.len()));
    let found = after.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let why = match (found.first(), before.trim_ascii_end().last()) {
        _ if cause.is_eof() => "the file ends in the middle of a value: is it cut short?".into(),
        (Some(b'/' | b'#'), _) => "JSON has no comments: remove this one".into(),
        (Some(b'}' | b']'), Some(b',')) => "remove the comma before the closing bracket".into(),
        (Some(b'\''), _) => "JSON needs double quotes, not single ones".into(),
        (Some(b','), Some(b'}')) => {
            "remove the comma, or put all objects inside `[` and `]`".into()
        }
        _ => {
            format!("{}, at `{}`", cause_of(cause), excerpt(String::from_utf8_lossy(found).trim()))
        }
    };
    Error::in_file(source.name, Some(cause.line()), format!("invalid JSON: {why}"))
}

/// serde_json's message without its position, which may be relative to a part of the file.
fn cause_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned()
}

/// One JSON object. Reading a field takes it out, so that what is left was ignored.
pub(crate) struct Object<'a> {
    source: &'a Source<'a>,
    text: &'a str,
    fields: Vec<Field<'a>>,
}

struct Field<'a> {
    name: Cow<'a, str>,
    /// The value as it is written, quotes and all.
    text: &'a str,
}

impl<'a> Object<'a> {
    fn parse(source: &'a Source, text: &'a str) -> Result<Self, Error> {
        if !text.starts_with('{') {
            return Err(source.error(text, format!("expected an object, not {}", excerpt(text))));
        }
        let Fields(mut fields) =
            serde_json::from_str(text).map_err(|cause| source.error(text, cause_of(&cause)))?;
        for (index, field) in fields.iter().enumerate() {
            if fields[..index].iter().any(|earlier| earlier.name == field.name)
                && field.name != REPEATED
            {
                let message = format!("`{}` is given twice: keep one", excerpt(&field.name));
                return Err(source.error(field.text, message));
            }
        }
        fields.retain(|field| field.text != "null");
        Ok(Self { source, text, fields })
    }

    /// An error at the object's first line.
    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        self.source.error(self.text, message)
    }

    /// An error for a field that `what` needs.
    pub(crate) fn missing(&self, what: &str, name: &str) -> Error {
        self.error(format!("this {what} has no `{name}`"))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
    }

    /// Whether it is `{"name": ...}`, as each REST reply is. An empty one may hold null.
    pub(crate) fn wraps(&self, name: &str) -> bool {
        self.has(name) || (self.is_empty() && self.text.contains(&format!("\"{name}\"")))
    }

    pub(crate) fn is_object(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name && field.text.starts_with('{'))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// A field whose name is wrong only in case or punctuation is refused. Hadoop would ignore it
    /// and use a default, which is never what its author meant.
    fn take(&mut self, name: &str) -> Result<Option<Field<'a>>, Error> {
        if let Some(index) = self.fields.iter().position(|field| field.name == name) {
            return Ok(Some(self.fields.remove(index)));
        }
        match self.fields.iter().find(|field| letters(&field.name).eq(letters(name))) {
            Some(slip) => {
                let message = format!("write `{name}`, not `{}`", excerpt(&slip.name));
                Err(self.source.error(slip.text, message))
            }
            None => Ok(None),
        }
    }

    /// A name, trimmed. A number counts as its digits, and an empty name as none.
    pub(crate) fn name(&mut self, name: &str) -> Result<Option<Cow<'a, str>>, Error> {
        let Some(field) = self.take(name)? else { return Ok(None) };
        match field.scalar() {
            Some(text) if text.len() <= limits::NAME_BYTES => {
                Ok((!text.is_empty()).then_some(text))
            }
            _ => {
                Err(self
                    .invalid(&field, &format!("a name of at most {} bytes", limits::NAME_BYTES)))
            }
        }
    }

    /// A scalar or `true` or `false` through `read`, whose error says what is wrong after "but".
    pub(crate) fn parsed<T>(
        &mut self,
        name: &str,
        read: fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let Some(field) = self.take(name)? else { return Ok(None) };
        let (text, found) = (field.scalar().unwrap_or(field.text.into()), excerpt(field.text));
        let refuse = |why| self.source.error(field.text, format!("`{name}` is {found}, but {why}"));
        (!text.is_empty()).then(|| read(&text).map_err(refuse)).transpose()
    }

    /// An object whose fields are all names.
    pub(crate) fn names_by_name(&mut self, name: &str) -> Result<BTreeMap<String, String>, Error> {
        let Some(field) = self.take(name)? else { return Ok(BTreeMap::new()) };
        let read = |item: &Field| match item.scalar() {
            Some(value) => Ok((item.name.trim().to_owned(), value.into_owned())),
            None => Err(self.invalid(item, "a name")),
        };
        Object::parse(self.source, field.text)?.fields.iter().map(read).collect()
    }

    /// Text of any length, trimmed, unless it is empty or is no text.
    pub(crate) fn text(&mut self, name: &str) -> Result<Option<Cow<'a, str>>, Error> {
        Ok(self.take(name)?.and_then(|field| field.scalar()).filter(|text| !text.is_empty()))
    }

    /// Whether a field is `true`.
    pub(crate) fn is_true(&mut self, name: &str) -> Result<bool, Error> {
        Ok(self.take(name)?.is_some_and(|field| field.text.trim_matches('"') == "true"))
    }

    /// A whole number up to `most`, unless it is negative, which is how Hadoop says "unknown".
    pub(crate) fn known(&mut self, name: &str, most: u64) -> Result<Option<u64>, Error> {
        Ok(self.integer(name, i64::MIN, most)?.and_then(|number| number.try_into().ok()))
    }

    /// The items of a list of names or numbers. One that stands alone is a list of one.
    pub(crate) fn names(&self, name: &str) -> Result<Vec<Cow<'a, str>>, Error> {
        let read = |item: &Field<'a>| item.scalar().ok_or_else(|| self.invalid(item, "a name"));
        let Some(field) = self.fields.iter().find(|field| field.name == name) else {
            return Ok(Vec::new());
        };
        field.items().iter().map(read).collect()
    }

    /// The items of a list of whole numbers from 0 to `most`.
    pub(crate) fn counts(&mut self, name: &str, most: u64) -> Result<Vec<u64>, Error> {
        let items = self.take(name)?.map(|field| field.items()).unwrap_or_default();
        items.iter().map(|item| Ok(self.integer_in(item, 0, most)?.unsigned_abs())).collect()
    }

    /// The objects at the end of a path of fields. Hadoop writes a list of one as that one, and an
    /// empty list as null or `""`, so each step takes any of these.
    pub(crate) fn under(&mut self, path: &[&str]) -> Result<Vec<Object<'a>>, Error> {
        let Some((name, rest)) = path.split_first() else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        while let Some(field) = self.take(name)? {
            for item in field.items().iter().filter(|item| item.text != "\"\"") {
                let mut object = Object::parse(self.source, item.text)?;
                match rest {
                    [] => found.push(object),
                    _ => found.extend(object.under(rest)?),
                }
            }
        }
        Ok(found)
    }

    /// A whole number from 0 to `most`. As in Hadoop, it may stand in quotes.
    pub(crate) fn count(&mut self, name: &str, most: u64) -> Result<Option<u64>, Error> {
        Ok(self.integer(name, 0, most)?.map(i64::unsigned_abs))
    }

    /// A whole number from `least` to `most`.
    pub(crate) fn integer(
        &mut self,
        name: &str,
        least: i64,
        most: u64,
    ) -> Result<Option<i64>, Error> {
        self.take(name)?.map(|field| self.integer_in(&field, least, most)).transpose()
    }

    fn integer_in(&self, field: &Field, least: i64, most: u64) -> Result<i64, Error> {
        (field.scalar().and_then(|text| whole_number(&text)))
            .filter(|&number| number >= least && i128::from(number) <= i128::from(most))
            .ok_or_else(|| match least {
                i64::MIN => self.invalid(field, &format!("a whole number of at most {most}")),
                _ => self.invalid(field, &format!("a whole number from {least} to {most}")),
            })
    }

    /// Every field not yet read that holds a number and is named `prefix` + something: that
    /// something, and the number.
    pub(crate) fn amounts(&mut self, prefix: &str, most: u64) -> Result<Vec<(String, i64)>, Error> {
        let is_amount = |field: &mut Field| {
            field.name.len() > prefix.len()
                && field.name.starts_with(prefix)
                && field.scalar().is_some_and(|text| whole_number(&text).is_some())
        };
        let fields: Vec<Field> = self.fields.extract_if(.., is_amount).collect();
        let amount = |field: &Field| {
            Ok((field.name[prefix.len()..].to_owned(), self.integer_in(field, 0, most)?))
        };
        fields.iter().map(amount).collect()
    }

    /// The objects in a list.
    pub(crate) fn objects(
        &mut self,
        name: &str,
    ) -> Result<Option<impl Iterator<Item = Result<Object<'a>, Error>> + use<'a>>, Error> {
        match self.take(name)? {
            Some(field) if field.text.starts_with('[') => items(self.source, field.text).map(Some),
            Some(field) => Err(self.invalid(&field, "a list in `[` and `]`")),
            None => Ok(None),
        }
    }

    /// Names the fields that nobody read.
    pub(crate) fn ignore_the_rest(&self, assumptions: &mut Assumptions) {
        self.fields.iter().for_each(|field| assumptions.ignore_field(&field.name));
    }

    fn invalid(&self, field: &Field, wanted: &str) -> Error {
        let (name, found) = (excerpt(&field.name), excerpt(field.text));
        self.source.error(field.text, format!("`{name}` is {found}, but must be {wanted}"))
    }
}

impl<'a> Field<'a> {
    /// Each item of a list as a field of this name, or else the field itself.
    fn items(&self) -> Vec<Field<'a>> {
        let item = |text| Field { name: self.name.clone(), text };
        match serde_json::from_str::<Vec<&RawValue>>(self.text) {
            Ok(list) => list.into_iter().map(|value| item(value.get())).collect(),
            Err(_) => vec![item(self.text)],
        }
    }

    /// The trimmed text of a string, or the digits of a number.
    fn scalar(&self) -> Option<Cow<'a, str>> {
        if self.text.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            return Some(Cow::Borrowed(self.text));
        }
        Some(match serde_json::from_str::<Text>(self.text).ok()?.0 {
            Cow::Borrowed(text) => Cow::Borrowed(text.trim()),
            Cow::Owned(text) => Cow::Owned(text.trim().to_owned()),
        })
    }
}

pub(crate) fn too_many_fields() -> String {
    format!("an object may have at most {} fields", limits::FIELDS)
}

/// Last first, since most names start alike.
fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
}

/// Also takes `2048.0` and `6e4`, which data-frame libraries write for whole numbers.
pub(crate) fn whole_number(text: &str) -> Option<i64> {
    const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    text.parse().ok().or_else(|| {
        let number: f64 = text.parse().ok()?;
        (number.fract() == 0.0 && number.abs() < EXACT_BELOW).then_some(number as i64)
    })
}

/// A JSON string, borrowed from the file unless it holds an escape.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's fields in the file's order. A map would hide a repeated one.
struct Fields<'a>(Vec<Field<'a>>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Text(name), value)) = map.next_entry::<Text, &RawValue>()? {
            if self.0.len() == limits::FIELDS {
                return Err(de::Error::custom(too_many_fields()));
            }
            self.0.push(Field { name, text: value.get() });
        }
        Ok(self)
    }
}
