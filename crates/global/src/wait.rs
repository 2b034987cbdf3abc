//! Why an application waits, by the same tests that the cycle applies.

use niddy_cluster::{Amounts, AppKey, Cluster, Fraction, Reason, Setting, Wait, is_fragmented};

use crate::GlobalScheduler;
use crate::limits::Limit;
use crate::nodes::Room;
use crate::placement::{Candidates, Search};
use crate::shape::Shape;
use crate::usage::{Running, Total};
use crate::waiting::Class;

const MAKING_ROOM: &str = "preemption is making room for it";

/// What keeps a class from starting.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Obstacle {
    NoNodes,
    /// It would not fit even on empty nodes.
    TooLarge,
    Limit(Limit),
    /// Nodes that it refuses have room.
    Locality,
    /// Much is free, but in pieces or on nodes that are held.
    Fragments,
    Full,
}

impl Obstacle {
    pub(crate) fn reason(self) -> Reason {
        match self {
            Self::NoNodes => Reason::NoLiveNodes,
            Self::TooLarge | Self::Fragments => Reason::NoNodeFits,
            Self::Limit(Limit::RunningApps(_)) => Reason::MaxRunningApps,
            Self::Limit(Limit::Masters) => Reason::MasterLimit,
            Self::Limit(Limit::User(_)) => Reason::UserLimit,
            Self::Limit(Limit::Maximum(..) | Limit::Unpreemptable) => Reason::QueueMaximum,
            Self::Locality => Reason::Locality,
            Self::Full => Reason::ClusterFull,
        }
    }
}

impl GlobalScheduler {
    /// The first ask of `app` that cannot start now, and why.
    pub(crate) fn obstacle(&self, cluster: &Cluster, app: AppKey) -> Option<(&Class, Obstacle)> {
        let state = self.apps.get(app)?;
        let is_claimant = self.claims.is_for(app);
        let is_telling =
            |(key, _): &&(_, u32)| !is_claimant || self.waiting.classes[*key].is_possible;
        state.entries.iter().filter(is_telling).find_map(|&(key, ask)| {
            let class = &self.waiting.classes[key];
            let shape = &*class.shape;
            if (self.is_stale || !class.is_possible) && !self.fits_empty_nodes(cluster, shape) {
                let has_nodes = cluster[shape.partition].nodes > 0;
                return Some((
                    class,
                    if has_nodes { Obstacle::TooLarge } else { Obstacle::NoNodes },
                ));
            }
            if let Some(limit) = self.limit(cluster, class, self.claims.freed()) {
                return Some((class, Obstacle::Limit(limit)));
            }
            // Once the cycle has run, all that fits has started.
            let find = || self.find_nodes(cluster, shape, state.rank(app, ask), Candidates::new());
            (!self.pass.is_due || find().is_none())
                .then(|| (class, self.lack_of_room(cluster, class)))
        })
    }

    fn lack_of_room(&self, cluster: &Cluster, class: &Class) -> Obstacle {
        let (shape, partition) = (&*class.shape, &cluster[class.shape.partition]);
        if shape.only.is_some() || shape.constraints().restricts_nodes() {
            let anywhere = Shape { only: None, constraints: None, domain: None, ..shape.clone() };
            if anywhere
                .pack(cluster, self.search(cluster, &anywhere, Search::Free, |_| true))
                .is_some()
            {
                return Obstacle::Locality;
            }
        }
        match is_fragmented(self.fit_by, &class.total, &partition.total, &partition.free) {
            true => Obstacle::Fragments,
            false => Obstacle::Full,
        }
    }

    pub(crate) fn describe(
        &self,
        cluster: &Cluster,
        app: AppKey,
        class: &Class,
        obstacle: Obstacle,
    ) -> Wait {
        let wait = Wait::new(obstacle.reason());
        if let Obstacle::Limit(limit) = obstacle {
            let wait = self.describe_limit(cluster, class, limit, wait);
            return if self.claims.is_for(app) { wait.with_note(MAKING_ROOM) } else { wait };
        }
        let (shape, named) =
            (&*class.shape, |amounts: &Amounts| cluster.types().named(&amounts.non_negative()));
        let wait = wait.with_number("ask", named(&class.total));
        let size = &shape.groups[0].size.0;
        let usable = cluster.nodes().iter().filter(|&&node| self.may_use(cluster, shape, node));
        let usable = usable.map(|&node| (&cluster[node], self.nodes.states[node].free.is_some()));
        // The node that comes nearest is the one whose numbers show what is lacking.
        let lack =
            |room: &&Amounts| self.share_by.dominant_share(size, &(size - room).non_negative());
        let free: Amounts = usable.clone().map(|(node, _)| &node.free).sum();
        match obstacle {
            Obstacle::NoNodes => wait,
            Obstacle::TooLarge => match usable.map(|(node, _)| &node.total).min_by_key(lack) {
                None => wait.with_note("no node is of the kind that it asks for"),
                Some(largest) if size.fits_in(largest) => wait
                    .with_note("its gang would not fit even on empty nodes")
                    .with_number("tasks", shape.tasks()),
                Some(largest) => wait
                    .with_note("no node is large enough")
                    .with_number("largest_node", named(largest)),
            },
            _ => {
                let open =
                    usable.clone().filter(|(_, is_open)| *is_open).map(|(node, _)| &node.free);
                // A node that has shrunk below what it runs takes nothing.
                let open = open.filter(|free| !Room::new(self.fit_by, free).0.any_negative());
                let nearest = open.min_by_key(lack).unwrap_or(const { &Amounts::ZERO });
                let is_holding = self.holds.of(shape.leaf, app).is_some();
                let is_held = |(node, is_open): (&niddy_cluster::Node, bool)| {
                    !is_open && size.fits_in(&node.free)
                };
                let wait = wait
                    .with_number("free", named(&free))
                    .with_number("largest_free", named(nearest));
                match () {
                    () if self.claims.is_for(app) => wait.with_note(MAKING_ROOM),
                    () if is_holding => {
                        wait.with_note("nodes are held for it until enough of their tasks end")
                    }
                    () if usable.clone().any(is_held) => {
                        wait.with_note("the nodes with room are held for other jobs")
                    }
                    () if shape.tasks() > 1 => {
                        wait.with_note("there is no room for its whole gang")
                    }
                    () => wait,
                }
            }
        }
    }

    fn describe_limit(&self, cluster: &Cluster, class: &Class, limit: Limit, wait: Wait) -> Wait {
        let Shape { leaf, partition: on, .. } = *class.shape;
        let (entitlement, whole) = (&self.queues[leaf].entitlement, &cluster[on].total);
        let sizes = |queue, used: &Amounts, most: &Amounts| {
            // A type without a bound would print as a meaningless number.
            let most =
                most.zip(cluster.total(), |most, all| if most == i64::MAX { all } else { most });
            let numbers = [("ask", &class.total), ("used", used), ("limit", &most)].into_iter();
            let wait = wait.clone().in_queue(self.policy.queue_path(queue));
            numbers.fold(wait, |wait, (name, it)| wait.with_number(name, cluster.types().named(it)))
        };
        let of_share = |total, most: Option<Fraction>| {
            sizes(leaf, self.usage.of(total), &most.unwrap_or_default().of(whole))
        };
        match limit {
            Limit::RunningApps(whose) => {
                let (wait, most) = match whose {
                    Running::User(user) => {
                        (wait, self.policy.user_max_running(cluster.user_name(user)))
                    }
                    Running::Queue(queue) => {
                        let most = self.queues[queue].entitlement.max_running.clone();
                        (wait.in_queue(self.policy.queue_path(queue)), most)
                    }
                };
                let wait = wait.with_number("running", self.usage.running(whose) as usize);
                set_by(
                    wait.with_number("limit", most.as_ref().map_or(0, |most| most.value)),
                    most.as_ref(),
                )
            }
            Limit::Masters => {
                let wait = of_share(Total::Masters(leaf, on), self.master_limit(cluster, leaf, on));
                set_by(wait, entitlement.on(on).master_share.as_ref())
            }
            Limit::User(user) => {
                let wait =
                    of_share(Total::User(leaf, on, user), self.user_limit(cluster, leaf, on, user));
                set_by(wait, entitlement.users.as_ref().and_then(|users| users.factor.as_ref()))
            }
            Limit::Unpreemptable => {
                of_share(Total::Unpreemptable(leaf, on), Some(self.queues[(leaf, on)].steady))
                    .with_note(
                        "jobs that are never preempted must stay within the queue's guarantee",
                    )
            }
            Limit::Maximum(queue, on) => {
                let entitlement = &self.queues[queue].entitlement;
                let most =
                    on.map_or(&entitlement.maximum, |on| &entitlement.on(on).maximum).as_ref();
                let counted =
                    self.queues.partitions.iter().filter(|&&it| on.is_none_or(|on| on == it));
                let used = counted.map(|&on| self.usage.of(Total::Queue(queue, on))).sum();
                set_by(sizes(queue, &used, most.map_or(whole, |most| &most.value)), most)
            }
        }
    }
}

fn set_by<T>(wait: Wait, setting: Option<&Setting<T>>) -> Wait {
    setting.into_iter().fold(wait, |wait, setting| wait.with_setting(&setting.key, &setting.text))
}
