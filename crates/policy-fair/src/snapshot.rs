//! The queues and the starved applications, as preemption sees them.

use niddy_cluster::preemption::{SharedQueue, Sharers, Starved, Tree};
use niddy_cluster::{Amounts, AppKey, Cluster, NodeKey};
use niddy_records::Millis;

use crate::scheduler::{FairScheduler, Starvation, root};

impl FairScheduler {
    /// Every queue's use and shares.
    pub fn snapshot(&self, cluster: &Cluster) -> Tree<SharedQueue> {
        let (mut tree, mut unvisited) = (Tree::default(), vec![root()]);
        while let Some(key) = unvisited.pop() {
            let queue = &self.queues[key];
            let shared = SharedQueue {
                calculator: queue.calculator(cluster),
                used: queue.used.clone(),
                share: queue.fair_share.clone(),
                minimum: queue.terms.minimum.clone(),
                maximum: queue.maximum.clone(),
                preemptable: queue.terms.is_preemptable,
            };
            tree.push(key, queue.path.as_str().into(), queue.parent, shared);
            unvisited.extend(queue.children.iter().rev());
        }
        tree
    }

    /// The applications that the last tick found starved, with what each lacks.
    pub fn take_claims(&mut self) -> Vec<Starved> {
        let starved = self.take_starved().into_iter();
        let claim = |app| {
            let Starvation { fair_share, min_share, queue_share } = self.starvation(app)?.clone();
            Some(Starved { app, fair_share, min_share, queue_share })
        };
        starved.filter_map(claim).collect()
    }

    /// What Hadoop adds to a cool-down for the freed space to be granted: ten passes of continuous
    /// scheduling. It means four heartbeats otherwise, but reads their interval before it is set.
    pub fn time_to_allocate(&self) -> Millis {
        self.plan.continuous_period.map_or(0, |period| period.saturating_mul(10))
    }
}

impl Sharers for FairScheduler {
    #[inline]
    fn share(&self, app: AppKey) -> Amounts {
        self.attempts.get(app).map_or(Amounts::ZERO, |attempt| attempt.fair_share.clone())
    }

    fn is_master_preemptable(&self, app: AppKey) -> bool {
        FairScheduler::is_master_preemptable(self, app)
    }

    fn is_held_back(&self, cluster: &Cluster, app: AppKey) -> bool {
        self.is_over_master_share(cluster, app)
    }

    fn earmarked(&self, node: NodeKey) -> Amounts {
        FairScheduler::earmarked(self, node)
    }
}
