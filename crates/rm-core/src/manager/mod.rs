//! The core. Most files beside this one hold the life cycle of one kind of thing.

mod access;
mod applications;
mod attempts;
mod audit;
mod briefs;
mod containers;
pub mod driver;
mod gangs;
mod journal;
mod masters;
mod nodes;
mod offers;
#[cfg_attr(not(feature = "preemption"), path = "preempt/off.rs")]
mod preempt;
mod recovery;
mod reports;
mod requests;
mod unused;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use niddy_cluster::{
    Amounts, AppKey, Cluster, ConfigError, NodeKey, OfferKind, Policy, Request, Table, earliest,
    millis,
};
use niddy_records::{ApplicationId, AttemptId, ContainerId, ContainerStatus, Millis};
use rustc_hash::FxHashMap;

use self::applications::Application;
use self::attempts::Attempt;
use self::journal::{Journal, Step};
use crate::{Config, Effect, Error, Event, policies};

/// The scheduling core, driven by YARN's events.
///
/// Give it each [`Event`] with the time, then drain its [`effects`](Self::effects).
///
/// ```
/// # #[cfg(feature = "fair")] {
/// use niddy_rm_core::records::{ApplicationId, Resource};
/// use niddy_rm_core::*;
///
/// let mut core = ResourceManager::new(fair::FairConfig::new())?;
/// core.apply(0, &NodeRegistration::new("worker", Resource::new(8192, 4)).into())?;
/// let job = Submission::new(ApplicationId::new(0, 1), "ann", Resource::new(1024, 1));
/// core.apply(0, &job.into())?;
/// core.apply(0, &Event::Tick)?;
/// core.apply(0, &NodeHeartbeat::new("worker".into()).into())?;
/// assert!(core.effects().any(|effect| matches!(effect, Effect::LaunchMaster(_))));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ResourceManager {
    cluster: Cluster,
    policy: Box<dyn Policy>,
    effects: VecDeque<Effect>,
    briefs: briefs::Briefs,
    /// The time of the first event.
    started_at: Option<Millis>,
    /// Whether nodes have changed since the policy last settled them.
    are_nodes_changed: bool,

    applications: FxHashMap<ApplicationId, Application>,
    attempts: Table<AppKey, Attempt>,
    /// Ended applications, oldest first.
    ended: VecDeque<ApplicationId>,
    lifetimes: BTreeSet<(Millis, ApplicationId)>,
    journal: Journal,
    #[cfg(feature = "preemption")]
    preemption: preempt::Preemption,

    /// The sizes that decommissioning nodes had.
    draining: BTreeMap<NodeKey, Amounts>,
    /// When containers that no longer fit on a resized node are killed.
    grace_ends: BTreeMap<NodeKey, Millis>,

    deferred: VecDeque<Deferred>,
    /// Kept between calls for its allocation.
    requests: Vec<Request>,
}

/// Work that an event gives rise to. It waits until the event's offers are over, since Hadoop queues
/// it on its `AsyncDispatcher`.
#[derive(Clone, Debug)]
enum Deferred {
    MasterGranted(ContainerId),
    MasterEnded(AttemptId, ContainerStatus),
    Overcommitted(NodeKey),
    GangInterrupted(AppKey, AttemptId),
}

impl ResourceManager {
    /// A core with no nodes and no applications.
    pub fn new(config: impl Into<Config>) -> Result<Self, ConfigError> {
        Self::in_epoch(&config.into(), 0, 0)
    }

    fn in_epoch(config: &Config, epoch: u64, now: Millis) -> Result<Self, ConfigError> {
        config.global_problems().into_iter().next().map_or(Ok(()), Err)?;
        let mut cluster = Cluster::new(config.settings(), epoch)?;
        cluster.set_rules(config.rules());
        cluster.set_now(now);
        let mut core = Self {
            policy: policies::new(config, &mut cluster)?,
            cluster,
            effects: VecDeque::new(),
            briefs: briefs::Briefs::default(),
            started_at: None,
            are_nodes_changed: false,
            applications: FxHashMap::default(),
            attempts: Table::default(),
            ended: VecDeque::new(),
            lifetimes: BTreeSet::new(),
            journal: Journal::new(config.saving()),
            #[cfg(feature = "preemption")]
            preemption: preempt::Preemption::default(),
            draining: BTreeMap::new(),
            grace_ends: BTreeMap::new(),
            deferred: VecDeque::new(),
            requests: Vec::new(),
        };
        core.configure_preemption(config)?;
        Ok(core)
    }

    /// Applies an event that happened at `now`. Time never runs backwards: an earlier `now` than
    /// the last counts as the last.
    pub fn apply(&mut self, now: Millis, event: &Event) -> Result<(), Error> {
        if self.are_nodes_changed && !self.can_precede_settling(now, event) {
            self.settle_nodes();
        }
        self.advance_past(now, is_heartbeat(event));
        let result = match event {
            Event::NodeHeartbeat(heartbeat) => self.node_heartbeat(heartbeat),
            Event::MasterHeartbeat(heartbeat) => self.master_heartbeat(heartbeat),
            rare => self.dispatch(rare),
        };
        self.settle();
        result
    }

    /// Applies an event, and answers with an [`Effect::Reply`] that carries `token` as soon as all
    /// that the event changed is saved.
    pub fn request(&mut self, now: Millis, token: u64, event: &Event) {
        let result = self.apply(now, event);
        match result {
            Ok(()) if !is_heartbeat(event) => self.once_saved(Step::Reply(token)),
            // A repeated submission is refused only once the first is durable.
            Err(Error::Duplicate(id)) => self.once_saved(Step::Duplicate(token, id)),
            result => self.effects.push_back(Effect::Reply { token, result }),
        }
    }

    /// Takes the effects so far, oldest first. Those that are not taken stay for the next call.
    #[inline]
    pub fn effects(&mut self) -> impl Iterator<Item = Effect> {
        std::iter::from_fn(|| self.effects.pop_front())
    }

    /// When an [`Event::Tick`] could next change anything. It is in the past if one is overdue.
    #[inline]
    pub fn next_deadline(&self) -> Option<Millis> {
        let lifetime = self.lifetimes.first().map(|(at, _)| *at);
        let periodic = earliest(self.policy.next_tick(&self.cluster), self.next_preemption());
        earliest(periodic, earliest(lifetime, self.paused_until()))
    }

    fn advance(&mut self, now: Millis) {
        self.settle_nodes();
        self.advance_past(now, false);
    }

    /// Sets the time. A heartbeat comes `after_tick`: after its own millisecond's periodic work.
    #[inline(always)]
    fn advance_past(&mut self, now: Millis, after_tick: bool) {
        if self.started_at.is_none() {
            self.started_at = Some(now);
            self.cluster.tick_up_to(now);
        }
        let now = now.max(self.cluster.now());
        let passed = now.saturating_add(after_tick.into());
        // Periodic work that had nothing to do is not owed. Any that is overdue runs at the next tick.
        if self.cluster.unticked() < passed {
            self.cluster.tick_up_to(self.next_deadline().map_or(passed, |due| due.min(passed)));
        }
        self.cluster.set_now(now);
    }

    /// Out of line, so that heartbeats do not pay for its stack frame.
    #[inline(never)]
    fn dispatch(&mut self, event: &Event) -> Result<(), Error> {
        if !is_routine(event) {
            self.note_change();
            self.forget_unused_places();
        }
        self.are_nodes_changed |= is_change_of_node(event);
        match event {
            Event::Tick => self.tick(),
            Event::Reconfigure(config) => self.reconfigure(config)?,
            Event::Saved(revision) => self.saved(*revision),

            Event::NodeJoined(node) => self.node_joined(node)?,
            Event::NodeHeartbeat(heartbeat) => self.node_heartbeat(heartbeat)?,
            Event::NodeResized { node, size, grace } => self.node_resized(node, size, *grace)?,
            Event::NodeRelabelled { node, label } => self.relabel(self.node_key(node)?, label),
            Event::NodeDecommissioning(node) => self.decommission(self.node_key(node)?),
            Event::NodeRecommissioned(node) => self.recommission(self.node_key(node)?),
            Event::NodeLost(node) => self.node_lost(self.node_key(node)?),

            Event::Submit(submission) => self.submit(submission)?,
            Event::Kill { application, diagnostics } => self.kill(*application, diagnostics)?,
            Event::Move { application, queue } => self.move_to(*application, queue)?,
            Event::SetPriority { application, priority } => {
                self.set_priority(*application, *priority)?;
            }
            Event::SetExpiry { application, at } => self.set_expiry(*application, *at)?,

            Event::MasterLaunched(attempt) => self.master_launched(*attempt)?,
            Event::MasterRegistered(attempt) => self.master_registered(*attempt)?,
            Event::MasterHeartbeat(heartbeat) => self.master_heartbeat(heartbeat)?,
            Event::MasterFinished { attempt, status, diagnostics } => {
                self.master_finished(*attempt, *status, diagnostics)?;
            }
            Event::MasterLost { attempt, diagnostics } => {
                self.master_lost(*attempt, diagnostics)?
            }
            Event::ContainerExpired(container) => self.container_expired(*container),
        }
        Ok(())
    }

    #[inline]
    fn settle(&mut self) {
        if !self.deferred.is_empty() || !self.draining.is_empty() {
            self.do_deferred();
        }
    }

    #[cold]
    fn do_deferred(&mut self) {
        while let Some(work) = self.deferred.pop_front() {
            self.settle_nodes();
            match work {
                Deferred::MasterGranted(container) => self.master_granted(container),
                Deferred::MasterEnded(attempt, status) => self.master_ended(attempt, &status),
                Deferred::Overcommitted(node) => self.preempt_excess(node, true),
                Deferred::GangInterrupted(app, attempt) => self.stop_gang(app, attempt),
            }
        }
        self.shrink_draining_nodes();
    }

    fn tick(&mut self) {
        let now = self.cluster.now();
        while let Some(&(_, id)) = self.lifetimes.first().filter(|(at, _)| *at <= now) {
            self.expire(id);
        }
        self.preempt_before_policy();
        let pass = self.policy.tick(&self.cluster);
        self.preempt_after_policy();
        if pass {
            self.offer(OfferKind::Pass);
        }
        self.cluster.tick_up_to(now.saturating_add(1));
    }

    fn reconfigure(&mut self, config: &Config) -> Result<(), ConfigError> {
        let rules = self.cluster.rules();
        policies::reload(&mut *self.policy, config, &mut self.cluster)?;
        self.cluster.give_up_unused_labels();
        if rules != config.rules() {
            self.turn_preemption_off();
        }
        self.configure_preemption(config)?;
        tracing::info!("Configuration reloaded");
        Ok(())
    }
}

impl fmt::Debug for ResourceManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResourceManager")
            .field("now", &self.cluster.now())
            .field("nodes", &self.cluster.nodes().len())
            .field("applications", &self.applications.len())
            .finish_non_exhaustive()
    }
}

/// Whether an event comes in the course of a preemption too, so that it is no change of its own.
fn is_routine(event: &Event) -> bool {
    matches!(
        event,
        Event::Tick | Event::Saved(_) | Event::MasterLaunched(_) | Event::MasterRegistered(_)
    )
}

fn is_change_of_node(event: &Event) -> bool {
    matches!(
        event,
        Event::NodeJoined(_)
            | Event::NodeLost(_)
            | Event::NodeResized { .. }
            | Event::NodeRelabelled { .. }
            | Event::NodeRecommissioned(_)
    )
}

fn is_heartbeat(event: &Event) -> bool {
    matches!(event, Event::NodeHeartbeat(_) | Event::MasterHeartbeat(_))
}

// Drivers fork the core and read it from other threads.
const _: () = {
    const fn is_shareable<T: Clone + Send + Sync>() {}
    is_shareable::<ResourceManager>();
};
