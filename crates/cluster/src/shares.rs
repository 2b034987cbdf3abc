//! Resources as shares of a cluster. Types that the cluster lacks are left out. In Hadoop:
//! `DominantResourceCalculator`.
//!
//! Each function is written once over slices, and compiled twice: up to four types are an array,
//! whose loops the compiler unrolls.

use std::cmp::Ordering;

use crate::Amounts;

/// Orders two resources by their shares, largest share first.
pub(crate) fn compare_shares(cluster: &Amounts, left: &Amounts, right: &Amounts) -> Ordering {
    if cluster.is_zero() {
        // With nothing to take shares of, only a resource that is larger all round is larger.
        return right.fits_in(left).cmp(&left.fits_in(right));
    }
    match (cluster.four(), left.four(), right.four()) {
        (Some(cluster), Some(left), Some(right)) => compare(&cluster, &left, &right),
        _ => {
            let [cluster, left, right] = spread([cluster, left, right]);
            compare(&cluster, &left, &right)
        }
    }
}

/// The largest share, and at least 0.
#[inline]
pub(crate) fn top_share(cluster: &Amounts, amounts: &Amounts) -> f64 {
    match cluster.four().zip(amounts.four()) {
        Some((cluster, amounts)) => top(&cluster, &amounts),
        None => {
            let [cluster, amounts] = spread([cluster, amounts]);
            top(&cluster, &amounts)
        }
    }
}

#[cold]
fn spread<const N: usize>(all: [&Amounts; N]) -> [Vec<i64>; N] {
    let width = all.iter().map(|amounts| amounts.width()).max().unwrap_or(0);
    all.map(|amounts| (0..width).map(|index| amounts.get(index)).collect())
}

#[inline(always)]
fn compare(cluster: &[i64], left: &[i64], right: &[i64]) -> Ordering {
    // Most often one side has more memory and no less of anything, which takes no division to see.
    let order = left[0].cmp(&right[0]);
    let all = |test: fn(&i64, &i64) -> bool| left.iter().zip(right).all(|(l, r)| test(l, r));
    // Preemption takes shares of a parent's ideal, where a type can be negative and more is less.
    let is_plain = cluster[0] > 0
        && cluster.iter().all(|&whole| whole >= 0)
        && (0..1 << 50).contains(&left[0].min(right[0]));
    let is_settled = match order {
        Ordering::Less => is_plain && all(i64::le),
        Ordering::Greater => is_plain && all(i64::ge),
        Ordering::Equal => all(i64::eq),
    };
    if is_settled {
        return order;
    }
    let by_top = top(cluster, left).total_cmp(&top(cluster, right));
    by_top.then_with(|| compare_in_full(cluster, left, right))
}

#[inline(never)]
fn compare_in_full(cluster: &[i64], left: &[i64], right: &[i64]) -> Ordering {
    let [left, right] = [left, right].map(|amounts| {
        let mut sorted = smallvec::SmallVec::<[f64; 4]>::from_iter(shares(cluster, amounts));
        sorted.sort_unstable_by(|one, other| other.total_cmp(one));
        sorted
    });
    left.partial_cmp(&right).unwrap_or(Ordering::Equal)
}

#[inline(always)]
fn top(cluster: &[i64], amounts: &[i64]) -> f64 {
    shares(cluster, amounts).fold(0.0, |top, share| if share > top { share } else { top })
}

#[inline(always)]
fn shares(cluster: &[i64], amounts: &[i64]) -> impl Iterator<Item = f64> {
    let present = cluster.iter().zip(amounts).filter(|(whole, _)| **whole != 0);
    present.map(|(&whole, &part)| part as f64 / whole as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn less_of_everything_can_be_the_larger_share_of_a_negative_whole() {
        // The largest shares are -2 of -1, and 6 of 10.
        assert_eq!(compare(&[10, 10, -1], &[5, 5, -2], &[6, 6, 0]), Ordering::Greater);
        assert_eq!(compare(&[10, 10, 1], &[5, 5, -2], &[6, 6, 0]), Ordering::Less);
    }
}
