//! Each queue's use over the last hour, and since when it is starved. It starts anew with the server.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use niddy_records::Millis;

use crate::partitions::{PartitionQueue, Partitions};

pub(crate) const STEP: Duration = Duration::from_secs(5);
const STEP_MS: Millis = STEP.as_millis() as Millis;
const MOST_STEPS: usize = 720;
/// A queue that has only just asked is not starved: nodes report, and tasks end, within seconds.
const STARVED_AFTER: Millis = 15_000;

/// By queue's path.
#[derive(Default)]
pub(crate) struct History(HashMap<String, Past>);

#[derive(Default)]
struct Past {
    /// For each type, what was used on all nodes and what was asked for beyond that. It starts when
    /// there first is any, so idle queues take no room.
    amounts: BTreeMap<String, VecDeque<[f32; 2]>>,
    /// By label.
    below_guarantee_since: BTreeMap<String, Millis>,
}

impl History {
    pub(crate) fn add(&mut self, partitions: &Partitions) {
        let mut earlier = std::mem::take(&mut self.0);
        for queue in partitions.queues.chunk_by(|a, b| a.report.path == b.report.path) {
            let path = &queue[0].report.path;
            let mut past = earlier.remove(path).unwrap_or_default();
            past.add(partitions, queue);
            self.0.insert(path.clone(), past);
        }
    }

    /// Each sample with its time, taking the last to be one step before `now`.
    pub(crate) fn of(&self, path: &str, kind: &str, now: Millis) -> Vec<(Millis, [f64; 2])> {
        let steps = self.0.get(path).and_then(|past| past.amounts.get(kind));
        let steps = steps.into_iter().flatten().rev().zip(1..);
        let timed = steps.map(|(it, age)| (now.saturating_sub(age * STEP_MS), it.map(f64::from)));
        Vec::from_iter(timed).into_iter().rev().collect()
    }

    /// For how long a queue has asked for more while below its guarantee, if that is long.
    pub(crate) fn starved_for(
        &self,
        partitions: &Partitions,
        queue: &PartitionQueue,
    ) -> Option<Millis> {
        let since = self.0.get(&queue.report.path)?.below_guarantee_since.get(&queue.label)?;
        let time = partitions.at.saturating_sub(*since);
        (time >= STARVED_AFTER && partitions.is_below_guarantee(&queue.report)).then_some(time)
    }
}

impl Past {
    fn add(&mut self, partitions: &Partitions, queue: &[PartitionQueue]) {
        for kind in partitions.types() {
            let used: i64 = queue.iter().map(|it| it.report.used.get(kind)).sum();
            let pending: f32 = queue.iter().map(|it| it.report.pending.get(kind) as f32).sum();
            if used > 0 || pending > 0.0 || self.amounts.contains_key(kind) {
                let steps = self.amounts.entry(kind.to_owned()).or_default();
                steps.drain(..(steps.len() + 1).saturating_sub(MOST_STEPS));
                steps.push_back([used as f32, pending]);
            }
        }
        let earlier = std::mem::take(&mut self.below_guarantee_since);
        let below = queue.iter().filter(|it| partitions.is_below_guarantee(&it.report));
        let since = |label: &String| earlier.get(label).copied().unwrap_or(partitions.at);
        self.below_guarantee_since.extend(below.map(|it| (it.label.clone(), since(&it.label))));
    }
}
