//! Inputs for the whole `niddy simulate` command. `docs/performance.md` describes them.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use niddy_workload::{Nodes, Workload};

use super::Load;
use super::files::{self, Queues};
use super::tree::Tree;
use crate::scenario::{Action, Policy, Scenario, Step};

/// A simulation that is timed against Hadoop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Cluster {
    /// An hour of 100 nodes, 5 queues and 50 jobs
    Small,
    /// The nine seconds in which 10,000 jobs in 1,000 queues fill 10,000 nodes
    Large,
}

/// What is made ten times as large, while all else stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Axis {
    /// Nodes, under 1,000 queues
    Nodes,
    /// Children of the root
    FlatQueues,
    /// Leaves of three levels
    NestedQueues,
    /// Labels, among which the nodes and the jobs are divided
    Labels,
    /// Users, among whom the jobs are divided
    Users,
    /// Jobs that are submitted at once to a small cluster, and all run to their end
    Backlog,
    /// Jobs that run at once, among which the tasks are divided
    RunningJobs,
}

/// Nodes, queues and jobs. A node holds eight containers, and a task runs for 5 to 40 seconds.
#[derive(Clone, Copy)]
pub struct Simulation {
    nodes: usize,
    tree: Tree,
    labels: usize,
    users: usize,
    jobs: usize,
    /// Of each job.
    tasks: usize,
    /// Of each master and task.
    container_mb: usize,
    /// The jobs are submitted evenly over so many seconds.
    arrivals: usize,
    /// The second at which the run is cut off. The cluster is full then, or nearly.
    until: Option<u64>,
    /// Without a limit, the masters of a backlog would fill the cluster.
    limits_masters: bool,
}

/// An hour's jobs, which ask for a tenth more than the cluster has.
const STEADY: Simulation = Simulation {
    nodes: 100,
    tree: Tree(&[5]),
    labels: 0,
    users: 4,
    jobs: 3000,
    tasks: 45,
    container_mb: 4096,
    arrivals: 3600,
    until: None,
    limits_masters: false,
};

impl Cluster {
    /// Its nodes, queues and jobs.
    pub fn simulation(self) -> Simulation {
        // Fair reserves a full node for a larger container, and the referee looks at every
        // reservation after every step.
        let at_once = Simulation { arrivals: 1, container_mb: 1024, ..STEADY };
        match self {
            Self::Small => Simulation { jobs: 50, tasks: 10_000, until: Some(3600), ..at_once },
            // It ends before the nodes are full: for each of those, Fair goes through every job.
            Self::Large => {
                let tree = Tree(&[10, 10, 10]);
                Simulation { nodes: 10_000, tree, jobs: 10_000, until: Some(9), ..at_once }
            }
        }
    }
}

impl Axis {
    /// How many there are of it at first, and the simulations of so many and of ten times as many.
    pub fn simulations(self) -> (usize, [Simulation; 2]) {
        let pair = |size, make: fn(usize) -> Simulation| (size, [make(size), make(size * 10)]);
        let trees = |trees: [Tree; 2]| {
            // There is room for a master in every queue.
            let jobs = Simulation { nodes: 500, tasks: 10, arrivals: 150, ..STEADY };
            (trees[0].leaves(), trees.map(|tree| Simulation { tree, ..jobs }))
        };
        match self {
            Self::Nodes => pair(1000, |nodes| Simulation {
                nodes,
                tree: Tree(&[10, 10, 10]),
                tasks: 10,
                ..STEADY
            }),
            Self::FlatQueues => trees([Tree(&[300]), Tree(&[3000])]),
            Self::NestedQueues => trees([Tree(&[5, 6, 10]), Tree(&[10, 15, 20])]),
            Self::Labels => pair(10, |labels| Simulation {
                labels,
                nodes: 400,
                jobs: 1000,
                users: 1,
                tasks: 10,
                arrivals: 60,
                ..STEADY
            }),
            Self::Users => pair(100, |users| Simulation { users, limits_masters: true, ..STEADY }),
            Self::Backlog => pair(2000, |jobs| Simulation {
                jobs,
                tasks: 10,
                arrivals: 1,
                limits_masters: true,
                ..STEADY
            }),
            Self::RunningJobs => pair(500, |jobs| Simulation {
                jobs,
                tasks: 200_000 / jobs,
                nodes: 2000,
                arrivals: 1,
                ..STEADY
            }),
        }
    }
}

impl Simulation {
    /// Writes the files into `folder`, and returns the arguments with which `niddy` runs them.
    pub fn write(&self, policy: Policy, folder: &Path) -> Result<Vec<String>> {
        let (config, jobs) = (folder.join("conf"), folder.join("jobs.csv"));
        fs::create_dir_all(&config)
            .with_context(|| format!("cannot create {}", config.display()))?;
        let mut files = files::site(Load::Busy, policy);
        files.extend(self.queues(self.tree).files(policy));
        files.iter().try_for_each(|(name, text)| fs::write(config.join(name), text))?;
        fs::write(&jobs, self.jobs())?;

        let mut arguments = vec!["simulate".to_owned(), config.display().to_string()];
        arguments.push(format!("--workload={}", jobs.display()));
        arguments.extend(self.nodes().iter().map(|nodes| format!("--nodes={nodes}")));
        arguments.extend(self.until.map(|seconds| format!("--until={seconds}s")));
        Ok(arguments)
    }

    /// Every event of the simulation that is written in `folder`, for Hadoop to play and time.
    pub fn scenario(&self, policy: Policy, folder: &Path) -> Result<Scenario> {
        let workload = Workload::read(&folder.join("jobs.csv"))?;
        let nodes = Nodes::from_arguments(&self.nodes())?;
        let until_ms = self.until.map(|seconds| seconds * 1000);
        let mut scenario =
            crate::replay(&folder.join("conf"), &workload, &nodes, until_ms)?.scenario;

        scenario.setup.files.extend(self.queues(self.tree.narrowest()).files(policy));
        let files = self.queues(self.tree).files(policy);
        let start = [Action::Reload { files }, Action::StartClock];
        scenario.steps.splice(self.nodes..self.nodes, start.map(|action| Step { at: 0, action }));
        Ok(scenario)
    }

    fn queues(&self, tree: Tree) -> Queues {
        Queues { load: Load::Busy, tree, labels: self.labels, limits_masters: self.limits_masters }
    }

    fn nodes(&self) -> Vec<String> {
        let size = format!("{}m:16", 8 * self.container_mb);
        match self.labels {
            0 => vec![format!("{}x{size}", self.nodes)],
            labels => (0..labels)
                .map(|label| format!("{}x{size}@{}", self.nodes / labels, files::label(label)))
                .collect(),
        }
    }

    /// Jobs take the queues in turn. Their users and labels are drawn.
    fn jobs(&self) -> String {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text =
            "id,submit,queue,user,tasks,memory_mb,vcores,seconds,master_mb,label\n".to_owned();
        let (tasks, mb) = (self.tasks, self.container_mb);
        for job in 0..self.jobs {
            // Not at 0, when Hadoop's side is still loading its queues.
            let submit = 1 + job * self.arrivals / self.jobs;
            let queue = self.tree.leaf_path(job % self.tree.leaves());
            let [seconds, user, label] = [(); 3].map(|()| random.u32(..) as usize);
            let (seconds, user) = (5 + seconds % 36, user % self.users);
            let label = label.checked_rem(self.labels).map(files::label).unwrap_or_default();
            let _ = writeln!(
                text,
                "job{job},{submit},{queue},user{user},{tasks},{mb},1,{seconds},{mb},{label}"
            );
        }
        text
    }
}
