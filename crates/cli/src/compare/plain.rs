//! A comparison, for a person. It holds no wall-clock time, so it can be kept as a snapshot.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::io::{self, Write};

use niddy_advice::{Comparison, Difference, Loss, describe_loop};
use niddy_records::Millis;
use niddy_simulator::Ending;

use crate::arguments::Compare;
use crate::table::Column::{Figure, Text};
use crate::table::Table;
use crate::text::{
    count, number, printable, signed_duration, some_of, time, write_assumptions, write_warnings,
};

/// How many settings, moves or causes are listed.
const MOST_LISTED: usize = 20;

pub(super) fn write(
    out: &mut dyn Write,
    comparison: &Comparison,
    asked: &Compare,
) -> io::Result<()> {
    let Comparison { before, after, .. } = comparison;
    write_warnings(out, &before.warnings)?;
    for (name, side) in [("Before:", before), ("After:", after)] {
        let (nodes, rules) = (count(side.nodes as u64, "node"), side.report.rules);
        let cut = (side.report.ending == Ending::TimeLimit)
            .then(|| format!(", stopped at {}", time(Some(side.report.end_ms))));
        let (scheduler, cut) = (&side.scheduler, cut.unwrap_or_default());
        writeln!(out, "{name:<8}{scheduler} on {nodes}, under the {rules} rules{cut}")?;
        side.files.iter().try_for_each(|file| writeln!(out, "{:<8}{}", "", printable(file)))?;
    }
    write_losses(out, "Newly rejected", &comparison.newly_rejected)?;
    write_losses(out, "No longer finishing", &comparison.newly_unfinished)?;
    if let Some(found) = &after.report.preemption_loop {
        writeln!(out, "\n{}", printable(&describe_loop(found)))?;
    }
    let settings = comparison.settings.iter().map(|it| {
        let [old, new] = [&it.before, &it.after].map(|it| it.as_deref().unwrap_or("not set"));
        format!("{}: {old} → {new}", it.key)
    });
    write_list(out, "Changed", settings)?;
    write_differences(out, "queue", &comparison.changes)?;
    write_differences(out, "user", &comparison.user_changes)?;
    let routes = comparison.routes().into_iter();
    write_list(
        out,
        "Moved",
        routes.map(|((from, to), jobs)| format!("{from} → {to}: {}", count(jobs, "job"))),
    )?;
    if let Some(fidelity) = comparison.fidelity() {
        writeln!(out, "\n{fidelity}")?;
    }
    write_assumptions(out, &comparison.assumptions())?;
    write_verdict(out, comparison, asked)
}

fn write_list(
    out: &mut dyn Write,
    title: &str,
    mut lines: impl ExactSizeIterator<Item = String>,
) -> io::Result<()> {
    if lines.len() > 0 {
        writeln!(out, "\n{title}:")?;
    }
    lines
        .by_ref()
        .take(MOST_LISTED)
        .try_for_each(|line| writeln!(out, "  {}", printable(&line)))?;
    match lines.len() {
        0 => Ok(()),
        more => writeln!(out, "  and {} more, which --json lists", number(more as u64)),
    }
}

fn write_losses(out: &mut dyn Write, title: &str, jobs: &[Loss]) -> io::Result<()> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for job in jobs {
        by_cause.entry(&job.message).or_default().push(&job.id);
    }
    let mut causes = Vec::from_iter(by_cause);
    causes.sort_by_key(|(_, ids)| Reverse(ids.len()));
    let lines = causes.iter().map(|(message, ids)| format!("{}: {message}", some_of(ids)));
    write_list(out, &format!("{title}, {}", count(jobs.len() as u64, "job")), lines)
}

pub(crate) fn write_differences(
    out: &mut dyn Write,
    kind: &'static str,
    all: &[Difference],
) -> io::Result<()> {
    let noticeable = Difference::noticeable(all);
    let headings = ["jobs", "wait p95", "change", "run p50", "change", "run p95", "change"];
    let mut table =
        Table::new([Text(kind)].into_iter().chain(headings.map(Figure)).chain([Text("")]));
    for difference @ Difference { before, after, .. } in &noticeable {
        let jobs = match before.applications == after.applications {
            true => number(after.applications),
            false => format!("{} → {}", number(before.applications), number(after.applications)),
        };
        let times = [
            change(difference, before.wait_p95_ms, after.wait_p95_ms),
            change(difference, before.runtime_p50_ms, after.runtime_p50_ms),
            change(difference, before.runtime_p95_ms, after.runtime_p95_ms),
        ];
        let verdict = match difference.outcome() {
            Ordering::Less => "loses",
            Ordering::Greater => "gains",
            Ordering::Equal => "",
        };
        let cells = [difference.label(), jobs].into_iter().chain(times.into_iter().flatten());
        table.row(cells.chain([verdict.to_owned()]));
    }
    writeln!(out)?;
    if !noticeable.is_empty() {
        write!(out, "{table}")?;
    }
    match all.len() - noticeable.len() {
        0 => Ok(()),
        same => writeln!(out, "No change for {}.", count(same as u64, kind)),
    }
}

fn change(difference: &Difference, before: Option<Millis>, after: Option<Millis>) -> [String; 2] {
    match difference.change_ms(before, after) {
        Some(-999..=999) => [time(after), String::new()],
        change => [
            format!("{} → {}", time(before), time(after)),
            change.map(signed_duration).unwrap_or_default(),
        ],
    }
}

fn write_verdict(out: &mut dyn Write, comparison: &Comparison, asked: &Compare) -> io::Result<()> {
    let limit = time(asked.fail_above);
    match comparison.passed {
        None if asked.drop_nodes.is_some() => {
            writeln!(
                out,
                "\nTo find how many nodes can go, say what delay is acceptable: --fail-above 5m"
            )?;
        }
        None => {}
        Some(true) => writeln!(
            out,
            "\nPassed: no job is lost, and no queue's 95th percentiles rise by over {limit}."
        )?,
        Some(false) => {
            let lost = (comparison.newly_rejected.len() + comparison.newly_unfinished.len()) as u64;
            let lost = (lost > 0).then(|| format!("{} would not get done", count(lost, "job")));
            let lines =
                lost.into_iter().chain(comparison.regressions.iter().map(ToString::to_string));
            write_list(
                out,
                &format!("Failed, with --fail-above {limit}"),
                Vec::from_iter(lines).into_iter(),
            )?;
        }
    }
    comparison.spare_nodes.iter().try_for_each(|spare| writeln!(out, "{spare}"))
}
