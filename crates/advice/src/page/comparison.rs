//! The page of a comparison.

use std::cmp::{Ordering, Reverse};

use maud::{Markup, html};
use niddy_charts::figures::{amount, count, duration, number, signed_duration, type_name};
use niddy_charts::layout::{breakable, table, tiles};
use niddy_records::{Millis, Resource};
use niddy_simulator::Figures;

use super::parts::{self, MOST_ROWS, figure, time};
use super::usage::Usage;
use crate::{Comparison, Difference, Loss};

/// The page for a comparison whose runs kept their timelines.
pub fn of_comparison(comparison: &Comparison) -> String {
    let Comparison { before, after, changes, user_changes, .. } = comparison;
    let usage = Usage::of(after, Some(&before.report));
    let kind = usage.as_ref().map_or(Resource::MEMORY, |it| it.dominant_type("root"));
    let mut most_changed = Vec::from_iter(changes);
    most_changed.sort_by_key(|it| Reverse(it.worst_ms().abs()));
    let paths =
        most_changed.iter().map(|it| (&*it.name, it.after_path.as_deref().unwrap_or(&it.name)));
    let body = html! {
        (parts::early_end("The replay before", &before.report))
        (parts::early_end("The replay after", &after.report))
        (verdict(comparison))
        (losses("Newly rejected", &comparison.newly_rejected))
        (losses("No longer finishing", &comparison.newly_unfinished))
        @if let Some(root) = changes.first() { (headlines(root, kind)) }
        @if let Some(fidelity) = comparison.fidelity() { p.muted { (fidelity) } }
        (settings(comparison))
        h2 { "Queues" }
        (differences("queue", changes))
        h2 { "Users" }
        (differences("user", user_changes))
        (moves(comparison))
        @if let Some(usage) = &usage { (usage.cluster()) (usage.queues(paths)) }
        (parts::assumptions(&comparison.assumptions()))
    };
    let subtitle =
        html! { (parts::describe("Before: ", before)) (parts::describe("After: ", after)) };
    super::document("Comparison", subtitle, body)
}

fn verdict(comparison: &Comparison) -> Markup {
    html! {
        @for warning in &comparison.warnings { div.panel.notice.tone-orange { p { "Note: " (warning.trim_end_matches('.')) "." } } }
        @if let Some(found) = &comparison.after.report.preemption_loop {
            div.panel.notice.tone-red { p { (crate::describe_loop(found)) } }
        }
        @if let Some(passed) = comparison.passed {
            div.panel.notice.tone-green[passed].tone-red[!passed] {
                p { strong { (if passed { "Passed" } else { "Failed" }) } }
                @for regression in comparison.regressions.iter().take(10) { p { (regression) } }
                @if let Some(spare) = &comparison.spare_nodes { p { (spare) } }
            }
        }
    }
}

fn losses(title: &str, jobs: &[Loss]) -> Markup {
    let rows = html! {
        @for job in jobs.iter().take(MOST_ROWS) { tr { th { (breakable(&job.id)) } td { (job.queue) } td.words { (job.message) } } }
    };
    html! {
        @if !jobs.is_empty() {
            h2.worse { (title) ": " (count(jobs.len() as u64, "job")) }
            (table(&["job", "queue", "why"], rows))
            (parts::more_rows(jobs.len()))
        }
    }
}

fn headlines(Difference { before, after, .. }: &Difference, kind: &str) -> Markup {
    let tile = |name: &str, show: &dyn Fn(&Figures) -> String| {
        (name.to_owned(), show(after), format!("before: {}", show(before)))
    };
    tiles([
        tile("Jobs finished", &|it| number(it.applications - it.rejected - it.unfinished)),
        tile("Wait, p95", &|it| time(it.wait_p95_ms)),
        tile("Run time, p95", &|it| time(it.runtime_p95_ms)),
        tile(&format!("Mean use of {}", type_name(kind)), &|it| {
            amount(kind, it.use_mean.get(kind))
        }),
        tile("Containers preempted", &|it| number(it.containers_preempted)),
    ])
}

fn settings(comparison: &Comparison) -> Markup {
    let value = |value: &Option<String>| {
        html! {
            @if let Some(value) = value { code { (value) } } @else { span.muted { "not set" } }
        }
    };
    let rows = html! {
        @for it in comparison.settings.iter().take(MOST_ROWS) {
            tr { th { code { (breakable(&it.key)) } } td { (value(&it.before)) } td { (value(&it.after)) } }
        }
    };
    html! {
        @if !comparison.settings.is_empty() {
            h2 { "What was changed" }
            (table(&["setting", "before", "after"], rows))
            (parts::more_rows(comparison.settings.len()))
        }
    }
}

fn differences(kind: &str, all: &[Difference]) -> Markup {
    let noticeable = Difference::noticeable(all);
    let rows = html! {
        @for difference @ Difference { before, after, .. } in &noticeable {
            tr data-queue=[(kind == "queue").then(|| difference.label())] data-user=[(kind == "user").then(|| difference.label())] {
                th { (breakable(&difference.label())) }
                td {
                    @match difference.outcome() {
                        Ordering::Less => span.worse { "loses" },
                        Ordering::Greater => span.better { "gains" },
                        Ordering::Equal => {},
                    }
                }
                (times(difference, before.wait_p95_ms, after.wait_p95_ms))
                (times(difference, before.runtime_p95_ms, after.runtime_p95_ms))
                (setbacks(before.rejected + before.unfinished, after.rejected + after.unfinished))
                (times(difference, before.wait_p50_ms, after.wait_p50_ms))
                (times(difference, before.runtime_p50_ms, after.runtime_p50_ms))
                (counts(before.applications, after.applications))
                (setbacks(before.containers_preempted, after.containers_preempted))
                td { (after.commonest_reason.map_or("–", |reason| reason.code())) }
            }
        }
    };
    let headings = [
        kind,
        "outcome",
        "#wait p95",
        "#run p95",
        "#not done",
        "#wait p50",
        "#run p50",
        "#jobs",
        "#preempted",
        "commonest reason after",
    ];
    html! {
        (parts::filter(kind, if kind == "queue" { all.len() } else { noticeable.len() }))
        @if !noticeable.is_empty() { (table(&headings, rows)) }
        @if noticeable.len() < all.len() { p.muted { "No change for " (count((all.len() - noticeable.len()) as u64, kind)) "." } }
    }
}

fn counts(before: u64, after: u64) -> Markup {
    figure(
        after,
        html! { (number(after)) @if before != after { small { "was " (number(before)) } } },
    )
}

/// A count of which more is worse.
fn setbacks(before: u64, after: u64) -> Markup {
    let text = html! {
        span.worse[after > before].better[after < before] { (number(after)) }
        @if before != after { small { "was " (number(before)) } }
    };
    figure(after, text)
}

fn times(difference: &Difference, before: Option<Millis>, after: Option<Millis>) -> Markup {
    let change = difference.change_ms(before, after);
    html! {
        td.figure data-value=(change.unwrap_or(0)) {
            @match change {
                Some(change) if change.abs() >= 1000 => {
                    span.worse[change > 0].better[change < 0] { (signed_duration(change)) }
                    small { (time(before)) " → " (time(after)) }
                }
                Some(_) => span.muted { (after.map(duration).unwrap_or_default()) },
                None => span.muted { (time(before)) " → " (time(after)) },
            }
        }
    }
}

fn moves(comparison: &Comparison) -> Markup {
    let routes = comparison.routes();
    let rows = html! {
        @for ((from, to), jobs) in routes.iter().take(MOST_ROWS) {
            tr { th { (breakable(from)) } td { (to) } (figure(jobs, number(*jobs))) }
        }
    };
    html! {
        @if !routes.is_empty() {
            h2 { "Jobs in another queue" }
            (table(&["before", "after", "#jobs"], rows))
            (parts::more_rows(routes.len()))
        }
    }
}
