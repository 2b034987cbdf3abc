//! The release archive.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};
use xshell::{Shell, cmd};

use crate::optimised;
use crate::workspace::{Workspace, refuse};

pub(crate) fn build(shell: &Shell, workspace: &Workspace) -> Result<()> {
    let changes = cmd!(shell, "git status --porcelain").read()?;
    ensure!(
        changes.is_empty(),
        "a release is built from a commit, and the tree has changes:\n{changes}"
    );
    let version = &workspace.package("niddy-cli")?.version;
    let tags = cmd!(shell, "git tag --points-at HEAD --list v*").read()?;
    refuse(&disagreements(workspace, version, &tags))?;

    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    let built = optimised::build(shell, workspace, &host)?;

    let (output, name) =
        (workspace.target_directory.join("dist"), format!("niddy-{version}-{host}"));
    let scratch = shell.create_temp_dir()?;
    let staged = shell.create_dir(scratch.path().join(&name))?;
    let binary = staged.join("niddy");
    shell.copy_file(built, &binary)?;
    for file in ["LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "xtask/niddy.service"] {
        shell.copy_file(file, &staged)?;
    }
    let docs = shell.create_dir(staged.join("docs"))?;
    shell.read_dir("docs")?.iter().try_for_each(|page| shell.copy_file(page, &docs))?;
    cmd!(shell, "{binary} generate {staged}").run()?;
    {
        let empty = shell.create_temp_dir()?;
        let _there = shell.push_dir(empty.path());
        cmd!(shell, "{binary} simulate")
            .ignore_stdout()
            .run()
            .context("the binary does not work")?;
    }
    let files = files_under(shell, &staged)?;
    shell.write_file(staged.join("SHA256SUMS"), checksums(shell, &staged, &files)?)?;

    let archive = format!("{name}.tar.gz");
    pack(shell, &staged, &name, &shell.create_dir(&output)?.join(&archive))?;
    let sums = checksums(shell, &output, std::slice::from_ref(&archive))?;
    shell.write_file(output.join(format!("{archive}.sha256")), sums)?;
    println!("{}", output.join(archive).display());
    Ok(())
}

/// Everything that names a version other than `version`: packages, their needs, and git tags.
fn disagreements(workspace: &Workspace, version: &str, tags: &str) -> Vec<String> {
    let mut faults = Vec::new();
    for package in workspace.product() {
        let name = &package.name;
        if package.version != version {
            faults.push(format!("{name} is {}, and the release is {version}", package.version));
        }
        let stale = package
            .own_dependencies()
            .filter(|other| other.req.trim_start_matches(['^', '=']) != version);
        faults.extend(
            stale.map(|other| {
                format!("{name} asks for {} {}, not {version}", other.name, other.req)
            }),
        );
    }
    let others = tags.lines().filter(|tag| tag.strip_prefix('v') != Some(version));
    faults.extend(
        others.map(|tag| format!("the commit is tagged {tag}, and the release is {version}")),
    );
    faults
}

/// The paths of all files below `folder`, relative to it and in order.
fn files_under(shell: &Shell, folder: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in shell.read_dir(folder)? {
        let name = entry.strip_prefix(folder)?.to_string_lossy().into_owned();
        match entry.is_dir() {
            true => files
                .extend(files_under(shell, &entry)?.iter().map(|file| format!("{name}/{file}"))),
            false => files.push(name),
        }
    }
    Ok(files)
}

/// In the form that `sha256sum --check` reads.
fn checksums(shell: &Shell, folder: &Path, files: &[String]) -> Result<String> {
    let line = |file: &String| {
        Ok(format!("{:x}  {file}\n", Sha256::digest(shell.read_binary_file(folder.join(file))?)))
    };
    files.iter().map(line).collect()
}

/// Leaves out owners and times, so that the same files give the same archive.
fn pack(shell: &Shell, folder: &Path, name: &str, archive: &Path) -> Result<()> {
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(archive)?, Compression::best()));
    tar.mode(tar::HeaderMode::Deterministic);
    for file in files_under(shell, folder)? {
        tar.append_path_with_name(folder.join(&file), format!("{name}/{file}"))?;
    }
    tar.into_inner()?.finish()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(own: &str, asked: &str, tags: &str) -> usize {
        let dependencies = [json!({"name": "niddy-records", "req": asked, "path": "somewhere"})];
        let packages =
            [json!({"name": "niddy-cluster", "version": own, "dependencies": dependencies})];
        let workspace = json!({"target_directory": "target", "packages": packages});
        disagreements(&serde_json::from_value(workspace).unwrap(), "1.2.0", tags).len()
    }

    #[test]
    fn packages_requirements_and_tags_must_all_name_the_release() {
        assert_eq!(faults("1.2.0", "^1.2.0", ""), 0);
        assert_eq!(faults("1.2.0", "=1.2.0", "v1.2.0"), 0);
        assert_eq!(faults("1.1.0", "^1.2.0", ""), 1);
        assert_eq!(faults("1.2.0", "^1.1.0", ""), 1);
        assert_eq!(faults("1.2.0", "^1.2.0", "v1.3.0"), 1);
    }
}
