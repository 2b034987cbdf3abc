//! Trying a change to a queue's settings on a clone of the core. It changes nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hyper::StatusCode;
use maud::{Markup, html};
use niddy_charts::figures::{duration, number};
use niddy_charts::layout::{table, tiles};
use niddy_records::{ApplicationId, Millis, QueuePath, QueueReport, Resource};
use niddy_service::figures::segment;
use serde::Deserialize;

use super::Page;
use super::parts::{app_link, counted, queue_link};
use crate::Proposal;
use crate::http::{Failure, Request};
use crate::moment::Moment;

const MOST_APPLICATIONS: usize = 100;
/// The parameter that names the sibling which makes up for a percentage.
const DONOR: &str = "donor";

#[derive(Deserialize)]
pub(super) struct Setting {
    pub(super) name: String,
    pub(super) key: String,
    value: Option<String>,
    example: String,
    needs_donor: bool,
}

#[derive(Deserialize)]
struct Rehearsal {
    lines: String,
    look_ahead_ms: Millis,
    warnings: Vec<String>,
    applications: Vec<Prospect>,
}

#[derive(Deserialize)]
struct Prospect {
    id: String,
    queue: String,
    outcomes: Outcomes,
    waits: Option<String>,
}

/// As things are, and with the change.
type Outcomes = [Turnover; 2];

#[derive(Clone, Default, PartialEq, Deserialize)]
struct Turnover {
    started: u64,
    started_size: Resource,
    preempted: u64,
    preempted_size: Resource,
}

fn add(sums: &mut Outcomes, more: &Outcomes) {
    for (sum, more) in sums.iter_mut().zip(more) {
        sum.started += more.started;
        sum.started_size = &sum.started_size + &more.started_size;
        sum.preempted += more.preempted;
        sum.preempted_size = &sum.preempted_size + &more.preempted_size;
    }
}

fn labels<'a>(moment: &'a Moment) -> Vec<&'a str> {
    moment.partitions().labels.iter().map(String::as_str).collect()
}

/// Those of a queue that can be tried.
pub(super) fn settings(moment: &Moment, queue: &QueueReport) -> Vec<Setting> {
    serde_json::from_value(moment.web.advisor.rehearsals.settings(queue, &labels(moment)))
        .unwrap_or_default()
}

/// Those with the largest guarantee come first.
fn siblings<'a>(moment: &'a Moment, queue: &QueueReport) -> Vec<&'a str> {
    let parent = QueuePath::new(&queue.path).parent();
    let is_sibling =
        |it: &&QueueReport| it.path != queue.path && QueuePath::new(&it.path).parent() == parent;
    let mut all = Vec::from_iter(moment.view.queues.iter().filter(is_sibling));
    all.sort_by_key(|it| Reverse(it.guaranteed.memory_mb()));
    all.into_iter().map(|it| &*it.path).collect()
}

/// It has the values of `tried`, or else those in force.
pub(super) fn form(moment: &Moment, queue: &QueueReport, tried: Option<&Request>) -> Markup {
    let (settings, siblings) = (settings(moment, queue), siblings(moment, queue));
    let given = |name: &str| tried.and_then(|request| request.text(name));
    html! {
        form.panel.fields action={ "/cluster/queue/" (segment(&queue.path)) "/try" } autocomplete="off" {
            @for Setting { name, value, example, .. } in &settings {
                label { (name) input name=(name) value=[given(name).or(value.as_deref())] placeholder={ "not set; such as " (example) }; }
            }
            @if !siblings.is_empty() && settings.iter().any(|it| it.needs_donor) {
                label {
                    "A change in capacity is made up by"
                    select name=(DONOR) { @for path in siblings { option selected[given(DONOR) == Some(path)] { (path) } } }
                }
            }
            div.buttons {
                button.primary { "Try it" }
                span.muted { "It runs on a copy of the cluster, and changes nothing." }
            }
        }
    }
}

pub(super) fn page(moment: &Moment, request: &Request, path: &str) -> Result<Page, Failure> {
    moment.check_admin()?;
    let queue = moment.queue(path).ok_or_else(|| Failure::missing(format!("Queue {path}")))?;
    let values =
        request.query.iter().filter(|(name, _)| ![DONOR, "user.name", "doAs"].contains(&&**name));
    let values =
        Vec::from_iter(values.map(|(name, value)| (name.clone(), value.trim().to_owned())));
    let siblings = siblings(moment, queue);
    let donor = request.text(DONOR).or(siblings.first().copied());
    if let Some(other) = donor.filter(|it| !siblings.contains(it)) {
        return Err(Failure::bad(format!("{other} is no sibling of {path}.")));
    }
    let proposal = Proposal { queue, labels: &labels(moment), values: &values, donor };
    let broken =
        |why: serde_json::Error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, why.to_string());
    let body = html! {
        p.muted { "Nothing was changed. Back to " (queue_link(path, path)) "." }
        @match moment.web.advisor.rehearsals.rehearse(&proposal) {
            Ok(answer) => (result(moment, &serde_json::from_value(answer).map_err(broken)?)),
            Err(why) => div.panel.notice.tone-red { p { "This cannot be tried: " (why) "." } },
        }
        h2 { "The settings" }
        (form(moment, queue, Some(request)))
    };
    Ok(Page { section: "Queues", ..Page::still(format!("Try a change to {path}"), body) })
}

fn result(moment: &Moment, rehearsal: &Rehearsal) -> Markup {
    let (mut all, mut queues) = (Outcomes::default(), BTreeMap::<&str, Outcomes>::new());
    for app in &rehearsal.applications {
        add(&mut all, &app.outcomes);
        add(queues.entry(&app.queue).or_default(), &app.outcomes);
    }
    let differs = |[same, other]: &Outcomes| same != other;
    let mut apps = Vec::from_iter(rehearsal.applications.iter().filter(|it| differs(&it.outcomes)));
    apps.sort_by_key(|Prospect { outcomes: [same, other], .. }| {
        Reverse(same.started.abs_diff(other.started) + same.preempted.abs_diff(other.preempted))
    });
    let queue_rows = html! {
        @for (path, outcomes) in queues.iter().filter(|it| differs(it.1)) {
            tr { th scope="row" { (queue_link(path, path)) } (cells(moment, outcomes)) }
        }
    };
    let tile = |name, of: fn(&Turnover) -> u64| {
        (name, number(of(&all[1])), format!("{} as things are", number(of(&all[0]))))
    };
    html! {
        @for warning in &rehearsal.warnings { div.panel.notice.tone-orange { p { "Note: " (warning) "." } } }
        (tiles([tile("Containers that would start", |it| it.started), tile("Containers that would be preempted", |it| it.preempted)]))
        p.muted {
            "Within " (duration(rehearsal.look_ahead_ms)) ", if no container ends by itself and no master asks for more."
        }
        @if apps.is_empty() {
            div.panel.notice.tone-blue { p { "With what runs and waits now, the change makes no difference." } }
        } @else {
            (table(&["Queue", "#Would start", "#Would be preempted"], queue_rows))
            (application_rows(moment, &apps))
        }
        h2 { "Lines for the file" }
        div.panel { pre #lines { (rehearsal.lines) } }
        div.buttons {
            button #copy type="button" hidden { "Copy" }
            span.muted { "Then run " code { "yarn rmadmin -refreshQueues" } "." }
        }
    }
}

fn application_rows(moment: &Moment, apps: &[&Prospect]) -> Markup {
    let rows = html! {
        @for app in apps.iter().take(MOST_APPLICATIONS) {
            tr {
                th.name scope="row" {
                    @if let Ok(id) = app.id.parse::<ApplicationId>() { (app_link(id, moment.listed(id).map_or("", |it| &it.name))) }
                    small { (app.queue) }
                }
                (cells(moment, &app.outcomes))
                td.words { (app.waits.as_deref().unwrap_or_default()) }
            }
        }
    };
    html! {
        (table(&["Application", "#Would start", "#Would be preempted", "Would still wait, because"], rows))
        @if apps.len() > MOST_APPLICATIONS {
            p.muted { "And " (number((apps.len() - MOST_APPLICATIONS) as u64)) " more, for which less changes." }
        }
    }
}

fn cells(moment: &Moment, [same, other]: &Outcomes) -> Markup {
    let cell = |[before, after]: [u64; 2], size: &Resource, is_gain: bool| {
        html! {
            td.figure {
                span.better[before != after && is_gain].worse[before != after && !is_gain] { (number(after)) }
                @if after > 0 { small { (counted(moment, size)) } }
                @if before != after { small { (number(before)) " as things are" } }
            }
        }
    };
    html! {
        (cell([same.started, other.started], &other.started_size, other.started > same.started))
        (cell([same.preempted, other.preempted], &other.preempted_size, other.preempted < same.preempted))
    }
}
