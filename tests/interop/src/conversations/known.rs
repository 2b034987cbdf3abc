//! The answers that are known to differ from Hadoop's. Each has a row in `docs/server.md`, with why.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use regex_lite::Regex;

use crate::Suite;
use crate::site::Policy;

/// One way in which an answer may differ. All its texts but the name are patterns.
struct Difference {
    name: &'static str,
    only: Option<Policy>,
    /// What must be among Hadoop's lines up to this one.
    after: &'static str,
    /// What Hadoop's line has.
    line: &'static str,
    /// The parts that may differ, in Hadoop's line and in ours. The rest must still agree.
    parts: [&'static str; 2],
    /// Whether the two clusters are no longer alike, so that the rest cannot be compared.
    is_final: bool,
}

const ANY: Difference =
    Difference { name: "", only: None, after: "", line: "", parts: ["", ""], is_final: false };
const DRAIN: &str = r"Exclude\(Some\(\d\), 2\)\): done";

const DIFFERENCES: &[Difference] = &[
    Difference {
        name: "refused-in-the-call",
        line: "refused",
        parts: ["call=done", "call=(YarnException|40[03])"],
        ..ANY
    },
    Difference {
        name: "several-faults",
        line: r"(to (nope|closed).*(9999 MB|gpu|nope)|9999 MB.*(gpu|nope)).*refused",
        parts: [r"call=\w+", r"call=\w+"],
        ..ANY
    },
    Difference {
        name: "several-faults",
        after: "Stricter",
        line: r"to (root\.)?b, (9999 MB|.*gpu|.*nope).*refused",
        parts: [r"call=\w+"; 2],
        ..ANY
    },
    Difference { name: "server-error", line: "^Rest", parts: [": 50[03]$", ": 40[034]$"], ..ANY },
    Difference {
        name: "attempts-are-private",
        line: r"^Rest.*(Attempts|Containers)",
        parts: [r": \[.*", ": 403$"],
        ..ANY
    },
    Difference {
        name: "right-to-submit",
        line: "^rights",
        parts: [r"(1, )?2\]", r"1, 2\]"],
        ..ANY
    },
    Difference {
        name: "wrong-allocation-file",
        only: Some(Policy::Fair),
        line: r"Edit\(Wrong\)",
        parts: ["done", "YarnException"],
        ..ANY
    },
    Difference { name: "draining-size", after: DRAIN, parts: [r", size=\d+", "$"], ..ANY },
    Difference {
        name: "size-at-registration",
        after: "Resize",
        line: "Register",
        parts: [", size=65536", "$"],
        ..ANY
    },
    Difference {
        name: "draining-size",
        after: DRAIN,
        parts: [r"^n\d: Some\(\([48], \d+"; 2],
        ..ANY
    },
    Difference {
        name: "stale-headroom",
        only: Some(Policy::Capacity),
        after: r"(?s)Submit.*(AddLabel|RemoveLabel|Edit\(Wrong)",
        parts: [r"headroom=\d+"; 2],
        ..ANY
    },
    Difference {
        name: "stale-headroom",
        only: Some(Policy::Capacity),
        line: r#"Ask\(.*"gpu""#,
        parts: ["headroom=0", r"headroom=\d+"],
        ..ANY
    },
    Difference {
        name: "stale-headroom",
        only: Some(Policy::Capacity),
        after: DRAIN,
        parts: [r"headroom=\d+", "headroom=0"],
        ..ANY
    },
    Difference {
        name: "end-of-unstarted",
        after: r"(?s)granted \[job.*Node\(\d, Register\)",
        parts: [r", ended \[job\d+\]", "$"],
        ..ANY
    },
    Difference {
        name: "master-of-no-size",
        after: "size=0",
        parts: [": carry on", r": carry on; job\d+_0[2-9]_000001 is launched[^;]*"],
        is_final: true,
        ..ANY
    },
    Difference {
        name: "master-of-no-size",
        line: "with 0 MB",
        parts: [".+"; 2],
        is_final: true,
        ..ANY
    },
    Difference {
        name: "master-of-no-size",
        after: "size=0",
        line: "pendingMB=0 .*containersPending=[1-9]",
        parts: ["pendingMB=0", r"pendingMB=\d+"],
        is_final: true,
        ..ANY
    },
    Difference {
        name: "node-told-twice",
        line: r"nodes \[.*(n0 .*n0|n1 .*n1|n2 .*n2)",
        parts: [r"n\d [48] Some\(1\)|, "; 2],
        ..ANY
    },
    Difference {
        name: "relabelled-use",
        only: Some(Policy::Capacity),
        after: r"(?s)Submit.*[^de]Label\(\d, \S*: done",
        line: "^metrics",
        parts: [r"(totalMB|allocatedMB|containersAllocated)=\S+"; 2],
        ..ANY
    },
    Difference {
        name: "unhealthy-drain",
        after: r"Node\(\d, Health\(false\)\)",
        line: r"^Node.*Heartbeats",
        parts: [": carry on$", ": action 2$"],
        is_final: true,
        ..ANY
    },
    Difference {
        name: "failed-masters-container",
        after: "FailAttempt.*keeping containers",
        parts: [".+"; 2],
        is_final: true,
        ..ANY
    },
];

/// How one conversation went.
#[derive(Default)]
pub(super) struct Comparison {
    /// The conversation with both answers wherever they differ in no known way, if they do.
    pub(super) unexplained: Option<String>,
    met: BTreeSet<&'static str>,
    answers_compared: usize,
}

/// The differences under one policy, each with its patterns.
pub(super) struct Known(Vec<(&'static Difference, [Regex; 4])>);

impl Known {
    pub(super) fn new(policy: Policy) -> Result<Self> {
        let compile = |it: &'static Difference| {
            let [after, line, theirs, ours] =
                [it.after, it.line, it.parts[0], it.parts[1]].map(Regex::new);
            Ok((it, [after?, line?, theirs?, ours?]))
        };
        let own = DIFFERENCES.iter().filter(|it| it.only.is_none_or(|only| only == policy));
        own.map(compile).collect::<Result<_>>().map(Self)
    }

    pub(super) fn compare(&self, theirs: &[String], ours: &[String]) -> Comparison {
        let (mut comparison, mut text, mut agrees) = (Comparison::default(), String::new(), true);
        for at in 0..theirs.len().max(ours.len()) {
            let [their, our] = [theirs, ours].map(|it| it.get(at).map_or("", String::as_str));
            let Some(met) = self.explain(&theirs[..theirs.len().min(at + 1)], their, our) else {
                (text, agrees) = (text + &format!("  Hadoop {their}\n  niddy  {our}\n"), false);
                continue;
            };
            text += &format!("         {their}\n");
            comparison.met.extend(met.iter().map(|it| it.name));
            comparison.answers_compared += 1;
            if met.iter().any(|it| it.is_final) {
                break;
            }
        }
        Comparison { unexplained: (!agrees).then_some(text), ..comparison }
    }

    /// The differences that it takes to explain two answers, if they do.
    fn explain(
        &self,
        so_far: &[String],
        theirs: &str,
        ours: &str,
    ) -> Option<Vec<&'static Difference>> {
        let (mut rest, mut met) = ([theirs, ours].map(str::to_owned), Vec::new());
        for (difference, [after, line, their_part, our_part]) in &self.0 {
            if rest[0] == rest[1] {
                break;
            }
            let found = |part: &Regex, text: &str| {
                Vec::from_iter(part.find_iter(text).map(|it| it.as_str().to_owned()))
            };
            let parts = [found(their_part, &rest[0]), found(our_part, &rest[1])];
            if line.is_match(theirs)
                && parts.iter().all(|it| !it.is_empty())
                && parts[0].concat() != parts[1].concat()
                && after.is_match(&so_far.join("\n"))
            {
                rest = [
                    their_part.replace_all(&rest[0], "").into(),
                    our_part.replace_all(&rest[1], "").into(),
                ];
                met.push(*difference);
            }
        }
        (rest[0] == rest[1]).then_some(met)
    }
}

/// Says how many answers were compared, and how many conversations met each known difference.
pub(super) fn print_counts(suite: &Suite, comparisons: &[Comparison]) {
    let mut counts = BTreeMap::<_, usize>::new();
    comparisons
        .iter()
        .flat_map(|it| &it.met)
        .for_each(|name| *counts.entry(name).or_default() += 1);
    let answers: usize = comparisons.iter().map(|it| it.answers_compared).sum();
    println!("{suite}: {answers} answers agree, but for these differences: {counts:?}");
}
