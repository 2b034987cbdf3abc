//! What starvation preemption reads of a policy, and tells it. In Hadoop: `FSStarvedApps`.

use niddy_records::Millis;

use crate::{Amounts, AppKey, Calculator, Cluster, NodeKey, QueueTree};

/// How to look for starvation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StarvationCheck {
    /// Nobody is starved unless more than this fraction of the cluster is in use.
    pub utilization_threshold: f32,
    /// Also judges each leaf as a whole, and takes utilisation over every resource type.
    pub whole_queues: bool,
    /// How long after it was found starved an application is left out of the checks.
    pub cool_down: Millis,
}

/// What an application was found to be owed at the last check that reached it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Starvation {
    /// Towards its own fair share.
    pub fair_share: Amounts,
    /// Towards its queue's minimum.
    pub min_share: Amounts,
    /// Towards its queue's fair share: a sum of its first containers, in key order. When this is
    /// not zero the other two are.
    pub queue_share: Amounts,
}

impl Starvation {
    /// Whether nothing is owed.
    pub fn is_none(&self) -> bool {
        self.fair_share.is_zero() && !self.is_for_queue()
    }

    /// Whether anything is owed for its queue's sake.
    #[inline]
    pub fn is_for_queue(&self) -> bool {
        !self.min_share.is_zero() || !self.queue_share.is_zero()
    }

    /// All that is owed.
    pub fn total(&self) -> Amounts {
        &self.fair_share + &self.min_share + &self.queue_share
    }
}

/// An application that has waited too long.
#[derive(Clone, Debug)]
pub struct Starved {
    /// The application.
    pub app: AppKey,
    /// By how much it falls short.
    pub lacks: Starvation,
}

/// A queue with a fair share, for starvation preemption.
#[derive(Clone, Debug)]
pub struct SharedQueue {
    /// How its applications' use is compared with their shares.
    pub calculator: Calculator,
    /// What it holds.
    pub used: Amounts,
    /// Its instantaneous fair share.
    pub share: Amounts,
    /// Its minimum share.
    pub minimum: Amounts,
    /// The most that it may hold.
    pub maximum: Amounts,
    /// Whether its containers may be taken.
    pub preemptable: bool,
}

/// The applications of a tree of [`SharedQueue`]s, which are read only as needed.
pub trait AppShares {
    /// An application's fair share.
    fn share(&self, app: AppKey) -> Amounts;

    /// Whether its master may be taken.
    fn is_master_preemptable(&self, app: AppKey) -> bool;

    /// How large its master may be while the cluster has so much `unused`. It is `None` if it needs
    /// no master, or no limit applies.
    fn master_room(&self, _: &Cluster, _app: AppKey, _unused: &Amounts) -> Option<Amounts> {
        None
    }

    /// How much of a node was preempted for applications that have not yet taken it.
    fn preempted_on(&self, node: NodeKey) -> Amounts;

    /// What an explanation calls an application, if not by its id.
    fn name(&self, _app: AppKey) -> Option<&str> {
        None
    }
}

/// A policy that finds starved applications, for which preemption then picks victims.
pub trait StarvationPolicy: AppShares {
    /// Starts looking for starvation at each update, or with `None` stops.
    fn watch_starvation(&mut self, check: Option<StarvationCheck>);

    /// The applications that the last tick found starved, in the order found. Each has started its
    /// cool-down.
    fn take_starved(&mut self) -> Vec<Starved>;

    /// What the current attempt of `app` was last found to be owed.
    fn starvation(&self, app: AppKey) -> Option<&Starvation>;

    /// Every queue's use and shares.
    fn snapshot(&self, cluster: &Cluster) -> QueueTree<SharedQueue>;

    /// Holds `amount` more of `node` for the current attempt of `app`, which is then offered that
    /// node before anyone else.
    fn hold_preempted_space(&mut self, node: NodeKey, app: AppKey, amount: &Amounts);

    /// Stops holding space on any node.
    fn release_preempted_space(&mut self);
}
