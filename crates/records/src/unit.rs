use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// The unit in which a resource type is counted: a decimal or binary prefix, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Unit(u8);

const PICO: i128 = 1_000_000_000_000;

/// Each symbol with its size in the smallest unit, so that every conversion is exact.
const UNITS: [(&str, i128); 15] = [
    ("", PICO),
    ("Mi", PICO << 20),
    ("Ki", PICO << 10),
    ("Gi", PICO << 30),
    ("Ti", PICO << 40),
    ("Pi", PICO << 50),
    ("p", 1),
    ("n", 1000),
    ("u", 1000_i128.pow(2)),
    ("m", 1000_i128.pow(3)),
    ("k", PICO * 1000),
    ("M", PICO * 1000_i128.pow(2)),
    ("G", PICO * 1000_i128.pow(3)),
    ("T", PICO * 1000_i128.pow(4)),
    ("P", PICO * 1000_i128.pow(5)),
];

impl Unit {
    /// Plain things, such as cores or GPUs.
    pub const NONE: Self = Self(0);
    /// 2²⁰, the unit of memory.
    pub const MEBI: Self = Self(1);

    /// The symbol, as Hadoop's files spell it: `Mi`, `G`, `m`, or nothing.
    pub fn symbol(self) -> &'static str {
        UNITS[usize::from(self.0)].0
    }

    fn size(self) -> i128 {
        UNITS[usize::from(self.0)].1
    }
}

impl Default for Unit {
    fn default() -> Self {
        Self::NONE
    }
}

impl FromStr for Unit {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let found = (0..).zip(UNITS).find(|(_, (symbol, _))| *symbol == text);
        let expected = "a unit: one of p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi";
        found.map(|(index, _)| Self(index)).ok_or_else(|| ParseError::new(text, expected))
    }
}

impl TryFrom<String> for Unit {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

impl From<Unit> for String {
    fn from(unit: Unit) -> Self {
        unit.symbol().to_owned()
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.symbol())
    }
}

/// A whole number with its unit, such as `5Gi` or `500 m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Quantity {
    value: i64,
    unit: Unit,
}

impl Quantity {
    /// So many of `unit`.
    pub const fn new(value: i64, unit: Unit) -> Self {
        Self { value, unit }
    }

    /// The number as it was given.
    pub const fn value(self) -> i64 {
        self.value
    }

    /// The unit as it was given.
    pub const fn unit(self) -> Unit {
        self.unit
    }

    /// The number in another unit, rounded towards zero, or `None` if it is too large.
    pub fn in_unit(self, unit: Unit) -> Option<i64> {
        let (from, to) = (self.unit.size(), unit.size());
        // Cancelling the common factor first keeps the product in range whenever the result is.
        let (mut common, mut rest) = (from, to);
        while rest != 0 {
            (common, rest) = (rest, common % rest);
        }
        (i128::from(self.value).checked_mul(from / common)? / (to / common)).try_into().ok()
    }
}

impl FromStr for Quantity {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let trimmed = text.trim();
        let (number, unit) = trimmed.split_at(trimmed.trim_end_matches(char::is_alphabetic).len());
        let value = number.trim_end().parse();
        let value = value.map_err(|_| ParseError::new(text, "a whole number with a unit"))?;
        Ok(Self { value, unit: unit.parse()? })
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.value, self.unit)
    }
}
