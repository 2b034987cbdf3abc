//! Keeps each queue's members sorted. A change to one attempt reorders it and the queues above it.
//! In Hadoop: `FSLeafQueue.fetchAppsWithDemand`.

use niddy_cluster::{Amounts, AppKey, Cluster, QueueKey};

use super::FairScheduler;
use super::attempt::{Sizes, weight};
use crate::rank::{Rank, Standing};
use crate::schedulables::{Position, SmallestAsk, SortedSchedulables};

impl FairScheduler {
    /// Sums up an attempt's asks anew, and says whether that has changed anything.
    pub(super) fn measure_asks(&mut self, cluster: &Cluster, app: AppKey) -> bool {
        let Some(attempt) = self.attempts.get_mut(app) else { return false };
        let by = self.queues[attempt.leaf].calculator(cluster);
        let sizes = Sizes::of(&cluster[app], by, &self.allocations, cluster.total());
        std::mem::replace(&mut attempt.sizes, sizes) != attempt.sizes
    }

    /// Reservations move nobody's rank, but can reach or leave the cap on them.
    #[inline]
    pub(super) fn note_reservations(&mut self, cluster: &Cluster, app: AppKey) {
        let Some(attempt) = self.attempts.get(app) else { return };
        let leaf = &self.queues[attempt.leaf];
        let held = attempt.position.as_ref().map(|position| position.smallest_ask.parts());
        if attempt.smallest_ask(&cluster[app], leaf, &self.allocations, cluster) != held {
            self.reorder_lineage(cluster, app);
        }
    }

    /// Reorders an application and every queue above it.
    pub(super) fn reorder_lineage(&mut self, cluster: &Cluster, app: AppKey) {
        if self.attempts.get(app).is_some() {
            self.note_if_demand_changed(cluster, app);
            self.reorder_attempt(cluster, app);
        }
        self.reorder_queues(cluster, self.leaf_of[app]);
    }

    /// The same, after a container has only changed what they use. It is the way of nearly every
    /// grant and end, and seldom does more than move ranks.
    #[inline(always)]
    pub(super) fn charge(&mut self, cluster: &Cluster, app: AppKey, change: impl Fn(&mut Amounts)) {
        let (total, width) = (cluster.total(), cluster.types().width());
        let (leaf, mut is_same_ask) = (self.leaf_of[app], true);
        if let Some(attempt) = self.attempts.get(app) {
            let has_asks = attempt.sizes.is_some() || attempt.position.is_some();
            self.note_if_demand_changed(cluster, app);
            is_same_ask = !has_asks || self.reorder_attempt(cluster, app);
        }
        let mut key = leaf;
        loop {
            let queue = &mut self.queues[key];
            change(&mut queue.used);
            is_same_ask &=
                queue.keeps_position_up_to.as_ref().is_some_and(|it| queue.used.fits_in(it));
            let (parent, has_position) = (queue.parent, queue.position.is_some());
            if !is_same_ask {
                is_same_ask = self.reorder_queue(cluster, key);
            } else if let Some(parent) = parent.filter(|_| has_position) {
                let [above, queue] = self.queues.pair_mut([parent, key]);
                let standing = Standing::new(above.policy, queue.load(), total, width);
                if let Some(position) = &mut queue.position {
                    above.sorted_children.rerank(key, position, standing);
                }
            }
            let Some(parent) = parent else { return };
            key = parent;
        }
    }

    /// Reorders an attempt in its leaf, and says whether its smallest ask is still the same. The
    /// caller reorders the leaf afterwards.
    #[inline(never)]
    pub(super) fn reorder_attempt(&mut self, cluster: &Cluster, app: AppKey) -> bool {
        let (attempt, entry) = (&mut self.attempts[app], &cluster[app]);
        let leaf = &mut self.queues[attempt.leaf];
        let wanted = attempt.smallest_ask(entry, leaf, &self.allocations, cluster);
        if wanted != attempt.position.as_ref().map(|position| position.smallest_ask.parts()) {
            self.reposition_attempt(cluster, app);
            return false;
        }
        let width = cluster.types().width();
        let standing = Standing::new(leaf.policy, attempt.load(entry), cluster.total(), width);
        if let Some(position) = &mut attempt.position {
            leaf.sorted_mut(attempt.needs_master).rerank(app, position, standing);
        }
        true
    }

    #[inline(never)]
    fn reposition_attempt(&mut self, cluster: &Cluster, app: AppKey) {
        self.set_position(app, self.attempt_position(cluster, app));
    }

    /// Takes an attempt out of its leaf's order, before it changes leaf or gets its master.
    pub(super) fn clear_position(&mut self, app: AppKey) {
        self.set_position(app, None);
    }

    #[inline]
    fn set_position(&mut self, app: AppKey, position: Option<Position>) {
        let attempt = &mut self.attempts[app];
        let sorted = self.queues[attempt.leaf].sorted_mut(attempt.needs_master);
        sorted.reposition(app, &mut attempt.position, position);
    }

    /// The position that an attempt should have now.
    #[inline]
    pub(super) fn attempt_position(&self, cluster: &Cluster, app: AppKey) -> Option<Position> {
        let (attempt, app) = (&self.attempts[app], &cluster[app]);
        let leaf = &self.queues[attempt.leaf];
        let (smallest, on_full_node) =
            attempt.smallest_ask(app, leaf, &self.allocations, cluster)?;
        let smallest_ask =
            SmallestAsk { size: smallest.clone(), on_full_node: on_full_node.cloned() };
        let width = cluster.types().width();
        let rank = Rank::new(leaf.policy, attempt.load(app), cluster.total(), width);
        Some(Position { rank, smallest_ask })
    }

    /// Reorders `key` and every queue above it.
    #[inline]
    pub(super) fn reorder_queues(&mut self, cluster: &Cluster, key: QueueKey) {
        let mut next = Some(key);
        while let Some(key) = next {
            self.reorder_queue(cluster, key);
            next = self.queues[key].parent;
        }
    }

    /// Says whether its smallest ask is still the same.
    #[inline(never)]
    fn reorder_queue(&mut self, cluster: &Cluster, key: QueueKey) -> bool {
        let masters = self.check_master_limit(key);
        let queue = &mut self.queues[key];
        let wanted = queue.members_ask(masters);
        queue.keeps_position_up_to = match &wanted {
            None => Some(Amounts::unbounded(cluster.types().width())),
            Some(wanted) => {
                Some(&queue.maximum - wanted.on_full_node.as_ref().unwrap_or(&wanted.size))
                    .filter(|most| queue.used.fits_in(most))
            }
        };
        let position = wanted.and_then(|wanted| self.position_for(cluster, key, wanted));
        let is_same = self.queues[key].position.as_ref().map(|it| &it.smallest_ask)
            == position.as_ref().map(|it| &it.smallest_ask);
        match self.queues[key].parent {
            Some(parent) => {
                let [above, queue] = self.queues.pair_mut([parent, key]);
                above.sorted_children.reposition(key, &mut queue.position, position);
            }
            None => self.queues[key].position = position,
        }
        is_same
    }

    /// The position that a queue should have now, if its members' smallest ask is `wanted`.
    #[inline]
    pub(super) fn position_for(
        &self,
        cluster: &Cluster,
        key: QueueKey,
        wanted: SmallestAsk,
    ) -> Option<Position> {
        let queue = &self.queues[key];
        let smallest_ask = wanted.within(&queue.room())?;
        let rank = queue.parent.map_or_else(Rank::default, |parent| {
            let width = cluster.types().width();
            Rank::new(self.queues[parent].policy, queue.load(), cluster.total(), width)
        });
        Some(Position { rank, smallest_ask })
    }

    /// What anyone at all would react to.
    #[inline]
    pub(super) fn smallest_ask(&self) -> Option<&SmallestAsk> {
        self.queues[QueueKey::ROOT].position.as_ref().map(|position| &position.smallest_ask)
    }

    /// Ranks the children of `parent` anew, after one was added whose name moved the others.
    pub(super) fn reorder_children(&mut self, cluster: &Cluster, parent: QueueKey) {
        self.queues.order_by_name(parent);
        self.queues[parent].sorted_children = SortedSchedulables::default();
        for child in self.queues[parent].children.clone() {
            self.queues[child].position = None;
            self.reorder_queue(cluster, child);
        }
    }

    /// Recomputes all that rests on the cluster's size or on the configuration, if either has
    /// changed. Nodes join in their thousands, so this waits until a decision needs it.
    #[inline]
    pub(super) fn refresh_if_stale(&mut self, cluster: &Cluster) {
        if std::mem::take(&mut self.is_stale) {
            self.reorder_all(cluster);
        }
    }

    fn reorder_all(&mut self, cluster: &Cluster) {
        self.unused = cluster.total() - cluster.used();
        let all = self.queues.subtree(QueueKey::ROOT);
        for &key in &all {
            let queue = &mut self.queues[key];
            queue.maximum = queue.settings.maximum(cluster.total());
            (queue.sorted_children, queue.position) = (SortedSchedulables::default(), None);
        }
        let apps: Vec<_> = self.attempts.iter().map(|(app, _)| app).collect();
        for app in apps {
            self.give_own_share(app);
            self.attempts[app].weight = weight(&self.allocations, &self.attempts[app].demand);
            self.measure_asks(cluster, app);
            self.reorder_attempt(cluster, app);
        }
        for key in all.into_iter().rev() {
            self.reorder_queue(cluster, key);
        }
    }
}
