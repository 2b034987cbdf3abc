//! Checks a snapshot, and loads it into a cluster.

use std::collections::BTreeSet;
use std::hash::Hash;

use niddy_cluster::{
    Amounts, AppKey, AskKey, Cluster, ContainerKey, Key, Level, Locality, Master, NewApp, NewNode,
    NodeKey, PartitionKey, Placement, Proposal, Request, Settings, Table,
};
use niddy_records::{self as records, ApplicationId, Millis, NodeId, Resource};
use rustc_hash::FxHashMap;

use super::queues::Queues;
use super::{App, Container, Snapshot, SnapshotError};
use crate::engine::{Claimant, Naming};

/// A snapshot in dense form. An application's key is its index in the snapshot.
pub(super) struct LoadedSnapshot<'a, Id> {
    pub(super) cluster: Cluster,
    pub(super) queues: Queues<'a>,
    ids: Table<ContainerKey, &'a Id>,
    keys: FxHashMap<&'a Id, ContainerKey>,
    apps: FxHashMap<&'a str, AppKey>,
}

impl<Id: Clone + Eq + Hash> Naming<Id> for LoadedSnapshot<'_, Id> {
    fn id(&self, key: ContainerKey) -> Id {
        self.ids[key].clone()
    }

    fn key(&self, id: &Id) -> Option<ContainerKey> {
        self.keys.get(id).copied()
    }

    fn app(&self, claimant: &Claimant) -> Option<AppKey> {
        self.apps.get(claimant.name.as_deref()?).copied()
    }
}

impl<'a, Id: Eq + Hash> LoadedSnapshot<'a, Id> {
    pub(super) fn new(snapshot: &'a Snapshot<Id>, now: Millis) -> Result<Self, SnapshotError> {
        let cluster = empty_cluster(snapshot)?;
        let queues = Queues::new(snapshot)?;
        let (ids, keys, apps) = Default::default();
        let mut loaded = Self { cluster, queues, ids, keys, apps };

        let (mut nodes, mut apps) = (FxHashMap::default(), FxHashMap::default());
        for node in &snapshot.nodes {
            if nodes.contains_key(&*node.name) {
                return Err(SnapshotError::DuplicateName(node.name.clone()));
            }
            let (id, total) = (NodeId::new(&node.name, 0), dense(&loaded.cluster, &node.size));
            let partition = loaded.cluster.declare_label(&node.label, true);
            nodes.insert(
                &*node.name,
                loaded.cluster.add_node(NewNode { id, rack: "/", partition, total }),
            );
        }
        for (app, number) in snapshot.apps.iter().zip(1..) {
            if apps.insert(&*app.name, loaded.add_app(app, number)?).is_some() {
                return Err(SnapshotError::DuplicateName(app.name.clone()));
            }
        }
        for (index, container) in snapshot.containers.iter().enumerate() {
            let app = apps
                .get(&*container.app)
                .ok_or_else(|| SnapshotError::UnknownApp(container.app.clone()));
            let node = nodes
                .get(&*container.node)
                .ok_or_else(|| SnapshotError::UnknownNode(container.node.clone()));
            let (app, node) = (*app?, *node?);
            loaded.cluster.set_now(container.since);
            let key = match container.reservation {
                true => loaded.reserve(container, app, node)?,
                false => loaded.run(container, app, node, &snapshot.apps[app.index()].label, index),
            };
            loaded.ids.insert(key, &container.id);
            if loaded.keys.insert(&container.id, key).is_some() {
                return Err(SnapshotError::DuplicateContainer(index));
            }
        }
        loaded.apps = apps;
        loaded.cluster.set_now(now);
        loaded.queues.count(&loaded.cluster);
        Ok(loaded)
    }

    fn add_app(&mut self, app: &App, number: u32) -> Result<AppKey, SnapshotError> {
        let (cluster, queue) = (&mut self.cluster, self.queues.leaf(&app.queue)?);
        let partition = cluster.declare_label(&app.label, true);
        let key = cluster.add_app(NewApp {
            id: ApplicationId::new(0, number),
            user: &app.user,
            groups: &[],
            priority: app.priority,
            master: Master::None,
            master_size: Amounts::ZERO,
            master_partition: partition,
            label: None,
        });
        cluster.set_queue(key, queue, app.priority);
        cluster.start_attempt(key, 1, Master::None, false);
        for ((size, count), request_id) in app.asks.iter().zip(1..) {
            set_ask(cluster, key, AskKey { priority: 0, request_id }, size, *count, partition);
        }
        Ok(key)
    }

    fn run(
        &mut self,
        container: &Container<Id>,
        app: AppKey,
        node: NodeKey,
        label: &str,
        index: usize,
    ) -> ContainerKey {
        let cluster = &mut self.cluster;
        let id = cluster[app].attempt.container(index as u64 + 1);
        let mut record = records::Container::new(id, cluster[node].id.clone(), Resource::ZERO);
        record.label = Some(label.into());
        let key =
            cluster.recover(app, node, &record, dense(cluster, &container.size), container.master);
        cluster.set_killable(key, container.condemned);
        key
    }

    /// A cluster reserves only for an ask, so one is made for the moment.
    fn reserve(
        &mut self,
        container: &Container<Id>,
        app: AppKey,
        node: NodeKey,
    ) -> Result<ContainerKey, SnapshotError> {
        let (cluster, key) = (&mut self.cluster, AskKey::default());
        let partition = cluster[app].master_partition;
        set_ask(cluster, app, key, &container.size, 1, partition);
        let placement = Placement { app, key, node, locality: Locality::Any, reclaimed: None };
        let reserved =
            cluster.commit(&Proposal::Reserve(placement), self.queues.calculator(cluster));
        set_ask(cluster, app, key, &container.size, 0, partition);
        let reservation = reserved.ok().and(cluster[node].reservation);
        reservation.ok_or_else(|| SnapshotError::ReservedTwice(container.node.clone()))
    }
}

/// A cluster that knows every resource type of the snapshot, so that nothing later can fail on one.
fn empty_cluster<Id>(snapshot: &Snapshot<Id>) -> Result<Cluster, SnapshotError> {
    let mut types = BTreeSet::new();
    for (owner, amount) in snapshot.amounts() {
        if !Resource::ZERO.fits_in(amount) {
            return Err(SnapshotError::Negative(owner.to_owned()));
        }
        types.extend(amount.further().map(|(name, _)| name));
    }
    let settings = Settings::default().with_minimum_allocation(Resource::ZERO);
    let settings = types.into_iter().fold(settings, Settings::with_resource_type);
    Cluster::new(&settings, 0)
        .map_err(|error| SnapshotError::ResourceType(error.value().to_owned()))
}

pub(super) fn dense(cluster: &Cluster, amount: &Resource) -> Amounts {
    cluster.types().dense(amount).expect("the cluster has every type of its snapshot")
}

fn set_ask(
    cluster: &mut Cluster,
    app: AppKey,
    key: AskKey,
    size: &Resource,
    count: u32,
    partition: PartitionKey,
) {
    let level = Level { size: dense(cluster, size), count, relax: true };
    cluster.update_ask(app, &[Request { key, place: None, level, partition }]);
}
