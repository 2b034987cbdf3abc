//! The records of an application and of an attempt. They are declared apart from what the pages
//! show, so that no change there alters what is stored.

use niddy_records::{AttemptId, Millis, Resource};
use niddy_rm_core::{SavedApplication, SavedAttempt};
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::client::Submission;
use serde::{Deserialize, Serialize};

use super::{application_key, attempt_key, from_json, json};
use crate::application::Application;
use crate::details::ClientKey;
use crate::{ApplicationDetails, LogStatus, MasterAddresses, Usage};

type Entry = (String, Option<Vec<u8>>);

#[derive(Serialize, Deserialize)]
pub(super) struct ApplicationRecord {
    /// Without its attempts.
    pub(super) core: SavedApplication,
    #[serde(with = "StoredDetails")]
    pub(super) details: ApplicationDetails,
}

#[derive(Serialize, Deserialize)]
pub(super) struct AttemptRecord {
    pub(super) core: SavedAttempt,
    #[serde(with = "StoredAddresses")]
    pub(super) master: MasterAddresses,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ApplicationDetails")]
pub(super) struct StoredDetails {
    kind: String,
    tags: Vec<String>,
    unmanaged: bool,
    label: Option<String>,
    master_label: Option<String>,
    view_acl: String,
    modify_acl: String,
    progress: f32,
    launched_at: Option<Millis>,
    #[serde(skip)]
    masters: Vec<(AttemptId, MasterAddresses)>,
    /// Format 1 did not count them.
    #[serde(default)]
    containers_granted: u64,
    #[serde(skip)]
    attempt_has_run: bool,
    #[serde(skip)]
    labelled_containers: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    awaits_summary: bool,
    usage: Usage,
    preempted_usage: Usage,
    preempted: Resource,
    preempted_masters: u32,
    preempted_tasks: u32,
    logs: LogStatus,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MasterAddresses")]
pub(super) struct StoredAddresses {
    node_http_address: Option<String>,
    rpc_address: Option<(String, i32)>,
    tracking_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    client_key: Option<ClientKey>,
}

pub(super) fn decode_submission(bytes: &[u8]) -> Result<Submission, String> {
    Submission::decode(bytes).map_err(|why| why.to_string())
}

impl ApplicationRecord {
    pub(super) fn decode(bytes: &[u8]) -> Result<(Self, Option<Submission>), String> {
        // JSON has no zero byte.
        let mut parts = bytes.splitn(2, |byte| *byte == 0);
        let record = from_json(parts.next().unwrap_or_default())?;
        Ok((record, parts.next().map(decode_submission).transpose()?))
    }

    pub(super) fn into_application(
        mut self,
        attempts: Vec<AttemptRecord>,
        submission: Option<Submission>,
    ) -> Application {
        self.details.masters =
            attempts.iter().map(|it| (it.core.id(), it.master.clone())).collect();
        let mut application = Application::new(self.core.id(), self.details, submission);
        application.set_saved(self.core.with_attempts(attempts.into_iter().map(|it| it.core)));
        application
    }
}

impl Application {
    pub(super) fn has_outcome(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.report().state.has_ended())
    }

    pub(crate) fn encode(&self) -> Option<Entry> {
        let (core, details) = (*self.record.clone()?, ApplicationDetails::clone(&self.details));
        let mut bytes = json(&ApplicationRecord { core, details });
        if let Some(submission) = &self.submission {
            bytes.push(0);
            bytes.extend(submission.encode_to_vec());
        }
        Some((application_key(self.id), Some(bytes)))
    }

    pub(crate) fn encode_attempt(&self, id: AttemptId) -> Option<Entry> {
        let core = self.attempts.iter().rfind(|attempt| attempt.id() == id)?.clone();
        let record = AttemptRecord { core, master: self.details.master(id).clone() };
        Some((attempt_key(id), Some(json(&record))))
    }
}
