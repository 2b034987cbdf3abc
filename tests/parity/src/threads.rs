//! A contended scenario for Capacity's asynchronous mode, in which only the waits can be compared.

use crate::answer::{Answer, kind};
use crate::properties::Properties;
use crate::scenario::{Action, Allocate, Ask, Files, Policy, Scenario, Setup, Step, Submission};

const NODES: u64 = 20;
const APPS: u32 = 30;
const SECONDS: u64 = 60;

/// An application arrives each second and asks for 55 tasks, while the nodes finish 40.
pub fn threaded() -> Scenario {
    let mut steps = Vec::new();
    let mut push = |at, action| steps.push(Step { at, action });
    for index in 0..NODES {
        let (node, rack) = (format!("node{index}"), "/rack".to_owned());
        push(0, Action::AddNode { node: node.clone(), rack, size: vec![16384, 16], label: None });
        for second in 1..SECONDS {
            let (node, end) = (node.clone(), vec![0, 0]);
            let at = second * 1000 + index * 1000 / NODES;
            push(at, Action::Heartbeat { node, end, end_named: Vec::new() });
        }
    }
    for app in 1..=APPS {
        let (queue, user) = (format!("q{}", app % 3), format!("user{}", app % 2));
        let submission = Submission { app, queue, user, ..Submission::default() };
        push(asked_at(app), Action::Submit(submission.into()));
        let ask = Ask { place: "*".into(), size: vec![2048, 1], count: 55, ..Ask::default() };
        let mut asks = vec![ask];
        for at in (asked_at(app)..SECONDS * 1000).step_by(1000) {
            let call = Allocate { app, asks: std::mem::take(&mut asks), ..Allocate::default() };
            push(at, Action::Allocate(call.into()));
        }
    }
    steps.sort_by_key(|step| step.at);
    let (types, labels) = Default::default();
    let setup = Setup {
        policy: Policy::Capacity,
        types,
        labels,
        files: files(),
        threads: true,
        patched: false,
    };
    Scenario { setup, steps }
}

fn asked_at(app: u32) -> u64 {
    3000 + u64::from(app) * 1010
}

fn files() -> Files {
    let mut file = Properties::default();
    for (key, value) in [
        ("maximum-am-resource-percent", "1"),
        ("user-limit-factor", "10"),
        ("root.queues", "q0,q1,q2"),
        ("root.q0.capacity", "50"),
        ("root.q1.capacity", "30"),
        ("root.q2.capacity", "20"),
    ] {
        file.set(format!("yarn.scheduler.capacity.{key}"), value);
    }
    Files::from([("capacity-scheduler.xml".to_owned(), file.text())])
}

/// The time from ask to grant of each task in an answer to [`threaded`], shortest first.
pub fn task_waits(answer: &Answer) -> Vec<u64> {
    let wait = |(_, at, fact): (usize, u64, &str)| {
        let app = fact.strip_prefix("grant app")?.split_once('.')?.0.parse().ok()?;
        Some(at.saturating_sub(asked_at(app)))
    };
    let grants = answer.facts().filter(|(.., fact)| kind(fact) == "grant");
    let mut waits = Vec::from_iter(grants.filter_map(wait));
    waits.sort_unstable();
    waits
}
