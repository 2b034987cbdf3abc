//! Whether a configuration is valid, and what it gives each queue.

use std::collections::BTreeSet;

use niddy_config::{Diagnostic, Loaded, Scheduler, Severity};
use niddy_records::Resource;
use niddy_rm_core::Config;
use niddy_workload::Nodes;
use serde::{Serialize, Serializer};

/// The verdict on a configuration. Serialised, it is the output of `niddy check --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// Whether there is no error.
    pub valid: bool,
    /// The scheduler that the configuration is for.
    #[serde(serialize_with = "as_text")]
    pub scheduler: Scheduler,
    /// The files that were read.
    pub files: Vec<String>,
    /// Every error and warning.
    pub diagnostics: Vec<Diagnostic>,
    /// With nodes and a valid configuration, every queue, each parent before its children.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queues: Option<Vec<Queue>>,
}

/// What one queue gets of an idle cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Queue {
    /// Its full path, from `root`.
    pub path: String,
    /// Capacity's effective capacity, or Fair's steady share.
    pub guaranteed: Resource,
    /// The most that it may use, which is at most the cluster.
    pub maximum: Resource,
}

impl Check {
    /// The same verdict with one more problem, such as an input that could not be read.
    #[must_use]
    pub fn with(mut self, diagnostic: Diagnostic) -> Self {
        self.valid &= diagnostic.severity() != Severity::Error;
        self.diagnostics.push(diagnostic);
        self
    }
}

/// Judges a configuration. With `nodes`, it starts a core on them and asks it for the queues.
pub fn check(loaded: &Loaded, nodes: Option<&Nodes>) -> Check {
    let check = Check {
        valid: loaded.config().is_some(),
        scheduler: loaded.scheduler(),
        files: loaded.files().iter().map(|file| file.display().to_string()).collect(),
        diagnostics: loaded.diagnostics().to_vec(),
        queues: None,
    };
    let (Some(config), Some(nodes)) = (loaded.config(), nodes) else { return check };
    let warnings = nodes.assumptions.iter().cloned().chain(undeclared_types(config, nodes));
    let check = warnings.map(|it| Diagnostic::new(Severity::Warning, it)).fold(check, Check::with);
    match niddy_simulator::start(config.clone(), nodes) {
        Ok(core) => {
            let queues = core.queues().into_iter().map(|queue| Queue {
                path: queue.path,
                guaranteed: queue.guaranteed,
                maximum: queue.maximum,
            });
            Check { queues: Some(queues.collect()), ..check }
        }
        Err(error) => check.with(Diagnostic::new(Severity::Error, error.to_string())),
    }
}

fn undeclared_types(config: &Config, nodes: &Nodes) -> Vec<String> {
    let declared = config.settings().resource_types();
    let offered = nodes.list.iter().flat_map(|node| node.size.further());
    let mut names = BTreeSet::new();
    names.extend(offered.filter(|(_, amount)| *amount != 0).map(|(name, _)| name));
    (names.into_iter())
        .filter(|name| declared.iter().all(|kind| kind.name() != *name))
        .map(|name| {
            format!("the nodes' {name} is ignored: yarn.resource-types does not declare it")
        })
        .collect()
}

fn as_text<S: Serializer>(scheduler: &Scheduler, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(scheduler)
}
