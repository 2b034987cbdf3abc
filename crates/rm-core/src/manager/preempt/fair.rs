//! Starvation preemption: the Fair policy says who is starved, and the engine picks the victims.

use niddy_cluster::Amounts;
use niddy_policy_fair::internal::Watch;
use niddy_records::{ApplicationId, Resource};

use crate::manager::ResourceManager;
use crate::policies::AnyPolicy;

impl ResourceManager {
    pub(super) fn watch_for_starvation(&mut self) {
        let AnyPolicy::Fair(fair) = &mut self.policy else { return };
        let watch = self.preemption.engine.as_ref().map(|engine| engine.watch());
        let to_allocate = fair.time_to_allocate();
        fair.watch_starvation(watch.map(|watch| Watch {
            utilization_threshold: watch.utilization_threshold,
            whole_queues: watch.whole_queues,
            cool_down_ms: watch.cool_down.saturating_add(to_allocate),
        }));
    }

    #[inline]
    pub(super) fn kill_for_the_starved(&mut self) {
        let (AnyPolicy::Fair(fair), Some(engine)) = (&self.policy, &mut self.preemption.engine)
        else {
            return;
        };
        let cluster = &self.cluster;
        let steps = engine.due_kills(cluster, cluster, || fair.snapshot(cluster), &**fair);
        self.carry_out(steps);
    }

    #[inline]
    pub(super) fn mark_for_the_starved(&mut self) {
        let (AnyPolicy::Fair(fair), Some(engine)) = (&mut self.policy, &mut self.preemption.engine)
        else {
            return;
        };
        let (cluster, starved) = (&self.cluster, fair.take_claims());
        if starved.is_empty() {
            return;
        }
        let plan =
            engine.plan_starvation(cluster, cluster, &fair.snapshot(cluster), &**fair, starved);
        for group in &plan.groups {
            let freed: Amounts = group.victims.iter().map(|&key| &cluster[key].size).sum();
            if let (Some(app), Some(&victim)) = (group.for_app, group.victims.first()) {
                fair.earmark(cluster[victim].node, app, &freed);
            }
        }
        let steps = engine.apply_starvation(cluster, cluster, &plan);
        self.carry_out(steps);
    }

    /// What the Fair policy last found an application to lack of its fair share, and of its queue's
    /// minimum share. It is for comparing with Hadoop.
    #[doc(hidden)]
    pub fn starvation(&self, application: ApplicationId) -> Option<(Resource, Resource)> {
        let AnyPolicy::Fair(fair) = &self.policy else { return None };
        let found = fair.starvation(self.applications.get(&application)?.key?)?;
        let types = self.cluster.types();
        Some((types.named(&found.fair_share), types.named(&found.min_share)))
    }
}
