//! Clients' calls: Hadoop's `ClientRMService`.

mod changes;
mod queues;
mod reporter;
mod reports;
mod submissions;

pub use self::changes::Change;
pub(crate) use self::queues::find_queue;
pub(crate) use self::submissions::{details_of, failed_to_submit, for_core};
