//! Heartbeats for a driver that plays both the nodes and the masters, and so needs no records.

use std::hint::black_box;

use niddy_cluster::{AppKey, ContainerKey};
use niddy_records::{ApplicationId, ContainerId, ContainerStatus, ExitStatus, Millis};

use super::ResourceManager;
use crate::{Error, Event};

/// A common [`Effect`](crate::Effect), in a few words. `slot` and `position` are as they are there.
/// Where there are further resource types, grants and ends have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brief {
    /// A task was granted.
    Granted {
        /// Its application.
        application: ApplicationId,
        /// Its slot.
        slot: u32,
        /// Its node's position.
        position: usize,
        /// Its memory and vcores.
        size: (i64, i64),
    },
    /// A master has taken a container. These stand for its whole reply.
    Fetched {
        /// The container.
        container: ContainerId,
        /// Its slot.
        slot: u32,
        /// The request that it answers.
        request_id: i64,
    },
    /// A task has ended with success. No reply will tell its master.
    Finished {
        /// Its application.
        application: ApplicationId,
        /// Its memory and vcores.
        size: (i64, i64),
    },
    /// A node is being held for an application. Nothing is said when it is given up.
    Reserved(ApplicationId),
}

/// Briefs that the driver has yet to take.
#[derive(Clone, Debug, Default)]
pub(super) struct Briefs {
    /// Whether the event in hand may have any.
    are_wanted: bool,
    list: Vec<Brief>,
    taken: usize,
}

/// What only a [`driver`](crate::driver) in virtual time needs.
impl ResourceManager {
    /// Like [`apply`](Self::apply), but up to the first [`Effect`](crate::Effect) that has no
    /// [`Brief`], those take the place of effects. Take them first, with [`next_brief`](Self::next_brief).
    pub fn apply_briefly(&mut self, now: Millis, event: &Event) -> Result<(), Error> {
        self.briefly(|core| core.apply(now, event))
    }

    /// The same for a heartbeat of the node at `position`, which reports that the containers in the
    /// slots `finished` have ended with success. No tick may be overdue.
    ///
    /// # Panics
    ///
    /// If there is no such node, or it has no such container.
    #[inline]
    pub fn node_heartbeat_briefly(
        &mut self,
        now: Millis,
        position: usize,
        finished: impl Iterator<Item = u32>,
    ) {
        self.settle_nodes();
        debug_assert!(self.next_deadline().is_none_or(|due| due > now), "a tick is overdue");
        self.cluster.set_now(now.max(self.cluster.now()));
        self.cluster.tick_up_to(now.saturating_add(1));
        let node = self.cluster.nodes()[position];
        self.briefly(|core| {
            for key in finished.map(ContainerKey::from) {
                assert!(core.cluster[key].node == node, "the container is on another node");
                core.finish_briefly(key);
            }
            core.offer_on_heartbeat(node);
            core.settle();
        });
    }

    /// Takes the oldest brief.
    #[inline(always)]
    pub fn next_brief(&mut self) -> Option<Brief> {
        let Briefs { list, taken, .. } = &mut self.briefs;
        let brief = list.get(*taken).copied();
        *taken += 1;
        if brief.is_none() {
            list.clear();
            *taken = 0;
        }
        brief
    }

    /// Reads the entries of a container and its node, so that the processor has them at hand when it
    /// ends. For many containers in a row, that is far quicker than fetching each in its turn.
    #[inline]
    pub fn prefetch(&self, slot: u32, position: usize) {
        if let Some(container) = self.cluster.container(ContainerKey::from(slot))
            && let Some(&node) = self.cluster.nodes().get(position)
        {
            let node = &self.cluster[node];
            black_box((container.size.memory, container.id, container.master));
            black_box((node.free.memory, node.containers.len(), node.total.memory));
        }
    }

    #[inline(always)]
    fn briefly<T>(&mut self, apply: impl FnOnce(&mut Self) -> T) -> T {
        self.briefs.are_wanted = true;
        let result = apply(self);
        self.briefs.are_wanted = false;
        result
    }

    #[inline]
    pub(super) fn has_brief_sizes(&self) -> bool {
        self.cluster.types().further().is_empty()
    }

    /// Whether a brief takes the place of the next effect.
    #[inline]
    pub(super) fn is_brief(&self) -> bool {
        self.briefs.are_wanted && self.effects.is_empty()
    }

    #[inline]
    fn finish_briefly(&mut self, key: ContainerKey) {
        let container = &self.cluster[key];
        if container.master
            || container.awaits_space
            || !(self.is_brief() && self.has_brief_sizes())
        {
            let status = ContainerStatus::new(container.id, ExitStatus::SUCCESS);
            return self.container_finished(key, &status);
        }
        let (application, size) =
            (container.id.application(), (container.size.memory, container.size.vcores));
        self.briefs.list.push(Brief::Finished { application, size });
        self.note_change();
        self.take_out(key, true, true);
        self.cluster.forget(key);
    }

    #[inline]
    pub(super) fn announce_grant_briefly(&mut self, key: ContainerKey) {
        let container = &self.cluster[key];
        self.briefs.list.push(Brief::Granted {
            application: container.id.application(),
            slot: key.into(),
            position: self.cluster[container.node].position,
            size: (container.size.memory, container.size.vcores),
        });
    }

    pub(super) fn announce_reservation_briefly(&mut self, key: ContainerKey) {
        self.briefs.list.push(Brief::Reserved(self.cluster[key].id.application()));
    }

    #[inline]
    pub(super) fn fetch_briefly(&mut self, app: AppKey) {
        self.cluster.fetch(app, |cluster, key| {
            let (container, request_id) = (cluster[key].id, cluster[key].key.request_id);
            self.briefs.list.push(Brief::Fetched { container, slot: key.into(), request_id });
        });
    }
}
