//! The nodes of a scenario, and their steps.

use std::collections::BTreeMap;

use super::draw::Draw;
use crate::scenario::{Action, Size, Step};

/// Every node that ever joins.
pub(super) struct Cluster {
    pub(super) nodes: Vec<Node>,
    pub(super) types: Vec<String>,
    pub(super) labels: BTreeMap<String, bool>,
    /// When the scenario ends.
    pub(super) end: u64,
}

pub(super) struct Node {
    pub(super) name: String,
    pub(super) rack: String,
    size: Size,
    label: Option<String>,
    joins: u64,
    leaves: Option<u64>,
}

impl Cluster {
    pub(super) fn new(draw: &mut Draw, heartbeats: u64) -> Self {
        let types: &[&str] = match draw.has("resource-types") {
            true => draw.one(&[&["yarn.io/gpu"][..], &["yarn.io/fpga", "yarn.io/gpu"]]),
            false => &[],
        };
        let labels = [("labels", "fast", true), ("shared-labels", "shared", false)];
        let count = draw.number(5..=16);
        let labels = labels.iter().filter(|(feature, ..)| draw.has(feature));
        let mut cluster = Self {
            nodes: Vec::new(),
            types: types.iter().map(ToString::to_string).collect(),
            labels: labels.map(|(_, name, exclusive)| (name.to_string(), *exclusive)).collect(),
            end: (heartbeats * 1000 / count).max(8000),
        };
        let racks = draw.number(2..=4);
        let usual = vec![draw.one(&[8192, 12288, 16384, 24576]), draw.one(&[6, 8, 12, 16])];
        // With two further types, a third of the clusters have none of the first.
        let absent = usize::from(types.len() == 2 && draw.percent(33));
        let late = if draw.has("node-loss") { draw.number(0..=2) } else { 0 };
        for index in 0..count + late {
            let mut size =
                if draw.uses("unequal-nodes", 60) { odd_size(draw) } else { usual.clone() };
            size.extend(
                (0..types.len()).map(|i| if i < absent { 0 } else { draw.one(&[0, 2, 4, 8]) }),
            );
            let size = scaled(draw, &size);
            let label = cluster.labels.keys().nth(index as usize % 4).cloned();
            let rack = format!("/rack{}", draw.number(1..=racks));
            let joins = if index < count { 0 } else { draw.time(cluster.end) };
            let leaves = draw.uses("node-loss", 20).then(|| draw.time(cluster.end));
            let (name, leaves) = (format!("node{index}"), leaves.filter(|&at| at > joins));
            cluster.nodes.push(Node { name, rack, size, label, joins, leaves });
        }
        cluster
    }

    /// The size of a partition at the start.
    pub(super) fn total(&self, label: Option<&str>) -> Size {
        let nodes = self.nodes.iter().filter(|n| n.joins == 0 && n.label.as_deref() == label);
        (0..2 + self.types.len()).map(|i| nodes.clone().map(|node| node.size[i]).sum()).collect()
    }

    /// The labels that a queue may use. They follow from the name of its top-level queue, so that
    /// they stay the same over reloads.
    pub(super) fn labels_of(&self, path: &str) -> Vec<&str> {
        let count = match path.split('.').nth(1) {
            Some("default" | "etl" | "adhoc" | "staff" | "ann" | "ml" | "spark") => 2,
            Some("labs" | "web" | "ops" | "hive") => 1,
            _ => 0,
        };
        self.labels.keys().take(count).map(String::as_str).collect()
    }

    pub(super) fn steps(&self, draw: &mut Draw) -> Vec<Step> {
        let restart = draw.has("restarts").then(|| draw.time(self.end));
        let mut steps = Vec::new();
        // How often tasks end, in five phases. Preemption needs tasks that stay.
        let paces: &[u32] =
            if draw.suite.preempts() { &[1, 3, 8, 20, 40] } else { &[20, 55, 65, 75, 90] };
        let paces: Vec<u32> = (0..5).map(|_| draw.one(paces)).collect();
        for (index, node) in self.nodes.iter().enumerate() {
            let mut step = |at, action| steps.push(Step { at, action });
            let Node { name, rack, size, label, joins, leaves } = node;
            let (rack, size, label) = (rack.clone(), size.clone(), label.clone());
            step(*joins, Action::AddNode { node: name.clone(), rack, size, label });
            let heartbeat =
                |end| Action::Heartbeat { node: name.clone(), end, end_named: Vec::new() };
            let first = joins + index as u64 * 1000 / self.nodes.len() as u64;
            for at in (first..leaves.unwrap_or(self.end)).step_by(1000) {
                let ends = draw.percent(paces[(at * 5 / self.end) as usize]);
                let count = if ends { draw.one(&[1, 1, 1, 1, 2, 3]) * draw.scale } else { 0 };
                if !draw.percent(2) {
                    step(at, heartbeat((0..count).map(|_| draw.count(0..=7)).collect()));
                }
            }
            if let Some(at) = restart {
                step(at, heartbeat(Vec::new()));
            }
            if let Some(at) = leaves {
                step(*at, Action::RemoveNode { node: name.clone() });
            }
            if draw.uses("node-resizes", 30) {
                let size = odd_size(draw);
                let size = [&scaled(draw, &size), &node.size[2..]].concat();
                step(draw.time(self.end), Action::ResizeNode { node: name.clone(), size });
            }
            if draw.uses("relabelling", 30) {
                let label = self.labels.keys().nth(draw.count(0..=2) as usize).cloned();
                step(draw.time(self.end), Action::RelabelNode { node: name.clone(), label });
            }
        }
        steps.extend(restart.map(|at| Step { at, action: Action::Restart }));
        steps
    }
}

fn scaled(draw: &Draw, size: &Size) -> Size {
    size.iter().map(|amount| amount * i64::from(draw.scale)).collect()
}

fn odd_size(draw: &mut Draw) -> Size {
    vec![draw.one(&[4096, 7000, 10240, 16384, 20000, 32768]), draw.one(&[3, 4, 8, 10, 16, 24])]
}
