//! The entry point: from folders, files and overrides to a [`Loaded`] configuration.

use std::path::PathBuf;
use std::sync::Arc;

use niddy_rm_core::Rules;

use crate::diagnostic::Place;
use crate::document::{Contents, Document};
use crate::loaded::{Loaded, Scheduler};
use crate::properties::Properties;
use crate::release::Release;
use crate::selection::{self, Given, Selection};
use crate::{allocations, assemble, java, unread};

#[derive(Clone, Debug)]
enum Source {
    Path(PathBuf),
    Text { name: PathBuf, bytes: Arc<[u8]> },
}

/// Where a configuration comes from. A later source overrides an earlier one key by key, except
/// that a later allocation file replaces an earlier one whole.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    sources: Vec<Source>,
    overrides: Vec<(String, String)>,
    paths_as_configured: bool,
    release: Option<Release>,
    default_rules: Option<Rules>,
}

impl Sources {
    /// No source yet. Loaded as it is, this gives Hadoop's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a Hadoop configuration folder, or one file.
    ///
    /// In a folder only Hadoop's standard names are read, and the allocation file is looked for
    /// there by its base name before its configured path is tried. A file is recognised by its
    /// contents, whatever its name.
    #[must_use]
    pub fn with_path(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(Source::Path(path.into()));
        self
    }

    /// Adds the text of one file. Diagnostics call it `name`.
    #[must_use]
    pub fn with_text(self, name: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        // The mark overrules whatever encoding the text declares.
        self.with_bytes(
            name,
            format!("\u{feff}{}", text.into().trim_start_matches('\u{feff}')).as_bytes(),
        )
    }

    /// Adds the bytes of one file. Diagnostics call it `name`.
    #[must_use]
    pub fn with_bytes(self, name: impl Into<PathBuf>, bytes: &[u8]) -> Self {
        self.with_shared_bytes(name, bytes.into())
    }

    /// The same, without a copy.
    #[must_use]
    pub fn with_shared_bytes(mut self, name: impl Into<PathBuf>, bytes: Arc<[u8]>) -> Self {
        self.sources.push(Source::Text { name: name.into(), bytes });
        self
    }

    /// Reads the files as this release would: with its defaults, and without the keys that it lacks.
    #[must_use]
    pub fn with_release(mut self, release: Release) -> Self {
        self.release = Some(release);
        self
    }

    /// Sets a key whatever any source says, even where it is `final`. The keys of the allocation
    /// file are those of [`Loaded::setting`].
    #[must_use]
    pub fn with_override(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.overrides.push((java::trim(&key.into()).to_owned(), value.into()));
        self
    }

    /// Reads an allocation file that is named by an absolute path from that very path, as a server
    /// must, rather than from a folder that holds a file of its base name.
    #[must_use]
    pub fn with_paths_as_configured(mut self) -> Self {
        self.paths_as_configured = true;
        self
    }

    /// Chooses the rules for files that do not set `niddy.rules`. Without this they are
    /// [`Rules::Hadoop`], since such files describe a Hadoop cluster.
    #[must_use]
    pub fn with_default_rules(mut self, rules: Rules) -> Self {
        self.default_rules = Some(rules);
        self
    }

    /// Reads everything. A failure, even to open a file, is one of the result's diagnostics.
    pub fn load(&self) -> Loaded {
        let given = self.given().collect();
        self.merge(selection::select(given, &self.overrides, self.paths_as_configured), true)
    }

    /// Reads only the keys, and in a folder not the queue file, so that a mistake there is none
    /// here. The result has no [`config`](Loaded::config).
    pub fn load_site_keys(&self) -> Loaded {
        let documents = self.given().flat_map(Given::into_site_documents).collect();
        let (scheduler, diagnostics) = (Scheduler::Capacity, Vec::new());
        self.merge(Selection { scheduler, documents, diagnostics, has_capacity_file: false }, false)
    }

    fn given(&self) -> impl Iterator<Item = Given> {
        self.sources.iter().map(|source| match source {
            Source::Path(path) if path.is_dir() => Given::folder(path),
            Source::Path(path) => Given::File(Document::read(path)),
            Source::Text { name, bytes } => Given::File(Document::parse(name, bytes)),
        })
    }

    fn merge(&self, selection: Selection, assembles: bool) -> Loaded {
        let Selection { scheduler, documents, diagnostics, has_capacity_file } = selection;
        let mut properties = Properties::default();
        diagnostics.into_iter().for_each(|diagnostic| properties.report(diagnostic));
        let mut files = Vec::new();
        let mut allocation_file = None;
        for Document { path, contents, was_opened, warnings, .. } in documents {
            warnings.into_iter().for_each(|warning| properties.report(warning));
            files.extend(was_opened.then_some(path));
            match contents {
                Contents::Properties(file) => {
                    files.extend(file.included);
                    file.diagnostics.into_iter().for_each(|it| properties.report(it));
                    file.properties.into_iter().for_each(|it| properties.add(it));
                }
                Contents::Allocations(root) => allocation_file = Some(root),
                Contents::Unreadable(diagnostic) => properties.report(diagnostic),
            }
        }
        for (key, value) in &self.overrides {
            if scheduler == Scheduler::Fair && allocations::is_key(key) {
                allocations::set(&mut allocation_file, key, value, &properties);
            } else {
                properties.insert(key, value.clone(), Place::default());
            }
        }
        if let Some(release) = self.release.filter(|_| scheduler == Scheduler::Capacity) {
            release.restrict(&mut properties);
            release.supply_defaults(&mut properties);
        }
        if let Some(root) = &allocation_file {
            allocations::index(root, &mut properties);
        }

        let rules = assemble::rules(&properties).or(self.default_rules).unwrap_or(Rules::Hadoop);
        // With a file missing, most of what the rest would report follows from that alone.
        let mut config = None;
        if assembles && !properties.has_errors() {
            if scheduler == Scheduler::Capacity && !has_capacity_file {
                assemble::supply_default_queue(&mut properties);
            }
            config = assemble::assemble(&properties, scheduler, rules, allocation_file.as_ref());
            unread::warn(&properties, scheduler);
        }
        let (settings, mut diagnostics) = (properties.settings(), properties.into_diagnostics());
        diagnostics.sort_by_cached_key(|it| {
            (files.iter().position(|file| Some(file.as_path()) == it.file()), it.line())
        });
        Loaded { config, scheduler, rules, release: self.release, files, diagnostics, settings }
    }
}
