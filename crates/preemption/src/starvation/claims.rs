//! The search of the `mended` rules: a victim goes only for a starved ask that is then granted.

use niddy_cluster::preemption::{Claim, SharedQueue, Starved};
use niddy_cluster::{
    Amounts, AppKey, Ask, Cluster, ContainerKey, Master, NodeKey, QueueKey, QueueTree,
    ResourceCalculator, Table,
};
use rustc_hash::FxHashMap;

use super::Round;
use crate::losers::Losers;
use crate::rehearsal::{
    AllowedVictims, Candidate, FailedSearches, Rehearsal, sort_by_locality, total,
};

/// A starvation round that makes claims.
pub(crate) struct ClaimRound<'a> {
    pub(super) round: Round<'a>,
    losers: &'a Losers,
    rehearsal: Rehearsal<'a, SharedQueue>,
    /// What each application's claims add up to.
    gained: Table<AppKey, Amounts>,
    /// What those for masters add up to, by leaf.
    masters: Table<QueueKey, Amounts>,
    /// By leaf, and by whether the claims were for its sake.
    failed: FxHashMap<(QueueKey, bool), FailedSearches>,
}

/// One ask of a starved application.
#[derive(Clone, Copy)]
struct StarvedAsk<'a> {
    app: AppKey,
    ask: &'a Ask,
    is_for_queue: bool,
}

/// The cluster as it is, where every resource type counts and no label does.
pub(crate) fn rehearsal<'a>(
    cluster: &'a Cluster,
    tree: &'a QueueTree<SharedQueue>,
) -> Rehearsal<'a, SharedQueue> {
    let figures = |queue: QueueKey| (tree[queue].used.clone(), tree[queue].maximum.clone());
    Rehearsal::new(cluster, cluster.calculator(ResourceCalculator::Dominant), tree, None, figures)
}

impl<'a> ClaimRound<'a> {
    pub(crate) fn new(round: Round<'a>, losers: &'a Losers) -> Self {
        let (gained, masters, failed) = Default::default();
        let rehearsal = rehearsal(round.cluster, round.tree);
        Self { round, losers, rehearsal, gained, masters, failed }
    }

    /// What is still needed of a claim that an earlier round made, if it can still be served.
    pub(crate) fn review(&mut self, claim: &Claim) -> Option<Claim> {
        let Claim { app, node, is_for_queue, .. } = *claim;
        let asks = &self.round.cluster[app].asks;
        let ask = asks.get(claim.key).filter(|ask| ask.any.size == claim.size)?;
        let wanted = StarvedAsk { app, ask, is_for_queue };
        (self.is_open(wanted) && self.rehearsal.suits(app, ask, node)).then_some(())?;
        let victims = self.victims(wanted, node, claim.victims.clone())?;
        let claim = self.claim(wanted, node, victims)?;
        claim.victims.iter().for_each(|&victim| self.round.select(victim));
        self.round.expect(self.round.queue_of(app), &claim.size);
        self.apply(&claim);
        Some(claim)
    }

    /// Makes the claims of one starved application.
    pub(super) fn search_for(&mut self, starved: &Starved) {
        let (app, is_for_queue) = (starved.app, starved.lacks.fair_share.is_zero());
        let mut unserved = Vec::new();
        for (ask, count) in self.round.wanted_anywhere(starved) {
            self.serve(starved, StarvedAsk { app, ask, is_for_queue }, count, &unserved);
            unserved.extend((self.rehearsal.unclaimed(app, ask) > 0).then_some(ask));
        }
    }

    /// Finds room for up to `count` containers. As in an offer, a node is for the first ask that
    /// could ever run there, so those that suit an `unserved` earlier ask are left alone.
    fn serve(
        &mut self,
        starved: &Starved,
        wanted: StarvedAsk<'_>,
        mut count: u32,
        unserved: &[&Ask],
    ) {
        let (cluster, StarvedAsk { app, ask, is_for_queue }) = (self.round.cluster, wanted);
        let (size, leaf) = (&ask.any.size, cluster[app].queue);
        if count == 0 || !self.is_open(wanted) || !self.fits_master_limit(wanted, cluster.total()) {
            return;
        }
        let mut failed = self.failed.remove(&(leaf, is_for_queue)).unwrap_or_default();
        let mut nodes = cluster.nodes().to_vec();
        sort_by_locality(cluster, ask, &mut nodes);
        'search: for allowed in AllowedVictims::ALL {
            for &node in &nodes {
                let suits = |ask| self.rehearsal.suits(app, ask, node);
                if failed.covers(allowed, node, size)
                    || !suits(ask)
                    || unserved.iter().any(|ask| suits(ask))
                {
                    continue;
                }
                loop {
                    let Some(victims) = self.victims(wanted, node, allowed.on(cluster, node))
                    else {
                        failed.note(allowed, node, size);
                        break;
                    };
                    let Some(mut claim) = self.claim(wanted, node, victims) else { break };
                    self.round.take(starved, size, node, &mut claim.victims);
                    self.apply(&claim);
                    failed.forget(node);
                    self.round.plan.claims.push(claim);
                    count -= 1;
                    if count == 0 || !self.is_open(wanted) {
                        break 'search;
                    }
                }
            }
        }
        self.failed.insert((leaf, is_for_queue), failed);
    }

    /// Whether the ask wants more, and its application or queue would still be short without it.
    fn is_open(&self, StarvedAsk { app, ask, .. }: StarvedAsk<'_>) -> bool {
        let (round, leaf) = (&self.round, self.round.queue_of(app));
        let (queue, held) = (&round.tree[leaf], &round.expected[leaf]);
        let own = &round.cluster[app].used + self.gained.get(app).unwrap_or(&Amounts::ZERO);
        let is_short = round.is_below(leaf, &own, &round.shares.share(app))
            || round.is_below(leaf, held, &queue.share)
            || !queue.minimum.fits_in(held);
        is_short
            && self.rehearsal.unclaimed(app, ask) > 0
            && !self.losers.includes(&round.cluster[app], None)
    }

    fn victims(
        &self,
        StarvedAsk { app, ask, is_for_queue }: StarvedAsk<'_>,
        node: NodeKey,
        containers: Vec<ContainerKey>,
    ) -> Option<Vec<ContainerKey>> {
        let (size, leaf) = (&ask.any.size, self.round.queue_of(app));
        (!containers.is_empty() || self.rehearsal.has_room(node, size)).then_some(())?;
        // Nothing that a queue loses itself brings it closer to its minimum or its own share.
        let may_take = |victim: Candidate, chosen: &[Candidate]| {
            !(is_for_queue && victim.1 == leaf) && self.round.may_take(leaf, victim, chosen)
        };
        let candidates = self.rehearsal.candidates(containers);
        self.rehearsal.victims((app, size, node), &candidates, may_take, |_| true)
    }

    /// The claim with these victims, unless the limit on masters is in its way.
    fn claim(
        &self,
        wanted: StarvedAsk<'_>,
        node: NodeKey,
        victims: Vec<ContainerKey>,
    ) -> Option<Claim> {
        let (cluster, StarvedAsk { app, ask, is_for_queue }) = (self.round.cluster, wanted);
        let unused = cluster.total() - &self.round.expected[QueueKey::ROOT];
        let freed = total(cluster, &self.rehearsal.candidates(victims.iter().copied()), |_| true);
        self.fits_master_limit(wanted, &(&unused + &freed)).then(|| Claim {
            is_over_limit: !self.fits_master_limit(wanted, &unused),
            is_for_queue,
            ..Claim::new(app, ask, node, victims)
        })
    }

    /// The limit on masters may be a fraction of what is `unused`.
    fn fits_master_limit(
        &self,
        StarvedAsk { app, ask, .. }: StarvedAsk<'_>,
        unused: &Amounts,
    ) -> bool {
        let claimed =
            self.masters.get(self.round.queue_of(app)).unwrap_or(const { &Amounts::ZERO });
        let room = self.round.shares.master_room(self.round.cluster, app, unused);
        room.is_none_or(|room| ask.any.size.fits_in(&(room - claimed)))
    }

    fn apply(&mut self, claim: &Claim) {
        let app = &self.round.cluster[claim.app];
        self.rehearsal.apply(claim);
        *self.gained.entry(claim.app) += &claim.size;
        if app.master == Master::Awaited {
            *self.masters.entry(app.queue) += &claim.size;
        }
    }
}
