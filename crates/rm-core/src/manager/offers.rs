//! Offering nodes: the policy proposes, the cluster commits, and everyone is told.

use niddy_cluster::{Amounts, Committed, ContainerKey, NodeKey, OfferKind};

use super::{Deferred, ResourceManager};
use crate::Effect;

impl ResourceManager {
    /// Commits the policy's proposals until it has no more.
    #[inline]
    pub(super) fn offer(&mut self, offer: OfferKind) {
        if self.paused_until().is_none() && self.policy.begin_offer(&self.cluster, offer) {
            self.commit_proposals();
        }
    }

    #[inline(never)]
    fn commit_proposals(&mut self) {
        let by = self.policy.calculator();
        while let Some(proposal) = &self.policy.next_proposal(&self.cluster) {
            match self.cluster.commit(proposal, by) {
                Ok(Committed::Granted(key, was_reserved)) => self.granted(key, was_reserved),
                Ok(Committed::Reserved(key)) => self.reserved(key),
                Ok(Committed::Unreserve(key)) => self.drop_reservation(self.cluster[key].node),
                Ok(Committed::Kill(key)) => self.kill_condemned(key),
                Ok(Committed::Warn(key, why)) => self.mark_container(key, why),
                Ok(Committed::Spare(key)) => self.cluster.set_marked(key, false),
                Ok(Committed::Preempt(key, why)) => self.kill_container(key, why),
                Err(refusal) => {
                    tracing::trace!(?refusal, "Proposal refused");
                    break;
                }
            }
        }
    }

    #[inline]
    fn granted(&mut self, key: ContainerKey, was_reserved: bool) {
        self.policy.granted(&self.cluster, key, was_reserved);
        self.announce_grant(key);
    }

    fn reserved(&mut self, key: ContainerKey) {
        self.policy.reserved(&self.cluster, key);
        match self.is_brief() {
            true => self.announce_reservation_briefly(key),
            false => {
                self.effects.push_back(Effect::Reserved(self.cluster.record(&self.cluster[key])))
            }
        }
    }

    /// Hands out the containers of a node whose victims' space has been freed.
    pub(super) fn hand_out_where_space_is_free(&mut self, key: NodeKey) {
        let (cluster, node) = (&self.cluster, &self.cluster[key]);
        let awaiting = node.containers.iter().copied().filter(|&key| cluster[key].awaits_space);
        let mut free =
            awaiting.clone().fold(node.free.clone(), |free, key| free + &cluster[key].size);
        let has_space = |&key: &ContainerKey| {
            free -= &cluster[key].size;
            let fits = !node.is_draining && self.policy.calculator().fits_in(&Amounts::ZERO, &free);
            fits || node.stopping.is_empty()
        };
        for key in Vec::from_iter(awaiting.take_while(has_space)) {
            self.hand_out(key);
        }
    }

    pub(super) fn hand_out(&mut self, key: ContainerKey) {
        self.cluster.set_awaits_space(key, false);
        self.announce_grant(key);
    }

    #[inline]
    fn announce_grant(&mut self, key: ContainerKey) {
        let entry = &self.cluster[key];
        let (node, slot) = (&self.cluster[entry.node], key.into());
        tracing::trace!(container = %entry.id, node = ?node.id.host(), "Container granted");
        if entry.master {
            self.deferred.push_back(Deferred::MasterGranted(entry.id));
        } else if self.is_brief() && self.has_brief_sizes() {
            return self.announce_grant_briefly(key);
        }
        let (position, container) = (node.position, self.cluster.record(entry));
        self.effects.push_back(Effect::Granted { container, position, slot });
    }
}
