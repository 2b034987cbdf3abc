//! Tries kills and starts by arithmetic alone, on top of the claims made so far.

use niddy_cluster::{Amounts, AppKey, AskKey, Cluster, Container, ContainerKey, NodeKey, QueueKey};
use niddy_preemption::internal::{Trial as Rehearsal, fewest_victims};
use niddy_records::Millis;
use smallvec::SmallVec;

use super::plan::{Plan, Victim};
use crate::GlobalScheduler;
use crate::limits::Limit;
use crate::usage::{Total, negated};
use crate::waiting::Class;

/// How many further choices of victims one claim may try after the cheapest has failed.
const MOST_RETRIES: usize = 5_000;

/// Where a claim's victims may come from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sources {
    /// Other queues, as long as they keep their due.
    pub(super) others: bool,
    /// Jobs of lower priority in its own leaf.
    pub(super) own: bool,
}

/// Why a container is no victim.
pub(super) enum Protected {
    Always,
    /// It has not had its minimum run time.
    Until(Millis),
}

/// One claim in the making. Unless it is [concluded](Self::conclude), it leaves the plan as it was.
pub(super) struct Trial<'a> {
    scheduler: &'a GlobalScheduler,
    cluster: &'a Cluster,
    plan: &'a mut Plan,
    app: AppKey,
    class: &'a Class,
    sources: Sources,
    /// The tasks that have a node so far.
    tasks: SmallVec<[(NodeKey, Amounts); 1]>,
    /// The victims taken for those.
    victims: Vec<Victim>,
    /// Whether all its tasks have a node, so that it must also fit its limits.
    is_whole: bool,
    retries: usize,
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        scheduler: &'a GlobalScheduler,
        cluster: &'a Cluster,
        plan: &'a mut Plan,
        app: AppKey,
        class: &'a Class,
        sources: Sources,
    ) -> Self {
        let (tasks, victims, retries) = (SmallVec::new(), Vec::new(), MOST_RETRIES);
        let mut trial = Self {
            scheduler,
            cluster,
            plan,
            app,
            class,
            sources,
            tasks,
            victims,
            is_whole: false,
            retries,
        };
        trial.count_claimant(-1);
        trial
    }

    /// An earlier claim has counted an idle application as running, which must not stop this one.
    fn count_claimant(&mut self, change: i64) {
        if self.class.shape.is_first && self.plan.claimants.contains_key(&self.app) {
            let (leaf, user) = (self.class.shape.leaf, self.cluster[self.app].user);
            self.plan.usage.count(&self.scheduler.queues, leaf, user, change);
        }
    }

    pub(super) fn room(&self, node: NodeKey) -> Amounts {
        self.plan.room(self.scheduler, self.cluster, node)
    }

    /// Whether an earlier claim is on a node, or takes a gang from it.
    pub(super) fn is_claimed(&self, node: NodeKey) -> bool {
        self.plan.nodes.contains_key(&node)
    }

    /// Whether the claim is for its queue's due, or its job has made the room on a node itself.
    pub(super) fn has_right_to(&self, node: NodeKey) -> bool {
        let is_there = |member: ContainerKey| self.cluster[member].node == node;
        self.sources.others
            || self.plan.nodes.get(&node).is_some_and(|apps| apps.contains(&self.app))
            || self.victims.iter().any(|victim| victim.members(self.cluster).any(is_there))
    }

    /// Whether a container is a victim already.
    pub(super) fn is_taken(&self, container: ContainerKey) -> bool {
        self.plan.taken.contains_key(&container)
    }

    pub(super) fn limit(&self) -> Option<Limit> {
        self.scheduler.limit(self.cluster, self.class, &self.plan.usage)
    }

    pub(super) fn add_task(&mut self, node: NodeKey, size: &Amounts) {
        *self.plan.rooms.entry(node).or_default() -= size;
        self.tasks.push((node, size.clone()));
    }

    fn remove_task(&mut self) {
        if let Some((node, size)) = self.tasks.pop() {
            *self.plan.rooms.entry(node).or_default() += &size;
        }
    }

    /// The fewest of `candidates` that make room for one more task on `node`. Nothing is kept.
    pub(super) fn try_node(
        &mut self,
        node: NodeKey,
        size: &Amounts,
        candidates: &[Victim],
    ) -> Option<Vec<Victim>> {
        self.add_task(node, size);
        let victims = self.choose(candidates);
        victims.iter().flatten().for_each(|victim| self.give_back(victim));
        self.remove_task();
        victims
    }

    /// Keeps what [`try_node`](Self::try_node) found.
    pub(super) fn keep(&mut self, node: NodeKey, size: &Amounts, victims: Vec<Victim>) {
        self.add_task(node, size);
        victims.iter().for_each(|victim| self.take(victim));
        self.victims.extend(victims);
    }

    /// Enters the claim in the plan, with the fewest of its victims so far and of `more` that let
    /// it fit its nodes and its limits.
    pub(super) fn conclude(mut self, key: AskKey, more: &[Victim]) -> Option<Vec<Victim>> {
        let mut candidates = std::mem::take(&mut self.victims);
        candidates.iter().for_each(|victim| self.give_back(victim));
        candidates.extend(more);
        self.is_whole = true;
        let victims = self.choose(&candidates)?;
        let (scheduler, shape) = (self.scheduler, &self.class.shape);
        let owner = scheduler.owner(self.cluster, self.app, shape.partition, shape.is_master);
        self.plan.usage.charge(&scheduler.queues, owner, &self.class.total);
        *self.plan.gains.entry((shape.leaf, shape.partition)).or_default() += &self.class.total;
        *self.plan.claims.entry((self.app, key)).or_default() += 1;
        let is_own =
            |it: &Victim| scheduler.apps[self.cluster[it.container].app].leaf == shape.leaf;
        let is_urgent = victims.iter().any(is_own);
        let gangs = victims.iter().filter(|victim| victim.is_gang);
        let cleared = gangs.flat_map(|gang| gang.members(self.cluster));
        let cleared = cleared.map(|member| self.cluster[member].node);
        if let Some(&(first, _)) = self.tasks.first() {
            self.plan.claimants.entry(self.app).or_insert(first);
        }
        for node in self.tasks.drain(..).map(|(node, _)| node).chain(cleared) {
            let apps = self.plan.nodes.entry(node).or_default();
            apps.extend((is_urgent && !apps.contains(&self.app)).then_some(self.app));
        }
        Some(victims)
    }

    fn choose(&mut self, candidates: &[Victim]) -> Option<Vec<Victim>> {
        let mut retries = self.retries;
        let victims = fewest_victims(self, candidates, &mut retries);
        self.retries = retries;
        victims
    }

    /// Whether nothing but its queue's due protects a victim from this claim.
    pub(super) fn may_take(&self, victim: &Victim) -> Result<(), Protected> {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let container = &cluster[victim.container];
        let (own, theirs) = (&scheduler.apps[self.app], &scheduler.apps[container.app]);
        let constraints = cluster[container.app].constraints();
        let is_open = match theirs.leaf == own.leaf {
            true => self.sources.own && theirs.priority < own.priority,
            false => {
                self.sources.others && scheduler.queues[theirs.leaf].entitlement.is_preemptable
            }
        };
        // A gang that an earlier claim is about to enlarge could be left with only the new part.
        let is_growing =
            constraints.gang.is_some() && self.plan.claimants.contains_key(&container.app);
        if !is_open || container.master || constraints.is_unpreemptable || is_growing {
            return Err(Protected::Always);
        }
        let newest = victim.members(cluster).map(|member| cluster[member].created_at).max();
        match newest.unwrap_or(0).saturating_add(constraints.min_run_time) {
            until if until > cluster.now() => Err(Protected::Until(until)),
            _ => Ok(()),
        }
    }

    /// Whether a victim could go if it were the only one.
    pub(super) fn could_lose(&mut self, victim: &Victim) -> bool {
        if victim.members(self.cluster).all(|member| self.plan.taken.contains_key(&member)) {
            return false;
        }
        let container = &self.cluster[victim.container];
        if self.cluster[container.app].constraints().gang.is_none() {
            return self.keeps_dues(container, &container.size);
        }
        let is_fair = self.take_if_fair(victim);
        if is_fair {
            self.give_back(victim);
        }
        is_fair
    }

    pub(super) fn take_if_fair(&mut self, victim: &Victim) -> bool {
        self.take(victim);
        let is_fair = self.is_fair_to(victim);
        if !is_fair {
            self.give_back(victim);
        }
        is_fair
    }

    /// Whether, with `victim` gone, its gang is whole or gone too, and its queues keep their due.
    fn is_fair_to(&self, victim: &Victim) -> bool {
        let container = &self.cluster[victim.container];
        let app = &self.cluster[container.app];
        let least = app.constraints().gang.filter(|_| !victim.is_gang);
        least.is_none_or(|least| app.tasks() - self.plan.losses[&container.app] >= least as usize)
            && self.keeps_dues(container, &Amounts::ZERO)
    }

    /// Whether the queues of `container`, as far up as they are not the claimant's, would keep their
    /// due if they lost so much `more`.
    fn keeps_dues(&self, container: &Container, more: &Amounts) -> bool {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let (partition, claimed) = (container.asked.partition, self.class.shape.partition);
        let only_borrows = partition != claimed && cluster[container.node].partition == claimed;
        let is_shared = |queue: &QueueKey| {
            scheduler.queues.lineage(self.class.shape.leaf).any(|own| own == *queue)
        };
        let lineage = scheduler.queues.lineage(scheduler.apps[container.app].leaf);
        only_borrows
            || lineage.take_while(|queue| !is_shared(queue)).all(|queue| {
                let left = scheduler.used(Total::Queue(queue, partition), &self.plan.usage) - more;
                !scheduler
                    .share(cluster, partition, &left)
                    .is_below(scheduler.queues[(queue, partition)].due)
            })
    }

    /// Whether a victim holds some of what the claim still lacks.
    fn helps(&self, victim: &Victim) -> bool {
        let mut members =
            victim.members(self.cluster).filter(|it| !self.plan.taken.contains_key(it));
        members.any(|member| {
            let container = &self.cluster[member];
            let is_needless = |held, room| held == 0 || room >= 0;
            (self.tasks.iter().any(|(node, _)| *node == container.node)
                && !container.size.all(&self.room(container.node), is_needless))
                || (self.is_whole && self.limit().is_some())
        })
    }

    fn release(&mut self, member: ContainerKey, is_taken: bool) {
        let (scheduler, container) = (self.scheduler, &self.cluster[member]);
        let freed = if is_taken { container.size.clone() } else { negated(&container.size) };
        *self.plan.rooms.entry(container.node).or_default() += &freed;
        let owner = scheduler.owner_of(self.cluster, container);
        self.plan.usage.charge(&scheduler.queues, owner, &negated(&freed));
        if self.cluster[container.app].constraints().gang.is_some() {
            let losses = self.plan.losses.entry(container.app).or_default();
            *losses = if is_taken { *losses + 1 } else { *losses - 1 };
        }
    }
}

impl Rehearsal<Victim> for Trial<'_> {
    fn fits(&self) -> bool {
        self.tasks.iter().all(|(node, _)| !self.room(*node).any_negative())
            && (!self.is_whole || self.limit().is_none())
    }

    fn try_take(&mut self, victim: &Victim) -> bool {
        self.helps(victim) && self.take_if_fair(victim)
    }

    fn take(&mut self, victim: &Victim) {
        for member in victim.members(self.cluster) {
            let count = self.plan.taken.entry(member).or_default();
            *count += 1;
            if *count == 1 {
                self.release(member, true);
            }
        }
    }

    fn give_back(&mut self, victim: &Victim) {
        for member in victim.members(self.cluster) {
            match self.plan.taken.remove(&member) {
                Some(count @ 2..) => drop(self.plan.taken.insert(member, count - 1)),
                _ => self.release(member, false),
            }
        }
    }

    fn are_alike(&self, left: &Victim, right: &Victim) -> bool {
        let likeness = |victim: &Victim| {
            let container = &self.cluster[victim.container];
            let gang = self.cluster[container.app].constraints().gang.map(|_| container.app);
            let owner = self.scheduler.owner_of(self.cluster, container);
            (
                victim.is_gang,
                gang,
                container.node,
                &container.size,
                owner.leaf,
                owner.partition,
                owner.user,
            )
        };
        likeness(left) == likeness(right)
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        std::mem::take(&mut self.victims).iter().for_each(|victim| self.give_back(victim));
        while !self.tasks.is_empty() {
            self.remove_task();
        }
        self.count_claimant(1);
    }
}
