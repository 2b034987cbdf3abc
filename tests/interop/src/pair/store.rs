//! Our server's state in ZooKeeper: split indexes, bad records, ACLs, TLS, and a pair with no election.

use std::process::Command;

use anyhow::{Result, ensure};
use niddy_fakes::User;
use niddy_records::ApplicationId;
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::launch::LaunchContext;

use super::{Pair, address, await_state, block_on, paired, rest_at};
use crate::Suite;
use crate::cluster::{CLIENTS, Maker};
use crate::site::Site;

/// The hash is that of `ann:secret`.
const SETTINGS: &str = "
    hadoop.zk.acl=digest:ann:7RJfAeIvrl4zdj6sS2fXrQHDvHM=:rwcda
    hadoop.zk.auth=digest:ann:secret
    yarn.resourcemanager.max-completed-applications=1
    yarn.node-labels.enabled=true
    yarn.node-labels.fs-store.root-dir=hdfs://elsewhere/labels";
const APPS: &str = "/rmstore/ZKRMStateRoot/RMAppRoot";
const MANUAL: &str = "yarn.resourcemanager.ha.automatic-failover.enabled=false";
const SIGN_IN: &str = "addauth digest ann:secret";

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let keys = suite.folder.join("keys.p12").display().to_string();
    crate::kerberos::make_key_store(&keys, "PKCS12")?;
    let mut import = Command::new("keytool");
    import.args(
        format!(
            "-importcert -noprompt -file {keys}.pem -storepass for-tests -keystore {keys}.trust.p12"
        )
        .split(' '),
    );
    ensure!(import.output()?.status.success(), "keytool has failed");
    let tls = format!(
        "secureClientPort=2281\nserverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\n{}",
        String::from_iter([("keyStore", ""), ("trustStore", ".trust.p12")].map(
            |(it, end)| format!("ssl.{it}.location={keys}{end}\nssl.{it}.password=for-tests\n")
        ))
    );
    let site = Site { yarn: paired() + SETTINGS, ..Site::default() };
    let mut pair = Pair::new(suite, &site, &tls, &["-Djute.maxbuffer=300000"])?;
    let ids = suite.check("every split index, with no pair", || splits(&mut pair))?;
    suite.check("a record that is too large", || too_large(&mut pair, ids.len()))?;
    suite.check("a record that is damaged, behind a digest ACL", || damaged(&mut pair, &ids))?;
    suite.check("manual fail-over over TLS, with labels", || manual(&mut pair, &keys))
}

fn start_alone(pair: &mut Pair, split: usize) -> Result<()> {
    let split = format!("yarn.resourcemanager.zk-appid-node.split-index={split}");
    pair.start(0, Maker::Niddy, &["yarn.resourcemanager.ha.enabled=false".to_owned(), split])
}

fn as_user<T>(
    place: usize,
    work: impl AsyncFnOnce(&mut User) -> niddy_fakes::Answer<T>,
) -> Result<T> {
    block_on(async { Ok(work(&mut User::connect(address(place, CLIENTS), "ann").await?).await?) })
}

fn job(bytes: usize) -> Submission {
    let context = LaunchContext { command: vec!["x".repeat(bytes)], ..LaunchContext::default() };
    Submission { unmanaged: true, launch_context: context.encode_to_vec(), ..Submission::default() }
}

fn live(place: usize) -> Result<Vec<ApplicationId>> {
    let reports = as_user(place, async |user| user.reports().await)?;
    Ok(reports
        .iter()
        .filter(|report| report.ended_at == 0)
        .map(|report| report.id.read())
        .collect())
}

/// Gives a live application of each layout.
fn splits(pair: &mut Pair) -> Result<Vec<ApplicationId>> {
    let mut ids = Vec::new();
    for split in 0..=4 {
        start_alone(pair, split)?;
        ensure!(live(0)? == ids, "with split index {split} it has {:?} of {ids:?}", live(0)?);
        ids.push(as_user(0, async |user| {
            if let Some(&earlier) = ids.last() {
                user.move_to(earlier, "batch").await?;
            }
            user.submit(job(1)).await
        })?);
    }
    // These end, and all but the last are forgotten. They are alone below their first parts.
    start_alone(pair, 1)?;
    as_user(0, async |user| {
        for _ in 0..12 {
            let id = user.submit(job(1)).await?;
            user.kill(id).await?;
        }
        user.move_to(ids[4], "batch").await
    })?;
    let tree = pair.zookeeper_shell(&[SIGN_IN, &format!("ls -R {APPS}")])?;
    for (split, id) in ids.iter().enumerate() {
        let name = id.to_string();
        let (front, back) = name.split_at(name.len() - split);
        let path = if split == 0 {
            format!("{APPS}/{name}")
        } else {
            format!("{APPS}/HIERARCHIES/{split}/{front}/{back}")
        };
        ensure!(tree.lines().any(|line| line == path), "there is no {path} in:\n{tree}");
    }
    let first_parts = tree
        .lines()
        .filter(|line| line.contains("HIERARCHIES/1/") && line.matches('/').count() == 6);
    ensure!(
        first_parts.count() == 2 && tree.matches("/appattempt_").count() == 6,
        "something was left in:\n{tree}"
    );
    Ok(ids)
}

fn too_large(pair: &mut Pair, jobs: usize) -> Result<()> {
    // The first is over Hadoop's limit, and the second only over this ZooKeeper's.
    for (bytes, words) in
        [(2 << 20, "zk-max-znode-size.bytes allows"), (400_000, "too large for the store")]
    {
        let refusal =
            as_user(0, async |user| user.submit(job(bytes)).await).err().map(|why| why.to_string());
        ensure!(
            refusal.as_ref().is_some_and(|it| it.contains(words) && it.contains("application_")),
            "it said {refusal:?}"
        );
    }
    as_user(0, async |user| user.submit(job(200_000)).await)?;
    start_alone(pair, 0)?;
    ensure!(live(0)?.len() == jobs + 1, "it has {:?}", live(0)?);
    Ok(())
}

fn damaged(pair: &mut Pair, ids: &[ApplicationId]) -> Result<()> {
    let (path, before) = (format!("{APPS}/{}", ids[0]), live(0)?);
    pair.stop(0)?;
    let said =
        pair.zookeeper_shell(&[&format!("get {path}"), SIGN_IN, &format!("set {path} damaged")])?;
    ensure!(said.contains("Insufficient permission"), "a stranger could read it: {said}");
    start_alone(pair, 0)?;
    ensure!(live(0)? == before[1..], "it has {:?} of {before:?}", live(0)?);
    ensure!(
        pair.server(0)?.errors()?.contains(&format!("RMAppRoot/{} is damaged", ids[0])),
        "it is not named"
    );
    let tree = pair.zookeeper_shell(&[SIGN_IN, "ls -R /rmstore"])?;
    ensure!(
        !tree.contains(&path) && tree.contains(&format!("set-aside/RMAppRoot+{}", ids[0])),
        "{tree}"
    );
    Ok(())
}

fn manual(pair: &mut Pair, keys: &str) -> Result<()> {
    let jobs = live(0)?;
    let stores =
        [("keystore", ""), ("truststore", ".trust.p12")].into_iter().flat_map(|(it, end)| {
            [
                format!("hadoop.zk.ssl.{it}.location={keys}{end}"),
                format!("hadoop.zk.ssl.{it}.password=for-tests"),
            ]
        });
    let more =
        ["hadoop.zk.ssl.enabled=true", "yarn.resourcemanager.zk-address=localhost:2281", MANUAL];
    let more = Vec::from_iter(stores.chain(more.map(str::to_owned)));
    (0..2).try_for_each(|place| pair.start(place, Maker::Niddy, &more))?;
    let rmadmin = |line: &str| {
        let mut command = pair.cluster.client("org.apache.hadoop.yarn.client.cli.RMAdminCLI")?;
        pair.cluster.spawn("rmadmin", command.args(["-D", MANUAL]).args(line.split(' ')))?.succeed()
    };
    ensure!(live(0).is_err() && live(1).is_err(), "a standby answered");
    rmadmin("-transitionToActive rm0")?;
    rmadmin("-addToClusterNodeLabels merino")?;
    rmadmin("-checkHealth rm0")?;
    // The first is fenced, and steps down by itself.
    rmadmin("-transitionToActive --forceactive rm1")?;
    await_state(0, "STANDBY")?;
    ensure!(
        live(1)? == jobs && rest_at(0, "get-node-labels")?.to_string().contains("merino"),
        "something was lost"
    );
    rmadmin("-transitionToStandby rm1")?;
    ensure!(
        rmadmin("-getServiceState rm1")?.trim() == "standby" && live(1).is_err(),
        "it is still active"
    );
    Ok(())
}
