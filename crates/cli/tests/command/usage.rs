//! What holds for every command: usage errors, pipes, logs and the terminal.

use super::*;

#[test]
fn wrong_usage_is_status_2_with_nothing_on_standard_output() {
    let desk = Desk::with(&[]);
    for (arguments, complaint) in [
        ("", "Usage:"),
        ("check", "<CONFIG>"),
        ("simulate conf", "--workload"),
        ("simulate --until 90", "such as 90s"),
        ("simulate --set weight", "KEY=VALUE"),
        ("simulate --node 1x8g:4", "--nodes"),
    ] {
        let run = desk.run(arguments);
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.contains(complaint),
            "{run}"
        );
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::with(&[("pools.xml", FAIR)]);
    let events = if cfg!(unix) { "simulate --events /dev/stdout" } else { "simulate" };
    for arguments in ["simulate", "simulate --json", "check pools.xml", events] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(desk.command(arguments).stdout(writer));
        assert_eq!((run.status, run.stderr.as_str()), (0, ""), "{arguments}");
    }
}

#[test]
fn offers_are_logged_at_trace_but_not_at_debug() {
    let desk = Desk::with(&[("pools.xml", FAIR), ("jobs.json", &job("a", "etl", 0, 1, 10))]);
    let simulate = "simulate pools.xml --workload jobs.json --nodes 1x8g:8 --json";
    let at = |level| Run::of(desk.command(simulate).env("RUST_LOG", level));
    assert!(at("trace").stderr.contains("Node offered to app"));
    assert!(!at("debug").stderr.contains("Node offered to app"));
    assert_eq!(at("trace").stdout, desk.run(simulate).stdout);
}

#[test]
fn no_escape_in_an_input_reaches_the_terminal() {
    // XML forbids the escape character itself, but not the one-byte control sequence introducer.
    let queues = "<allocations>\n<queue name='a\u{9b}2J'><b\u{e9}/></queue></allocations>";
    let jobs = [job("x\u{1b}[2J", "q\u{1b}[2J", 0, 1, 600), job("y\u{1b}[2J", "..\u{1b}", 0, 1, 1)]
        .concat();
    let desk = Desk::with(&[("\u{1b}.xml", queues), ("jobs.json", &jobs)]);
    for arguments in [
        "check \u{1b}.xml --nodes 1x8g:8 --set niddy.\u{1b}=1",
        "simulate \u{1b}.xml --nodes 1x8g:8 --workload jobs.json --until 1m",
    ] {
        let shown = Run::of(desk.command(arguments).env("RUST_LOG", "trace")).to_string();
        assert!(shown.contains(r"a\u{9b}2J") && !shown.contains(['\u{1b}', '\u{9b}']), "{shown:?}");
    }
}

#[test]
fn completions_and_manual_pages_are_generated_for_a_release() {
    let desk = Desk::with(&[]);
    assert_eq!(desk.run("generate out").status, 0);
    for file in [
        "completions/niddy.bash",
        "completions/_niddy",
        "completions/niddy.fish",
        "man/niddy-simulate.1",
    ] {
        assert!(desk.read(&format!("out/{file}")).contains("workload"), "{file}");
    }
    assert!(!desk.run("--help").stdout.contains("generate"));
}
