//! The configuration of a load. What is not set here has Hadoop's default.

use std::fmt::Write;

use super::{Load, Shape};
use crate::properties::Properties;
use crate::scenario::{Files, Policy};

const MANAGER: &str = "org.apache.hadoop.yarn.server.resourcemanager";

pub(super) fn child_name(parent: &str, index: usize) -> String {
    format!("{parent}_{index}")
}

pub(super) fn site(shape: &Shape, policy: Policy) -> Files {
    let mut site = Properties::default();
    let class = match policy {
        Policy::Fair => "fair.FairScheduler",
        Policy::Capacity => "capacity.CapacityScheduler",
    };
    site.set("yarn.resourcemanager.scheduler.class", format!("{MANAGER}.scheduler.{class}"));
    let own: &[(&str, &str)] = match (shape.load, policy) {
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
    if !shape.further_types().is_empty() {
        let mut types = Properties::default();
        types.set("yarn.resource-types", shape.further_types().join(","));
        files.insert("resource-types.xml".into(), types.text());
    }
    files
}

/// The scheduler's own file, for a tree with this many children at each level.
pub(super) fn queues(shape: &Shape, policy: Policy, fan_out: &[usize]) -> Files {
    let (name, text) = match policy {
        Policy::Fair => ("fair-scheduler.xml", fair(shape, fan_out)),
        Policy::Capacity => ("capacity-scheduler.xml", capacity(shape, fan_out)),
    };
    Files::from([(name.to_owned(), text)])
}

fn fair(shape: &Shape, fan_out: &[usize]) -> String {
    let mut text = "<allocations><queueMaxAMShareDefault>-1</queueMaxAMShareDefault>\n".to_owned();
    text += match shape.load {
        Load::Gpu => "<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>",
        Load::Preempting => {
            "<defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>"
        }
        _ => "",
    };
    fair_children(&mut text, shape, "q", fan_out);
    text + "</allocations>\n"
}

fn fair_children(text: &mut String, shape: &Shape, parent: &str, fan_out: &[usize]) {
    let Some((&children, below)) = fan_out.split_first() else { return };
    for index in 0..children {
        let name = child_name(parent, index);
        let _ = write!(text, "<queue name=\"{name}\"><weight>{}</weight>", weight(shape, index));
        if shape.load == Load::Blocked && below.is_empty() {
            let _ = write!(text, "<maxResources>{}%</maxResources>", 50.0 / shape.leaves() as f64);
        }
        fair_children(text, shape, &name, below);
        *text += "</queue>\n";
    }
}

fn weight(shape: &Shape, index: usize) -> usize {
    if matches!(shape.load, Load::Blocked | Load::Preempting) { 1 } else { 2 + index % 3 }
}

fn capacity(shape: &Shape, fan_out: &[usize]) -> String {
    let mut file = Properties::default();
    let mut set =
        |key: &str, value: &str| file.set(format!("yarn.scheduler.capacity.{key}"), value);
    set("schedule-asynchronously.enable", "false");
    set("maximum-applications", "10000000");
    set("maximum-am-resource-percent", "1");
    set("minimum-user-limit-percent", "25");
    set("user-limit-factor", "4");
    if shape.load == Load::Gpu {
        set(
            "resource-calculator",
            "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
        );
    } else if shape.load == Load::Preempting {
        set("per-node-heartbeat.maximum-offswitch-assignments", "100");
    }
    let mut parents = vec![("root".to_owned(), "q".to_owned())];
    for &children in fan_out {
        for (parent, parent_name) in std::mem::take(&mut parents) {
            let names = Vec::from_iter((0..children).map(|index| child_name(&parent_name, index)));
            set(&format!("{parent}.queues"), &names.join(","));
            for (index, name) in names.into_iter().enumerate() {
                let path = format!("{parent}.{name}");
                set(&format!("{path}.capacity"), &format!("{}w", weight(shape, index)));
                parents.push((path, name));
            }
        }
    }
    if shape.load == Load::Blocked {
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
