//! Resources in the dense form that scheduling computes with. In Hadoop: `Resource`, `Resources`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Add, AddAssign, Sub, SubAssign};

use crate::further::Further;

/// A resource in dense form: memory, vcores, then the further types in their declared order.
///
/// Types beyond the last one stored are zero, so [`ZERO`](Self::ZERO) suits every cluster, and one
/// with only memory and vcores pays a single test per operation for the rest. Sums saturate.
#[derive(Default)]
pub struct Amounts {
    /// Memory, in megabytes.
    pub memory: i64,
    /// Virtual cores.
    pub vcores: i64,
    further: Further,
}

impl Amounts {
    /// Nothing of any type.
    pub const ZERO: Self = Self::new(0, 0);

    /// Memory and vcores alone.
    #[inline]
    pub const fn new(memory: i64, vcores: i64) -> Self {
        Self { memory, vcores, further: Further::None }
    }

    /// The first `width` types, each computed from its index.
    #[inline(always)]
    pub fn from_fn(width: usize, mut amount: impl FnMut(usize) -> i64) -> Self {
        let (memory, vcores) = (amount(0), amount(1));
        let further = Further::from_fn(width.saturating_sub(2), |index| amount(index + 2));
        Self { memory, vcores, further }
    }

    /// As much of each of `width` types as can be counted.
    pub fn unbounded(width: usize) -> Self {
        Self::from_fn(width, |_| i64::MAX)
    }

    /// How many types are stored. All later ones are zero.
    #[inline]
    pub fn width(&self) -> usize {
        2 + self.further.as_slice().len()
    }

    /// The amount of the type at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> i64 {
        match index {
            0 => self.memory,
            1 => self.vcores,
            _ => self.further.get(index - 2),
        }
    }

    /// Sets the amount of the type at `index`.
    pub fn set(&mut self, index: usize, amount: i64) {
        match index {
            0 => self.memory = amount,
            1 => self.vcores = amount,
            _ => {
                let each =
                    |other| if other + 2 == index { amount } else { self.further.get(other) };
                self.further = Further::from_fn(self.width().max(index + 1) - 2, each);
            }
        }
    }

    /// Applies `change` to each stored type. It should take zero to zero.
    #[inline]
    #[must_use]
    pub fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        self.zip(self, |amount, _| change(amount))
    }

    /// Combines two resources type by type. `combine` should take two zeros to zero.
    #[inline(always)]
    #[must_use]
    pub fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        let mut result =
            Self::new(combine(self.memory, other.memory), combine(self.vcores, other.vcores));
        if !self.are_plain(other) {
            result.further = self.further.zip(&other.further, combine);
        }
        result
    }

    /// Whether `test` holds for each type that either resource stores.
    #[inline]
    pub fn all(&self, other: &Self, test: impl Fn(i64, i64) -> bool) -> bool {
        test(self.memory, other.memory)
            && test(self.vcores, other.vcores)
            && (self.are_plain(other) || self.further.all(&other.further, test))
    }

    /// The first four types, unless it stores more. Arithmetic on those needs no loop.
    #[inline]
    pub fn four(&self) -> Option<[i64; 4]> {
        self.further.pair().map(|[third, fourth]| [self.memory, self.vcores, third, fourth])
    }

    /// Whether `room` has at least as much of every type.
    #[inline]
    pub fn fits_in(&self, room: &Self) -> bool {
        self.all(room, |wanted, there| wanted <= there)
    }

    /// Whether it can grow by `more` and still fit in `limit`.
    #[inline(always)]
    pub fn fits_with(&self, more: &Self, limit: &Self) -> bool {
        if self.are_plain(more) & limit.further.is_none() {
            let fits = |own: i64, more, limit| own.saturating_add(more) <= limit;
            return fits(self.memory, more.memory, limit.memory)
                && fits(self.vcores, more.vcores, limit.vcores);
        }
        self.fits_with_in_full(more, limit)
    }

    #[inline(never)]
    fn fits_with_in_full(&self, more: &Self, limit: &Self) -> bool {
        (self + more).fits_in(limit)
    }

    /// Whether it is exactly zero in every type. A negative amount counts as something.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.memory == 0
            && self.vcores == 0
            && self.further.as_slice().iter().all(|&amount| amount == 0)
    }

    /// Whether some type is below zero.
    #[inline]
    pub fn any_negative(&self) -> bool {
        !self.all(self, |amount, _| amount >= 0)
    }

    /// The lesser amount of each type.
    #[inline]
    #[must_use]
    pub fn min(&self, other: &Self) -> Self {
        self.zip(other, i64::min)
    }

    /// The greater amount of each type.
    #[inline]
    #[must_use]
    pub fn max(&self, other: &Self) -> Self {
        self.zip(other, i64::max)
    }

    /// The same, with zero in place of each negative amount.
    #[inline]
    #[must_use]
    pub fn non_negative(&self) -> Self {
        self.map(|amount| amount.max(0))
    }

    /// `self - less`, where memory and vcores stop at zero. Hadoop's
    /// `Resources.subtractFromNonNegative` lets further types go negative, and later comparisons
    /// count such a result as something rather than nothing.
    #[inline]
    #[must_use]
    pub fn shortfall(&self, less: &Self) -> Self {
        let mut left = self - less;
        (left.memory, left.vcores) = (left.memory.max(0), left.vcores.max(0));
        left
    }

    /// The total of `count` containers of this size.
    #[inline]
    #[must_use]
    pub fn times(&self, count: u32) -> Self {
        self.map(|amount| amount.saturating_mul(count.into()))
    }

    /// Each amount times `factor`, truncated.
    #[inline]
    #[must_use]
    pub fn scale(&self, factor: f64) -> Self {
        self.map(|amount| (amount as f64 * factor) as i64)
    }

    #[inline]
    fn are_plain(&self, other: &Self) -> bool {
        self.further.is_none() & other.further.is_none()
    }
}

impl Clone for Amounts {
    #[inline]
    fn clone(&self) -> Self {
        #[inline(never)]
        fn in_full(own: &Amounts) -> Amounts {
            Amounts { further: own.further.clone(), ..*own }
        }
        if self.further.is_none() { Self::new(self.memory, self.vcores) } else { in_full(self) }
    }

    /// It writes in place. A copy of a value that was only just put together is slow to read.
    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        (self.memory, self.vcores) = (source.memory, source.vcores);
        if !self.are_plain(source) {
            self.further.assign(&source.further);
        }
    }
}

impl PartialEq for Amounts {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.all(other, |mine, theirs| mine == theirs)
    }
}

impl Eq for Amounts {}

impl Hash for Amounts {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Equal amounts may store different numbers of zeros.
        let further = self.further.as_slice().iter().fold(0, |all, amount| all ^ amount);
        (self.memory, self.vcores, further).hash(state);
    }
}

/// Further types and saturation are both rare, and share one call that is kept out of line.
macro_rules! saturating_operator {
    ($Operator:ident::$operate:ident, $Assign:ident::$assign:ident, $checked:path, $each:path) => {
        impl $Assign<&Self> for Amounts {
            #[inline(always)]
            fn $assign(&mut self, other: &Self) {
                #[inline(never)]
                fn in_full(own: &mut Amounts, other: &Amounts) {
                    own.memory = $each(own.memory, other.memory);
                    own.vcores = $each(own.vcores, other.vcores);
                    own.further.update(&other.further, $each);
                }
                if self.are_plain(other)
                    && let Some(memory) = $checked(self.memory, other.memory)
                    && let Some(vcores) = $checked(self.vcores, other.vcores)
                {
                    (self.memory, self.vcores) = (memory, vcores);
                } else {
                    in_full(self, other);
                }
            }
        }

        impl $Operator<&Self> for Amounts {
            type Output = Self;

            #[inline(always)]
            fn $operate(mut self, other: &Self) -> Self {
                self.$assign(other);
                self
            }
        }

        impl $Operator for &Amounts {
            type Output = Amounts;

            #[inline(always)]
            fn $operate(self, other: Self) -> Amounts {
                #[inline(never)]
                fn in_full(own: &Amounts, other: &Amounts) -> Amounts {
                    own.zip(other, $each)
                }
                if self.are_plain(other)
                    && let Some(memory) = $checked(self.memory, other.memory)
                    && let Some(vcores) = $checked(self.vcores, other.vcores)
                {
                    return Amounts::new(memory, vcores);
                }
                in_full(self, other)
            }
        }
    };
}

saturating_operator!(Add::add, AddAssign::add_assign, i64::checked_add, i64::saturating_add);
saturating_operator!(Sub::sub, SubAssign::sub_assign, i64::checked_sub, i64::saturating_sub);

impl<'a> std::iter::Sum<&'a Self> for Amounts {
    fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, |sum, part| sum + part)
    }
}

impl fmt::Debug for Amounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries((0..self.width()).map(|index| self.get(index))).finish()
    }
}
