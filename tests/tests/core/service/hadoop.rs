//! The state in Hadoop's records.

use std::time::Duration;

use niddy_rm_core::Settings;
use niddy_rm_core::records::{ApplicationState, AttemptState, FinalStatus};
use niddy_service::{Change, LABEL_FILES, LabelChange, Records};
use niddy_tests::ServiceStory;
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::admin::AddLabels;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::recovery::{
    ApplicationData, AttemptData, Epoch, attempt_end, write_labels,
};

use super::{job, kill};
use crate::policies;

fn stories(records: &Records) -> impl Iterator<Item = ServiceStory> {
    let settings = Settings::default().with_recovery_wait(Duration::ZERO).with_labels_enabled(true);
    policies().into_iter().map(move |it| {
        ServiceStory::on_hadoops_records(it.with_settings(settings.clone()), records.clone())
    })
}

fn edit<M: Message + Default>(records: &mut Records, key: &str, change: impl FnOnce(&mut M)) {
    let record = records.get_mut(key).unwrap().as_mut().unwrap();
    let mut message = M::decode(&**record).unwrap();
    change(&mut message);
    *record = message.encode_to_vec();
}

#[test]
fn a_restart_after_any_second_ends_each_job_as_on_our_own_records() {
    for second in 1..22 {
        for mut story in stories(&Records::new()) {
            let config = story.call(|service| service.view()).config.clone();
            let mut own = ServiceStory::new((*config).clone());
            let reports = [&mut story, &mut own].map(|story| {
                story
                    .nodes(1, 4)
                    .run(1)
                    .submit(job("a", "work"), 4)
                    .submit(job("b", "work"), 9)
                    .submit(job("c", "work"), 1);
                let attempt = story.id("a").attempt(1);
                story.run(2).change("a", Change::FailAttempt(attempt)).change("b", kill());
                story.run(second).restart().run(40).restart();
                let reports = story.service().core().applications().into_iter();
                Vec::from_iter(reports.map(|it| {
                    (
                        it.name,
                        it.queue,
                        it.state,
                        it.final_status,
                        it.attempt.map(|it| it.number()),
                        it.diagnostics,
                    )
                }))
            });
            assert_eq!(reports[0], reports[1], "after {second} s:\n{story}");
            assert!(reports[0].iter().all(|it| it.2.has_ended()), "after {second} s:\n{story}");
        }
    }
}

/// A job whose master is running, and the keys of its two records.
fn running(submission: Submission) -> (Records, [String; 2]) {
    let mut story = stories(&Records::new()).next().unwrap();
    story.nodes(1, 4).run(1).submit(submission, 99).run(3);
    let id = story.id("a");
    (
        story.stored().clone(),
        [format!("RMAppRoot/{id}"), format!("RMAppRoot/{id}/{}", id.attempt(1))],
    )
}

#[test]
fn an_attempt_that_hadoop_ended_just_before_it_died_settles_its_application() {
    use ApplicationState::*;
    for (max_attempts, state, exit, expected) in [
        (2, attempt_end::FINISHED, 0, Finished),
        (2, attempt_end::KILLED, 0, Killed),
        (2, attempt_end::FAILED, 1, Accepted),
        (1, attempt_end::FAILED, 1, Failed),
    ] {
        let (mut records, [app, attempt]) =
            running(Submission { max_attempts, ..job("a", "work") });
        edit(&mut records, &attempt, |it: &mut AttemptData| {
            (it.state, it.exit, it.ended_at, it.final_status) =
                (Some(state), exit, 5, (state == attempt_end::FINISHED).then_some(1));
        });
        for story in stories(&records) {
            let report = story.service().core().applications().remove(0);
            assert_eq!(
                (report.state, report.final_status == Some(FinalStatus::Succeeded)),
                (expected, expected == Finished)
            );
            let saved = ApplicationData::decode(&**story.stored()[&app].as_ref().unwrap()).unwrap();
            assert_eq!(saved.state.is_some(), expected.has_ended());
            let last = story.service().core().attempts(report.id).pop().unwrap();
            assert_eq!(last.state == AttemptState::Scheduled, expected == Accepted);
        }
    }
}

#[test]
fn our_copy_of_the_labels_holds_until_one_of_hadoops_servers_has_been_active() {
    let named = |name: &str| AddLabels { names: vec![name.to_owned()], labels: Vec::new() };
    let mut story = stories(&Records::new()).next().unwrap();
    story.request("admin", "label", |service| {
        service.change_labels(LabelChange::Add(named("ours")))
    });
    let mut records = story.stored().clone();
    records.insert(
        LABEL_FILES[0].to_owned(),
        Some(write_labels(&named("theirs"), &Default::default())),
    );
    let labels = |records: &Records| {
        stories(records).next().unwrap().call(|it| it.view()).cluster_labels().names
    };

    assert_eq!(labels(&records), ["ours"]);
    edit(&mut records, "EpochNode", |epoch: &mut Epoch| epoch.next += 1);
    assert_eq!(labels(&records), ["theirs"]);
    records.remove(LABEL_FILES[0]);
    assert_eq!(labels(&records), ["ours"]);
}

/// Each line is a key and its bytes in hex. They are what the `pair` suite left, with Hadoop 3.4.2:
/// the last two applications' records are ours, and the others Hadoop's.
#[test]
fn the_state_of_a_pair_in_format_1_opens_whole() {
    let record = |line: &str| {
        let (key, hex) = line.split_once(' ').unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        (key.to_owned(), Some((0..hex.len()).step_by(2).map(byte).collect()))
    };
    let records = include_str!("../fixtures/zookeeper-format-1.txt").lines().map(record).collect();
    for mut story in stories(&records) {
        let view = story.call(|service| service.view());
        let shown =
            view.applications.iter().map(|it| (&*it.name, &*it.queue, it.final_status.unwrap()));
        assert_eq!(
            Vec::from_iter(shown),
            [
                ("survivor", "root.batch", FinalStatus::Succeeded),
                ("cluster", "root.default", FinalStatus::Succeeded),
                ("killed-0", "root.default", FinalStatus::Killed),
                ("finished-0", "root.default", FinalStatus::Succeeded),
                ("killed-1", "root.default", FinalStatus::Killed),
                ("finished-1", "root.default", FinalStatus::Succeeded),
            ]
        );
        assert_eq!(view.cluster_labels().names, ["alpaca", "merino"]);
        assert_eq!(Vec::from_iter(view.labelled_nodes().into_values()), ["alpaca"]);
    }
}
