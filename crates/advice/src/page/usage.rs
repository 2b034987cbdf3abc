//! Use against guarantee over time.

use std::cmp::Reverse;

use maud::{Markup, html};
use niddy_charts::figures::{count, memory};
use niddy_charts::{Key, TimeChart, Tone, Unit, legend};
use niddy_records::Resource;
use niddy_simulator::{Report, Series, Timeline};

/// Further charts are folded away.
const MOST_UNFOLDED: usize = 12;

/// The charts of one run, with an earlier one as a line behind them.
pub(super) struct Usage<'a> {
    run: &'a Timeline,
    earlier: Option<&'a Timeline>,
    end_ms: u64,
    own_end_ms: [u64; 2],
}

impl<'a> Usage<'a> {
    pub(super) fn of(run: &'a Report, earlier: Option<&'a Report>) -> Option<Self> {
        let own_end_ms = [run.end_ms, earlier.map_or(0, |it| it.end_ms)];
        let earlier = earlier.and_then(|it| it.timeline.as_ref());
        let end_ms = own_end_ms[0].max(own_end_ms[1]);
        Some(Self { run: run.timeline.as_ref()?, earlier, end_ms, own_end_ms })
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
                            h3 { (if name == Resource::MEMORY { "memory" } else { name }) }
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
        let is_used = |run: &Timeline, path| run.queues.get(path).is_some_and(|it| peak(it) > 0);
        let shown = paths.filter(|&(old, new)| {
            !has_children(new)
                && (is_used(self.run, new) || self.earlier.is_some_and(|it| is_used(it, old)))
        });
        let mut shown = Vec::from_iter(shown);
        if self.earlier.is_none() {
            shown.sort_by_cached_key(|(_, path)| Reverse(self.run.queues.get(*path).map(peak)));
        }
        let (first, others) = shown.split_at(shown.len().min(MOST_UNFOLDED));
        html! {
            h2 { "Memory, queue by queue" }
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
        let mut chart = self.chart(paths, Resource::MEMORY).small();
        let series = self.run.queues.get(paths.1);
        let bounds = series.map(|it| (it.guaranteed.memory_mb(), it.maximum.memory_mb(), peak(it)));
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
                    p.muted { (memory(guaranteed)) " guaranteed, at most " (memory(maximum)) }
                }
                (chart.render())
            }
        }
    }

    fn chart(&self, (old, new): (&str, &str), kind: &str) -> TimeChart {
        let unit = if kind == Resource::MEMORY { Unit::Megabytes } else { Unit::Count };
        let points = |run: &Timeline, path: &str, end_ms: u64| {
            let place = run.types.iter().position(|name| name == kind);
            let means = run.queues.get(path).zip(place).map(|(it, place)| &it.used[place]);
            let means = means.into_iter().flatten().zip(0..);
            let points = means.map(|(&mean, step)| (step * run.step_ms, f64::from(mean)));
            Vec::from_iter(points.chain((end_ms < self.end_ms).then_some((end_ms, 0.0))))
        };
        let chart = TimeChart::new(format!("{kind} used by {new}"), unit, 0..self.end_ms)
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

fn peak(series: &Series) -> i64 {
    series.used[0].iter().fold(0.0_f32, |peak, &mean| peak.max(mean)).ceil() as i64
}
