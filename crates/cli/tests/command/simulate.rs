use insta::assert_snapshot;
use serde_json::json;

use super::*;

const SIMULATE: &str = "simulate queues.xml --workload jobs.json --nodes 1x8g:8";

fn desk(queues: &str, jobs: &[String]) -> Desk {
    Desk::with(&[("queues.xml", queues), ("jobs.json", &jobs.concat())])
}

#[test]
fn the_built_in_example_needs_no_file() {
    assert_snapshot!(Desk::with(&[]).run("simulate"), @"
    Read:      (built in) capacity-scheduler.xml
    Scheduler: capacity, on 10 nodes
    Rules:     hadoop

    24 of 24 jobs finished, with 558 containers, in 19m17s.

    queue                 guaranteed             mean use           peak use
    root          320 GB, 160 vcores  176.3 GB, 47 vcores  320 GB, 81 vcores
    root.adhoc      64 GB, 32 vcores     8.4 GB, 4 vcores   30 GB, 15 vcores
    root.etl       160 GB, 80 vcores     87 GB, 22 vcores  318 GB, 80 vcores
    root.reports    96 GB, 48 vcores   80.9 GB, 21 vcores  100 GB, 26 vcores

    queue         jobs  wait p50  wait p95  task wait p95  run p50  run p95  commonest reason
    root            24       48s     3m10s          6m42s    2m06s    9m17s  master-limit
    root.adhoc      20     1m03s     3m10s             0s    2m06s    4m14s  master-limit
    root.etl         2        0s        0s          4m02s    2m03s    7m37s  cluster-full
    root.reports     2        0s        0s          7m04s    9m17s    9m40s  user-limit

      wait: until a job's master starts; task wait: from ask to grant; run: until the job ends
      master-limit: masters have used up their share
      user-limit: the user has reached their limit
      cluster-full: the cluster is full

    This was the built-in example: adhoc and reports wait while the cluster has room. Ask why, and try a remedy:
      niddy explain
      niddy simulate --set yarn.scheduler.capacity.root.adhoc.maximum-am-resource-percent=0.5
      niddy simulate --set yarn.scheduler.capacity.root.reports.user-limit-factor=3
    Then replay your own cluster:
      niddy simulate /etc/hadoop/conf --workload jobs.json --nodes 100x64g:16
    ");
}

#[test]
fn each_change_that_the_example_suggests_helps_its_queue() {
    let desk = Desk::with(&[]);
    let run_time = |arguments: &str, path: &str| {
        let report = desk.run(&format!("{arguments} --json")).json();
        let mut queues = report["queues"].as_array().unwrap().iter();
        queues.find(|queue| queue["path"] == path).unwrap()["runtime_p95_ms"].as_u64().unwrap()
    };
    let output = desk.run("simulate").stdout;
    let lines = output.lines().filter(|line| line.contains("--set"));
    let suggestions = Vec::from_iter(lines.map(|line| line.trim().trim_start_matches("niddy")));
    assert_eq!(suggestions.len(), 2);
    for (suggestion, path) in suggestions.into_iter().zip(["root.adhoc", "root.reports"]) {
        assert!(run_time(suggestion, path) * 4 < run_time("simulate", path) * 3, "{suggestion}");
    }
}

#[test]
fn jobs_that_did_not_finish_are_listed_with_the_reason() {
    let mut jobs = vec![job("lost", "nowhere", 0, 1, 10), job("done", "etl", 0, 1, 10)];
    jobs.extend((1..=8).map(|n| job(&format!("query{n}"), "adhoc", 0, 1, 600)));
    assert_snapshot!(desk(CAPACITY, &jobs).run(&format!("{SIMULATE} --until 1m")), @r#"
    Read:      queues.xml
    Scheduler: capacity, on 1 node
    Rules:     hadoop

    Stopped at 1m00s. So far 1 of 10 jobs finished, with 4 containers.

    queue             guaranteed          mean use        peak use
    root          8 GB, 8 vcores  2.3 GB, 2 vcores  4 GB, 4 vcores
    root.adhoc    2 GB, 2 vcores  1.9 GB, 2 vcores  2 GB, 2 vcores
    root.etl      6 GB, 6 vcores            427 MB  2 GB, 2 vcores
    root.nowhere            0 GB              0 GB            0 GB

    queue         jobs  wait p50  wait p95  task wait p95  run p50  run p95  commonest reason
    root            10     1m00s     1m00s             1s    1m00s    1m00s  master-limit
    root.adhoc       8     1m00s     1m00s             1s    1m00s    1m00s  master-limit
    root.etl         1        0s        0s             1s      14s      14s  -
    root.nowhere     1         -         -              -        -        -  unknown-queue

      wait: until a job's master starts; task wait: from ask to grant; run: until the job ends
      unknown-queue: no leaf queue takes the application
      master-limit: masters have used up their share

    Rejected (unknown-queue): 1 job
      root.nowhere: lost
        there is no queue "nowhere"

    Still running: 1 job
      root.adhoc: query1

    Still waiting (master-limit): 7 jobs
      root.adhoc: query2, query3, query4, query5, query6 and 2 more
        in root.adhoc, masters have used up their share: ask <1 GB>, used <1 GB>, limit <1 GB> (yarn.scheduler.capacity.maximum-am-resource-percent = 0.1)
    "#);
}

#[test]
fn kills_and_lost_work_are_shown_where_there_were_any() {
    let queues = "<allocations><queue name='etl'/><queue name='adhoc'/>
        <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
        <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold></allocations>";
    let desk = desk(queues, &[job("hog", "etl", 0, 7, 600), job("late", "adhoc", 60, 3, 60)]);
    assert_snapshot!(desk.run(&format!("{SIMULATE} --set yarn.scheduler.fair.preemption=true")), @"
    Read:      queues.xml
    Scheduler: fair, on 1 node
    Rules:     hadoop

    2 of 2 jobs finished, with 16 containers, in 12m51s.

    queue           guaranteed          mean use        peak use
    root        8 GB, 8 vcores  7.3 GB, 7 vcores  8 GB, 8 vcores
    root.adhoc            4 GB            359 MB  4 GB, 4 vcores
    root.etl              4 GB  6.9 GB, 7 vcores  8 GB, 8 vcores

    queue       jobs  wait p50  wait p95  task wait p95  run p50  run p95  commonest reason
    root           2        0s       20s          1m26s    1m47s   12m51s  cluster-full
    root.adhoc     1       20s       20s            24s    1m47s    1m47s  cluster-full
    root.etl       1        0s        0s          1m26s   12m51s   12m51s  cluster-full

      wait: until a job's master starts; task wait: from ask to grant; run: until the job ends
      cluster-full: the cluster is full

    queue     containers killed  their run time      work lost
    root                      4           6m05s  0.10 GB-hours
    root.etl                  4           6m05s  0.10 GB-hours
    ");
}

/// The master is granted at 0 and asks at 1 s. Its task is granted at once, is taken at 2 s and
/// ends at 12 s. The master hears of that at 13 s, and the node reports its end right after.
#[test]
fn json_and_events_tell_one_jobs_story() {
    let desk = desk(CAPACITY, &[job("a", "etl", 0, 1, 10)]);
    let report = desk.run(&format!("{SIMULATE} --json --events events.jsonl")).json();
    assert_eq!(
        (&report["containers_allocated"], &report["makespan_ms"]),
        (&json!(2), &json!(13_000))
    );
    assert_eq!(report["files"], json!(["queues.xml"]));
    let app = &report["applications"][0];
    assert_eq!(
        json!([app["id"], app["queue"], app["state"], app["start_ms"]]),
        json!(["a", "root.etl", "finished", 0])
    );

    let events = desk.read("events.jsonl");
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let story: Value = events.map(|it| json!([it["at_ms"], it["event"], it["master"]])).collect();
    assert_eq!(
        story,
        json!([
            [0, "allocate", true],
            [1000, "allocate", false],
            [12_000, "finish", false],
            [13_000, "finish", true]
        ])
    );
}

#[test]
fn until_includes_its_last_millisecond() {
    let desk = desk(CAPACITY, &[job("a", "etl", 0, 1, 10)]);
    let granted = |until| {
        desk.run(&format!("{SIMULATE} --json --until {until}")).json()["containers_allocated"]
            .clone()
    };
    assert_eq!([granted("999ms"), granted("1s")], [1, 2]);
}

#[test]
fn two_runs_write_the_same_events() {
    let desk = Desk::with(&[]);
    desk.run("simulate --events first");
    desk.run("simulate --events second");
    assert!(desk.read("first").lines().count() > 1000);
    assert!(desk.read("first") == desk.read("second"));
}

#[test]
fn every_bad_input_is_reported_at_once_and_old_events_are_kept() {
    let desk =
        Desk::with(&[("queues.xml", "<allocations>"), ("jobs.json", "\n{"), ("events", "old")]);
    let run = desk.run(&format!("{SIMULATE} --nodes absent.json --events events --json"));
    let verdict = run.json();
    let files: Value =
        verdict["diagnostics"].as_array().unwrap().iter().map(|it| it["file"].clone()).collect();
    assert_eq!(files, json!(["queues.xml", "jobs.json", "absent.json"]));
    assert_eq!(
        (run.status, &verdict["valid"], desk.read("events").as_str()),
        (1, &json!(false), "old")
    );
}

#[test]
fn events_never_overwrite_an_input() {
    let desk = desk(CAPACITY, &[job("a", "etl", 0, 1, 10)]);
    assert_snapshot!(desk.run(&format!("{SIMULATE} --events ./jobs.json")), @r"
    ./jobs.json: error: --events would overwrite this input
    [status 1]
    ");
    assert_eq!(desk.read("jobs.json"), job("a", "etl", 0, 1, 10));
}

#[test]
fn events_that_cannot_be_written_are_an_error() {
    let run = Desk::with(&[]).run("simulate --events absent/events");
    assert!(run.status == 1 && run.stderr.contains("absent/events"), "{run}");
}

#[test]
fn a_workload_may_bring_its_own_nodes() {
    let with_nodes =
        desk(CAPACITY, &[r#"{"num.nodes": 3, "num.racks": 1}"#.into(), job("a", "etl", 0, 1, 10)]);
    assert!(
        with_nodes.run("simulate queues.xml --workload jobs.json").stdout.contains("on 3 nodes")
    );
    let run = desk(CAPACITY, &[job("a", "etl", 0, 1, 10)])
        .run("simulate queues.xml --workload jobs.json");
    assert!(run.status == 2 && run.stderr.contains("--nodes 100x64g:16"), "{run}");
}
