//! The selectors under the `mended` rules.
//!
//! Hadoop's selectors take the newest containers wherever they are, whether or not an ask can use
//! the space. These start from the starved asks, and take only what lets one of them be granted.
//! The amounts to take are the same.

use niddy_cluster::preemption::{Claim, Explanation, Rule};
use niddy_cluster::{Amounts, AppKey, ContainerKey, NodeKey, QueueKey, Table};

use super::division::Division;
use super::rehearsed::{RehearsedPartition, VictimRules};
use super::{NodeContainer, QueuePartition, Round};
use crate::rehearsal::{Candidate, FailedSearches, for_app, total};

/// One application's claim on the queues that are over their ideal.
struct AcrossQueues<'a> {
    rule: Rule,
    claimant: QueuePartition,
    to_obtain: &'a mut Table<QueueKey, ToObtain>,
}

/// What is still to be taken from a leaf, and what its masters hold.
struct ToObtain {
    to_take: Amounts,
    masters: Amounts,
}

impl AcrossQueues<'_> {
    fn to_obtain(&self, queue: QueueKey) -> Option<&ToObtain> {
        self.to_obtain.get(queue).filter(|_| queue != self.claimant.queue)
    }
}

impl VictimRules for AcrossQueues<'_> {
    const IS_WITHIN_QUEUE: bool = false;

    fn is_open(&self, round: &Round<'_>, state: &RehearsedPartition<'_>) -> bool {
        round
            .compare(
                &state.rehearsal.held[self.claimant.queue],
                &round.figures(self.claimant).ideal,
            )
            .is_lt()
            && self.to_obtain.iter().next().is_some()
    }

    fn may_take(
        &self,
        round: &Round<'_>,
        state: &RehearsedPartition<'_>,
        size: &Amounts,
        (key, queue): Candidate,
        chosen: &[Candidate],
    ) -> bool {
        let (cluster, claimant) = (round.cluster, self.claimant);
        let Some(to_obtain) = self.to_obtain(queue) else { return false };
        if cluster[key].master {
            let taken = total(cluster, chosen, |(key, of)| of == queue && cluster[key].master);
            if round
                .compare(&(&to_obtain.masters - &taken), &round.tree[queue].master_floor)
                .is_le()
            {
                return false;
            }
        }
        let held = &state.rehearsal.held[queue] - &total(cluster, chosen, |(_, of)| of == queue);
        let ideal = &round.figures(QueuePartition { queue, ..claimant }).ideal;
        let stays_whole = round.compare(&(&held - &cluster[key].size), ideal).is_ge();
        // A queue falls below its ideal only for one that stays within its own, or within its
        // guarantee. So the victim can never claim the space back, and the killing stops.
        let gained = &state.rehearsal.held[claimant.queue] + size;
        let bounds = [&round.figures(claimant).ideal, &round.resources(claimant).guaranteed];
        let stays_within = bounds.iter().any(|bound| round.compare(&gained, bound).is_le());
        stays_whole || (stays_within && round.compare(&held, ideal).is_gt())
    }

    fn note_claim(&mut self, round: &mut Round<'_>, claim: &Claim) {
        for victim in claim.victims.iter().map(|&key| &round.cluster[key]) {
            let queue = round.queue_of(victim.app);
            let Some(to_obtain) = self.to_obtain.get_mut(queue) else { continue };
            to_obtain.to_take -= &victim.size;
            to_obtain.masters -= &victim.size.times(victim.master.into());
            if !round.calculator.any_positive(&to_obtain.to_take) {
                self.to_obtain.remove(queue);
            }
        }
        round.add_victims_of(self.rule, claim);
    }
}

/// One application's claim on the others of its leaf.
struct WithinQueue<'a> {
    division: &'a Division,
    recipient: usize,
    /// Each application's position in the division.
    positions: &'a Table<AppKey, usize>,
    /// By that position, what it has gained so far; negative for a donor.
    gained: &'a mut [Amounts],
    /// What each user would hold.
    users: &'a mut [Amounts],
}

impl WithinQueue<'_> {
    fn tasks(&self, member: usize) -> Amounts {
        let app = &self.division.apps[member];
        &app.used - &app.master - &app.chosen + &self.gained[member]
    }
}

impl VictimRules for WithinQueue<'_> {
    const IS_WITHIN_QUEUE: bool = true;

    fn is_open(&self, round: &Round<'_>, _: &RehearsedPartition<'_>) -> bool {
        round
            .compare(&self.tasks(self.recipient), &self.division.apps[self.recipient].ideal)
            .is_lt()
    }

    fn may_take(
        &self,
        round: &Round<'_>,
        _: &RehearsedPartition<'_>,
        _: &Amounts,
        (key, _): Candidate,
        chosen: &[Candidate],
    ) -> bool {
        let (cluster, victim) = (round.cluster, &round.cluster[key]);
        let Some(&donor) = self.positions.get(victim.app) else { return false };
        let member = &self.division.apps[donor];
        let user = &self.division.users[member.user];
        let from_app = total(cluster, chosen, |(key, _)| cluster[key].app == victim.app);
        let from_user =
            total(cluster, chosen, |(key, _)| cluster[cluster[key].app].user == user.key);
        let user_after = &self.users[member.user] - &from_user - &victim.size;
        !victim.master
            && member.recipients.contains(&self.recipient)
            && round.calculator.any_positive(&(&member.owes + &self.gained[donor]))
            && round.compare(&(self.tasks(donor) - &from_app - &victim.size), &member.ideal).is_ge()
            && (!round.user_limit_first() || round.compare(&user_after, &user.limit).is_gt())
    }

    fn note_claim(&mut self, round: &mut Round<'_>, claim: &Claim) {
        let &Claim { ref size, node, ref victims, .. } = claim;
        let apps = &self.division.apps;
        self.gained[self.recipient] += size;
        for &key in victims {
            let (victim, donor) = (&round.cluster[key], self.positions[round.cluster[key].app]);
            self.gained[donor] -= &victim.size;
            self.users[apps[donor].user] -= &victim.size;
            let explanation =
                round.explain_within(self.division, donor, self.recipient, Some(node));
            round.add_claimed(vec![key], claim.app, explanation);
        }
    }
}

impl<'a> Round<'a> {
    /// Serves the queues below their ideal, the neediest first, from those above theirs.
    pub(super) fn claim_excess(&mut self, rule: Rule) {
        for partition in 0..self.partitions.len() {
            let (to_obtain, claimants) =
                (&mut self.to_obtain(partition), self.claimants(partition));
            if to_obtain.iter().next().is_none() || claimants.is_empty() {
                continue;
            }
            self.rehearse_on(partition, |round, state| {
                for (queue, _) in claimants.into_iter().rev() {
                    let (claimant, mut apps) = (QueuePartition { partition, queue }, Vec::new());
                    round.leaves.serving(queue, &mut apps);
                    state.failed = FailedSearches::default();
                    let mut rules = AcrossQueues { rule, claimant, to_obtain };
                    apps.into_iter().for_each(|app| round.serve_asks(state, &mut rules, app));
                }
            });
        }
    }

    /// Takes those of a selector's `victims` that the ask behind `reservation` needs on `node`.
    pub(super) fn claim_for_reservation(
        &mut self,
        rule: Rule,
        reservation: ContainerKey,
        node: NodeKey,
        victims: &[NodeContainer<'_>],
    ) {
        let (app, slot) = (self.cluster[reservation].app, self.slot_of(reservation));
        let Some(ask) = self.cluster[app].asks.get(self.cluster[reservation].key) else { return };
        self.rehearse_on(slot.partition, |round, state| {
            let rehearsal = &state.rehearsal;
            // Hadoop also kills for the reservation of a queue that is over its own ideal.
            let is_short = rule == Rule::QueuePriority
                || round.compare(&rehearsal.held[slot.queue], &round.figures(slot).ideal).is_lt();
            let is_open = is_short
                && round.may_claim(app, slot.partition)
                && rehearsal.unclaimed(app, ask) > 0
                && rehearsal.suits(app, ask, node);
            let candidates = rehearsal.candidates(victims.iter().filter_map(|victim| victim.key));
            let may_take = |(_, queue): Candidate, _: &[Candidate]| queue != slot.queue;
            let found =
                rehearsal.victims((app, &ask.any.size, node), &candidates, may_take, |_| true);
            if let Some(victims) = found.filter(|_| is_open) {
                let claim = Claim::new(app, ask, node, victims);
                round.add_victims_of(rule, &claim);
                round.apply_claim(state, claim);
            }
        });
    }

    /// Records the victims that a claim takes from other queues.
    fn add_victims_of(&mut self, rule: Rule, claim: &Claim) {
        let (cluster, partition) = (self.cluster, self.partition_of(claim.node));
        let claimant = QueuePartition { partition, queue: cluster[claim.app].queue };
        let queue_of = |&key: &ContainerKey| cluster[cluster[key].app].queue;
        for run in claim.victims.chunk_by(|one, next| queue_of(one) == queue_of(next)) {
            let why = self.explain(rule, queue_of(&run[0]), claimant, claim.node);
            self.add_claimed(run.to_vec(), claim.app, why);
        }
    }

    fn add_claimed(&mut self, victims: Vec<ContainerKey>, app: AppKey, why: Explanation) {
        let why = for_app(why, self.cluster, app, self.leaves.name(app));
        self.add_group(victims, Some(app), why);
    }

    fn to_obtain(&self, partition: usize) -> Table<QueueKey, ToObtain> {
        let mut to_obtain = Table::default();
        for queue in self.leaves().filter(|&queue| self.tree[queue].preemptable) {
            let to_take = self.figures(QueuePartition { partition, queue }).to_take.clone();
            if self.is_positive(&to_take) {
                let mut apps = Vec::new();
                self.leaves.serving(queue, &mut apps);
                let held = apps.iter().flat_map(|&app| &self.cluster[app].containers);
                let masters = held.map(|&key| &self.cluster[key]).filter(|each| each.master);
                let masters = masters.map(|master| &master.size).sum();
                to_obtain.insert(queue, ToObtain { to_take, masters });
            }
        }
        to_obtain
    }

    /// Serves the applications of one leaf that are owed something from those that owe it.
    pub(super) fn claim_within(&mut self, division: &Division) {
        let mut positions = Table::default();
        division.apps.iter().enumerate().for_each(|(at, member)| positions.insert(member.key, at));
        let mut gained = vec![Amounts::ZERO; division.apps.len()];
        let mut users: Vec<Amounts> = division.users.iter().map(|user| user.used.clone()).collect();
        let mut serving = Vec::new();
        self.leaves.serving(division.slot.queue, &mut serving);

        let mut recipients: Vec<usize> =
            division.apps.iter().flat_map(|member| member.recipients.iter().copied()).collect();
        recipients.sort_unstable();
        recipients.dedup();
        // One that the master limit holds back could not use any space.
        recipients.retain(|&recipient| serving.contains(&division.apps[recipient].key));
        self.rehearse_on(division.slot.partition, |round, state| {
            for recipient in recipients {
                let (positions, gained, users) = (&positions, &mut gained[..], &mut users[..]);
                let mut rules = WithinQueue { division, recipient, positions, gained, users };
                state.failed = FailedSearches::default();
                round.serve_asks(state, &mut rules, division.apps[recipient].key);
            }
        });
    }
}
