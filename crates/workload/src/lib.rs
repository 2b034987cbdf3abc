//! Readers of workload and node files. Internal to niddy: its API may change in any release.
//!
//! Every format is read into one model, a [`Workload`] of [`Job`]s, and every description of a
//! cluster into [`Nodes`]. What a reader had to guess or ignore is listed in their `assumptions`;
//! what it cannot read is an [`Error`] that names the file, the line and the cause.
//!
//! This crate never knows how anything is scheduled, nor which queues or resource types exist.
//!
//! ```
//! use niddy_workload::{Nodes, Workload};
//!
//! let text = r#"{"job.id": "nightly", "job.start.ms": 0, "job.queue.name": "etl",
//!                "job.tasks": [{"count": 8, "container.duration.ms": 60000}]}"#;
//! let workload = Workload::parse("jobs.json", text.as_bytes())?;
//! assert_eq!(workload.jobs[0].task_count(), 8);
//!
//! let nodes = Nodes::from_arguments(&["50x8g:4"])?;
//! assert_eq!((nodes.list[49].name.as_str(), nodes.list[49].rack.as_str()), ("node49", "/rack1"));
//! # Ok::<(), niddy_workload::Error>(())
//! ```

mod adjust;
mod assumptions;
mod constraints;
mod dynoyarn;
mod error;
mod folder;
mod formats;
mod gather;
mod history;
mod input;
mod job;
mod json;
mod limits;
mod node;
mod precheck;
mod reading;
mod rest;
mod shorthand;
mod sls;
mod source;
mod spark;
mod table;

pub use constraints::{Constraints, Gang, Selectors};
pub use error::Error;
pub use history::{Guess, Usage};
pub use job::{Group, Job, Master, Record, Tasks, Workload};
pub use node::{Attributes, Label, Node, Nodes};
pub use reading::{Allocation, Encoding, Reading};
pub use rest::{Ask, LiveApp, Snapshot, hadoop_version, hadoop_version_in, read_reply};
pub use shorthand::container_size;
