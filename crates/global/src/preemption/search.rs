//! A round of claims for the leaves that have waited long enough.
//!
//! A search can visit every container, so its work is counted. One run of the cycle does only so
//! much, and the next search waits in proportion.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use niddy_cluster::{Cluster, Fraction, NodeKey, PartitionKey, QueueKey, earliest};
use niddy_preemption::internal::Terms;
use niddy_records::Millis;
use rustc_hash::FxHashSet;

use super::Claim;
use super::plan::Plan;
use super::rehearsal::Sources;
use crate::GlobalScheduler;
use crate::shape::Shape;
use crate::usage::Total;
use crate::waiting::{AskRank, Class, ClassKey};

/// After visiting this many nodes and containers, a run begins no further claim.
const MOST_WORK: usize = 10_000;
/// The next search waits a millisecond for each so many visits.
const WORK_PER_MILLISECOND: usize = 2_000;

/// A round tries each class of each starved leaf once. It may take several runs of the cycle.
#[derive(Clone, Debug, Default)]
pub(super) struct Round {
    /// Whether anything has changed since the last one began.
    pub(super) is_wanted: bool,
    /// The classes that have failed, while one is unfinished.
    pub(super) failed: Option<FxHashSet<ClassKey>>,
    pub(super) not_before: Millis,
    /// When the last one began.
    pub(super) began_at: Millis,
    /// When a container that it could not take will have had its minimum run time.
    pub(super) retry_at: Option<Millis>,
    /// The position of the node at which the next search begins.
    pub(super) next_node: usize,
}

/// One run's search.
pub(super) struct Searcher<'a> {
    pub(super) scheduler: &'a GlobalScheduler,
    pub(super) cluster: &'a Cluster,
    pub(super) terms: &'a Terms,
    pub(super) round: Round,
    pub(super) work: usize,
    /// What the victims of this run may still add up to, if that is limited.
    pub(super) allowance: Option<Fraction>,
    pub(super) claims: Vec<Claim>,
    /// The last node chosen, where victims may have left room over.
    pub(super) last_node: Option<NodeKey>,
    /// Single tasks for which no room could be made. No larger one of a sibling leaf need be tried.
    hopeless: Vec<&'a Class>,
}

impl GlobalScheduler {
    /// When a search could next find anything, though nothing else happens.
    pub(super) fn next_search(&self, cluster: &Cluster) -> Option<Millis> {
        let round = &self.claims.round;
        let clocks = self.claims.clocks.iter();
        let ends = clocks.flat_map(|(&(leaf, on), &clocks)| self.timeouts(leaf, on, clocks));
        let timeout = ends.map(|(at, _)| at).filter(|&at| at > round.began_at).min();
        let now = (round.is_wanted || round.failed.is_some()).then(|| cluster.now());
        let wanted = earliest(now, earliest(timeout, round.retry_at));
        wanted.filter(|_| self.config.preemption.is_some()).map(|at| at.max(round.not_before))
    }

    /// Makes new claims, and says whether there were any.
    pub(super) fn search_for_victims(&mut self, cluster: &Cluster) -> bool {
        let now = cluster.now();
        let is_due = self.next_search(cluster).is_some_and(|due| due <= now);
        let Some(terms) = self.config.preemption.as_ref().filter(|_| is_due) else { return false };
        let mut round = std::mem::take(&mut self.claims.round);
        let mut plan = std::mem::take(&mut self.claims.plan);
        if round.failed.is_none() {
            (round.is_wanted, round.began_at, round.retry_at) = (false, now, None);
        }
        let (work, allowance, claims, last_node, hopeless) = Default::default();
        let mut searcher = Searcher {
            scheduler: self,
            cluster,
            terms,
            round,
            work,
            allowance,
            claims,
            last_node,
            hopeless,
        };
        searcher.run(&mut plan);
        let Searcher { round, claims, .. } = searcher;
        (self.claims.round, self.claims.plan) = (round, plan);
        if claims.is_empty() {
            return false;
        }
        self.claims.all.extend(claims);
        (self.claims.starting, self.claims.is_review_due) = (Some(0), true);
        true
    }
}

impl<'a> Searcher<'a> {
    fn run(&mut self, plan: &mut Plan) {
        let mut failed = self.round.failed.take().unwrap_or_default();
        let leaves = self.claimants();
        let mut pause = (self.work / WORK_PER_MILLISECOND) as Millis;
        self.work = 0;
        let claim = |(leaf, on, most)| self.claim_for_leaf(plan, &mut failed, (leaf, on), most);
        let is_finished = leaves.into_iter().all(claim);
        pause += (self.work / WORK_PER_MILLISECOND) as Millis;
        if self.allowance.is_some() && !self.claims.is_empty() {
            (pause, self.round.is_wanted) = (self.terms.interval, true);
        } else if !is_finished {
            self.round.failed = Some(failed);
        }
        self.round.not_before = self.cluster.now().saturating_add(pause);
    }

    /// A leaf's share of a partition, and its due there.
    pub(super) fn share_and_due(&self, leaf: QueueKey, on: PartitionKey) -> (Fraction, Fraction) {
        let used = self.scheduler.usage.of(Total::Queue(leaf, on));
        (self.scheduler.share(self.cluster, on, used), self.scheduler.queues[(leaf, on)].due)
    }

    /// The leaves that may take victims, furthest below their due first, each with the share up to
    /// which it may take them from other queues.
    fn claimants(&mut self) -> Vec<(QueueKey, PartitionKey, Fraction)> {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let in_use = scheduler.share_by.dominant_share(cluster.total(), cluster.used());
        let is_busy = in_use >= Fraction::WHOLE.scale(self.terms.utilization_threshold);
        let mut leaves = BTreeMap::new();
        for (&(leaf, on), &clocks) in &scheduler.claims.clocks {
            let ended = scheduler.timeouts(leaf, on, clocks).filter(|(at, _)| *at <= cluster.now());
            let is_allowed = is_busy || scheduler.queues[leaf].entitlement.timeouts.is_none();
            leaves.extend(ended.map(|(_, most)| ((leaf, on), most)).max().filter(|_| is_allowed));
        }
        if !leaves.is_empty() {
            self.allowance = self.allowance();
        }
        for (leaf, on) in self.outranking_leaves() {
            leaves.entry((leaf, on)).or_insert(Fraction::ZERO);
        }
        let mut leaves =
            Vec::from_iter(leaves.into_iter().map(|((leaf, on), most)| (leaf, on, most)));
        leaves.sort_by_cached_key(|&(leaf, on, _)| {
            let (share, due) = self.share_and_due(leaf, on);
            ((share.0 as f64 / due.0.max(1) as f64).to_bits(), scheduler.queues[(leaf, on)].ticket)
        });
        leaves
    }

    /// The leaves in which a waiting job may preempt a running one of lower priority.
    fn outranking_leaves(&mut self) -> Vec<(QueueKey, PartitionKey)> {
        let (scheduler, mut lowest) = (self.scheduler, BTreeMap::new());
        if self.terms.within_queue {
            self.work += scheduler.running.len();
            for state in scheduler.running.iter().map(|&app| &scheduler.apps[app]) {
                let least = lowest.entry(state.leaf).or_insert(state.priority);
                *least = state.priority.min(*least);
            }
        }
        lowest.retain(|&leaf, _| scheduler.preempts_within(leaf));
        let partitions = &scheduler.queues.partitions;
        let each = lowest.keys().flat_map(|&leaf| partitions.iter().map(move |&on| (leaf, on)));
        let outranks = |&(leaf, on): &(QueueKey, PartitionKey)| {
            let mut waiting = scheduler.queues[(leaf, on)].waiting_classes.keys();
            waiting.any(|rank| scheduler.apps[rank.app].priority > lowest[&leaf])
        };
        each.filter(outranks).collect()
    }

    /// How much one round may take, where queues have guarantees and the settings limit that.
    fn allowance(&self) -> Option<Fraction> {
        let (queues, Terms { max_per_round, natural_termination, .. }) =
            (&self.scheduler.queues, *self.terms);
        if queues[QueueKey::ROOT].entitlement.timeouts.is_some()
            || max_per_round.min(natural_termination) >= 1.0
        {
            return None;
        }
        let leaves = queues.all.iter().filter(|&&queue| queues[queue].children.is_empty());
        let each = leaves.flat_map(|&leaf| {
            queues.partitions.iter().map(move |&on| self.share_and_due(leaf, on))
        });
        let excess =
            each.map(|(share, due)| share.0.saturating_sub(due.0)).fold(0, u64::saturating_add);
        Some(Fraction(excess).scale(natural_termination).min(Fraction::WHOLE.scale(max_per_round)))
    }

    /// Claims for a leaf's asks in order, and says whether it came to their end.
    fn claim_for_leaf(
        &mut self,
        plan: &mut Plan,
        failed: &mut FxHashSet<ClassKey>,
        (leaf, on): (QueueKey, PartitionKey),
        most: Fraction,
    ) -> bool {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let is_open = |key: &ClassKey| {
            let class = &scheduler.waiting.classes[*key];
            let is_due =
                || scheduler.is_within_due(cluster, class, plan.gain_of(&class.shape), Some(most));
            !failed.contains(key) && (scheduler.preempts_within(leaf) || is_due())
        };
        let classes = scheduler.queues[(leaf, on)].waiting_classes.iter();
        self.work += classes.len() / 8;
        let mut heads = BinaryHeap::from_iter(
            classes.filter(|(_, key)| is_open(key)).map(|(&rank, &key)| Reverse((rank, key))),
        );
        while let Some(Reverse((rank, key))) = heads.pop() {
            let class = &scheduler.waiting.classes[key];
            let is_spent = self.allowance == Some(Fraction::ZERO) && !self.claims.is_empty();
            if !self.may_claim(plan, rank, class) {
                let next = scheduler
                    .waiting
                    .asks_after(key, rank)
                    .find(|&next| self.may_claim(plan, next, class));
                heads.extend(next.map(|next| Reverse((next, key))));
            } else if self.work >= MOST_WORK || is_spent {
                return false;
            } else if self.claim(plan, rank, class, most) {
                heads.push(Reverse((rank, key)));
            } else {
                failed.insert(key);
            }
        }
        true
    }

    /// Whether an ask has a task that has no claim yet, and was not just preempted itself.
    fn may_claim(&self, plan: &Plan, rank: AskRank, class: &Class) -> bool {
        let (app, ask) = (rank.app, rank.ask(self.cluster));
        let preempted = self.scheduler.claims.preempted.get(&app).copied().unwrap_or(0);
        class.shape.starts_wanted(ask) > preempted.saturating_add(plan.claims_of(app, ask.key))
            && !plan.takes_from(app)
    }

    /// Makes one claim, from other queues alone if it can.
    fn claim(&mut self, plan: &mut Plan, rank: AskRank, class: &'a Class, most: Fraction) -> bool {
        let (scheduler, shape) = (self.scheduler, &*class.shape);
        let others = scheduler.is_within_due(self.cluster, class, plan.gain_of(shape), Some(most));
        let parent = |shape: &Shape| scheduler.queues[shape.leaf].parent;
        let is_no_smaller = |other: &&Class| {
            other.total.fits_in(&class.smallest)
                && (parent(&other.shape), other.shape.partition, &other.shape.constraints)
                    == (parent(shape), shape.partition, &shape.constraints)
        };
        let is_holding = scheduler.holds.of(shape.leaf, rank.app).is_some();
        self.work += 1 + self.hopeless.len() / 8;
        if others && (is_holding || !self.hopeless.iter().any(is_no_smaller)) {
            if self.claim_from(plan, rank, class, Sources { others, own: false }) {
                // Its victims may leave room over.
                self.hopeless.clear();
                return true;
            }
            let is_plain = shape.tasks() == 1 && shape.only.is_none() && shape.domain.is_none();
            let (share, due) = self.share_and_due(shape.leaf, shape.partition);
            let is_typical =
                share.is_below(due) && scheduler.limit(self.cluster, class, &plan.usage).is_none();
            self.hopeless.extend((is_plain && is_typical).then_some(class));
        }
        scheduler.preempts_within(shape.leaf)
            && self.claim_from(plan, rank, class, Sources { others, own: true })
    }
}
