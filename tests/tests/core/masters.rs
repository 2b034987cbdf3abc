use insta::assert_snapshot;
use niddy_rm_core::records::{ApplicationState, FinalStatus};
use niddy_rm_core::{Acl, Event, MasterHeartbeat, Settings};
use niddy_tests::{app, gb, tasks};

use crate::{play, play_with};

#[test]
fn an_application_runs_from_submission_to_its_end() {
    assert_snapshot!(play(|story| {
        let state = |story: &niddy_tests::Story| story.core().application(story.id("a")).unwrap();
        story.nodes(1, gb(4)).submit(app("a", "work").with(tasks(2, gb(1)).lasting(5)));
        assert_eq!(state(story).state, ApplicationState::Accepted);
        assert_eq!(state(story.run(5)).state, ApplicationState::Running);
        let report = state(story.run(10));
        assert_eq!(report.state, ApplicationState::Finished);
        assert_eq!((report.final_status, report.containers), (Some(FinalStatus::Succeeded), 0));
    }), @"
    0s   a joins root.work
    0s   a starts its master on n0
    1-2s a starts 2 x 1G on n0
    7-8s a completes 2 x 1G on n0
    9s   a finishes
    ");
}

#[test]
fn a_master_that_fails_twice_fails_its_application() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(4)).submit(app("a", "work").with(tasks(1, gb(1)))).run(4);
        story.crash_master("a").run(5).crash_master("a").run(2);
    }), @"
    0s a joins root.work
    0s a starts its master on n0
    1s a starts 1 x 1G on n0
    4s a drops its master on n0
    4s a drops 1 x 1G on n0
    5s a starts its master on n0
    6s a starts 1 x 1G on n0
    9s a drops its master on n0
    9s a drops 1 x 1G on n0
    9s a fails. Its master, container_0_0001_02_000001, ended with status 1.
    ");
}

#[test]
fn a_master_that_loses_its_node_has_not_failed() {
    assert_snapshot!(play(|story| {
        story.nodes(4, gb(1)).submit(app("a", "work")).run(1);
        for node in ["n0", "n1", "n2"] {
            story.lose_node(node).run(1);
        }
        assert_eq!(story.attempt("a").number(), 4);
    }), @"
    0s a  joins root.work
    0s a  starts its master on n0
    1s n0 is lost
    1s a  drops its master on n0
    1s a  starts its master on n1
    2s n1 is lost
    2s a  drops its master on n1
    2s a  starts its master on n2
    3s n2 is lost
    3s a  drops its master on n2
    3s a  starts its master on n3
    ");
}

#[test]
fn old_failures_stop_counting() {
    play(|story| {
        let window = std::time::Duration::from_secs(5);
        story.nodes(1, gb(4));
        story.submit(app("a", "work").submitted(move |s| s.with_failure_window(window))).run(2);
        for _ in 0..3 {
            story.crash_master("a").run(10);
        }
        assert_eq!(story.attempt("a").number(), 4);
    });
}

#[test]
fn tasks_can_outlive_their_master() {
    assert_snapshot!(play(|story| {
        let work = app("a", "work").with(tasks(2, gb(1)).lasting(12));
        story.nodes(1, gb(4)).submit(work.submitted(|s| s.with_keep_containers(true))).run(6);
        story.crash_master("a").run(12);
    }), @"
    0s     a joins root.work
    0s     a starts its master on n0
    1-2s   a starts 2 x 1G on n0
    6s     a drops its master on n0
    7s     a starts its master on n0
    14-15s a completes 2 x 1G on n0
    16s    a finishes
    ");
}

#[test]
fn the_next_master_avoids_the_node_where_one_failed_even_if_no_other_will_do() {
    let settings = Settings::default().with_master_blacklist_threshold(Some(0.5));
    assert_snapshot!(play_with(settings, |story| {
        story.nodes(1, gb(4)).nodes(2, gb(1)).submit(app("a", "work").master(gb(2))).run(2);
        story.crash_master("a").run(3).nodes(1, gb(4)).run(1);
    }), @r"
    0s a  joins root.work
    0s a  starts its master on n0
    2s a  drops its master on n0
    2s a  waits: locality
    5s n3 joins
    5s a  starts its master on n3
    ");
}

#[test]
fn a_silent_master_is_replaced_and_may_not_speak_again() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(4)).submit(app("a", "work")).run(2);
        let attempt = story.attempt("a");
        story.send("a", Event::MasterRegistered(attempt));
        story.send("a", Event::MasterLost { attempt, diagnostics: "Silent.".into() }).run(1);
        story.send("a", MasterHeartbeat::new(attempt));
        story.send("a", MasterHeartbeat::new(story.attempt("a")));
    }), @"
    0s a joins root.work
    0s a starts its master on n0
    2s a is refused: the master of appattempt_0_0001_000001 has already registered
    2s a drops its master on n0
    2s a starts its master on n0
    3s a is refused: appattempt_0_0001_000001 is not running
    3s a is refused: the master of appattempt_0_0001_000002 has not registered
    ");
}

#[test]
fn a_kill_frees_everything_and_may_be_repeated() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(4)).submit(app("a", "work").with(tasks(2, gb(1)))).run(5);
        story.kill("a").kill("a").move_to("a", "work").run(1);
        assert!(story.core().nodes()[0].used.is_zero());
    }), @"
    0s   a joins root.work
    0s   a starts its master on n0
    1-2s a starts 2 x 1G on n0
    5s   a drops its master on n0
    5s   a drops 2 x 1G on n0
    5s   a is killed
    5s   a is refused: application_0_0001 has ended
    ");
}

#[test]
fn only_the_latest_ended_applications_are_remembered() {
    play_with(Settings::default().with_max_ended_applications(2), |story| {
        for name in ["a", "b", "c"] {
            story.submit(app(name, "work")).kill(name);
        }
        for _ in 0..2 {
            let names = story.core().applications().into_iter().map(|report| report.name);
            assert_eq!(Vec::from_iter(names), ["b", "c"]);
            story.restart();
        }
    });
}

#[test]
fn owners_and_administrators_may_manage_an_application() {
    let settings = Settings::default().with_acls_enabled(true).with_admins(Acl::parse(" ops"));
    play_with(settings, |story| {
        story.submit(app("a", "work")).kill("a");
        let may = |user, groups: &[String]| story.core().may_manage(story.id("a"), user, groups);
        assert!(may("ann", &[]) && may("bo", &["ops".to_owned()]) && !may("bo", &[]));
    });
}
