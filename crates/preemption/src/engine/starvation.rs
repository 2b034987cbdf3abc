//! Starvation rounds: a victim dies after its wait, whatever has changed. In Hadoop:
//! `FSPreemptionThread.preemptContainers`.

use std::hash::Hash;

use niddy_cluster::preemption::{AppShares, Explanation, Plan, SharedQueue, Starved};
use niddy_cluster::{Cluster, QueueKey, QueueTree, Rules, earliest, millis};
use niddy_records::Millis;

use super::claims::{PendingClaim, REVIEW_INTERVAL};
use super::{Engine, Naming, Step};
use crate::starvation::{EarlierMark, Round};

#[derive(Clone, Debug)]
pub(super) struct PendingKill<Id> {
    pub(super) victim: Id,
    /// The number of its application's attempt when it was marked.
    attempt: u32,
    due: Millis,
    explanation: Explanation,
}

impl<Id: Clone + Eq + Hash> Engine<Id> {
    /// Plans the kills for starved applications, and changes nothing.
    pub fn plan_starvation(
        &self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        tree: &QueueTree<SharedQueue>,
        shares: &dyn AppShares,
        starved: Vec<Starved>,
    ) -> Plan {
        let round = Round::new(&self.config, cluster, tree, shares);
        if cluster.rules() != Rules::Hadoop {
            return self.plan_claims(naming, round, starved);
        }
        let marks = self.pending_kills.iter().filter_map(|kill| {
            let victim = naming.key(&kill.victim)?;
            let inherited = cluster[cluster[victim].app].attempt.number() != kill.attempt;
            Some(EarlierMark { victim, claimant: claimant(tree, &kill.explanation), inherited })
        });
        round.plan(starved, marks)
    }

    /// Marks the victims of a starvation plan, who will die after the wait.
    pub fn apply_starvation(
        &mut self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        shares: &dyn AppShares,
        plan: &Plan,
    ) -> Vec<Step> {
        if cluster.rules() != Rules::Hadoop {
            return self.keep_claims(cluster, naming, plan, |app| shares.name(app).map(Into::into));
        }
        let (due, mut steps) =
            (cluster.now().saturating_add(millis(self.config.kill_wait)), Vec::new());
        for group in &plan.groups {
            for &key in &group.victims {
                let (victim, explanation) = (naming.id(key), group.explanation.clone());
                steps.push(Step::Mark(key, explanation.clone()));
                let place = self.pending_kills.partition_point(|kill| kill.due <= due);
                let attempt = cluster[cluster[key].app].attempt.number();
                self.pending_kills.insert(place, PendingKill { victim, attempt, due, explanation });
            }
        }
        steps
    }

    /// When the next starvation kill is due, or the claims are next checked.
    #[inline]
    pub fn next_kill(&self, cluster: &Cluster) -> Option<Millis> {
        let review =
            |claim: &PendingClaim<Id>| claim.due.min(cluster.next_multiple(REVIEW_INTERVAL));
        earliest(self.pending_kills.front().map(|kill| kill.due), self.claims.front().map(review))
    }

    /// The starvation kills that are due. Hadoop's `FSPreemptionThread.PreemptContainersTask` makes
    /// them whatever has happened since the mark.
    pub fn due_kills(
        &mut self,
        cluster: &Cluster,
        naming: &impl Naming<Id>,
        tree: impl FnOnce() -> QueueTree<SharedQueue>,
        shares: &dyn AppShares,
    ) -> Vec<Step> {
        if !self.claims.is_empty() {
            return self.review_claims(cluster, naming, &tree(), shares);
        }
        let count = self.pending_kills.partition_point(|kill| kill.due <= cluster.now());
        let due = self.pending_kills.drain(..count);
        due.filter_map(|kill| Some(Step::Kill(naming.key(&kill.victim)?, kill.explanation)))
            .collect()
    }
}

/// The queue that a mark was made for. It is found by path, since its key may have been reused.
fn claimant(tree: &QueueTree<SharedQueue>, explanation: &Explanation) -> Option<QueueKey> {
    tree.find(explanation.for_queue()?)
}
