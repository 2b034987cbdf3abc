use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The priority of a request or of an application.
///
/// YARN reads the number in two ways. Among one application's requests the *smallest* is served
/// first; among applications the *largest* is. `Ord` is Hadoop's, in which a smaller number is the
/// greater priority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Priority(i32);

impl Priority {
    /// The priority with this number.
    #[inline]
    pub const fn new(value: i32) -> Self {
        Self(value)
    }

    /// Its number.
    #[inline]
    pub const fn value(self) -> i32 {
        self.0
    }
}

impl From<i32> for Priority {
    fn from(value: i32) -> Self {
        Self(value)
    }
}

impl Ord for Priority {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl PartialOrd for Priority {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
