//! A snapshot that no test reads guards nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::refuse;

pub(crate) fn check(shell: &Shell, references: &Path) -> Result<()> {
    let references = shell.read_file(references)?;
    let read = BTreeSet::from_iter(references.lines().flat_map(std::fs::canonicalize));
    let mut faults = Vec::new();
    for file in
        cmd!(shell, "git ls-files --cached --others --exclude-standard *.snap").read()?.lines()
    {
        if !read.contains(&shell.current_dir().join(file).canonicalize()?) {
            faults.push(format!("no test reads {file}"));
        }
    }
    refuse(&faults)
}
