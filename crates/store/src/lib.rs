//! Bytes by key, durably, in one redb file.
//!
//! This crate is internal to niddy, and may change in any release; what it has written stays
//! readable. Its entry point is [`Store`]. It knows nothing of what the bytes mean.

mod folder;
mod memory;
mod ruin;

use std::collections::BTreeMap;
use std::io;

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableError};

use crate::folder::Folder;
pub use crate::memory::MemoryDisk;

/// The version of the tables below.
const FORMAT: u32 = 1;
const ABOUT: TableDefinition<&str, u32> = TableDefinition::new("about");
/// Each value follows its CRC-32, in four big-endian bytes.
const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
/// Records that were damaged, exactly as they were found.
const SET_ASIDE: TableDefinition<&str, &[u8]> = TableDefinition::new("set-aside");

/// The space that is kept back, so that a full disk does not at once stop every write.
const RESERVE_BYTES: usize = 8 << 20;
/// All is read once, at the start, so a cache helps little.
const CACHE_BYTES: usize = 1 << 20;

/// Changes that are made together or not at all. `None` deletes.
pub type Batch = BTreeMap<String, Option<Vec<u8>>>;

/// Why the store cannot be opened, read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Another process has it open.
    #[error("another server is using it")]
    InUse,
    /// A later release wrote it.
    #[error("it has format {0}, and this release reads {FORMAT}")]
    Format(u32),
    /// The disk or the file is at fault.
    #[error("{0}")]
    Storage(String),
}

impl<E: Into<redb::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Storage(error.into().to_string())
    }
}

/// Where a store's bytes lie.
trait Medium: Send {
    fn open(&self, builder: &redb::Builder) -> Result<Database, Error>;
    /// Takes up the reserve's space, or none if it does not fit twice over.
    fn hold_reserve(&self) -> io::Result<()>;
    fn release_reserve(&self);
}

/// An open store. Only one process can have it.
pub struct Store {
    /// After a failure redb takes no more writes until it is opened again.
    database: Option<Database>,
    medium: Box<dyn Medium>,
    has_reserve: bool,
}

impl Store {
    /// Opens the store in `folder`. Both are created if need be, for their owner alone.
    pub fn open(folder: &std::path::Path) -> Result<Self, Error> {
        ruin::survive(|| Self::on(Box::new(Folder::lock(folder)?)))
    }

    /// Opens a store that lasts as long as `disk`.
    pub fn in_memory(disk: &MemoryDisk) -> Result<Self, Error> {
        Self::on(Box::new(disk.clone()))
    }

    fn on(medium: Box<dyn Medium>) -> Result<Self, Error> {
        let mut store = Self { database: None, medium, has_reserve: false };
        let format = match store.database()?.begin_read()?.open_table(ABOUT) {
            Err(TableError::TableDoesNotExist(_)) => None,
            table => table?.get("format")?.map(|format| format.value()),
        };
        match format {
            Some(FORMAT) => {}
            Some(other) => return Err(Error::Format(other)),
            None => store.commit(|transaction| {
                transaction.open_table(ABOUT)?.insert("format", FORMAT)?;
                transaction.open_table(RECORDS)?;
                Ok(())
            })?,
        }
        store.restore_reserve();
        Ok(store)
    }

    /// Every record. One that is not as it was written has `None`.
    pub fn read_all(&mut self) -> Result<BTreeMap<String, Option<Vec<u8>>>, Error> {
        ruin::survive(|| self.read_records())
    }

    fn read_records(&mut self) -> Result<BTreeMap<String, Option<Vec<u8>>>, Error> {
        let table = self.database()?.begin_read()?.open_table(RECORDS)?;
        let mut records = BTreeMap::new();
        for entry in table.iter()? {
            let (key, value) = entry?;
            let sound = (value.value().split_first_chunk())
                .filter(|(sum, bytes)| u32::from_be_bytes(**sum) == crc32fast::hash(bytes));
            records.insert(key.value().to_owned(), sound.map(|(_, bytes)| bytes.to_vec()));
        }
        Ok(records)
    }

    /// Makes the changes, and returns once they would outlive a power cut. If the disk is full, it
    /// gives up the reserve for them.
    pub fn write(&mut self, batch: &Batch) -> Result<(), Error> {
        self.commit(|transaction| {
            let mut table = transaction.open_table(RECORDS)?;
            for (key, value) in batch {
                match value {
                    Some(bytes) => {
                        let sum = crc32fast::hash(bytes).to_be_bytes();
                        table.insert(&**key, &*[&sum[..], bytes].concat())?
                    }
                    None => table.remove(&**key)?,
                };
            }
            Ok(())
        })
    }

    /// Moves records out of sight. They stay in the file, for whoever wants to repair them.
    pub fn set_aside(&mut self, keys: &[String]) -> Result<(), Error> {
        self.commit(|transaction| {
            let mut records = transaction.open_table(RECORDS)?;
            let mut aside = transaction.open_table(SET_ASIDE)?;
            for key in keys {
                if let Some(value) = records.remove(&**key)? {
                    aside.insert(&**key, value.value())?;
                }
            }
            Ok(())
        })
    }

    /// Takes the reserve back if it was given up and there is room again. While this says no, the
    /// disk is all but full.
    pub fn restore_reserve(&mut self) -> bool {
        self.has_reserve = self.has_reserve || self.medium.hold_reserve().is_ok();
        self.has_reserve
    }

    fn commit(
        &mut self,
        change: impl Fn(&redb::WriteTransaction) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let attempt = |store: &mut Self| {
            let result = store.database().and_then(|database| {
                let transaction = database.begin_write()?;
                change(&transaction)?;
                Ok(transaction.commit()?)
            });
            store.database.take_if(|_| result.is_err());
            result
        };
        attempt(self).or_else(|_| {
            self.medium.release_reserve();
            self.has_reserve = false;
            attempt(self)
        })
    }

    fn database(&mut self) -> Result<&Database, Error> {
        let database = match self.database.take() {
            Some(database) => database,
            None => self.medium.open(Database::builder().set_cache_size(CACHE_BYTES))?,
        };
        Ok(self.database.insert(database))
    }
}

#[cfg(test)]
mod tests;
