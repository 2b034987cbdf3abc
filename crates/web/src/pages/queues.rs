//! Lists of queues. Each row shows a queue on one partition, in the resource type that binds it.

use maud::{Markup, html};
use niddy_charts::figures::{amount, number, percent};
use niddy_charts::{Bar, Key, Tone, legend};
use niddy_records::{QueuePath, QueueReport, QueueState, Resource};

use super::Page;
use super::listing::{Filter, Listing, Order, table};
use super::parts::{self, NO_LABEL, counted, queue_link, starved_for};
use crate::http::{Failure, Request};
use crate::moment::Moment;
use crate::partitions::{PartitionQueue, millionths};

const PAGE_SIZE: usize = 1000;
const HEADINGS: [&str; 9] = [
    "Queue",
    "#Of guarantee",
    "Of maximum",
    "#Used",
    "#Guaranteed",
    "#Maximum",
    "#Asked for",
    "#Running",
    "#Accepted",
];

pub(super) fn page(moment: &Moment, request: &Request) -> Result<Page, Failure> {
    let (listing, partitions, loads) = (Listing::of(request), moment.partitions(), moment.loads());
    let filters: [Filter<&PartitionQueue>; 2] = [
        ("state", &|queue| states(moment, queue)),
        ("label", &|&queue| match &*queue.label {
            _ if partitions.labels.is_empty() => Vec::new(),
            "" => vec![NO_LABEL],
            label => vec![label],
        }),
    ];
    let searched = partitions.queues.iter().filter(|it| listing.finds(|| it.report.path.clone()));
    let (mut found, choices) = listing.filter(searched, &filters);
    listing.sort(&mut found, &HEADINGS, |PartitionQueue { report, whole, .. }, heading| {
        let kind = partitions.binding_type(report);
        let part = |own: &Resource, of: &Resource| millionths(own.get(kind), of.get(kind));
        let load = loads.get(&*report.path).copied().unwrap_or_default();
        Order::Figure(match heading {
            "Queue" => return Order::name(&report.path),
            "#Of guarantee" => use_of_guarantee(report, kind).map_or(-1, |it| (1e6 * it) as i64),
            "Of maximum" => part(&report.used, &report.maximum),
            "#Used" => part(&report.used, whole),
            "#Guaranteed" => part(&report.guaranteed, whole),
            "#Maximum" => part(&report.maximum, whole),
            "#Asked for" => part(&report.pending, whole),
            "#Running" => load.running as i64,
            _ => load.accepted as i64,
        })
    })?;
    let (shown, pager) = listing.page(&found, PAGE_SIZE)?;
    let as_tree = shown.len() == partitions.queues.len() && request.text("sort").is_none();
    let body = html! { (rows(moment, shown, Some(&listing), as_tree)) (pager) };
    Ok(Page::of_section("Queues", listing.form("Search queues", &choices), body))
}

fn states(moment: &Moment, queue: &PartitionQueue) -> Vec<&'static str> {
    let QueueReport { used, pending, guaranteed, state, .. } = &queue.report;
    let is_idle = used.is_zero() && pending.is_zero();
    let kind = moment.partitions().binding_type(&queue.report);
    let states = [
        ("starved", starved_for(moment, queue).is_some()),
        (
            "borrowing",
            is_shared_out(moment, kind, guaranteed) && used.get(kind) > guaranteed.get(kind),
        ),
        ("busy", !is_idle),
        ("idle", is_idle),
        ("stopped", *state != QueueState::Running),
    ];
    states.into_iter().filter(|it| it.1).map(|it| it.0).collect()
}

/// Fair's shares have no amount of a type that the queue's policy ignores.
pub(super) fn is_shared_out(moment: &Moment, kind: &str, share: &Resource) -> bool {
    !moment.view.is_fair() || kind == Resource::MEMORY || share.get(kind) > 0
}

/// As a fraction. Capacity's is REST's `usedCapacity`.
fn use_of_guarantee(queue: &QueueReport, kind: &str) -> Option<f64> {
    let kind = if queue.guaranteed.get(kind) > 0 { kind } else { Resource::MEMORY };
    let guaranteed = Some(queue.guaranteed.get(kind)).filter(|&it| it > 0)?;
    Some(queue.used_capacity.map_or(queue.used.get(kind) as f64 / guaranteed as f64, f64::from))
}

/// The same, for a person.
pub(super) fn percent_of_guarantee(queue: &QueueReport, kind: &str) -> String {
    use_of_guarantee(queue, kind).map_or_else(|| percent(0, 0), |it| format!("{:.1}%", 100.0 * it))
}

/// With `as_tree`, each has only its own name, under its parent's.
pub(super) fn rows(
    moment: &Moment,
    queues: &[&PartitionQueue],
    listing: Option<&Listing>,
    as_tree: bool,
) -> Markup {
    let loads = moment.loads();
    let rows = html! {
        @for (index, queue @ PartitionQueue { report, .. }) in queues.iter().enumerate() {
            @let load = loads.get(&*report.path).copied().unwrap_or_default();
            @let kind = moment.partitions().binding_type(report);
            @let cell = |size: &Resource| html! { td.figure title=(counted(moment, size)) { (amount(kind, size.get(kind))) } };
            tr {
                th scope="row" title=(report.path) { (name(moment, queue, as_tree)) }
                td.figure { (percent_of_guarantee(report, kind)) }
                td.track { (bar(moment, report, kind)) }
                (cell(&report.used))
                @if is_shared_out(moment, kind, &report.guaranteed) { (cell(&report.guaranteed)) }
                @else { td.figure { (counted(moment, &report.guaranteed)) } }
                (cell(&report.maximum))
                (cell(&report.pending))
                // Applications are counted over all labels.
                @if as_tree && queues[..index].last().is_some_and(|it| it.report.path == report.path) { td {} td {} } @else {
                    td.figure { (number(load.running as u64)) }
                    td.figure { (number(load.accepted as u64)) }
                }
            }
        }
    };
    html! { (table(listing, &HEADINGS, rows)) (bar_legend()) }
}

fn name(moment: &Moment, queue: &PartitionQueue, as_tree: bool) -> Markup {
    let (path, state) = (QueuePath::new(&queue.report.path), queue.report.state);
    let name = html! {
        (queue_link(path.as_str(), if as_tree { path.name() } else { path.as_str() }))
        @if !queue.label.is_empty() { span.muted { " on " (queue.label) } }
        @if state != QueueState::Running { " " (parts::state(Tone::Red, &format!("{state:?}").to_lowercase())) }
        @if starved_for(moment, queue).is_some() { " " (parts::state(Tone::Red, "starved")) }
    };
    let above = path.ancestors().skip(1).filter(|_| as_tree);
    above.fold(name, |name, _| html! { div.indented { (name) } })
}

pub(super) fn bar(moment: &Moment, queue: &QueueReport, kind: &str) -> Markup {
    let [used, guaranteed, maximum] =
        [&queue.used, &queue.guaranteed, &queue.maximum].map(|it| it.get(kind));
    let bar = Bar::new(maximum.max(used) as f64);
    if !is_shared_out(moment, kind, &queue.guaranteed) {
        return bar.segment(Tone::Blue, used as f64, amount(kind, used)).render();
    }
    let (own, borrowed) = (used.min(guaranteed), (used - guaranteed).max(0));
    bar.segment(Tone::Blue, own as f64, format!("{} within its guarantee", amount(kind, own)))
        .segment(Tone::Orange, borrowed as f64, format!("{} borrowed", amount(kind, borrowed)))
        .mark(guaranteed as f64, format!("{} guaranteed", amount(kind, guaranteed)))
        .render()
}

pub(super) fn bar_legend() -> Markup {
    legend([
        (Key::Fill(Tone::Blue), "within its guarantee"),
        (Key::Fill(Tone::Orange), "borrowed"),
        (Key::Line(Tone::Ink), "guarantee"),
    ])
}
