//! Parity without Java: our side against Hadoop's committed answers.

use niddy_parity::{
    Finding, Generator, Scenario, Suite, differences, mended, patched_differences, play, recordings,
};

fn check(suite: Suite, kinds: &[&str]) {
    let recordings = recordings(suite).unwrap();
    for kind in kinds {
        let mut facts = recordings.iter().flat_map(|recording| recording.hadoop.facts());
        assert!(facts.any(|(.., fact)| fact.starts_with(kind)), "no recording has a {kind}");
    }
    for (index, recording) in recordings.into_iter().enumerate() {
        let ours = play(&recording.scenario);
        if let Some(finding) = Finding::new(recording.scenario, recording.hadoop, &ours) {
            panic!("recording {index} of {}:\n{finding}", suite.name());
        }
    }
}

#[test]
fn fair_decides_as_hadoop_did() {
    check(Suite::Fair, &["grant", "reserve", "reject", "headroom", "share", "reload"]);
}

#[test]
fn capacity_decides_as_hadoop_did() {
    check(Suite::Capacity, &["grant", "reserve", "reject", "headroom", "guaranteed", "reload"]);
}

#[test]
fn fair_preempts_as_hadoop_did() {
    check(Suite::FairPreemption, &["below-fair-share", "below-min-share", "mark", "warn"]);
}

#[test]
fn capacity_preempts_as_hadoop_did() {
    check(Suite::CapacityPreemption, &["ideal", "to-take", "mark", "warn"]);
}

#[test]
fn rare_cases_are_decided_as_hadoop_did() {
    let recordings = mended().unwrap();
    assert!(!recordings.is_empty());
    for (name, recording) in recordings {
        let ours = play(&recording.scenario);
        if let Some(finding) = Finding::new(recording.scenario, recording.hadoop, &ours) {
            panic!("{name}:\n{finding}");
        }
    }
}

/// docs/parity.md gives the reason for each.
#[test]
fn the_deliberate_differences_are_these() {
    let mut told = String::new();
    for (name, recording) in differences().unwrap() {
        let ours = play(&recording.scenario);
        assert_eq!(ours.stop(), None, "{name}");
        let thrown = recording.hadoop.stop().map(|(step, _)| format!("step {step}: Hadoop throws"));
        let finding = Finding::new(recording.scenario, recording.hadoop, &ours);
        let summary = finding.map(|finding| finding.summary()).or(thrown).expect(&name);
        told += &format!("{name}, {summary}\n");
    }
    insta::assert_snapshot!(told, @r"
    condemned-for-ever, step 12 at 5000 ms
        Hadoop: to-take root.a@x 1152:1
        niddy:  nothing
    condemned-in-created-queue, step 6 at 3000 ms
        Hadoop: mark app1.4
        niddy:  nothing
    held-application-makes-user-vanish, step 7 at 1000 ms
        Hadoop: nothing
        niddy:  grant app1.2 n0 1024:1 1/0
    held-containers-count-twice, step 13 at 6000 ms
        Hadoop: used root 2048:2; used root.a 2048:2
        niddy:  used root 1024:1; used root.a 1024:1
    label-overwrites-maximum, step 6 at 0 ms
        Hadoop: maximum root.m.ann none
        niddy:  nothing
    late-kill-revives-ask, step 10 at 4100 ms
        Hadoop: grant app1.10 n0 1024:1 1/0; grant app1.11 n0 1024:1 1/0; grant app1.12 n0 1024:1 1/0; grant app1.13 n0 1024:1 1/0; and 2 more
        niddy:  nothing
    lent-reservation-stays-listed, step 13 at 2000 ms
        Hadoop: nothing
        niddy:  mark app1.3
    master-charged-to-wrong-label, step 8 at 2000 ms
        Hadoop: grant app2.1 n0 1024:1 master
        niddy:  nothing
    move-leaves-counts-behind, step 7 at 3000 ms
        Hadoop: mark app1.3; to-take root.c 2048:-1
        niddy:  nothing
    node-is-reserved-twice, step 11 at 27100 ms
        Hadoop: reserve n0 app2 7168:1:0
        niddy:  nothing
    priority-passes-parallel-limit, step 7 at 1000 ms
        Hadoop: grant app2.1 n0 1024:1 master
        niddy:  nothing
    refresh-drops-busy-queue, step 3 at 0 ms
        Hadoop: reload accepted
        niddy:  reload refused
    relabelling-moves-ended-container, step 10 at 2000 ms
        Hadoop: used root -1024:-1; used root.a -1024:-1; used root.a@x 2048:2; used root@x 2048:2
        niddy:  used root.a@x 1024:1; used root@x 1024:1
    release-passes-master-limit, step 6 at 1000 ms
        Hadoop: grant app2.1 n0 1024:1 1/0
        niddy:  nothing
    removed-queue-lingers, step 7 at 5000 ms
        Hadoop: headroom app2 4096:1
        niddy:  headroom app2 11264:1
    resized-reservation, step 9 at 2000 ms
        Hadoop: grant app1.3 n0 4096:1 1/0; unreserve n0
        niddy:  nothing
    restart-refuses-accepted, step 4 at 0 ms
        Hadoop: done app1 failed
        niddy:  nothing
    running-application-is-held-again, step 8 at 1000 ms
        Hadoop: nothing
        niddy:  grant app2.1 n0 1024:1 master
    shared-short-name, step 6: Hadoop throws
    silent-node-is-skipped, step 4 at 5000 ms
        Hadoop: grant app1.1 n1 1024:1 master
        niddy:  grant app1.1 n0 1024:1 master
    unlabelled-node-is-not-offered, step 5 at 0 ms
        Hadoop: grant app1.1 n1 1024:1 master
        niddy:  grant app1.1 n0 1024:1 master
    ");
}

#[test]
fn each_difference_goes_with_the_patch_of_its_name() {
    for (name, recording) in patched_differences().unwrap() {
        let mut expected = vec![name.as_str()];
        if name == "running-application-is-held-again" {
            // It needs a held application to move, which is always that other fault too.
            expected.insert(0, "held-application-makes-user-vanish");
        }
        let patches = Vec::from_iter(recording.hadoop.patches().map(|(patch, _)| patch));
        assert_eq!(patches, expected);
        assert_eq!(recording.hadoop.stop(), None, "{name}");
        assert_eq!(recording.hadoop.difference(&play(&recording.scenario)), None, "{name}");
    }
}

#[test]
fn a_changed_setting_on_our_side_is_caught() {
    let caught = recordings(Suite::Fair).unwrap().into_iter().any(|mut recording| {
        let file = recording.scenario.setup.files.get_mut("fair-scheduler.xml").unwrap();
        *file = file.replace("<weight>2<", "<weight>2.01<");
        recording.hadoop.difference(&play(&recording.scenario)).is_some()
    });
    assert!(caught);
}

#[test]
fn a_seed_gives_one_scenario_which_survives_its_file() {
    for suite in Suite::ALL {
        let generator = Generator::new(suite).with_heartbeats(100);
        for seed in 0..20 {
            let scenario = generator.generate(seed).scenario;
            assert_eq!(generator.generate(seed).scenario, scenario);
            assert_eq!(Scenario::parse(&scenario.to_string()).unwrap(), scenario);
        }
    }
}

#[test]
fn a_bad_scenario_file_names_its_line() {
    let setup = r#"{"policy":"fair","types":[],"labels":{},"files":{}}"#;
    let error =
        |steps: &str| format!("{:#}", Scenario::parse(&format!("{setup}\n{steps}")).unwrap_err());
    assert!(error(r#"{"at":0,"do":"dance"}"#).starts_with("line 2: unknown variant `dance`"));
    assert_eq!(
        error("{\"at\":5,\"do\":\"look\"}\n{\"at\":4,\"do\":\"look\"}"),
        "line 3: this step is earlier than the one before"
    );
}

#[test]
fn features_can_be_chosen_and_bring_what_they_need() {
    let choose =
        |only: &str| Generator::new(Suite::Fair).with_features(Some(vec![only.into()]), Vec::new());
    let features = choose("delay-by-time").unwrap().generate(0).features;
    assert_eq!(Vec::from_iter(features), ["continuous", "delay-by-time", "locality"]);
    assert!(
        choose("labels").unwrap_err().to_string().starts_with("fair has no feature \"labels\"")
    );
}
