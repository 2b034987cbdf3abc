//! What happens while a replay runs: the events file and the progress bar.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use niddy_simulator::{Event, Observer, Progress};

use crate::text;

/// A run shorter than this shows no bar.
const QUIET_START: Duration = Duration::from_millis(300);
const BAR: &str = "{wide_bar} {human_pos}/{human_len} jobs, {msg} simulated";

pub(super) struct Watcher<'a> {
    /// Where events go, until their reader leaves.
    path: Option<&'a Path>,
    /// Opened at the first event, so that a run that is refused leaves an older file alone.
    file: Option<BufWriter<File>>,
    /// It draws only on a terminal.
    bar: ProgressBar,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(events: Option<&'a Path>, jobs: usize) -> Self {
        let style =
            ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar =
            ProgressBar::new(jobs as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { path: events, file: None, bar }
    }

    /// Completes the events file, even if it is empty, and clears the bar.
    pub(super) fn finish(mut self) -> io::Result<()> {
        self.write(Write::flush)
    }

    fn write(
        &mut self,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(path) = self.path else { return Ok(()) };
        let result = match &mut self.file {
            Some(file) => write(file),
            None => {
                File::create(path).and_then(|file| write(self.file.insert(BufWriter::new(file))))
            }
        };
        result.or_else(|error| {
            if error.kind() != io::ErrorKind::BrokenPipe {
                return Err(io::Error::new(error.kind(), format!("{}: {error}", path.display())));
            }
            self.path = None;
            Ok(())
        })
    }
}

impl Observer for Watcher<'_> {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        self.write(|file| event.write_line(file))
    }

    fn progress(&mut self, progress: Progress) {
        if !self.bar.is_hidden() && self.bar.elapsed() >= QUIET_START {
            self.bar.set_message(text::duration(progress.now_ms));
            self.bar.set_position(progress.jobs_done as u64);
        }
    }
}
