use std::ops::{Index, IndexMut};

use niddy_cluster::{Key, PartitionKey};

/// One value for each partition, including those that do not exist yet.
///
/// The last slot is never written, and stands for every partition beyond it.
#[derive(Clone, Debug)]
pub(crate) struct PerPartition<T>(Vec<T>);

impl<T: Default> Default for PerPartition<T> {
    fn default() -> Self {
        Self(vec![T::default()])
    }
}

impl<T> PerPartition<T> {
    /// The values that may have been written.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (PartitionKey, &T)> {
        (0..).map(PartitionKey::from_index).zip(&self.0[..self.0.len() - 1])
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (PartitionKey, &mut T)> {
        let written = self.0.len() - 1;
        (0..).map(PartitionKey::from_index).zip(&mut self.0[..written])
    }
}

impl<T> Index<PartitionKey> for PerPartition<T> {
    type Output = T;

    #[inline]
    fn index(&self, partition: PartitionKey) -> &T {
        &self.0[partition.index().min(self.0.len() - 1)]
    }
}

impl<T: Default> IndexMut<PartitionKey> for PerPartition<T> {
    #[inline]
    fn index_mut(&mut self, partition: PartitionKey) -> &mut T {
        if self.0.len() < partition.index() + 2 {
            self.0.resize_with(partition.index() + 2, T::default);
        }
        &mut self.0[partition.index()]
    }
}
