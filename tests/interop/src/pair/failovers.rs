//! Fail-overs between two of our servers at random moments, while a client calls each of them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use niddy_fakes::{Master, Node, User};
use niddy_records::{ApplicationId, ContainerId, NodeId};
use niddy_yarn_protocol::client::{Submission, application_state};

use super::{Pair, ZOOKEEPER, address, await_active, await_state, block_on, paired};
use crate::Suite;
use crate::cluster::{CLIENTS, MASTERS, Maker, TRACKER, local};
use crate::process::eventually;
use crate::relay::Relay;
use crate::site::Site;

/// Without `--seeds`.
const USUAL_ROUNDS: u64 = 12;
const SETTINGS: &str = "
    hadoop.zk.timeout-ms=1500
    yarn.resourcemanager.zk-appid-node.split-index=1
    yarn.resourcemanager.max-completed-applications=400
    yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms=0";
/// So that none of a round's applications is forgotten before it is looked for.
const MOST_IN_A_ROUND: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Pause,
    Cut,
    ZooKeeperRestart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Change {
    Submit,
    Move,
    Kill,
}

/// A change that a server has said is done. Its application's id has the time at which that server became active.
#[derive(Debug)]
struct Acknowledged {
    id: ApplicationId,
    change: Change,
    asked_at: Instant,
    answered_at: Instant,
}

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let site = Site { yarn: paired() + SETTINGS, ..Site::default() };
    let mut pair = Pair::new(suite, &site, "", &[])?;
    let links = [Relay::to(local(ZOOKEEPER))?, Relay::to(local(ZOOKEEPER))?];
    (0..2).try_for_each(|place| start(&mut pair, place, &links))?;
    let witness = eventually("a first job", || {
        let address = address(await_active()?, CLIENTS);
        Ok(block_on(async { Ok(User::connect(address, "ann").await?.submit(job()).await?) }).ok())
    })?;
    let (mut faults, mut containers, mut changes) = (BTreeMap::<_, u32>::new(), HashSet::new(), 0);
    for seed in suite.seeds.clone().unwrap_or(0..USUAL_ROUNDS) {
        let mut random = fastrand::Rng::with_seed(seed);
        let fault = match seed % 10 {
            9 => Fault::ZooKeeperRestart,
            _ => [Fault::Kill, Fault::Pause, Fault::Cut][random.usize(..3)],
        };
        let (acknowledged, is_over, active) =
            (Mutex::new(Vec::new()), AtomicBool::new(false), await_active()?);
        thread::scope(|threads| {
            let shared = (&acknowledged, &is_over);
            (0..2).for_each(|place| {
                drop(threads.spawn(move || block_on(keep_calling(place, shared))))
            });
            thread::sleep(Duration::from_millis(random.u64(20..300)));
            let result = inflict(&mut pair, fault, active, &links);
            thread::sleep(Duration::from_millis(100));
            is_over.store(true, Ordering::SeqCst);
            result
        })?;
        let acknowledged = acknowledged.into_inner()?;
        let container =
            check(&acknowledged, witness).with_context(|| format!("seed {seed}, {fault:?}"))?;
        ensure!(containers.insert(container), "seed {seed}: {container} was granted twice");
        *faults.entry(fault).or_default() += 1;
        changes += acknowledged.len();
    }
    ensure!(changes >= containers.len(), "only {changes} changes were acknowledged");
    println!("ok  {suite}: {changes} acknowledged changes outlived {faults:?}");
    Ok(())
}

fn start(pair: &mut Pair, place: usize, links: &[Relay; 2]) -> Result<()> {
    pair.start(
        place,
        Maker::Niddy,
        &[format!("yarn.resourcemanager.zk-address={}", links[place].address)],
    )
}

fn job() -> Submission {
    Submission { unmanaged: true, ..Submission::default() }
}

/// The active server is healed once the other has taken over.
fn inflict(pair: &mut Pair, fault: Fault, active: usize, links: &[Relay; 2]) -> Result<()> {
    match fault {
        Fault::Kill => pair.servers[active] = None,
        Fault::Pause => pair.server(active)?.signal("STOP")?,
        Fault::Cut => links[active].set_cut(true),
        Fault::ZooKeeperRestart => {
            // Longer than a session, so that neither server stays active.
            pair.zookeeper = None;
            await_state(active, "STANDBY")?;
            pair.start_zookeeper(&[])?;
            return await_active().map(drop);
        }
    }
    await_state(1 - active, "ACTIVE")?;
    thread::sleep(Duration::from_millis(100));
    match fault {
        Fault::Kill => start(pair, active, links)?,
        Fault::Pause => pair.server(active)?.signal("CONT")?,
        _ => {
            await_state(active, "STANDBY")?;
            links[active].set_cut(false);
        }
    }
    eventually("one server to stand by", || {
        Ok((0..2).find(|it| super::state_of(*it).as_deref() == Some("STANDBY")))
    })
    .map(drop)
}

async fn keep_calling(
    place: usize,
    (acknowledged, is_over): (&Mutex<Vec<Acknowledged>>, &AtomicBool),
) -> Result<()> {
    let mut submitted = 0;
    while !is_over.load(Ordering::SeqCst) && submitted < MOST_IN_A_ROUND {
        let note = |id, change, asked_at| {
            let entry = Acknowledged { id, change, asked_at, answered_at: Instant::now() };
            acknowledged.lock().expect("nothing panics with it").push(entry);
            Instant::now()
        };
        let calls = async {
            let (mut user, asked_at) =
                (User::connect(address(place, CLIENTS), "ann").await?, Instant::now());
            let id = user.submit(job()).await?;
            submitted += 1;
            let asked_at = note(id, Change::Submit, asked_at);
            user.move_to(id, "batch").await?;
            let asked_at = note(id, Change::Move, asked_at);
            user.kill(id).await.map(|_| note(id, Change::Kill, asked_at))
        };
        let pause = if calls.await.is_ok() { 2 } else { 20 };
        tokio::time::sleep(Duration::from_millis(pause)).await;
    }
    Ok(())
}

/// Gives a container that the witness was then granted.
fn check(acknowledged: &[Acknowledged], witness: ApplicationId) -> Result<ContainerId> {
    for later in acknowledged {
        let is_newer =
            |it: &&Acknowledged| it.id.cluster_timestamp() > later.id.cluster_timestamp();
        let newer = acknowledged.iter().filter(is_newer).find(|it| it.answered_at < later.asked_at);
        ensure!(newer.is_none(), "two servers wrote: {newer:?}, and then {later:?}");
    }
    // A busy machine may cause a further fail-over meanwhile.
    let (reports, container) = eventually("the active server's list", || {
        let place = await_active()?;
        let ask = async {
            let mut user = User::connect(address(place, CLIENTS), "ann").await?;
            Ok((user.reports().await?, grant(place, &mut user, witness).await?))
        };
        Ok(block_on(ask).ok())
    })?;
    for entry in acknowledged {
        let report = reports.iter().find(|report| report.id.read() == entry.id);
        let has_held = report.is_some_and(|report| match entry.change {
            Change::Submit => true,
            Change::Move => report.queue == "root.batch",
            Change::Kill => report.state == application_state::KILLED,
        });
        ensure!(has_held, "{entry:?} was lost");
    }
    Ok(container)
}

async fn grant(place: usize, user: &mut User, witness: ApplicationId) -> Result<ContainerId> {
    let token =
        user.report(witness).await?.master_token.context("its master has registered already")?;
    let mut node =
        Node::register(address(place, TRACKER), NodeId::new("127.1.0.1", 8041), 64).await?;
    let mut master = Master::register(address(place, MASTERS), &token).await?;
    loop {
        if let Some(container) = master.allocate(1).await?.granted.first() {
            return Ok(container.id.read());
        }
        node.heartbeat().await?;
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
