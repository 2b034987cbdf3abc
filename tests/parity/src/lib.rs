//! Compares niddy's decisions with those of Hadoop's own schedulers. `docs/parity.md` describes the
//! method; `cargo xtask parity --help` lists the commands.
//!
//! A [`Scenario`] is played by [`play`] on niddy's core and by [`Hadoop`] on the referee in
//! `tests/hadoop`. Each gives an [`Answer`], and the two must have no [`Difference`].

mod answer;
mod batch;
mod coverage;
mod features;
mod folder;
mod generate;
mod hadoop;
mod load;
mod niddy;
mod outcomes;
mod properties;
mod recorded;
mod replay;
mod scenario;
mod shrink;
mod threads;

pub use answer::{Answer, Difference};
pub use batch::{Batch, explain};
pub use features::{Feature, Suite};
pub use folder::check;
pub use generate::{Generated, Generator};
pub use hadoop::{Cost, Hadoop};
pub use load::{Axis, Cluster, Load, Simulation};
pub use niddy::{Tape, Work, play, tape};
pub use outcomes::{Outcomes, outcomes};
pub use recorded::{
    Recording, differences, mended, patched_differences, record, record_named, recordings,
};
pub use replay::{Replay, replay};
pub use scenario::{Action, Allocate, Ask, Files, Policy, Scenario, Setup, Size, Step, Submission};
pub use shrink::{Finding, shrink};
pub use threads::{task_waits, threaded};
