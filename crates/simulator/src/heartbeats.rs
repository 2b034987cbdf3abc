//! When each node's heartbeats fall, and which of them have news to carry.
//!
//! Time is cut into rounds of one heartbeat interval, in which every node beats once, in order.
//! The end of a task is filed under the round that will report it. When that round opens, its
//! ends move to their nodes' outboxes. So a task costs the same however many run, and rounds in
//! which nothing ends cost nothing. A start is due at its node's next beat too, but needs no beat.

use std::collections::BTreeSet;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use niddy_records::{ContainerId, ContainerStatus, ExitStatus, Millis};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::outboxes::Outboxes;

/// One heartbeat of one node. Beats order as they happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Beat {
    pub(crate) round: u64,
    pub(crate) node: usize,
}

/// The end of a container.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End {
    at_ms: Millis,
    container: ContainerId,
    /// [`KILLED`] if it was killed, which took it out of the core.
    slot: u32,
    node: u32,
}

const KILLED: u32 = u32::MAX;

impl End {
    /// The slot of a container that has run to its end.
    #[inline]
    pub(crate) fn finished_slot(&self) -> Option<u32> {
        (self.slot != KILLED).then_some(self.slot)
    }

    pub(crate) fn status(&self) -> ContainerStatus {
        let exit = if self.slot == KILLED { ExitStatus::ABORTED } else { ExitStatus::SUCCESS };
        ContainerStatus::new(self.container, exit)
    }
}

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
    /// A bit for each node that has a killed container among those.
    with_killed: FixedBitSet,
    /// The ends that later rounds will report, each round's in the order of filing.
    calendar: FxHashMap<u64, Vec<End>>,
    /// Those rounds.
    rounds: BTreeSet<u64>,
    /// Killed containers whose natural ends are still in the calendar or an outbox.
    cancelled_ends: FxHashSet<ContainerId>,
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
            with_killed: FixedBitSet::with_capacity(nodes),
            calendar: FxHashMap::default(),
            rounds: BTreeSet::new(),
            cancelled_ends: FxHashSet::default(),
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
        self.with_killed.contains(node)
    }

    /// Lets `node` beat in this round, and returns the ends that it reports.
    #[inline(always)]
    pub(crate) fn beat(&mut self, node: usize) -> &[End] {
        self.next.node = node + 1;
        self.reported.clear();
        self.with_killed.remove(node);
        self.ends.drain(node, |end| self.reported.push(end));
        if self.reported.len() > 1 || !self.cancelled_ends.is_empty() {
            self.sort_reported();
        }
        &self.reported
    }

    #[inline(never)]
    fn sort_reported(&mut self) {
        // The sort is stable: containers that end together are reported as they were started.
        self.reported.reverse();
        self.reported.sort_by_key(|end| (end.slot != KILLED, end.at_ms));
        if !self.cancelled_ends.is_empty() {
            self.reported
                .retain(|end| end.slot == KILLED || !self.cancelled_ends.remove(&end.container));
        }
    }

    /// `node` will report that `container` started.
    #[inline(always)]
    pub(crate) fn start(&mut self, node: usize, container: ContainerId, slot: u32) {
        self.starts.push(node, (container, slot));
    }

    /// `node` will report the end of `container` in its first beat at or after `at_ms`.
    #[inline(always)]
    pub(crate) fn end_at(&mut self, node: usize, container: ContainerId, slot: u32, at_ms: Millis) {
        let end = End { at_ms, container, slot, node: node as u32 };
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

    /// `node` will report the end of `container` in its next beat. If `end_at` was called for it,
    /// `had_end` must say so.
    pub(crate) fn kill(&mut self, node: usize, container: ContainerId, had_end: bool) {
        self.ends.push(node, End { at_ms: 0, container, slot: KILLED, node: node as u32 });
        self.with_killed.insert(node);
        if had_end {
            self.cancelled_ends.insert(container);
        }
    }

    /// Whether the end of any container is yet to be reported.
    pub(crate) fn expects_news(&self) -> bool {
        let is_real = |end: &End| !self.cancelled_ends.contains(&end.container);
        !self.ends.is_empty() || self.calendar.values().flatten().any(is_real)
    }
}
