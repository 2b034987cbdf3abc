//! Samples why a backlog waits at the cost of one job, since jobs that are alike wait for one reason.

use std::collections::BTreeSet;

use niddy_records::Millis;
use niddy_rm_core::Reason;
use niddy_rm_core::driver::WaitGroup;
use rustc_hash::FxHashMap;

use crate::reasons::ReasonLog;

/// The jobs that are sampled in groups, each known by its index.
#[derive(Clone, Default)]
pub(crate) struct WaitGroups {
    groups: FxHashMap<WaitGroup, Group>,
    /// Each job's group, and when it joined.
    members: FxHashMap<usize, (WaitGroup, Millis)>,
}

#[derive(Clone, Default)]
struct Group {
    members: BTreeSet<usize>,
    latest: Option<(Reason, Millis)>,
    /// For each reason, the times in which it held the group, in order.
    spans: Vec<(Reason, Vec<Span>)>,
}

#[derive(Clone, Copy)]
struct Span {
    from_ms: Millis,
    to_ms: Millis,
    /// The length of this span and of all before it.
    total_ms: Millis,
}

impl WaitGroups {
    /// Takes over a job that has just been sampled, as has every group.
    pub(crate) fn join(&mut self, job: usize, key: WaitGroup, now: Millis, reason: Option<Reason>) {
        let group = self.groups.entry(key.clone()).or_default();
        group.members.insert(job);
        group.sample(now, reason);
        self.members.insert(job, (key, now));
    }

    /// Enters in `log` every sample since the job joined its group, and says whether it was in one.
    pub(crate) fn leave(&mut self, job: usize, log: &mut ReasonLog) -> bool {
        let Some((key, joined_ms)) = self.members.remove(&job) else { return false };
        let group = self.groups.get_mut(&key).expect("a group lasts while it has members");
        let since_joining = |(reason, spans): &(Reason, Vec<Span>)| {
            let first = spans.get(spans.partition_point(|span| span.to_ms <= joined_ms))?;
            let from_ms = first.from_ms.max(joined_ms);
            let before_ms = first.total_ms - (first.to_ms - from_ms);
            Some((from_ms, *reason, spans.last()?.total_ms - before_ms))
        };
        let mut totals = Vec::from_iter(group.spans.iter().filter_map(since_joining));
        totals.sort_unstable();
        totals.into_iter().for_each(|(_, reason, time_ms)| log.add(reason, time_ms));
        log.latest = group.latest;
        group.members.remove(&job);
        if group.members.is_empty() {
            self.groups.remove(&key);
        }
        true
    }

    /// Samples each group by one of its jobs.
    pub(crate) fn sample(&mut self, now: Millis, reason_of: impl Fn(usize) -> Option<Reason>) {
        for group in self.groups.values_mut() {
            group.sample(now, group.members.first().and_then(|&job| reason_of(job)));
        }
    }

    /// All their jobs, in no useful order.
    pub(crate) fn jobs(&self) -> Vec<usize> {
        self.members.keys().copied().collect()
    }
}

impl Group {
    fn sample(&mut self, now: Millis, reason: Option<Reason>) {
        let before = std::mem::replace(&mut self.latest, reason.map(|reason| (reason, now)));
        let Some((held, from_ms)) = before.filter(|&(_, since)| since < now) else { return };
        let index = self.spans.iter().position(|(known, _)| *known == held).unwrap_or_else(|| {
            self.spans.push((held, Vec::new()));
            self.spans.len() - 1
        });
        let spans = &mut self.spans[index].1;
        let total_ms = spans.last().map_or(0, |last| last.total_ms) + (now - from_ms);
        let from_ms = spans.pop_if(|last| last.to_ms == from_ms).map_or(from_ms, |it| it.from_ms);
        spans.push(Span { from_ms, to_ms: now, total_ms });
    }
}
