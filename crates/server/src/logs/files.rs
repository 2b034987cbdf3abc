//! The logs' files, and the thread that writes them. Lines gather in memory, so nobody waits for a disk.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

const NAMES: [&str; 3] = ["rm-audit.log", "rm-appsummary.log", "rm-audit-containers.log"];
/// At this size a file becomes `NAME.1`, and so on up to the last that is kept.
const LARGEST_FILE: u64 = 64 << 20;
const OLD_FILES_KEPT: usize = 10;
/// The longest that a container's line waits. Waking the thread for each would cost more than its grant.
const FLUSH_INTERVAL: Duration = Duration::from_millis(200);

/// In the order of [`NAMES`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Log {
    Audit,
    Summary,
    /// These are apart since a large cluster fills ten files with them within the hour, which would
    /// push every other entry out.
    Containers,
}

/// What the thread has yet to do.
#[derive(Default)]
struct Pending {
    lines: [String; 3],
    reopen: bool,
    close: bool,
    is_urgent: bool,
}

/// The way to the thread.
#[derive(Default)]
pub(super) struct Files {
    pending: Mutex<Pending>,
    wake: Condvar,
}

impl Files {
    /// Opens the files, and gives the work of the thread. With no folder there are no files.
    pub(super) fn open(folder: Option<&Path>) -> io::Result<(Arc<Self>, impl FnOnce() + use<>)> {
        let mut files = Vec::new();
        if let Some(folder) = folder {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            for name in NAMES {
                files.push(LogFile::open(folder.join(name))?);
            }
        }
        let shared = Arc::<Self>::default();
        Ok((Arc::clone(&shared), move || shared.keep_writing(files)))
    }

    /// `write` adds whole lines.
    pub(super) fn append(&self, log: Log, write: impl FnOnce(&mut String)) {
        let add = |pending: &mut Pending| write(&mut pending.lines[log as usize]);
        match log {
            Log::Containers => add(&mut self.pending.lock()),
            Log::Audit | Log::Summary => self.at_once(add),
        }
    }

    pub(super) fn reopen(&self) {
        self.at_once(|pending| pending.reopen = true);
    }

    pub(super) fn close(&self) {
        self.at_once(|pending| pending.close = true);
    }

    fn at_once(&self, change: impl FnOnce(&mut Pending)) {
        let mut pending = self.pending.lock();
        change(&mut pending);
        pending.is_urgent = true;
        self.wake.notify_one();
    }

    fn keep_writing(&self, mut files: Vec<LogFile>) {
        loop {
            let Pending { lines, reopen, close, .. } = {
                let mut pending = self.pending.lock();
                self.wake.wait_while_for(&mut pending, |it| !it.is_urgent, FLUSH_INTERVAL);
                std::mem::take(&mut *pending)
            };
            if reopen && let Err(error) = files.iter_mut().try_for_each(LogFile::reopen) {
                tracing::error!(%error, "Cannot open the logs again");
            }
            for (file, lines) in files.iter_mut().zip(lines).filter(|(_, it)| !it.is_empty()) {
                if let Err(error) = file.write(&lines) {
                    tracing::error!(%error, file = ?file.path, lines, "Cannot write these lines");
                }
            }
            if close {
                return;
            }
        }
    }
}

struct LogFile {
    path: PathBuf,
    file: File,
}

impl LogFile {
    fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::options().append(true).create(true).mode(0o640).open(&path)?;
        Ok(Self { path, file })
    }

    fn reopen(&mut self) -> io::Result<()> {
        *self = Self::open(self.path.clone())?;
        Ok(())
    }

    fn write(&mut self, lines: &str) -> io::Result<()> {
        self.file.write_all(lines.as_bytes())?;
        if self.file.metadata()?.len() < LARGEST_FILE {
            return Ok(());
        }
        let named = |age: usize| match age {
            0 => self.path.clone(),
            _ => self.path.with_extension(format!("log.{age}")),
        };
        for age in (0..OLD_FILES_KEPT).rev().filter(|&age| named(age).exists()) {
            fs::rename(named(age), named(age + 1))?;
        }
        self.reopen()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_file_is_moved_aside_and_only_so_many_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = LogFile::open(folder.path().join("a.log")).unwrap();
        for _ in 0..OLD_FILES_KEPT + 2 {
            log.file.set_len(LARGEST_FILE).unwrap();
            log.write("the last line of a file\n").unwrap();
        }
        log.write("the first\n").unwrap();
        assert_eq!(fs::read_to_string(&log.path).unwrap(), "the first\n");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1 + OLD_FILES_KEPT);
    }
}
