//! The order in which siblings are offered a node. In Hadoop: `FairSharePolicy`,
//! `DominantResourceFairnessPolicy`, `FifoPolicy`.
//!
//! Hadoop compares siblings pair by pair on every offer. Here each gets a [`Rank`] when its figures
//! change, and ranks compare as plain integers, so every policy's order is total.

use niddy_cluster::{Amounts, quotient};
use niddy_records::{ApplicationId, Millis};

use crate::SchedulingPolicy;

/// What a queue or an application is ranked by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load<'a> {
    pub(crate) used: &'a Amounts,
    pub(crate) minimum: &'a Amounts,
    /// As of the last update.
    pub(crate) demand_mb: i64,
    pub(crate) weight: f32,
    pub(crate) tie_break: TieBreak,
}

/// Breaks ties: the earlier start, then the name. No two siblings have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TieBreak {
    started: Millis,
    name: (u64, u64),
}

impl TieBreak {
    /// For the queue whose name is at `position` among its siblings' names.
    pub(crate) fn of_queue(position: usize) -> Self {
        Self { started: 0, name: (0, position as u64) }
    }

    /// Hadoop's `FairSharePolicy.FairShareComparator` compares printed ids, so application 10000
    /// comes before 9999. Aligning the digits to the left gives the same order without the strings.
    pub(crate) fn of_app(started: Millis, id: ApplicationId) -> Self {
        let digits = (id.sequence().checked_ilog10().unwrap_or(0) + 1).max(4);
        let aligned = u64::from(id.sequence()) * 10_u64.pow(10 - digits);
        Self { started, name: (id.cluster_timestamp(), aligned << 4 | u64::from(digits)) }
    }
}

/// A place among siblings; the smallest is served first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub(crate) standing: Standing,
    tie_break: TieBreak,
}

/// The part of a [`Rank`] that moves with use.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standing {
    class: Class,
    ratios: (u64, u64),
    /// The ratios that did not fit in `ratios`, two to a word.
    more_ratios: Option<Box<[u64]>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u64)] // A narrower one is slow to copy just after it is written.
enum Class {
    BelowMinimum,
    #[default]
    Weighted,
    Weightless,
    IdleWeighted,
    IdleWeightless,
}

impl Rank {
    /// The rank of `load` in a cluster of size `total`, which has `width` resource types.
    #[inline]
    pub(crate) fn new(
        policy: SchedulingPolicy,
        load: Load<'_>,
        total: &Amounts,
        width: usize,
    ) -> Self {
        Self { tie_break: load.tie_break, standing: Standing::new(policy, load, total, width) }
    }
}

impl Standing {
    #[inline(always)]
    pub(crate) fn new(
        policy: SchedulingPolicy,
        load: Load<'_>,
        total: &Amounts,
        width: usize,
    ) -> Self {
        let rank = Self::default();
        match policy {
            SchedulingPolicy::Fair => rank.by_memory(load),
            SchedulingPolicy::Drf if width == 2 => rank.by_two_types(load, total),
            SchedulingPolicy::Drf => rank.by_many_types(load, total, width),
            SchedulingPolicy::Fifo => rank,
        }
    }

    #[inline(always)]
    fn by_memory(mut self, load: Load<'_>) -> Self {
        let (used, weight) = (load.used.memory as f64, f64::from(load.weight));
        let minimum = load.minimum.memory.min(load.demand_mb);
        let weighted = weight > 0.0;
        if load.used.memory < minimum {
            self.class = Class::BelowMinimum;
            self.ratios.0 = sortable(used / minimum as f64);
            // Any weightless sibling follows every weighted one.
            self.ratios.1 = if weighted { sortable(used / weight) } else { u64::MAX };
            if !weighted {
                self.more_ratios = Some([sortable(-weight), sortable(used)].into());
            }
            return self;
        }
        self.class = match (load.demand_mb == 0, weighted) {
            (false, true) => Class::Weighted,
            (false, false) => Class::Weightless,
            (true, true) => Class::IdleWeighted,
            (true, false) => Class::IdleWeightless,
        };
        self.ratios = match weighted {
            true => (sortable(used / weight), sortable(0.0)),
            false => (sortable(-weight), sortable(used)),
        };
        self
    }

    /// With only memory and vcores, Hadoop's `DominantResourceFairnessComparator2.compare` computes
    /// in 64 bits.
    fn by_two_types(mut self, load: Load<'_>, total: &Amounts) -> Self {
        let over = |index: usize, whole: i64| or_zero(load.used.get(index) as f64 / whole as f64);
        let shares = [over(0, total.memory), over(1, total.vcores)];
        let types = if shares[1] > shares[0] { [1, 0] } else { [0, 1] };
        self.ratios = if load.is_below_minimum(types[0]) {
            self.class = Class::BelowMinimum;
            types.map(|index| sortable(over(index, load.minimum.get(index)))).into()
        } else {
            types.map(|index| sortable(shares[index] / f64::from(load.weight))).into()
        };
        self
    }

    /// With further types, Hadoop's `DominantResourceFairnessComparatorN.compare` computes in 32
    /// bits, so loads that differ can tie.
    fn by_many_types(self, load: Load<'_>, total: &Amounts, width: usize) -> Self {
        match load.used.four().zip(total.four()).filter(|_| width <= 4) {
            Some((used, total)) => {
                let mut shares =
                    [0, 1, 2, 3].map(|index| (quotient(used[index], total[index]), index));
                self.by_shares(load, &mut shares[..width])
            }
            None => {
                let share = |index| (quotient(load.used.get(index), total.get(index)), index);
                self.by_shares(load, &mut Vec::from_iter((0..width).map(share)))
            }
        }
    }

    /// Each of `shares` comes with the index of its type.
    #[inline]
    fn by_shares(mut self, load: Load<'_>, shares: &mut [(f32, usize)]) -> Self {
        shares.sort_by(|left, right| right.0.total_cmp(&left.0));
        let below_minimum = load.is_below_minimum(shares[0].1);
        if below_minimum {
            self.class = Class::BelowMinimum;
        }
        let ratio = |&(share, index): &(f32, usize)| match below_minimum {
            true => quotient(load.used.get(index), load.minimum.get(index)),
            false => share / load.weight,
        };
        let mut words = shares.chunks(2).map(|pair| {
            pair.iter().fold(0, |word, share| word << 32 | u64::from(sortable_f32(ratio(share))))
        });
        self.ratios = [(); 2].map(|()| words.next().unwrap_or(0)).into();
        self.more_ratios = (shares.len() > 4).then(|| words.collect());
        self
    }
}

impl Load<'_> {
    fn is_below_minimum(&self, index: usize) -> bool {
        self.used.get(index) < self.minimum.get(index)
    }
}

/// Hadoop's `DominantResourceFairnessPolicy` lets 0/0 tie with everything, which is no order at
/// all. Here it counts as 0.
#[inline]
fn or_zero(ratio: f64) -> f64 {
    if ratio.is_nan() { 0.0 } else { ratio }
}

/// An integer that sorts as `ratio` does. Adding zero turns -0 into 0.
#[inline]
fn sortable(ratio: f64) -> u64 {
    let bits = (or_zero(ratio) + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

fn sortable_f32(ratio: f32) -> u32 {
    let bits = (if ratio.is_nan() { 0.0 } else { ratio + 0.0 }).to_bits();
    if bits >> 31 == 0 { bits | 1 << 31 } else { !bits }
}

#[cfg(test)]
mod tests;
