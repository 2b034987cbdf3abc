//! Changing a cluster's settings and labels.

use crate::{Amounts, Cluster, ConfigError, PartitionKey, Settings};

/// A cluster's settings and labels at one time.
#[derive(Clone, Debug)]
pub struct Configuration {
    settings: Settings,
    sizes: (Amounts, Amounts),
    labels: Vec<PartitionKey>,
}

impl Cluster {
    /// Takes new settings, or changes nothing.
    pub fn reconfigure(&mut self, settings: &Settings) -> Result<(), ConfigError> {
        if let Some(problem) = settings.problems().into_iter().next() {
            return Err(problem);
        }
        let types = settings.types();
        let refuse = |problem: String| {
            let declared = Vec::from_iter(types.names().skip(2)).join(",");
            ConfigError::new("yarn.resource-types", declared, problem)
        };
        if types != self.types {
            return Err(refuse("resource types change only with a restart".to_owned()));
        }
        let minimum = types.dense(settings.minimum_allocation());
        let maximum = types.dense_limit(settings.maximum_allocation());
        self.minimum = minimum.map_err(|unknown| refuse(unknown.to_string()))?;
        self.maximum = maximum.map_err(|unknown| refuse(unknown.to_string()))?;
        let before = std::mem::replace(&mut self.settings, settings.clone());
        for (label, _) in before.labels() {
            let key = self.partition(label);
            self.partitions[key].declared = false;
        }
        for (label, exclusive) in settings.labels() {
            self.declare_label(label, exclusive);
        }
        let undeclared = self.partitions().filter(|(_, partition)| !partition.declared);
        self.unnamed_labels = undeclared.map(|(key, _)| key).collect();
        self.touch();
        Ok(())
    }

    /// What [`reconfigure`](Self::reconfigure) changes, for [`roll_back`](Self::roll_back).
    pub fn configuration(&self) -> Configuration {
        let labels = self.partitions().filter(|(_, partition)| partition.declared);
        Configuration {
            settings: self.settings.clone(),
            sizes: (self.minimum.clone(), self.maximum.clone()),
            labels: labels.map(|(key, _)| key).collect(),
        }
    }

    /// Undoes a [`reconfigure`](Self::reconfigure) that the policy then refused.
    pub fn roll_back(&mut self, before: Configuration) {
        self.settings = before.settings;
        (self.minimum, self.maximum) = before.sizes;
        for (key, partition) in self.partitions.iter_mut() {
            partition.declared = before.labels.contains(&key);
        }
    }
}
