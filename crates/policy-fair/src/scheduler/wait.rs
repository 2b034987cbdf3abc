//! Why an application waits, by the same tests that an offer applies. Nothing here changes state.

use niddy_cluster::{
    Amounts, AppKey, AppUsage, Ask, Cluster, Inspection, PartitionKey, QueueKey, Reason, Wait,
    WaitGroup,
};
use niddy_records::QueueReport;

use super::FairScheduler;
use super::running::Reached;
use crate::config::QueueSettings;

/// The first thing that stands in an application's way. It becomes a [`Wait`] only if someone asks.
enum Limit<'a> {
    /// With `None`, the limit allows it now, but Hadoop's
    /// `MaxRunningAppsEnforcer.updateRunnabilityOnAppRemoval` has not let it run.
    Running(Option<Reached>),
    Masters(&'a Ask),
    Maximum(QueueKey, &'a Ask),
    Space(&'a Ask),
}

impl Inspection for FairScheduler {
    fn reason(&self, cluster: &Cluster, app: AppKey) -> Option<Reason> {
        match self.binding_limit(cluster, app)? {
            Limit::Running(_) => Some(Reason::MaxRunningApps),
            Limit::Masters(_) => Some(Reason::MasterLimit),
            Limit::Maximum(..) => Some(Reason::QueueMaximum),
            Limit::Space(ask) => cluster.space_reason(&cluster[app], ask, None, self.calculator),
        }
    }

    fn wait(&self, cluster: &Cluster, app: AppKey) -> Option<Wait> {
        match self.binding_limit(cluster, app)? {
            Limit::Running(Some(reached)) => Some(self.running_wait(cluster, reached)),
            Limit::Running(None) => {
                let note = "it was held by a running-app limit, and is looked at again when an \
                            application ends or the queues are reloaded";
                Some(Wait::new(Reason::MaxRunningApps).with_note(note))
            }
            Limit::Masters(ask) => self.master_wait(cluster, self.leaf_of[app], &ask.any.size),
            Limit::Maximum(queue, ask) => Some(self.maximum_wait(cluster, queue, &ask.any.size)),
            Limit::Space(ask) => cluster.space_wait(&cluster[app], ask, None, self.calculator),
        }
    }

    fn wait_group(&self, cluster: &Cluster, app: AppKey) -> Option<WaitGroup> {
        WaitGroup::of(&cluster[app], self.attempts.get(app)?.is_running.into(), false)
    }

    fn queues(&self, cluster: &Cluster, _: PartitionKey) -> Vec<QueueReport> {
        self.queue_reports(cluster)
    }

    fn app_usage(&self, cluster: &Cluster, app: AppKey) -> AppUsage {
        self.usage_of(cluster, app)
    }

    fn audit(&self, cluster: &Cluster) -> Result<(), String> {
        self.recount(cluster)
    }
}

impl FairScheduler {
    fn binding_limit<'a>(&self, cluster: &'a Cluster, key: AppKey) -> Option<Limit<'a>> {
        let (app, attempt) = (&cluster[key], self.attempts.get(key)?);
        let first = app.asks.iter().next()?;
        let Some(largest) = cluster.largest_node() else { return Some(Limit::Space(first)) };
        if !attempt.is_running {
            return Some(Limit::Running(self.running_limit(cluster, app.user, attempt.leaf)));
        }
        if self.is_over_master_share(cluster, key) {
            return Some(Limit::Masters(first));
        }
        let full_for = |ask: &Ask| {
            let mut lineage = self.queues.lineage(attempt.leaf);
            lineage.find(|(_, queue)| {
                !(&queue.used + &ask.any.size).fits_in(&self.maximum(cluster, queue))
            })
        };
        // An offer passes over the asks that cannot run, and stops at the first that could.
        let could_run = |ask: &&Ask| ask.any.size.fits_in(largest) && full_for(ask).is_none();
        Some(match (app.asks.iter().find(could_run), full_for(first)) {
            (None, Some((queue, _))) => Limit::Maximum(queue, first),
            (ask, _) => Limit::Space(ask.unwrap_or(first)),
        })
    }

    pub(super) fn running_wait(&self, cluster: &Cluster, reached: Reached) -> Wait {
        let wait = Wait::new(Reason::MaxRunningApps);
        let (wait, key, (running, limit)) = match reached {
            Reached::User(user) => {
                let name = cluster.user_name(user);
                let key = self.key_of_user(name);
                let note = format!("{name:?} runs as many applications as they may");
                (wait.with_note(note), key, self.user_running(cluster, user))
            }
            Reached::Queue(queue) => {
                let queue = &self.queues[queue];
                let is_set = |settings: &QueueSettings| settings.max_running_apps.is_some();
                let key = self.key_of(&queue.path, is_set, "maxRunningApps", "queueMaxAppsDefault");
                (
                    wait.in_queue(&queue.path),
                    key,
                    (queue.running_count, queue.settings.max_running_apps),
                )
            }
        };
        wait.with_number("running", running).with_number("limit", limit).with_setting(key, limit)
    }

    fn master_wait(&self, cluster: &Cluster, leaf: QueueKey, size: &Amounts) -> Option<Wait> {
        let leaf = &self.queues[leaf];

        let is_set = |settings: &QueueSettings| settings.max_master_share.is_some();
        let key = self.key_of(&leaf.path, is_set, "maxAMShare", "queueMaxAMShareDefault");
        let limit = self.live_master_limit(cluster, leaf)?;
        let wait = Wait::new(Reason::MasterLimit)
            .in_queue(&leaf.path)
            .with_amounts(cluster.types(), [size, &leaf.masters_used, &limit])
            .with_setting(key, leaf.settings.max_master_share?);
        let wanted = size + &leaf.masters_used;
        let mut exceeded = (0..limit.width()).filter(|&index| wanted.get(index) > limit.get(index));
        Some(match exceeded.all(|index| leaf.fair_share.get(index) == 0) {
            true => wait.with_note("masters have used up their share of what the cluster has left"),
            false => wait,
        })
    }

    /// The wait of `size` more for the maximum of `key`.
    pub(super) fn maximum_wait(&self, cluster: &Cluster, key: QueueKey, size: &Amounts) -> Wait {
        let (queue, types) = (&self.queues[key], cluster.types());
        let (setting, value) = &queue.settings.maximum_setting;
        // A type without a bound shows as the cluster's total.
        let limit = (self.maximum(cluster, queue))
            .zip(cluster.total(), |most, total| if most == i64::MAX { total } else { most });
        Wait::new(Reason::QueueMaximum)
            .in_queue(&queue.path)
            .with_amounts(types, [size, &queue.used, &limit])
            .with_setting(setting, value)
    }

    /// The key that limits how many applications a user runs.
    pub(super) fn key_of_user(&self, user: &str) -> String {
        match self.allocations.config.user_max_running_apps.contains_key(user) {
            true => format!("user.{user}.maxRunningApps"),
            false => "userMaxAppsDefault".to_owned(),
        }
    }

    /// The key that gives a queue a setting: its own `name`, unless only the `default` is set.
    pub(super) fn key_of(
        &self,
        path: &str,
        is_set: impl Fn(&QueueSettings) -> bool,
        name: &str,
        default: &str,
    ) -> String {
        let own = self.allocations.declared(path);
        match own.is_some_and(|own| is_set(own) || !is_set(&self.allocations.config.defaults)) {
            true => format!("{path}.{name}"),
            false => default.to_owned(),
        }
    }
}
