//! The figures that masters and operators are told: headroom, shares and use. In Hadoop:
//! `FSQueue.getQueueInfo`.

use niddy_cluster::{
    Amounts, AppKey, AppUsage, Cluster, Master, Node, NodeKey, PlaceKey, QueueKey, Table,
};
use niddy_records::QueueReport;

use super::FairScheduler;
use super::queue::Queue;
use crate::rounding;

/// The nodes on an attempt's blacklist, whose free space is no headroom to it.
///
/// Hadoop's `FSAppAttempt.subtractResourcesOnBlacklistedNodes` lists them only when the blacklist
/// changes. So a node that joins later is missed, and one that has left still counts, as empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blacklisted(Option<Box<Listed>>);

#[derive(Clone, Debug, Default)]
struct Listed {
    places: Vec<PlaceKey>,
    nodes: Vec<NodeKey>,
    departed: Option<Amounts>,
}

impl Blacklisted {
    /// Takes a blacklist that the attempt has inherited, which does not count as a change.
    pub(super) fn start_from(&mut self, blacklist: &[PlaceKey]) {
        if self.0.is_some() || !blacklist.is_empty() {
            self.0.get_or_insert_default().places = blacklist.to_vec();
        }
    }

    pub(super) fn node_left(&mut self, key: NodeKey, node: &Node) {
        if let Some(listed) = &mut self.0
            && let Some(index) = listed.nodes.iter().position(|&other| other == key)
        {
            listed.nodes.swap_remove(index);
            *listed.departed.get_or_insert_default() += &node.total;
        }
    }

    /// What is left of `unused` without these nodes.
    #[inline]
    pub(super) fn deduct(&mut self, cluster: &Cluster, app: AppKey, unused: Amounts) -> Amounts {
        let app = &cluster[app];
        if app.blacklist().is_empty() && self.0.as_ref().is_none_or(|it| it.places.is_empty()) {
            return unused;
        }
        let listed = &mut **self.0.get_or_insert_default();
        if app.master != Master::Awaited && app.blacklist() != listed.places {
            let nodes =
                cluster.nodes().iter().copied().filter(|&node| app.has_blacklisted(&cluster[node]));
            *listed =
                Listed { places: app.blacklist().to_vec(), nodes: nodes.collect(), departed: None };
        }
        let free = listed.nodes.iter().map(|&node| &cluster[node].free).chain(&listed.departed);
        free.fold(unused, |left, free| left.shortfall(free))
    }
}

impl FairScheduler {
    /// The maximum of `queue` for the nodes as they are now.
    #[inline]
    pub(crate) fn maximum(&self, cluster: &Cluster, queue: &Queue) -> Amounts {
        if self.is_stale { queue.settings.maximum(cluster.total()) } else { queue.maximum.clone() }
    }

    /// Every queue's figures, each parent before its children.
    pub(super) fn queue_reports(&self, cluster: &Cluster) -> Vec<QueueReport> {
        let mut sums: Table<_, (Amounts, Amounts, usize)> = Table::default();
        for (app, attempt) in self.attempts.iter() {
            for (key, _) in self.queues.lineage(attempt.leaf) {
                let (pending, reserved, held) = sums.entry(key);
                *pending += cluster[app].asks.pending();
                *reserved += &cluster.reserved_by(app);
                *held += usize::from(!attempt.is_running);
            }
        }
        let (steady, types) = (self.queues.steady_shares(cluster), cluster.types());
        let report = |key| {
            let (queue, (pending, reserved, held)) = (&self.queues[key], sums.entry(key));
            let mut report = QueueReport::new(&*queue.path);
            (report.leaf, report.dynamic) = (queue.is_leaf, queue.is_dynamic);
            report.guaranteed = types.named(&steady[key]);
            report.maximum = types.named(&self.maximum(cluster, queue).min(cluster.total()));
            report.fair_share = Some(types.named(&queue.fair_share));
            report.used = types.named(&queue.used);
            (report.pending, report.reserved) = (types.named(pending), types.named(reserved));
            report.active_applications = queue.running_count as usize;
            report.waiting_applications = *held;
            let settings = &queue.settings;
            report.max_running_applications =
                Some(settings.max_running_apps).filter(|&most| most < i32::MAX as u32);
            (report.weight, report.minimum) =
                (Some(settings.weight), Some(types.named(&settings.minimum)));
            (report.preemptable, report.preemptable_within) =
                (settings.is_preemptable, settings.is_preemptable);
            report.order = queue.policy.name().to_owned();
            report.max_container = settings.ask_rules.maximum.as_ref().map(|it| types.named(&it.0));
            if queue.is_leaf {
                report.masters_used = types.named(&queue.masters_used);
                let limit = self.live_master_limit(cluster, queue);
                report.master_limit = limit.map(|limit| types.named(&limit));
                report.max_master_share = settings.max_master_share;
            }
            report
        };
        self.queues.subtree(QueueKey::ROOT).into_iter().map(report).collect()
    }

    /// Hadoop's `SchedulerApplicationAttempt.getResourceUsageReport` measures an application
    /// against its queue's instantaneous share, in memory, and gets that share back from a 32-bit
    /// fraction of the cluster.
    pub(super) fn usage_of(&self, cluster: &Cluster, app: AppKey) -> AppUsage {
        let (total, used) = (cluster.total().memory, cluster[app].used.memory);
        let part = |part, whole| if whole == 0 { 0.0 } else { rounding::utilisation(part, whole) };
        let share = self.queues[self.leaf_of[app]].fair_share.memory;
        AppUsage {
            fair_share: self.fair_share_of(app),
            queue_percent: part(used, rounding::scale_down(total, part(share, total))) * 100.0,
            cluster_percent: part(used, total) * 100.0,
        }
    }
}
