//! The tasks of one ask that have no container yet.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use niddy_records::Millis;
use niddy_workload::Tasks;

use crate::topology::{Place, Topology};

/// Tasks that are alike and were asked for together.
#[derive(Clone)]
pub(crate) struct Batch<'w> {
    pub(crate) tasks: &'w Tasks,
    pub(crate) count: u32,
    pub(crate) asked_ms: Millis,
    places: Vec<Place>,
}

/// The waiting tasks that prefer one node or rack.
#[derive(Clone, Default)]
struct Preference {
    count: u32,
    /// For a node, the serial numbers of the batches that prefer it, oldest first.
    batches: VecDeque<usize>,
}

/// Waiting tasks in the order in which they start, and what the scheduler is yet to hear of them.
#[derive(Clone, Default)]
pub(crate) struct Backlog<'w> {
    /// A batch that runs out stays until it reaches the front, so that serial numbers hold.
    batches: VecDeque<Batch<'w>>,
    first_serial: usize,
    count: u32,
    preferences: BTreeMap<Place, Preference>,
    is_changed: bool,
    changed_places: BTreeSet<Place>,
}

impl<'w> Backlog<'w> {
    pub(crate) fn batches(&self) -> impl Iterator<Item = &Batch<'w>> {
        self.batches.iter().filter(|batch| batch.count > 0)
    }

    #[inline]
    pub(crate) fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// Puts `count` of `tasks` at the back.
    pub(crate) fn push(&mut self, tasks: &'w Tasks, count: u32, now: Millis, topology: &Topology) {
        let places = topology.places_of(&tasks.preferred_nodes);
        for &place in &places {
            let preference = self.preferences.entry(place).or_default();
            preference.count += count;
            if matches!(place, Place::Node(_)) {
                preference.batches.push_back(self.first_serial + self.batches.len());
            }
            self.changed_places.insert(place);
        }
        // Most asks only ever have one, and a first push would make room for four.
        if self.batches.is_empty() {
            self.batches.reserve_exact(1);
        }
        self.batches.push_back(Batch { tasks, count, asked_ms: now, places });
        self.count += count;
        self.is_changed = true;
    }

    /// Gives a container on `node` to the first task that prefers it, else to the first. Returns
    /// that task's kind and when it was asked for.
    #[inline]
    pub(crate) fn take(&mut self, node: usize, topology: &Topology) -> Option<(&'w Tasks, Millis)> {
        while self.batches.front()?.count == 0 {
            self.batches.pop_front();
            self.first_serial += 1;
        }
        let mut index = 0;
        if !self.preferences.is_empty() {
            index = self.first_that_prefers(node).unwrap_or(0);
            self.withdraw_preferences(index, [Place::Node(node), topology.rack_of(node)]);
        }
        let batch = &mut self.batches[index];
        batch.count -= 1;
        self.count -= 1;
        Some((batch.tasks, batch.asked_ms))
    }

    fn first_that_prefers(&mut self, node: usize) -> Option<usize> {
        let serials = &mut self.preferences.get_mut(&Place::Node(node))?.batches;
        loop {
            let index = serials.front()?.checked_sub(self.first_serial);
            if index.is_some_and(|index| self.batches[index].count > 0) {
                return index;
            }
            serials.pop_front();
        }
    }

    /// The scheduler lowers its counts for where the container is, and the master for where the
    /// task preferred to be. Where those may differ, the master must send its own.
    fn withdraw_preferences(&mut self, index: usize, granted: [Place; 2]) {
        let preferred = &self.batches[index].places;
        if *preferred != granted {
            let is_preferred = |place: &&Place| {
                self.preferences.get(place).is_some_and(|preference| preference.count > 0)
            };
            self.changed_places.extend(preferred.iter().chain(granted.iter().filter(is_preferred)));
            self.is_changed |= !self.changed_places.is_empty();
        }
        for place in preferred {
            self.preferences.entry(*place).and_modify(|preference| preference.count -= 1);
        }
    }

    /// Marks everything as unsent, for a new attempt, whose asks start empty.
    pub(crate) fn forget_what_was_sent(&mut self) {
        let preferred = self.preferences.iter().filter(|(_, preference)| preference.count > 0);
        self.changed_places = preferred.map(|(&place, _)| place).collect();
        self.is_changed = self.count > 0;
    }

    /// Gives `send` each count that changed: for a place, or with `None` for any node.
    pub(crate) fn send_changes(&mut self, mut send: impl FnMut(Option<Place>, u32)) {
        if mem::take(&mut self.is_changed) {
            for place in mem::take(&mut self.changed_places) {
                send(Some(place), self.preferences[&place].count);
            }
            send(None, self.count);
        }
    }
}
