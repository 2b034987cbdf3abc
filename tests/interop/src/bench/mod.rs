//! The server under thousands of simulated peers that call over real RPC.

mod load;
pub(crate) mod strain;

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::load::{Load, Shape};
use crate::Suite;
use crate::cluster::{Cluster, Maker, WEB, get};
use crate::kerberos::realm::Realm;
use crate::process::Process;
use crate::site::Site;

const NODES: u32 = 5000;
const MASTERS: u32 = 500;
/// Java's compiler has settled by then.
const WARM_UP: Duration = Duration::from_secs(60);
const MEASURED: Duration = Duration::from_secs(30);
/// What `/proc` counts CPU time in.
const TICKS_PER_SECOND: f64 = 100.0;

fn site(queues: u32) -> Site {
    let queue = |number| (format!("q{number}"), 100.0 / f64::from(queues));
    // Hadoop would close the connections of the first peers while the last are joining. Capacity's
    // asynchronous mode would spend its CPU time on offers that no call asked for.
    let yarn = "ipc.client.idlethreshold=100000
        niddy.server.idle-timeout-ms=3600000
        yarn.scheduler.capacity.schedule-asynchronously.enable=false
        yarn.scheduler.fair.assignmultiple=true"
        .to_owned();
    Site { yarn, queues: (0..queues).map(queue).collect(), ..Site::default() }
}

pub(crate) fn rpc(suite: &Suite) -> Result<()> {
    let realm = suite.has_kerberos().then(|| Realm::start(&suite.folder)).transpose()?;
    let hadoop = measure(suite, Maker::Hadoop, realm.as_ref())?;
    let niddy = measure(suite, Maker::Niddy, realm.as_ref())?;
    println!("{suite}: {NODES} nodes and {MASTERS} masters, each calling once a second");
    println!("{:<28}{:>10}{:>10}{:>8}", "", "Hadoop", "niddy", "ratio");
    for ((name, theirs), (_, ours)) in hadoop.into_iter().zip(niddy) {
        let ratio = theirs.max(ours) / theirs.min(ours);
        println!("{name:<28}{theirs:>10.1}{ours:>10.1}{ratio:>8.1}");
    }
    Ok(())
}

fn measure(suite: &Suite, maker: Maker, realm: Option<&Realm>) -> Result<[(&'static str, f64); 8]> {
    let ([core, secure], site) = (realm.map(Realm::settings).unwrap_or_default(), site(10));
    let core = core + "hadoop.proxyuser.alice.hosts=*\nhadoop.proxyuser.alice.users=ann";
    let site = Site { core, yarn: secure + &site.yarn, ..site };
    let mut cluster = Cluster::new(suite, &format!("{maker:?}"), &site)?;
    fs::write(cluster.path("conf/log4j.properties"), "log4j.threshold=OFF")?;
    let began = Instant::now();
    // That is over six times its live heap.
    cluster.start_server(maker, &["-Xmx1g"])?;
    let (start_up, server) = (began.elapsed(), cluster.server()?);
    let pause = Duration::from_secs(1);
    let shape = Shape { nodes: NODES, masters: MASTERS, idle: 0, queues: 10, pause };
    let load = Load::start_as(shape, realm.map(|it| [it.login("nm"), it.login("alice")]))?;
    load.run_for(WARM_UP)?;
    let cpu_before = cpu_seconds(server)?;
    let mut measured = load.run_for(MEASURED)?;
    let (cpu, calls) = (cpu_seconds(server)? - cpu_before, measured.latencies.len());
    let offered = u64::from(NODES + MASTERS) * MEASURED.as_secs();
    let keeps_up = measured.grants > 0 && 2 * calls as u64 >= offered;
    ensure!(keeps_up, "{maker:?} is overloaded: {calls} calls and {} grants", measured.grants);
    let resident = peak_megabytes(server)?;
    let live = if maker == Maker::Hadoop { live_heap_megabytes(&cluster)? } else { resident };
    measured.latencies.sort_unstable();
    let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
    Ok([
        ("calls a second", calls as f64 / MEASURED.as_secs_f64()),
        ("grants a second", measured.grants as f64 / MEASURED.as_secs_f64()),
        ("calls a CPU second", calls as f64 / cpu),
        ("peak resident memory, MB", resident),
        ("Hadoop's live heap, MB", live),
        ("median latency, ms", milliseconds(measured.latencies[calls / 2])),
        ("99th percentile, ms", milliseconds(measured.latencies[calls * 99 / 100])),
        ("start-up, ms", milliseconds(start_up)),
    ])
}

fn cpu_seconds(process: &Process) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", process.id()))?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    Ok(fields.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

fn peak_megabytes(process: &Process) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

/// Java takes the memory that it is allowed, so this is the least that it could do with.
fn live_heap_megabytes(cluster: &Cluster) -> Result<f64> {
    let mut jcmd = Command::new("jcmd");
    jcmd.args([&cluster.server()?.id().to_string(), "GC.class_histogram"]);
    let table = cluster.spawn("jcmd", &mut jcmd)?.succeed()?;
    Ok(table.split_whitespace().last().context("no histogram")?.parse::<f64>()? / 1_048_576.0)
}

/// Each page as often as it refreshes itself, and each list as often as Prometheus usually asks.
const POLLED: [(&str, u64); 11] = [
    ("cluster", 5),
    ("cluster/scheduler", 5),
    ("cluster/queue/root.q0", 5),
    ("cluster/apps", 5),
    ("cluster/nodes", 5),
    ("cluster/preemptions", 5),
    ("metrics", 15),
    ("ws/v1/cluster/metrics", 15),
    ("ws/v1/cluster/scheduler", 15),
    ("ws/v1/cluster/apps", 15),
    ("ws/v1/cluster/nodes", 15),
];
const ROUNDS: u32 = 6;
const ROUND_SECONDS: u64 = 15;

/// Peers call as fast as they are answered, in rounds that are polled and quiet by ticks.
pub(crate) fn polling(suite: &Suite) -> Result<()> {
    let mut cluster = Cluster::new(suite, "niddy", &site(500))?;
    cluster.start_server(Maker::Niddy, &[])?;
    let (idle, pause) = (10_000 - MASTERS, Duration::ZERO);
    let load = Load::start(Shape { nodes: NODES, masters: MASTERS, idle, queues: 500, pause })?;
    let round = Duration::from_secs(ROUND_SECONDS);
    load.run_for(round)?;
    let (mut calls, mut slowest) = ([0; 2], [(Duration::ZERO, 0); POLLED.len()]);
    for _ in 0..ROUNDS {
        calls[0] += load.run_for(round)?.latencies.len();
        let is_over = AtomicBool::new(false);
        calls[1] += std::thread::scope(|threads| {
            let poller = threads.spawn(|| poll(&mut slowest, &is_over));
            let measured = load.run_for(round);
            is_over.store(true, Ordering::Relaxed);
            poller.join().expect("it does not panic").and(measured)
        })?
        .latencies
        .len();
    }
    println!("{suite}: {NODES} nodes, 500 queues and 10000 applications");
    for ((route, every), (time, bytes)) in POLLED.iter().zip(slowest) {
        println!("/{route:<26} every {every:>2} s {:>7} KB, at worst {time:.0?}", bytes / 1024);
    }
    let [quiet, polled] = calls.map(|it| it as f64 / (round * ROUNDS).as_secs_f64());
    let cost = 100.0 * (1.0 - polled / quiet);
    println!("calls a second: {quiet:.0} quiet, {polled:.0} polled, which costs {cost:.1}%");
    Ok(())
}

fn poll(slowest: &mut [(Duration, usize)], is_over: &AtomicBool) -> Result<()> {
    let began = Instant::now();
    for second in 0..ROUND_SECONDS {
        std::thread::sleep(Duration::from_secs(second).saturating_sub(began.elapsed()));
        for ((place, (route, every)), slowest) in (0..).zip(POLLED).zip(&mut *slowest) {
            if (second + place) % every == 0 {
                ensure!(!is_over.load(Ordering::Relaxed), "the polls fell behind");
                let asked = Instant::now();
                let bytes = get(&format!("{WEB}/{route}"), "*/*")?.len();
                *slowest = (asked.elapsed(), bytes).max(*slowest);
            }
        }
    }
    Ok(())
}

/// Gives the server every common call and page, and stops it so that it writes its profile.
pub(crate) fn training(suite: &Suite) -> Result<()> {
    let mut cluster = Cluster::new(suite, "niddy", &site(10))?;
    cluster.start_server(Maker::Niddy, &[])?;
    let pause = Duration::from_millis(20);
    let load = Load::start(Shape { nodes: 400, masters: 80, idle: 1000, queues: 10, pause })?;
    // The first tasks end after 10 s.
    for _ in 0..8 {
        load.run_for(Duration::from_secs(2))?;
        POLLED.iter().try_for_each(|(route, _)| get(&format!("{WEB}/{route}"), "*/*").map(drop))?;
    }
    cluster.stop_server()
}
