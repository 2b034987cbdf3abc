//! How long each reason held one application back.

use niddy_records::Millis;
use niddy_rm_core::Reason;

/// Samples of why one application waits. Each stands until the next.
#[derive(Clone, Default)]
pub(crate) struct ReasonLog {
    pub(crate) latest: Option<(Reason, Millis)>,
    totals_ms: Vec<(Reason, Millis)>,
}

impl ReasonLog {
    #[inline]
    pub(crate) fn sample(&mut self, now: Millis, reason: Option<Reason>) {
        if let Some((held, since)) = self.latest.filter(|&(_, since)| since < now) {
            self.add(held, now - since);
        }
        self.latest = reason.map(|reason| (reason, now));
    }

    pub(crate) fn add(&mut self, reason: Reason, time_ms: Millis) {
        match self.totals_ms.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, total_ms)) => *total_ms += time_ms,
            None => {
                // Most jobs only ever have one, and a first push would make room for four.
                self.totals_ms.reserve_exact(1);
                self.totals_ms.push((reason, time_ms));
            }
        }
    }

    pub(crate) fn totals_ms(&self) -> &[(Reason, Millis)] {
        &self.totals_ms
    }

    pub(crate) fn longest(&self) -> Option<Reason> {
        self.totals_ms.iter().max_by_key(|(_, total_ms)| total_ms).map(|&(reason, _)| reason)
    }
}
