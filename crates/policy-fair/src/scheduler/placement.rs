//! Choosing an application's queue, and whether its user may have it. In Hadoop:
//! `QueuePlacementPolicy`, `FSPlacementRule`.

use std::collections::HashMap;

use niddy_cluster::{Acl, Applicant, Reason, Wait};
use niddy_records::QueuePath;

use super::FairScheduler;

use crate::PlacementRule;
use crate::config::{Allocations, ROOT, Target};

/// Each queue's lists of who may submit and who administers, by path. As in Hadoop's
/// `FairScheduler.setQueueAcls`, those of a queue that a reload has dropped still hold for a
/// dynamic queue at its path.
#[derive(Clone, Debug, Default)]
pub(super) struct Acls(HashMap<String, QueueAcls>);

#[derive(Clone, Debug)]
struct QueueAcls {
    submit: Acl,
    administer: Acl,
}

impl Acls {
    pub(super) fn update(&mut self, allocations: &Allocations) {
        for (path, settings) in allocations.all_declared() {
            let or_default = |acl: &Option<Acl>| {
                acl.clone().unwrap_or_else(if path == ROOT { Acl::everyone } else { Acl::nobody })
            };
            let (submit, administer) =
                (or_default(&settings.submit_acl), or_default(&settings.administer_acl));
            self.0.insert(path.clone(), QueueAcls { submit, administer });
        }
    }

    fn up_from(&self, path: &str) -> impl Iterator<Item = (&String, &QueueAcls)> {
        QueuePath::new(path).ancestors().filter_map(|path| self.0.get_key_value(path.as_str()))
    }

    pub(super) fn administers(&self, path: &str, user: &str, groups: &[String]) -> bool {
        self.up_from(path).any(|(_, acls)| acls.administer.allows(user, groups))
    }

    pub(super) fn check_submit(
        &self,
        path: &str,
        user: &str,
        groups: &[String],
        real_user: Option<&str>,
    ) -> Result<(), Wait> {
        let mut lists = self.up_from(path).flat_map(|(_, acls)| [&acls.submit, &acls.administer]);
        if lists.any(|acl| acl.allows(user, groups) || acl.allows_through(real_user)) {
            return Ok(());
        }
        let wait =
            Wait::new(Reason::Acl).in_queue(path).with_note(format!("{user:?} may not submit"));
        Err(match self.up_from(path).next() {
            Some((path, acls)) => wait.with_setting(format!("{path}.aclSubmitApps"), &acls.submit),
            None => wait,
        })
    }
}

impl FairScheduler {
    pub(super) fn through_default_child(&self, path: String) -> String {
        match self.allocations.declared(&path).and_then(|settings| settings.default_child.as_ref())
        {
            Some(child) => format!("{path}.{child}"),
            None => path,
        }
    }

    pub(super) fn apply_rules(&self, applicant: &Applicant<'_>) -> Result<String, Wait> {
        let rules = &*self.allocations.config.placement;
        for rule in rules {
            if let Some(path) = self.apply_rule(rule, applicant)? {
                return Ok(path);
            }
        }
        let (queue, user) = (applicant.queue.unwrap_or("default"), applicant.user);
        let names = Vec::from_iter(rules.iter().map(PlacementRule::name)).join(", ");
        Err(Wait::unknown_queue(format!(
            "no placement rule takes {user:?} asking for the queue {queue:?}"
        ))
        .with_setting("queuePlacementPolicy", names))
    }

    /// The full path that `rule` names, or `None` if it passes.
    fn apply_rule(
        &self,
        rule: &PlacementRule,
        applicant: &Applicant<'_>,
    ) -> Result<Option<String>, Wait> {
        let if_allowed = |path: String| (rule.create || self.is_declared(&path)).then_some(path);
        Ok(match &rule.target {
            Target::Reject => None,
            Target::Queue(path) => if_allowed(QueuePath::qualify(path)),
            Target::Specified => match applicant.queue.unwrap_or("default") {
                "default" => None,
                path if path.trim() != path || path.starts_with('.') || path.ends_with('.') => {
                    return Err(Wait::unknown_queue(format!(
                        "{path:?} is not the path of a queue"
                    )));
                }
                path => if_allowed(QueuePath::qualify(path)),
            },
            Target::User => self.named_after(rule, applicant, applicant.user)?.and_then(if_allowed),
            Target::PrimaryGroup => {
                let no_group = || {
                    let note = format!(
                        "{:?} is in no group, which the rule primaryGroup needs",
                        applicant.user
                    );
                    Wait::unknown_queue(note).with_setting(
                        "hadoop.user.group.static.mapping.overrides",
                        format!("{}=", applicant.user),
                    )
                };
                let group = applicant.groups.first().ok_or_else(no_group)?;
                self.named_after(rule, applicant, group)?.and_then(if_allowed)
            }
            Target::ExistingGroup => {
                let paths =
                    applicant.groups.iter().map(|group| self.named_after(rule, applicant, group));
                let paths: Vec<_> = paths.collect::<Result<_, _>>()?;
                paths.into_iter().flatten().find(|path| self.is_declared(path))
            }
        })
    }

    /// The path of the queue for a user or a group, under the queue of the rule's parent if it has
    /// one. `None` if that names no queue, or a leaf.
    fn named_after(
        &self,
        rule: &PlacementRule,
        applicant: &Applicant<'_>,
        name: &str,
    ) -> Result<Option<String>, Wait> {
        let name = name.trim().replace('.', "_dot_");
        let Some(parent_rule) = &rule.parent else { return Ok(Some(QueuePath::qualify(&name))) };
        let is_leaf =
            |path: &String| self.queues.find(path).is_some_and(|key| self.queues[key].is_leaf);
        let parent = self.apply_rule(parent_rule, applicant)?.filter(|path| !is_leaf(path));
        Ok(parent.map(|parent| format!("{parent}.{name}")))
    }

    /// Whether `path` is a declared leaf, or `user`'s own queue in a declared parent below the
    /// root.
    pub(super) fn can_be_had(&self, path: &str, user: &str) -> bool {
        let is_leaf = |path| self.queues.find(path).is_some_and(|key| self.queues[key].is_leaf);
        let is_own = |(parent, name)| {
            name == user.replace('.', "_dot_")
                && parent != ROOT
                && self.is_declared(parent)
                && !is_leaf(parent)
        };
        if self.is_declared(path) {
            is_leaf(path)
        } else {
            path.rsplit_once('.').is_some_and(is_own)
        }
    }

    fn is_declared(&self, path: &str) -> bool {
        self.queues.find(path).is_some_and(|key| !self.queues[key].is_dynamic)
    }
}
