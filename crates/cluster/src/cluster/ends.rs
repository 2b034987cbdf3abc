//! How containers and reservations end. In Hadoop: `SchedulerNode.releaseContainer`.

use niddy_records::{ContainerId, ContainerState};

use super::hash_of;
use crate::{AskChange, Cluster, Container, ContainerKey, Key, NodeKey, Stopping};

impl Cluster {
    /// Takes a container or a reservation out of the cluster. A running container keeps its space
    /// on the node until [`stopped`](Self::stopped), unless it is `gone` from there already.
    #[inline]
    pub fn end(&mut self, key: ContainerKey, gone: bool) -> Container {
        self.withdraw(key, gone);
        self.containers.free(key)
    }

    /// Like [`end`](Self::end), but the key can be read until it is given to [`forget`](Self::forget).
    #[inline]
    pub fn withdraw(&mut self, key: ContainerKey, gone: bool) {
        if self[key].state == ContainerState::Reserved {
            self.lift_reservation(key);
        } else {
            self.discharge(key, gone);
        }
        let hash = hash_of(self.containers[key].id);
        if let Ok(entry) = self.container_keys.find_entry(hash, |&one| one == key) {
            entry.remove();
        }
        self.touch();
    }

    /// Gives up the key of a container that was withdrawn.
    #[inline]
    pub fn forget(&mut self, key: ContainerKey) {
        self.containers.discard(key);
    }

    #[inline]
    fn discharge(&mut self, key: ContainerKey, gone: bool) {
        let container = &self.containers[key];
        let (app, node) = (&mut self.apps[container.app], &mut self.nodes[container.node]);
        app.used -= &container.size;
        self.used -= &container.size;
        if let Some(index) = node.containers.iter().position(|&other| other == key) {
            node.containers.remove(index);
        }
        if container.state == ContainerState::Running && !gone {
            let Container { id, master, marked, created_at, .. } = *container;
            let (size, queue) = (container.size.clone(), app.queue);
            node.stopping.push(Stopping { id, size, queue, master, marked, created_at });
        } else {
            node.free += &container.size;
            self.free_memory.note(node);
            self.partitions[node.partition].free += &container.size;
        }
        if container.state == ContainerState::Allocated {
            app.unfetched.retain(|&other| other != key);
        }
        let slot = self.list_positions[key.index()];
        app.containers.swap_remove(slot as usize);
        if let Some(&moved) = app.containers.get(slot as usize) {
            self.list_positions[moved.index()] = slot;
        }
    }

    /// Asks again for a container that has ended unfetched, since its master never knew of it.
    pub fn put_back(&mut self, key: ContainerKey) -> AskChange {
        self.touch();
        let container = &self.containers[key];
        let asks = &mut self.apps[container.app].asks;
        asks.put_back(container.key, &self.nodes[container.node], container)
    }

    /// Frees the space of a container that had ended earlier, and says whether there was one.
    pub fn stopped(&mut self, node: NodeKey, id: ContainerId) -> bool {
        let node = &mut self.nodes[node];
        let Some(index) = node.stopping.iter().position(|stopping| stopping.id == id) else {
            return false;
        };
        let size = node.stopping.remove(index).size;
        node.free += &size;
        self.free_memory.note(node);
        self.partitions[node.partition].free += &size;
        self.touch();
        true
    }
}
