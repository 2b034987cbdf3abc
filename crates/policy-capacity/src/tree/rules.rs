//! A queue's settings other than its capacities, after inheritance and defaults. In Hadoop:
//! `AbstractCSQueue.setupQueueConfigs`.

use std::collections::BTreeMap;

use niddy_cluster::{
    Access, Acl, Amounts, AskRules, Calculator, Cluster, ConfigError, PartitionKey, QueueEntry,
    millis,
};
use niddy_records::Millis;

use super::Queue;
use crate::config::{Options, Order, PriorityAcl};
use crate::keys;
use crate::{AppOrder, CapacityConfig, QueueOrder};

#[derive(Clone, Debug, Default)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Rules {
    /// The partitions that [`AppOrder::FifoByLabel`] keeps apart.
    pub(crate) reserved_partitions: Vec<PartitionKey>,
    pub(crate) app_order: AppOrder,
    pub(crate) queue_order: QueueOrder,
    pub(crate) size_based_weight: bool,
    pub(crate) priority: i32,
    pub(crate) user_percent: f32,
    pub(crate) user_factor: f32,
    /// How much of the largest container lies above the smallest.
    pub(crate) container_range: f32,
    pub(crate) max_container: Amounts,
    pub(crate) asks: AskRules,
    pub(crate) user_weights: BTreeMap<String, f32>,
    pub(crate) max_running: Option<u32>,
    pub(crate) submitters: Acl,
    pub(crate) administrators: Acl,
    /// Highest priority first.
    pub(crate) priority_acls: Vec<PriorityAcl>,
    pub(crate) lifetimes: Lifetimes,
    pub(crate) preemption: bool,
    pub(crate) intra_queue_preemption: bool,
    pub(crate) sorts_nodes: bool,
}

/// `None` is unset and zero is for ever. They differ only in how they are inherited.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lifetimes {
    pub(crate) longest: Option<Millis>,
    default: Option<Millis>,
    /// Whether this queue or one above it sets a default.
    has_default: bool,
}

impl Lifetimes {
    /// The lifetime of an application that asks for `wanted`.
    pub(crate) fn clamp(self, wanted: Option<Millis>) -> Option<Millis> {
        let limited = |time: Option<Millis>| time.filter(|&time| time > 0);
        match (limited(wanted), limited(self.longest)) {
            (None, _) => limited(self.default),
            (Some(wanted), longest) => Some(longest.map_or(wanted, |longest| wanted.min(longest))),
        }
    }
}

/// Works out one queue's [`Rules`], and notes what is wrong with them.
pub(super) struct Reader<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) config: &'a CapacityConfig,
    pub(super) by: Calculator,
    pub(super) queue: &'a QueueEntry<Queue>,
    pub(super) parent: Option<&'a Rules>,
    pub(super) problems: &'a mut Vec<ConfigError>,
}

impl Reader<'_> {
    pub(super) fn rules(mut self) -> Rules {
        let (options, config, parent) = (&self.queue.options, self.config, self.parent);
        let acl = |own: &Option<Acl>| {
            own.clone().unwrap_or(if parent.is_none() { Acl::everyone() } else { Acl::nobody() })
        };
        let mut priority_acls = options.priority_acls.clone().unwrap_or_default();
        for entry in &mut priority_acls {
            entry.highest = entry.highest.min(self.cluster.settings().max_priority());
        }
        priority_acls.sort_by_key(|entry| std::cmp::Reverse(entry.highest));
        let mut user_weights = parent.map(|above| above.user_weights.clone()).unwrap_or_default();
        user_weights.extend(options.user_weights.clone());
        let (app_order, queue_order) = self.orders();
        let reserved_labels = options.reserved_labels.iter().flatten();
        let (max_container, set_by) = self.max_container();
        let access = self.access();
        let rules = Rules {
            asks: AskRules {
                maximum: set_by.map(|key| (max_container.clone(), key)),
                default_partition: self.default_partition(&access),
                access,
            },
            container_range: self
                .by
                .ratio(&(&max_container - self.cluster.minimum()), &max_container),
            max_container,
            user_percent: options.user_percent.unwrap_or(config.user_percent),
            user_factor: options.user_factor.unwrap_or(*config.user_factor),
            user_weights,
            max_running: options.max_running.or(config.max_running),
            submitters: acl(&options.submitters),
            administrators: acl(&options.administrators),
            priority_acls,
            lifetimes: self.lifetimes(),
            app_order,
            size_based_weight: options.size_based_weight.unwrap_or(false),
            reserved_partitions: reserved_labels
                .filter(|_| app_order == AppOrder::FifoByLabel)
                .filter_map(|label| self.cluster.find_partition(label))
                .collect(),
            queue_order,
            priority: options.priority.unwrap_or(0),
            preemption: options.preemption.unwrap_or(parent.is_none_or(|above| above.preemption)),
            intra_queue_preemption: options
                .intra_queue_preemption
                .unwrap_or(parent.is_none_or(|above| above.intra_queue_preemption)),
            sorts_nodes: options.sorts_nodes.unwrap_or(config.sorts_nodes),
        };
        self.check_user_weights(&rules);
        rules
    }

    fn refuse(&mut self, setting: &str, value: impl ToString, problem: impl Into<String>) {
        self.problems.push(ConfigError::new(self.queue.prefix.key(setting), value, problem));
    }

    fn orders(&mut self) -> (AppOrder, QueueOrder) {
        let inherited = self.parent.map(|above| above.queue_order).unwrap_or_default();
        let (value, problem) = match (self.queue.options.order, self.queue.is_leaf()) {
            (None, _) => return (AppOrder::default(), inherited),
            (Some(Order::Apps(order)), true) => return (order, inherited),
            (Some(Order::Queues(order)), false) => return (AppOrder::default(), order),
            (Some(Order::Apps(order)), false) => {
                (order.name(), "a parent orders queues, by utilization or priority-utilization")
            }
            (Some(Order::Queues(order)), true) => {
                (order.name(), "a leaf orders applications, by fifo or fair")
            }
        };
        self.refuse("ordering-policy", value, problem);
        (AppOrder::default(), inherited)
    }

    /// The root may use every label, whatever it is set to.
    fn access(&mut self) -> Access {
        let Some(above) = self.parent.map(|parent| &parent.asks.access) else { return Access::All };
        let Some(labels) = &self.queue.options.labels else { return above.clone() };
        let partitions = labels.iter().filter_map(|label| self.cluster.find_partition(label));
        let access = match labels.iter().any(|label| label == "*") {
            true => Access::All,
            false => Access::Only(partitions.collect(), Some(self.queue.prefix.key(keys::LABELS))),
        };
        if !covers(above, &access) {
            self.refuse(keys::LABELS, labels.join(","), "its parent may not use all of these");
        }
        access
    }

    /// A queue inherits its parent's default only if it may use all that its parent may.
    fn default_partition(&mut self, access: &Access) -> Option<PartitionKey> {
        let partition = match &self.queue.options.default_label {
            Some(label) => self.cluster.find_partition(label),
            None => {
                self.parent
                    .filter(|above| covers(access, &above.asks.access))?
                    .asks
                    .default_partition
            }
        }?;
        let wanted = Access::Only(vec![partition], None);
        if self.queue.is_leaf() && partition != PartitionKey::DEFAULT && !covers(access, &wanted) {
            let label = &self.cluster[partition].name;
            self.refuse("default-node-label-expression", label, "the queue may not use that label");
        }
        Some(partition)
    }

    /// The largest container, and the key that sets it unless that is the cluster's.
    fn max_container(&mut self) -> (Amounts, Option<String>) {
        let (Queue { options, prefix, .. }, cluster) = (&self.queue.value, self.cluster);
        let too_large = format!("it is above {}", describe_maximum(cluster));
        let (mut size, mut key) = match self.parent.and_then(|above| above.asks.maximum.clone()) {
            Some((size, key)) => (size, Some(key)),
            None => (cluster.maximum().clone(), None),
        };
        if let Some(whole) = &options.max_container {
            match cluster.types().dense(whole) {
                Ok(dense) if dense.fits_in(cluster.maximum()) => size = dense,
                Ok(_) => self.refuse("maximum-allocation", whole, too_large),
                Err(unknown) => self.refuse("maximum-allocation", whole, unknown.to_string()),
            }
            return (size, Some(prefix.key("maximum-allocation")));
        }
        for (index, amount, setting) in parts_of_max_container(options) {
            if amount > cluster.maximum().get(index) {
                self.refuse(setting, amount, too_large.clone());
            }
            size.set(index, amount);
            key = Some(prefix.key(setting));
        }
        (size, key)
    }

    fn lifetimes(&mut self) -> Lifetimes {
        let options = &self.queue.options;
        let (longest, own) =
            (options.max_lifetime.map(millis), options.default_lifetime.map(millis));
        let Some(above) = self.parent.map(|parent| parent.lifetimes) else {
            return Lifetimes { longest, default: own, has_default: own.is_some() };
        };
        let longest = longest.or(above.longest);
        let inherited = if above.has_default { above.default.min(longest) } else { longest };
        let default = own.or(inherited);
        if let (Some(default), Some(longest @ 1..)) = (default, longest)
            && default > longest
        {
            let problem = format!("it is above the maximum lifetime, {} s", longest / 1000);
            self.refuse("default-application-lifetime", default / 1000, problem);
        }
        let default = default.filter(|&time| time > 0).or(longest);
        Lifetimes { longest, default, has_default: own.is_some() || above.has_default }
    }

    fn check_user_weights(&mut self, rules: &Rules) {
        let percent = rules.user_percent.min(100.0);
        for (user, &weight) in rules.user_weights.iter().filter(|_| self.queue.is_leaf()) {
            if !(0.0..=100.0 / percent).contains(&weight) {
                let problem = format!(
                    "with a {} of {percent} in {}, a weight lies between 0 and {}",
                    keys::USER_PERCENT,
                    self.queue.path,
                    100.0 / percent
                );
                self.refuse(&format!("user-settings.{user}.weight"), weight, problem);
            }
        }
    }
}

/// Memory comes last, so that it is the one named where both are set.
fn parts_of_max_container(options: &Options) -> impl Iterator<Item = (usize, i64, &'static str)> {
    let vcores = options.max_container_vcores.map(|count| (1, count, "maximum-allocation-vcores"));
    vcores.into_iter().chain(options.max_container_mb.map(|mb| (0, mb, "maximum-allocation-mb")))
}

fn describe_maximum(cluster: &Cluster) -> String {
    format!("the cluster's maximum allocation, {}", cluster.settings().maximum_allocation())
}

/// Whether `wide` includes every label that `narrow` does.
fn covers(wide: &Access, narrow: &Access) -> bool {
    match (wide, narrow) {
        (Access::All, _) => true,
        (Access::Only(..), Access::All) => false,
        (Access::Only(wide, _), Access::Only(narrow, _)) => narrow.iter().all(|l| wide.contains(l)),
    }
}
