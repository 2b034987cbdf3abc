//! Standard output, colour, logs and the progress bar.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

use crate::text::printable;

pub(crate) fn stderr_has_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

/// Sends logs to standard error, as `RUST_LOG` filters them.
pub(crate) fn start_logging() {
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into());
    tracing_subscriber::fmt()
        .with_env_filter(filter.from_env_lossy())
        .with_writer(io::stderr)
        .with_ansi(stderr_has_colour())
        // The wall clock says nothing about a replay, and would make two runs' logs differ.
        .without_time()
        .log_internal_errors(false)
        .init();
}

/// Writes a result to standard output. A reader that has left, such as `head`, is no failure.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes a page to its file.
pub(crate) fn save(path: &Path, text: &str) -> io::Result<()> {
    let name =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    std::fs::write(path, text).map_err(name)
}

/// A bar on a terminal that shows how far the work is, until it is dropped.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    const STEPS: f64 = 1000.0;
    /// Work that takes less shows no bar.
    const QUIET_START: Duration = Duration::from_millis(300);

    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(Self::STEPS as u64).with_style(style);
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn is_visible(&self) -> bool {
        !self.0.is_hidden() && self.0.elapsed() >= Self::QUIET_START
    }

    /// Shows what is being done, and the `part` of it that is done.
    pub(crate) fn show(&self, words: &str, part: f64) {
        if self.is_visible() {
            self.0.set_position((part.min(1.0) * Self::STEPS) as u64);
            self.0.set_message(printable(words));
        }
    }
}
