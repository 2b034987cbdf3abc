//! Lists of applications.

use maud::{Markup, html};
use niddy_charts::Tone;
use niddy_charts::figures::number;
use niddy_records::{ApplicationReport, ApplicationState, FinalStatus};
use niddy_service::figures::lineage;

use super::Page;
use super::listing::{Filter, Listing, Order, table};
use super::parts::{self, ago, app_link, filter_link, queue_link};
use crate::http::{Failure, Request};
use crate::moment::Moment;
use crate::partitions::millionths;

const PAGE_SIZE: usize = 50;
const HEADINGS: [&str; 7] =
    ["Application", "State", "User", "Queue", "#Holds", "#Containers", "#Submitted"];

/// Whether it has asked for something that it has not got.
pub(super) fn waits(app: &ApplicationReport) -> bool {
    app.pending_containers > 0
}

/// Its state, or at the end how its work went.
pub(super) fn standing(app: &ApplicationReport) -> (Tone, &'static str) {
    match (app.state, app.final_status) {
        (_, Some(FinalStatus::Succeeded)) => (Tone::Green, "succeeded"),
        (_, Some(FinalStatus::Killed)) => (Tone::Grey, "killed"),
        (_, Some(FinalStatus::Failed)) => (Tone::Red, "failed"),
        (_, Some(_)) => (Tone::Grey, "ended"),
        (ApplicationState::Running, _) => (Tone::Blue, "running"),
        (ApplicationState::Saving, _) => (Tone::Orange, "submitted"),
        _ => (Tone::Orange, "accepted"),
    }
}

pub(super) fn page(moment: &Moment, request: &Request) -> Result<Page, Failure> {
    let (listing, details) =
        (Listing::of(request), |app: &ApplicationReport| moment.view.details(app.id));
    let states = |app: &&ApplicationReport| {
        let waiting = (waits(app) && moment.may_view(app)).then_some("waiting");
        let finished = (app.state == ApplicationState::Finished).then_some("finished");
        Vec::from_iter([standing(app).1].into_iter().chain(waiting).chain(finished))
    };
    let filters: [Filter<&ApplicationReport>; 5] = [
        ("state", &states),
        ("user", &|&app| vec![&*app.user]),
        ("queue", &|&app| lineage(&app.queue).collect()),
        ("type", &|&app| vec![&*details(app).kind]),
        ("tag", &|&app| details(app).tags.iter().map(String::as_str).collect()),
    ];
    let searched = moment.applications().rev().filter(|app| {
        listing.finds(|| {
            let (kind, tags) = (&details(app).kind, details(app).tags.join(" "));
            format!("{} {} {} {} {kind} {tags}", app.id, app.name, app.user, app.queue)
        })
    });
    let (mut found, choices) = listing.filter(searched, &filters);
    listing.sort(&mut found, &HEADINGS, |app, heading| match heading {
        "Application" => Order::name(&app.name),
        "State" => Order::name(standing(app).1),
        "User" => Order::name(&app.user),
        "Queue" => Order::name(&app.queue),
        "#Submitted" => Order::Figure(app.submitted_at.cast_signed()),
        _ if app.state.has_ended() || !moment.may_view(app) => Order::Figure(-1),
        "#Holds" => Order::Figure(dominant_part(moment, app)),
        _ => Order::Figure(app.containers as i64),
    })?;
    let (shown, pager) = listing.page(&found, PAGE_SIZE)?;
    let body = html! { (rows(moment, shown, Some(&listing))?) (pager) };
    Ok(Page::of_section(
        "Applications",
        listing.form("Search id, name, user or tag", &choices),
        body,
    ))
}

/// The largest part of the cluster that it holds of any type.
fn dominant_part(moment: &Moment, app: &ApplicationReport) -> i64 {
    let (partitions, whole) = (moment.partitions(), &moment.partitions().whole);
    let kind = partitions.dominant_type(&app.used, whole);
    millionths(app.used.get(kind), whole.get(kind))
}

pub(super) fn rows(
    moment: &Moment,
    apps: &[&ApplicationReport],
    listing: Option<&Listing>,
) -> Result<Markup, Failure> {
    let (is_paused, reasons) = moment.ask(|core| {
        (core.paused_until().is_some(), Vec::from_iter(apps.iter().map(|app| core.reason(app.id))))
    })?;
    let rows = html! {
        @for (app, reason) in apps.iter().zip(reasons) {
            @let (tone, word) = standing(app);
            @let is_open = moment.may_view(app);
            tr {
                th.name scope="row" { (app_link(app.id, &app.name)) small { (app.id) } }
                td {
                    (parts::state(tone, word))
                    @if !is_open {}
                    @else if is_paused && waits(app) { small.reason { "waits for the pause after the restart to end" } }
                    @else if let Some(reason) = reason { small.reason { "waits: " (reason.description()) } }
                    @else if waits(app) { small.reason { "waits for its turn" } }
                }
                td { (filter_link("user", &app.user)) small { (filter_link("type", &moment.view.details(app.id).kind)) } }
                td { (queue_link(&app.queue, &app.queue)) }
                @if app.state.has_ended() || !is_open { td {} td {} } @else {
                    @let (memory, others) = parts::memory_and_others(moment, &app.used);
                    td.figure { (memory) small { (others) } }
                    td.figure {
                        (number(app.containers as u64))
                        @if waits(app) { small { (number(app.pending_containers as u64)) " asked for" } }
                    }
                }
                td.figure { (ago(moment, app.submitted_at)) }
            }
        }
    };
    Ok(table(listing, &HEADINGS, rows))
}
