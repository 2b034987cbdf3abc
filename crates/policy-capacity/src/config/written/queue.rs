//! A queue, and the templates of queues that are created on demand.

use std::collections::BTreeMap;

use niddy_cluster::written::{Time, set_each, table_of};
use niddy_cluster::{Acl, serde_by_setters};
use niddy_records::Resource;
use serde::{Deserialize, Deserializer, Serialize};

use crate::config::{LabelOptions, Options, Order, PriorityAcl};
use crate::{AppOrder, Capacity, CapacityQueue, FlexibleCreation, ManagedCreation, QueueOrder};

serde_by_setters! {
    CapacityQueue as "a queue's table", from CapacityQueue::template(), |it|
    name: String = Some(it.name.clone()) => |it, name| Self { name, ..it };
    capacity: Capacity = unlabelled(it, |on| on.capacity.clone()) => Self::with_capacity;
    maximum: Capacity = unlabelled(it, |on| on.maximum.clone()) => Self::with_maximum;
    max_master_share: f32 = unlabelled(it, |on| on.master_share) => Self::with_max_master_share;
    capacity_on: BTreeMap<String, Capacity> = labelled(it, |on| on.capacity.clone())
        => |it, labels| set_each(it, labels, Self::with_capacity_on);
    maximum_on: BTreeMap<String, Capacity> = labelled(it, |on| on.maximum.clone())
        => |it, labels| set_each(it, labels, Self::with_maximum_on);
    max_master_share_on: BTreeMap<String, f32> = labelled(it, |on| on.master_share)
        => |it, labels| set_each(it, labels, Self::with_max_master_share_on);
    labels: Vec<String> = it.options.labels.clone() => Self::with_labels;
    default_label: String = it.options.default_label.clone()
        => |it, label| it.with_default_label(&label);
    reserved_labels: Vec<String> = it.options.reserved_labels.clone() => Self::with_reserved_labels;
    running: bool = it.options.running => Self::with_running;
    user_minimum_percent: f32 = it.options.user_percent => Self::with_user_minimum_percent;
    user_limit_factor: f32 = it.options.user_factor => Self::with_user_limit_factor;
    user_weights: BTreeMap<String, f32> = Some(it.options.user_weights.clone())
        => |it, weights| set_each(it, weights, Self::with_user_weight);
    max_apps: u32 = it.options.max_apps => Self::with_max_apps;
    max_running_apps: u32 = it.options.max_running => Self::with_max_running_apps;
    max_container: Resource = it.options.max_container.clone() => Self::with_max_container;
    max_container_mb: i64 = it.options.max_container_mb => Self::with_max_container_mb;
    max_container_vcores: i64 = it.options.max_container_vcores => Self::with_max_container_vcores;
    submit_acl: Acl = it.options.submitters.clone() => Self::with_submit_acl;
    administer_acl: Acl = it.options.administrators.clone() => Self::with_administer_acl;
    priority_acls: Vec<PriorityAcl> = it.options.priority_acls.clone() => |it, entries| {
        entries.into_iter().fold(it, |it, of| it.with_priority_acl(of.acl, of.highest, of.default))
    };
    default_app_priority: i32 = it.options.default_priority => Self::with_default_app_priority;
    max_lifetime: Time = it.options.max_lifetime.map(Time)
        => |it, time| it.with_max_lifetime(time.0);
    default_lifetime: Time = it.options.default_lifetime.map(Time)
        => |it, time| it.with_default_lifetime(time.0);
    priority: i32 = it.options.priority => Self::with_priority;
    app_order: AppOrder = orders(it).0 => Self::with_app_order;
    queue_order: QueueOrder = orders(it).1 => Self::with_queue_order;
    size_based_weight: bool = it.options.size_based_weight => Self::with_size_based_weight;
    preemptable: bool = it.options.preemption => Self::with_preemptable;
    intra_queue_preemption: bool = it.options.intra_queue_preemption
        => Self::with_intra_queue_preemption;
    zero_capacity_sum: bool = it.options.zero_sum => Self::with_zero_capacity_sum;
    node_sorting: bool = it.options.sorts_nodes => Self::with_node_sorting;
    removal_when_idle: bool = it.options.removable => Self::with_removal_when_idle;
    default_child: String = it.options.default_child.clone()
        => |it, name| it.with_default_child(&name);
    flexible_creation: Box<FlexibleCreation> = it.options.flexible.clone()
        => |it, creation| it.with_flexible_creation(*creation);
    managed_creation: Box<ManagedCreation> = it.options.managed.clone()
        => |it, creation| it.with_managed_creation(*creation);
    queues: Vec<Child> = Some(children(it))
        => |it, queues| queues.into_iter().fold(it, |it, child| it.with_queue(child.0));
    @refuse it.app_order.is_some() && it.queue_order.is_some()
        => "a leaf has `app_order` and a parent has `queue_order`, so no queue has both";
    @refuse has_blank(&it.capacity_on) || has_blank(&it.maximum_on)
        || has_blank(&it.max_master_share_on)
        => "a label cannot be empty; the key without `_on` is for the nodes that have none";
}

serde_by_setters! {
    FlexibleCreation as "a table of settings", from FlexibleCreation::new(), |it|
    enabled: bool = Some(it.enabled) => Self::with_enabled;
    max_queues: u32 = it.max_queues => Self::with_max_queues;
    max_depth: u32 = it.max_depth => Self::with_max_depth;
    template: Template = Some(Template::new(&it.template)) => |it, of| it.with_template(of.0);
    leaf_template: Template = Some(Template::new(&it.leaf_template))
        => |it, of| it.with_leaf_template(of.0);
    parent_template: Template = Some(Template::new(&it.parent_template))
        => |it, of| it.with_parent_template(of.0);
}

serde_by_setters! {
    ManagedCreation as "a table of settings",
    from ManagedCreation::new(CapacityQueue::template()), |it|
    template: Template = Some(Template::new(&it.template)) => |_, of| Self::new(of.0);
    max_queues: u32 = Some(it.max_queues) => Self::with_max_queues;
    rejection_when_full: bool = Some(it.strict) => Self::with_rejection_when_full;
}

fn unlabelled<T>(queue: &CapacityQueue, get: fn(&LabelOptions) -> Option<T>) -> Option<T> {
    get(queue.options.labelled.get("")?)
}

fn labelled<T>(
    queue: &CapacityQueue,
    get: fn(&LabelOptions) -> Option<T>,
) -> Option<BTreeMap<String, T>> {
    let labels = queue.options.labelled.iter().filter(|(label, _)| !label.is_empty());
    Some(labels.filter_map(|(label, options)| Some((label.clone(), get(options)?))).collect())
}

fn has_blank<T>(labels: &Option<BTreeMap<String, T>>) -> bool {
    labels.as_ref().is_some_and(|labels| labels.contains_key(""))
}

fn orders(queue: &CapacityQueue) -> (Option<AppOrder>, Option<QueueOrder>) {
    match queue.options.order {
        Some(Order::Apps(order)) => (Some(order), None),
        Some(Order::Queues(order)) => (None, Some(order)),
        None => (None, None),
    }
}

/// A queue in a list of queues, where it needs a name.
#[derive(PartialEq, Serialize)]
#[serde(transparent)]
pub(super) struct Child(pub(super) CapacityQueue);

impl<'de> Deserialize<'de> for Child {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        table_of(from, "a queue's table", |queue: CapacityQueue| match queue.name.is_empty() {
            true => Err("a queue needs a `name`"),
            false => Ok(Self(queue)),
        })
    }
}

pub(super) fn children(queue: &CapacityQueue) -> Vec<Child> {
    queue.children.iter().cloned().map(Child).collect()
}

/// A queue of which only the settings are used.
#[derive(PartialEq, Serialize)]
#[serde(transparent)]
pub(super) struct Template(pub(super) CapacityQueue);

impl Template {
    pub(super) fn new(options: &Options) -> Self {
        Self(CapacityQueue { options: options.clone().into(), ..CapacityQueue::template() })
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        table_of(from, "a table of a queue's settings", |queue: CapacityQueue| {
            match queue.name.is_empty() && queue.children.is_empty() {
                true => Ok(Self(queue)),
                false => Err("a template has no `name` or `queues`"),
            }
        })
    }
}
