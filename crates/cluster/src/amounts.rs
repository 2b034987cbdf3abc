use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use smallvec::SmallVec;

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
    further: SmallVec<[i64; 2]>,
}

impl Amounts {
    /// Nothing of any type.
    pub const ZERO: Self = Self::new(0, 0);

    /// Memory and vcores alone.
    #[inline]
    pub const fn new(memory: i64, vcores: i64) -> Self {
        Self { memory, vcores, further: SmallVec::new_const() }
    }

    /// The first `width` types, each computed from its index.
    #[inline]
    pub fn from_fn(width: usize, mut amount: impl FnMut(usize) -> i64) -> Self {
        let mut amounts = Self::new(amount(0), amount(1));
        for index in 2..width {
            amounts.further.push(amount(index));
        }
        amounts
    }

    /// As much of each of `width` types as can be counted.
    pub fn unbounded(width: usize) -> Self {
        Self::from_fn(width, |_| i64::MAX)
    }

    /// How many types are stored. All later ones are zero.
    #[inline]
    pub fn width(&self) -> usize {
        2 + self.further.len()
    }

    /// The amount of the type at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> i64 {
        match index {
            0 => self.memory,
            1 => self.vcores,
            _ => self.further.get(index - 2).copied().unwrap_or(0),
        }
    }

    /// Sets the amount of the type at `index`.
    pub fn set(&mut self, index: usize, amount: i64) {
        match index {
            0 => self.memory = amount,
            1 => self.vcores = amount,
            _ => {
                self.widen(index + 1);
                self.further[index - 2] = amount;
            }
        }
    }

    /// Applies `change` to each stored type. It should take zero to zero.
    #[inline]
    #[must_use]
    pub fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        let mut result = Self::new(change(self.memory), change(self.vcores));
        for &amount in &self.further {
            result.further.push(change(amount));
        }
        result
    }

    /// Combines two resources type by type. `combine` should take two zeros to zero.
    #[inline]
    #[must_use]
    pub fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        let mut result = self.clone();
        result.update(other, combine);
        result
    }

    /// Whether `test` holds for each type that either resource stores.
    #[inline]
    pub fn all(&self, other: &Self, test: impl Fn(i64, i64) -> bool) -> bool {
        test(self.memory, other.memory)
            && test(self.vcores, other.vcores)
            && (2..self.width().max(other.width())).all(|i| test(self.get(i), other.get(i)))
    }

    /// Whether `room` has at least as much of every type.
    #[inline]
    pub fn fits_in(&self, room: &Self) -> bool {
        self.all(room, |wanted, there| wanted <= there)
    }

    /// Whether it is exactly zero in every type. A negative amount counts as something.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.memory == 0 && self.vcores == 0 && self.further.iter().all(|&amount| amount == 0)
    }

    /// Whether some type is below zero.
    #[inline]
    pub fn any_negative(&self) -> bool {
        self.memory < 0 || self.vcores < 0 || self.further.iter().any(|&amount| amount < 0)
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
    fn update(&mut self, other: &Self, combine: impl Fn(i64, i64) -> i64) {
        self.memory = combine(self.memory, other.memory);
        self.vcores = combine(self.vcores, other.vcores);
        if self.further.is_empty() && other.further.is_empty() {
            return;
        }
        self.widen(other.width());
        for (amount, index) in self.further.iter_mut().zip(2..) {
            *amount = combine(*amount, other.get(index));
        }
    }

    #[inline]
    fn widen(&mut self, width: usize) {
        if self.width() < width {
            self.further.resize(width - 2, 0);
        }
    }
}

impl Clone for Amounts {
    /// SmallVec's own clone goes element by element, which shows in every profile.
    #[inline]
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.memory, self.vcores);
        if !self.further.is_empty() {
            copy.further = SmallVec::from_slice(&self.further);
        }
        copy
    }
}

impl PartialEq for Amounts {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.all(other, |mine, theirs| mine == theirs)
    }
}

impl Eq for Amounts {}

impl AddAssign<&Self> for Amounts {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        self.update(other, i64::saturating_add);
    }
}

impl SubAssign<&Self> for Amounts {
    #[inline]
    fn sub_assign(&mut self, other: &Self) {
        self.update(other, i64::saturating_sub);
    }
}

impl Add<&Self> for Amounts {
    type Output = Self;

    #[inline]
    fn add(mut self, other: &Self) -> Self {
        self += other;
        self
    }
}

impl Sub<&Self> for Amounts {
    type Output = Self;

    #[inline]
    fn sub(mut self, other: &Self) -> Self {
        self -= other;
        self
    }
}

impl Add for &Amounts {
    type Output = Amounts;

    #[inline]
    fn add(self, other: Self) -> Amounts {
        self.clone() + other
    }
}

impl Sub for &Amounts {
    type Output = Amounts;

    #[inline]
    fn sub(self, other: Self) -> Amounts {
        self.clone() - other
    }
}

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
