//! The histograms of a running server.

use prometheus::Histogram;

/// How long the server's work takes, in seconds.
pub struct Timings {
    /// A call, on each of [`rpc_ports`](crate::Running::rpc_ports), without any wait for the store.
    pub calls: [Histogram; 4],
    /// The scheduling in a node's heartbeat.
    pub node_heartbeats: Histogram,
    /// In a master's.
    pub master_heartbeats: Histogram,
    /// The periodic work.
    pub ticks: Histogram,
    /// A transaction of the store.
    pub commits: Histogram,
    /// All of these, for export.
    pub registry: prometheus::Registry,
}

impl Timings {
    /// With nothing measured yet.
    pub fn new() -> prometheus::Result<Self> {
        let registry = prometheus::Registry::new();
        let family = |name: &str, help: &str, labels: &[&str]| {
            let options = prometheus::HistogramOpts::new(name, help).namespace("niddy");
            let options = options.buckets(prometheus::exponential_buckets(1e-5, 4.0, 11)?);
            let family = prometheus::HistogramVec::new(options, labels)?;
            registry.register(Box::new(family.clone())).map(|()| family)
        };
        let calls = family("call_seconds", "The time to serve an RPC call.", &["port"])?;
        let work = family("scheduling_seconds", "The time in the scheduler.", &["work"])?;
        let commits = family("store_commit_seconds", "The time to make changes durable.", &[])?;
        Ok(Self {
            calls: ["client", "master", "tracker", "admin"]
                .map(|it| calls.with_label_values(&[it])),
            node_heartbeats: work.with_label_values(&["node_heartbeat"]),
            master_heartbeats: work.with_label_values(&["master_heartbeat"]),
            ticks: work.with_label_values(&["tick"]),
            commits: commits.with_label_values(&[""; 0]),
            registry,
        })
    }
}
