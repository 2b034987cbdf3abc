//! An application's ask table: for each key, what it wants on named nodes, on racks and anywhere.
//! In Hadoop: `AppSchedulingInfo`.

use smallvec::SmallVec;

use crate::places::Places;
use crate::{Amounts, Asked, Container, Node, PartitionKey, PlaceKey};

/// Tells an application's asks apart. They are served in this order: smallest priority number
/// first, then smallest request id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(4))] // Every container has one.
pub struct AskKey {
    /// The request's priority number.
    pub priority: i32,
    /// The application's own number for the request.
    pub request_id: i64,
}

impl AskKey {
    /// Like a binary search of a `list` that is in order of key. Most lists have one or two.
    #[inline]
    pub fn find_in<T>(self, list: &[T], key_of: impl Fn(&T) -> Self) -> Result<usize, usize> {
        match list {
            [first, ..] if key_of(first) == self => Ok(0),
            [_, second, ..] if key_of(second) == self => Ok(1),
            _ => list.binary_search_by_key(&self, key_of),
        }
    }
}

/// How close to its wish a container is placed, closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Locality {
    /// On a node that was named.
    Node,
    /// On a rack that was named.
    Rack,
    /// Anywhere: Hadoop's "off switch".
    Any,
}

/// What is wanted at one place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// The size of each container, normalised.
    pub size: Amounts,
    /// How many are still wanted.
    pub count: u32,
    /// Whether a grant may be made at this level.
    pub relax: bool,
}

/// One validated request, in dense form.
#[derive(Clone, Debug)]
pub struct Request {
    /// The ask that it belongs to.
    pub key: AskKey,
    /// The node or rack that it names, or `None` for `*`.
    pub place: Option<PlaceKey>,
    /// What it wants there.
    pub level: Level,
    /// The partition. Only that of `*` counts.
    pub partition: PartitionKey,
}

/// All that is wanted under one key.
#[derive(Clone, Debug)]
pub struct Ask {
    /// Its key.
    pub key: AskKey,
    /// The `*` level, whose count is the real total. The ask is dormant while that is zero.
    pub any: Level,
    /// The partition that `*` named.
    pub partition: PartitionKey,
    /// An entry that was sent with count 0 stays; one that grants use up goes.
    places: Places,
}

impl Ask {
    /// The entry for a node or a rack.
    #[inline]
    pub fn at(&self, place: PlaceKey) -> Option<&Level> {
        self.places.get(place)
    }

    /// The entry that a grant on `node` at `locality` would answer.
    #[inline]
    pub fn level(&self, node: &Node, locality: Locality) -> Option<&Level> {
        match locality {
            Locality::Node => self.at(node.name),
            Locality::Rack => self.at(node.rack),
            Locality::Any => Some(&self.any),
        }
    }

    /// How many containers are wanted on a node or a rack.
    #[inline]
    pub fn count_at(&self, place: PlaceKey) -> u32 {
        self.at(place).map_or(0, |level| level.count)
    }

    /// How many places it names, `*` included.
    #[inline]
    pub fn locations(&self) -> usize {
        self.places.len() + usize::from(self.any.count > 0)
    }

    /// The node and rack entries, in no useful order.
    pub fn places(&self) -> impl Iterator<Item = (PlaceKey, &Level)> {
        self.places.iter()
    }

    /// No level asks for less of a type than this. It may be lower than it need be.
    #[inline]
    pub fn least_size(&self) -> Amounts {
        self.places.bounds().map_or(&self.any.size, |[least, _]| least).min(&self.any.size)
    }

    /// No level asks for more of a type than this. It may be higher than it need be.
    #[inline]
    pub fn most_size(&self) -> Amounts {
        self.places.bounds().map_or(&self.any.size, |[_, most]| most).max(&self.any.size)
    }

    /// Whether every level that a grant on `node` at `locality` uses up still wants a container.
    #[inline]
    pub(crate) fn can_grant(&self, node: &Node, locality: Locality) -> bool {
        self.any.count > 0
            && (locality == Locality::Any || self.count_at(node.rack) > 0)
            && (locality != Locality::Node || self.count_at(node.name) > 0)
    }
}

/// The entries below `*` that a grant uses up: the rack's, then the node's.
#[inline]
fn used_places(node: &Node, locality: Locality) -> impl Iterator<Item = PlaceKey> {
    [node.rack, node.name].into_iter().take(Locality::Any as usize - locality as usize)
}

/// The `*` level of one key, before and after the application or a lost container changed it.
#[derive(Clone, Debug)]
pub struct AskChange {
    /// The key.
    pub key: AskKey,
    /// The level before. Its count is 0 for a new key.
    pub before: Level,
    /// The partition before.
    pub partition_before: PartitionKey,
    /// The level after. Its count is 0 if the key was dropped.
    pub after: Level,
    /// The partition after.
    pub partition_after: PartitionKey,
}

/// One application's asks.
#[derive(Clone, Debug, Default)]
pub struct Asks {
    /// Sorted by key.
    asks: SmallVec<[Ask; 1]>,
    /// How many of them want a container.
    live: usize,
    pending: Amounts,
}

impl Asks {
    /// The asks that want a container, in the order in which they are served.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Ask> + Clone {
        self.asks.iter().filter(|ask| ask.any.count > 0)
    }

    /// The asks in order, dormant ones too.
    pub fn all(&self) -> &[Ask] {
        &self.asks
    }

    /// The ask under `key`, which may be dormant.
    #[inline]
    pub fn get(&self, key: AskKey) -> Option<&Ask> {
        self.find(key).ok().map(|index| &self.asks[index])
    }

    /// Whether no container is wanted.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// What the wanted containers add up to, over all partitions.
    #[inline]
    pub fn pending(&self) -> &Amounts {
        &self.pending
    }

    /// Replaces the entries that `requests` name, which all have one key. The last for a place
    /// wins, and `*` at 0 drops the whole key.
    pub(crate) fn update(&mut self, requests: &[Request]) -> Option<AskChange> {
        let index = self.index_or_insert(requests.first()?.key);
        for request in requests {
            if let Some(place) = request.place {
                self.asks[index].places.put(place, request.level.clone());
            }
        }
        let any = requests.iter().rfind(|request| request.place.is_none())?;
        let change = self.set_any(index, any.level.clone(), any.partition);
        if any.level.count == 0 {
            self.asks.remove(index);
        }
        Some(change)
    }

    /// Takes one container off each level that a grant uses, and returns how to put it back.
    #[inline]
    pub(crate) fn take(
        &mut self,
        key: AskKey,
        node: &Node,
        locality: Locality,
        size: &Amounts,
    ) -> Option<Asked> {
        let index = self.find(key).ok()?;
        let ask = Some(&mut self.asks[index]).filter(|ask| ask.can_grant(node, locality))?;
        let relax = [
            locality == Locality::Any || ask.places.take(node.rack).unwrap_or(true),
            locality != Locality::Node || ask.places.take(node.name).unwrap_or(true),
        ];
        ask.any.count -= 1;
        self.pending -= &ask.any.size;
        let other_size = (ask.any.size != *size).then(|| Box::new(ask.any.size.clone()));
        let asked = Asked {
            other_size,
            partition: ask.partition,
            locality,
            relax_any: ask.any.relax,
            relax,
        };
        if ask.any.count == 0 {
            self.live -= 1;
            if ask.places.is_empty() {
                self.asks.remove(index);
            }
        }
        Some(asked)
    }

    /// Undoes [`take`](Self::take) for a container that ended before its master fetched it.
    pub(crate) fn put_back(
        &mut self,
        key: AskKey,
        node: &Node,
        container: &Container,
    ) -> AskChange {
        let (asked, index) = (&container.asked, self.index_or_insert(key));
        let ask = &mut self.asks[index];
        let level = |size: &Amounts, count: u32, relax| Level {
            size: size.clone(),
            count: count.saturating_add(1),
            relax,
        };
        for (place, relax) in used_places(node, asked.locality).zip(asked.relax) {
            ask.places.put(place, level(&container.size, ask.count_at(place), relax));
        }
        let any = level(container.asked_size(), ask.any.count, asked.relax_any);
        self.set_any(index, any, asked.partition)
    }

    fn set_any(&mut self, index: usize, after: Level, partition: PartitionKey) -> AskChange {
        let ask = &mut self.asks[index];
        let before = std::mem::replace(&mut ask.any, after.clone());
        let partition_before = std::mem::replace(&mut ask.partition, partition);
        self.pending -= &before.size.times(before.count);
        self.pending += &after.size.times(after.count);
        self.live = self.live + usize::from(after.count > 0) - usize::from(before.count > 0);
        AskChange { key: ask.key, before, partition_before, after, partition_after: partition }
    }

    #[inline]
    fn find(&self, key: AskKey) -> Result<usize, usize> {
        key.find_in(&self.asks, |ask| ask.key)
    }

    fn index_or_insert(&mut self, key: AskKey) -> usize {
        self.find(key).unwrap_or_else(|index| {
            let (any, partition) = (Level::default(), PartitionKey::DEFAULT);
            self.asks.insert(index, Ask { key, any, partition, places: Places::default() });
            index
        })
    }
}
