//! The figures of the pages are true: in the type that binds, on every label, and as REST has them.

use std::fs;

use fastrand::Rng;
use niddy_charts::figures::amount;
use serde_json::Value;

use super::*;
use crate::assert_has;
use crate::peers::{Worker, ann};

const SEEDS: u64 = 12;
const TYPES: [(&str, &str); 3] =
    [("Memory", "memory-mb"), ("Vcores", "vcores"), ("GPUs", "yarn.io/gpu")];
const LEAVES: [&str; 3] = ["root.a", "root.b.x", "root.b.y"];

fn with_gpus(site: Site) -> Site {
    site.with("yarn.resource-types", "yarn.io/gpu").with("yarn.node-labels.enabled", "true")
}

#[tokio::test]
async fn a_queue_that_is_over_its_guarantee_in_vcores_shows_that_and_so_does_a_full_root() {
    let site = with_queues(dominant(), "root.a.user-limit-factor=2");
    let mut cluster = Cluster::start(&site).await;
    cluster.add_node(size(32, 8, 0), None).await;
    cluster.ask(["ann", "a"], 6, size(1, 1, 0), None).await;
    cluster.ask(["bo", "b"], 2, size(1, 1, 0), None).await;
    let page =
        read_until(cluster.web, "/cluster/scheduler", "root | 100.0% |  | 8 vcores | 8 vcores |")
            .await;
    assert_has(page, "a | 150.0% |  | 6 vcores | 4 vcores | 8 vcores |");
    assert_has(
        cluster.web.get("/cluster/scheduler").await.body,
        "<title>2 vcores borrowed</title>",
    );
    assert_has(
        read(cluster.web, "/cluster/queue/root.a").await,
        "It uses 150.0% of its guarantee. It is tightest in vcores.",
    );
}

#[tokio::test]
async fn use_on_a_label_counts_on_the_queues_page_and_under_any_label() {
    let settings = "root.accessible-node-labels.gpu.capacity=100
        root.a.accessible-node-labels=gpu
        root.a.accessible-node-labels.gpu.capacity=100";
    let mut cluster = Cluster::start(&with_queues(with_gpus(dominant()), settings)).await;
    cluster.add_node(size(8, 8, 0), None).await;
    cluster.add_node(size(128, 32, 12), Some("gpu")).await;
    cluster.ask(["ann", "a"], 9, size(8, 1, 1), Some("gpu")).await;
    let page = read_until(cluster.web, "/cluster/queue/root.a", "Memory used | 72 GB").await;
    assert_has(page, "GPUs used | 9 GPUs");
    let row = "a on gpu | 75.0% |  | 9 GPUs | 12 GPUs |";
    for (query, is_shown) in [("", true), ("?label=gpu", true), ("?label=(none)", false)] {
        let page = read(cluster.web, &format!("/cluster/scheduler{query}")).await;
        assert_eq!(page.contains(row), is_shown, "{query}: {page}");
    }
    assert_has(
        read(cluster.web, "/cluster").await,
        "gpu | 1 |  | 72 GB of 128 GB | 9 of 32 | 9 of 12 |",
    );
}

#[tokio::test]
async fn an_applications_use_is_on_the_label_of_its_nodes_as_its_queues_is() {
    let settings = "root.accessible-node-labels.gpu.capacity=100
        root.a.accessible-node-labels=gpu
        root.a.accessible-node-labels.gpu.capacity=100";
    let mut cluster = Cluster::start(&with_queues(with_gpus(dominant()), settings)).await;
    cluster.add_node(size(8, 8, 0), None).await;
    cluster.add_node(size(16, 8, 2), Some("gpu")).await;
    let id = cluster.ask(["ann", "a"], 5, size(8, 1, 1), Some("gpu")).await;
    for (route, app) in [("apps".to_owned(), "/apps/app/0"), (format!("apps/{id}"), "/app")] {
        let reply = cluster.web.until(&route, &format!("{app}/runningContainers"), 2).await;
        let usages = &reply.pointer(app).unwrap()["resourceInfo"]["resourceUsagesByPartition"];
        let shown = usages.as_array().unwrap().iter().map(|it| {
            let gigabytes = ["used", "pending"].map(|of| amount_in(&it[of], "memory-mb") / 1024);
            (it["partitionName"].as_str().unwrap(), gigabytes)
        });
        // Two of the five tasks fill the labelled node.
        assert_eq!(Vec::from_iter(shown), [("", [0, 0]), ("gpu", [16, 24])], "{route}");
    }
}

#[tokio::test]
async fn under_the_global_rules_fairs_use_on_a_label_is_shown_too() {
    let class = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";
    let site = with_gpus(Site::new())
        .with("yarn.resourcemanager.scheduler.class", class)
        .with("niddy.rules", "global");
    fs::write(site.path("fair-scheduler.xml"), "<allocations><queue name='a'/></allocations>")
        .unwrap();
    let mut cluster = Cluster::start(&site).await;
    cluster.add_node(size(8, 8, 0), None).await;
    cluster.add_node(size(128, 32, 12), Some("gpu")).await;
    cluster.ask(["ann", "a"], 9, size(8, 1, 1), Some("gpu")).await;
    read_until(cluster.web, "/cluster/queue/root.a", "Memory used | 72 GB").await;
    assert_has(read(cluster.web, "/cluster/scheduler").await, "a on gpu |");
    // As under Capacity, only unlabelled space counts as available.
    assert_has(cluster.web.get("/ws/v1/cluster/metrics").await.body, r#""availableMB":8192"#);
}

#[tokio::test]
async fn a_killed_job_is_not_done_and_a_limit_has_no_type_that_is_not_counted() {
    let site = with_queues(Site::new(), "root.a.maximum-am-resource-percent=0.1");
    let (process, server) = site.start();
    let (web, mut worker) = (process.web(), Worker::join(server).await);
    let mut first = worker.run(server, job("a")).await;
    first.master.allocate(0).await.unwrap();
    let own_page = format!("/cluster/app/{}", first.id);
    read_until(web, &own_page, "running 50% done").await;

    let second = ann(server).await.submit(job("a")).await.unwrap();
    let page = read_until(web, &format!("/cluster/app/{second}"), "It waits because").await;
    let numbers = page.lines().find(|line| line.contains("limit:")).unwrap();
    assert!(numbers.contains("ask: 1 GB") && !numbers.contains("vcore"), "{numbers}");

    ann(server).await.kill(first.id).await.unwrap();
    let page = read_until(web, &own_page, "State | killed").await;
    assert!(!page.contains("% done"), "{page}");
}

#[tokio::test]
async fn in_the_pause_after_a_restart_a_job_is_said_to_wait_for_that() {
    let site = Site::new()
        .with("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", "600000");
    let (process, server) = site.start();
    let id = ann(server).await.submit(job("a")).await.unwrap();
    drop(process);
    let (process, server) = site.start();
    let _worker = Worker::join(server).await;
    for path in [&format!("/cluster/app/{id}"), "/cluster/apps", "/cluster"] {
        let page = read_until(process.web(), path, "the pause after the").await;
        assert!(
            page.contains("grants nothing for another") && !page.contains("its turn"),
            "{page}"
        );
    }
}

fn seeded_site(random: &mut Rng, is_fair: bool) -> Site {
    if is_fair {
        let class = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";
        let site = Site::new()
            .with("yarn.resource-types", "yarn.io/gpu")
            .with("yarn.resourcemanager.scheduler.class", class);
        let (policy, weight, most) =
            (["fair", "drf"][random.usize(..2)], random.u8(1..5), random.u8(40..100));
        let queues = format!(
            "<allocations><defaultQueueSchedulingPolicy>{policy}</defaultQueueSchedulingPolicy>
             <queue name='a'><weight>{weight}</weight><maxResources>{most}%</maxResources></queue>
             <queue name='b'><queue name='x'/><queue name='y'/></queue></allocations>"
        );
        fs::write(site.path("fair-scheduler.xml"), queues).unwrap();
        return site;
    }
    let mut settings =
        "root.b.queues=x,y\nroot.accessible-node-labels.gpu.capacity=100\nuser-limit-factor=3\n"
            .to_owned();
    for [first, second] in [["root.a", "root.b"], ["root.b.x", "root.b.y"]] {
        for on in ["", "accessible-node-labels.gpu."] {
            let (part, most) = (random.u8(20..80), random.u8(80..=100));
            settings +=
                &format!("{first}.{on}capacity={part}\n{first}.{on}maximum-capacity={most}\n");
            settings += &format!("{second}.{on}capacity={}\n", 100 - part);
        }
    }
    with_queues(with_gpus(dominant()), &settings)
}

fn find_queue<'a>(within: &'a Value, path: &str) -> Option<&'a Value> {
    match within {
        Value::Object(_) if within["queuePath"] == path || within["queueName"] == path => {
            Some(within)
        }
        Value::Object(fields) => fields.values().find_map(|it| find_queue(it, path)),
        Value::Array(items) => items.iter().find_map(|it| find_queue(it, path)),
        _ => None,
    }
}

/// The amount of a type in one of REST's resources.
fn amount_in(resource: &Value, kind: &str) -> i64 {
    let all = resource["resourceInformations"]["resourceInformation"].as_array().unwrap();
    all.iter().find(|it| it["name"] == kind).map_or(0, |it| it["value"].as_i64().unwrap())
}

fn row(name: &str, cells: impl IntoIterator<Item = String>) -> String {
    format!("{name} |  | {}\n", String::from_iter(cells.into_iter().map(|cell| cell + " | ")))
}

/// Each heading of the page, and a line that REST's figures put under it.
fn lines_of_capacity(queue: &Value) -> Vec<(String, String)> {
    let usages = queue["resources"]["resourceUsagesByPartition"].as_array().unwrap();
    let shares = queue["capacities"]["queueCapacitiesByPartition"].as_array().unwrap();
    let (is_leaf, mut lines) = (queue["queueType"] == "leaf", Vec::new());
    for (usage, share) in usages.iter().zip(shares) {
        let is_labelled = usage["partitionName"] == "gpu";
        let heading = if is_labelled { "On the label gpu" } else { "On unlabelled nodes" };
        let mut sizes = vec![
            &usage["used"],
            &share["effectiveMinResource"],
            &share["effectiveMaxResource"],
            &usage["pending"],
            &usage["reserved"],
        ];
        sizes.extend([&usage["amUsed"], &usage["amLimit"]].into_iter().filter(|_| is_leaf));
        for (name, kind) in TYPES {
            let cells = sizes.iter().map(|size| amount(kind, amount_in(size, kind)));
            lines.push((heading.to_owned(), row(name, cells)));
        }
        let percent = share["usedCapacity"].as_f64().unwrap();
        lines.push((heading.to_owned(), format!("It uses {percent:.1}% of its guarantee")));
    }
    for user in queue["users"]["user"].as_array().into_iter().flatten() {
        let [used, limit] = ["resourcesUsed", "userResourceLimit"].map(|field| {
            let amounts = TYPES.iter().map(|(_, kind)| (*kind, amount_in(&user[field], kind)));
            let shown = amounts.filter(|&(kind, it)| it > 0 || kind == "memory-mb");
            Vec::from_iter(shown.map(|(kind, it)| amount(kind, it))).join(", ")
        });
        let (name, active, held) = (
            user["username"].as_str().unwrap(),
            &user["numActiveApplications"],
            &user["numPendingApplications"],
        );
        lines.push((
            "On unlabelled nodes".to_owned(),
            format!("{name} | {used} | {limit} | {active} | {held} |"),
        ));
    }
    for (name, kind) in TYPES {
        let [used, pending] = ["used", "pending"]
            .map(|field| amount(kind, usages.iter().map(|it| amount_in(&it[field], kind)).sum()));
        lines.push((String::new(), format!("{name} used | {used} {pending} asked for")));
    }
    lines.push((
        String::new(),
        format!("Running applications | {} 0 accepted", queue["numApplications"]),
    ));
    lines
}

fn lines_of_fair(queue: &Value) -> Vec<(String, String)> {
    let mut lines = Vec::new();
    for (name, kind) in TYPES {
        let of = |field: &str| amount_in(&queue[field], kind);
        let share = |field| {
            if of(field) > 0 || name == "Memory" {
                amount(kind, of(field))
            } else {
                "–".to_owned()
            }
        };
        let (used, pending) = (
            amount(kind, of("usedResources")),
            amount(kind, of("demandResources") - of("usedResources")),
        );
        lines.push((String::new(), format!("{name} used | {used} {pending} asked for")));
        let [maximum, reserved] =
            ["maxResources", "reservedResources"].map(|it| amount(kind, of(it)));
        let mut cells = vec![
            used,
            share("steadyFairResources"),
            maximum,
            pending,
            reserved,
            share("fairResources"),
        ];
        let masters = ["amUsedResources", "amMaxResources"].map(|it| amount(kind, of(it)));
        cells.extend(masters.into_iter().filter(|_| queue["childQueues"].is_null()));
        lines.push(("\nResources\n".to_owned(), row(name, cells)));
    }
    lines
}

/// The lines that REST's reply calls for and that the pages lack.
async fn disagreements(web: Web, is_fair: bool) -> Vec<String> {
    let (scheduler, mut lacking) = (web.rest("scheduler").await, Vec::new());
    for path in LEAVES.into_iter().chain(["root.b"]) {
        let (queue, page) = (
            find_queue(&scheduler, path).unwrap(),
            read(web, &format!("/cluster/queue/{path}")).await,
        );
        let mut lines = if is_fair { lines_of_fair(queue) } else { lines_of_capacity(queue) };
        let [held, asked] = [&queue["allocatedContainers"], &queue["pendingContainers"]];
        lines.push((String::new(), format!("Containers | {held} {asked} asked for")));
        for (heading, line) in lines {
            let section = page.split_once(&heading).map_or("", |it| it.1);
            let section = section.split("On the label").next().unwrap_or_default();
            lacking.extend(
                (!section.contains(&line))
                    .then(|| format!("{path}, {heading}: {line}\nis not in\n{page}")),
            );
        }
    }
    lacking
}

#[tokio::test]
async fn on_seeded_clusters_with_gpus_and_labels_a_queues_page_has_rests_figures() {
    for seed in 0..SEEDS {
        let (mut random, is_fair) = (Rng::with_seed(seed), seed % 3 == 2);
        let site = seeded_site(&mut random, is_fair);
        let mut cluster = Cluster::start(&site).await;
        for label in [None, None, Some("gpu"), Some("gpu")] {
            let size = size(random.i64(16..64), random.i32(8..24), random.i64(4..9));
            cluster.add_node(size, label.filter(|_| !is_fair)).await;
        }
        for _ in 0..7 {
            let owner = [["ann", "bo", "cy"][random.usize(..3)], LEAVES[random.usize(..3)]];
            let size = size(random.i64(1..8), random.i32(1..4), random.i64(0..2));
            let label = (random.bool() && !is_fair).then_some("gpu");
            cluster.ask(owner, random.i32(1..12), size, label).await;
        }
        eventually("a dozen containers", async || {
            cluster.heartbeat().await;
            let apps = cluster.web.rest("apps").await;
            let held = apps["apps"]["app"].as_array()?.iter().map(|it| &it["runningContainers"]);
            (held.len() == 7 && held.filter_map(Value::as_u64).sum::<u64>() >= 12).then_some(())
        })
        .await;
        // The view may be a second old, and Fair's shares half a second more.
        let began = std::time::Instant::now();
        while let [first, ..] = &disagreements(cluster.web, is_fair).await[..] {
            assert!(began.elapsed() < crate::PATIENCE / 4, "seed {seed}: {first}");
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    }
}
