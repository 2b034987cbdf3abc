//! The shell completions and manual pages that a release archive carries.

use std::path::Path;
use std::{fs, io};

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;

/// Writes `completions/` and `man/` under `folder`.
pub(crate) fn run(folder: &Path) -> io::Result<()> {
    let (completions, man) = (folder.join("completions"), folder.join("man"));
    fs::create_dir_all(&completions)?;
    fs::create_dir_all(&man)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut Arguments::command(), "niddy", &completions)?;
    }
    clap_mangen::generate_to(Arguments::command(), man)
}
