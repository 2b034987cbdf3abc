//! The store that one server keeps by itself, in a redb file.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableError};

use crate::folder::Folder;
use crate::{Batch, Error, MemoryDisk, Records, Store, salvage};

/// The version of the tables below. The records in them have their own.
pub(crate) const FORMAT: u32 = 1;
const ABOUT: TableDefinition<&str, u32> = TableDefinition::new("about");
/// Under this key of `ABOUT` is the number of transactions so far, which may wrap.
const COMMITS: &str = "commits";
/// Each value follows its CRC-32, in four big-endian bytes.
const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
/// Records that were damaged, exactly as they were found.
const SET_ASIDE: TableDefinition<&str, &[u8]> = TableDefinition::new("set-aside");

/// The space that is kept back, so that a full disk does not at once stop every write.
pub(crate) const RESERVE_BYTES: usize = 8 << 20;
/// All is read once, at the start, so a cache helps little.
const CACHE_BYTES: usize = 1 << 20;

impl<E: Into<redb::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Storage(error.into().to_string())
    }
}

/// Where a store's bytes lie.
pub(crate) trait Medium: Send {
    fn open(&self, builder: &mut redb::Builder) -> Result<Database, Error>;
    /// Takes up the reserve's space, or none if it does not fit twice over.
    fn hold_reserve(&self) -> io::Result<()>;
    fn release_reserve(&self);
    /// Notes the number of a transaction that is durable, apart from the database. A database that
    /// is damaged may fall back on an earlier transaction, and would not say so.
    fn note_commit(&self, _number: u32) {}
    /// That number. After a power cut it may be an earlier one.
    fn last_commit(&self) -> Option<u32> {
        None
    }
}

/// A [`Store`] in one redb file. Only one process can have it, so it is never fenced.
pub struct RedbStore {
    /// After a failure redb takes no more writes until it is opened again.
    database: Option<Database>,
    medium: Box<dyn Medium>,
    has_reserve: bool,
}

impl RedbStore {
    /// Opens the store in `folder`. Both are created if need be, for their owner alone.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        catch_panic(|| Self::on(Box::new(Folder::lock(folder)?)))
    }

    /// Whether a store has been kept in `folder`.
    pub fn exists(folder: &Path) -> bool {
        folder.join(crate::folder::FILE).exists()
    }

    /// What can be read of a store that is [damaged](Error::Damaged). It changes nothing.
    pub fn readable(folder: &Path) -> Records {
        salvage::read(folder).into_iter().map(|(key, value)| (key, checked(&value))).collect()
    }

    /// Replaces such a store by one of what can be read. The old file is kept beside it.
    pub fn salvage(folder: &Path) -> Result<Self, Error> {
        let (medium, records) = (Folder::lock(folder)?, salvage::read(folder));
        medium.replace(|database| {
            let transaction = database.begin_write()?;
            transaction.open_table(ABOUT)?.insert("format", FORMAT)?;
            let mut table = transaction.open_table(RECORDS)?;
            for (key, value) in &records {
                table.insert(&**key, &**value)?;
            }
            drop(table);
            Ok(transaction.commit()?)
        })?;
        Self::on(Box::new(medium))
    }

    /// Opens a store that lasts as long as `disk`.
    pub fn in_memory(disk: &MemoryDisk) -> Result<Self, Error> {
        Self::on(Box::new(disk.clone()))
    }

    fn on(medium: Box<dyn Medium>) -> Result<Self, Error> {
        let mut store = Self { database: None, medium, has_reserve: false };
        let (format, commits) = (store.about("format")?, store.about(COMMITS)?.unwrap_or(0));
        let lost =
            store.medium.last_commit().map_or(0, |it| it.wrapping_sub(commits).cast_signed());
        if lost > 0 {
            return Err(Error::Damaged(format!("its file lacks its last {lost} transactions")));
        }
        match format {
            Some(FORMAT) => {}
            Some(other) => return Err(Error::Format(other)),
            None => store.commit(|transaction| {
                transaction.open_table(ABOUT)?.insert("format", FORMAT)?;
                transaction.open_table(RECORDS)?;
                Ok(())
            })?,
        }
        store.has_room();
        Ok(store)
    }

    fn about(&mut self, key: &str) -> Result<Option<u32>, Error> {
        match self.database()?.begin_read()?.open_table(ABOUT) {
            Err(TableError::TableDoesNotExist(_)) => Ok(None),
            table => Ok(table?.get(key)?.map(|number| number.value())),
        }
    }

    fn commit(
        &mut self,
        change: impl Fn(&redb::WriteTransaction) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let attempt = |store: &mut Self| {
            let result = store.database().and_then(|database| {
                let transaction = database.begin_write()?;
                change(&transaction)?;
                let mut about = transaction.open_table(ABOUT)?;
                let number = about.get(COMMITS)?.map_or(0, |it| it.value()).wrapping_add(1);
                about.insert(COMMITS, number)?;
                drop(about);
                transaction.commit()?;
                Ok(number)
            });
            store.database.take_if(|_| result.is_err());
            result.map(|number| store.medium.note_commit(number))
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

impl Store for RedbStore {
    fn read_all(&mut self) -> Result<Records, Error> {
        catch_panic(|| {
            let table = self.database()?.begin_read()?.open_table(RECORDS)?;
            let mut records = Records::new();
            for entry in table.iter()? {
                let (key, value) = entry?;
                records.insert(key.value().to_owned(), checked(value.value()));
            }
            Ok(records)
        })
    }

    /// If the disk is full, it gives up the reserve for the batch.
    fn write(&mut self, batch: &Batch) -> Result<(), Error> {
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

    fn set_aside(&mut self, keys: &[String]) -> Result<(), Error> {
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

    /// Takes the reserve back, if it was given up and fits again.
    fn has_room(&mut self) -> bool {
        self.has_reserve = self.has_reserve || self.medium.hold_reserve().is_ok();
        self.has_reserve
    }
}

/// A record without its checksum, if that is right.
fn checked(value: &[u8]) -> Option<Vec<u8>> {
    let (sum, bytes) = value.split_first_chunk()?;
    (u32::from_be_bytes(*sum) == crc32fast::hash(bytes)).then(|| bytes.to_vec())
}

/// redb may panic on a damaged file.
fn catch_panic<T>(read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let damaged = |_| Err(Error::Damaged("its file is damaged".to_owned()));
    panic::catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(damaged)
}

#[cfg(test)]
mod tests;
