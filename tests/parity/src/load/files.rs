//! The configuration of a load. What is not set here has Hadoop's default.

use std::fmt::Write;

use super::Load;
use super::tree::{Tree, child_name};
use crate::properties::Properties;
use crate::scenario::{Files, Policy};

const MANAGER: &str = "org.apache.hadoop.yarn.server.resourcemanager";

pub(super) fn label(index: usize) -> String {
    format!("label{index}")
}

pub(super) fn site(load: Load, policy: Policy) -> Files {
    let mut site = Properties::default();
    let class = match policy {
        Policy::Fair => "fair.FairScheduler",
        Policy::Capacity => "capacity.CapacityScheduler",
    };
    site.set("yarn.resourcemanager.scheduler.class", format!("{MANAGER}.scheduler.{class}"));
    let own: &[(&str, &str)] = match (load, policy) {
        (Load::Local, Policy::Fair) => &[
            ("yarn.scheduler.fair.locality.threshold.node", "0.04"),
            ("yarn.scheduler.fair.locality.threshold.rack", "0.04"),
        ],
        (Load::Preempting, Policy::Fair) => &[
            ("yarn.scheduler.fair.assignmultiple", "true"),
            ("yarn.scheduler.fair.dynamic.max.assign", "false"),
            ("yarn.scheduler.fair.preemption", "true"),
            ("yarn.scheduler.fair.waitTimeBeforeKill", "600000"),
        ],
        (Load::Preempting, Policy::Capacity) => &[
            ("yarn.resourcemanager.scheduler.monitor.enable", "true"),
            ("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", "600000"),
        ],
        _ => &[],
    };
    own.iter().for_each(|(key, value)| site.set(key, value));
    let mut core = Properties::default();
    core.set(
        "hadoop.user.group.static.mapping.overrides",
        "user0=all;user1=all;user2=all;user3=all",
    );
    let mut files =
        Files::from([("yarn-site.xml".into(), site.text()), ("core-site.xml".into(), core.text())]);
    if !load.further_types().is_empty() {
        let mut types = Properties::default();
        types.set("yarn.resource-types", load.further_types().join(","));
        files.insert("resource-types.xml".into(), types.text());
    }
    files
}

/// What the scheduler's own file says.
pub(super) struct Queues {
    pub(super) load: Load,
    pub(super) tree: Tree,
    /// Every queue has a share of each of so many labels.
    pub(super) labels: usize,
    /// Whether masters may have only half of a queue.
    pub(super) limits_masters: bool,
}

impl Queues {
    pub(super) fn files(&self, policy: Policy) -> Files {
        let (name, text) = match policy {
            Policy::Fair => ("fair-scheduler.xml", fair(self)),
            Policy::Capacity => ("capacity-scheduler.xml", capacity(self)),
        };
        Files::from([(name.to_owned(), text)])
    }
}

fn fair(queues: &Queues) -> String {
    let share = if queues.limits_masters { 0.5 } else { -1.0 };
    let mut text =
        format!("<allocations><queueMaxAMShareDefault>{share}</queueMaxAMShareDefault>\n");
    text += match queues.load {
        Load::Gpu => "<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>",
        Load::Preempting => {
            "<defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>"
        }
        _ => "",
    };
    fair_children(&mut text, queues, "q", queues.tree.0);
    text + "</allocations>\n"
}

fn fair_children(text: &mut String, queues: &Queues, parent: &str, fan_out: &[usize]) {
    let Some((&children, below)) = fan_out.split_first() else { return };
    for index in 0..children {
        let name = child_name(parent, index);
        let _ = write!(text, "<queue name=\"{name}\"><weight>{}</weight>", weight(queues, index));
        if queues.load == Load::Blocked && below.is_empty() {
            let _ = write!(
                text,
                "<maxResources>{}%</maxResources>",
                50.0 / queues.tree.leaves() as f64
            );
        }
        fair_children(text, queues, &name, below);
        *text += "</queue>\n";
    }
}

fn weight(queues: &Queues, index: usize) -> usize {
    if matches!(queues.load, Load::Blocked | Load::Preempting) { 1 } else { 2 + index % 3 }
}

fn capacity(queues: &Queues) -> String {
    let fan_out = queues.tree.0;
    let mut file = Properties::default();
    let mut set =
        |key: &str, value: &str| file.set(format!("yarn.scheduler.capacity.{key}"), value);
    set("schedule-asynchronously.enable", "false");
    set("maximum-applications", "10000000");
    set("maximum-am-resource-percent", if queues.limits_masters { "0.5" } else { "1" });
    set("minimum-user-limit-percent", "25");
    set("user-limit-factor", "4");
    if queues.load == Load::Gpu {
        set(
            "resource-calculator",
            "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
        );
    } else if queues.load == Load::Preempting {
        set("per-node-heartbeat.maximum-offswitch-assignments", "100");
    }
    let labels = Vec::from_iter((0..queues.labels).map(label));
    for label in &labels {
        set(&format!("root.accessible-node-labels.{label}.capacity"), "100");
    }
    let mut parents = vec![("root".to_owned(), "q".to_owned())];
    for &children in fan_out {
        for (parent, parent_name) in std::mem::take(&mut parents) {
            let names = Vec::from_iter((0..children).map(|index| child_name(&parent_name, index)));
            set(&format!("{parent}.queues"), &names.join(","));
            for (index, name) in names.into_iter().enumerate() {
                let path = format!("{parent}.{name}");
                let weight = format!("{}w", weight(queues, index));
                set(&format!("{path}.capacity"), &weight);
                for label in &labels {
                    set(&format!("{path}.accessible-node-labels.{label}.capacity"), &weight);
                }
                parents.push((path, name));
            }
        }
    }
    if queues.load == Load::Blocked {
        // Either way a leaf stops at half its guarantee: as a whole, or with each of four users.
        for (index, (leaf, _)) in parents.iter().enumerate() {
            match index % 2 {
                0 => set(
                    &format!("{leaf}.maximum-capacity"),
                    &(50.0 / fan_out[1] as f64).to_string(),
                ),
                _ => set(&format!("{leaf}.user-limit-factor"), "0.125"),
            }
        }
    }
    file.text()
}
