//! Hadoop YARN's Fair Scheduler as a deterministic library.
