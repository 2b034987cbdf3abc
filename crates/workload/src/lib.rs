//! Internal to niddy: readers of workload and node files.
