//! An explanation, for a person.

use std::io::{self, Write};

use niddy_advice::{Answer, AppResult, Change, Group, Listing, Setting};
use niddy_records::Resource;
use serde::Deserialize;

use crate::table::Column::{Figure, Text};
use crate::table::Table;
use crate::text::{
    count, duration, exact_memory, number, printable, resource, some_of, write_assumptions,
    write_warnings,
};

const MOST_HOLDERS: usize = 8;
const MOST_GROUPS: usize = 20;

pub(super) fn write_answer(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let Answer { app, queue, user, state, .. } = answer;
    write_warnings(out, &answer.warnings)?;
    writeln!(out, "{}", printable(&format!("{app} of {user}, in {queue}: {state}")))?;
    let time = answer.held_ms.map(|time| format!(" for {}", duration(time))).unwrap_or_default();
    let opening = match (&answer.reason, answer.is_held) {
        (None, _) if answer.is_unknown => "Cannot tell".to_owned(),
        (None, _) if !answer.notes.is_empty() => "Waited its turn".to_owned(),
        (None, _) => "No wait".to_owned(),
        (Some(reason), true) if answer.before.is_refused => format!("Refused ({reason})"),
        (Some(reason), true) if answer.is_endless => format!("Held without end ({reason})"),
        (Some(reason), true) => format!("Held{time} ({reason})"),
        (Some(reason), false) => format!("Was held{time} ({reason})"),
    };
    writeln!(
        out,
        "\n{}",
        printable(&format!("{opening}: {}.", answer.cause.trim_end_matches('.')))
    )?;
    write_numbers(out, answer)?;
    answer.notes.iter().try_for_each(|note| writeln!(out, "\n{}", printable(note)))?;
    if let Some(setting) = &answer.setting {
        writeln!(out, "\nSetting:\n  {}", describe(setting))?;
    }
    write_holders(out, answer)?;
    write_remedy(out, answer)?;
    if let Some(diagnostics) = &answer.diagnostics {
        writeln!(out, "\nThe ResourceManager says:\n  {}", printable(diagnostics.trim()))?;
    }
    answer.rules.iter().try_for_each(|rules| writeln!(out, "\nRules: {rules}"))?;
    write_assumptions(out, &answer.assumptions)
}

/// Nothing is rounded, and each type that counts is shown even at zero, so the sums can be checked.
fn write_numbers(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let mut line = |name: &str, text: &str| {
        writeln!(out, "  {}", printable(&format!("{:<14}{text}", name.replace('_', " "))))
    };
    let exactly = |size: &Resource| {
        let amount = |kind: &String| match (kind.as_str(), size.get(kind)) {
            (Resource::MEMORY, megabytes) => exact_memory(megabytes),
            (Resource::VCORES, vcores) => count(vcores.unsigned_abs(), "vcore"),
            (kind, amount) => format!("{} {kind}", number(amount)),
        };
        match answer.counted.as_slice() {
            [] => resource(size),
            kinds => Vec::from_iter(kinds.iter().map(amount)).join(", "),
        }
    };
    for (name, value) in &answer.numbers {
        line(
            name,
            &Resource::deserialize(value).map_or_else(|_| value.to_string(), |it| exactly(&it)),
        )?;
    }
    if answer.counted.len() > 1 && !answer.short_of.is_empty() {
        line("short of", &answer.short_of.join(", ").replace(Resource::MEMORY, "memory"))?;
    }
    for it in answer.reservations.iter().take(MOST_HOLDERS) {
        line("reserved", &format!("{}, for {} of {}", it.node, exactly(&it.size), it.app))?;
    }
    Ok(())
}

fn describe(Setting { key, value, file, line }: &Setting) -> String {
    let place = file.as_ref().zip(*line).map(|(file, line)| format!(", at {file}:{line}"));
    printable(&format!("{key} = {value}{}", place.unwrap_or_default()))
}

fn write_holders(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    if answer.holders.is_empty() {
        return Ok(());
    }
    let mut table = Table::new([
        Text("held by"),
        Text("queue"),
        Text("user"),
        Figure("containers"),
        Figure("size"),
    ]);
    for it in answer.holders.iter().take(MOST_HOLDERS) {
        let names = [&it.id, &it.queue, &it.user].map(String::clone);
        table.row(names.into_iter().chain([number(it.containers as u64), resource(&it.used)]));
    }
    write!(out, "\n{table}")?;
    match answer.holders.len() > MOST_HOLDERS {
        true => writeln!(out, "and more, which --json lists"),
        false => Ok(()),
    }
}

fn write_remedy(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let Some(after) = answer.after else {
        return match answer.reason.as_deref() {
            None => Ok(()),
            Some("no-live-nodes") => writeln!(out, "\nNo setting helps: it needs a node."),
            Some(_) => writeln!(out, "\nNo setting was found that helps."),
        };
    };
    writeln!(
        out,
        "\n{}",
        if answer.remedy.is_some() { "Remedy:" } else { "Remedy, all together:" }
    )?;
    write_changes(out, &answer.changes, after, answer)?;
    answer.in_hadoop.iter().try_for_each(|other| {
        writeln!(out, "\nOn Hadoop:")?;
        write_changes(out, &other.changes, other.after, answer)
    })
}

fn write_changes(
    out: &mut dyn Write,
    changes: &[Change],
    after: AppResult,
    answer: &Answer,
) -> io::Result<()> {
    for change in changes {
        let own =
            if change.key.starts_with("niddy.") { " (Hadoop lacks this setting)" } else { "" };
        writeln!(out, "  {}{own}", printable(&format!("{} = {}", change.key, change.value)))?;
    }
    let since = answer.changed_at_ms.map(|at_ms| format!(" from {} on", duration(at_ms)));
    let (since, after, before) = (since.unwrap_or_default(), result(after), result(answer.before));
    writeln!(out, "  Run again with that{since}, it {after}, where it {before}.")
}

fn result(result: AppResult) -> String {
    match result {
        AppResult { is_refused: true, .. } => "was refused".to_owned(),
        AppResult { wait_ms: Some(wait), runtime_ms: Some(runtime), .. } => {
            format!("started after {} and finished after {}", duration(wait), duration(runtime))
        }
        AppResult { containers, .. } => format!("got {}", count(containers, "container")),
    }
}

pub(super) fn write_listing(out: &mut dyn Write, listing: &Listing) -> io::Result<()> {
    let size = |groups: &[Group]| groups.iter().map(|it| it.apps.len() as u64).sum::<u64>();
    write_warnings(out, &listing.warnings)?;
    match size(&listing.waiting) {
        0 if !listing.unknown.is_empty() => writeln!(out, "No application is known to be held."),
        0 => writeln!(out, "No application is held now."),
        apps => writeln!(out, "Held now, or refused: {}", count(apps, "application")),
    }?;
    write_groups(out, &listing.waiting)?;
    if !listing.unknown.is_empty() {
        writeln!(
            out,
            "\nWaiting, for a cause that cannot be told:\n    {}",
            some_of(&listing.unknown)
        )?;
    }
    if !listing.waited.is_empty() {
        writeln!(out, "\nHeld earlier: {}", count(size(&listing.waited), "application"))?;
        write_groups(out, &listing.waited)?;
    }
    let held = listing.waiting.iter().chain(&listing.waited).flat_map(|it| &it.apps);
    if let Some(app) = held.chain(&listing.unknown).next() {
        writeln!(
            out,
            "\nFor the numbers and a remedy, put an id first, such as {}",
            printable(app)
        )?;
    }
    writeln!(out, "\nRules: {}", listing.rules)?;
    write_assumptions(out, &listing.assumptions)
}

fn write_groups(out: &mut dyn Write, groups: &[Group]) -> io::Result<()> {
    for group in groups.iter().take(MOST_GROUPS) {
        let time = group.longest_ms.map(|time| format!(", for up to {}", duration(time)));
        writeln!(
            out,
            "\n  {}: {}{}",
            group.reason,
            printable(&group.cause),
            time.unwrap_or_default()
        )?;
        group.setting.iter().try_for_each(|it| writeln!(out, "    {}", describe(it)))?;
        writeln!(out, "    {}", some_of(&group.apps))?;
    }
    match groups.len().saturating_sub(MOST_GROUPS) {
        0 => Ok(()),
        more => writeln!(out, "\n  and {}, which --json lists", count(more as u64, "more group")),
    }
}
