//! The resource types of an [`Amounts`](crate::Amounts) after memory and vcores.
//!
//! It is a small vector whose emptiness is its tag. A grant takes about a hundred operations on
//! amounts, and a `SmallVec` here made each of them twice as long for a cluster with no such type.

/// The amounts of the further types. Those beyond the last are zero.
#[derive(Clone, Default)]
pub(crate) enum Further {
    #[default]
    None,
    /// One or two; a slot that is not in use holds zero.
    Few(u8, [i64; 2]),
    Many(Box<[i64]>),
}

impl Further {
    #[inline]
    pub(crate) fn from_fn(count: usize, mut amount: impl FnMut(usize) -> i64) -> Self {
        match count {
            0 => Self::None,
            1 | 2 => Self::Few(count as u8, [amount(0), if count == 2 { amount(1) } else { 0 }]),
            _ => Self::many(count, &mut amount),
        }
    }

    #[cold]
    fn many(count: usize, amount: &mut dyn FnMut(usize) -> i64) -> Self {
        Self::Many((0..count).map(amount).collect())
    }

    #[inline]
    pub(crate) fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[i64] {
        match self {
            Self::None => &[],
            Self::Few(count, amounts) => &amounts[..usize::from(*count).min(2)],
            Self::Many(amounts) => amounts,
        }
    }

    /// Both amounts, unless there are more than two.
    #[inline]
    pub(crate) fn pair(&self) -> Option<[i64; 2]> {
        match self {
            Self::None => Some([0; 2]),
            Self::Few(_, amounts) => Some(*amounts),
            Self::Many(_) => None,
        }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> i64 {
        self.as_slice().get(index).copied().unwrap_or(0)
    }

    /// Kept out of line, so that its callers stay small for the clusters that never get here.
    #[inline(never)]
    pub(crate) fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        let count = self.as_slice().len().max(other.as_slice().len());
        match (self.pair(), other.pair()) {
            (Some([a, b]), Some([c, d])) if count > 0 => {
                Self::Few(count as u8, [combine(a, c), if count == 2 { combine(b, d) } else { 0 }])
            }
            _ => Self::from_fn(count, |index| combine(self.get(index), other.get(index))),
        }
    }

    #[inline(never)]
    pub(crate) fn assign(&mut self, source: &Self) {
        self.clone_from(source);
    }

    #[inline]
    pub(crate) fn update(&mut self, other: &Self, combine: impl Fn(i64, i64) -> i64) {
        match (&mut *self, other) {
            (Self::Few(count, [a, b]), Self::Few(others, [c, d])) => {
                (*count, *a, *b) = (*others.max(count), combine(*a, *c), combine(*b, *d));
            }
            _ => *self = self.zip(other, combine),
        }
    }

    #[inline(never)]
    pub(crate) fn all(&self, other: &Self, test: impl Fn(i64, i64) -> bool) -> bool {
        let count = self.as_slice().len().max(other.as_slice().len());
        match (self.pair(), other.pair()) {
            (Some([a, b]), Some([c, d])) if count > 0 => test(a, c) && (count == 1 || test(b, d)),
            _ => (0..count).all(|index| test(self.get(index), other.get(index))),
        }
    }
}
