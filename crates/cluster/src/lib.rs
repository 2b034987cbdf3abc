//! Internal to niddy: the nodes, asks and containers that its policies schedule.
