//! Space that preemption is freeing on a node, held for the application that it was taken for. In
//! Hadoop: `FSSchedulerNode`.

use std::collections::BTreeMap;

use niddy_cluster::{Amounts, AppKey, Cluster, NodeKey, Rules};
use niddy_records::AttemptId;

use super::FairScheduler;

/// For whom each node's space is held, in order of making. A node without any has no entry.
#[derive(Clone, Debug, Default)]
pub(super) struct PreemptedSpace(BTreeMap<NodeKey, Vec<PreemptedFor>>);

#[derive(Clone, Debug)]
struct PreemptedFor {
    app: AppKey,
    /// An entry outlives its attempt until the node's next heartbeat, and `app` may be reused.
    attempt: AttemptId,
    amount: Amounts,
}

impl PreemptedSpace {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(super) fn is_on(&self, node: NodeKey) -> bool {
        self.0.contains_key(&node)
    }

    fn list(&self, node: NodeKey) -> &[PreemptedFor] {
        self.0.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(super) fn on(&self, node: NodeKey) -> impl DoubleEndedIterator<Item = (AppKey, Amounts)> {
        self.list(node).iter().map(|held| (held.app, held.amount.clone()))
    }

    pub(super) fn total_on(&self, node: NodeKey) -> Amounts {
        self.list(node).iter().map(|held| &held.amount).sum()
    }

    pub(super) fn add(&mut self, node: NodeKey, app: AppKey, attempt: AttemptId, amount: &Amounts) {
        let list = self.0.entry(node).or_default();
        match list.iter_mut().find(|held| held.attempt == attempt) {
            Some(held) => held.amount += amount,
            None => list.push(PreemptedFor { app, attempt, amount: amount.clone() }),
        }
    }

    pub(super) fn is_for(&self, node: NodeKey, attempt: AttemptId) -> bool {
        self.list(node).iter().any(|held| held.attempt == attempt)
    }

    /// Counts a grant of `size` against what `node` holds for `attempt`.
    #[inline]
    pub(super) fn consume(&mut self, node: NodeKey, attempt: AttemptId, size: &Amounts) {
        self.retain(node, |held| {
            if held.attempt == attempt {
                held.amount = (&held.amount - size).non_negative();
            }
            !held.amount.is_zero()
        });
    }

    pub(super) fn forget(&mut self, node: NodeKey) {
        self.0.remove(&node);
    }

    #[inline]
    fn retain(&mut self, node: NodeKey, keep: impl FnMut(&mut PreemptedFor) -> bool) {
        let Some(list) = self.0.get_mut(&node) else { return };
        list.retain_mut(keep);
        if list.is_empty() {
            self.forget(node);
        }
    }
}

impl FairScheduler {
    /// Frees what `node` holds for attempts that have ended or are no longer starved. Under
    /// the `mended` rules preemption itself says when a claim has lapsed.
    pub(super) fn drop_lapsed_space(&mut self, cluster: &Cluster, node: NodeKey) {
        self.preempted_space.retain(node, |held| {
            let attempt = self.attempts.get(held.app).filter(|found| found.id == held.attempt);
            let holds = attempt.is_some_and(|attempt| {
                let app = &cluster[held.app];
                match cluster.rules() {
                    Rules::Hadoop => {
                        !attempt.starvation().is_none()
                            && attempt.is_starved(app, &self.queues[attempt.leaf], cluster)
                    }
                    _ => !app.has_blacklisted(&cluster[node]),
                }
            });
            if !holds {
                self.skipping.note_change();
            }
            holds
        });
    }
}
