//! `niddy tune`. `cargo xtask tune` tries it on seeded configurations.

use serde_json::json;

use super::*;

const REPLAY: &str = "--workload jobs.json --nodes 2x16g:16";

/// Every 200 s, two jobs of a minute come to `adhoc` together.
fn desk(name: &str, queues: &str) -> Desk {
    let pairs = (0..20).map(|number| job(&format!("j{number}"), "adhoc", number / 2 * 200, 2, 60));
    Desk::with(&[
        (name, queues),
        ("jobs.json", &(String::from_iter(pairs) + &job("big", "etl", 0, 8, 600))),
    ])
}

fn changes(tuning: &Value) -> Vec<String> {
    let change = |it: &Value| {
        format!("{}={}", it["key"], it["value"])
            .replace('"', "")
            .replace("yarn.scheduler.capacity.", "")
    };
    let mut changes = Vec::from_iter(tuning["changes"].as_array().unwrap().iter().map(change));
    changes.sort();
    changes
}

/// The lines that the patch takes out and puts in.
fn edits(tuning: &Value) -> Vec<&str> {
    let lines = tuning["patch"].as_str().unwrap().split('\n').skip(2);
    lines.filter(|line| line.starts_with(['+', '-'])).collect()
}

#[test]
fn a_limit_that_hides_another_is_raised_with_it_and_no_further() {
    let queues = capacity(&[
        "root.queues=etl,adhoc",
        "root.etl.capacity=50",
        "root.adhoc.capacity=50",
        "root.adhoc.max-parallel-apps=1",
        "root.adhoc.maximum-am-resource-percent=0.01",
    ]);
    let tuning = desk("q.xml", &queues)
        .run(&format!("tune q.xml {REPLAY} --goal root.adhoc.wait_p95<10s --json"))
        .json();
    // A twentieth of 32 GB is rounded up to the 2 GB of two masters, but one user gets that of 16 GB.
    assert_eq!(
        changes(&tuning),
        ["root.adhoc.max-parallel-apps=2", "root.adhoc.maximum-am-resource-percent=0.1"]
    );
    assert_eq!(tuning["met"], true);
    let [before, after] =
        [0, 1].map(|side| tuning["goals"][0]["on_other_jobs"][side].as_f64().unwrap());
    assert!(
        before > 60_000.0 && after < 10_000.0 && tuning["other_jobs"].as_u64() >= Some(10),
        "{tuning:#}"
    );
}

#[test]
fn the_patch_keeps_the_layout_of_each_form() {
    let key = "yarn.scheduler.capacity.root.adhoc";
    let queues = [
        ("yarn.scheduler.capacity.root.queues".to_owned(), "etl,adhoc"),
        (key.replace("adhoc", "etl.capacity"), "75"),
        (format!("{key}.capacity"), "25"),
    ];
    let lines = |form: &str| {
        String::from_iter(
            queues.iter().map(|(key, value)| form.replace("KEY", key).replace("VALUE", value)),
        )
    };
    let spread =
        "\t<property>\r\n\t\t<name>KEY</name>\r\n\t\t<value>VALUE</value>\r\n\t</property>\r\n";
    let forms = [
        (format!("<configuration>\r\n{}</configuration>\r\n", lines(spread)), spread),
        (
            format!("{{\"properties\": {{\n{} \"x\": 1}}}}\n", lines(" \"KEY\": \"VALUE\",\n")),
            " \"KEY\": \"VALUE\",\n",
        ),
        (lines("KEY=VALUE\n"), "KEY=VALUE\n"),
    ];
    for (text, form) in forms {
        let flags = "--goal root.adhoc.wait_p95<10s --pin capacity --pin user-limit-factor --json";
        let tuning = desk("q", &text).run(&format!("tune q {REPLAY} {flags}")).json();
        let new = form
            .replace("KEY", &format!("{key}.maximum-am-resource-percent"))
            .replace("VALUE", tuning["changes"][0]["value"].as_str().unwrap());
        let (mut expected, mut found) = (
            Vec::from_iter(new.split_terminator('\n').map(|line| format!("+{line}"))),
            edits(&tuning),
        );
        // The diff may start at any line of a block that repeats.
        expected.sort();
        found.sort_unstable();
        assert_eq!(found, expected, "{tuning:#}");
    }
}

#[test]
fn fairs_file_is_patched_in_place_and_a_pinned_setting_stays() {
    let queues = "<allocations>\n  <queue name='etl'/>\n  <queue name='adhoc'>\n    <!-- one at a time -->\n    <maxRunningApps>1</maxRunningApps>\n  </queue>\n</allocations>\n";
    let desk = desk("q.xml", queues);
    let tune = |flags: &str| {
        desk.run(&format!("tune q.xml {REPLAY} --goal user.ann.wait_max<=10s --json {flags}"))
            .json()
    };
    assert_eq!(
        edits(&tune("")),
        ["-    <maxRunningApps>1</maxRunningApps>", "+    <maxRunningApps>2</maxRunningApps>"]
    );
    let pinned = tune("--pin root.adhoc.maxRunningApps --budget 10s");
    assert_eq!([&pinned["met"], &pinned["more_nodes"]], [&json!(false), &Value::Null]);
    assert!(!changes(&pinned).concat().contains("maxRunningApps"));
}

#[test]
fn a_goal_that_no_setting_meets_gets_a_number_of_nodes() {
    // To end in one wave of a minute, 39 tasks and their master need five nodes of 8 GB.
    let queues = capacity(&["root.queues=a", "root.a.capacity=100"]);
    let desk = Desk::with(&[("q.xml", &queues), ("jobs.json", &job("j", "a", 0, 39, 60))]);
    let run =
        desk.run("tune q.xml --workload jobs.json --nodes 2x8g:8 --goal a.runtime_max<100s --json");
    let tuning = run.json();
    assert_eq!(run.status, 3);
    assert_eq!(
        [&tuning["met"], &tuning["changes"], &tuning["more_nodes"]],
        [&json!(false), &json!([]), &json!(3)]
    );
}

#[test]
fn a_goal_that_holds_already_needs_no_change_and_a_bad_one_is_refused() {
    let desk = desk("q.xml", CAPACITY);
    let tune = |goal: &str| desk.run(&format!("tune q.xml {REPLAY} --goal {goal}"));
    let met = tune("root.etl.rejected<=0");
    assert!(met.status == 0 && met.stdout.starts_with("The goals are met as things are."), "{met}");
    for (goal, status, words) in [
        ("root.etl.wait<3s", 2, "the figures are wait_p50"),
        ("root.etl.wait_p95<30", 2, "a time with a unit"),
        ("root.etl.wait_p95", 2, "QUEUE.FIGURE<BOUND"),
        ("root.nowhere.wait_p95<3s", 1, "has no jobs"),
    ] {
        let run = tune(goal);
        assert!(run.status == status && run.stderr.contains(words), "{run}");
    }
}
