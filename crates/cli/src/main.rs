//! The niddy command: check and simulate Hadoop YARN scheduler configurations.

fn main() {}
