//! Each user's limit in a leaf. In Hadoop: `UsersManager.getComputedResourceLimitForActiveUsers`.
//!
//! Hadoop works the limit out at the first read after a grant, a release or a change in who competes.
//! Some of its inputs change without that, and its count of users with only pending applications is
//! taken at the same moment. So the cache shows in decisions, and is kept as state.

use std::borrow::Cow;

use niddy_cluster::{Amounts, Calculator, Cluster, PartitionKey, UserKey};

use super::Sharing;
use crate::tree::Queue;
use crate::user_limit::UserLimitInputs;

impl Queue {
    #[inline(always)]
    pub(crate) fn user_limit_inputs<'a>(
        &'a self,
        cluster: &'a Cluster,
        partition: PartitionKey,
        sharing: Sharing,
    ) -> UserLimitInputs<'a> {
        let by = self.by;
        let (users, entitlement) = (&self.leaf.users, &self.entitlements[partition]);
        let totals = &users.totals[partition];
        let (weights, held) = match sharing {
            Sharing::Everyone => (users.sum_weights(cluster, sharing), None),
            _ => (users.competing_weight, Some(&totals.held_by_competing)),
        };
        UserLimitInputs {
            by,
            step: cluster.minimum(),
            partition: &cluster[partition].total,
            guarantee: &entitlement.guarantee,
            maximum: &entitlement.maximum,
            percent: self.rules.user_percent,
            factor: self.rules.user_factor,
            usage_ratio: totals.usage_ratio,
            weights,
            held,
            borrowing: sharing == Sharing::Borrowing,
        }
    }

    #[inline]
    fn cached_user_limit(&self, partition: PartitionKey, sharing: Sharing) -> Option<&Amounts> {
        let users = &self.leaf.users;
        let (version, limit) = users.totals[partition].limits[sharing as usize].as_ref()?;
        (*version == users.version).then_some(limit)
    }

    #[inline(never)]
    fn compute_user_limit(
        &self,
        cluster: &Cluster,
        partition: PartitionKey,
        sharing: Sharing,
    ) -> Amounts {
        let inputs = self.user_limit_inputs(cluster, partition, sharing);
        match self.by.is_dominant() {
            true => inputs.limit(),
            // With the calculator as a constant, it shrinks to arithmetic on one number.
            false => UserLimitInputs { by: Calculator::MEMORY, ..inputs }.limit(),
        }
    }

    /// Works the user limit out if it is out of date, as each of Hadoop's reads does.
    #[inline]
    pub(crate) fn refresh_user_limit(
        &mut self,
        cluster: &Cluster,
        partition: PartitionKey,
        sharing: Sharing,
    ) {
        if self.cached_user_limit(partition, sharing).is_none() {
            let limit = self.compute_user_limit(cluster, partition, sharing);
            let users = &mut self.leaf.users;
            users.totals[partition].limits[sharing as usize] = Some((users.version, limit));
            users.only_pending_when_limited = users.only_pending;
        }
    }

    /// One user's limit as a read would give it now. This changes nothing, so a decision that
    /// Hadoop makes by it calls [`refresh_user_limit`](Self::refresh_user_limit) first.
    #[inline(always)]
    pub(crate) fn user_limit(
        &self,
        cluster: &Cluster,
        user: UserKey,
        partition: PartitionKey,
        sharing: Sharing,
    ) -> Cow<'_, Amounts> {
        match self.cached_user_limit(partition, sharing) {
            // It is a multiple of the step already.
            Some(limit) if self.leaf.users.weighted == 0 => Cow::Borrowed(limit),
            _ => Cow::Owned(self.weighted_user_limit(cluster, user, partition, sharing)),
        }
    }

    /// A user at exactly their limit is within it.
    #[inline(always)]
    pub(crate) fn is_within_user_limit(
        &self,
        cluster: &Cluster,
        user: UserKey,
        partition: PartitionKey,
        sharing: Sharing,
    ) -> bool {
        let limit = self.user_limit(cluster, user, partition, sharing);
        self.by.compare(cluster.total(), self.leaf.users.used(user, partition), &limit).is_le()
    }

    #[inline(never)]
    fn weighted_user_limit(
        &self,
        cluster: &Cluster,
        user: UserKey,
        partition: PartitionKey,
        sharing: Sharing,
    ) -> Amounts {
        let weight = self.leaf.users.get(user).map_or(1.0, |user| user.weight);
        let weighted =
            |limit: &Amounts| self.by.scale_down(limit, weight.into(), cluster.minimum());
        match self.cached_user_limit(partition, sharing) {
            Some(limit) if weight == 1.0 => limit.clone(),
            Some(limit) => weighted(limit),
            None => weighted(&self.compute_user_limit(cluster, partition, sharing)),
        }
    }
}
