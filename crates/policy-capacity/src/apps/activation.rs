//! The limit on masters, which keeps them from filling a queue and leaving no room for tasks. In
//! Hadoop: `AbstractLeafQueue.activateApplications`.
//!
//! Pending applications are looked at only when an attempt comes or goes, or the cluster changes.

use niddy_cluster::{Amounts, AppKey, Cluster, PartitionKey, QueueKey, UserKey};
use smallvec::SmallVec;

use super::{AppState, Phase};
use crate::scheduler::CapacityScheduler;
use crate::tree::Queue;

/// Which limit keeps a master from starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MasterLimit {
    Queue,
    User,
}

impl Queue {
    /// What masters may take: their share of the guarantee, or of what the leaf could last have
    /// grown to if that is more.
    pub(crate) fn master_limit(&self, cluster: &Cluster, partition: PartitionKey) -> Amounts {
        let (own, published) = (&self.entitlements[partition], &self.leaf.published_limit);
        let could_grow =
            partition == PartitionKey::DEFAULT && self.by.fits_in(&own.guarantee, published);
        let usable = if could_grow { published } else { &own.guarantee };
        self.by.scale_up(usable, own.master_share.into(), cluster.minimum())
    }

    /// What one user's masters may take.
    pub(crate) fn user_master_limit(
        &self,
        cluster: &Cluster,
        partition: PartitionKey,
        user: UserKey,
    ) -> Amounts {
        let (own, users) = (&self.entitlements[partition], &self.leaf.users);
        let weight = users.get(user).map_or(1.0, |user| user.weight);
        let equal_part = 1.0 / users.contenders().max(1) as f32;
        let part = ((self.rules.user_percent / 100.0).max(equal_part) * weight).min(1.0);
        let factor = self.rules.user_factor;
        let share =
            if factor == -1.0 { own.master_share } else { own.master_share * part * factor };
        let limit = self.by.scale_up(&own.guarantee, share.into(), cluster.minimum());
        self.by.min(cluster.total(), &limit, &self.master_limit(cluster, partition)).clone()
    }

    /// The limit that `app` would pass, if any. The first master on a partition always starts.
    pub(crate) fn binding_master_limit(
        &self,
        app: &AppState,
        queue_limit: &Amounts,
        user_limit: impl FnOnce() -> Amounts,
    ) -> Option<MasterLimit> {
        let by = self.by;
        let masters = &self.usage[app.master_partition].masters;
        let is_exempt =
            app.master.is_zero() || self.leaf.active.len() == 0 || !by.any_positive(masters);
        if !is_exempt && !by.fits_in(&(masters + &app.master), queue_limit) {
            return Some(MasterLimit::Queue);
        }
        let (user_limit, user) = (user_limit(), self.leaf.users.get(app.user)?);
        let if_started = &user.holdings[app.master_partition].masters + &app.master;
        (!is_exempt && !by.fits_in(&if_started, &user_limit)).then_some(MasterLimit::User)
    }
}

impl CapacityScheduler {
    /// Activates each pending application whose master fits. One that does not is passed over.
    pub(crate) fn activate_pending(&mut self, cluster: &Cluster, leaf: QueueKey) {
        // Hadoop's `AbstractLeafQueue.activateApplications` holds every user in one pass to the
        // limit of the first that it asks about.
        let mut limits = SmallVec::<[(PartitionKey, Amounts, Option<Amounts>); 2]>::new();
        let mut index = 0;
        while let Some(app) = self.tree[leaf].leaf.pending.firsts.get(index) {
            let (queue, state) = (&self.tree[leaf], &self.apps[app]);
            let partition = state.master_partition;
            let known =
                limits.iter().position(|(known, ..)| *known == partition).unwrap_or_else(|| {
                    limits.push((partition, queue.master_limit(cluster, partition), None));
                    limits.len() - 1
                });
            let (_, queue_limit, user_limit) = &mut limits[known];
            let own_limit = || queue.user_master_limit(cluster, partition, state.user);
            let user_limit = || user_limit.get_or_insert_with(own_limit).clone();
            match queue.binding_master_limit(state, queue_limit, user_limit) {
                Some(_) => index += 1,
                None => self.activate(app),
            }
        }
    }

    fn activate(&mut self, app: AppKey) {
        self.delist(app);
        let state = &mut self.apps[app];
        state.phase = Phase::Active;
        self.tree[state.queue].leaf.users.count_apps(state.user, -1, 1);
        self.enlist(app);
        self.charge_master(app, 1);
        self.let_go.insert(app);
    }

    /// Has an application's master count on another partition.
    pub(crate) fn move_master(&mut self, app: AppKey, to: PartitionKey) {
        if self.apps[app].phase == Phase::Pending {
            self.delist(app);
            self.apps[app].master_partition = to;
            return self.enlist(app);
        }
        let sign = i64::from(self.apps[app].phase == Phase::Active);
        self.charge_master(app, -sign);
        self.apps[app].master_partition = to;
        self.charge_master(app, sign);
    }

    /// Adds an application's master to those of its leaf and its user, or with -1 takes it off.
    pub(super) fn charge_master(&mut self, app: AppKey, sign: i64) {
        let state = &self.apps[app];
        let (queue, change) =
            (&mut self.tree[state.queue], state.master.map(|amount| amount * sign));
        queue.usage[state.master_partition].masters += &change;
        if let Some(holding) = queue.leaf.users.holding_mut(state.user, state.master_partition) {
            holding.masters += &change;
        }
    }
}
