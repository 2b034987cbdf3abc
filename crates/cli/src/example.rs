//! The example that `niddy simulate` and `niddy explain` run when they are given no workload.

use niddy_config::Sources;
use niddy_workload::{Error, Workload};

pub(crate) const NODES: &str = "10x32g:16";

/// Printed after the example's result.
pub(crate) const NEXT_STEPS: &str = "\
This was the built-in example: adhoc and reports wait while the cluster has room. Ask why, and try a remedy:
  niddy explain
  niddy simulate --set yarn.scheduler.capacity.root.adhoc.maximum-am-resource-percent=0.5
  niddy simulate --set yarn.scheduler.capacity.root.reports.user-limit-factor=3
Then replay your own cluster:
  niddy simulate /etc/hadoop/conf --workload jobs.json --nodes 100x64g:16";

pub(crate) fn sources() -> Sources {
    let queues = include_str!("../example/capacity-scheduler.xml");
    Sources::new().with_text("(built in) capacity-scheduler.xml", queues)
}

/// The same queues, with GPUs, a label and quick preemption.
pub(crate) fn demo_sources() -> Sources {
    sources().with_text("(built in) demo.xml", include_str!("../example/demo.xml"))
}

pub(crate) fn workload() -> Result<Workload, Error> {
    Workload::parse("(built in) workload.json", include_bytes!("../example/workload.json"))
}
