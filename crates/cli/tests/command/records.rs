//! Workloads that come from a cluster's records.

use std::collections::BTreeMap;

use serde_json::json;

use super::*;

const START_MS: u64 = 1_790_000_000_000;

/// Spark jobs, whose executors last, and MapReduce jobs, whose tasks are short, in three queues.
fn contended_jobs() -> String {
    let mut random = fastrand::Rng::with_seed(7);
    let mut rows = "id,submit,queue,user,tasks,memory_mb,vcores,seconds,master_mb\n".to_owned();
    for number in 0..1000 {
        let (kind, tasks, seconds) = match random.bool() {
            true => ("SPARK", random.u32(2..16), random.u32(60..600)),
            false => ("MAPREDUCE", random.u32(5..80), random.u32(30..90)),
        };
        let (queue, user) = (random.choice(["a", "b", "c"]).unwrap(), random.u32(0..9));
        let (submit, memory) = (number * 20 + random.u32(0..20), 1024 << random.u32(0..3));
        rows += &format!(
            "{kind}-{number},{submit},{queue},u{user},{tasks},{memory},1,{seconds},1024\n"
        );
    }
    rows
}

/// What a ResourceManager would have recorded of a run.
fn apps_reply(report: &Value, events: &str) -> Value {
    let mut work = BTreeMap::<String, [i64; 2]>::new();
    for event in events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let sign = match event["event"].as_str().unwrap() {
            "allocate" => -1,
            "finish" => 1,
            _ => continue,
        };
        let sums = work.entry(event["app"].as_str().unwrap().to_owned()).or_default();
        for (sum, kind) in sums.iter_mut().zip(["memory_mb", "vcores"]) {
            *sum +=
                sign * event["at_ms"].as_i64().unwrap() * event["resource"][kind].as_i64().unwrap();
        }
    }
    let record = |app: &Value| {
        let (id, time) =
            (app["id"].as_str().unwrap(), |field| START_MS + app[field].as_u64().unwrap());
        json!({"id": id, "user": app["user"], "queue": app["queue"], "state": "FINISHED",
               "applicationType": id.split('-').next(), "startedTime": time("submit_ms"),
               "launchTime": time("start_ms"), "finishedTime": time("finish_ms"),
               "memorySeconds": work[id][0] / 1000, "vcoreSeconds": work[id][1] / 1000})
    };
    json!({"apps": {"app": Vec::from_iter(report["applications"].as_array().unwrap().iter().map(record))}})
}

#[test]
fn a_contended_run_that_is_recorded_and_replayed_keeps_its_work_and_its_run_times() {
    let fair = r#"<allocations><queue name="a"><weight>2</weight></queue><queue name="b"/><queue name="c"/></allocations>"#;
    let capacity = capacity(&[
        "root.queues=a,b,c",
        "root.a.capacity=50",
        "root.b.capacity=25",
        "root.c.capacity=25",
        "user-limit-factor=4",
    ]);
    for queues in [fair, &capacity] {
        let desk = Desk::with(&[("queues.xml", queues), ("jobs.csv", &contended_jobs())]);
        let replay = |flags| {
            desk.run(&format!("simulate queues.xml --nodes 12x32g:32 --json {flags}")).json()
        };
        let original = replay("--workload jobs.csv --events events");
        fs::write(
            desk.0.path().join("apps.json"),
            apps_reply(&original, &desk.read("events")).to_string(),
        )
        .unwrap();
        let again = replay("--workload apps.json");

        let apps = original["applications"].as_array().unwrap();
        assert!(
            apps.iter().filter(|app| !app["reason"].is_null()).count() > 300,
            "too little contention"
        );
        for place in 0..4 {
            let ratio = |of: &dyn Fn(&Value, &Value) -> f64| {
                of(&again, &again["queues"][place]) / of(&original, &original["queues"][place])
            };
            let work = ratio(&|run, queue| {
                queue["use_mean"]["memory_mb"].as_f64().unwrap() * run["end_ms"].as_f64().unwrap()
            });
            let runtime = ratio(&|_, queue| queue["runtime_p50_ms"].as_f64().unwrap());
            assert!(
                (work - 1.0).abs() <= 0.02 && (runtime - 1.0).abs() <= 0.15,
                "queue {place}: {work}, {runtime}"
            );
            assert_eq!(
                again["queues"][place]["recorded_wait_p95_ms"],
                original["queues"][place]["wait_p95_ms"]
            );
        }
    }
}

#[test]
fn flags_join_files_scale_the_load_and_place_jobs_by_users_groups() {
    let app = |id| json!({"id": id, "user": "ann", "queue": "etl", "startedTime": START_MS, "finishedTime": START_MS + 9000});
    let queues = r#"<allocations><queue name="etl"/><queue name="ops"/>
      <queuePlacementPolicy><rule name="specified"/><rule name="primaryGroup"/></queuePlacementPolicy></allocations>"#;
    let desk = Desk::with(&[
        ("queues.xml", queues),
        ("monday.json", &json!({"apps": {"app": [app("a"), app("b")]}}).to_string()),
        ("tuesday.json", &json!({"apps": {"app": [app("b"), app("c")]}}).to_string()),
        ("groups", "ann : ops staff\n"),
    ]);
    let queues_of = |flags| {
        let run = desk.run(&format!("simulate queues.xml --workload monday.json --workload tuesday.json --nodes 2x8g:8 --json {flags}"));
        Vec::from_iter(
            run.json()["applications"].as_array().unwrap().iter().map(|app| app["queue"].clone()),
        )
    };
    assert_eq!(queues_of(""), ["root.etl"; 3]);
    assert_eq!(queues_of("--scale 2 --place-by-rules --groups groups"), ["root.ops"; 6]);
}

#[test]
fn a_comparison_says_how_near_the_replay_is_to_the_record() {
    let (launch, finish) = (START_MS + 40_000, START_MS + 100_000);
    let app = json!({"id": "a", "queue": "etl", "startedTime": START_MS, "launchTime": launch, "finishedTime": finish});
    let apps = json!({"apps": {"app": [app]}}).to_string();
    let run = Desk::with(&[("queues.xml", FAIR), ("apps.json", &apps)])
        .run("compare --before queues.xml --workload apps.json --nodes 2x8g:8 --drop-nodes 1");
    // Whatever held it then is not in the workload.
    assert!(run.stdout.contains("wait was 40s, and replays as 0"), "{run}");
    assert!(run.stdout.contains("run time was 1m40s, and replays as 1m0"), "{run}");
}
