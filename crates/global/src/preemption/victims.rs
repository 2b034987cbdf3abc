//! Chooses the nodes and the victims of one claim, so that the least work is lost.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use niddy_cluster::{Amounts, AppKey, ContainerKey, Fraction, NodeKey, QueueKey, earliest};
use niddy_records::Millis;
use rustc_hash::FxHashSet;

use super::plan::{Plan, Victim};
use super::rehearsal::{Protected, Sources, Trial};
use super::search::Searcher;
use super::{Claim, Stage};
use crate::limits::Limit;
use crate::placement::{Packing, Search, domain};
use crate::shape::Shape;
use crate::waiting::{AskRank, Class};

/// How many nodes on which room can be made are compared for one task.
const NODES_COMPARED: usize = 16;
/// More are compared until a search has done this much work, so that a few claims lose least.
const SPARE_WORK: usize = 2_000;

/// A kill counts as losing this much more run time, since its victim must wait and start again. So a
/// small task does not displace a large one for being a few minutes younger, which would break up
/// the room that large tasks need.
const COST_OF_RESTART: Millis = 30 * 60_000;

/// What it costs to make room on a node. The least is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    kills: bool,
    /// Whether the node is held for another job.
    is_held: bool,
    lost: u128,
    victims: usize,
}

impl Searcher<'_> {
    /// Makes a claim for the ask at `rank` with victims from `sources`, if there is one to make.
    pub(super) fn claim_from(
        &mut self,
        plan: &mut Plan,
        rank: AskRank,
        class: &Class,
        sources: Sources,
    ) -> bool {
        let (scheduler, cluster, shape) = (self.scheduler, self.cluster, &*class.shape);
        let values = |name| {
            cluster.nodes().iter().filter_map(move |&it| domain(cluster, &cluster[it], name))
        };
        let domains = match (shape.open_domain(), plan.first_node_of(rank.app)) {
            (Some(name), Some(node)) => BTreeSet::from([domain(cluster, &cluster[node], name)]),
            (Some(name), None) => values(name).map(Some).collect(),
            (None, _) => BTreeSet::from([None]),
        };
        let is_limited =
            match Trial::new(scheduler, cluster, plan, rank.app, class, sources).limit() {
                None => false,
                Some(Limit::Maximum(queue, _)) if sources.own || queue != shape.leaf => true,
                Some(Limit::User(_)) if sources.own => true,
                Some(_) => return false,
            };
        // Node by node finds room for a single task if there is any, unless a limit binds too.
        let ways: &[bool] = if is_limited || shape.tasks() > 1 { &[false, true] } else { &[false] };
        let (key, next_node) = (rank.ask(cluster).key, self.round.next_node);
        let mut attempts = ways.iter().flat_map(|&way| domains.iter().map(move |&it| (way, it)));
        let found = attempts.find_map(|(is_together, value)| {
            let mut trial = Trial::new(scheduler, cluster, plan, rank.app, class, sources);
            let shape =
                Shape { domain: value.map(Into::into).or(shape.domain.clone()), ..shape.clone() };
            let (packing, more) = match is_together {
                true => self.place_together(&mut trial, rank.app, &shape)?,
                false => self.place_one_by_one(&mut trial, rank.app, &shape)?,
            };
            Some((packing, trial.conclude(key, &more)?))
        });
        let Some((packing, victims)) = found else {
            // How often a search has failed must make no difference to the next.
            self.round.next_node = next_node;
            return false;
        };
        let members = victims.iter().flat_map(|victim| victim.members(cluster));
        let size = members.map(|it| &cluster[it].size).sum();
        let taken = scheduler.share(cluster, shape.partition, &size);
        self.allowance = self.allowance.map(|left| Fraction(left.0.saturating_sub(taken.0)));
        let (app, tasks) = (rank.app, shape.tasks_on(cluster, rank, &packing));
        let (attempt, stage) = (cluster[app].attempt, Stage::Warning);
        self.claims.push(Claim { app, attempt, key, tasks, victims, stage });
        true
    }

    /// Gives each task of `trial` its node, and returns those with the victims that may make room
    /// within its limits.
    fn place_one_by_one(
        &mut self,
        trial: &mut Trial<'_>,
        app: AppKey,
        shape: &Shape,
    ) -> Option<(Packing, Vec<Victim>)> {
        let place = |group: usize| {
            Some((group, self.make_room(trial, app, shape, &shape.groups[group].size.0)?))
        };
        let packing = shape.group_of_each_task().map(place).collect::<Option<Packing>>()?;
        let more = trial.limit().map(|_| self.victims_within_limits(trial, shape));
        Some((packing, more.unwrap_or_default()))
    }

    /// Gives one more task the node on which the least work is lost, among the first few that will do.
    fn make_room(
        &mut self,
        trial: &mut Trial<'_>,
        app: AppKey,
        shape: &Shape,
        size: &Amounts,
    ) -> Option<NodeKey> {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let (nodes, start) = (cluster.nodes(), self.round.next_node);
        let free = scheduler.search(cluster, shape, Search::Free, |_| true);
        let likely = self.last_node.into_iter().chain(free.iter().map(|(node, _)| *node));
        let in_turn =
            (start..start + nodes.len()).map(|at| (nodes[at % nodes.len()], Some(at + 1)));
        let (mut best, mut compared) = (None::<(Cost, _, _)>, 0);
        for (node, next) in likely.map(|node| (node, None)).chain(in_turn) {
            self.work += 1;
            let is_held = self.is_held_for_another(node, app);
            let could_win = |cost: Cost| best.as_ref().is_none_or(|(least, ..)| cost < *least);
            if best.is_none() || could_win(self.least_cost(trial, size, node, is_held)) {
                let Some(victims) = self.victims_on(trial, app, shape, size, node) else {
                    continue;
                };
                let lost =
                    victims.iter().map(|it| self.lost_work(it)).fold(0, u128::saturating_add);
                let cost =
                    Cost { kills: !victims.is_empty(), is_held, lost, victims: victims.len() };
                if could_win(cost) {
                    best = Some((cost, node, victims));
                }
            }
            compared += usize::from(next.is_some());
            let is_enough = compared >= NODES_COMPARED && self.work >= SPARE_WORK;
            if is_enough || best.as_ref().is_some_and(|(least, ..)| *least == Cost::default()) {
                self.round.next_node = next.map_or(start, |next| next % nodes.len());
                break;
            }
        }
        let (_, node, victims) = best?;
        trial.keep(node, size, victims);
        self.last_node = Some(node);
        Some(node)
    }

    /// What room for `size` on a node costs at least. It is much quicker to tell than the victims.
    fn least_cost(
        &mut self,
        trial: &Trial<'_>,
        size: &Amounts,
        node: NodeKey,
        is_held: bool,
    ) -> Cost {
        let (cluster, lack) = (self.cluster, (size - &trial.room(node)).non_negative());
        if lack.is_zero() {
            return Cost { is_held, ..Cost::default() };
        }
        let containers = cluster[node].containers.iter().copied();
        self.work += containers.len() / 2;
        let youngest =
            containers.filter(|&it| !trial.is_taken(it)).map(|it| self.lost_time(it)).min();
        let share = self.scheduler.share_by.dominant_share(cluster.total(), &lack);
        let lost = youngest.map_or(u128::MAX, |time| u128::from(time) * u128::from(share.0));
        Cost { kills: true, is_held, lost, victims: 1 }
    }

    fn victims_on(
        &mut self,
        trial: &mut Trial<'_>,
        app: AppKey,
        shape: &Shape,
        size: &Amounts,
        key: NodeKey,
    ) -> Option<Vec<Victim>> {
        let cluster = self.cluster;
        let is_open = size.fits_in(&cluster[key].total) && self.may_claim_node(app, shape, key);
        let room = is_open.then(|| trial.room(key))?;
        if size.fits_in(&room) {
            return self.may_take_free_room(trial, app, key).then(Vec::new);
        }
        let candidates = self.candidates_on(trial, shape, key);
        let members =
            candidates.iter().flat_map(|victim| victim.members(cluster)).map(|it| &cluster[it]);
        let at_most = members.filter(|it| it.node == key).fold(room, |room, it| room + &it.size);
        size.fits_in(&at_most).then(|| trial.try_node(key, size, &candidates)).flatten()
    }

    pub(super) fn may_claim_node(&self, app: AppKey, shape: &Shape, node: NodeKey) -> bool {
        self.scheduler.may_use(self.cluster, shape, node)
            && !self.scheduler.nodes.states[node].is_silent
            && self.may_overtake(app, node)
    }

    /// Being urgent in its own queue gives a job no right to room that is kept for another.
    pub(super) fn may_take_free_room(&self, trial: &Trial<'_>, app: AppKey, node: NodeKey) -> bool {
        !(self.is_held_for_another(node, app) || trial.is_claimed(node)) || trial.has_right_to(node)
    }

    fn is_held_for_another(&self, node: NodeKey, app: AppKey) -> bool {
        let held_for = self.scheduler.nodes.states[node].held_for;
        held_for.is_some_and(|leaf| self.scheduler.holds.by_leaf[&leaf].app != app)
    }

    /// The victims on a node. One that is only lent to the ask must have room by itself.
    pub(super) fn candidates_on(
        &mut self,
        trial: &mut Trial<'_>,
        shape: &Shape,
        node: NodeKey,
    ) -> Vec<Victim> {
        let node = &self.cluster[node];
        let containers = node.containers.iter().copied();
        self.candidates(trial, containers.filter(|_| node.partition == shape.partition), shape.leaf)
    }

    /// Whether `app` may claim a node although it may be held for another job. Once a task that got
    /// past the hold has ended, more could follow for ever. The hold is then kept, unless its queue
    /// is above its due and still has tasks of its own to end there.
    fn may_overtake(&self, app: AppKey, node: NodeKey) -> bool {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let Some(leaf) = scheduler.nodes.states[node].held_for else { return true };
        let hold = &scheduler.holds.by_leaf[&leaf];
        let is_own = |&key: &ContainerKey| scheduler.apps[cluster[key].app].leaf == leaf;
        let (share, due) = self.share_and_due(leaf, cluster[node].partition);
        hold.app == app
            || !hold.is_overtaken
            || (share.is_above(due) && cluster[node].containers.iter().any(is_own))
    }

    /// The victims whose going leaves more room within the limits of a claim.
    pub(super) fn victims_within_limits(
        &mut self,
        trial: &mut Trial<'_>,
        shape: &Shape,
    ) -> Vec<Victim> {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let has_maximum = |&queue: &QueueKey| {
            let entitlement = &scheduler.queues[queue].entitlement;
            entitlement.maximum.is_some() || entitlement.on(shape.partition).maximum.is_some()
        };
        let top =
            scheduler.queues.lineage(shape.leaf).filter(has_maximum).last().unwrap_or(shape.leaf);
        let is_below =
            |&app: &AppKey| scheduler.queues.lineage(scheduler.apps[app].leaf).any(|it| it == top);
        self.work += scheduler.running.len();
        let apps = scheduler.running.iter().copied().filter(is_below);
        self.candidates(
            trial,
            apps.flat_map(|app| cluster[app].containers.iter().copied()),
            shape.leaf,
        )
    }

    /// The victims among `containers` that could each go, cheapest first.
    fn candidates(
        &mut self,
        trial: &mut Trial<'_>,
        containers: impl Iterator<Item = ContainerKey>,
        claimant: QueueKey,
    ) -> Vec<Victim> {
        let (scheduler, cluster) = (self.scheduler, self.cluster);
        let (mut victims, mut gangs) = (Vec::new(), FxHashSet::default());
        for container in containers {
            self.work += 1;
            if cluster[container].master || !self.is_beyond_dead_zone(container, claimant) {
                continue;
            }
            let (app, id) = (cluster[container].app, cluster[container].id);
            let alone = Victim { container, id, is_gang: false };
            let gang =
                (cluster[app].constraints().gang.is_some() && gangs.insert(app)).then(|| {
                    let gang = Victim { is_gang: true, ..alone };
                    let container =
                        gang.members(cluster).min_by_key(|&it| cluster[it].id).unwrap_or(container);
                    Victim { container, id: cluster[container].id, ..gang }
                });
            for victim in gang.into_iter().chain([alone]) {
                match trial.may_take(&victim) {
                    Ok(()) => victims.extend(trial.could_lose(&victim).then_some(victim)),
                    Err(Protected::Until(at)) => {
                        self.round.retry_at = earliest(self.round.retry_at, Some(at))
                    }
                    Err(Protected::Always) => {}
                }
            }
        }
        victims.sort_by_cached_key(|victim| {
            let state = &scheduler.apps[cluster[victim.container].app];
            let is_unwarned = !scheduler.claims.warned.contains_key(&victim.container);
            let cost =
                (is_unwarned, state.leaf == claimant, state.priority, self.lost_work(victim));
            (cost, Reverse(victim.id), victim.is_gang)
        });
        victims
    }

    /// Rules out, cheaply, a container of another queue that is within its due, or within the dead
    /// zone above it.
    fn is_beyond_dead_zone(&self, container: ContainerKey, claimant: QueueKey) -> bool {
        let (scheduler, container) = (self.scheduler, &self.cluster[container]);
        let (leaf, on) = (scheduler.apps[container.app].leaf, container.asked.partition);
        let has_dead_zone = scheduler.queues[leaf].entitlement.timeouts.is_none();
        let margin = 1.0 + if has_dead_zone { self.terms.dead_zone } else { 0.0 };
        let (share, due) = self.share_and_due(leaf, on);
        leaf == claimant
            || self.cluster[container.node].partition != on
            || !share.is_below(due.scale(margin))
    }

    /// The share of the cluster that a victim holds, times the run time that it would lose.
    fn lost_work(&self, victim: &Victim) -> u128 {
        let (by, cluster) = (self.scheduler.share_by, self.cluster);
        let lost = victim.members(cluster).map(|member| {
            let share = by.dominant_share(cluster.total(), &cluster[member].size);
            u128::from(self.lost_time(member)) * u128::from(share.0)
        });
        lost.fold(0, u128::saturating_add)
    }

    /// The run time that a kill would cost a container. One that is warned loses nothing more.
    fn lost_time(&self, container: ContainerKey) -> Millis {
        if self.scheduler.claims.warned.contains_key(&container) {
            return 0;
        }
        let age = self.cluster.now().saturating_sub(self.cluster[container].created_at);
        age.saturating_add(COST_OF_RESTART)
    }
}
