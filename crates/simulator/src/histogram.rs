//! Percentiles of millions of waits in a few kilobytes.

use niddy_records::Millis;

/// Each power of two is cut into 2⁷ buckets, so a bucket's middle is within 0.4% of its values.
const PRECISION_BITS: u32 = 7;

/// How often each length of time was seen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    buckets: Vec<u64>,
    least: Millis,
    most: Millis,
}

impl Histogram {
    #[inline]
    pub(crate) fn record(&mut self, value: Millis, times: u64) {
        let bucket = bucket_of(value);
        if bucket >= self.buckets.len() {
            if self.buckets.is_empty() {
                self.least = value;
            }
            self.buckets.resize(bucket + 1, 0);
        }
        self.buckets[bucket] += times;
        self.least = self.least.min(value);
        self.most = self.most.max(value);
    }

    /// The least value that `percent` of all values do not exceed. At 100 it is exact.
    pub(crate) fn percentile(&self, percent: u64) -> Option<Millis> {
        let total: u64 = self.buckets.iter().sum();
        let rank = (total * percent).div_ceil(100);
        let mut seen = 0;
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        })?;
        Some(if rank == total { self.most } else { middle_of(bucket).clamp(self.least, self.most) })
    }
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
                let found = histogram.percentile(percent as u64).unwrap();
                assert!(found.abs_diff(exact) <= exact / 200, "seed {seed}: {found} for {exact}");
            }
            assert_eq!(histogram.percentile(100), values.last().copied());
        }
    }

    #[test]
    fn nothing_has_no_percentile() {
        assert_eq!(Histogram::default().percentile(50), None);
    }
}
