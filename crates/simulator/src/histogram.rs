//! Percentiles of millions of waits in a few kilobytes.

use niddy_records::Millis;

/// Each power of two is cut into 2⁷ buckets, so a bucket's middle is within 0.4% of its values.
const PRECISION_BITS: u32 = 7;

/// Up to so many records are kept as they come, since most queues and users have few.
const FEW: usize = 256;

/// How often each length of time was seen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    /// Buckets, each with a count, until there are `buckets`.
    few: Vec<(u16, u16)>,
    buckets: Vec<u64>,
    /// The least and the most.
    range: Option<(Millis, Millis)>,
}

impl Histogram {
    #[inline]
    pub(crate) fn record(&mut self, value: Millis, times: u64) {
        self.widen(value, value);
        self.count(bucket_of(value), times);
    }

    /// Takes in all that `other` has seen.
    pub(crate) fn add(&mut self, other: &Self) {
        other.range.inspect(|&(least, most)| self.widen(least, most));
        other.counts().for_each(|(bucket, times)| self.count(bucket, times));
    }

    /// For each of `percents`, the least value that so many of all values do not exceed. At 100 it is
    /// exact.
    pub(crate) fn percentiles<const N: usize>(&self, percents: [u64; N]) -> [Option<Millis>; N] {
        let mut counts = Vec::from_iter(self.counts());
        counts.sort_unstable();
        let total: u64 = counts.iter().map(|(_, times)| times).sum();
        percents.map(|percent| {
            let ((least, most), rank, mut seen) = (self.range?, (total * percent).div_ceil(100), 0);
            let &(bucket, _) = counts.iter().find(|(_, times)| {
                seen += times;
                seen >= rank
            })?;
            Some(if rank == total { most } else { middle_of(bucket).clamp(least, most) })
        })
    }

    #[inline]
    fn widen(&mut self, from: Millis, to: Millis) {
        let (least, most) = self.range.get_or_insert((from, to));
        (*least, *most) = (from.min(*least), to.max(*most));
    }

    #[inline]
    fn count(&mut self, bucket: usize, times: u64) {
        match self.buckets.get_mut(bucket) {
            Some(count) => *count += times,
            None => self.count_new(bucket, times),
        }
    }

    fn count_new(&mut self, bucket: usize, times: u64) {
        if self.buckets.is_empty()
            && self.few.len() < FEW
            && let (Ok(bucket), Ok(times)) = (bucket.try_into(), times.try_into())
        {
            return self.few.push((bucket, times));
        }
        let few = std::mem::take(&mut self.few).into_iter().map(widened);
        for (bucket, times) in few.chain([(bucket, times)]) {
            self.buckets.resize(self.buckets.len().max(bucket + 1), 0);
            self.buckets[bucket] += times;
        }
    }

    fn counts(&self) -> impl Iterator<Item = (usize, u64)> {
        let buckets = self.buckets.iter().copied().enumerate().filter(|&(_, times)| times > 0);
        self.few.iter().copied().map(widened).chain(buckets)
    }
}

fn widened((bucket, times): (u16, u16)) -> (usize, u64) {
    (bucket.into(), times.into())
}

#[inline]
fn bucket_of(value: Millis) -> usize {
    let shift = (value | 1).ilog2().saturating_sub(PRECISION_BITS);
    ((u64::from(shift) << PRECISION_BITS) + (value >> shift)) as usize
}

fn middle_of(bucket: usize) -> Millis {
    let shift = (bucket >> PRECISION_BITS).saturating_sub(1);
    let start = ((bucket - (shift << PRECISION_BITS)) as Millis) << shift;
    start + (1 << shift) / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_half_a_percent_and_the_maximum_is_exact() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut values: Vec<Millis> =
                (0..random.usize(1..300)).map(|_| random.u64(..) >> random.u32(10..64)).collect();
            let mut histogram = Histogram::default();
            values.iter().for_each(|&value| histogram.record(value, 1));
            values.sort_unstable();
            for percent in [50, 95] {
                let exact = values[(values.len() * percent).div_ceil(100) - 1];
                let found = histogram.percentiles([percent as u64])[0].unwrap();
                assert!(found.abs_diff(exact) <= exact / 200, "seed {seed}: {found} for {exact}");
            }
            assert_eq!(histogram.percentiles([100]), [values.last().copied()]);
        }
    }

    #[test]
    fn two_that_are_added_are_as_one_that_saw_all() {
        for sizes in [[0, 5], [5, 0], [100, 100], [3, 500], [500, 3]] {
            let (mut random, mut whole) = (fastrand::Rng::with_seed(1), Histogram::default());
            let [mut first, second] = sizes.map(|size| {
                let mut part = Histogram::default();
                for value in (0..size).map(|_| random.u64(..100_000)) {
                    part.record(value, 2);
                    whole.record(value, 2);
                }
                part
            });
            first.add(&second);
            assert_eq!(first.percentiles([1, 50, 100]), whole.percentiles([1, 50, 100]));
        }
    }

    #[test]
    fn one_record_of_very_many_keeps_its_count() {
        let mut histogram = Histogram::default();
        for (value, times) in [(1, 40_000), (2, 1 << 16), (3, 5)] {
            histogram.record(value, times);
        }
        assert_eq!(histogram.percentiles([30, 50, 100]), [Some(1), Some(2), Some(3)]);
    }

    #[test]
    fn nothing_has_no_percentile() {
        assert_eq!(Histogram::default().percentiles([50]), [None]);
    }
}
