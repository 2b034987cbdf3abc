//! `capacity-scheduler.xml`: limits, orders and pace. Capacities and placement have their own files.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::USERS;
use super::draw::Draw;
use super::nodes::Cluster;
use super::tree::Queue;
use crate::properties::Properties;

pub(super) fn file(draw: &mut Draw, cluster: &Cluster, root: &Queue, broken: bool) -> String {
    let mut file =
        File { draw, cluster, properties: Properties::default(), weighted: BTreeMap::new() };
    file.set("schedule-asynchronously.enable", false);
    file.cluster_limits();
    file.pace();
    for queue in root.all() {
        file.queue(queue);
    }
    file.shares(root);
    file.placement(root);
    if broken {
        let (key, value) = file.draw.one(&[
            ("root.default.capacity", "150"),
            ("root.default.state", "PAUSED"),
            ("root.default.maximum-allocation-mb", "999999"),
        ]);
        file.set(key, value);
    }
    file.properties.text()
}

/// The file being written. Keys are given without their common prefix.
pub(super) struct File<'a> {
    pub(super) draw: &'a mut Draw,
    pub(super) cluster: &'a Cluster,
    pub(super) properties: Properties,
    /// Whether each queue's capacity is a weight, which must hold in all of its partitions.
    pub(super) weighted: BTreeMap<String, bool>,
}

impl File<'_> {
    pub(super) fn set(&mut self, key: impl Display, value: impl Display) {
        self.properties.set(format_args!("yarn.scheduler.capacity.{key}"), value);
    }

    /// Sets a key in `percent` of the places where it could stand.
    pub(super) fn maybe(
        &mut self,
        feature: &str,
        percent: u32,
        key: impl Display,
        values: &[&str],
    ) {
        if self.draw.uses(feature, percent) {
            let value = self.draw.one(values);
            self.set(key, value);
        }
    }

    fn cluster_limits(&mut self) {
        // At the default of 0.1 each queue of so small a cluster would run one application.
        if !self.draw.uses("master-limits", 20) {
            let percent = self.draw.one(&[0.25, 0.4, 0.7]);
            self.set("maximum-am-resource-percent", percent);
        }
        if self.draw.suite.preempts() {
            self.set("user-limit-factor", 20);
        } else {
            self.maybe("user-limit-factors", 70, "user-limit-factor", &["2", "4", "10"]);
        }
        self.maybe("user-limit-percents", 30, "minimum-user-limit-percent", &["25", "50"]);
        self.maybe("application-limits", 50, "maximum-applications", &["12", "30", "60"]);
        self.maybe("application-limits", 30, "global-queue-max-application", &["2", "5"]);
        self.maybe("parallel-apps", 30, "max-parallel-apps", &["4", "8"]);
        self.maybe("parallel-apps", 30, "user.max-parallel-apps", &["2", "3"]);
        for user in USERS {
            self.maybe("parallel-apps", 20, format!("user.{user}.max-parallel-apps"), &["1", "2"]);
        }
    }

    fn pace(&mut self) {
        self.maybe("locality-delays", 90, "node-locality-delay", &["-1", "0", "2", "5"]);
        self.maybe("locality-delays", 60, "rack-locality-additional-delay", &["0", "3", "20"]);
        self.maybe("locality-delays", 40, "rack-locality-full-reset", &["false"]);
        self.maybe("no-continue-looking", 100, "reservations-continue-look-all-nodes", &["false"]);
        let heartbeat = |key: &str| format!("per-node-heartbeat.{key}");
        self.maybe("heartbeat-limits", 15, heartbeat("multiple-assignments-enabled"), &["false"]);
        self.maybe(
            "heartbeat-limits",
            50,
            heartbeat("maximum-container-assignments"),
            &["2", "3", "50"],
        );
        let off_switch = heartbeat("maximum-offswitch-assignments");
        match self.draw.scale {
            1 => self.maybe("heartbeat-limits", 85, off_switch, &["2", "4", "100"]),
            _ => self.set(off_switch, 100),
        }
        if self.draw.has("multi-node") {
            let class = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.ResourceUsageMultiNodeLookupPolicy";
            self.set("multi-node-placement-enabled", true);
            self.set("multi-node-sorting.policy.names", "usage");
            self.set("multi-node-sorting.policy", "usage");
            self.set("multi-node-sorting.policy.usage.class", class);
            self.set("multi-node-sorting.policy.usage.sorting-interval.ms", 0);
            self.maybe(
                "multi-node",
                50,
                "skip-allocate-on-nodes-with-reserved-containers",
                &["true"],
            );
        }
    }

    fn queue(&mut self, queue: &Queue) {
        let key = |name: &str| format!("{}.{name}", queue.path);
        if queue.stopped {
            self.set(key("state"), "STOPPED");
        }
        if !queue.children.is_empty() {
            let names: Vec<_> = queue.children.iter().map(|child| child.name.as_str()).collect();
            self.set(key("queues"), names.join(","));
            self.maybe("queue-priorities", 80, key("ordering-policy"), &["priority-utilization"]);
        }
        if queue.is_root() {
            self.maybe("acls", 100, key("acl_submit_applications"), &[" "]);
            self.maybe("acls", 100, key("acl_administer_queue"), &["ann"]);
            return;
        }
        self.maybe(
            "acls",
            85,
            key("acl_submit_applications"),
            &["*", "*", "bob,cy labs", " staff,guests"],
        );
        self.maybe("acls", 20, key("acl_administer_queue"), &["eve", " labs"]);
        self.maybe("queue-priorities", 70, key("priority"), &["1", "2", "5"]);
        self.maybe("parallel-apps", 30, key("max-parallel-apps"), &["1", "2", "3"]);
        self.maybe("lifetimes", 40, key("maximum-application-lifetime"), &["40", "90"]);
        self.maybe("lifetimes", 25, key("default-application-lifetime"), &["15", "30"]);
        self.maybe("protected-queues", 25, key("disable_preemption"), &["true", "true", "false"]);
        self.maybe(
            "protected-queues",
            15,
            key("intra-queue-preemption.disable_preemption"),
            &["true"],
        );
        // Hadoop refuses a reload that lowers it, so the name decides.
        if self.draw.has("container-maximums") && queue.name.len() == 3 {
            self.set(key("maximum-allocation-mb"), 4096);
        }
        if queue.is_leaf() {
            self.leaf(&queue.path);
        }
    }

    /// The settings of a leaf, or of a template for leaves.
    pub(super) fn leaf(&mut self, path: &str) {
        let key = |name: &str| format!("{path}.{name}");
        self.maybe(
            "user-limit-factors",
            50,
            key("user-limit-factor"),
            &["0.7", "1.5", "3", "100", "-1"],
        );
        // A weight times the percentage may not pass 100.
        let shared = self.draw.uses("user-limit-percents", 65);
        self.maybe(
            "user-limit-percents",
            100 * u32::from(shared),
            key("minimum-user-limit-percent"),
            &["10", "33", "50"],
        );
        let weights = ["0.3", "0.5", "1.7", "2"];
        for user in USERS {
            let key = key(&format!("user-settings.{user}.weight"));
            self.maybe("user-weights", 25, key, &weights[..if shared { 4 } else { 2 }]);
        }
        self.maybe(
            "master-limits",
            45,
            key("maximum-am-resource-percent"),
            &["0.05", "0.3", "0.5", "1"],
        );
        self.maybe("application-limits", 30, key("maximum-applications"), &["1", "3"]);
        self.maybe("app-priorities", 40, key("default-application-priority"), &["1", "2", "5"]);
        let acls = [
            "[user=ann,bob max_priority=2 default_priority=1][user=* max_priority=1 default_priority=0]",
            "[group=labs,staff max_priority=3 default_priority=2]",
        ];
        self.maybe("priority-acls", 60, key("acl_application_max_priority"), &acls);
        if self.draw.uses("fair-ordering", 60) {
            self.set(key("ordering-policy"), "fair");
            self.maybe(
                "size-based-weight",
                70,
                key("ordering-policy.fair.enable-size-based-weight"),
                &["true"],
            );
        } else {
            self.maybe(
                "other-orderings",
                70,
                key("ordering-policy"),
                &["fifo-with-partitions", "fifo-for-pending-apps"],
            );
        }
    }
}
