//! What the cycle remembers beyond the cluster's nodes, applications and containers.
//!
//! These types are part of a stored format. They name everything as the outside does, never by key.

use std::sync::Arc;

use niddy_cluster::{AppKey, AskKey, Cluster, ContainerKey, PartitionKey, QueueKey};
use niddy_records::{ApplicationId, ContainerId, Millis, NodeId, Resource};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::GlobalScheduler;
use crate::history::{Average, Whose};
use crate::holds::Hold;
use crate::placement::{Task, Tasks};
use crate::queues::Ticket;

/// All that a [`GlobalScheduler`] needs, beside its cluster, to go on with the same decisions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    last_ticket: u64,
    tickets: Vec<(SavedQueue, u64)>,
    history: Vec<(Whose, Average)>,
    /// Oldest first.
    holds: Vec<SavedHold>,
    /// The jobs whose leaves wait to hold nodes, in order, each with the ticket at which it joined.
    line: Vec<(ApplicationId, u64)>,
    claims: SavedClaims,
}

/// A queue's path, and a label.
pub(crate) type SavedQueue = (Arc<str>, Arc<str>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedTask {
    /// Its ask's priority and request id.
    ask: (i32, i64),
    size: Resource,
    node: NodeId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedHold {
    application: ApplicationId,
    tasks: Vec<SavedTask>,
    backfill: Vec<ContainerId>,
    overtakers: Vec<ContainerId>,
    is_overtaken: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedClaims {
    pub(crate) claims: Vec<SavedClaim>,
    pub(crate) warned: Vec<(ContainerId, Millis)>,
    pub(crate) preempted: Vec<(ApplicationId, u32)>,
    /// Since when each leaf has been short of its minimum, and of its due.
    pub(crate) clocks: Vec<(SavedQueue, Option<Millis>, Option<Millis>)>,
    /// The asks for which an unfinished round has found no victims.
    pub(crate) failed: Option<Vec<(ApplicationId, (i32, i64))>>,
    pub(crate) is_search_wanted: bool,
    pub(crate) search_not_before: Millis,
    pub(crate) search_began_at: Millis,
    pub(crate) search_again_at: Option<Millis>,
    pub(crate) next_node: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedClaim {
    pub(crate) application: ApplicationId,
    pub(crate) ask: (i32, i64),
    pub(crate) tasks: Vec<SavedTask>,
    /// Each with whether its whole gang goes.
    pub(crate) victims: Vec<(ContainerId, bool)>,
    pub(crate) is_killed: bool,
}

pub(crate) fn ask_key((priority, request_id): (i32, i64)) -> AskKey {
    AskKey { priority, request_id }
}

pub(crate) fn save_tasks(cluster: &Cluster, tasks: &Tasks) -> Vec<SavedTask> {
    let saved = |task: &Task| SavedTask {
        ask: (task.key.priority, task.key.request_id),
        size: cluster.types().named(&task.size),
        node: cluster[task.node].id.clone(),
    };
    tasks.iter().map(saved).collect()
}

pub(crate) fn restore_tasks(cluster: &Cluster, tasks: &[SavedTask]) -> Option<Tasks> {
    let task = |saved: &SavedTask| {
        let (size, node) =
            (cluster.types().dense(&saved.size).ok()?, cluster.find_node(&saved.node)?);
        Some(Task { key: ask_key(saved.ask), size, node })
    };
    tasks.iter().map(task).collect()
}

impl GlobalScheduler {
    pub(crate) fn save_queue(
        &self,
        cluster: &Cluster,
        queue: QueueKey,
        on: PartitionKey,
    ) -> SavedQueue {
        (self.policy.queue_path(queue).into(), Arc::clone(&cluster[on].name))
    }

    pub(crate) fn restore_queue(
        &self,
        cluster: &Cluster,
        (path, label): &SavedQueue,
    ) -> Option<(QueueKey, PartitionKey)> {
        self.policy.find_queue(path).zip(cluster.find_partition(label))
    }

    /// What it remembers now.
    pub fn checkpoint(&self, cluster: &Cluster) -> Checkpoint {
        let id = |app: AppKey| cluster[app].attempt.application();
        let ids = |keys: &[ContainerKey]| Vec::from_iter(keys.iter().map(|&key| cluster[key].id));
        let hold = |hold: &Hold| SavedHold {
            application: id(hold.app),
            tasks: save_tasks(cluster, &hold.tasks),
            backfill: ids(&hold.backfill),
            overtakers: ids(&hold.overtakers),
            is_overtaken: hold.is_overtaken,
        };
        let queues = self.queues.all.iter();
        let queues =
            queues.flat_map(|&queue| self.queues.partitions.iter().map(move |&on| (queue, on)));
        let waiting = queues.filter(|&at| self.queues[at].rank.is_some());
        let mut tickets = Vec::from_iter(
            waiting.map(|at| (self.save_queue(cluster, at.0, at.1), self.queues[at].ticket)),
        );
        tickets.sort_unstable();
        Checkpoint {
            last_ticket: self.queues.tickets,
            tickets,
            history: self.history.averages.iter().map(|(whose, it)| (whose.clone(), *it)).collect(),
            holds: self.holds.order.iter().map(|leaf| hold(&self.holds.by_leaf[leaf])).collect(),
            line: self.holds.line.iter().map(|(app, since)| (id(app), since)).collect(),
            claims: self.save_claims(cluster),
        }
    }

    /// Takes up a checkpoint, once it has been told of the nodes, applications and containers that
    /// go with it. Whatever the checkpoint names that is not there is left out.
    pub fn resume(&mut self, cluster: &Cluster, saved: &Checkpoint) {
        self.refresh_queues(cluster);
        self.history.averages = saved.history.iter().cloned().collect();
        self.restore_tickets(cluster, saved);
        for hold in &saved.holds {
            let tasks = restore_tasks(cluster, &hold.tasks).filter(|tasks| !tasks.is_empty());
            let Some((app, tasks)) = cluster.app_key(hold.application).zip(tasks) else { continue };
            let is_on_own_node =
                |&key: &ContainerKey| tasks.iter().any(|task| task.node == cluster[key].node);
            let [backfill, overtakers] = [&hold.backfill, &hold.overtakers].map(|ids| {
                ids.iter()
                    .filter_map(|&id| cluster.find_container(id))
                    .filter(is_on_own_node)
                    .collect()
            });
            let leaf = self.apps[app].leaf;
            let is_free = tasks.iter().all(|task| self.nodes.states[task.node].held_for.is_none());
            if is_free && !self.holds.is_holding_or_in_line(leaf) {
                self.begin_hold(
                    cluster,
                    leaf,
                    Hold {
                        backfill,
                        overtakers,
                        is_overtaken: hold.is_overtaken,
                        ..Hold::new(app, tasks)
                    },
                );
            }
        }
        for (app, since) in
            saved.line.iter().filter_map(|(id, since)| Some((cluster.app_key(*id)?, *since)))
        {
            self.holds.line_up(self.apps[app].leaf, app, since);
        }
        self.holds.review_all();
        let reserved = cluster.nodes().iter().filter(|&&node| cluster[node].reservation.is_some());
        self.holds.to_show.extend(reserved);
        self.restore_claims(cluster, &saved.claims);
    }

    /// Gives the waiting queues their saved tickets, and new ones to those that had none.
    fn restore_tickets(&mut self, cluster: &Cluster, saved: &Checkpoint) {
        self.queues.tickets = saved.last_ticket.min(u64::MAX / 2);
        let known = |(queue, ticket): &(SavedQueue, u64)| {
            Some((self.restore_queue(cluster, queue)?, *ticket))
        };
        let saved = FxHashMap::from_iter(saved.tickets.iter().filter_map(known));
        let (last, mut given) = (self.queues.tickets, FxHashSet::default());
        self.queues.unserved.clear();
        for on in self.queues.partitions.clone() {
            for queue in self.queues.all.clone() {
                let state = &mut self.queues[(queue, on)];
                (state.rank, state.waiting_children) = Default::default();
            }
            for queue in self.queues.all.clone().into_iter().rev() {
                let ticket =
                    saved.get(&(queue, on)).copied().filter(|&it| it <= last && given.insert(it));
                self.rank_queue(cluster, queue, on, ticket.map_or(Ticket::Keep, Ticket::Saved));
            }
        }
    }
}
