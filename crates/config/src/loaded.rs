//! The result of reading a configuration.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use niddy_rm_core::{Config, Rules};

use crate::diagnostic::{Diagnostic, Place};
use crate::properties::{Properties, expand};
use crate::release::{ASYNCHRONOUS, Release};

/// Which of Hadoop's schedulers a configuration is for. It displays as `fair` or `capacity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheduler {
    /// The Fair Scheduler.
    Fair,
    /// The Capacity Scheduler, which is Hadoop's default.
    Capacity,
}

impl fmt::Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fair => "fair",
            Self::Capacity => "capacity",
        })
    }
}

/// The value that a key has, and where it got it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub(crate) value: String,
    pub(crate) place: Place,
    /// Whether it was acted on, or warned of.
    pub(crate) was_read: bool,
}

impl Setting {
    /// The value, untrimmed. Its variables are expanded if the key has any effect.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// The file that set it, unless an override did.
    pub fn file(&self) -> Option<&Path> {
        self.place.file.as_deref()
    }

    /// The line that set it, counted from 1, unless an override did.
    pub fn line(&self) -> Option<u32> {
        self.place.line
    }
}

/// What [`Sources::load`](crate::Sources::load) found: the configuration if it is valid, and in
/// any case everything that is wrong with it.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub(crate) config: Option<Config>,
    pub(crate) scheduler: Scheduler,
    pub(crate) rules: Rules,
    pub(crate) release: Option<Release>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) settings: BTreeMap<String, Setting>,
}

impl Loaded {
    /// The configuration to start a core with, or `None` if any diagnostic is an error.
    pub fn config(&self) -> Option<&Config> {
        self.config.as_ref()
    }

    /// The scheduler that the files name, or else the one whose file was given.
    pub fn scheduler(&self) -> Scheduler {
        self.scheduler
    }

    /// The rules that `niddy.rules` names, or else the
    /// [default](crate::Sources::with_default_rules).
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// The release that the files were read for, if one was named.
    pub fn release(&self) -> Option<Release> {
        self.release
    }

    /// What was assumed of Hadoop's release, as a sentence, where that matters.
    pub fn release_assumption(&self) -> Option<String> {
        let is_chosen = self.scheduler == Scheduler::Fair
            || self.setting(ASYNCHRONOUS).is_some_and(|it| !it.place.is_default);
        match self.release {
            None if is_chosen => None,
            None => Some(format!(
                "Hadoop {}, whose scheduling is asynchronous by default, unlike that of earlier releases",
                Release::LATEST
            )),
            Some(Release::LATEST) => Some(format!("Hadoop {}", Release::LATEST)),
            Some(release) => Some(format!(
                "the defaults of Hadoop {release}{}, and otherwise the rules of {}",
                if is_chosen { "" } else { ", whose scheduling is not asynchronous" },
                Release::LATEST
            )),
        }
    }

    /// The files that were read, included ones too.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Every error and warning, in order of file and line.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Where a key was set, or `None` if it is at its default.
    ///
    /// An element of the allocation file has a key such as `root.etl.maxAMShare`,
    /// `queueMaxAppsDefault` or `user.alice.maxRunningApps`.
    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.get(key)
    }

    /// The value of any key that is set, untrimmed, with its variables expanded.
    pub fn value(&self, key: &str) -> Option<String> {
        let written = &self.settings.get(key)?.value;
        let other = |name: &str| self.settings.get(name).map(|setting| setting.value.clone());
        Some(expand(written, other).unwrap_or_else(|_| written.clone()))
    }

    /// Has `read` read further keys, as the server reads its own, and gives what was wrong with
    /// them beyond [`diagnostics`](Self::diagnostics). Here a blank value counts as not set.
    pub fn read<T>(&self, read: impl FnOnce(&Properties) -> T) -> (T, Vec<Diagnostic>) {
        let properties = Properties::of_settings(&self.settings);
        let (result, mut diagnostics) = (read(&properties), properties.into_diagnostics());
        let known = HashSet::<&Diagnostic>::from_iter(&self.diagnostics);
        diagnostics.retain(|diagnostic| !known.contains(diagnostic));
        (result, diagnostics)
    }

    /// Every key that is set, in order.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.settings.keys().map(String::as_str)
    }
}
