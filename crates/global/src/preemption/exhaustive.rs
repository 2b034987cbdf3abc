//! Tries sets of victims for a whole gang, or against a limit, where choosing node by node failed.
//!
//! The cheapest victim for one task can use up what its queue may lose, so that the next task finds
//! no room. Avoiding that is NP-hard, so this is tried only where there are few victims to choose from.

use niddy_cluster::{AppKey, NodeKey};
use niddy_preemption::internal::{Trial as Rehearsal, fewest_victims};

use super::plan::Victim;
use super::rehearsal::Trial;
use super::search::Searcher;
use crate::placement::Packing;
use crate::shape::Shape;

/// The most victims to choose from, and the most nodes with room or victims.
const MOST_CHOICES: usize = 64;
const MOST_RETRIES: usize = 5_000;

/// A claim whose tasks may go to any of some nodes.
struct Unplaced<'a, 'b> {
    searcher: &'a Searcher<'a>,
    trial: &'a mut Trial<'b>,
    shape: &'a Shape,
    nodes: Vec<NodeKey>,
}

impl Unplaced<'_, '_> {
    fn packing(&self) -> Option<Packing> {
        let rooms = self.nodes.iter().map(|&node| (node, self.trial.room(node)));
        self.shape.pack(self.searcher.cluster, rooms.collect())
    }
}

impl Rehearsal<Victim> for Unplaced<'_, '_> {
    fn fits(&self) -> bool {
        self.trial.limit().is_none() && self.packing().is_some()
    }

    fn try_take(&mut self, victim: &Victim) -> bool {
        self.trial.take_if_fair(victim)
    }

    fn take(&mut self, victim: &Victim) {
        self.trial.take(victim);
    }

    fn give_back(&mut self, victim: &Victim) {
        self.trial.give_back(victim);
    }

    fn are_alike(&self, left: &Victim, right: &Victim) -> bool {
        self.trial.are_alike(left, right)
    }
}

impl Searcher<'_> {
    /// Gives all the tasks of `trial` their nodes, and returns those with the victims that it takes.
    pub(super) fn place_together(
        &mut self,
        trial: &mut Trial<'_>,
        app: AppKey,
        shape: &Shape,
    ) -> Option<(Packing, Vec<Victim>)> {
        let (nodes, candidates) = self.choices(trial, app, shape)?;
        let mut unplaced = Unplaced { searcher: self, trial, shape, nodes };
        candidates.iter().for_each(|victim| unplaced.take(victim));
        let fits_at_best = unplaced.fits();
        candidates.iter().for_each(|victim| unplaced.give_back(victim));
        let mut retries = MOST_RETRIES;
        let victims =
            fits_at_best.then(|| fewest_victims(&mut unplaced, &candidates, &mut retries));
        let found = victims.flatten().and_then(|victims| {
            let packing = unplaced.packing();
            victims.iter().for_each(|victim| unplaced.give_back(victim));
            packing.zip(Some(victims))
        });
        self.work += (MOST_RETRIES - retries) * 4;
        let (packing, victims) = found?;
        packing.iter().for_each(|&(group, node)| trial.add_task(node, &shape.groups[group].size.0));
        Some((packing, victims))
    }

    /// The nodes that could take a task and the victims that could help, unless those are too many.
    fn choices(
        &mut self,
        trial: &mut Trial<'_>,
        app: AppKey,
        shape: &Shape,
    ) -> Option<(Vec<NodeKey>, Vec<Victim>)> {
        let cluster = self.cluster;
        let (mut nodes, mut candidates) = (Vec::new(), Vec::new());
        if trial.limit().is_some() {
            candidates = self.victims_within_limits(trial, shape);
        }
        for &node in cluster.nodes() {
            self.work += 1;
            if !self.may_claim_node(app, shape, node) {
                continue;
            }
            let victims = self.candidates_on(trial, shape, node);
            let has_room = || {
                let room = trial.room(node);
                shape.groups.iter().any(|group| group.size.0.fits_in(&room))
                    && self.may_take_free_room(trial, app, node)
            };
            nodes.extend((!victims.is_empty() || has_room()).then_some(node));
            for victim in victims {
                candidates.extend((!candidates.contains(&victim)).then_some(victim));
            }
            if nodes.len().max(candidates.len()) > MOST_CHOICES {
                return None;
            }
        }
        Some((nodes, candidates))
    }
}
