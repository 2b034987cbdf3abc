//! A configuration as its owner keeps it before any XML exists, read into the XML that it stands for.
//!
//! Such a file often holds passwords, so no message here quotes a value.

mod cloudera;
mod json;
mod lines;
mod reply;
mod sections;

use std::path::Path;

use self::json::{Json, Text};
use crate::diagnostic::{Diagnostic, Place};
use crate::xml::Element;

/// A `<configuration>` or an `<allocations>`, and what was left out of it.
#[derive(Default)]
pub(crate) struct Converted {
    pub(crate) root: Element,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Whether it only changes the files that Hadoop ships, as EMR's classifications do.
    pub(crate) is_partial: bool,
}

/// `None` if `bytes` are in none of these forms.
pub(crate) fn parse(file: &Path, bytes: &[u8]) -> Option<Result<Converted, Diagnostic>> {
    if bytes.trim_ascii_start().starts_with(b"<") {
        return None;
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let start = text.trim_start();
    let is_json =
        start.starts_with(['{', '[']) && !start.starts_with("{%") && !start.starts_with("{{");
    if !(is_json || lines::resembles(start)) {
        return None;
    }
    let file = Place::in_file(file);
    Some(match (is_malformed, is_json) {
        (true, _) => Err(Diagnostic::error(&file, "this is not UTF-8 text; save it as UTF-8")),
        (false, true) => Text::new(&text, file).and_then(|text| text.root().and_then(from_json)),
        (false, false) => {
            lines::read(&text, &file).map(|properties| configuration(properties, file))
        }
    })
}

fn from_json(root: Json) -> Result<Converted, Diagnostic> {
    let found = reply::read(root).or_else(|| cloudera::read(root)).or_else(|| sections::read(root));
    found.unwrap_or_else(|| {
        let message = "this JSON holds none of YARN's settings; niddy reads a saved scheduler-conf or \
                       /conf reply, EMR's classifications, Ambari's configurations and blueprints, \
                       and Cloudera Manager's pools";
        Err(Diagnostic::error(&root.place().whole_file(), message))
    })
}

fn configuration(children: Vec<Element>, place: Place) -> Converted {
    let root = Element { children, ..element("configuration", String::new(), &place) };
    Converted { root, ..Converted::default() }
}

fn property(name: String, value: String, place: &Place) -> Element {
    let children = vec![element("name", name, place), element("value", value, place)];
    Element { children, ..element("property", String::new(), place) }
}

fn element(name: &str, text: String, place: &Place) -> Element {
    let mut place = place.clone();
    place.holds(&text);
    Element { name: name.to_owned(), text, place, ..Element::default() }
}
