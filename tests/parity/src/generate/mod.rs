//! Seeded scenarios: a contended cluster, a tree of queues, and applications that keep asking.

mod apps;
mod capacity;
mod capacity_placement;
mod capacity_shares;
mod draw;
mod fair;
mod nodes;
mod site;
mod tree;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use self::draw::Draw;
use self::nodes::Cluster;
use self::tree::Queue;
use crate::features::Suite;
use crate::scenario::{Action, Files, Policy, Scenario, Setup, Step};

/// Who submits. `site` gives them their groups.
const USERS: [&str; 5] = ["ann", "bob", "cy", "dee", "eve"];

/// Makes the scenarios of one suite, each from its seed alone.
#[derive(Clone, Debug)]
pub struct Generator {
    suite: Suite,
    only: Option<Vec<String>>,
    without: Vec<String>,
    heartbeats: u64,
    scale: u32,
}

/// A scenario, and the features that were drawn for it.
pub struct Generated {
    /// The scenario.
    pub scenario: Scenario,
    /// The names of its features.
    pub features: BTreeSet<&'static str>,
}

/// The tree of queues from a time on.
struct TreeVersion {
    from: u64,
    root: Queue,
}

impl Generator {
    /// Each scenario draws its own features.
    pub fn new(suite: Suite) -> Self {
        let heartbeats = if suite.preempts() { 1000 } else { 2000 };
        Self { suite, only: None, without: Vec::new(), heartbeats, scale: 1 }
    }

    /// Every scenario has the features in `only`, if given, and what they need. None has those
    /// in `without`.
    pub fn with_features(
        mut self,
        only: Option<Vec<String>>,
        without: Vec<String>,
    ) -> Result<Self> {
        let known: Vec<_> = self.suite.features().map(|feature| feature.name).collect();
        for name in only.iter().flatten().chain(&without).filter(|name| *name != "none") {
            let (suite, list) = (self.suite.name(), known.join(", "));
            ensure!(
                known.contains(&name.as_str()),
                "{suite} has no feature {name:?}; it has {list}"
            );
        }
        (self.only, self.without) = (only, without);
        Ok(self)
    }

    /// Sets the length of each scenario, in node heartbeats.
    #[must_use]
    pub fn with_heartbeats(mut self, heartbeats: u64) -> Self {
        self.heartbeats = heartbeats;
        self
    }

    /// Multiplies the nodes' sizes, the asks' counts and the tasks that end. Above 1, a heartbeat
    /// also grants many containers unless a feature limits that.
    #[must_use]
    pub fn with_scale(mut self, scale: u32) -> Self {
        self.scale = scale;
        self
    }

    /// Its suite.
    pub fn suite(&self) -> Suite {
        self.suite
    }

    /// The scenario of this seed.
    pub fn generate(&self, seed: u64) -> Generated {
        let mut draw = Draw::new(self, seed);
        let draw = &mut draw;
        let cluster = Cluster::new(draw, self.heartbeats);
        let versions = tree::versions(draw, cluster.end);
        let mut files = site::files(draw, &cluster);
        files.extend(queue_file(draw, &cluster, &versions[0].root, false));

        let mut steps = cluster.steps(draw);
        steps.extend(apps::steps(draw, &cluster, &versions));
        if draw.has("invalid-reloads") {
            let at = draw.time(cluster.end);
            let files = queue_file(draw, &cluster, tree::at(&versions, at), true);
            steps.push(Step { at, action: Action::Reload { files } });
        }
        for version in &versions[1..] {
            let files = queue_file(draw, &cluster, &version.root, false);
            steps.push(Step { at: version.from, action: Action::Reload { files } });
        }
        let looks = (0..cluster.end).step_by(if self.suite.preempts() { 1000 } else { 5000 });
        steps.extend(looks.map(|at| Step { at: at + 1, action: Action::Look }));
        steps.sort_by_key(|step| {
            (step.at, !matches!(step.action, Action::AddNode { .. } | Action::Submit(_)))
        });

        let Cluster { types, labels, .. } = cluster;
        let setup = Setup {
            policy: self.suite.policy(),
            types,
            labels,
            files,
            threads: false,
            patched: true,
        };
        Generated { scenario: Scenario { setup, steps }, features: draw.features() }
    }
}

/// The scheduler's own file, with newly drawn numbers. Hadoop refuses a `broken` one.
fn queue_file(draw: &mut Draw, cluster: &Cluster, root: &Queue, broken: bool) -> Files {
    let (name, text) = match draw.suite.policy() {
        Policy::Fair => ("fair-scheduler.xml", fair::file(draw, cluster, root, broken)),
        Policy::Capacity => ("capacity-scheduler.xml", capacity::file(draw, cluster, root, broken)),
    };
    Files::from([(name.to_owned(), text)])
}
