//! What an SLS workload means, and what is said of one that cannot be read.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use niddy_records::Resource;
use niddy_workload::Workload;

const CLEAN: &str = r#"{
  "job.id": "café", "job.start.ms": 5000, "job.queue.name": "etl", "job.user": "ana",
  "am.type": "mapreduce", "am.memory-mb": 2048, "am.vcores": 1,
  "job.tasks": [
    {"count": 3, "container.duration.ms": 60000, "container.priority": 20,
     "container.memory-mb": 4096, "container.vcores": 2}
  ]
}
"#;

fn read(text: impl AsRef<[u8]>) -> Workload {
    Workload::parse("jobs.json", text.as_ref()).unwrap()
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    Workload::parse("jobs.json", text.as_ref()).unwrap_err().to_string()
}

fn job_with(tasks: &str) -> Workload {
    read(format!(r#"{{"job.start.ms": 0, "job.tasks": [{tasks}]}}"#))
}

fn clean_with(fields: &str) -> String {
    CLEAN.replace("\"am.type", &format!("{fields}, \"am.type"))
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_assumes(workload: &Workload, sentence: &str) {
    let sentence = format!("jobs.json: {sentence}");
    assert!(workload.assumptions.contains(&sentence), "{:#?}", workload.assumptions);
}

#[track_caller]
fn assert_refused(right: &str, wrong: &str, message: &str) {
    assert_eq!(refusal(CLEAN.replace(right, wrong)), format!("jobs.json:{message}"));
}

#[test]
fn a_complete_job_needs_no_assumption() {
    let workload = read(CLEAN);
    let [job] = &workload.jobs[..] else { panic!("{workload:?}") };
    assert_eq!((&*job.id, &*job.queue, &*job.user, job.submit_ms), ("café", "etl", "ana", 5000));
    assert_eq!(job.master.size, Resource::new(2048, 1));
    let group = &job.groups[0];
    assert_eq!((&group.size, group.priority), (&Resource::new(4096, 2), 20));
    assert_eq!((group.tasks[0].count, group.tasks[0].duration_ms), (3, 60_000));
    assert_eq!(workload.assumptions, [""; 0]);
}

#[test]
fn what_is_left_out_gets_the_defaults_of_sls_and_is_said_once() {
    let workload = job_with(r#"{"container.duration.ms": 1}, {"container.duration.ms": 2}"#);
    let job = &workload.jobs[0];
    assert_eq!((&*job.id, &*job.queue, &*job.user), ("job1", "default", "default"));
    assert_eq!([&job.master.size, &job.groups[0].size], [&Resource::new(1024, 1); 2]);
    assert_assumes(&workload, "a task without `container.memory-mb` has 1024 (2 times)");
    assert_assumes(&workload, "a job without `job.user` has `default`");
}

#[test]
fn a_duration_wins_over_the_start_and_end() {
    let workload = job_with(
        r#"{"container.start.ms": 100, "container.end.ms": 350},
           {"container.start.ms": 100, "container.end.ms": 350, "container.duration.ms": 7}"#,
    );
    let tasks = &workload.jobs[0].groups[0].tasks;
    assert_eq!([tasks[0].duration_ms, tasks[1].duration_ms], [250, 7]);
}

#[test]
fn tasks_of_one_kind_priority_size_and_allocation_id_share_an_ask() {
    let differences = [
        r#""container.type": "reduce""#,
        r#""container.type": "map""#,
        r#""container.priority": 5"#,
        r#""container.yarn.io/gpu": 1"#,
        r#""container.allocation.id": 9"#,
        r#""container.request.delay": 1500"#,
        r#""container.host": "/rack1/node4""#,
    ];
    let tasks = differences.map(|field| format!(r#"{{"container.duration.ms": 1, {field}}}"#));
    let workload = job_with(&tasks.join(","));
    let groups = &workload.jobs[0].groups;
    let shape: Vec<_> = groups
        .iter()
        .map(|group| (group.ask, group.stage, group.delay_ms, group.task_count()))
        .collect();
    let expected =
        [(0, 1, 0, 1), (1, 0, 0, 2), (2, 0, 0, 1), (3, 0, 0, 1), (4, 0, 0, 1), (1, 0, 1500, 1)];
    assert_eq!(shape, expected);
    assert_eq!(groups[3].size.get("yarn.io/gpu"), 1);
    assert_eq!(groups[1].tasks[1].preferred_nodes, ["node4".into()]);
}

#[test]
fn copies_are_numbered_and_the_label_covers_master_and_tasks() {
    let workload = read(clean_with(r#""job.count": 2, "job.label.expression": "gpu""#));
    let ids: Vec<&str> = workload.jobs.iter().map(|job| &*job.id).collect();
    assert_eq!(ids, ["café#1", "café#2"]);
    let job = &workload.jobs[1];
    assert_eq!([job.master.label.as_deref(), job.groups[0].label.as_deref()], [Some("gpu"); 2]);
}

#[test]
fn a_workload_may_give_its_own_nodes() {
    let workload = read(format!(r#"{{"num.nodes": 3, "num.racks": 2}} {CLEAN}"#));
    let nodes = workload.nodes.unwrap().list;
    let places: Vec<_> = nodes.iter().map(|node| (&*node.name, &*node.rack)).collect();
    assert_eq!(places, [("node0", "/rack0"), ("node1", "/rack1"), ("node2", "/rack0")]);
    assert_eq!(nodes[0].size, Resource::new(10_240, 10));
}

#[test]
fn unknown_kinds_ignored_fields_and_repeated_ids_are_named() {
    let odd = CLEAN.replace("\"mapreduce\"", r#""tez", "job.end.ms": 9, "note\u001b": []"#);
    let workload = read(odd + CLEAN);
    assert_assumes(&workload, "a job of the unknown kind `tez` runs as MapReduce");
    assert_assumes(&workload, r"ignored `job.end.ms`, `note\u{1b}`");
    assert_assumes(&workload, "a job with the id of an earlier one runs as a job of its own");
}

#[test]
fn an_invisible_character_in_a_name_is_pointed_out() {
    let workload = read(CLEAN.replace("etl", "etl\\u0000"));
    assert_eq!(&*workload.jobs[0].queue, "etl\0");
    assert_assumes(&workload, r"the name `etl\0` keeps its control characters");
}

#[test]
fn calendar_times_count_from_the_first_submission() {
    let workload =
        read(CLEAN.replace("5000", "1700000009000") + &CLEAN.replace("5000", "1700000000000"));
    assert_eq!([workload.jobs[0].submit_ms, workload.jobs[1].submit_ms], [9000, 0]);
}

#[test]
fn other_ways_to_save_a_file_read_the_same() {
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (head, tail) = CLEAN.split_at(40);
    let forms: [(&str, Vec<u8>); 10] = [
        ("gzip", gzip(CLEAN)),
        ("gzip files joined by cat", [gzip(head), gzip(tail)].concat()),
        ("byte-order mark", format!("\u{feff}{CLEAN}").into()),
        ("UTF-16", utf16),
        ("CRLF", CLEAN.replace('\n', "\r\n").into()),
        ("one list", format!("[{CLEAN}]").into()),
        ("quoted numbers", CLEAN.replace("4096", "\" 4096\"").into()),
        ("floats", CLEAN.replace("4096", "4096.0").replace("60000", "6e4").into()),
        ("escapes", CLEAN.replace('é', "\\u00e9").replace("job.id", "job\\u002eid").into()),
        ("nulls", CLEAN.replace("\"count", "\"container.host\": null, \"count").into()),
    ];
    for (form, bytes) in forms {
        assert_eq!(read(bytes), read(CLEAN), "{form}");
    }
}

#[test]
fn a_faulty_value_is_named_with_its_line() {
    let whole = "but must be a whole number from 0 to";
    assert_refused(
        "60000",
        "-1",
        &format!("5: `container.duration.ms` is -1, {whole} 10000000000000"),
    );
    assert_refused(
        "4096",
        "\"4g\"",
        &format!("6: `container.memory-mb` is \"4g\", {whole} 2147483647"),
    );
    assert_refused(": 3,", ": 2.5,", &format!("5: `count` is 2.5, {whole} 1000000000"));
    assert_refused(
        "\"ana\"",
        "[1]",
        "2: `job.user` is [1], but must be a name of at most 1024 bytes",
    );
    assert_refused("[\n", "[7,\n", "4: expected an object, not 7");
    assert_refused(
        "duration.ms\"",
        "end.ms\": 5, \"container.start.ms\"",
        "5: this task ends at 5 ms, before its start at 60000 ms",
    );
}

#[test]
fn a_misspelt_repeated_or_missing_field_is_named_with_its_line() {
    assert_refused("am.memory-mb", "am.memory_mb", "3: write `am.memory-mb`, not `am.memory_mb`");
    assert_refused("\"count", "\"Count", "5: write `count`, not `Count`");
    assert_refused("am.vcores", "am.memory-mb", "3: `am.memory-mb` is given twice: keep one");
    assert_refused("job.start.ms", "submitted", "1: this SLS job has no `job.start.ms`");
    assert_refused(
        "container.duration.ms",
        "seconds",
        "5: this task has no `container.duration.ms`",
    );
}

#[test]
fn slips_in_typed_json_are_named_with_their_line() {
    assert_refused("2}\n", "2},\n", "7: invalid JSON: remove the comma before the closing bracket");
    assert_refused("1,\n", "1, // one\n", "3: invalid JSON: JSON has no comments: remove this one");
    assert_refused(
        "\"etl\"",
        "'etl'",
        "2: invalid JSON: JSON needs double quotes, not single ones",
    );
    assert_refused(
        "]\n}",
        "]\n},\n{}",
        "8: invalid JSON: remove the comma, or put all objects inside `[` and `]`",
    );
    assert_refused(
        "]\n}\n",
        "]",
        "7: invalid JSON: the file ends in the middle of a value: is it cut short?",
    );
}

#[test]
fn a_file_of_another_kind_is_called_what_it_is() {
    assert_eq!(refusal(" \n"), "jobs.json: it holds no jobs");
    let unknown = refusal("\nid,queue\n1,a");
    assert!(unknown.starts_with("jobs.json:2: `id,queue` starts no workload that niddy knows"));
    assert_eq!(
        refusal(r#"{"rack": "r", "nodes": []}"#),
        "jobs.json:1: this is an SLS topology of nodes, not a workload"
    );
    assert_eq!(
        refusal(b"{\n\"caf\xe9\": 1}"),
        "jobs.json:2: this is not UTF-8 text: save it as UTF-8, or name its encoding, as in --encoding windows-1252"
    );
    assert!(refusal(&gzip(CLEAN)[..50]).starts_with("jobs.json: the gzip data is damaged: "));
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_eq!(
        refusal(CLEAN.to_owned() + &clean_with("\"job.count\": 2000000")),
        "jobs.json:9: a workload may have at most 2000000 jobs"
    );
    assert_eq!(
        refusal(clean_with("\"job.count\": 2").replace(": 3,", ": 500000001,")),
        "jobs.json:1: a workload may have at most 1000000000 tasks"
    );
    let fields: Vec<String> = (0..257).map(|number| format!("\"f{number}\": 1")).collect();
    assert_eq!(
        refusal(format!("{{{}}}", fields.join(","))),
        "jobs.json:1: an object may have at most 256 fields"
    );
    assert!(refusal("[".repeat(100_000) + &"]".repeat(100_000)).contains("expected an object"));

    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len((1 << 30) + 1).unwrap();
    let error = Workload::read(sparse.path()).unwrap_err();
    assert_eq!(error.message(), "it holds more than the limit of 1024 MB");
}
