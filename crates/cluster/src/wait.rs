//! Why an application waits, or was refused.

use std::fmt;

use crate::{Amounts, Calculator, ResourceTypes};

use niddy_records::Resource;
use serde::{Serialize, Serializer};

/// What holds an application back, or had it refused.
///
/// Where several apply, the first in this order is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// No leaf queue takes it.
    UnknownQueue,
    /// Its queue is stopped.
    QueueStopped,
    /// Its user may not use the queue, or that priority.
    Acl,
    /// Its queue may not use the label that it asks for.
    NoLabelAccess,
    /// It asks for a container above the maximum allocation.
    AskTooLarge,
    /// Its queue, its user or the cluster has all the applications that it may hold.
    MaxApplications,
    /// Its partition has no node.
    NoLiveNodes,
    /// Its queue or its user runs as many applications at once as it may.
    MaxRunningApps,
    /// Masters already have their share of the queue.
    MasterLimit,
    /// Its user already has their share of the queue.
    UserLimit,
    /// Its queue, or one above it, is at its maximum.
    QueueMaximum,
    /// No node is large enough, or there is space but only in pieces that are too small.
    NoNodeFits,
    /// There is room, but not on a node that it will take.
    Locality,
    /// The cluster has no room left.
    ClusterFull,
}

impl Reason {
    /// Its stable code, such as `user-limit`.
    pub fn code(self) -> &'static str {
        self.words().0
    }

    /// What it means, as part of a sentence: "the user has reached their limit".
    pub fn description(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::UnknownQueue => ("unknown-queue", "no leaf queue takes the application"),
            Self::QueueStopped => ("queue-stopped", "the queue is stopped"),
            Self::Acl => ("acl", "the user is not allowed"),
            Self::NoLabelAccess => ("no-label-access", "the label cannot be used"),
            Self::AskTooLarge => ("ask-too-large", "the container is larger than allowed"),
            Self::MaxApplications => ("max-applications", "there are too many applications"),
            Self::NoLiveNodes => ("no-live-nodes", "there is no node to run on"),
            Self::MaxRunningApps => ("max-running-apps", "too many applications are running"),
            Self::MasterLimit => ("master-limit", "masters have used up their share"),
            Self::UserLimit => ("user-limit", "the user has reached their limit"),
            Self::QueueMaximum => ("queue-maximum", "the queue has reached its maximum"),
            Self::NoNodeFits => ("no-node-fits", "no single node has room for the container"),
            Self::Locality => ("locality", "the nodes with room are not the ones wanted"),
            Self::ClusterFull => ("cluster-full", "the cluster is full"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code())
    }
}

/// One of the numbers behind a decision.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Figure {
    /// A number of things.
    Count(u64),
    /// An amount of resources.
    Resource(Resource),
    /// A factor or a fraction. It is finite.
    Ratio(f64),
}

impl From<Resource> for Figure {
    fn from(resource: Resource) -> Self {
        Self::Resource(resource)
    }
}

impl From<usize> for Figure {
    fn from(count: usize) -> Self {
        Self::Count(count as u64)
    }
}

impl From<u32> for Figure {
    fn from(count: u32) -> Self {
        Self::Count(count.into())
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Resource(resource) => write!(f, "<{resource}>"),
            Self::Ratio(ratio) => ratio.fmt(f),
        }
    }
}

/// Why an application waits or was refused: a stable code, the numbers, and the setting that binds.
///
/// It prints as one line for a person.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Wait(Box<Details>);

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Details {
    reason: Reason,
    queue: Option<String>,
    note: Option<String>,
    #[serde(serialize_with = "as_map")]
    numbers: Vec<(&'static str, Figure)>,
    setting: Option<Setting>,
    /// Whether the scheduler ignores the other types in its numbers, so that its words leave them out.
    #[serde(skip)]
    counts_only_memory: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Setting {
    key: String,
    value: String,
}

fn as_map<S: Serializer>(numbers: &[(&str, Figure)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(numbers.iter().map(|(name, figure)| (name, figure)))
}

impl Wait {
    /// What kind of wait it is.
    pub fn reason(&self) -> Reason {
        self.0.reason
    }

    /// The queue whose limit binds, which may be above the application's own.
    pub fn queue(&self) -> Option<&str> {
        self.0.queue.as_deref()
    }

    /// What it says in words, without its numbers and its setting.
    pub fn cause(&self) -> String {
        let words = self.0.note.as_deref().unwrap_or(self.reason().description());
        self.queue().map_or_else(|| words.to_owned(), |queue| format!("in {queue}, {words}"))
    }

    /// The numbers that were compared, by name: `ask`, `used`, `limit` and the like.
    pub fn numbers(&self) -> impl Iterator<Item = (&str, &Figure)> {
        self.0.numbers.iter().map(|(name, figure)| (*name, figure))
    }

    /// The key of the setting that binds, if one does.
    pub fn key(&self) -> Option<&str> {
        self.0.setting.as_ref().map(|setting| setting.key.as_str())
    }

    /// That setting's value.
    pub fn value(&self) -> Option<&str> {
        self.0.setting.as_ref().map(|setting| setting.value.as_str())
    }
}

/// How the policies build one.
#[doc(hidden)]
impl Wait {
    pub fn new(reason: Reason) -> Self {
        let (queue, note, numbers, setting, counts_only_memory) = Default::default();
        Self(Box::new(Details { reason, queue, note, numbers, setting, counts_only_memory }))
    }

    /// No leaf queue takes the application, for the reason in `note`.
    pub fn unknown_queue(note: impl Into<String>) -> Self {
        Self::new(Reason::UnknownQueue).with_note(note)
    }

    /// Adds the numbers `ask`, `used` and `limit`, none of them below zero.
    #[must_use]
    pub fn with_amounts(self, types: &ResourceTypes, amounts: [&Amounts; 3]) -> Self {
        let [ask, used, limit] = amounts.map(|amounts| types.named(&amounts.non_negative()));
        self.with_number("ask", ask).with_number("used", used).with_number("limit", limit)
    }

    /// Has its words show only the types that `calculator` counts.
    #[must_use]
    pub fn counted_by(mut self, calculator: Calculator) -> Self {
        self.0.counts_only_memory = !calculator.is_dominant();
        self
    }

    #[must_use]
    pub fn in_queue(mut self, path: &str) -> Self {
        self.0.queue = Some(path.to_owned());
        self
    }

    /// Says it in these words, in place of the reason's general ones.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.0.note = Some(note.into());
        self
    }

    /// The same, unless it has words of its own.
    #[must_use]
    pub fn with_default_note(mut self, note: &str) -> Self {
        self.0.note.get_or_insert_with(|| note.to_owned());
        self
    }

    #[must_use]
    pub fn with_number(mut self, name: &'static str, figure: impl Into<Figure>) -> Self {
        self.0.numbers.push((name, figure.into()));
        self
    }

    #[must_use]
    pub fn with_setting(mut self, key: impl Into<String>, value: impl ToString) -> Self {
        self.0.setting = Some(Setting { key: key.into(), value: value.to_string() });
        self
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause())?;
        for (index, (name, figure)) in self.numbers().enumerate() {
            let name = name.replace('_', " ");
            write!(f, "{} {name} ", if index == 0 { ":" } else { "," })?;
            match figure {
                Figure::Resource(size) if self.0.counts_only_memory => match size.memory_mb() {
                    whole if whole % 1024 == 0 => write!(f, "<{} GB>", whole / 1024),
                    megabytes => write!(f, "<{megabytes} MB>"),
                },
                _ => figure.fmt(f),
            }?;
        }
        match &self.0.setting {
            Some(Setting { key, value }) => write!(f, " ({key} = {value})"),
            None => Ok(()),
        }
    }
}
