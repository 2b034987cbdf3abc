//! The changes that come over RPC or over REST. Each is answered once it is durable or refused, and
//! entered in the audit log under Hadoop's name for it.

use niddy_records::ApplicationId;
use niddy_service::{Change, JobTokens, LabelChange, Refusal, Service, User};
use niddy_yarn_protocol::client::Submission;

use crate::link::{Answer, Link};
use crate::logs::Audit;

pub(crate) const CLIENT_SERVICE: &str = "ClientRMService";
pub(crate) const ADMIN_SERVICE: &str = "AdminService";

impl Link {
    pub(crate) fn submit(&self, user: &User, submission: Submission, answer: impl Answer) {
        let mut entry = Audit::new(user, "Submit Application Request", CLIENT_SERVICE);
        if let Some(id) = &submission.id {
            entry = entry.with("APPID", id.read());
        }
        entry = entry.with("QUEUENAME", &submission.queue);
        if let Some(label) = &submission.label {
            entry = entry.with("NODELABEL", label);
        }
        let is_new = |service: &Service, id| service.core().application(id).is_none();
        let is_on = self.site().options().security.kerberos.is_some();
        let tokens = is_on.then(|| JobTokens::of(&user.name, &submission)).flatten();
        let Some(tokens) =
            tokens.filter(|it| self.call(|service| is_new(service, it.id)) == Some(true))
        else {
            return self.change(entry, |service| service.submit(user, submission), answer);
        };
        let (user, id) = (user.clone(), tokens.id);
        self.renew_first(tokens, move |link, renewed| {
            let submit = |service: &mut Service| {
                let (keep, is_new) = (renewed?, is_new(service, id));
                service.submit(&user, submission).inspect(|_| is_new.then(keep).unwrap_or_default())
            };
            link.change(entry, submit, answer);
        });
    }

    pub(crate) fn change_application(
        &self,
        user: &User,
        id: ApplicationId,
        change: Change,
        answer: impl Answer,
    ) {
        let entry = |operation| Audit::new(user, operation, CLIENT_SERVICE).with("APPID", id);
        let entry = match &change {
            Change::Kill(_) => entry("Kill Application Request"),
            Change::Move(queue) => entry("Move Application Request").with("QUEUENAME", queue),
            Change::Priority(_) => entry("Update Application Priority"),
            Change::Expiry(_) => entry("Update Application Timeouts"),
            Change::FailAttempt(it) => entry("Fail Attempt Request").with("APPATTEMPTID", it),
            Change::Signal(it, _) => entry("Signal Container Request").with("CONTAINERID", it),
        };
        self.change(entry, |service| service.change(user, id, change), answer);
    }

    pub(crate) fn change_labels(&self, user: &User, change: LabelChange, answer: impl Answer) {
        let operation = match change {
            LabelChange::Add(_) => "addToClusterNodeLabels",
            LabelChange::Remove(_) => "removeFromClusterNodeLabels",
            LabelChange::Replace(_) => "replaceLabelsOnNode",
        };
        let allowed = self.check_admin(user);
        let work = |service: &mut Service| allowed.and_then(|()| service.change_labels(change));
        self.change(Audit::new(user, operation, ADMIN_SERVICE), work, answer);
    }

    /// As in Hadoop, `yarn.admin.acl` holds here even while other ACLs are off.
    pub(crate) fn check_admin(&self, user: &User) -> Result<(), Refusal> {
        match user.is_admin(&self.site().config(), &self.site().options().service) {
            true => Ok(()),
            false => {
                Err(Refusal::Forbidden(format!("User {} is not in yarn.admin.acl", user.name)))
            }
        }
    }
}
