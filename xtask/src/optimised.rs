//! The release's binary, built twice: once to count what a training load runs, and once by those counts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::training;
use crate::workspace::Workspace;

/// The allocator takes huge pages, in which whatever it holds unused is resident too.
const ALLOCATOR: [&str; 3] = [
    // It keeps a part-filled page for each size of block. They are then half as large: from 32 KB.
    "MI_ARENA_SLICE_SHIFT=15",
    // A freed block of so many KB goes back to the system at once.
    "MI_DEFAULT_ARENA_PURGE_IMMEDIATE_SIZE=2048",
    // It reserves addresses in steps of so many KB at first, not of 1 GB, and has less to keep on them.
    "MI_DEFAULT_ARENA_RESERVE=131072",
];

/// Builds it for `host`, and returns its path.
pub(crate) fn build(shell: &Shell, workspace: &Workspace, host: &str) -> Result<PathBuf> {
    let profdata = profdata(shell, host)?;
    let folder = workspace.target_directory.join("optimised");
    // Other processors may have pages of 64 KB, which the allocator's must not be smaller than.
    let _allocator =
        host.starts_with("x86_64").then(|| shell.push_env("MIMALLOC_DEFINES", ALLOCATOR.join(" ")));
    let build = |flags: &[&str]| -> Result<PathBuf> {
        // With a target named, build scripts and macros do not get the flags.
        cmd!(shell, "cargo build --locked --release -p niddy-cli --target {host}")
            .env("CARGO_TARGET_DIR", &folder)
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .run()?;
        Ok(folder.join(host).join("release/niddy"))
    };

    let counts = shell.create_temp_dir()?;
    let (raw, profile) = (counts.path(), folder.join("niddy.profdata"));
    let counting = build(&["-Cprofile-generate"])?;
    {
        let _written_to = shell.push_env("LLVM_PROFILE_FILE", raw.join("%m-%p.profraw"));
        training::replay(shell, &counting)?;
        cmd!(shell, "cargo run --locked -p niddy-interop -- training --binary {counting}").run()?;
    }
    cmd!(shell, "{profdata} merge --output {profile} {raw}").run()?;

    let by_profile = format!("-Cprofile-use={}", profile.display());
    // This keeps the code that ran apart from the rest, so that fewer pages of the file are resident.
    let apart = host.contains("linux").then_some("-Clink-arg=-Wl,-z,keep-text-section-prefix");
    build(&Vec::from_iter([&*by_profile].into_iter().chain(apart)))
}

/// The toolchain's own `llvm-profdata`, or else the one on the path.
fn profdata(shell: &Shell, host: &str) -> Result<PathBuf> {
    let root = cmd!(shell, "rustc --print sysroot").read()?;
    let own = Path::new(&root).join("lib/rustlib").join(host).join("bin/llvm-profdata");
    let program = if own.exists() { own } else { "llvm-profdata".into() };
    cmd!(shell, "{program} merge --help")
        .quiet()
        .ignore_stdout()
        .run()
        .context("a release needs llvm-profdata: `rustup component add llvm-tools`")?;
    Ok(program)
}
