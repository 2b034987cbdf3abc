//! The rules of simulated time, on runs small enough to follow by hand.

use niddy_records::Resource;
use niddy_rm_core::Reason;
use niddy_simulator::{Ending, EventKind, State};
use niddy_workload::{Group, Job};

use crate::harness::{POLICIES, Policy, Scenario, group, job, tasks};

fn capacity(nodes: &str, jobs: Vec<Job>) -> Scenario {
    Scenario::two_queues(Policy::Capacity, &[], &[nodes], jobs)
}

#[test]
fn a_job_runs_its_maps_then_its_reduces_then_ends_its_master() {
    let groups = vec![Group { stage: 1, ..group(1, 3, 1000) }, group(1, 2, 4200)];
    let (report, recorder) = capacity("2x8g:4", vec![job("j", "a", 100, groups)]).run();
    // node1 and so the master beat at .500. The map is taken at 2500, ends at 6700 and is reported
    // at 7500, just after the master's beat, so the reduce is asked for at 8500.
    insta::assert_snapshot!(recorder.story(), @r"
    Allocate 500 j node1 1024:1
    Allocate 1500 j node1 2048:1
    Finish   7500 j node1 2048:1
    Allocate 8500 j node1 3072:1
    Finish   10500 j node1 3072:1
    Finish   11500 j node1 1024:1
    ");
    let app = &report.applications[0];
    assert_eq!(
        (app.state, app.start_ms, app.finish_ms),
        (State::Finished, Some(500), Some(11_500))
    );
}

#[test]
fn jobs_are_submitted_by_time_and_then_in_the_workloads_order() {
    let jobs = [("late", 5), ("first", 0), ("second", 0)].map(|(id, at)| job(id, "a", at, vec![]));
    let (report, _) = capacity("1x8g:4", jobs.to_vec()).run();
    let order: Vec<_> = report.applications.iter().map(|app| (&*app.id, app.start_ms)).collect();
    assert_eq!(order, [("first", Some(0)), ("second", Some(1000)), ("late", Some(2000))]);
}

#[test]
fn nodes_beat_at_the_configured_interval_and_masters_each_second() {
    let interval = ["yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=300"];
    let jobs = vec![job("j", "a", 1, vec![group(2, 1, 60_000)])];
    let (_, recorder) = Scenario::two_queues(Policy::Capacity, &interval, &["3x8g:4"], jobs).run();
    let expected = ["100 j node1 1024:1", "1100 j node2 1024:1", "1200 j node0 1024:1"];
    assert_eq!(recorder.lines_of(EventKind::Allocate), expected);
}

#[test]
fn a_delay_and_a_least_lifetime_count_from_the_masters_start() {
    let mut session = job("j", "a", 4000, vec![Group { delay_ms: 2500, ..group(1, 2, 1000) }]);
    session.master.least_lifetime_ms = 60_000;
    let (_, recorder) = capacity("1x8g:4", vec![session]).run();
    insta::assert_snapshot!(recorder.story(), @r"
    Allocate 4000 j node0 1024:1
    Allocate 7000 j node0 2048:1
    Finish   9000 j node0 2048:1
    Finish   64000 j node0 1024:1
    ");
}

#[test]
fn a_container_goes_to_the_first_task_that_prefers_its_node() {
    let wishes = vec![
        tasks(1, 50_000, &["node1"]),
        tasks(1, 30_000, &["gone"]),
        tasks(1, 10_000, &["node0"]),
    ];
    let jobs = vec![job("j", "a", 0, vec![Group { tasks: wishes, ..group(0, 4, 0) }])];
    let no_delay = ["yarn.scheduler.fair.locality.threshold.node=-1"];
    let (report, recorder) = Scenario::two_queues(Policy::Fair, &no_delay, &["3x6g:4"], jobs).run();
    // The ask counts from Fair's update at 1500. The next beats are node2's, node0's and node1's.
    // node2 is nobody's wish, so it runs the first task, and leaves node1 to the second.
    let expected = ["13000 j node0 4096:1", "33333 j node1 4096:1", "52666 j node2 4096:1"];
    assert_eq!(recorder.lines_of(EventKind::Finish)[..3], expected);
    assert_eq!(
        report.assumptions,
        ["tasks that prefer a host outside the cluster take any: `gone`"]
    );
}

#[test]
fn a_labelled_job_runs_on_the_nodes_with_its_label() {
    let mut labelled =
        job("j", "a", 0, vec![Group { label: Some("ssd".into()), ..group(1, 1, 1000) }]);
    labelled.master.label = Some("ssd".into());
    let settings = [
        "yarn.scheduler.capacity.root.accessible-node-labels.ssd.capacity=100",
        "yarn.scheduler.capacity.root.a.accessible-node-labels.ssd.capacity=100",
    ];
    let scenario = Scenario::two_queues(
        Policy::Capacity,
        &settings,
        &["1x8g:4", "1x8g:4@ssd"],
        vec![labelled],
    );
    let expected = ["500 j node1 1024:1", "1500 j node1 1024:1"];
    assert_eq!(scenario.run().1.lines_of(EventKind::Allocate), expected);
}

#[test]
fn too_large_a_master_is_rejected_and_too_large_a_task_kills_its_job() {
    let mut large_master = job("master", "a", 0, vec![]);
    large_master.master.size = Resource::new(9216, 1);
    let jobs = vec![large_master, job("task", "a", 0, vec![group(1, 9, 1000)])];
    for policy in POLICIES {
        let (report, recorder) =
            Scenario::two_queues(policy, &[], &["1x16g:4"], jobs.clone()).run();
        let fates: Vec<_> =
            report.applications.iter().map(|app| (app.state, app.finish_ms, app.reason)).collect();
        let too_large = Some(Reason::AskTooLarge);
        assert_eq!(
            fates,
            [(State::Rejected, Some(0), too_large), (State::Killed, Some(1000), too_large)]
        );
        assert_eq!(recorder.lines_of(EventKind::Finish), ["1000 task node0 1024:1"]);
        assert_eq!(report.ending, Ending::Complete);
    }
}

#[test]
fn a_task_that_no_node_can_hold_waits_and_the_run_ends() {
    for policy in POLICIES {
        let jobs = vec![job("j", "a", 20_000, vec![group(1, 6, 1000)])];
        let (report, _) = Scenario::two_queues(policy, &[], &["8x4g:4"], jobs).run();
        let app = &report.applications[0];
        assert_eq!(
            (app.state, app.reason),
            (State::Running, Some(Reason::NoNodeFits)),
            "{policy:?}"
        );
        assert_eq!(
            (report.ending, report.end_ms, report.makespan_ms),
            (Ending::Stuck, 21_000, None)
        );
    }
}

#[test]
fn until_includes_its_last_millisecond() {
    let scenario =
        capacity("2x8g:4", vec![job("j", "a", 1, vec![]), job("next", "a", 501, vec![])]);
    let states = |until_ms| -> Vec<State> {
        scenario.run_until(until_ms).0.applications.iter().map(|app| app.state).collect()
    };
    assert_eq!(states(499), [State::Waiting]);
    assert_eq!(states(500), [State::Running]);
    assert_eq!(states(501), [State::Running, State::Waiting]);
}

#[test]
fn a_year_in_which_nothing_happens_costs_no_heartbeat() {
    const YEAR_MS: u64 = 365 * 24 * 3_600_000;
    for policy in POLICIES {
        let jobs = vec![job("j", "a", YEAR_MS, vec![group(1, 1, YEAR_MS)])];
        let (report, recorder) = Scenario::two_queues(policy, &[], &["4x8g:4"], jobs).run();
        assert!(report.makespan_ms > Some(2 * YEAR_MS));
        // Each of two containers is granted, started and ended. Fair is slow to see a change.
        assert!(recorder.node_heartbeats <= 12, "{policy:?}: {}", recorder.node_heartbeats);
        // It asks, takes its task, and learns of its end; asking is a call of its own.
        assert_eq!(recorder.master_heartbeats, 4, "{policy:?}");
    }
}
