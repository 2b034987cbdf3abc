//! Compares the two sides on a range of seeds.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use crate::coverage::Coverage;
use crate::{Finding, Generator, Hadoop, play, shrink};

/// How many differing seeds are listed.
const LISTED: usize = 12;

/// A range of one generator's seeds.
pub struct Batch {
    /// Makes the scenarios.
    pub generator: Generator,
    /// Which ones.
    pub seeds: Range<u64>,
    /// How many runs of Hadoop shrinking may take.
    pub shrink_runs: usize,
    /// Whether to show that each feature mattered, which takes further runs of our side.
    pub coverage: bool,
    /// Whether to leave out the seeds whose answers would have to come from Java.
    pub cached_only: bool,
}

impl Batch {
    /// Prints what was compared, and the earliest difference after shrinking it. Its scenario is
    /// saved in `folder`. Returns whether the sides agreed everywhere.
    pub fn run(&self, hadoop: &mut Hadoop, folder: &Path, out: &mut impl Write) -> Result<bool> {
        let name = self.generator.suite().name();
        let mut coverage = Coverage::new(self.generator.suite());
        let mut differing = Vec::new();
        let mut earliest: Option<(u64, Finding)> = None;
        let mut count = 0;
        for seed in self.seeds.clone() {
            let mut generated = self.generator.generate(seed);
            if self.cached_only && !hadoop.has_answer(&generated.scenario) {
                continue;
            }
            count += 1;
            let answer = hadoop
                .answer(&generated.scenario)
                .with_context(|| format!("{name} seed {seed}"))?;
            let ours = play(&generated.scenario);
            if answer.difference(&ours).is_none() {
                generated.features.retain(|_| self.coverage);
                coverage.add(seed, &generated, &answer);
            } else if let Some(finding) = Finding::new(generated.scenario, answer, &ours) {
                differing.push(seed);
                if differing.len() <= LISTED {
                    writeln!(out, "{name} seed {seed} differs: {}", finding.summary())?;
                }
                save(&finding, &folder.join(format!("{name}-{seed}.jsonl")))?;
                if earliest
                    .as_ref()
                    .is_none_or(|(_, best)| finding.difference.step < best.difference.step)
                {
                    earliest = Some((seed, finding));
                }
            }
        }
        if let Some((seed, finding)) = earliest {
            let file = folder.join(format!("{name}-{seed}.jsonl"));
            explain(hadoop, finding, self.shrink_runs, &file, out)?;
        }
        self.summarise(&coverage, count, &differing, out)?;
        Ok(differing.is_empty())
    }

    fn summarise(
        &self,
        coverage: &Coverage,
        count: usize,
        differing: &[u64],
        out: &mut impl Write,
    ) -> Result<()> {
        let name = self.generator.suite().name();
        let (agreed, grants, short) =
            (count - differing.len(), coverage.count("grant"), coverage.cut_short());
        writeln!(
            out,
            "{name}: {agreed} of {count} scenarios agree, in {grants} grants; {short} excluded or cut short"
        )?;
        if !differing.is_empty() {
            writeln!(out, "  seeds that differ: {differing:?}")?;
        }
        for (cause, seeds) in coverage.causes() {
            writeln!(out, "  Hadoop stopped in {}, with {cause}: seeds {seeds:?}", seeds.len())?;
        }
        if coverage.patched > 0 {
            writeln!(out, "  a patch of Hadoop acted in {}:", coverage.patched)?;
        }
        for (patch, scenarios) in &coverage.patches {
            writeln!(out, "    {scenarios:5} {patch}")?;
        }
        if self.coverage {
            write!(out, "{coverage}")?;
            match coverage.unexercised().as_slice() {
                [] => writeln!(out, "  every feature was exercised")?,
                names => writeln!(out, "  not exercised: {}", names.join(", "))?,
            }
        }
        Ok(())
    }
}

/// Saves a finding's scenario in `file` and prints it, after shrinking it if `runs` is not 0.
pub fn explain(
    hadoop: &mut Hadoop,
    finding: Finding,
    runs: usize,
    file: &Path,
    out: &mut impl Write,
) -> Result<()> {
    let finding = shrink(finding, runs, |scenario| {
        let ((answer, _), ours) = (hadoop.play(&scenario)?, play(&scenario));
        Ok(Finding::new(scenario, answer, &ours))
    })?;
    save(&finding, file)?;
    if runs > 0 {
        write!(out, "\n{finding}")?;
    }
    writeln!(out, "to see it again: cargo xtask parity play {}\n", file.display())?;
    Ok(())
}

/// The report goes beside the scenario, since playing one that was cut short takes Java again.
fn save(finding: &Finding, file: &Path) -> Result<()> {
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| std::fs::write(file, finding.scenario.to_string()))
        .and_then(|()| std::fs::write(file.with_extension("txt"), finding.to_string()))
        .with_context(|| format!("cannot write {}", file.display()))
}
