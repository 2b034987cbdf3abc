use insta::assert_snapshot;
use niddy_rm_core::records::{ApplicationId, ApplicationState, AttemptState};
use niddy_rm_core::{
    Effect, Event, NodeHeartbeat, NodeRegistration, ResourceManager, SavedApplication, Settings,
    Submission,
};
use niddy_tests::{Story, app, gb, tasks};

use crate::{play, play_with, policies};

const ID: ApplicationId = ApplicationId::new(0, 1);

fn submission() -> Event {
    Submission::new(ID, "ann", gb(1)).with_queue("work").into()
}

/// The kinds of the effects so far.
fn drain(core: &mut ResourceManager) -> Vec<String> {
    let kind = |effect| format!("{effect:?}").split([' ', '(']).next().unwrap().to_owned();
    core.effects().map(kind).collect()
}

fn state(core: &ResourceManager) -> ApplicationState {
    core.application(ID).unwrap().state
}

#[test]
fn nothing_shows_before_it_is_saved() {
    for config in policies() {
        let core = &mut ResourceManager::new(config.with_saving(true)).unwrap();
        core.apply(0, &NodeRegistration::new("n", gb(4)).into()).unwrap();
        core.request(0, 7, &submission());
        assert_eq!((drain(core), state(core)), (vec!["Save".into()], ApplicationState::Saving));
        core.apply(0, &Event::Saved(1)).unwrap();
        assert_eq!(drain(core), ["Accepted", "AttemptStarted", "Reply"]);

        core.apply(0, &Event::Tick).unwrap();
        core.apply(0, &NodeHeartbeat::new("n".into()).into()).unwrap();
        assert_eq!(drain(core), ["Granted", "Save"]);
        core.apply(0, &Event::Saved(2)).unwrap();
        assert_eq!(drain(core), ["LaunchMaster"]);

        core.request(0, 8, &Event::Kill { application: ID, diagnostics: String::new() });
        assert_eq!(drain(core), ["Save", "ContainerEnded", "StopContainer", "AttemptEnded"]);
        assert_eq!(state(core), ApplicationState::Accepted);
        core.apply(0, &Event::Saved(3)).unwrap();
        assert_eq!(drain(core), ["ApplicationEnded", "Reply"]);
        assert_eq!(state(core), ApplicationState::Killed);
    }
}

#[test]
fn an_application_that_is_killed_while_it_is_saved_never_starts() {
    for config in policies() {
        let core = &mut ResourceManager::new(config.with_saving(true)).unwrap();
        core.apply(0, &submission()).unwrap();
        core.apply(0, &Event::Kill { application: ID, diagnostics: String::new() }).unwrap();
        core.apply(0, &Event::Saved(2)).unwrap();
        assert_eq!(drain(core), ["Save", "Save", "ApplicationEnded"]);
        assert_eq!(core.check_invariants(), Ok(()));
    }
}

/// The fixtures stand for what users have stored, so they are never written again. Each has the
/// records of six applications that a server saved in the same states.
#[test]
fn the_records_of_every_format_open_whole() {
    use ApplicationState::{Accepted, Finished, Killed};
    for text in [include_str!("fixtures/format-1.jsonl"), include_str!("fixtures/format-2.jsonl")] {
        let read = |line| serde_json::from_str::<SavedApplication>(line).unwrap();
        let records = Vec::from_iter(text.lines().map(read));
        let reports = Vec::from_iter(records.iter().map(SavedApplication::report));
        let shown = reports.iter().map(|it| (&*it.name, &*it.queue, it.priority.value(), it.state));
        assert_eq!(
            Vec::from_iter(shown),
            [
                ("finished", "root.a", 0, Finished),
                ("running", "root.b", 0, Accepted),
                ("retried", "root.b", 0, Accepted),
                ("killed", "root.a", 0, Killed),
                ("unmanaged", "root.a", 0, Accepted),
                ("waiting", "root.a", 7, Accepted),
            ]
        );
        let first_attempt = |index: usize| records[index].attempts()[0].report();
        assert_eq!(first_attempt(1).master.unwrap().id, reports[1].id.attempt(1).container(1));
        assert_eq!(first_attempt(2).state, AttemptState::Failed);
        assert_eq!(records[2].failures().len(), 1);
        for record in &records {
            let saved_again = serde_json::to_string(record).unwrap();
            assert_eq!(*record, serde_json::from_str(&saved_again).unwrap());
        }
    }
}

#[test]
fn a_record_from_a_later_release_is_refused() {
    let mut core = ResourceManager::new(policies().remove(0).with_saving(true)).unwrap();
    core.apply(0, &submission()).unwrap();
    let Some(Effect::Save { record, .. }) = core.effects().next() else { panic!("nothing saved") };
    let mut json = serde_json::to_value(&record).unwrap();
    assert_eq!(json["format"], 2);
    json["format"] = 3.into();
    let refusal = serde_json::from_value::<SavedApplication>(json).unwrap_err();
    assert_eq!(refusal.to_string(), "the record has format 3, and this release reads 2");
}

#[test]
fn a_core_that_is_dropped_mid_run_is_rebuilt_and_every_application_finishes() {
    assert_snapshot!(play(|story| {
        story.nodes(1, gb(8));
        story.submit(app("running", "work").with(tasks(2, gb(2)).lasting(8))).run(6);
        story.submit(app("waiting", "work").with(tasks(1, gb(2)).lasting(3)));
        story.restart().run(20);
    }), @"
    0s     running joins root.work
    0s     running starts its master on n0
    1-2s   running starts 2 x 2G on n0
    6s     waiting joins root.work
    6s     core    restarts
    10-11s running completes 2 x 2G on n0
    12s    running finishes
    16s    waiting starts its master on n0
    17s    waiting starts 1 x 2G on n0
    21s    waiting completes 1 x 2G on n0
    22s    waiting finishes
    ");
}

#[test]
fn a_restart_at_any_second_loses_no_application() {
    let busy = |story: &mut Story| {
        story.nodes(2, gb(4));
        for name in ["a", "b", "c"] {
            story.submit(app(name, "work").with(tasks(4, gb(1)).lasting(3)));
        }
    };
    for config in policies() {
        for second in 0..20 {
            let mut story = Story::new(config.clone());
            busy(&mut story);
            story.run(second).restart().run(3).restart().run(60);
            let states = story.core().applications().into_iter().map(|report| report.state);
            assert_eq!(Vec::from_iter(states), [ApplicationState::Finished; 3], "{story}");
            assert!(story.core().nodes().iter().all(|node| node.used.is_zero()), "{story}");
        }
    }
}

#[test]
fn a_master_that_died_while_the_core_was_down_is_replaced() {
    let settings = Settings::default().with_recovery_wait(std::time::Duration::ZERO);
    assert_snapshot!(play_with(settings, |story| {
        story.nodes(1, gb(4)).submit(app("a", "work").with(tasks(1, gb(1)))).run(4);
        story.crash_master("a").restart().run(4);
        let master = story.core().containers(story.id("a"))[0].container.id;
        assert_eq!(master.to_string(), "container_e01_0_0001_02_000001");
    }), @"
    0s a    joins root.work
    0s a    starts its master on n0
    1s a    starts 1 x 1G on n0
    4s core restarts
    4s a    drops 1 x 1G on n0
    4s a    starts its master on n0
    5s a    starts 1 x 1G on n0
    ");
}
