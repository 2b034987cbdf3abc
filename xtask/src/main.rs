//! The project's chores. Run `cargo xtask` for the list.

mod api;
mod costs;
mod dist;
mod features;
mod floors;
mod optimised;
mod snapshots;
mod training;
mod tuning;
mod workspace;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use xshell::{Cmd, Shell, cmd};

use crate::workspace::Workspace;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's chores")]
enum Chore {
    /// Run rustfmt and clippy on all code, with warnings denied
    Lint,
    /// Hold the architecture: floors, public API, features, docs and dependencies
    Check {
        /// Run only these parts
        parts: Vec<Part>,
    },
    /// Rewrite the listing of the public API, after a deliberate change to it
    Api,
    /// Fail if a snapshot file is one that no test read
    Snapshots {
        /// The file that INSTA_SNAPSHOT_REFERENCES_FILE named while the tests ran
        references: PathBuf,
    },
    /// Compare decisions with those of Hadoop's own schedulers (needs Java 17 and Maven)
    #[command(disable_help_flag = true)]
    Parity {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run stock Hadoop nodes, clients and jobs on our server (needs Java 17, Maven and Python)
    #[command(disable_help_flag = true)]
    Interop {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Time Hadoop's schedulers and ours on the same events, and compare outcomes; or run one of
    /// `outcomes`, `costs`, `rpc`, `private-rpc`, `take-over`, `polling` and `strain`
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check the plain Scheduler's guarantees on seeded scenarios
    #[command(disable_help_flag = true)]
    Guarantees {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Spoil 20 seeded configurations, and see that `niddy tune` gets their figures back (needs patch)
    Tune {
        /// The first seed
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// Test this `niddy` [default: one that is built now]
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
    },
    /// Build the release archive, in target/dist (needs llvm-profdata)
    Dist,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Each crate depends only on lower floors, and the library stays light
    Floors,
    /// The public API is the one in the committed listing
    Api,
    /// rm-core builds with every combination of features, and the stories pass with each policy
    Features,
    /// Rustdoc has no warning
    Docs,
    /// Dependencies have allowed licences and no new duplicates (needs cargo-deny)
    Deny,
}

fn main() -> Result<()> {
    let chore = Chore::parse();
    let shell = Shell::new()?;
    if let Chore::Parity { arguments } = &chore {
        // Its paths are the caller's, so it runs where the caller is.
        return hand_over(cmd!(shell, "cargo run --quiet -p niddy-parity -- {arguments...}"));
    }
    let here = shell.current_dir();
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let workspace = Workspace::read(&shell)?;
    match chore {
        Chore::Lint => lint(&shell),
        Chore::Check { parts } => {
            let parts = if parts.is_empty() { Part::value_variants() } else { &parts };
            parts.iter().try_for_each(|&part| check(&shell, &workspace, part))
        }
        Chore::Api => api::rewrite(&shell, &workspace),
        Chore::Snapshots { references } => snapshots::check(&shell, &here.join(references)),
        Chore::Interop { arguments } => interop(&shell, &workspace, &here, "debug", &arguments),
        Chore::Bench { arguments } => match arguments.first().map(String::as_str) {
            Some("rpc" | "private-rpc" | "take-over" | "polling" | "strain") => {
                interop(&shell, &workspace, &here, "release", &arguments)
            }
            Some("outcomes") => outcomes(&shell, &workspace, &here, &arguments[1..]),
            Some("costs") => costs::run(&shell, &workspace),
            _ => bench(&shell, &workspace, &here, &arguments),
        },
        Chore::Guarantees { arguments } => {
            let run = cmd!(shell, "cargo run --locked --quiet --release -p niddy-guarantees");
            hand_over(run.arg("--").args(arguments))
        }
        Chore::Tune { seed, binary } => {
            let target = &workspace.target_directory;
            if binary.is_none() {
                cmd!(shell, "cargo build --locked --quiet -p niddy-cli").run()?;
            }
            let niddy = binary.map_or(target.join("debug/niddy"), |path| here.join(path));
            tuning::run(&shell, &niddy, &target.join("tune"), seed)
        }
        Chore::Dist => dist::build(&shell, &workspace),
        Chore::Parity { .. } => Ok(()),
    }
}

/// The paths among `arguments` start from `here`.
fn bench(shell: &Shell, workspace: &Workspace, here: &Path, arguments: &[String]) -> Result<()> {
    let build = || cmd!(shell, "cargo build --locked --quiet --release");
    build().args(["-p", "niddy-parity", "--bin=bench", "--bin=weigh", "--bin=measure"]).run()?;
    if !names_binary(arguments) {
        build().args(["-p", "niddy-cli"]).run()?;
    }
    let program = workspace.target_directory.join("release/bench");
    if arguments.is_empty() {
        cmd!(shell, "{program}").run()?;
        return outcomes(shell, workspace, here, &[]);
    }
    shell.change_dir(here);
    hand_over(cmd!(shell, "{program} {arguments...}"))
}

/// The paths among `arguments` start from `here`.
fn outcomes(shell: &Shell, workspace: &Workspace, here: &Path, arguments: &[String]) -> Result<()> {
    cmd!(shell, "cargo build --locked --quiet --release -p niddy-outcomes --bin outcomes").run()?;
    let program = workspace.target_directory.join("release/outcomes");
    shell.change_dir(here);
    hand_over(cmd!(shell, "{program} {arguments...}"))
}

/// `profile` names the folder of `target` that the server and its peers are built in. The paths
/// among `arguments` start from `here`.
fn interop(
    shell: &Shell,
    workspace: &Workspace,
    here: &Path,
    profile: &str,
    arguments: &[String],
) -> Result<()> {
    // Built together, they have the features that the tests have, and share their build.
    let packages: &[&str] = match profile {
        "release" if names_binary(arguments) => &["--release", "-p", "niddy-interop"],
        "release" => &["--release", "-p", "niddy-cli", "-p", "niddy-interop"],
        _ => &["--workspace", "--bins", "--tests"],
    };
    cmd!(shell, "cargo build --locked --quiet {packages...}").run()?;
    let program = workspace.target_directory.join(profile).join("niddy-interop");
    shell.change_dir(here);
    hand_over(cmd!(shell, "{program} {arguments...}"))
}

/// Whether the caller brings the `niddy` to run.
fn names_binary(arguments: &[String]) -> bool {
    arguments.iter().any(|argument| argument.split('=').next() == Some("--binary"))
}

/// Runs a program that reports its own failures, and ends with its status.
fn hand_over(command: Cmd) -> Result<()> {
    std::process::exit(std::process::Command::from(command).status()?.code().unwrap_or(1))
}

fn lint(shell: &Shell) -> Result<()> {
    // The fuzz targets are a workspace of their own, since they need a C++ compiler.
    for manifest in ["Cargo.toml", "tests/fuzz/Cargo.toml"] {
        cmd!(shell, "cargo fmt --manifest-path {manifest} --all --check").run()?;
        cmd!(shell, "cargo clippy --manifest-path {manifest} --target-dir target --locked")
            .args(["--workspace", "--all-targets", "--", "-D", "warnings"])
            // Nothing is linked, so libFuzzer itself need not be built.
            .env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a")
            .run()?;
    }
    Ok(())
}

fn check(shell: &Shell, workspace: &Workspace, part: Part) -> Result<()> {
    match part {
        Part::Floors => floors::check(shell, workspace),
        Part::Api => api::check(shell, workspace),
        Part::Features => features::check(shell, workspace),
        Part::Docs => {
            let doc = cmd!(shell, "cargo doc --locked --workspace --no-deps");
            Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
        }
        Part::Deny => Ok(cmd!(shell, "cargo deny --workspace check licenses bans sources").run()?),
    }
}
