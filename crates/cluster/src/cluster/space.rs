//! Why an ask finds no node, once no limit of the policy stands in its way.

use std::sync::OnceLock;

use crate::{Amounts, App, Ask, Calculator, Cluster, Node, PartitionKey, Reason, Wait};

/// Scattered free space counts as an idle cluster, rather than a full one, from this share up.
const IDLE_SHARE: f64 = 0.1;
/// How many nodes are looked at before all are summed up.
const SAMPLE: usize = 16;

/// Whether `size`, for which no node has room, waits because the `free` part of `total` is scattered
/// rather than because there is little of it.
pub fn is_fragmented(by: Calculator, size: &Amounts, total: &Amounts, free: &Amounts) -> bool {
    by.types().all(|index| {
        let least = (total.get(index) as f64 * IDLE_SHARE) as i64;
        size.get(index) == 0 || free.get(index) >= least.max(size.get(index))
    })
}

/// The few node shapes that no other beats in every type, so that asking after thousands of
/// applications walks the nodes once. No decision reads it.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeShapes {
    sizes: OnceLock<LargestShapes>,
    /// The free space of the unreserved nodes.
    free: OnceLock<LargestShapes>,
}

impl NodeShapes {
    pub(super) fn forget_sizes(&mut self) {
        self.sizes.take();
    }

    #[inline]
    pub(super) fn forget_free_space(&mut self) {
        if self.free.get_mut().is_some() {
            self.free.take();
        }
    }
}

#[derive(Clone, Debug, Default)]
struct LargestShapes(Vec<(PartitionKey, Amounts)>);

impl LargestShapes {
    fn add(&mut self, partition: PartitionKey, shape: &Amounts) {
        if !self.0.iter().any(|(known, larger)| *known == partition && shape.fits_in(larger)) {
            self.0.retain(|(known, smaller)| *known != partition || !smaller.fits_in(shape));
            self.0.push((partition, shape.clone()));
        }
    }

    fn shapes(&self, partition: Option<PartitionKey>) -> impl Iterator<Item = &Amounts> {
        let wanted = move |known| partition.is_none_or(|partition| partition == known);
        self.0.iter().filter(move |(known, _)| wanted(*known)).map(|(_, shape)| shape)
    }
}

impl Cluster {
    /// Why `ask` has no node now, or `None` if it only awaits the offer of one that has room.
    /// `partition` is `None` for a policy that ignores labels.
    pub fn space_reason(
        &self,
        app: &App,
        ask: &Ask,
        partition: Option<PartitionKey>,
        by: Calculator,
    ) -> Option<Reason> {
        let size = &ask.any.size;
        let fits =
            |shapes: &LargestShapes| shapes.shapes(partition).any(|room| by.fits_in(size, room));
        if self.sizes().shapes(partition).next().is_none() {
            return Some(Reason::NoLiveNodes);
        }
        if !fits(self.sizes()) {
            return Some(Reason::NoNodeFits);
        }
        let usable = |node: &Node| {
            by.fits_in(size, &node.free)
                && app.may_use(ask, partition, node)
                && (ask.locations() == 1 || ask.count_at(node.name) + ask.count_at(node.rack) > 0)
        };
        if app.reservations.iter().any(|&key| usable(&self[self[key].node])) {
            return None;
        }
        // Where any node has room, one of the first few usually does.
        let from = |start| self.first_unreserved_with_room(start, size.memory);
        let mut sample = std::iter::successors(from(0), |at| from(at + 1))
            .take(SAMPLE)
            .map(|at| &self[self.nodes()[at]]);
        let has_room = |node: &Node| {
            node.reservation.is_none()
                && partition.is_none_or(|only| only == node.partition)
                && by.fits_in(size, &node.free)
        };
        let mut seen = 0;
        let found = sample.any(|node| {
            seen += 1;
            has_room(node)
        });
        if !found && (seen < SAMPLE || !fits(self.free_shapes())) {
            let (total, free) = self.space(partition);
            return Some(if is_fragmented(by, size, &total, &free) {
                Reason::NoNodeFits
            } else {
                Reason::ClusterFull
            });
        }
        let particular = ask.locations() > 1 || !ask.any.relax || !app.blacklist().is_empty();
        let open = |node: &Node| node.reservation.is_none() && usable(node);
        (particular && !self.nodes.iter().any(|(_, node)| open(node))).then_some(Reason::Locality)
    }

    /// [`space_reason`](Self::space_reason), with its numbers.
    pub fn space_wait(
        &self,
        app: &App,
        ask: &Ask,
        partition: Option<PartitionKey>,
        by: Calculator,
    ) -> Option<Wait> {
        let reason = self.space_reason(app, ask, partition, by)?;
        let named = |amounts: &Amounts| self.types.named(&amounts.non_negative());
        let wait = Wait::new(reason).with_number("ask", named(&ask.any.size));
        let largest = |shapes: &LargestShapes| {
            let by_memory = shapes.shapes(partition).max_by_key(|shape| shape.memory);
            named(by_memory.unwrap_or(&Amounts::ZERO))
        };
        let large_enough =
            self.sizes().shapes(partition).any(|room| by.fits_in(&ask.any.size, room));
        let free = named(&self.space(partition).1);
        Some(match reason {
            Reason::NoLiveNodes => wait,
            Reason::NoNodeFits if !large_enough => wait
                .with_note("no node is large enough for the container")
                .with_number("largest_node", largest(self.sizes())),
            Reason::NoNodeFits => wait
                .with_number("free", free)
                .with_number("largest_free", largest(self.free_shapes())),
            _ => wait.with_number("free", free),
        })
    }

    /// The size and the free space of one partition, or of all.
    fn space(&self, partition: Option<PartitionKey>) -> (Amounts, Amounts) {
        let wanted = self.partitions().filter(|(key, _)| partition.is_none_or(|only| only == *key));
        let add = |(total, free): (Amounts, Amounts), (_, one): (_, &crate::Partition)| {
            (total + &one.total, free + &one.free)
        };
        wanted.fold((Amounts::ZERO, Amounts::ZERO), add)
    }

    fn sizes(&self) -> &LargestShapes {
        self.shapes.sizes.get_or_init(|| self.largest_shapes(|node| Some(&node.total)))
    }

    fn free_shapes(&self) -> &LargestShapes {
        let unreserved =
            || self.largest_shapes(|node| node.reservation.is_none().then_some(&node.free));
        self.shapes.free.get_or_init(unreserved)
    }

    fn largest_shapes(&self, shape_of: impl Fn(&Node) -> Option<&Amounts>) -> LargestShapes {
        let mut shapes = LargestShapes::default();
        for (_, node) in self.nodes.iter() {
            shape_of(node).inspect(|shape| shapes.add(node.partition, shape));
        }
        shapes
    }
}
