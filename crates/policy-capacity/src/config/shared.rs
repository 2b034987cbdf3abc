//! Settings that clones share until one of them is changed.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// A `T` that is copied only when it is changed. A config, the tree's copy of it and the tree's
/// queues all hold each queue's settings, which are large.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shared<T>(Arc<T>);

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}
