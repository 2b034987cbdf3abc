//! Clients' questions about queues.

use std::collections::{BTreeSet, HashMap};

use niddy_records::{QueuePath, QueueReport, QueueState};
use niddy_rm_core::Config;
use niddy_yarn_protocol::client::{
    ApplicationFilter, OfQueue, Queue, QueueRights, QueueStatistics, Rights, application_state,
    queue_state, right, scope,
};

use crate::figures::{lineage, signed};
use crate::view::is_fair;
use crate::{Service, User, View, Viewer};

fn fraction(part: i64, whole: i64) -> f32 {
    if whole == 0 { 0.0 } else { part as f32 / whole as f32 }
}

/// The queue that a user means. Fair lets them leave out `root.`, and Capacity all but the last part
/// where only one queue has that (`CSQueueStore`).
pub(crate) fn find_queue<'a>(
    config: &Config,
    queues: &'a [QueueReport],
    name: &str,
) -> Option<&'a QueueReport> {
    let mut meant = queues.iter().filter(|queue| match is_fair(config) {
        true => QueuePath::new(&queue.path).below(QueuePath::ROOT) == Some(name),
        false => QueuePath::new(&queue.path).name() == name,
    });
    let exact = queues.iter().find(|queue| queue.path == name);
    exact.or_else(|| meant.next().filter(|_| meant.next().is_none()))
}

/// A view, with what the answers about its queues need looked up.
struct QueueIndex<'a> {
    view: &'a View,
    children: HashMap<&'a str, Vec<&'a QueueReport>>,
    statistics: HashMap<&'a str, QueueStatistics>,
}

impl Service {
    /// `getQueueUserAcls`.
    pub fn queue_rights(&self, user: &User) -> QueueRights {
        let rights = |QueueReport { path, .. }| {
            let submit = user.passes(|name, groups| self.core.may_submit(&path, name, groups));
            let administer = self.administers(user, &path);
            let rights = [submit.then_some(right::SUBMIT), administer.then_some(right::ADMINISTER)];
            Rights { queue: path, rights: rights.into_iter().flatten().collect() }
        };
        QueueRights { queues: self.core.queues().into_iter().map(rights).collect() }
    }
}

impl View {
    /// The queue that a user means by `name`.
    pub fn queue_named(&self, name: &str) -> Option<&QueueReport> {
        find_queue(&self.config, &self.queues, name)
    }

    /// `getQueueInfo`.
    pub fn queue_info(&self, viewer: &Viewer, request: &OfQueue) -> Option<Queue> {
        let found = self.queue_named(&request.name)?;
        let mut children = HashMap::<_, Vec<_>>::new();
        for queue in &self.queues {
            if let Some(parent) = lineage(&queue.path).nth(1) {
                children.entry(parent).or_default().push(queue);
            }
        }
        let index = QueueIndex { view: self, children, statistics: self.statistics() };
        let mut queue = index.describe(found, request.children, request.recursive);
        if request.applications {
            let live = ApplicationFilter {
                queues: vec![found.path.clone()],
                states: vec![
                    application_state::ACCEPTED,
                    application_state::RUNNING,
                    application_state::FINISHED,
                ],
                scope: scope::VIEWABLE,
                ..ApplicationFilter::default()
            };
            queue.applications = self.application_reports(viewer, &live);
            // One that has finished stays in its queue until its master has exited.
            queue
                .applications
                .retain(|it| it.state != application_state::FINISHED || it.usage.containers > 0);
        }
        Some(queue)
    }

    /// The counts of Hadoop's `QueueMetrics` for each queue. Those of containers leave out labels.
    pub fn statistics(&self) -> HashMap<&str, QueueStatistics> {
        let mut all = HashMap::<_, QueueStatistics>::new();
        for (leaf, counts) in &self.counts {
            for path in lineage(leaf) {
                let sums = all.entry(path).or_default();
                sums.submitted += signed(counts.submitted);
                sums.finished += signed(counts.finished);
                sums.killed += signed(counts.killed);
                sums.failed += signed(counts.failed);
            }
        }
        let mut active = BTreeSet::new();
        for report in
            self.applications.iter().filter(|it| !it.state.has_ended() || it.containers > 0)
        {
            let (details, asks) = (self.details(report.id), self.requests(report.id).iter());
            let labelled = asks.filter(|ask| ask.label().is_some_and(|it| !it.is_empty()));
            let pending = signed(report.pending_containers)
                - labelled.map(|ask| i64::from(ask.count())).sum::<i64>();
            let is_new_user =
                !report.pending.is_zero() && active.insert((&report.queue, &report.user));
            for path in lineage(&report.queue) {
                let sums = all.entry(path).or_default();
                *(if details.attempt_has_run { &mut sums.running } else { &mut sums.pending }) += 1;
                sums.active_users += i64::from(is_new_user);
                sums.containers +=
                    signed(report.containers.saturating_sub(details.labelled_containers));
                sums.pending_containers += pending;
                sums.reserved_containers += signed(report.reservations);
            }
        }
        all
    }
}

impl QueueIndex<'_> {
    fn describe(&self, report: &QueueReport, children: bool, recursive: bool) -> Queue {
        let below = self.children.get(&*report.path).filter(|_| children).into_iter().flatten();
        let share = report.fair_share.as_ref().unwrap_or(&report.guaranteed);
        let QueueReport { used, pending, reserved, .. } = report;
        let queue = Queue {
            state: match report.state {
                QueueState::Stopped => queue_state::STOPPED,
                QueueState::Draining => queue_state::DRAINING,
                _ => queue_state::RUNNING,
            },
            children: below.map(|child| self.describe(child, recursive, recursive)).collect(),
            statistics: QueueStatistics {
                available_mb: (share.memory_mb() - used.memory_mb()).max(0),
                available_vcores: (share.vcores() - used.vcores()).max(0),
                used_mb: used.memory_mb(),
                used_vcores: used.vcores(),
                pending_mb: pending.memory_mb(),
                pending_vcores: pending.vcores(),
                reserved_mb: reserved.memory_mb(),
                reserved_vcores: reserved.vcores(),
                ..self.statistics.get(&*report.path).cloned().unwrap_or_default()
            },
            weight: report.weight.unwrap_or(-1.0),
            ..Queue::default()
        };
        let most = report.max_running_applications.and_then(|most| most.try_into().ok());
        let most = Some(most.unwrap_or(i32::MAX));
        if !self.view.is_fair() {
            return Queue {
                scheduler: "CapacityScheduler".to_owned(),
                name: QueuePath::new(&report.path).name().to_owned(),
                path: Some(report.path.clone()),
                capacity: report.capacity.unwrap_or(0.0),
                maximum_capacity: report.maximum_capacity,
                used_capacity: report.used_capacity.unwrap_or(0.0),
                labels: report.labels.clone().unwrap_or_else(|| vec!["*".to_owned()]),
                default_label: report.default_label.clone(),
                preemption_disabled: !(self.view.config.preemption().is_some()
                    && report.preemptable),
                inner_preemption_disabled: Some(
                    !(self.view.options.preempts_within && report.preemptable_within),
                ),
                max_parallel_applications: most,
                ..queue
            };
        }
        let minimum = report.minimum.clone().unwrap_or_default();
        let vcores = |amount: i64| Some(amount.try_into().unwrap_or(i32::MAX));
        Queue {
            scheduler: "FairScheduler".to_owned(),
            name: report.path.clone(),
            capacity: fraction(share.memory_mb(), self.view.queues[0].maximum.memory_mb()),
            used_capacity: fraction(used.memory_mb(), share.memory_mb()),
            // `FSQueue.getQueueInfo` has this the wrong way round, and the command line undoes that.
            preemption_disabled: report.preemptable,
            minimum_mb: Some(minimum.memory_mb()),
            // Hadoop 3.5.0 sends the maximum's vcores here and none in their own field, which its
            // client takes for the minimum's memory.
            minimum_vcores: vcores(report.maximum.vcores()),
            maximum_mb: Some(report.maximum.memory_mb()),
            reserved_mb: Some(reserved.memory_mb()),
            reserved_vcores: vcores(reserved.vcores()),
            steady_share_mb: Some(report.guaranteed.memory_mb()),
            steady_share_vcores: vcores(report.guaranteed.vcores()),
            max_running_applications: most,
            // Fair keeps none of these for a queue.
            statistics: QueueStatistics {
                available_mb: 0,
                available_vcores: 0,
                active_users: 0,
                ..queue.statistics.clone()
            },
            ..queue
        }
    }
}
