//! What a reader must be told, since no file says it.

use std::str::FromStr;

use niddy_records::Resource;

/// How to read a workload.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The encoding of a file that has no byte-order mark.
    pub encoding: Encoding,
    /// The containers that the cluster grants.
    pub allocation: Allocation,
    /// The size of each recorded job's master, in place of a guess.
    pub master: Option<Resource>,
    /// The size of each recorded job's other containers, in place of a guess.
    pub container: Option<Resource>,
}

/// The containers that a cluster grants. Those derived from a record must be among them, or the
/// scheduler would round them up and the replay would do more work than was recorded.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// The least memory.
    pub least_mb: i64,
    /// Memory is a multiple of this.
    pub step_mb: i64,
    /// The largest container.
    pub largest: Resource,
    /// The resource types beyond memory and vcores.
    pub further_types: Vec<String>,
    /// How much longer than its task a container is held, on average, between heartbeats.
    pub overhead_ms: u64,
}

impl Default for Allocation {
    /// Hadoop's defaults.
    fn default() -> Self {
        let (largest, further_types) = (Resource::new(8192, 4), Vec::new());
        Self { least_mb: 1024, step_mb: 1024, largest, further_types, overhead_ms: 1000 }
    }
}

/// A text encoding, which parses from a name such as `windows-1252`. The default is UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        known.map(Self).ok_or("expected a name such as windows-1252, shift_jis or utf-16le")
    }
}
