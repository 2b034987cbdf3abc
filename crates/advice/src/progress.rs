//! How far a long question has come.

use std::sync::atomic::{AtomicUsize, Ordering};

use niddy_simulator::Observer;

/// Told what is being done, in words, and the part of it that is done, from 0 to 1. Any thread may
/// call it.
pub type Progress<'a> = &'a (dyn Fn(&str, f64) + Sync);

/// Replays that go on side by side. The progress is the part of all their jobs that is done.
pub(crate) struct Stage<'a> {
    progress: Progress<'a>,
    words: &'a str,
    jobs: usize,
    jobs_done: AtomicUsize,
}

impl<'a> Stage<'a> {
    pub(crate) fn begin(progress: Progress<'a>, words: &'a str, jobs: usize) -> Self {
        progress(words, 0.0);
        Self { progress, words, jobs, jobs_done: AtomicUsize::new(0) }
    }

    /// The observer for one of its replays.
    pub(crate) fn counter(&self) -> JobCounter<'_> {
        JobCounter { stage: self, counted: 0 }
    }
}

/// Adds one replay's finished jobs to its [`Stage`].
pub(crate) struct JobCounter<'a> {
    stage: &'a Stage<'a>,
    counted: usize,
}

impl Observer for JobCounter<'_> {
    fn hears_every_step(&self) -> bool {
        false
    }

    fn progress(&mut self, run: niddy_simulator::Progress) {
        let Stage { progress, words, jobs, jobs_done } = self.stage;
        if let more @ 1.. = run.jobs_done.saturating_sub(self.counted) {
            self.counted = run.jobs_done;
            let done = jobs_done.fetch_add(more, Ordering::Relaxed) + more;
            progress(words, done as f64 / *jobs as f64);
        }
    }
}
