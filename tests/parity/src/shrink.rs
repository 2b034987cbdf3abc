//! Makes a scenario on which the two sides differ small enough to read, and prints it.

use std::collections::BTreeSet;
use std::fmt;
use std::mem::discriminant;

use anyhow::Result;

use crate::answer::{Answer, Difference, kind};
use crate::scenario::{Action, Scenario};

/// How many steps before the differing one are printed.
const SHOWN_STEPS: usize = 60;

/// A scenario on which the two sides differ.
#[derive(Clone, Debug)]
pub struct Finding {
    /// It ends with the step that differs.
    pub scenario: Scenario,
    /// Hadoop's answer.
    pub hadoop: Answer,
    /// The first difference.
    pub difference: Difference,
}

impl Finding {
    /// None if the answers agree.
    pub fn new(mut scenario: Scenario, hadoop: Answer, niddy: &Answer) -> Option<Self> {
        let difference = hadoop.difference(niddy)?;
        scenario.steps.truncate(difference.step);
        Some(Self { scenario, hadoop, difference })
    }

    /// The difference alone, in a few lines.
    pub fn summary(&self) -> String {
        let Difference { step, at, .. } = self.difference;
        let [hadoop, niddy] = self.difference.disputed().map(|facts| match facts.len() {
            0 => "nothing".to_owned(),
            1..=4 => facts.join("; "),
            count => format!("{}; and {} more", facts[..4].join("; "), count - 4),
        });
        format!("step {step} at {at} ms\n    Hadoop: {hadoop}\n    niddy:  {niddy}")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scenario { setup, steps } = &self.scenario;
        if !setup.labels.is_empty() {
            writeln!(out, "labels, and whether exclusive: {:?}", setup.labels)?;
        }
        setup.files.iter().try_for_each(|(name, text)| write_file(out, name, text))?;
        let hidden = steps.len().saturating_sub(SHOWN_STEPS);
        writeln!(out, "steps {} to {}, and what both sides decided:", hidden + 1, steps.len())?;
        let agreed = |(step, at, _): &(usize, u64, &str)| {
            (*step, *at) < (self.difference.step, self.difference.at)
        };
        let mut facts =
            self.hadoop.facts().skip_while(|fact| fact.0 <= hidden).take_while(agreed).peekable();
        for (step, number) in steps.iter().zip(1..).skip(hidden) {
            // Periodic work that came due before a step belongs to it.
            while let Some((_, at, fact)) =
                facts.next_if(|fact| fact.0 == number && fact.1 < step.at)
            {
                writeln!(out, "         at {at}: {fact}")?;
            }
            if let Action::Reload { files } = &step.action {
                writeln!(out, "{number:5} reload at {}", step.at)?;
                files.iter().try_for_each(|(name, text)| write_file(out, name, text))?;
            } else {
                writeln!(out, "{number:5} {}", step.to_string().replace('"', ""))?;
            }
            while let Some((_, _, fact)) = facts.next_if(|fact| fact.0 == number) {
                if kind(fact) != "queue" {
                    writeln!(out, "         {fact}")?;
                }
            }
        }
        for (name, step) in self.hadoop.patches().filter(|(_, step)| *step <= steps.len()) {
            writeln!(out, "the patch {name} first acted at step {step}")?;
        }
        writeln!(out, "first difference: {}", self.summary())
    }
}

/// Prints a generated properties file as `key = value`, and any other as it is.
fn write_file(out: &mut fmt::Formatter<'_>, name: &str, text: &str) -> fmt::Result {
    writeln!(out, "{name}:")?;
    for line in text.lines().filter(|line| !line.ends_with("configuration>")) {
        let property = line.strip_prefix("<property><name>").and_then(|line| {
            line.strip_suffix("</value></property>")?.split_once("</name><value>")
        });
        match property {
            Some((key, value)) => writeln!(out, "    {key} = {value}")?,
            None => writeln!(out, "    {line}")?,
        }
    }
    Ok(())
}

/// Drops applications, nodes, steps, settings and asks for as long as a difference of the same
/// kind remains. `compare` plays both sides, and is called at most `budget` times.
pub fn shrink(
    finding: Finding,
    budget: usize,
    compare: impl FnMut(Scenario) -> Result<Option<Finding>>,
) -> Result<Finding> {
    let mut shrinker = Shrinker { best: finding, budget, compare };
    loop {
        let before = shrinker.best.scenario.clone();
        shrinker.drop_steps(|_, action| app_of(action))?;
        shrinker.drop_steps(|_, action| node_of(action).map(str::to_owned))?;
        // All the steps of one kind, which is known by its first step.
        let kinds = Vec::from_iter(before.steps.iter().map(|step| discriminant(&step.action)));
        shrinker.drop_steps(|_, action| kinds.iter().position(|&it| it == discriminant(action)))?;
        shrinker.drop_settings()?;
        shrinker.drop_steps(|index, _| Some(index))?;
        shrinker.drop_asks()?;
        if shrinker.best.scenario == before {
            return Ok(shrinker.best);
        }
    }
}

struct Shrinker<F> {
    best: Finding,
    budget: usize,
    compare: F,
}

impl<F: FnMut(Scenario) -> Result<Option<Finding>>> Shrinker<F> {
    /// Drops groups of steps: those to which `group` gives the same name.
    fn drop_steps<K: Ord + Clone>(
        &mut self,
        group: impl Fn(usize, &Action) -> Option<K>,
    ) -> Result<()> {
        let steps = self.best.scenario.steps.iter().enumerate();
        let groups = steps.filter_map(|(index, step)| group(index, &step.action)).collect();
        self.drop_parts(groups, |scenario, gone| {
            let mut index = 0..;
            scenario.steps.retain(|step| {
                index
                    .next()
                    .and_then(|index| group(index, &step.action))
                    .is_none_or(|name| !gone.contains(&name))
            });
        })
    }

    fn drop_settings(&mut self) -> Result<()> {
        // These say what is being compared, or are half of an element.
        let needed = [
            "scheduler.class",
            "asynchronously",
            "sorting-interval",
            "yarn.resource-types<",
            ".queues<",
        ];
        let mut lines = BTreeSet::new();
        for text in self.best.scenario.files_mut().flat_map(|files| files.values()) {
            let whole =
                |line: &&str| line.contains("/>") || line.find("</").is_some_and(|at| at > 0);
            let optional = |line: &&str| !needed.iter().any(|key| line.contains(key));
            lines.extend(
                text.split_inclusive('\n').filter(whole).filter(optional).map(String::from),
            );
        }
        self.drop_parts(lines, |scenario, gone| scenario.drop_settings(|line| gone.contains(line)))
    }

    fn drop_asks(&mut self) -> Result<()> {
        let mut asks = BTreeSet::new();
        for (index, step) in self.best.scenario.steps.iter().enumerate() {
            if let Action::Allocate(allocate) = &step.action {
                asks.extend(allocate.asks.iter().map(|ask| (index, ask.id, ask.place != "*")));
            }
        }
        self.drop_parts(asks, |scenario, gone| {
            for (index, step) in scenario.steps.iter_mut().enumerate() {
                let Action::Allocate(allocate) = &mut step.action else { continue };
                // Hosts and racks go before their `*`, or with it.
                allocate.asks.retain(|ask| {
                    !gone.contains(&(index, ask.id, false))
                        && !gone.contains(&(index, ask.id, ask.place != "*"))
                });
            }
        })
    }

    /// Tries to do without halves of `parts`, then quarters, and so on. No one call may use more
    /// than half of the budget that is left.
    fn drop_parts<K: Ord + Clone>(
        &mut self,
        parts: BTreeSet<K>,
        remove: impl Fn(&mut Scenario, &BTreeSet<K>),
    ) -> Result<()> {
        let (original, floor) = (self.best.scenario.clone(), self.budget / 2);
        let mut gone = BTreeSet::new();
        let mut width = parts.len();
        while width > 1 || (width == 1 && parts.len() == 1) {
            width = if parts.len() == 1 { 0 } else { width.div_ceil(2) };
            let rest: Vec<_> = parts.difference(&gone).cloned().collect();
            for chunk in rest.chunks(width.max(1)) {
                let more = gone.iter().chain(chunk).cloned().collect();
                let mut candidate = original.clone();
                remove(&mut candidate, &more);
                candidate.steps.truncate(self.best.scenario.steps.len());
                if self.budget <= floor {
                    return Ok(());
                } else if candidate == self.best.scenario || self.keeps_differing(candidate)? {
                    gone = more;
                }
            }
        }
        Ok(())
    }

    fn keeps_differing(&mut self, candidate: Scenario) -> Result<bool> {
        self.budget -= 1;
        let found = (self.compare)(candidate)?;
        let same = found.filter(|found| found.difference.kind() == self.best.difference.kind());
        Ok(same.map(|found| self.best = found).is_some())
    }
}

fn app_of(action: &Action) -> Option<u32> {
    match action {
        Action::Submit(submission) => Some(submission.app),
        Action::Allocate(allocate) => Some(allocate.app),
        Action::Unregister { app }
        | Action::StopMaster { app, .. }
        | Action::Expire { app }
        | Action::Kill { app }
        | Action::Move { app, .. }
        | Action::Prioritize { app, .. } => Some(*app),
        _ => None,
    }
}

fn node_of(action: &Action) -> Option<&str> {
    match action {
        Action::AddNode { node, .. }
        | Action::RemoveNode { node }
        | Action::ResizeNode { node, .. }
        | Action::RelabelNode { node, .. }
        | Action::Heartbeat { node, .. } => Some(node),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Generator, Suite};

    /// Two imaginary sides that differ when application 5 is submitted, if node2 has joined and
    /// there are weights.
    fn compare(scenario: Scenario) -> Result<Option<Finding>> {
        let steps = || scenario.steps.iter().map(|step| &step.action);
        let joined =
            steps().any(|action| matches!(action, Action::AddNode { node, .. } if node == "node2"));
        let weighted = scenario.setup.files["fair-scheduler.xml"].contains("<weight>");
        let submitted =
            steps().position(|action| matches!(action, Action::Submit(app) if app.app == 5));
        let Some(index) = submitted.filter(|_| joined && weighted) else { return Ok(None) };
        let hadoop = Answer::parse(&format!("{} 0 reject app5", index + 1))?;
        Ok(Finding::new(scenario, hadoop, &Answer::default()))
    }

    #[test]
    fn shrinking_leaves_only_what_the_difference_needs() {
        let features = Some(vec!["weights".into(), "minimums".into()]);
        let generator = Generator::new(Suite::Fair).with_features(features, Vec::new()).unwrap();
        let finding = compare(generator.generate(1).scenario).unwrap().unwrap();
        assert!(finding.scenario.steps.len() > 20);

        let small = shrink(finding, 300, compare).unwrap();
        assert_eq!(small.scenario.steps.len(), 2);
        let file = &small.scenario.setup.files["fair-scheduler.xml"];
        assert!(file.contains("<weight>") && !file.contains("<minResources>"), "{file}");
        assert!(small.to_string().ends_with("Hadoop: reject app5\n    niddy:  nothing\n"));
    }
}
