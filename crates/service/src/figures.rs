//! The names and forms that the RPC and the REST replies both need.

use std::time::{Duration, UNIX_EPOCH};

use niddy_records::{ContainerId, Millis, QueuePath, Resource};

/// The release whose ResourceManager the server answers as. Nodes may ask for a least one.
pub const HADOOP_VERSION: &str = "3.5.0";

/// The most that is kept of a text that a peer sends, from its end, where the cause usually is.
const LONGEST_TEXT: usize = 64 << 10;

/// A queue's path, then its parent's, and so on up to the root's.
pub fn lineage(path: &str) -> impl Iterator<Item = &str> {
    QueuePath::new(path).ancestors().map(QueuePath::as_str)
}

/// `2026-01-31T09:30:00.000Z`.
pub fn timestamp(at: Millis) -> String {
    const END_OF_YEAR_9999: Millis = 253_402_300_799_999;
    let time = UNIX_EPOCH + Duration::from_millis(at.min(END_OF_YEAR_9999));
    humantime::format_rfc3339_millis(time).to_string()
}

/// `2026-01-31T09:30:00.000+0000`, the form of Hadoop's `Times.formatISO8601`.
pub fn java_timestamp(at: Millis) -> String {
    timestamp(at).replace('Z', "+0000")
}

/// Reads that form, in any zone.
pub fn read_java_timestamp(text: &str) -> Result<Millis, String> {
    let read = || {
        let (local, zone) = text.split_at_checked(text.len().checked_sub(5)?)?;
        let local = humantime::parse_rfc3339(&format!("{local}Z")).ok()?;
        let local = Millis::try_from(local.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()?;
        let zone: i64 = zone.starts_with(['+', '-']).then(|| zone.parse().ok())??;
        local.checked_add_signed(-(zone / 100 * 60 + zone % 100) * 60_000)
    };
    read().ok_or_else(|| "Expire time is not of the form yyyy-MM-dd'T'HH:mm:ss.SSSZ".to_owned())
}

/// `<memory:1024, vCores:1, yarn.io/gpu: 2>`, the form of Hadoop's `Resource.toString`.
pub fn java_resource(size: &Resource) -> String {
    let is_further = |name: &str| ![Resource::MEMORY, Resource::VCORES].contains(&name);
    let further = size.amounts().filter(|&(name, amount)| is_further(name) && amount != 0);
    let further = String::from_iter(further.map(|(name, amount)| format!(", {name}: {amount}")));
    format!("<memory:{}, vCores:{}{further}>", size.memory_mb(), size.vcores())
}

/// Where the node whose pages are at `address` shows a container's logs.
pub fn log_url(scheme: &str, address: &str, container: ContainerId, user: &str) -> String {
    format!("{scheme}://{address}/node/containerlogs/{container}/{}", segment(user))
}

/// The address of the pages on a host and port, with no slash at its end.
pub fn base_url(scheme: &str, (host, port): &(String, u16)) -> String {
    if host.contains(':') {
        format!("{scheme}://[{host}]:{port}")
    } else {
        format!("{scheme}://{host}:{port}")
    }
}

/// Text as one segment of a URL's path.
pub fn segment(text: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
    percent_encoding::utf8_percent_encode(text, UNSAFE).to_string()
}

pub(crate) fn clip(mut text: String) -> String {
    if let Some(excess) = text.len().checked_sub(LONGEST_TEXT) {
        let start = (excess..).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
        text = text.split_off(start);
    }
    text
}

/// A time or a count, as the wire has it.
pub fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(crate) fn count(number: usize) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}
