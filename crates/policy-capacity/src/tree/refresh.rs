//! Carries running queues over to a new config. In Hadoop:
//! `CapacitySchedulerQueueManager.reinitializeQueues`.

use niddy_cluster::{Cluster, ConfigError, QueueEntry, QueueKey};
use niddy_records::QueueState;

use super::{Kind, Origin, Queue, Tree};
use crate::{CapacityConfig, keys};

impl Tree {
    /// This tree as `config` would leave it, with its entitlements not yet resolved. The work is
    /// done on a copy, so that a refusal changes nothing.
    pub(crate) fn refreshed(
        &self,
        config: &CapacityConfig,
        cluster: &mut Cluster,
    ) -> Result<Self, Vec<ConfigError>> {
        // Hadoop reads these only in `CapacityScheduler.initScheduler`.
        let mut config = CapacityConfig {
            calculator: self.config.calculator,
            pass_interval: self.config.pass_interval,
            passes: self.config.passes,
            multi_node: self.config.multi_node,
            sorting_interval: self.config.sorting_interval,
            ..config.clone()
        };
        let rules = std::mem::take(&mut config.rules);
        let wanted = Self::new(&config, cluster)?;
        let mut tree = self.clone();
        tree.config = CapacityConfig { rules, ..wanted.config.clone() };
        let mut problems = Vec::new();
        tree.follow(cluster, QueueKey::ROOT, &wanted, QueueKey::ROOT, &mut problems);
        // Rules may name queues that were created on demand, so they are checked last.
        problems.extend(crate::mapping::problems(&tree));
        if problems.is_empty() { Ok(tree) } else { Err(problems) }
    }

    /// Makes the queue `key` and those below it like `model` in `wanted`.
    fn follow(
        &mut self,
        cluster: &Cluster,
        key: QueueKey,
        wanted: &Self,
        model: QueueKey,
        problems: &mut Vec<ConfigError>,
    ) {
        let model = &wanted[model];
        let strict = model.options.managed.as_ref().is_some_and(|creation| creation.strict);
        problems.extend(self.check_managed_parent(key, strict));
        let queue = &mut self[key];
        queue.origin = Origin::Configured;
        (queue.prefix, queue.options) = (model.prefix.clone(), model.options.clone());
        let before = (queue.kind == Kind::ManagedParent).then(|| queue.entitlements.clone());
        self.reconfigure(cluster, key, problems);
        if let Some(before) = before {
            // Hadoop's `ManagedParentQueue.reinitialize` reads the template before its own amounts.
            self.derive_template_from(cluster, key, &before);
        }
        let mut others = std::mem::take(&mut self[key].children);
        for &child in &model.children {
            let namesake = others.iter().position(|&old| self[old].name == wanted[child].name);
            let old = namesake.map(|index| others.remove(index));
            let kept = old.filter(|&old| self.survives_as(old, &wanted[child], problems));
            self[key].children.extend(kept);
            let kept = kept.unwrap_or_else(|| {
                let Queue { name, kind, state, .. } = &*wanted[child];
                let new = self.add(Some(key), name, *kind, Origin::Configured);
                self[new].state = *state;
                new
            });
            self.follow(cluster, kept, wanted, child, problems);
        }
        for other in others {
            match self[other].origin {
                Origin::Configured => {
                    self.check_deletion(other, problems);
                    self.remove(other);
                }
                Origin::Recovery if self[other].admitted == 0 => self.remove(other),
                Origin::Recovery => {
                    self[key].children.push(other);
                    self.reconfigure(cluster, other, problems);
                }
                Origin::Flexible | Origin::Managed => {
                    self[key].children.push(other);
                    self.refresh_created(cluster, other, problems);
                }
            }
        }
        if self[key].kind == Kind::ManagedParent {
            self.rebalance(cluster, key);
        } else if problems.is_empty() {
            problems.extend(self.check_children(cluster, key).err());
        }
    }

    /// Whether the queue `key` goes on as `model`. If it changes its kind, it is removed instead.
    fn survives_as(
        &mut self,
        key: QueueKey,
        model: &QueueEntry<Queue>,
        problems: &mut Vec<ConfigError>,
    ) -> bool {
        let old = &self[key];
        let stays_parent = old.origin == Origin::Flexible && old.kind == Kind::Parent;
        if old.kind == model.kind || (stays_parent && model.is_leaf()) {
            return true;
        }
        if old.kind == Kind::ManagedParent
            || (old.kind, model.kind) == (Kind::Parent, Kind::ManagedParent)
        {
            let problem = "this cannot change for a parent that exists; it takes a restart";
            let value = model.kind == Kind::ManagedParent;
            problems.push(ConfigError::new(model.prefix.key(keys::MANAGED), value, problem));
        } else if !old.is_leaf() {
            old.children.iter().for_each(|&child| self.check_deletion(child, problems));
        } else if old.admitted > 0 || ![old.state, model.state].contains(&QueueState::Stopped) {
            problems.push(still_in_use(old, "become a parent"));
        }
        self.remove(key);
        false
    }

    /// A configured queue must have been stopped, at the latest by the config that drops it.
    fn check_deletion(&self, top: QueueKey, problems: &mut Vec<ConfigError>) {
        let in_use = |queue: &&QueueEntry<Queue>| {
            let stopped_now = self.config.undeclared.get(&*queue.path).and_then(|set| set.running);
            let stopped = queue.state == QueueState::Stopped || stopped_now == Some(false);
            queue.admitted > 0 || (queue.origin == Origin::Configured && !stopped)
        };
        let queues = self.subtree(top).into_iter().map(|key| &self[key]);
        problems
            .extend(queues.filter(in_use).take(1).map(|queue| still_in_use(queue, "be deleted")));
    }

    fn refresh_created(
        &mut self,
        cluster: &Cluster,
        top: QueueKey,
        problems: &mut Vec<ConfigError>,
    ) {
        for key in self.subtree(top) {
            self.take_templates(key);
            self.reconfigure(cluster, key, problems);
            self.finish_created(key);
        }
    }

    fn reconfigure(&mut self, cluster: &Cluster, key: QueueKey, problems: &mut Vec<ConfigError>) {
        let runs = |key: QueueKey| self[key].state == QueueState::Running;
        match (runs(key), self[key].options.running) {
            (true, Some(false)) => self.stop(key),
            (false, Some(true)) if self[key].parent.is_none_or(runs) => {
                self[key].state = QueueState::Running;
            }
            (false, Some(true)) => problems.push(self.stopped_parent_error(key)),
            _ => {}
        }
        let before = self[key].rules.clone();
        self.configure(cluster, key, problems);
        let queue = &self[key];
        if queue.is_leaf() && !before.max_container.fits_in(&queue.rules.max_container) {
            // Masters were told the old maximum when they registered, and may still ask for it.
            let named = |size| cluster.types().named(size);
            let key = queue.rules.asks.maximum.as_ref().map(|(_, key)| key.clone());
            let problem = format!(
                "the largest container of {} cannot shrink from {} without a restart",
                queue.path,
                named(&before.max_container)
            );
            let key = key.unwrap_or_else(|| "yarn.scheduler.maximum-allocation-mb".to_owned());
            problems.push(ConfigError::new(key, named(&queue.rules.max_container), problem));
        }
    }

    fn stop(&mut self, top: QueueKey) {
        for key in self.subtree(top) {
            let queue = &mut self[key];
            queue.state =
                if queue.is_occupied() { QueueState::Draining } else { QueueState::Stopped };
        }
    }
}

fn still_in_use(queue: &QueueEntry<Queue>, change: &str) -> ConfigError {
    let state = match queue.state {
        QueueState::Running => "RUNNING",
        _ => "STOPPED",
    };
    let problem = format!("{} must be stopped and empty before it can {change}", queue.path);
    ConfigError::new(keys::Prefix::of_queue(&queue.path).key(keys::STATE), state, problem)
}
