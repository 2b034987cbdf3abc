//! What Cargo says of the workspace.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use xshell::{Shell, cmd};

#[derive(Deserialize)]
pub(crate) struct Workspace {
    pub(crate) packages: Vec<Package>,
    pub(crate) target_directory: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) dependencies: Vec<Dependency>,
    #[serde(default)]
    pub(crate) features: BTreeMap<String, Vec<String>>,
    /// An empty list of registries for a package that is never published.
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) req: String,
    /// Only our own crates have one.
    pub(crate) path: Option<PathBuf>,
    kind: Option<String>,
}

impl Workspace {
    pub(crate) fn read(shell: &Shell) -> Result<Self> {
        let metadata = cmd!(shell, "cargo metadata --format-version 1 --no-deps").read()?;
        Ok(serde_json::from_str(&metadata)?)
    }

    /// The packages that users get, without the tests and this one.
    pub(crate) fn product(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.publish.is_none())
    }

    pub(crate) fn package(&self, name: &str) -> Result<&Package> {
        let found = self.packages.iter().find(|package| package.name == name);
        found.with_context(|| format!("the workspace has no package {name}"))
    }
}

impl Package {
    /// Without what only its tests need and names no version: Cargo drops that when it publishes.
    pub(crate) fn own_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        let is_dropped = |it: &Dependency| it.kind.as_deref() == Some("dev") && it.req == "*";
        self.dependencies.iter().filter(move |it| it.path.is_some() && !is_dropped(it))
    }
}

/// Fails with all of `faults`, if there are any.
pub(crate) fn refuse(faults: &[String]) -> Result<()> {
    anyhow::ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}
