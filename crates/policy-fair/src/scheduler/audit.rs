//! Checks every running sum and every sorted list against what it is meant to summarise.

use niddy_cluster::{Amounts, AppKey, Cluster, QueueKey, Rules, Table};

use super::FairScheduler;
use super::attempt::Sizes;

impl FairScheduler {
    pub(super) fn recount(&self, cluster: &Cluster) -> Result<(), String> {
        let mut used: Table<QueueKey, Amounts> = Table::default();
        for (app, &leaf) in self.leaf_of.iter() {
            self.queues.lineage(leaf).for_each(|(key, _)| *used.entry(key) += &cluster[app].used);
        }
        if *used.entry(QueueKey::ROOT) != *cluster.used() {
            return Err("the root's use is not the cluster's".to_owned());
        }
        for (key, queue) in self.queues.iter() {
            if let Some(flaw) = self.queue_flaw(cluster, key, used.entry(key)) {
                return Err(format!("{}: {flaw}", queue.path));
            }
        }
        for (app, attempt) in self.attempts.iter() {
            if let Some(flaw) = self.attempt_flaw(cluster, app) {
                return Err(format!("{}: {flaw}", attempt.id));
            }
        }
        Ok(())
    }

    fn queue_flaw(&self, cluster: &Cluster, key: QueueKey, used: &Amounts) -> Option<&'static str> {
        let queue = &self.queues[key];
        let children = || queue.children.iter().map(|&child| &self.queues[child]);
        let keys = || queue.running.iter().map(|(.., app)| app).chain(queue.held.iter());
        let attempts = || keys().map(|&app| &self.attempts[app]);
        let demands =
            children().map(|child| &child.demand).chain(attempts().map(|one| &one.demand));
        let running = children().map(|child| child.running_count).sum::<u32>();
        let positions = children().filter(|child| child.position.is_some()).count()
            + attempts().filter(|attempt| attempt.position.is_some()).count();
        let listed =
            queue.sorted_children.len() + queue.sorted_apps.len() + queue.sorted_masters.len();
        // A leaf may still be listed as having room for a master after its master limit fell, but
        // never as having none after the limit rose.
        let is_at_limit = queue.type_at_master_limit(&(cluster.total() - cluster.used())).is_some();
        let due = |masters| self.position_for(cluster, key, queue.members_ask(masters)?);
        let is_current = |masters| queue.position == due(masters);
        first_flaw([
            (queue.used == *used, "its use is not that of its applications"),
            (queue.members_demand == demands.sum(), "its demand is not that of its members"),
            (
                cluster.rules() == Rules::Hadoop
                    || queue.masters_used == attempts().map(|one| &one.master_size).sum(),
                "it miscounts its masters",
            ),
            (!queue.fair_share.any_negative(), "its share is negative"),
            (queue.running_count == running + queue.running.len() as u32, "it miscounts what runs"),
            (positions == listed, "its order does not match its members'"),
            (
                self.is_stale || is_current(true) || (is_at_limit && is_current(false)),
                "its position is stale",
            ),
        ])
    }

    fn attempt_flaw(&self, cluster: &Cluster, key: AppKey) -> Option<&'static str> {
        let (attempt, app) = (&self.attempts[key], &cluster[key]);
        let leaf = &self.queues[attempt.leaf];
        let is_listed = match attempt.is_running {
            true => leaf.running.contains(&(app.started_at, attempt.turn, key)),
            false => leaf.held.contains(&key),
        };
        let sizes = Sizes::of(app, leaf.calculator(cluster), &self.allocations, cluster.total());
        first_flaw([
            (app.active && app.attempt == attempt.id, "it is not the cluster's attempt"),
            (app.queue == attempt.leaf && is_listed, "it is not in its queue"),
            (!attempt.fair_share(leaf).any_negative(), "its share is negative"),
            (
                attempt.is_demand_due || attempt.demand == &app.used + app.asks.pending(),
                "its demand has changed unnoticed",
            ),
            (
                self.is_stale || Sizes::covers(&attempt.sizes, &sizes),
                "its asks have changed unnoticed",
            ),
            (
                self.is_stale || attempt.position == self.attempt_position(cluster, key),
                "its position is stale",
            ),
        ])
    }
}

fn first_flaw<const N: usize>(checks: [(bool, &'static str); N]) -> Option<&'static str> {
    checks.into_iter().find_map(|(holds, flaw)| (!holds).then_some(flaw))
}
