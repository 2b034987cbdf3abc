//! The time that tuning may take, and how much of it has gone.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use niddy_charts::figures::count;
use niddy_records::Millis;
use niddy_simulator::{Report, Simulation};

use crate::Progress;
use crate::replay::play_in_slices;

/// So long that it stands for no limit, and can still be added to a clock's time.
const LONGEST: Duration = Duration::from_secs(1 << 30);

/// The time for the search, between the first replay of the whole workload and the last.
pub(super) struct Budget<'a> {
    began: Instant,
    length: Duration,
    runs: AtomicU64,
    progress: Progress<'a>,
}

impl<'a> Budget<'a> {
    pub(super) fn begin(length: Duration, progress: Progress<'a>) -> Self {
        Self {
            began: Instant::now(),
            length: length.min(LONGEST),
            runs: AtomicU64::new(0),
            progress,
        }
    }

    /// The moment when this `part` of it has gone, and then `extra`.
    pub(super) fn deadline(&self, part: f64, extra: Duration) -> Deadline<'_> {
        Deadline { budget: self, after: self.length.mul_f64(part) + extra }
    }

    /// How many configurations were run to their end.
    pub(super) fn runs(&self) -> u64 {
        self.runs.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Deadline<'a> {
    budget: &'a Budget<'a>,
    after: Duration,
}

impl Deadline<'_> {
    pub(super) fn has_passed(self) -> bool {
        self.budget.began.elapsed() >= self.after
    }

    pub(super) fn count_run(self) {
        self.budget.runs.fetch_add(1, Ordering::Relaxed);
    }

    /// Plays `run` to its end, unless the deadline comes first.
    pub(super) fn finish(self, mut run: Simulation) -> Option<Report> {
        let Budget { began, length, progress, .. } = self.budget;
        let words = format!("searching: {} tried", count(self.budget.runs(), "configuration"));
        let goes_on = |_: &Simulation, _| {
            progress(&words, began.elapsed().div_duration_f64(*length));
            !self.has_passed()
        };
        play_in_slices(&mut run, Millis::MAX, goes_on).ok()?.then_some(())?;
        Some(run.finish().ok()?.0)
    }
}
