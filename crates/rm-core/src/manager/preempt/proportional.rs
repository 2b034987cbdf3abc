//! Proportional preemption: a round over the policy's queues, at each interval in which one could
//! change anything. In Hadoop: `SchedulingMonitor`.

use niddy_cluster::preemption::Plan;
use niddy_cluster::{ContainerKey, NodeKey};
use niddy_preemption::QueueFigures;
use niddy_preemption::internal::{Assessment, Outcome, Step};
use niddy_records::Millis;

use crate::Effect;
use crate::manager::ResourceManager;

/// What the last round left behind.
#[derive(Clone, Debug, Default)]
pub(super) struct Rounds {
    /// The state in which another round would make the same plan.
    settled_in: Option<(u64, u64)>,
    /// When time alone could change that plan.
    changes_at: Option<Millis>,
    /// Whether that plan, made often enough, kills.
    would_kill: bool,
    assessment: Option<Assessment>,
}

impl ResourceManager {
    /// When a round could next change anything.
    #[inline]
    pub(super) fn next_round(&self) -> Option<Millis> {
        let (state, engine) = (self.state_for_rounds()?, self.preemption.engine.as_ref()?);
        let (rounds, interval) = (&self.preemption.rounds, engine.interval());
        if rounds.settled_in != Some(state) || engine.has_marks() || rounds.would_kill {
            return Some(self.cluster.next_multiple(interval));
        }
        let slot = rounds.changes_at?.checked_next_multiple_of(interval)?;
        Some(slot.max(self.cluster.next_multiple(interval)))
    }

    /// Whether the rounds to come will only make marks and let them lapse.
    pub(super) fn are_rounds_futile(&self) -> bool {
        let rounds = &self.preemption.rounds;
        rounds.settled_in == self.state_for_rounds()
            && !rounds.would_kill
            && rounds.changes_at.is_none()
    }

    #[inline]
    fn state_for_rounds(&self) -> Option<(u64, u64)> {
        Some((self.cluster.version(), self.policy.as_proportional()?.revision()))
    }

    #[inline]
    pub(super) fn run_round(&mut self) {
        if self.next_round().is_none_or(|due| due > self.cluster.now()) || self.is_recovering() {
            return;
        }
        let (Some(policy), Some(engine)) =
            (self.policy.as_proportional_mut(), &mut self.preemption.engine)
        else {
            return;
        };
        let cluster = &self.cluster;
        policy.sort_leaves(cluster);
        let Outcome { mut plan, assessment, changes_at } =
            engine.plan_proportional(cluster, cluster, policy.snapshot(cluster), policy);
        let steps = engine.apply_proportional(cluster, cluster, &mut plan);
        let would_kill = engine.would_kill(cluster.rules(), &plan);
        self.preemption.condemned.retain(|&id, _| cluster.find_container(id).is_some());

        let only_marks = plan.moves.is_empty()
            && plan.drops.is_empty()
            && steps.iter().all(|step| matches!(step, Step::Mark(..) | Step::Spare(_)));
        self.rearrange_reservations(&plan);
        self.carry_out(steps);
        let settled_in = self.state_for_rounds().filter(|_| only_marks);
        self.preemption.rounds =
            Rounds { settled_in, changes_at, would_kill, assessment: Some(assessment) };
    }

    fn rearrange_reservations(&mut self, plan: &Plan) {
        for &(reservation, to) in &plan.moves {
            self.move_reservation(reservation, to);
        }
        // A plan can name a reservation twice, and its key is gone after the first.
        let nodes = Vec::from_iter(plan.drops.iter().map(|&key| self.cluster[key].node));
        nodes.into_iter().for_each(|node| self.drop_reservation(node));
    }

    fn move_reservation(&mut self, key: ContainerKey, to: NodeKey) {
        let Some(policy) = self.policy.as_proportional_mut() else { return };
        let (from, before) = (self.cluster[key].node, self.cluster.record(&self.cluster[key]));
        if self.cluster.move_reservation(from, to).is_ok() {
            policy.reservation_moved(&self.cluster, from, to);
            self.effects.push_back(Effect::Unreserved(before));
            self.effects.push_back(Effect::Reserved(self.cluster.record(&self.cluster[key])));
        }
    }

    /// What the last round of proportional preemption computed for each queue and partition. It is
    /// empty under the Fair policy. It needs the feature `preemption`.
    pub fn preemption_figures(&self) -> Vec<QueueFigures> {
        let assessment = self.preemption.rounds.assessment.as_ref();
        assessment.map(|assessment| assessment.queues(&self.cluster)).unwrap_or_default()
    }
}
