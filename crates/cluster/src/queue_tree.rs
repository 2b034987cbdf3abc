//! The shape of a hierarchy of queues, whatever is kept for each.

use std::iter::successors;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{QueueKey, Table};

/// Queues by key and by path, each with a `T`. The first one added is [`QueueKey::ROOT`].
#[derive(Clone, Debug)]
pub struct QueueTree<T> {
    queues: Table<QueueKey, QueueEntry<T>>,
    by_path: FxHashMap<Arc<str>, QueueKey>,
}

/// One queue of a [`QueueTree`]. It dereferences to its value.
#[derive(Clone, Debug)]
#[repr(C)] // The first fields of `T` are then read with these.
pub struct QueueEntry<T> {
    /// Its full path.
    pub path: Arc<str>,
    /// Its parent, unless it is the root.
    pub parent: Option<QueueKey>,
    /// Its children, in order of adding unless the tree's owner has reordered them.
    pub children: Vec<QueueKey>,
    /// What the tree's owner keeps for it.
    pub value: T,
}

impl<T> Default for QueueTree<T> {
    fn default() -> Self {
        Self { queues: Table::default(), by_path: FxHashMap::default() }
    }
}

impl<T> QueueTree<T> {
    /// Makes room for so many queues in all, which saves moving them as they grow in number.
    pub fn reserve(&mut self, count: usize) {
        self.queues.reserve(count);
    }

    /// Adds the queue at `path` as the last child of `parent`.
    pub fn add(&mut self, parent: Option<QueueKey>, path: &str, value: T) -> QueueKey {
        let path = Arc::<str>::from(path);
        let key =
            self.queues.add(QueueEntry { path: path.clone(), parent, children: Vec::new(), value });
        self.by_path.insert(path, key);
        parent.inspect(|&parent| self[parent].children.push(key));
        key
    }

    /// Removes `top` and the queues below it, and returns them. Their keys may be used again.
    pub fn remove(&mut self, top: QueueKey) -> Vec<(QueueKey, QueueEntry<T>)> {
        if let Some(parent) = self[top].parent {
            self[parent].children.retain(|&child| child != top);
        }
        let gone =
            Vec::from_iter(self.subtree(top).into_iter().map(|key| (key, self.queues.free(key))));
        for (_, queue) in &gone {
            self.by_path.remove(&queue.path);
        }
        gone
    }

    /// The queue with this full path.
    pub fn find(&self, path: &str) -> Option<QueueKey> {
        self.by_path.get(path).copied()
    }

    /// The queue under `key`, unless it has been removed.
    #[inline]
    pub fn get(&self, key: QueueKey) -> Option<&QueueEntry<T>> {
        self.queues.get(key)
    }

    /// Two different queues at once.
    #[inline]
    pub fn pair_mut(&mut self, keys: [QueueKey; 2]) -> [&mut QueueEntry<T>; 2] {
        self.queues.pair_mut(keys)
    }

    /// Every queue, in no useful order.
    pub fn iter(&self) -> impl Iterator<Item = (QueueKey, &QueueEntry<T>)> {
        self.queues.iter()
    }

    /// A queue, its parent, and so on to the root.
    #[inline]
    pub fn lineage(&self, key: QueueKey) -> impl Iterator<Item = (QueueKey, &QueueEntry<T>)> {
        let entry = |key| (key, &self[key]);
        successors(Some(entry(key)), move |(_, queue)| queue.parent.map(entry))
    }

    /// Applies `change` to a queue and to each one above it.
    #[inline]
    pub fn update_lineage(&mut self, key: QueueKey, mut change: impl FnMut(&mut T)) {
        let mut next = Some(key);
        while let Some(key) = next {
            let queue = &mut self[key];
            change(queue);
            next = queue.parent;
        }
    }

    /// Whether `key` is `top` or lies below it.
    #[inline]
    pub fn is_within(&self, key: QueueKey, top: QueueKey) -> bool {
        top == QueueKey::ROOT || self.lineage(key).any(|(above, _)| above == top)
    }

    /// `top` and the queues below it, depth first, each parent before its children.
    pub fn subtree(&self, top: QueueKey) -> Vec<QueueKey> {
        let (mut order, mut unvisited) = (Vec::new(), vec![top]);
        while let Some(key) = unvisited.pop() {
            order.push(key);
            unvisited.extend(self[key].children.iter().rev());
        }
        order
    }

    /// A tree with the same queues under the same keys, and new values.
    pub fn map<U>(&self, value: impl Fn(QueueKey, &QueueEntry<T>) -> U) -> QueueTree<U> {
        let queues = self.queues.map(|key, queue| QueueEntry {
            path: queue.path.clone(),
            parent: queue.parent,
            children: queue.children.clone(),
            value: value(key, queue),
        });
        QueueTree { queues, by_path: self.by_path.clone() }
    }

    /// A value for each queue, in a plain table.
    pub fn table<U>(&self, value: impl Fn(QueueKey, &QueueEntry<T>) -> U) -> Table<QueueKey, U> {
        self.queues.map(value)
    }
}

impl<T> Index<QueueKey> for QueueTree<T> {
    type Output = QueueEntry<T>;

    #[inline]
    fn index(&self, key: QueueKey) -> &QueueEntry<T> {
        &self.queues[key]
    }
}

impl<T> IndexMut<QueueKey> for QueueTree<T> {
    #[inline]
    fn index_mut(&mut self, key: QueueKey) -> &mut QueueEntry<T> {
        &mut self.queues[key]
    }
}

impl<T> Deref for QueueEntry<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for QueueEntry<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
