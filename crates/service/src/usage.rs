//! Resources multiplied by the time for which they were held: Hadoop's `AggregateAppResourceUsage`.

use std::collections::BTreeMap;

use niddy_records::{Millis, Resource};
use niddy_yarn_protocol::common::Seconds;
use serde::{Deserialize, Serialize};

use crate::figures::signed;

/// What an application's containers have held, of every resource type. Its serde form is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredUsage", into = "StoredUsage")]
pub struct Usage {
    /// Up to `since`.
    milliseconds: Resource,
    /// After a restart the nodes say.
    held: Resource,
    since: Millis,
}

#[derive(Serialize, Deserialize)]
struct StoredUsage {
    memory_mb_ms: i64,
    vcore_ms: i64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    further_ms: BTreeMap<String, i64>,
}

impl Usage {
    pub(crate) fn of_seconds(seconds: &Resource) -> Self {
        Self { milliseconds: seconds.times(1000), ..Self::default() }
    }

    /// Megabyte-seconds, vcore-seconds and so on, up to `now`.
    pub fn seconds(&self, now: Millis) -> Resource {
        self.until(now).map(|amount| amount / 1000)
    }

    /// From `now`, this much more is held.
    pub(crate) fn take(&mut self, now: Millis, size: &Resource) {
        *self = Self { milliseconds: self.until(now), held: &self.held + size, since: now };
    }

    /// From `now`, this much less is.
    pub(crate) fn give_back(&mut self, now: Millis, size: &Resource) {
        self.take(now, &size.times(-1));
    }

    fn until(&self, now: Millis) -> Resource {
        &self.milliseconds + self.held.times(signed(now.saturating_sub(self.since)))
    }
}

/// As the wire and Hadoop's records list them.
pub(crate) fn by_type(seconds: &Resource) -> Vec<Seconds> {
    seconds.amounts().map(|(name, value)| Seconds { name: name.to_owned(), value }).collect()
}

impl From<StoredUsage> for Usage {
    fn from(stored: StoredUsage) -> Self {
        let basic = Resource::new(stored.memory_mb_ms, stored.vcore_ms);
        let all = stored.further_ms.iter().fold(basic, |all, (name, it)| all.with(name, *it));
        Self { milliseconds: all, ..Self::default() }
    }
}

impl From<Usage> for StoredUsage {
    fn from(Usage { milliseconds: all, .. }: Usage) -> Self {
        let further_ms = all.further().map(|(name, it)| (name.to_owned(), it)).collect();
        Self { memory_mb_ms: all.memory_mb(), vcore_ms: all.vcores(), further_ms }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_is_the_area_under_what_was_held() {
        let (mut usage, size) = (Usage::default(), Resource::new(1024, 2).with("gpu", 3));
        usage.take(1_000, &size);
        usage.take(3_000, &size);
        usage.give_back(4_000, &size);
        assert_eq!(usage.seconds(6_000), size.times(6));
    }
}
