//! Capacities, maximums and label access, in each of Hadoop's four notations.

use super::capacity::File;
use super::tree::Queue;
use crate::scenario::Size;

/// What a parent has to hand down in one partition.
struct Allowance<'a> {
    label: Option<&'a str>,
    /// The parent's guarantee and maximum, which absolute children must stay within.
    amount: Size,
    most: Size,
}

impl File<'_> {
    pub(super) fn shares(&mut self, root: &Queue) {
        if self.draw.has("vectors") {
            self.set("legacy-queue-mode.enabled", false);
        }
        let cluster = self.cluster;
        for child in root.children.iter().filter(|_| !cluster.labels.is_empty()) {
            let labels = cluster.labels_of(&child.path);
            let list = if labels.is_empty() { " ".into() } else { labels.join(",") };
            self.set(format!("{}.accessible-node-labels", child.path), list);
            for leaf in child.leaves().into_iter().filter(|_| !labels.is_empty()) {
                self.maybe(
                    "default-labels",
                    40,
                    format!("{}.default-node-label-expression", leaf.path),
                    &["fast"],
                );
            }
        }
        for label in
            std::iter::once(None).chain(cluster.labels.keys().map(|name| Some(name.as_str())))
        {
            // Sometimes more is promised than there is, so that absolute amounts are scaled down.
            let scale = self.draw.one(&[80, 100, 100, 140]);
            let amount: Size =
                cluster.total(label).iter().map(|total| total * scale / 100).collect();
            if label.is_some() && !self.draw.has("absolute") {
                self.set(key(root, label, "capacity"), 100);
            }
            let children: Vec<_> = root
                .children
                .iter()
                .filter(|child| {
                    label.is_none_or(|label| cluster.labels_of(&child.path).contains(&label))
                })
                .collect();
            self.divide(&children, &Allowance { label, most: amount.clone(), amount });
        }
    }

    fn divide(&mut self, siblings: &[&Queue], parent: &Allowance<'_>) {
        let mut weights: Vec<u64> =
            siblings.iter().map(|_| self.draw.one(&[2, 2, 3, 5, 9])).collect();
        // Only a leaf gets nothing: Hadoop has rules for the children of a parent that has none.
        if siblings.len() > 1 && siblings[1].is_leaf() && self.draw.uses("zero-capacities", 70) {
            weights[1] = 0;
        }
        let sum: u64 = weights.iter().sum();
        let mut tenths: Vec<u64> = weights.iter().map(|weight| weight * 1000 / sum).collect();
        tenths[0] += 1000 - tenths.iter().sum::<u64>();
        let weighted = self.draw.uses("weights", 75);
        for (index, queue) in siblings.iter().enumerate() {
            let weighted = *self.weighted.entry(queue.path.clone()).or_insert(weighted);
            let part =
                |of: &Size, tenths: u64| of.iter().map(|v| v * tenths as i64 / 1000).collect();
            let amount: Size = part(&parent.amount, tenths[index]);
            let percent = tenths[index] as f64 / 10.0;
            let capacity = if self.draw.has("absolute") {
                self.vector(amount.iter().map(ToString::to_string))
            } else if self.draw.uses("vectors", 80) {
                self.mixed_vector(&amount, percent, weights[index])
            } else if weighted {
                format!("{}w", weights[index])
            } else {
                percent.to_string()
            };
            self.set(key(queue, parent.label, "capacity"), capacity);

            let mut most = parent.most.clone();
            if self.draw.uses("maximums", 50) {
                let ceiling = self.draw.number(tenths[index].max(150)..=1000);
                most = part(&parent.most, ceiling);
                let maximum = match self.draw.has("absolute") {
                    true => self.vector(most.iter().map(ToString::to_string)),
                    false => (ceiling as f64 / 10.0).to_string(),
                };
                self.set(key(queue, parent.label, "maximum-capacity"), maximum);
            }
            if parent.label.is_some() && queue.is_leaf() {
                self.maybe(
                    "master-limits",
                    30,
                    key(queue, parent.label, "maximum-am-resource-percent"),
                    &["0.1", "0.6"],
                );
            }
            if !queue.children.is_empty() {
                let children: Vec<_> = queue.children.iter().collect();
                self.divide(&children, &Allowance { label: parent.label, amount, most });
            }
        }
    }

    /// Each resource type as an amount, a percentage or a weight.
    fn mixed_vector(&mut self, amount: &Size, percent: f64, weight: u64) -> String {
        let parts: Vec<_> = amount
            .iter()
            .map(|amount| {
                self.draw.one(&[amount.to_string(), format!("{percent}%"), format!("{weight}w")])
            })
            .collect();
        self.vector(parts.into_iter())
    }

    pub(super) fn vector(&self, values: impl Iterator<Item = String>) -> String {
        let names =
            ["memory", "vcores"].into_iter().chain(self.cluster.types.iter().map(String::as_str));
        let parts: Vec<_> =
            names.zip(values).map(|(name, value)| format!("{name}={value}")).collect();
        format!("[{}]", parts.join(","))
    }
}

fn key(queue: &Queue, label: Option<&str>, name: &str) -> String {
    match label {
        Some(label) => format!("{}.accessible-node-labels.{label}.{name}", queue.path),
        None => format!("{}.{name}", queue.path),
    }
}
