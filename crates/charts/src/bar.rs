//! One horizontal bar, as wide as whatever holds it: a table of them is a bar chart.

use maud::{Markup, html};

use crate::Tone;

/// Segments laid end to end on a track, and marks across it.
#[derive(Clone, Debug)]
pub struct Bar {
    full: f64,
    segments: Vec<(Tone, f64, String)>,
    marks: Vec<(f64, String)>,
}

impl Bar {
    /// An empty track, whose whole length stands for `full`.
    pub fn new(full: f64) -> Self {
        Self { full, segments: Vec::new(), marks: Vec::new() }
    }

    /// Adds a segment after the last. `title` shows under the pointer.
    #[must_use]
    pub fn segment(mut self, tone: Tone, value: f64, title: impl Into<String>) -> Self {
        self.segments.push((tone, value, title.into()));
        self
    }

    /// Adds a mark, such as a limit.
    #[must_use]
    pub fn mark(mut self, value: f64, title: impl Into<String>) -> Self {
        self.marks.push((value, title.into()));
        self
    }

    /// The `<svg>` element. What passes the end of the track is cut off there.
    pub fn render(&self) -> Markup {
        let titles = self.segments.iter().map(|(.., title)| title.as_str());
        let titles = Vec::from_iter(titles.chain(self.marks.iter().map(|(_, title)| &**title)));
        let mut end = 0.0;
        let spans = self.segments.iter().map(|(tone, value, title)| {
            let start = self.hundredths(end);
            end += value;
            (tone, start, self.hundredths(end) - start, title)
        });
        html! {
            svg.bar role="img" aria-label=(titles.join(", ")) {
                @for (tone, start, width, title) in spans.filter(|span| span.2 > 0) {
                    rect class=(tone.class()) x=(percent(start)) width=(percent(width)) height="100%" {
                        title { (title) }
                    }
                }
                @for (value, title) in &self.marks {
                    @let x = percent(self.hundredths(*value));
                    line x1=(x) x2=(x) y1="-25%" y2="125%" { title { (title) } }
                }
            }
        }
    }

    /// Hundredths of a percent of the track. A track that stands for nothing holds nothing.
    fn hundredths(&self, value: f64) -> i32 {
        if self.full > 0.0 {
            (10_000.0 * (value / self.full).clamp(0.0, 1.0)).round() as i32
        } else {
            0
        }
    }
}

fn percent(hundredths: i32) -> String {
    format!("{}%", f64::from(hundredths) / 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_follow_each_other_and_stop_at_the_end() {
        let bar = Bar::new(8.0).segment(Tone::Blue, 6.0, "<a>").segment(Tone::Red, 6.0, "b");
        let svg = bar.render().into_string();
        assert!(svg.contains(r#"x="75%" width="25%""#), "{svg}");
        assert!(svg.contains("<title>&lt;a&gt;</title>"), "{svg}");
    }

    #[test]
    fn an_empty_track_draws_no_segment() {
        let svg = Bar::new(0.0).segment(Tone::Blue, 1.0, "a").render().into_string();
        assert!(!svg.contains("<rect"), "{svg}");
    }
}
