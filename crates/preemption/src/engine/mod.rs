//! Mark, warn, kill: what is remembered between rounds.

mod claims;
mod proportional;
mod starvation;

use std::collections::VecDeque;
use std::hash::Hash;

use niddy_cluster::preemption::{Claim, Explanation, StarvationCheck};
use niddy_cluster::{AppKey, AskKey, Cluster, ConfigError, ContainerKey, millis};
use niddy_records::{AttemptId, ContainerId, Millis};
use rustc_hash::FxHashMap;

pub(crate) use self::claims::Claimant;
use self::claims::PendingClaim;
use self::starvation::PendingKill;
use crate::losers::Losers;
use crate::{PreemptionConfig, Protect};

/// Gives containers and applications names that outlast their keys.
pub trait Naming<Id> {
    /// The name of a container.
    fn id(&self, key: ContainerKey) -> Id;
    /// The container with this name, unless it has ended.
    fn key(&self, id: &Id) -> Option<ContainerKey>;
    /// The application that made a claim, unless that attempt has ended.
    fn app(&self, claimant: &Claimant) -> Option<AppKey>;
}

impl Naming<ContainerId> for Cluster {
    fn id(&self, key: ContainerKey) -> ContainerId {
        self[key].id
    }

    fn key(&self, id: &ContainerId) -> Option<ContainerKey> {
        self.find_container(*id)
    }

    fn app(&self, claimant: &Claimant) -> Option<AppKey> {
        self.find_app(claimant.key)
            .filter(|app| app.attempt == claimant.attempt)
            .map(|_| claimant.key)
    }
}

/// What is to happen now.
#[derive(Clone, Debug)]
pub enum Step {
    /// Warn its owner.
    Mark(ContainerKey, Explanation),
    /// Its mark has lapsed, or is no longer needed.
    Spare(ContainerKey),
    /// Let the scheduler kill it when a grant needs its space.
    Condemn(ContainerKey, Explanation),
    /// Kill it.
    Kill(ContainerKey, Explanation),
    /// Grant a container that the victims of the steps before were taken for.
    Grant(Claim),
}

/// Plans rounds, and remembers the marks from one to the next.
#[derive(Clone, Debug)]
pub struct Engine<Id> {
    config: PreemptionConfig,
    /// Proportional: when each container was marked. It dies only if it is chosen again.
    marks: FxHashMap<Id, Millis>,
    /// Proportional: when each reservation on a lent node was first chosen.
    lent_reservations: FxHashMap<Id, Millis>,
    /// Proportional: the reservations that have been moved, which each is at most once.
    moved: Vec<Id>,
    /// Proportional under the `mended` rules: the asks that need no victim, each with the time since
    /// which it has wanted so many containers.
    awaiting_offers: FxHashMap<(AttemptId, AskKey), (Millis, u32)>,
    /// Starvation: the marked containers, in order of dying.
    pending_kills: VecDeque<PendingKill<Id>>,
    /// Starvation under the `mended` rules: the claims, in order of falling due.
    claims: VecDeque<PendingClaim<Id>>,
    /// The applications for which the `mended` rules take no victim. Its driver keeps it up.
    pub losers: Losers,
}

impl<Id: Clone + Eq + Hash> Engine<Id> {
    /// An engine that has marked nothing.
    pub fn new(config: PreemptionConfig) -> Result<Self, ConfigError> {
        let (marks, moved, awaiting_offers, pending_kills, claims, losers) = Default::default();
        let mut engine = Self {
            config: PreemptionConfig::default(),
            marks,
            lent_reservations: FxHashMap::default(),
            awaiting_offers,
            moved,
            pending_kills,
            claims,
            losers,
        };
        engine.reconfigure(config)?;
        Ok(engine)
    }

    /// Takes new settings, or changes nothing. Marks stay.
    pub fn reconfigure(&mut self, config: PreemptionConfig) -> Result<(), ConfigError> {
        config.problems().into_iter().next().map_or(Ok(()), Err)?;
        self.config = config;
        Ok(())
    }

    /// The time between proportional rounds.
    pub fn interval(&self) -> Millis {
        millis(self.config.interval)
    }

    /// When to look for starved applications.
    pub fn starvation_check(&self) -> StarvationCheck {
        StarvationCheck {
            utilization_threshold: self.config.utilization_threshold,
            whole_queues: self.config.protect == Protect::Queue,
            cool_down: millis(self.config.kill_wait.saturating_add(self.config.recheck_wait)),
        }
    }

    /// Whether a proportional round could kill a container or lift a mark, whatever it planned.
    pub fn has_marks(&self) -> bool {
        !(self.marks.is_empty()
            && self.lent_reservations.is_empty()
            && self.awaiting_offers.is_empty())
    }

    /// The containers that are marked, in no useful order. Some may have ended.
    pub fn marked(&self) -> impl Iterator<Item = &Id> {
        let claimed = self.claims.iter().flat_map(|claim| &claim.victims).map(|(id, _)| id);
        self.marks.keys().chain(self.pending_kills.iter().map(|kill| &kill.victim)).chain(claimed)
    }

    /// Forgets every mark and claim.
    pub fn forget_marks(&mut self) {
        (self.marks, self.awaiting_offers, self.pending_kills, self.claims) = Default::default();
        self.lent_reservations.clear();
    }
}
