//! Dividing each queue's share among its members, from the root down. In Hadoop:
//! `FSParentQueue.updateInternal`, `FSLeafQueue.updateInternal`.
//!
//! Neither idle queues nor a backlog cost anything here. A parent lists the children that have a
//! share, and a leaf keeps one share for all its attempts that are alike and hold nothing yet.

use niddy_cluster::{Amounts, AppKey, Cluster, QueueKey};
use smallvec::SmallVec;

use super::FairScheduler;
use super::attempt::Attempt;
use super::queue::Queue;
use crate::divide::rate;
use crate::{Claim, SchedulingPolicy};

/// Who has a part of one queue's share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sharers {
    /// A parent's children in which something runs, or did at the last division.
    pub(super) children: Vec<QueueKey>,
    /// Whether it is one of those of its own parent.
    is_listed: bool,
    /// A leaf's running attempts that have a share of their own.
    attempts: Vec<AppKey>,
    /// The share of each of the others, which all await their masters, and their weight.
    common_share: Amounts,
    common_weight: f32,
}

impl Attempt {
    /// Its instantaneous fair share.
    #[inline]
    pub(super) fn fair_share<'a>(&'a self, leaf: &'a Queue) -> &'a Amounts {
        self.own_share.as_ref().unwrap_or(&leaf.sharers.common_share)
    }
}

impl FairScheduler {
    /// The instantaneous fair share of an application that has an attempt.
    pub(super) fn fair_share_of(&self, app: AppKey) -> Option<Amounts> {
        self.attempts.get(app).map(|attempt| attempt.fair_share(&self.queues[attempt.leaf]).clone())
    }

    /// Has a queue count in the next division of its parent's share.
    pub(super) fn list_as_sharing(&mut self, key: QueueKey) {
        let queue = &mut self.queues[key];
        if !std::mem::replace(&mut queue.sharers.is_listed, true)
            && let Some(parent) = queue.parent
        {
            self.queues[parent].sharers.children.push(key);
        }
    }

    /// An attempt has been let run.
    pub(super) fn start_sharing(&mut self, app: AppKey) {
        let leaf = self.attempts[app].leaf;
        self.queues[leaf].sharers.attempts.push(app);
        let mut next = Some(leaf);
        while let Some(key) = next {
            self.list_as_sharing(key);
            next = self.queues[key].parent;
        }
    }

    /// An attempt no longer runs in its leaf. It keeps the share that it had.
    pub(super) fn stop_sharing(&mut self, app: AppKey) {
        self.give_own_share(app);
        let attempts = &mut self.queues[self.attempts[app].leaf].sharers.attempts;
        attempts.iter().rposition(|&other| other == app).map(|index| attempts.swap_remove(index));
    }

    /// Sets an attempt apart, ahead of a change after which it may be unlike the others.
    pub(super) fn give_own_share(&mut self, app: AppKey) {
        let attempt = &mut self.attempts[app];
        if attempt.own_share.is_none() {
            let sharers = &mut self.queues[attempt.leaf].sharers;
            attempt.own_share = Some(sharers.common_share.clone());
            sharers.attempts.push(app);
        }
    }

    pub(super) fn update_shares(&mut self, cluster: &Cluster, key: QueueKey) {
        let queue = &mut self.queues[key];
        let is_due = std::mem::take(&mut queue.is_division_due);
        let is_due_below = std::mem::take(&mut queue.is_division_due_below);
        match (is_due, queue.is_leaf) {
            (true, true) => return self.divide_among_attempts(cluster, key),
            (true, false) => self.divide_among_children(cluster, key),
            (false, _) if is_due_below => {}
            (false, _) => return,
        }
        let mut children = std::mem::take(&mut self.queues[key].sharers.children);
        children.retain(|&child| {
            self.update_shares(cluster, child);
            let child = &mut self.queues[child];
            child.sharers.is_listed = child.running_count > 0 || !is_due;
            child.sharers.is_listed
        });
        self.queues[key].sharers.children = children;
    }

    fn divide_among_children(&mut self, cluster: &Cluster, parent: QueueKey) {
        let (queues, mut changes) = (&self.queues, SmallVec::<[_; 16]>::new());
        let (children, mut groups) = (&queues[parent].sharers.children, Vec::new());
        for index in queues.divided_types(parent, cluster.types().width()) {
            let claim = |child: QueueKey| {
                queues.claim(child, queues[child].running_count > 0, index, cluster.total())
            };
            groups.clear();
            groups.extend(children.iter().map(|&child| (claim(child), 1)));
            let rate = rate(queues[parent].fair_share.get(index), &mut groups);
            let shares = children.iter().map(|&child| (child, index, claim(child).share(rate)));
            changes
                .extend(shares.filter(|&(child, _, it)| queues[child].fair_share.get(index) != it));
        }
        for (child, index, amount) in changes {
            self.queues[child].fair_share.set(index, amount);
            self.queues[child].is_division_due = true;
        }
    }

    /// A share decides who may reserve, and the leaf's how much its masters may hold.
    fn divide_among_attempts(&mut self, cluster: &Cluster, key: QueueKey) {
        let leaf = &self.queues[key];
        let before = leaf.sorted_apps.smallest_ask().cloned();
        if leaf.policy != SchedulingPolicy::Fifo {
            self.divide_by_weight(cluster, key);
        } else if let Some(&(.., oldest)) = leaf.running.first() {
            // The others keep whatever share they had.
            self.give_own_share(oldest);
            self.attempts[oldest].own_share = Some(self.queues[key].fair_share.clone());
            self.reorder_if_placed(cluster, oldest);
        }
        let leaf = &self.queues[key];
        if leaf.sorted_masters.smallest_ask().is_some()
            || leaf.sorted_apps.smallest_ask() != before.as_ref()
        {
            self.reorder_queues(cluster, key);
        }
    }

    fn divide_by_weight(&mut self, cluster: &Cluster, key: QueueKey) {
        let (leaf, attempts) = (&mut *self.queues[key], &mut self.attempts);
        let (by, mut own) = (leaf.calculator(cluster), std::mem::take(&mut leaf.sharers.attempts));
        let (common, sharers) = (leaf.running.len() - own.len(), &mut leaf.sharers);
        if let Some(&latest) = own.last().filter(|_| common == 0) {
            (sharers.common_share, sharers.common_weight) =
                (Amounts::ZERO, attempts[latest].weight);
        }
        let is_starved =
            |share| by.compare_top_share(cluster.total(), &Amounts::ZERO, share).is_lt();
        let before = sharers.common_share.clone();
        let (common_claim, mut groups) = (Claim::new(sharers.common_weight), Vec::new());
        for index in by.types() {
            groups.clear();
            groups.extend(own.iter().map(|&app| (Claim::new(attempts[app].weight), 1)));
            groups.extend((common > 0).then_some((common_claim, common as i64)));
            let rate = rate(leaf.fair_share.get(index), &mut groups);
            sharers.common_share.set(index, common_claim.share(rate));
            for &app in &own {
                let Attempt { own_share, weight, .. } = &mut attempts[app];
                own_share.get_or_insert_default().set(index, Claim::new(*weight).share(rate));
            }
        }
        if is_starved(&before) != is_starved(&sharers.common_share) && common > 0 {
            for app in Vec::from_iter(leaf.running.iter().map(|&(.., app)| app)) {
                self.reorder_if_placed(cluster, app);
            }
        }
        own.retain(|&app| {
            self.reorder_if_placed(cluster, app);
            let (attempt, sharers) = (&mut self.attempts[app], &self.queues[key].sharers);
            let is_alike = |share: &mut Amounts| {
                attempt.needs_master
                    && attempt.weight == sharers.common_weight
                    && *share == sharers.common_share
                    && cluster[app].used.is_zero()
            };
            attempt.own_share.take_if(is_alike).is_none()
        });
        self.queues[key].sharers.attempts = own;
    }

    /// Follows a change of its share.
    #[inline]
    fn reorder_if_placed(&mut self, cluster: &Cluster, app: AppKey) {
        let attempt = &self.attempts[app];
        if attempt.position.is_some() && attempt.could_reserve() {
            self.reorder_attempt(cluster, app);
        }
    }
}
