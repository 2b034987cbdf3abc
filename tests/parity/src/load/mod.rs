//! The benchmark's loads, as scenarios. `docs/performance.md` describes them.

mod files;
mod simulation;
mod tree;

use clap::ValueEnum;

use self::files::Queues;
pub use self::simulation::{Axis, Cluster, Simulation};
use self::tree::Tree;
use crate::scenario::{Action, Allocate, Ask, Policy, Scenario, Setup, Size, Step, Submission};

const RACK_SIZE: usize = 40;
/// A master renews its asks in one heartbeat of so many.
const ASKS_EVERY: u64 = 5;
/// The newcomers of `preempting` arrive in so many waves, each ahead of a round.
const WAVES: usize = 10;
const ROUND_S: u64 = 3;

/// One row of the benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Load {
    /// 10,000 nodes, 1,000 leaf queues in three levels and 10,000 applications
    Busy,
    /// 100 nodes, 5 queues and 50 applications
    Small,
    /// Half the cluster is free, and most applications wait on a user or queue limit
    Blocked,
    /// Asks for nodes and racks, with delay scheduling
    Local,
    /// Four resource types, shared by dominant resource fairness
    Gpu,
    /// Rounds of preemption over 200,000 running containers
    Preempting,
}

/// A load's numbers.
struct Shape {
    load: Load,
    nodes: usize,
    tree: Tree,
    apps: usize,
    /// How many tasks fill a node.
    slots: i64,
    /// The seconds in which the cluster fills, in which Java warms up, and that are timed.
    seconds: [u64; 3],
}

impl Load {
    /// The load under `policy`.
    pub fn scenario(self, policy: Policy) -> Scenario {
        let (nodes, fan_out, apps, slots, seconds): (_, &[usize], _, _, _) = match self {
            Self::Busy => (10_000, &[10, 10, 10], 10_000, 8, [9, 1, 2]),
            Self::Small => (100, &[5], 50, 8, [10, 2000, 1000]),
            Self::Blocked => (1000, &[5, 10], 2000, 8, [6, 6, 6]),
            Self::Local => (1000, &[4, 5], 200, 8, [15, 30, 30]),
            Self::Gpu => (1000, &[4, 5], 200, 8, [15, 30, 30]),
            Self::Preempting => (5000, &[10, 10], 1000, 40, [4, 7 * ROUND_S, 3 * ROUND_S]),
        };
        Shape { load: self, nodes, tree: Tree(fan_out), apps, slots, seconds }.scenario(policy)
    }

    fn further_types(self) -> &'static [&'static str] {
        if self == Self::Gpu { &["yarn.io/gpu", "disk"] } else { &[] }
    }
}

impl Shape {
    fn scenario(&self, policy: Policy) -> Scenario {
        let mut script = Script { shape: self, random: fastrand::Rng::with_seed(1), steps: vec![] };
        (0..self.nodes).for_each(|node| script.join(node));
        let queues = |tree| Queues { load: self.load, tree, labels: 0, limits_masters: false };
        script.push(0, Action::Reload { files: queues(self.tree).files(policy) });
        match self.load {
            Load::Preempting => script.preempt(),
            _ => script.churn(),
        }
        let mut files = files::site(self.load, policy);
        files.extend(queues(self.tree.narrowest()).files(policy));
        let types = self.load.further_types().iter().map(|&name| name.to_owned()).collect();
        let setup = Setup {
            policy,
            types,
            labels: Default::default(),
            files,
            threads: false,
            patched: false,
        };
        Scenario { setup, steps: script.steps }
    }

    fn node_size(&self) -> Size {
        let size = [4096 * self.slots, 2 * self.slots, self.slots, 100 * self.slots];
        size[..2 + self.load.further_types().len()].to_vec()
    }

    /// Under `gpu` the applications differ in which type they need most.
    fn task_size(&self, app: usize) -> Size {
        const SHAPES: [[i64; 4]; 4] =
            [[4096, 1, 1, 20], [2048, 2, 0, 50], [2048, 1, 0, 100], [4096, 2, 1, 100]];
        if self.load == Load::Gpu { SHAPES[app / 7 % 4].to_vec() } else { vec![4096, 1] }
    }
}

struct Script<'a> {
    shape: &'a Shape,
    random: fastrand::Rng,
    steps: Vec<Step>,
}

fn host(node: usize) -> String {
    format!("node{node}")
}

fn rack(node: usize) -> String {
    format!("/rack{}", node / RACK_SIZE)
}

impl Script<'_> {
    fn push(&mut self, at: u64, action: Action) {
        self.steps.push(Step { at, action });
    }

    fn join(&mut self, node: usize) {
        let size = self.shape.node_size();
        self.push(0, Action::AddNode { node: host(node), rack: rack(node), size, label: None });
    }

    fn submit(&mut self, at: u64, app: usize, leaf: usize, managed: bool) {
        let mut master = self.shape.task_size(0);
        master[2..].fill(0);
        let submission = Submission {
            app: app as u32 + 1,
            queue: self.shape.tree.leaf_path(leaf),
            user: format!("user{}", app / self.shape.tree.leaves() % 4),
            master: managed.then_some(master),
            ..Submission::default()
        };
        self.push(at, Action::Submit(submission.into()));
    }

    /// Every node and every master reports once a second. In three heartbeats of ten a task ends.
    fn churn(&mut self) {
        let Shape { nodes, apps, seconds: [filling, warming, timed], .. } = *self.shape;
        (0..apps).for_each(|app| self.submit(1, app, app % self.shape.tree.leaves(), true));
        for second in 1..=filling + warming + timed {
            if second == filling + warming + 1 {
                self.push(second * 1000, Action::StartClock);
            }
            let first = self.steps.len();
            for app in 0..apps {
                let renews = second <= 3 || (second + app as u64).is_multiple_of(ASKS_EVERY);
                let asks = if renews { self.asks(app) } else { Vec::new() };
                self.allocate(second * 1000 + (app * 1000 / apps) as u64, app, asks);
            }
            for node in 0..nodes {
                let ends = second > filling && self.random.u32(0..10) < 3;
                self.heartbeat(second, node, ends);
            }
            self.steps[first..].sort_by_key(|step| step.at);
        }
    }

    /// The applications of half the queues fill the cluster. Then others come for their share.
    fn preempt(&mut self) {
        let Shape { nodes, apps, seconds: [filling, warming, _], .. } = *self.shape;
        let half = self.shape.tree.leaves() / 2;
        for app in 0..apps {
            self.submit(1, app, app % half * 2, false);
        }
        for app in 0..apps {
            self.allocate(2, app, vec![self.ask(app, "*".to_owned(), 400)]);
        }
        for second in 1..filling {
            (0..apps).for_each(|app| self.allocate(second * 1000, app, Vec::new()));
            (0..nodes).for_each(|node| self.heartbeat(second, node, false));
        }
        let (start, newcomers) = (filling.next_multiple_of(ROUND_S), half / WAVES);
        for wave in 0..WAVES {
            let second = start + wave as u64 * ROUND_S;
            if second == start + warming {
                self.push(second * 1000, Action::StartClock);
            }
            for newcomer in wave * newcomers..(wave + 1) * newcomers {
                let app = apps + newcomer;
                self.submit(second * 1000 + 1, app, newcomer * 2 + 1, false);
                self.allocate(second * 1000 + 1, app, vec![self.ask(app, "*".to_owned(), 60)]);
            }
        }
        self.heartbeat(start + WAVES as u64 * ROUND_S, 0, false);
    }

    fn heartbeat(&mut self, second: u64, node: usize, ends: bool) {
        let end = Vec::from_iter(ends.then(|| self.random.u32(0..1000)));
        let at = second * 1000 + (node * 1000 / self.shape.nodes) as u64;
        self.push(at, Action::Heartbeat { node: host(node), end, end_named: Vec::new() });
    }

    fn allocate(&mut self, at: u64, app: usize, asks: Vec<Ask>) {
        let call = Allocate { app: app as u32 + 1, asks, ..Allocate::default() };
        self.push(at, Action::Allocate(call.into()));
    }

    /// More than an application gets before it asks again. Under `local`, some of its tasks each
    /// prefer three nodes, as a block's replicas would have it.
    fn asks(&mut self, app: usize) -> Vec<Ask> {
        let count = (self.shape.nodes * 8 / self.shape.apps).max(8) as u32;
        let mut places = std::collections::BTreeMap::from([("*".to_owned(), count)]);
        for _ in 0..if self.shape.load == Load::Local { 3 * 8 } else { 0 } {
            let node = self.random.usize(0..self.shape.nodes);
            for place in [host(node), rack(node)] {
                *places.entry(place).or_default() += 1;
            }
        }
        places.into_iter().map(|(place, count)| self.ask(app, place, count)).collect()
    }

    fn ask(&self, app: usize, place: String, count: u32) -> Ask {
        Ask { priority: 1, place, size: self.shape.task_size(app), count, ..Ask::default() }
    }
}
