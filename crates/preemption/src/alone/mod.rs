//! The crate on its own: snapshots in the caller's names and ids, turned into the dense books that
//! the engine reads.

mod books;
mod parts;
mod plan;
mod preemptor;
mod queues;
mod snapshot;

pub use parts::{App, Container, Node, Queue};
pub use plan::{Action, Group, Plan};
pub use preemptor::Preemptor;
pub use snapshot::{Snapshot, SnapshotError};

/// A queue's path with `root` in front, whether or not it was given so.
fn full_path(path: &str) -> String {
    if path == "root" || path.starts_with("root.") {
        path.to_owned()
    } else {
        format!("root.{path}")
    }
}
