//! Values over time: areas, lines and levels on one pair of axes.
//!
//! The picture takes the width of whatever holds it, and its text keeps its size: the frame is
//! placed in percentages, and only the plot inside it is stretched.

use std::fmt::Write;
use std::ops::Range;

use maud::{Markup, html};

use crate::axis::time_ticks;
use crate::{Tone, Unit};

/// The plot's own coordinates, which are whole numbers so that paths stay short.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 200.0;

/// A chart of values that each hold from their own time until the next one's.
#[derive(Clone, Debug)]
pub struct TimeChart {
    title: String,
    unit: Unit,
    span: Range<u64>,
    is_small: bool,
    counts_back: bool,
    series: Vec<Series>,
}

#[derive(Clone, Debug)]
struct Series {
    class: &'static str,
    tone: Tone,
    points: Vec<(u64, f64)>,
}

impl TimeChart {
    /// An empty chart over `span_ms`, whose times are labelled from its start. `title` is for
    /// those who cannot see it.
    pub fn new(title: impl Into<String>, unit: Unit, span_ms: Range<u64>) -> Self {
        let (title, series) = (title.into(), Vec::new());
        Self { title, unit, span: span_ms, is_small: false, counts_back: false, series }
    }

    /// Makes it lower, with fewer labels, to stand among many.
    #[must_use]
    pub fn small(mut self) -> Self {
        self.is_small = true;
        self
    }

    /// Labels the end of the span `now`, and earlier times `-5m` and so on.
    #[must_use]
    pub fn ending_now(mut self) -> Self {
        self.counts_back = true;
        self
    }

    /// Adds a filled series. Its points are in order of time.
    #[must_use]
    pub fn area(self, tone: Tone, points: impl IntoIterator<Item = (u64, f64)>) -> Self {
        self.with("area", tone, points)
    }

    /// Adds a series as a line.
    #[must_use]
    pub fn line(self, tone: Tone, points: impl IntoIterator<Item = (u64, f64)>) -> Self {
        self.with("line", tone, points)
    }

    /// Adds a dashed line at one value, such as a limit.
    #[must_use]
    pub fn level(self, tone: Tone, value: f64) -> Self {
        let start = self.span.start;
        self.levels(tone, [(start, value)])
    }

    /// Adds a dashed line for a limit that changes.
    #[must_use]
    pub fn levels(self, tone: Tone, points: impl IntoIterator<Item = (u64, f64)>) -> Self {
        self.with("level", tone, points)
    }

    fn with(
        mut self,
        class: &'static str,
        tone: Tone,
        points: impl IntoIterator<Item = (u64, f64)>,
    ) -> Self {
        let points = points.into_iter().filter(|(_, value)| value.is_finite()).collect();
        self.series.push(Series { class, tone, points });
        self
    }

    /// The chart, as a `<div>` that holds its SVG.
    pub fn render(&self) -> Markup {
        let values = self.series.iter().flat_map(|series| &series.points);
        let highest = values.fold(0.0, |highest: f64, &(_, value)| highest.max(value));
        let ticks = self.unit.ticks(highest, if self.is_small { 3 } else { 5 });
        let top = ticks.last().map_or(1.0, |&(value, _)| value);
        let percent = |fraction: f64| format!("{}%", (1000.0 * fraction).round() / 10.0);
        html! {
            div.chart.small[self.is_small] {
                svg role="img" aria-label=(self.title) {
                    @for (value, label) in &ticks {
                        @let y = percent(1.0 - value / top);
                        line x2="100%" y1=(y) y2=(y) {}
                        text.y x="-6" y=(y) { (label) }
                    }
                    @for (fraction, label) in self.time_labels() {
                        text.x x=(percent(fraction)) y="100%" dy="15" { (label) }
                    }
                    svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" {
                        @for series in self.series.iter().filter(|it| !it.points.is_empty()) {
                            path class={ (series.class) " " (series.tone.class()) }
                                d=(self.path(series, top)) {}
                        }
                    }
                }
            }
        }
    }

    fn length_ms(&self) -> u64 {
        self.span.end.saturating_sub(self.span.start).max(1)
    }

    fn time_labels(&self) -> impl Iterator<Item = (f64, String)> {
        let ticks = time_ticks(self.length_ms(), if self.is_small { 4 } else { 7 });
        ticks.into_iter().map(|(at, label)| {
            let fraction = at as f64 / self.length_ms() as f64;
            match (self.counts_back, at) {
                (false, _) => (fraction, label),
                (true, 0) => (1.0, "now".to_owned()),
                (true, _) => (1.0 - fraction, format!("-{label}")),
            }
        })
    }

    /// Steps from the first point to the end of the span. A value that stays adds nothing.
    fn path(&self, series: &Series, top: f64) -> String {
        let place = |&(at, value): &(u64, f64)| {
            let along = at.saturating_sub(self.span.start) as f64 / self.length_ms() as f64;
            let (x, y) = (WIDTH * along.min(1.0), HEIGHT * (1.0 - value.max(0.0) / top));
            (x.round() as i32, y.round() as i32)
        };
        let mut places = series.points.iter().map(place);
        let (start, mut last) = places.next().unwrap_or_default();
        let is_area = series.class == "area";
        let mut path = match is_area {
            true => format!("M{start} {HEIGHT}V{last}"),
            false => format!("M{start} {last}"),
        };
        for (x, y) in places {
            if std::mem::replace(&mut last, y) != y {
                let _ = write!(path, "H{x}V{y}");
            }
        }
        path + &if is_area { format!("H{WIDTH}V{HEIGHT}") } else { format!("H{WIDTH}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_holds_until_the_next_and_a_level_raises_the_axis() {
        let points = [(1000, 1.0), (2000, 1.0), (6000, 2.0), (7000, f64::NAN)];
        let chart = TimeChart::new("a", Unit::Count, 1000..11_000).area(Tone::Blue, points);
        let svg = chart.level(Tone::Ink, 4.0).render().into_string();
        assert!(svg.contains(r#"d="M0 200V150H500V100H1000V200""#), "{svg}");
        assert!(svg.contains(r#"d="M0 0H1000""#), "{svg}");
    }

    #[test]
    fn a_live_chart_counts_back_from_now() {
        let svg = TimeChart::new("a", Unit::Count, 0..600_000).ending_now().render().into_string();
        assert!(svg.contains(r#"x="100%" y="100%" dy="15">now"#), "{svg}");
        assert!(svg.contains(r#"x="0%" y="100%" dy="15">-10m"#), "{svg}");
    }
}
