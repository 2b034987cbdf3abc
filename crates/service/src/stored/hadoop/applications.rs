//! An application, to and from Hadoop's `ApplicationStateData`.

use niddy_records::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptId, AttemptState, FinalStatus,
    Millis, QueueReport, Resource,
};
use niddy_rm_core::{Config, SavedApplication};
use niddy_yarn_protocol::client::{Submission, Timeout};
use niddy_yarn_protocol::launch::LaunchContext;
use niddy_yarn_protocol::recovery::{ApplicationData, AttemptData, application_end};
use niddy_yarn_protocol::{Message, Units, read_final_status};
use serde::{Deserialize, Serialize};

use super::attempts::{self, Counted};
use super::{APPLICATIONS, FORMAT, HadoopLayout};
use crate::application::Application;
use crate::clients::{details_of, find_queue, for_core};
use crate::figures::signed;
use crate::stored::{from_json, json};
use crate::{LogStatus, Options, User};

/// What Hadoop's records have of an application, and the service has no other use for.
pub(crate) struct HadoopParts {
    /// What is kept of its submission once it has ended.
    remains: Submission,
    /// Hadoop notes this a moment before the time that it shows.
    submitted_at: Option<i64>,
    caller_context: Option<Vec<u8>>,
    user: User,
    /// What each attempt's record has of its use.
    pub(super) counted: Vec<(AttemptId, Counted)>,
}

/// What Hadoop does not keep. It goes when Hadoop next writes the record, so it never contradicts that.
#[derive(Serialize, Deserialize)]
struct Additions {
    format: u32,
    groups: Vec<String>,
    logs: LogStatus,
    progress: f32,
    awaits_summary: bool,
    preempted: Resource,
    preempted_masters: u32,
    preempted_tasks: u32,
}

impl HadoopParts {
    pub(crate) fn new(submission: &Submission, user: User) -> Box<Self> {
        let acls = LaunchContext::decode(&*submission.launch_context).unwrap_or_default().acls;
        let launch_context = LaunchContext { acls, ..LaunchContext::default() }.encode_to_vec();
        let remains = Submission { launch_context, log_aggregation: None, ..submission.clone() };
        Box::new(Self {
            remains,
            submitted_at: None,
            caller_context: None,
            user,
            counted: Vec::new(),
        })
    }
}

impl Application {
    pub(in crate::stored) fn encode_for_hadoop(&self, layout: HadoopLayout) -> Option<Vec<u8>> {
        let (report, parts, details) =
            (self.record.as_ref()?.report(), self.hadoop.as_ref()?, &self.details);
        let submission = Submission {
            queue: report.queue,
            priority: Some(report.priority.into()),
            ..self.submission.as_deref().unwrap_or(&parts.remains).clone()
        };
        let state = match report.state {
            ApplicationState::Finished => Some(application_end::FINISHED),
            ApplicationState::Failed => Some(application_end::FAILED),
            ApplicationState::Killed => Some(application_end::KILLED),
            _ => None,
        };
        let additions = Additions {
            format: FORMAT,
            groups: if state.is_none() { parts.user.groups.clone() } else { Vec::new() },
            logs: details.logs,
            progress: details.progress,
            awaits_summary: details.awaits_summary,
            preempted: details.preempted.clone(),
            preempted_masters: details.preempted_masters,
            preempted_tasks: details.preempted_tasks,
        };
        let expiry = |at| Timeout { seconds: signed(at), ..Timeout::default() };
        let mut data = ApplicationData {
            submitted_at: parts.submitted_at.unwrap_or(signed(report.submitted_at)),
            submission,
            user: report.user,
            started_at: signed(report.submitted_at),
            state,
            diagnostics: state.map(|_| report.diagnostics),
            ended_at: report.ended_at.map_or(0, signed),
            caller_context: parts.caller_context.clone(),
            timeouts: Vec::from_iter(report.expires_at.map(expiry)),
            launched_at: details.launched_at.map_or(0, signed),
            real_user: parts.user.real_user.clone(),
            additions: Some(json(&additions)),
        };
        if data.encoded_len() > layout.largest_record {
            data.additions = None;
        }
        Some(data.encode_to_vec())
    }
}

pub(super) struct Reader<'a> {
    pub(super) config: &'a Config,
    pub(super) options: &'a Options,
    pub(super) queues: Vec<QueueReport>,
    pub(super) units: Units,
    pub(super) now: Millis,
}

pub(super) fn time(millis: i64) -> Option<Millis> {
    millis.try_into().ok().filter(|millis| *millis > 0)
}

impl Reader<'_> {
    pub(super) fn application(
        &self,
        key: &str,
        data: ApplicationData,
        mut attempts: Vec<AttemptData>,
    ) -> Result<Application, String> {
        let id = data.submission.id.as_ref().map(|id| id.read());
        let id = id
            .filter(|id| key == format!("{APPLICATIONS}{id}"))
            .ok_or("has another id than its name")?;
        if attempts.iter().any(|it| it.id.application.read() != id || it.id.number < 1) {
            return Err("has an attempt of another application".to_owned());
        }
        attempts.sort_by_key(|attempt| attempt.id.number);
        attempts.dedup_by_key(|attempt| attempt.id.number);
        let additions = data.additions.as_deref().and_then(|it| from_json::<Additions>(it).ok());
        let additions = additions.filter(|it| it.format == FORMAT);
        let user = User {
            name: data.user.clone(),
            groups: additions.as_ref().map(|it| it.groups.clone()).unwrap_or_default(),
            real_user: data.real_user.clone(),
            ..User::default()
        };
        let unusable = |why| format!("cannot be used: {why}");
        let submission = for_core(&self.units, id, &user, &data.submission).map_err(unusable)?;
        let mut details = details_of(self.options, &data.submission).map_err(unusable)?;
        let read = attempts::read(&attempts, &self.units, &mut details);
        let report = self.report(id, &data, &read, attempts.last());
        details.launched_at = time(data.launched_at);
        if report.state.has_ended() {
            details.progress = if attempts.is_empty() { 0.0 } else { 1.0 };
            // No node will report on its logs again.
            if details.logs == LogStatus::NotStarted {
                details.logs = LogStatus::TimedOut;
            }
        }
        if let Some(it) = additions {
            (details.progress, details.awaits_summary) = (it.progress, it.awaits_summary);
            (details.logs, details.preempted) = (it.logs, it.preempted);
            (details.preempted_masters, details.preempted_tasks) =
                (it.preempted_masters, it.preempted_tasks);
        }
        let mut parts = HadoopParts::new(&data.submission, user);
        (parts.submitted_at, parts.caller_context) = (Some(data.submitted_at), data.caller_context);
        parts.counted = read.counted;
        let mut application = Application::new(id, details, Some(data.submission));
        application.is_unsaved = data.state.is_none() && report.state.has_ended();
        let record = SavedApplication::from_report(submission, &report, read.failures);
        application.set_saved(record.with_attempts(read.reports.into_iter().map(Into::into)));
        application.hadoop = Some(parts);
        Ok(application)
    }

    fn report(
        &self,
        id: ApplicationId,
        data: &ApplicationData,
        attempts: &attempts::Read,
        last: Option<&AttemptData>,
    ) -> ApplicationReport {
        let (mut report, submission) = (ApplicationReport::new(id), &data.submission);
        let queue = find_queue(self.config, &self.queues, &submission.queue);
        report.queue = queue.map_or(&submission.queue, |queue| &queue.path).clone();
        report.priority = submission.priority.as_ref().map_or(0, |it| it.value).into();
        report.submitted_at = time(data.started_at).or(time(data.submitted_at)).unwrap_or(0);
        report.expires_at = data.timeouts.first().and_then(|it| time(it.seconds));
        // Hadoop writes an attempt's end before its application's, and may have died in between.
        report.state = match (data.state, attempts.reports.last().map(|it| it.state)) {
            (Some(application_end::FINISHED), _) | (None, Some(AttemptState::Finished)) => {
                ApplicationState::Finished
            }
            (Some(application_end::KILLED), _) | (None, Some(AttemptState::Killed)) => {
                ApplicationState::Killed
            }
            (Some(application_end::FAILED), _) => ApplicationState::Failed,
            (None, Some(AttemptState::Failed)) if self.is_spent(submission, &attempts.failures) => {
                ApplicationState::Failed
            }
            _ => return report,
        };
        report.ended_at =
            Some(time(data.ended_at).or(last.and_then(|it| time(it.ended_at))).unwrap_or(self.now));
        let of_attempt = last.map(|it| it.diagnostics.clone());
        report.diagnostics = data.diagnostics.clone().or(of_attempt).unwrap_or_default();
        report.final_status = Some(match report.state {
            ApplicationState::Killed => FinalStatus::Killed,
            _ => last.and_then(|it| it.final_status).map_or(FinalStatus::Failed, read_final_status),
        });
        report
    }

    /// Whether an application whose last master has failed gets no other.
    fn is_spent(&self, submission: &Submission, failures: &[Millis]) -> bool {
        let (usual, most) =
            (self.config.settings().max_attempts(), self.config.settings().global_max_attempts());
        let own = u32::try_from(submission.max_attempts).ok().filter(|own| *own > 0);
        let allowed = own.map_or(usual, |own| own.min(most.unwrap_or(usual)));
        let since = time(submission.failure_window_ms).map_or(0, |it| self.now.saturating_sub(it));
        submission.unmanaged
            || allowed == 1
            || failures.iter().filter(|at| **at >= since).count() >= allowed as usize
    }
}
