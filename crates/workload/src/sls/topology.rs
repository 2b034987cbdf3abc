//! SLS topology files: one object for each rack, with a list of its nodes.

use super::NODE;
use crate::assumptions::Assumptions;
use crate::json::Object;
use crate::node::NodesBuilder;
use crate::{Error, Label, Node};

/// Adds the nodes of one rack to `builder`.
pub(crate) fn read_rack(
    mut rack: Object,
    builder: &mut NodesBuilder,
    assumptions: &mut Assumptions,
) -> Result<(), Error> {
    let name = rack.name("rack")?.ok_or_else(|| rack.missing("SLS rack", "rack"))?;
    let name = format!("/{}", name.trim_start_matches('/'));
    for node in rack.objects("nodes")?.ok_or_else(|| rack.missing("rack", "nodes"))? {
        add_node(node?, &name, builder, assumptions)?;
    }
    rack.ignore_the_rest(assumptions);
    Ok(())
}

pub(crate) fn add_node(
    mut node: Object,
    rack: &str,
    builder: &mut NodesBuilder,
    assumptions: &mut Assumptions,
) -> Result<(), Error> {
    // One of Hadoop's own samples ends in such an entry.
    if node.is_empty() {
        assumptions.note("skipped an empty entry in `nodes`");
        return Ok(());
    }
    let read = read_node(&mut node, rack, assumptions)?;
    builder.add(read).map_err(|why| node.error(why))
}

fn read_node(node: &mut Object, rack: &str, assumptions: &mut Assumptions) -> Result<Node, Error> {
    let name = node.name("node")?.ok_or_else(|| node.missing("node", "node"))?.into_owned();
    if name == "*" || name.starts_with('/') {
        return Err(node.error("`node` must be a host name, without its rack"));
    }
    let labels = node.name("labels")?.unwrap_or_default();
    let mut labels = labels.split(',').filter(|label| !label.trim().is_empty());
    let label = labels.next().map(Label::parse).transpose().map_err(|why| node.error(why))?;
    if labels.next().is_some() {
        assumptions.note("a node with several labels has only the first");
    }
    let attributes = node.names_by_name("attributes")?.into();
    let size = NODE.read(node, assumptions)?;
    node.ignore_the_rest(assumptions);
    Ok(Node { name, rack: rack.to_owned(), size, label, attributes })
}
