//! Preemption for named jobs.
//!
//! A leaf that has waited too long for its due (`starvation`) makes a *claim* for each task that
//! the due covers: the node that the task will get, and the victims that must go first (`search`).
//! The victims are warned, and the node is kept for the claim. Whenever anything changes, all claims
//! are rehearsed again in order (`review`), so a victim is killed only if, at that moment, its
//! claim needs it gone and can then start (`kills`).

mod exhaustive;
mod kills;
mod plan;
mod rehearsal;
mod review;
mod saving;
mod search;
mod starvation;
mod victims;

use std::collections::BTreeMap;

use niddy_cluster::{
    AppKey, AskKey, Cluster, ContainerKey, NodeKey, PartitionKey, QueueKey, earliest,
};
use niddy_records::{AttemptId, Millis};
use rustc_hash::{FxHashMap, FxHashSet};

use self::plan::{Plan, Victim};
use crate::GlobalScheduler;
use crate::cycle::Grant;
use crate::holds::fit;
use crate::nodes::Room;
use crate::placement::{Task, Tasks};
use crate::usage::Usage;
use crate::waiting::{AskRank, ClassKey};

/// With more claims than this, one run of the cycle reviews them once, and then kills or searches
/// once. The rest is left to the next run, which keeps each short.
const MANY_CLAIMS: usize = 1000;

/// Room that is being made for one task, or one gang.
#[derive(Clone, Debug)]
struct Claim {
    app: AppKey,
    /// Tells the application from a later one under the same key.
    attempt: AttemptId,
    key: AskKey,
    tasks: Tasks,
    victims: Vec<Victim>,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Warning,
    /// Its victims were killed, and their nodes may have yet to stop them.
    Killed,
    Started,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Claims {
    /// Oldest first. Each may count on room that those before it leave over.
    all: Vec<Claim>,
    /// What all of them will change.
    plan: Plan,
    /// What the claims whose victims are gone will take, which no one else may.
    freed: Usage,
    /// The first claim on each node that has any.
    by_node: FxHashMap<NodeKey, (AppKey, AskKey)>,
    /// When each victim was warned.
    warned: FxHashMap<ContainerKey, Millis>,
    /// How many of an application's waiting tasks were preempted since anything else happened.
    /// Those take no victims themselves, so every run of kills ends.
    preempted: FxHashMap<AppKey, u32>,
    clocks: BTreeMap<(QueueKey, PartitionKey), starvation::Clocks>,
    /// The leaves whose clocks may be wrong, or `None` for all.
    to_check: Option<FxHashSet<QueueKey>>,
    round: search::Round,
    is_review_due: bool,
    reviewed_at: Millis,
    may_withdraw: bool,
    /// The next claim to try to start, while that is under way.
    starting: Option<usize>,
    kills: kills::Kills,
    /// There are many claims, and this run has done its part.
    is_run_spent: bool,
    deadline: Option<Millis>,
}

impl Claims {
    pub(crate) fn freed(&self) -> &Usage {
        &self.freed
    }

    /// When time alone could next change a decision.
    pub(crate) fn deadline(&self) -> Option<Millis> {
        self.deadline
    }

    pub(crate) fn claimant(&self, node: NodeKey) -> Option<(AppKey, AskKey)> {
        self.by_node.get(&node).copied()
    }

    /// Whether room is being made for `app`.
    pub(crate) fn is_for(&self, app: AppKey) -> bool {
        self.plan.claimants.contains_key(&app)
    }

    pub(crate) fn begin_run(&mut self) {
        (self.kills, self.is_run_spent) = Default::default();
    }

    pub(crate) fn note_outside_change(&mut self) {
        if !self.preempted.is_empty() {
            self.preempted.clear();
        }
        self.note_room_changed();
    }

    pub(crate) fn note_dues_changed(&mut self) {
        self.to_check = None;
        self.note_room_changed();
    }

    pub(crate) fn note_leaf_changed(&mut self, leaf: QueueKey) {
        self.to_check.as_mut().map(|leaves| leaves.insert(leaf));
        self.note_room_changed();
    }

    pub(crate) fn note_room_changed(&mut self) {
        (self.is_review_due, self.round.is_wanted) = (true, true);
    }

    pub(crate) fn note_preempted(&mut self, app: AppKey) {
        *self.preempted.entry(app).or_default() += 1;
    }

    /// A task of `app` has started without taking any victim.
    pub(crate) fn note_started(&mut self, app: AppKey) {
        if let Some(count) = self.preempted.get_mut(&app) {
            *count = count.saturating_sub(1);
        }
    }

    pub(crate) fn forget_container(&mut self, container: ContainerKey) {
        self.warned.remove(&container);
    }

    /// Makes the claims on a node that has left unusable, so that the next review drops them.
    pub(crate) fn forget_node(&mut self, node: NodeKey) {
        if self.by_node.remove(&node).is_some() {
            let is_on_node = |claim: &&mut Claim| claim.tasks.iter().any(|task| task.node == node);
            self.all.iter_mut().filter(is_on_node).for_each(|claim| claim.tasks.clear());
        }
    }
}

impl GlobalScheduler {
    /// Whether what lies beyond the guarantees is due to the queues too.
    pub(crate) fn balances(&self) -> bool {
        self.config.preemption.as_ref().is_some_and(|terms| terms.balances)
    }

    /// Does the next thing that preemption has to do, and says whether there was one.
    pub(crate) fn preempt(&mut self, cluster: &Cluster) -> bool {
        let is_over = self.claims.all.is_empty() && self.claims.warned.is_empty();
        if self.config.preemption.is_none() && is_over {
            (self.claims.deadline, self.claims.to_check) = (None, None);
            self.claims.clocks.clear();
            return false;
        }
        self.refresh_dues();
        self.check_clocks(cluster);
        if self.advance_claims(cluster) || self.withdraw_warnings(cluster) {
            return true;
        }
        let next_run = cluster.now().saturating_add(1);
        let kill = self.claims.all.iter().find_map(|claim| self.kill_time(cluster, claim));
        let is_unfinished = self.claims.is_run_spent && self.claims.is_review_due;
        let claims = if is_unfinished { Some(next_run) } else { kill.map(|at| at.max(next_run)) };
        self.claims.deadline = earliest(claims, self.next_search(cluster));
        false
    }

    /// Reviews the claims, kills for them or makes more, and says whether it did any of that.
    fn advance_claims(&mut self, cluster: &Cluster) -> bool {
        if self.claims.is_run_spent {
            return false;
        }
        let are_many = self.claims.all.len() > MANY_CLAIMS;
        let has_reviewed = self.review_claims(cluster);
        if has_reviewed && !are_many {
            return true;
        }
        let has_acted = self.kill_victims(cluster) || self.search_for_victims(cluster);
        self.claims.is_run_spent = are_many && (has_reviewed || has_acted);
        has_reviewed || has_acted
    }

    /// The class of the ask that a claim is for, if the claim still answers that ask.
    fn class_of_claim(&self, cluster: &Cluster, claim: &Claim) -> Option<ClassKey> {
        self.ask_of_claim(cluster, claim).map(|(_, class)| class)
    }

    fn ask_of_claim(&self, cluster: &Cluster, claim: &Claim) -> Option<(AskRank, ClassKey)> {
        let state =
            self.apps.get(claim.app).filter(|_| cluster[claim.app].attempt == claim.attempt)?;
        let mut entries =
            state.entries.iter().map(|&(class, ask)| (class, state.rank(claim.app, ask)));
        let (class, rank) = entries.find(|(_, rank)| rank.ask(cluster).key == claim.key)?;
        let shape = &self.waiting.classes[class].shape;
        self.is_placement_of(cluster, &claim.tasks, rank, shape).then_some((rank, class))
    }

    /// Whether a claim's tasks fit in what is free now.
    fn has_room(&self, cluster: &Cluster, claim: &Claim) -> bool {
        let free = |task: &Task| (task.node, Room::new(self.fit_by, &cluster[task.node].free).0);
        fit(&claim.tasks, claim.tasks.iter().map(free).collect())
    }

    /// Starts the next claim that has its room. After the last, it opens the nodes that no claim
    /// needs any more.
    pub(crate) fn start_claimed(&mut self, cluster: &Cluster) -> bool {
        let Some(from) = self.claims.starting else { return false };
        let is_ready = |claim: &Claim| {
            let is_allowed = |class| {
                self.limit(cluster, &self.waiting.classes[class], &Usage::default()).is_none()
            };
            // Its victims may be needed only for room that earlier claims will take within a limit.
            let is_first_there = |task: &Task| {
                let is_own =
                    |(app, key)| app == claim.app && claim.tasks.iter().any(|it| it.key == key);
                self.claims.claimant(task.node).is_some_and(is_own)
            };
            self.has_room(cluster, claim)
                && (claim.victims.is_empty() || claim.tasks.iter().all(is_first_there))
                && self.class_of_claim(cluster, claim).is_some_and(is_allowed)
        };
        let next = self.claims.all[from..].iter().position(is_ready).map(|offset| from + offset);
        self.claims.starting = next.map(|index| index + 1);
        let Some(claim) = next.map(|index| &mut self.claims.all[index]) else {
            self.claims.all.retain(|claim| claim.stage != Stage::Started);
            self.keep_room_for_claims(cluster);
            return true;
        };
        claim.stage = Stage::Started;
        let (app, tasks) = (claim.app, std::mem::take(&mut claim.tasks));
        self.claims.may_withdraw = true;
        self.start(cluster, app, &tasks, Grant::Claimed);
        true
    }

    /// Keeps the claims' nodes from everyone else, and what their kills have freed within limits.
    fn keep_room_for_claims(&mut self, cluster: &Cluster) {
        let (mut by_node, mut freed) = (FxHashMap::default(), Usage::default());
        by_node.reserve(self.claims.all.len());
        for claim in &self.claims.all {
            for task in &claim.tasks {
                by_node.entry(task.node).or_insert((claim.app, task.key));
            }
            if claim.stage == Stage::Killed
                && let Some(class) = self.class_of_claim(cluster, claim)
            {
                let class = &self.waiting.classes[class];
                let owner =
                    self.owner(cluster, claim.app, class.shape.partition, class.shape.is_master);
                freed.charge(&self.queues, owner, &class.total);
            }
        }
        if std::mem::replace(&mut self.claims.freed, freed) != self.claims.freed {
            self.note_more_room();
        }
        let before = std::mem::replace(&mut self.claims.by_node, by_node);
        let after = &self.claims.by_node;
        let changed =
            before.keys().chain(after.keys()).filter(|node| before.get(node) != after.get(node));
        let mut changed = Vec::from_iter(changed.copied());
        changed.sort_unstable_by_key(|&node| self.nodes.states[node].serial);
        for node in changed {
            let state = &mut self.nodes.states[node];
            state.is_claimed = self.claims.by_node.contains_key(&node);
            state.held_for.inspect(|&leaf| self.holds.review(leaf));
            self.index_free_space(cluster, node);
            self.holds.to_show.push(node);
            self.holds.may_backfill = true;
        }
        if self.claims.all.is_empty() {
            self.claims.plan = Plan::default();
        }
    }
}
