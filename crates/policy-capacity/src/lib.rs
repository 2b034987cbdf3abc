//! Hadoop YARN's Capacity Scheduler as a deterministic library.
