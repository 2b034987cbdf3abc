//! What one side decided, and where two sides first differ.
//!
//! An answer has one fact a line: the number of the step, the time, and then one of these.
//! `app3.7` is the seventh container that application 3 was granted.
//!
//! | fact | meaning |
//! |---|---|
//! | `accept APP QUEUE PRIORITY`, `reject APP`, `done APP STATE` | an application's life |
//! | `grant CONTAINER NODE SIZE PRIORITY/ID`, `end CONTAINER STATUS` | a container's life |
//! | `reserve NODE APP SIZE`, `unreserve NODE` | a node's reservation |
//! | `mark CONTAINER`, `warn CONTAINER` | chosen for preemption; its master is told |
//! | `headroom APP SIZE`, `refuse APP` | the reply to a master or a user |
//! | `move APP QUEUE`, `priority APP N`, `reload VERDICT` | a change that was asked for |
//! | `FIGURE OWNER VALUE` | a look saw this figure change; `none` is zero or gone |
//! | `patch NAME` | this patch of Hadoop acted for the first time; it is not compared |
//! | `invalid WHY`, `crash WHY` | the files did not load; the run ended in an exception |

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};

/// The facts of one run, in an order that both sides share.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    moments: Vec<Moment>,
    /// The step and time at which each patch first acted.
    patches: BTreeMap<String, (usize, u64)>,
}

/// The facts of one millisecond of one step: grants in the order made, then the rest sorted.
#[derive(Clone, Debug, Default, PartialEq)]
struct Moment {
    step: usize,
    at: u64,
    facts: Vec<String>,
}

/// The first moment at which the two sides disagree.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The step, from 1. Loading the configuration is step 0.
    pub step: usize,
    /// The time, which is before the step's own if periodic work differed.
    pub at: u64,
    /// Hadoop's facts.
    pub hadoop: Vec<String>,
    /// Ours.
    pub niddy: Vec<String>,
}

/// A fact's first word.
pub(crate) fn kind(fact: &str) -> &str {
    fact.split(' ').next().unwrap_or_default()
}

/// Collects facts as they happen.
#[derive(Debug, Default)]
pub(crate) struct Recorder {
    answer: Answer,
    open: Moment,
    /// Each node's last `reserve` or `unreserve`, before the open moment and within it.
    reservations: BTreeMap<String, String>,
    changes: BTreeMap<String, String>,
}

impl Recorder {
    pub(crate) fn say(&mut self, step: usize, at: u64, fact: String) {
        if let Some(name) = fact.strip_prefix("patch ") {
            self.answer.patches.insert(name.to_owned(), (step, at));
            return;
        }
        if (step, at) != (self.open.step, self.open.at) {
            self.close();
            (self.open.step, self.open.at) = (step, at);
        }
        let mut words = fact.split(' ');
        match (words.next(), words.next()) {
            (Some("reserve" | "unreserve"), Some(node)) => {
                self.changes.insert(node.to_owned(), fact);
            }
            // Hadoop's scheduler goes on reporting the priority that it admitted the application with.
            (Some("priority"), Some(app)) => self.open.facts.push(format!("priority {app}")),
            _ => self.open.facts.push(fact),
        }
    }

    /// Hadoop's reservations can only be seen between calls, so a moment keeps their net change.
    fn close(&mut self) {
        for (node, fact) in std::mem::take(&mut self.changes) {
            let before = self.reservations.insert(node, fact.clone());
            if before.map_or(kind(&fact) == "reserve", |before| before != fact) {
                self.open.facts.push(fact);
            }
        }
        let mut moment = std::mem::take(&mut self.open);
        fn rank(fact: &str) -> Option<&str> {
            (kind(fact) != "grant").then_some(fact)
        }
        moment.facts.sort_by(|a, b| rank(a).cmp(&rank(b)));
        if !moment.facts.is_empty() {
            self.answer.moments.push(moment);
        }
    }

    pub(crate) fn finish(mut self) -> Answer {
        self.close();
        self.answer
    }
}

impl Answer {
    /// Reads what the referee wrote.
    pub fn parse(text: &str) -> Result<Self> {
        let mut recorder = Recorder::default();
        for line in text.lines() {
            let parts = || {
                let (step, rest) = line.split_once(' ')?;
                let (at, fact) = rest.split_once(' ')?;
                Some((step.parse().ok()?, at.parse().ok()?, fact))
            };
            let (step, at, fact) = parts().with_context(|| format!("{line:?} is not a fact"))?;
            recorder.say(step, at, fact.to_owned());
        }
        Ok(recorder.finish())
    }

    /// Every fact, with its step and time.
    pub fn facts(&self) -> impl Iterator<Item = (usize, u64, &str)> {
        self.moments.iter().flat_map(|moment| {
            moment.facts.iter().map(|fact| (moment.step, moment.at, fact.as_str()))
        })
    }

    /// The patches of Hadoop that acted, each with the step at which it first did.
    pub fn patches(&self) -> impl Iterator<Item = (&str, usize)> {
        self.patches.iter().map(|(name, (step, _))| (name.as_str(), *step))
    }

    /// The step at which the run stopped early, and its `invalid` or `crash` fact.
    pub fn stop(&self) -> Option<(usize, &str)> {
        let last = self.moments.last()?;
        let fact = last.facts.iter().find(|fact| matches!(kind(fact), "invalid" | "crash"))?;
        Some((last.step, fact))
    }

    /// Compares this, Hadoop's answer, with ours. Where Hadoop threw an exception, only the steps
    /// before it count. Two refusals of the files agree, whatever their wording.
    pub fn difference(&self, niddy: &Answer) -> Option<Difference> {
        let end = match (self.stop(), niddy.stop()) {
            (Some((0, _)), Some((0, ours))) if kind(ours) == "invalid" => return None,
            (Some((step, _)), _) if step > 0 => step,
            _ => usize::MAX,
        };
        let mut sides = [self, niddy].map(|side| side.moments.iter().take_while(|m| m.step < end));
        let pair = std::iter::repeat_with(|| [sides[0].next(), sides[1].next()])
            .find(|[theirs, ours]| theirs != ours || theirs.is_none())?;
        let (step, at) = pair.iter().flatten().map(|moment| (moment.step, moment.at)).min()?;
        let [hadoop, niddy] = pair.map(|moment| {
            let moment = moment.filter(|moment| (moment.step, moment.at) == (step, at));
            moment.map(|moment| moment.facts.clone()).unwrap_or_default()
        });
        Some(Difference { step, at, hadoop, niddy })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, (step, at)) in &self.patches {
            writeln!(out, "{step} {at} patch {name}")?;
        }
        self.facts().try_for_each(|(step, at, fact)| writeln!(out, "{step} {at} {fact}"))
    }
}

impl Difference {
    /// The facts that only Hadoop has, and those that only we have. If just the order of the
    /// grants differs, all of them.
    pub fn disputed(&self) -> [Vec<&str>; 2] {
        fn only<'a>(these: &'a [String], those: &[String]) -> Vec<&'a str> {
            these.iter().filter(|fact| !those.contains(fact)).map(String::as_str).collect()
        }
        let disputed = [only(&self.hadoop, &self.niddy), only(&self.niddy, &self.hadoop)];
        if disputed.iter().all(Vec::is_empty) {
            return [only(&self.hadoop, &[]), only(&self.niddy, &[])];
        }
        disputed
    }

    /// The kind of the first disputed fact, which shrinking preserves.
    pub fn kind(&self) -> &str {
        let crash = self.niddy.iter().map(|fact| kind(fact)).find(|kind| *kind == "crash");
        crash.unwrap_or_else(|| self.disputed().concat().first().map_or("", |fact| kind(fact)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differ(hadoop: &str, niddy: &str) -> Option<Difference> {
        Answer::parse(hadoop).unwrap().difference(&Answer::parse(niddy).unwrap())
    }

    #[test]
    fn only_grants_keep_their_order_within_a_moment() {
        assert_eq!(differ("1 5 end a 0\n1 5 end b 0", "1 5 end b 0\n1 5 end a 0"), None);
        let swapped = differ("1 5 grant a\n1 5 grant b", "1 5 grant b\n1 5 grant a").unwrap();
        assert_eq!((swapped.step, swapped.kind()), (1, "grant"));
    }

    #[test]
    fn a_fact_that_is_late_or_missing_differs_at_its_first_time() {
        let late = differ("2 5 mark a", "2 6 mark a").unwrap();
        assert_eq!((late.at, late.disputed()), (5, [vec!["mark a"], vec![]]));
        let extra = differ("1 0 grant a", "1 0 grant a\n4 9 grant b").unwrap();
        assert_eq!((extra.step, extra.disputed()), (4, [vec![], vec!["grant b"]]));
    }

    #[test]
    fn a_moment_keeps_the_net_change_of_a_reservation() {
        let held = "1 0 reserve n a 8:1\n";
        let renewed = format!("{held}2 1 unreserve n\n2 1 reserve n a 8:1");
        assert_eq!(differ(held, &renewed), None);
        assert_eq!(differ(held, &format!("{held}2 1 unreserve n")).unwrap().step, 2);
    }

    #[test]
    fn hadoops_exception_ends_the_comparison_but_ours_is_a_difference() {
        assert_eq!(differ("1 0 grant a\n3 2 crash why", "1 0 grant a\n3 2 grant b"), None);
        assert!(differ("1 0 grant a\n3 2 crash why", "1 0 grant b").is_some());
        assert_eq!(differ("3 2 grant b", "3 2 crash why").unwrap().kind(), "crash");
    }

    #[test]
    fn a_patch_is_noted_and_excuses_nothing() {
        let patched = "1 0 grant a\n1 0 patch some-fault\n1 0 grant b";
        assert_eq!(differ(patched, "1 0 grant a\n1 0 grant b"), None);
        assert!(differ(patched, "1 0 grant a").is_some());
        let saved = Answer::parse(patched).unwrap().to_string();
        assert_eq!(Vec::from_iter(Answer::parse(&saved).unwrap().patches()), [("some-fault", 1)]);
    }

    #[test]
    fn verdicts_must_agree_but_not_their_wording() {
        assert_eq!(differ("0 0 invalid this", "0 0 invalid that"), None);
        assert!(differ("0 0 invalid this", "").is_some());
        assert!(differ("", "0 0 invalid that").is_some());
        assert!(differ("0 0 invalid this", "0 0 crash that").is_some());
    }
}
