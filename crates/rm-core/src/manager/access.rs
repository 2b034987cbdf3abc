//! What the ACLs of the cluster and its queues let a user do.

use niddy_cluster::AppKey;
use niddy_records::ApplicationId;

use super::ResourceManager;
use super::applications::Application;

impl ResourceManager {
    /// Whether `user`, who is in `groups`, may kill or move an application: its owner, the cluster's
    /// and its queue's administrators may, and everyone while ACLs are off.
    pub fn may_manage(&self, application: ApplicationId, user: &str, groups: &[String]) -> bool {
        let settings = self.cluster.settings();
        let groups = settings.groups(user).unwrap_or(groups);
        let administers =
            |key: AppKey| self.policy.administers(self.cluster[key].queue, user, groups);
        let own = |known: &Application| {
            *known.record.submission.user == *user || known.key.is_some_and(administers)
        };
        !settings.acls_enabled()
            || settings.admins().allows(user, groups)
            || self.applications.get(&application).is_some_and(own)
    }

    /// Whether the ACLs let `user`, who is in `groups`, submit or move applications to the queue
    /// with this full path. While ACLs are off, everyone may.
    pub fn may_submit(&self, queue: &str, user: &str, groups: &[String]) -> bool {
        let settings = self.cluster.settings();
        let groups = settings.groups(user).unwrap_or(groups);
        let admits = |queue| self.policy.admits(queue, user, groups);
        !settings.acls_enabled() || self.policy.find_queue(queue).is_some_and(admits)
    }

    /// Whether they let that user manage every application in the queue.
    pub fn may_administer(&self, queue: &str, user: &str, groups: &[String]) -> bool {
        let settings = self.cluster.settings();
        let groups = settings.groups(user).unwrap_or(groups);
        let administers = |queue| self.policy.administers(queue, user, groups);
        !settings.acls_enabled() || self.policy.find_queue(queue).is_some_and(administers)
    }
}
