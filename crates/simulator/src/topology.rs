//! Where each node stands, for tasks that prefer one.

use std::sync::{Arc, OnceLock};

use niddy_workload::Node;
use rustc_hash::FxHashMap;

/// A node or a rack, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Node(usize),
    Rack(usize),
}

/// The cluster's nodes, numbered in the order in which they join.
#[derive(Clone)]
pub(crate) struct Topology<'w> {
    pub(crate) nodes: &'w [Node],
    /// By name. Most workloads name no host, and never need it.
    numbers: Arc<OnceLock<FxHashMap<String, usize>>>,
    /// For each node, the number of its rack, which is that of the rack's first node.
    racks: Vec<usize>,
}

impl<'w> Topology<'w> {
    pub(crate) fn new(nodes: &'w [Node]) -> Self {
        let mut first_nodes = FxHashMap::default();
        let mut rack_of = |number, node: &'w Node| *first_nodes.entry(&node.rack).or_insert(number);
        Self {
            nodes,
            racks: nodes.iter().enumerate().map(|(number, node)| rack_of(number, node)).collect(),
            numbers: Arc::default(),
        }
    }

    pub(crate) fn number_of(&self, host: &str) -> Option<usize> {
        let by_name = || self.nodes.iter().map(|node| node.name.clone()).zip(0..).collect();
        self.numbers.get_or_init(by_name).get(host).copied()
    }

    pub(crate) fn rack_of(&self, node: usize) -> Place {
        Place::Rack(self.racks[node])
    }

    /// The name that stands for `place` in an ask.
    pub(crate) fn name_of(&self, place: Place) -> &'w str {
        match place {
            Place::Node(node) => &self.nodes[node].name,
            Place::Rack(first_node) => &self.nodes[first_node].rack,
        }
    }

    /// The nodes among `hosts` that exist, and their racks, each once.
    pub(crate) fn places_of(&self, hosts: &[impl AsRef<str>]) -> Vec<Place> {
        let nodes = hosts.iter().filter_map(|host| self.number_of(host.as_ref()));
        let mut places: Vec<Place> =
            nodes.flat_map(|node| [Place::Node(node), self.rack_of(node)]).collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}
