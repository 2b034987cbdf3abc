//! Warnings about settings that are valid, and do not do what they seem to.

use std::collections::BTreeSet;

use niddy_charts::figures::{count, exact_memory};
use niddy_config::{Diagnostic, Loaded, Scheduler};
use niddy_records::{QueuePath, QueueReport, Resource};
use niddy_rm_core::{Config, ResourceManager, Settings};
use niddy_workload::Nodes;

use super::cautions::{first_and_others, warn};
use super::core_on;
use crate::adjust::{
    CAPACITY, FAIR_PREEMPTION, FAIR_TIMEOUT, MONITOR, counts_only_memory, is_set_to, number,
    queue_key,
};

/// A name that no ACL has, since a comma parts the names.
const STRANGER: &str = ",";

/// A valid configuration, and a core that runs it.
pub(super) struct Traps<'a> {
    pub(super) loaded: &'a Loaded,
    pub(super) config: &'a Config,
    pub(super) core: &'a ResourceManager,
    /// Each is followed by all those below it.
    pub(super) queues: &'a [QueueReport],
}

impl Traps<'_> {
    pub(super) fn find(&self, nodes: Option<&Nodes>) -> Vec<Diagnostic> {
        let mut found = self.percentages_for_fractions();
        found.extend(self.running_limits_above_parents());
        found.extend(self.idle_preemption());
        found.extend(self.open_acls());
        if let Some(nodes) = nodes {
            found.extend(self.containers_above_nodes(nodes));
            if !self.is_fair() {
                found.extend(self.queues.iter().filter_map(|it| self.dropped_guarantee(it)));
                found.extend(self.labels_without_capacity(nodes));
            }
        }
        found
    }

    fn is_fair(&self) -> bool {
        self.loaded.scheduler() == Scheduler::Fair
    }

    fn is_set(&self, key: &str) -> bool {
        self.loaded.setting(key).is_some()
    }

    /// One warning for each setting, however many queues have it.
    fn percentages_for_fractions(&self) -> Vec<Diagnostic> {
        let of_setting = |(name, effect): (&str, &str)| {
            let is_wrong = |key: &&str| {
                key.ends_with(name) && !self.is_fair() && number(self.loaded, key) > Some(1.0)
            };
            let keys = Vec::from_iter(self.loaded.keys().filter(is_wrong));
            let (key, value) = (*keys.first()?, number(self.loaded, keys[0])?);
            let others = count(keys.len() as u64 - 1, "other key");
            let others =
                if keys.len() > 1 { format!(", here and in {others}") } else { String::new() };
            let message = format!(
                "{key} is a fraction, so {value} means {}%, which {effect}: for {value}%, write {}{others}",
                (value * 100.0) as f32,
                (value / 100.0) as f32,
            );
            Some(warn(self.loaded, &[key], message))
        };
        let settings = [
            (
                ".maximum-am-resource-percent",
                "lets masters fill the cluster and leave no room for tasks",
            ),
            (".total_preemption_per_round", "puts no limit on a round"),
            (".max_ignored_over_capacity", "keeps preemption from nearly every queue"),
            (".natural_termination_factor", "preempts more than is owed"),
        ];
        settings.into_iter().filter_map(of_setting).collect()
    }

    /// One warning for each parent whose limit keeps queues below it from their own.
    fn running_limits_above_parents(&self) -> Vec<Diagnostic> {
        let key = |queue: &QueueReport| {
            queue_key(self.loaded, &queue.path, ["max-parallel-apps", "maxRunningApps"])
        };
        let default = if self.is_fair() {
            "queueMaxAppsDefault".into()
        } else {
            format!("{CAPACITY}.max-parallel-apps")
        };
        let of_parent = |(place, parent): (usize, &QueueReport)| {
            let limit = parent.max_running_applications.filter(|_| !parent.leaf)?;
            let path = QueuePath::new(&parent.path);
            let is_below = |it: &&QueueReport| path.contains(QueuePath::new(&it.path));
            let below = Vec::from_iter(self.queues[place + 1..].iter().take_while(is_below));
            let higher = below
                .iter()
                .find(|it| self.is_set(&key(it)) && it.max_running_applications > Some(limit));
            let (own, is_default) = (key(parent), !self.is_set(&key(parent)));
            let effect = match higher {
                Some(it) => {
                    format!("{} = {} is never reached", key(it), it.max_running_applications?)
                }
                None if is_default && path.is_root() && below.len() > 1 => {
                    format!("the whole cluster runs at most {}", count(limit.into(), "application"))
                }
                None => return None,
            };
            let cause = match is_default {
                true => format!("{default} = {limit} binds {} too", parent.path),
                false => format!("{own} = {limit} binds all the queues below"),
            };
            Some(warn(
                self.loaded,
                &[&own, &default],
                format!("{cause}, so {effect}: set {own} higher"),
            ))
        };
        self.queues.iter().enumerate().filter_map(of_parent).collect()
    }

    fn idle_preemption(&self) -> Option<Diagnostic> {
        let with = |name: &str| self.loaded.keys().find(|key| key.to_lowercase().ends_with(name));
        let (for_share, for_minimum) =
            (with("fairsharepreemptiontimeout"), with("minsharepreemptiontimeout"));
        let has_minimum =
            self.queues.iter().any(|it| it.minimum.as_ref().is_some_and(|it| !it.is_zero()));
        let is_on = self.config.preemption().is_some();
        let observes = format!("{MONITOR}.observe_only");
        let (key, message) = match (self.is_fair(), is_on) {
            (true, true) if for_share.is_none() && !(for_minimum.is_some() && has_minimum) => {
                let lack = if for_minimum.is_some() {
                    "minResources or a fair-share timeout"
                } else {
                    "a timeout"
                };
                let message = format!(
                    "preemption is on, but no queue has {lack}, so it never acts: set {FAIR_TIMEOUT}"
                );
                (FAIR_PREEMPTION, message)
            }
            // Queues alone do not say whether the site has it on.
            (true, false) if self.has_site_file() => {
                let key = for_share.or(for_minimum)?;
                (key, format!("{key} has no effect: {FAIR_PREEMPTION} is not true"))
            }
            (false, true) if is_set_to(self.loaded, &observes, "true") => {
                (&*observes, format!("preemption is on, but never acts while {observes} is true"))
            }
            _ => return None,
        };
        Some(warn(self.loaded, &[key], message))
    }

    fn has_site_file(&self) -> bool {
        self.loaded.files().iter().any(|file| file.ends_with("yarn-site.xml"))
    }

    /// One warning for the queues whose own list of submitters keeps nobody out.
    fn open_acls(&self) -> Option<Diagnostic> {
        let key = |path: &str, names| queue_key(self.loaded, path, names);
        let submit = ["acl_submit_applications", "aclSubmitApps"];
        let administer = ["acl_administer_queue", "aclAdministerApps"];
        let is_closed = |key: &str| self.is_set(key) && !is_set_to(self.loaded, key, "*");
        let closed =
            self.queues.iter().map(|it| it.path.as_str()).filter(|it| is_closed(&key(it, submit)));
        let closed = Vec::from_iter(closed);
        let own = key(closed.first()?, submit);
        if !self.config.settings().acls_enabled() && self.has_site_file() {
            let message = format!(
                "the ACL of {} keeps nobody out: yarn.acl.enable is not true",
                first_and_others(&closed)
            );
            // The root's is closed so that others can be, and says nothing of itself.
            return (closed != ["root"]).then(|| warn(self.loaded, &[&own], message));
        }
        let enforcing = self.config.settings().clone().with_acls_enabled(true);
        let core = core_on(&self.config.clone().with_settings(enforcing), None)?;
        let open =
            Vec::from_iter(closed.into_iter().filter(|it| core.may_submit(it, STRANGER, &[])));
        let lineage = QueuePath::new(open.first()?).ancestors();
        let lists = lineage.flat_map(|it| {
            [submit, administer].map(|names| (it.is_root(), key(it.as_str(), names)))
        });
        let admitting =
            lists.filter(|(is_root, key)| !is_closed(key) && (*is_root || self.is_set(key)));
        let admitting = Vec::from_iter(admitting.map(|(_, key)| key));
        let message = format!(
            "the ACL of {} keeps nobody out, since a queue also admits its administrators and all whom \
             a queue above it admits, and the root's lists are * by default: set {} to one space",
            first_and_others(&open),
            admitting.join(" and "),
        );
        (!admitting.is_empty()).then(|| warn(self.loaded, &[&key(open[0], submit)], message))
    }

    fn containers_above_nodes(&self, nodes: &Nodes) -> Vec<Diagnostic> {
        let largest =
            nodes.list.iter().fold(Resource::ZERO, |most, node| most.componentwise_max(&node.size));
        let of_type = |(kind, allowed): (&str, i64)| {
            let general = format!("yarn.resource-types.{kind}.maximum-allocation");
            let key = [general, Settings::allocation_key("maximum", kind)]
                .into_iter()
                .find(|it| self.is_set(it))?;
            let is_counted = kind == Resource::MEMORY || !counts_only_memory(self.loaded);
            let most =
                Some(largest.get(kind)).filter(|&most| is_counted && most > 0 && allowed > most)?;
            let [allowed, most] = [allowed, most].map(|it| match kind {
                Resource::MEMORY => exact_memory(it),
                _ => it.to_string(),
            });
            let message = format!(
                "{key} allows {allowed}, and the largest node has {most}, so a container between the \
                 two can never start: lower it"
            );
            Some(warn(self.loaded, &[&key], message))
        };
        self.config.settings().maximum_allocation().amounts().filter_map(of_type).collect()
    }

    /// A capacity such as `[memory=0,vcores=0,yarn.io/gpu=1]`, of which a type comes to nothing.
    fn dropped_guarantee(&self, queue: &QueueReport) -> Option<Diagnostic> {
        let key = format!("{CAPACITY}.{}.capacity", queue.path);
        let written = self.loaded.value(&key)?;
        let items = written.trim().strip_prefix('[')?.trim_end_matches(']').split(',');
        let is_dropped = |&(kind, amount): &(&str, &str)| {
            let kind = kind.trim();
            amount.contains(|digit| matches!(digit, '1'..='9'))
                && self.queues[0].maximum.get(kind) > 0
                && queue.guaranteed.get(kind) == 0
        };
        let (kind, amount) = items.filter_map(|it| it.split_once('=')).find(is_dropped)?;
        let why = match queue.guaranteed.memory_mb() {
            0 => "a guarantee with no memory counts as none, so give the queue some",
            _ if counts_only_memory(self.loaded) => {
                "the default resource calculator counts only memory"
            }
            _ => "its parent has too little of it",
        };
        let message = format!(
            "{} is guaranteed no {}, where its capacity says {}: {why}",
            queue.path,
            kind.trim(),
            amount.trim()
        );
        Some(warn(self.loaded, &[&key], message))
    }

    /// One warning for each label to which some leaves send their jobs in vain.
    fn labels_without_capacity(&self, nodes: &Nodes) -> Vec<Diagnostic> {
        let for_masters = self.config.settings().master_label();
        let labels =
            self.queues.iter().filter_map(|it| it.default_label.as_deref()).chain(for_masters);
        let of_label = |label: &str| {
            let has_nodes = nodes.count_of(Some(label)) > 0;
            let on_label =
                if has_nodes { self.core.queues_on(label) } else { self.queues.to_vec() };
            let sends = |it: &&QueueReport| {
                it.leaf && [it.default_label.as_deref(), for_masters].contains(&Some(label))
            };
            let gets_nothing = |it: &&QueueReport| !has_nodes || it.maximum.memory_mb() == 0;
            let paths = Vec::from_iter(
                on_label.iter().filter(sends).filter(gets_nothing).map(|it| it.path.as_str()),
            );
            let key = format!("{CAPACITY}.{}.default-node-label-expression", paths.first()?);
            let why = match has_nodes {
                true => format!(
                    "where they have no capacity, so they wait for ever: set accessible-node-labels.{label}.capacity \
                     on the queue and on each above it"
                ),
                false => "which none of these nodes has, so they never start".to_owned(),
            };
            let message =
                format!("the jobs of {} go to the label {label}, {why}", first_and_others(&paths));
            Some(warn(self.loaded, &[&key], message))
        };
        BTreeSet::from_iter(labels.filter(|it| !it.is_empty()))
            .into_iter()
            .filter_map(of_label)
            .collect()
    }
}
