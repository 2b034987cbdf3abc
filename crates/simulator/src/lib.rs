//! Internal to niddy: replays a workload on the core in virtual time.
