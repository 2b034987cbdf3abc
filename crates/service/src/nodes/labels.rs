//! Node labels, and the configuration that they are part of: Hadoop's `RMNodeLabelsManager`.

use std::collections::BTreeMap;
use std::sync::Arc;

use niddy_records::{NodeId, QueuePath};
use niddy_rm_core::{Config, Event};
use niddy_yarn_protocol::admin::{AddLabels, Relabel};
use niddy_yarn_protocol::common::{Label, NodeLabels};
use niddy_yarn_protocol::recovery::LabelEdit;
use niddy_yarn_protocol::tracker;
use serde::{Deserialize, Serialize};

use crate::saving::Waiter;
use crate::view::has_labels_and_priorities;
use crate::{Options, Refusal, Service, Ticket};

const LONGEST_LABEL: usize = 255;
pub(crate) const NO_LABELS: &str = "the Fair Scheduler's queues may use no label";

/// What an administrator does to the labels.
pub enum LabelChange {
    /// `addToClusterNodeLabels`.
    Add(AddLabels),
    /// `removeFromClusterNodeLabels`.
    Remove(Vec<String>),
    /// `replaceLabelsOnNodes`.
    Replace(Relabel),
}

/// What administrators have said. Its serde form is stored.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Labels {
    /// Each label, and whether it is exclusive.
    declared: BTreeMap<String, bool>,
    /// Port 0 stands for every node of a host.
    pub(super) nodes: BTreeMap<NodeId, String>,
}

impl Labels {
    /// What the core is given: the files' configuration, with saving and these labels.
    pub(crate) fn complete(&self, config: &Config) -> Config {
        let declared = self.declared.iter().filter(|_| config.settings().labels_enabled());
        let add = |settings: niddy_rm_core::Settings, (label, exclusive): (&String, &bool)| {
            settings.with_label(label, *exclusive)
        };
        config
            .clone()
            .with_settings(declared.fold(config.settings().clone(), add))
            .with_saving(true)
    }

    fn of(&self, node: &NodeId) -> &str {
        let label = self.nodes.get(node).or_else(|| self.nodes.get(&NodeId::new(node.host(), 0)));
        label.map_or("", String::as_str)
    }

    fn replace(&mut self, id: NodeId, label: &str) {
        let last = NodeId::new(id.host(), if id.port() == 0 { u16::MAX } else { id.port() });
        let covered = Vec::from_iter(self.nodes.range(&id..=&last).map(|(id, _)| id.clone()));
        covered.iter().for_each(|id| drop(self.nodes.remove(id)));
        if self.of(&id) != label {
            self.nodes.insert(id, label.to_owned());
        }
    }

    /// From the entries of Hadoop's files.
    pub(crate) fn from_edits(edits: Vec<LabelEdit>) -> Self {
        let mut labels = Self::default();
        for edit in edits {
            match edit {
                LabelEdit::Add(AddLabels { names, labels: added }) => {
                    labels.declared.extend(names.into_iter().map(|name| (name, true)));
                    labels.declared.extend(added.into_iter().map(|it| (it.name, it.exclusive)));
                }
                LabelEdit::Remove(request) => {
                    labels.declared.retain(|name, _| !request.names.contains(name));
                    labels.nodes.retain(|_, label| !request.names.contains(label));
                }
                LabelEdit::Replace(mut request) => {
                    // A host's label would undo those of its nodes.
                    request.nodes.sort_by_key(|entry| entry.node.port != 0);
                    for entry in request.nodes {
                        let label =
                            entry.labels.iter().find(|it| labels.declared.contains_key(*it));
                        labels.replace(entry.node.read(), label.map_or("", String::as_str));
                    }
                }
            }
        }
        labels
    }

    /// The two requests that would give an empty cluster these labels.
    pub(crate) fn requests(&self) -> (AddLabels, Relabel) {
        let label = |(name, exclusive): (&String, &bool)| Label {
            name: name.clone(),
            exclusive: *exclusive,
        };
        let entry = |(id, label): (&NodeId, &String)| NodeLabels {
            node: id.into(),
            labels: Vec::from_iter(Some(label.clone()).filter(|label| !label.is_empty())),
        };
        let declared =
            AddLabels { names: Vec::new(), labels: self.declared.iter().map(label).collect() };
        (
            declared,
            Relabel { nodes: self.nodes.iter().map(entry).collect(), known_nodes_only: false },
        )
    }
}

impl Service {
    /// Whether the scheduler tells labelled nodes from others.
    pub(crate) fn has_labels(&self) -> bool {
        has_labels_and_priorities(&self.config)
    }

    /// The label that an administrator gave a node.
    pub(crate) fn given_label(&self, node: &NodeId) -> &str {
        if self.config.settings().labels_enabled() { self.labels.of(node) } else { "" }
    }

    /// The label that a node gives itself, if that counts and the cluster has it.
    pub(crate) fn own_label(&self, own: &tracker::Labels) -> Option<String> {
        let is_known = |name| self.config.settings().labels().any(|(known, _)| known == name);
        match &own.labels[..] {
            _ if !self.options.nodes_label_themselves => None,
            [] => Some(String::new()),
            [label] if is_known(&label.name) => Some(label.name.clone()),
            _ => None,
        }
    }

    /// Puts files that were read again in force, or changes nothing.
    pub fn reconfigure(
        &mut self,
        config: Arc<Config>,
        options: Arc<Options>,
    ) -> Result<(), String> {
        self.configure(config, Arc::clone(&self.labels))?;
        // Ports change only at a restart.
        let port = std::mem::replace(&mut self.options, options).pages.1;
        self.set_web_port(port);
        Ok(())
    }

    fn configure(&mut self, configured: Arc<Config>, labels: Arc<Labels>) -> Result<(), String> {
        let config = labels.complete(&configured);
        self.apply(Event::Reconfigure(Box::new(config.clone()))).map_err(|why| why.to_string())?;
        (self.configured, self.config, self.labels) = (configured, Arc::new(config), labels);
        let stale = self.nodes.iter().filter_map(|(id, node)| {
            let had = &*node.details.label;
            let label = match self.options.nodes_label_themselves {
                true if self.labels.declared.contains_key(had) => had,
                true => "",
                false => self.given_label(id),
            };
            (label != had).then(|| (id.clone(), label.to_owned()))
        });
        BTreeMap::from_iter(stale).into_iter().for_each(|(id, label)| self.set_label(id, label));
        Ok(())
    }

    fn set_label(&mut self, id: NodeId, label: String) {
        let Some(node) = self.nodes.get_mut(&id).filter(|it| it.details.label != label) else {
            return;
        };
        (node.details_mut().label, self.view) = (label.clone(), None);
        if node.is_usable() {
            self.tell(Event::NodeRelabelled { node: id, label });
        }
    }

    /// Says whether the label that a node gives itself was taken.
    pub(crate) fn take_own_label(&mut self, id: &NodeId, own: &tracker::Labels) -> bool {
        self.own_label(own).map(|label| self.set_label(id.clone(), label)).is_some()
    }

    fn edit_labels(
        &mut self,
        edit: impl FnOnce(&mut Labels) -> Result<(), String>,
    ) -> Result<Ticket, Refusal> {
        if !self.configured.settings().labels_enabled() {
            return Err("labels are off: yarn.node-labels.enabled is not true".to_owned().into());
        }
        let mut labels = Labels::clone(&self.labels);
        edit(&mut labels)?;
        self.configure(Arc::clone(&self.configured), Arc::new(labels))?;
        self.saving.put_labels(&self.labels);
        Ok(self.saving.wait(Waiter::Caller))
    }

    /// Makes a change to the labels.
    pub fn change_labels(&mut self, change: LabelChange) -> Result<Ticket, Refusal> {
        match change {
            LabelChange::Add(request) => self.add_labels(request),
            LabelChange::Remove(names) => self.remove_labels(&names),
            LabelChange::Replace(request) => self.relabel_nodes(&request),
        }
    }

    fn add_labels(&mut self, mut request: AddLabels) -> Result<Ticket, Refusal> {
        if request.labels.is_empty() {
            request
                .labels
                .extend(request.names.into_iter().map(|name| Label { name, exclusive: true }));
        }
        self.edit_labels(|labels| {
            for Label { name, exclusive } in request.labels {
                let sound = name.starts_with(|it: char| it.is_ascii_alphanumeric())
                    && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
                if !sound || name.len() > LONGEST_LABEL {
                    return Err(format!(
                        "{name:?} is no label: one has up to {LONGEST_LABEL} letters, digits, - and \
                         _, and starts with a letter or a digit"
                    ));
                }
                if labels.declared.insert(name.clone(), exclusive) == Some(!exclusive) {
                    return Err(format!("whether {name} is exclusive cannot be changed"));
                }
            }
            Ok(())
        })
    }

    fn remove_labels(&mut self, names: &[String]) -> Result<Ticket, Refusal> {
        for queue in
            self.core.queues().iter().filter(|queue| !QueuePath::new(&queue.path).is_root())
        {
            if let Some(label) = queue.labels.iter().flatten().find(|label| names.contains(label)) {
                return Err(format!("the queue {} still uses the label {label}", queue.path).into());
            }
        }
        self.edit_labels(|labels| {
            for name in names {
                labels.declared.remove(name).ok_or_else(|| no_such_label(name))?;
                labels.nodes.retain(|_, label| label != name);
            }
            Ok(())
        })
    }

    fn relabel_nodes(&mut self, request: &Relabel) -> Result<Ticket, Refusal> {
        if self.options.nodes_label_themselves {
            return Err(
                "nodes label themselves: yarn.node-labels.configuration-type is distributed"
                    .to_owned()
                    .into(),
            );
        }
        let is_known = |id: &NodeId| {
            self.nodes.keys().any(|it| it == id || (id.port() == 0 && it.host() == id.host()))
        };
        let mut named = request.nodes.iter().map(|entry| entry.node.read());
        if request.known_nodes_only
            && let Some(id) = named.find(|id| !is_known(id))
        {
            return Err(format!("{id} is not a known node").into());
        }
        self.edit_labels(|labels| {
            for entry in &request.nodes {
                let id = entry.node.read();
                let label = match &entry.labels[..] {
                    [] => "",
                    [label] if labels.declared.contains_key(label) => label,
                    [label] => return Err(no_such_label(label)),
                    _ => return Err(format!("{id} can have only one label")),
                };
                labels.replace(id, label);
            }
            Ok(())
        })
    }
}

fn no_such_label(name: &str) -> String {
    format!("the cluster has no label {name:?}")
}
