//! XML as a tree of elements that know their lines.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::Encoding;
use xml::common::Position;
use xml::reader::{ErrorKind, ParserConfig, XmlEvent};

use crate::diagnostic::{Diagnostic, Place};
use crate::mistakes;

/// The largest file. Ten thousand queues with ten settings each take about 15 MB.
pub(crate) const MAX_BYTES: usize = 64 << 20;
/// The most elements, which take far more memory than their text. Those queues have 300,000.
pub(crate) const MAX_ELEMENTS: usize = 2_000_000;
/// The deepest nesting, which also bounds every recursion over the tree.
pub(crate) const MAX_DEPTH: usize = 100;

/// An XML element, without its comments.
#[derive(Clone, Debug, Default)]
pub(crate) struct Element {
    /// The name as written, with any prefix.
    pub(crate) name: String,
    pub(crate) attributes: Vec<(String, String)>,
    pub(crate) children: Vec<Element>,
    /// The text directly inside this element, untrimmed.
    pub(crate) text: String,
    /// Where the opening tag is.
    pub(crate) place: Place,
}

impl Element {
    /// The name without its prefix: `include` for `xi:include`.
    pub(crate) fn local_name(&self) -> &str {
        self.name.rsplit(':').next().unwrap_or_default()
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The first element that passes `test`, in document order, this one included.
    pub(crate) fn find(&self, test: &impl Fn(&Element) -> bool) -> Option<&Element> {
        if test(self) {
            Some(self)
        } else {
            self.children.iter().find_map(|child| child.find(test))
        }
    }
}

/// Reads one byte past the limit at most, so that [`check_size`] can refuse an endless file.
pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let (file, most) = (File::open(path)?, MAX_BYTES as u64 + 1);
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn check_size(file: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let message = || format!("the file is over the limit of {} MB", MAX_BYTES >> 20);
    if bytes.len() > MAX_BYTES {
        Err(Diagnostic::error(&Place::in_file(file), message()))
    } else {
        Ok(())
    }
}

/// Whether the tree of `bytes` is small enough to be built before the limits are known to hold.
pub(crate) fn is_small(bytes: &[u8]) -> bool {
    let starts_part =
        |pair: &&[u8]| matches!(pair, [b'<', next] if *next != b'/') || pair[0] == b'=';
    bytes.len() <= MAX_BYTES / 4 && bytes.windows(2).filter(starts_part).count() <= MAX_ELEMENTS / 5
}

/// The text, in the encoding of its byte-order mark, or else the one that it declares, or UTF-8.
fn decode<'a>(bytes: &'a [u8], file: &Place) -> Result<Cow<'a, str>, Diagnostic> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let declaration = head.strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label = declaration.and_then(|it| it.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let label = label.unwrap_or("UTF-8");
    let Some(declared) = Encoding::for_label_no_replacement(label.as_bytes()) else {
        let message = format!(
            "the encoding {label:?} is not known; save the file as UTF-8, and declare that"
        );
        return Err(Diagnostic::error(&file.at_line(1), message));
    };
    // A declaration that could be read here is not in UTF-16, whatever it says.
    match declared.output_encoding().decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => Err(mistakes::undecodable(&text, file)),
    }
}

/// Parses the contents of `file` into its root element.
pub(crate) fn parse(file: &Path, bytes: &[u8]) -> Result<Element, Diagnostic> {
    parse_into(file, bytes, |parent, mut element| {
        let text = element.children.is_empty().then_some(&element.text);
        let values = element.attributes.iter().map(|(_, value)| value);
        values.chain(text).for_each(|text| element.place.holds(text));
        element.children.shrink_to_fit();
        parent.children.push(element);
    })
}

/// Checks `file` as [`parse`] does, but keeps only the elements that lead to an include.
pub(crate) fn outline(file: &Path, bytes: &[u8]) -> Result<Element, Diagnostic> {
    // Far more than a file may follow.
    let mut room = 0..MAX_ELEMENTS / 500;
    parse_into(file, bytes, |parent, mut element| {
        let is_kept =
            ["include", "fallback"].contains(&element.local_name()) && room.next().is_some();
        if is_kept || !element.children.is_empty() {
            element.attributes.retain(|(name, _)| name == "href");
            parent.children.push(Element { text: String::new(), ..element });
        }
    })
}

/// `adopt` is given each element as it ends, with its parent.
fn parse_into(
    file: &Path,
    bytes: &[u8],
    mut adopt: impl FnMut(&mut Element, Element),
) -> Result<Element, Diagnostic> {
    check_size(file, bytes)?;
    let file = Place::in_file(file);
    let text = decode(bytes, &file)?;
    let bytes = text.as_bytes();
    let mut reader = ParserConfig::new()
        .override_encoding(Some(xml::Encoding::Utf8))
        .ignore_invalid_encoding_declarations(true)
        .cdata_to_characters(true)
        .whitespace_to_characters(true)
        .allow_multiple_root_elements(false)
        .create_reader(bytes);
    let mut open: Vec<Element> = Vec::new();
    let mut root = Element::default();
    let mut elements = 0;
    loop {
        let event = reader.next();
        let place = file.at_line(reader.position().row + 1);
        match event {
            Ok(XmlEvent::StartElement { name, attributes, .. }) => {
                if open.len() == MAX_DEPTH {
                    let message = format!("elements nest deeper than the limit of {MAX_DEPTH}");
                    return Err(Diagnostic::error(&place, message));
                }
                elements += 1;
                if elements > MAX_ELEMENTS {
                    let message = format!("the file has over the limit of {MAX_ELEMENTS} elements");
                    return Err(Diagnostic::error(&file, message));
                }
                open.push(Element {
                    name: name.borrow().to_repr(),
                    attributes: (attributes.into_iter())
                        .map(|pair| (pair.name.borrow().to_repr(), pair.value))
                        .collect(),
                    place,
                    ..Element::default()
                });
            }
            Ok(XmlEvent::Characters(text)) => match open.last_mut() {
                Some(element) if element.text.is_empty() => element.text = text,
                Some(element) => element.text.push_str(&text),
                None => {}
            },
            Ok(XmlEvent::EndElement { .. }) => match (open.pop(), open.last_mut()) {
                (Some(element), Some(parent)) => adopt(parent, element),
                (element, _) => root = element.unwrap_or_default(),
            },
            // The parser would take an external entity as empty, and repeat an internal one
            // without bound.
            Ok(XmlEvent::Doctype { syntax }) if syntax.contains("<!ENTITY") => {
                let message = "XML entities are not expanded; use ${variables} or <xi:include>";
                return Err(Diagnostic::error(&place, message));
            }
            Ok(XmlEvent::EndDocument) => return Ok(root),
            Ok(_) => {}
            Err(error) => {
                let place = file.at_line(error.position().row + 1);
                return Err(match error.kind() {
                    ErrorKind::Syntax(cause) => {
                        mistakes::malformed(bytes, &place, cause, open.last())
                    }
                    _ => Diagnostic::error(&place, "the XML is not well formed: it is cut short"),
                });
            }
        }
    }
}
