//! The search for how many nodes can be given back.

use std::fmt;
use std::ops::Range;

use niddy_charts::figures::count;
use serde::Serialize;

use crate::parallel::{bisect, cores, map_in_parallel};
use crate::progress::{JobCounter, Stage};
use crate::{Error, Progress};

/// How many nodes can be given back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Spare {
    /// How many were to go.
    pub asked: usize,
    /// The most that went with the comparison still passing, or `None` if it fails with them all.
    pub possible: Option<usize>,
}

impl fmt::Display for Spare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.possible {
            None => write!(f, "No node can be given back: it fails even with them all."),
            Some(all) if all == self.asked => {
                write!(f, "{} can be given back.", count(all as u64, "node"))
            }
            Some(most) => {
                write!(f, "{} can be given back, not {}.", count(most as u64, "node"), self.asked)
            }
        }
    }
}

/// The most nodes without which a replay of so many `jobs` still `passes`, given that it fails
/// without all that were `asked` for.
pub(super) fn search(
    asked: usize,
    jobs: usize,
    passes: impl Fn(usize, &mut JobCounter) -> Result<bool, Error> + Sync,
    progress: Progress,
) -> Result<Spare, Error> {
    let first_failure = bisect(0..asked, cores(), |open: &Range<usize>, counts| {
        let (least, most) = (open.start.saturating_sub(1), open.end - 1);
        let words = format!("between {least} and {most} nodes can go: narrowing that down");
        let stage = Stage::begin(progress, &words, counts.len() * jobs);
        map_in_parallel(counts, |&dropped| Ok::<_, Error>(!passes(dropped, &mut stage.counter())?))
    })?;
    Ok(Spare { asked, possible: first_failure.checked_sub(1) })
}
