//! One queue: what it has of each type on each partition, its users and its applications.

use std::cmp::Reverse;

use maud::{Markup, html};
use niddy_charts::figures::{amount, number, type_name};
use niddy_charts::layout::{table, tiles};
use niddy_records::{QueuePath, QueueReport, Resource, UserReport};
use niddy_service::figures::segment;

use super::listing::{self, Listing, Order};
use super::parts::{self, counted, fact, facts, queue_link, type_heading};
use super::{Page, applications, queues, rehearsal};
use crate::http::{Failure, Request};
use crate::moment::Moment;
use crate::partitions::PartitionQueue;

const MOST_APPLICATIONS: usize = 20;
/// Of its children, and of its users.
const MOST_ROWS: usize = 100;
/// With more than this, its users can be searched.
const FEW_USERS: usize = 12;
const USER_HEADINGS: [&str; 5] =
    ["User", "#Used", "#Limit", "#Active", "#Held by the limit on masters"];

pub(super) fn page(moment: &Moment, request: &Request, path: &str) -> Result<Page, Failure> {
    let listing = Listing::of(request);
    let (partitions, own) = (moment.partitions(), QueuePath::new(path));
    let on_each = partitions.of_queue(path);
    let queue = &on_each.first().ok_or_else(|| Failure::missing(format!("Queue {path}")))?.report;
    let is_child = |it: &&PartitionQueue| QueuePath::new(&it.report.path).parent() == Some(own);
    let children = Vec::from_iter(partitions.queues.iter().filter(is_child));
    let live = moment
        .applications()
        .filter(|app| !app.state.has_ended() && own.contains(QueuePath::new(&app.queue)));
    let live = Vec::from_iter(live.take(MOST_APPLICATIONS));
    let body = html! {
        @for queue in &on_each { (starvation(moment, queue)) }
        (headlines(moment, &on_each))
        (parts::history(moment, path))
        @for queue in &on_each { (on_partition(moment, &listing, queue)?) }
        (queues::bar_legend())
        (settings(moment, queue))
        @if !children.is_empty() {
            h2 { "Queues in it" }
            (queues::rows(moment, &children[..children.len().min(MOST_ROWS)], None, false))
            @if children.len() > MOST_ROWS {
                a href={ "/cluster/scheduler?search=" (segment(path)) "." } { "All the queues in it" }
            }
        }
        h2 { "Applications" }
        @if !live.is_empty() { (applications::rows(moment, &live, None)?) }
        a href={ "/cluster/apps?queue=" (segment(path)) } { "All its applications" }
    };
    let controls = html! {
        @if moment.viewer.sees_all() { details { summary { "Try a change" } (rehearsal::form(moment, queue, None)) } }
        @if queue.terms.as_ref().is_some_and(|it| it.users.len() > FEW_USERS) { (listing.form("Search its users", &Vec::new())) }
    };
    Ok(Page { title: path.to_owned(), ..Page::of_section("Queues", controls, body) })
}

fn starvation(moment: &Moment, queue: &PartitionQueue) -> Markup {
    html! {
        @if let Some(time) = parts::starved_for(moment, queue) {
            div.panel.notice.tone-red { p {
                strong { "Starved for " (time) @if !queue.label.is_empty() { " on " (queue.label) } }
                ": it asks for more, and is below its guarantee. "
                a href={ "/cluster/apps?state=waiting&queue=" (segment(&queue.report.path)) } { "See why its applications wait" } "."
            } }
        }
    }
}

/// What it holds on all nodes, whatever their label.
fn headlines(moment: &Moment, on_each: &[&PartitionQueue]) -> Markup {
    let sum = |of: fn(&QueueReport) -> &Resource| {
        on_each.iter().map(|it| of(&it.report)).sum::<Resource>()
    };
    let (used, pending, maximum) =
        (sum(|it| &it.used), sum(|it| &it.pending), sum(|it| &it.maximum));
    let load = moment.loads().get(&*on_each[0].report.path).copied().unwrap_or_default();
    let of_type = |kind: &str| {
        let asked = format!("{} asked for", amount(kind, pending.get(kind)));
        (format!("{} used", type_heading(kind)), amount(kind, used.get(kind)), asked)
    };
    let exists = |&kind: &&str| {
        kind == Resource::MEMORY || [&maximum, &used, &pending].iter().any(|it| it.get(kind) > 0)
    };
    let figure = |count: usize| number(count as u64);
    tiles(moment.partitions().types().filter(exists).map(of_type).chain([
        (
            "Running applications".to_owned(),
            figure(load.running),
            format!("{} accepted", figure(load.accepted)),
        ),
        (
            "Containers".to_owned(),
            figure(load.containers),
            format!("{} asked for", figure(load.pending_containers)),
        ),
    ]))
}

fn on_partition(
    moment: &Moment,
    listing: &Listing,
    PartitionQueue { label, report, whole }: &PartitionQueue,
) -> Result<Markup, Failure> {
    let (partitions, binding) = (moment.partitions(), moment.partitions().binding_type(report));
    let exists = |&kind: &&str| {
        kind == Resource::MEMORY || [whole, &report.pending].iter().any(|it| it.get(kind) > 0)
    };
    let mut headings = vec![
        "Resource",
        "Of maximum",
        "#Used",
        "#Guaranteed",
        "#Maximum",
        "#Asked for",
        "#Reserved",
    ];
    headings.extend(report.fair_share.as_ref().map(|_| "#Fair share now"));
    headings.extend(
        report.master_limit.as_ref().map(|_| ["#Masters", "#Their limit"]).into_iter().flatten(),
    );
    let rows = html! {
        @for kind in partitions.types().filter(exists) {
            @let cell = |size: &Resource| html! { td.figure { (amount(kind, size.get(kind))) } };
            @let share = |size| if queues::is_shared_out(moment, kind, size) { cell(size) } else { html! { td.figure { "–" } } };
            tr {
                th scope="row" { (type_heading(kind)) }
                td.track { (queues::bar(moment, report, kind)) }
                (cell(&report.used)) (share(&report.guaranteed)) (cell(&report.maximum))
                (cell(&report.pending)) (cell(&report.reserved))
                @if let Some(size) = &report.fair_share { (share(size)) }
                @if let Some(limit) = &report.master_limit { (cell(&report.masters_used)) (cell(limit)) }
            }
        }
    };
    let users = report.terms.iter().filter(|_| report.leaf).flat_map(|it| &it.users);
    let users = Vec::from_iter(users.filter(|it| label.is_empty() || !it.used.is_zero()));
    Ok(html! {
        h2 {
            @if !label.is_empty() { "On the label " (label) }
            @else if partitions.labels.is_empty() { "Resources" } @else { "On unlabelled nodes" }
        }
        p.muted {
            @if report.guaranteed.is_zero() { "It has no guarantee here." } @else {
                "It uses " (queues::percent_of_guarantee(report, binding)) " of its guarantee."
            }
            @if partitions.types.len() > 1 && !report.used.is_zero() { " It is tightest in " (type_name(binding)) "." }
        }
        (table(&headings, rows))
        @if !users.is_empty() { (user_rows(moment, listing, report, users)?) }
    })
}

/// Those who use most come first.
fn user_rows(
    moment: &Moment,
    listing: &Listing,
    queue: &QueueReport,
    mut users: Vec<&UserReport>,
) -> Result<Markup, Failure> {
    let kind = moment.partitions().binding_type(queue);
    let is_long = users.len() > FEW_USERS;
    users.retain(|user| listing.finds(|| user.name.clone()));
    users.sort_by_key(|user| Reverse(user.used.get(kind)));
    listing.sort(&mut users, &USER_HEADINGS, |user, heading| match heading {
        "User" => Order::name(&user.name),
        "#Used" => Order::Figure(user.used.get(kind)),
        "#Limit" => Order::Figure(user.limit.get(kind)),
        "#Active" => Order::Figure(user.active_applications.into()),
        _ => Order::Figure(user.waiting_applications.into()),
    })?;
    let (shown, pager) = listing.page(&users, MOST_ROWS)?;
    let rows = html! {
        @for user in shown {
            tr {
                th scope="row" {
                    a href={ "/cluster/apps?queue=" (segment(&queue.path)) "&user=" (segment(&user.name)) } { (user.name) }
                }
                @for size in [&user.used, &user.limit] { td.figure { (counted(moment, size)) } }
                td.figure { (user.active_applications) }
                td.figure { (user.waiting_applications) }
            }
        }
    };
    Ok(html! { (listing::table(Some(listing), &USER_HEADINGS, rows)) @if is_long { (pager) } })
}

fn settings(moment: &Moment, queue: &QueueReport) -> Markup {
    let terms = queue.terms.as_ref().filter(|_| queue.leaf);
    let parent = QueuePath::new(&queue.path).parent().map(QueuePath::as_str);
    let labels = queue.labels.as_ref().filter(|it| !it.is_empty());
    facts([
        ("Parent", parent.map(|parent| queue_link(parent, parent))),
        ("State", fact(format!("{:?}", queue.state).to_lowercase())),
        ("Weight", queue.weight.and_then(fact)),
        (
            "Minimum",
            queue
                .minimum
                .as_ref()
                .filter(|it| !it.is_zero())
                .and_then(|it| fact(counted(moment, it))),
        ),
        ("Order", fact(&queue.order)),
        ("Most running applications", queue.max_running_applications.and_then(fact)),
        ("User limit factor", terms.and_then(|it| fact(it.user_limit_factor))),
        ("Labels", labels.and_then(|it| fact(it.join(", ")))),
    ])
}
