//! Clusters that are stuck on Hadoop's ResourceManager: does `explain` say why, and does its remedy work?

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::ask;
use super::cases::Case;
use crate::Suite;
use crate::cluster::{Cluster, WEB, get, rest, text};
use crate::process::{Process, until};
use crate::site::Site;

/// For each scheduler.
const SEEDS: u64 = 150;

const SITE: &str = "yarn.resourcemanager.recovery.enabled=false
    yarn.resourcemanager.client.thread-count=1
    yarn.resourcemanager.scheduler.client.thread-count=1
    yarn.resourcemanager.resource-tracker.client.thread-count=1
    yarn.resourcemanager.amlauncher.thread-count=1
    yarn.resourcemanager.delegation-token-renewer.thread-count=1
    hadoop.security.group.mapping=org.apache.hadoop.security.NullGroupsMapping";

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let cluster = Cluster::new(suite, "stuck", &Site { yarn: SITE.to_owned(), ..Site::default() })?;
    fs::write(cluster.path("conf/log4j.properties"), "log4j.threshold=OFF")?;
    let mut java = cluster.own_client("Stuck", include_str!("../../Stuck.java"))?;
    let mut server = cluster.spawn("server", java.arg(cluster.path("conf")))?;
    let (mut faults, mut unknown, mut remedies) = (0, 0, 0);
    for seed in 0..SEEDS {
        let (folder, mut case) =
            (cluster.path(&format!("cases/{seed}")), Case::new(suite.policy, seed));
        let mut expect = |holds: bool, what: String| {
            if !holds {
                faults += 1;
                println!("{folder}: {what}");
            }
        };
        let target = play(&mut server, &case, &folder)?;
        for reply in ["apps", "nodes", "scheduler", "info"] {
            fs::write(
                format!("{folder}/{reply}.json"),
                get(&format!("{WEB}/ws/v1/cluster/{reply}"), "application/json")?,
            )?;
        }
        let explain = |config| {
            ask(suite, &folder, &format!("explain {} {config} --snapshot .", text(&target["id"])))
        };
        let (with_files, without) = (explain("conf")?, explain("")?);
        unknown += u32::from(without["is_unknown"] == true);
        for (answer, may_not_know) in [(&with_files, false), (&without, true)] {
            let is_true =
                answer["reason"] == case.reason || may_not_know && answer["is_unknown"] == true;
            expect(is_true, format!("{} is explained as {}", case.reason, answer["message"]));
            expect(answer["warnings"][0].is_null(), format!("it warns {}", answer["warnings"]));
        }
        let changes = with_files["in_hadoop"].get("changes").unwrap_or(&with_files["changes"]);
        let changes = changes.as_array().context("no changes")?;
        if !changes.is_empty() {
            case.settings.extend(
                changes
                    .iter()
                    .map(|it| (text(&it["key"]).to_owned(), text(&it["value"]).to_owned())),
            );
            let after = play(&mut server, &case, &format!("{folder}/remedy"))?;
            let [before, after] = [&target, &after].map(|app| app["runningContainers"].as_i64());
            expect(
                after > before,
                format!("with {} it has {after:?} containers", with_files["changes"]),
            );
            remedies += 1;
        }
    }
    println!(
        "{suite}: {SEEDS} clusters, {remedies} remedies, {unknown} that cannot be told without the files, {faults} faults"
    );
    ensure!(faults == 0, "explain was wrong");
    Ok(())
}

/// Gives the target's report.
fn play(server: &mut Process, case: &Case, folder: &str) -> Result<Value> {
    case.write(folder)?;
    server.send_line(folder)?;
    until(folder, || {
        server.must_run().and_then(|()| Ok(server.output()?.ends_with(&format!("{folder}\n"))))
    })?;
    let all = rest("apps")?;
    let mut apps = all["apps"]["app"].as_array().into_iter().flatten();
    apps.find(|app| app["name"] == "target").cloned().context("there is no target")
}
