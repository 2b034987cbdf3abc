//! The random choices of one scenario.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::Generator;
use crate::features::{EXCLUSIONS, NEEDS, Suite};

/// A seeded source of choices, and the features that the scenario has.
pub(super) struct Draw {
    pub(super) suite: Suite,
    /// How many times larger than usual nodes and asks are, and how many times more tasks end.
    pub(super) scale: u32,
    random: fastrand::Rng,
    features: BTreeSet<&'static str>,
}

impl Draw {
    pub(super) fn new(generator: &Generator, seed: u64) -> Self {
        let Generator { suite, scale, ref only, ref without, .. } = *generator;
        let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(4).wrapping_add(suite as u64));
        let named = |list: &[String], name: &str| list.iter().any(|each| each == name);
        let mut features = BTreeSet::new();
        for feature in suite.features() {
            let drawn = random.u32(0..100) < feature.percent;
            if only.as_ref().map_or(drawn, |only| named(only, feature.name)) {
                features.insert(feature.name);
            }
        }
        for (feature, needed) in NEEDS {
            if features.contains(feature) && suite.features().any(|known| known.name == *needed) {
                features.insert(needed);
            }
        }
        features.retain(|name| !named(without, name));
        let drop_unsupported = |features: &mut BTreeSet<&str>| {
            for (feature, needed) in NEEDS.iter().rev() {
                if !features.contains(needed) && suite.features().any(|known| known.name == *needed)
                {
                    features.remove(feature);
                }
            }
        };
        drop_unsupported(&mut features);
        for (winner, loser) in EXCLUSIONS {
            if features.contains(winner) {
                features.remove(loser);
            }
        }
        drop_unsupported(&mut features);
        Self { suite, scale, random, features }
    }

    pub(super) fn features(&self) -> BTreeSet<&'static str> {
        self.features.clone()
    }

    pub(super) fn has(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    pub(super) fn percent(&mut self, percent: u32) -> bool {
        self.random.u32(0..100) < percent
    }

    /// Whether to use a feature here: never if the scenario lacks it.
    pub(super) fn uses(&mut self, feature: &str, percent: u32) -> bool {
        self.has(feature) && self.percent(percent)
    }

    pub(super) fn number(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.random.u64(range)
    }

    pub(super) fn count(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.random.u32(range)
    }

    /// A time away from both ends of the scenario.
    pub(super) fn time(&mut self, end: u64) -> u64 {
        self.number(end / 8..=end * 7 / 8)
    }

    pub(super) fn one<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.count(0..=choices.len() as u32 - 1) as usize].clone()
    }
}
