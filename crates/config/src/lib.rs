//! Reads Hadoop's YARN configuration files into niddy's builders.
//!
//! It reads `core-site.xml`, `yarn-site.xml`, `resource-types.xml`, `capacity-scheduler.xml` and
//! the Fair Scheduler's allocation file as Hadoop does, reports every problem with its file and
//! line, and keeps the table from each key to where it was set. It knows nothing of scheduling:
//! whether the queues make sense is for the builders that it calls to say.
//!
//! ```
//! use niddy_config::{Scheduler, Sources};
//!
//! let queues = r#"<allocations>
//!   <queue name="etl"><weight>3</weight></queue>
//!   <queue name="adhoc"/>
//! </allocations>"#;
//! let loaded = Sources::new()
//!     .with_text("fair-scheduler.xml", queues)
//!     .with_override("root.adhoc.maxRunningApps", "5")
//!     .load();
//!
//! assert_eq!(loaded.diagnostics(), []);
//! assert_eq!(loaded.scheduler(), Scheduler::Fair);
//! assert_eq!(loaded.setting("root.etl.weight").unwrap().line(), Some(2));
//! ```

mod allocations;
mod assemble;
mod builder;
mod capacity;
mod diagnostic;
mod document;
mod fair;
mod forms;
mod global;
mod java;
mod loaded;
mod mistakes;
mod preemption;
mod properties;
mod release;
mod secrets;
mod selection;
mod site;
mod sources;
mod unread;
mod xml;

pub use diagnostic::{Diagnostic, Severity};
pub use loaded::{Loaded, Scheduler, Setting};
pub use niddy_rm_core::Rules;
pub use properties::Properties;
pub use release::Release;
pub use secrets::is_secret;
pub use sources::Sources;
