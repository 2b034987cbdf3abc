//! Input past a limit is refused before its tree is built. It is a program of its own, with one test,
//! since the allocator's peak is that of all threads.

use std::fs;

use niddy_config::Sources;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The first of these files is given, and the others are beside it.
#[track_caller]
fn check(files: Vec<(&str, String)>, most_mb: usize, expected: &str) {
    let folder = tempfile::TempDir::new().unwrap();
    let given = folder.path().join(files[0].0);
    files.into_iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    HEAP.reset_peak_usage();
    let loaded = Sources::new().with_path(given).load();
    assert!(HEAP.peak_usage() < most_mb << 20, "it took {} MB", HEAP.peak_usage() >> 20);
    let said = loaded.diagnostics()[0].to_string();
    assert_eq!(said.replace(&format!("{}/", folder.path().display()), ""), expected);
}

#[test]
fn input_past_a_limit_is_refused_by_name_in_little_memory() {
    check(
        vec![("f", format!("<allocations>{}</allocations>", "<a/>".repeat(2_000_000)))],
        16,
        "f: error: the file has over the limit of 2000000 elements",
    );
    check(
        vec![("f", format!("[{}1]", "1,".repeat(2_000_000)))],
        16,
        "f: error: the file has over the limit of 2000000 values",
    );
    check(
        vec![("f", format!("yarn.a=1\n{}", "a=\n".repeat(2_000_000)))],
        16,
        "f: error: the file has over the limit of 2000000 settings",
    );
    check(vec![("f", "[".repeat(201))], 1, "f: error: values nest deeper than the limit of 200");
    check(vec![("f", "é".repeat(33 << 20))], 70, "f: error: the file is over the limit of 64 MB");

    let types = format!("yarn.resource-types={}", "a,".repeat(2_000_000));
    let queue =
        "\nyarn.scheduler.capacity.root.queues=a\nyarn.scheduler.capacity.root.a.capacity=100";
    check(
        vec![("f", types + queue)],
        48,
        "f:1: error: yarn.resource-types lists more types than the limit of 100",
    );

    let properties = format!("<c>{}</c>", "<property name='k' value='v'/>".repeat(50));
    let includes = format!("<configuration>{}</configuration>", "<include href='g'/>".repeat(1001));
    check(
        vec![("f", includes), ("g", properties)],
        2,
        "f:1: error: cannot include g: there are more includes than the limit of 1000",
    );
}
