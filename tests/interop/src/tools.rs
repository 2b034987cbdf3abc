//! Hadoop from Maven Central and Spark from PyPI, fetched once into the user's cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) const REFERENCE: &str = "3.5.0";
/// Its example applications serve for both, since 3.5.0 publishes none.
pub(crate) const OLDER: &str = "3.4.2";
const API_CLIENT: &str = "yarn-api-client==1.0.3";
const SPARK: &str = "pyspark==4.3.0";

fn cache() -> PathBuf {
    let usual = || std::env::home_dir().unwrap_or_default().join(".cache");
    std::env::var_os("XDG_CACHE_HOME").map_or_else(usual, PathBuf::from).join("niddy-interop")
}

/// The folder with the jars of a release.
pub(crate) fn jars(release: &str) -> PathBuf {
    cache().join(format!("hadoop-{release}"))
}

pub(crate) fn python() -> PathBuf {
    cache().join("python/bin/python")
}

pub(crate) fn fetch(release: &str, spark: bool) -> Result<()> {
    fs::create_dir_all(cache())?;
    let lock = File::create(cache().join("lock"))?;
    lock.lock()?;
    let pom = include_str!("../hadoop.pom.xml");
    once(&format!("hadoop-{release}"), pom, || {
        fs::write(cache().join("pom.xml"), pom)?;
        let _ = fs::remove_dir_all(jars(release));
        run(Command::new("mvn")
            .args(["--batch-mode", "--quiet", "-DincludeScope=runtime"])
            .arg("org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies")
            .args([format!("-Dhadoop={release}"), format!("-Dapplications={OLDER}")])
            .arg(format!("-DoutputDirectory={}", jars(release).display())))
    })?;
    once("python", "", || run(Command::new("python3").args(["-m", "venv", "python"])))?;
    for package in [API_CLIENT].into_iter().chain(spark.then_some(SPARK)) {
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", package];
        once(package, "", || run(Command::new(python()).args(install)))?;
    }
    Ok(())
}

/// Fetches `what` unless that has been done with the same `recipe`.
fn once(what: &str, recipe: &str, fetch: impl FnOnce() -> Result<()>) -> Result<()> {
    let receipt = cache().join(format!("{what}.done"));
    if fs::read_to_string(&receipt).is_ok_and(|done| done == recipe) {
        return Ok(());
    }
    eprintln!("fetching {what}");
    fetch().with_context(|| format!("cannot fetch {what}"))?;
    Ok(fs::write(receipt, recipe)?)
}

fn run(command: &mut Command) -> Result<()> {
    let program = Path::new(command.get_program()).display().to_string();
    let status = command.current_dir(cache()).status().with_context(|| program.clone())?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}
