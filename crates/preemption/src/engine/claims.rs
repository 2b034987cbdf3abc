//! Warn, then kill and grant: how the `mended` rules carry out claims. A warning stands only while
//! a claim needs it, and no victim dies unless its claim is granted in the same step.

use std::hash::Hash;
use std::sync::Arc;

use niddy_cluster::preemption::{AppShares, Claim, Explanation, Plan, SharedQueue, Starved};
use niddy_cluster::{Amounts, AppKey, AskKey, Cluster, ContainerKey, NodeKey, QueueTree, millis};
use niddy_records::{AttemptId, Millis, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::proportional::in_order_of_events;
use super::{Engine, Naming, Step};
use crate::starvation::{self, ClaimRound, Round};

/// How often the claims of starved applications are checked while their victims wait.
pub(super) const REVIEW_INTERVAL: Millis = 1000;

/// An application, in terms that outlast its key.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub(crate) key: AppKey,
    pub(crate) attempt: AttemptId,
    /// Its name in a snapshot.
    pub(crate) name: Option<Arc<str>>,
}

/// A starved application's claim, from the warning to the kill.
#[derive(Clone, Debug)]
pub(super) struct PendingClaim<Id> {
    claimant: Claimant,
    key: AskKey,
    size: Amounts,
    node: NodeId,
    pub(super) victims: Vec<(Id, Explanation)>,
    is_for_queue: bool,
    pub(super) due: Millis,
}

impl<Id> PendingClaim<Id> {
    /// The claim on the victims that are left, unless its application or node has gone.
    fn resolve(&self, cluster: &Cluster, naming: &impl Naming<Id>) -> Option<Claim> {
        let (app, node) = (naming.app(&self.claimant)?, cluster.find_node(&self.node)?);
        let alike = cluster[app].asks.iter().filter(|ask| ask.any.size == self.size);
        let ask = alike.min_by_key(|ask| ask.key != self.key)?;
        let victims = self.victims.iter().filter_map(|(id, _)| naming.key(id));
        let victims = victims.filter(|&key| cluster[key].node == node).collect();
        Some(Claim { is_for_queue: self.is_for_queue, ..Claim::new(app, ask, node, victims) })
    }
}

impl<Id: Clone + Eq + Hash> Engine<Id> {
    /// Carries out the due claims of a proportional plan, warns its other victims, and withdraws
    /// every other warning.
    pub(super) fn apply_claims(
        &mut self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        plan: &Plan,
    ) -> Vec<Step> {
        let mut victims = in_order_of_events(cluster, plan);
        victims.retain(|_| !self.config.observe_only);
        let (mut earlier, mut steps) = (std::mem::take(&mut self.marks), Vec::new());
        for &(key, why) in &victims {
            let marked_at = earlier.remove(&naming.id(key));
            steps.extend(marked_at.is_none().then(|| Step::Mark(key, why.clone())));
            self.marks.insert(naming.id(key), marked_at.unwrap_or(cluster.now()));
        }
        steps.extend(spare(cluster, earlier.keys().filter_map(|id| naming.key(id))));
        let earlier = std::mem::take(&mut self.awaiting_offers);
        for claim in &plan.awaiting_offers {
            let (ask, count) = ask_of(cluster, claim);
            let since = earlier.get(&ask).filter(|(_, before)| *before <= count);
            self.awaiting_offers.insert(ask, (since.map_or(cluster.now(), |it| it.0), count));
        }
        let reasons = FxHashMap::from_iter(victims);
        let kill = if self.config.lazy { Step::Condemn } else { Step::Kill };
        for &key in plan.claims.iter().flat_map(|claim| &claim.victims) {
            self.marks.remove(&naming.id(key));
            steps.push(kill(key, reasons[&key].clone()));
        }
        steps.extend(plan.claims.iter().cloned().map(Step::Grant));
        steps
    }

    /// Whether the offers have had as long as a victim's wait to serve a claim that needs no victim,
    /// and have given its ask nothing.
    pub(super) fn is_passed_over(&self, cluster: &Cluster, claim: &Claim) -> bool {
        let ((ask, count), wait) = (ask_of(cluster, claim), millis(self.config.kill_wait));
        let is_overdue = |&(since, before): &(Millis, u32)| {
            before <= count && since.saturating_add(wait) <= cluster.now()
        };
        self.awaiting_offers.get(&ask).is_some_and(is_overdue)
    }

    /// Plans claims for `starved`, on top of those that are pending.
    pub(super) fn plan_claims(
        &self,
        naming: &impl Naming<Id>,
        round: Round<'_>,
        starved: Vec<Starved>,
    ) -> Plan {
        let pending = self.claims.iter().filter_map(|claim| claim.resolve(round.cluster, naming));
        let pending = Vec::from_iter(pending);
        let mut round = ClaimRound::new(round, &self.losers);
        pending.iter().for_each(|claim| drop(round.review(claim)));
        round.plan(starved)
    }

    /// Warns the victims of a starvation plan, and keeps its claims until their wait is over.
    pub(super) fn keep_claims(
        &mut self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        plan: &Plan,
        name_of: impl Fn(AppKey) -> Option<Arc<str>>,
    ) -> Vec<Step> {
        let groups = plan.groups.iter();
        let victims = groups.flat_map(|it| it.victims.iter().map(|&key| (key, &it.explanation)));
        let reasons = FxHashMap::from_iter(victims.clone());
        let due = cluster.now().saturating_add(millis(self.config.kill_wait));
        for Claim { app, key, size, node, victims, is_for_queue, .. } in plan.claims.iter().cloned()
        {
            let named = |key| (naming.id(key), reasons[&key].clone());
            let claim = PendingClaim {
                claimant: Claimant { key: app, attempt: cluster[app].attempt, name: name_of(app) },
                key,
                size,
                node: cluster[node].id.clone(),
                victims: victims.into_iter().map(named).collect(),
                is_for_queue,
                due,
            };
            self.claims.insert(self.claims.partition_point(|other| other.due <= due), claim);
        }
        victims.map(|(key, why)| Step::Mark(key, why.clone())).collect()
    }

    /// Checks every pending claim against the cluster as it is now. It carries out those that are
    /// due, and withdraws the warnings that none needs any longer.
    pub(super) fn review_claims(
        &mut self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        tree: &QueueTree<SharedQueue>,
        shares: &dyn AppShares,
    ) -> Vec<Step> {
        let (mut reasons, mut due) = (FxHashMap::default(), Vec::new());
        let round = Round::new(&self.config, cluster, tree, shares);
        let mut round = ClaimRound::new(round, &self.losers);
        let mut actual = starvation::rehearsal(cluster, tree);
        let mut needless = FxHashSet::from_iter(self.marked().filter_map(|id| naming.key(id)));
        self.claims.retain_mut(|pending| {
            let claim = pending.resolve(cluster, naming).and_then(|claim| round.review(&claim));
            let Some(claim) = claim else { return false };
            let needed = |id: &Id| naming.key(id).filter(|key| claim.victims.contains(key));
            pending.victims.retain(|(id, _)| needed(id).is_some());
            if pending.due > cluster.now() {
                claim.victims.iter().for_each(|key| _ = needless.remove(key));
                return true;
            }
            reasons.extend(
                pending.victims.drain(..).filter_map(|(id, why)| needed(&id).zip(Some(why))),
            );
            due.extend(actual.confirm(&claim));
            false
        });
        actual.spare_the_needless(&mut due);
        let mut steps = Vec::new();
        for &key in due.iter().flat_map(|claim| &claim.victims) {
            needless.remove(&key);
            steps.push(Step::Kill(key, reasons[&key].clone()));
        }
        spare(cluster, needless).chain(steps).chain(due.into_iter().map(Step::Grant)).collect()
    }

    /// The space that pending claims need on nodes that are being cleared: where, for whom, and how
    /// much.
    pub fn claimed_space(
        &self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
    ) -> Vec<(NodeKey, AppKey, Amounts)> {
        let claims = self.claims.iter().filter_map(|claim| claim.resolve(cluster, naming));
        let is_being_cleared = |claim: &Claim| {
            let mut there = cluster[claim.node].containers.iter();
            there.any(|&key| cluster[key].marked)
        };
        claims.filter(is_being_cleared).map(|claim| (claim.node, claim.app, claim.size)).collect()
    }
}

/// The ask behind a claim, and how many containers it wants.
fn ask_of(cluster: &Cluster, claim: &Claim) -> ((AttemptId, AskKey), u32) {
    let app = &cluster[claim.app];
    ((app.attempt, claim.key), app.asks.get(claim.key).map_or(0, |ask| ask.any.count))
}

fn spare(
    cluster: &Cluster,
    keys: impl IntoIterator<Item = ContainerKey>,
) -> impl Iterator<Item = Step> {
    cluster.by_id(&Vec::from_iter(keys)).into_iter().map(Step::Spare)
}
