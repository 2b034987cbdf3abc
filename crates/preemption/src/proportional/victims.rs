//! The victims that a round's selectors have chosen so far, and their explanations.

use niddy_cluster::preemption::{Explanation, Group, Party, Rule};
use niddy_cluster::{Amounts, AppKey, ContainerKey, Key, NodeKey, QueueKey};
use niddy_records::ContainerId;

use super::{NodeContainer, QueuePartition, Round};

impl<'a> Round<'a> {
    pub(super) fn is_chosen(&self, key: ContainerKey) -> bool {
        self.chosen.contains(key.index())
    }

    pub(super) fn is_chosen_on_node(&self, container: &NodeContainer<'_>) -> bool {
        match container.key {
            Some(key) => self.is_chosen(key),
            None => self.chosen_ended.iter().any(|(ended, _)| ended.id == container.id),
        }
    }

    pub(super) fn choose(&mut self, key: ContainerKey) {
        self.chosen.grow_and_insert(key.index());
        self.note_attempt(self.cluster[key].id);
    }

    fn note_attempt(&mut self, victim: ContainerId) {
        let next = self.victim_attempts.len();
        self.victim_attempts.entry(victim.attempt()).or_insert(next);
    }

    /// Takes `victims`, which make room for `reservation` on `node`.
    pub(super) fn clear_node(
        &mut self,
        rule: Rule,
        reservation: ContainerKey,
        node: NodeKey,
        victims: &[NodeContainer<'a>],
    ) {
        if self.makes_claims() {
            return self.claim_for_reservation(rule, reservation, node, victims);
        }
        let (claimant, app) = (self.slot_of(reservation), self.cluster[reservation].app);
        victims.iter().for_each(|victim| self.note_attempt(victim.id));
        for same_queue in victims.chunk_by(|one, next| one.queue == next.queue) {
            let ended = same_queue.iter().filter(|victim| victim.key.is_none());
            self.chosen_ended.extend(ended.map(|&victim| (victim, node)));
            let live = same_queue.iter().filter_map(|victim| victim.key).collect();
            self.add_group(
                live,
                Some(app),
                self.explain(rule, same_queue[0].queue, claimant, node),
            );
        }
    }

    /// Why the queue `holder` loses containers on `node` for another.
    pub(super) fn explain(
        &self,
        rule: Rule,
        holder: QueueKey,
        claimant: QueuePartition,
        node: NodeKey,
    ) -> Explanation {
        // Priority takes no notice of ideals, which are not even known yet.
        let party = |slot| match rule {
            Rule::QueuePriority => self.party(slot, &self.resources(slot).guaranteed),
            _ => self.party(slot, &self.figures(slot).ideal),
        };
        let holder = party(QueuePartition { queue: holder, ..claimant });
        Explanation::new(rule, holder, Some(party(claimant)), Some(self.cluster[node].id.clone()))
    }

    pub(super) fn add_group(
        &mut self,
        victims: Vec<ContainerKey>,
        app: Option<AppKey>,
        why: Explanation,
    ) {
        if !victims.is_empty() {
            victims.iter().for_each(|&victim| self.choose(victim));
            self.plan.groups.push(Group { victims, for_app: app, explanation: why });
        }
    }

    pub(super) fn party(&self, slot: QueuePartition, due: &Amounts) -> Party {
        let types = self.cluster.types();
        let (used, due) = (types.named(&self.held(slot)), types.named(due));
        Party::new(self.tree[slot.queue].path.clone(), used, due)
    }

    /// The victims so far, attempt by attempt and then by id, each with where it counts and its
    /// size.
    pub(super) fn victims_so_far(&self) -> Vec<(ContainerId, QueuePartition, &'a Amounts)> {
        let cluster = self.cluster;
        let live = self.plan.groups.iter().flat_map(|group| &group.victims);
        let live = live.map(|&key| (cluster[key].id, self.slot_of(key), &cluster[key].size));
        let ended = self.chosen_ended.iter().map(|(ended, node)| {
            (
                ended.id,
                QueuePartition { partition: self.partition_of(*node), queue: ended.queue },
                ended.size,
            )
        });
        let mut victims: Vec<_> = live.chain(ended).collect();
        victims.sort_by_cached_key(|&(id, ..)| (self.victim_attempts[&id.attempt()], id));
        victims
    }
}
