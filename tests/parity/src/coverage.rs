//! What a batch of scenarios exercised, and what it left out.

use std::collections::BTreeMap;
use std::fmt;

use crate::answer::{Answer, kind};
use crate::features::{Evidence, Suite};
use crate::generate::Generated;

/// Showing that a feature mattered takes another run, so it stops at this many showings.
const ENOUGH: u32 = 3;

/// The facts that are decisions, as against figures.
const DECISIONS: [&str; 9] =
    ["grant", "end", "reserve", "unreserve", "mark", "accept", "reject", "done", "refuse"];

pub(crate) struct Coverage {
    suite: Suite,
    facts: BTreeMap<String, u64>,
    features: BTreeMap<&'static str, Use>,
    /// The seeds that Hadoop refused or did not finish, by cause.
    cut_short: BTreeMap<String, Vec<u64>>,
    /// In how many scenarios each patch of Hadoop acted, and in how many any did.
    pub(crate) patches: BTreeMap<String, u32>,
    pub(crate) patched: u32,
}

#[derive(Default)]
struct Use {
    drawn: u32,
    tried: u32,
    mattered: u32,
}

impl Coverage {
    pub(crate) fn new(suite: Suite) -> Self {
        Self {
            suite,
            facts: BTreeMap::new(),
            features: BTreeMap::new(),
            cut_short: BTreeMap::new(),
            patches: BTreeMap::new(),
            patched: 0,
        }
    }

    /// Counts a scenario on which both sides gave this answer.
    pub(crate) fn add(&mut self, seed: u64, generated: &Generated, answer: &Answer) {
        for (_, _, fact) in answer.facts() {
            let name =
                if kind(fact) == "end" && fact.ends_with(" -102") { "preempt" } else { kind(fact) };
            match self.facts.get_mut(name) {
                Some(count) => *count += 1,
                None => _ = self.facts.insert(name.to_owned(), 1),
            }
        }
        for (name, _) in answer.patches() {
            *self.patches.entry(name.to_owned()).or_default() += 1;
        }
        self.patched += u32::from(answer.patches().next().is_some());
        if let Some((_, fact)) = answer.stop() {
            let cause: Vec<_> = fact.split(' ').take(3).collect();
            self.cut_short.entry(cause.join(" ")).or_default().push(seed);
            return;
        }
        for feature in self.suite.features().filter(|each| generated.features.contains(each.name)) {
            let coverage = self.features.entry(feature.name).or_default();
            coverage.drawn += 1;
            let says = |first: &str, part: &str| {
                answer.facts().any(|(.., fact)| kind(fact) == first && fact.contains(part))
            };
            let mattered = match &feature.evidence {
                Evidence::Fact(first, part) => says(first, part),
                Evidence::Shape => says("grant", ""),
                _ if coverage.mattered >= ENOUGH => continue,
                other => other.remove(&generated.scenario).is_some_and(|without| {
                    !decisions(&crate::play(&without)).eq(decisions(answer))
                }),
            };
            coverage.tried += 1;
            coverage.mattered += u32::from(mattered);
        }
    }

    pub(crate) fn count(&self, kind: &str) -> u64 {
        self.facts.get(kind).copied().unwrap_or(0)
    }

    /// The features that mattered in no scenario.
    pub(crate) fn unexercised(&self) -> Vec<&'static str> {
        let names = self.suite.features().map(|feature| feature.name);
        names
            .filter(|name| self.features.get(name).is_none_or(|coverage| coverage.mattered == 0))
            .collect()
    }

    pub(crate) fn cut_short(&self) -> usize {
        self.cut_short.values().map(Vec::len).sum()
    }

    /// The causes for which scenarios were excluded or cut short, with their seeds.
    pub(crate) fn causes(&self) -> impl Iterator<Item = (&String, &Vec<u64>)> {
        self.cut_short.iter()
    }
}

fn decisions(answer: &Answer) -> impl Iterator<Item = (u64, &str)> {
    answer
        .facts()
        .filter(|(.., fact)| DECISIONS.contains(&kind(fact)))
        .map(|(_, at, fact)| (at, fact))
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts: Vec<_> =
            self.facts.iter().map(|(kind, count)| format!("{kind} {count}")).collect();
        writeln!(out, "  facts compared: {}", facts.join(", "))?;
        writeln!(out, "  {:24} {:>9}  mattered (of those tried)", "feature", "scenarios")?;
        for feature in self.suite.features() {
            let Use { drawn, tried, mattered } =
                self.features.get(feature.name).unwrap_or(&Use { drawn: 0, tried: 0, mattered: 0 });
            writeln!(out, "  {:24} {drawn:9}  {mattered} of {tried}", feature.name)?;
        }
        Ok(())
    }
}
