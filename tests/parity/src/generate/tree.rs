//! The shape of the queue tree, and how reloads change it.

use super::TreeVersion;
use super::draw::Draw;
use crate::scenario::Policy;

/// Some are also the names of users and groups, for the placement rules.
const NAMES: [&str; 14] = [
    "etl", "adhoc", "staff", "labs", "ann", "bob", "web", "ml", "ops", "batch", "spark", "hive",
    "bi", "qa",
];

#[derive(Clone)]
pub(super) struct Queue {
    pub(super) name: String,
    pub(super) path: String,
    pub(super) kind: Kind,
    pub(super) children: Vec<Queue>,
    pub(super) stopped: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A leaf, or a parent of configured queues.
    Plain,
    /// Gets its children as applications name them.
    Dynamic,
    /// Capacity's older way: gets a leaf for each user that a mapping sends there.
    Managed,
}

impl Queue {
    fn add(&mut self, name: &str, kind: Kind) -> &mut Queue {
        let path = format!("{}.{name}", self.path);
        let at = self.children.len();
        self.children.push(Queue {
            name: name.into(),
            path,
            kind,
            children: Vec::new(),
            stopped: false,
        });
        &mut self.children[at]
    }

    pub(super) fn is_leaf(&self) -> bool {
        self.children.is_empty() && self.kind == Kind::Plain
    }

    pub(super) fn is_root(&self) -> bool {
        self.path == "root"
    }

    /// This queue and all below it, each before its children.
    pub(super) fn all(&self) -> Vec<&Queue> {
        std::iter::once(self).chain(self.children.iter().flat_map(Queue::all)).collect()
    }

    pub(super) fn leaves(&self) -> Vec<&Queue> {
        self.all().into_iter().filter(|queue| queue.is_leaf()).collect()
    }

    /// The leaves that no reload removes, which rules and moves may send applications to.
    pub(super) fn lasting_leaves(&self) -> Vec<&Queue> {
        self.leaves().into_iter().filter(|leaf| !retires(&leaf.name)).collect()
    }
}

/// Whether a reload takes away the leaf of this name or path.
pub(super) fn retires(leaf: &str) -> bool {
    matches!(leaf.rsplit('.').next(), Some("old" | "gone"))
}

/// The first tree, and the one after each reload. `root.old` and `root.gone` are stopped by one
/// reload. The next makes the former a parent, and removes the latter.
pub(super) fn versions(draw: &mut Draw, end: u64) -> Vec<TreeVersion> {
    let mut root = first_tree(draw);
    let reloads = if draw.has("reloads") { draw.count(2..=3) } else { 0 };
    let mut times: Vec<u64> = (0..reloads).map(|_| draw.time(end)).collect();
    times.sort_unstable();
    for (feature, name) in [("converted-queues", "old"), ("removed-queues", "gone")] {
        if draw.has(feature) {
            root.add(name, Kind::Plain);
        }
    }
    let mut versions = vec![TreeVersion { from: 0, root: root.clone() }];
    for (index, from) in times.into_iter().enumerate() {
        for queue in &mut root.children {
            queue.stopped = draw.uses("stopped-queues", 25) || (retires(&queue.name) && index == 0);
        }
        if index == 1 {
            root.children.retain(|queue| !retires(&queue.name));
            if draw.has("converted-queues") {
                root.add("old", Kind::Plain).add("inner", Kind::Plain);
            }
        }
        if draw.uses("added-queues", 70) {
            root.add(&format!("added{index}"), Kind::Plain);
            root.children.rotate_right(draw.count(0..=1) as usize);
        }
        versions.push(TreeVersion { from, root: root.clone() });
    }
    versions
}

pub(super) fn at(versions: &[TreeVersion], time: u64) -> &Queue {
    &versions[versions.partition_point(|version| version.from <= time) - 1].root
}

fn first_tree(draw: &mut Draw) -> Queue {
    let path = String::from("root");
    let mut root =
        Queue { name: path.clone(), path, kind: Kind::Plain, children: Vec::new(), stopped: false };
    let mut names = NAMES.to_vec();
    let depth = if draw.has("deep-trees") { draw.count(2..=4) } else { 1 };
    grow(draw, &mut root, depth, &mut names);
    if draw.uses("stopped-queues", 50) {
        root.children[0].stopped = true;
    }
    root.add("default", Kind::Plain);
    let dynamic =
        if draw.suite.policy() == Policy::Fair { "dynamic-queues" } else { "auto-queues" };
    if draw.has(dynamic) {
        root.add("auto", Kind::Dynamic);
    }
    if draw.has("managed-parents") {
        root.add("managed", Kind::Managed);
    }
    root
}

fn grow(draw: &mut Draw, parent: &mut Queue, depth: u32, names: &mut Vec<&str>) {
    for index in 0..draw.count(if parent.is_root() { 2..=3 } else { 1..=3 }) {
        if names.is_empty() {
            return;
        }
        let name = names.swap_remove(draw.count(0..=names.len() as u32 - 1) as usize);
        let child = parent.add(name, Kind::Plain);
        if depth > 1 && (index == 0 || draw.percent(35)) {
            grow(draw, child, depth - 1, names);
        }
    }
    // A short name that two leaves may share, which makes it ambiguous.
    if !parent.is_root() && draw.percent(15) {
        parent.add("misc", Kind::Plain);
    }
}
