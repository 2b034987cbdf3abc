//! The remedy on a waiting application's page, and a change that is tried from a queue's.

use super::*;
use crate::assert_has;

/// ann has 8 GB of a node of 16, which is her limit, and asks for four containers more.
async fn at_the_user_limit(site: &Site) -> (Cluster, ApplicationId) {
    let mut cluster = Cluster::start(site).await;
    cluster.add_node(size(16, 16, 0), None).await;
    let id = cluster.ask(["ann", "a"], 13, size(1, 1, 0), None).await;
    (cluster, id)
}

#[tokio::test]
async fn a_waiting_application_shows_its_remedy_and_those_holders_that_the_viewer_may_see() {
    let site = with_queues(Site::new().with_acls(), "root.a.user-limit-factor=2");
    let mut cluster = Cluster::start(&site).await;
    cluster.add_node(size(8, 8, 0), None).await;
    let holder = cluster.ask(["ann", "a"], 8, size(1, 1, 0), None).await;
    let id = cluster.ask(["bo", "b"], 2, size(1, 1, 0), None).await;
    let page = |user| format!("/cluster/app/{id}?user.name={user}");
    let full = read_until(
        cluster.web,
        &page("boss"),
        &format!("job-of-ann {holder} | 8 GB | 8 | ann | root.a |"),
    )
    .await;
    assert_has(&full, "yarn.resourcemanager.scheduler.monitor.enable = true");
    assert_has(&full, "With that it would have 2 containers, where it gets 0 as things are.");
    let own =
        read_until(cluster.web, &page("bo"), "Applications that you may not see are left out.")
            .await;
    assert!(!own.contains(&holder.to_string()) && own.contains("monitor.enable = true"), "{own}");
    assert_eq!(
        cluster.web.get("/cluster/queue/root.b/try?capacity=60&user.name=bo").await.status,
        403
    );
}

#[tokio::test]
async fn a_tried_change_shows_what_would_start_and_its_lines_and_changes_nothing() {
    let site = Site::new();
    let (mut cluster, id) = at_the_user_limit(&site).await;
    // A user may pass their limit by one container.
    read_until(cluster.web, "/cluster/queue/root.a", "Containers | 9 4 asked for").await;
    let page = read(cluster.web, "/cluster/queue/root.a/try?capacity=50&user-limit-factor=2").await;
    assert_has(&page, "Containers that would start | 4 0 as things are");
    assert_has(&page, "job-of-ann root.a | 4 4 GB 0 as things are | 0 |");
    let lines = format!(
        "<!-- new -->\n<property>\n  <name>{CAPACITY}.root.a.user-limit-factor</name>\n  <value>2</value>\n</property>\nCopy"
    );
    assert_has(&page, &format!("Lines for the file\n{lines}"));

    let page = read(cluster.web, "/cluster/queue/root.a/try?capacity=62.5").await;
    assert_has(&page, "Containers that would start | 2 0 as things are");
    assert_has(&page, "<!-- in place of line 4 of capacity-scheduler.xml -->");
    assert_has(&page, "root.b.capacity</name>\n  <value>37.5</value>");

    cluster.heartbeat().await;
    assert_eq!(cluster.web.rest(&format!("apps/{id}")).await["app"]["runningContainers"], 9);
    cluster.process.stop().await;
}

#[tokio::test]
async fn a_tried_change_shows_who_would_be_preempted() {
    let settings = "root.a.user-limit-factor=2\nroot.a.disable_preemption=true";
    let site = with_queues(Site::new(), settings)
        .with("yarn.resourcemanager.scheduler.monitor.enable", "true");
    let mut cluster = Cluster::start(&site).await;
    cluster.add_node(size(16, 16, 0), None).await;
    cluster.ask(["ann", "a"], 16, size(1, 1, 0), None).await;
    cluster.ask(["bo", "b"], 3, size(1, 1, 0), None).await;
    let page = read(cluster.web, "/cluster/queue/root.a/try?disable_preemption=false").await;
    assert_has(&page, "root.a | 0 | 3 3 GB 0 as things are |");
    assert_has(&page, "root.b | 3 3 GB 0 as things are | 0 |");
}

#[tokio::test]
async fn a_change_that_cannot_be_tried_is_told_why() {
    let site = Site::new().with("store.password", "hunter2");
    let (cluster, _) = at_the_user_limit(&site).await;
    for (query, why) in [
        ("capacity=50", "no setting differs"),
        ("capacity=101", "root.b has only 50% to give"),
        ("user-limit-factor=lots", "lots"),
        ("user-limit-factor=$%7Bstore.password%7D", "and no $"),
        ("acl_submit_applications=bo", "is no setting that can be tried here"),
    ] {
        let page = read(cluster.web, &format!("/cluster/queue/root.a/try?{query}")).await;
        let line = page.lines().find(|line| line.starts_with("This cannot be tried"));
        assert!(line.is_some_and(|it| it.contains(why)) && !page.contains("hunter2"), "{page}");
    }
}
