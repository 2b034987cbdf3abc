//! Fits the inputs to each other before a run: the nodes to the config, and the workload to both.

use std::collections::BTreeSet;

use niddy_records::{NodeId, Resource};
use niddy_rm_core::{Config, NodeRegistration, ResourceManager, Settings};
use niddy_workload::{Nodes, Workload};

use crate::topology::Topology;
use crate::{Error, Observer};

/// The port on which Hadoop's own examples put a NodeManager. It shows only in node ids.
const NODE_PORT: u16 = 8041;

/// The resource types that the config declares beyond memory and vcores.
#[derive(Clone)]
pub(crate) struct DeclaredTypes(pub(crate) Vec<String>);

impl DeclaredTypes {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self(settings.resource_types().iter().map(|kind| kind.name().to_owned()).collect())
    }

    fn includes(&self, name: &str) -> bool {
        self.0.iter().any(|declared| declared == name)
    }

    /// `size` without the types that the scheduler has never heard of, as Hadoop reads a trace.
    pub(crate) fn restrict(&self, size: &Resource) -> Resource {
        if size.further().all(|(name, _)| self.includes(name)) {
            return size.clone();
        }
        let basic = Resource::new(size.memory_mb(), size.vcores());
        self.0.iter().fold(basic, |restricted, name| restricted.with(name, size.get(name)))
    }
}

/// `config` as it must be to stand for a cluster of `nodes` that has long been running.
pub fn fit(config: Config, nodes: &Nodes) -> Config {
    let mut settings = config.settings().clone().with_largest_node_cap(None);
    // A workload names hosts, never ports.
    settings = settings.with_port_in_node_name(false);
    for label in nodes.list.iter().filter_map(|node| node.label.as_ref()) {
        if settings.labels().all(|(declared, _)| declared != label.name) {
            settings = settings.with_label(&label.name, label.exclusive);
        }
    }
    config.with_settings(settings).with_saving(false)
}

/// A core that `nodes` have joined.
pub(crate) fn start(
    config: Config,
    nodes: &Nodes,
    observer: &mut dyn Observer,
) -> Result<ResourceManager, Error> {
    let types = DeclaredTypes::of(config.settings());
    let mut core = ResourceManager::new(fit(config, nodes))?;
    for node in &nodes.list {
        let label = node.label.as_ref().map_or("", |label| &label.name);
        let joining =
            NodeRegistration::new(NodeId::new(&node.name, NODE_PORT), types.restrict(&node.size));
        let input = joining.with_rack(&node.rack).with_label(label).into();
        core.apply(0, &input)?;
        observer.step(0, &input, &core);
    }
    Ok(core)
}

/// What the readers guessed, and what does not fit between the inputs.
pub(crate) fn assumptions(
    workload: &Workload,
    nodes: &Nodes,
    types: &DeclaredTypes,
    topology: &Topology,
) -> Vec<String> {
    let groups = || workload.jobs.iter().flat_map(|job| job.groups.iter());
    let sizes = (nodes.list.iter().map(|node| &node.size))
        .chain(workload.jobs.iter().map(|job| &job.master.size))
        .chain(groups().map(|group| &group.size));
    let undeclared = (sizes.flat_map(Resource::further))
        .filter(|&(name, amount)| amount != 0 && !types.includes(name))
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
fn listing<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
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
