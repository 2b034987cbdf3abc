//! The limits on how many applications run at once, in a queue or of a user. In Hadoop:
//! `CSMaxRunningAppsEnforcer`.

use niddy_cluster::{
    AppKey, Arrivals, Cluster, HeldList, QueueKey, RunningLimits, UserKey, release_held,
};

use super::Phase;
use crate::scheduler::CapacityScheduler;
use crate::tree::Queue;

/// One user's attempts, over all queues.
#[derive(Clone, Debug, Default)]
pub(crate) struct UserApps {
    pub(crate) running: u32,
    held: Arrivals,
}

/// The `max-parallel-apps` limit that has been reached: a user's or a queue's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParallelLimit {
    User,
    Queue(QueueKey),
}

impl Queue {
    /// How many more may run, if there is a limit.
    fn free_places(&self) -> Option<i64> {
        self.rules.max_running.map(|most| i64::from(most) - self.running)
    }

    fn is_at_parallel_limit(&self) -> bool {
        self.free_places().is_some_and(|places| places <= 0)
    }
}

impl CapacityScheduler {
    pub(crate) fn max_running_of(&self, cluster: &Cluster, user: UserKey) -> Option<u32> {
        let config = &self.tree.config;
        config
            .user_max_running
            .get(cluster.user_name(user))
            .copied()
            .or(config.max_running_per_user)
    }

    /// What keeps an attempt of `app` from running now.
    pub(crate) fn parallel_limit(&self, cluster: &Cluster, app: AppKey) -> Option<ParallelLimit> {
        let state = &self.apps[app];
        let running = self.user_apps.get(state.user).map_or(0, |user_apps| user_apps.running);
        if self.max_running_of(cluster, state.user).is_some_and(|most| running >= most) {
            return Some(ParallelLimit::User);
        }
        let limit = self.tree.lineage(state.queue).find(|(_, queue)| queue.is_at_parallel_limit());
        limit.map(|(key, _)| ParallelLimit::Queue(key))
    }

    /// Counts a new attempt as running, or holds it, and says which phase it enters.
    pub(super) fn track_attempt(&mut self, cluster: &Cluster, app: AppKey) -> Phase {
        let is_held = self.parallel_limit(cluster, app).is_some();
        let state = &self.apps[app];
        let user_apps = self.user_apps.entry(state.user);
        if is_held {
            user_apps.held.push(app);
            return Phase::Held;
        }
        user_apps.running += 1;
        self.tree.update_lineage(state.queue, |queue| queue.running += 1);
        Phase::Pending
    }

    /// An attempt that was in `phase` has ended, and may have made a place for a held one.
    pub(super) fn untrack_attempt(&mut self, cluster: &Cluster, app: AppKey, phase: Phase) {
        let (leaf, user) = (self.apps[app].queue, self.apps[app].user);
        let user_apps = self.user_apps.entry(user);
        if phase == Phase::Held {
            return user_apps.held.remove(app);
        }
        user_apps.running -= 1;
        self.tree.update_lineage(leaf, |queue| queue.running -= 1);
        let relieved = self.tree.lineage(leaf).filter(|(_, queue)| queue.free_places() == Some(1));
        let mut lists = relieved.last().map(|(top, _)| self.held_below(top)).unwrap_or_default();
        if self.max_running_of(cluster, user) == Some(self.user_apps[user].running + 1) {
            lists.push(HeldList::User(user));
        }
        self.release(cluster, &lists, lists.len());
    }

    /// After a reload, which may have raised any limit.
    pub(crate) fn release_all(&mut self, cluster: &Cluster) {
        self.release(cluster, &self.held_below(QueueKey::ROOT), usize::MAX);
    }

    /// The leaves that no limit at or below `top` blocks.
    fn held_below(&self, top: QueueKey) -> Vec<HeldList> {
        match &self.tree[top] {
            queue if queue.is_at_parallel_limit() => Vec::new(),
            queue if queue.is_leaf() => vec![HeldList::Leaf(top)],
            queue => queue.children.iter().flat_map(|&child| self.held_below(child)).collect(),
        }
    }

    /// Lets up to `most` of those in the `lists` run.
    fn release(&mut self, cluster: &Cluster, lists: &[HeldList], most: usize) {
        for app in release_held(self, cluster, lists, most) {
            self.delist(app);
            self.user_apps[self.apps[app].user].held.remove(app);
            self.let_go.insert(app);
            self.enter(cluster, app, Phase::Pending);
        }
    }
}

impl RunningLimits for CapacityScheduler {
    fn held(&self, list: HeldList) -> &Arrivals {
        match list {
            HeldList::Leaf(leaf) => &self.tree[leaf].leaf.held,
            HeldList::User(user) => &self.user_apps[user].held,
        }
    }

    fn is_at_limit(&self, cluster: &Cluster, list: HeldList) -> bool {
        match list {
            HeldList::Leaf(leaf) => {
                self.tree.lineage(leaf).any(|(_, it)| it.is_at_parallel_limit())
            }
            HeldList::User(user) => (self.max_running_of(cluster, user))
                .is_some_and(|most| self.user_apps[user].running >= most),
        }
    }

    fn try_to_run(&mut self, cluster: &Cluster, app: AppKey) -> bool {
        let may_run = self.parallel_limit(cluster, app).is_none();
        may_run && self.track_attempt(cluster, app) == Phase::Pending
    }
}
