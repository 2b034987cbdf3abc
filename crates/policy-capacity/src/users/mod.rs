//! The users of one leaf: what they hold, and who competes. In Hadoop: `UsersManager`.

mod limits;

use std::collections::BTreeMap;

use niddy_cluster::{Amounts, Calculator, Cluster, PartitionKey, UserKey};
use niddy_records::UserReport;

use crate::apps::AppState;
use crate::partitions::PerPartition;
use crate::tree::Queue;

type Weights = BTreeMap<String, f32>;

#[derive(Clone, Debug)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct User {
    key: UserKey,
    pub(crate) weight: f32,
    competes: bool,
    /// Their applications that wait for the master limit, and those that are past it.
    pending: u32,
    active: u32,
    pub(crate) holdings: PerPartition<Holding>,
}

/// What one user has on one partition.
#[derive(Clone, Debug, Default)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Holding {
    pub(crate) used: Amounts,
    ratio: f32,
    pub(crate) masters: Amounts,
    /// The version at which an offer last found them over their limit: when competing, and when
    /// borrowing.
    refused_at: [Option<u64>; 2],
}

impl User {
    pub(crate) fn apps(&self) -> u32 {
        self.pending + self.active
    }

    fn has_only_pending(&self) -> bool {
        self.pending > 0 && self.active == 0
    }
}

/// Which of a leaf's user limits is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// Among the users who are asking for more.
    Competing,
    /// The same, on a partition that is being lent.
    Borrowing,
    /// Among all users, as preemption sees it.
    Everyone,
}

#[derive(Clone, Debug, Default)]
#[repr(C)] // What every offer reads comes first.
struct Totals {
    /// A running sum of changes in the users' ratios. It drifts, and the drift can move a limit.
    usage_ratio: f32,
    held_by_competing: Amounts,
    /// By [`Sharing`]: the version at which a limit was worked out, and that limit.
    limits: [Option<(u64, Amounts)>; 3],
}

#[derive(Clone, Debug, Default)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Users {
    version: u64,
    /// In order of key.
    users: Vec<User>,
    /// Where the user who was last looked up may be.
    latest: usize,
    weighted: usize,
    /// Users who were found over their limit and then removed, each with the partition, whether it
    /// was lent, and the version until whose end they stay refused.
    lingering: Vec<(UserKey, PartitionKey, bool, u64)>,
    competing_weight: f32,
    only_pending: usize,
    only_pending_when_limited: usize,
    totals: PerPartition<Totals>,
    /// How many of them compete, and how many have a weight other than 1.
    competing: usize,
    /// How many applications each user has that count as asking, in order of key. A user can be
    /// forgotten above and still be here, between two attempts.
    asking: Vec<(UserKey, u32)>,
    /// Whether a user was forgotten while holding containers, as Hadoop's
    /// `AbstractLeafQueue.removeApplicationAttempt` does between attempts.
    pub(crate) has_forgotten_use: bool,
}

impl Users {
    #[inline]
    fn find(&self, key: UserKey) -> Result<usize, usize> {
        match self.users.get(self.latest) {
            Some(user) if user.key == key => Ok(self.latest),
            _ => self.users.binary_search_by_key(&key, |user| user.key),
        }
    }

    /// Makes the next questions about the user of `app` quick.
    #[inline]
    pub(crate) fn look_up(&mut self, app: &mut AppState) {
        self.latest = app.user_place as usize;
        self.latest = self.find(app.user).unwrap_or(0);
        app.user_place = self.latest as u32;
    }

    #[inline]
    pub(crate) fn get(&self, key: UserKey) -> Option<&User> {
        self.find(key).ok().map(|index| &self.users[index])
    }

    /// Moves whenever their use or their limit may have.
    #[inline]
    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &User> {
        self.users.iter()
    }

    #[inline]
    pub(crate) fn used(&self, key: UserKey, partition: PartitionKey) -> &Amounts {
        const NOTHING: &Amounts = &Amounts::ZERO;
        self.get(key).map_or(NOTHING, |user| &user.holdings[partition].used)
    }

    /// How many users the limit on masters is divided among.
    pub(crate) fn contenders(&self) -> usize {
        self.asking.len() + self.only_pending_when_limited
    }

    /// Counts a change in how many of a user's applications are pending and active.
    pub(crate) fn count_apps(&mut self, key: UserKey, pending: i32, active: i32) {
        let Ok(index) = self.find(key) else { return };
        let user = &mut self.users[index];
        self.only_pending -= usize::from(user.has_only_pending());
        user.pending = user.pending.saturating_add_signed(pending);
        user.active = user.active.saturating_add_signed(active);
        self.only_pending += usize::from(user.has_only_pending());
    }

    pub(crate) fn holding_mut(
        &mut self,
        key: UserKey,
        partition: PartitionKey,
    ) -> Option<&mut Holding> {
        self.find(key).ok().map(|index| &mut self.users[index].holdings[partition])
    }

    /// Drops a user who has no application left, and returns what they held. That alone does not
    /// outdate the limit.
    pub(crate) fn forget_if_gone(
        &mut self,
        cluster: &Cluster,
        key: UserKey,
    ) -> Option<PerPartition<Holding>> {
        let index = self.find(key).ok().filter(|&index| self.users[index].apps() == 0)?;
        let user = self.users.remove(index);
        self.has_forgotten_use |= user.holdings.iter().any(|(_, holding)| !holding.used.is_zero());
        self.competing -= usize::from(user.competes);
        self.weighted -= usize::from(user.weight != 1.0);
        self.competing_weight = self.sum_weights(cluster, Sharing::Competing);
        self.lingering.retain(|&(.., version)| version == self.version);
        for (partition, holding) in user.holdings.iter() {
            let is_current =
                |&lent: &bool| holding.refused_at[usize::from(lent)] == Some(self.version);
            let refusals = [false, true].into_iter().filter(is_current);
            self.lingering.extend(refusals.map(|lent| (key, partition, lent, self.version)));
        }
        Some(user.holdings)
    }

    /// Notes that an offer has found a user over their limit.
    pub(crate) fn refuse(&mut self, key: UserKey, partition: PartitionKey, lent: bool) {
        let version = self.version;
        if let Some(holding) = self.holding_mut(key, partition) {
            holding.refused_at[usize::from(lent)] = Some(version);
        }
    }

    /// Whether a user is still refused, although what they held is forgotten.
    #[inline]
    pub(crate) fn still_refuses(&self, key: UserKey, partition: PartitionKey, lent: bool) -> bool {
        self.lingering.contains(&(key, partition, lent, self.version))
    }

    /// One of a user's applications has stopped counting as asking.
    pub(crate) fn stop_asking(&mut self, cluster: &Cluster, key: UserKey, was_counted: bool) {
        let Ok(index) = self.asking.binary_search_by_key(&key, |(user, _)| *user) else { return };
        self.asking[index].1 -= u32::from(was_counted);
        if self.asking[index].1 == 0 {
            self.asking.remove(index);
            self.set_competing(cluster, key, false);
        }
    }

    fn set_competing(&mut self, cluster: &Cluster, key: UserKey, competes: bool) {
        self.version += 1;
        let Ok(index) = self.find(key) else { return };
        let user = &mut self.users[index];
        if std::mem::replace(&mut user.competes, competes) == competes {
            return;
        }
        for (partition, holding) in user.holdings.iter() {
            let held = &mut self.totals[partition].held_by_competing;
            if competes { *held += &holding.used } else { *held -= &holding.used }
        }
        self.competing = if competes { self.competing + 1 } else { self.competing - 1 };
        self.competing_weight = self.sum_weights(cluster, Sharing::Competing);
    }

    /// A sum in 32 bits depends on its order, which is that of the users' names.
    fn sum_weights(&self, cluster: &Cluster, sharing: Sharing) -> f32 {
        let is_of_all = sharing == Sharing::Everyone;
        if self.weighted == 0 {
            return if is_of_all { self.users.len() } else { self.competing } as f32;
        }
        let mut users = Vec::from_iter(self.users.iter().filter(|user| is_of_all || user.competes));
        users.sort_unstable_by_key(|user| cluster.user_name(user.key));
        users.iter().map(|user| user.weight).sum()
    }

    /// Takes new weights.
    pub(crate) fn reweigh(&mut self, cluster: &Cluster, weights: &Weights) {
        for user in &mut self.users {
            user.weight = weight_of(cluster, weights, user.key);
        }
        self.weighted = self.users.iter().filter(|user| user.weight != 1.0).count();
        self.competing_weight = self.sum_weights(cluster, Sharing::Competing);
        self.version += 1;
    }

    /// Takes every ratio afresh, after the cluster or the queues have changed.
    pub(crate) fn remeasure(&mut self, cluster: &Cluster, by: Calculator) {
        let mut users = Vec::from_iter(&mut self.users);
        users.sort_unstable_by_key(|user| cluster.user_name(user.key));
        for (key, partition) in cluster.partitions() {
            let mut sum = 0.0;
            for user in &mut users {
                let holding = &mut user.holdings[key];
                holding.ratio = by.ratio(&holding.used, &partition.total);
                sum += holding.ratio;
            }
            self.totals[key].usage_ratio = sum;
        }
        self.version += 1;
    }
}

fn weight_of(cluster: &Cluster, weights: &Weights, user: UserKey) -> f32 {
    weights.get(cluster.user_name(user)).copied().unwrap_or(1.0)
}

impl Queue {
    /// Makes sure that the leaf knows a user, and says where in its list they are.
    #[inline]
    pub(crate) fn get_or_add_user(&mut self, cluster: &Cluster, key: UserKey) -> usize {
        self.leaf.users.find(key).unwrap_or_else(|index| self.add_user(cluster, key, index))
    }

    #[cold]
    fn add_user(&mut self, cluster: &Cluster, key: UserKey, index: usize) -> usize {
        let (weight, users) =
            (weight_of(cluster, &self.rules.user_weights, key), &mut self.leaf.users);
        let holdings = PerPartition::default();
        users
            .users
            .insert(index, User { key, weight, holdings, pending: 0, active: 0, competes: false });
        users.weighted += usize::from(weight != 1.0);
        index
    }

    /// An application has a new ask, and this says whether it now counts as asking. Hadoop's
    /// `UsersManager.activateApplication` does not count it while its user has no active
    /// application, nor later when it is activated.
    pub(crate) fn start_asking(
        &mut self,
        cluster: &Cluster,
        key: UserKey,
        is_counted: bool,
    ) -> bool {
        let users = &mut self.leaf.users;
        if is_counted || users.get(key).is_some_and(|user| user.active == 0) {
            return is_counted;
        }
        match users.asking.binary_search_by_key(&key, |(user, _)| *user) {
            Ok(index) => users.asking[index].1 += 1,
            Err(index) => {
                users.asking.insert(index, (key, 1));
                self.get_or_add_user(cluster, key);
                self.leaf.users.set_competing(cluster, key, true);
            }
        }
        true
    }

    /// Adds `change`, which may be negative, to what a user holds.
    #[inline]
    pub(crate) fn charge_user(
        &mut self,
        cluster: &Cluster,
        key: UserKey,
        partition: PartitionKey,
        change: &Amounts,
    ) {
        let index = self.get_or_add_user(cluster, key);
        let users = &mut self.leaf.users;
        let (user, totals) = (&mut users.users[index], &mut users.totals[partition]);
        let holding = &mut user.holdings[partition];
        holding.used += change;
        if user.competes {
            totals.held_by_competing += change;
        }
        let ratio = self.by.ratio(&holding.used, &cluster[partition].total);
        totals.usage_ratio += ratio - std::mem::replace(&mut holding.ratio, ratio);
        users.version += 1;
    }

    pub(crate) fn user_reports(
        &self,
        cluster: &Cluster,
        partition: PartitionKey,
    ) -> Vec<UserReport> {
        let named = |amounts: &Amounts| cluster.types().named(amounts);
        let report = |user: &User| {
            let (key, holding) = (user.key, &user.holdings[partition]);
            let mut report = UserReport::default();
            report.name = cluster.user_name(key).to_owned();
            (report.weight, report.competes) = (user.weight, user.competes);
            (report.active_applications, report.waiting_applications) = (user.active, user.pending);
            (report.used, report.masters_used) = (named(&holding.used), named(&holding.masters));
            report.limit = named(&self.user_limit(cluster, key, partition, Sharing::Competing));
            report.master_limit = named(&self.user_master_limit(cluster, partition, key));
            report
        };
        self.leaf.users.iter().map(report).collect()
    }
}
