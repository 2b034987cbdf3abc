//! One queue while the scheduler runs. In Hadoop: `FSQueue`, `FSLeafQueue`, `FSParentQueue`.

use std::collections::BTreeSet;

use niddy_cluster::{
    Amounts, AppKey, Arrivals, AskRules, Calculator, Cluster, Fraction, QueueKey,
    ResourceCalculator, millis,
};
use niddy_records::{Millis, QueuePath};

use super::shares::Sharers;
use super::starvation::LeafClocks;
use crate::config::{Allocations, Bound, QueueSettings};
use crate::rank::{Load, TieBreak};
use crate::schedulables::{Position, SmallestAsk, SortedSchedulables};
use crate::{Claim, ResourceLimit, SchedulingPolicy};

/// A leaf or a parent. The fields of the other kind stay empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Queue {
    pub(crate) is_leaf: bool,
    /// Not declared, and so removed once it is empty.
    pub(crate) is_dynamic: bool,
    pub(crate) policy: SchedulingPolicy,
    pub(crate) settings: EffectiveSettings,
    pub(crate) tie_break: TieBreak,

    pub(crate) used: Amounts,
    /// [`EffectiveSettings::maximum`], for the cluster's size when the scheduler last settled.
    pub(crate) maximum: Amounts,
    /// What its members' demands add up to.
    pub(crate) members_demand: Amounts,
    /// That sum within the maximum, as of the last update.
    pub(crate) demand: Amounts,
    pub(crate) fair_share: Amounts,
    pub(crate) steady_share: Amounts,
    /// What a leaf's masters hold. A master that is moved in is not added but is taken off when it
    /// ends, so, as after Hadoop's `FairScheduler.executeMove`, this can fall below zero.
    pub(crate) masters_used: Amounts,

    /// How many applications a leaf has admitted and not yet seen removed.
    pub(crate) admitted: usize,
    /// How many attempts may run, here and below.
    pub(crate) running_count: u32,
    /// A leaf's attempts that may run, by their start and then by their [turn](super::attempt::Attempt::turn).
    pub(crate) running: BTreeSet<(Millis, u64, AppKey)>,
    /// A leaf's attempts that a running-app limit holds, in order of arrival.
    pub(crate) held: Arrivals,
    pub(super) sharers: Sharers,

    /// Its entry among its parent's sorted children.
    pub(crate) position: Option<Position>,
    /// While it uses no more than this, its use changes nothing in its position but the rank.
    pub(super) keeps_position_up_to: Option<Amounts>,
    pub(crate) sorted_children: SortedSchedulables<QueueKey>,
    pub(crate) sorted_apps: SortedSchedulables<AppKey>,
    /// Attempts that still need their master, kept apart so that one test can hold them all back.
    pub(crate) sorted_masters: SortedSchedulables<AppKey>,
    /// Its entry in [`LeavesAtMasterLimit`](super::masters::LeavesAtMasterLimit).
    pub(crate) master_fits_at: Option<(usize, i64)>,

    pub(crate) is_demand_due: bool,
    /// Its share must be divided anew.
    pub(crate) is_division_due: bool,
    /// So must that of some queue below it.
    pub(crate) is_division_due_below: bool,
    pub(crate) clocks: LeafClocks,
}

impl Queue {
    pub(crate) fn new(
        path: &str,
        parent: Option<&Queue>,
        is_leaf: bool,
        allocations: &Allocations,
        cluster: &Cluster,
    ) -> Self {
        let mut settings = EffectiveSettings::new(
            path,
            parent.map(|parent| &parent.settings),
            allocations,
            cluster,
        );
        settings.apply_child_maximum(path, allocations, cluster);
        Self {
            is_leaf,
            is_dynamic: parent.is_some(),
            policy: allocations.policy(path),
            maximum: settings.maximum(cluster.total()),
            settings,

            clocks: LeafClocks::new(cluster.now()),
            ..Self::default()
        }
    }

    #[inline]
    pub(crate) fn sorted_mut(&mut self, of_masters: bool) -> &mut SortedSchedulables<AppKey> {
        if of_masters { &mut self.sorted_masters } else { &mut self.sorted_apps }
    }

    /// The least that any of its members would take, if its waiting `masters` do or do not count.
    #[inline]
    pub(super) fn members_ask(&self, masters: bool) -> Option<SmallestAsk> {
        let others = self.sorted_children.smallest_ask().or(self.sorted_apps.smallest_ask());
        match (others, self.sorted_masters.smallest_ask().filter(|_| masters)) {
            (Some(others), Some(masters)) => Some(others.join(masters)),
            (others, masters) => others.or(masters).cloned(),
        }
    }

    /// By how much it may still grow. It is negative once a maximum has fallen below its use.
    #[inline]
    pub(crate) fn room(&self) -> Amounts {
        &self.maximum - &self.used
    }

    #[inline]
    pub(crate) fn load(&self) -> Load<'_> {
        Load {
            used: &self.used,
            minimum: &self.settings.minimum,
            demand_mb: self.demand.memory,
            weight: self.settings.weight,
            tie_break: self.tie_break,
        }
    }

    /// How its policy compares amounts. The types that it looks at are those that it divides.
    #[inline]
    pub(crate) fn calculator(&self, cluster: &Cluster) -> Calculator {
        cluster.calculator(match self.policy {
            SchedulingPolicy::Drf => ResourceCalculator::Dominant,
            _ => ResourceCalculator::Memory,
        })
    }

    pub(crate) fn is_running_limit_reached(&self) -> bool {
        self.running_count >= self.settings.max_running_apps
    }
}

/// A queue's settings, with defaults and inheritance applied.
#[derive(Clone, Debug, Default)]
pub(crate) struct EffectiveSettings {
    pub(crate) weight: f32,
    pub(crate) minimum: Amounts,
    /// One for each resource type.
    bounds: Vec<Bound>,
    /// The key and the value of the setting that `bounds` come from.
    pub(crate) maximum_setting: (String, String),
    pub(crate) ask_rules: AskRules,
    pub(crate) max_running_apps: u32,
    pub(crate) max_master_share: Option<f32>,
    pub(crate) min_share_timeout: Millis,
    pub(crate) fair_share_timeout: Millis,
    pub(crate) fair_share_threshold: f32,
    pub(crate) is_preemptable: bool,
}

impl EffectiveSettings {
    pub(crate) fn new(
        path: &str,
        parent: Option<&EffectiveSettings>,
        allocations: &Allocations,
        cluster: &Cluster,
    ) -> Self {
        let (undeclared, defaults) = (QueueSettings::default(), &allocations.config.defaults);
        let own = allocations.declared(path).unwrap_or(&undeclared);
        let own_container = own.max_container.as_ref().map(|limit| {
            let bounds = bounds(limit, cluster);
            let size = Amounts::from_fn(bounds.len(), |index| bounds[index].amount(0));
            (size, format!("{path}.maxContainerAllocation"))
        });
        let max_container = own_container.or_else(|| parent?.ask_rules.maximum.clone());
        let timeout = |own: Option<_>, inherited: Option<Millis>, default: Option<_>| {
            own.map(millis).or(inherited).or(default.map(millis)).unwrap_or(Millis::MAX)
        };
        let mut settings = Self {
            weight: own.weight.unwrap_or(1.0),
            minimum: cluster.types().dense(&own.min_resources).expect("its types were checked"),
            bounds: vec![Bound::UNLIMITED; cluster.types().width()],
            maximum_setting: Default::default(),
            ask_rules: AskRules { maximum: max_container, ..AskRules::default() },
            max_running_apps: own
                .max_running_apps
                .or(defaults.max_running_apps)
                .unwrap_or(u32::MAX),
            max_master_share: own
                .max_master_share
                .or(defaults.max_master_share)
                .unwrap_or(Some(0.5)),
            min_share_timeout: timeout(
                own.min_share_timeout,
                parent.map(|parent| parent.min_share_timeout),
                defaults.min_share_timeout,
            ),
            fair_share_timeout: timeout(
                own.fair_share_timeout,
                parent.map(|parent| parent.fair_share_timeout),
                defaults.fair_share_timeout,
            ),
            fair_share_threshold: (own.fair_share_threshold)
                .or(parent.map(|parent| parent.fair_share_threshold))
                .or(defaults.fair_share_threshold)
                .unwrap_or(0.5),
            is_preemptable: !own.never_preempted
                && parent.is_none_or(|parent| parent.is_preemptable),
        };
        if let Some(limit) = &own.max_resources {
            settings.limit_to(limit, format!("{path}.maxResources"), cluster);
        } else if let Some(limit) = &defaults.max_resources {
            settings.limit_to(limit, "queueMaxResourcesDefault".to_owned(), cluster);
        }
        settings
    }

    /// Gives an undeclared queue the maximum that its parent sets for such children.
    pub(crate) fn apply_child_maximum(
        &mut self,
        path: &str,
        allocations: &Allocations,
        cluster: &Cluster,
    ) {
        if allocations.declared(path).is_none()
            && let Some(parent) = QueuePath::new(path).parent()
            && let Some(limit) = allocations
                .declared(parent.as_str())
                .and_then(|own| own.max_child_resources.as_ref())
        {
            self.limit_to(limit, format!("{parent}.maxChildResources"), cluster);
        }
    }

    fn limit_to(&mut self, limit: &ResourceLimit, key: String, cluster: &Cluster) {
        self.bounds = bounds(limit, cluster);
        self.maximum_setting = (key, limit.to_string());
    }

    /// The most that it may hold in a cluster of size `total`.
    pub(crate) fn maximum(&self, total: &Amounts) -> Amounts {
        Amounts::from_fn(self.bounds.len(), |index| self.maximum_of(index, total))
    }

    /// The same without Hadoop's rounding, if it has a maximum.
    pub(crate) fn exact_maximum(&self, total: &Amounts) -> Option<Amounts> {
        let most = |index: usize| match self.bounds[index] {
            Bound::Amount(amount) => amount,
            Bound::Fraction(part) => Fraction::WHOLE.scale(part).of_amount(total.get(index)),
        };
        let is_bounded = self.bounds.iter().any(|bound| *bound != Bound::UNLIMITED);
        is_bounded.then(|| Amounts::from_fn(self.bounds.len(), most).max(&self.minimum))
    }

    fn maximum_of(&self, index: usize, total: &Amounts) -> i64 {
        self.bounds[index].amount(total.get(index)).max(self.minimum.get(index))
    }

    /// Its claim on the resource type at `index`.
    pub(crate) fn claim(&self, index: usize, total: &Amounts) -> Claim {
        let claim = Claim::new(self.weight).with_minimum(self.minimum.get(index));
        claim.with_maximum(self.maximum_of(index, total))
    }
}

fn bounds(limit: &ResourceLimit, cluster: &Cluster) -> Vec<Bound> {
    cluster.types().names().map(|name| limit.bound(name)).collect()
}
