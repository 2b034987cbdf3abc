//! The events of one run, kept so that a benchmark can time the core and nothing else.

use niddy_records::Millis;
use niddy_rm_core::{Config, Effect, Event, ResourceManager};

/// Every event that the core was given in a scenario with no restart.
pub struct Tape {
    config: Config,
    events: Vec<(Millis, Event)>,
    clock_starts: usize,
}

/// What the events after the start of the clock came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Nodes' heartbeats.
    pub heartbeats: usize,
    /// Those of them in which something was granted.
    pub granting: usize,
    /// Containers granted.
    pub grants: usize,
    /// Containers marked for preemption.
    pub marks: usize,
}

impl Tape {
    pub(super) fn new(config: Config) -> Self {
        Self { config, events: Vec::new(), clock_starts: 0 }
    }

    pub(super) fn push(&mut self, now: Millis, event: &Event) {
        self.events.push((now, event.clone()));
    }

    pub(super) fn start_clock(&mut self) {
        self.clock_starts = self.events.len();
    }

    /// A new core that has had the events before the start of the clock.
    pub fn set_up(&self) -> ResourceManager {
        let mut core = ResourceManager::new(self.config.clone()).expect("it was played before");
        play(&mut core, &self.events[..self.clock_starts]);
        core
    }

    /// Gives such a core the rest.
    pub fn finish(&self, core: &mut ResourceManager) -> Work {
        play(core, &self.events[self.clock_starts..])
    }
}

fn play(core: &mut ResourceManager, events: &[(Millis, Event)]) -> Work {
    let mut work = Work::default();
    for (now, event) in events {
        let before = work.grants;
        // What the core refused, it refused in the answer that was compared with Hadoop's.
        let _ = core.apply(*now, event);
        for effect in core.effects() {
            work.grants += usize::from(matches!(effect, Effect::Granted { .. }));
            work.marks += usize::from(matches!(effect, Effect::Marked { .. }));
        }
        if matches!(event, Event::NodeHeartbeat(_)) {
            work.heartbeats += 1;
            work.granting += usize::from(work.grants > before);
        }
    }
    work
}
