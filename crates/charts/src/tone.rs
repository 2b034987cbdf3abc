//! Colours by name, and the legend that says what each stands for.

use maud::{Markup, html};

/// A colour that reads well on a light and on a dark page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// The main series.
    Blue,
    /// A second series, or a caution.
    Orange,
    /// A gain.
    Green,
    /// A loss, or a limit.
    Red,
    /// A further category.
    Purple,
    /// A further category.
    Teal,
    /// A further category.
    Yellow,
    /// The background to a comparison.
    Grey,
    /// The colour of text.
    Ink,
}

impl Tone {
    /// The class that sets `color` to it.
    pub fn class(self) -> &'static str {
        match self {
            Self::Blue => "tone-blue",
            Self::Orange => "tone-orange",
            Self::Green => "tone-green",
            Self::Red => "tone-red",
            Self::Purple => "tone-purple",
            Self::Teal => "tone-teal",
            Self::Yellow => "tone-yellow",
            Self::Grey => "tone-grey",
            Self::Ink => "tone-ink",
        }
    }
}

/// How a thing is drawn, for its entry in a legend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// An area, or a bar's segment.
    Fill(Tone),
    /// A line.
    Line(Tone),
    /// A level, which is dashed.
    Level(Tone),
}

/// A row of keys, each with its meaning.
pub fn legend<'a>(entries: impl IntoIterator<Item = (Key, &'a str)>) -> Markup {
    html! {
        ul.legend {
            @for (key, meaning) in entries {
                @let (shape, tone) = match key {
                    Key::Fill(tone) => ("fill", tone),
                    Key::Line(tone) => ("line", tone),
                    Key::Level(tone) => ("level", tone),
                };
                li { i class={ "key-" (shape) " " (tone.class()) } {} (meaning) }
            }
        }
    }
}
