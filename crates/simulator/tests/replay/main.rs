//! Whole runs. The core's books are checked after every step, idle ticks aside.

mod generate;
mod hadoop;
mod harness;
mod properties;
mod report;
mod time;
