//! The engine, for a caller who brings snapshots.

use std::hash::Hash;

use niddy_cluster::preemption::{self as dense, AppShares, SharedQueue, Starvation, Starved};
use niddy_cluster::{Amounts, AppKey, ConfigError, Key, NodeKey, QueueTree, Rules, quotient};
use niddy_records::Millis;
use rustc_hash::FxHashMap;

use super::load::LoadedSnapshot;
use super::{Action, Group, Plan, Snapshot, SnapshotError};
use crate::PreemptionConfig;
use crate::engine::{Engine, Naming, Step};
use crate::proportional::Outcome;

/// Plans preemption from snapshots, and remembers its marks from one to the next.
///
/// Times are in milliseconds on any clock of the caller's that never goes back.
#[derive(Clone, Debug)]
pub struct Preemptor<Id> {
    engine: Engine<Id>,
    kind: Kind,
    rules: Rules,
}

#[derive(Clone, Debug)]
enum Kind {
    Proportional,
    /// With the time until which each application that was served is left alone.
    Starvation(FxHashMap<String, Millis>),
}

impl<Id: Clone + Eq + Hash> Preemptor<Id> {
    /// Takes from queues that hold more than they are due, for those below their guarantees. A
    /// victim is killed only if it is still chosen once its wait is over.
    #[doc(alias = "ProportionalCapacityPreemptionPolicy")]
    pub fn proportional(config: PreemptionConfig) -> Result<Self, ConfigError> {
        Ok(Self { engine: Engine::new(config)?, kind: Kind::Proportional, rules: Rules::Hadoop })
    }

    /// Makes room for the applications that a snapshot calls [starved](crate::App::with_starved),
    /// and takes nobody below a fair share to do so.
    #[doc(alias = "FSPreemptionThread")]
    pub fn starvation(config: PreemptionConfig) -> Result<Self, ConfigError> {
        Ok(Self {
            engine: Engine::new(config)?,
            kind: Kind::Starvation(FxHashMap::default()),
            rules: Rules::Hadoop,
        })
    }

    /// By default it chooses the victims that Hadoop does, whether or not an ask can use their
    /// space. With [`Rules::Mended`] it takes them only for a named application whose ask
    /// then fits their node and every maximum, and withdraws a mark that is no longer needed.
    ///
    /// It forgets its marks.
    #[must_use]
    pub fn with_rules(mut self, rules: Rules) -> Self {
        self.engine.forget_marks();
        Self { rules, ..self }
    }

    /// Whom a round would choose. This marks nothing.
    pub fn plan(&self, now: Millis, snapshot: &Snapshot<Id>) -> Result<Plan<Id>, SnapshotError> {
        let loaded = self.read(now, snapshot)?;
        let (plan, queues) = match self.kind {
            Kind::Proportional => {
                let outcome = self.plan_proportional(&loaded);
                (outcome.plan, outcome.assessment.queues(&loaded.cluster))
            }
            Kind::Starvation(_) => (self.plan_starvation(&loaded, snapshot).0, Vec::new()),
        };
        let named = |dense::Group { victims, explanation, .. }: dense::Group| Group {
            victims: victims.into_iter().map(|key| loaded.id(key)).collect(),
            explanation,
        };
        Ok(Plan { groups: plan.groups.into_iter().map(named).collect(), queues })
    }

    /// Runs a round: marks its victims, and kills those whose wait is over. Call it every few
    /// seconds with a fresh snapshot, and carry out the actions in order.
    pub fn step(
        &mut self,
        now: Millis,
        snapshot: &Snapshot<Id>,
    ) -> Result<Vec<Action<Id>>, SnapshotError> {
        let (loaded, mut actions) = (self.read(now, snapshot)?, Vec::new());
        let steps = match self.kind {
            Kind::Proportional => {
                let mut plan = self.plan_proportional(&loaded).plan;
                let steps = self.engine.apply_proportional(&loaded.cluster, &loaded, &mut plan);
                let name = |node: NodeKey| loaded.cluster[node].id.host().to_owned();
                let moves = plan.moves.iter();
                actions.extend(
                    moves.map(|&(key, node)| Action::MoveReservation(loaded.id(key), name(node))),
                );
                actions
                    .extend(plan.drops.iter().map(|&key| Action::DropReservation(loaded.id(key))));
                steps
            }
            Kind::Starvation(_) => self.step_starvation(&loaded, snapshot),
        };
        actions.extend(steps.into_iter().filter_map(|step| {
            Some(match step {
                Step::Mark(key, why) => Action::Mark(loaded.id(key), why),
                Step::Spare(key) => Action::Spare(loaded.id(key)),
                Step::Condemn(key, why) => Action::Condemn(loaded.id(key), why),
                Step::Kill(key, why) => Action::Kill(loaded.id(key), why),
                Step::Grant(_) => return None,
            })
        }));
        Ok(actions)
    }

    fn read<'a>(
        &self,
        now: Millis,
        snapshot: &'a Snapshot<Id>,
    ) -> Result<LoadedSnapshot<'a, Id>, SnapshotError> {
        let mut loaded = LoadedSnapshot::new(snapshot, now)?;
        loaded.cluster.set_rules(self.rules);
        for id in self.engine.marked() {
            let Some(key) = loaded.key(id) else { continue };
            loaded.cluster.set_marked(key, true);
            *loaded.queues.marked.entry(loaded.cluster[key].node) += &loaded.cluster[key].size;
        }
        Ok(loaded)
    }

    fn plan_proportional(&self, loaded: &LoadedSnapshot<'_, Id>) -> Outcome {
        let (cluster, mut queues) = (&loaded.cluster, &loaded.queues);
        self.engine.plan_proportional(cluster, loaded, queues.guarantees(cluster), &mut queues)
    }

    /// The plan, and the applications that it was made for.
    fn plan_starvation(
        &self,
        loaded: &LoadedSnapshot<'_, Id>,
        snapshot: &Snapshot<Id>,
    ) -> (dense::Plan, Vec<AppKey>) {
        let tree = loaded.queues.shares(&loaded.cluster);
        let starved = self.starved(loaded, snapshot, &tree);
        let apps = starved.iter().map(|starved| starved.app).collect();
        (self.engine.plan_starvation(&loaded.cluster, loaded, &tree, &loaded.queues, starved), apps)
    }

    /// The round comes before the kills, whose victims are still in the snapshot.
    fn step_starvation(
        &mut self,
        loaded: &LoadedSnapshot<'_, Id>,
        snapshot: &Snapshot<Id>,
    ) -> Vec<Step> {
        let (cluster, now) = (&loaded.cluster, loaded.cluster.now());
        let (plan, apps) = self.plan_starvation(loaded, snapshot);
        let mut steps = self.engine.due_kills(
            cluster,
            loaded,
            || loaded.queues.shares(cluster),
            &loaded.queues,
        );
        steps.extend(self.engine.apply_starvation(cluster, loaded, &loaded.queues, &plan));
        if let Kind::Starvation(cooling) = &mut self.kind {
            let until = now.saturating_add(self.engine.starvation_check().cool_down);
            cooling.retain(|_, until| *until > now);
            cooling.extend(apps.iter().map(|app| (snapshot.apps[app.index()].name.clone(), until)));
        }
        steps
    }

    fn starved(
        &self,
        loaded: &LoadedSnapshot<'_, Id>,
        snapshot: &Snapshot<Id>,
        tree: &QueueTree<SharedQueue>,
    ) -> Vec<Starved> {
        let (cluster, check) = (&loaded.cluster, self.engine.starvation_check());
        let types = if check.whole_queues { cluster.types().width() } else { 2 };
        let in_use = |kind| quotient(cluster.used().get(kind), cluster.total().get(kind));
        if (0..types).all(|kind| in_use(kind) <= check.utilization_threshold) {
            return Vec::new();
        }
        let Kind::Starvation(cooling) = &self.kind else { return Vec::new() };
        let is_cooling = |name: &str| cooling.get(name) > Some(&cluster.now());
        let apps = cluster.apps().zip(&snapshot.apps);
        let starved = apps.filter(|(_, given)| given.starved && !is_cooling(&given.name));
        starved
            .map(|((key, app), _)| {
                let lacking =
                    |share: &Amounts, used| (share - used).non_negative().min(app.asks.pending());
                let queue = &tree[app.queue];
                let mut lacks = Starvation::default();
                match lacking(&queue.share, &queue.used) {
                    lacking if check.whole_queues && !lacking.is_zero() => {
                        lacks.queue_share = lacking
                    }
                    _ => lacks.fair_share = lacking(&loaded.queues.share(key), &app.used),
                }
                Starved { app: key, lacks }
            })
            .collect()
    }
}
