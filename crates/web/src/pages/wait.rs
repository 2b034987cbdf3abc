//! Why an application waits, who holds the space, and what would help.

use maud::{Markup, html};
use niddy_charts::figures::{amount, count, duration, exact_memory, number, type_name};
use niddy_charts::layout::table;
use niddy_records::{ApplicationId, ApplicationReport, Resource};
use niddy_rm_core::{Figure, Reason, Wait};
use niddy_service::figures::segment;
use serde::Deserialize;

use super::applications::waits;
use super::parts::{app_link, counted, filter_link, queue_link};
use super::rehearsal;
use crate::http::Failure;
use crate::moment::Moment;

const MOST_HOLDERS: usize = 8;

/// The part of `explain`'s answer that a page shows.
#[derive(Deserialize)]
struct Answer {
    short_of: Vec<String>,
    notes: Vec<String>,
    changes: Vec<Change>,
    before: Progress,
    after: Option<Progress>,
    holders: Vec<Holder>,
    assumptions: Vec<String>,
}

#[derive(Deserialize)]
struct Change {
    key: String,
    value: String,
}

#[derive(Deserialize)]
struct Progress {
    containers: u64,
}

#[derive(Deserialize)]
struct Holder {
    id: String,
    containers: u64,
    used: Resource,
}

/// Nothing, for an application that asks for nothing.
pub(super) fn section(moment: &Moment, app: &ApplicationReport) -> Result<Markup, Failure> {
    let (is_paused, wait) =
        moment.ask(|core| (core.paused_until().is_some(), core.wait(app.id)))?;
    let words = match wait {
        _ if is_paused && waits(app) => {
            "It waits for the end of the pause after the server's restart.".to_owned()
        }
        Some(wait) => return Ok(held(moment, app, &wait)),
        None if waits(app) => turn(moment, app),
        None => return Ok(html! {}),
    };
    Ok(html! { div #why .panel.notice.tone-blue { p.lead { (words) } } })
}

/// For an application that no limit holds, while some node has room for it.
fn turn(moment: &Moment, app: &ApplicationReport) -> String {
    let others = moment.view.applications.iter().filter(|it| it.id != app.id && waits(it));
    let (all, near) = (others.clone().count(), others.filter(|it| it.queue == app.queue).count());
    match all {
        0 => "No limit holds it, and there is room: it waits for a node's next heartbeat.".into(),
        _ => format!(
            "No limit holds it: it waits for its turn among {} that ask for containers, {near} of \
             them in its own queue.",
            count(all as u64, "other application"),
        ),
    }
}

fn held(moment: &Moment, app: &ApplicationReport, wait: &Wait) -> Markup {
    let remedy = moment.web.remedy(app, wait);
    let answer = remedy.as_ref().and_then(|it| Answer::deserialize(&it.answer).ok());
    html! {
        div #why .panel.notice.tone-orange {
            p.lead { "It waits because " (wait.cause()) "." }
            p { (numbers(moment, wait)) }
            @if let Some((key, value)) = wait.key().zip(wait.value()) {
                p {
                    "The setting is " code { (key) " = " (value) }
                    @if let Some(place) = moment.web.running.place_of(key) { ", at " code { (place) } }
                    "."
                }
            }
            @if let Some((answer, remedy)) = answer.as_ref().zip(remedy) {
                @if !answer.short_of.is_empty() && moment.partitions().types.len() > 1 {
                    p { "It is short of " strong { (Vec::from_iter(answer.short_of.iter().map(|kind| type_name(kind))).join(" and ")) } "." }
                }
                @for note in &answer.notes { p { (note) } }
                h2 { "Remedy" }
                (changes(moment, answer))
                p.muted { small { "Worked out " (duration(1000 * remedy.found_at.elapsed().as_secs())) " ago, on a copy of the cluster." } }
            } @else {
                h2 { "Remedy" }
                p { "It is being worked out on a copy of the cluster, and shows at a later refresh." }
            }
        }
        @if let Some(answer) = &answer { (holders(moment, &answer.holders)) }
    }
}

/// In the types that it asks for and that the scheduler counts, even at zero, and not rounded.
fn numbers(moment: &Moment, wait: &Wait) -> String {
    let ask = wait.numbers().find_map(|(name, figure)| match figure {
        Figure::Resource(size) if name == "ask" => Some(size),
        _ => None,
    });
    let types = match ask {
        Some(ask) if wait.reason() == Reason::AskTooLarge => {
            Vec::from_iter(ask.amounts().map(|it| it.0))
        }
        _ => Vec::from_iter(
            moment.partitions().types().filter(|kind| ask.is_none_or(|it| it.get(kind) > 0)),
        ),
    };
    let exactly = |size: &Resource| {
        let one = |&kind: &&str| match kind {
            Resource::MEMORY => exact_memory(size.memory_mb()),
            _ => amount(kind, size.get(kind)),
        };
        Vec::from_iter(types.iter().map(one)).join(", ")
    };
    let number = |(name, figure): (&str, &Figure)| match figure {
        Figure::Resource(size) => format!("{}: {}", name.replace('_', " "), exactly(size)),
        other => format!("{}: {other}", name.replace('_', " ")),
    };
    Vec::from_iter(wait.numbers().map(number)).join(" · ")
}

fn changes(moment: &Moment, answer: &Answer) -> Markup {
    html! {
        @if let Some(after) = &answer.after {
            ul { @for Change { key, value } in &answer.changes { li { code { (key) " = " (value) } } } }
            p {
                "With that it would have " (count(after.containers, "container")) ", where it gets "
                (number(answer.before.containers)) " as things are."
                @if let Some(address) = address_to_try(moment, &answer.changes) { " " a href=(address) { "See who else is affected" } "." }
            }
        } @else if answer.assumptions.is_empty() {
            p { "No setting was found that helps now." }
        }
        @for assumption in &answer.assumptions { p { "Note: " (assumption) "." } }
    }
}

/// Where the changes can be tried, if all are to one queue and the viewer may.
fn address_to_try(moment: &Moment, changes: &[Change]) -> Option<String> {
    let first = &changes.first().filter(|_| moment.viewer.sees_all())?.key;
    let named = moment.view.queues.iter().filter(|it| first.contains(&format!("{}.", it.path)));
    let queue = named.max_by_key(|it| it.path.len())?;
    let settings = rehearsal::settings(moment, queue);
    let pair = |change: &Change| {
        let setting = settings.iter().find(|it| it.key == change.key)?;
        Some(format!("{}={}", segment(&setting.name), segment(&change.value)))
    };
    let pairs = changes.iter().map(pair).collect::<Option<Vec<_>>>()?;
    Some(format!("/cluster/queue/{}/try?{}", segment(&queue.path), pairs.join("&")))
}

fn holders(moment: &Moment, all: &[Holder]) -> Markup {
    let listed = |holder: &Holder| moment.listed(holder.id.parse::<ApplicationId>().ok()?);
    let visible =
        all.iter().filter_map(|it| Some((it, listed(it).filter(|app| moment.may_view(app))?)));
    let visible = Vec::from_iter(visible);
    let rows = html! {
        @for (holder, app) in visible.iter().take(MOST_HOLDERS) {
            tr {
                th.name scope="row" { (app_link(app.id, &app.name)) small { (app.id) } }
                td.figure { (counted(moment, &holder.used)) }
                td.figure { (number(holder.containers)) }
                td { (filter_link("user", &app.user)) }
                td { (queue_link(&app.queue, &app.queue)) }
            }
        }
    };
    html! {
        @if !all.is_empty() { h2 { "Who holds the space" } }
        @if !visible.is_empty() { (table(&["Application", "#Holds", "#Containers", "User", "Queue"], rows)) }
        @if visible.len() > MOST_HOLDERS { p.muted { "These hold the most." } }
        @if visible.len() < all.len() { p.muted { "Applications that you may not see are left out." } }
    }
}
