//! Answers an operator's questions about a configuration. Internal to niddy: its API may change in
//! any release.
//!
//! It asks the core itself, so it holds no rule of scheduling, and it never knows the wire or how
//! an answer is printed.
//!
//! ```
//! use niddy_config::Sources;
//! use niddy_workload::Nodes;
//!
//! let queues = r#"<allocations>
//!   <queue name="etl"><weight>3</weight></queue>
//!   <queue name="adhoc"/>
//! </allocations>"#;
//! let loaded = Sources::new().with_text("fair-scheduler.xml", queues).load();
//! let check = niddy_advice::check(&loaded, Some(&Nodes::from_arguments(&["4x8g:4"])?));
//!
//! let etl = check.queues.iter().flatten().find(|queue| queue.path == "root.etl").unwrap();
//! assert_eq!(etl.guaranteed.memory_mb(), 24 * 1024);
//! # Ok::<(), niddy_workload::Error>(())
//! ```

mod check;

pub use check::{Check, Queue, check};
