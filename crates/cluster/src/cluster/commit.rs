//! Containers and reservations: the one place where they begin. In Hadoop:
//! `SchedulerNode.allocateContainer`, `AppSchedulingInfo.allocate`.

use niddy_records::{self as records, ContainerId, ContainerState};

use super::hash_of;
use crate::preemption::Explanation;
use crate::{
    Amounts, AppKey, AskKey, Asked, Calculator, Cluster, Container, ContainerKey, Key, Locality,
    Master, NodeKey, PartitionKey, Placement, Proposal,
};

/// What a proposal came to.
#[derive(Clone, Debug)]
pub enum Committed {
    /// A container was granted; `true` if it was a reservation until now.
    Granted(ContainerKey, bool),
    /// A node was reserved.
    Reserved(ContainerKey),
    /// This reservation, which still exists, is to be given up.
    Unreserve(ContainerKey),
    /// This container, which still exists, is to be killed.
    Kill(ContainerKey),
    /// This container is to be warned.
    Warn(ContainerKey, Explanation),
    /// Its warning is to be withdrawn.
    Spare(ContainerKey),
    /// This container, which still exists, is to be preempted.
    Preempt(ContainerKey, Explanation),
}

/// Why a proposal was not committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    /// The application does not want that container.
    NotAsked,
    /// The node has no room for it.
    NoRoom,
    /// The node is reserved already.
    AlreadyReserved,
    /// The node has no such reservation.
    NotReserved,
    /// Preemption has not condemned the container.
    NotKillable,
}

impl Cluster {
    /// Checks a proposal against the cluster, and applies it if it holds.
    #[inline]
    pub fn commit(&mut self, proposal: &Proposal, by: Calculator) -> Result<Committed, Refused> {
        match *proposal {
            Proposal::Grant(ref placement) => self.grant(placement, by),
            Proposal::Fulfil(ref placement) => self.fulfil(placement, by),
            Proposal::Reserve(ref placement) => self.reserve(placement),
            Proposal::Unreserve(node) => {
                self[node].reservation.map(Committed::Unreserve).ok_or(Refused::NotReserved)
            }
            Proposal::Kill(key) if self[key].killable => Ok(Committed::Kill(key)),
            Proposal::Kill(_) => Err(Refused::NotKillable),
            Proposal::Warn(key, ref why) => Ok(Committed::Warn(key, why.clone())),
            Proposal::Spare(key) => Ok(Committed::Spare(key)),
            Proposal::Preempt(key, ref why) => Ok(Committed::Preempt(key, why.clone())),
        }
    }

    #[inline]
    fn grant(&mut self, placement: &Placement, by: Calculator) -> Result<Committed, Refused> {
        let size = placement.size(self).ok_or(Refused::NotAsked)?.clone();
        let asked = self.take_ask(placement, &size, by)?;
        let key = self.create(placement, &size, ContainerState::Allocated, asked);
        self.hand_out(key);
        Ok(Committed::Granted(key, false))
    }

    #[inline(never)]
    fn fulfil(&mut self, placement: &Placement, by: Calculator) -> Result<Committed, Refused> {
        let own =
            |&key: &ContainerKey| (self[key].app, self[key].key) == (placement.app, placement.key);
        let key = self[placement.node].reservation.filter(own).ok_or(Refused::NotReserved)?;
        let asked = self.take_ask(placement, &self[key].size.clone(), by)?;
        self.lift_reservation(key);
        let container = &mut self.containers[key];
        (container.state, container.asked) = (ContainerState::Allocated, asked);
        self.hand_out(key);
        Ok(Committed::Granted(key, true))
    }

    #[inline(never)]
    fn reserve(&mut self, placement: &Placement) -> Result<Committed, Refused> {
        let Placement { app, node, locality, .. } = *placement;
        if self[node].reservation.is_some() {
            return Err(Refused::AlreadyReserved);
        }
        let ask = self[app].asks.get(placement.key).filter(|ask| ask.any.count > 0);
        let asked = Asked::nothing(ask.ok_or(Refused::NotAsked)?.partition, locality);
        let size = placement.size(self).ok_or(Refused::NotAsked)?.clone();
        let key = self.create(placement, &size, ContainerState::Reserved, asked);
        self.apps[app].reservations.push(key);
        self.nodes[node].reservation = Some(key);
        self.free_memory.note(&self.nodes[node]);
        self.reserved_nodes += 1;
        self.touch();
        Ok(Committed::Reserved(key))
    }

    #[inline(always)]
    fn take_ask(
        &mut self,
        placement: &Placement,
        size: &Amounts,
        by: Calculator,
    ) -> Result<Asked, Refused> {
        let node = &self.nodes[placement.node];
        let fits_with = |reclaimed: &Amounts| by.fits_in(size, &(&node.free + reclaimed));
        if !by.fits_in(size, &node.free) && !placement.reclaimed.as_deref().is_some_and(fits_with) {
            return Err(Refused::NoRoom);
        }
        let asks = &mut self.apps[placement.app].asks;
        asks.take(placement.key, node, placement.locality, size).ok_or(Refused::NotAsked)
    }

    #[inline(always)]
    fn create(
        &mut self,
        placement: &Placement,
        size: &Amounts,
        state: ContainerState,
        asked: Asked,
    ) -> ContainerKey {
        let app = &mut self.apps[placement.app];
        app.last_container += 1;
        let id = app.attempt.container(app.last_container);
        self.enter(id, placement, size, state, asked)
    }

    #[inline(always)]
    fn enter(
        &mut self,
        id: ContainerId,
        &Placement { app, key, node, .. }: &Placement,
        size: &Amounts,
        state: ContainerState,
        asked: Asked,
    ) -> ContainerKey {
        let (granted_on, created_at) = (self.nodes[node].partition, self.now);
        let (key, container) = self.containers.add_with(|| Container {
            id,
            app,
            node,
            key,
            size: Amounts::ZERO,
            state,
            asked,
            granted_on,
            created_at,
            master: false,
            marked: false,
            killable: false,
            awaits_space: false,
        });
        container.size.clone_from(size);
        let rehash = |&key: &ContainerKey| hash_of(self.containers[key].id);
        self.container_keys.insert_unique(hash_of(id), key, rehash);
        key
    }

    /// Charges a new grant, and leaves it for the master to fetch unless it is the master.
    #[inline]
    fn hand_out(&mut self, key: ContainerKey) {
        self.charge(key);
        let container = &mut self.containers[key];
        let app = &mut self.apps[container.app];
        if app.master == Master::Awaited {
            app.master = Master::Granted;
            (container.master, container.state) = (true, ContainerState::Acquired);
        } else {
            app.unfetched.push(key);
        }
    }

    #[inline]
    fn charge(&mut self, key: ContainerKey) {
        let container = &mut self.containers[key];
        let (app, node) = (&mut self.apps[container.app], &mut self.nodes[container.node]);
        if self.list_positions.len() <= key.index() {
            self.list_positions.resize(key.index() + 1, 0);
        }
        self.list_positions[key.index()] = app.containers.len() as u32;
        app.containers.push(key);
        app.used += &container.size;
        node.containers.push(key);
        node.free -= &container.size;
        self.free_memory.note(node);
        self.partitions[node.partition].free -= &container.size;
        self.used += &container.size;
        self.touch();
    }

    pub(super) fn lift_reservation(&mut self, key: ContainerKey) {
        let container = &self.containers[key];
        let app = &mut self.apps[container.app];
        if let Some(index) = app.reservations.iter().position(|&other| other == key) {
            app.reservations.remove(index);
        }
        self.nodes[container.node].reservation = None;
        self.free_memory.note(&self.nodes[container.node]);
        self.reserved_nodes -= 1;
    }

    /// Enters a container that was running before a restart, and whose id is not known.
    pub fn recover(
        &mut self,
        app: AppKey,
        node: NodeKey,
        record: &records::Container,
        size: Amounts,
        master: bool,
    ) -> ContainerKey {
        let key = AskKey { priority: record.priority.value(), request_id: record.request_id };
        let label = record.label.as_deref().and_then(|label| self.find_partition(label));
        let locality = Locality::Any;
        let asked = Asked::nothing(label.unwrap_or(PartitionKey::DEFAULT), locality);
        let placement = Placement { app, key, node, locality, reclaimed: None };
        let key = self.enter(record.id, &placement, &size, ContainerState::Running, asked);
        self.containers[key].master = master;
        self.charge(key);
        // A caller that restarts without a new epoch must still never see an id twice.
        let app = &mut self.apps[app];
        if app.attempt == record.id.attempt() {
            app.last_container = app.last_container.max(record.id.number());
        }
        key
    }

    /// Hands an application its new containers, oldest first.
    #[inline]
    pub fn fetch(&mut self, app: AppKey, mut take: impl FnMut(&Self, ContainerKey)) {
        for &key in &self.apps[app].unfetched {
            self.containers[key].state = ContainerState::Acquired;
            take(self, key);
        }
        self.apps[app].unfetched.clear();
    }

    /// Notes that a fetched container has started.
    #[inline]
    pub fn launched(&mut self, key: ContainerKey) {
        let state = &mut self.containers[key].state;
        if *state == ContainerState::Acquired {
            *state = ContainerState::Running;
        }
    }

    /// The container under a key that may have been given up since.
    #[inline]
    pub fn container(&self, key: ContainerKey) -> Option<&Container> {
        self.containers.get(key)
    }

    /// Sets whether a container's master has been warned.
    pub fn set_marked(&mut self, key: ContainerKey, marked: bool) {
        self.containers[key].marked = marked;
        self.touch();
    }

    /// Sets whether lazy preemption may kill a container.
    pub fn set_killable(&mut self, key: ContainerKey, killable: bool) {
        self.containers[key].killable = killable;
        self.touch();
    }

    /// Keeps a new grant from its master until its space is free, or lets the master fetch it.
    pub fn set_awaits_space(&mut self, key: ContainerKey, awaits: bool) {
        let container = &mut self.containers[key];
        let unfetched = &mut self.apps[container.app].unfetched;
        container.awaits_space = awaits;
        unfetched.retain(|&other| other != key);
        unfetched.extend((!awaits && container.state == ContainerState::Allocated).then_some(key));
        self.touch();
    }

    /// Moves a reservation, with its id and time, to a node that has none.
    pub fn move_reservation(
        &mut self,
        from: NodeKey,
        to: NodeKey,
    ) -> Result<ContainerKey, Refused> {
        if self[to].reservation.is_some() {
            return Err(Refused::AlreadyReserved);
        }
        let key = self.nodes[from].reservation.take().ok_or(Refused::NotReserved)?;
        self.nodes[to].reservation = Some(key);
        self.containers[key].node = to;
        self.free_memory.note(&self.nodes[from]);
        self.free_memory.note(&self.nodes[to]);
        self.touch();
        Ok(key)
    }
}
