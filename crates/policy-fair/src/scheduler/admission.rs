//! Admitting an application to a leaf, and moving it to another. In Hadoop:
//! `FairScheduler.addApplication`, `FairScheduler.moveApplication`.

use std::collections::BTreeSet;

use niddy_cluster::{
    Admission, Admitted, Amounts, AppKey, Applicant, AskRules, Calculator, Cluster, Placed,
    QueueKey, Rules, Wait,
};
use niddy_records::QueuePath;

use super::FairScheduler;
use super::tree::Obstacle;
use crate::config::Allocations;

/// Takes applications whose queue is no longer a leaf after a restart.
pub(super) const RECOVERY_QUEUE: &str = "root.recovery";

impl Admission for FairScheduler {
    #[inline]
    fn calculator(&self) -> Calculator {
        self.calculator
    }

    fn normalize(&self, cluster: &Cluster, size: &Amounts, maximum: &Amounts) -> Amounts {
        self.calculator.normalize(size, cluster.minimum(), maximum, &self.allocations.increment)
    }

    fn has_partitions(&self) -> bool {
        false
    }

    fn ask_rules(&self, queue: QueueKey) -> &AskRules {
        &self.queues[queue].settings.ask_rules
    }

    fn check_ask(&self, cluster: &Cluster, app: AppKey, size: &Amounts) -> Result<(), Wait> {
        self.check_size(cluster, self.leaf_of[app], size)
    }

    fn place(&mut self, cluster: &Cluster, applicant: &Applicant<'_>) -> Result<Placed, Wait> {
        let is_settled = |queue: &&str| {
            applicant.recovering
                || (applicant.placed_before
                    && self.can_be_had(&QueuePath::qualify(queue), applicant.user))
        };
        let path = match applicant.queue.filter(is_settled) {
            Some(path) => QueuePath::qualify(path),
            None => self.apply_rules(applicant)?,
        };
        // Admission checks the lists in any case, but only after it has created the queue.
        if cluster.settings().acls_enabled() && !applicant.recovering {
            let nearest = &self.queues[self.queues.nearest(&path)].path;
            self.acls.check_submit(
                nearest,
                applicant.user,
                applicant.groups,
                applicant.real_user,
            )?;
        }
        let existing = self.queues.find(&path).map(|key| &self.queues[key].settings.ask_rules);
        let rules = existing.cloned().unwrap_or_default();
        Ok(Placed { queue: self.through_default_child(path), by_rule: true, priority: 0, rules })
    }

    fn admit(
        &mut self,
        cluster: &Cluster,
        app: AppKey,
        applicant: &Applicant<'_>,
        placed: &Placed,
    ) -> Result<Admitted, Wait> {
        let path = &placed.queue;
        let leaf = match self.find_or_create_leaf(cluster, path) {
            Err(_) if applicant.recovering => self.find_or_create_leaf(cluster, RECOVERY_QUEUE)?,
            found => found?,
        };
        if !applicant.recovering {
            self.acls.check_submit(path, applicant.user, applicant.groups, applicant.real_user)?;
            self.check_size(cluster, leaf, cluster[app].master_size())?;
        }
        self.leaf_of.insert(app, leaf);
        self.queues[leaf].admitted += 1;
        Ok(Admitted { queue: leaf, priority: placed.priority, lifetime: applicant.lifetime })
    }

    fn app_removed(&mut self, _: &Cluster, app: AppKey) {
        if let Some(leaf) = self.leaf_of.remove(app) {
            self.note_departure(leaf);
        }
    }

    fn reserve_room(&mut self, apps: usize) {
        self.attempts.reserve(apps);
    }

    fn take_let_go(&mut self) -> BTreeSet<AppKey> {
        std::mem::take(&mut self.let_go)
    }

    fn move_app(&mut self, cluster: &Cluster, app: AppKey, path: &str) -> Result<QueueKey, Wait> {
        let to = self.leaf_to_move_to(path)?;
        let attempt = (self.attempts.get(app)).ok_or_else(|| {
            Wait::unknown_queue("an application between attempts cannot move".to_owned())
        })?;
        let (from, was_running, user) = (attempt.leaf, attempt.is_running, cluster[app].user);
        if from == to {
            return Ok(to);
        }
        // A running attempt still counts while its move is judged, so it cannot move while its
        // user or a queue above both leaves is at the limit.
        let limit = self.running_limit(cluster, user, to);
        if was_running {
            self.check_room_to_move(cluster, app, to)?;
            limit.map_or(Ok(()), |limit| Err(self.running_wait(cluster, limit)))?;
        }

        self.leave_leaf(cluster, app);
        // Hadoop's `FairScheduler.executeMove` does not charge the master to its new queue, but
        // `FSLeafQueue.removeApp` takes it off that queue in the end.
        if cluster.rules() != Rules::Hadoop {
            self.queues[to].masters_used += &self.attempts[app].master_size;
        }
        if limit.is_none() {
            self.untrack(cluster, app);
            self.attempts[app].leaf = to;
            self.let_run(cluster, app);
        } else {
            self.queues[from].held.remove(app);
            self.attempts[app].leaf = to;
            self.queues[to].held.push(app);
        }
        self.leaf_of.insert(app, to);
        self.queues[to].admitted += 1;
        self.queues[to].clocks.has_had_starved |= self.queues[from].clocks.has_had_starved;
        self.note_departure(from);
        self.queues[to].members_demand += &self.attempts[app].demand;
        self.note_demand_changed(to);
        self.queues.update_lineage(from, |queue| queue.used -= &cluster[app].used);
        self.queues.update_lineage(to, |queue| queue.used += &cluster[app].used);
        self.measure_asks(cluster, app);
        self.reorder_queues(cluster, from);
        self.reorder_lineage(cluster, app);
        if was_running {
            self.release_successors(cluster, user, from);
        }
        Ok(to)
    }

    fn queue_path(&self, queue: QueueKey) -> &str {
        &self.queues[queue].path
    }

    fn find_queue(&self, path: &str) -> Option<QueueKey> {
        self.queues.find(path)
    }

    fn admits(&self, queue: QueueKey, user: &str, groups: &[String]) -> bool {
        self.acls.check_submit(&self.queues[queue].path, user, groups, None).is_ok()
    }

    fn administers(&self, queue: QueueKey, user: &str, groups: &[String]) -> bool {
        self.acls.administers(&self.queues[queue].path, user, groups)
    }
}

impl FairScheduler {
    pub(super) fn find_or_create_leaf(
        &mut self,
        cluster: &Cluster,
        path: &str,
    ) -> Result<QueueKey, Wait> {
        if !Allocations::is_valid_path(path) {
            return Err(Wait::unknown_queue(format!("{path:?} is not the path of a queue")));
        }
        let nearest = self.queues.nearest(path);
        let found = self.queues.create(path, true, &self.allocations, cluster);
        if self.queues.nearest(path) != nearest {
            self.reorder_children(cluster, nearest);
            (self.queues.is_steady_stale, self.cleanup.is_due) = (true, true);
        }
        match found {
            Ok(key) if self.queues[key].is_leaf => Ok(key),
            Ok(_) => Err(Wait::unknown_queue(format!(
                "{path:?} is a parent queue, and only leaves take work"
            ))),
            Err(Obstacle::Leaf(leaf)) => {
                let leaf = &self.queues[leaf].path;
                Err(Wait::unknown_queue(format!(
                    "{path:?} cannot be created under the leaf queue {leaf:?}"
                )))
            }
            Err(Obstacle::Policy(path)) => {
                let policy = self.allocations.policy(&path).name();
                Err(Wait::unknown_queue(format!(
                    "{path:?} cannot be created, since its policy does not fit there"
                ))
                .with_setting(format!("{path}.schedulingPolicy"), policy))
            }
        }
    }

    pub(super) fn leaf_to_move_to(&self, path: &str) -> Result<QueueKey, Wait> {
        let path = self.through_default_child(QueuePath::qualify(path));
        let leaf = self.queues.find(&path).filter(|&key| self.queues[key].is_leaf);
        leaf.ok_or_else(|| {
            Wait::unknown_queue(format!("there is no leaf queue {path:?} to move to"))
        })
    }

    /// Refuses a container that needs a type of which its queue may have none at all.
    pub(super) fn check_size(
        &self,
        cluster: &Cluster,
        leaf: QueueKey,
        size: &Amounts,
    ) -> Result<(), Wait> {
        let maximum = self.maximum(cluster, &self.queues[leaf]);
        if size.all(&maximum, |wanted, most| wanted <= 0 || most != 0) {
            return Ok(());
        }
        let wait = self.maximum_wait(cluster, leaf, size);
        Err(wait.with_note("the queue may have none of a resource type that the container needs"))
    }

    /// Takes an attempt's position, demand and master off its leaf.
    pub(super) fn leave_leaf(&mut self, cluster: &Cluster, app: AppKey) {
        self.clear_position(app);
        let attempt = &self.attempts[app];
        let leaf = &mut self.queues[attempt.leaf];
        leaf.members_demand -= &attempt.demand;
        if attempt.is_running || cluster.rules() != Rules::Hadoop {
            leaf.masters_used -= &attempt.master_size;
        }
        self.note_demand_changed(attempt.leaf);
    }

    /// Checks the maximum of each queue that does not already count what `app` holds.
    fn check_room_to_move(&self, cluster: &Cluster, app: AppKey, to: QueueKey) -> Result<(), Wait> {
        let (used, from) = (&cluster[app].used, self.leaf_of[app]);

        let full =
            (self.queues.lineage(to).take_while(|(key, _)| !self.queues.is_within(from, *key)))
                .find(|(_, queue)| !(used + &queue.used).fits_in(&self.maximum(cluster, queue)));
        full.map_or(Ok(()), |(key, _)| Err(self.maximum_wait(cluster, key, used)))
    }
}
