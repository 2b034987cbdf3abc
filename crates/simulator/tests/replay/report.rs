//! The figures of a run, its JSON, and what it says of preemption.

use std::io;

use niddy_records::Resource;
use niddy_rm_core::Reason;
use niddy_simulator::{
    Ending, Error, Event, EventKind, Figures, Observer, Options, Report, State, simulate,
};
use niddy_workload::{Group, Job, Nodes, Workload};
use serde_json::{Value, json};

use crate::harness::{POLICIES, Policy, Recorder, Scenario, group, job};

fn figures<'a>(report: &'a Report, path: &str) -> &'a Figures {
    &report.queues.iter().find(|queue| queue.path == path).unwrap().figures
}

/// On one node of 4 GB, `first` holds 1 GB from 0 to 13 s and 3 GB more from 1 to 12 s. `second`
/// comes at 5 s, and its master runs from 12 to 13 s.
fn one_job_behind_another() -> Scenario {
    let second = Job { user: "bo".into(), ..job("second", "b", 5000, vec![]) };
    let jobs = vec![job("first", "a", 0, vec![group(1, 3, 10_000)]), second];
    Scenario::two_queues(Policy::Capacity, &[], &["1x4g:4"], jobs)
}

#[test]
fn the_json_has_every_field_that_scripts_rely_on() {
    let (report, _) = one_job_behind_another().run();
    let json = serde_json::to_value(&report).unwrap();
    let totals = ["containers_allocated", "containers_preempted", "makespan_ms", "assumptions"];
    assert_eq!(
        totals.map(|field| json[field].clone()),
        [json!(3), json!(0), json!(13_000), json!([])]
    );
    let second = json!({
        "id": "second", "queue": "root.b", "user": "bo", "state": "finished",
        "submit_ms": 5000, "start_ms": 12_000, "finish_ms": 13_000,
        "queue_usage_percent": 0.0, "reason": "cluster-full", "message": null,
        "recorded_wait_ms": null, "recorded_runtime_ms": null,
    });
    assert_eq!(json["applications"][1], second);
    // (1 GB × 13 s + 3 GB × 11 s + 1 GB × 1 s) / 13 s = 3702 MB
    let root = json!({
        "path": "root", "guaranteed": {"memory_mb": 4096, "vcores": 4}, "applications": 2,
        "wait_p50_ms": 0, "wait_p95_ms": 7000, "wait_max_ms": 7000,
        "task_wait_p50_ms": 0, "task_wait_p95_ms": 0, "task_wait_max_ms": 0,
        "runtime_p50_ms": 8000, "runtime_p95_ms": 13_000, "runtime_max_ms": 13_000,
        "recorded_wait_p50_ms": null, "recorded_wait_p95_ms": null,
        "recorded_runtime_p50_ms": null, "recorded_runtime_p95_ms": null,
        "rejected": 0, "unfinished": 0, "containers_allocated": 3, "containers_preempted": 0,
        "lost_work_ms": 0, "lost_work": {"memory_mb": 0, "vcores": 0},
        "use_mean": {"memory_mb": 3702, "vcores": 2}, "use_peak": {"memory_mb": 4096, "vcores": 2},
        "commonest_reason": "cluster-full",
    });
    assert_eq!(json["queues"][0], root);
    let bo = &json["users"][1];
    assert_eq!(
        [&bo["user"], &bo["wait_max_ms"], &bo["task_wait_max_ms"]],
        [&json!("bo"), &json!(7000), &Value::Null]
    );
}

#[test]
fn the_warm_up_counts_in_no_figure_but_the_totals() {
    let options = Options { warm_up_ms: 3000, ..Options::default() };
    let (report, _) = one_job_behind_another().run_with(&options, Recorder::default());
    let root = figures(&report, "root");
    assert_eq!((root.applications, root.wait_p50_ms, root.task_wait_max_ms), (1, Some(7000), None));
    assert_eq!((root.containers_allocated, report.containers_allocated), (1, 3));
    // (4 GB × 9 s + 2 GB × 1 s) / 10 s
    assert_eq!((root.use_mean.memory_mb(), root.use_peak.memory_mb()), (3891, 4096));
}

#[test]
fn the_timeline_has_the_mean_use_of_each_step_and_merges_steps_as_the_run_grows() {
    let options = Options { timeline: true, ..Options::default() };
    let timeline = |scenario: Scenario| scenario.run_with(&options, Recorder::default()).0.timeline;
    let short = timeline(one_job_behind_another()).unwrap();
    let expected = [&[1024.0][..], &[4096.0; 11], &[2048.0]].concat();
    assert_eq!((short.step_ms, &short.queues["root"].used[0]), (1000, &expected));
    assert_eq!(short.queues["root.a"].guaranteed, Resource::new(2048, 2));

    let jobs = vec![job("long", "a", 0, vec![group(1, 3, 1_000_000)])];
    let long = timeline(Scenario::two_queues(Policy::Capacity, &[], &["1x4g:4"], jobs)).unwrap();
    let used = &long.queues["root.a"].used[0];
    // The first step of 4 s has one with the master alone, and so has the last, of 3 s.
    assert_eq!((long.step_ms, used.len()), (4000, 251));
    assert_eq!([used[0], used[100], used[250]], [3328.0, 4096.0, 3072.0]);
}

#[test]
fn an_event_is_one_line_of_json() {
    let (_, recorder) = one_job_behind_another().run();
    let file = String::from_utf8(recorder.file).unwrap();
    let first: Value = serde_json::from_str(file.lines().next().unwrap()).unwrap();
    let expected = json!({
        "at_ms": 0, "event": "allocate", "app": "first", "queue": "root.a", "user": "ana",
        "container": "container_1700000000000_0001_01_000001", "node": "node0",
        "resource": {"memory_mb": 1024, "vcores": 1}, "master": true,
    });
    assert_eq!((first, file.lines().count()), (expected, 6));
}

#[test]
fn what_never_starts_or_ends_counts_until_the_run_does() {
    let (report, recorder) = one_job_behind_another().run_until(11_000);
    let (a, b) = (figures(&report, "root.a"), figures(&report, "root.b"));
    assert_eq!((a.runtime_max_ms, b.wait_max_ms, b.unfinished), (Some(11_000), Some(6000), 1));
    let [first, second] = &report.applications[..] else { panic!("{report:?}") };
    assert_eq!((first.queue_usage_percent, first.reason), (200.0, None));
    assert_eq!((second.state, second.reason), (State::Waiting, Some(Reason::ClusterFull)));
    assert!(second.message.as_ref().unwrap().contains("the cluster is full"));
    let progress: Vec<_> =
        recorder.progress.iter().map(|step| (step.now_ms, step.jobs_done, step.jobs)).collect();
    assert_eq!(progress, [(0, 0, 2), (10_000, 0, 2)]);
}

#[test]
fn a_rejected_job_counts_in_the_queue_that_it_asked_for() {
    let (report, _) =
        Scenario::two_queues(Policy::Capacity, &[], &["1x4g:4"], vec![job("j", "typo", 0, vec![])])
            .run();
    let app = &report.applications[0];
    assert_eq!(
        (&*app.queue, app.state, app.reason),
        ("root.typo", State::Rejected, Some(Reason::UnknownQueue))
    );
    let typo = figures(&report, "root.typo");
    assert_eq!((typo.rejected, typo.unfinished, typo.wait_max_ms), (1, 0, None));
}

#[test]
fn a_resource_type_counts_only_if_the_config_declares_it() {
    let with_gpu = Resource::new(1024, 1).with("gpu", 1);
    let jobs = vec![job("j", "a", 0, vec![Group { size: with_gpu, ..group(3, 1, 9000) }])];
    let run = |settings| {
        Scenario::two_queues(Policy::Fair, settings, &["1x8g:8,gpu=2"], jobs.clone()).run().0
    };

    let declared = run(&["yarn.resource-types=gpu"]);
    assert_eq!(figures(&declared, "root").use_peak, Resource::new(3072, 3).with("gpu", 2));
    assert_eq!(declared.assumptions, [""; 0]);

    let undeclared = run(&[]);
    assert_eq!(figures(&undeclared, "root").use_peak, Resource::new(4096, 4));
    assert_eq!(
        undeclared.assumptions,
        ["ignored `gpu`: `yarn.resource-types` declares no such type"]
    );
}

#[test]
fn an_event_that_cannot_be_written_ends_the_run() {
    struct FullDisk;
    impl Observer for FullDisk {
        fn event(&mut self, _: &Event) -> io::Result<()> {
            Err(io::ErrorKind::StorageFull.into())
        }
    }
    let Scenario { config, workload, nodes, .. } = one_job_behind_another();
    let result = simulate(config, &workload, &nodes, &Options::default(), &mut FullDisk);
    assert!(matches!(result, Err(Error::Events(_))), "{result:?}");
}

fn preemption(policy: Policy) -> &'static [&'static str] {
    match policy {
        Policy::Fair => &[
            "yarn.scheduler.fair.preemption=true",
            "defaultFairSharePreemptionTimeout=1",
            "defaultFairSharePreemptionThreshold=1",
        ],
        Policy::Capacity => &[
            "yarn.resourcemanager.scheduler.monitor.enable=true",
            "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor=1",
            "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round=1",
        ],
    }
}

#[test]
fn a_preempted_task_starts_over_and_its_work_is_counted_as_lost() {
    for policy in POLICIES {
        let jobs = vec![
            job("hog", "a", 0, vec![group(7, 1, 200_000)]),
            job("late", "b", 30_000, vec![group(1, 1, 1000)]),
        ];
        let (report, recorder) =
            Scenario::two_queues(policy, preemption(policy), &["1x8g:8"], jobs).run();
        let (a, b) = (figures(&report, "root.a"), figures(&report, "root.b"));
        let kills = recorder.lines_of(EventKind::Preempt).len() as u64;
        assert!(kills >= 2, "{policy:?}: a master and a task need room");
        assert_eq!((a.containers_preempted, b.containers_preempted), (kills, 0));
        assert_eq!((a.containers_allocated, report.ending), (8 + kills, Ending::Complete));
        assert_eq!(report.preemption_loop, None);
        // Each victim started in the first 10 s, and was killed 15 s or more after `late` came.
        assert!(a.lost_work_ms >= kills * 35_000, "{policy:?}: {a:?}");
        assert!(a.lost_work.memory_mb().abs_diff(a.lost_work_ms as i64 * 1024 / 1000) <= 1);
        let file = String::from_utf8(recorder.file).unwrap();
        let kill: Value =
            serde_json::from_str(file.lines().find(|line| line.contains("\"preempt\"")).unwrap())
                .unwrap();
        assert!(kill["for_queue"] == "root.b" && kill["rule"].is_string(), "{kill}");
    }
}

/// YARN-3414: `y` is starved, but its parent is at its maximum, so what is killed for it in `q3`
/// goes back to `q3`.
fn futile_preemption() -> Scenario {
    const ALLOCATIONS: &str = "<allocations>
        <defaultFairSharePreemptionTimeout>5</defaultFairSharePreemptionTimeout>
        <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>
        <queue name='q1'><maxResources>20480 mb, 100 vcores</maxResources>
          <queue name='x'><allowPreemptionFrom>false</allowPreemptionFrom></queue><queue name='y'/>
        </queue>
        <queue name='q2'/><queue name='q3'/>
      </allocations>";
    const DAY_MS: u64 = 86_400_000;
    let jobs = [("q1.x", 0, 19), ("q2", 0, 29), ("q3", 0, 49), ("q1.y", 60_000, 9)].map(
        |(queue, at_ms, tasks)| {
            job(queue, &format!("root.{queue}"), at_ms, vec![group(tasks, 1, DAY_MS)])
        },
    );
    let settings = [
        ("yarn.scheduler.fair.preemption", "true"),
        ("yarn.scheduler.fair.am.preemption", "false"),
    ];
    let settings = settings.map(|(key, value)| (key.into(), value.into())).to_vec();
    let workload = Workload { jobs: jobs.to_vec(), ..Workload::default() };
    Scenario::new(
        "loop".into(),
        Some(ALLOCATIONS),
        settings,
        Nodes::from_arguments(&["10x10g:10"]).unwrap(),
        workload,
    )
}

#[test]
fn a_preemption_loop_is_reported_and_ends_a_run_that_has_no_time_limit() {
    let (report, _) = futile_preemption().run();
    let found = report.preemption_loop.as_ref().unwrap();
    assert_eq!((&*found.for_queue, &*found.victim_queue), ("root.q1.y", "root.q3"));
    assert_eq!((report.ending, report.end_ms), (Ending::PreemptionLoop, found.found_ms));
    assert_eq!(report.applications[3].reason, Some(Reason::QueueMaximum));

    let (longer, _) = futile_preemption().run_until(900_000);
    let lasting = longer.preemption_loop.as_ref().unwrap();
    assert_eq!((longer.ending, lasting.found_ms), (Ending::TimeLimit, found.found_ms));
    assert!(lasting.containers_preempted > found.containers_preempted);
    assert_eq!(lasting.lost_work_ms, figures(&longer, "root.q3").lost_work_ms);
}
