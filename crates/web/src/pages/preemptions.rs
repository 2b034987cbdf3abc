//! The latest containers that were taken back, and why.

use maud::{Markup, html};
use niddy_charts::figures::count;
use niddy_records::ApplicationReport;
use niddy_rm_core::{Explanation, Party};
use niddy_service::Preemption;

use super::Page;
use super::listing::{Filter, Listing, Order, table};
use super::parts::{ago, app_link, counted, filter_link, queue_link, size};
use crate::http::{Failure, Request};
use crate::moment::Moment;

const PAGE_SIZE: usize = 50;
const HEADINGS: [&str; 6] = ["Taken from", "User", "#Container", "For", "Why", "#When"];

/// The application that lost the container, if it is still known.
fn loser<'a>(moment: &'a Moment, preemption: &Preemption) -> Option<&'a ApplicationReport> {
    moment.listed(preemption.container.id.application())
}

/// The one that it was taken for, if the rules name one.
fn gainer<'a>(moment: &'a Moment, explanation: &Explanation) -> Option<&'a ApplicationReport> {
    moment.listed(explanation.for_application()?).filter(|app| moment.may_view(app))
}

pub(super) fn page(moment: &Moment, request: &Request) -> Result<Page, Failure> {
    let listing = Listing::of(request);
    let words = |it: &Preemption| {
        loser(moment, it).map_or(["", "", ""], |app| [&app.name, &app.user, &app.queue])
    };
    let searched = moment.view.preemptions.iter().rev().map(|it| &**it).filter(|it| {
        let Preemption { container, explanation, .. } = it;
        loser(moment, it).map_or(moment.viewer.sees_all(), |app| moment.may_view(app))
            && listing.finds(|| {
                let (id, words) = (container.id, words(it).join(" "));
                let gainer = gainer(moment, explanation).map_or("", |app| &app.name);
                format!(
                    "{id} {} {words} {} {explanation} {gainer}",
                    id.application(),
                    container.node
                )
            })
    });
    let filters: [Filter<&Preemption>; 2] = [
        ("user", &|it| Vec::from_iter(loser(moment, it).map(|app| &*app.user))),
        ("queue", &|it| Vec::from_iter(loser(moment, it).map(|app| &*app.queue))),
    ];
    let (mut found, choices) = listing.filter(searched, &filters);
    listing.sort(&mut found, &HEADINGS, |it, heading| match heading {
        "Taken from" => Order::name(words(it)[0]),
        "User" => Order::name(words(it)[1]),
        "#Container" => Order::Figure(it.container.resource.memory_mb()),
        "For" => Order::name(it.explanation.for_queue().unwrap_or_default()),
        "Why" => Order::name(it.explanation.rule().code()),
        _ => Order::Figure(it.at.cast_signed()),
    })?;
    let (shown, pager) = listing.page(&found, PAGE_SIZE)?;
    let body = html! {
        p.muted {
            @if moment.view.config.preemption().is_none() { "Preemption is off. " }
            (count(moment.count(|it| it.containers_preempted), "container")) " preempted since the server started."
        }
        @if !moment.view.preemptions.is_empty() { (rows(moment, shown, Some(&listing))) (pager) }
    };
    let form = listing.form("Search name, user, container, node or queue", &choices);
    Ok(Page::of_section("Preemptions", form, body))
}

pub(super) fn rows(
    moment: &Moment,
    preemptions: &[&Preemption],
    listing: Option<&Listing>,
) -> Markup {
    let rows = html! {
        @for preemption @ Preemption { at, container, explanation } in preemptions {
            @let app = loser(moment, preemption);
            tr {
                th.name scope="row" { (app_link(container.id.application(), app.map_or("", |it| &it.name))) small { (container.id) } }
                td { @if let Some(app) = app { (filter_link("user", &app.user)) small { (app.queue) } } }
                td.figure { (size(&container.resource)) small { (container.node) } }
                td {
                    @if let Some(queue) = explanation.for_queue() { (queue_link(queue, queue)) }
                    @if let Some(app) = gainer(moment, explanation) { small { (app_link(app.id, &app.name)) } }
                }
                td.words { (why(moment, explanation)) }
                td.figure { (ago(moment, *at)) }
            }
        }
    };
    table(listing, &HEADINGS, rows)
}

/// The rule, and each side's numbers in the types that the scheduler counts.
fn why(moment: &Moment, explanation: &Explanation) -> Markup {
    let side = |Party { queue, application, used, due, .. }: &Party| {
        let [used, due] = [used, due].map(|size| counted(moment, size));
        html! { small { (application.as_ref().unwrap_or(queue)) " held " (used) " and was due " (due) } }
    };
    html! {
        @if explanation.holder().is_none() { (explanation) } @else {
            (explanation.rule())
            @for party in explanation.claimant().into_iter().chain(explanation.holder()) { (side(party)) }
        }
    }
}
