//! The queue tree of a snapshot.

use std::iter::successors;
use std::ops::{Index, Range};
use std::sync::Arc;

use crate::{QueueKey, Table};

/// Queues in depth-first order, each with a `T`. A queue is known by its position, the root's
/// being 0, so that a subtree is a range.
#[derive(Clone, Debug)]
pub struct Tree<T> {
    branches: Vec<Branch<T>>,
    positions: Table<QueueKey, usize>,
}

#[derive(Clone, Debug)]
struct Branch<T> {
    key: QueueKey,
    path: Arc<str>,
    parent: Option<usize>,
    /// The position after its last descendant.
    end: usize,
    value: T,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self { branches: Vec::new(), positions: Table::default() }
    }
}

impl<T> Tree<T> {
    /// Adds the next queue in depth-first order.
    pub fn push(&mut self, key: QueueKey, path: Arc<str>, parent: Option<QueueKey>, value: T) {
        let (parent, end) = (parent.map(|parent| self.position(parent)), self.branches.len() + 1);
        self.positions.insert(key, self.branches.len());
        self.branches.push(Branch { key, path, parent, end, value });
        let mut above = parent;
        while let Some(ancestor) = above {
            self.branches[ancestor].end = end;
            above = self.branches[ancestor].parent;
        }
    }

    /// Every position, each parent before its children.
    #[inline]
    pub fn positions(&self) -> Range<usize> {
        0..self.branches.len()
    }

    /// Where the policy's queue `key` is.
    #[inline]
    pub fn position(&self, key: QueueKey) -> usize {
        self.positions[key]
    }

    /// Where the policy's queue `key` is, unless it has been removed.
    #[inline]
    pub fn find(&self, key: QueueKey) -> Option<usize> {
        self.positions.get(key).copied()
    }

    /// The policy's key for a queue.
    #[inline]
    pub fn key(&self, queue: usize) -> QueueKey {
        self.branches[queue].key
    }

    /// A queue's full path.
    #[inline]
    pub fn path(&self, queue: usize) -> &Arc<str> {
        &self.branches[queue].path
    }

    /// A queue's parent.
    #[inline]
    pub fn parent(&self, queue: usize) -> Option<usize> {
        self.branches[queue].parent
    }

    /// A queue, its parent, and so on to the root.
    #[inline]
    pub fn lineage(&self, queue: usize) -> impl Iterator<Item = usize> + Clone {
        successors(Some(queue), |&queue| self.parent(queue))
    }

    /// A queue's children, in order.
    #[inline]
    pub fn children(&self, queue: usize) -> impl Iterator<Item = usize> + Clone {
        let within = move |child: &usize| *child < self.branches[queue].end;
        let next = move |&child: &usize| Some(self.branches[child].end).filter(within);
        successors(Some(queue + 1).filter(within), next)
    }

    /// Whether a queue has children.
    #[inline]
    pub fn has_children(&self, queue: usize) -> bool {
        self.branches[queue].end > queue + 1
    }

    /// A queue and all that are below it.
    #[inline]
    pub fn subtree(&self, queue: usize) -> Range<usize> {
        queue..self.branches[queue].end
    }
}

impl<T> Index<usize> for Tree<T> {
    type Output = T;

    #[inline]
    fn index(&self, queue: usize) -> &T {
        &self.branches[queue].value
    }
}
