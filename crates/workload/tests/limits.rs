//! Input past a limit is refused without being held. It is a program of its own, with one test, since
//! the allocator's peak is that of all threads.

use std::io::Write;

use flate2::write::GzEncoder;
use niddy_workload::{Error, Nodes, Workload, read_reply};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Every input here is larger than this, once it is decompressed or read.
const MOST_MB: usize = 64;

const JOB: &str = r#"{"job.start.ms": 0, "job.tasks": [{"count": 2, "container.duration.ms": 1}]"#;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// `first`, 70 lines of a megabyte, and `last`, compressed. Each line is `line` with its `...` padded.
fn large(first: &str, line: &str, last: &str) -> Vec<u8> {
    let line = line.replace("...", &"x".repeat(1 << 20)) + "\n";
    [gzip(first), gzip(&line).repeat(70), gzip(last)].concat()
}

#[track_caller]
fn check<T>(expected: &str, read: impl FnOnce() -> Result<T, Error>) {
    HEAP.reset_peak_usage();
    assert_eq!(read().err().map(|error| error.to_string()).as_deref(), Some(expected));
    assert!(HEAP.peak_usage() < MOST_MB << 20, "it took {} MB", HEAP.peak_usage() >> 20);
}

#[track_caller]
fn check_jobs(bytes: &[u8], expected: &str) {
    check(expected, || Workload::parse("f", bytes));
}

#[test]
fn input_past_a_limit_is_refused_by_name_in_little_memory() {
    bombs();
    jobs();
    nodes();
}

fn bombs() {
    const TOO_LARGE: &str = "f: it holds more than the limit of 1024 MB";
    let megabyte = gzip(&"x".repeat(1 << 20));
    check_jobs(&megabyte.repeat(1025), TOO_LARGE);
    check_jobs(&megabyte.repeat(70), "f:1: a line or a value may have at most 16 MB");
    check_jobs(
        &[gzip("{\"job.id\":\n\""), megabyte.repeat(70)].concat(),
        "f:2: a line or a value may have at most 16 MB",
    );

    // One frame with a window of 128 KB, whose blocks each repeat a byte 128 K times.
    let blocks = [0x02, 0x00, 0x10, b'x'].repeat(8 * 1025);
    let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38], &blocks[..], &[0x01, 0x00, 0x00]].concat();
    check(TOO_LARGE, || Nodes::parse("f", &frame));
    check(TOO_LARGE, || read_reply("f", frame.as_slice()));
    let with_64_mb = [&frame[..5], &[0x80], &frame[6..]].concat();
    check_jobs(
        &with_64_mb,
        "f: its Zstandard window is over the limit of 32 MB: decompress it first",
    );
}

fn jobs() {
    const TOO_MANY: &str = "a workload may have at most 2000000 jobs";
    let copies = format!("{JOB}, \"job.count\": 2000000}}\n");
    check_jobs(format!("{copies}{JOB}}}").as_bytes(), &format!("f:2: {TOO_MANY}"));

    let padded = format!("{JOB}, \"note\": \"...\"}},");
    check_jobs(&large("[", &padded, &copies), &format!("f:71: {TOO_MANY}"));

    let header = "title\nid,submit,queue,user,tasks,memory_mb,vcores,seconds,note\n";
    check_jobs(
        &large(header, "a,0,q,u,14000000,1024,1,5,...", "a,0,q,u,30000000,1024,1,5"),
        "f:73: a workload may have at most 1000000000 tasks",
    );

    let summary =
        |user: &str| format!("appId=application_1_1,name=n,user={user},startTime=1,finishTime=2");
    check_jobs(
        &large(&(summary("u") + "\n"), "INFO ...", &summary(&"u".repeat(1025))),
        "f:72: `user` is over the limit of 1024 bytes",
    );
}

fn nodes() {
    const TOO_MANY: &str = "a cluster may have at most 1000000 nodes";
    check(&format!("nodes `1x8g:4`: {TOO_MANY}"), || {
        Nodes::from_arguments(&["1000000x8g:4", "1x8g:4"])
    });

    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"{\"rack\": \"r\", \"nodes\": [{\"node\": \"a\"},\n{\"node\": \"b\"}]}")
        .unwrap();
    let path = file.path().to_str().unwrap();
    check(&format!("{path}:2: {TOO_MANY}"), || Nodes::from_arguments(&["999999x8g:4", path]));

    let rack = large(
        r#"{"rack": "r", "nodes": ["#,
        r#"{"node": "a", "note": "..."},"#,
        r#"{"node": "b", "vcores": 3e9}]}"#,
    );
    let too_large = "f:71: `vcores` is 3e9, but must be a whole number from 0 to 2147483647";
    check(too_large, || Nodes::parse("f", &rack));
}
