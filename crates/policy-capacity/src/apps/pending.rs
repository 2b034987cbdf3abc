//! The applications of a leaf that wait for the limit on masters.
//!
//! Once a master does not fit, none of the same user and size will in that pass. So they are kept
//! in one list for each, and a pass looks only at the first of every list.

use niddy_cluster::{Amounts, AppKey, PartitionKey, UserKey};
use niddy_records::Millis;
use rustc_hash::FxHashMap;

use super::AppState;
use crate::ordering::SortedApps;

#[derive(Clone, Debug, Default)]
pub(crate) struct PendingApps {
    alike: FxHashMap<(UserKey, PartitionKey, Amounts), SortedApps>,
    /// The first of each list.
    pub(super) firsts: SortedApps,
    count: usize,
}

impl PendingApps {
    pub(super) fn insert(&mut self, app: AppKey, state: &AppState) {
        self.count += 1;
        self.change(state, |alike| alike.insert(state.rank, app));
    }

    pub(super) fn remove(&mut self, state: &AppState) {
        self.count -= 1;
        self.change(state, |alike| alike.remove(state.rank));
    }

    fn change(&mut self, state: &AppState, change: impl FnOnce(&mut SortedApps)) {
        let key = || (state.user, state.master_partition, state.master.clone());
        let alike = self.alike.entry(key()).or_default();
        let before = alike.first();
        change(alike);
        let after = alike.first();
        if before != after {
            before.inspect(|&(rank, _)| self.firsts.remove(rank));
            after.inspect(|&(rank, app)| self.firsts.insert(rank, app));
        }
        if after.is_none() {
            self.alike.remove(&key());
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    /// In no useful order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = AppKey> {
        self.alike.values().flat_map(SortedApps::iter)
    }

    /// When the first of them was submitted.
    pub(super) fn oldest(&self) -> Option<Millis> {
        self.alike.values().filter_map(SortedApps::oldest).min()
    }
}
