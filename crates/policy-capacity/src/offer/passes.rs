//! Asynchronous mode: nodes are offered in passes between heartbeats.
//!
//! Hadoop's `CapacityScheduler.schedule` offers every node once, from a random start, and then
//! sleeps. Here each pass starts after the node that was last taken, which spreads work as well and
//! can be repeated. A pass visits only the nodes that could be taken, and none is made while
//! nothing has changed.

use fixedbitset::FixedBitSet;
use niddy_cluster::{AppKey, Cluster, Key, NodeKey, millis};
use niddy_records::Millis;

use super::asks::OfferedAsk;
use crate::scheduler::CapacityScheduler;

#[derive(Clone, Debug, Default)]
pub(crate) struct Passes {
    is_on: bool,
    /// A bit for each node's position, set for at least those that are open.
    maybe_open: FixedBitSet,
    /// The reserved nodes on which something has changed.
    to_serve: Vec<NodeKey>,
    /// The position at which the next lap starts.
    start: usize,
    /// The lap in hand: where it began, and how many nodes, or offers, it has got through.
    origin: usize,
    done: usize,
    /// The partition that a multi-node lap is at.
    partition: usize,
    laps_left: u32,
    /// How many changes there had been when the lap in hand began.
    changes: u64,
    /// When an ask may next hold one more node, though nothing else changes.
    spread_at: Option<Millis>,
}

impl Passes {
    pub(crate) fn new(is_on: bool) -> Self {
        Self { is_on, ..Self::default() }
    }

    /// A node has more room than it had, or has lost its reservation.
    #[inline]
    pub(crate) fn open(&mut self, cluster: &Cluster, key: NodeKey) {
        if !self.is_on {
            return;
        }
        let node = &cluster[key];
        self.maybe_open.grow_and_insert(node.position);
        self.to_serve.extend(node.reservation.map(|_| key));
    }

    /// A node has left, which moves the positions of the others.
    pub(crate) fn forget(&mut self, node: NodeKey) {
        self.maybe_open.insert_range(..);
        self.to_serve.retain(|&other| other != node);
    }

    /// The first position from `from` on that may be open. Full nodes are passed 64 at a time.
    #[inline]
    fn next_open(&self, from: usize) -> Option<usize> {
        let (open, end) = (&self.maybe_open, self.maybe_open.len());
        let has_any = |&start: &usize| open.contains_any_in_range(start..end.min(start + 64));
        ((from..end).step_by(64).find(has_any)?..end).find(|&position| open[position])
    }
}

impl CapacityScheduler {
    /// Has the next pass serve the nodes that `app` holds, since what it wants has changed.
    #[inline]
    pub(crate) fn review_reservations(&mut self, cluster: &Cluster, app: AppKey) {
        if self.passes.is_on {
            self.passes
                .to_serve
                .extend(cluster[app].reservations.iter().map(|&key| cluster[key].node));
        }
    }

    /// When a pass could next change anything.
    #[inline]
    pub(crate) fn next_pass(&self, cluster: &Cluster) -> Option<Millis> {
        let interval = millis(self.tree.config.pass_interval?).max(1);
        let next = cluster.next_multiple(interval);
        let has_changed =
            !self.skipping.is_current(cluster) || self.skipping.changes != self.passes.changes;
        if !self.passes.to_serve.is_empty() || (has_changed && self.has_interest(cluster)) {
            return Some(next);
        }
        Some(self.passes.spread_at?.checked_next_multiple_of(interval)?.max(next))
    }

    #[inline]
    fn has_interest(&self, cluster: &Cluster) -> bool {
        let mut partitions = cluster.partitions();
        partitions.any(|(key, partition)| {
            partition.nodes > 0 && self.room_of_interest(cluster, key).is_some()
        })
    }

    #[inline(never)]
    pub(super) fn start_pass(&mut self, cluster: &Cluster) {
        if self.passes.spread_at.is_some_and(|time| time <= cluster.now()) {
            self.skipping.note_change(cluster);
        }
        if !self.killable.is_empty() {
            // Whether a reservation may have them killed changes with its queue's use.
            let reserved =
                cluster.nodes().iter().filter(|&&node| cluster[node].reservation.is_some());
            self.passes.to_serve.extend(reserved);
        }
        self.passes
            .to_serve
            .sort_unstable_by_key(|&node| std::cmp::Reverse(cluster[node].position));
        self.passes.to_serve.dedup();
        self.passes.laps_left = self.tree.config.passes.max(1);
        self.start_lap(cluster);
    }

    fn start_lap(&mut self, cluster: &Cluster) {
        self.skipping.catch_up(cluster);
        let passes = &mut self.passes;
        (passes.origin, passes.done, passes.partition) = (passes.start, 0, 0);
        passes.changes = self.skipping.changes;
        passes.laps_left -= 1;
    }

    /// Makes the pass's next offer, or says that it is over.
    #[inline(never)]
    pub(super) fn continue_pass(&mut self, cluster: &Cluster) -> bool {
        self.skipping.catch_up(cluster);
        if let Some(node) = self.passes.to_serve.pop() {
            self.serve_reservation(cluster, node);
            return true;
        }
        let has_offered = match self.tree.config.multi_node {
            true => self.offer_next_partition(cluster),
            false => self.offer_next_node(cluster),
        };
        if has_offered {
            return true;
        }
        let has_changed = self.skipping.changes != self.passes.changes;
        if has_changed && self.passes.laps_left > 0 {
            self.start_lap(cluster);
            return true;
        }
        let comes_again = has_changed && self.has_interest(cluster);
        self.passes.spread_at = if comes_again { None } else { self.first_spread(cluster) };
        false
    }

    fn offer_next_node(&mut self, cluster: &Cluster) -> bool {
        let count = cluster.nodes().len();
        if !self.has_interest(cluster) {
            return false;
        }
        while self.passes.done < count {
            let from = (self.passes.origin + self.passes.done) % count;
            let position = self.passes.next_open(from).map_or(count, |found| found.min(count));
            self.passes.done += position - from;
            if position == count || self.passes.done >= count {
                continue;
            }
            self.passes.done += 1;
            let key = cluster.nodes()[position];
            let node = &cluster[key];
            let has_room =
                |room| !self.killable.is_empty() || self.tree.by.fits_in(room, &node.free);
            if !self.is_open(cluster, key) {
                self.passes.maybe_open.remove(position);
            } else if self.room_of_interest(cluster, node.partition).is_some_and(has_room) {
                self.offer_anew(cluster, node.partition, Some(key));
                if !self.progress.proposals.is_empty() {
                    self.passes.start = position + 1;
                }
                return true;
            }
        }
        false
    }

    /// A partition gets as many offers as it has nodes, or until one comes to nothing.
    fn offer_next_partition(&mut self, cluster: &Cluster) -> bool {
        let Some((key, partition)) = cluster.partitions().nth(self.passes.partition) else {
            return false;
        };
        self.passes.done += 1;
        let changes = self.skipping.changes;
        let goes_on = self.passes.done <= partition.nodes && {
            self.offer_partition(cluster, key);
            !self.progress.proposals.is_empty() || self.skipping.changes != changes
        };
        if !goes_on {
            (self.passes.partition, self.passes.done) = (key.index() + 1, 0);
        }
        true
    }

    /// The first time still to come at which some ask may hold one more node.
    fn first_spread(&self, cluster: &Cluster) -> Option<Millis> {
        if cluster.reserved_nodes() == 0 {
            return None;
        }
        let holders = cluster.apps().filter(|(_, entry)| !entry.reservations.is_empty());
        let asks = holders.flat_map(|(app, entry)| {
            entry.asks.iter().map(move |ask| OfferedAsk { app, ask, bounds: None })
        });
        let times = asks.filter_map(|offered| {
            self.next_spread(offered, &self.apps[offered.app].counters(offered.ask.key))
        });
        times.filter(|&time| time > cluster.now()).min()
    }
}
