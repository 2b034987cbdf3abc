//! The most that a reader accepts. Each is far above real use, and low enough that sums of times
//! and of sizes cannot overflow.

/// Bytes in one file, after decompression.
pub(crate) const FILE_BYTES: u64 = 1 << 30;
/// Bytes in one line of a table or a log, or in one value of JSON or XML.
pub(crate) const VALUE_BYTES: usize = 16 << 20;
/// What a Zstandard frame may have its decoder remember. Levels up to 20 stay within it.
pub(crate) const ZSTD_WINDOW_BYTES: u64 = 32 << 20;
/// Jobs in a workload, copies included.
pub(crate) const JOBS: u64 = 2_000_000;
/// Tasks in a workload.
pub(crate) const TASKS: u64 = 1_000_000_000;
/// Nodes in a cluster.
pub(crate) const NODES: u64 = 1_000_000;
/// A time or a duration: about 317 years.
pub(crate) const MILLISECONDS: u64 = 10_000_000_000_000;
/// Megabytes, vcores or a priority. Hadoop holds the last two in 32 bits.
pub(crate) const INTEGER: u64 = i32::MAX as u64;
/// The amount of any further resource type.
pub(crate) const AMOUNT: u64 = 1 << 40;
/// Resource-seconds of one job: a petabyte for a century.
pub(crate) const RESOURCE_SECONDS: u64 = 1 << 62;
/// Resource types that one job or node names besides memory and vcores.
pub(crate) const FURTHER_TYPES: usize = 100;
/// Rows of a CSV file.
pub(crate) const ROWS: usize = 5_000_000;
/// Containers that run on one cluster at one moment.
pub(crate) const LIVE_CONTAINERS: u64 = 5_000_000;
/// Fields in one JSON object.
pub(crate) const FIELDS: usize = 256;
/// Bytes in the name of a job, queue, user, node, rack or label.
pub(crate) const NAME_BYTES: usize = 1024;
