//! Use against guarantee over time.

use std::cmp::Reverse;

use maud::{Markup, html};
use niddy_charts::figures::{amount, count, type_name};
use niddy_charts::{Key, TimeChart, Tone, Unit, legend};
use niddy_records::Resource;
use niddy_simulator::{Report, Series, Timeline};

use crate::Side;

/// Further charts are folded away.
const MOST_UNFOLDED: usize = 12;

/// The charts of one run, with an earlier one as a line behind them.
pub(super) struct Usage<'a> {
    run: &'a Timeline,
    earlier: Option<&'a Timeline>,
    end_ms: u64,
    own_end_ms: [u64; 2],
    counts_only_memory: bool,
}

impl<'a> Usage<'a> {
    pub(super) fn of(side: &'a Side, earlier: Option<&'a Report>) -> Option<Self> {
        let Side { report: run, counts_only_memory, .. } = side;
        let own_end_ms = [run.end_ms, earlier.map_or(0, |it| it.end_ms)];
        let earlier = earlier.and_then(|it| it.timeline.as_ref());
        let end_ms = own_end_ms[0].max(own_end_ms[1]);
        Some(Self {
            run: run.timeline.as_ref()?,
            earlier,
            end_ms,
            own_end_ms,
            counts_only_memory: *counts_only_memory,
        })
    }

    /// Of the types that the scheduler counts, the one of which a queue used the largest part of the
    /// cluster.
    pub(super) fn dominant_type(&self, path: &str) -> &'a str {
        let Timeline { types, queues, .. } = self.run;
        let Some((own, root)) = queues.get(path).zip(queues.get("root")) else {
            return Resource::MEMORY;
        };
        let part = |(kind, means): &(&String, &Vec<f32>)| match root.maximum.get(kind) {
            0 => 0.0,
            whole => means.iter().copied().map(f64::from).sum::<f64>() / whole as f64,
        };
        let counted = if self.counts_only_memory { 1 } else { types.len() };
        // Of equals, the last is the largest, and that is to be memory.
        let all = types.iter().zip(&own.used).take(counted).rev();
        all.max_by(|a, b| part(a).total_cmp(&part(b))).map_or(Resource::MEMORY, |(kind, _)| kind)
    }

    /// The whole cluster, with a chart for each resource type.
    pub(super) fn cluster(&self) -> Markup {
        html! {
            h2 { "The cluster" }
            (self.legend(&[(Key::Level(Tone::Ink), "all nodes")]))
            div.grid.wide {
                @if let Some(root) = self.run.queues.get("root") {
                    @for name in &self.run.types {
                        div.panel {
                            h3 {
                                (type_name(name))
                                @if self.counts_only_memory && name != Resource::MEMORY { span.muted { ", which the scheduler does not count" } }
                            }
                            (self.chart(("root", "root"), name).level(Tone::Ink, root.maximum.get(name) as f64).render())
                        }
                    }
                }
                @if let Some(root) = self.run.queues.get("root").filter(|it| it.preempted.iter().any(|&it| it > 0)) {
                    div.panel { h3 { "containers preempted" } (self.preemptions(root)) }
                }
            }
        }
    }

    /// A small chart for each of `paths`, which name a queue in the earlier run and in this one.
    /// Parents, and queues that ran nothing, are left out.
    pub(super) fn queues<'p>(&self, paths: impl Iterator<Item = (&'p str, &'p str)>) -> Markup {
        let has_children = |path: &str| {
            let below = format!("{path}.");
            self.run.queues.range(below.clone()..).next().is_some_and(|it| it.0.starts_with(&below))
        };
        let is_used = |run: &Timeline, path| run.queues.get(path).is_some_and(|it| peak(it, 0) > 0);
        let shown = paths.filter(|&(old, new)| {
            !has_children(new)
                && (is_used(self.run, new) || self.earlier.is_some_and(|it| is_used(it, old)))
        });
        let mut shown = Vec::from_iter(shown);
        if self.earlier.is_none() {
            shown.sort_by_cached_key(|(_, path)| {
                Reverse(self.run.queues.get(*path).map(|it| peak(it, 0)))
            });
        }
        let (first, others) = shown.split_at(shown.len().min(MOST_UNFOLDED));
        html! {
            h2 { "Queue by queue" }
            @if !self.counts_only_memory { p.muted { "Each shows the resource type of which it used the largest part." } }
            (self.legend(&[(Key::Level(Tone::Ink), "guarantee"), (Key::Level(Tone::Red), "maximum, where it is near")]))
            div.grid { @for &paths in first { (self.card(paths)) } }
            @if !others.is_empty() {
                details {
                    summary { (count(others.len() as u64, "more queue")) }
                    div.grid { @for &paths in others { (self.card(paths)) } }
                }
            }
        }
    }

    fn legend(&self, levels: &[(Key, &str)]) -> Markup {
        let series: &[_] = match self.earlier {
            Some(_) => {
                &[(Key::Line(Tone::Orange), "used before"), (Key::Fill(Tone::Blue), "used after")]
            }
            None => &[(Key::Fill(Tone::Blue), "used")],
        };
        legend(series.iter().chain(levels).copied())
    }

    fn card(&self, paths: (&str, &str)) -> Markup {
        let kind = self.dominant_type(paths.1);
        let place = self.run.types.iter().position(|name| name == kind).unwrap_or(0);
        let mut chart = self.chart(paths, kind).small();
        let series = self.run.queues.get(paths.1);
        let bounds =
            series.map(|it| (it.guaranteed.get(kind), it.maximum.get(kind), peak(it, place)));
        if let Some((guaranteed, maximum, peak)) = bounds {
            chart = chart.level(Tone::Ink, guaranteed as f64);
            // A maximum far above the use would flatten the picture.
            if maximum <= 2 * peak.max(guaranteed) {
                chart = chart.level(Tone::Red, maximum as f64);
            }
        }
        html! {
            div.panel data-queue=(paths.1) {
                h3 { (paths.1) }
                @if let Some((guaranteed, maximum, _)) = bounds {
                    p.muted { (amount(kind, guaranteed)) " guaranteed, at most " (amount(kind, maximum)) }
                }
                (chart.render())
            }
        }
    }

    fn chart(&self, (old, new): (&str, &str), kind: &str) -> TimeChart {
        let points = |run: &Timeline, path: &str, end_ms: u64| {
            let place = run.types.iter().position(|name| name == kind);
            let means = run.queues.get(path).zip(place).map(|(it, place)| &it.used[place]);
            let means = means.into_iter().flatten().zip(0..);
            let points = means.map(|(&mean, step)| (step * run.step_ms, f64::from(mean)));
            Vec::from_iter(points.chain((end_ms < self.end_ms).then_some((end_ms, 0.0))))
        };
        let chart = TimeChart::new(format!("{kind} used by {new}"), Unit::of(kind), 0..self.end_ms)
            .area(Tone::Blue, points(self.run, new, self.own_end_ms[0]));
        self.earlier
            .iter()
            .fold(chart, |chart, it| chart.line(Tone::Orange, points(it, old, self.own_end_ms[1])))
    }

    fn preemptions(&self, root: &Series) -> Markup {
        let sums = root.preempted.iter().zip(1..).scan(0.0, |sum, (&count, step)| {
            *sum += count as f64;
            Some((step * self.run.step_ms, *sum))
        });
        let chart = TimeChart::new("containers preempted so far", Unit::Count, 0..self.end_ms);
        chart.area(Tone::Red, [(0, 0.0)].into_iter().chain(sums)).render()
    }
}

/// Of the type at `place` among the timeline's.
fn peak(series: &Series, place: usize) -> i64 {
    series.used[place].iter().fold(0.0_f32, |peak, &mean| peak.max(mean)).ceil() as i64
}
