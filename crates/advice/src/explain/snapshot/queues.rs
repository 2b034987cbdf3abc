//! The queues' settings, as far as a `scheduler` reply shows them.

use std::collections::BTreeMap;

use niddy_config::{Scheduler, Sources};
use niddy_records::{QueuePath, Resource};
use niddy_workload::{LiveApp, Snapshot};
use serde_json::Value;

use super::diagnostics::Stated;
use super::reply::{self, amounts, flag, items, number, scheduler_of, text};
use crate::Error;
use crate::adjust::CAPACITY;

const UNLIMITED: i64 = i32::MAX as i64;

/// A configuration that gives the queues of the snapshot's `scheduler` reply.
pub(super) fn sources(snapshot: &Snapshot) -> Result<Sources, Error> {
    let refuse =
        |why: &str| Error::Input(format!("{why}: name the cluster's configuration folder"));
    let info = snapshot.scheduler.as_ref().ok_or_else(|| refuse("there is no scheduler reply"))?;
    let mut keys = Keys::default();
    match scheduler_of(info) {
        Some(Scheduler::Fair) => {
            let class =
                "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";
            keys.set("yarn.resourcemanager.scheduler.class", class);
            keys.set("yarn.scheduler.increment-allocation-mb", smallest_container_mb(snapshot));
            reply::queues(info).iter().for_each(|(path, queue)| keys.fair_queue(path, queue));
            keys.users_running_limits(snapshot);
        }
        Some(_) => {
            reply::queues(info).iter().for_each(|(path, queue)| keys.capacity_queue(path, queue));
            keys.users_parallel_limits(snapshot, info);
            if is_dominant(snapshot, info) {
                let class = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
                keys.set(format!("{CAPACITY}.resource-calculator"), class);
            }
        }
        None => return Err(refuse("the scheduler reply is of neither Fair nor Capacity")),
    }
    keys.cluster(snapshot, info);
    if !keys.0.contains_key("yarn.resourcemanager.scheduler.monitor.enable") {
        keys.0.retain(|key, _| !key.ends_with(".disable_preemption"));
    }
    let sources = keys.0.into_iter().fold(Sources::new(), |all, it| all.with_override(it.0, it.1));
    // Queues that were created on demand need not add up, and only the newer mode lets them be.
    let lenient =
        sources.clone().with_override(format!("{CAPACITY}.legacy-queue-mode.enabled"), "false");
    let valid = [sources, lenient].into_iter().find(|it| it.load().config().is_some());
    valid.ok_or_else(|| refuse("the scheduler reply does not show enough of the queues"))
}

/// Whether the Capacity Scheduler counts more than memory. The default calculator gives one vcore
/// to every container and to every limit that it works out.
fn is_dominant(snapshot: &Snapshot, info: &Value) -> bool {
    let has_vcores = |limit: &Value| amounts(limit)[1] > 1;
    let in_limits = reply::queues(info).into_iter().any(|(_, queue)| {
        let users = items(&queue["users"], "user");
        has_vcores(&queue["AMResourceLimit"])
            || users.iter().any(|user| has_vcores(&user["userResourceLimit"]))
    });
    let mut apps = snapshot.apps.iter().filter(|app| app.is_scheduled());
    in_limits
        || apps.any(|app| {
            app.held.vcores() > i64::from(app.containers)
                || app.asks.iter().any(|ask| ask.size.vcores() > 1)
        })
        || snapshot.nodes.list.iter().any(|node| node.size.further().any(|it| it.1 > 0))
}

/// Every container is a multiple of the smallest, so it divides what each application holds.
fn smallest_container_mb(snapshot: &Snapshot) -> i64 {
    let apps = snapshot.apps.iter().filter(|app| app.is_scheduled());
    let asked = apps.clone().flat_map(|app| app.asks.iter().map(|ask| &ask.size));
    let sizes = apps.flat_map(|app| app.master.iter().chain([&app.held])).chain(asked);
    sizes.map(Resource::memory_mb).fold(1024, |mut divisor, mut other| {
        while other > 0 {
            (divisor, other) = (other, divisor % other);
        }
        divisor
    })
}

#[derive(Default)]
struct Keys(BTreeMap<String, String>);

impl Keys {
    fn set(&mut self, key: impl Into<String>, value: impl ToString) {
        self.0.insert(key.into(), value.to_string());
    }

    fn cluster(&mut self, snapshot: &Snapshot, info: &Value) {
        let least = |kind| reply::minimum_allocation(info, kind);
        let least_mb = least(Resource::MEMORY).unwrap_or_else(|| smallest_container_mb(snapshot));
        self.set("yarn.scheduler.minimum-allocation-mb", least_mb);
        self.set("yarn.scheduler.minimum-allocation-vcores", least(Resource::VCORES).unwrap_or(1));
        // The cluster took these asks, so no maximum is in their way.
        self.set("yarn.scheduler.maximum-allocation-mb", UNLIMITED);
        self.set("yarn.scheduler.maximum-allocation-vcores", UNLIMITED);
        self.set("yarn.cluster.max-application-priority", UNLIMITED);
        let nodes = snapshot.nodes.list.iter();
        let types = nodes.clone().flat_map(|node| node.size.further().map(|(name, _)| name));
        let types = Vec::from_iter(std::collections::BTreeSet::from_iter(types));
        if !types.is_empty() {
            self.set("yarn.resource-types", types.join(","));
        }
        if nodes.clone().any(|node| node.label.is_some()) {
            self.set("yarn.node-labels.enabled", true);
        }
    }

    fn capacity_queue(&mut self, path: &str, queue: &Value) {
        let key = |name: &str| format!("{CAPACITY}.{path}.{name}");
        let children = reply::children(queue);
        let names = Vec::from_iter(children.iter().map(|child| text(child, "queueName")));
        if !names.is_empty() {
            self.set(key("queues"), names.join(","));
        }
        let partitions = items(&queue["capacities"], "queueCapacitiesByPartition");
        for partition in if partitions.is_empty() { vec![queue] } else { partitions } {
            match text(partition, "partitionName") {
                "" if path == "root" => {}
                "" => self.capacities(&key(""), partition),
                label => {
                    self.capacities(&key(&format!("accessible-node-labels.{label}.")), partition)
                }
            }
        }
        let labels = items(queue, "nodeLabels");
        if path != "root" && !labels.is_empty() {
            let labels = Vec::from_iter(labels.iter().filter_map(|label| label.as_str()));
            self.set(key("accessible-node-labels"), labels.join(","));
        }
        for (field, name) in [
            ("userLimit", "minimum-user-limit-percent"),
            ("userLimitFactor", "user-limit-factor"),
            ("configuredMaxAMResourceLimit", "maximum-am-resource-percent"),
            ("maxParallelApps", "max-parallel-apps"),
            ("queuePriority", "priority"),
        ] {
            if let Some(number) = number(&queue[field]).filter(|&it| it < UNLIMITED as f64) {
                self.set(key(name), number as f32);
            }
        }
        if children.is_empty() {
            self.set(key("maximum-applications"), UNLIMITED);
        }
        if let order @ "fair" = text(queue, "orderingPolicyInfo") {
            self.set(key("ordering-policy"), order);
        }
        for user in items(&queue["users"], "user") {
            if let Some(weight) = number(&user["userWeight"]).filter(|&weight| weight != 1.0) {
                self.set(key(&format!("user-settings.{}.weight", text(user, "username"))), weight);
            }
        }
        // While preemption is off, every leaf shows it as disabled.
        if let Some(is_disabled) = flag(&queue["preemptionDisabled"]) {
            self.set(key("disable_preemption"), is_disabled);
            if !is_disabled {
                self.set("yarn.resourcemanager.scheduler.monitor.enable", true);
            }
        }
    }

    /// Capacity shows no user's limit either, and says nothing of an application that one holds. But
    /// its leaf counts that application as neither active nor pending.
    fn users_parallel_limits(&mut self, snapshot: &Snapshot, info: &Value) {
        let queues = reply::queues(info);
        let leaf_of =
            |app: &LiveApp| queues.iter().rfind(|(path, _)| reply::is_queue(&app.queue, path));
        let count = |queue: &Value, field: &str| number(&queue[field]).unwrap_or(0.0);
        let is_held = |app: &&LiveApp| {
            app.containers == 0
                && app.diagnostics.is_none()
                && leaf_of(app).is_some_and(|(_, leaf)| {
                    leaf.get("maxParallelApps").is_some()
                        && count(leaf, "numApplications")
                            > count(leaf, "numActiveApplications")
                                + count(leaf, "numPendingApplications")
                })
        };
        let (held, running): (Vec<_>, Vec<_>) =
            snapshot.apps.iter().filter(|app| app.is_scheduled()).partition(is_held);
        let is_below = |app: &LiveApp, path: &str| {
            leaf_of(app).is_some_and(|leaf| QueuePath::new(path).contains(QueuePath::new(&leaf.0)))
        };
        let full = Vec::from_iter(queues.iter().filter(|(path, queue)| {
            let most =
                number(&queue["maxParallelApps"]).filter(|&most| most <= running.len() as f64);
            most.is_some_and(|most| {
                running.iter().filter(|app| is_below(app, path)).count() as f64 >= most
            })
        }));
        for app in held.iter().filter(|app| !full.iter().any(|(path, _)| is_below(app, path))) {
            if let own @ 1.. = running.iter().filter(|other| other.user == app.user).count() {
                self.set(format!("{CAPACITY}.user.{}.max-parallel-apps", app.user), own);
            }
        }
    }

    /// Fair shows no user's limit. One who is said to be at theirs runs just that many.
    fn users_running_limits(&mut self, snapshot: &Snapshot) {
        let mut users = BTreeMap::<&str, (u32, bool)>::new();
        for app in snapshot.apps.iter().filter(|app| app.is_scheduled()) {
            let (running, is_at_limit) = users.entry(&app.user).or_default();
            match Stated::of(app) {
                Some(Stated::UserRunningApps) => *is_at_limit = true,
                Some(Stated::QueueRunningApps) => {}
                _ => *running += 1,
            }
        }
        for (user, (running, _)) in users.into_iter().filter(|(_, limit)| limit.1) {
            self.set(format!("user.{user}.maxRunningApps"), running);
        }
    }

    /// A queue's capacities on one partition, in the form that its file has them.
    fn capacities(&mut self, prefix: &str, shown: &Value) {
        let fraction = |field: &str| number(&shown[field]).map(|it| it as f32);
        let written = |field: &str| {
            let [memory, vcores] = amounts(&shown[field]);
            (memory > 0).then(|| format!("[memory={memory},vcores={vcores}]"))
        };
        let percent = |field| fraction(field).map(|it| it.to_string());
        let weight = fraction("weight").filter(|&it| it >= 0.0).map(|it| format!("{it}w"));
        let master_share = fraction("maxAMLimitPercentage").filter(|&it| it > 0.0);
        for (name, value) in [
            ("capacity", written("configuredMinResource").or(weight).or(percent("capacity"))),
            ("maximum-capacity", written("configuredMaxResource").or(percent("maxCapacity"))),
            ("maximum-am-resource-percent", master_share.map(|it| (it / 100.0).to_string())),
        ] {
            value.into_iter().for_each(|value| self.set(format!("{prefix}{name}"), value));
        }
    }

    fn fair_queue(&mut self, path: &str, queue: &Value) {
        let key = |name: &str| format!("{path}.{name}");
        let children = reply::children(queue);
        let [cluster, least, most, steady, share, masters] = [
            "clusterResources",
            "minResources",
            "maxResources",
            "steadyFairResources",
            "fairResources",
            "amMaxResources",
        ]
        .map(|field| amounts(&queue[field]));
        if let policy @ ("fair" | "fifo" | "drf") = &*text(queue, "schedulingPolicy").to_lowercase()
        {
            self.set(key("schedulingPolicy"), policy);
        }
        if let Some(count) = number(&queue["maxApps"]).filter(|&it| it < UNLIMITED as f64) {
            self.set(key("maxRunningApps"), count);
        }
        if path == "root" {
            return;
        }
        // Steady shares are in the proportion of the weights, where no minimum or maximum binds.
        self.set(
            key("weight"),
            (100.0 * steady[0].max(1) as f32 / cluster[0].max(1) as f32).to_string(),
        );
        let written = |[memory, vcores]: [i64; 2]| format!("{memory} mb, {vcores} vcores");
        if least != [0, 0] {
            self.set(key("minResources"), written(least));
        }
        if most != cluster {
            self.set(key("maxResources"), written(most));
        }
        if children.is_empty() && masters[0] != 0 {
            let base = if share[0] > 0 { share[0] } else { most[0].max(1) };
            let part = (100.0 * masters[0] as f32 / base as f32).round() / 100.0;
            self.set(key("maxAMShare"), if part < 0.0 { -1.0 } else { part.min(1.0) });
        }
    }
}
