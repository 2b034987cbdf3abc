//! The limits on how many applications run at once, per user and per queue. In Hadoop:
//! `MaxRunningAppsEnforcer`.

use niddy_cluster::{
    AppKey, Arrivals, Cluster, HeldList, QueueKey, RunningLimits, UserKey, release_held,
};

use super::FairScheduler;

/// One user's attempts, over all queues.
#[derive(Clone, Debug, Default)]
pub(super) struct User {
    running: u32,
    held: Arrivals,
}

/// A running-app limit that has been reached.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reached {
    User(UserKey),
    Queue(QueueKey),
}

impl FairScheduler {
    /// How many attempts `user` runs, and how many they may.
    pub(super) fn user_running(&self, cluster: &Cluster, user: UserKey) -> (u32, u32) {
        let running = self.users.get(user).map_or(0, |user| user.running);
        (running, self.allocations.user_max_running_apps(cluster.user_name(user)))
    }

    /// The limit that keeps `user` from running one more attempt in `leaf`.
    pub(super) fn running_limit(
        &self,
        cluster: &Cluster,
        user: UserKey,
        leaf: QueueKey,
    ) -> Option<Reached> {
        let (running, limit) = self.user_running(cluster, user);
        if running >= limit {
            return Some(Reached::User(user));
        }
        let full = self.queues.lineage(leaf).find(|(_, queue)| queue.is_running_limit_reached());
        full.map(|(key, _)| Reached::Queue(key))
    }

    /// Lets an attempt that is in no list run. The caller reorders it.
    pub(super) fn let_run(&mut self, cluster: &Cluster, app: AppKey) {
        let attempt = &mut self.attempts[app];
        (attempt.is_running, attempt.turn) = (true, self.turns);
        let leaf = attempt.leaf;
        self.queues[leaf].running.insert((cluster[app].started_at, self.turns, app));
        self.turns += 1;
        self.start_sharing(app);
        self.users.entry(cluster[app].user).running += 1;
        self.count_running(leaf, 1);
    }

    /// Makes an attempt that is in no list wait.
    pub(super) fn hold(&mut self, cluster: &Cluster, app: AppKey) {
        self.queues[self.attempts[app].leaf].held.push(app);
        self.users.entry(cluster[app].user).held.push(app);
    }

    /// Takes an attempt out of its leaf's and its user's lists.
    pub(super) fn untrack(&mut self, cluster: &Cluster, app: AppKey) {
        let (leaf, user) = (self.attempts[app].leaf, self.users.entry(cluster[app].user));
        if std::mem::take(&mut self.attempts[app].is_running) {
            user.running -= 1;
            self.queues[leaf].running.remove(&(
                cluster[app].started_at,
                self.attempts[app].turn,
                app,
            ));
            self.stop_sharing(app);
            self.count_running(leaf, -1);
        } else {
            user.held.remove(app);
            self.queues[leaf].held.remove(app);
        }
    }

    /// A queue has a share only while something runs in it, so its first and last attempt change
    /// what its siblings are due.
    fn count_running(&mut self, leaf: QueueKey, change: i32) {
        self.note_claims_changed(leaf);
        let mut has_turned = false;
        self.queues.update_lineage(leaf, |queue| {
            queue.is_division_due |= has_turned;
            let before = queue.running_count;
            queue.running_count = before.saturating_add_signed(change);
            has_turned = before == 0 || queue.running_count == 0;
        });
    }

    /// Lets held attempts take the place of one of `user` that has stopped running in `leaf`.
    pub(super) fn release_successors(&mut self, cluster: &Cluster, user: UserKey, leaf: QueueKey) {
        let was_full = |running: u32, limit: u32| running + 1 == limit;
        let highest = (self.queues.lineage(leaf))
            .filter(|(_, queue)| was_full(queue.running_count, queue.settings.max_running_apps))
            .last();
        let mut lists = Vec::new();
        if let Some((highest, _)) = highest {
            self.gather_lists(highest, &mut lists);
        }
        let (running, limit) = self.user_running(cluster, user);
        lists.extend(was_full(running, limit).then_some(HeldList::User(user)));
        self.release(cluster, &lists, lists.len());
    }

    /// Lets every held attempt run that the limits now allow.
    pub(super) fn release_all_held(&mut self, cluster: &Cluster) {
        let mut lists = Vec::new();
        self.gather_lists(QueueKey::ROOT, &mut lists);
        self.release(cluster, &lists, usize::MAX);
    }

    fn gather_lists(&self, key: QueueKey, lists: &mut Vec<HeldList>) {
        let queue = &self.queues[key];
        if !queue.is_running_limit_reached() {
            lists.extend(queue.is_leaf.then_some(HeldList::Leaf(key)));
            queue.children.iter().for_each(|&child| self.gather_lists(child, lists));
        }
    }

    /// Lets up to `most` of those in the `lists` run.
    fn release(&mut self, cluster: &Cluster, lists: &[HeldList], most: usize) {
        for app in release_held(self, cluster, lists, most) {
            self.queues[self.attempts[app].leaf].held.remove(app);
            self.users.entry(cluster[app].user).held.remove(app);
            self.let_go.insert(app);
            self.reorder_lineage(cluster, app);
        }
    }
}

impl RunningLimits for FairScheduler {
    fn held(&self, list: HeldList) -> &Arrivals {
        match list {
            HeldList::Leaf(leaf) => &self.queues[leaf].held,
            HeldList::User(user) => &self.users[user].held,
        }
    }

    fn is_at_limit(&self, cluster: &Cluster, list: HeldList) -> bool {
        match list {
            HeldList::Leaf(leaf) => {
                self.queues.lineage(leaf).any(|(_, it)| it.is_running_limit_reached())
            }
            HeldList::User(user) => {
                let (running, limit) = self.user_running(cluster, user);
                running >= limit
            }
        }
    }

    fn try_to_run(&mut self, cluster: &Cluster, app: AppKey) -> bool {
        let may_run =
            self.running_limit(cluster, cluster[app].user, self.attempts[app].leaf).is_none();
        if may_run {
            self.let_run(cluster, app);
        }
        may_run
    }
}
