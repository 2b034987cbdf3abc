//! Applications that a limit on running ones holds back, and the order in which they are let go. In
//! Hadoop: `MaxRunningAppsEnforcer`, `CSMaxRunningAppsEnforcer`.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashSet;

use crate::{AppKey, Cluster, QueueKey, UserKey};

/// Applications in order of arrival. Most leave near the front, which costs nothing for the rest.
#[derive(Clone, Debug, Default)]
pub struct Arrivals(VecDeque<AppKey>);

impl Arrivals {
    /// Adds one at the back.
    pub fn push(&mut self, app: AppKey) {
        self.0.push_back(app);
    }

    /// Takes one out, if it is there.
    pub fn remove(&mut self, app: AppKey) {
        self.0.iter().position(|&other| other == app).and_then(|index| self.0.remove(index));
    }
}

impl std::ops::Deref for Arrivals {
    type Target = VecDeque<AppKey>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Names a list of held applications. Each is in two: its leaf's and its user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HeldList {
    /// Those of a leaf.
    Leaf(QueueKey),
    /// Those of a user.
    User(UserKey),
}

/// A policy's limits on how many applications run at once.
pub trait RunningLimits {
    /// The applications in a list.
    fn held(&self, list: HeldList) -> &Arrivals;

    /// Whether a limit that binds everyone in the list has been reached.
    fn is_at_limit(&self, cluster: &Cluster, list: HeldList) -> bool;

    /// Counts a held application as running, if every limit allows. It stays in its lists.
    fn try_to_run(&mut self, cluster: &Cluster, app: AppKey) -> bool;
}

/// Goes through the `lists` together, always trying the oldest of their heads, until `most` run. It
/// returns those, for the caller to take out of their lists. An application that has moved is at the
/// end of its leaf's list, and so can come after younger ones.
pub fn release_held(
    limits: &mut dyn RunningLimits,
    cluster: &Cluster,
    lists: &[HeldList],
    most: usize,
) -> Vec<AppKey> {
    let head = |limits: &dyn RunningLimits, list, position| {
        let app = *limits.held(list).get(position)?;
        Some(Reverse((cluster[app].started_at, cluster[app].attempt, app, list, position)))
    };
    let mut heads = BinaryHeap::from_iter(lists.iter().filter_map(|&list| head(limits, list, 0)));
    let (mut released, mut tried) = (Vec::new(), FxHashSet::default());
    while let Some(Reverse((.., app, list, position))) = heads.pop()
        && released.len() < most
    {
        if !limits.is_at_limit(cluster, list) {
            heads.extend(head(limits, list, position + 1));
            if tried.insert(app) && limits.try_to_run(cluster, app) {
                released.push(app);
            }
        }
    }
    released
}
