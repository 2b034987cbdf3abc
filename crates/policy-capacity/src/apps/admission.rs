//! Whether a submission is taken: its queue, ACLs, priority, lifetime and the limits on numbers. In
//! Hadoop: `CapacityScheduler.addApplication`, `AbstractLeafQueue.validateSubmitApplication`.

use std::collections::BTreeSet;

use niddy_cluster::{
    Admission, Admitted, Amounts, AppKey, Applicant, AskRules, Calculator, Cluster, Master, Placed,
    QueueEntry, QueueKey, Reason, Rules, UserKey, Wait,
};
use niddy_records::QueueState;

use super::{AppState, Phase};
use crate::config::Options;
use crate::scheduler::CapacityScheduler;
use crate::tree::{Origin, Queue, RECOVERY_QUEUE};
use crate::{Acl, keys, mapping};

impl Admission for CapacityScheduler {
    fn calculator(&self) -> Calculator {
        self.tree.by
    }

    fn normalize(&self, cluster: &Cluster, size: &Amounts, maximum: &Amounts) -> Amounts {
        self.tree.by.normalize(size, cluster.minimum(), maximum, cluster.minimum())
    }

    fn has_partitions(&self) -> bool {
        true
    }

    fn ask_rules(&self, queue: QueueKey) -> &AskRules {
        &self.tree[queue].rules.asks
    }

    /// Chooses the queue and the priority, and checks the ACLs. Nothing is created yet.
    fn place(&mut self, cluster: &Cluster, applicant: &Applicant<'_>) -> Result<Placed, Wait> {
        let can_be_had = |name| match self.tree.find_for_app(name) {
            Some(key) => self.tree[key].is_leaf(),
            None => self.tree.plan(name).is_ok(),
        };
        // The plain `Scheduler`'s jobs have no master. It refuses such a restart, and loses nothing.
        if applicant.recovering
            && applicant.master != Master::None
            && cluster.rules() != Rules::Hadoop
            && applicant.queue.is_some_and(|name| !can_be_had(name))
        {
            return Ok(Placed {
                queue: RECOVERY_QUEUE.to_owned(),
                by_rule: true,
                priority: applicant.priority.unwrap_or(0),
                rules: AskRules::default(),
            });
        }
        let is_settled = applicant.recovering
            || (applicant.placed_before && applicant.queue.is_some_and(can_be_had));
        let mapped = if is_settled { None } else { mapping::place(&self.tree, applicant)? };
        let by_rule = mapped.is_some() || is_settled;
        let name = mapped.as_deref().or(applicant.queue).unwrap_or(mapping::DEFAULT_QUEUE);
        let checks_acls = cluster.settings().acls_enabled() && !applicant.recovering;
        let Some(key) = self.tree.find_for_app(name) else {
            let plan = self.tree.plan(name)?;
            if checks_acls {
                self.check_acls(plan.parent, &self.tree.planned_options(&plan), applicant)?;
            }
            let priority = applicant.priority.unwrap_or(0).min(cluster.settings().max_priority());
            return Ok(Placed {
                queue: name.to_owned(),
                by_rule,
                priority,
                rules: AskRules::default(),
            });
        };
        let queue = self.leaf(key)?;
        let priority = match applicant.priority {
            Some(priority) if applicant.recovering => priority,
            wanted => allowed_priority(cluster, queue, applicant.user, applicant.groups, wanted)?,
        };
        if checks_acls {
            self.check_acls(key, &[], applicant)?;
        }
        Ok(Placed {
            queue: queue.path.to_string(),
            by_rule,
            priority,
            rules: queue.rules.asks.clone(),
        })
    }

    fn admit(
        &mut self,
        cluster: &Cluster,
        app: AppKey,
        applicant: &Applicant<'_>,
        placed: &Placed,
    ) -> Result<Admitted, Wait> {
        let admitted = self.take_in(cluster, applicant, placed, |this, leaf| {
            this.check_queue_takes(cluster, leaf, cluster[app].user)
        })?;
        self.apps.insert(app, AppState::new(cluster, app, admitted.queue, admitted.priority));
        Ok(admitted)
    }

    fn app_removed(&mut self, cluster: &Cluster, app: AppKey) {
        self.delist(app);
        self.stop_asking(cluster, app);
        if let Some(state) = self.apps.remove(app) {
            self.count_out(state.queue);
        }
    }

    fn reserve_room(&mut self, apps: usize) {
        self.apps.reserve(apps);
    }

    fn take_let_go(&mut self) -> BTreeSet<AppKey> {
        std::mem::take(&mut self.let_go)
    }

    fn move_app(&mut self, cluster: &Cluster, app: AppKey, to: &str) -> Result<QueueKey, Wait> {
        self.move_to(cluster, app, to).inspect(|_| self.recount_killable(cluster))
    }

    fn set_priority(
        &mut self,
        cluster: &Cluster,
        app: AppKey,
        wanted: i32,
    ) -> Option<Result<i32, Wait>> {
        let state = &self.apps[app];
        let (user, groups) = (cluster.user_name(state.user), cluster.groups(state.user));
        let allowed =
            allowed_priority(cluster, &self.tree[state.queue], user, groups, Some(wanted));
        // Hadoop's `CapacityScheduler.updateApplicationPriority` takes a return to the first
        // priority for no change.
        if let Ok(priority) = allowed
            && priority != state.first_priority
        {
            // A held application waits its turn by age, whatever its priority.
            let is_ranked = state.phase != Phase::Held;
            if is_ranked {
                self.delist(app);
            }
            self.apps[app].ordering.priority = priority;
            if is_ranked {
                self.enlist(app);
            }
        }
        Some(allowed)
    }

    fn queue_path(&self, queue: QueueKey) -> &str {
        &self.tree[queue].path
    }

    fn longest_lifetime(&self, queue: QueueKey) -> Option<niddy_records::Millis> {
        self.tree[queue].rules.lifetimes.longest.filter(|&longest| longest > 0)
    }

    fn find_queue(&self, path: &str) -> Option<QueueKey> {
        self.tree.find(path)
    }

    fn admits(&self, queue: QueueKey, user: &str, groups: &[String]) -> bool {
        self.tree.lineage(queue).any(|(_, queue)| queue.rules.submitters.allows(user, groups))
            || self.administers(queue, user, groups)
    }

    fn administers(&self, queue: QueueKey, user: &str, groups: &[String]) -> bool {
        self.tree.lineage(queue).any(|(_, queue)| queue.rules.administrators.allows(user, groups))
    }
}

impl CapacityScheduler {
    /// Counts an application into its leaf, if that `has_room` for a new one.
    pub(super) fn take_in(
        &mut self,
        cluster: &Cluster,
        applicant: &Applicant<'_>,
        placed: &Placed,
        has_room: impl FnOnce(&mut Self, QueueKey) -> Result<(), Wait>,
    ) -> Result<Admitted, Wait> {
        let key = self.find_or_create(cluster, &placed.queue)?;
        let queue = self.leaf(key)?;
        let mut priority = placed.priority;
        if applicant.recovering {
            self.tree.update_lineage(key, |queue| {
                if queue.state == QueueState::Stopped {
                    queue.state = QueueState::Draining;
                }
            });
        } else {
            self.check_cluster_has_room()?;
            if queue.origin == Origin::Managed && !placed.by_rule {
                let note = "only a mapping rule can place an application here";
                return Err(Wait::unknown_queue(note).in_queue(&queue.path));
            }
            if let mapped @ Some(_) = self.workflow_priority(key, applicant.tags) {
                let Applicant { user, groups, .. } = applicant;
                priority = allowed_priority(cluster, queue, user, groups, mapped)?;
            }
            has_room(self, key)?;
        }
        self.count_in(cluster, key);
        let lifetime = self.tree[key].rules.lifetimes.clamp(applicant.lifetime);
        Ok(Admitted { queue: key, priority, lifetime })
    }

    pub(super) fn leaf(&self, key: QueueKey) -> Result<&QueueEntry<Queue>, Wait> {
        let queue = &self.tree[key];
        let parent = || Wait::unknown_queue(format!("{} is not a leaf queue", queue.path));
        queue.is_leaf().then_some(queue).ok_or_else(parent)
    }

    /// One ACL on the way up from the leaf is enough. `planned` are the queues still to be created
    /// below `nearest`.
    fn check_acls(
        &self,
        nearest: QueueKey,
        planned: &[Options],
        applicant: &Applicant<'_>,
    ) -> Result<(), Wait> {
        let existing = self.tree.lineage(nearest).map(|(_, queue)| &queue.rules);
        let existing = existing.flat_map(|rules| [&rules.submitters, &rules.administrators]);
        let planned =
            planned.iter().flat_map(|set| set.submitters.iter().chain(&set.administrators));
        let admits = |acl: &Acl| {
            acl.allows(applicant.user, applicant.groups) || acl.allows_through(applicant.real_user)
        };
        if existing.chain(planned).any(admits) {
            return Ok(());
        }
        let queue = &self.tree[nearest];
        Err(Wait::new(Reason::Acl)
            .in_queue(&queue.path)
            .with_note(format!("the user {:?} may not submit", applicant.user))
            .with_setting(queue.prefix.key("acl_submit_applications"), &queue.rules.submitters))
    }

    fn find_or_create(&mut self, cluster: &Cluster, path: &str) -> Result<QueueKey, Wait> {
        if let Some(key) = self.tree.find(path) {
            return Ok(key);
        }
        let mut plan = match self.tree.plan(path) {
            Err(_) if path == RECOVERY_QUEUE => {
                let key = self.tree.add_recovery_queue(cluster);
                self.resolve(cluster, QueueKey::ROOT);
                return Ok(key);
            }
            plan => plan?,
        };
        loop {
            let parent = plan.parent;
            let key = self.tree.create_next(cluster, &mut plan)?;
            self.resolve(cluster, parent);
            if self.tree[key].is_leaf() {
                return Ok(key);
            }
        }
    }

    fn workflow_priority(&self, leaf: QueueKey, tags: &[String]) -> Option<i32> {
        let config = &self.tree.config;
        let tags = tags.iter().rev().filter(|_| !config.workflow_priorities.is_empty());
        let workflow =
            |tag: String| tag.trim().strip_prefix(&config.workflow_tag_prefix).map(str::to_owned);
        let workflow = tags.map(|tag| tag.to_lowercase()).find_map(workflow)?;
        let below_root = self.tree.lineage(leaf).filter(|(_, queue)| queue.parent.is_some());
        let mut entries = below_root.map(|(_, queue)| (queue.path.to_string(), workflow.clone()));
        entries.find_map(|entry| config.workflow_priorities.get(&entry).copied())
    }

    fn check_cluster_has_room(&self) -> Result<(), Wait> {
        let (admitted, most) = (self.tree[QueueKey::ROOT].admitted, *self.tree.config.max_apps);
        if admitted < most {
            return Ok(());
        }
        Err(Wait::new(Reason::MaxApplications)
            .with_note("the cluster has all the applications that it may hold")
            .with_number("applications", admitted)
            .with_number("limit", most)
            .with_setting(keys::global(keys::MAX_APPS), most))
    }

    /// Whether a leaf takes one more application of `user`.
    pub(super) fn check_queue_takes(
        &mut self,
        cluster: &Cluster,
        leaf: QueueKey,
        user: UserKey,
    ) -> Result<(), Wait> {
        check_running(&self.tree[leaf])?;
        let is_limited = self.tree[leaf].origin != Origin::Managed;
        let (held, most) = (self.tree[leaf].leaf.attempts(), self.tree[leaf].leaf.max_apps);
        if is_limited && held >= most as usize {
            return Err(self.too_many(leaf, held, most));
        }
        self.tree[leaf].get_or_add_user(cluster, user);
        let queue = &self.tree[leaf];
        let held = queue.leaf.users.get(user).map_or(0, |user| user.apps());
        if is_limited && held >= queue.leaf.max_apps_per_user {
            let wait = self.too_many(leaf, held as usize, queue.leaf.max_apps_per_user);
            return Err(wait.with_note("the user has all the applications that they may hold"));
        }
        self.tree.lineage(leaf).try_for_each(|(_, queue)| check_running(queue))
    }

    pub(super) fn too_many(&self, leaf: QueueKey, held: usize, most: u32) -> Wait {
        let (queue, config) = (&self.tree[leaf], &self.tree.config);
        let wait = Wait::new(Reason::MaxApplications)
            .in_queue(&queue.path)
            .with_number("applications", held)
            .with_number("limit", most);
        match (queue.options.max_apps, config.max_apps_per_queue) {
            (None, Some(count @ 1..)) => {
                wait.with_setting(keys::global(keys::MAX_APPS_PER_QUEUE), count)
            }
            // With no capacity, no share of the scheduler's limit would help.
            (None, _) if queue.leaf.max_apps > 0 => {
                wait.with_setting(keys::global(keys::MAX_APPS), *config.max_apps)
            }
            _ => wait.with_setting(queue.prefix.key(keys::MAX_APPS), queue.leaf.max_apps),
        }
    }

    pub(super) fn count_in(&mut self, cluster: &Cluster, leaf: QueueKey) {
        self.tree[leaf].last_submission = cluster.now();
        self.tree.update_lineage(leaf, |queue| queue.admitted += 1);
    }

    pub(super) fn count_out(&mut self, leaf: QueueKey) {
        self.tree.update_lineage(leaf, |queue| {
            queue.admitted -= 1;
            if queue.state == QueueState::Draining && !queue.is_occupied() {
                queue.state = QueueState::Stopped;
            }
        });
        self.monitors.wake();
    }
}

pub(super) fn check_running(queue: &QueueEntry<Queue>) -> Result<(), Wait> {
    if queue.state == QueueState::Running {
        return Ok(());
    }
    let wait = Wait::new(Reason::QueueStopped).in_queue(&queue.path);
    Err(wait.with_setting(queue.prefix.key(keys::STATE), "STOPPED"))
}

/// The priority that `user` gets in `queue` for asking for `wanted`.
pub(super) fn allowed_priority(
    cluster: &Cluster,
    queue: &QueueEntry<Queue>,
    user: &str,
    groups: &[String],
    wanted: Option<i32>,
) -> Result<i32, Wait> {
    let settings = cluster.settings();
    let acls = if settings.acls_enabled() { &queue.rules.priority_acls[..] } else { &[] };
    let mut own = acls.iter().filter(|entry| entry.acl.allows(user, groups));
    let default = || own.clone().next_back().and_then(|entry| entry.default);
    let priority = wanted.or_else(default).or(queue.options.default_priority).unwrap_or(0);
    let priority = priority.min(settings.max_priority());
    let highest = own.next().map(|entry| entry.highest);
    if acls.is_empty() || Some(priority) <= highest {
        return Ok(priority);
    }
    let allowed = highest.map_or("none".to_owned(), |highest| format!("max_priority={highest}"));
    Err(Wait::new(Reason::Acl)
        .in_queue(&queue.path)
        .with_note(format!("the user {user:?} may not use priority {priority}"))
        .with_setting(queue.prefix.key("acl_application_max_priority"), allowed))
}
