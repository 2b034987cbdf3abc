//! Small SVG charts to put inside an HTML page. Internal to niddy: its API may change in any release.
//!
//! A chart holds no script and no inline style. [`STYLE`] gives it its colours, light or dark as the
//! reader prefers. This crate knows nothing of what the numbers mean.
//!
//! ```
//! use niddy_charts::{Bar, TimeChart, Tone, Unit};
//!
//! let chart = TimeChart::new("Memory of etl", Unit::Megabytes, 0..120_000)
//!     .area(Tone::Blue, [(0, 2048.0), (60_000, 8192.0)])
//!     .level(Tone::Ink, 4096.0);
//! assert!(chart.render().into_string().contains("8 GB"));
//!
//! let bar = Bar::new(10.0).segment(Tone::Blue, 4.0, "used").mark(5.0, "guaranteed");
//! assert!(bar.render().into_string().contains(r#"width="40%""#));
//! ```

mod axis;
mod bar;
pub mod figures;
pub mod layout;
mod time;
mod tone;

pub use axis::Unit;
pub use bar::Bar;
pub use time::TimeChart;
pub use tone::{Key, Tone, legend};

/// The style sheet of the charts and the layout. It defines the colours `--page`, `--panel`, `--ink`,
/// `--muted`, `--rule` and one for each [`Tone`], such as `--blue`, for the page around them.
pub const STYLE: &str = concat!(include_str!("style.css"), include_str!("page.css"));
