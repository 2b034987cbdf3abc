//! `niddy explain` on replays. The waiting cases from the field are here, each with its remedy.

use insta::assert_snapshot;
use serde_json::json;

use super::*;

const HEADER: &str = "id,submit,queue,user,tasks,memory_mb,vcores,seconds,master_mb\n";
const FAIR_PREEMPTION: &str = "--set yarn.scheduler.fair.preemption=true \
    --set defaultFairSharePreemptionTimeout=5 --set defaultFairSharePreemptionThreshold=1";

fn desk(queues: &str, rows: &str) -> Desk {
    Desk::with(&[("queues.xml", queues), ("jobs.csv", &format!("{HEADER}{rows}"))])
}

/// The answer, after checking with `simulate` that its changes get the job more containers by `at`.
fn explain(desk: &Desk, app: &str, flags: &str, at: &str) -> Value {
    let inputs = format!("queues.xml --workload jobs.csv {flags}");
    let answer = desk.run(&format!("explain {app} {inputs} --at {at} --json")).json();
    let granted = |changes: &[Value]| {
        let mut command = desk.command(&format!("simulate {inputs} --until {at} --events events"));
        for change in changes {
            let [key, value] = ["key", "value"].map(|field| change[field].as_str().unwrap());
            command.args(["--set", &format!("{key}={value}")]);
        }
        assert_eq!(Run::of(&mut command).status, 0);
        desk.read("events").matches(&format!(r#""allocate","app":"{app}""#)).count()
    };
    let changes = answer["changes"].as_array().unwrap();
    assert!(changes.is_empty() || granted(changes) > granted(&[]), "{answer:#}");
    answer
}

/// The reason, the key that binds and the remedy's value, without Capacity's prefix.
fn gist(answer: &Value) -> String {
    let text =
        |value: &Value| value.as_str().unwrap_or("-").replace("yarn.scheduler.capacity.", "");
    let changes = answer["changes"].as_array().unwrap().iter();
    let changes =
        Vec::from_iter(changes.map(|it| format!("{}={}", text(&it["key"]), text(&it["value"]))));
    format!(
        "{} | {} | {}",
        text(&answer["reason"]),
        text(&answer["setting"]["key"]),
        changes.join(" ")
    )
}

#[test]
fn spark_pr_56715_a_second_master_needs_half_of_a_small_cluster() {
    let queues = capacity(&[
        "root.queues=default",
        "root.default.capacity=100",
        "maximum-am-resource-percent=0.1",
    ]);
    let desk = desk(
        &queues,
        "first,0,default,ann,1,1024,1,600,2048\nsecond,1,default,ann,1,1024,1,600,2048\n",
    );
    // 40% of 8 GB is 3.2 GB, which the scheduler rounds up to the 4 GB of two masters.
    let answer = explain(&desk, "second", "--nodes 1x8g:8", "1m");
    assert_eq!(
        gist(&answer),
        "master-limit | maximum-am-resource-percent | maximum-am-resource-percent=0.4"
    );
    assert_eq!(answer["numbers"]["used"]["memory_mb"], 2048);
    assert_eq!(
        (&answer["setting"]["file"], &answer["setting"]["line"]),
        (&json!("queues.xml"), &json!(4))
    );
    assert_snapshot!(desk.run("explain second queues.xml --workload jobs.csv --nodes 1x8g:8"), @"
    second of ann, in root.default: finished

    Was held for 10m02s (master-limit): in root.default, masters have used up their share.
      ask           2 GB
      limit         1 GB
      used          2 GB

    Setting:
      yarn.scheduler.capacity.maximum-am-resource-percent = 0.1, at queues.xml:4

    held by  queue         user  containers           size
    first    root.default  ann            1  2 GB, 1 vcore

    Remedy:
      yarn.scheduler.capacity.maximum-am-resource-percent = 0.4
      Run again with that, it started after 0s and finished after 10m03s, where it started after 10m02s and finished after 20m06s.

    Rules: hadoop

    Assumed:
      - Hadoop 3.5, whose scheduling is asynchronous by default, unlike that of earlier releases: --hadoop names another
    ");
}

#[test]
fn oryx_359_no_setting_stands_in_for_a_node() {
    let desk = desk(CAPACITY, "job,0,etl,ann,1,1024,1,60,1024\n");
    fs::write(desk.0.path().join("nodes.json"), r#"{"nodes": {}}"#).unwrap();
    let answer = explain(&desk, "job", "--nodes nodes.json", "1m");
    assert_eq!((gist(&answer).as_str(), &answer["remedy"]), ("no-live-nodes | - | ", &Value::Null));
    assert_eq!(explain(&desk, "job", "--nodes 1x8g:8", "1m")["reason"], Value::Null);
}

#[test]
fn a_lone_user_needs_a_factor_of_five_to_fill_the_cluster_from_a_fifth() {
    let queues = capacity(&["root.queues=a,b", "root.a.capacity=20", "root.b.capacity=80"]);
    let answer = explain(
        &desk(&queues, "job,0,a,ann,100,1024,1,3600,1024\n"),
        "job",
        "--nodes 10x10g:10",
        "10m",
    );
    assert_eq!(gist(&answer), "user-limit | root.a.user-limit-factor | root.a.user-limit-factor=5");
    assert_eq!([&answer["before"]["containers"], &answer["after"]["containers"]], [21, 100]);
    assert_eq!(
        (&answer["setting"]["file"], &answer["holders"][0]["id"]),
        (&Value::Null, &json!("job"))
    );
}

#[test]
fn yarn_3414_a_starved_queue_under_a_full_parent_is_held_by_that_parent() {
    let queues = r#"<allocations>
      <queue name="q1"><maxResources>20480 mb, 100 vcores</maxResources><queue name="x"/><queue name="y"/></queue>
      <queue name="q2"/><queue name="q3"/>
    </allocations>"#;
    let rows = "x,0,q1.x,ann,19,1024,1,9000,1024\nq2,0,q2,bo,29,1024,1,9000,1024\n\
                q3,0,q3,cy,49,1024,1,9000,1024\ny,60,q1.y,di,9,1024,1,9000,1024\n";
    let flags = format!(
        "--nodes 10x10g:100 {FAIR_PREEMPTION} --set yarn.scheduler.fair.am.preemption=false"
    );
    assert_eq!(
        gist(&explain(&desk(queues, rows), "y", &flags, "15m")),
        "queue-maximum | root.q1.maxResources | niddy.rules=mended"
    );
}

#[test]
fn a_cluster_full_of_one_task_jobs_yields_only_if_queues_are_protected() {
    let rows =
        String::from_iter((0..4).map(|job| format!("a{job},{job},a,ann,1,3072,1,9000,1024\n")));
    let queues = r#"<allocations><queue name="a"/><queue name="b"/></allocations>"#;
    let desk = desk(queues, &(rows + "b,60,b,bo,15,1024,1,9000,1024\n"));
    let flags =
        format!("--nodes 1x16g:16 {FAIR_PREEMPTION} --set yarn.scheduler.fair.am.preemption=false");
    let answer = explain(&desk, "b", &flags, "10m");
    assert_eq!(
        gist(&answer),
        "cluster-full | niddy.preemption.protect | niddy.preemption.protect=queue"
    );
    // Two tasks of 3 GB can go before `a` is below its half.
    assert_eq!(answer["after"]["containers"], 6);
    assert_eq!(answer["in_hadoop"]["changes"].as_array().map(Vec::len), Some(1), "{answer:#}");
}

#[test]
fn taken_gpus_yield_once_preemption_acts_on_a_cluster_whose_memory_is_idle() {
    let queues = r#"<allocations><defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
      <queue name="a"/><queue name="b"/></allocations>"#;
    let jobs = "id,submit,queue,user,tasks,memory_mb,vcores,seconds,gpu\n\
                a,0,a,ann,8,4096,1,9000,1\nb,60,b,bo,8,4096,1,9000,1\n";
    let desk = Desk::with(&[("queues.xml", queues), ("jobs.csv", jobs)]);
    let flags = format!("--nodes 2x32g:32,gpu=4 --set yarn.resource-types=gpu {FAIR_PREEMPTION}");
    let key = "yarn.scheduler.fair.preemption.cluster-utilization-threshold";
    assert_eq!(
        gist(&explain(&desk, "b", &flags, "10m")),
        format!("cluster-full | {key} | {key}=0")
    );
}

#[test]
fn yarn_10613_conservative_preemption_leaves_a_second_user_waiting() {
    let queues = capacity(&[
        "root.queues=etl",
        "root.etl.capacity=100",
        "root.etl.minimum-user-limit-percent=50",
        "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
    ]);
    let desk = desk(
        &queues,
        "first,0,etl,ann,57,1024,1,9000,1024\nsecond,30,etl,bo,57,1024,1,9000,1024\n",
    );
    let within = "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption";
    let flags = format!(
        "--nodes 6x10g:100 --set yarn.resourcemanager.scheduler.monitor.enable=true --set {within}.enabled=true"
    );
    assert_eq!(
        gist(&explain(&desk, "second", &flags, "10m")),
        format!("cluster-full | {within}.conservative-drf | {within}.conservative-drf=false")
    );
}

#[test]
fn each_limit_and_refusal_gets_the_least_value_that_lifts_it() {
    let (master, tasks) = (
        "other,0,etl,ann,1,1024,1,900,1024\njob,5,etl,ann,1,1024,1,900,1024\n",
        "job,0,etl,ann,9,1024,1,900,1024\n",
    );
    let large = "job,0,etl,ann,1,12288,1,900,1024\n";
    let etl = |setting: &str| {
        capacity(&[
            "root.queues=etl",
            "root.etl.capacity=100",
            "maximum-am-resource-percent=1",
            setting,
        ])
    };
    let fair =
        |element: &str| format!("<allocations><queue name='etl'>{element}</queue></allocations>");
    let closed = "<allocations><queue name='root'>
        <aclSubmitApps> </aclSubmitApps><aclAdministerApps> </aclAdministerApps>
        <queue name='etl'><aclSubmitApps>bo ops</aclSubmitApps></queue></queue></allocations>";
    let cases = [
        (etl("root.etl.max-parallel-apps=1"), master, ""),
        (etl("root.etl.maximum-applications=1"), master, ""),
        (etl("root.etl.state=STOPPED"), master, ""),
        (
            etl("root.etl.maximum-allocation-mb=8192"),
            large,
            "--set yarn.scheduler.maximum-allocation-mb=16384",
        ),
        (fair(""), large, ""),
        (fair("<maxRunningApps>1</maxRunningApps>"), master, ""),
        (fair("<maxAMShare>0.05</maxAMShare>"), master, "--set root.etl.schedulingPolicy=fair"),
        (fair("<maxResources>5120 mb, 5 vcores</maxResources>"), tasks, ""),
        (closed.to_owned(), tasks, "--set yarn.acl.enable=true"),
    ];
    let gists = cases.map(|(queues, rows, flags)| {
        gist(&explain(&desk(&queues, rows), "job", &format!("--nodes 1x32g:32 {flags}"), "5m"))
    });
    assert_snapshot!(gists.join("\n"), @"
    max-running-apps | root.etl.max-parallel-apps | root.etl.max-parallel-apps=2
    max-applications | root.etl.maximum-applications | root.etl.maximum-applications=2
    queue-stopped | root.etl.state | root.etl.state=RUNNING
    ask-too-large | root.etl.maximum-allocation-mb | root.etl.maximum-allocation-mb=12288
    ask-too-large | yarn.scheduler.maximum-allocation-mb | yarn.scheduler.maximum-allocation-mb=12288
    max-running-apps | root.etl.maxRunningApps | root.etl.maxRunningApps=2
    master-limit | root.etl.maxAMShare | root.etl.maxAMShare=0.1
    queue-maximum | root.etl.maxResources | root.etl.maxResources=memory-mb=10240, vcores=10
    acl | root.etl.aclSubmitApps | root.etl.aclSubmitApps=bo,ann ops
    ");
}

#[test]
fn a_limit_that_hides_another_is_raised_with_it() {
    let queues =
        capacity(&["root.queues=etl", "root.etl.capacity=100", "root.etl.max-parallel-apps=1"]);
    let desk =
        desk(&queues, "other,0,etl,ann,1,1024,1,900,2048\njob,5,etl,ann,1,1024,1,900,2048\n");
    let answer = explain(&desk, "job", "--nodes 1x8g:8", "5m");
    assert_eq!(answer["remedy"], Value::Null);
    assert_eq!(
        gist(&answer),
        "max-running-apps | root.etl.max-parallel-apps | root.etl.max-parallel-apps=2 maximum-am-resource-percent=0.4"
    );
}

#[test]
fn with_no_application_named_those_that_wait_are_grouped_by_reason() {
    let rows = "a,0,etl,ann,40,1024,1,600,1024\nb,1,adhoc,bo,1,1024,1,600,1024\nc,2,adhoc,bo,1,1024,1,5,1024\n\
                d,3,adhoc,bo,1,1024,1,5,1024\ne,4,nowhere,bo,1,1024,1,5,1024\n";
    assert_snapshot!(desk(CAPACITY, rows).run("explain queues.xml --workload jobs.csv --nodes 4x8g:8 --at 1m"), @r#"
    Held now, or refused: 4 applications

      master-limit: in root.adhoc, masters have used up their share, for up to 58s
        yarn.scheduler.capacity.maximum-am-resource-percent = 0.1
        c, d

      unknown-queue: there is no queue "nowhere"
        e

      user-limit: in root.etl, the user has reached their limit, for up to 50s
        yarn.scheduler.capacity.root.etl.user-limit-factor = 1
        a

    For the numbers and a remedy, put an id first, such as c

    Rules: hadoop
    "#);
}

#[test]
fn a_job_that_is_unknown_or_still_to_come_is_an_error() {
    let desk = desk(CAPACITY, "late,100,etl,ann,1,1024,1,5,1024\n");
    for (arguments, complaint) in
        [("lat", r#"no job "lat""#), ("late --at 10s", "submitted only at 1m40s")]
    {
        let run =
            desk.run(&format!("explain {arguments} queues.xml --workload jobs.csv --nodes 1x8g:8"));
        assert!(run.status == 1 && run.stderr.contains(complaint), "{run}");
    }
}

const PREEMPTS: &str = "--set yarn.resourcemanager.scheduler.monitor.enable=true";

#[test]
fn masters_that_fill_the_cluster_are_a_deadlock_that_a_lower_share_prevents() {
    let rows = String::from_iter((0..5).map(|it| format!("j{it},0,etl,ann,1,2048,1,30,2048\n")));
    let on_capacity = capacity(&[
        "root.queues=etl",
        "root.etl.capacity=100",
        "root.etl.maximum-am-resource-percent=1",
    ]);
    let on_fair =
        "<allocations><queue name='etl'><maxAMShare>-1</maxAMShare></queue></allocations>";
    for (queues, key) in
        [(&*on_capacity, "root.etl.maximum-am-resource-percent"), (on_fair, "root.etl.maxAMShare")]
    {
        let answer = explain(&desk(queues, &rows), "j0", "--nodes 3x2g:4", "10m");
        assert_eq!([&answer["is_deadlock"], &answer["is_endless"]], [true, true], "{answer:#}");
        assert_eq!(gist(&answer), format!("cluster-full | {key} | {key}=0.5"));
    }
}

#[test]
fn a_job_behind_a_long_one_in_its_own_queue_needs_fair_ordering() {
    let queues =
        capacity(&["root.queues=etl", "root.etl.capacity=100", "maximum-am-resource-percent=0.5"]);
    let desk =
        desk(&queues, "long,0,etl,ann,900,1024,1,20,1024\nshort,9,etl,ann,2,1024,1,5,1024\n");
    let answer = explain(&desk, "short", "--nodes 2x8g:8", "3m");
    assert_eq!(
        gist(&answer),
        "cluster-full | root.etl.ordering-policy | root.etl.ordering-policy=fair"
    );
    assert!(answer["notes"][0].as_str().unwrap().contains("order of arrival"));
}

#[test]
fn a_bar_to_preemption_is_found_on_the_holders_parent_too() {
    let on_capacity = capacity(&[
        "root.queues=p,b",
        "root.p.queues=a",
        "root.p.capacity=50",
        "root.b.capacity=50",
        "root.p.a.capacity=100",
        "root.p.a.user-limit-factor=2",
        "root.p.disable_preemption=true",
    ]);
    let on_fair = "<allocations><queue name='b'/><queue name='p'><queue name='a'/>
        <allowPreemptionFrom>false</allowPreemptionFrom></queue></allocations>";
    let rows = "hog,0,root.p.a,ann,30,1024,1,9000,1024\njob,60,b,bo,3,1024,1,9000,1024\n";
    let remedy = |queues: &str, flags: &str| {
        let answer =
            explain(&desk(queues, rows), "job", &format!("--nodes 2x8g:32 {flags}"), "10m");
        assert!(answer["notes"][0].as_str().unwrap().contains("root.p."), "{answer:#}");
        gist(&answer).rsplit(" | ").next().unwrap().to_owned()
    };
    assert_eq!(remedy(&on_capacity, PREEMPTS), "root.p.disable_preemption=false");
    assert_eq!(remedy(on_fair, FAIR_PREEMPTION), "root.p.allowPreemptionFrom=true");
}

#[test]
fn preemption_that_stops_at_the_users_limit_needs_a_factor_of_one() {
    let queues = capacity(&[
        "root.queues=a,b",
        "root.a.capacity=25",
        "root.b.capacity=75",
        "root.a.user-limit-factor=4",
        "root.b.user-limit-factor=0.5",
    ]);
    let desk = desk(&queues, "hog,0,a,ann,40,1024,1,9000,1024\njob,60,b,bo,40,1024,1,9000,1024\n");
    let answer = explain(&desk, "job", &format!("--nodes 2x16g:16 {PREEMPTS}"), "20m");
    assert_eq!(
        gist(&answer),
        "cluster-full | root.b.user-limit-factor | root.b.user-limit-factor=1"
    );
    assert!(
        answer["notes"][0].as_str().unwrap().contains("12 GB of the queue's guarantee of 24 GB")
    );
}

#[test]
fn the_numbers_show_the_type_that_ran_out_and_are_not_rounded() {
    let dominant =
        "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
    let queues = capacity(&[
        "root.queues=a,b",
        "root.a.capacity=1",
        "root.b.capacity=99",
        "user-limit-factor=100",
        dominant,
    ]);
    let desk = desk(&queues, "job,0,b,ann,9,1024,1,900,1024\n");
    let text = |flags: &str| {
        desk.run(&format!("explain job queues.xml --workload jobs.csv --at 1m {flags}")).stdout
    };
    let no_vcores = text("--nodes 1x64g:4");
    assert!(
        no_vcores.contains("free          60 GB, 0 vcores\n  short of      vcores"),
        "{no_vcores}"
    );
    // 99% of 4096 MB would round to 4 GB, in which a fourth container seems to fit.
    let at_maximum =
        text("--nodes 1x4g:64 --set yarn.scheduler.capacity.root.b.maximum-capacity=99");
    assert!(at_maximum.contains("limit         4,055 MB"), "{at_maximum}");
}

#[test]
fn a_reservation_that_keeps_a_job_from_free_space_is_named() {
    let queues =
        capacity(&["root.queues=a", "root.a.capacity=100", "maximum-am-resource-percent=1"]);
    let rows = "busy,0,a,ann,1,3072,1,900,1024\nlarge,5,a,ann,1,4096,1,900,1024\njob,20,a,ann,1,1024,1,900,1024\n";
    let flags = "--nodes 1x8g:8 --nodes 2x512m:1 --nodes 1x900m:1";
    let answer = explain(&desk(&queues, rows), "job", flags, "1m");
    let reserved = &answer["reservations"][0];
    assert_eq!([&reserved["node"], &reserved["app"]], ["node0", "large"], "{answer:#}");
}

#[test]
fn a_long_wait_that_no_reason_accounts_for_is_not_called_none() {
    let queues = capacity(&["root.queues=a", "root.a.capacity=100"]);
    let slow = "--set yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100000 --hadoop 3.4";
    let desk = desk(&queues, "job,1,a,ann,0,1024,1,5,1024\n");
    let run =
        desk.run(&format!("explain job queues.xml --workload jobs.csv --nodes 1x8g:8 {slow}"));
    let said = "Waited its turn: no limit held it.\n\nFor 1m39s a node had room for its master";
    assert!(run.stdout.contains(said), "{run}");
}
