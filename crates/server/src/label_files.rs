//! Hadoop keeps labels in two files, and not in ZooKeeper. This adds them to a store's records.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use niddy_service::LABEL_FILES;
use niddy_store::{Batch, Error, Records, Store};

pub(crate) struct WithLabelFiles<S> {
    pub(crate) store: S,
    pub(crate) folder: Option<PathBuf>,
}

pub(crate) fn read(folder: &Path) -> io::Result<Records> {
    let mut records = Records::new();
    for name in LABEL_FILES {
        // Hadoop moves a mirror aside while it writes the next.
        match fs::read(folder.join(name))
            .or_else(|why| fs::read(folder.join(format!("{name}.old"))).or(Err(why)))
        {
            Err(why) if why.kind() == ErrorKind::NotFound => {}
            bytes => drop(records.insert(name.to_owned(), Some(bytes?))),
        }
    }
    Ok(records)
}

fn write(folder: &Path, mirror: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let [path, log] = LABEL_FILES.map(|name| folder.join(name));
    let draft = path.with_extension("mirror.writing");
    // By default the folder is in /tmp, where anybody may have left a link under these names.
    for (name, bytes, target) in [(&draft, mirror, &path), (&draft, &[], &log)] {
        let _ = fs::remove_file(name);
        let mut file = File::create_new(name)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(name, target)?;
    }
    Ok(())
}

/// Whether a folder may be another user's doing: one below `/tmp` that is neither ours nor root's.
fn is_a_strangers(folder: &Path) -> bool {
    let own = nix::unistd::geteuid().as_raw();
    let mut owners = folder.ancestors().filter_map(|it| Some(it.symlink_metadata().ok()?.uid()));
    folder.starts_with("/tmp") && owners.any(|owner| owner != own && owner != 0)
}

impl<S> WithLabelFiles<S> {
    fn folder(&self) -> Option<&Path> {
        let folder = self.folder.as_deref()?;
        if is_a_strangers(folder) {
            tracing::warn!(folder = %folder.display(), "The folder of labels is another user's, and is left alone");
            return None;
        }
        Some(folder)
    }
}

impl<S: Store> Store for WithLabelFiles<S> {
    fn read_all(&mut self) -> Result<Records, Error> {
        let mut records = self.store.read_all()?;
        if let Some(folder) = self.folder() {
            records.extend(
                read(folder)
                    .map_err(|why| Error::Storage(format!("{}: {why}", folder.display())))?,
            );
        }
        Ok(records)
    }

    /// The files come second, so that a server that is fenced leaves them alone.
    fn write(&mut self, batch: &Batch) -> Result<(), Error> {
        let Some(Some(mirror)) = batch.get(LABEL_FILES[0]) else { return self.store.write(batch) };
        let mut rest = batch.clone();
        rest.remove(LABEL_FILES[0]);
        self.store.write(&rest)?;
        if let Some(Err(error)) = self.folder().map(|folder| write(folder, mirror)) {
            tracing::error!(%error, "Cannot write the labels' files, so Hadoop's ResourceManager would not see this change");
        }
        Ok(())
    }

    fn set_aside(&mut self, keys: &[String]) -> Result<(), Error> {
        self.store.set_aside(keys)
    }

    fn has_room(&mut self) -> bool {
        self.store.has_room()
    }

    fn check(&mut self) -> Result<(), Error> {
        self.store.check()
    }
}
