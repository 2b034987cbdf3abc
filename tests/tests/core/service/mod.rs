//! The service around the core: what its peers are told, and what it stores.

mod hadoop;
mod masters;
mod nodes;
mod usage;

use std::time::Duration;

use insta::assert_snapshot;
use niddy_fakes::slots;
use niddy_rm_core::Settings;
use niddy_rm_core::records::AttemptState;
use niddy_service::{Change, HostLists, Stored};
use niddy_tests::{Disk, ServiceStory};
use niddy_yarn_protocol::admin::{RefreshNodes, manner};
use niddy_yarn_protocol::client::{ApplicationFilter, Submission, application_state};

use crate::policies;

pub(crate) fn job(name: &str, queue: &str) -> Submission {
    let (name, queue) = (name.to_owned(), queue.to_owned());
    Submission { name, queue, master_size: Some(slots(1)), ..Submission::default() }
}

pub(crate) fn kill() -> Change {
    Change::Kill(String::new())
}

/// Has `story` exclude these hosts, and no others.
pub(crate) fn exclude(story: &mut ServiceStory, hosts: &[&str], manner: i32) {
    let excluded = hosts.iter().map(|&host| (host.to_owned(), None)).collect();
    let (request, lists) = (RefreshNodes { manner, timeout_seconds: None }, HostLists::default());
    story.call(|service| service.refresh_nodes(&request, HostLists { excluded, ..lists }));
}

/// Plays `plot` on one node under each policy, and returns the text that they agree on.
fn play(plot: impl Fn(&mut ServiceStory)) -> String {
    let settings = Settings::default().with_recovery_wait(Duration::ZERO);
    let mut texts = Vec::from_iter(policies().into_iter().map(|config| {
        let mut story = ServiceStory::new(config.with_settings(settings.clone()));
        plot(story.nodes(1, 4));
        story.to_string()
    }));
    texts.dedup();
    assert!(texts.len() == 1, "the policies disagree:\n{}", texts.join("\n"));
    texts.remove(0)
}

fn keys(story: &ServiceStory) -> Vec<&str> {
    story.stored().keys().filter_map(|key| key.strip_prefix("applications/")).collect()
}

#[test]
fn an_attempt_goes_through_every_state_to_its_end() {
    assert_snapshot!(play(|story| {
        story.submit(job("a", "work"), 2).run(12);
    }), @"
    0s a attempt 1 is Scheduled
    0s a submission is acknowledged
    0s a attempt 1 is Allocated
    0s a attempt 1 is Launched
    0s a attempt 1 is Running
    7s a attempt 1 is Finishing
    9s a attempt 1 is Finished
    ");
}

#[test]
fn nothing_is_acknowledged_or_launched_before_it_is_durable() {
    assert_snapshot!(play(|story| {
        story.set_disk(Disk::Stalled).submit(job("a", "work"), 9).run(2);
        story.set_disk(Disk::Working).set_disk(Disk::Stalled).run(2);
        story.set_disk(Disk::Working).run(2);
        story.set_disk(Disk::Stalled).change("a", kill()).run(2).set_disk(Disk::Working);
    }), @"
    2s a attempt 1 is Scheduled
    2s a submission is acknowledged
    2s a attempt 1 is Allocated
    4s a attempt 1 is Launched
    4s a attempt 1 is Running
    6s a attempt 1 is Killed. Application application_0_0001 was killed by user ann
    8s a change is acknowledged
    ");
}

#[test]
fn a_submission_that_cannot_be_saved_is_refused_and_never_starts() {
    assert_snapshot!(play(|story| {
        story.set_disk(Disk::Stalled).submit(job("a", "work"), 1).set_disk(Disk::Failing).run(1);
        story.submit(job("b", "work"), 1).set_disk(Disk::Working).restart().run(3);
        let report = story.service().application(&ServiceStory::user(), story.id("a")).unwrap();
        assert_eq!(report.state, application_state::KILLED);
    }), @"
    0s a       submission is refused: Failed to submit application_0_0001 to YARN : the state cannot be saved: the disk fails
    1s b       submission is refused: Failed to submit application_0_0002 to YARN : the state cannot be saved: the disk fails
    1s service restarts
    ");
}

#[test]
fn a_restart_keeps_the_history_and_forgets_a_kill_that_was_not_acknowledged() {
    assert_snapshot!(play(|story| {
        story.submit(job("a", "work"), 9).run(2).exit_master("a").run(3);
        let before = story.service().core().attempts(story.id("a"));
        story.set_disk(Disk::Stalled).change("a", kill()).restart().run(2);
        assert_eq!(story.service().core().attempts(story.id("a")), before);
        assert_eq!(keys(story), [
            "application_0_0001",
            "application_0_0001/appattempt_0_0001_000001",
            "application_0_0001/appattempt_0_0001_000002",
        ]);
    }), @"
    0s a       attempt 1 is Scheduled
    0s a       submission is acknowledged
    0s a       attempt 1 is Allocated
    0s a       attempt 1 is Launched
    0s a       attempt 1 is Running
    2s a       attempt 1 is Failed. Its master, container_0_0001_01_000001, ended with status 0
    2s a       attempt 2 is Scheduled
    3s a       attempt 2 is Allocated
    3s a       attempt 2 is Launched
    3s a       attempt 2 is Running
    5s a       attempt 2 is Killed. Application application_0_0001 was killed by user ann
    5s service restarts
    5s a       attempt 2 is Launched
    6s a       attempt 2 is Running
    ");
}

#[test]
fn silence_ends_an_attempt_and_then_a_node() {
    assert_snapshot!(play(|story| {
        story.submit(job("a", "work"), 9).run(1).hang_master("a").run(23).kill_node("n0").run(11);
    }), @"
    0s  a  attempt 1 is Scheduled
    0s  a  submission is acknowledged
    0s  a  attempt 1 is Allocated
    0s  a  attempt 1 is Launched
    0s  a  attempt 1 is Running
    20s a  attempt 1 is Failed. Its master was silent for 20 seconds
    20s a  attempt 2 is Scheduled
    20s a  attempt 2 is Allocated
    20s a  attempt 2 is Launched
    20s a  attempt 2 is Running
    33s a  attempt 2 is Failed. Its master, container_0_0001_02_000001, ended with status -100. Its node was lost
    33s a  attempt 3 is Scheduled
    33s n0 is Lost
    ");
}

#[test]
fn a_draining_node_shuts_down_when_its_job_has_ended() {
    assert_snapshot!(play(|story| {
        story.submit(job("a", "work"), 1).run(4);
        exclude(story, &["n0"], manner::GRACEFUL);
        story.run(9);
    }), @"
    0s a  attempt 1 is Scheduled
    0s a  submission is acknowledged
    0s a  attempt 1 is Allocated
    0s a  attempt 1 is Launched
    0s a  attempt 1 is Running
    4s n0 is Decommissioning
    6s a  attempt 1 is Finishing
    8s a  attempt 1 is Finished
    9s n0 is Decommissioned
    9s n0 shuts down
    ");
}

#[test]
fn a_list_has_the_change_that_was_just_acknowledged() {
    play(|story| {
        let states = |story: &mut ServiceStory| {
            let (user, all) = (ServiceStory::user(), ApplicationFilter::default());
            let view = story.call(|service| service.view());
            let reports = view.application_reports(&story.service().viewer(user, &view), &all);
            Vec::from_iter(reports.iter().map(|report| report.state))
        };
        assert_eq!(states(story), [0; 0]);
        assert_eq!(states(story.submit(job("a", "work"), 1)), [application_state::ACCEPTED]);
        assert_eq!(states(story.change("a", kill())), [application_state::KILLED]);
    });
}

#[test]
fn only_the_last_hundred_attempts_are_kept_in_memory_and_in_the_store() {
    play(|story| {
        story.submit(Submission { failure_window_ms: 1, ..job("a", "work") }, 1);
        let id = story.id("a");
        for number in 1..=105 {
            story.change("a", Change::FailAttempt(id.attempt(number))).run(1);
        }
        let attempts = story.restart().service().core().attempts(id);
        assert_eq!(
            Vec::from_iter(attempts.iter().map(|it| it.id.number())),
            Vec::from_iter(7..=106)
        );
        assert!(attempts[..99].iter().all(|it| it.state == AttemptState::Failed));
        assert_eq!(keys(story).len(), 101);
    });
}

#[test]
fn a_masters_token_outlives_a_restart_and_a_key_is_used_only_once_it_is_durable() {
    play(|story| {
        let token = |story: &mut ServiceStory, name| {
            story.submit(Submission { unmanaged: true, ..job(name, "work") }, 1);
            story.set_disk(Disk::Working).set_disk(Disk::Stalled);
            let report = story.service().application(&ServiceStory::user(), story.id(name));
            report.unwrap().master_token.unwrap()
        };
        let first = token(story, "a");
        // The next key is due at 100 s, and is lost with the restart.
        story.run(105).restart();
        let second = token(story.run(2), "b");
        story.restart();
        assert_ne!(first.identifier.last(), second.identifier.last(), "the key's id");
        for token in [first, second] {
            assert_eq!(story.service().master_password(&token.identifier), Some(token.password));
        }
    });
}

#[test]
fn a_damaged_attempt_costs_its_application_alone_and_a_later_format_is_refused() {
    play(|story| {
        story.submit(job("a", "work"), 1).submit(job("b", "work"), 1).run(3);
        let (mut records, application) =
            (story.stored().clone(), "applications/application_0_0001");
        let attempt = format!("{application}/appattempt_0_0001_000001");
        records.insert(attempt.clone(), None);
        let stored = Stored::read(records.clone()).unwrap();
        assert_eq!(stored.damage, [format!("{attempt} is cut short or altered")]);
        assert!(stored.unusable.iter().all(|key| key.starts_with(application)));
        assert!(stored.unusable.contains(&application.to_owned()));

        records.insert("run".to_owned(), Some(br#"{"format":3}"#.to_vec()));
        let refusal = Stored::read(records).err().unwrap();
        assert_eq!(refusal, "its records have format 3, and this release reads 2");
    });
}
