//! Hadoop's scheduling loop, in which each node is offered to the queues as it reports.

use niddy_records::Millis;

use crate::preemption::Explanation;
use crate::{Amounts, AppKey, AskKey, Cluster, ContainerKey, Locality, Node, NodeKey};

/// Makes proposals for a node on offer, does periodic work, and says which of both can be skipped.
pub trait Offers {
    /// Starts an offer, and says whether it may have proposals. If so, the core calls
    /// [`next_proposal`](Self::next_proposal) until that returns `None`.
    fn begin_offer(&mut self, cluster: &Cluster, offer: OfferKind) -> bool;

    /// The offer's next proposal. It is committed, and the policy told, before the next call; a
    /// refusal ends the offer.
    fn next_proposal(&mut self, cluster: &Cluster) -> Option<Proposal>;

    /// Does the periodic work that [`Cluster::is_due`], and says whether a [`OfferKind::Pass`]
    /// follows. It may be called at any time, and is at least at [`next_tick`](Self::next_tick).
    fn tick(&mut self, cluster: &Cluster) -> bool;

    /// When a tick could next change anything; see [`Cluster::next_multiple`]. It is asked often.
    fn next_tick(&self, cluster: &Cluster) -> Option<Millis>;

    /// Which unreserved nodes' heartbeats could change anything now, counters included.
    fn wanted_heartbeats<'a>(&'a self, cluster: &'a Cluster) -> WantedHeartbeats<'a>;

    /// Whether the heartbeat of this reserved node could change anything now.
    fn wants_reserved(&self, _: &Cluster, _node: NodeKey) -> bool {
        true
    }

    /// Whether offers and ticks, though they may still move counters, will grant nothing until
    /// some other event comes.
    fn is_stalled(&self, _: &Cluster) -> bool {
        false
    }
}

/// Why the policy is being asked for proposals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OfferKind {
    /// A node has reported.
    Heartbeat(NodeKey),
    /// A tick asked for a pass over nodes of the policy's choosing.
    Pass,
}

/// One change that a policy wants. Each may concern any node.
#[derive(Clone, Debug)]
pub enum Proposal {
    /// Grant a new container. Any reservation of the node stays.
    Grant(Placement),
    /// Turn the node's reservation into its container, which keeps its id and size.
    Fulfil(Placement),
    /// Hold the node until there is room.
    Reserve(Placement),
    /// Give up the node's reservation.
    Unreserve(NodeKey),
    /// Kill a [`killable`](crate::Container::killable) container.
    Kill(ContainerKey),
    /// Warn that a container will be preempted.
    Warn(ContainerKey, Explanation),
    /// Withdraw that warning.
    Spare(ContainerKey),
    /// Preempt a container.
    Preempt(ContainerKey, Explanation),
}

/// A container for one ask on one node.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The application.
    pub app: AppKey,
    /// Its ask.
    pub key: AskKey,
    /// The node.
    pub node: NodeKey,
    /// The level that it answers.
    pub locality: Locality,
    /// The space of containers that lazy preemption kills for it, and that the node has not freed.
    pub reclaimed: Option<Box<Amounts>>,
}

impl Placement {
    /// The size of the level that it answers, if the application has asked for that.
    #[inline]
    pub fn size<'a>(&self, cluster: &'a Cluster) -> Option<&'a Amounts> {
        let ask = cluster[self.app].asks.get(self.key)?;
        Some(&ask.level(&cluster[self.node], self.locality)?.size)
    }
}

/// Which nodes' heartbeats could change anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WantedHeartbeats<'a> {
    /// None.
    None,
    /// Those with at least this much memory free.
    FreeMemory(i64),
    /// Those with at least this much free in every type.
    Free(&'a Amounts),
    /// Those too, and those large enough to be reserved.
    FreeOrTotal {
        /// The least free space.
        free: &'a Amounts,
        /// The least size.
        total: &'a Amounts,
    },
    /// All.
    All,
}

impl WantedHeartbeats<'_> {
    /// Whether it includes `node`.
    #[inline]
    pub fn includes(&self, node: &Node) -> bool {
        match self {
            Self::None => false,
            Self::FreeMemory(memory) => *memory <= node.free.memory,
            Self::Free(free) => free.fits_in(&node.free),
            Self::FreeOrTotal { free, total } => {
                free.fits_in(&node.free) || total.fits_in(&node.total)
            }
            Self::All => true,
        }
    }
}
