//! Queues that are created for a submission, a few levels at a time, and removed when idle. In
//! Hadoop: `CapacitySchedulerQueueManager.createQueue`.

use niddy_cluster::{Cluster, QueueKey, Wait};
use niddy_records::Millis;

use super::siblings::Mode;
use super::{Kind, Origin, Tree};
use crate::config::Options;
use crate::keys::{self, Prefix};
use crate::{FlexibleCreation, Share};

/// The queues that a submission needs.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// The nearest queue that exists.
    pub(crate) parent: QueueKey,
    /// The names of those to create below it, of which the last is the leaf.
    names: Vec<String>,
}

impl Tree {
    /// Whether queues may be created below `key` by [`FlexibleCreation`].
    pub(crate) fn is_flexible_parent(&self, key: QueueKey) -> bool {
        let queue = &self[key];
        !queue.is_leaf() && (queue.origin == Origin::Flexible || queue.options.creates_flexibly())
    }

    /// How to create the leaf at `path`, which does not exist.
    pub(crate) fn plan(&self, path: &str) -> Result<Plan, Wait> {
        if self.is_ambiguous(path) {
            return Err(Wait::unknown_queue(format!(
                "several queues are called {path:?}; give its full path"
            )));
        }
        let missing = || Wait::unknown_queue(format!("there is no queue {path:?}"));
        let found = |(dot, _)| Some((self.find(&path[..dot])?, &path[dot + 1..]));
        let (parent, rest) = path.rmatch_indices('.').find_map(found).ok_or_else(missing)?;
        let names = Vec::from_iter(rest.split('.').map(|name| name.trim().to_owned()));
        if names.iter().any(String::is_empty) {
            return Err(missing());
        }
        if self[parent].kind == Kind::ManagedParent && names.len() == 1 {
            return Ok(Plan { parent, names });
        }
        if self[parent].kind != Kind::Parent || !self.is_flexible_parent(parent) {
            return Err(missing());
        }
        let created = self.lineage(parent).filter(|(_, queue)| queue.origin == Origin::Flexible);
        let created = created.count();
        let (_, anchor) = self.lineage(parent).nth(created).ok_or_else(missing)?;
        let allowed = self.max_depth(&anchor.options);
        if created + names.len() > allowed {
            let key = anchor.prefix.then(keys::FLEXIBLE).key("maximum-queue-depth");
            let note = format!("{path:?} is too deep to be created");
            return Err(Wait::unknown_queue(note)
                .in_queue(&anchor.path)
                .with_setting(key, allowed));
        }
        Ok(Plan { parent, names })
    }

    fn max_depth(&self, options: &Options) -> usize {
        let own = options.flexible.as_ref().and_then(|creation| creation.max_depth);
        own.unwrap_or(self.config.max_depth) as usize
    }

    /// The settings that the queues of `plan` would have, for a look at their ACLs.
    pub(crate) fn planned_options(&self, plan: &Plan) -> Vec<Options> {
        let parent = &self[plan.parent];
        if let Some(creation) = &parent.options.managed {
            return vec![Options::clone(&creation.template)];
        }
        let (mut path, mut planned) = (parent.path.to_string(), Vec::<Options>::new());
        for (name, depth) in plan.names.iter().zip(1..) {
            let above = planned.last().unwrap_or(&parent.options);
            planned.push(self.flexible_options(&path, above, name, depth == plan.names.len()));
            path = format!("{path}.{name}");
        }
        planned
    }

    /// Creates the next queue of `plan` and moves the plan on to it. Its parent is to be resolved.
    pub(crate) fn create_next(
        &mut self,
        cluster: &Cluster,
        plan: &mut Plan,
    ) -> Result<QueueKey, Wait> {
        let (parent, name) = (plan.parent, plan.names.remove(0));
        let refusal = |note: String| {
            let note = format!("the queue {name:?} cannot be created: {note}");
            Wait::unknown_queue(note).in_queue(&self[parent].path)
        };
        let origin = match self[parent].kind {
            Kind::ManagedParent => {
                self.check_room_for_managed(parent, refusal).map(|()| Origin::Managed)
            }
            _ => self.check_room(cluster, parent, refusal).map(|()| Origin::Flexible),
        }?;
        let kind = if plan.names.is_empty() { Kind::Leaf } else { Kind::Parent };
        let key = self.add(Some(parent), &name, kind, origin);
        let mut problems = Vec::new();
        self.take_templates(key);
        self.start_state(key, &mut problems);
        self.configure(cluster, key, &mut problems);
        self.finish_created(key);
        // Hadoop enters priority ACLs in `CapacitySchedulerQueueManager.setQueueAcls`, which runs
        // only when a config is loaded.
        self[key].rules.priority_acls.clear();
        if origin == Origin::Flexible && !self.config.mixed {
            problems.extend(self.mode(cluster, parent, &self[parent].children).err());
        }
        if let Some(problem) = problems.first() {
            self.remove(key);
            let note = format!("the queue {name:?} cannot be created: {}", problem.problem());
            let wait = Wait::unknown_queue(note).in_queue(&self[parent].path);
            return Err(wait.with_setting(problem.key(), problem.value()));
        }
        if origin == Origin::Managed {
            self.deal_to_new(cluster, parent, key);
        }
        self[parent].last_submission = cluster.now();
        plan.parent = key;
        Ok(key)
    }

    fn check_room(
        &self,
        cluster: &Cluster,
        parent: QueueKey,
        refusal: impl Fn(String) -> Wait,
    ) -> Result<(), Wait> {
        let queue = &self[parent];
        let most = queue.options.flexible.as_ref().and_then(|set| set.max_queues).unwrap_or(1000);
        if queue.children.len() >= most as usize {
            let key = queue.prefix.then(keys::FLEXIBLE).key("max-queues");
            return Err(refusal("there are too many".to_owned()).with_setting(key, most));
        }
        if !self.config.mixed && self.mode(cluster, parent, &queue.children) != Ok(Mode::Weight) {
            return Err(refusal("its siblings do not use weights".to_owned()));
        }
        Ok(())
    }

    /// Sets the options of a created queue from its parent's templates.
    pub(super) fn take_templates(&mut self, key: QueueKey) {
        let queue = &self[key];
        let Some(parent) = queue.parent.map(|parent| &self[parent]) else { return };
        let above = Prefix::of_queue(&parent.path);
        let (options, prefix) = match &parent.options.managed {
            Some(creation) => {
                let mut options = Options::default();
                options.fill_from(&creation.template);
                (options, above.then(keys::MANAGED_TEMPLATE))
            }
            None => {
                let is_leaf = queue.is_leaf();
                let template = if is_leaf { "leaf-template." } else { "parent-template." };
                let options =
                    self.flexible_options(&parent.path, &parent.options, &queue.name, is_leaf);
                (options, above.then(keys::FLEXIBLE).then(template))
            }
        };
        let queue = &mut self[key];
        (queue.options, queue.prefix) = (options.into(), prefix);
    }

    /// What a created queue gets in place of the usual defaults.
    pub(super) fn finish_created(&mut self, key: QueueKey) {
        let (origin, width) = (self[key].origin, self.by.types().len().max(2));
        if origin == Origin::Managed {
            self.take_derived_maximum(key);
        }
        for (_, own) in self[key].entitlements.iter_mut().filter(|(_, own)| own.configured) {
            if origin == Origin::Managed {
                own.withdraw(width);
            } else if own.shares.is_empty() {
                own.shares = vec![Share::Weight(1.0); width];
                own.maximum_shares = vec![Share::Percent(100.0); width];
                own.weight = Some(1.0);
            }
        }
    }

    /// The options of the child `name` of the parent at `path`, which has the options `above`.
    fn flexible_options(&self, path: &str, above: &Options, name: &str, is_leaf: bool) -> Options {
        let own = self.config.undeclared.get(&format!("{path}.{name}"));
        let mut options = Options {
            submitters: None,
            administrators: None,
            ..own.map(|own| Options::clone(own)).unwrap_or_default()
        };
        if is_leaf {
            // Hadoop's `AbstractLeafQueue.parseAndSetDynamicTemplates` writes its defaults for a
            // new leaf over what is set under the leaf's own path.
            options.user_factor = options.user_factor.map(|_| -1.0);
            let share = &mut options.on("").master_share;
            *share = share.map(|_| 1.0);
        }
        let creations = self.creations_for(path, above);
        for creation in &creations {
            options.fill_from(if is_leaf {
                &creation.leaf_template
            } else {
                &creation.parent_template
            });
        }
        for creation in &creations {
            options.fill_from(&creation.template);
        }
        if is_leaf {
            options.user_factor.get_or_insert(-1.0);
            options.on("").master_share.get_or_insert(1.0);
        }
        options
    }

    /// The templates of the parent at `path`: its own, and then those of ever wider wildcards.
    fn creations_for<'a>(&'a self, path: &str, own: &'a Options) -> Vec<&'a FlexibleCreation> {
        let mut parts = Vec::from_iter(path.split('.'));
        let mut found = Vec::from_iter(own.flexible.as_deref());
        for index in (1..parts.len()).rev().take(self.max_depth(own)) {
            parts[index] = "*";
            let pattern = self.config.undeclared.get(&parts.join("."));
            found.extend(pattern.and_then(|options| options.flexible.as_deref()));
        }
        found
    }

    /// Takes one look for idle queues, and returns those that were empty at the last look too, and
    /// have had no submission for longer than `expiry`.
    pub(crate) fn find_expired(&mut self, now: Millis, expiry: Millis) -> Vec<QueueKey> {
        let mut expired = self.subtree(QueueKey::ROOT);
        expired.retain(|&key| {
            let is_idle = self.is_idle(key);
            let queue = &mut self[key];
            let second_look = is_idle && queue.seen_idle;
            queue.seen_idle = is_idle && !second_look;
            second_look && now.saturating_sub(queue.last_submission) / 1000 > expiry / 1000
        });
        expired
    }

    /// Whether a later look could remove anything, with no further event.
    pub(crate) fn has_idle_queues(&self) -> bool {
        self.queues.iter().any(|(key, _)| self.is_idle(key))
    }

    fn is_idle(&self, key: QueueKey) -> bool {
        let queue = &self[key];
        queue.origin == Origin::Flexible
            && queue.options.removable != Some(false)
            && queue.children.is_empty()
            && queue.admitted == 0
    }

    /// Removes a queue that has expired, and returns its parent, which is to be resolved.
    pub(crate) fn remove_expired(&mut self, key: QueueKey) -> QueueKey {
        let parent = self[key].parent.unwrap_or(QueueKey::ROOT);
        self.remove(key);
        parent
    }
}
