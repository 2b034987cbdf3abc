//! Ids, which print, parse and serialise in Hadoop's forms.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use crate::ParseError;

/// Names an application: `application_1700000000000_0007`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApplicationId {
    cluster_timestamp: u64,
    sequence: u32,
}

impl ApplicationId {
    /// The `sequence`th application of the ResourceManager that started at `cluster_timestamp`.
    pub const fn new(cluster_timestamp: u64, sequence: u32) -> Self {
        Self { cluster_timestamp, sequence }
    }

    /// When the ResourceManager that gave out this id started.
    pub const fn cluster_timestamp(self) -> u64 {
        self.cluster_timestamp
    }

    /// Its place among that ResourceManager's applications, from 1.
    #[inline]
    pub const fn sequence(self) -> u32 {
        self.sequence
    }

    /// The id of one of its attempts, which count from 1.
    pub const fn attempt(self, number: u32) -> AttemptId {
        AttemptId { cluster_timestamp: self.cluster_timestamp, sequence: self.sequence, number }
    }
}

/// Names one attempt to run an application: `appattempt_1700000000000_0007_000001`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId {
    // Spelt out, since an `ApplicationId` here would bring its padding into every container.
    cluster_timestamp: u64,
    sequence: u32,
    number: u32,
}

impl AttemptId {
    /// The application that it is an attempt of.
    #[inline]
    pub const fn application(self) -> ApplicationId {
        ApplicationId::new(self.cluster_timestamp, self.sequence)
    }

    /// Its place among the application's attempts, from 1.
    pub const fn number(self) -> u32 {
        self.number
    }

    /// The id of one of its containers. The bits of `number` above
    /// [`ContainerId::EPOCH_SHIFT`] are the epoch.
    pub const fn container(self, number: u64) -> ContainerId {
        ContainerId { attempt: self, number }
    }
}

/// Names a container: `container_1700000000000_0007_01_000002`, or after a restart
/// `container_e03_1700000000000_0007_01_000002`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContainerId {
    attempt: AttemptId,
    number: u64,
}

/// As one word, since the id of every container is looked up several times.
impl Hash for ContainerId {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let AttemptId { cluster_timestamp, sequence, number } = self.attempt;
        let attempt = u64::from(sequence) << 24 ^ u64::from(number) << 56;
        state.write_u64(cluster_timestamp ^ attempt ^ self.number);
    }
}

impl ContainerId {
    /// How many low bits of [`number`](Self::number) count containers.
    pub const EPOCH_SHIFT: u32 = 40;

    /// The attempt that it was granted to.
    pub const fn attempt(self) -> AttemptId {
        self.attempt
    }

    /// The application that it was granted to.
    #[inline]
    pub const fn application(self) -> ApplicationId {
        self.attempt.application()
    }

    /// The epoch and the sequence in one number, as on the wire.
    pub const fn number(self) -> u64 {
        self.number
    }

    /// How often the ResourceManager had restarted when it granted the container.
    pub const fn epoch(self) -> u64 {
        self.number >> Self::EPOCH_SHIFT
    }

    /// Its place among the attempt's containers of that epoch, from 1.
    #[inline]
    pub const fn sequence(self) -> u64 {
        self.number & ((1 << Self::EPOCH_SHIFT) - 1)
    }
}

/// Names a node: `worker7.example.org:8041`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId {
    /// Every record of a container has a copy, which for a short name counts no reference.
    host: SmolStr,
    port: u16,
    /// Of the other two. Every heartbeat looks its node up.
    hash: u32,
}

impl Hash for NodeId {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

impl NodeId {
    /// The node whose agent listens on `host` and `port`. The port only tells apart nodes that
    /// share a host; use 0 where there is none.
    pub fn new(host: &str, port: u16) -> Self {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((host, port));
        Self { host: host.into(), port, hash: hash as u32 }
    }

    /// Its host name.
    #[inline]
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }
}

/// A node that is known by its name alone, with port 0.
impl From<&str> for NodeId {
    fn from(host: &str) -> Self {
        Self::new(host, 0)
    }
}

impl fmt::Display for ApplicationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "application_{}_{:04}", self.cluster_timestamp, self.sequence)
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ApplicationId { cluster_timestamp, sequence } = self.application();
        write!(f, "appattempt_{cluster_timestamp}_{sequence:04}_{:06}", self.number)
    }
}

impl fmt::Display for ContainerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("container_")?;
        if self.epoch() > 0 {
            write!(f, "e{:02}_", self.epoch())?;
        }
        let ApplicationId { cluster_timestamp, sequence } = self.application();
        let attempt = self.attempt.number;
        write!(f, "{cluster_timestamp}_{sequence:04}_{attempt:02}_{:06}", self.sequence())
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host(), self.port())
    }
}

/// Exactly `N` numbers with underscores between them.
fn numbers<const N: usize>(text: &str) -> Option<[u64; N]> {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = text.split('_').map(|part| part.parse().ok().filter(|_| digits(part)));
    parts.collect::<Option<Vec<u64>>>()?.try_into().ok()
}

fn attempt(timestamp: u64, sequence: u64, number: u64) -> Option<AttemptId> {
    Some(ApplicationId::new(timestamp, sequence.try_into().ok()?).attempt(number.try_into().ok()?))
}

fn parse_application(text: &str) -> Option<ApplicationId> {
    let [timestamp, sequence] = numbers(text.strip_prefix("application_")?)?;
    Some(ApplicationId::new(timestamp, sequence.try_into().ok()?))
}

fn parse_attempt(text: &str) -> Option<AttemptId> {
    let [timestamp, sequence, number] = numbers(text.strip_prefix("appattempt_")?)?;
    attempt(timestamp, sequence, number)
}

fn parse_container(text: &str) -> Option<ContainerId> {
    let text = text.strip_prefix("container_")?;
    let [epoch, timestamp, sequence, number, container] = match text.strip_prefix('e') {
        Some(with_epoch) => numbers(with_epoch)?,
        None => numbers(&format!("0_{text}"))?,
    };
    let span = 1 << ContainerId::EPOCH_SHIFT;
    let whole = epoch.checked_mul(span).filter(|_| container < span)? + container;
    Some(attempt(timestamp, sequence, number)?.container(whole))
}

fn parse_node(text: &str) -> Option<NodeId> {
    let (host, port) = text.rsplit_once(':')?;
    Some(NodeId::new(host, port.parse().ok()?))
}

/// Makes the printed form an id's only outside form.
macro_rules! printed_form {
    ($id:ty, $parse:ident, $expected:literal) => {
        impl FromStr for $id {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                $parse(text).ok_or_else(|| ParseError::new(text, $expected))
            }
        }

        impl fmt::Debug for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $id {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $id {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

printed_form!(ApplicationId, parse_application, "an id like application_1700000000000_0007");
printed_form!(AttemptId, parse_attempt, "an id like appattempt_1700000000000_0007_000001");
printed_form!(ContainerId, parse_container, "an id like container_1700000000000_0007_01_000002");
printed_form!(NodeId, parse_node, "a node id like worker7:8041");
