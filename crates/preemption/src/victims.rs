//! The containers that a round has taken.

use niddy_cluster::{ContainerKey, Key};

/// A bit for each key. A round asks about many containers, and takes few.
#[derive(Default)]
pub(crate) struct Victims(Vec<u64>);

impl Victims {
    pub(crate) fn contains(&self, key: ContainerKey) -> bool {
        self.0.get(key.index() / 64).is_some_and(|bits| bits >> (key.index() % 64) & 1 == 1)
    }

    pub(crate) fn insert(&mut self, key: ContainerKey) {
        let word = key.index() / 64;
        if self.0.len() <= word {
            self.0.resize((word + 1).next_power_of_two(), 0);
        }
        self.0[word] |= 1 << (key.index() % 64);
    }
}
