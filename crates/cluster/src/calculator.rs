//! The arithmetic of Hadoop's two resource calculators. In Hadoop: `DefaultResourceCalculator`,
//! `DominantResourceCalculator`.
//!
//! Operators see Hadoop's rounding in their numbers (70% of 102400 MB is 71679), and a limit that
//! is one step off changes who runs. So each operation here uses the same float width, and rounds
//! at the same points, as its counterpart. Rust's `as` casts saturate just as Java's do.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::Amounts;
use crate::shares::{compare_shares, top_share};

/// Which resource types count when sizes are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[doc(alias("DefaultResourceCalculator", "DominantResourceCalculator"))]
pub enum ResourceCalculator {
    /// Memory alone, as in Hadoop's `DefaultResourceCalculator`.
    #[default]
    Memory,
    /// Every type, starting with the largest share of the cluster, as in Hadoop's
    /// `DominantResourceCalculator`.
    Dominant,
}

/// A [`ResourceCalculator`] for a cluster with a known number of resource types.
///
/// Under `Memory`, every computed resource has one vcore if it has memory, and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Calculator {
    dominant: bool,
    width: usize,
}

impl Calculator {
    /// The calculator that looks at memory alone, where there are no further types.
    pub const MEMORY: Self = Self { dominant: false, width: 2 };

    /// The calculator `kind`, over `width` resource types.
    pub fn new(kind: ResourceCalculator, width: usize) -> Self {
        Self { dominant: kind == ResourceCalculator::Dominant, width }
    }

    /// Whether it looks beyond memory.
    #[inline]
    pub fn is_dominant(self) -> bool {
        self.dominant
    }

    /// The indices of the types that it looks at.
    #[inline]
    pub fn types(self) -> std::ops::Range<usize> {
        0..if self.dominant { self.width } else { 1 }
    }

    /// Orders two resources by their shares of `cluster`, largest share first. Types that the
    /// cluster lacks are left out.
    #[inline]
    pub fn compare(self, cluster: &Amounts, left: &Amounts, right: &Amounts) -> Ordering {
        if self.dominant {
            compare_shares(cluster, left, right)
        } else {
            left.memory.cmp(&right.memory)
        }
    }

    /// Like [`compare`](Self::compare), by the largest share alone.
    #[inline]
    pub fn compare_top_share(self, cluster: &Amounts, left: &Amounts, right: &Amounts) -> Ordering {
        if !self.dominant || cluster.is_zero() {
            return self.compare(cluster, left, right);
        }
        top_share(cluster, left).total_cmp(&top_share(cluster, right))
    }

    /// The lesser of two whole resources, and `left` on a tie.
    #[inline]
    pub fn min<'a>(self, cluster: &Amounts, left: &'a Amounts, right: &'a Amounts) -> &'a Amounts {
        if self.compare(cluster, left, right).is_le() { left } else { right }
    }

    /// The greater of two whole resources, and `left` on a tie.
    #[inline]
    pub fn max<'a>(self, cluster: &Amounts, left: &'a Amounts, right: &'a Amounts) -> &'a Amounts {
        if self.compare(cluster, left, right).is_ge() { left } else { right }
    }

    /// Whether `room` has enough of each type that counts.
    #[inline]
    pub fn fits_in(self, size: &Amounts, room: &Amounts) -> bool {
        if self.dominant { size.fits_in(room) } else { size.memory <= room.memory }
    }

    /// Whether `used` can grow by `more` and still fit in `limit`, in each type that counts.
    #[inline]
    pub fn fits_with(self, used: &Amounts, more: &Amounts, limit: &Amounts) -> bool {
        match self.dominant {
            true => used.fits_with(more, limit),
            false => used.memory.saturating_add(more.memory) <= limit.memory,
        }
    }

    /// `left + right` in the types that count. The others are zero.
    #[inline(always)]
    pub fn sum(self, left: &Amounts, right: &Amounts) -> Amounts {
        match self.dominant {
            true => left + right,
            false => Amounts::new(left.memory.saturating_add(right.memory), 0),
        }
    }

    /// `left - right` in the types that count. The others are zero.
    #[inline(always)]
    pub fn difference(self, left: &Amounts, right: &Amounts) -> Amounts {
        match self.dominant {
            true => left - right,
            false => Amounts::new(left.memory.saturating_sub(right.memory), 0),
        }
    }

    /// How many containers of `size` fit in `room`, at most `i32::MAX`.
    #[inline]
    pub fn containers_in(self, room: &Amounts, size: &Amounts) -> i64 {
        let counts = self.types().filter_map(|index| room.get(index).checked_div(size.get(index)));
        counts.fold(i32::MAX.into(), i64::min)
    }

    /// Whether some type that counts is above zero.
    #[inline]
    pub fn any_positive(self, amounts: &Amounts) -> bool {
        amounts.memory > 0 || (self.dominant && self.types().any(|index| amounts.get(index) > 0))
    }

    /// Whether every type that counts is above zero.
    #[inline]
    pub fn all_positive(self, amounts: &Amounts) -> bool {
        self.types().all(|index| amounts.get(index) > 0)
    }

    /// Whether every type that counts is zero.
    #[inline]
    pub fn all_zero(self, amounts: &Amounts) -> bool {
        self.types().all(|index| amounts.get(index) == 0)
    }

    /// The largest ratio of any type, where 0/0 is 0 and any other ratio to zero is infinite.
    #[inline]
    pub fn ratio(self, part: &Amounts, whole: &Amounts) -> f32 {
        let ratio = |index| quotient(part.get(index), whole.get(index));
        if self.dominant { self.types().map(ratio).fold(0.0, f32::max) } else { ratio(0) }
    }

    /// The ratio of two resources' largest shares of `cluster`. It is infinite, or under `Dominant`
    /// NaN, where `whole` has no share.
    #[inline]
    pub fn divide(self, cluster: &Amounts, part: &Amounts, whole: &Amounts) -> f32 {
        match self.dominant {
            true => (top_share(cluster, part) / top_share(cluster, whole)) as f32,
            false => self.ratio(part, whole),
        }
    }

    /// `amounts / divisor`, rounded up; zero if the divisor is.
    #[inline]
    pub fn divide_up(self, amounts: &Amounts, divisor: i64) -> Amounts {
        self.each(|index| divide_up(amounts.get(index), divisor))
    }

    /// `amounts / weight` in 32 bits, rounded up; zero if the weight is.
    #[inline]
    pub fn divide_up_by_weight(self, amounts: &Amounts, weight: f32) -> Amounts {
        let divide = |index| (amounts.get(index) as f32 / weight).ceil() as i64;
        self.each(|index| if weight == 0.0 { 0 } else { divide(index) })
    }

    /// The next multiple of `step`.
    #[inline]
    pub fn round_up(self, amounts: &Amounts, step: &Amounts) -> Amounts {
        self.each(|index| round_up(amounts.get(index), step.get(index)))
    }

    /// The multiple of `step` towards zero.
    #[inline]
    pub fn round_down(self, amounts: &Amounts, step: &Amounts) -> Amounts {
        self.each(|index| round_down(amounts.get(index), step.get(index)))
    }

    /// `amounts × factor`, up to a multiple of `step`. `Memory` rounds the product to the nearest
    /// whole number first, and `Dominant` narrows it to 32 bits and takes the ceiling.
    #[inline]
    pub fn scale_up(self, amounts: &Amounts, factor: f64, step: &Amounts) -> Amounts {
        self.each(|index| {
            let product = amounts.get(index) as f64 * factor;
            let whole =
                if self.dominant { (product as f32).ceil() as i64 } else { (product + 0.5) as i64 };
            round_up(whole, step.get(index))
        })
    }

    /// Like [`scale_up`](Self::scale_up) with a factor for each type, which `Dominant` keeps in
    /// 64 bits. In this form alone, it makes a type whose step is zero vanish.
    #[inline]
    pub fn scale_each_up(
        self,
        amounts: &Amounts,
        factor: impl Fn(usize) -> f64,
        step: &Amounts,
    ) -> Amounts {
        self.each(|index| {
            let product = amounts.get(index) as f64 * factor(index);
            let whole = if self.dominant { product.ceil() } else { product + 0.5 } as i64;
            divide_up(whole, step.get(index)).saturating_mul(step.get(index))
        })
    }

    /// `amounts × factor`, truncated and then down to a multiple of `step`.
    #[inline]
    pub fn scale_down(self, amounts: &Amounts, factor: f64, step: &Amounts) -> Amounts {
        self.each(|index| round_down((amounts.get(index) as f64 * factor) as i64, step.get(index)))
    }

    /// The size that is granted for an ask: at least `minimum`, a multiple of `step`, and at most
    /// `maximum`.
    #[inline]
    pub fn normalize(
        self,
        ask: &Amounts,
        minimum: &Amounts,
        maximum: &Amounts,
        step: &Amounts,
    ) -> Amounts {
        self.each(|i| round_up(ask.get(i).max(minimum.get(i)), step.get(i)).min(maximum.get(i)))
    }

    #[inline(always)]
    fn each(self, amount: impl Fn(usize) -> i64) -> Amounts {
        if self.dominant {
            return self.each_type(amount);
        }
        let memory = amount(0);
        Amounts::new(memory, (memory > 0).into())
    }

    #[inline(never)]
    fn each_type(self, amount: impl Fn(usize) -> i64) -> Amounts {
        // With the width as a constant, every index is one too.
        match self.width {
            2 => Amounts::from_fn(2, amount),
            3 => Amounts::from_fn(3, amount),
            4 => Amounts::from_fn(4, amount),
            width => Amounts::from_fn(width, amount),
        }
    }
}

/// `part / whole` in 32 bits. Nothing out of nothing is 0, and something out of it is infinite.
#[inline]
pub fn quotient(part: i64, whole: i64) -> f32 {
    if part | whole == 0 { 0.0 } else { part as f32 / whole as f32 }
}

#[inline]
fn divide_up(amount: i64, divisor: i64) -> i64 {
    amount.saturating_add(divisor - 1).checked_div(divisor).unwrap_or(0)
}

#[inline]
fn round_up(amount: i64, step: i64) -> i64 {
    if is_mask(amount, step) {
        return (amount + (step - 1)) & -step;
    }
    if step == 0 { amount } else { divide_up(amount, step).saturating_mul(step) }
}

#[inline]
fn round_down(amount: i64, step: i64) -> i64 {
    if is_mask(amount, step) {
        return amount & -step;
    }
    if step == 0 { amount } else { amount / step * step }
}

/// Whether rounding needs no division. Steps are nearly always powers of two, which the last test
/// tells more quickly than a count of bits.
#[inline]
fn is_mask(amount: i64, step: i64) -> bool {
    (amount | step) as u64 >> 62 == 0 && step ^ (step - 1) > step - 1
}
