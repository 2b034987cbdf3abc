//! Reads Hadoop's YARN configuration files into niddy's builders.
