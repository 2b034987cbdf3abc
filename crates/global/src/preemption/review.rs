//! Rehearses all claims again, so that each victim is needed at the moment when it is killed.

use std::ops::Range;

use niddy_cluster::{Cluster, NodeKey};
use niddy_records::Millis;
use rustc_hash::FxHashSet;

use super::plan::{Plan, Victim};
use super::rehearsal::{Sources, Trial};
use super::{Claim, Stage};
use crate::GlobalScheduler;
use crate::nodes::Room;
use crate::placement::{Search, Tasks, domain};
use crate::usage::negated;

/// How many claims one review may rehearse again, in up to two orders, to see whether they can share
/// victims.
const MOST_REHEARSALS: usize = 2_000;

/// A victim whose room is left over once all the claims that kill together have theirs.
struct Surplus {
    victim: Victim,
    /// The position of its own claim.
    claim: usize,
    /// The positions of those claims.
    together: Range<usize>,
    /// How many containers they and the claims before them take.
    taken: usize,
}

impl GlobalScheduler {
    /// Drops the claims that are no longer due or possible, spares the victims that the others can
    /// do without, and warns the rest.
    pub(super) fn review_claims(&mut self, cluster: &Cluster) -> bool {
        // Claims that were to kill one after another do so together if the caller comes late.
        let is_late = self.claims.reviewed_at != cluster.now()
            && self.claims.deadline.is_some_and(|at| at <= cluster.now());
        let is_due = std::mem::take(&mut self.claims.is_review_due) || is_late;
        if !is_due || self.claims.all.is_empty() {
            return false;
        }
        let (mut claims, mut budget) = (std::mem::take(&mut self.claims.all), MOST_REHEARSALS);
        let plan = loop {
            // A try that succeeds has all claims rehearsed again.
            budget = budget.saturating_sub(claims.len());
            let (plan, surplus) = self.rehearse_all(cluster, &mut claims, budget);
            let mut affordable = surplus.iter().take_while(|surplus| {
                budget = budget.saturating_sub(surplus.together.end);
                budget > 0
            });
            let Some(fewer) = affordable.find_map(|it| self.without(cluster, &claims, it)) else {
                break plan;
            };
            claims.splice(..fewer.len(), fewer);
            // The queue of a victim that was spared has more to give to another claim.
            self.claims.round.is_wanted = true;
        };
        claims.iter().for_each(|claim| self.warn(cluster, claim));
        let state = &mut self.claims;
        (state.all, state.plan, state.may_withdraw, state.starting) = (claims, plan, true, Some(0));
        state.reviewed_at = cluster.now();
        true
    }

    /// Rehearses the claims in order, and keeps those that still work. It notes no more surplus than
    /// `budget` rehearsals could try.
    fn rehearse_all(
        &self,
        cluster: &Cluster,
        claims: &mut Vec<Claim>,
        budget: usize,
    ) -> (Plan, Vec<Surplus>) {
        let (mut plan, mut surplus) = (Plan::for_claims(claims.len()), Vec::new());
        let (mut first, mut time) = (0, cluster.now());
        for mut claim in std::mem::replace(claims, Vec::with_capacity(claims.len())) {
            let own_time = self.earliest_kill(cluster, &claim);
            if own_time > time {
                surplus.extend(self.surplus(cluster, &plan, claims, first, budget));
                (first, time) = (claims.len(), own_time);
            }
            if let Some(tasks) = self.room_for_gang(cluster, &claim, &plan) {
                claim.tasks = tasks;
            }
            if let Some(victims) = self.rehearse(cluster, &claim, &claim.victims, &mut plan) {
                claim.victims = victims;
                claims.push(claim);
            }
        }
        surplus.extend(self.surplus(cluster, &plan, claims, first, budget));
        (plan, surplus)
    }

    /// Where a gang fits without any victim, if it does, on the nodes that are kept for it and those
    /// that anyone may use.
    fn room_for_gang(&self, cluster: &Cluster, claim: &Claim, plan: &Plan) -> Option<Tasks> {
        // One with no victims of its own may be waiting for those of an earlier claim.
        if claim.tasks.len() < 2
            || claim.stage == Stage::Killed
            || (claim.victims.is_empty() && self.has_room(cluster, claim))
        {
            return None;
        }
        let (rank, class) = self.ask_of_claim(cluster, claim)?;
        let shape = &*self.waiting.classes[class].shape;
        let hold = self.holds.of(shape.leaf, claim.app);
        let kept = claim.tasks.iter().chain(hold.into_iter().flat_map(|hold| &hold.tasks));
        let open = self.search(cluster, shape, Search::Free, |_| true);
        let nodes = kept.map(|task| task.node).chain(open.into_iter().map(|(node, _)| node));
        let mut seen = FxHashSet::default();
        let is_usable = |&node: &NodeKey| {
            seen.insert(node)
                && self.may_use(cluster, shape, node)
                && !self.nodes.states[node].is_silent
        };
        let room = |node| (node, plan.room(self, cluster, node).min(&cluster[node].free));
        let packing = shape.pack(cluster, nodes.filter(is_usable).map(room).collect())?;
        Some(shape.tasks_on(cluster, rank, &packing))
    }

    /// When a claim's victims will all have had their warning, which some may be given only now.
    fn earliest_kill(&self, cluster: &Cluster, claim: &Claim) -> Millis {
        let running = claim.victims.iter().filter(|victim| victim.is_running(cluster));
        let warned_at = |member| self.claims.warned.get(&member).copied().unwrap_or(cluster.now());
        let last = running.flat_map(|victim| victim.members(cluster)).map(warned_at).max();
        let wait = self.config.preemption.as_ref().map_or(0, |terms| terms.kill_wait);
        last.map_or(0, |at| at.saturating_add(wait))
    }

    /// The victims of the claims from `first` on, for which a later one's victims may make up.
    fn surplus(
        &self,
        cluster: &Cluster,
        plan: &Plan,
        claims: &[Claim],
        first: usize,
        budget: usize,
    ) -> Vec<Surplus> {
        let earlier = first..claims.len().saturating_sub(1);
        let victims = earlier.flat_map(|at| claims[at].victims.iter().map(move |&it| (at, it)));
        let needless =
            victims.filter(|(at, it)| self.is_left_over(cluster, plan, &claims[*at], it));
        let (together, taken) = (first..claims.len(), plan.taken.len());
        let surplus =
            |(claim, victim)| Surplus { victim, claim, together: together.clone(), taken };
        needless.take(budget / claims.len().max(1)).map(surplus).collect()
    }

    /// Whether a victim would still fit its nodes after `plan`, with its claim within its limits.
    fn is_left_over(&self, cluster: &Cluster, plan: &Plan, claim: &Claim, victim: &Victim) -> bool {
        let members = victim.members(cluster).map(|member| &cluster[member]);
        let has_room = members.clone().all(|member| {
            let room = plan.room(self, cluster, member.node);
            Room::new(self.fit_by, &member.size).0.fits_in(&room)
        });
        has_room
            && self.class_of_claim(cluster, claim).is_some_and(|class| {
                let (class, mut usage) = (&self.waiting.classes[class], plan.usage.clone());
                let shape = &class.shape;
                let owner = self.owner(cluster, claim.app, shape.partition, shape.is_master);
                usage.charge(&self.queues, owner, &negated(&class.total));
                for member in members {
                    usage.charge(&self.queues, self.owner_of(cluster, member), &member.size);
                }
                self.size_or_user_limit(cluster, class, &usage).is_none()
            })
    }

    /// The claims up to those that kill together, if they can do without one victim. Its claim takes
    /// over others' victims or, where it has no right to those, goes behind them.
    fn without(
        &self,
        cluster: &Cluster,
        claims: &[Claim],
        surplus: &Surplus,
    ) -> Option<Vec<Claim>> {
        let Surplus { victim, claim: own, together, taken } = surplus;
        let others =
            |claim: &Claim| Vec::from_iter(claim.victims.iter().copied().filter(|it| it != victim));
        let shared = Vec::from_iter(claims[together.clone()].iter().flat_map(others));
        let try_in_order = |order: &[&Claim]| {
            let mut plan = Plan::default();
            let rehearse = |&claim: &&Claim| {
                let own = others(claim);
                let all = || [&own[..], &shared[..]].concat();
                let victims = (self.rehearse(cluster, claim, &own, &mut plan))
                    .or_else(|| self.rehearse(cluster, claim, &all(), &mut plan))?;
                Some(Claim { victims, ..claim.clone() })
            };
            let fewer = order.iter().map(rehearse).collect::<Option<Vec<_>>>()?;
            (plan.taken.len() < *taken).then_some(fewer)
        };
        let mut order = Vec::from_iter(&claims[..together.end]);
        try_in_order(&order).or_else(|| {
            order[*own..].rotate_left(1);
            try_in_order(&order)
        })
    }

    /// Enters a claim in `plan` with the fewest of `candidates`, if it is still due and they will do.
    fn rehearse(
        &self,
        cluster: &Cluster,
        claim: &Claim,
        candidates: &[Victim],
        plan: &mut Plan,
    ) -> Option<Vec<Victim>> {
        let class = &self.waiting.classes[self.class_of_claim(cluster, claim)?];
        let wanted = class.shape.starts_wanted(cluster[claim.app].asks.get(claim.key)?);
        let others = self.is_within_due(cluster, class, plan.gain_of(&class.shape), None);
        let sources = Sources { others, own: self.preempts_within(class.shape.leaf) };
        let is_due = claim.stage == Stage::Killed
            || (self.config.preemption.is_some() && (sources.others || sources.own));
        let is_apart = class.shape.open_domain().zip(plan.first_node_of(claim.app)).is_some_and(
            |(name, first)| {
                domain(cluster, &cluster[first], name)
                    != domain(cluster, &cluster[claim.tasks[0].node], name)
            },
        );
        if !is_due || is_apart || plan.claims_of(claim.app, claim.key) >= wanted {
            return None;
        }
        let mut trial = Trial::new(self, cluster, plan, claim.app, class, sources);
        claim.tasks.iter().for_each(|task| trial.add_task(task.node, &task.size));
        let is_left =
            |victim: &Victim| victim.is_running(cluster) && trial.may_take(victim).is_ok();
        let victims = Vec::from_iter(candidates.iter().copied().filter(is_left));
        trial.conclude(claim.key, &victims)
    }
}
