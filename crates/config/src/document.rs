//! One file, recognised by its contents.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Place};
use crate::properties::PropertyFile;
use crate::xml::{self, Element};
use crate::{forms, mistakes};

pub(crate) const CAPACITY_PREFIX: &str = "yarn.scheduler.capacity.";

/// A file that was read, or that should have been.
#[derive(Debug)]
pub(crate) struct Document {
    pub(crate) path: PathBuf,
    pub(crate) contents: Contents,
    /// Whether there were bytes to look at, good or bad.
    pub(crate) was_opened: bool,
    /// What was left out as it was converted from another form.
    pub(crate) warnings: Vec<Diagnostic>,
    /// Whether it only changes the files that Hadoop ships.
    is_partial: bool,
}

#[derive(Debug)]
pub(crate) enum Contents {
    Properties(PropertyFile),
    /// The Fair Scheduler's allocation file.
    Allocations(Element),
    Unreadable(Diagnostic),
}

impl Document {
    pub(crate) fn read(path: &Path) -> Self {
        match xml::read_bytes(path) {
            Ok(bytes) => Self::parse(path, &bytes),
            Err(error) => Self::unreadable(path, format!("cannot be read: {error}")),
        }
    }

    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Self {
        let converted = xml::check_size(path, bytes)
            .map_or_else(|it| Some(Err(it)), |()| forms::parse(path, bytes));
        let (root, warnings, is_partial) = match converted {
            Some(Ok(converted)) => (Ok(converted.root), converted.warnings, converted.is_partial),
            Some(Err(problem)) => (Err(problem), Vec::new(), false),
            None => (PropertyFile::parse_within_limits(path, bytes), Vec::new(), false),
        };
        let contents = root.and_then(recognise);
        Self {
            path: path.to_owned(),
            contents: contents.unwrap_or_else(Contents::Unreadable),
            was_opened: true,
            warnings,
            is_partial,
        }
    }

    pub(crate) fn unreadable(path: &Path, message: impl Into<String>) -> Self {
        let diagnostic = Diagnostic::error(&Place::in_file(path), message);
        Self {
            path: path.to_owned(),
            contents: Contents::Unreadable(diagnostic),
            was_opened: false,
            warnings: Vec::new(),
            is_partial: false,
        }
    }

    /// Reads a file whose name says that it holds properties.
    pub(crate) fn read_properties(path: &Path) -> Self {
        let document = Self::read(path);
        if document.is_allocations() {
            let message = "this is an allocation file, but a file of this name must be a \
                           <configuration>";
            return Self { was_opened: true, ..Self::unreadable(path, message) };
        }
        document
    }

    /// Reads the file that the settings name as the allocation file.
    pub(crate) fn read_allocations(path: &Path) -> Self {
        let document = Self::read(path);
        if let Contents::Properties(_) = document.contents {
            let message = "the allocation file's outermost element must be <allocations>; \
                           properties belong in yarn-site.xml";
            return Self { was_opened: true, ..Self::unreadable(path, message) };
        }
        document
    }

    pub(crate) fn is_allocations(&self) -> bool {
        matches!(self.contents, Contents::Allocations(_))
    }

    /// Whether it is a `capacity-scheduler.xml` and nothing else.
    pub(crate) fn is_only_capacity(&self) -> bool {
        self.keys().next().is_some() && self.keys().all(|key| key.starts_with(CAPACITY_PREFIX))
    }

    /// Whether it is a `capacity-scheduler.xml`, or does that file's job among others.
    pub(crate) fn has_capacity_queues(&self) -> bool {
        let is_for_queue = |key: &str| {
            key.strip_prefix(CAPACITY_PREFIX).is_some_and(|rest| rest.starts_with("root."))
        };
        if self.is_partial {
            return self.keys().any(|key| key.strip_prefix(CAPACITY_PREFIX) == Some("root.queues"));
        }
        self.is_only_capacity() || self.keys().any(is_for_queue)
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        let properties = match &self.contents {
            Contents::Properties(file) => file.properties.as_slice(),
            _ => &[],
        };
        properties.iter().map(|property| property.key.as_str())
    }
}

fn recognise(root: Element) -> Result<Contents, Diagnostic> {
    if let Some(mistake) = mistakes::misplaced(&root) {
        return Err(mistake);
    }
    if root.name == "allocations" {
        return Ok(Contents::Allocations(root));
    }
    let file = PropertyFile::read(&root);
    if root.local_name() == "configuration" || !file.properties.is_empty() {
        return Ok(Contents::Properties(file));
    }
    let message = format!(
        "this is not one of YARN's files: its outermost element is <{}>, not <configuration> or \
         <allocations>",
        root.name
    );
    Err(Diagnostic::error(&root.place, message))
}
