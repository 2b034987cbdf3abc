//! A folder given as a workload, such as Spark's `spark.eventLog.dir`.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::input::Input;

/// A file or a rolled log is one input. Any other folder has one for each of those in it.
pub(crate) fn inputs(path: &Path) -> Result<Vec<Input<'static>>, Error> {
    if let Some(one) = single(path)? {
        return Ok(vec![one]);
    }
    let inner = |entry: &PathBuf| {
        single(entry)?.ok_or_else(|| refusal(entry, "this folder is no Spark event log"))
    };
    match &entries(path)?[..] {
        [] => Err(refusal(path, "this folder is empty")),
        entries => entries.iter().map(inner).collect(),
    }
}

fn single(path: &Path) -> Result<Option<Input<'static>>, Error> {
    if !path.is_dir() {
        return Input::at(path).map(Some);
    }
    let numbered = |part: PathBuf| {
        let name = part.file_name()?.to_str()?.strip_prefix("events_")?;
        Some((name.split_once('_')?.0.parse::<u64>().ok()?, part))
    };
    let mut parts = Vec::from_iter(entries(path)?.into_iter().filter_map(numbered));
    parts.sort();
    let parts = Vec::from_iter(parts.into_iter().map(|(_, part)| part));
    Ok((!parts.is_empty()).then(|| Input::of_parts(path, parts)))
}

/// In order of name, without hidden files, such as Hadoop's checksums.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let all = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.map_err(|cause| refusal(folder, &format!("cannot read it: {cause}")))?;
    let shown = all.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths = Vec::from_iter(shown.map(|entry| entry.path()));
    paths.sort();
    Ok(paths)
}

fn refusal(path: &Path, message: &str) -> Error {
    Error::in_file(&path.display().to_string(), None, message.to_owned())
}
