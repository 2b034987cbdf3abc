//! The tree of queues: its shape, its settings, and what each queue is entitled to. In Hadoop:
//! `CapacitySchedulerQueueManager`, `CSQueueStore`.

mod build;
mod children;
mod entitlement;
mod exact;
mod flexible;
mod legacy;
mod managed;
mod mixed;
mod queue;
mod recovery;
mod refresh;
mod rules;
mod siblings;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use niddy_cluster::{Amounts, Calculator, Cluster, PartitionKey, QueueKey, QueueTree};
pub(crate) use queue::{Kind, Origin, Queue};
pub(crate) use recovery::RECOVERY_QUEUE;
pub(crate) use rules::Rules;

use crate::CapacityConfig;

/// All queues, with the config that they came from. It dereferences to their tree.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub(crate) config: CapacityConfig,
    pub(crate) by: Calculator,
    /// Configured children come in their order, and then created ones in theirs.
    queues: QueueTree<Queue>,
    /// The queues that have each short name.
    names: BTreeMap<String, Vec<QueueKey>>,
}

impl Tree {
    /// The queue with this full path, or the only one with this short name.
    pub(crate) fn find(&self, name: &str) -> Option<QueueKey> {
        self.queues.find(name).or_else(|| match self.names.get(name)?[..] {
            [only] => Some(only),
            _ => None,
        })
    }

    /// Like [`find`](Self::find), but a parent that has a default child stands for that child.
    pub(crate) fn find_for_app(&self, name: &str) -> Option<QueueKey> {
        let key = self.find(name)?;
        let (options, children) = (&self[key].options, &self[key].children);
        let is_default =
            |child: &&QueueKey| Some(&self[**child].name) == options.default_child.as_ref();
        Some(*children.iter().find(is_default).unwrap_or(&key))
    }

    /// Whether several queues have this short name.
    pub(crate) fn is_ambiguous(&self, name: &str) -> bool {
        self.names.get(name).is_some_and(|queues| queues.len() > 1)
    }

    /// Works out the entitlements at and below `top` again, and the limits that its leaves publish.
    /// It returns the queue below which that was done, which may be the parent of `top`.
    pub(crate) fn resolve(&mut self, cluster: &Cluster, top: QueueKey) -> QueueKey {
        let top = if self.config.mixed { self[top].parent.unwrap_or(top) } else { top };
        match self.config.mixed {
            true => self.resolve_mixed(cluster, top),
            false => self.resolve_legacy(cluster, top),
        }
        self.spread_limit(cluster, top, cluster.total());
        self[top].parent.inspect(|&parent| self.relist_children(parent));
        top
    }

    /// Hands `limit` down the tree as an offer of the default partition would, and measures each
    /// queue against its new entitlement on the way.
    fn spread_limit(&mut self, cluster: &Cluster, key: QueueKey, limit: &Amounts) {
        let queue = &mut self[key];
        for (partition, _) in cluster.partitions() {
            queue.measure(cluster, partition);
        }
        if queue.is_leaf() {
            let most = queue.most_to_publish(cluster);
            queue.leaf.published_limit = queue.by.min(cluster.total(), &most, limit).clone();
            return self.derive_max_apps(cluster, key);
        }
        let spare = queue.spare(cluster, PartitionKey::DEFAULT, limit);
        for child in self[key].children.clone() {
            let limit = self[child].limit_within(cluster, PartitionKey::DEFAULT, &spare);
            self.spread_limit(cluster, child, &limit);
        }
        self.reorder_children(key);
    }

    /// A leaf with no limit of its own on applications has its share of the scheduler's.
    fn derive_max_apps(&mut self, cluster: &Cluster, key: QueueKey) {
        let (config, queue) = (&self.config, &mut self.queues[key]);
        let per_queue = config.max_apps_per_queue.filter(|&count| count > 0);
        let whole = per_queue.map_or(*config.max_apps, |count| count.min(*config.max_apps));
        let is_absolute = queue.entitlements[PartitionKey::DEFAULT].is_absolute;
        let unknown_share = config.mixed && cluster.total().is_zero();
        let total = queue.options.max_apps.unwrap_or_else(|| {
            if unknown_share || (per_queue.is_some() && !is_absolute) {
                return whole;
            }
            let share = |(_, entitlement): (_, &entitlement::Entitlement)| {
                (whole as f32 * entitlement.fractions.of_partition) as u32
            };
            queue.entitlements.iter().filter(|(_, e)| e.configured).map(share).max().unwrap_or(0)
        });
        let (percent, factor) = (queue.rules.user_percent, queue.rules.user_factor);
        queue.leaf.max_apps = total;
        queue.leaf.max_apps_per_user = match factor == -1.0 {
            true => total,
            false => total.min((total as f32 * (percent / 100.0) * factor) as u32),
        };
    }

    /// Enters a queue that has no settings yet, as its parent's last child.
    fn add(
        &mut self,
        parent: Option<QueueKey>,
        name: &str,
        kind: Kind,
        origin: Origin,
    ) -> QueueKey {
        let path =
            parent.map_or_else(|| name.to_owned(), |key| format!("{}.{name}", self[key].path));
        let key = self.queues.add(parent, &path, Queue::new(&path, name, kind, origin, self.by));
        if name != "root" {
            self.names.entry(name.to_owned()).or_default().push(key);
        }

        key
    }

    /// Takes out a queue and all below it.
    fn remove(&mut self, top: QueueKey) {
        for (key, queue) in self.queues.remove(top) {
            if let Some(namesakes) = self.names.get_mut(&queue.name) {
                namesakes.retain(|&other| other != key);
                if namesakes.is_empty() {
                    self.names.remove(&queue.name);
                }
            }
        }
    }
}

impl Deref for Tree {
    type Target = QueueTree<Queue>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.queues
    }
}

impl DerefMut for Tree {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.queues
    }
}
