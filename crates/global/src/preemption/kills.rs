//! Warns the victims of the claims, and kills them when their time is up.

use niddy_cluster::preemption::{Explanation, Rule};
use niddy_cluster::{Amounts, Cluster, ContainerKey, NodeKey, PartitionKey, Proposal};
use niddy_records::Millis;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Claim, Claims, Stage};
use crate::GlobalScheduler;
use crate::nodes::Room;
use crate::placement::Task;
use crate::usage::Total;

/// The most claims whose victims are killed in one run of the cycle, which keeps each run short.
const MOST_KILLS_AT_ONCE: usize = 1000;

/// Among so few claims, the review has spared every victim that all of them can do without.
const FEW_CLAIMS: usize = 32;

/// What one run of the cycle has killed.
#[derive(Clone, Debug, Default)]
pub(super) struct Kills {
    claims: usize,
    /// Any further kill is left to the next run.
    is_closed: bool,
    /// The victims that a later claim may be counting on: the size of their own claim's task on each
    /// node, and theirs.
    shared: FxHashMap<NodeKey, Vec<(Amounts, Amounts)>>,
}

impl Kills {
    /// Whether, with so much `room` left on a node, a job would have fitted beside its victim.
    fn has_needless_victim(&self, node: NodeKey, room: &Amounts) -> bool {
        self.shared
            .get(&node)
            .into_iter()
            .flatten()
            .any(|(asked, held)| asked.all(&(room - held), |asked, left| asked == 0 || left >= 0))
    }
}

impl GlobalScheduler {
    /// Warns those of a claim's victims that have not been.
    pub(super) fn warn(&mut self, cluster: &Cluster, claim: &Claim) {
        let members = claim.victims.iter().flat_map(|victim| victim.members(cluster));
        let unwarned = Vec::from_iter(members.filter(|it| !self.claims.warned.contains_key(it)));
        for container in cluster.by_id(&unwarned) {
            if self.claims.warned.insert(container, cluster.now()).is_none() {
                let explanation = self.explain(cluster, claim, container);
                self.proposals.push_back(Proposal::Warn(container, explanation));
            }
        }
    }

    pub(super) fn withdraw_warnings(&mut self, cluster: &Cluster) -> bool {
        let Claims { warned, plan, may_withdraw, .. } = &mut self.claims;
        if std::mem::take(may_withdraw) {
            let needless = warned.extract_if(|container, _| !plan.taken.contains_key(container));
            let needless = cluster.by_id(&Vec::from_iter(needless.map(|(container, _)| container)));
            self.proposals.extend(needless.into_iter().map(Proposal::Spare));
        }
        !self.proposals.is_empty()
    }

    /// When the last of a claim's victims has had its warning in full.
    pub(super) fn kill_time(&self, cluster: &Cluster, claim: &Claim) -> Option<Millis> {
        let members = claim.victims.iter().flat_map(|victim| victim.members(cluster));
        let last = members.filter_map(|container| self.claims.warned.get(&container)).max()?;
        Some(last.saturating_add(self.config.preemption.as_ref()?.kill_wait))
    }

    /// Kills the victims of the claims at the front whose warnings are over.
    ///
    /// A claim may count on what an earlier one's victim frees beyond that one's needs, such as the
    /// GPUs of a task that a CPU job displaces, or room within a limit. If its own victims would do for
    /// the earlier job too, it waits for the next run, so that each kill is needed by the job it names.
    pub(super) fn kill_victims(&mut self, cluster: &Cluster) -> bool {
        let mut claims = std::mem::take(&mut self.claims.all);
        let (mut killed, mut changes) = (FxHashSet::default(), FxHashMap::<_, Amounts>::default());
        let are_few = claims.len() <= FEW_CLAIMS;
        for claim in claims.iter_mut().filter(|claim| !claim.victims.is_empty()) {
            let is_due = self.kill_time(cluster, claim).is_some_and(|at| at <= cluster.now());
            if !is_due || self.claims.kills.is_closed {
                break;
            }
            let members = claim.victims.iter().flat_map(|victim| victim.members(cluster));
            let mut members =
                cluster.by_id(&Vec::from_iter(members.filter(|it| !killed.contains(it))));
            members.dedup();
            let victims = members.iter().map(|&member| &cluster[member]);
            victims.clone().for_each(|it| *changes.entry(it.node).or_default() += &it.size);
            claim.tasks.iter().for_each(|it| *changes.entry(it.node).or_default() -= &it.size);
            let kills = &mut self.claims.kills;
            kills.is_closed = victims.clone().any(|victim| {
                kills.has_needless_victim(
                    victim.node,
                    &(&cluster[victim.node].free + &changes[&victim.node]),
                )
            });
            if kills.is_closed {
                break;
            }
            for victim in victims {
                let Room(held) = Room::new(self.fit_by, &victim.size);
                let has_other_type =
                    |task: &Task| !task.size.all(&held, |asked, held| asked > 0 || held == 0);
                let there = claim.tasks.iter().find(|task| task.node == victim.node);
                if let Some(task) = there.filter(|task| are_few || has_other_type(task)) {
                    kills.shared.entry(task.node).or_default().push((task.size.clone(), held));
                }
            }
            kills.claims += 1;
            kills.is_closed = kills.claims == MOST_KILLS_AT_ONCE;
            for &container in &members {
                self.propose_kill(container, self.explain(cluster, claim, container));
            }
            killed.extend(members);
            (claim.victims, claim.stage) = (Vec::new(), Stage::Killed);
        }
        self.claims.all = claims;
        self.claims.starting = self.claims.starting.or((!killed.is_empty()).then_some(0));
        !killed.is_empty()
    }

    fn explain(&self, cluster: &Cluster, claim: &Claim, victim: ContainerKey) -> Explanation {
        let (victim, leaf) = (&cluster[victim], self.apps[claim.app].leaf);
        let ask = cluster[claim.app].asks.get(claim.key);
        let partition = ask.map_or(PartitionKey::DEFAULT, |ask| ask.partition);
        let entitlement = &self.queues[leaf].entitlement;
        let share = self.share(cluster, partition, self.usage.of(Total::Queue(leaf, partition)));
        let rule = match entitlement.weight {
            _ if self.apps[victim.app].leaf == leaf => Rule::AppPriority,
            None => Rule::Guarantee,
            Some(_) if share.is_below(entitlement.on(partition).minimum) => Rule::MinShare,
            Some(_) => Rule::FairShare,
        };
        let node = Some(cluster[claim.tasks[0].node].id.clone());
        let holder = self.party(cluster, victim.app, victim.asked.partition);
        Explanation::new(rule, holder, Some(self.party(cluster, claim.app, partition)), node)
            .with_application(claim.attempt.application())
    }
}
