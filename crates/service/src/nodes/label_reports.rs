//! What clients are told of node labels.

use std::collections::BTreeMap;

use niddy_records::NodeId;
use niddy_yarn_protocol::client::{self, LabelNodes, LabelsByNode, NodesByLabel};
use niddy_yarn_protocol::common::{Label, NodeLabels};

use crate::View;

impl View {
    /// `getClusterNodeLabels`.
    pub fn cluster_labels(&self) -> client::Labels {
        let labels = self.config.settings().labels();
        let (names, labels) = labels
            .map(|(name, exclusive)| (name.to_owned(), Label { name: name.to_owned(), exclusive }))
            .unzip();
        client::Labels { names, labels }
    }

    /// Each node that has a label, whether or not it is present. Port 0 is every node of a host.
    pub fn labelled_nodes(&self) -> BTreeMap<&NodeId, &str> {
        let present = self.node_details.iter().filter(|(_, node)| node.state.is_active());
        let labels = present.map(|(id, node)| (id, &*node.label));
        let given = self.labels.nodes.iter().map(|(id, label)| (id, &**label));
        given.chain(labels).filter(|(_, label)| !label.is_empty()).collect()
    }

    /// `getNodeToLabels`.
    pub fn labels_by_node(&self) -> LabelsByNode {
        let entry = |(id, label): (&NodeId, &str)| NodeLabels {
            node: id.into(),
            labels: vec![label.into()],
        };
        LabelsByNode { nodes: self.labelled_nodes().into_iter().map(entry).collect() }
    }

    /// `getLabelsToNodes`.
    pub fn nodes_by_label(&self, wanted: &[String]) -> NodesByLabel {
        let mut labels = BTreeMap::<&str, Vec<_>>::new();
        for (id, label) in self.labelled_nodes() {
            if wanted.is_empty() || wanted.iter().any(|name| name == label) {
                labels.entry(label).or_default().push(id.into());
            }
        }
        let entry = |(label, nodes): (&str, _)| LabelNodes { label: label.to_owned(), nodes };
        NodesByLabel { labels: labels.into_iter().map(entry).collect() }
    }
}
