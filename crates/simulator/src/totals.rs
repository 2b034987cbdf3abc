//! The running totals of one queue or user.

use std::collections::BTreeMap;

use niddy_records::Millis;
use niddy_rm_core::Reason;

use crate::histogram::Histogram;
use crate::statistics::TotalsKey;
use crate::timeline::Reading;

/// The use of one resource type.
#[derive(Clone, Copy, Default)]
pub(crate) struct Meter {
    pub(crate) used: i64,
    pub(crate) peak: i64,
    /// The sum of each change of use times its moment. The integral of use up to `now` is
    /// `used × now - moments`, so a change needs no time of the last one.
    pub(crate) moments: i128,
    pub(crate) lost: i128,
    /// The integral at the end of the warm-up.
    pub(crate) unmeasured: i128,
}

/// A change in the use of one resource type.
#[derive(Clone, Copy)]
pub(crate) struct Change {
    amount: i64,
    /// The amount times the time.
    moment: i128,
}

impl Change {
    #[inline]
    pub(crate) fn new(now: Millis, amount: i64) -> Self {
        Self { amount, moment: i128::from(amount) * i128::from(now as i64) }
    }
}

/// The running figures of one queue or user.
#[derive(Clone, Default)]
pub(crate) struct Totals {
    pub(crate) name: String,
    pub(crate) parent: Option<TotalsKey>,
    /// Of memory and vcores.
    pub(crate) basic: [Meter; 2],
    pub(crate) further: Vec<Meter>,
    pub(crate) task_waits: Histogram,
    pub(crate) waits: Vec<Millis>,
    pub(crate) runtimes: Vec<Millis>,
    pub(crate) recorded_waits: Vec<Millis>,
    pub(crate) recorded_runtimes: Vec<Millis>,
    pub(crate) reasons: BTreeMap<Reason, u64>,
    pub(crate) containers_finished: u64,
    /// Those granted and those preempted in the warm-up.
    pub(crate) unmeasured_containers: [u64; 2],
    pub(crate) counts: Counts,
}

/// Those of the [`Figures`](crate::Figures) that are plain sums.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(crate) applications: u64,
    pub(crate) rejected: u64,
    pub(crate) unfinished: u64,
    pub(crate) containers_allocated: u64,
    pub(crate) containers_preempted: u64,
    pub(crate) lost_work_ms: Millis,
}

impl Totals {
    /// One for each resource type.
    pub(crate) fn meters(&self) -> impl Iterator<Item = &Meter> {
        self.basic.iter().chain(&self.further)
    }

    pub(crate) fn meters_mut(&mut self) -> impl Iterator<Item = &mut Meter> {
        self.basic.iter_mut().chain(&mut self.further)
    }

    /// Forgets the warm-up, which ended at `now`.
    pub(crate) fn start_measuring(&mut self, now: Millis) {
        self.unmeasured_containers = self.container_totals();
        (self.counts, self.task_waits) = Default::default();
        for meter in self.meters_mut() {
            (meter.peak, meter.lost, meter.unmeasured) = (meter.used, 0, meter.integral(now));
        }
    }

    /// The containers that were granted and that were preempted, in the warm-up too.
    pub(crate) fn container_totals(&self) -> [u64; 2] {
        let [allocated, preempted] = self.unmeasured_containers;
        [allocated + self.counts.containers_allocated, preempted + self.counts.containers_preempted]
    }

    pub(crate) fn read(&self, now: Millis) -> Reading {
        let integrals = self.meters().map(|meter| meter.integral(now) as f64).collect();
        Reading { integrals, preempted: self.container_totals()[1] }
    }
}

impl Meter {
    #[inline]
    pub(crate) fn change(&mut self, Change { amount, moment }: Change) {
        self.used += amount;
        self.moments += moment;
        if amount > 0 && self.used > self.peak {
            self.peak = self.used;
        }
    }

    fn integral(&self, now: Millis) -> i128 {
        i128::from(self.used) * i128::from(now) - self.moments
    }

    pub(crate) fn mean(&self, start_ms: Millis, end_ms: Millis) -> i64 {
        match end_ms.saturating_sub(start_ms) {
            0 => self.used,
            span_ms => rounded(self.integral(end_ms) - self.unmeasured, span_ms.into()),
        }
    }
}

pub(crate) fn rounded(dividend: i128, divisor: i128) -> i64 {
    i64::try_from((dividend + divisor / 2) / divisor).unwrap_or(i64::MAX)
}
