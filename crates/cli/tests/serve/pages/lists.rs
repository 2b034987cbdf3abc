//! Filters, searches and sorting; trouble; and Hadoop's own addresses.

use super::*;
use crate::assert_has;

/// The first cell of each row that starts with `start`.
fn names<'a>(page: &'a str, start: &str) -> Vec<&'a str> {
    let rows = page.lines().filter(|line| line.starts_with(start));
    rows.filter_map(|line| line.split(' ').next()).collect()
}

#[tokio::test]
async fn filters_are_exact_and_count_what_each_choice_would_give() {
    let site = Site::new();
    let (process, server) = site.start();
    for (name, user, queue, kind, tag) in [
        ("job1", "ann", "a", "SPARK", "daily"),
        ("job10", "joanna", "a", "SPARK", "daily-2"),
        ("job2", "ann", "b", "TEZ", "daily"),
    ] {
        let submission = Submission {
            name: name.into(),
            kind: kind.into(),
            tags: vec![tag.into()],
            ..job(queue)
        };
        User::connect(server.client, user).await.unwrap().submit(submission).await.unwrap();
    }
    read_until(process.web(), "/cluster/apps", "1 to 3 of 3").await;
    for (query, found) in [
        ("user=ann", &["job2", "job1"][..]),
        ("search=ann", &["job2", "job10", "job1"]),
        ("tag=daily&type=SPARK", &["job1"]),
        ("queue=root.a&state=accepted", &["job10", "job1"]),
        ("user=an", &[]),
        ("sort=application", &["job1", "job2", "job10"]),
        ("sort=-queue&user=ann", &["job2", "job1"]),
    ] {
        assert_eq!(
            names(&read(process.web(), &format!("/cluster/apps?{query}")).await, "job"),
            found,
            "{query}"
        );
    }
    let page = read(process.web(), "/cluster/apps?user=ann&type=SPARK").await;
    assert_has(&page, "any user | ann (1) | joanna (1) |");
    assert_has(&page, "any type | SPARK (1) | TEZ (1) |");
    assert_has(&page, "any tag | daily (1) | \n");
    assert_eq!(process.web().get("/cluster/apps?sort=colour").await.status, 400);
}

#[tokio::test]
async fn a_queues_many_users_can_be_searched_and_sorted() {
    let site = Site::new();
    let (process, server) = site.start();
    for number in 0..120 {
        let mut user = User::connect(server.client, &format!("u-{number}")).await.unwrap();
        user.submit(job("a")).await.unwrap();
    }
    let (web, page) = (process.web(), "/cluster/queue/root.a");
    read_until(web, page, "1 to 100 of 120").await;
    assert_has(web.get(page).await.body, "Search its users");
    let found = read(web, &format!("{page}?search=19&sort=-user")).await;
    assert_eq!(names(&found, "u-"), ["u-119", "u-19"]);
}

#[tokio::test]
async fn a_preemption_is_found_by_all_that_its_row_shows() {
    let preemption = "yarn.resourcemanager.monitor.capacity.preemption";
    let site = with_queues(Site::new(), "root.a.user-limit-factor=2")
        .with("yarn.resourcemanager.scheduler.monitor.enable", "true")
        .with(&format!("{preemption}.monitoring_interval"), "50")
        .with(&format!("{preemption}.max_wait_before_kill"), "50");
    let mut cluster = Cluster::start(&site).await;
    cluster.add_node(size(16, 16, 0), None).await;
    cluster.ask(["greedy", "a"], 16, size(1, 1, 0), None).await;
    cluster.ask(["bo", "b"], 1, size(1, 1, 0), None).await;
    let page = read_until(cluster.web, "/cluster/preemptions", "job-of-greedy").await;
    let container = page.split_whitespace().find(|word| word.starts_with("container_")).unwrap();
    for query in [
        "search=job-of-greedy",
        "search=GREEDY+root.b",
        &format!("search={container}"),
        "user=greedy",
    ] {
        assert_has(
            read(cluster.web, &format!("/cluster/preemptions?{query}")).await,
            &format!("job-of-greedy {container}"),
        );
    }
    assert_has(read(cluster.web, "/cluster/preemptions?search=nobody").await, "None.");
}

#[tokio::test]
async fn the_overview_names_the_server_and_leads_to_starved_queues_and_unhealthy_nodes() {
    let site = with_queues(Site::new(), "root.a.user-limit-factor=2");
    let mut cluster = Cluster::start(&site).await;
    cluster.add_node(size(8, 8, 0), None).await;
    cluster.ask(["ann", "a"], 9, size(1, 1, 0), None).await;
    cluster.ask(["bo", "b"], 1, size(1, 1, 0), None).await;
    let (web, page) = (cluster.web, read(cluster.web, "/cluster").await);
    assert_has(&page, &format!(":{}, started", web.0.port()));
    assert_has(&page, "Capacity Scheduler under the mended rules");
    assert!(!page.contains("starved"), "{page}");

    let page = read_until(web, "/cluster", "root.b has been starved for").await;
    assert!(!page.contains("root.a has been"), "{page}");
    assert_eq!(names(&read(web, "/cluster/scheduler?state=starved").await, "root."), ["root.b"]);
    assert_has(read(web, "/cluster/queue/root.b").await, "Starved for");

    cluster.add_node(size(8, 8, 0), None).await;
    "its disk is full".clone_into(&mut cluster.nodes[1].complaint);
    cluster.heartbeat().await;
    read_until(web, "/cluster", "1 unhealthy node").await;
    assert_has(web.get("/cluster").await.body, r#"href="/cluster/nodes?state=unhealthy""#);
    assert_eq!(names(&read(web, "/cluster/nodes?state=unhealthy").await, "127."), ["127.0.0.1:2"]);
}

#[tokio::test]
async fn the_addresses_of_hadoops_pages_lead_to_ours() {
    let site = Site::new();
    let (process, server) = site.start();
    let id = crate::peers::ann(server).await.submit(job("a")).await.unwrap();
    let (attempt, own) = (id.attempt(1), format!("app/{id}"));
    for (theirs, ours) in [
        ("cluster", ""),
        ("apps/RUNNING", "apps?state=running"),
        ("apps/NEW_SAVING", "apps?state=submitted"),
        ("nodes/decommissioned", "nodes?state=decommissioned"),
        ("nodes/?node.label=", "nodes?label=%28none%29"),
        ("nodelabels", "#labels"),
        ("queue/a", "queue/root.a"),
        (&format!("appattempt/{attempt}"), &own),
        (&format!("container/{}", attempt.container(1)), &own),
    ] {
        let head = process.web().get(&format!("/cluster/{theirs}")).await.head;
        let address = head.lines().find_map(|line| line.strip_prefix("location: ")).unwrap();
        assert_has(address, ours);
        read(process.web(), address.split('#').next().unwrap()).await;
    }
    read(process.web(), "/cluster/scheduler?openQueues=Queue:%20a").await;
}
