//! Small keys in place of names and pointers, and the tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A small number that names one entry of a table. Keys are reused once their entry is gone.
pub trait Key: Copy {
    /// The key of the entry at `index`.
    fn from_index(index: usize) -> Self;
    /// Where its entry is.
    fn index(self) -> usize;
}

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl Key for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

keys! {
    /// Names an application, through all its attempts.
    AppKey;
    /// Names a container or a reservation.
    ContainerKey;
    /// Names a node.
    NodeKey;
    /// Names a partition.
    PartitionKey;
    /// Stands for the name of a node or a rack.
    PlaceKey;
    /// Names a queue. The policy gives these out.
    QueueKey;
    /// Stands for a user's name.
    UserKey;
}

impl From<u32> for ContainerKey {
    #[inline]
    fn from(slot: u32) -> Self {
        Self(slot)
    }
}

impl From<ContainerKey> for u32 {
    #[inline]
    fn from(key: ContainerKey) -> Self {
        key.0
    }
}

impl QueueKey {
    /// The root of every [`QueueTree`](crate::QueueTree).
    pub const ROOT: Self = Self(0);
}

impl PartitionKey {
    /// The nodes that have no label.
    pub const DEFAULT: Self = Self(0);
}

/// Values by key. Indexing with a key that has no entry is a bug, and panics.
///
/// A table either gives out its own keys, through [`add`](Self::add) and [`free`](Self::free), or
/// holds values beside another table's, through [`insert`](Self::insert) and
/// [`remove`](Self::remove).
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    slots: Vec<Option<V>>,
    vacant: Vec<u32>,
    key: PhantomData<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { slots: Vec::new(), vacant: Vec::new(), key: PhantomData }
    }
}

impl<K: Key, V> Table<K, V> {
    /// Stores `value` under a key of the table's choosing.
    #[inline(always)]
    pub fn add(&mut self, value: V) -> K {
        let key = K::from_index(self.vacant.pop().map_or(self.slots.len(), |index| index as usize));
        self.insert(key, value);
        key
    }

    /// The same, but the value is made where it is to stay, which saves a large one a copy.
    #[inline(always)]
    pub fn add_with(&mut self, make: impl FnOnce() -> V) -> (K, &mut V) {
        let key = K::from_index(self.vacant.pop().map_or(self.slots.len(), |index| index as usize));
        (key, self.slot(key).get_or_insert_with(make))
    }

    /// Makes room for keys up to `count`, so that the table need not move as it grows.
    pub fn reserve(&mut self, count: usize) {
        self.slots.reserve_exact(count.saturating_sub(self.slots.len()));
    }

    /// Takes a value out, and lets [`add`](Self::add) use its key again.
    #[inline]
    pub fn free(&mut self, key: K) -> V {
        let value = self.remove(key).expect("a key is freed once");
        self.vacant.push(key.index() as u32);
        value
    }

    /// Like [`free`](Self::free), for a value that is not wanted.
    #[inline]
    pub fn discard(&mut self, key: K) {
        self.slots[key.index()] = None;
        self.vacant.push(key.index() as u32);
    }

    /// Stores `value` under a key of the caller's choosing.
    #[inline(always)]
    pub fn insert(&mut self, key: K, value: V) {
        *self.slot(key) = Some(value);
    }

    /// Takes a value out.
    #[inline]
    pub fn remove(&mut self, key: K) -> Option<V> {
        self.slots.get_mut(key.index())?.take()
    }

    /// The value under `key`.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.slots.get(key.index())?.as_ref()
    }

    /// The value under `key`.
    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.slots.get_mut(key.index())?.as_mut()
    }

    /// Two different entries at once.
    #[inline]
    pub fn pair_mut(&mut self, keys: [K; 2]) -> [&mut V; 2] {
        let slots = self.slots.get_disjoint_mut(keys.map(K::index)).expect("the keys differ");
        slots.map(|slot| slot.as_mut().expect("a key is not used after its entry is gone"))
    }

    /// The value under `key`, which starts as the default.
    #[inline]
    pub fn entry(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.slot(key).get_or_insert_with(V::default)
    }

    /// The entries in order of key, which says nothing of their age.
    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        let slots = self.slots.iter().enumerate();
        slots.filter_map(|(index, slot)| Some((K::from_index(index), slot.as_ref()?)))
    }

    /// The entries in order of key.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        let slots = self.slots.iter_mut().enumerate();
        slots.filter_map(|(index, slot)| Some((K::from_index(index), slot.as_mut()?)))
    }

    /// A table with the same keys, and new values.
    pub fn map<U>(&self, value: impl Fn(K, &V) -> U) -> Table<K, U> {
        let slots = self.slots.iter().enumerate();
        let slots = slots.map(|(index, slot)| Some(value(K::from_index(index), slot.as_ref()?)));
        Table { slots: slots.collect(), vacant: self.vacant.clone(), key: PhantomData }
    }

    #[inline]
    fn slot(&mut self, key: K) -> &mut Option<V> {
        if self.slots.len() <= key.index() {
            self.grow(key.index() + 1);
        }
        &mut self.slots[key.index()]
    }

    /// These tables are most of the core's memory, so a large one grows by an eighth and does not double.
    #[cold]
    fn grow(&mut self, length: usize) {
        if self.slots.capacity() < length && length * size_of::<V>() > 256 << 10 {
            self.slots.reserve_exact(length + length / 8 - self.slots.len());
        }
        self.slots.resize_with(length, || None);
    }
}

impl<K: Key, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    #[track_caller]
    fn index(&self, key: K) -> &V {
        self.get(key).expect("a key is not used after its entry is gone")
    }
}

impl<K: Key, V> IndexMut<K> for Table<K, V> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, key: K) -> &mut V {
        self.get_mut(key).expect("a key is not used after its entry is gone")
    }
}
