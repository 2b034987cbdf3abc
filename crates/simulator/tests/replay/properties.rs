//! What holds of every run, tried on seeded scenarios. `NIDDY_SEEDS=500` tries more of them.

use std::collections::HashSet;

use niddy_records::Millis;
use niddy_simulator::{Ending, EventKind, Options, Report};

use crate::generate::{Feature, scenario};
use crate::harness::{POLICIES, Policy, Recorder, Scenario, group, job};

/// Long enough for most scenarios to finish, and short enough to play each millisecond.
const UNTIL_MS: Millis = 150_000;

pub(crate) fn scenarios(policy: Policy, seeds: u64) -> impl Iterator<Item = Scenario> {
    let seeds = std::env::var("NIDDY_SEEDS").map_or(seeds, |seeds| seeds.parse().unwrap());
    (0..seeds).flat_map(move |seed| Feature::ALL.map(|feature| scenario(policy, feature, seed)))
}

#[track_caller]
pub(crate) fn assert_same(
    scenario: &Scenario,
    left: &(Report, Recorder),
    right: &(Report, Recorder),
) {
    let [left_lines, right_lines] = [left, right].map(|(_, recorder)| recorder.lines.iter());
    for (left_line, right_line) in left_lines.zip(right_lines) {
        assert_eq!(left_line, right_line, "{}", scenario.name);
    }
    assert_eq!(left.1.lines.len(), right.1.lines.len(), "{}", scenario.name);
    assert!(left.1.file == right.1.file, "the event files differ: {}", scenario.name);
    // Only a run that skips can tell that it is stuck before its time is up.
    assert_eq!(left.0, Report { ending: left.0.ending, ..right.0.clone() }, "{}", scenario.name);
}

fn run_every_heartbeat(scenario: &Scenario) -> (Report, Recorder) {
    let options = Options { until_ms: Some(UNTIL_MS), every_heartbeat: true, ..Options::default() };
    scenario.run_with(&options, Recorder::default())
}

fn skipping_changes_no_decision(policy: Policy) {
    let (mut played, mut possible) = (0, 0);
    let mut seen = HashSet::new();
    for scenario in scenarios(policy, 4) {
        let (skipping, full) = (scenario.run_until(UNTIL_MS), run_every_heartbeat(&scenario));
        assert_same(&scenario, &skipping, &full);
        let options = Options { until_ms: Some(UNTIL_MS), ..Options::default() };
        assert_eq!(scenario.run_unobserved(&options), skipping.0, "{}", scenario.name);
        played += skipping.1.node_heartbeats;
        possible += full.1.node_heartbeats;
        seen.extend(full.1.lines.iter().map(|(kind, _)| *kind));
    }
    assert!(played < possible, "none of {possible} heartbeats was skipped");
    use EventKind::{Allocate, Finish, Mark, Preempt, Reserve, Unreserve};
    assert_eq!(seen, HashSet::from([Allocate, Finish, Mark, Preempt, Reserve, Unreserve]));
}

#[test]
fn skipping_changes_no_decision_under_fair() {
    skipping_changes_no_decision(Policy::Fair);
}

#[test]
fn skipping_changes_no_decision_under_capacity() {
    skipping_changes_no_decision(Policy::Capacity);
}

/// With every heartbeat played, each job is sampled by itself.
#[test]
fn a_backlog_that_is_sampled_in_groups_is_held_as_long_by_each_reason() {
    const LIMITS: [&str; 2] = [
        "yarn.scheduler.capacity.root.a.max-parallel-apps=6",
        "yarn.scheduler.capacity.root.b.maximum-am-resource-percent=0.3",
    ];
    for (policy, settings) in [(Policy::Fair, &[][..]), (Policy::Capacity, &LIMITS[..])] {
        let jobs = (0..40).map(|number| {
            let (id, queue) = (format!("job{number}"), ["a", "b"][number % 2]);
            job(&id, queue, number as Millis * 700, vec![group(2, 1, 9000)])
        });
        let scenario = Scenario::two_queues(policy, settings, &["2x8g:8"], jobs.collect());
        let (grouped, single) = (scenario.run_until(UNTIL_MS), run_every_heartbeat(&scenario));
        assert_same(&scenario, &grouped, &single);
        let held = grouped.0.applications.iter().flat_map(|app| &app.held_ms);
        assert!(held.filter(|(_, time_ms)| *time_ms >= 30_000).count() >= 10, "{policy:?}");
    }
}

/// In both of these, an application's reason changes between the last sample and the standstill.
#[test]
fn a_stuck_run_charges_the_time_left_to_the_reasons_that_hold_at_its_end() {
    for scenario in [
        scenario(Policy::Fair, Feature::Labels, 13),
        scenario(Policy::Capacity, Feature::Limits, 24),
    ] {
        let skipping = scenario.run_until(UNTIL_MS);
        assert_eq!(skipping.0.ending, Ending::Stuck);
        assert_same(&scenario, &skipping, &run_every_heartbeat(&scenario));
    }
}

#[test]
fn two_runs_write_identical_events() {
    for policy in POLICIES {
        for (first, second) in scenarios(policy, 2).zip(scenarios(policy, 2)) {
            assert_same(&first, &first.run_until(UNTIL_MS), &second.run_until(UNTIL_MS));
        }
    }
}

#[test]
fn asking_for_every_reason_after_every_event_changes_no_decision() {
    for policy in POLICIES {
        let mut reasons_given = 0;
        for scenario in scenarios(policy, 3) {
            let options = Options { until_ms: Some(UNTIL_MS), ..Options::default() };
            let asked = scenario.run_with(&options, Recorder::curious());
            assert_same(&scenario, &scenario.run_until(UNTIL_MS), &asked);
            reasons_given += asked.1.reasons_given;
        }
        assert!(reasons_given > 1000, "{policy:?} gave only {reasons_given} reasons");
    }
}

#[test]
fn every_run_ends_and_a_complete_one_ends_each_container_once() {
    for scenario in POLICIES.into_iter().flat_map(|policy| scenarios(policy, 6)) {
        let (report, recorder) = scenario.run();
        assert_ne!(report.ending, Ending::TimeLimit, "{}", scenario.name);
        if report.ending == Ending::Complete {
            let [granted, finished, preempted] =
                [EventKind::Allocate, EventKind::Finish, EventKind::Preempt]
                    .map(|kind| recorder.lines_of(kind).len() as u64);
            assert_eq!(granted, finished + preempted, "{}", scenario.name);
            assert_eq!(
                (granted, preempted),
                (report.containers_allocated, report.containers_preempted)
            );
        }
    }
}
