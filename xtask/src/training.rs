//! The replays whose profile the release is optimised by.
//!
//! The compiler makes code that none of them runs small rather than fast, so together they use each
//! policy, each kind of rules and each costly feature. None is a load that the benchmarks time.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;
use xshell::{Shell, cmd};

const SCHEDULERS: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler";

/// A cluster and its jobs.
#[derive(Clone, Copy)]
struct Replay {
    nodes: u32,
    /// The root has so many children, and each of those so many leaves.
    fan_out: u32,
    jobs: u32,
    most_tasks: u32,
    /// The jobs arrive over so many seconds.
    seconds: u32,
    /// Whether the jobs come from an SLS trace, with reduces and preferred hosts, or from a table.
    is_trace: bool,
    has_gpus: bool,
    preempts: bool,
    rules: &'static str,
}

const USUAL: Replay = Replay {
    nodes: 150,
    fan_out: 3,
    jobs: 1500,
    most_tasks: 400,
    seconds: 6000,
    is_trace: false,
    has_gpus: false,
    preempts: false,
    rules: "hadoop",
};

const REPLAYS: [Replay; 8] = [
    USUAL,
    Replay { nodes: 4000, fan_out: 20, jobs: 6000, most_tasks: 60, seconds: 120, ..USUAL },
    Replay { nodes: 1500, jobs: 800, most_tasks: 1000, seconds: 3000, ..USUAL },
    Replay { is_trace: true, jobs: 500, seconds: 2500, ..USUAL },
    Replay { has_gpus: true, jobs: 600, seconds: 3000, ..USUAL },
    Replay { preempts: true, jobs: 300, seconds: 1200, ..USUAL },
    Replay { rules: "mended", jobs: 300, seconds: 1200, ..USUAL },
    Replay { rules: "global", has_gpus: true, preempts: true, jobs: 300, seconds: 1500, ..USUAL },
];

/// Has `niddy` play every replay under both policies.
pub(crate) fn replay(shell: &Shell, niddy: &Path) -> Result<()> {
    for (seed, replay) in (0..).zip(REPLAYS) {
        let folder = shell.create_temp_dir()?;
        let _inside = shell.push_dir(folder.path());
        shell.write_file("jobs", replay.jobs(&mut Rng::with_seed(seed))?)?;
        shell.write_file("conf/fair-scheduler.xml", replay.allocations())?;
        shell.write_file("conf/capacity-scheduler.xml", configuration(replay.capacity()))?;
        let gpus = if replay.has_gpus { ",yarn.io/gpu=8" } else { "" };
        let nodes = format!("{}x32g:16{gpus}", replay.nodes);
        for class in ["fair.FairScheduler", "capacity.CapacityScheduler"] {
            shell.write_file("conf/yarn-site.xml", configuration(replay.site(class)))?;
            let format = seed.is_multiple_of(2).then_some("--json");
            let run = cmd!(shell, "{niddy} simulate conf --workload jobs --nodes {nodes}");
            run.args(format).ignore_stdout().run()?;
        }
    }
    Ok(())
}

impl Replay {
    fn jobs(&self, random: &mut Rng) -> Result<String> {
        let mut text = String::new();
        if !self.is_trace {
            let gpus = if self.has_gpus { ",yarn.io/gpu" } else { "" };
            writeln!(text, "id,submit,queue,user,tasks,memory_mb,vcores,seconds{gpus}")?;
        }
        for job in 0..self.jobs {
            let [parent, leaf] = [(); 2].map(|()| random.u32(0..self.fan_out));
            let (queue, user) = (format!("root.p{parent}.l{parent}-{leaf}"), random.u32(0..12));
            let (submit, tasks) = (random.u32(0..self.seconds), random.u32(1..self.most_tasks));
            let (mb, seconds) = (1024 << random.u32(0..3), random.u32(5..60));
            if self.is_trace {
                let mut tasks = Vec::from_iter((0..tasks.div_ceil(10)).map(|_| {
                    json!({"count": 10, "container.memory-mb": mb,
                        "container.duration.ms": random.u32(1000..2000 * seconds),
                        "container.host": format!("node{}", random.u32(0..self.nodes))})
                }));
                tasks.push(json!({"container.type": "reduce", "container.duration.ms": 20_000}));
                let job = json!({"job.queue.name": queue, "job.user": format!("user{user}"),
                    "job.start.ms": 1000 * submit, "job.tasks": tasks});
                writeln!(text, "{job}")?;
            } else {
                let gpus = if self.has_gpus { [",0", ",1"][random.usize(0..2)] } else { "" };
                writeln!(
                    text,
                    "j{job},{submit},{queue},user{user},{tasks},{mb},1,{seconds}{gpus}"
                )?;
            }
        }
        Ok(text)
    }

    fn site(&self, class: &str) -> Vec<(String, String)> {
        let preemption = match class.starts_with("fair") {
            true => "yarn.scheduler.fair.preemption",
            false => "yarn.resourcemanager.scheduler.monitor.enable",
        };
        let gpus = ("yarn.resource-types".to_owned(), "yarn.io/gpu".to_owned());
        let settings = [
            ("yarn.resourcemanager.scheduler.class".to_owned(), format!("{SCHEDULERS}.{class}")),
            (preemption.to_owned(), self.preempts.to_string()),
            ("niddy.rules".to_owned(), self.rules.to_owned()),
        ];
        settings.into_iter().chain(self.has_gpus.then_some(gpus)).collect()
    }

    fn allocations(&self) -> String {
        let queue = |name: String, weight: u32, children: String| {
            format!("<queue name=\"{name}\"><weight>{}</weight>{children}</queue>\n", 1 + weight)
        };
        let parents = (0..self.fan_out).map(|parent| {
            let leaves =
                (0..self.fan_out).map(|it| queue(format!("l{parent}-{it}"), it, "".into()));
            queue(format!("p{parent}"), parent, leaves.collect())
        });
        format!(
            "<allocations><defaultQueueSchedulingPolicy>{}</defaultQueueSchedulingPolicy>\
             <defaultFairSharePreemptionTimeout>{}</defaultFairSharePreemptionTimeout>{}</allocations>",
            if self.has_gpus { "drf" } else { "fair" },
            if self.preempts { 20 } else { i64::MAX / 1000 },
            String::from_iter(parents)
        )
    }

    fn capacity(&self) -> Vec<(String, String)> {
        let calculator = if self.has_gpus { "Dominant" } else { "Default" };
        let calculator =
            format!("org.apache.hadoop.yarn.util.resource.{calculator}ResourceCalculator");
        let names = |stem: &str| Vec::from_iter((0..self.fan_out).map(|it| format!("{stem}{it}")));
        let mut settings = vec![
            ("root.queues".to_owned(), names("p").join(",")),
            ("resource-calculator".to_owned(), calculator),
            ("maximum-applications".to_owned(), "1000000".to_owned()),
            ("maximum-am-resource-percent".to_owned(), "0.3".to_owned()),
            ("user-limit-factor".to_owned(), "3".to_owned()),
        ];
        // The `global` rules have no such mode, and warn of the key.
        if self.rules != "global" {
            settings.push(("schedule-asynchronously.enable".to_owned(), "false".to_owned()));
        }
        for parent in 0..self.fan_out {
            let (path, leaves) = (format!("root.p{parent}"), names(&format!("l{parent}-")));
            settings.push((format!("{path}.capacity"), format!("{}w", 1 + parent)));
            settings.push((format!("{path}.queues"), leaves.join(",")));
            for (weight, leaf) in (1..).zip(leaves) {
                settings.push((format!("{path}.{leaf}.capacity"), format!("{weight}w")));
            }
        }
        let in_full = |(key, value)| (format!("yarn.scheduler.capacity.{key}"), value);
        settings.into_iter().map(in_full).collect()
    }
}

fn configuration(settings: Vec<(String, String)>) -> String {
    let properties = settings.into_iter().map(|(name, value)| {
        format!("<property><name>{name}</name><value>{value}</value></property>\n")
    });
    format!("<configuration>\n{}</configuration>\n", String::from_iter(properties))
}
