//! Small pieces that several pages show.

use maud::{Markup, Render, html};
use niddy_charts::figures::{amount, duration, type_name};
use niddy_charts::layout::breakable;
use niddy_charts::{Key, TimeChart, Tone, Unit, legend};
use niddy_records::{ApplicationId, Millis, QueueReport, Resource};
use niddy_service::figures::{segment, timestamp};

use crate::moment::Moment;
use crate::partitions::PartitionQueue;

/// A chart is never shorter, so that a new server's does not jump about.
const LEAST_SPAN: Millis = 120_000;

/// What a filter calls the nodes that have no label. No label can have this name.
pub(super) const NO_LABEL: &str = "(none)";

/// `8 GB, 4 vcores, 1 GPU`.
pub(super) fn size(size: &Resource) -> String {
    amounts(size, size.amounts().map(|(kind, _)| kind))
}

/// The same of a limit or a share, which has only the types that the scheduler counts.
pub(super) fn counted(moment: &Moment, size: &Resource) -> String {
    amounts(size, moment.partitions().types())
}

/// The same in two parts: `8 GB`, and `4 vcores, 1 GPU`.
pub(super) fn memory_and_others(moment: &Moment, size: &Resource) -> (String, String) {
    let others = amounts(size, moment.partitions().types().skip(1));
    (amount(Resource::MEMORY, size.memory_mb()), others)
}

fn amounts<'a>(size: &Resource, types: impl Iterator<Item = &'a str>) -> String {
    let shown = types.filter(|&kind| kind == Resource::MEMORY || size.get(kind) > 0);
    Vec::from_iter(shown.map(|kind| amount(kind, size.get(kind)))).join(", ")
}

/// A type's name at the start of a heading.
pub(super) fn type_heading(kind: &str) -> String {
    match kind {
        Resource::MEMORY => "Memory",
        Resource::VCORES => "Vcores",
        other => type_name(other),
    }
    .to_owned()
}

pub(super) fn ago(moment: &Moment, at: Millis) -> Markup {
    let (seconds, exact) = (moment.view.at.saturating_sub(at) / 1000, timestamp(at));
    html! { time datetime=(exact) title=(exact) { (duration(seconds * 1000)) " ago" } }
}

pub(super) fn state(tone: Tone, word: &str) -> Markup {
    html! { span class={ "state " (tone.class()) } { (word) } }
}

pub(super) fn queue_link(path: &str, text: &str) -> Markup {
    html! { a href={ "/cluster/queue/" (segment(path)) } { (breakable(text)) } }
}

pub(super) fn app_link(id: ApplicationId, name: &str) -> Markup {
    html! {
        a href={ "/cluster/app/" (id) } { @if name.trim().is_empty() { (id) } @else { (name) } }
    }
}

/// A link to the applications that have this `value` for a `filter`.
pub(super) fn filter_link(filter: &str, value: &str) -> Markup {
    html! { a.quiet href={ "/cluster/apps?" (filter) "=" (segment(value)) } { (value) } }
}

/// Names with their values. One that has no value is left out.
pub(super) fn facts<const N: usize>(facts: [(&str, Option<Markup>); N]) -> Markup {
    html! {
        dl.panel.facts {
            @for (name, value) in facts {
                @if let Some(value) = value { div { dt { (name) } dd { (value) } } }
            }
        }
    }
}

pub(super) fn fact(value: impl Render) -> Option<Markup> {
    Some(value.render())
}

/// For how long a queue has been starved, in whole seconds.
pub(super) fn starved_for(moment: &Moment, queue: &PartitionQueue) -> Option<String> {
    let partitions = moment.partitions();
    let time = moment.web.history.lock().starved_for(partitions, queue)?;
    Some(duration(time / 1000 * 1000))
}

/// A chart for each type of a queue's last hour on all its partitions, against its guarantee and its
/// maximum as they are now.
pub(super) fn history(moment: &Moment, path: &str) -> Markup {
    let (partitions, now) = (moment.partitions(), moment.view.at);
    let queue = partitions.of_queue(path);
    let sum = |kind: &str, of: fn(&QueueReport) -> &Resource| {
        queue.iter().map(|it| of(&it.report).get(kind) as f64).sum::<f64>()
    };
    let exists = |&kind: &&str| kind == Resource::MEMORY || sum(kind, |it| &it.maximum) > 0.0;
    let samples = |kind| (kind, moment.web.history.lock().of(path, kind, now));
    let all = Vec::from_iter(partitions.types().filter(exists).map(samples));
    let firsts = all.iter().filter_map(|(_, samples)| Some(samples.first()?.0));
    let start = firsts.fold(now.saturating_sub(LEAST_SPAN), Millis::min);
    let chart = |kind: &str, samples: &[(Millis, [f64; 2])]| {
        let (guaranteed, maximum) = (sum(kind, |it| &it.guaranteed), sum(kind, |it| &it.maximum));
        // Demand may be hundreds of times the cluster, and would flatten the rest.
        let wanted =
            samples.iter().map(|&(at, [used, pending])| (at, (used + pending).min(2.0 * maximum)));
        let chart =
            TimeChart::new(format!("{} of {path}", type_name(kind)), Unit::of(kind), start..now)
                .ending_now()
                .line(Tone::Orange, wanted)
                .area(Tone::Blue, samples.iter().map(|&(at, [used, _])| (at, used)))
                .level(Tone::Red, maximum);
        let chart = if all.len() > 1 { chart.small() } else { chart };
        if 0.0 < guaranteed && guaranteed < maximum {
            chart.level(Tone::Ink, guaranteed)
        } else {
            chart
        }
    };
    let keys = [
        (Key::Fill(Tone::Blue), "used"),
        (Key::Line(Tone::Orange), "used and asked for, up to twice the maximum"),
        (Key::Level(Tone::Red), "maximum"),
        (Key::Level(Tone::Ink), "guarantee"),
    ];
    html! {
        div.grid {
            @for (kind, samples) in &all {
                div.panel {
                    h3 { (type_heading(kind)) @if queue.len() > 1 { span.muted { ", on all labels" } } }
                    (chart(kind, samples).render())
                }
            }
        }
        (legend(keys.into_iter().take(if path == "root" { 3 } else { 4 })))
    }
}
