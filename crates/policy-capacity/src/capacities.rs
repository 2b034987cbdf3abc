//! Every queue's guarantee and maximum, without running anything.

use niddy_cluster::{Accounting, Amounts, Cluster, ConfigError, NewNode, PartitionKey, Settings};
use niddy_records::{NodeId, QueueReport, Resource};

use crate::CapacityConfig;
use crate::scheduler::CapacityScheduler;

/// Every queue's guarantee and maximum on the nodes with `label`, which add up to `total`. The
/// label of nodes that have none is `""`. Each parent comes before its children.
///
/// Siblings that share all of their parent's guarantee add up to it exactly: 70% and 30% of 10 GPUs
/// are 7 and 3. What rounding down leaves goes to the largest remainders, and among equals to the
/// earliest. [`hadoop::capacities`](crate::hadoop::capacities) rounds as Hadoop does.
///
/// # Errors
///
/// The first thing that is wrong with `config`, on a cluster with the resource types of `total`.
pub fn capacities(
    config: &CapacityConfig,
    label: &str,
    total: &Resource,
) -> Result<Vec<QueueReport>, ConfigError> {
    let (cluster, mut scheduler, partition) = on_one_node(config, label, total)?;
    scheduler.tree.make_amounts_exact(&cluster, partition);
    Ok(scheduler.queue_reports(&cluster, partition))
}

/// A scheduler whose only node has `label` and the size `total`.
pub(crate) fn on_one_node(
    config: &CapacityConfig,
    label: &str,
    total: &Resource,
) -> Result<(Cluster, CapacityScheduler, PartitionKey), ConfigError> {
    let any_size = Settings::default().with_maximum_allocation(Resource::new(i64::MAX, i64::MAX));
    let settings =
        total.further().fold(any_size, |settings, (name, _)| settings.with_resource_type(name));
    let mut cluster = Cluster::new(&settings, 0)?;
    let mut scheduler = CapacityScheduler::new(config, &mut cluster)?;
    let names = Vec::from_iter(cluster.types().names());
    let total = Amounts::from_fn(names.len(), |index| total.get(names[index]).max(0));
    let partition = cluster.partition(label);
    let node = cluster.add_node(NewNode { id: NodeId::new("all", 0), rack: "", partition, total });
    scheduler.node_added(&cluster, node);
    scheduler.settle_nodes(&cluster);
    Ok((cluster, scheduler, partition))
}
