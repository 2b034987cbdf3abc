//! When each node's heartbeats fall, and which of them have news to carry.
//!
//! Time is cut into rounds of one heartbeat interval, in which every node beats once, in order.
//! The end of a task is filed under the round that will report it. When that round opens, its
//! ends move to their nodes' outboxes. So a task costs the same however many run, and rounds in
//! which nothing ends cost nothing. A start is due at its node's next beat too, but needs no beat.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::ops::Range;

use niddy_records::{ContainerId, Millis};
use rustc_hash::FxHashMap;

use crate::outboxes::Outboxes;

/// One heartbeat of one node. Beats order as they happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Beat {
    pub(crate) round: u64,
    pub(crate) node: usize,
}

/// The end of a container. One is filed for every running task, so it is small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct End {
    at_ms: Millis,
    /// [`KILLED`] if it was killed, which took it out of the core.
    slot: u32,
    node: u32,
}

const KILLED: u32 = u32::MAX;

/// The heartbeats of all nodes.
#[derive(Clone)]
pub(crate) struct Heartbeats {
    interval_ms: Millis,
    /// When each node beats within a round.
    offsets_ms: Vec<Millis>,
    /// The first beat that has not happened yet. Its `node` is one past the last at a round's end.
    next: Beat,
    /// Containers that have started, each with its slot.
    starts: Outboxes<(ContainerId, u32)>,
    ends: Outboxes<End>,
    /// By node, the containers among those that were killed, in that order.
    killed: FxHashMap<usize, Vec<ContainerId>>,
    /// The ends that later rounds will report, each round's in the order of filing.
    calendar: FxHashMap<u64, Vec<End>>,
    /// Those rounds.
    rounds: BTreeSet<u64>,
    /// The natural ends of killed containers that are still in the calendar or an outbox. They are
    /// counted, since a later container in the same slot may be due at the same time and place.
    cancelled_ends: FxHashMap<End, usize>,
    /// Kept between beats for its allocation.
    reported: Vec<End>,
}

impl Heartbeats {
    pub(crate) fn new(nodes: usize, interval_ms: Millis) -> Self {
        Self {
            interval_ms,
            offsets_ms: (0..nodes as u64).map(|node| node * interval_ms / nodes as u64).collect(),
            next: Beat { round: 0, node: 0 },
            starts: Outboxes::new(nodes),
            ends: Outboxes::new(nodes),
            killed: FxHashMap::default(),
            calendar: FxHashMap::default(),
            rounds: BTreeSet::new(),
            cancelled_ends: FxHashMap::default(),
            reported: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn node_count(&self) -> usize {
        self.offsets_ms.len()
    }

    #[inline]
    pub(crate) fn next(&self) -> Beat {
        self.next
    }

    #[inline]
    pub(crate) fn time_of(&self, beat: Beat) -> Millis {
        beat.round * self.interval_ms + self.offsets_ms[beat.node]
    }

    /// The place in the order of beats where the millisecond `time` begins.
    #[inline]
    pub(crate) fn first_from(&self, time: Millis) -> Beat {
        let node = (time % self.interval_ms * self.node_count() as u64).div_ceil(self.interval_ms);
        Beat { round: time / self.interval_ms, node: node as usize }
    }

    /// The first round after the current one in which a node has an end to report.
    pub(crate) fn next_round_with_news(&self) -> Option<u64> {
        if !self.ends.is_empty() {
            return Some(self.next.round + 1);
        }
        self.rounds.range(self.next.round + 1..).next().copied()
    }

    /// The first such node that is still to beat in this round, before the node `end`.
    #[inline]
    pub(crate) fn next_node_with_news(&mut self, end: usize) -> Option<usize> {
        Some(self.ends.first_with_news(self.next.node)).filter(|&node| node < end)
    }

    /// Takes the starts that are reported before `beat`, each node's newest first.
    #[inline(always)]
    pub(crate) fn take_starts_before(
        &mut self,
        beat: Beat,
        mut take: impl FnMut(ContainerId, u32),
    ) {
        let (first, count) = (self.next.node, self.offsets_ms.len());
        match beat.round.checked_sub(self.next.round) {
            None => {}
            Some(0) => self.take_starts(first..beat.node, &mut take),
            Some(rounds) => {
                self.take_starts(first..count, &mut take);
                self.take_starts(0..if rounds == 1 { beat.node } else { count }, &mut take);
            }
        }
    }

    #[inline(always)]
    fn take_starts(&mut self, mut nodes: Range<usize>, take: &mut impl FnMut(ContainerId, u32)) {
        while let node = self.starts.first_with_news(nodes.start)
            && node < nodes.end
        {
            self.starts.drain(node, |(container, slot)| take(container, slot));
            nodes.start = node + 1;
        }
    }

    /// The slot and the node of each container that is due to end in a later `round`.
    pub(crate) fn ending_in(&self, round: u64) -> impl Iterator<Item = (u32, usize)> {
        let ends = self.calendar.get(&round).map_or(&[][..], Vec::as_slice);
        ends.iter().map(|end| (end.slot, end.node as usize))
    }

    /// Passes over every beat before `beat`. None of them may have news.
    pub(crate) fn skip_to(&mut self, beat: Beat) {
        if beat.round > self.next.round && self.rounds.remove(&beat.round) {
            for end in self.calendar.remove(&beat.round).unwrap_or_default() {
                self.ends.push(end.node as usize, end);
            }
        }
        self.next = beat;
    }

    /// Whether the next beat of `node` reports a container that was killed.
    #[inline]
    pub(crate) fn reports_killed(&self, node: usize) -> bool {
        self.killed.contains_key(&node)
    }

    /// Takes those containers.
    pub(crate) fn take_killed(&mut self, node: usize) -> Vec<ContainerId> {
        self.killed.remove(&node).unwrap_or_default()
    }

    /// Lets `node` beat in this round, and returns the slots of the containers that have run to their end.
    #[inline(always)]
    pub(crate) fn beat(&mut self, node: usize) -> impl Iterator<Item = u32> {
        self.next.node = node + 1;
        self.reported.clear();
        self.ends.drain(node, |end| self.reported.extend((end.slot != KILLED).then_some(end)));
        if self.reported.len() > 1 || !self.cancelled_ends.is_empty() {
            self.sort_reported();
        }
        self.reported.iter().map(|end| end.slot)
    }

    #[inline(never)]
    fn sort_reported(&mut self) {
        // The sort is stable: containers that end together are reported as they were started.
        self.reported.reverse();
        self.reported.sort_by_key(|end| end.at_ms);
        if self.cancelled_ends.is_empty() {
            return;
        }
        self.reported.retain(|&end| {
            match self.cancelled_ends.entry(end) {
                Entry::Vacant(_) => return true,
                Entry::Occupied(last) if *last.get() == 1 => _ = last.remove(),
                Entry::Occupied(mut count) => *count.get_mut() -= 1,
            }
            false
        });
    }

    /// `node` will report that `container` started.
    #[inline(always)]
    pub(crate) fn start(&mut self, node: usize, container: ContainerId, slot: u32) {
        self.starts.push(node, (container, slot));
    }

    /// `node` will report the end of the container in `slot` in its first beat at or after `at_ms`.
    #[inline(always)]
    pub(crate) fn end_at(&mut self, node: usize, slot: u32, at_ms: Millis) {
        let end = End { at_ms, slot, node: node as u32 };
        let round = at_ms.saturating_sub(self.offsets_ms[node]).div_ceil(self.interval_ms);
        if round <= self.next.round {
            self.ends.push(node, end);
        } else if let Some(ends) = self.calendar.get_mut(&round) {
            ends.push(end);
        } else {
            self.rounds.insert(round);
            self.calendar.insert(round, vec![end]);
        }
    }

    /// Undoes a call of [`end_at`](Self::end_at).
    pub(crate) fn cancel_end(&mut self, node: usize, slot: u32, at_ms: Millis) {
        *self.cancelled_ends.entry(End { at_ms, slot, node: node as u32 }).or_default() += 1;
    }

    /// `node` will report in its next beat that `container` was killed.
    pub(crate) fn kill(&mut self, node: usize, container: ContainerId) {
        self.ends.push(node, End { at_ms: 0, slot: KILLED, node: node as u32 });
        self.killed.entry(node).or_default().push(container);
    }

    /// Whether the end of any container is yet to be reported.
    pub(crate) fn expects_news(&self) -> bool {
        !self.ends.is_empty()
            || self.cancelled_ends.is_empty() && !self.calendar.is_empty()
            || self.calendar.values().map(Vec::len).sum::<usize>()
                > self.cancelled_ends.values().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_outlives_the_cancelling_of_an_equal_one() {
        let mut heartbeats = Heartbeats::new(1, 1000);
        heartbeats.end_at(0, 7, 5000);
        heartbeats.end_at(0, 8, 5000);
        heartbeats.cancel_end(0, 7, 5000);
        heartbeats.cancel_end(0, 8, 5000);
        assert!(!heartbeats.expects_news());

        heartbeats.end_at(0, 9, 5000);
        heartbeats.end_at(0, 7, 5000);
        assert!(heartbeats.expects_news());
        heartbeats.skip_to(Beat { round: 5, node: 0 });
        assert_eq!(Vec::from_iter(heartbeats.beat(0)), [9, 7]);
        assert!(!heartbeats.expects_news());
    }
}
