//! Contended runs of real jobs on Hadoop's daemons: is the replay of each near its record?

use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::{ask, spark};
use crate::Suite;
use crate::cluster::{Cluster, Maker, WEB, get, text};
use crate::process::Process;
use crate::site::Site;

/// For each scheduler.
const RUNS: u64 = 3;
const SHELL_JOBS: u32 = 6;

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let cluster =
        Cluster::start(suite, Maker::Hadoop, &Site { master_share: 0.4, ..Site::default() }, 2)?;
    for mode in ["client", "cluster"] {
        let what =
            format!("the event log of Spark in {mode} mode has the containers that YARN gave");
        suite.check(&what, || spark::check_event_log(suite, &cluster, mode))?;
    }
    for seed in 0..RUNS {
        let began = SystemTime::UNIX_EPOCH.elapsed()?.as_millis();
        start_jobs(&cluster, Rng::with_seed(seed))?
            .into_iter()
            .try_for_each(|it| it.succeed().map(drop))?;
        for (file, route) in
            [("apps", format!("apps?startedTimeBegin={began}")), ("nodes", "nodes".to_owned())]
        {
            fs::write(
                cluster.path(&format!("{file}{seed}.json")),
                get(&format!("{WEB}/ws/v1/cluster/{route}"), "application/json")?,
            )?;
        }
        let replay = ask(
            suite,
            &cluster.path(""),
            &format!("simulate conf --workload apps{seed}.json --nodes nodes{seed}.json"),
        )?;
        let (mut is_near, mut line) = (true, String::new());
        for queue in replay["queues"].as_array().into_iter().flatten().skip(1) {
            for figure in ["wait_p50_ms", "runtime_p50_ms"] {
                let [own, recorded] = [figure, &format!("recorded_{figure}")]
                    .map(|it| queue[it].as_u64().unwrap_or(0));
                is_near &= own.abs_diff(recorded) <= (recorded / 4).max(10_000);
                line += &format!(
                    "\n    {} {figure}: recorded {recorded}, replayed {own}",
                    text(&queue["path"])
                );
            }
        }
        println!(
            "{suite}: run {seed} is {}{line}",
            if is_near { "near its record" } else { "not near its record" }
        );
        ensure!(is_near || !replay["warnings"][0].is_null(), "and the replay does not say so");
    }
    Ok(())
}

/// Together they want about three times the cluster's 8 GB.
fn start_jobs(cluster: &Cluster, mut random: Rng) -> Result<Vec<Process>> {
    let (mut clients, master_mb) = (Vec::new(), 256 * random.u32(2..4));
    for number in 0..SHELL_JOBS {
        let mut client =
            cluster.client("org.apache.hadoop.yarn.applications.distributedshell.Client")?;
        client.args(["-jar", &cluster.jar("yarn-applications-distributedshell")]);
        client.args(["-queue", ["default", "batch"][number as usize % 2]]);
        client.args(["-shell_command", &format!("sleep {}", random.u32(15..35))]);
        for (flag, value) in [
            ("-num_containers", random.u32(2..6)),
            ("-container_memory", 512 * random.u32(1..4)),
            ("-master_memory", master_mb),
        ] {
            client.args([flag, &value.to_string()]);
        }
        clients.push(cluster.spawn("shell", &mut client)?);
        std::thread::sleep(Duration::from_secs(random.u64(0..6)));
    }
    let mut client = cluster.client("org.apache.hadoop.examples.QuasiMonteCarlo")?;
    clients.push(cluster.spawn("pi", client.args(["2", "100"]))?);
    Ok(clients)
}
