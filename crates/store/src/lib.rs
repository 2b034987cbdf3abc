//! Bytes by key, durably.
//!
//! This crate is internal to niddy, and may change in any release; what it has written stays
//! readable. Its entry point is the trait [`Store`], Hadoop's `RMStateStore`, and [`RedbStore`]
//! implements it. It knows nothing of what the bytes mean.

mod file;
mod folder;
mod memory;
mod salvage;

use std::collections::BTreeMap;

pub use crate::file::RedbStore;
pub use crate::memory::MemoryDisk;

/// Changes that are made together or not at all. `None` deletes.
pub type Batch = BTreeMap<String, Option<Vec<u8>>>;
/// Records as they were found. One that is not as it was written has `None`.
pub type Records = BTreeMap<String, Option<Vec<u8>>>;

/// Where a server keeps its state.
pub trait Store: Send {
    /// Every record.
    fn read_all(&mut self) -> Result<Records, Error>;

    /// Makes the changes, and returns once they would outlive a power cut.
    fn write(&mut self, batch: &Batch) -> Result<(), Error>;

    /// Moves records out of sight. They are kept, for whoever wants to repair them.
    fn set_aside(&mut self, keys: &[String]) -> Result<(), Error>;

    /// Whether there is room for new applications, beyond what running ones need to end.
    fn has_room(&mut self) -> bool;

    /// Whether a write would succeed, as far as that is known without one.
    fn check(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// Why the store cannot be opened, read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Another process has it open.
    #[error("another server is using it")]
    InUse,
    /// Another server has become the active one. No later write will succeed.
    #[error("another server has taken it over")]
    Fenced,
    /// The record under this key is more than it takes. The others may have been written.
    #[error("{0} is too large for it")]
    TooLarge(String),
    /// A later release wrote it.
    #[error("it has format {0}, and this release reads {ours}", ours = file::FORMAT)]
    Format(u32),
    /// Its file is not as it was written, or has lost writes.
    #[error("{0}")]
    Damaged(String),
    /// The disk or the file is at fault. A later write may succeed.
    #[error("{0}")]
    Storage(String),
}
