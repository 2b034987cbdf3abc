//! The plain `Scheduler`'s guarantees.

mod cases;
mod faults;
mod fleet;
mod seeds;
mod waste;
