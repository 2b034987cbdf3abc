//! Giving up the keys of hosts, racks and labels that nothing refers to any longer. Masters may name
//! any host, and a cluster in a cloud never sees the same one twice.

use rustc_hash::FxHashSet;

use crate::{Cluster, PartitionKey, PlaceKey};

/// Fewer names than this are not worth a search.
const FEW_PLACES: usize = 4096;

impl Cluster {
    /// Whether the names of places have doubled since those that were unused were last forgotten.
    #[inline]
    pub fn has_many_places(&self) -> bool {
        self.places.len() > FEW_PLACES + 2 * self.places_in_use
    }

    /// Forgets each place that no node, ask or blacklist names, and that is not among `others`.
    pub fn forget_unused_places(&mut self, others: impl IntoIterator<Item = PlaceKey>) {
        let mut used = FxHashSet::from_iter(others);
        used.extend(self.nodes.iter().flat_map(|(_, node)| [node.name, node.rack]));
        for (_, app) in self.apps.iter() {
            used.extend(app.asks.all().iter().flat_map(|ask| ask.places().map(|(place, _)| place)));
            used.extend(
                app.blacklists().into_iter().flat_map(|it| it.own.iter().chain(&it.master)),
            );
        }
        self.places.retain(|place| used.contains(&place));
        self.places_in_use = self.places.len();
    }

    /// Lets new labels have the keys of those that are no longer in the cluster, unless a node, an
    /// application or the policy's new configuration still names them. It follows a
    /// [`reconfigure`](Self::reconfigure) that the policy has taken.
    pub fn give_up_unused_labels(&mut self) {
        let mut unused = std::mem::take(&mut self.unnamed_labels);
        unused.retain(|&key| self.partitions[key].nodes == 0);
        if !unused.is_empty() {
            let asked = self.containers.iter().map(|(_, container)| container.asked.partition);
            let mut used = FxHashSet::<PartitionKey>::from_iter(asked);
            for (_, app) in self.apps.iter() {
                used.extend(app.partitions.iter().chain(&app.label).chain([&app.master_partition]));
                used.extend(app.asks.all().iter().map(|ask| ask.partition));
            }
            unused.retain(|key| !used.contains(key));
        }
        self.spare_labels = unused;
    }
}
