//! Compares niddy's decisions with those of Hadoop's own schedulers.
