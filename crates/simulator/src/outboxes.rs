//! What each node will report in its next heartbeat.
//!
//! Little is waiting at any one time, so all nodes' news is linked through one short list, which
//! stays in the processor's cache however many nodes there are.

use std::ops::Range;

use fixedbitset::FixedBitSet;

const NO_ENTRY: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry<T> {
    news: T,
    /// The node's entry before this one or, if this is vacant, the next that is.
    link: u32,
}

/// The news of all nodes.
#[derive(Clone)]
pub(crate) struct Outboxes<T> {
    entries: Vec<Entry<T>>,
    count: usize,
    first_vacant: u32,
    /// Each node's newest entry.
    newest: Vec<u32>,
    /// A bit for each node that has one.
    has_news: FixedBitSet,
    /// Nodes that have none, up to one that has.
    silent: Range<usize>,
}

impl<T: Copy> Outboxes<T> {
    pub(crate) fn new(nodes: usize) -> Self {
        Self {
            entries: Vec::new(),
            count: 0,
            first_vacant: NO_ENTRY,
            newest: vec![NO_ENTRY; nodes],
            has_news: FixedBitSet::with_capacity(nodes),
            silent: 0..usize::MAX,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, node: usize, news: T) {
        let entry = Entry { news, link: self.newest[node] };
        self.has_news.insert(node);
        self.count += 1;
        if self.silent.contains(&node) {
            self.silent.end = node;
        }
        if let Some(vacant) = self.entries.get_mut(self.first_vacant as usize) {
            self.newest[node] = std::mem::replace(&mut self.first_vacant, vacant.link);
            *vacant = entry;
        } else {
            self.newest[node] = self.entries.len() as u32;
            self.entries.push(entry);
        }
    }

    /// Takes out all of a node's news, newest first.
    #[inline(always)]
    pub(crate) fn drain(&mut self, node: usize, mut take: impl FnMut(T)) {
        if !self.has_news.contains(node) {
            return;
        }
        self.has_news.remove(node);
        if self.silent.end == node {
            self.silent = node + 1..self.search(node + 1).unwrap_or(usize::MAX);
        }
        let mut index = std::mem::replace(&mut self.newest[node], NO_ENTRY);
        while let Some(entry) = self.entries.get_mut(index as usize) {
            take(entry.news);
            self.count -= 1;
            let older = std::mem::replace(&mut entry.link, self.first_vacant);
            self.first_vacant = std::mem::replace(&mut index, older);
        }
        // The vacant entries are linked in no order, and new ones are quicker to fill in a row.
        if self.count == 0 {
            self.entries.clear();
            self.first_vacant = NO_ENTRY;
        }
    }

    /// The first node from `start` on that has news, or `usize::MAX`.
    #[inline]
    pub(crate) fn first_with_news(&mut self, start: usize) -> usize {
        if !(self.silent.start..=self.silent.end).contains(&start) {
            self.silent = start..self.search(start).unwrap_or(usize::MAX);
        }
        self.silent.end
    }

    #[inline]
    fn search(&self, start: usize) -> Option<usize> {
        // The set's own iterator cannot start in the middle.
        const WIDTH: usize = usize::BITS as usize;
        let (first, later) = self.has_news.as_slice().get(start / WIDTH..)?.split_first()?;
        match first >> (start % WIDTH) {
            0 if self.count == 0 => None,
            0 => {
                let index = later.iter().position(|&word| word != 0)?;
                Some((start / WIDTH + 1 + index) * WIDTH + later[index].trailing_zeros() as usize)
            }
            bits => Some(start + bits.trailing_zeros() as usize),
        }
    }
}
