//! The nodes, those in trouble first.

use maud::{Markup, html};
use niddy_charts::figures::{amount, memory, number};
use niddy_charts::layout::breakable;
use niddy_charts::{Bar, Tone};
use niddy_records::{NodeState, Resource};
use niddy_service::{Named, NodeView};

use super::Page;
use super::listing::{Filter, Listing, Order, table};
use super::parts::{self, NO_LABEL, type_heading};
use crate::http::{Failure, Request};
use crate::moment::{Moment, NODE_STATES};
use crate::partitions::millionths;

const PAGE_SIZE: usize = 100;

pub(super) fn page(moment: &Moment, request: &Request) -> Result<Page, Failure> {
    let (listing, settings) = (Listing::of(request), moment.view.config.settings());
    let states = NODE_STATES.map(|it| (it, it.name().to_lowercase()));
    let has_labels = settings.labels().next().is_some();
    let filters: [Filter<NodeView>; 3] = [
        ("state", &|node| {
            states.iter().filter(|it| it.0 == node.details.state).map(|it| &*it.1).collect()
        }),
        ("label", &|&NodeView { details, .. }| match &*details.label {
            "" => Vec::from_iter(has_labels.then_some(NO_LABEL)),
            label => vec![label],
        }),
        ("rack", &|&NodeView { details, .. }| vec![&*details.rack]),
    ];
    let searched = moment.view.all_nodes().filter(|NodeView { id, details, .. }| {
        listing
            .finds(|| format!("{id} {} {} {}", details.rack, details.label, details.health_report))
    });
    let (mut found, choices) = listing.filter(searched, &filters);
    found.sort_by_cached_key(|NodeView { id, details, .. }| {
        (tone(details.state) != Tone::Red, !details.state.is_active(), Order::name(id.host()))
    });

    let further = settings.resource_types().iter().map(|it| it.name());
    let types = Vec::from_iter([Resource::MEMORY, Resource::VCORES].into_iter().chain(further));
    let of_types = Vec::from_iter(types.iter().map(|kind| format!("#{}", type_heading(kind))));
    let headings =
        ["Node", "State", "Fullness"].into_iter().chain(of_types.iter().map(String::as_str));
    let headings = Vec::from_iter(headings.chain(["#Containers", "#Measured", "Rack"]));
    listing.sort(
        &mut found,
        &headings,
        |NodeView { id, details, used, containers, .. }, heading| {
            let part = |kind| Order::Figure(millionths(used.get(kind), details.total.get(kind)));
            match (heading, of_types.iter().position(|it| it == heading)) {
                (_, Some(place)) => part(types[place]),
                ("Node", _) => Order::name(id.host()),
                ("State", _) => Order::name(details.state.name()),
                ("Rack", _) => Order::name(&details.rack),
                ("Fullness", _) => part(moment.partitions().dominant_type(used, &details.total)),
                ("#Containers", _) => Order::Figure(*containers as i64),
                _ => Order::Figure(details.containers_utilization.physical_mb.into()),
            }
        },
    )?;
    let (shown, pager) = listing.page(&found, PAGE_SIZE)?;
    let rows = html! { @for node in shown { (row(moment, node, &types)) } };
    let body = html! { (table(Some(&listing), &headings, rows)) (pager) };
    Ok(Page::of_section("Nodes", listing.form("Search host, rack or label", &choices), body))
}

fn tone(status: NodeState) -> Tone {
    match status {
        NodeState::Running => Tone::Green,
        NodeState::Unhealthy | NodeState::Lost => Tone::Red,
        NodeState::Decommissioning => Tone::Orange,
        _ => Tone::Grey,
    }
}

/// How full a node or a partition is, in the type of which it has least left.
pub(super) fn fullness(moment: &Moment, used: &Resource, total: &Resource) -> Markup {
    let kind = moment.partitions().dominant_type(used, total);
    let title = format!("{} of {}", amount(kind, used.get(kind)), amount(kind, total.get(kind)));
    let bar = Bar::new(total.get(kind) as f64).segment(Tone::Blue, used.get(kind) as f64, title);
    html! { td.track { (bar.render()) } }
}

/// `4 GB of 32 GB`, `3 of 16`.
pub(super) fn used_of(kind: &str, used: &Resource, total: &Resource) -> String {
    match [used, total].map(|it| it.get(kind)) {
        [used, total] if kind == Resource::MEMORY => {
            format!("{} of {}", memory(used), memory(total))
        }
        [0, 0] => "–".to_owned(),
        [used, total] => format!("{} of {}", number(used), number(total)),
    }
}

fn row(
    moment: &Moment,
    NodeView { id, details, used, containers, .. }: &NodeView,
    types: &[&str],
) -> Markup {
    let name = breakable(&id.to_string());
    html! {
        tr {
            th scope="row" {
                @if details.http_address.is_empty() { (name) } @else { a href={ (moment.view.options.scheme()) "://" (details.http_address) "/" } { (name) } }
                @if !details.label.is_empty() { small { "label " (details.label) } }
            }
            td {
                (parts::state(tone(details.state), &details.state.name().to_lowercase()))
                @if !details.health_report.is_empty() { small.reason { (details.health_report) } }
            }
            (fullness(moment, used, &details.total))
            @for kind in types { td.figure { (used_of(kind, used, &details.total)) } }
            td.figure { (number(*containers as u64)) }
            td.figure title="The memory that its containers really use" { (memory(details.containers_utilization.physical_mb.into())) }
            td { (details.rack) }
        }
    }
}
