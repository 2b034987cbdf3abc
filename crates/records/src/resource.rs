use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Quantity, Unit};

/// A kind of resource, such as `yarn.io/gpu`, and the unit in which it is counted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceType {
    name: Arc<str>,
    unit: Unit,
}

impl ResourceType {
    /// A type that is counted in whole things.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), unit: Unit::NONE }
    }

    /// The same type, counted in `unit`.
    #[must_use]
    pub fn with_unit(mut self, unit: Unit) -> Self {
        self.unit = unit;
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unit of this type's number in every [`Resource`].
    pub fn unit(&self) -> Unit {
        self.unit
    }

    /// The number that stands for `quantity` in a [`Resource`], or `None` if it is too large.
    /// A quantity without a unit is taken to be in this type's.
    pub fn amount(&self, quantity: Quantity) -> Option<i64> {
        match quantity.unit() {
            Unit::NONE => Some(quantity.value()),
            _ => quantity.in_unit(self.unit),
        }
    }
}

impl From<&str> for ResourceType {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

/// An amount of memory, of virtual cores and of any further resource types.
///
/// A further type is counted in the unit that its [`ResourceType`] declares. One that is not named
/// is zero, so naming it with zero changes no comparison. `Ord` is lexicographic (memory, vcores,
/// then the rest by name); to ask whether there is room, use [`fits_in`](Self::fits_in).
///
/// `+`, `-` and `sum` work on each type and saturate; a difference may be negative.
///
/// In serde it is a map: `{"memory_mb": 1024, "vcores": 1, "yarn.io/gpu": 2}`.
#[derive(Clone, Default)]
pub struct Resource {
    memory_mb: i64,
    vcores: i64,
    /// Sorted by name, and shared so that a clone never allocates. Unlike a slice, it takes one word.
    further: Option<Arc<Vec<Named>>>,
}

type Named = (Arc<str>, i64);

const MEMORY_FIELD: &str = "memory_mb";

impl Resource {
    /// Hadoop's name for memory.
    pub const MEMORY: &str = "memory-mb";
    /// Hadoop's name for virtual cores.
    pub const VCORES: &str = "vcores";
    /// Nothing of any type.
    pub const ZERO: Self = Self::new(0, 0);

    /// So many megabytes (of 2²⁰ bytes) and virtual cores.
    #[inline]
    pub const fn new(memory_mb: i64, vcores: i64) -> Self {
        Self { memory_mb, vcores, further: None }
    }

    /// The same, with the type called `name` set to `amount`.
    #[inline]
    #[must_use]
    pub fn with(mut self, name: &str, amount: i64) -> Self {
        match name {
            Self::MEMORY | MEMORY_FIELD => self.memory_mb = amount,
            Self::VCORES => self.vcores = amount,
            _ => {
                let found = self.named().iter().position(|(known, _)| **known == *name);
                match (found, &mut self.further) {
                    (Some(index), Some(further)) if further[index].1 == amount => {}
                    (Some(index), Some(further)) => Arc::make_mut(further)[index].1 = amount,
                    _ => {
                        let mut further = self.named().to_vec();
                        let index = further.partition_point(|(known, _)| **known < *name);
                        further.insert(index, (name.into(), amount));
                        self.further = Some(further.into());
                    }
                }
            }
        }
        self
    }

    /// Memory, in megabytes.
    #[inline]
    pub const fn memory_mb(&self) -> i64 {
        self.memory_mb
    }

    /// Virtual cores.
    #[inline]
    pub const fn vcores(&self) -> i64 {
        self.vcores
    }

    /// The amount of the type called `name`.
    pub fn get(&self, name: &str) -> i64 {
        match name {
            Self::MEMORY | MEMORY_FIELD => self.memory_mb,
            Self::VCORES => self.vcores,
            _ => self.further().find(|(known, _)| *known == name).map_or(0, |(_, amount)| amount),
        }
    }

    /// The further types that were named, zeros included, in order of name.
    #[inline]
    pub fn further(&self) -> impl Iterator<Item = (&str, i64)> {
        self.named().iter().map(|(name, amount)| (&**name, *amount))
    }

    /// Memory, vcores and then the [`further`](Self::further) types, each by Hadoop's name.
    pub fn amounts(&self) -> impl Iterator<Item = (&str, i64)> {
        let basic = [(Self::MEMORY, self.memory_mb), (Self::VCORES, self.vcores)];
        basic.into_iter().chain(self.further())
    }

    /// Whether it is zero in every type.
    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    /// Whether `room` has at least as much of every type.
    pub fn fits_in(&self, room: &Self) -> bool {
        self.memory_mb <= room.memory_mb
            && self.vcores <= room.vcores
            && self.names_with(room).all(|name| self.get(name) <= room.get(name))
    }

    /// So many of it.
    #[must_use]
    pub fn times(&self, count: i64) -> Self {
        self.map(|amount| amount.saturating_mul(count))
    }

    /// The smaller amount of each type. [`Ord::min`] picks one whole resource instead.
    #[must_use]
    pub fn componentwise_min(&self, other: &Self) -> Self {
        self.combine(other, i64::min)
    }

    /// The larger amount of each type.
    #[must_use]
    pub fn componentwise_max(&self, other: &Self) -> Self {
        self.combine(other, i64::max)
    }

    /// What is left of it after `other`, which is never below zero in any type.
    #[must_use]
    pub fn saturating_sub(&self, other: &Self) -> Self {
        self.combine(other, |own, other| own.saturating_sub(other).max(0))
    }

    /// The same types, with `change` applied to the amount of each.
    #[must_use]
    pub fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        self.combine(&Self::ZERO, |amount, _| change(amount))
    }

    #[inline]
    fn combine(&self, other: &Self, each: impl Fn(i64, i64) -> i64) -> Self {
        let basic = Self {
            memory_mb: each(self.memory_mb, other.memory_mb),
            vcores: each(self.vcores, other.vcores),
            further: self.further.clone(),
        };
        self.names_with(other)
            .fold(basic, |all, name| all.with(name, each(self.get(name), other.get(name))))
    }

    #[inline]
    fn named(&self) -> &[Named] {
        self.further.as_deref().map_or(&[], Vec::as_slice)
    }

    fn names_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.further().chain(other.further()).map(|(name, _)| name)
    }

    fn nonzero(&self) -> impl Iterator<Item = (&str, i64)> {
        self.further().filter(|(_, amount)| *amount != 0)
    }
}

macro_rules! operator {
    ($binary:ident $method:ident, $assigning:ident $assign:ident, $each:path) => {
        impl<R: Borrow<Resource>> $binary<R> for &Resource {
            type Output = Resource;

            fn $method(self, other: R) -> Resource {
                self.combine(other.borrow(), $each)
            }
        }

        impl<R: Borrow<Resource>> $binary<R> for Resource {
            type Output = Resource;

            fn $method(self, other: R) -> Resource {
                self.combine(other.borrow(), $each)
            }
        }

        impl<R: Borrow<Resource>> $assigning<R> for Resource {
            fn $assign(&mut self, other: R) {
                *self = self.combine(other.borrow(), $each);
            }
        }
    };
}

operator!(Add add, AddAssign add_assign, i64::saturating_add);
operator!(Sub sub, SubAssign sub_assign, i64::saturating_sub);

impl<R: Borrow<Resource>> Sum<R> for Resource {
    fn sum<I: Iterator<Item = R>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        (self.memory_mb, self.vcores) == (other.memory_mb, other.vcores)
            && self.nonzero().eq(other.nonzero())
    }
}

impl Eq for Resource {}

impl Hash for Resource {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.memory_mb, self.vcores, self.nonzero().count()).hash(state);
        self.nonzero().for_each(|entry| entry.hash(state));
    }
}

impl Ord for Resource {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.memory_mb, self.vcores).cmp(&(other.memory_mb, other.vcores)).then_with(|| {
            let first =
                self.names_with(other).filter(|name| self.get(name) != other.get(name)).min();
            first.map_or(Ordering::Equal, |name| self.get(name).cmp(&other.get(name)))
        })
    }
}

impl PartialOrd for Resource {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// For a person: `6 GB, 2 vcores, 1 yarn.io/gpu`. Memory is in GB where that is exact.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.memory_mb % 1024 {
            0 => write!(f, "{} GB", self.memory_mb / 1024)?,
            _ => write!(f, "{} MB", self.memory_mb)?,
        }
        write!(f, ", {} vcore{}", self.vcores, if self.vcores == 1 { "" } else { "s" })?;
        self.nonzero().try_for_each(|(name, amount)| write!(f, ", {amount} {name}"))
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{self}>")
    }
}

impl Serialize for Resource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let basic = [(MEMORY_FIELD, self.memory_mb), (Self::VCORES, self.vcores)];
        serializer.collect_map(basic.into_iter().chain(self.further()))
    }
}

impl<'de> Deserialize<'de> for Resource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let amounts = BTreeMap::<String, i64>::deserialize(deserializer)?;
        Ok(amounts.iter().fold(Self::ZERO, |sum, (name, amount)| sum.with(name, *amount)))
    }
}
