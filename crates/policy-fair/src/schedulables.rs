//! The members of a queue that could take an offer, kept in the order in which they get it. In
//! Hadoop: `Schedulable`.
//!
//! Hadoop's `FSParentQueue.assignContainer` and `FSLeafQueue.fetchAppsWithDemand` sort all of a
//! queue's members for every offer. [`SortedSchedulables`] holds only those on which an offer could
//! have an effect, and knows the least that any of them would take. So a node that suits nobody is
//! turned away at the root. The summary may promise too much, never too little: whoever passes it
//! still goes through the full rules.

use niddy_cluster::{Amounts, Node};

use crate::rank::{Rank, Standing};
use crate::sorted_list::SortedList;

/// Lower bounds on the nodes that an application, or anyone in a queue, would react to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SmallestAsk {
    /// The least of each type that any wanted container needs.
    pub(crate) size: Amounts,
    /// The same over the asks that react even to a full node, by reserving it or by counting a
    /// missed offer.
    pub(crate) on_full_node: Option<Amounts>,
}

impl SmallestAsk {
    #[inline]
    pub(crate) fn parts(&self) -> (&Amounts, Option<&Amounts>) {
        (&self.size, self.on_full_node.as_ref())
    }

    /// The smaller of the two in every type.
    pub(crate) fn join(&self, other: &Self) -> Self {
        let on_full_node = match (&self.on_full_node, &other.on_full_node) {
            (Some(mine), Some(theirs)) => Some(mine.min(theirs)),
            (mine, theirs) => mine.as_ref().or(theirs.as_ref()).cloned(),
        };
        Self { size: self.size.min(&other.size), on_full_node }
    }

    /// What is left of it under a queue that may grow only by `room`.
    pub(crate) fn within(mut self, room: &Amounts) -> Option<Self> {
        self.on_full_node.take_if(|size| !size.fits_in(room));
        self.size.fits_in(room).then_some(self)
    }

    #[inline]
    pub(crate) fn reacts_to(&self, node: &Node) -> bool {
        self.size.fits_in(&node.free)
            || self.on_full_node.as_ref().is_some_and(|size| size.fits_in(&node.total))
    }
}

/// A member's entry in [`SortedSchedulables`]. The member keeps it, so that the entry can be found
/// again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) rank: Rank,
    pub(crate) smallest_ask: SmallestAsk,
}

/// Members by rank, with the smallest ask of them all.
#[derive(Clone, Debug)]
pub(crate) struct SortedSchedulables<K> {
    order: SortedList<K>,
    /// Each distinct smallest ask, with how many members have it. There are few.
    smallest_asks: Vec<(SmallestAsk, u32)>,
    joint: Option<SmallestAsk>,
}

impl<K> Default for SortedSchedulables<K> {
    fn default() -> Self {
        Self { order: SortedList::default(), smallest_asks: Vec::new(), joint: None }
    }
}

impl<K: Copy + Eq> SortedSchedulables<K> {
    /// `None` if it is empty.
    #[inline]
    pub(crate) fn smallest_ask(&self) -> Option<&SmallestAsk> {
        self.joint.as_ref()
    }

    pub(crate) fn len(&self) -> usize {
        self.order.iter().count()
    }

    /// The first answer that `ask` gets from a member, in order.
    #[inline(always)]
    pub(crate) fn find_map<T>(&self, ask: impl FnMut(K) -> Option<T>) -> Option<T> {
        self.order.find_map(ask)
    }

    /// The members of both, in one order.
    #[inline]
    pub(crate) fn merge<'a>(&'a self, other: Option<&'a Self>) -> impl Iterator<Item = K> {
        let mut mine = self.order.iter().peekable();
        let mut theirs =
            other.filter(|other| other.joint.is_some()).map(|other| other.order.iter().peekable());
        std::iter::from_fn(move || {
            let next = match theirs.as_mut().and_then(|theirs| theirs.peek().copied()) {
                Some((rank, _)) => {
                    mine.next_if(|(own, _)| own < rank).or_else(|| theirs.as_mut()?.next())
                }
                None => mine.next(),
            };
            next.map(|(_, member)| *member)
        })
    }

    /// Moves `member` from the position that it `holds` to `next`. Either may be none.
    pub(crate) fn reposition(
        &mut self,
        member: K,
        holds: &mut Option<Position>,
        next: Option<Position>,
    ) {
        let (old, new) = (holds.as_mut(), next.as_ref());
        self.recount(
            old.as_ref().map(|position| &position.smallest_ask),
            new.map(|position| &position.smallest_ask),
        );
        match (old.map(|position| &mut position.rank), new.map(|position| &position.rank)) {
            (Some(old), Some(new)) => self.order.rerank(member, old, new.standing.clone()),
            (Some(old), None) => self.order.remove(old),
            (None, Some(new)) => self.order.insert(new.clone(), member),
            (None, None) => {}
        }
        *holds = next;
    }

    /// The same, for a position of which only the standing changes, as it does with nearly every
    /// grant.
    #[inline(always)]
    pub(crate) fn rerank(&mut self, member: K, position: &mut Position, standing: Standing) {
        self.order.rerank(member, &mut position.rank, standing);
    }

    fn recount(&mut self, old: Option<&SmallestAsk>, new: Option<&SmallestAsk>) {
        if old == new {
            return;
        }
        let mut is_changed = false;
        if let Some(index) = old.and_then(|old| self.index_of(old)) {
            self.smallest_asks[index].1 -= 1;
            if self.smallest_asks[index].1 == 0 {
                self.smallest_asks.swap_remove(index);
                is_changed = true;
            }
        }
        if let Some(new) = new {
            match self.index_of(new) {
                Some(index) => self.smallest_asks[index].1 += 1,
                None => {
                    self.smallest_asks.push((new.clone(), 1));
                    is_changed = true;
                }
            }
        }
        if is_changed {
            let mut all = self.smallest_asks.iter().map(|(smallest_ask, _)| smallest_ask);
            self.joint =
                all.next().map(|first| all.fold(first.clone(), |sum, next| sum.join(next)));
        }
    }

    fn index_of(&self, smallest_ask: &SmallestAsk) -> Option<usize> {
        self.smallest_asks.iter().position(|(known, _)| known == smallest_ask)
    }
}
