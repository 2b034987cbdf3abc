//! A saved `/ws/v1/cluster/scheduler-conf` or `/conf` reply in JSON, as the XML that it stands for.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::diagnostic::{Diagnostic, Place};
use crate::xml::{Element, MAX_BYTES};

/// Some releases wrap the list in `configuration`, and `/conf` calls it `properties`.
#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    configuration: Option<Box<Reply<'a>>>,
    #[serde(borrow, alias = "properties")]
    property: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "key")]
    name: String,
    #[serde(default)]
    value: Value,
}

/// The reply as a `<configuration>`, or `None` if `bytes` are no such reply.
pub(crate) fn parse(file: &Path, bytes: &[u8]) -> Option<Result<Element, Diagnostic>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_reply = text.trim_start().starts_with('{') && text.contains("\"propert");
    if !is_reply || bytes.len() > MAX_BYTES {
        return None;
    }
    let file = Place::in_file(file);
    if is_malformed {
        return Some(Err(Diagnostic::error(&file, "this is not UTF-8 text; save it as UTF-8")));
    }
    let reply: Reply = match serde_json::from_str(&text) {
        Ok(reply) => reply,
        Err(cause) => {
            let message = format!("this saved reply is not valid JSON: {cause}; save it again");
            return Some(Err(Diagnostic::error(&file.at_line(cause.line() as u64), message)));
        }
    };
    let entries = reply.property.or_else(|| reply.configuration?.property)?;
    let (mut line, mut counted) = (1, 0);
    let properties = entries.into_iter().map(|entry| {
        let offset = entry.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..offset].matches('\n').count() as u64;
        counted = offset;
        property(entry, file.at_line(line))
    });
    Some(properties.collect::<Result<_, _>>().map(|children| Element {
        name: "configuration".to_owned(),
        children,
        place: file.clone(),
        ..Element::default()
    }))
}

fn property(entry: &RawValue, place: Place) -> Result<Element, Diagnostic> {
    let refuse = || Diagnostic::error(&place, "a property needs one `name` and one plain `value`");
    let Entry { name, value } = serde_json::from_str(entry.get()).map_err(|_| refuse())?;
    let value = match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::Array(_) | Value::Object(_) => return Err(refuse()),
    };
    let element = |name: &str, text| Element {
        name: name.to_owned(),
        text,
        place: place.clone(),
        ..Element::default()
    };
    let children = vec![element("name", name), element("value", value)];
    Ok(Element { children, ..element("property", String::new()) })
}
