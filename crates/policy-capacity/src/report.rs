//! The figures that the outside sees: headroom, and where queues and applications stand. In Hadoop:
//! `CapacityHeadroomProvider`, `CSQueueInfoProvider`.

use niddy_cluster::{Access, Amounts, AppKey, AppUsage, Cluster, PartitionKey, QueueKey};
use niddy_records::{CapacityTerms, Millis, QueueReport};

use crate::scheduler::CapacityScheduler;
use crate::tree::{Kind, Origin, Queue};
use crate::users::Sharing;

impl CapacityScheduler {
    pub(crate) fn queue_reports(
        &self,
        cluster: &Cluster,
        partition: PartitionKey,
    ) -> Vec<QueueReport> {
        let queues = self.tree.subtree(QueueKey::ROOT);
        let named = |amounts: &Amounts| cluster.types().named(amounts);
        let mut attempts = niddy_cluster::Table::<QueueKey, (usize, usize)>::default();
        for &key in &queues {
            let leaf = &self.tree[key].leaf;
            for (above, _) in self.tree.lineage(key) {
                let (active, waiting) = attempts.entry(above);
                *active += leaf.active.len();
                *waiting += leaf.attempts() - leaf.active.len();
            }
        }
        let report = |key: QueueKey| {
            let queue = &self.tree[key];
            let (own, usage) = (&queue.entitlements[partition], &queue.usage[partition]);
            let mut report = QueueReport::new(&*queue.path);
            report.leaf = queue.is_leaf();
            report.dynamic = queue.origin != Origin::Configured;
            report.state = queue.state;
            report.guaranteed = named(&own.guarantee);
            report.maximum = named(&own.maximum);
            report.used = named(&usage.used);
            report.pending = named(&usage.pending);
            report.reserved = named(&usage.reserved);
            (report.active_applications, report.waiting_applications) = attempts[key];
            let (rules, name) =
                (&queue.rules, |label: PartitionKey| cluster[label].name.to_string());
            (report.max_running_applications, report.weight) = (rules.max_running, own.weight);
            report.capacity = Some(own.fractions.of_parent);
            report.maximum_capacity = Some(own.fractions.maximum_of_parent);
            report.used_capacity = Some(usage.of_guarantee).filter(|used| used.is_finite());
            if let Access::Only(labels, _) = &rules.asks.access {
                report.labels = Some(labels.iter().copied().map(name).collect());
            }
            report.default_label = rules.asks.default_partition.map(name);
            report.preemptable = rules.preemption;
            report.preemptable_within = rules.preemption && rules.intra_queue_preemption;
            let order =
                if queue.is_leaf() { rules.app_order.name() } else { rules.queue_order.name() };
            report.order = order.to_owned();
            report.max_container = rules.asks.maximum.as_ref().map(|(size, _)| named(size));
            if queue.is_leaf() {
                let limit = queue.master_limit(cluster, partition);
                report.masters_used = named(&usage.masters);
                report.master_limit = Some(named(&limit));
                report.max_master_share = Some(own.master_share);
            }
            report.terms = Some(self.terms_of(cluster, queue, partition));
            report
        };
        queues.into_iter().map(report).collect()
    }

    fn terms_of(&self, cluster: &Cluster, queue: &Queue, partition: PartitionKey) -> CapacityTerms {
        let (own, rules, types) = (&queue.entitlements[partition], &queue.rules, cluster.types());
        let mut terms = CapacityTerms::default();
        terms.absolute_capacity = own.fractions.of_partition;
        terms.absolute_maximum = own.fractions.maximum_of_partition;
        let used = queue.usage[partition].of_partition;
        terms.absolute_used = if used.is_finite() { used } else { 0.0 };
        terms.configured_amounts =
            own.is_absolute.then(|| (types.named(&own.least), types.named(&own.most)));
        terms.creates_flexibly = queue.options.creates_flexibly();
        terms.manages_leaves = queue.kind == Kind::ManagedParent;
        terms.priority = rules.priority;
        terms.submit_acl = rules.submitters.to_string();
        terms.administer_acl = rules.administrators.to_string();
        terms.max_applications = queue.leaf.max_apps;
        terms.max_applications_per_user = queue.leaf.max_apps_per_user;
        terms.user_minimum_percent = rules.user_percent;
        terms.user_limit_factor = rules.user_factor;
        terms.default_priority = queue.options.default_priority.unwrap_or(0);
        terms.max_lifetime =
            rules.lifetimes.clamp(Some(Millis::MAX)).filter(|&it| it < Millis::MAX);
        terms.default_lifetime = rules.lifetimes.clamp(None);
        terms.users = queue.user_reports(cluster, partition);
        terms
    }

    pub(crate) fn usage_of(&self, cluster: &Cluster, app: AppKey) -> AppUsage {
        let (state, used) = (&self.apps[app], &cluster[app].used);
        let percent = |total: &Amounts, whole: &Amounts| {
            Some(self.tree.by.divide(total, used, whole) * 100.0)
                .filter(|percent| percent.is_finite())
        };
        let (queue, partition) = (&self.tree[state.queue], state.master_partition);
        let (total, own) = (&cluster[partition].total, &queue.entitlements[partition]);
        let of_queue = if self.tree.by.all_zero(total) {
            // The master's partition has no nodes, and Hadoop's
            // `FiCaSchedulerApp.getResourceUsageReport` falls back on the whole cluster.
            let part = queue.entitlements[PartitionKey::DEFAULT].fractions.of_parent;
            percent(cluster.total(), &cluster.total().scale(part.into()))
        } else {
            percent(total, &own.guarantee)
        };
        AppUsage {
            fair_share: None,
            queue_percent: of_queue.unwrap_or(0.0),
            cluster_percent: percent(cluster.total(), cluster.total()).unwrap_or(0.0),
        }
    }

    /// The headroom over all the partitions that `app` has asked for. It is zero until a leaf has
    /// considered the application. Like any read of a user limit, this brings that up to date.
    #[inline]
    pub(crate) fn read_headroom(&mut self, cluster: &Cluster, app: AppKey) -> Amounts {
        let state = &self.apps[app];
        let Some(leaf) = state.considered_by else { return Amounts::ZERO };
        let leaf = if leaf == QueueKey::ROOT { state.queue } else { leaf };
        let partitions = match &cluster[app].partitions[..] {
            [] => &[PartitionKey::DEFAULT],
            asked => asked,
        };
        let forgets = state.forgets_unlabelled && partitions.len() > 1;
        self.tree[leaf].leaf.users.look_up(&mut self.apps[app]);
        let mut headroom = Amounts::ZERO;
        for &partition in partitions.iter().filter(|&&at| !forgets || at != PartitionKey::DEFAULT) {
            self.tree[leaf].refresh_user_limit(cluster, partition, Sharing::Competing);
            headroom += &self.headroom_on(cluster, app, leaf, partition);
        }
        headroom.memory = headroom.memory.max(0);
        headroom
    }

    #[inline]
    fn headroom_on(
        &self,
        cluster: &Cluster,
        app: AppKey,
        leaf: QueueKey,
        partition: PartitionKey,
    ) -> Amounts {
        let (by, queue, user) = (self.tree.by, &self.tree[leaf], self.apps[app].user);
        let user_limit = queue.user_limit(cluster, user, partition, Sharing::Competing);
        let queue_limit = match partition == PartitionKey::DEFAULT {
            true => &queue.leaf.published_limit,
            false => &queue.entitlements[partition].maximum,
        };
        let held = match &self.apps[app].former_holdings {
            Some(holdings) => &holdings[partition].used,
            None => queue.leaf.users.used(user, partition),
        };
        let (for_user, for_queue) = (
            by.difference(&user_limit, held),
            by.difference(queue_limit, &queue.usage[partition].used),
        );
        let allowed = for_user.min(&for_queue).shortfall(&Amounts::ZERO);
        let total = &cluster[partition].total;
        let free = total - &self.tree[QueueKey::ROOT].usage[partition].used;
        by.min(total, &free, &by.round_down(&allowed, cluster.minimum())).clone()
    }
}
