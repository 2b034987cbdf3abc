//! What the scheduler keeps about one attempt of an application. In Hadoop: `FSAppAttempt`.

use std::cmp::Ordering;

use niddy_cluster::preemption::Starvation;
use niddy_cluster::{Amounts, App, AppKey, Calculator, Cluster, Master, QueueKey};
use niddy_records::{AttemptId, Millis};

use super::delay_scheduling::AllowedLocalities;
use super::queue::Queue;
use super::report::Blacklisted;
use crate::config::{Allocations, Delay};
use crate::rank::{Load, TieBreak};
use crate::rounding;
use crate::schedulables::Position;

/// An attempt, from its start to its end. What it uses and asks for is in the cluster's [`App`].
#[derive(Clone, Debug)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Attempt {
    pub(crate) leaf: QueueKey,
    /// No running-app limit holds it.
    pub(crate) is_running: bool,
    /// Its next container counts as its master.
    pub(crate) needs_master: bool,
    pub(crate) is_demand_due: bool,
    pub(crate) weight: f32,
    pub(crate) tie_break: TieBreak,
    /// What it held and wanted at the last update.
    pub(crate) demand: Amounts,
    /// Its entry among its leaf's sorted applications.
    pub(crate) position: Option<Position>,
    pub(crate) sizes: Option<Sizes>,
    /// Its [fair share](Self::fair_share), unless that is the one which its leaf keeps for many.
    pub(super) own_share: Option<Amounts>,
    pub(crate) id: AttemptId,
    /// How many attempts had been let run when it last was.
    pub(crate) turn: u64,
    /// What its master was charged.
    pub(crate) master_size: Amounts,
    pub(crate) is_master_preemptable: bool,
    pub(crate) localities: AllowedLocalities,
    pub(crate) blacklisted: Blacklisted,
    /// Boxed, since few are ever starved.
    starvation: Option<Box<Starvation>>,
    pub(crate) last_at_fair_share: Millis,
    /// When it may next be found starved.
    pub(crate) cools_down_at: Millis,
}

/// A summary of an attempt's asks, so that a grant need not go through them again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sizes {
    smallest: Amounts,
    /// The least over the asks that are large enough to reserve a node.
    reservable: Option<Amounts>,
    /// Some ask names a node or a rack, and so has other caps on its reservations.
    names_places: bool,
}

impl Attempt {
    pub(crate) fn new(
        cluster: &Cluster,
        key: AppKey,
        leaf: (QueueKey, &str),
        allocations: &Allocations,
    ) -> Self {
        let (app, config) = (&cluster[key], &allocations.config);
        let in_leaf = config.masters_preemptable_in.get(leaf.1).copied();
        Self {
            id: app.attempt,
            leaf: leaf.0,
            tie_break: TieBreak::of_app(app.started_at, app.attempt.application()),
            is_running: false,
            turn: 0,
            needs_master: matches!(app.master, Master::Awaited | Master::Granted),
            master_size: Amounts::ZERO,
            is_master_preemptable: in_leaf.unwrap_or(config.masters_preemptable),
            demand: Amounts::ZERO,
            is_demand_due: false,
            weight: weight(allocations, &Amounts::ZERO),
            own_share: Some(Amounts::ZERO),
            position: None,
            sizes: None,
            localities: AllowedLocalities::default(),
            blacklisted: Blacklisted::default(),
            starvation: None,
            last_at_fair_share: app.started_at,
            cools_down_at: 0,
        }
    }

    #[inline]
    pub(crate) fn starvation(&self) -> &Starvation {
        const ZERO: Amounts = Amounts::ZERO;
        const NONE: &Starvation =
            &Starvation { fair_share: ZERO, min_share: ZERO, queue_share: ZERO };
        self.starvation.as_deref().unwrap_or(NONE)
    }

    pub(crate) fn starvation_mut(&mut self) -> &mut Starvation {
        self.starvation.get_or_insert_default()
    }

    #[inline]
    pub(crate) fn load<'a>(&self, app: &'a App) -> Load<'a> {
        static NO_MINIMUM: Amounts = Amounts::ZERO;
        Load {
            used: &app.used,
            minimum: &NO_MINIMUM,
            demand_mb: self.demand.memory,
            weight: self.weight,
            tie_break: self.tie_break,
        }
    }

    /// Whether it is below its whole fair share, or is owed part of its queue's. No timeout
    /// applies.
    #[inline]
    pub(crate) fn is_starved(&self, app: &App, leaf: &Queue, cluster: &Cluster) -> bool {
        let by = leaf.calculator(cluster);
        by.compare_top_share(cluster.total(), &app.used, self.fair_share(leaf)) == Ordering::Less
            || self.starvation.as_ref().is_some_and(|it| it.is_for_queue())
    }

    /// Whether it asks for a container that is large enough to have a node held for it.
    #[inline]
    pub(crate) fn could_reserve(&self) -> bool {
        self.sizes.as_ref().is_some_and(|sizes| sizes.reservable.is_some())
    }

    /// Which offers it would react to, as the parts of a
    /// [`SmallestAsk`](crate::schedulables::SmallestAsk). It gets none while its use equals its
    /// snapshot of demand, whatever it has asked for since.
    #[inline]
    pub(crate) fn smallest_ask(
        &self,
        app: &App,
        leaf: &Queue,
        allocations: &Allocations,
        cluster: &Cluster,
    ) -> Option<(&Amounts, Option<&Amounts>)> {
        let sizes = self.sizes.as_ref().filter(|_| self.is_running && self.demand != app.used)?;
        let most = || {
            rounding::reservable_nodes(cluster.nodes().len(), allocations.config.reservable_nodes)
        };
        let may_reserve = || {
            (sizes.names_places || app.reservations.len() < most())
                && self.is_starved(app, leaf, cluster)
        };
        let on_full_node = match allocations.delay {
            Delay::None => sizes.reservable.as_ref().filter(|_| may_reserve()),
            _ => Some(&sizes.smallest),
        };
        Some((&sizes.smallest, on_full_node))
    }
}

impl Sizes {
    /// `None` if `app` wants nothing.
    pub(crate) fn of(
        app: &App,
        by: Calculator,
        allocations: &Allocations,
        total: &Amounts,
    ) -> Option<Self> {
        let lower = |least: Option<Amounts>, size: &Amounts| {
            Some(least.map_or_else(|| size.clone(), |least| least.min(size)))
        };
        let (mut smallest, mut reservable, mut names_places) = (None, None, false);
        for ask in app.asks.iter() {
            // A grant takes its size from the level that it answers, and those need not agree.
            smallest = lower(smallest, &ask.least_size());
            if is_reservable(&ask.most_size(), by, allocations, total) {
                reservable = lower(reservable, &ask.any.size);
            }
            names_places |= ask.locations() > 1;
        }
        Some(Self { smallest: smallest?, reservable, names_places })
    }

    /// Whether the `stored` summary promises at least as much as a `fresh` one. It may promise
    /// more, since it is not taken again when a grant uses up a node's or a rack's entry.
    pub(crate) fn covers(stored: &Option<Self>, fresh: &Option<Self>) -> bool {
        let (Some(stored), Some(fresh)) = (stored, fresh) else { return stored == fresh };
        let is_covered = |size| stored.reservable.as_ref().is_some_and(|least| least.fits_in(size));
        stored.smallest.fits_in(&fresh.smallest)
            && fresh.reservable.as_ref().is_none_or(is_covered)
            && stored.names_places >= fresh.names_places
    }
}

/// Whether a container of `size` is large enough to have a node held for it.
#[inline]
pub(crate) fn is_reservable(
    size: &Amounts,
    by: Calculator,
    allocations: &Allocations,
    total: &Amounts,
) -> bool {
    by.compare(total, size, &allocations.reservation_threshold) != Ordering::Less
}

/// The weight of an attempt with this demand.
pub(crate) fn weight(allocations: &Allocations, demand: &Amounts) -> f32 {
    if allocations.config.size_based_weight {
        rounding::size_based_weight(demand.memory)
    } else {
        1.0
    }
}
