//! The unfinished jobs, by the caller's id and by the cluster's.

use std::hash::{BuildHasher, Hash, RandomState};

use hashbrown::HashTable;
use niddy_cluster::{AppKey, Cluster, Table};
use niddy_records::ApplicationId;

use super::progress::{Group, Progress};

/// A backlog has very many jobs, so each id is kept once and the index holds only keys.
#[derive(Clone)]
pub(super) struct Jobs<J> {
    entries: Table<AppKey, Entry<J>>,
    by_id: HashTable<AppKey>,
    /// The caller's ids may come from its users. No decision depends on the order of the table.
    hasher: RandomState,
}

#[derive(Clone)]
struct Entry<J> {
    id: J,
    /// `None` while its asks in the cluster tell all.
    progress: Option<Box<Progress>>,
}

/// The application that stands for the job which was submitted as this `number`.
pub(super) fn application(number: u64) -> ApplicationId {
    ApplicationId::new(number >> 32, number as u32)
}

/// The inverse of [`application`].
pub(super) fn number(application: ApplicationId) -> u64 {
    application.cluster_timestamp() << 32 | u64::from(application.sequence())
}

impl<J> Jobs<J> {
    pub(super) fn new() -> Self {
        let (entries, by_id, hasher) = Default::default();
        Self { entries, by_id, hasher }
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn id(&self, key: AppKey) -> &J {
        &self.entries[key].id
    }

    /// A copy of a job's progress.
    pub(super) fn progress(&self, cluster: &Cluster, key: AppKey) -> Progress {
        let known = self.entries[key].progress.as_deref().cloned();
        known.unwrap_or_else(|| Progress::untouched(&cluster[key]))
    }

    /// Saves the memory of a job's progress, if its asks tell all.
    pub(super) fn forget_progress_if_untouched(&mut self, key: AppKey) {
        let all_wait = |group: &Group| group.waiting.count() == group.count() && group.count() > 0;
        self.entries[key].progress.take_if(|progress| progress.groups.iter().all(all_wait));
    }

    /// Call it before the job's asks first change.
    pub(super) fn progress_mut(&mut self, cluster: &Cluster, key: AppKey) -> &mut Progress {
        self.entries[key].progress.get_or_insert_with(|| Progress::untouched(&cluster[key]).into())
    }
}

impl<J: Eq + Hash> Jobs<J> {
    pub(super) fn find(&self, id: &J) -> Option<AppKey> {
        self.by_id.find(self.hasher.hash_one(id), |&key| self.entries[key].id == *id).copied()
    }

    pub(super) fn insert(&mut self, key: AppKey, id: J) {
        let hash = self.hasher.hash_one(&id);
        self.entries.insert(key, Entry { id, progress: None });
        self.by_id.insert_unique(hash, key, |&key| self.hasher.hash_one(&self.entries[key].id));
    }

    pub(super) fn remove(&mut self, key: AppKey) {
        let Some(Entry { id, .. }) = self.entries.remove(key) else { return };
        if let Ok(entry) = self.by_id.find_entry(self.hasher.hash_one(&id), |&other| other == key) {
            entry.remove();
        }
    }
}
