//! Weighted max-min division of one resource type. In Hadoop: `ComputeFairShares`.
//!
//! [`divide`] is exact. The rest is Hadoop's arithmetic, which the scheduler's loop uses.
//!
//! For a rate `r`, a claimant takes its weight times `r`, held between its minimum and its maximum.
//! What all take together grows with `r`, so bisection finds the rate at which it reaches the
//! total. Hadoop's `ComputeFairShares.computeSharesInternal` stops after a fixed number of steps
//! and uses the upper end, so shares may add up to slightly more than the total. A closed form
//! would give other numbers.

const BISECTIONS: u32 = 25;

use niddy_cluster::{ExactClaim, divide_exactly, setters};

/// What one of several siblings is due of one resource type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claim {
    weight: f32,
    minimum: i64,
    maximum: i64,
}

impl Claim {
    /// A claim with no minimum and no maximum. Unless `weight` is above zero, it is due only its
    /// minimum.
    pub fn new(weight: f32) -> Self {
        Self { weight, minimum: 0, maximum: i64::MAX }
    }

    setters! {
        /// It gets this much even if the total cannot cover it.
        with_minimum(minimum: i64) { minimum = minimum }
        /// It gets no more than this. A larger minimum raises it.
        with_maximum(maximum: i64) { maximum = maximum }
    }

    fn ceiling(self) -> i64 {
        self.maximum.max(self.minimum).max(0)
    }

    fn is_weighted(self) -> bool {
        self.weight > 0.0 && self.ceiling() > 0
    }

    /// Its share at the [`rate`] of its siblings.
    pub(crate) fn share(self, rate: f64) -> i64 {
        if !self.is_weighted() {
            return self.minimum.max(0);
        }
        (f64::from(self.weight) * rate).max(self.minimum as f64).min(self.ceiling() as f64) as i64
    }
}

/// Divides `total` among `claims` by weight, within each one's minimum and maximum.
///
/// ```
/// use niddy_policy_fair::{Claim, divide};
///
/// let claims = [Claim::new(1.0), Claim::new(2.0), Claim::new(5.0).with_maximum(10)];
/// assert_eq!(divide(100, &claims), [30, 60, 10]);
/// ```
///
/// The shares add up to the total, unless the minimums exceed it or the maximums fall short of it.
/// What rounding down leaves goes to the largest remainders, and among equals to the earliest.
/// [`hadoop::divide`](crate::hadoop::divide) rounds as Hadoop does.
///
/// ```
/// # use niddy_policy_fair::{Claim, divide};
/// assert_eq!(divide(10, &[Claim::new(1.0); 3]), [4, 3, 3]);
/// ```
pub fn divide(total: i64, claims: &[Claim]) -> Vec<i64> {
    let whole = |amount: i64| amount.max(0) as u64;
    let exact = |claim: &Claim| {
        ExactClaim::new(
            ExactClaim::weight(claim.weight),
            whole(claim.minimum),
            whole(claim.ceiling()),
        )
    };
    let shares = divide_exactly(whole(total), &Vec::from_iter(claims.iter().map(exact)));
    shares.into_iter().map(|share| share as i64).collect()
}

pub(crate) fn divide_as_hadoop(total: i64, claims: &[Claim]) -> Vec<i64> {
    let mut groups = claims.iter().map(|claim| (*claim, 1)).collect();
    let rate = rate(total, &mut groups);
    claims.iter().map(|claim| claim.share(rate)).collect()
}

/// The share per unit of weight. Each claim in `groups` comes with the number of siblings that make
/// it; the list is left reduced to what the search needed.
pub(crate) fn rate(total: i64, groups: &mut Vec<(Claim, i64)>) -> f64 {
    // Most siblings make one of a few claims, and each step of the search goes through all there are.
    const MOST_MERGED: usize = 16;
    let (mut fixed, mut kept) = (0_i64, 0);
    for index in 0..groups.len() {
        let (claim, count) = groups[index];
        if !claim.is_weighted() {
            fixed = fixed.saturating_add(claim.share(0.0).saturating_mul(count));
        } else if let Some(same) =
            groups[..kept].iter_mut().take(MOST_MERGED).find(|it| it.0 == claim)
        {
            same.1 += count;
        } else {
            groups[kept] = (claim, count);
            kept += 1;
        }
    }
    groups.truncate(kept);
    let taken_at = |rate: f64| {
        (groups.iter().map(|(claim, count)| claim.share(rate).saturating_mul(*count)))
            .fold(0, i64::saturating_add)
    };
    let target = total.saturating_sub(fixed).clamp(0, taken_at(f64::INFINITY));

    let (mut low, mut high) = (0.0, 1.0);
    while taken_at(high) < target {
        high *= 2.0;
    }
    for _ in 0..BISECTIONS {
        let middle = (low + high) / 2.0;
        let taken = taken_at(middle);
        *(if taken < target { &mut low } else { &mut high }) = middle;
        if taken == target {
            break;
        }
    }
    high
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_weightless_claim_gets_its_minimum_off_the_top() {
        let claims = [Claim::new(0.0).with_minimum(30), Claim::new(0.0), Claim::new(1.0)];
        assert_eq!(divide(100, &claims), [30, 0, 70]);
    }

    #[test]
    fn minimums_hold_even_beyond_the_total() {
        let claims = [Claim::new(1.0).with_minimum(80).with_maximum(5); 2];
        assert_eq!(divide(100, &claims), [80, 80]);
    }

    proptest! {
        #[test]
        fn any_input_ends_within_bounds(
            total: i64,
            claims in prop::collection::vec((prop::num::f32::ANY, 0..1_i64 << 50, any::<i64>()), 0..6),
        ) {
            let built: Vec<_> = (claims.iter())
                .map(|&(weight, least, most)| Claim::new(weight).with_minimum(least).with_maximum(most))
                .collect();
            for shares in [divide(total, &built), divide_as_hadoop(total, &built)] {
                for (share, &(_, least, most)) in shares.into_iter().zip(&claims) {
                    prop_assert!(share >= least && share as f64 <= most.max(least) as f64);
                }
            }
        }

        #[test]
        fn unbounded_shares_follow_the_weights(
            total in 0..1_000_000_i64,
            weights in prop::collection::vec(1..50_u8, 1..8),
        ) {
            let claims: Vec<_> = weights.iter().map(|&weight| Claim::new(weight.into())).collect();
            let sum: f64 = weights.iter().copied().map(f64::from).sum();
            let exact = divide(total, &claims);
            prop_assert_eq!(exact.iter().sum::<i64>(), total);
            for (&share, &weight) in exact.iter().zip(&weights) {
                prop_assert!((share as f64 - total as f64 * f64::from(weight) / sum).abs() < 1.0);
            }
            let shares = divide_as_hadoop(total, &claims);
            prop_assert!(shares.iter().sum::<i64>() >= total);
            for (share, weight) in shares.into_iter().zip(weights) {
                // Each sibling's truncation loses under one unit, which the others make up.
                let ideal = total as f64 * f64::from(weight) / sum;
                prop_assert!((share as f64 - ideal).abs() <= claims.len() as f64 + 1.0);
            }
        }
    }
}
