//! The page of one replay.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use niddy_charts::figures::{amount, count, duration, number, percent, type_name};
use niddy_charts::layout::{breakable, table, tiles};
use niddy_charts::{Bar, Tone};
use niddy_records::{Millis, QueuePath, Resource};
use niddy_rm_core::Reason;
use niddy_simulator::{ApplicationReport, QueueReport, Report, State, UserReport};

use super::parts::{self, MOST_ROWS, figure, time, tone_of};
use super::usage::Usage;
use crate::Side;

/// How long each reason held jobs, in sum.
type Held = BTreeMap<Reason, Millis>;

/// The page for a run that kept its timeline.
pub fn of_replay(side: &Side) -> String {
    let report = &side.report;
    let (usage, held) = (Usage::of(side, None), held_by_queue(report));
    let type_of = |path: &str| usage.as_ref().map_or(Resource::MEMORY, |it| it.dominant_type(path));
    let body = html! {
        @for warning in &side.warnings { div.panel.notice.tone-orange { p { "Note: " (warning) } } }
        (parts::early_end("This replay", report))
        (headlines(report, type_of("root")))
        @if let Some(found) = &report.preemption_loop {
            div.panel.notice.tone-red { p { (crate::describe_loop(found)) } }
        }
        @if let Some(usage) = &usage { (usage.cluster()) }
        @if let Some(held) = held.get("root") { (reasons(held)) }
        h2 { "Queues" }
        (parts::filter("queue", report.queues.len()))
        (parts::legend_of(held.get("root").into_iter().flat_map(Held::keys).copied()))
        (queue_table(report, &held, &type_of))
        @if let Some(usage) = &usage {
            (usage.queues(report.queues.iter().map(|it| (&*it.path, &*it.path))))
        }
        (users(&report.users))
        (preemptions(&report.queues))
        (jobs(report))
        (parts::assumptions(&report.assumptions))
    };
    super::document("Replay", parts::describe("", side), body)
}

/// A parent includes its children.
fn held_by_queue(report: &Report) -> BTreeMap<&str, Held> {
    let mut held = BTreeMap::<_, Held>::new();
    for app in &report.applications {
        for path in QueuePath::new(&app.queue).ancestors() {
            for &(reason, time) in &app.held_ms {
                *held.entry(path.as_str()).or_default().entry(reason).or_default() += time;
            }
        }
    }
    held
}

/// Each queue, with its percentiles.
fn with_times(report: &Report) -> impl Iterator<Item = (&QueueReport, [String; 4])> {
    let or_dash = |it: Option<String>| it.unwrap_or_else(|| time(None));
    report.queues.iter().zip(crate::percentiles(report).map(move |times| times.map(or_dash)))
}

fn headlines(report: &Report, kind: &str) -> Markup {
    let Some((QueueReport { figures: all, .. }, times)) = with_times(report).next() else {
        return html! {};
    };
    let [wait_p50, wait_p95, runtime_p50, runtime_p95] = times;
    let finished = report.applications.iter().filter(|it| it.state == State::Finished).count();
    let root = report.timeline.as_ref().and_then(|it| it.queues.get("root"));
    let (cluster, mean_use) =
        (root.map_or(0, |root| root.maximum.get(kind)), format!("Mean use of {}", type_name(kind)));
    let remark = |median: String, recorded: Option<Millis>| match recorded {
        Some(recorded) => {
            format!("median {median}; p95 as recorded {}", duration(recorded))
        }
        None => format!("median {median}"),
    };
    tiles([
        (
            "Jobs finished",
            number(finished as u64),
            format!(
                "of {}, in {}",
                number(report.applications.len() as u64),
                duration(report.end_ms)
            ),
        ),
        ("Wait, p95", wait_p95, remark(wait_p50, all.recorded_wait_p95_ms)),
        ("Run time, p95", runtime_p95, remark(runtime_p50, all.recorded_runtime_p95_ms)),
        (
            &mean_use,
            percent(all.use_mean.get(kind), cluster),
            format!("peak {}", percent(all.use_peak.get(kind), cluster)),
        ),
        (
            "Preempted",
            number(report.containers_preempted),
            format!("of {}", count(report.containers_allocated, "container")),
        ),
    ])
}

fn reasons(held: &Held) -> Markup {
    let mut rows = Vec::from_iter(held);
    rows.sort_by_key(|&(_, time)| Reverse(time));
    let all: Millis = held.values().sum();
    let rows = html! {
        @for (&reason, &time) in rows {
            tr {
                th { (reason) }
                td.words { (reason.description()) }
                (figure(time, duration(time)))
                (figure(time, percent(time as i64, all as i64)))
                td.track { (Bar::new(all as f64).segment(tone_of(reason), time as f64, reason.code()).render()) }
            }
        }
    };
    html! {
        h2 { "Why jobs waited" }
        (table(&["reason", "meaning", "#time held, all jobs", "#share", ""], rows))
    }
}

fn queue_table<'a>(
    report: &Report,
    held: &BTreeMap<&str, Held>,
    type_of: &dyn Fn(&str) -> &'a str,
) -> Markup {
    let is_recorded = report.queues.iter().any(|it| it.figures.recorded_wait_p95_ms.is_some());
    let cell = |replayed: &str, value: Option<Millis>, recorded| {
        html! {
            td.figure data-value=[value] { (replayed) @if is_recorded { small { "recorded " (time(recorded)) } } }
        }
    };
    let rows = html! {
        @for (QueueReport { path, guaranteed, figures }, times) in with_times(report) {
            @let [wait_p50, wait_p95, _, runtime_p95] = times;
            @let on_all_nodes = report.timeline.as_ref().and_then(|it| Some(&it.queues.get(path)?.guaranteed));
            @let kind = type_of(path);
            @let [least, mean, peak] = [on_all_nodes.unwrap_or(guaranteed), &figures.use_mean, &figures.use_peak].map(|it| it.get(kind));
            @let whole = report.timeline.as_ref().and_then(|it| it.queues.get("root")).map_or(0, |it| it.maximum.get(kind));
            @let reasons = held.get(&**path).into_iter().flatten();
            @let all = reasons.clone().map(|(_, &time)| time as f64).sum();
            tr data-queue=(path) {
                th { (breakable(path)) }
                (figure(figures.applications, number(figures.applications)))
                (cell(&wait_p50, figures.wait_p50_ms, figures.recorded_wait_p50_ms))
                (cell(&wait_p95, figures.wait_p95_ms, figures.recorded_wait_p95_ms))
                (cell(&runtime_p95, figures.runtime_p95_ms, figures.recorded_runtime_p95_ms))
                (figure(mean as f64 / whole.max(1) as f64, amount(kind, mean)))
                td.track {
                    (Bar::new(peak.max(least) as f64)
                        .segment(Tone::Blue, mean as f64, format!("mean {}", amount(kind, mean)))
                        .segment(Tone::Grey, (peak - mean) as f64, format!("peak {}", amount(kind, peak)))
                        .mark(least as f64, format!("guaranteed {}", amount(kind, least)))
                        .render())
                }
                td.track {
                    (reasons.fold(Bar::new(all), |bar, (&reason, &time)| {
                        bar.segment(tone_of(reason), time as f64, format!("{reason} {}", duration(time)))
                    }).render())
                }
            }
        }
    };
    let headings = ["queue", "#jobs", "#wait p50", "#wait p95", "#run p95", "#mean use"];
    table(
        &[&headings[..], &["mean, peak and guarantee (mark)", "what held its jobs"]].concat(),
        rows,
    )
}

fn users(users: &[UserReport]) -> Markup {
    let rows = html! {
        @for UserReport { user, figures } in users {
            @let not_done = figures.rejected + figures.unfinished;
            tr data-user=(user) {
                th { (user) }
                (figure(figures.applications, number(figures.applications)))
                (figure(not_done, html! { span.worse[not_done > 0] { (number(not_done)) } }))
                @for value in [figures.wait_p50_ms, figures.wait_p95_ms, figures.runtime_p95_ms] {
                    td.figure data-value=[value] { (time(value)) }
                }
                td { (figures.commonest_reason.map_or("–", Reason::code)) }
            }
        }
    };
    let headings =
        ["user", "#jobs", "#not done", "#wait p50", "#wait p95", "#run p95", "commonest reason"];
    html! { h2 { "Users" } (parts::filter("user", users.len())) (table(&headings, rows)) }
}

fn preemptions(queues: &[QueueReport]) -> Markup {
    let losers = Vec::from_iter(queues.iter().filter(|it| it.figures.containers_preempted > 0));
    let rows = html! {
        @for QueueReport { path, figures, .. } in &losers {
            tr data-queue=(path) {
                @let lost = figures.lost_work.memory_mb();
                th { (breakable(path)) }
                (figure(figures.containers_preempted, number(figures.containers_preempted)))
                (figure(figures.lost_work_ms, duration(figures.lost_work_ms)))
                (figure(lost, format!("{:.2}", lost as f64 / 1024.0 / 3600.0)))
            }
        }
    };
    html! {
        @if !losers.is_empty() {
            h2 { "Preemption" }
            (table(&["queue", "#containers killed", "#their run time", "#GB-hours lost"], rows))
        }
    }
}

/// Those that did not finish, and then those that were held longest.
fn jobs(report: &Report) -> Markup {
    let held = |app: &ApplicationReport| app.held_ms.iter().map(|(_, time)| time).sum::<Millis>();
    let is_notable = |app: &&ApplicationReport| app.state != State::Finished || held(app) > 0;
    let mut apps = Vec::from_iter(report.applications.iter().filter(is_notable));
    apps.sort_by_key(|app| (app.state == State::Finished, Reverse(held(app))));
    let rows = html! {
        @for app in apps.iter().take(MOST_ROWS) {
            tr {
                th { (breakable(&app.id)) }
                td { (app.queue) }
                td { (app.user) }
                td.worse[app.state != State::Finished] { (crate::code_of(app.state)) }
                (figure(held(app), duration(held(app))))
                td.words { (app.message.as_deref().or(app.reason.map(Reason::description)).unwrap_or_default()) }
            }
        }
    };
    html! {
        @if !apps.is_empty() {
            h2 { "The jobs that fared worst" }
            p.muted { code { "niddy explain JOB" } ", with the same arguments, finds the change that would help one." }
            (table(&["job", "queue", "user", "state", "#held for", "why"], rows))
            (parts::more_rows(apps.len()))
        }
    }
}
