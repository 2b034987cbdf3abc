//! The loop that decides what happens next.
//!
//! Within a millisecond come the *timers* (submissions, the core's tick and the masters'
//! heartbeats), and then the nodes' heartbeats.

use std::cmp::Reverse;

use niddy_records::Millis;
use niddy_rm_core::Event as Input;

use super::Simulation;
use crate::heartbeats::Beat;
use crate::{Ending, Error, Observer};

/// Delay scheduling may count offers for ever although none will succeed. With nothing
/// else to come, a run is stuck after both this long and this many steps without a grant.
const STUCK_AFTER_MS: Millis = 3_600_000;
const STUCK_AFTER_STEPS: u64 = 100_000;

impl<O: Observer> Simulation<'_, O> {
    /// A pause only leaves a step for later. It never takes part in choosing the step, which is why
    /// it cannot change the result.
    pub(super) fn play(&mut self, pause_ms: Millis) -> Result<Option<Ending>, Error> {
        let (stop_ms, pause) = (self.last_ms() + 1, self.heartbeats.first_from(pause_ms + 1));
        let (mut limit_ms, mut limit) = (0, self.heartbeats.first_from(0));
        loop {
            if let Some(ending) = self.ending() {
                return Ok(Some(ending));
            }
            let timer_ms = self.next_timer().min(stop_ms);
            if timer_ms != limit_ms {
                (limit_ms, limit) = (timer_ms, self.heartbeats.first_from(timer_ms));
            }
            let round = self.heartbeats.next().round;
            if let Some(node) = self.next_node_before(limit) {
                if (Beat { round, node }) >= pause {
                    return Ok(None);
                }
                self.node_heartbeat(node)?;
            } else if self.is_stuck() {
                return Ok(Some(Ending::Stuck));
            } else if round < limit.round {
                let round =
                    self.next_busy_round().map_or(limit.round, |busy| busy.min(limit.round));
                if round > pause.round {
                    return Ok(None);
                }
                self.skip_to(Beat { round, node: 0 });
            } else if timer_ms <= pause_ms {
                self.skip_to(limit);
                self.fire_timers(timer_ms)?;
            } else {
                return Ok((pause_ms + 1 == stop_ms).then_some(Ending::TimeLimit));
            }
        }
    }

    #[inline]
    fn ending(&self) -> Option<Ending> {
        if self.followed.is_some_and(|index| self.apps[index].finish_ms.is_some()) {
            Some(Ending::Complete)
        } else if !self.unsubmitted.is_empty() || self.live_nodes.is_some() {
            None
        } else if self.open_apps == 0 && self.stopping.is_empty() {
            Some(Ending::Complete)
        } else {
            let is_endless = self.options.until_ms.is_none() && self.loops.is_endless(self.now);
            is_endless.then_some(Ending::PreemptionLoop)
        }
    }

    #[inline]
    fn next_timer(&self) -> Millis {
        if self.options.every_heartbeat {
            return self.timers_from;
        }
        let never = Millis::MAX;
        (self.unsubmitted.last().map_or(never, |job| job.submit_ms))
            .min(self.core.next_deadline().unwrap_or(never))
            .min(self.master_beats.peek().map_or(never, |&Reverse((at_ms, _))| at_ms))
            .min(self.next_sample_ms.unwrap_or(never))
            .max(self.timers_from)
    }

    /// The next node of this round whose heartbeat matters, if it comes before `limit`.
    #[inline]
    fn next_node_before(&mut self, limit: Beat) -> Option<usize> {
        let Beat { round, node: first } = self.heartbeats.next();
        let end = if round == limit.round { limit.node } else { self.heartbeats.node_count() };
        if self.options.every_heartbeat {
            return (first < end).then_some(first);
        }
        let with_news = self.heartbeats.next_node_with_news(end);
        let silent = first..with_news.unwrap_or(end);
        if silent.is_empty() { with_news } else { self.core.next_offer(silent).or(with_news) }
    }

    /// The first later round in which a heartbeat matters, given that none is left in this one.
    fn next_busy_round(&self) -> Option<u64> {
        let Beat { round, node } = self.heartbeats.next();
        if self.options.every_heartbeat || self.core.next_offer(0..node).is_some() {
            return Some(round + 1);
        }
        self.heartbeats.next_round_with_news()
    }

    /// Whether some jobs are open, and nothing more can happen to them.
    fn is_stuck(&self) -> bool {
        if !self.unsubmitted.is_empty()
            || !self.master_beats.is_empty()
            || self.heartbeats.expects_news()
        {
            return false;
        }
        let core = &self.core;
        let is_at_rest = || {
            core.is_stalled()
                || core.next_deadline().is_none()
                    && core.next_offer(0..self.node_ids.len()).is_none()
        };
        let is_long_quiet = self.now - self.last_change_ms >= STUCK_AFTER_MS;
        (is_long_quiet && self.steps_since_change >= STUCK_AFTER_STEPS)
            || (!self.options.every_heartbeat && is_at_rest())
    }

    fn fire_timers(&mut self, now: Millis) -> Result<(), Error> {
        (self.now, self.timers_from) = (now, now);
        while let Some(job) = self.unsubmitted.pop_if(|job| job.submit_ms <= now) {
            self.submit(job)?;
        }
        if self.options.every_heartbeat || self.core.next_deadline().is_some_and(|due| due <= now) {
            self.apply(&Input::Tick)?;
        }
        while let Some(&Reverse((at_ms, index))) = self.master_beats.peek()
            && at_ms <= now
        {
            self.master_beats.pop();
            self.master_heartbeat(index)?;
        }
        self.timers_from = now + 1;
        if self.next_sample_ms.take_if(|at_ms| *at_ms <= now).is_some() {
            self.sample_reasons();
            self.observer.progress(self.progress());
        }
        Ok(())
    }
}
