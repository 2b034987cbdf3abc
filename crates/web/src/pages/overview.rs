//! The cluster at a glance, with whatever is wrong first.

use std::cmp::Reverse;

use maud::{Markup, html};
use niddy_charts::figures::{count, number, percent};
use niddy_charts::layout::{table, tiles};
use niddy_records::{ApplicationState, NodeState, Resource};
use niddy_service::figures::segment;

use super::parts::{NO_LABEL, queue_link, starved_for, type_heading};
use super::{Page, applications, nodes, parts, queues};
use crate::http::Failure;
use crate::moment::Moment;
use crate::partitions::{PartitionQueue, millionths};

const MOST_SHOWN: usize = 8;
const MOST_STARVED: usize = 5;

pub(super) fn page(moment: &Moment) -> Result<Page, Failure> {
    let (view, partitions) = (&moment.view, moment.partitions());
    let mut waiting = Vec::from_iter(
        moment.applications().rev().filter(|it| applications::waits(it) && moment.may_view(it)),
    );
    waiting.sort_by_key(|app| app.state != ApplicationState::Accepted);
    let is_busy_leaf = |PartitionQueue { report, .. }: &&PartitionQueue| {
        report.leaf && !(report.used.is_zero() && report.pending.is_zero())
    };
    let mut leaves = Vec::from_iter(partitions.queues.iter().filter(is_busy_leaf));
    leaves.sort_by_cached_key(|PartitionQueue { report, .. }| {
        let kind = partitions.binding_type(report);
        Reverse(
            [&report.used, &report.pending]
                .map(|it| millionths(it.get(kind), partitions.whole.get(kind))),
        )
    });
    let (host, port) = (&view.options.pages.0, moment.web.port);
    let body = html! {
        p #server .muted {
            "The active server is " strong { (host) ":" (port) }
            @if let Some(standing) = moment.web.running.standing() { " (" (standing.id) ")" }
            ", started " (parts::ago(moment, view.cluster_timestamp)) ". "
            (if view.is_fair() { "Fair" } else { "Capacity" }) " Scheduler under the " strong { (view.config.rules()) } " rules, "
            (if view.config.preemption().is_some() { "with" } else { "without" }) " preemption."
        }
        (trouble(moment))
        (headlines(moment))
        (parts::history(moment, "root"))
        h2 { "Waiting" }
        @if waiting.is_empty() { p.muted { "No application is waiting." } } @else {
            (applications::rows(moment, &waiting[..waiting.len().min(MOST_SHOWN)], None)?)
            @if waiting.len() > MOST_SHOWN {
                a href="/cluster/apps?state=waiting" { "All " (number(waiting.len() as u64)) " that wait" }
            }
        }
        h2 { "Busiest queues" }
        @if leaves.is_empty() { p.muted { "Every queue is idle." } } @else {
            (queues::rows(moment, &leaves[..leaves.len().min(MOST_SHOWN)], None, false))
        }
        @if view.config.settings().labels().next().is_some() { h2 #labels { "Labels" } (labels(moment)) }
    };
    Ok(Page::of_section("Overview", html! {}, body))
}

fn trouble(moment: &Moment) -> Markup {
    let starved =
        moment.partitions().queues.iter().filter_map(|it| Some((it, starved_for(moment, it)?)));
    let starved = Vec::from_iter(starved);
    let nodes = [(NodeState::Unhealthy, "unhealthy"), (NodeState::Lost, "lost")];
    let nodes = nodes.map(|(state, word)| (word, moment.view.nodes_that_are(state) as u64));
    let nodes = Vec::from_iter(nodes.into_iter().filter(|it| it.1 > 0));
    html! {
        @if !starved.is_empty() || !nodes.is_empty() {
            div #trouble .panel.notice.tone-red {
                @for (word, many) in nodes {
                    p { a href={ "/cluster/nodes?state=" (word) } { (count(many, &format!("{word} node"))) } }
                }
                @for (PartitionQueue { label, report, .. }, time) in starved.iter().take(MOST_STARVED) {
                    p {
                        (queue_link(&report.path, &report.path)) " has been starved for " (time)
                        @if !label.is_empty() { " on " (label) } ": it asks for more, and is below its guarantee."
                    }
                }
                @if starved.len() > MOST_STARVED {
                    p { a href="/cluster/scheduler?state=starved" { "All " (number(starved.len() as u64)) " starved queues" } }
                }
            }
        }
    }
}

fn headlines(moment: &Moment) -> Markup {
    let load = moment.loads().get("root").copied().unwrap_or_default();
    let [total, used] = moment.total_and_used();
    let of_type =
        |(kind, whole): (&str, i64)| match moment.partitions().types().any(|it| it == kind) {
            true => (
                type_heading(kind),
                percent(used.get(kind), whole),
                nodes::used_of(kind, &used, &total),
            ),
            false => (
                type_heading(kind),
                number(used.get(kind)),
                "in use; the scheduler does not count them".to_owned(),
            ),
        };
    let [running, unhealthy, lost] = [NodeState::Running, NodeState::Unhealthy, NodeState::Lost]
        .map(|status| number(moment.view.nodes_that_are(status) as u64));
    let figure = |count: usize| number(count as u64);
    let others = [
        (
            "Running applications",
            figure(load.running),
            format!("{} accepted", figure(load.accepted)),
        ),
        (
            "Containers",
            figure(load.containers),
            format!("{} asked for", figure(load.pending_containers)),
        ),
        ("Nodes", running, format!("{unhealthy} unhealthy, {lost} lost")),
    ];
    tiles(
        total
            .amounts()
            .map(of_type)
            .chain(others.map(|(name, value, remark)| (name.to_owned(), value, remark))),
    )
}

fn labels(moment: &Moment) -> Markup {
    let types = moment.partitions().types();
    let rows = html! {
        @for (label, is_exclusive) in [("", true)].into_iter().chain(moment.view.config.settings().labels()) {
            @let own = moment.view.nodes.iter().filter(|node| node.label == label);
            @let used: Resource = own.clone().map(|node| &node.used).sum();
            @let total: Resource = own.clone().map(|node| &node.total).sum();
            @let name = if label.is_empty() { NO_LABEL } else { label };
            tr {
                th scope="row" {
                    a href={ "/cluster/scheduler?label=" (segment(name)) } { (name) }
                    @if !is_exclusive { small { "shared when idle" } }
                }
                td.figure { a href={ "/cluster/nodes?label=" (segment(name)) } { (number(own.count() as u64)) } }
                (nodes::fullness(moment, &used, &total))
                @for kind in types.clone() { td.figure { (nodes::used_of(kind, &used, &total)) } }
            }
        }
    };
    let of_types = Vec::from_iter(types.map(|kind| format!("#{}", type_heading(kind))));
    let headings =
        ["Label", "#Nodes", "Fullness"].into_iter().chain(of_types.iter().map(String::as_str));
    table(&Vec::from_iter(headings), rows)
}
