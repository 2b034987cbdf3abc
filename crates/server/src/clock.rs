//! The server's two kinds of time.

use std::time::{Instant, SystemTime};

use niddy_records::Millis;

/// The wall clock as it was at the start, carried on by one that nobody sets. A step of the wall
/// clock would otherwise expire every node at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock(Millis, Instant);

impl Clock {
    pub(crate) fn start() -> Self {
        Self(wall_time(), Instant::now())
    }

    pub(crate) fn now(self) -> Millis {
        self.0 + self.1.elapsed().as_millis() as Millis
    }
}

/// For what other machines compare with their own clocks.
pub(crate) fn wall_time() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as Millis)
}
