//! Proportional rounds: a victim dies only if a round chooses it again after its wait. In Hadoop:
//! `ProportionalCapacityPreemptionPolicy.preemptOrkillSelectedContainerAfterWait`.

use std::hash::Hash;

use niddy_cluster::preemption::{Claim, Explanation, Group, Guarantees, LeafQueues, Plan, Rule};
use niddy_cluster::{Cluster, ContainerKey, Rules, millis};
use niddy_records::{ContainerState, Millis};

use super::{Engine, Naming, Step};
use crate::proportional::{self, Memory, Outcome};

impl<Id: Clone + Eq + Hash> Engine<Id> {
    /// Whether `plan`, made again round after round, would ever kill or grant.
    pub fn would_kill(&self, rules: Rules, plan: &Plan) -> bool {
        // A mark lapses only after the round that finds it too old.
        let oldest = (self.lapse_after() / self.interval() + 1).saturating_mul(self.interval());
        let kills = |rule| rules != Rules::Hadoop || self.kill_wait(rule) <= oldest;
        !self.config.observe_only
            && (!plan.awaiting_offers.is_empty()
                || plan.groups.iter().any(|group| kills(group.explanation.rule())))
    }

    /// Plans a proportional round. It marks nothing, but each user limit that it reads is brought
    /// up to date in the policy, as by Hadoop's
    /// `UsersManager.getComputedResourceLimitForActiveUsers`, and later offers see that.
    pub fn plan_proportional(
        &self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        snapshot: Guarantees,
        leaves: &mut dyn LeafQueues,
    ) -> Outcome {
        let has_moved = |key| self.moved.contains(&naming.id(key));
        let has_waited = |key, rule| {
            let ends = |at: &Millis| at.saturating_add(self.kill_wait(rule));
            self.marks.get(&naming.id(key)).is_some_and(|at| ends(at) <= cluster.now())
        };
        let is_passed_over = |claim: &Claim| self.is_passed_over(cluster, claim);
        let memory = Memory {
            is_passed_over: &is_passed_over,
            has_moved: &has_moved,
            has_waited: &has_waited,
            losers: &self.losers,
        };
        proportional::plan(&self.config, cluster, snapshot, leaves, memory)
    }

    /// Marks the new victims of a proportional plan, and kills those that have waited long enough.
    /// Under `observe_only` it does neither. It may add to the plan's dropped reservations.
    pub fn apply_proportional(
        &mut self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        plan: &mut Plan,
    ) -> Vec<Step> {
        self.moved.retain(|id| naming.key(id).is_some_and(|key| is_reserved(cluster, key)));
        self.moved.extend(plan.moves.iter().map(|&(key, _)| naming.id(key)));
        if cluster.rules() != Rules::Hadoop {
            return self.apply_claims(cluster, naming, plan);
        }
        let (now, mut steps) = (cluster.now(), Vec::new());
        if !self.config.observe_only {
            for (key, explanation) in in_order_of_events(cluster, plan) {
                steps.extend(self.renew_mark(now, naming.id(key), key, explanation));
            }
            self.drop_lent_reservations(cluster, naming, plan);
        }
        let (lapse_after, mut lapsed) = (self.lapse_after(), Vec::new());
        self.marks.retain(|id, marked_at| {
            let Some(key) = naming.key(id) else { return false };
            let stale = marked_at.saturating_add(lapse_after) < now;
            lapsed.extend(stale.then_some(key));
            !stale
        });
        steps.extend(cluster.by_id(&lapsed).into_iter().map(Step::Spare));
        steps
    }

    /// A reservation on a lent node is not dropped at once, as others are, but after the wait of a
    /// container. If it is fulfilled meanwhile, the container gets a warning and a wait of its own.
    fn drop_lent_reservations(
        &mut self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        plan: &mut Plan,
    ) {
        let now = cluster.now();
        for group in &plan.groups {
            let wait = self.kill_wait(group.explanation.rule());
            for &key in group.victims.iter().filter(|&&key| is_reserved(cluster, key)) {
                match self.lent_reservations.get(&naming.id(key)) {
                    _ if plan.drops.contains(&key) => {}
                    Some(since) if since.saturating_add(wait) <= now => plan.drops.push(key),
                    Some(_) => {}
                    None => _ = self.lent_reservations.insert(naming.id(key), now),
                }
            }
        }
        let lapse_after = self.lapse_after();
        self.lent_reservations.retain(|id, since| {
            since.saturating_add(lapse_after) >= now
                && naming.key(id).is_some_and(|key| is_reserved(cluster, key))
        });
    }

    fn renew_mark(
        &mut self,
        now: Millis,
        id: Id,
        key: ContainerKey,
        why: &Explanation,
    ) -> Option<Step> {
        let Some(marked_at) = self.marks.get(&id) else {
            self.marks.insert(id, now);
            return Some(Step::Mark(key, why.clone()));
        };
        if now < marked_at.saturating_add(self.kill_wait(why.rule())) {
            return None;
        }
        self.marks.remove(&id);
        Some(if self.config.lazy { Step::Condemn } else { Step::Kill }(key, why.clone()))
    }

    pub(super) fn kill_wait(&self, rule: Rule) -> Millis {
        let own = (rule == Rule::Balance).then_some(self.config.balance_kill_wait);
        millis(own.filter(|wait| !wait.is_zero()).unwrap_or(self.config.kill_wait))
    }

    pub(super) fn lapse_after(&self) -> Millis {
        millis(self.config.kill_wait).saturating_mul(2)
    }
}

fn is_reserved(cluster: &Cluster, key: ContainerKey) -> bool {
    cluster[key].state == ContainerState::Reserved
}

/// The containers among a plan's victims: selector by selector, and by id within each.
pub(super) fn in_order_of_events<'a>(
    cluster: &Cluster,
    plan: &'a Plan,
) -> Vec<(ContainerKey, &'a Explanation)> {
    let selector = |rule| if rule == Rule::AppPriority { Rule::UserLimit } else { rule };
    let same = |one: &Group, next: &Group| {
        selector(one.explanation.rule()) == selector(next.explanation.rule())
    };
    let mut victims = Vec::new();
    for groups in plan.groups.chunk_by(same) {
        let first = victims.len();
        for group in groups {
            let running = group.victims.iter().filter(|&&key| !is_reserved(cluster, key));
            victims.extend(running.map(|&key| (key, &group.explanation)));
        }
        victims[first..].sort_by_cached_key(|&(key, _)| cluster[key].id);
    }
    victims
}
