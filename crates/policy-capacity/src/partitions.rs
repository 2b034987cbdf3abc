//! A value for each partition.

use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

use niddy_cluster::{Key, PartitionKey};

/// One value for each partition, including those that do not exist yet. Most clusters have only
/// the default one, so that is kept in place.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct PerPartition<T> {
    unlabelled: T,
    labelled: Vec<T>,
    /// Stands for every partition that has not been written.
    blank: OnceLock<Box<T>>,
}

impl<T> PerPartition<T> {
    /// The values that may have been written.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (PartitionKey, &T)> {
        let values = std::iter::once(&self.unlabelled).chain(&self.labelled);
        (0..).map(PartitionKey::from_index).zip(values)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (PartitionKey, &mut T)> {
        let values = std::iter::once(&mut self.unlabelled).chain(&mut self.labelled);
        (0..).map(PartitionKey::from_index).zip(values)
    }
}

impl<T: Default> PerPartition<T> {
    #[inline(never)]
    fn labelled(&self, index: usize) -> &T {
        self.labelled.get(index).unwrap_or_else(|| self.blank.get_or_init(Box::default))
    }

    #[inline(never)]
    fn labelled_mut(&mut self, index: usize) -> &mut T {
        if self.labelled.len() <= index {
            self.labelled.resize_with(index + 1, T::default);
        }
        &mut self.labelled[index]
    }
}

impl<T: Default> Index<PartitionKey> for PerPartition<T> {
    type Output = T;

    #[inline]
    fn index(&self, partition: PartitionKey) -> &T {
        match partition.index() {
            0 => &self.unlabelled,
            index => self.labelled(index - 1),
        }
    }
}

impl<T: Default> IndexMut<PartitionKey> for PerPartition<T> {
    #[inline]
    fn index_mut(&mut self, partition: PartitionKey) -> &mut T {
        match partition.index() {
            0 => &mut self.unlabelled,
            index => self.labelled_mut(index - 1),
        }
    }
}
