//! Which nodes the tasks of one shape go to.
//!
//! Nodes that an ask names come first, then their racks. After that a task goes to the node that it
//! fills best, among those with the fewest resource types that it has no use for.

use std::collections::BTreeMap;
use std::sync::Arc;

use niddy_cluster::{Amounts, App, Ask, AskKey, Cluster, Locality, Node, NodeKey, PartitionKey};
use smallvec::SmallVec;

use crate::GlobalScheduler;
use crate::nodes::{Listing, NodeKind, Room};
use crate::packing::exact_fit;
use crate::shape::Shape;
use crate::waiting::{AskRank, Class};

/// A hold chooses among this many more nodes than it needs.
const SPARE_NODES_TO_HOLD: usize = 32;

/// One task with a node in mind.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task {
    pub(crate) key: AskKey,
    pub(crate) size: Amounts,
    pub(crate) node: NodeKey,
}

pub(crate) type Tasks = SmallVec<[Task; 1]>;

/// Nodes in order of preference, each with the room that there is to use on it.
pub(crate) type Candidates = SmallVec<[(NodeKey, Amounts); 2]>;

/// The node of each task, with the index of its group.
pub(crate) type Packing = SmallVec<[(usize, NodeKey); 1]>;

/// Which nodes are wanted, and in which order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    /// Those that have room now.
    Free,
    /// Those that are large enough, whoever uses or holds them.
    Empty,
    /// Those that are large enough and not held, the emptiest first.
    ToHold,
}

/// The closest level of `ask` that a container on `node` would answer, if the ask allows any.
pub(crate) fn locality(ask: &Ask, node: &Node) -> Option<Locality> {
    match ask.at(node.rack).filter(|rack| rack.count > 0) {
        Some(_) if ask.count_at(node.name) > 0 => Some(Locality::Node),
        Some(rack) if rack.relax => Some(Locality::Rack),
        _ => ask.any.relax.then_some(Locality::Any),
    }
}

/// The value that `node` has for the attribute called `name`. Every node has a `rack`.
pub(crate) fn domain<'a>(cluster: &'a Cluster, node: &'a Node, name: &str) -> Option<&'a str> {
    node.attributes.get(name).or_else(|| (name == "rack").then(|| cluster.place_name(node.rack)))
}

impl Shape {
    /// Whether nodes of this kind are in its partition or lent to it, and meet its selectors.
    fn takes_kind(&self, cluster: &Cluster, kind: &NodeKind) -> bool {
        let is_lent = self.partition == PartitionKey::DEFAULT && !cluster[kind.partition].exclusive;
        (kind.partition == self.partition || is_lent)
            && self.constraints().selects(&kind.attributes)
    }

    fn takes_node(&self, cluster: &Cluster, node: &Node) -> bool {
        let is_named = self.only.is_none_or(|(app, ask)| {
            cluster[app].may_use(&cluster[app].asks.all()[ask as usize], None, node)
        });
        let is_in_domain = self.constraints().within.as_deref().is_none_or(|name| {
            let value = domain(cluster, node, name);
            self.is_master
                || value.is_some_and(|it| self.domain.as_deref().is_none_or(|own| own == it))
        });
        is_named && is_in_domain
    }

    /// The attribute in which all its nodes must agree, if its gang has not settled on a value.
    pub(crate) fn open_domain(&self) -> Option<&str> {
        self.constraints().within.as_deref().filter(|_| self.domain.is_none() && !self.is_master)
    }

    pub(crate) fn group_of_each_task(&self) -> impl Iterator<Item = usize> {
        let groups = self.groups.iter().enumerate();
        groups.flat_map(|(index, group)| std::iter::repeat_n(index, group.count as usize))
    }

    /// Gives each task of `packing` its ask.
    pub(crate) fn tasks_on(&self, cluster: &Cluster, rank: AskRank, packing: &Packing) -> Tasks {
        let task = |&(group, node): &(usize, NodeKey)| {
            let group = &self.groups[group];
            let ask = &cluster[rank.app].asks.all()[(rank.ask + group.offset) as usize];
            Task { key: ask.key, size: group.size.0.clone(), node }
        };
        packing.iter().map(task).collect()
    }

    /// Fits all its tasks into `candidates`, and into one domain of them if it must.
    pub(crate) fn pack(&self, cluster: &Cluster, candidates: Candidates) -> Option<Packing> {
        let Some(name) = self.open_domain() else { return self.fit(candidates) };
        let (mut domains, mut places) = (Vec::<Candidates>::new(), BTreeMap::new());
        for candidate in candidates {
            let value = domain(cluster, &cluster[candidate.0], name);
            let place = *places.entry(value).or_insert(domains.len());
            domains.resize_with(domains.len().max(place + 1), Candidates::new);
            domains[place].push(candidate);
        }
        domains.into_iter().find_map(|candidates| self.fit(candidates))
    }

    fn fit(&self, candidates: Candidates) -> Option<Packing> {
        match self.groups.len() {
            1 => self.first_fit(candidates),
            _ => {
                self.first_fit(candidates.clone()).or_else(|| exact_fit(&self.groups, &candidates))
            }
        }
    }

    fn first_fit(&self, mut candidates: Candidates) -> Option<Packing> {
        let per_visit = if self.constraints().spreads { 1 } else { u32::MAX };
        let mut packing = Packing::new();
        for (index, group) in self.groups.iter().enumerate() {
            let mut left = group.count;
            while left > 0 {
                let before = left;
                for (node, room) in &mut candidates {
                    for _ in 0..left.min(per_visit) {
                        if !group.size.0.fits_in(room) {
                            break;
                        }
                        *room -= &group.size.0;
                        packing.push((index, *node));
                        left -= 1;
                    }
                }
                if left == before {
                    return None;
                }
            }
        }
        Some(packing)
    }
}

impl GlobalScheduler {
    /// Whether the tasks of `shape` may run on `node`, if there is room.
    pub(crate) fn may_use(&self, cluster: &Cluster, shape: &Shape, node: NodeKey) -> bool {
        self.nodes.group_of(node).is_some_and(|group| shape.takes_kind(cluster, &group.kind))
            && shape.takes_node(cluster, &cluster[node])
    }

    /// Whether `tasks` are still what the ask at `rank` must start together, on nodes that it may use.
    pub(crate) fn is_placement_of(
        &self,
        cluster: &Cluster,
        tasks: &Tasks,
        rank: AskRank,
        shape: &Shape,
    ) -> bool {
        let packing = shape.group_of_each_task().zip(tasks.iter().map(|task| task.node)).collect();
        shape.tasks() == tasks.len()
            && shape.tasks_on(cluster, rank, &packing) == *tasks
            && tasks.iter().all(|task| self.may_use(cluster, shape, task.node))
    }

    /// The domain that an application's further tasks must join, if it keeps to one.
    pub(crate) fn domain_of_gang(&self, cluster: &Cluster, app: &App) -> Option<Arc<str>> {
        let name = app.constraints().within.as_deref()?;
        let tasks = app.containers.iter().map(|&key| &cluster[key]).filter(|task| !task.master);
        domain(cluster, &cluster[tasks.min_by_key(|task| task.id)?.node], name).map(Arc::from)
    }

    /// Nodes on which the ask at `rank` can start now, out of `held` and those that anyone may use.
    pub(crate) fn find_nodes(
        &self,
        cluster: &Cluster,
        shape: &Shape,
        rank: AskRank,
        held: Candidates,
    ) -> Option<Tasks> {
        let (ask, mut candidates) = (rank.ask(cluster), held);
        if ask.locations() > 1 && shape.tasks() == 1 {
            candidates.extend(self.preferred_node(cluster, shape, ask));
        }
        if candidates.is_empty()
            || shape.tasks() > 1
            || !shape.groups[0].size.0.fits_in(&candidates[0].1)
        {
            candidates.extend(self.search(cluster, shape, Search::Free, |_| true));
        }
        Some(shape.tasks_on(cluster, rank, &shape.pack(cluster, candidates)?))
    }

    /// The best node with room that `ask` names, or else the best in a rack that it names.
    fn preferred_node(
        &self,
        cluster: &Cluster,
        shape: &Shape,
        ask: &Ask,
    ) -> Option<(NodeKey, Amounts)> {
        let is_at = |level, node| locality(ask, &cluster[node]) == Some(level);
        let named = ask.places().filter_map(|(place, _)| self.nodes.by_name.get(&place)).flatten();
        let usable = named.filter_map(|&node| {
            let state = &self.nodes.states[node];
            let free =
                state.free.as_ref().filter(|free| shape.groups[0].size.0.fits_in(&free.0))?;
            let is_usable = is_at(Locality::Node, node) && self.may_use(cluster, shape, node);
            is_usable.then_some((free, state.serial, node))
        });
        usable.min().map(|(free, _, node)| (node, free.0.clone())).or_else(|| {
            let in_rack = |node| is_at(Locality::Rack, node);
            self.search(cluster, shape, Search::Free, in_rack).into_iter().next()
        })
    }

    /// Whether a class would start if the cluster were empty.
    pub(crate) fn is_possible(&self, cluster: &Cluster, class: &Class) -> bool {
        self.lasting_limit(cluster, class).is_none() && self.fits_empty_nodes(cluster, &class.shape)
    }

    pub(crate) fn fits_empty_nodes(&self, cluster: &Cluster, shape: &Shape) -> bool {
        shape.pack(cluster, self.search(cluster, shape, Search::Empty, |_| true)).is_some()
    }

    /// Enough of the best nodes for all the tasks of `shape`, if there are that many.
    pub(crate) fn search(
        &self,
        cluster: &Cluster,
        shape: &Shape,
        search: Search,
        is_wanted: impl Fn(NodeKey) -> bool,
    ) -> Candidates {
        let spare = if search == Search::ToHold { SPARE_NODES_TO_HOLD } else { 0 };
        let enough = if shape.open_domain().is_some() { usize::MAX } else { shape.tasks() + spare };
        let is_emptiest_first = match search {
            Search::Free => shape.constraints().spreads,
            Search::Empty => false,
            Search::ToHold => true,
        };
        let room = |(room, _, node): &Listing| match search {
            Search::ToHold => Room::new(self.fit_by, &cluster[*node].total).0,
            _ => room.0.clone(),
        };
        let mut found = SmallVec::<[(usize, (bool, usize), &Listing); 4]>::new();
        for (index, tasks) in shape.groups.iter().enumerate() {
            let size = &tasks.size.0;
            let is_usable = |listing: &&Listing| {
                shape.takes_node(cluster, &cluster[listing.2]) && is_wanted(listing.2)
            };
            for group in &self.nodes.groups {
                let NodeKind { partition, magnitude: Room(magnitude), .. } = &group.kind;
                if !size.fits_in(magnitude) || !shape.takes_kind(cluster, &group.kind) {
                    continue;
                }
                let is_unneeded = |&kind: &usize| magnitude.get(kind) > 0 && size.get(kind) == 0;
                let unneeded = (2..magnitude.width()).filter(is_unneeded).count();
                let entry = |listing| (index, (*partition != shape.partition, unneeded), listing);
                let nodes = if search == Search::Empty { &group.by_size } else { &group.by_free };
                if is_emptiest_first {
                    let fitting = nodes.most_first().filter(|it| size.fits_in(&room(it)));
                    found.extend(fitting.filter(is_usable).take(enough).map(entry));
                } else {
                    found.extend(nodes.fitting(size).filter(is_usable).take(enough).map(entry));
                }
            }
        }
        found.sort_unstable_by(|(a_index, a_cost, a), (b_index, b_cost, b)| {
            let by_room = if is_emptiest_first { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) };
            (a_index, a_cost).cmp(&(b_index, b_cost)).then(by_room).then(a.1.cmp(&b.1))
        });
        if shape.groups.len() > 1 {
            let mut seen = rustc_hash::FxHashSet::default();
            found.retain(|(_, _, listing)| seen.insert(listing.2));
        }
        found.into_iter().map(|(_, _, listing)| (listing.2, room(listing))).collect()
    }
}
