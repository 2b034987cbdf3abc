//! Spoils seeded configurations, and counts how often `niddy tune` gets their figures back.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use xshell::{Shell, cmd};

const CASES: u64 = 20;
const LEAST_RESTORED: u64 = 18;
const QUEUES: [&str; 3] = ["etl", "reports", "adhoc"];
const NODES: &str = "12x16g:16";
const FIGURES: [&str; 3] = ["wait_p95_ms", "runtime_p50_ms", "runtime_p95_ms"];

/// Keys as `--set` takes them, without Capacity's prefix.
type Settings = BTreeMap<String, String>;

/// Each case is kept in `folder`, with its `sound`, `spoilt` and `tuned` configurations.
pub(crate) fn run(shell: &Shell, niddy: &Path, folder: &Path, first_seed: u64) -> Result<()> {
    let mut restored = 0;
    for seed in first_seed..first_seed + CASES {
        let folder = folder.join(seed.to_string());
        shell.remove_path(&folder)?;
        let _inside = shell.push_dir(shell.create_dir(folder)?);
        restored += u64::from(play(shell, niddy, seed).with_context(|| format!("seed {seed}"))?);
    }
    println!("{restored} of {CASES} got back to the sound configuration's figures");
    ensure!(restored >= LEAST_RESTORED, "that is fewer than {LEAST_RESTORED}");
    Ok(())
}

fn play(shell: &Shell, niddy: &Path, seed: u64) -> Result<bool> {
    let (mut random, is_fair) = (Rng::with_seed(seed), seed.is_multiple_of(2));
    let ask = |command: &str, config: &str, more: &[String]| -> Result<Value> {
        let run = cmd!(
            shell,
            "{niddy} {command} {config} --workload jobs.json --nodes {NODES} --json {more...}"
        );
        // `tune` exits with 3 if its goals are not met, which its JSON says too.
        Ok(serde_json::from_str(&run.ignore_stderr().ignore_status().read()?)?)
    };
    shell.write_file("jobs.json", workload(&mut random))?;
    let sound = sound_settings(&mut random, is_fair);
    write(shell, "sound", &sound, is_fair)?;
    // Every queue must be back within a tenth and five seconds, in waits and in run times.
    let bounds = BTreeMap::from_iter(
        figures(&ask("simulate", "sound", &[])?).map(|(name, it)| (name, it + it / 10 + 5000)),
    );
    let is_within = |report: &Value| {
        report["ending"] == "complete" && figures(report).all(|(name, it)| it <= bounds[&name])
    };

    // A bad setting that does no harm is no trial, so another is drawn.
    let faults = loop {
        let faults =
            Settings::from_iter((0..1 + seed / 2 % 2).flat_map(|_| fault(&mut random, is_fair)));
        let spoilt = sound.clone().into_iter().chain(faults.clone()).collect();
        ["spoilt", "tuned"].iter().try_for_each(|name| write(shell, name, &spoilt, is_fair))?;
        if !is_within(&ask("simulate", "spoilt", &[])?) {
            break faults;
        }
    };
    let goals =
        bounds.iter().flat_map(|(name, bound)| ["--goal".to_owned(), format!("{name}<={bound}")]);
    let tuning =
        ask("tune", "tuned", &Vec::from_iter(goals.chain(["--patch=patch.diff".to_owned()])))?;
    shell.write_file("tuning.json", tuning.to_string())?;
    cmd!(shell, "patch --quiet -p0 --input patch.diff").quiet().run()?;
    let is_restored = is_within(&ask("simulate", "tuned", &[])?);
    ensure!(tuning["met"] == is_restored, "tune and simulate on the patched files disagree");

    let changes = tuning["changes"].as_array().into_iter().flatten();
    let changes = changes.map(|it| {
        format!("{}={}", it["key"], it["value"])
            .replace('"', "")
            .replace("yarn.scheduler.capacity.", "")
    });
    let faults = faults.iter().map(|(key, value)| format!("{key}={value}"));
    let [faults, changes] =
        [Vec::from_iter(faults), Vec::from_iter(changes)].map(|it| it.join(" "));
    println!(
        "{seed:>3} {:<4} {faults}  ->  {changes} ({} runs)",
        if is_restored { "ok" } else { "MISS" },
        tuning["runs"]
    );
    Ok(is_restored)
}

fn figures(report: &Value) -> impl Iterator<Item = (String, u64)> {
    let leaves =
        report["queues"].as_array().into_iter().flatten().filter(|it| it["path"] != "root");
    let of_leaf = |leaf: &Value| {
        FIGURES.map(|it| Some((format!("{}.{it}", leaf["path"].as_str()?), leaf[it].as_u64()?)))
    };
    leaves.flat_map(of_leaf).flatten()
}

/// An hour of large, middling and small jobs, which keeps the cluster about two thirds busy.
fn workload(random: &mut Rng) -> String {
    let mut lines = String::new();
    for (queue, jobs, tasks, seconds) in [
        ("etl", 14, 40..100, 60..150),
        ("reports", 24, 10..40, 30..90),
        ("adhoc", 60, 2..10, 10..40),
    ] {
        for number in 0..jobs {
            let job = json!({
                "job.id": format!("{queue}{number}"), "job.queue.name": queue,
                "job.user": format!("{queue}-user{}", random.u32(0..3)), "job.start.ms": 1000 * random.u32(0..3600),
                "am.memory-mb": 2048, "am.vcores": 1,
                "job.tasks": [{"count": random.u32(tasks.clone()), "container.duration.ms": 1000 * random.u32(seconds.clone()),
                               "container.memory-mb": 2048, "container.vcores": 1, "container.priority": 20}],
            });
            lines += &format!("{job}\n");
        }
    }
    lines
}

fn sound_settings(random: &mut Rng, is_fair: bool) -> Settings {
    let etl = 5 * random.u32(8..12);
    let shares = [etl, 30, 70 - etl];
    let mut settings = Settings::new();
    for (queue, share) in QUEUES.into_iter().zip(shares) {
        let own = match is_fair {
            true => vec![("weight", share / 5)],
            false => vec![("capacity", share), ("user-limit-factor", random.u32(2..5))],
        };
        settings.extend(
            own.into_iter()
                .map(|(name, value)| (format!("root.{queue}.{name}"), value.to_string())),
        );
    }
    if !is_fair {
        let general = [
            ("root.queues", "etl,reports,adhoc"),
            ("maximum-am-resource-percent", "0.5"),
            ("schedule-asynchronously.enable", "false"),
        ];
        settings.extend(general.map(|(key, value)| (key.to_owned(), value.to_owned())));
    }
    settings
}

/// One bad setting, of the kinds that operators report.
fn fault(random: &mut Rng, is_fair: bool) -> Vec<(String, String)> {
    let queue = QUEUES[random.usize(..3)];
    let own = |name: &str, value: &str| vec![(format!("root.{queue}.{name}"), value.to_owned())];
    let general = |key: &str, value: &str| vec![(key.to_owned(), value.to_owned())];
    match (is_fair, random.u32(0..7)) {
        (true, 0) => own("maxRunningApps", "1"),
        (true, 1) => own("maxAMShare", "0.05"),
        (true, 2) => own("maxResources", "20480 mb, 20 vcores"),
        (true, 3) => own("weight", "0.2"),
        (true, 4) => own("schedulingPolicy", "fifo"),
        (true, 5) => general("userMaxAppsDefault", "1"),
        (true, _) => general("queueMaxAppsDefault", "3"),
        (false, 0) => own("max-parallel-apps", "1"),
        (false, 1) => own("maximum-am-resource-percent", "0.01"),
        (false, 2) => own("maximum-capacity", "15"),
        (false, 3) => own("user-limit-factor", "0.2"),
        (false, 4) => general("maximum-am-resource-percent", "0.02"),
        (false, 5) => general("user.max-parallel-apps", "1"),
        (false, _) => [("etl", "90"), ("reports", "5"), ("adhoc", "5")]
            .map(|(queue, share)| (format!("root.{queue}.capacity"), share.to_owned()))
            .to_vec(),
    }
}

fn write(shell: &Shell, folder: &str, settings: &Settings, is_fair: bool) -> Result<()> {
    let elements = |prefix: &str, indent: &str| {
        let own = settings.iter().filter_map(|(key, value)| {
            Some((key.strip_prefix(prefix).filter(|it| !it.contains('.'))?, value))
        });
        String::from_iter(own.map(|(name, value)| format!("{indent}<{name}>{value}</{name}>\n")))
    };
    let queue = |name| {
        format!(
            "  <queue name=\"{name}\">\n{}  </queue>\n",
            elements(&format!("root.{name}."), "    ")
        )
    };
    let property = |(key, value)| {
        format!(
            "  <property>\n    <name>yarn.scheduler.capacity.{key}</name>\n    <value>{value}</value>\n  </property>\n"
        )
    };
    let (name, text) = match is_fair {
        true => (
            "fair",
            format!(
                "<allocations>\n{}{}</allocations>\n",
                elements("", "  "),
                QUEUES.map(queue).concat()
            ),
        ),
        false => (
            "capacity",
            format!(
                "<configuration>\n{}</configuration>\n",
                String::from_iter(settings.iter().map(property))
            ),
        ),
    };
    Ok(shell.write_file(format!("{folder}/{name}-scheduler.xml"), text)?)
}
