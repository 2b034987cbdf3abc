//! Applications: their attempts, asks and blacklists. In Hadoop: `SchedulerApplicationAttempt`.

use std::sync::Arc;

use niddy_records::{ApplicationId, ContainerId};

use super::hash_of;
use crate::app::YarnFields;
use crate::{
    Amounts, App, AppKey, AskChange, Asks, Cluster, Constraints, Master, PartitionKey, PlaceKey,
    QueueKey, Request, UserKey,
};

const MOST_NAMED_SIZES: usize = 256;

/// An application that is about to be admitted.
#[derive(Clone, Debug)]
pub struct NewApp<'a> {
    /// Its id.
    pub id: ApplicationId,
    /// Its user.
    pub user: &'a str,
    /// The user's groups.
    pub groups: &'a [String],
    /// See [`App::priority`].
    pub priority: i32,
    /// See [`App::master`].
    pub master: Master,
    /// See [`App::master_size`].
    pub master_size: Amounts,
    /// See [`App::master_partition`].
    pub master_partition: PartitionKey,
    /// See [`App::label`].
    pub label: Option<PartitionKey>,
}

impl Cluster {
    /// All applications, in no useful order.
    pub fn apps(&self) -> impl Iterator<Item = (AppKey, &App)> {
        self.apps.iter()
    }

    /// Adds an application that has no queue and no attempt yet.
    pub fn add_app(&mut self, new: NewApp<'_>) -> AppKey {
        self.touch();
        let user = self.users.intern(new.user);
        match new.groups {
            [] => drop(self.groups.remove(user)),
            groups => self.groups.insert(user, groups.to_vec()),
        }
        let yarn = || Box::new(YarnFields { master_size: new.master_size, ..Default::default() });
        let key = self.apps.add(App {
            attempt: new.id.attempt(0),
            active: false,
            user,
            queue: QueueKey::ROOT,
            priority: new.priority,
            started_at: self.now,
            master: new.master,
            constraints: None,
            is_gang_stopped: false,
            master_partition: new.master_partition,
            label: new.label,
            asks: Asks::default(),
            partitions: Default::default(),
            used: Amounts::ZERO,
            containers: Vec::new(),
            reservations: Vec::new(),
            unfetched: Vec::new(),
            last_container: 0,
            yarn: (new.master == Master::Awaited).then(yarn),
        });
        let rehash = |&key: &AppKey| hash_of(self.apps[key].attempt.application());
        self.app_keys.insert_unique(hash_of(new.id), key, rehash);
        key
    }

    /// Forgets an application that holds nothing.
    pub fn remove_app(&mut self, app: AppKey) {
        self.touch();
        let hash = hash_of(self.apps.free(app).attempt.application());
        if let Ok(entry) = self.app_keys.find_entry(hash, |&key| key == app) {
            entry.remove();
        }
    }

    /// Forgets the name of a user who has no application, and lets another have its key.
    pub fn forget_user(&mut self, user: UserKey) {
        self.users.forget(user);
        self.groups.remove(user);
    }

    /// What an application's reservations add up to.
    pub fn reserved_by(&self, app: AppKey) -> Amounts {
        self.sum(&self[app].reservations)
    }

    /// Sets the constraints of an application that has asked for nothing yet.
    pub fn set_constraints(&mut self, app: AppKey, constraints: Option<Arc<Constraints>>) {
        self.apps[app].constraints = constraints;
    }

    /// Sets [`App::is_gang_stopped`].
    pub fn set_gang_stopped(&mut self, app: AppKey, is_stopped: bool) {
        self.apps[app].is_gang_stopped = is_stopped;
    }

    /// Makes an application's next container or reservation get the number after `last`.
    pub fn set_last_container(&mut self, app: AppKey, last: u64) {
        self.apps[app].last_container = last;
    }

    /// Notes where the policy has put an application.
    pub fn set_queue(&mut self, app: AppKey, queue: QueueKey, priority: i32) {
        self.touch();
        let app = &mut self.apps[app];
        (app.queue, app.priority) = (queue, priority);
    }

    /// Sets the partition of a master whose queue did not exist when it was submitted.
    pub fn set_master_partition(&mut self, app: AppKey, partition: PartitionKey) {
        self.apps[app].master_partition = partition;
    }

    /// Starts the attempt with this number. With `inherit` it keeps its predecessor's blacklist.
    pub fn start_attempt(&mut self, app: AppKey, number: u32, master: Master, inherit: bool) {
        self.touch();
        let app = &mut self.apps[app];
        app.attempt = app.attempt.application().attempt(number);
        (app.active, app.master, app.started_at) = (true, master, self.now);
        app.last_container = self.epoch << ContainerId::EPOCH_SHIFT;
        app.partitions.clear();
        if let Some(lists) = app.yarn.as_mut().and_then(|yarn| yarn.blacklists.as_mut()) {
            lists.master.clear();
            lists.own.retain(|_| inherit);
        }
    }

    /// Ends the attempt, and returns what it was still asking for.
    pub fn end_attempt(&mut self, app: AppKey) -> Asks {
        self.touch();
        let app = &mut self.apps[app];
        (app.active, app.is_gang_stopped) = (false, false);
        std::mem::take(&mut app.asks)
    }

    /// Applies requests that share one key, and returns the change to `*` if they include it.
    pub fn update_ask(&mut self, app: AppKey, requests: &[Request]) -> Option<AskChange> {
        self.touch();
        let app = &mut self.apps[app];
        let change = app.asks.update(requests)?;
        if !app.partitions.contains(&change.partition_after) {
            app.partitions.push(change.partition_after);
        }
        let size = &change.after.size;
        if !self.types.further().is_empty() && !self.named_sizes.contains_key(size) {
            if self.named_sizes.len() == MOST_NAMED_SIZES {
                self.named_sizes.clear();
            }
            self.named_sizes.insert(size.clone(), self.types.named(size));
        }
        Some(change)
    }

    /// Adds to the blacklist in force, and then removes from it.
    pub fn update_blacklist(&mut self, app: AppKey, add: &[PlaceKey], remove: &[PlaceKey]) {
        self.touch();
        let app = &mut self.apps[app];
        let awaited = app.master == Master::Awaited;
        if add.is_empty() && app.blacklists().is_none() {
            return;
        }
        let lists = app.yarn.get_or_insert_default().blacklists.get_or_insert_default();
        let list = if awaited { &mut lists.master } else { &mut lists.own };
        list.extend(add);
        list.sort_unstable();
        list.dedup();
        list.retain(|place| !remove.contains(place));
    }
}
