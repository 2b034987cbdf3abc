//! The crate through its public API, with no scheduler.

mod reference;
mod support;
