//! What happens while a replay runs: the events file and the progress bar.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use niddy_simulator::{Event, Observer, Progress};

use crate::terminal::Bar;
use crate::text;

pub(super) struct Watcher<'a> {
    /// Where events go, until their reader leaves.
    path: Option<&'a Path>,
    /// Opened at the first event, so that a run that is refused leaves an older file alone.
    file: Option<BufWriter<File>>,
    bar: Bar,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(events: Option<&'a Path>) -> Self {
        Self { path: events, file: None, bar: Bar::new() }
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

    fn hears_every_step(&self) -> bool {
        self.path.is_some()
    }

    fn progress(&mut self, progress: Progress) {
        if self.bar.is_visible() {
            let Progress { now_ms, jobs_done, jobs } = progress;
            let (time, jobs_in_all) = (text::duration(now_ms), text::count(jobs as u64, "job"));
            self.bar.show(
                &format!("of {jobs_in_all}, {time} simulated"),
                jobs_done as f64 / jobs as f64,
            );
        }
    }
}
