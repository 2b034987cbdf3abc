//! What the page of a replay and that of a comparison both have.

use maud::{Markup, Render, html};
use niddy_charts::figures::{count, duration, number};
use niddy_charts::{Key, Tone, legend};
use niddy_records::Millis;
use niddy_rm_core::Reason;
use niddy_simulator::{ApplicationReport, Ending, Report, State};

use crate::Side;

/// Longer lists are cut: `--json` has them whole.
pub(super) const MOST_ROWS: usize = 50;

/// With more queues or users than this, the page gets a field to find one.
const FEW_ROWS: usize = 12;

pub(super) fn time(millis: Option<Millis>) -> String {
    millis.map_or_else(|| "–".to_owned(), duration)
}

pub(super) fn describe(label: &str, side: &Side) -> Markup {
    html! {
        p.muted {
            (label) (side.scheduler) " scheduler on " (count(side.nodes as u64, "node"))
            ", under the " (side.report.rules) " rules"
            @for file in &side.files { " · " code { (file) } }
        }
    }
}

/// A field to find a `queue` or a `user` among so many.
pub(super) fn filter(kind: &str, all: usize) -> Markup {
    let hint = format!("Find a {kind}");
    html! {
        @if all > FEW_ROWS {
            input data-finds=(kind) type="search" autocomplete="off" placeholder=(hint) aria-label=(hint);
        }
    }
}

/// A cell that shows `text` and sorts by `value`.
pub(super) fn figure(value: impl Render, text: impl Render) -> Markup {
    html! { td.figure data-value=(value) { (text) } }
}

/// A notice for a run that ended before its workload did. `name` is the run's, as a sentence starts.
pub(super) fn early_end(name: &str, report: &Report) -> Markup {
    let why = match report.ending {
        Ending::Complete => return html! {},
        Ending::TimeLimit => "by its time limit",
        Ending::Stuck => "when nothing more could happen",
        Ending::PreemptionLoop => "when preemption was found to loop",
    };
    let is_open = |it: &&ApplicationReport| [State::Waiting, State::Running].contains(&it.state);
    let open = report.applications.iter().filter(is_open).count();
    html! {
        div.panel.notice.tone-orange { p {
            strong { (name) " was cut short at " (duration(report.end_ms)) } ", " (why) ", with "
            (count(open as u64, "job")) " unfinished. Waits and run times count only until then."
        } }
    }
}

pub(super) fn more_rows(rows: usize) -> Markup {
    html! {
        @if rows > MOST_ROWS {
            p.muted { "And " (number((rows - MOST_ROWS) as u64)) " more, which " code { "--json" } " lists." }
        }
    }
}

pub(super) fn assumptions(sentences: &[String]) -> Markup {
    html! {
        @if !sentences.is_empty() {
            h2 { "Assumed" }
            ul.muted { @for sentence in sentences { li { (sentence) } } }
        }
    }
}

/// Each reason keeps its colour from page to page.
pub(super) fn tone_of(reason: Reason) -> Tone {
    match reason {
        Reason::MasterLimit => Tone::Orange,
        Reason::UserLimit => Tone::Purple,
        Reason::QueueMaximum => Tone::Red,
        Reason::ClusterFull => Tone::Blue,
        Reason::MaxRunningApps => Tone::Yellow,
        Reason::NoNodeFits => Tone::Teal,
        Reason::Locality => Tone::Green,
        _ => Tone::Grey,
    }
}

pub(super) fn legend_of(reasons: impl IntoIterator<Item = Reason>) -> Markup {
    legend(reasons.into_iter().map(|reason| (Key::Fill(tone_of(reason)), reason.code())))
}
