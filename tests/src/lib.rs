//! Scenarios as short stories, so that a change of policy shows as a diff that a reviewer can read.
//!
//! A [`Story`] plays the nodes and the masters around a real core, checks the invariants after every
//! event, and prints what happened. Each second has the same order: whatever the test does, periodic
//! work, the masters in order of submission, and the nodes in order of joining.
//!
//! ```
//! # #[cfg(feature = "fair")] {
//! use niddy_rm_core::fair::FairConfig;
//! use niddy_tests::{Story, app, gb, tasks};
//!
//! let mut story = Story::new(FairConfig::new());
//! story.nodes(1, gb(4));
//! story.submit(app("report", "etl").with(tasks(2, gb(2))));
//! story.run(5);
//! insta::assert_snapshot!(story, @r"
//!     0s report joins root.etl
//!     0s report starts its master on n0
//!     2s report starts 1 x 2G on n0
//!     2s report waits: cluster-full
//!     3s report reserves 1 x 2G on n0
//! ");
//! # }
//! ```

mod cast;
mod narrator;
mod script;
#[cfg(feature = "service")]
mod service;
mod story;

pub use script::{App, Tasks, app, gb, size, tasks};
#[cfg(feature = "service")]
pub use service::{Disk, ServiceStory};
pub use story::Story;

#[cfg(all(doctest, feature = "fair", feature = "preemption"))]
#[doc = include_str!("../../docs/embedding.md")]
struct EmbeddingGuide;

#[cfg(all(doctest, feature = "fair"))]
#[doc = include_str!("../../README.md")]
struct Readme;
