//! Keys for the names of users, nodes, racks and labels.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Key, Table};

/// Gives each distinct name a key, counting from 0, so that no string is compared while scheduling.
#[derive(Clone, Debug)]
pub(crate) struct Names<K> {
    keys: FxHashMap<Arc<str>, K>,
    names: Table<K, Arc<str>>,
}

impl<K> Default for Names<K> {
    fn default() -> Self {
        Self { keys: FxHashMap::default(), names: Table::default() }
    }
}

impl<K: Key> Names<K> {
    pub(crate) fn intern(&mut self, name: &str) -> K {
        self.find(name).unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            let key = self.names.add(Arc::clone(&name));
            self.keys.insert(name, key);
            key
        })
    }

    pub(crate) fn find(&self, name: &str) -> Option<K> {
        self.keys.get(name).copied()
    }

    pub(crate) fn name(&self, key: K) -> &Arc<str> {
        &self.names[key]
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    /// Forgets the names whose keys are not `is_used`.
    pub(crate) fn retain(&mut self, is_used: impl Fn(K) -> bool) {
        let unused =
            Vec::from_iter(self.names.iter().map(|(key, _)| key).filter(|&key| !is_used(key)));
        unused.into_iter().for_each(|key| self.forget(key));
    }

    /// Forgets a name, and lets another have its key.
    pub(crate) fn forget(&mut self, key: K) {
        self.keys.remove(&self.names.free(key));
    }
}
