//! Grants what victims were killed for, under the `mended` rules.
//!
//! The container enters the books in the step that kills its victims, so nobody else can take its
//! place on the node or under a queue's maximum. It is handed out once the node has freed the space.

use niddy_cluster::preemption::Claim;
use niddy_cluster::{
    Amounts, AppKey, Committed, ContainerKey, Locality, Placement, Proposal, Rules,
};

use crate::manager::ResourceManager;

impl ResourceManager {
    pub(super) fn grant_claim(&mut self, claim: &Claim) {
        self.trade_reservation(claim);
        let (cluster, node) = (&self.cluster, &self.cluster[claim.node]);
        let Some(ask) = cluster[claim.app].asks.get(claim.key) else { return };
        let names = |place| ask.at(place).is_some_and(|it| it.count > 0 && it.size == claim.size);
        let locality = match (names(node.rack), names(node.name)) {
            (true, true) => Locality::Node,
            (true, false) => Locality::Rack,
            (false, _) => Locality::Any,
        };
        let stopping: Amounts = node.stopping.iter().map(|ended| &ended.size).sum();
        let Claim { app, key, node, .. } = *claim;
        let placement = Placement { app, key, node, locality, reclaimed: Some(Box::new(stopping)) };
        let committed = self.cluster.commit(&Proposal::Grant(placement), self.policy.calculator());
        debug_assert!(committed.is_ok(), "a claim was rehearsed, and is refused: {committed:?}");
        if let Ok(Committed::Granted(container, _)) = committed {
            self.cluster.set_awaits_space(container, true);
            self.policy.granted(&self.cluster, container, false);
            self.hand_out_where_space_is_free(node);
        }
    }

    /// Whether nodes may still be rejoining after a restart, while no claim could be granted.
    pub(super) fn is_recovering(&self) -> bool {
        self.paused_until().is_some() && self.cluster.rules() == Rules::Mended
    }

    /// Something has arrived, ended or changed, so those who have lost may claim again.
    #[inline]
    pub(in crate::manager) fn note_change(&mut self) {
        self.preemption.engine.iter_mut().for_each(|engine| engine.losers.note_change());
    }

    /// A container is about to fail, be released or be preempted.
    #[inline]
    pub(in crate::manager) fn note_end(&mut self, key: ContainerKey) {
        if let Some(engine) = &mut self.preemption.engine
            && self.cluster.rules() == Rules::Mended
        {
            engine.losers.note_end(&self.cluster, key);
        }
    }

    /// A master has asked for more than it did.
    pub(in crate::manager) fn note_ask(&mut self, app: AppKey) {
        self.preemption.engine.iter_mut().for_each(|it| it.losers.note_ask(&self.cluster[app]));
    }

    /// Gives up one reservation of the claim's ask: that on its node, or else the newest.
    fn trade_reservation(&mut self, claim: &Claim) {
        let held = self.cluster[claim.app].reservations.iter();
        let held =
            held.map(|&key: &ContainerKey| &self.cluster[key]).filter(|it| it.key == claim.key);
        if let Some(node) = held.map(|it| it.node).max_by_key(|&node| node == claim.node) {
            self.drop_reservation(node);
        }
    }
}
