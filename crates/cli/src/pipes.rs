//! A CONFIG argument that can be read only once, where a command loads its configuration many times.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use niddy_config::Sources;

/// Just over the largest configuration file, so that an endless one is refused.
const MOST_BYTES: u64 = (64 << 20) + 1;

static READ: Mutex<BTreeMap<PathBuf, Arc<[u8]>>> = Mutex::new(BTreeMap::new());

/// Adds a folder, a file, a pipe, or standard input for `-`.
pub(crate) fn with_config(sources: Sources, path: &PathBuf) -> Sources {
    let is_standard = path == Path::new("-");
    if !is_standard && !path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
        return sources.with_path(path);
    }
    let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
    if !read.contains_key(path) {
        // Untouched room costs nothing, and growing would copy.
        let mut bytes = Vec::with_capacity(MOST_BYTES as usize);
        let result = match is_standard {
            true => io::stdin().take(MOST_BYTES).read_to_end(&mut bytes),
            false => {
                File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes))
            }
        };
        if result.is_err() {
            // The reader fails too, and says why.
            return sources.with_path(path);
        }
        read.insert(path.clone(), bytes.into());
    }
    let name = if is_standard { Path::new("(standard input)") } else { path };
    sources.with_shared_bytes(name, read[path].clone())
}
