//! New applications.

use std::time::Duration;

use niddy_records::{ApplicationId, ResourceRequest};
use niddy_rm_core::Submission;
use niddy_yarn_protocol::client::{self, NewApplication};
use niddy_yarn_protocol::common::access;
use niddy_yarn_protocol::{Message, Units};

use crate::application::Application;
use crate::masters::{check_places, exception_class};
use crate::nodes::NO_LABELS;
use crate::saving::Waiter;
use crate::stored::HadoopParts;
use crate::tokens::open_context;
use crate::{ApplicationDetails, LogStatus, Options, Refusal, Service, Ticket, User};

/// `ClientRMService.submitApplication` cuts a longer type short.
const LONGEST_KIND: usize = 20;
/// Every list of applications repeats these, so they are held to far less than a submission.
const LONGEST_NAME: usize = 16 << 10;
/// What a request to ZooKeeper has beside the submission, at most.
const RECORD_OVERHEAD: usize = 4 << 10;

impl Service {
    /// `getNewApplication`.
    pub fn new_application(&mut self) -> NewApplication {
        self.last_application = self.last_application.wrapping_add(1);
        NewApplication {
            id: ApplicationId::new(self.cluster_timestamp, self.last_application).into(),
            maximum: self.units.write(&self.core.maximum_allocation(None)),
        }
    }

    /// `submitApplication`. To repeat one does no harm.
    pub fn submit(&mut self, user: &User, request: client::Submission) -> Result<Ticket, Refusal> {
        let id = request.id.as_ref().map(|id| id.read());
        let id = id.ok_or_else(|| "a submission needs an application id".to_owned())?;
        if self.applications.contains_key(&id) {
            return Ok(self.saving.wait(Waiter::Caller));
        }
        self.admit(id, user, request).inspect_err(|why| {
            tracing::info!(app = %id, user = user.name, why = why.to_string(), "Application refused");
        })?;
        Ok(self.saving.wait(Waiter::Submitter(id)))
    }

    fn admit(
        &mut self,
        id: ApplicationId,
        user: &User,
        mut request: client::Submission,
    ) -> Result<(), Refusal> {
        let refuse = |why| failed_to_submit(id, why);
        self.check_limits(&request, request.encoded_len()).map_err(refuse)?;
        check_places(request.master_requests.iter().map(|ask| &*ask.place))?;
        if self.options.lowers_tags {
            request.tags.iter_mut().for_each(|tag| tag.make_ascii_lowercase());
        }
        let mut seen = std::collections::HashSet::new();
        request.tags.retain(|tag| seen.insert(tag.clone()));
        self.check_label(&request).map_err(|why| {
            Refusal::Exception(niddy_yarn_protocol::exception::INVALID_LABEL, refuse(why))
        })?;
        let details = details_of(&self.options, &request).map_err(refuse)?;
        let submission = for_core(&self.units, id, user, &request).map_err(refuse)?;
        let hadoop = self.saving.hadoop.map(|_| HadoopParts::new(&request, user.clone()));
        let mut application = Application::new(id, details, Some(request));
        application.hadoop = hadoop;
        application.next_node_update = Some(self.node_updates.next);
        self.applications.insert(id, application);
        self.apply(submission).map_err(|why| {
            self.applications.remove(&id);
            Refusal::Exception(exception_class(&why), failed_to_submit(id, why))
        })
    }

    fn check_limits(&self, request: &client::Submission, bytes: usize) -> Result<(), String> {
        let options = &*self.options;
        let too_much = |what: &str, found: usize, most: usize, key: &str| {
            if found > most {
                Err(format!("it has {found} {what}, and {key} allows {most}"))
            } else {
                Ok(())
            }
        };
        let tags = "yarn.resourcemanager.application.max-tags";
        let tag = "yarn.resourcemanager.application.max-tag.length";
        let longest_tag = request.tags.iter().map(String::len).max().unwrap_or(0);
        too_much("bytes", bytes, options.largest_submission, "niddy.server.max-submission-bytes")?;
        if let Some((layout, _)) = self.saving.hadoop {
            let key = "yarn.resourcemanager.zk-max-znode-size.bytes";
            too_much("bytes to store", bytes + RECORD_OVERHEAD, layout.largest_record, key)?;
        }
        too_much("tags", request.tags.len(), options.most_tags, tags)?;
        too_much("characters in a tag", longest_tag, options.longest_tag, tag)?;
        let longest_name = request.name.len().max(request.queue.len());
        too_much("bytes in its name or its queue's", longest_name, LONGEST_NAME, "niddy")?;
        if !request.tags.iter().flat_map(|tag| tag.bytes()).all(|it| (b' '..=b'~').contains(&it)) {
            return Err("a tag can only have printable ASCII characters".to_owned());
        }
        if request.reservation.is_some() {
            return Err("niddy does not support advance reservations".to_owned());
        }
        self.saving.trouble.clone().map_or(Ok(()), Err)
    }

    /// The core checks the label of a master that it runs. Any other would be kept unchecked.
    fn check_label(&self, request: &client::Submission) -> Result<(), String> {
        let is_known = |name| self.config.settings().labels().any(|(known, _)| known == name);
        let is_masters = !request.unmanaged
            && request
                .master_requests
                .iter()
                .all(|ask| ask.label.as_deref().is_none_or(str::is_empty));
        let of_master = request.master_requests.iter().filter_map(|ask| ask.label.as_deref());
        let mut labels = of_master.chain(request.label.as_deref()).map(str::trim);
        match request.label.as_deref().map(str::trim) {
            Some(label) if !is_masters && !label.is_empty() && !is_known(label) => Err(format!(
                "the cluster has no label {:?}",
                label.chars().take(255).collect::<String>()
            )),
            _ if !self.has_labels() && labels.any(|it| !it.is_empty()) => Err(NO_LABELS.to_owned()),
            _ => Ok(()),
        }
    }
}

pub(crate) fn details_of(
    options: &Options,
    request: &client::Submission,
) -> Result<ApplicationDetails, String> {
    let (context, _) = open_context(&request.launch_context).map_err(|why| why.to_string())?;
    let acl = |access| {
        let entry = context.acls.iter().find(|entry| entry.access == access);
        entry.map(|entry| entry.acl.clone()).unwrap_or_default()
    };
    let any = request.master_requests.iter().find(|ask| ask.place == ResourceRequest::ANY);
    Ok(ApplicationDetails {
        kind: request.kind.chars().take(LONGEST_KIND).collect(),
        tags: request.tags.clone(),
        unmanaged: request.unmanaged,
        label: request.label.clone(),
        master_label: any.and_then(|ask| ask.label.clone()).or_else(|| request.label.clone()),
        view_acl: acl(access::VIEW),
        modify_acl: acl(access::MODIFY),
        logs: if options.aggregates_logs { LogStatus::NotStarted } else { LogStatus::Disabled },
        ..ApplicationDetails::default()
    })
}

pub(crate) fn for_core(
    units: &Units,
    id: ApplicationId,
    user: &User,
    request: &client::Submission,
) -> Result<Submission, String> {
    let mut submission = match (&request.master_requests[..], &request.master_size) {
        _ if request.unmanaged => Submission::unmanaged(id, &user.name),
        ([], Some(size)) => Submission::new(id, &user.name, units.read_ask(size)),
        ([], None) => return Err("it gives no size for its master".to_owned()),
        (asks, _) => {
            let asks = asks.iter().map(|ask| units.read_request(ask));
            Submission::with_master_requests(id, &user.name, asks)
        }
    }
    .with_name(&request.name)
    .with_queue(&request.queue)
    .with_groups(user.groups.clone())
    .with_tags(request.tags.clone())
    .with_max_attempts(request.max_attempts.try_into().unwrap_or(0))
    .with_keep_containers(request.keep_containers);
    if let Some(name) = &user.real_user {
        submission = submission.with_real_user(name);
    }
    if let Some(priority) = &request.priority {
        submission = submission.with_priority(priority.value);
    }
    if let Some(label) = &request.label {
        submission = submission.with_label(label);
    }
    if let Ok(millis @ 1..) = request.failure_window_ms.try_into() {
        submission = submission.with_failure_window(Duration::from_millis(millis));
    }
    if let Some(Ok(seconds @ 1..)) = request.timeouts.first().map(|it| it.seconds.try_into()) {
        submission = submission.with_lifetime(Duration::from_secs(seconds));
    }
    Ok(submission)
}

pub(crate) fn failed_to_submit(id: ApplicationId, why: impl std::fmt::Display) -> String {
    format!("Failed to submit {id} to YARN : {why}")
}
