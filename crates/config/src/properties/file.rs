//! The properties of one `<configuration>` file, and of the files that it includes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Place};
use crate::xml::{self, Element};
use crate::{java, mistakes};

/// The most files that one file may include, directly or not.
const MAX_INCLUDES: usize = 1000;
/// The longest chain of files that include one another.
const MAX_INCLUDE_DEPTH: usize = 10;

/// What a property may hold besides its name and value. The first three are Hadoop's, and the rest
/// those of Ambari's stack definitions.
const ANNOTATIONS: [&str; 11] = [
    "description",
    "source",
    "tag",
    "deleted",
    "depends-on",
    "display-name",
    "on-ambari-upgrade",
    "on-stack-upgrade",
    "property-type",
    "used-by",
    "value-attributes",
];

/// One `<property>`.
#[derive(Clone, Debug)]
pub(crate) struct Property {
    pub(crate) key: String,
    /// `None` for an empty or absent `<value>`.
    pub(crate) value: Option<String>,
    pub(crate) is_final: bool,
    /// The line of the value, which is what a reader will want to change.
    pub(crate) place: Place,
}

/// What a file holds, in document order.
#[derive(Debug, Default)]
pub(crate) struct PropertyFile {
    pub(crate) properties: Vec<Property>,
    pub(crate) included: Vec<PathBuf>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The files being included just now, outermost first.
    including: Vec<PathBuf>,
    included_bytes: usize,
    /// The unknown elements that have had their one warning.
    unknown_elements: BTreeSet<String>,
    /// The limit that was passed or the loop that was found, after which no include is followed.
    refusal: Option<Box<Diagnostic>>,
    /// Whether only the includes are followed, to see that they are within the limits.
    is_outline: bool,
}

impl PropertyFile {
    pub(crate) fn read(root: &Element) -> Self {
        let mut file = Self::default();
        file.visit(root);
        file
    }

    /// Parses a file. If that or what it includes may be large, all of it is first held to the limits,
    /// so that a refusal takes little memory.
    pub(crate) fn parse_within_limits(path: &Path, bytes: &[u8]) -> Result<Element, Diagnostic> {
        if xml::is_small(bytes) {
            let root = xml::parse(path, bytes)?;
            return Self::check_includes(&root).map(|()| root);
        }
        Self::check_includes(&xml::outline(path, bytes)?)?;
        xml::parse(path, bytes)
    }

    fn check_includes(root: &Element) -> Result<(), Diagnostic> {
        let mut file = Self { is_outline: true, ..Self::default() };
        // Hadoop follows no include in an allocation file.
        if root.name != "allocations" {
            file.visit(root);
        }
        file.refusal.map_or(Ok(()), |refusal| Err(*refusal))
    }

    /// Hadoop's `Configuration.Parser` takes a `<property>` at any depth, whatever encloses it.
    fn visit(&mut self, element: &Element) {
        match element.local_name() {
            "property" | "name" if self.is_outline => {}
            "property" => self.property(element),
            "include" => self.include(element),
            "name" => {
                let key = java::trim(&element.text);
                self.warn(element, format!("{key} has no effect: it is not inside a <property>"));
            }
            _ => element.children.iter().for_each(|child| self.visit(child)),
        }
    }

    fn property(&mut self, element: &Element) {
        let mut key = element.attribute("name").map(str::to_owned);
        let mut value = element.attribute("value").map(str::to_owned);
        let mut is_final = element.attribute("final") == Some("true");
        let mut place = &element.place;
        for child in &element.children {
            match child.local_name() {
                "name" if !child.text.is_empty() => {
                    if let Some(lost) = key.replace(java::trim(&child.text).to_owned()) {
                        let why = "a second <name> in the same <property> replaces it";
                        self.warn(child, format!("{lost} has no effect: {why}"));
                    }
                }
                "value" if !child.text.is_empty() => {
                    if value.replace(child.text.clone()).is_some() {
                        self.warn(child, "this second <value> replaces the first");
                    }
                    place = &child.place;
                }
                "final" => is_final = child.text == "true",
                // `Configuration.Parser.handleStartProperty` forgets the outer property.
                "property" => {
                    if let Some(lost) = key.take() {
                        let why = "another <property> starts inside its own";
                        self.warn(child, format!("{lost} has no effect: {why}"));
                    }
                    value = None;
                    self.property(child);
                }
                "name" | "value" => {}
                other if ANNOTATIONS.contains(&other) => {}
                other => {
                    if self.unknown_elements.insert(other.to_owned()) {
                        self.warn(child, format!("<{other}> means nothing in a <property>"));
                    }
                }
            }
        }
        match key {
            Some(key) => {
                let mut place = place.clone();
                let source = element.children.iter().rfind(|child| child.name == "source");
                place.is_default =
                    source.is_some_and(|it| it.text.trim().ends_with("-default.xml"));
                self.properties.push(Property { key, value, is_final, place });
            }
            None if value.is_some() => self.warn(element, "this <property> has no <name>"),
            None => {}
        }
    }

    fn include(&mut self, element: &Element) {
        let Some(href) = element.attribute("href") else {
            return self.warn(element, "this include has no href, so it includes nothing");
        };
        if self.refusal.is_some() {
            return;
        }
        let local = href.strip_prefix("file://").or_else(|| href.strip_prefix("file:"));
        if local.is_none() && href.contains("://") {
            return self
                .error(element, format!("cannot include {href}: only local files are read"));
        }
        let folder = element.place.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let path = folder.join(local.unwrap_or(href));
        // A pipe can be read only once.
        if self.is_outline && path.metadata().is_ok_and(|it| !it.is_file()) {
            return;
        }
        let fallback = element.children.iter().find(|child| child.local_name() == "fallback");
        match (xml::read_bytes(&path), fallback) {
            (Ok(bytes), _) => self.included_file(element, path, &bytes),
            (Err(_), Some(fallback)) if !path.exists() => self.visit(fallback),
            (Err(error), _) => {
                self.error(element, format!("cannot include {}: {error}", path.display()));
            }
        }
    }

    fn included_file(&mut self, include: &Element, path: PathBuf, bytes: &[u8]) {
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        self.included_bytes += bytes.len();
        if let Some(why) = self.why_not(&identity) {
            self.error(include, format!("cannot include {}: {why}", path.display()));
            self.refusal = self.diagnostics.last().cloned().map(Box::new);
            return;
        }
        let parsed =
            if self.is_outline { xml::outline(&path, bytes) } else { xml::parse(&path, bytes) };
        self.included.push(path);
        match parsed.and_then(|root| mistakes::misplaced(&root).map_or(Ok(root), Err)) {
            Ok(root) => {
                self.including.push(identity);
                self.visit(&root);
                self.including.pop();
            }
            Err(diagnostic) if self.is_outline && !xml::is_small(bytes) => {
                self.refusal = Some(diagnostic.into())
            }
            Err(diagnostic) => self.diagnostics.push(diagnostic),
        }
    }

    fn why_not(&self, file: &PathBuf) -> Option<String> {
        if self.including.contains(file) {
            Some("the includes form a loop".to_owned())
        } else if self.including.len() == MAX_INCLUDE_DEPTH {
            Some(format!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"))
        } else if self.included.len() == MAX_INCLUDES {
            Some(format!("there are more includes than the limit of {MAX_INCLUDES}"))
        } else if self.included_bytes > xml::MAX_BYTES {
            Some(format!("the includes are over the limit of {} MB", xml::MAX_BYTES >> 20))
        } else {
            None
        }
    }

    fn warn(&mut self, element: &Element, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(&element.place, message));
    }

    fn error(&mut self, element: &Element, message: String) {
        self.diagnostics.push(Diagnostic::error(&element.place, message));
    }
}
