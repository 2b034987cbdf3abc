//! One application: why it waits, its attempts, its containers and their logs.

use maud::{Markup, html};
use niddy_charts::Tone;
use niddy_charts::figures::{count, duration, number};
use niddy_charts::layout::{table, tiles};
use niddy_records::{
    ApplicationReport, ApplicationState, AttemptReport, ContainerReport, ContainerState,
    ResourceRequest,
};
use niddy_service::Named;
use niddy_service::figures::log_url;

use super::applications::standing;
use super::listing::Listing;
use super::parts::{self, ago, counted, fact, facts, filter_link, queue_link, size};
use super::{Page, actions, preemptions, wait};
use crate::http::{Failure, Request};
use crate::moment::Moment;

const PAGE_SIZE: usize = 50;

pub(super) fn page(
    moment: &Moment,
    request: &Request,
    app: &ApplicationReport,
) -> Result<Page, Failure> {
    moment.check_view(app)?;
    let (id, details) = (app.id, moment.view.details(app.id));
    let (asks, held) = moment.ask(move |core| (core.requests(id), core.containers(id)))?;
    let (shown, pager) = Listing::of(request).page(&held, PAGE_SIZE)?;
    let lost =
        moment.view.preemptions.iter().rev().filter(|it| it.container.id.application() == id);
    let lost = Vec::from_iter(lost.take(PAGE_SIZE).map(|it| &**it));
    let all_attempts = moment.attempts(app)?;
    let last = all_attempts.last();
    let body = html! {
        (headlines(moment, app))
        (wait::section(moment, app)?)
        @if !app.diagnostics.is_empty() {
            div class={ "panel notice " (standing(app).0.class()) } { pre { (app.diagnostics) } }
        }
        h2 { "Details" }
        (facts([
            ("User", Some(filter_link("user", &app.user))),
            ("Queue", Some(queue_link(&app.queue, &app.queue))),
            ("Type", Some(filter_link("type", &details.kind))),
            ("Label", details.label.as_ref().filter(|it| !it.is_empty()).and_then(fact)),
            ("Priority", fact(app.priority.value())),
            ("Submitted", Some(ago(moment, app.submitted_at))),
            ("Tags", Some(html! { @for tag in &details.tags { (filter_link("tag", tag)) " " } }).filter(|_| !details.tags.is_empty())),
            ("GB-seconds", fact(number(details.usage.seconds(moment.view.at).memory_mb() / 1024))),
            ("Fair share", app.fair_share.as_ref().and_then(|it| fact(counted(moment, it)))),
            ("Preempted", Some(details.preempted_tasks + details.preempted_masters).filter(|&it| it > 0)
                .and_then(|it| fact(count(it.into(), "container")))),
            ("Its own pages", last.and_then(|it| details.master(it.id).tracking_url.as_ref())
                .map(|_| html! { a href={ "/proxy/" (id) "/" } { "Open" } })),
            ("Logs", last.and_then(|it| details.master_log_url(moment.view.options.scheme(), it, &app.user)).map(|url| html! { a href=(url) { "Its master's logs" } })),
        ]))
        @if !asks.is_empty() { h2 { "Asked for" } (requests(&asks)) }
        h2 #attempts { "Attempts" }
        (attempts(moment, app, &all_attempts))
        @if !held.is_empty() { h2 #containers { "Containers" } (containers(moment, app, shown)) (pager) }
        @if !lost.is_empty() { h2 { "Preemptions" } (preemptions::rows(moment, &lost, None)) }
    };
    let title = if app.name.trim().is_empty() { id.to_string() } else { app.name.clone() };
    let controls = html! { p.muted { (id) } (actions::controls(moment, request, app)) };
    Ok(Page { title, ..Page::of_section("Applications", controls, body) })
}

fn headlines(moment: &Moment, app: &ApplicationReport) -> Markup {
    let (details, now) = (moment.view.details(app.id), moment.view.at);
    let elapsed = app.ended_at.unwrap_or(now).saturating_sub(app.submitted_at) / 1000 * 1000;
    // As in Hadoop, the progress of whatever has ended is 1, even if it did nothing.
    let progress = match app.state {
        ApplicationState::Running => format!("{:.0}% done", 100.0 * details.progress),
        _ => String::new(),
    };
    let span = if app.state.has_ended() {
        "from its submission to its end"
    } else {
        "since its submission"
    };
    let (memory, others) = parts::memory_and_others(moment, &app.used);
    let asked = format!("{} asked for", number(app.pending_containers as u64));
    tiles([
        ("State", standing(app).1.to_owned(), progress),
        ("Time", duration(elapsed), span.to_owned()),
        ("Holds", memory, others),
        ("Containers", number(app.containers as u64), asked),
    ])
}

fn requests(asks: &[ResourceRequest]) -> Markup {
    let rows = html! {
        @for ask in asks.iter().take(PAGE_SIZE) {
            tr {
                td { (size(ask.capability())) }
                td { (ask.label().unwrap_or_default()) }
                td.figure { (number(ask.count())) }
                td.figure { (ask.priority().value()) }
            }
        }
    };
    table(&["Size", "Label", "#Containers", "#Priority"], rows)
}

fn attempts(moment: &Moment, app: &ApplicationReport, all: &[AttemptReport]) -> Markup {
    let rows = html! {
        @for attempt in all.iter().rev() {
            tr {
                th scope="row" { (attempt.id.number()) }
                td { (attempt.state.name().to_lowercase()) }
                td { @if let Some(container) = &attempt.master { (container.node) } }
                td { @if let Some(url) = moment.view.details(app.id).master_log_url(moment.view.options.scheme(), attempt, &app.user) { a href=(url) { "logs" } } }
                td.figure { (ago(moment, attempt.started_at)) }
                td.words { (attempt.diagnostics) }
            }
        }
    };
    table(&["Attempt", "State", "Master's node", "Logs", "#Started", "Why it ended"], rows)
}

fn containers(moment: &Moment, app: &ApplicationReport, held: &[ContainerReport]) -> Markup {
    let rows = html! {
        @for ContainerReport { container, state, created_at, marked, .. } in held {
            @let node = moment.view.node_details.get(&container.node).filter(|_| *state == ContainerState::Running);
            tr {
                th scope="row" { (container.id) @if container.master { small { "master" } } }
                td {
                    (format!("{state:?}").to_lowercase())
                    @if *marked { " " (parts::state(Tone::Red, "to be preempted")) }
                }
                td { (container.node) }
                td { @if let Some(node) = node { a href=(log_url(moment.view.options.scheme(), &node.http_address, container.id, &app.user)) { "logs" } } }
                td.figure { (size(&container.resource)) }
                td.figure { (ago(moment, *created_at)) }
            }
        }
    };
    table(&["Container", "State", "Node", "Logs", "#Size", "#Granted"], rows)
}
