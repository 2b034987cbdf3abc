//! The demo's nodes: their names, racks and sizes, and the use that they report.

use std::net::Ipv4Addr;
use std::ops::Range;

use niddy_fakes::Node;
use niddy_records::{Millis, NodeId};
use niddy_service::{Arrival, LabelChange, Service};
use niddy_yarn_protocol::admin::{AddLabels, Relabel};
use niddy_yarn_protocol::common::{NodeLabels, Resource, Utilization, container_state};
use niddy_yarn_protocol::tracker::Register;

use super::{GPU_LABEL, Nodes, gpus, has_gpus};

const NODES: usize = 10;
const VCORES: i32 = 16;
/// The nodes with GPUs come after the others.
const GPU_NODES: Range<usize> = NODES..NODES + 2;
const GPUS: i64 = 4;
/// One node is unhealthy for this part of each period.
const DISK_FAILURE: Range<Millis> = 50_000..80_000;
const DISK_PERIOD: Millis = 300_000;

/// No name under .invalid resolves, so a link to its pages leads nowhere.
fn id_of(index: usize) -> NodeId {
    NodeId::new(&format!("node{index}.demo.invalid"), 8041)
}

/// Labels the nodes with GPUs, if a queue names their label.
pub(super) fn add_label(service: &mut Service) {
    let mut named = service.core().queues().into_iter().flat_map(|queue| queue.labels).flatten();
    if has_gpus(service) && named.any(|label| label == GPU_LABEL) {
        let labels = || vec![GPU_LABEL.to_owned()];
        let nodes =
            GPU_NODES.map(|index| NodeLabels { node: (&id_of(index)).into(), labels: labels() });
        // Where labels are off, both are refused, and the nodes go without.
        let _ = service
            .change_labels(LabelChange::Add(AddLabels { labels: Vec::new(), names: labels() }));
        let _ = service.change_labels(LabelChange::Replace(Relabel {
            nodes: nodes.collect(),
            known_nodes_only: false,
        }));
    }
}

/// Sets the health of one node, for a demo of this `age`.
pub(super) fn fail_a_disk(nodes: &mut Nodes, age: Millis) {
    let has_failed = DISK_FAILURE.contains(&(age % DISK_PERIOD));
    let complaint = if has_failed { "1/1 local-dirs usable space is below the limit" } else { "" };
    nodes.entry(id_of(NODES - 1)).and_modify(|node| complaint.clone_into(&mut node.complaint));
}

/// Registers each node that is not in the cluster.
pub(super) fn register_missing(service: &mut Service, nodes: &mut Nodes) {
    for index in 0..if has_gpus(service) { GPU_NODES.end } else { NODES } {
        let (id, amounts) = (id_of(index), gpus(if index < NODES { 0 } else { GPUS }));
        if nodes.contains_key(&id) {
            continue;
        }
        let mut node = Node::new((), id.clone(), VCORES);
        let request = Register {
            http_port: 8042,
            size: Resource { memory_mb: 32 << 10, vcores: VCORES, amounts },
            version: "simulated".to_owned(),
            status: None,
            ..node.registration()
        };
        // The unspecified address is nobody's, so nothing is ever sent to this node.
        let (address, rack) = (Ipv4Addr::UNSPECIFIED.into(), format!("/rack{}", index / 5));
        if let Ok(registered) =
            service.register_node(Arrival { request, address, host_address: None, rack })
        {
            node.registered = registered;
            nodes.insert(id, node);
        }
    }
}

/// Sends a node's heartbeat, and gives whether it is still in the cluster.
pub(super) fn heartbeat(service: &mut Service, node: &mut Node<()>) -> bool {
    let mut request = node.request();
    let status = &mut request.status;
    let running = status.containers.iter().filter(|it| it.state == container_state::RUNNING);
    let running = running.count() as i32;
    status.utilization = Utilization {
        physical_mb: running * 1900,
        virtual_mb: running * 3000,
        vcores: running as f32 * 0.8,
    };
    status.containers_utilization = status.utilization.clone();
    status.health.get_or_insert_default().reported_at = service.now().cast_signed();
    service.node_heartbeat(request).map(|orders| node.receive(orders)).is_ok()
}
