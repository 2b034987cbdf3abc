//! Plays out the claims of a round on one partition, under the `mended` rules.

use std::cmp::Reverse;

use niddy_cluster::preemption::{Claim, GuaranteedQueue};
use niddy_cluster::{Amounts, AppKey, Ask, ContainerKey, NodeKey, QueueKey, UserKey};
use rustc_hash::FxHashMap;

use super::demand::total_on;
use super::{QueuePartition, Round};
use crate::rehearsal::{
    AllowedVictims, Candidate, FailedSearches, Rehearsal, sort_by_locality, total,
};

/// One partition as it would be after the claims that have been rehearsed.
pub(super) struct RehearsedPartition<'a> {
    pub(super) partition: usize,
    pub(super) rehearsal: Rehearsal<'a, GuaranteedQueue>,
    /// What each user would gain in each leaf.
    users: FxHashMap<(QueueKey, UserKey), Amounts>,
    /// Those with marked containers first, then those with the newest.
    nodes: Vec<NodeKey>,
    /// It holds for one leaf and one selector.
    pub(super) failed: FailedSearches,
    pub(super) claims: Vec<Claim>,
}

/// Who may lose what, for one claimant.
pub(super) trait VictimRules {
    /// Whether the victims are in the claimant's own leaf.
    const IS_WITHIN_QUEUE: bool;

    /// Whether the claimant is still short, and somebody still owes.
    fn is_open(&self, round: &Round<'_>, state: &RehearsedPartition<'_>) -> bool;

    /// Whether `victim` may go for a container of `size`, on top of those `chosen` for it.
    fn may_take(
        &self,
        round: &Round<'_>,
        state: &RehearsedPartition<'_>,
        size: &Amounts,
        victim: Candidate,
        chosen: &[Candidate],
    ) -> bool;

    /// Notes that the claimant gets a container, and records the victims.
    fn note_claim(&mut self, round: &mut Round<'_>, claim: &Claim);
}

/// One ask of a claimant, and its user's limit.
struct LimitedAsk<'a> {
    app: AppKey,
    ask: &'a Ask,
    /// What the user holds, without the reservations that the application can trade.
    used: &'a Amounts,
    limit: &'a Amounts,
}

impl<'a> Round<'a> {
    /// A partition as it is now.
    pub(super) fn rehearsal(&self, partition: usize) -> Rehearsal<'a, GuaranteedQueue> {
        let (cluster, (key, resources)) = (self.cluster, &self.partitions[partition]);
        let figures = |queue: QueueKey| {
            (self.held(QueuePartition { partition, queue }), resources[queue].maximum.clone())
        };
        let mut rehearsal =
            Rehearsal::new(cluster, self.calculator, self.tree, Some(*key), figures);
        if !resources[QueueKey::ROOT].killable.is_zero() {
            let nodes = cluster.nodes().iter().filter(|&&node| cluster[node].partition == *key);
            let held = nodes.flat_map(|&node| &cluster[node].containers);
            held.filter(|&&key| cluster[key].killable).for_each(|&key| rehearsal.count_out(key));
        }
        rehearsal
    }

    /// Runs `select` on a partition as the earlier selectors have left it.
    pub(super) fn rehearse_on(
        &mut self,
        partition: usize,
        select: impl FnOnce(&mut Self, &mut RehearsedPartition<'a>),
    ) {
        let mut state = self.rehearsed[partition].take().unwrap_or_else(|| self.state(partition));
        select(self, &mut state);
        self.rehearsed[partition] = Some(state);
    }

    fn state(&self, partition: usize) -> RehearsedPartition<'a> {
        let (cluster, key) = (self.cluster, self.partitions[partition].0);
        let mut nodes = cluster.nodes().to_vec();
        nodes.retain(|&node| cluster[node].partition == key);
        nodes.sort_by_cached_key(|&node| {
            let held = cluster[node].containers.iter().map(|&key| &cluster[key]);
            Reverse((held.clone().any(|it| it.marked), held.map(|it| (it.created_at, it.id)).max()))
        });
        let (users, failed, claims) = Default::default();
        let rehearsal = self.rehearsal(partition);
        RehearsedPartition { partition, rehearsal, users, nodes, failed, claims }
    }

    /// Whether anything may be preempted for `app` on a partition.
    pub(super) fn may_claim(&self, app: AppKey, partition: usize) -> bool {
        let partition = self.partitions[partition].0;
        self.leaves.is_offered(self.cluster, app, partition)
            && !self.memory.losers.includes(&self.cluster[app], Some(partition))
    }

    /// Makes the claims of one application, in the order of its asks.
    pub(super) fn serve_asks<R: VictimRules>(
        &mut self,
        state: &mut RehearsedPartition<'a>,
        rules: &mut R,
        app: AppKey,
    ) {
        let (cluster, partition) = (self.cluster, self.partitions[state.partition].0);
        let asks = cluster[app].asks.iter().filter(|ask| ask.partition == partition);
        if asks.clone().next().is_none() || !self.may_claim(app, state.partition) {
            return;
        }
        let slot = QueuePartition { partition: state.partition, queue: cluster[app].queue };
        let (used, limit) = self.use_and_limit(slot, cluster[app].user);
        let used = used - &total_on(cluster, &cluster[app].reservations, partition);
        let (calculator, mut unserved) = (self.calculator, Vec::new());
        for ask in asks.filter(|ask| calculator.any_positive(&ask.any.size)) {
            self.serve(
                state,
                rules,
                &LimitedAsk { app, ask, used: &used, limit: &limit },
                &unserved,
            );
            unserved.extend((state.rehearsal.unclaimed(app, ask) > 0).then_some(ask));
        }
    }

    /// Finds room for as many containers as the rules allow. As in an offer, a node is for the
    /// first ask that could ever run there, so those that suit an `unserved` one are left alone.
    fn serve<R: VictimRules>(
        &mut self,
        state: &mut RehearsedPartition<'a>,
        rules: &mut R,
        wanted: &LimitedAsk<'_>,
        unserved: &[&Ask],
    ) {
        let (cluster, &LimitedAsk { app, ask, .. }) = (self.cluster, wanted);
        let is_open = |round: &Self, state: &RehearsedPartition<'_>, rules: &R| {
            state.rehearsal.unclaimed(app, ask) > 0
                && rules.is_open(round, state)
                && (R::IS_WITHIN_QUEUE || round.is_within_limit(state, wanted, &[]))
        };
        if !is_open(self, state, rules) {
            return;
        }
        let reserved = cluster[app].reservations.iter().map(|&key| self.node_of(key));
        let mut nodes = Vec::from_iter(reserved.chain(state.nodes.iter().copied()));
        nodes.retain(|&node| {
            let suits = |ask| state.rehearsal.suits(app, ask, node);
            suits(ask) && !unserved.iter().any(|ask| suits(ask))
        });
        sort_by_locality(cluster, ask, &mut nodes);
        for allowed in AllowedVictims::ALL {
            for &node in &nodes {
                while let Some(claim) = self.rehearse(state, rules, wanted, node, allowed) {
                    rules.note_claim(self, &claim);
                    self.apply_claim(state, claim);
                    if !is_open(self, state, rules) {
                        return;
                    }
                }
            }
        }
    }

    /// A user who is exactly at the limit gets one more container.
    fn is_within_limit(
        &self,
        state: &RehearsedPartition<'_>,
        wanted: &LimitedAsk<'_>,
        victims: &[Candidate],
    ) -> bool {
        let (cluster, app) = (self.cluster, &self.cluster[wanted.app]);
        let is_own = |(key, queue): Candidate| {
            queue == app.queue && cluster[cluster[key].app].user == app.user
        };
        let gained = state.users.get(&(app.queue, app.user)).unwrap_or(const { &Amounts::ZERO });
        let used = wanted.used + gained - &total(cluster, victims, is_own);
        self.compare(&used, wanted.limit).is_le()
    }

    fn rehearse(
        &self,
        state: &mut RehearsedPartition<'_>,
        rules: &impl VictimRules,
        wanted: &LimitedAsk<'_>,
        node: NodeKey,
        allowed: AllowedVictims,
    ) -> Option<Claim> {
        let (cluster, app, size) = (self.cluster, wanted.app, &wanted.ask.any.size);
        if state.failed.covers(allowed, node, size) {
            return None;
        }
        let candidates = state.rehearsal.candidates(allowed.on(cluster, node));
        let may_take =
            |victim, chosen: &[Candidate]| rules.may_take(self, state, size, victim, chosen);
        let is_enough = |chosen: &[Candidate]| self.is_within_limit(state, wanted, chosen);
        let is_over_limit = !is_enough(&[]);
        let victims = state.rehearsal.victims((app, size, node), &candidates, may_take, is_enough);
        let Some(victims) = victims.filter(|victims| self.can_afford(victims)) else {
            if !is_over_limit {
                state.failed.note(allowed, node, size);
            }
            return None;
        };
        Some(Claim { is_over_limit, ..Claim::new(app, wanted.ask, node, victims) })
    }

    /// The first victims of a round may pass its budget, or a large ask would never be served.
    fn can_afford(&self, victims: &[ContainerKey]) -> bool {
        let cost: Amounts = victims.iter().map(|&key| &self.cluster[key].size).sum();
        victims.is_empty()
            || self.plan.groups.is_empty()
            || self.calculator.fits_in(&cost, &self.budget)
    }

    /// Another application's reservation, which an offer of `node` would serve first.
    pub(super) fn rival_reservation(&self, node: NodeKey, app: AppKey) -> Option<ContainerKey> {
        let is_rival =
            |&key: &ContainerKey| self.cluster[key].app != app && self.node_of(key) == node;
        self.cluster[node].reservation.filter(is_rival)
    }

    pub(super) fn apply_claim(&mut self, state: &mut RehearsedPartition<'_>, claim: Claim) {
        let cluster = self.cluster;
        let user = |app: AppKey| (cluster[app].queue, cluster[app].user);
        for victim in claim.victims.iter().map(|&key| &cluster[key]) {
            *state.users.entry(user(victim.app)).or_default() -= &victim.size;
            self.budget -= &victim.size;
        }
        *state.users.entry(user(claim.app)).or_default() += &claim.size;
        state.rehearsal.apply(&claim);
        state.failed.forget(claim.node);
        state.claims.push(claim);
    }
}
