//! The time, and when periodic work has its slots.

use niddy_records::Millis;

use crate::Cluster;

impl Cluster {
    /// The time of the event in hand.
    #[inline]
    pub fn now(&self) -> Millis {
        self.now
    }

    /// Sets the time.
    #[inline]
    pub fn set_now(&mut self, now: Millis) {
        self.now = now;
        self.paused_until.take_if(|until| *until <= now);
    }

    /// When the pause after a restart ends, while it lasts. Until then nothing is granted.
    #[inline]
    pub fn paused_until(&self) -> Option<Millis> {
        self.paused_until
    }

    /// Begins that pause.
    pub fn pause_until(&mut self, time: Millis) {
        self.paused_until = Some(time);
    }

    /// The first millisecond whose periodic work is still to come.
    #[inline]
    pub fn unticked(&self) -> Millis {
        self.unticked
    }

    /// Notes that the periodic work of all times before `time` was done, or was not needed.
    #[inline]
    pub fn tick_up_to(&mut self, time: Millis) {
        self.unticked = self.unticked.max(time);
    }

    /// When work that runs at multiples of `interval` next has its slot.
    #[inline]
    pub fn next_multiple(&self, interval: Millis) -> Millis {
        self.unticked.checked_next_multiple_of(interval.max(1)).unwrap_or(Millis::MAX)
    }

    /// Whether the tick in hand is the slot of work that runs at multiples of `interval`.
    #[inline]
    pub fn is_due(&self, interval: Millis) -> bool {
        self.next_multiple(interval) <= self.now
    }
}
