//! Turns a config into queues, and finds everything that is wrong with it. In Hadoop:
//! `CapacitySchedulerQueueManager.parseQueue`.

use std::collections::{BTreeMap, BTreeSet};

use niddy_cluster::{Amounts, Cluster, ConfigError, QueueKey, QueueTree, Settings};
use niddy_records::{QueueState, Resource};

use super::entitlement::Source;
use super::rules::Reader;
use super::{Kind, Origin, Tree};
use crate::config::{LabelOptions, Options};
use crate::{CapacityConfig, CapacityQueue, keys};

/// Deeper trees are refused, since offers and checks recurse.
const MAX_DEPTH: usize = 100;

impl Tree {
    /// The queues of `config`, with their entitlements not yet resolved.
    pub(crate) fn new(
        config: &CapacityConfig,
        cluster: &mut Cluster,
    ) -> Result<Self, Vec<ConfigError>> {
        let mut tree = Self {
            config: config.clone(),
            by: cluster.calculator(config.calculator),
            queues: QueueTree::default(),
            names: BTreeMap::new(),
        };
        tree.introduce_labels(cluster);
        let mut problems = cluster_problems(config, cluster);
        let root = tree.config.root.clone();
        tree.queues.reserve(count_of(&root));
        tree.grow(cluster, None, &root, &mut problems);
        problems.extend(crate::mapping::problems(&tree));
        problems.dedup();
        if problems.is_empty() { Ok(tree) } else { Err(problems) }
    }

    /// Gives each label in the config its key now, since queues that are created on demand cannot
    /// change the cluster. The root is entitled to all of every label that has a setting anywhere.
    fn introduce_labels(&mut self, cluster: &mut Cluster) {
        let mut options = Vec::from_iter(self.config.undeclared.values());
        let mut queues = vec![&self.config.root];
        while let Some(queue) = queues.pop() {
            options.push(&queue.options);
            queues.extend(&queue.children);
        }
        let (mut configured, mut named) = (BTreeSet::new(), BTreeSet::new());
        while let Some(one) = options.pop() {
            configured.extend(one.labelled.keys().cloned());
            named.extend(one.labels.iter().chain(&one.reserved_labels).flatten());
            named.extend(&one.default_label);
            options.extend(one.managed.iter().map(|creation| &creation.template));
            if let Some(creation) = &one.flexible {
                options.extend([
                    &creation.template,
                    &creation.leaf_template,
                    &creation.parent_template,
                ]);
            }
        }
        for label in configured.iter().chain(named).filter(|label| *label != "*") {
            cluster.partition(label);
        }
        for label in configured {
            self.config.root.options.on(&label);
        }
    }

    fn grow(
        &mut self,
        cluster: &Cluster,
        parent: Option<QueueKey>,
        config: &CapacityQueue,
        problems: &mut Vec<ConfigError>,
    ) {
        let key = self.add(parent, &config.name, kind_of(config), Origin::Configured);
        self[key].options = config.options.clone();
        self.start_state(key, problems);
        self.configure(cluster, key, problems);
        let known = problems.len();
        let queues_key = self[key].prefix.key(keys::QUEUES);
        let names = Vec::from_iter(config.children.iter().map(CapacityQueue::name)).join(",");
        let refusal = |problem: String| ConfigError::new(&queues_key, &names, problem);
        if parent.is_none() && self[key].is_leaf() {
            problems.push(refusal("the root needs at least one queue below it".to_owned()));
        }
        for child in &config.children {
            if child.name.is_empty() {
                problems.push(refusal("a queue needs a name".to_owned()));
            } else if self.queues.find(&format!("{}.{}", self[key].path, child.name)).is_some() {
                problems.push(refusal(format!("{:?} is there twice", child.name)));
            } else if self.lineage(key).count() > MAX_DEPTH {
                problems.push(refusal(format!("queues nest at most {MAX_DEPTH} deep")));
            } else {
                self.grow(cluster, Some(key), child, problems);
            }
        }
        // A sum over a capacity that was itself refused would only repeat that.
        let is_about_child = |problem: &ConfigError| {
            let mut children = self[key].children.iter();
            problem.key() == queues_key
                || children.any(|&child| problem.key() == self[child].prefix.key(keys::CAPACITY))
        };
        if !problems[known..].iter().any(is_about_child) {
            problems.extend(self.check_children(cluster, key).err());
        }
    }

    /// The state of a queue that is new.
    pub(super) fn start_state(&mut self, key: QueueKey, problems: &mut Vec<ConfigError>) {
        let parent_runs = self[key].parent.is_none_or(|up| self[up].state == QueueState::Running);
        let running = self[key].options.running;
        if running == Some(true) && !parent_runs {
            problems.push(self.stopped_parent_error(key));
        }
        let runs = running.unwrap_or(parent_runs);
        self[key].state = if runs { QueueState::Running } else { QueueState::Stopped };
    }

    pub(super) fn stopped_parent_error(&self, key: QueueKey) -> ConfigError {
        let problem = "a queue cannot run while its parent is stopped";
        ConfigError::new(self[key].prefix.key(keys::STATE), "RUNNING", problem)
    }

    /// Reads a queue's options, new or changed, into its rules and its entitlements.
    pub(super) fn configure(
        &mut self,
        cluster: &Cluster,
        key: QueueKey,
        problems: &mut Vec<ConfigError>,
    ) {
        let (queue, by) = (&self[key], self.by);
        let parent = queue.parent.map(|parent| &self[parent].rules);
        self[key].rules =
            Reader { cluster, config: &self.config, by, queue, parent, problems }.rules();
        self.entitle(cluster, key, problems);
        if self[key].kind == Kind::ManagedParent {
            self.read_template(cluster, key, problems);
        }
    }

    fn entitle(&mut self, cluster: &Cluster, key: QueueKey, problems: &mut Vec<ConfigError>) {
        let mut entitlements = std::mem::take(&mut self[key].entitlements);
        entitlements.iter_mut().for_each(|(_, entitlement)| entitlement.clear());
        let (queue, mixed) = (&self[key], self.config.mixed);
        let everywhere = queue.options.labelled.get("").and_then(|set| set.master_share);
        let mut first_is_absolute = None;
        for (label, options) in labelled(&queue.options) {
            let Some(partition) = cluster.find_partition(label) else { continue };
            let is_root = queue.parent.is_none();
            let source = Source { options, prefix: &queue.prefix, label, is_root, mixed };
            problems.extend(source.problems(cluster.types()));
            let own = &mut entitlements[partition];
            own.read(&source, cluster.types());
            own.master_share =
                options.master_share.or(everywhere).unwrap_or(self.config.master_share);
            own.fractions.descend_from(&self.fractions_above(key, partition), mixed);
            let above = queue.parent.map(|parent| &self[parent].entitlements[partition].most);
            let bounded = own.bound_by(above.unwrap_or(&Amounts::ZERO), &source, self.by, cluster);
            problems.extend(bounded.err());
            let agrees = *first_is_absolute.get_or_insert(own.is_absolute) == own.is_absolute;
            if !agrees && !mixed && !is_root {
                let problem = "a queue uses amounts on all its labels, or on none";
                problems.push(self.capacity_error(cluster, key, partition, problem));
            }
        }
        self[key].entitlements = entitlements;
    }
}

/// The labels that have settings, after the default partition, which counts even without any.
pub(super) fn labelled(options: &Options) -> impl Iterator<Item = (&str, &LabelOptions)> {
    const UNSET: &LabelOptions =
        &LabelOptions { capacity: None, maximum: None, master_share: None };
    let default = (!options.labelled.contains_key("")).then_some(("", UNSET));
    default.into_iter().chain(options.labelled.iter().map(|(label, set)| (label.as_str(), &**set)))
}

/// How many queues there are at and below `top`.
fn count_of(top: &CapacityQueue) -> usize {
    let (mut queues, mut count) = (vec![top], 0);
    while let Some(queue) = queues.pop() {
        queues.extend(&queue.children);
        count += 1;
    }
    count
}

fn kind_of(config: &CapacityQueue) -> Kind {
    if config.options.managed.is_some() {
        Kind::ManagedParent
    } else if config.children.is_empty() && !config.options.creates_flexibly() {
        Kind::Leaf
    } else {
        Kind::Parent
    }
}

/// What the Capacity Scheduler needs of the settings that it shares with the Fair Scheduler.
fn cluster_problems(config: &CapacityConfig, cluster: &Cluster) -> Vec<ConfigError> {
    let mut problems = Vec::new();
    let minimum = cluster.minimum();
    for (name, least) in [(Resource::MEMORY, minimum.memory), (Resource::VCORES, minimum.vcores)] {
        if least < 1 {
            let key = Settings::allocation_key("minimum", name);
            problems.push(ConfigError::new(key, least, "the Capacity Scheduler needs at least 1"));
        }
    }
    if let Some(further) = cluster.types().further().first()
        && !cluster.calculator(config.calculator).is_dominant()
    {
        let problem = format!(
            "it counts memory alone, so the resource type {:?} needs DominantResourceCalculator",
            further.name()
        );
        let key = keys::global("resource-calculator");
        problems.push(ConfigError::new(key, "DefaultResourceCalculator", problem));
    }
    problems
}
