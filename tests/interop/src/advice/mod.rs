//! `niddy explain` and `niddy simulate` on what Hadoop's own ResourceManager shows and records.

mod cases;
pub(crate) mod records;
mod spark;
pub(crate) mod stuck;

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Suite;

/// What `niddy` prints with `--json`, when it runs in `folder`.
fn ask(suite: &Suite, folder: &str, arguments: &str) -> Result<Value> {
    let mut niddy = Command::new(&suite.binary);
    let output =
        niddy.current_dir(folder).args(arguments.split_whitespace()).arg("--json").output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(output.status.success(), "in {folder}, niddy {arguments} failed: {errors}");
    serde_json::from_slice(&output.stdout).context("niddy printed no JSON")
}
