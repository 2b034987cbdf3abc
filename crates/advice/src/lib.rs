//! Answers an operator's questions about a configuration. Internal to niddy: its API may change in
//! any release.
//!
//! It asks the core itself, so it holds no rule of scheduling, and it never knows the wire or
//! the terminal.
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

mod adjust;
mod check;
mod compare;
mod explain;
mod fit;
pub mod page;
mod parallel;
mod progress;
mod rehearsal;
mod replay;
mod tune;

pub use adjust::Change;
pub use check::{Check, Queue, cautions, check, check_refresh, release_assumption};
pub use compare::{
    Comparison, Difference, Loss, Measure, Moved, Question, Regression, SettingChange, Side, Spare,
    compare,
};
pub use explain::{
    Alternative, Answer, AppResult, Group, Holder, Listing, RebuiltCluster, Reservation, Setting,
    explain_live, explain_replay, list_replay,
};
pub use progress::Progress;
pub use rehearsal::{Prospect, QueueSetting, Rehearsal, queue_settings, rehearse};
pub use replay::{Replay, allocation, describe_loop, percentiles};
pub use tune::{Goal, GoalResult, Request, TunedSetting, Tuning, tune};

/// A state as `--json` spells it.
fn code_of(state: impl serde::Serialize) -> String {
    serde_json::json!(state).as_str().unwrap_or_default().to_owned()
}

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The question does not fit its inputs, as this says.
    #[error("{0}")]
    Input(String),
    /// A run failed.
    #[error(transparent)]
    Run(#[from] niddy_simulator::Error),
}
