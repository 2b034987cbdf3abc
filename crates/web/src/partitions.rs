//! The queues on the nodes of each label, and the resource types that count there.

use std::collections::HashMap;
use std::sync::Arc;

use niddy_records::{Millis, QueueReport, Resource};
use niddy_service::View;

use crate::Web;

/// Every queue on every partition where it matters, at the time of a view.
pub(crate) struct Partitions {
    pub(crate) at: Millis,
    /// The size of all the nodes, whatever their label.
    pub(crate) whole: Resource,
    /// The resource types that the scheduler counts, memory first.
    pub(crate) types: Vec<String>,
    /// The labels by which the scheduler keeps nodes apart. Fair has none.
    pub(crate) labels: Vec<String>,
    /// Each parent before its children, and each queue on the unlabelled nodes before the others.
    pub(crate) queues: Vec<PartitionQueue>,
}

/// A queue on one partition.
pub(crate) struct PartitionQueue {
    /// Empty for the unlabelled nodes.
    pub(crate) label: String,
    pub(crate) report: QueueReport,
    /// The size of the partition.
    pub(crate) whole: Resource,
}

impl Web {
    /// However many pages are read, the core is asked once for each view.
    pub(crate) fn partitions(&self, view: &View) -> Arc<Partitions> {
        let mut kept = self.partitions.lock();
        let fresh = kept.take().filter(|it| it.at >= view.at);
        let on = |label: &str| {
            let mut queues = Vec::new();
            self.running.ask(Box::new(|core| queues = core.queues_on(label)));
            queues
        };
        Arc::clone(kept.insert(fresh.unwrap_or_else(|| Arc::new(Partitions::of(view, on)))))
    }
}

impl Partitions {
    fn of(view: &View, queues_on: impl Fn(&str) -> Vec<QueueReport>) -> Self {
        let settings = view.config.settings();
        let further = settings.resource_types().iter().map(|kind| kind.name());
        let types = [Resource::MEMORY, Resource::VCORES].into_iter().chain(further);
        let types = types.take(if view.options.counts_vcores { usize::MAX } else { 1 });
        let has_labels = view.has_labels_and_priorities();
        let labels = settings.labels().filter(|_| has_labels).map(|(name, _)| name.to_owned());
        let labels = Vec::from_iter(labels);
        let whole = |label: &str| -> Resource {
            let nodes = view.nodes.iter().filter(|node| !has_labels || node.label == label);
            nodes.map(|node| &node.total).sum()
        };
        let mut labelled = HashMap::<String, Vec<_>>::new();
        for label in &labels {
            let whole = whole(label);
            let matters = |it: &QueueReport| {
                [&it.guaranteed, &it.used, &it.pending].iter().any(|it| !it.is_zero())
            };
            for report in queues_on(label).into_iter().filter(matters) {
                let own = labelled.entry(report.path.clone()).or_default();
                own.push(PartitionQueue { label: label.clone(), report, whole: whole.clone() });
            }
        }
        let whole = whole("");
        let queues = view.queues.iter().flat_map(|report| {
            let first = PartitionQueue {
                label: String::new(),
                report: report.clone(),
                whole: whole.clone(),
            };
            [first].into_iter().chain(labelled.remove(&report.path).unwrap_or_default())
        });
        Self {
            at: view.at,
            whole: view.nodes.iter().map(|node| &node.total).sum(),
            types: types.map(str::to_owned).collect(),
            queues: queues.collect(),
            labels,
        }
    }

    pub(crate) fn types(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.types.iter().map(String::as_str)
    }

    /// One queue on each of its partitions.
    pub(crate) fn of_queue(&self, path: &str) -> Vec<&PartitionQueue> {
        self.queues.iter().filter(|it| it.report.path == path).collect()
    }

    /// The type that binds a queue: one that is at its maximum, or else over its guarantee, and
    /// among those the nearest to its maximum. An idle queue's is that of what it asks for.
    pub(crate) fn binding_type(&self, queue: &QueueReport) -> &str {
        let held = if queue.used.is_zero() { &queue.pending } else { &queue.used };
        let pressure = |kind: &&str| {
            let [held, guaranteed, maximum] =
                [held, &queue.guaranteed, &queue.maximum].map(|it| it.get(kind));
            (
                maximum > 0 && held >= maximum,
                guaranteed > 0 && held > guaranteed,
                millionths(held, maximum),
            )
        };
        // Of equals, the last is the largest, and that is to be memory.
        self.types().rev().max_by_key(pressure).unwrap_or(Resource::MEMORY)
    }

    /// The type of which `used` is the largest part of `whole`.
    pub(crate) fn dominant_type(&self, used: &Resource, whole: &Resource) -> &str {
        let part = |kind: &&str| millionths(used.get(kind), whole.get(kind));
        self.types().rev().max_by_key(part).unwrap_or(Resource::MEMORY)
    }

    /// Whether a leaf asks for more while it has less than its guarantee of every type.
    pub(crate) fn is_below_guarantee(&self, queue: &QueueReport) -> bool {
        let mut guaranteed = self.types().filter(|kind| queue.guaranteed.get(kind) > 0).peekable();
        queue.leaf
            && !queue.pending.is_zero()
            && guaranteed.peek().is_some()
            && guaranteed.all(|kind| queue.used.get(kind) < queue.guaranteed.get(kind))
    }
}

/// A fraction that can be sorted by. Of no whole, it is 0.
pub(crate) fn millionths(part: i64, whole: i64) -> i64 {
    if whole > 0 { (1e6 * part as f64 / whole as f64) as i64 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_type_that_binds_is_full_or_else_borrowed_or_else_nearest_to_its_maximum() {
        let types = [Resource::MEMORY, Resource::VCORES, "gpu"].map(str::to_owned).to_vec();
        let all = Partitions {
            at: 0,
            whole: Resource::ZERO,
            types,
            labels: Vec::new(),
            queues: Vec::new(),
        };
        let size =
            |[memory, vcores, gpus]: [i64; 3]| Resource::new(memory, vcores).with("gpu", gpus);
        let mut queue = QueueReport::new("root.a");
        (queue.guaranteed, queue.maximum) = (size([80, 10, 4]), size([100, 100, 4]));
        for (used, binds) in [
            ([0, 0, 0], Resource::MEMORY),
            ([50, 5, 1], Resource::MEMORY),
            ([50, 5, 3], "gpu"),
            ([50, 11, 3], Resource::VCORES),
            ([90, 11, 4], "gpu"),
        ] {
            queue.used = size(used);
            assert_eq!(all.binding_type(&queue), binds, "{used:?}");
        }
    }
}
