//! Fits the inputs to each other before a run: the nodes to the config, and the workload to both.

use std::collections::BTreeSet;

use niddy_records::{NodeId, Resource};
use niddy_rm_core::{Config, NodeRegistration, ResourceManager, Settings};
use niddy_workload::{Group, Node, Nodes, Workload};

use crate::topology::Topology;
use crate::{Error, Observer};

/// The port on which Hadoop's own examples put a NodeManager. It shows only in node ids.
const NODE_PORT: u16 = 8041;

/// `size` without the types that `settings` does not declare, as Hadoop reads a trace.
pub fn restrict(size: &Resource, settings: &Settings) -> Resource {
    if size.further().all(|(name, _)| is_declared(name, settings)) {
        return size.clone();
    }
    let basic = Resource::new(size.memory_mb(), size.vcores());
    let declared = settings.resource_types().iter().map(|kind| kind.name());
    declared.fold(basic, |restricted, name| restricted.with(name, size.get(name)))
}

fn is_declared(name: &str, settings: &Settings) -> bool {
    settings.resource_types().iter().any(|declared| declared.name() == name)
}

/// What `node` says as it joins a cluster that has these `settings`.
pub fn registration(node: &Node, settings: &Settings) -> NodeRegistration {
    let bare = NodeRegistration::new(id_of(node), restrict(&node.size, settings))
        .with_rack(&node.rack)
        .with_label(node.label_name().unwrap_or_default());
    node.attributes.iter().fold(bare, |it, (name, value)| it.with_attribute(name, value))
}

/// `config` as it must be to stand for a cluster of `nodes` that has long been running.
pub fn fit(config: Config, nodes: &Nodes) -> Config {
    // A workload names hosts, never ports.
    let settings =
        config.settings().clone().with_largest_node_cap(None).with_port_in_node_name(false);
    let labels = nodes.list.iter().filter_map(|node| node.label.as_ref());
    let settings = with_labels(settings, labels.map(|label| (&*label.name, label.exclusive)));
    config.with_settings(settings).with_saving(false)
}

/// `config` as it must be to replace that of a core whose settings are `running`. It keeps what
/// [`fit`] changed, and the labels that an administrator added.
pub(crate) fn fit_running(config: Config, running: &Settings) -> Config {
    let settings = with_labels(config.settings().clone(), running.labels())
        .with_largest_node_cap(running.largest_node_cap())
        .with_port_in_node_name(running.port_in_node_name());
    config.with_settings(settings)
}

/// Declares those of `labels` that `settings` lacks.
fn with_labels<'a>(settings: Settings, labels: impl Iterator<Item = (&'a str, bool)>) -> Settings {
    labels.fold(settings, |settings, (label, exclusive)| {
        let is_new = settings.labels().all(|(declared, _)| declared != label);
        if is_new { settings.with_label(label, exclusive) } else { settings }
    })
}

/// Has `nodes` join at time 0, and returns their ids in that order.
pub(crate) fn join(
    core: &mut ResourceManager,
    nodes: &Nodes,
    observer: &mut dyn Observer,
) -> Result<Vec<NodeId>, Error> {
    core.reserve_room(nodes.list.len(), 0, 0);
    for node in &nodes.list {
        let input = registration(node, core.settings()).into();
        core.apply(0, &input)?;
        observer.step(0, &input, core);
    }
    Ok(nodes.list.iter().map(id_of).collect())
}

fn id_of(node: &Node) -> NodeId {
    NodeId::new(&node.name, NODE_PORT)
}

/// How many containers could run at once, up to a bound.
pub(crate) fn most_containers(workload: &Workload, nodes: &Nodes, settings: &Settings) -> usize {
    const BOUND: u64 = 1 << 20;
    let least_mb = settings.minimum_allocation().memory_mb().max(1);
    let fit = nodes.list.iter().map(|node| (node.size.memory_mb() / least_mb).unsigned_abs() + 1);
    let tasks = workload.jobs.iter().flat_map(|job| job.groups.iter()).map(Group::task_count);
    let wanted = tasks.fold(workload.jobs.len() as u64, u64::saturating_add);
    fit.fold(0, u64::saturating_add).min(wanted).min(BOUND) as usize
}

/// What the readers guessed, and what does not fit between the inputs.
pub(crate) fn assumptions(
    workload: &Workload,
    nodes: &Nodes,
    settings: &Settings,
    topology: &Topology,
) -> Vec<String> {
    let groups = || workload.jobs.iter().flat_map(|job| job.groups.iter());
    let sizes = (nodes.list.iter().map(|node| &node.size))
        .chain(workload.jobs.iter().map(|job| &job.master.size))
        .chain(groups().map(|group| &group.size));
    let undeclared = (sizes.flat_map(Resource::further))
        .filter(|&(name, amount)| amount != 0 && !is_declared(name, settings))
        .map(|(name, _)| name);
    let unknown_hosts = (groups().flat_map(|group| &group.tasks))
        .flat_map(|tasks| tasks.preferred_nodes.iter().map(|host| &**host))
        .filter(|host| topology.number_of(host).is_none());

    let mut assumptions = [&workload.assumptions[..], &nodes.assumptions].concat();
    if let Some(names) = listing(undeclared) {
        assumptions.push(format!("ignored {names}: `yarn.resource-types` declares no such type"));
    }
    if let Some(names) = listing(unknown_hosts) {
        assumptions.push(format!("tasks that prefer a host outside the cluster take any: {names}"));
    }
    assumptions
}

/// The first few of the different `names`, if there are any.
pub(crate) fn listing<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    const MOST_LISTED: usize = 5;
    let mut different = BTreeSet::new();
    different.extend(names);
    let quoted =
        different.iter().take(MOST_LISTED).map(|name| format!("`{}`", name.escape_debug()));
    let listed = quoted.collect::<Vec<_>>().join(", ");
    match different.len() {
        0 => None,
        1..=MOST_LISTED => Some(listed),
        count => Some(format!("{listed} and {} more", count - MOST_LISTED)),
    }
}
