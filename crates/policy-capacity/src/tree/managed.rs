//! Leaves that a managed parent creates, each with its template's capacity or none. In Hadoop:
//! `ManagedParentQueue`, `GuaranteedOrZeroCapacityOverTimePolicy`.
//!
//! A leaf is *activated* while it holds that capacity. New leaves are activated as long as the
//! parent has capacity left. Rebalancing takes it from empty leaves and gives it to those whose
//! applications have waited longest.

use niddy_cluster::{Amounts, Cluster, ConfigError, PartitionKey, QueueKey, Wait};

use super::build::labelled;
use super::entitlement::{Entitlement, Fractions, Source};
use super::{Kind, Origin, Tree};
use crate::partitions::PerPartition;
use crate::{Share, keys};

/// The slack with which fractions of a partition are compared.
const SLACK: f32 = 0.001;

/// What a managed parent gives each leaf on one partition.
#[derive(Clone, Debug, Default)]
pub(super) struct Template {
    leaf: Entitlement,
    /// The part of the partition that activated leaves hold, as a running sum.
    dealt: f32,
}

impl Entitlement {
    /// Leaves a managed leaf with no guarantee, as it is before it is dealt one.
    pub(super) fn withdraw(&mut self, width: usize) {
        (self.fractions.of_parent, self.fractions.of_partition) = (0.0, 0.0);
        self.shares = vec![Share::Percent(0.0); width];
        self.maximum_shares = vec![Share::Percent(self.fractions.maximum_of_parent * 100.0); width];
        self.activated = false;
    }
}

impl Tree {
    pub(super) fn read_template(
        &mut self,
        cluster: &Cluster,
        key: QueueKey,
        problems: &mut Vec<ConfigError>,
    ) {
        let Some(creation) = self[key].options.managed.clone() else { return };
        let (prefix, mixed) = (self[key].prefix.then(keys::MANAGED_TEMPLATE), self.config.mixed);
        self[key].template = Default::default();
        for (label, options) in labelled(&creation.template) {
            let Some(partition) = cluster.find_partition(label) else { continue };
            let source = Source { options, prefix: &prefix, label, is_root: false, mixed };
            problems.extend(source.problems(cluster.types()));
            let queue = &mut *self[key];
            queue.template[partition].leaf.read(&source, cluster.types());
            let uses_amounts = queue.entitlements[PartitionKey::DEFAULT].is_absolute;
            let problem = if !queue.may_use(partition) {
                "the parent may not use this label"
            } else if !uses_amounts && !queue.template[partition].leaf.least.is_zero() {
                "a template can use amounts only if its parent does"
            } else {
                continue;
            };
            let value = options.capacity.as_ref().map(ToString::to_string).unwrap_or_default();
            problems.push(ConfigError::new(prefix.key_on(label, keys::CAPACITY), value, problem));
        }
        self.derive_template(cluster, key);
    }

    /// Under a managed parent that uses amounts, the template's fractions follow from its own
    /// amounts.
    fn derive_template(&mut self, cluster: &Cluster, key: QueueKey) {
        self.derive_template_from(cluster, key, &self[key].entitlements.clone());
    }

    /// The same, as if the parent had these `entitlements`.
    pub(super) fn derive_template_from(
        &mut self,
        cluster: &Cluster,
        key: QueueKey,
        entitlements: &PerPartition<Entitlement>,
    ) {
        let (by, total) = (self.by, cluster.total());
        let queue = &mut *self[key];
        let uses_amounts = |all: &PerPartition<Entitlement>| all[PartitionKey::DEFAULT].is_absolute;
        if !uses_amounts(&queue.entitlements) || !uses_amounts(entitlements) {
            return;
        }
        for (partition, Template { leaf, .. }) in queue.template.iter_mut() {
            let above = &entitlements[partition];
            let most = if leaf.most.is_zero() {
                &above.most
            } else {
                by.min(total, &leaf.most, &above.most)
            };
            let of_parent = by.divide(total, &leaf.least, &above.least);
            let maximum_of_parent = by.divide(total, most, &above.most);
            leaf.fractions = Fractions {
                of_parent,
                of_partition: of_parent * above.fractions.of_partition,
                maximum_of_parent,
                maximum_of_partition: maximum_of_parent * above.fractions.maximum_of_partition,
                by_weight: 0.0,
            };
        }
    }

    /// Under a parent that uses amounts, a leaf starts from the maximum that was derived for the
    /// template (`AutoCreatedLeafQueue.updateCapacitiesToZero`).
    pub(super) fn take_derived_maximum(&mut self, key: QueueKey) {
        let Some(parent) = self[key].parent.map(|parent| &self[parent]) else { return };
        let above = &parent.entitlements[PartitionKey::DEFAULT];
        if above.is_absolute && !self.config.mixed {
            let most = parent.template[PartitionKey::DEFAULT].leaf.fractions.maximum_of_parent;
            let of_partition = most * above.fractions.maximum_of_partition;
            let own = &mut self[key].entitlements[PartitionKey::DEFAULT].fractions;
            (own.maximum_of_parent, own.maximum_of_partition) = (most, of_partition);
        }
    }

    /// Brings the template's parts of each partition up to date, and lists its partitions.
    fn descend_template(&mut self, key: QueueKey) -> Vec<PartitionKey> {
        let mixed = self.config.mixed;
        let queue = &mut *self[key];
        let configured = queue.template.iter_mut().filter(|(_, template)| template.leaf.configured);
        let descend = |(partition, template): (PartitionKey, &mut Template)| {
            template.leaf.fractions.descend_from(&queue.entitlements[partition].fractions, mixed);
            partition
        };
        configured.map(descend).collect()
    }

    pub(super) fn check_room_for_managed(
        &self,
        key: QueueKey,
        refusal: impl Fn(String) -> Wait,
    ) -> Result<(), Wait> {
        let queue = &self[key];
        let Some(creation) = &queue.options.managed else { return Ok(()) };
        if queue.children.len() >= creation.max_queues as usize {
            let key = queue.prefix.key("auto-create-child-queue.max-queues");
            return Err(
                refusal("there are too many".to_owned()).with_setting(key, creation.max_queues)
            );
        }
        let part = |own: &Entitlement| own.fractions.of_partition;
        let dealt = self.sum_of_children(key, part);
        let wanted = part(&queue.template[PartitionKey::DEFAULT].leaf) + dealt;
        if creation.strict && wanted > part(&queue.entitlements[PartitionKey::DEFAULT]) {
            let wait = refusal("its parent's capacity is all given out".to_owned());
            return Err(wait.with_setting(queue.prefix.key(keys::MANAGED_STRICT), true));
        }
        Ok(())
    }

    fn sum_of_children(&self, key: QueueKey, part: impl Fn(&Entitlement) -> f32) -> f32 {
        let own = |&child: &QueueKey| part(&self[child].entitlements[PartitionKey::DEFAULT]);
        self[key].children.iter().map(own).sum()
    }

    pub(super) fn deal_to_new(&mut self, cluster: &Cluster, parent: QueueKey, leaf: QueueKey) {
        let partitions = self.descend_template(parent);
        self.derive_template(cluster, parent);
        for partition in partitions {
            let part = self[parent].template[partition].leaf.fractions.of_partition;
            let activates = self.undealt(parent, partition) + SLACK >= part;
            self.deal_to(cluster, parent, leaf, partition, activates);
            if activates {
                self.set_activated(parent, leaf, partition, true);
            }
        }
    }

    fn undealt(&self, parent: QueueKey, partition: PartitionKey) -> f32 {
        let queue = &self[parent];
        queue.entitlements[partition].fractions.of_partition - queue.template[partition].dealt
    }

    fn set_activated(
        &mut self,
        parent: QueueKey,
        leaf: QueueKey,
        partition: PartitionKey,
        activated: bool,
    ) {
        self[leaf].entitlements[partition].activated = activated;
        let template = &mut self[parent].template[partition];
        let part = template.leaf.fractions.of_partition;
        template.dealt += if activated { part } else { -part };
    }

    /// Gives a leaf the template's capacity, or none. As in Hadoop's
    /// `AutoCreatedLeafQueue.mergeCapacities`, one with none also has a maximum of zero until the
    /// tree is next resolved.
    fn deal_to(
        &mut self,
        cluster: &Cluster,
        parent: QueueKey,
        leaf: QueueKey,
        partition: PartitionKey,
        activates: bool,
    ) {
        let template = self[parent].template[partition].leaf.clone();
        let (total, width) = (&cluster[partition].total, cluster.types().width());
        let own = &mut self[leaf].entitlements[partition];
        let maximum_of_parent = template.fractions.maximum_of_parent;
        let none = Fractions { maximum_of_parent, ..Fractions::default() };
        let by_weight = own.fractions.by_weight;
        own.fractions =
            Fractions { by_weight, ..if activates { template.fractions } else { none } };
        if !activates {
            own.least = Amounts::ZERO;
        }
        own.guarantee = match own.is_absolute && own.fractions.of_partition > 0.0 {
            true => template.least,
            false => total.scale(own.fractions.of_partition.into()),
        };
        own.maximum = total.scale(own.fractions.maximum_of_partition.into());
        let or_percent = |shares: Vec<Share>, percent| match shares.is_empty() {
            true => vec![Share::Percent(percent); width],
            false => shares,
        };
        own.shares = or_percent(template.shares, 0.0);
        own.maximum_shares = or_percent(template.maximum_shares, 100.0);
        self.promise_template(cluster, leaf, partition);
    }

    /// A managed leaf with no capacity measures its use against what it would be given.
    pub(super) fn promise_template(
        &mut self,
        cluster: &Cluster,
        key: QueueKey,
        partition: PartitionKey,
    ) {
        let queue = &self[key];
        let Some(parent) = queue.parent.filter(|_| queue.origin == Origin::Managed) else {
            return;
        };
        let part = self[parent].template[partition].leaf.fractions.of_partition;
        let own = &mut self[key].entitlements[partition];
        let has_none = own.fractions.of_partition == 0.0;
        own.promised = has_none.then(|| cluster[partition].total.scale(part.into()));
    }

    /// A managed parent that rejects submissions when full refuses a refresh once its leaves hold
    /// more of it than it holds of its own parent. That is the comparison in Hadoop's
    /// `ManagedParentQueue.reinitialize`.
    pub(super) fn check_managed_parent(&self, key: QueueKey, strict: bool) -> Option<ConfigError> {
        let part = |own: &Entitlement| own.fractions.of_parent;
        let own = part(&self[key].entitlements[PartitionKey::DEFAULT]);
        let problem = "the leaves' percentages add up to more than the parent's own";
        (strict && own < self.sum_of_children(key, part))
            .then(|| ConfigError::new(self[key].prefix.key(keys::MANAGED_STRICT), true, problem))
    }

    /// Rebalances every managed parent that does not reject submissions when full, and says whether
    /// that changed anything.
    pub(crate) fn rebalance_all(&mut self, cluster: &Cluster) -> bool {
        let mut changed = false;
        for key in self.subtree(QueueKey::ROOT) {
            let queue = &self[key];
            if queue.kind == Kind::ManagedParent
                && !queue.options.managed.as_ref().is_some_and(|set| set.strict)
            {
                changed |= self.rebalance(cluster, key);
            }
        }
        changed
    }

    pub(super) fn rebalance(&mut self, cluster: &Cluster, parent: QueueKey) -> bool {
        let mut leaves = self[parent].children.clone();
        leaves.retain(|&leaf| self[leaf].origin == Origin::Managed);
        leaves.sort_by_cached_key(|&leaf| self[leaf].leaf.oldest());
        let mut changed = false;
        for partition in self.descend_template(parent) {
            let part = self[parent].template[partition].leaf.fractions.of_partition;
            let (activated, others): (Vec<QueueKey>, Vec<QueueKey>) =
                leaves.iter().partition(|&&leaf| self[leaf].entitlements[partition].activated);
            let empty =
                Vec::from_iter(activated.into_iter().filter(|&leaf| !self[leaf].is_occupied()));
            let freed = empty.iter().fold(0.0, |sum, _| sum + part);
            let available = self.undealt(parent, partition) + freed + SLACK;
            let room = if part > 0.0 { (available / part).floor() as usize } else { 0 };
            let waiting = others.into_iter().filter(|&leaf| self[leaf].leaf.oldest().is_some());
            let waiting = Vec::from_iter(waiting.take(room).map(|leaf| (leaf, true)));
            for (leaf, activates) in empty.into_iter().map(|leaf| (leaf, false)).chain(waiting) {
                self.deal_to(cluster, parent, leaf, partition, activates);
                self.set_activated(parent, leaf, partition, activates);
                changed = true;
            }
        }
        self.reorder_children(parent);
        changed
    }
}
