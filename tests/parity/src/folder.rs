//! Scenarios from configuration files that people wrote.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use niddy_config::{Scheduler, Sources};
use niddy_records::Resource;
use niddy_workload::Nodes;

use crate::scenario::{Action, Files, Policy, Scenario, Setup, Size, Step};

const STANDARD_NAMES: [&str; 5] = [
    "core-site.xml",
    "yarn-site.xml",
    "resource-types.xml",
    "capacity-scheduler.xml",
    "fair-scheduler.xml",
];

/// The nodes join a cluster with this configuration, and both sides look at their queues.
pub fn check(config: &Path, nodes: &Nodes) -> Result<Scenario> {
    let mut scenario = cluster(config, nodes)?;
    scenario.steps.push(Step { at: 0, action: Action::Look });
    Ok(scenario)
}

/// `config` is a folder or one scheduler's file. The steps are the nodes' joining.
pub(crate) fn cluster(config: &Path, nodes: &Nodes) -> Result<Scenario> {
    ensure!(config.exists(), "{} does not exist", config.display());
    let loaded = Sources::new().with_path(config).load();
    let (policy, own_file) = match loaded.scheduler() {
        Scheduler::Fair => (Policy::Fair, "fair-scheduler.xml"),
        _ => (Policy::Capacity, "capacity-scheduler.xml"),
    };
    let paths = if config.is_dir() { loaded.files().to_vec() } else { vec![PathBuf::from(config)] };
    let mut files = Files::new();
    for path in paths {
        let text =
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let name = STANDARD_NAMES.into_iter().find(|name| path.ends_with(name));
        files.insert(name.unwrap_or(own_file).to_owned(), text);
    }
    let declared =
        loaded.config().map(|config| config.settings().resource_types()).unwrap_or_default();
    let types = declared.iter().map(|kind| kind.name().to_owned()).collect();
    let labels = nodes.list.iter().filter_map(|node| node.label.as_ref());
    let labels = labels.map(|label| (label.name.clone(), label.exclusive)).collect();
    let setup = Setup { policy, types, labels, files, threads: false, patched: false };
    let join = |node: &niddy_workload::Node| Action::AddNode {
        node: node.name.clone(),
        rack: node.rack.clone(),
        size: setup.size(&node.size),
        label: node.label.as_ref().map(|label| label.name.clone()),
    };
    let steps = nodes.list.iter().map(|node| Step { at: 0, action: join(node) }).collect();
    Ok(Scenario { setup, steps })
}

impl Setup {
    pub(crate) fn size(&self, resource: &Resource) -> Size {
        let further = self.types.iter().map(|name| resource.get(name));
        [resource.memory_mb(), resource.vcores()].into_iter().chain(further).collect()
    }

    pub(crate) fn resource(&self, size: &Size) -> Resource {
        let amount = |index: usize| size.get(index).copied().unwrap_or(0);
        let further = self.types.iter().zip(2..).filter(|(_, index)| amount(*index) != 0);
        further.fold(Resource::new(amount(0), amount(1)), |all, (name, index)| {
            all.with(name, amount(index))
        })
    }

    /// A size as answers spell it.
    pub(crate) fn text(&self, resource: &Resource) -> String {
        let amounts: Vec<_> = self.size(resource).iter().map(ToString::to_string).collect();
        amounts.join(":")
    }
}
