//! The `niddy` command: arguments in, text or JSON out. It holds no rule of scheduling.

mod arguments;
mod check;
mod compare;
mod diagnostics;
mod example;
mod explain;
mod generate;
mod inputs;
mod pipes;
mod serve;
mod simulate;
mod table;
mod take_over;
mod terminal;
mod text;
mod tune;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};

/// It asks for huge pages, without which a large cluster's tables miss the TLB on every heartbeat.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How a command ended, if it could print its result. Wrong usage is clap's to report, with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Done,
    InvalidInput,
    /// A comparison found a regression, or `tune` did not meet its goals.
    FailedVerdict,
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    if !matches!(command, Command::Serve(_)) {
        terminal::start_logging();
    }
    let outcome = match command {
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Tune(arguments) => tune::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Generate { folder } => generate::run(&folder).map(|()| Outcome::Done),
    };
    match outcome {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::InvalidInput) => ExitCode::FAILURE,
        Ok(Outcome::FailedVerdict) => ExitCode::from(3),
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: cannot write the result: {error}");
            ExitCode::FAILURE
        }
    }
}
